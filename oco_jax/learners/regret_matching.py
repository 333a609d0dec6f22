"""Weights that are polynomials of the regret to each expert."""

import abc
from typing import Any, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.fields import NonNegative
from oco_jax.core.numerics import Total, dot, ratio
from oco_jax.core.roles import Learner, Round
from oco_jax.learners.checks import check_simplex, require


class RegretWeights(Learner):
    """Plays in proportion to `weights`, or the centre if all are 0, and learns from the regrets r_i = g . x - g_i.

    A subclass gives `init`, `weights` and `record`. No r_i is larger in size than the game's `spread`.
    """

    @abc.abstractmethod
    def weights(self, state: Any, now: Round) -> Array:
        """One for each expert, and none negative."""

    @abc.abstractmethod
    def record(self, state: Any, now: Round, regrets: Array) -> Any:
        """The state after a round with these regrets."""

    def prepare(self, now: Round) -> Self:
        check_simplex(self, now)
        return self

    def decide(self, state: Any, now: Round) -> Array:
        weights = self.weights(state, now)
        return jnp.where(weights.sum() == 0, 1 / now.dim, ratio(weights, weights.sum()))

    def update(self, state: Any, now: Round, gradient: Array) -> Any:
        losses = gradient - gradient.min()  # so that equal losses leave no regret, not even by rounding
        return self.record(state, now, dot(losses, now.decision.point) - losses)


def zero_sums(now: Round) -> Total:
    return Total.lean(jnp.zeros(now.dim))


class RegretMatching(RegretWeights):
    """Plays each expert in proportion to the positive part of the regret R_i to it so far.

    It has no tuning, and scaling the losses changes no decision. This is the rule for external regret.

    Domains: Simplex.

    Bound: s sqrt(n t).

    Reference: Hart and Mas-Colell (2000).

    >>> import oco_jax as oco
    >>> float(oco.play(oco.Game(oco.Experts([[1.0, 0.0]] * 9)), RegretMatching()).regret)
    0.5
    """

    def init(self, now: Round) -> Total:
        return zero_sums(now)

    def weights(self, totals: Total, now: Round) -> Array:
        return jnp.maximum(totals.high, 0)

    def record(self, totals: Total, now: Round, regrets: Array) -> Total:
        return totals.plus(regrets)

    def bound(self, now: Round) -> ArrayLike:
        return now.constants.spread * jnp.sqrt(1.0 * now.dim * now.t)


class RegretMatchingPlus(RegretWeights):
    """Regret matching that forgets negative regret: it plays in proportion to Q, which becomes max(Q + r, 0).

    An expert that was bad for long thus returns as soon as it is good.

    Domains: Simplex.

    Bound: s sqrt(n t).

    Reference: Tammelin, Burch, Johanson and Bowling (2015).

    >>> import oco_jax as oco
    >>> float(oco.play(oco.Game(oco.Experts([[1.0, 0.0]] * 9 + [[0.0, 1.0]] * 2)), RegretMatchingPlus()).loss) < 2
    True
    """

    def init(self, now: Round) -> Array:
        return jnp.zeros(now.dim)

    def weights(self, kept: Array, now: Round) -> Array:
        return kept

    def record(self, kept: Array, now: Round, regrets: Array) -> Array:
        return jnp.maximum(kept + regrets, 0)

    def bound(self, now: Round) -> ArrayLike:
        return RegretMatching().bound(now)


class MLPoly(RegretWeights):
    """Regret matching with a rate for each expert: x_i is proportional to max(R_i, 0) / (B^2 + V_i).

    V_i is the sum of the squared regrets to expert i, and B is the larger of `scale` and the largest regret in
    size so far. The default scale is s, which gives the paper's algorithm on losses divided by s. `scale=0` is
    the variant in the R package opera, which needs no constant and has no bound here. For a scale c of at least
    s, the regret is at most sqrt(n (1 + ln(1 + t s^2 / c^2)) (c^2 + t s^2)).

    Domains: Simplex.

    Bound: s sqrt(n (1 + t) (1 + ln(1 + t))) by default.

    Reference: Gaillard, Stoltz and van Erven (2014).

    >>> import oco_jax as oco
    >>> float(oco.play(oco.Game(oco.Experts([[1e6, 0.0]] * 9)), MLPoly(scale=0)).regret)
    500000.0
    """

    scale: NonNegative | None = None

    def prepare(self, now: Round) -> Self:
        super().prepare(now)
        require(self, "scale", now, "spread")
        return self

    def _scale(self, now: Round) -> Any:
        return now.constants.spread if self.scale is None else self.scale

    def init(self, now: Round) -> tuple[Total, Total, Array]:
        return zero_sums(now), zero_sums(now), jnp.asarray(self._scale(now), float)

    def weights(self, state: Any, now: Round) -> Array:
        totals, squares, largest = state
        return ratio(jnp.maximum(totals.high, 0), largest**2 + squares.high)

    def record(self, state: Any, now: Round, regrets: Array) -> tuple[Total, Total, Array]:
        totals, squares, largest = state
        return totals.plus(regrets), squares.plus(regrets**2), jnp.maximum(largest, abs(regrets).max())

    def bound(self, now: Round) -> ArrayLike:
        scale, spread = self._scale(now), now.constants.spread
        squares = ratio(spread, scale) ** 2 * now.t
        return jnp.where(scale >= spread, scale * jnp.sqrt(now.dim * (1 + jnp.log1p(squares)) * (1 + squares)), jnp.nan)
