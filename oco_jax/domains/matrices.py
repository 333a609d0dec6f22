"""What the sets of matrices share. A matrix is flattened row by row."""

import math
from typing import ClassVar

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.roles import Domain
from oco_jax.domains.points import as_point
from oco_jax.errors import InputError
from oco_jax.solvers.proximal import by_prox

MAX_NEWTON_DIM = 2048


class Matrices(Domain):
    """Their projection in a matrix norm has no method of its own, and is searched for by plain projections."""

    exact_step: ClassVar[bool] = False

    def newton_step(self, x: Array, gradient: Array, matrix: Array) -> Array:
        if len(x) > MAX_NEWTON_DIM:
            name = type(self).__name__
            raise InputError(f"a {name}'s projection in a matrix norm is limited to {MAX_NEWTON_DIM:,} entries")
        return by_prox(self, x, gradient, matrix)


class SquareMatrices(Matrices):
    def check(self, dim: int) -> None:
        if math.isqrt(dim) ** 2 != dim:
            raise InputError(f"{type(self).__name__} holds square matrices, but the dimension {dim} is not a square")

    def _rows(self, dim: int) -> int:
        self.check(dim)
        return math.isqrt(dim)

    def _matrix(self, y: ArrayLike) -> Array:
        y = as_point(y)
        return y.reshape(self._rows(len(y)), -1)


def for_lapack(y: Array) -> Array:
    """`y` with 0 for what is not finite, from which LAPACK may never return."""
    return jnp.where(jnp.isfinite(y), y, 0)
