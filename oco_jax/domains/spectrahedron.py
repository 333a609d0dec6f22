"""The positive semidefinite matrices of a given trace."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core import random
from oco_jax.core.fields import NonNegative
from oco_jax.core.numerics import dot, nan_unless_finite, ratio, rounding
from oco_jax.core.roles import InnerBall
from oco_jax.domains.matrices import SquareMatrices, for_lapack
from oco_jax.domains.points import vertex
from oco_jax.domains.simplex import Simplex, project_to_sum
from oco_jax.solvers.far import far, pulled_in


class Spectrahedron(SquareMatrices):
    """The symmetric matrices, flattened, with no negative eigenvalue and the given `trace`.

    Its projection and linear minimiser diagonalise a matrix, so they run on the XLA engine only.

    >>> Spectrahedron().project([2.0, 0.0, 0.0, 1.5]).tolist()
    [0.75, 0.0, 0.0, 0.25]
    """

    trace: NonNegative = 1.0

    def project(self, y: ArrayLike) -> Array:
        y = self._matrix(y)
        return nan_unless_finite(_project(_symmetric(y), jnp.asarray(self.trace, y.dtype)), y).ravel()

    def linear_minimizer(self, g: ArrayLike) -> Array:
        g = self._matrix(g)
        return nan_unless_finite(_lowest(_symmetric(g)) * jnp.asarray(self.trace, g.dtype), g).ravel()

    def center(self, dim: int) -> Array:
        return (jnp.eye(self._rows(dim)) * self.trace / self._rows(dim)).ravel()

    def diameter(self, dim: int) -> ArrayLike:
        return self.trace * Simplex().diameter(self._rows(dim))

    def reach(self, dim: int) -> ArrayLike:
        return self.trace * Simplex().reach(self._rows(dim))

    def size(self, dim: int) -> Array:
        return jnp.asarray(self.trace, float)

    def bounding_box(self, dim: int) -> tuple[Array, Array]:
        diagonal = jnp.eye(self._rows(dim), dtype=bool).ravel()
        return self.trace * jnp.where(diagonal, float(dim == 1), -0.5), self.trace * jnp.where(diagonal, 1.0, 0.5)

    def contains(self, x: ArrayLike) -> Array:
        x = self._matrix(x)
        flaws = abs(x - x.T).max(), abs(jnp.trace(x) - self.trace), -jnp.linalg.eigvalsh(_symmetric(x))[0]
        return jnp.all(jnp.stack(flaws) <= 4 * rounding(x) * self.trace)

    def sample_vertex(self, x: Array, key: Array) -> Array:
        values, vectors = jnp.linalg.eigh(_symmetric(lax.stop_gradient(self._matrix(x))))
        chosen = vectors[:, random.categorical(key, jnp.maximum(values, 0))]
        return nan_unless_finite(self.trace * jnp.outer(chosen, chosen).ravel(), x)

    def inner_ball(self, dim: int) -> InnerBall:
        def along(direction: Array) -> Array:
            matrix = self._matrix(direction)
            return ((matrix + matrix.T) / 2 - jnp.eye(rows) * jnp.trace(matrix) / rows).ravel()

        rows = self._rows(dim)
        return InnerBall(self.trace * Simplex().inner_ball(rows).radius, rows * (rows + 1) // 2 - 1, along)


def _symmetric(y: Array) -> Array:
    """The symmetric part, made finite."""
    y = pulled_in(for_lapack(y), far(y))
    return (y + y.T) / 2


def _composed(vectors: Array, core: Array) -> Array:
    """The matrix that is `core` in the basis of the vectors. A vector stands for a diagonal core."""
    matrix = dot(vectors * core if core.ndim == 1 else dot(vectors, core), vectors.T)
    return (matrix + matrix.T) / 2


@jax.custom_jvp
def _project(y: Array, trace: Array) -> Array:
    values, vectors = jnp.linalg.eigh(y)
    return _composed(vectors, project_to_sum(values, trace))


@_project.defjvp
def _project_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    """Daleckii and Krein's formula, which stays finite where eigenvalues are equal."""
    (y, trace), (dy, dtrace) = primals, tangents
    values, vectors = jnp.linalg.eigh(y)
    core = _composed(vectors.T, dy)
    kept, dkept = jax.jvp(project_to_sum, (values, trace), (jnp.diagonal(core), dtrace))
    slopes = ratio(kept[:, None] - kept, values[:, None] - values).clip(0, 1)
    slopes = jnp.where((kept[:, None] > 0) & (kept > 0), 1, slopes)
    return _composed(vectors, kept), _composed(vectors, jnp.where(jnp.eye(len(y), dtype=bool), dkept, slopes * core))


@jax.custom_jvp
def _lowest(g: Array) -> Array:
    lowest = jnp.linalg.eigh(g)[1][:, 0]
    return jnp.outer(lowest, lowest)


@_lowest.defjvp
def _lowest_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    """Where the least eigenvalue is repeated the answer can jump, and a jump counts as no change."""
    values, vectors = jnp.linalg.eigh(*primals)
    first, gaps = vertex(values, 0), values[:, None] - values
    slopes = ratio(first[:, None] - first, jnp.where(abs(gaps) > rounding(values) * abs(values).max(), gaps, 0))
    return _composed(vectors, first), _composed(vectors, slopes * _composed(vectors.T, *tangents))
