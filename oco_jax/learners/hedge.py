"""Exponential weights."""

import math
from typing import Any, Self

import jax.numpy as jnp
from jax import Array
from jax.nn import log_softmax
from jax.typing import ArrayLike

from oco_jax.core.fields import NonNegative, Share
from oco_jax.core.numerics import Total, dot, normalised, ratio
from oco_jax.core.roles import Learner, Round
from oco_jax.domains import Mixtures
from oco_jax.errors import InputError
from oco_jax.learners.checks import check_simplex, require
from oco_jax.learners.schedules import Scheduled, travel


class ExponentialWeights(Scheduled):
    """Weights on a domain's vertices, in proportion to exp(-step_t * the total of the vectors that it is fed)."""

    def variance(self, now: Round) -> tuple[Any, Any]:
        """k and s, where a round adds k s^2 times its step to the regret."""
        return 1 / 8, now.constants.spread

    def prepare(self, now: Round) -> Self:
        if not isinstance(now.domain, Mixtures):
            raise InputError(
                f"{type(self).__name__} plays on a Simplex or on Paths, not on a {type(now.domain).__name__}"
            )
        self.refuse_default("linear")
        self.require(now, *self.constants_needed)
        return self

    @property
    def constants_needed(self) -> tuple[str, ...]:
        return ("spread",)

    def init(self, now: Round) -> Array:
        # How far each expert is behind the leader. Unlike a weight, this cannot underflow for good.
        return jnp.zeros(now.dim)

    def decide(self, behind: Array, now: Round) -> Array:
        return _mixtures(now).softmax(-self.step(now) * behind)

    def update(self, behind: Array, now: Round, gradient: Array) -> Array:
        return _mixtures(now).behind(behind + gradient)

    def tuned_step_size(self, now: Round) -> ArrayLike:
        (factor, span), rounds = self.variance(now), now.horizon if self.schedule == "constant" else 2
        return ratio(jnp.sqrt(1 / (factor * rounds) * _mixtures(now).log_vertices(now.dim)), span)

    def weights_bound(self, now: Round) -> ArrayLike:
        choices, (factor, span) = _mixtures(now).log_vertices(now.dim), self.variance(now)
        learning = jnp.where((choices == 0) | (span == 0), 0, choices / self.step(now))
        return learning + factor * span**2 * self.sum_of_steps(now)


def _mixtures(now: Round) -> Mixtures:
    assert isinstance(now.domain, Mixtures)
    return now.domain


class Hedge(ExponentialWeights):
    """Exponential weights: x_t is proportional to exp(-step_t (g_1 + ... + g_{t-1})).

    On a market this is the exponentiated gradient method (EG). On `Paths` each path is an expert, and x_t is
    each edge's share of the weight, found by weight pushing. For convex losses on a domain with n vertices,
    over which g . x spreads by at most s, the regret of every run is at most

        ln(n) / step_t + s^2 (step_1 + ... + step_t) / 8.

    The default c is sqrt(8 ln(n) / T) / s for the constant schedule and 2 sqrt(ln n) / s for sqrt.

    Domains: Simplex or Paths.

    Bound: s sqrt(t ln n) by default.

    Reference: Freund and Schapire (1997); Helmbold, Schapire, Singer and Warmuth (1998) for EG; Takimoto
    and Warmuth (2003) for paths.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.Experts([[1.0, 0.0], [1.0, 0.0]]))
    >>> round(float(oco.play(game, oco.Hedge(step_size=1, schedule="constant")).regret), 4)
    0.7689
    """

    def bound(self, now: Round) -> ArrayLike:
        return self.weights_bound(now)


