"""Committees of constant steps, which follow a moving competitor without knowing how far it moves."""

import abc
import math
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.fields import NonNegative, Positive
from oco_jax.core.numerics import dot, ratio
from oco_jax.core.roles import Learner, Loss, Round
from oco_jax.learners.checks import fixed_horizon
from oco_jax.learners.committee import LipschitzCommittee, Members
from oco_jax.learners.ensemble import Count
from oco_jax.learners.gradient_descent import OGD
from oco_jax.learners.mixers import PriorHedge, SelfTunedHedge
from oco_jax.learners.optimistic import OptimisticMirrorDescent


class Tracker(LipschitzCommittee):
    """`count` base learners, with steps in a constant ratio from `smallest_step` to `largest_step`."""

    smallest_step: Positive | None = None
    largest_step: Positive | None = None
    count: Count | None = None
    meta: Learner | None = None

    @abc.abstractmethod
    def default_steps(self, now: Round) -> tuple[Any, Any]:
        """The smallest and the largest."""

    def size(self, now: Round) -> int:
        return self.count or math.ceil(math.log2(1 + 2 * fixed_horizon(self, now, "count")) / 2) + 1

    def step(self, index: Array, now: Round) -> Array:
        low, high = self.default_steps(now)
        high = high if self.largest_step is None else self.largest_step
        low = jnp.minimum(low, high) if self.smallest_step is None else self.smallest_step
        high = jnp.maximum(low, high) if self.largest_step is None else high
        return low * jnp.where(low > 0, ratio(high, low), 1) ** (index / max(self.size(now) - 1, 1))


def _crossing(now: Round) -> Array:
    """D / G, the step with which one gradient can cross the domain."""
    return ratio(now.domain.diameter(now.dim), now.constants.gradient_bound)


class Ader(Tracker):
    """Copies of OGD with constant steps, mixed by Hedge, for dynamic regret O(sqrt(T (1 + path length))).

    This is the form with one gradient, at the played point. By default there are N = ceil(log2(1 + 2T) / 2) + 1
    steps that double from D / (G sqrt(T)), where the paper starts sqrt(7 / 2) times higher. Hedge has the prior
    w_i = (1 + 1 / N) / (i (i + 1)) and the rate b = sqrt(8 / T) / (G D); `meta` replaces it. Against competitors
    whose path has the length P, the regret of every run is at most, for each i,

        (rho^2 + 2 D P) / (2 step_i) + step_i G^2 t / 2 + ln(1 / w_i) / b + b G^2 D^2 t / 8.

    The bound drawn has P = 0.

    Domains: any bounded one with a projection.

    Bound: by default at most 1.23 D G sqrt(T) on a ball.

    Reference: Zhang, Lu and Zhou (2018).

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.LinearLosses([[1.0], [1.0]]))
    >>> round(float(oco.play(game, Ader(0.2, 0.6, count=2)).loss), 5)
    -0.3
    """

    def default_steps(self, now: Round) -> tuple[Any, Any]:
        smallest = _crossing(now) / jnp.sqrt(1.0 * now.horizon) if self.smallest_step is None else self.smallest_step
        return smallest, smallest * 2.0 ** (self.size(now) - 1)

    def base(self, index: Array, now: Round) -> Learner:
        return OGD(self.step(index, now), "constant")

    def mixer(self, now: Round) -> Learner:
        return PriorHedge() if self.meta is None else self.meta

    def bound(self, now: Round) -> ArrayLike:
        return self.bounds(now).min()


class SmoothTracker(Tracker):
    """One for losses whose gradients change by at most L = `smoothness` per unit of distance."""

    smoothness: NonNegative | None = None

    caution: ClassVar[int]  # no default step is above 1 / (caution L)

    def _smoothness(self, now: Round) -> Any:
        """By default 2G / D, the most that a quadratic can have on a ball."""
        return ratio(2, _crossing(now)) if self.smoothness is None else self.smoothness

    def default_steps(self, now: Round) -> tuple[Any, Any]:
        crossing = _crossing(now)
        stiffness = jnp.maximum(self.caution * self._smoothness(now) * crossing, 1)
        return crossing / jnp.sqrt(8.0 * now.horizon), crossing / stiffness


class Extragradient(Learner):
    """Optimistic OGD with a constant step, whose hint is the last loss's gradient at the new centre."""

    step_size: NonNegative

    feedback: ClassVar[Any] = "loss"

    def init(self, now: Round) -> tuple[Array, Array]:
        return now.domain.center(now.dim), now.domain.center(now.dim)

    def update(self, state: tuple[Array, Array], now: Round, loss: Loss) -> tuple[Array, Array]:
        center = now.domain.project(state[1] - self.step_size * loss.gradient(state[0]))
        return now.domain.project(center - self.step_size * loss.gradient(center)), center

    def bound(self, now: Round) -> ArrayLike:
        return OptimisticMirrorDescent(self.step_size, "constant").bound(now)


