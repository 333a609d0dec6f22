"""Experts whose losses show only when the learner asks for them."""

import math
from typing import Annotated, Any, ClassVar, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core import random
from oco_jax.core.fields import Numbers
from oco_jax.core.numerics import ratio
from oco_jax.core.roles import Decision, Round
from oco_jax.learners.bandits import EstimatedWeights, loss_span
from oco_jax.learners.checks import require


class LabelEfficient(EstimatedWeights):
    """Hedge under partial monitoring: with the chance `rate` it asks for all the losses l, and counts l / rate.

    For n experts with losses from 0 to s, and a price p for asking, the expected regret is at most

        ln(n) / step_t + s^2 (step_1 + ... + step_t) / (2 rate) + p rate t.

    The default c is sqrt(2 rate ln(n) / T) / s for the constant schedule and sqrt(rate ln n) / s for sqrt.
    The default rate is (s^2 ln(n) / (2 p^2 T))^(1/3), up to 1. `PaidLabels` sets the price, which is otherwise 0.

    Domains: Simplex.

    Bound: 2 s sqrt(t ln(n) / rate) + p rate t in expectation by default.

    Reference: Cesa-Bianchi, Lugosi and Stoltz (2005).

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.PaidLabels(oco.BernoulliExperts([0.2, 0.8]), price=1))
    >>> run = oco.play(game, LabelEfficient(), horizon=1000)
    >>> bool(run.regret < run.bound < 300)
    True
    """

    rate: Annotated[Any, Numbers(low=0, high=1, strict=True)] | None = None

    feedback: ClassVar[Any] = "signal"

    def prepare(self, now: Round) -> Self:
        if hasattr(now.any_loss, "price"):
            require(self, "rate", now, "query_price", *self.constants_needed)
        return super().prepare(now)

    def _price(self, now: Round) -> Any:
        return now.constants.query_price if hasattr(now.any_loss, "price") else 0.0

    def _rate(self, now: Round) -> Any:
        if self.rate is not None:
            return self.rate
        cubed = ratio(loss_span(now) ** 2 * math.log(now.dim), 2 * self._price(now) ** 2 * now.horizon)
        return jnp.where((cubed > 0) & (cubed < 1), cubed ** (1 / 3), 1)

    def variance(self, now: Round) -> tuple[Any, Any]:
        return 0.5 / self._rate(now), loss_span(now)

    def decide(self, behind: Array, now: Round) -> Any:
        return Decision(super().decide(behind, now), query=random.bernoulli(now.key, self._rate(now)))

    def update(self, behind: Array, now: Round, losses: Array) -> Array:
        return super().update(behind, now, losses / self._rate(now))

    def bound(self, now: Round) -> ArrayLike:
        return self.weights_bound(now) + self._price(now) * self._rate(now) * now.t