class AdaHedge(Learner):
    """Hedge that tunes its own step, and so needs neither the horizon nor the size of the losses.

    The step is ln(n) / Z, where Z is the sum so far of the mixability gaps g . x + ln(x . exp(-step g)) / step.
    While Z is 0, all experts are tied and it plays the centre. The regret is at most 2 Z. Shifting or scaling
    the losses changes no decision.

    Domains: Simplex.

    Bound: s (1 + sqrt(1 + t ln n)).

    Reference: de Rooij, van Erven, Grünwald and Koolen (2014).

    >>> import oco_jax as oco
    >>> round(float(oco.play(oco.Game(oco.Experts([[1.0, 0.0], [1.0, 0.0]])), AdaHedge()).regret), 4)
    0.7
    """

    def prepare(self, now: Round) -> Self:
        check_simplex(self, now)
        return self

    def init(self, now: Round) -> tuple[Array, Total]:
        return jnp.zeros(now.dim), Total.lean(jnp.zeros(()))

    def _weights(self, behind: Array, gaps: Total) -> tuple[Array, Array]:
        """The weights, of which the largest is 1, and one over the step."""
        temperature = ratio(gaps.high, math.log(len(behind)))
        return jnp.exp(-ratio(behind, temperature)), temperature

    def decide(self, state: tuple[Array, Total], now: Round) -> Array:
        return normalised(self._weights(*state)[0])

    def update(self, state: tuple[Array, Total], now: Round, gradient: Array) -> tuple[Array, Total]:
        (behind, gaps), losses = state, gradient - gradient.min()
        totals = behind + losses
        # The mix loss, from the totals: a weight that has underflowed may belong to the next leader.
        (before, temperature), (after, _) = self._weights(behind, gaps), self._weights(totals - totals.min(), gaps)
        mix_loss = totals.min() - temperature * jnp.log(after.sum() / before.sum())
        return totals - totals.min(), gaps.plus(jnp.maximum(dot(before, losses) / before.sum() - mix_loss, 0))

    def bound(self, now: Round) -> ArrayLike:
        return now.constants.spread * (1 + jnp.sqrt(1 + math.log(now.dim) * now.t))


class FixedShare(Learner):
    """Hedge that tracks a changing leader: after a step to v, it plays (1 - share) v + share / n.

    The share goes to all n experts, and not only to the other n - 1 as in the paper. The step is constant.
    Against every sequence of experts with at most m `switches`, the regret is at most C / step + step s^2 t / 8,
    where C = ln(n) + m ln(n / share) - (t - 1 - m) ln(1 - share + share / n). So `bound` covers both `regret`
    and `SwitchingRegret(m)`. m counts as t - 1 at most, and as 0 where the share is 0.

    The default share is m / (T - 1), and the default step is sqrt(8 C / T) / s, with the horizon's C.

    Domains: Simplex.

    Bound: s sqrt(C T / 2) at the horizon by default, also against m switches.

    Reference: Herbster and Warmuth (1998).

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.Experts([[0.0, 1.0]] * 50 + [[1.0, 0.0]] * 50))
    >>> bool(oco.play(game, FixedShare(switches=1)).regret < -25)
    True
    """

    step_size: NonNegative | None = None
    share: Share | None = None
    switches: NonNegative = 1.0

    def prepare(self, now: Round) -> Self:
        check_simplex(self, now)
        require(self, "step_size", now, "spread")
        return self

    def _share(self, now: Round) -> Any:
        return jnp.minimum(ratio(self.switches, now.horizon - 1.0), 1) if self.share is None else self.share

    def _surprise(self, now: Round, rounds: Any) -> Array:
        """C: minus the logarithm of the least prior weight that a sequence with m switches has."""
        share, n = self._share(now), now.dim
        switches = jnp.where(share > 0, jnp.minimum(self.switches, rounds - 1), 0)
        switch, stay = jnp.log(jnp.where(share > 0, share, 1) / n), jnp.log1p(share / n - share)
        return math.log(n) - switches * switch - (rounds - 1 - switches) * stay

    def _step(self, now: Round) -> Any:
        if self.step_size is not None:
            return self.step_size
        return ratio(jnp.sqrt(8 * self._surprise(now, now.horizon) / now.horizon), now.constants.spread)

    def init(self, now: Round) -> Array:
        return jnp.full(now.dim, -math.log(now.dim))  # logarithms, which a share of 0 cannot let underflow for good

    def decide(self, logarithms: Array, now: Round) -> Array:
        return normalised(jnp.exp(logarithms))

    def update(self, logarithms: Array, now: Round, gradient: Array) -> Array:
        stepped, share = log_softmax(logarithms - self._step(now) * (gradient - gradient.min())), self._share(now)
        return jnp.logaddexp(stepped + _log(1 - share), _log(share / now.dim))

    def bound(self, now: Round) -> ArrayLike:
        step, spread = self._step(now), now.constants.spread
        return travel(self._surprise(now, now.t), step, spread) + step * spread**2 * now.t / 8


def _log(x: Any) -> Array:
    """The logarithm, with the derivative 0 at 0."""
    return jnp.where(x == 0, -jnp.inf, jnp.log(jnp.where(x == 0, 1, x)))
