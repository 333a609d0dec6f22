"""A portfolio whose regret does not depend on how far prices can fall."""

import math
from typing import Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.fields import Share
from oco_jax.core.numerics import ratio, softmax
from oco_jax.core.roles import Round
from oco_jax.learners.portfolios import Investor, grown
from oco_jax.learners.schedules import Scheduled, travel


class SoftBayes(Scheduled, Investor):
    """Soft-Bayes: x_{t+1} = x_t (1 - step_t + step_t r_t / (r_t . x_t)), a share of the way to buying and holding.

    Where the step shrinks, the share 1 - step_{t+1} / step_t of the result is then made uniform, which is the
    paper's online correction. On n assets, however near 0 the relatives come, the regret of every run is at most

        ln(n) / step_t + n (step_1 + ... + step_t) / (1 - c) + n ln(c / step_t).

    The default c is 1 / (1 + sqrt(n T / ln n)) for the constant schedule and sqrt(ln(n) / (2n)) for sqrt. No step
    is taken above 1.

    Domains: a market.

    Bound: 2 sqrt(n T ln n) + ln n for the constant schedule's default.

    Reference: Orseau, Lattimore and Legg (2017).

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.Market(relatives=[[3, 1], [2, 1]]))
    >>> round(float(jnp.exp(-oco.play(game, SoftBayes(0.5, "constant"), comparator=False).loss)), 4)
    3.25
    """

    step_size: Share | None = None

    def prepare(self, now: Round) -> Self:
        self.refuse_default("linear")
        self.require(now)
        return super().prepare(now)

    def tuned_step_size(self, now: Round) -> ArrayLike:
        odds = jnp.sqrt(math.log(now.dim) / now.dim / (1.0 * now.horizon if self.schedule == "constant" else 2.0))
        return odds / (1 + odds) if self.schedule == "constant" else odds

    def init(self, now: Round) -> Array:
        return jnp.zeros(now.dim)

    def decide(self, log_weights: Array, now: Round) -> Array:
        return softmax(log_weights)

    def update(self, log_weights: Array, now: Round, gradient: Array) -> Array:
        step, following = (jnp.minimum(self.step(now.replace(t=t)), 1) for t in (now.t, now.t + 1))
        log_weights = grown(log_weights, 1 - step - step * gradient)
        if self.schedule == "constant":
            return log_weights
        shrinks = following < step
        fresh = jnp.where(shrinks, ratio(step - following, step), 0.5)  # any share whose logarithm is finite
        mixed = jnp.logaddexp(jnp.log1p(-fresh) + jax.nn.log_softmax(log_weights), jnp.log(fresh / now.dim))
        return jnp.where(shrinks, mixed, log_weights)

    def bound(self, now: Round) -> ArrayLike:
        first, last = self.scale(now), self.step(now)
        correction = jnp.where(first == last, 0, jnp.log(first / last))
        return travel(math.log(now.dim), last, 1) + now.dim * (self.sum_of_steps(now) / (1 - first) + correction)
