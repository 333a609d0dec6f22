"""Least squares with no constraint, by a running QR factor, since moments would square the condition number."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from oco_jax.core.numerics import dot, ratio
from oco_jax.solvers.convex import Minimizer
from oco_jax.solvers.search import Answer, Best


class Factor(NamedTuple):
    triangle: Array  # of the features beside the targets, in rounds 1 to `covered`
    covered: Array
    point: Array
    skipped: Array
    done: Array

    def since(self, skipped: Array) -> "Factor":
        same = skipped == self.skipped
        return self._replace(triangle=jnp.where(same, self.triangle, 0), covered=self.covered * same, skipped=skipped)

    @property
    def best(self) -> Best:
        return Best(self.point, *[self.triangle[-1, -1] ** 2 / 2] * 2)

    @property
    def answer(self) -> Answer:
        exact = 0 * self.point.sum()
        return Answer(self.point, exact, jnp.zeros_like(self.point), exact)


@dataclasses.dataclass(frozen=True)
class LeastSquares(Minimizer):
    def start(self) -> Any:
        zero = jnp.zeros((), int)
        return Factor(jnp.zeros((self.dim + 1, self.dim + 1)), zero, jnp.zeros(self.dim), zero, jnp.array(False))

    def work(self, t: Any) -> Array:
        return (jnp.asarray(t, float) + 20 * self.dim) * (self.dim**2 + 2000)

    def advance(self, search: Any, t: Array) -> Any:
        first, last = search.skipped + search.covered + 1, search.skipped + t

        def absorb(triangle: Array, losses: Any, rounds: Array) -> Array:
            features = jax.vmap(lambda loss: jax.grad(loss.predicted)(search.point))(losses)
            rows = jnp.where(
                ((rounds >= first) & (rounds <= last))[:, None], jnp.column_stack([features, losses.target]), 0
            )
            return jnp.linalg.qr(jnp.vstack([triangle, rows]), mode="r")

        triangle = self.history.fold(absorb, search.triangle, first, last)
        finite, lengths = jnp.isfinite(triangle).all(), jnp.linalg.norm(triangle[:, :-1], axis=0)
        # With columns of equal length, only a dependence at the level of rounding counts as exact.
        left, values, right = jnp.linalg.svd(
            jnp.where(finite, ratio(triangle[:, :-1], lengths), 0), full_matrices=False
        )
        values = jnp.where(values > (16 + jnp.sqrt(t / 16)) * jnp.finfo(values.dtype).eps * values[0], values, 0)
        point = ratio(dot(ratio(dot(triangle[:, -1], left), values), right), lengths)
        return Factor(triangle, t, jnp.where(finite, point, jnp.nan), search.skipped, jnp.array(True))
