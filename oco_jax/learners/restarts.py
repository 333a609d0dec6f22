"""Learners that forget: by starting afresh at fixed times, or at all scales of time at once."""

import abc
import math
from typing import Any, ClassVar, Literal, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.fields import Horizon
from oco_jax.core.numerics import choose, ratio
from oco_jax.core.roles import Learner, Round
from oco_jax.learners.checks import fixed_horizon, require
from oco_jax.learners.committee import Committee
from oco_jax.learners.doubling import Doubling, Restarting
from oco_jax.learners.gradient_descent import OGD


class Restarted(Restarting):
    """Restarts a learner every `period` rounds, with that many as its horizon.

    The default period, T^(2/3), is the paper's for losses whose total variation is 1.

    Domains: the learner's.

    Bound: the sum of the learner's over the phases.

    Reference: Besbes, Gur and Zeevi (2015).

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.LinearLosses([[1.0]] * 4))
    >>> float(oco.play(game, Restarted(oco.OGD(0.5), period=2)).loss)
    -1.0
    """

    learner: Learner = OGD(schedule="constant")
    period: Horizon | None = None

    def inner(self, now: Round) -> Round:
        period = self.period or round(fixed_horizon(self, now, "period") ** (2 / 3))
        return now.replace(t=now.t - jnp.maximum(now.t - 1, 0) // period * period, horizon=period)

    def bound(self, now: Round) -> ArrayLike:
        phase = self.inner(now)
        finished, whole = (now.t - phase.t) // phase.horizon, phase.replace(t=jnp.full_like(now.t, phase.horizon))
        return jnp.where(finished > 0, finished * self.learner.bound(whole), 0) + self.learner.bound(phase)


class Level(Restarting):
    """Restarts a learner in the rounds that `length`, a power of 2, divides."""

    length: Any

    def inner(self, now: Round) -> Round:
        return now.replace(t=(now.t & (self.length - 1)) + (now.t > 0), horizon=self.length)


class OverLevels(Learner):
    """A meta learner over the geometric cover. Level k sleeps until round 2^k, and is reset every 2^k rounds."""

    @abc.abstractmethod
    def decide(self, state: Any, now: Round) -> Array: ...

    @abc.abstractmethod
    def interval_bound(self, lengths: Array, played: Array, now: Round) -> Array:
        """The regret against each level on its first interval, in units of the spread."""

    def lengths(self, now: Round) -> Array:
        return 1 << jnp.arange(now.dim)

    def ending(self, now: Round) -> Array:
        return (now.t + 1) & (self.lengths(now) - 1) == 0

    def regrets(self, now: Round, losses: Array) -> Array:
        return jnp.clip(ratio(-losses, now.constants.spread), -1, 1)  # a penalty can widen the spread

    def bound(self, now: Round) -> ArrayLike:
        """The levels' first intervals follow one another, and so cover the game."""
        lengths = self.lengths(now)
        each = self.interval_bound(1.0 * lengths, 1.0 * jnp.clip(now.t - lengths + 1, 1, lengths), now)
        return now.constants.spread * jnp.sum(each, where=lengths <= now.t)


class SleepingProd(OverLevels):
    """The meta learner of SAOL."""

    def rates(self, now: Round) -> Array:
        return jnp.minimum(0.5, 1 / jnp.sqrt(1.0 * self.lengths(now)))

    def init(self, now: Round) -> Array:
        return jnp.where(self.lengths(now) == 1, self.rates(now), 0)

    def decide(self, weights: Array, now: Round) -> Array:
        return weights / weights.sum()

    def update(self, weights: Array, now: Round, losses: Array) -> Array:
        return jnp.where(self.ending(now), self.rates(now), weights * (1 + self.rates(now) * self.regrets(now, losses)))

    def interval_bound(self, lengths: Array, played: Array, now: Round) -> Array:
        return jnp.log(2.0 * now.t) / self.rates(now) + self.rates(now) * played  # at most 2t intervals have begun


class SleepingBettors(OverLevels):
    """The meta learner of CBCE: each interval has a Krichevsky-Trofimov bettor on the regret against it."""

    def _bets(self, state: tuple[Array, Array], now: Round) -> tuple[Array, Array]:
        """And the prior, less a factor that all the intervals under way share."""
        (coins, wealth), since = state, now.t & (self.lengths(now) - 1)
        # Where all copies agree, rounding alone gives the coins a sign, and the smallest bet would take all the weight.
        coins = jnp.where(abs(coins) < 64 * jnp.finfo(coins.dtype).eps, 0, coins)
        return wealth * coins / (since + 1), ratio(now.t, now.t - since) ** 2

    def init(self, now: Round) -> tuple[Array, Array]:
        return jnp.zeros(now.dim), jnp.ones(now.dim)

    def decide(self, state: tuple[Array, Array], now: Round) -> Array:
        bets, prior = self._bets(state, now)
        weights = prior * jnp.maximum(bets, 0)
        weights = jnp.where(weights.sum() == 0, prior, weights)
        return weights / weights.sum()

    def update(self, state: tuple[Array, Array], now: Round, losses: Array) -> tuple[Array, Array]:
        (bets, prior), regrets = self._bets(state, now), self.regrets(now, losses)
        coins = jnp.where(bets > 0, regrets, jnp.maximum(regrets, 0))
        return choose(self.ending(now) | (prior == 0), self.init(now), (state[0] + coins, state[1] + bets * coins))

    def interval_bound(self, lengths: Array, played: Array, now: Round) -> Array:
        rarity = math.pi**2 / 6 * lengths**2 * (1 + jnp.arange(now.dim))  # one over the prior
        return jnp.sqrt(2 * played * jnp.log(2 * jnp.sqrt(played) * rarity))


class StronglyAdaptive(Committee):
    """Has low regret on every interval: it runs a fresh copy of a learner on each interval of a geometric cover.

    The intervals run from i 2^k to (i + 1) 2^k - 1, for i from 1, so log2(T) + 1 copies run at a time. Each has
    its interval's length as its horizon. It plays their mean. The default `method`, "betting", is CBCE with
    Krichevsky-Trofimov bettors and the prior 1 / (a^2 (1 + floor(log2 a))) on an interval that starts in round a.
    "prod" is SAOL: a weight starts at r_k = min(1/2, 2^(-k/2)), and is multiplied by 1 + r_k (the loss saved) / s.

    Domains: the learner's.

    Bound: that of `Doubling` + O(s sqrt(t ln t)), or + O(s sqrt(t) ln t) for "prod".

    Reference: Jun, Orabona, Wright and Willett (2017); Daniely, Gonen and Shalev-Shwartz (2015).

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.LinearLosses([[1.0]] * 3))
    >>> float(oco.play(game, StronglyAdaptive(oco.OGD(0.5), "prod")).loss)
    -0.25
    """

    learner: Learner = OGD(schedule="constant")
    method: Literal["betting", "prod"] = "betting"

    feedback: ClassVar[Any] = "loss"

    def prepare(self, now: Round) -> Self:
        super().prepare(now)
        require(self, None, now, "spread")
        return self

    def size(self, now: Round) -> int:
        return fixed_horizon(self, now).bit_length()

    def base(self, index: Array, now: Round) -> Learner:
        return Level(self.learner, 1 << index)

    def mixer(self, now: Round) -> Learner:
        return SleepingBettors() if self.method == "betting" else SleepingProd()

    def bound(self, now: Round) -> ArrayLike:
        own = self._base_round(now)
        return Doubling(self.learner).prepare(own).bound(own) + self._meta_bound(now)
