"""The meta learners of the built-in committees. Each has a base learner for every coordinate of its simplex."""

import math
from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.numerics import Total, ratio, softmax
from oco_jax.core.roles import Learner, Round
from oco_jax.domains import Simplex
from oco_jax.learners.schedules import travel


def log_prior(size: int) -> Array:
    """Of weights (1 + 1 / size) / (i (i + 1)), for i from 1."""
    places = jnp.arange(1.0, size + 1)
    return jnp.log((1 + 1 / size) / (places * (places + 1)))


class PriorHedge(Learner):
    """Hedge from `log_prior`, with the constant rate sqrt(8 / T) / s. It has a bound against each expert."""

    def rate(self, now: Round) -> Array:
        return ratio(jnp.sqrt(8 / now.horizon), now.constants.spread)

    def init(self, now: Round) -> Array:
        return jnp.zeros(now.dim)

    def decide(self, behind: Array, now: Round) -> Array:
        return softmax(log_prior(now.dim) - self.rate(now) * behind)

    def update(self, behind: Array, now: Round, losses: Array) -> Array:
        return Simplex().behind(behind + losses)

    def bound(self, now: Round) -> ArrayLike:
        rate, spread = self.rate(now), now.constants.spread
        return travel(-log_prior(now.dim), rate, spread) + rate * spread**2 * now.t / 8


class SelfTunedHedge(Learner):
    """Optimistic Hedge, with the context as its hint if there is one, and a rate that follows the hints' misses.

    With d_t the spread of the losses less the hint, which is at most `miss`, one over the rate is
    sqrt((miss^2 + d_1^2 + ... + d_{t-1}^2) / (4 ln n)), or `inertia` if that is larger.
    """

    miss: Any
    inertia: Any = 0.0

    def init(self, now: Round) -> tuple[Array, Total]:
        return jnp.zeros(now.dim), Total.lean(jnp.zeros(()))

    def decide(self, state: tuple[Array, Total], now: Round) -> Array:
        squares, gain = self.miss**2 + state[1].high, 2 * math.sqrt(math.log(now.dim))
        rate = gain / jnp.maximum(jnp.sqrt(jnp.where(squares == 0, 1, squares)), gain * self.inertia)
        return softmax(-rate * (state[0] if now.context is None else state[0] + now.context))

    def update(self, state: tuple[Array, Total], now: Round, losses: Array) -> tuple[Array, Total]:
        missed = jnp.ptp(losses if now.context is None else losses - now.context)
        return Simplex().behind(state[0] + losses), state[1].plus(missed**2)

    def bound(self, now: Round) -> ArrayLike:
        return self.miss * jnp.sqrt(math.log(now.dim) * now.t) + self.inertia * math.log(now.dim)