class Sword(SmoothTracker):
    """Copies of extragradient descent, mixed by optimistic Hedge, for smooth losses that change slowly.

    This is Sword_var, whose dynamic regret grows with the gradients' variation rather than with T. Each copy takes
    two gradients of its own in a round. Hedge has the losses g_t . x_{t,i}. Its hint has the last loss's gradient
    for g_t, taken where the last weights put the new points. Its rate follows the hints' misses, where the paper's
    knows the variation; `meta` replaces it. By default there are as many steps as in `Ader`, N, from
    D / (G sqrt(8T)) to min(1 / (4L), D / G), and L is 2G / D. The bound holds whether or not L is true.

    Domains: any bounded one with a projection.

    Bound: 2 D G sqrt(t ln N) + the least of rho^2 / (2 step_i) + 2 step_i G^2 t.

    Reference: Zhao, Zhang, Zhang and Zhou (2020).

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.LinearLosses([[1.0], [1.0]]))
    >>> float(oco.play(game, Sword(0.25, count=1)).loss)
    -0.5
    """

    feedback: ClassVar[Any] = "loss"
    caution: ClassVar[int] = 4

    def base(self, index: Array, now: Round) -> Learner:
        return Extragradient(self.step(index, now))

    def mixer(self, now: Round) -> Learner:
        return SelfTunedHedge(2 * self.spread(now)) if self.meta is None else self.meta

    def guesses(self, points: Array, hint: Array, now: Round) -> Array:
        return dot(points, hint)

    def init(self, now: Round) -> Members:
        return super().init(now)._replace(memory=jnp.zeros(now.dim))

    def update(self, state: Members, now: Round, loss: Loss) -> Members:
        state, weights = super().update(state, now, loss), now.decision.memo.meta.point
        return state._replace(memory=loss.gradient(dot(weights, self.proposals(state.bases, now).point)))

    def bound(self, now: Round) -> ArrayLike:
        return self.bounds(now).min()


class SwordPlusPlus(SmoothTracker):
    """Sword++: copies of optimistic OGD, mixed by optimistic Hedge. It does what `Sword` does with one gradient.

    Hedge has the losses g_t . x_{t,i} + 2L |x_{t,i} - x_{t-1,i}|^2, which favour the steady copies, and its hint
    has g_{t-1} for g_t. Its rate follows the hints' misses, up to 1 / (8 D^2 L); `meta` replaces it, and the bound
    with none. By default there are as many steps as in `Ader`, N, from D / (G sqrt(8T)) to min(1 / (8L), D / G),
    and L is 2G / D. The bound holds whether or not L is true.

    Domains: any bounded one with a projection.

    Bound: Sword's, with 18 L step_i^2 G^2 t more for each step, + 8 D^2 L ln N.

    Reference: Zhao, Zhang, Zhang and Zhou (2024).

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.LinearLosses([[1.0], [1.0]]))
    >>> float(oco.play(game, SwordPlusPlus(0.25, count=1)).loss)
    -0.5
    """

    caution: ClassVar[int] = 8

    def base(self, index: Array, now: Round) -> Learner:
        return OptimisticMirrorDescent(self.step(index, now), "constant")

    def mixer(self, now: Round) -> Learner:
        inertia = 8 * now.domain.diameter(now.dim) ** 2 * self._smoothness(now)
        return SelfTunedHedge(2 * self.spread(now), inertia) if self.meta is None else self.meta

    def _corrected(self, points: Array, last_points: Array, now: Round, gradient: Array) -> Array:
        return dot(points, gradient) + 2 * self._smoothness(now) * jnp.sum((points - last_points) ** 2, 1)

    def scores(self, points: Array, memory: tuple[Array, Array], now: Round, loss: Loss) -> Array:
        return self._corrected(points, memory[0], now, loss.gradient(now.decision.point))

    def guesses(self, points: Array, memory: tuple[Array, Array], now: Round) -> Array:
        return self._corrected(points, memory[0], now, memory[1])

    def init(self, now: Round) -> Members:
        points = jnp.tile(now.domain.center(now.dim), (self.size(now), 1))
        return super().init(now)._replace(memory=(points, jnp.zeros(now.dim)))

    def update(self, state: Members, now: Round, gradient: Array) -> Members:
        return super().update(state, now, gradient)._replace(memory=(now.decision.memo.bases.point, gradient))

    def bound(self, now: Round) -> ArrayLike:
        if self.meta is not None:  # it is told the spread of the losses without their correction
            return math.nan
        furthest_move = 3 * self.step(jnp.arange(self.size(now)), now) * now.constants.gradient_bound
        return jnp.min(self.bounds(now) + 2 * self._smoothness(now) * furthest_move**2 * now.t)
