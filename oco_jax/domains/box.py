"""The box."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core import random
from oco_jax.core.fields import RealOrVector, check_length, check_ordered
from oco_jax.core.numerics import clipped, norm, ratio
from oco_jax.core.roles import Domain, InnerBall
from oco_jax.domains.points import as_point
from oco_jax.solvers import quadratic


class Box(Domain):
    """The points with every entry between `low` and `high`, each a number or one per coordinate.

    >>> Box(low=0, high=[1, 2]).project([-1.0, 3.0]).tolist()
    [0.0, 2.0]
    """

    low: RealOrVector = -1.0
    high: RealOrVector = 1.0

    def check(self, dim: int) -> None:
        check_length("Box", "low", self.low, dim)
        check_length("Box", "high", self.high, dim)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ordered("Box", self.low, self.high)

    def _sides(self, like: Array) -> tuple[Array, Array]:
        low, high = (jnp.broadcast_to(jnp.asarray(x, like.dtype), like.shape) for x in (self.low, self.high))
        return low, high

    def project(self, y: ArrayLike) -> Array:
        y = as_point(y)
        return _project(y, *self._sides(y))

    def newton_step(self, x: Array, gradient: Array, matrix: Array) -> Array:
        if matrix.ndim == 1:
            return self.project(x - gradient / matrix)
        return quadratic.on_box(x, gradient, matrix, *self._sides(x))

    def linear_minimizer(self, g: ArrayLike) -> Array:
        g = as_point(g)
        return jnp.where(g > 0, *self._sides(g))

    def diameter(self, dim: int) -> ArrayLike:
        low, high = self._sides(jnp.zeros(dim))
        return norm(high - low)

    def reach(self, dim: int) -> ArrayLike:
        return self.diameter(dim) / 2

    def center(self, dim: int) -> Array:
        low, high = self._sides(jnp.zeros(dim))
        return low / 2 + high / 2

    def bounding_box(self, dim: int) -> tuple[Array, Array]:
        return self._sides(jnp.zeros(dim))

    def sample_vertex(self, x: Array, key: Array) -> Array:
        low, high = self._sides(x)
        return jnp.where(random.bernoulli(key, ratio(x - low, high - low)), high, low)

    def inner_ball(self, dim: int) -> InnerBall:
        low, high = self.bounding_box(dim)
        free = high > low
        radius = jnp.where(free, high - low, (high - low).max()).min() / 2
        return InnerBall(radius, free.sum(), lambda direction: jnp.where(free, direction, 0))

    def contains(self, x: ArrayLike) -> Array:
        x = as_point(x)
        low, high = self._sides(x)
        slack = 4 * jnp.finfo(x.dtype).eps * jnp.maximum(abs(low), abs(high))
        return jnp.all((x >= low - slack) & (x <= high + slack))


@jax.custom_jvp
def _project(y: Array, low: Array, high: Array) -> Array:
    return clipped(y + y * 0, low, high)  # an infinity becomes NaN


@_project.defjvp
def _project_jvp(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    """On a face, the derivative is the one from inside, if there is an inside."""
    (y, low, high), (dy, dlow, dhigh) = primals, tangents
    return _project(y, low, high), jnp.where(y > high, dhigh, jnp.where((y < low) | (low == high), dlow, dy))
