"""Exponential weights."""

import math
from typing import Self

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core.numerics import ratio
from oco_jax.core.roles import Round
from oco_jax.domains import Simplex
from oco_jax.errors import InputError
from oco_jax.learners.schedules import Scheduled


class Hedge(Scheduled):
    """Exponential weights: x_t is proportional to exp(-step_t (g_1 + ... + g_{t-1})).

    On a market this is the exponentiated gradient method (EG). For convex losses on the simplex with
    n vertices, whose gradients' entries spread over at most s, the regret of every run is at most

        ln(n) / step_t + s^2 (step_1 + ... + step_t) / 8.

    The default c is sqrt(8 ln(n) / T) / s for the constant schedule and 2 sqrt(ln n) / s for sqrt.

    Reference: Freund and Schapire (1997); Helmbold, Schapire, Singer and Warmuth (1998) for EG.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.Experts([[1.0, 0.0], [1.0, 0.0]]))
    >>> round(float(oco.play(game, oco.Hedge(step_size=1, schedule="constant")).regret), 4)
    0.7689
    """

    def prepare(self, now: Round) -> Self:
        if not isinstance(now.domain, Simplex):
            raise InputError(f"Hedge plays on a Simplex, but the domain is a {type(now.domain).__name__}")
        if self.schedule == "linear" and self.step_size is None:
            raise InputError("Hedge with schedule 'linear' has no default step_size; give one")
        self.require(now, "spread")
        return self

    def init(self, now: Round) -> Array:
        # How far each expert is behind the leader. Unlike a weight, this cannot underflow for good.
        return jnp.zeros(now.dim)

    def decide(self, behind: Array, now: Round) -> Array:
        weights = jnp.exp(-self.step(now) * behind)
        return weights * (1 / weights.sum())

    def update(self, behind: Array, now: Round, gradient: Array) -> Array:
        totals = behind + gradient
        return totals - lax.stop_gradient(totals.min())

    def tuned_step_size(self, now: Round) -> ArrayLike:
        squared = 8 / now.horizon if self.schedule == "constant" else 4.0
        return ratio(jnp.sqrt(squared * jnp.log(1.0 * now.dim)), now.constants.spread)

    def bound(self, now: Round) -> ArrayLike:
        if now.penalty is not None:
            return math.nan
        learning = math.log(now.dim) / self.step(now) if now.dim > 1 else 0
        return learning + now.constants.spread**2 * self.sum_of_steps(now) / 8
