"""The mixtures of permutations."""

import math
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core import random
from oco_jax.core.numerics import rounding
from oco_jax.core.roles import InnerBall
from oco_jax.domains.matrices import SquareMatrices
from oco_jax.domains.simplex import Simplex
from oco_jax.solvers import matchings
from oco_jax.solvers.far import far


class Birkhoff(SquareMatrices):
    """The mixtures of permutations: matrices, flattened, with no negative entry whose rows and columns sum to 1.

    >>> Birkhoff().linear_minimizer([1.0, 2.0, 1.0, 3.0]).tolist()
    [0.0, 1.0, 1.0, 0.0]
    """

    nonnegative: ClassVar[bool] = True

    def project(self, y: ArrayLike) -> Array:
        return matchings.nearest_doubly_stochastic(self._matrix(y)).ravel()

    def linear_minimizer(self, g: ArrayLike) -> Array:
        return matchings.assignment(self._matrix(g))[0].ravel()

    def center(self, dim: int) -> Array:
        return jnp.full(dim, 1 / self._rows(dim), float)

    def diameter(self, dim: int) -> ArrayLike:
        return math.sqrt(2 * self._rows(dim)) if dim > 1 else 0.0

    def reach(self, dim: int) -> ArrayLike:
        return math.sqrt(self._rows(dim) - 1)

    def size(self, dim: int) -> Array:
        return jnp.asarray(math.sqrt(self._rows(dim)), float)

    def bounding_box(self, dim: int) -> tuple[Array, Array]:
        return Simplex().bounding_box(dim)

    def contains(self, x: ArrayLike) -> Array:
        x = self._matrix(x)
        return (x.min() >= -rounding(x)) & (abs(matchings.margins(x) - 1).max() <= 2 * rounding(x))

    def sample_vertex(self, x: Array, key: Array) -> Array:
        """It peels permutations off `x`, as in Birkhoff and von Neumann's theorem, until their weights pass a draw."""

        def peel(state: Any) -> Any:
            _, rest, owed, _ = state
            chosen = matchings.assignment(-jnp.log(jnp.maximum(rest, 1 / far(rest))))[0]
            weight = jnp.where(chosen > 0, rest, jnp.inf).min()
            return chosen, rest - weight * chosen, owed - weight, (weight > 0) & (owed > weight)

        matrix = lax.stop_gradient(self._matrix(x))
        state = matrix, matrix, random.uniform(key).astype(x.dtype), jnp.array(True)
        return lax.while_loop(lambda state: state[3], peel, state)[0].ravel()

    def inner_ball(self, dim: int) -> InnerBall:
        def along(direction: Array) -> Array:
            matrix = self._matrix(direction)
            return (matrix - matrix.mean(0) - matrix.mean(1)[:, None] + matrix.mean()).ravel()

        spare = self._rows(dim) - 1
        return InnerBall(1 / spare if spare else 0.0, spare**2, along)
