"""The ellipsoid, which is a ball in another variable."""

from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core.fields import NonNegative, Numbers, RealOrVector, check_length
from oco_jax.core.numerics import dot, nan_unless_finite, norm, rounding, times
from oco_jax.core.roles import Domain, InnerBall
from oco_jax.domains.ball import Ball
from oco_jax.domains.points import as_point
from oco_jax.domains.settings import settings_of
from oco_jax.errors import InputError
from oco_jax.solvers.far import far, pulled_in
from oco_jax.solvers.whitening import Root

SQUARINGS = 12
MAX_ERROR = 1e-3  # rounding, as a full matrix can magnify it


class Ellipsoid(Domain):
    """The points x with (x - middle)' matrix (x - middle) <= radius^2.

    `matrix` is symmetric and positive definite, and a vector stands for a diagonal one.

    >>> Ellipsoid(matrix=[0.25, 1]).project([5.0, 0.0]).tolist()
    [2.0, 0.0]
    """

    matrix: Annotated[Any, Numbers(ranks=(1, 2))]
    radius: NonNegative = 1.0
    middle: RealOrVector = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for [matrix] in settings_of(self.matrix):
            if matrix.shape != matrix.T.shape or abs(matrix - matrix.T).max() > 1e-6 * abs(matrix).max():
                raise InputError("Ellipsoid: matrix must be square and symmetric")
            if (least := (matrix if matrix.ndim == 1 else np.linalg.eigvalsh(matrix)).min()) <= 0:
                raise InputError(f"Ellipsoid: matrix must be positive definite, but has the eigenvalue {least:g}")

    def check(self, dim: int) -> None:
        self._check_lengths(dim)
        precision = jnp.finfo(jnp.result_type(float))
        for [matrix] in settings_of(self.matrix) if len(np.shape(self.matrix)) == 2 else []:
            if (condition := np.linalg.cond(matrix)) * precision.eps > MAX_ERROR:
                advice = "rescale the coordinates" + ", or play in float64" * (precision.bits < 64)
                why = f"matrix has the condition number {condition:.3g}, which is too high for {precision.dtype}"
                raise InputError(f"Ellipsoid: {why}; {advice}")

    def _check_lengths(self, dim: int) -> None:
        check_length("Ellipsoid", "middle", self.middle, dim)
        if (size := np.shape(self.matrix)[0]) != dim:
            raise InputError(f"Ellipsoid: matrix is for dimension {size}, but the dimension is {dim}")

    def _frame(self, like: Array) -> tuple[Root, Array, Ball]:
        """The change of variable, the middle, and the set in the new variable."""
        self._check_lengths(len(like))
        middle = jnp.broadcast_to(jnp.asarray(self.middle, like.dtype), like.shape)
        return Root.of(jnp.asarray(self.matrix, like.dtype)), middle, jax.tree.map(lambda _: self.radius, Ball())

    def project(self, y: ArrayLike) -> Array:
        y = as_point(y)
        root, middle, ball = self._frame(y)
        offset = pulled_in(y - middle, far(y))
        start = lax.stop_gradient(root.original(ball.project(root.point(offset))))
        offset = pulled_in(offset, far(y) ** 0.5 * (1 + abs(start).max()))  # derivatives square it
        found = self.newton_step(middle + start, start - offset, jnp.ones_like(y))
        return nan_unless_finite(jnp.where(self.contains(y) & (self.radius > 0), y, found), y)

    def newton_step(self, x: Array, gradient: Array, matrix: Array) -> Array:
        root, middle, ball = self._frame(x)
        found = ball.newton_step(root.point(x - middle), root.slopes(gradient), root.curvature(matrix))
        return middle + root.original(found)

    def linear_minimizer(self, g: ArrayLike) -> Array:
        g = as_point(g)
        root, middle, ball = self._frame(g)
        return middle + root.original(ball.linear_minimizer(root.slopes(pulled_in(g, far(g)))))

    def contains(self, x: ArrayLike) -> Array:
        x = as_point(x)
        root, middle, _ = self._frame(x)
        slack = rounding(x) * (self.radius + norm(times(abs(root.factor.T), abs(x) + abs(middle))))
        return (norm(root.point(x - middle)) <= self.radius + slack) & jnp.isfinite(slack)

    def center(self, dim: int) -> Array:
        return self._frame(jnp.zeros(dim))[1]

    def _inverse(self, dim: int) -> Array:
        """A matrix with the eigenvalues of the inverse."""
        return self._frame(jnp.zeros(dim))[0].curvature(jnp.ones(dim))

    def reach(self, dim: int) -> ArrayLike:
        return self.radius * jnp.sqrt(_top_eigenvalue(self._inverse(dim)))

    def diameter(self, dim: int) -> ArrayLike:
        return 2 * self.reach(dim)

    def bounding_box(self, dim: int) -> tuple[Array, Array]:
        root, middle, _ = self._frame(jnp.zeros(dim))
        widths = 1 / root.factor if root.factor.ndim == 1 else jnp.linalg.norm(root.slopes(jnp.eye(dim)), axis=1)
        return middle - self.radius * widths, middle + self.radius * widths

    def sample_vertex(self, x: Array, key: Array) -> Array:
        root, middle, ball = self._frame(x)
        return middle + root.original(ball.sample_vertex(root.point(x - middle), key))

    def inner_ball(self, dim: int) -> InnerBall:
        return InnerBall(self.radius / jnp.sqrt(_top_eigenvalue(jnp.asarray(self.matrix, float))), dim)


def _top_eigenvalue(matrix: Array) -> Array:
    """From above, within 0.2%: the k-th root of the Frobenius norm of the k-th power. It spares `eigh`."""
    if matrix.ndim == 1:
        return matrix.max()

    def square(power: Array, _: None) -> tuple[Array, Array]:
        size = norm(power.ravel())
        return dot(power / size, power / size), jnp.log(size)

    return jnp.exp(dot(lax.scan(square, matrix, length=SQUARINGS + 1)[1], 0.5 ** np.arange(SQUARINGS + 1)))
