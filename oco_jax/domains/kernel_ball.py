"""A ball of functions in a reproducing kernel Hilbert space."""

from typing import Annotated, Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import pydantic
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.fields import NonNegative, Positive
from oco_jax.core.numerics import dot, norm, ratio, tangent_of
from oco_jax.core.roles import Domain
from oco_jax.errors import InputError


class KernelFunction(NamedTuple):
    """The function a -> sum over s of weights[s] * k(points[s], a)."""

    space: "KernelBall"
    points: Array
    weights: Array
    squared_norm: Array

    def __call__(self, features: Array) -> Array:
        return dot(self.weights, jax.vmap(self.space.similarity, (0, None))(self.points, features))


class KernelBall(Domain):
    """The functions of an example's features whose norm under a kernel k is at most `radius`.

    With b the `bandwidth`, k(a, c) is exp(-|a - c|^2 / (2 b^2)) for "gaussian", exp(-|a - c| / b) for
    "laplacian", (1 + a . c / b^2)^degree for "polynomial" and a . c / b^2 for "linear".
    """

    radius: NonNegative = 1.0
    kernel: Literal["gaussian", "laplacian", "polynomial", "linear"] = "gaussian"
    bandwidth: Positive = 1.0
    degree: Annotated[int, pydantic.Field(ge=1, le=100)] = 2

    def similarity(self, a: Array, c: Array) -> Array:
        if self.kernel == "gaussian":
            return jnp.exp(dot(a - c, a - c) * (-0.5 / self.bandwidth**2))
        if self.kernel == "laplacian":
            return jnp.exp(-norm(a - c) / self.bandwidth)
        product = dot(a, c) / self.bandwidth**2
        return product if self.kernel == "linear" else (1 + product) ** self.degree

    def coordinates(self, examples: Array) -> Array:
        """Vectors whose inner products are the examples' similarities."""
        gram = jax.lax.map(lambda a: jax.vmap(self.similarity, (0, None))(examples, a), examples)
        values, vectors = jnp.linalg.eigh(jax.lax.stop_gradient(gram))
        roots = jnp.sqrt(jnp.maximum(values, 0))
        # Eigenvectors have no derivative where values meet. This change gives the inner products theirs.
        clear = values > len(values) * jnp.finfo(values.dtype).eps * values[-1]
        change = dot(vectors * jnp.where(clear, 0.5, 1), dot(vectors.T, dot(gram, vectors * ratio(1.0 * clear, roots))))
        return vectors * roots + tangent_of(change)

    def zero(self, dim: int, capacity: int) -> KernelFunction:
        return KernelFunction(self, jnp.zeros((capacity, dim)), jnp.zeros(capacity), jnp.zeros(()))

    def center(self, dim: int) -> Any:
        return self.zero(dim, 1)

    def project(self, y: Any) -> Any:
        if not isinstance(y, KernelFunction):
            raise InputError("a KernelBall holds functions, not vectors; play it with KernelOGD")
        outside = y.squared_norm > self.radius**2
        scale = jnp.where(outside, ratio(self.radius, jnp.sqrt(jnp.where(outside, y.squared_norm, 1))), 1)
        return y._replace(weights=scale * y.weights, squared_norm=scale**2 * y.squared_norm)

    def linear_minimizer(self, g: Any) -> Any:
        raise InputError("a KernelBall holds functions, not vectors; play it with KernelOGD")

    def bounding_box(self, dim: int) -> Any:
        raise InputError("a KernelBall holds functions, and so needs the losses of predictions, such as Supervised has")

    def steepness(self, features: Array) -> Array:
        return jnp.sqrt(self.similarity(features, features))

    def extent(self, g: Array) -> tuple[Array, Array]:
        return -self.radius * self.steepness(g), self.radius * self.steepness(g)

    def size(self, dim: int) -> Array:
        return self.extent(jnp.ones(1))[1]

    def diameter(self, dim: int) -> ArrayLike:
        return 2 * self.radius

    def reach(self, dim: int) -> ArrayLike:
        return self.radius

    def contains(self, x: Any) -> Array:
        return x.squared_norm <= self.radius**2 * (1 + 8 * jnp.finfo(x.squared_norm.dtype).eps)

    def check_shape(self, point: Any, dim: int) -> None:
        if not isinstance(point, KernelFunction):
            raise InputError("decides on vectors, but a KernelBall holds functions; play it with KernelOGD")
