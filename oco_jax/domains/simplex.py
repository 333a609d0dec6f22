"""The probability simplex."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core import random
from oco_jax.core.numerics import dot, normalised, rounding, traced_once
from oco_jax.core.roles import InnerBall
from oco_jax.domains.mixtures import Mixtures
from oco_jax.domains.points import as_point, vertex
from oco_jax.solvers import quadratic


class Simplex(Mixtures):
    """The points with no negative entry whose entries sum to 1.

    >>> Simplex().project([1.0, 0.5, -1.0]).tolist()
    [0.75, 0.25, 0.0]
    """

    def project(self, y: ArrayLike) -> Array:
        y = as_point(y)
        return project_to_sum(y, jnp.ones((), y.dtype))

    def newton_step(self, x: Array, gradient: Array, matrix: Array) -> Array:
        if matrix.ndim == 1:
            return quadratic.under_threshold(x - gradient / matrix, 1 / matrix, jnp.ones((), x.dtype))
        return quadratic.on_simplex(x, gradient, matrix)

    def linear_minimizer(self, g: ArrayLike) -> Array:
        g = as_point(g)
        return vertex(g, jnp.argmin(g))

    def diameter(self, dim: int) -> ArrayLike:
        return math.sqrt(2) if dim > 1 else 0.0

    def reach(self, dim: int) -> ArrayLike:
        return math.sqrt(1 - 1 / dim)

    def center(self, dim: int) -> Array:
        return jnp.full(dim, 1 / dim, float)

    def contains(self, x: ArrayLike) -> Array:
        x = as_point(x)
        return (x.min() >= -8 * jnp.finfo(x.dtype).eps) & (abs(x.sum() - 1) <= rounding(x))

    def bounding_box(self, dim: int) -> tuple[Array, Array]:
        return jnp.full(dim, float(dim == 1)), jnp.ones(dim)

    def extent(self, g: Array) -> tuple[Array, Array]:
        return g.min(), g.max()

    def sample_vertex(self, x: Array, key: Array) -> Array:
        return vertex(x, random.categorical(key, x))

    def inner_ball(self, dim: int) -> InnerBall:
        radius = 1 / math.sqrt(dim * (dim - 1)) if dim > 1 else 0.0
        return InnerBall(radius, dim - 1, lambda direction: direction - direction.mean())

    def log_vertices(self, dim: int) -> ArrayLike:
        return jnp.log(1.0 * dim)

    def behind(self, totals: Array) -> Array:
        return totals - lax.stop_gradient(totals.min())

    def softmax(self, scores: Array) -> Array:
        return normalised(jnp.exp(scores))


@jax.custom_jvp
@traced_once
def project_to_sum(y: Array, total: Array) -> Array:
    """The nearest point with no negative entry that sums to `total`: (y - threshold)+.

    Michelot's iteration finds the threshold without a sort. Every pass but the last drops an entry.
    """
    z = y - y.max()  # exact for the entries that matter, however large they are

    def refine(state: Any) -> Any:
        threshold, count, _ = state
        above = z >= threshold
        excess = jnp.sum(jnp.where(above, z - threshold, -0.0)) - total  # adding -0 takes no instruction
        kept = jnp.sum(jnp.where(above, jnp.ones_like(z), -0.0))
        return threshold + excess / kept, kept, count

    state = refine((-total, jnp.asarray(jnp.inf, z.dtype), None))
    threshold, _, _ = lax.while_loop(lambda state: state[1] < state[2], refine, state)
    finite = dot(y, jnp.zeros_like(y)) == 0
    x = z - jnp.where(finite, threshold, jnp.nan)
    return jnp.where(x < 0, 0, x)


@project_to_sum.defjvp
def _project_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    """An entry exactly at the threshold counts as dropped."""
    (y, total), (dy, dtotal) = primals, tangents
    x = project_to_sum(y, total)
    kept = (x > 0) | (y == y.max())
    dy = jnp.where(kept & (total > 0), dy, 0)
    return x, jnp.where(kept, dy + (dtotal - dy.sum()) / jnp.sum(kept, dtype=y.dtype), 0)
