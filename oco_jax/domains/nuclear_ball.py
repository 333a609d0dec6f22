"""The nuclear-norm ball of matrices."""

import math

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.component import Component
from oco_jax.core.fields import Dimension
from oco_jax.core.numerics import dot, nan_unless_finite, ratio, rounding, scaled_norm
from oco_jax.core.roles import InnerBall
from oco_jax.domains.l1_ball import L1Ball
from oco_jax.domains.matrices import Matrices, for_lapack
from oco_jax.domains.norm_ball import NormBall
from oco_jax.domains.points import as_point, vertex
from oco_jax.domains.simplex import project_to_sum
from oco_jax.errors import InputError
from oco_jax.solvers.lanczos import top_singular_pair


class Shaped(Component):
    """A base of its own, so that the shape comes before `radius` among the fields."""

    rows: Dimension
    columns: Dimension


class NuclearBall(Matrices, NormBall, Shaped):
    """The matrices, flattened row by row, whose singular values sum to at most `radius`.

    A projection takes a singular value decomposition. A linear minimisation needs only the top singular
    vectors, which on large matrices cost far less. Both run on the XLA engine only.

    >>> NuclearBall(rows=2, columns=2, radius=2).project([2.0, 0.0, 0.0, 2.0]).tolist()
    [1.0, 0.0, 0.0, 1.0]
    """

    def project(self, y: ArrayLike) -> Array:
        y = self._matrix(y)
        return _project(y, jnp.asarray(self.radius, y.dtype)).ravel()

    def linear_minimizer(self, g: ArrayLike) -> Array:
        g = self._matrix(g)
        return _top_direction(g).ravel() * -jnp.asarray(self.radius, g.dtype)

    def extent(self, g: Array) -> tuple[Array, Array]:
        values, scale = _singular_values(self._matrix(g))
        most = self.radius * values[0] / scale
        return -most, most

    def contains(self, x: ArrayLike) -> Array:
        values, scale = _singular_values(self._matrix(x))
        return values.sum() / scale <= self.radius * (1 + 4 * rounding(values))

    def sample_vertex(self, x: Array, key: Array) -> Array:
        matrix, scale = _scaled(self._matrix(x))
        left, values, right = jnp.linalg.svd(matrix, full_matrices=False)
        return nan_unless_finite(dot(left * L1Ball(self.radius).sample_vertex(values / scale, key), right), x).ravel()

    def inner_ball(self, dim: int) -> InnerBall:
        return InnerBall(self.radius / math.sqrt(min(self.rows, self.columns)), dim)

    def check(self, dim: int) -> None:
        if dim != self.rows * self.columns:
            raise InputError(
                f"NuclearBall: {self.rows} rows and {self.columns} columns make {self.rows * self.columns} entries, "
                f"but the dimension is {dim}"
            )

    def _matrix(self, y: ArrayLike) -> Array:
        y = as_point(y)
        self.check(len(y))
        return y.reshape(self.rows, self.columns)


def _scaled(y: Array) -> tuple[Array, Array]:
    """A finite multiple of `y` whose singular values cannot overflow, and the factor."""
    scale = scaled_norm(jax.lax.stop_gradient(for_lapack(y)).ravel())[0]
    return for_lapack(y) * scale, scale


def _singular_values(y: Array) -> tuple[Array, Array]:
    matrix, scale = _scaled(y)
    return nan_unless_finite(jnp.linalg.svd(matrix, compute_uv=False), y), scale


def _decomposed(y: Array, radius: Array) -> tuple[Array, Array, Array, Array, Array, Array]:
    """The decomposition of a multiple of `y`, the factor, each value's lag behind the first, and if `y` is inside."""
    matrix, scale = _scaled(y)
    left, values, right = jnp.linalg.svd(matrix, full_matrices=False)
    behind = jnp.maximum((values - values[0]) / scale, jnp.finfo(y.dtype).min)
    return left, values, right, scale, behind, (values.sum() / scale <= radius) & (radius > 0)


@jax.custom_jvp
def _project(y: Array, radius: Array) -> Array:
    left, _, right, _, behind, inside = _decomposed(y, radius)
    return nan_unless_finite(jnp.where(inside, y, dot(left * project_to_sum(behind, radius), right)), y)


@_project.defjvp
def _project_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    """On the sphere itself the derivative is the one from inside, and a value at the threshold counts as dropped."""
    (y, radius), (dy, dradius) = primals, tangents
    left, values, right, scale, behind, inside = _decomposed(y, radius)
    dvalues = jnp.sum(left * dot(dy, right.T), 0)
    shrunk, dshrunk = jax.jvp(project_to_sum, (behind, radius), (dvalues, dradius))
    # The quotient is exactly 1 for two values that are kept, however close they are.
    slopes = ratio(shrunk[:, None] - shrunk, behind[:, None] - behind).clip(0, 1)
    slopes = jnp.where((shrunk[:, None] > 0) & (shrunk > 0), 1, slopes)
    mapped = jnp.minimum(shrunk * scale, values)  # rounding must not lift a value that is nearly 0
    change = _turning(left, values, right, mapped, slopes, dy) + dot(left * dshrunk, right)
    return _project(y, radius), jnp.where(inside, dy, change)


@jax.custom_jvp
def _top_direction(g: Array) -> Array:
    return nan_unless_finite(jnp.outer(*top_singular_pair(for_lapack(g))), g)


@_top_direction.defjvp
def _top_direction_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    """Where the top value is repeated the direction can jump, and a jump counts as no change."""
    matrix, scale = _scaled(primals[0])
    left, values, right = jnp.linalg.svd(matrix, full_matrices=False)
    first, gaps = vertex(values, 0), values[:, None] - values
    slopes = ratio(first[:, None] - first, jnp.where(abs(gaps) > rounding(values) * values[0], gaps, 0))
    return _top_direction(*primals), _turning(left, values, right, first * scale, slopes * scale, *tangents)


def _turning(left: Array, values: Array, right: Array, mapped: Array, slopes: Array, dy: Array) -> Array:
    """How left diag(mapped) right changes because the singular vectors of left diag(values) right turn with `dy`.

    `slopes` holds (mapped_i - mapped_j) / (values_i - values_j), or what stands for it where values are equal.
    """
    if len(left) < right.shape[1]:
        return _turning(right.T, values, left.T, mapped, slopes, dy.T).T
    core = dot(left.T, moved := dot(dy, right.T))
    sums = ratio(mapped[:, None] + mapped, values[:, None] + values)
    within = jnp.where(jnp.eye(len(values), dtype=bool), 0, slopes * (core + core.T) + sums * (core - core.T)) / 2
    return dot(dot(left, within) + (moved - dot(left, core)) * ratio(mapped, values), right)
