"""Bandits with a bound on any sequence of losses, which holds in expectation."""

import math
from typing import Any, ClassVar, Self

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core.fields import NonNegative, Share
from oco_jax.core.numerics import dot, ratio
from oco_jax.core.roles import Decision, Round
from oco_jax.learners.checks import check_simplex, require
from oco_jax.learners.hedge import ExponentialWeights
from oco_jax.learners.schedules import Scheduled, travel


def loss_floor(now: Round) -> Array:
    """What to take from a loss so that it is never negative."""
    return jnp.where(jnp.isinf(now.constants.min_loss), 0, jnp.minimum(now.constants.min_loss, 0))


def loss_span(now: Round) -> Array:
    """How large a loss can then be."""
    return now.constants.max_loss - jnp.minimum(now.constants.min_loss, 0)


def drawn_arm(chances: Array, now: Round) -> Decision:
    return Decision(now.domain.sample_vertex(chances, now.key), mean=chances)


def estimated_losses(value: Array, now: Round, exploration: Any = 0.0) -> Array:
    """The drawn arm's loss over its chance, and 0 for the others. Without `exploration` that is unbiased."""
    arm, chances = now.decision.point, now.decision.mean
    return arm * ((value - loss_floor(now)) / (jnp.sum(arm * chances) + exploration))


def on_linear_losses(bound: ArrayLike, now: Round) -> ArrayLike:
    """A bound against the best arm, which on other losses a mixture can beat."""
    return bound if now.any_loss.form == "linear" else math.nan


class EstimatedWeights(ExponentialWeights):
    """Exponential weights on estimates of the experts' losses, shifted up where those can be negative."""

    bound_holds: ClassVar[Any] = "in expectation"

    def variance(self, now: Round) -> tuple[Any, Any]:
        return now.dim / 2, loss_span(now)

    @property
    def constants_needed(self) -> tuple[str, ...]:
        return "min_loss", "max_loss"

    def prepare(self, now: Round) -> Self:
        check_simplex(self, now)
        return super().prepare(now)


class EXP3(EstimatedWeights):
    """Hedge for bandits: it draws one arm from p_t, sees that arm's loss l, and counts l / p_t for it.

    p_t gives a share `mixing` to the uniform distribution. For n arms with linear losses from 0 to s, the
    expected regret is at most ln(n) / step_t + n s^2 (step_1 + ... + step_t) / 2 + mixing s t. The default c
    is sqrt(2 ln(n) / (n T)) / s for the constant schedule and sqrt(ln(n) / n) / s for sqrt.

    Domains: Simplex.

    Bound: 2 s sqrt(n t ln n) in expectation by default, on linear losses.

    Reference: Auer, Cesa-Bianchi, Freund and Schapire (2002), here on losses rather than gains.

    >>> import oco_jax as oco
    >>> run = oco.play(oco.Game(oco.BernoulliExperts([0.2, 0.8])), EXP3(), horizon=1000)
    >>> bool(run.regret < run.bound < 80)
    True
    """

    mixing: Share = 0.0

    feedback: ClassVar[Any] = "values"

    def decide(self, behind: Array, now: Round) -> Any:
        return drawn_arm((1 - self.mixing) * super().decide(behind, now) + self.mixing / now.dim, now)

    def update(self, behind: Array, now: Round, value: Array) -> Array:
        return super().update(behind, now, estimated_losses(value, now))

    def bound(self, now: Round) -> ArrayLike:
        return on_linear_losses(self.weights_bound(now) + self.mixing * loss_span(now) * now.t, now)


class EXP3IX(EstimatedWeights):
    """EXP3 with implicit exploration: it counts l / (p_t + gamma_t) for the drawn arm's loss l.

    No estimate is then huge, so the regret varies less from run to run. gamma_t starts at `exploration` and
    follows the steps' schedule. For n arms with linear losses from 0 to s, the expected regret is at most
    EXP3's bound plus n s (gamma_1 + ... + gamma_t). The default steps are EXP3's, and the default gamma_t is
    s step_t / 2, as in the paper, whose bound with high probability is not drawn.

    Domains: Simplex.

    Bound: 3 s sqrt(n t ln n) in expectation by default, on linear losses.

    Reference: Neu (2015).

    >>> import oco_jax as oco
    >>> run = oco.play(oco.Game(oco.BernoulliExperts([0.2, 0.8])), EXP3IX(), horizon=1000)
    >>> bool(run.regret < run.bound < 120)
    True
    """

    exploration: NonNegative | None = None

    feedback: ClassVar[Any] = "values"

    def prepare(self, now: Round) -> Self:
        super().prepare(now)
        require(self, "exploration", now, *self.constants_needed)
        return self

    def _gammas(self, now: Round) -> Scheduled:
        """A learner whose steps are the gamma_t."""
        first = self.scale(now) * loss_span(now) / 2 if self.exploration is None else self.exploration
        return self.replace(step_size=first)

    def decide(self, behind: Array, now: Round) -> Any:
        return drawn_arm(super().decide(behind, now), now)

    def update(self, behind: Array, now: Round, value: Array) -> Array:
        return super().update(behind, now, estimated_losses(value, now, self._gammas(now).step(now)))

    def bound(self, now: Round) -> ArrayLike:
        bias = now.dim * loss_span(now) * self._gammas(now).sum_of_steps(now)
        return on_linear_losses(self.weights_bound(now) + bias, now)


class TsallisINF(Scheduled):
    """Draws arm i with the chance 4 / (step_t (L_i - v))^2, where v makes the chances sum to 1.

    L_i sums the same estimates as EXP3 does: this is the paper's variant with importance weights, for the Tsallis
    entropy of order 1/2. For n arms with linear losses from 0 to s, the expected regret is at most

        4 (sqrt(n) - 1) / step_t + sqrt(n) s^2 (step_1 + ... + step_t) / 2.

    The default c is sqrt(8 / T) / s for the constant schedule and 2 / s for sqrt. With the latter, the
    pseudo-regret on independent losses also grows only as ln t, which `bound` does not show.

    Domains: Simplex.

    Bound: 4 s sqrt(n t) in expectation by default, on linear losses.

    Reference: Zimmert and Seldin (2021).

    >>> import oco_jax as oco
    >>> run = oco.play(oco.Game(oco.BernoulliExperts([0.2, 0.8])), TsallisINF(), horizon=1000)
    >>> bool(run.regret < run.bound < 120)
    True
    """

    feedback: ClassVar[Any] = "values"
    bound_holds: ClassVar[Any] = "in expectation"

    def prepare(self, now: Round) -> Self:
        check_simplex(self, now)
        self.refuse_default("linear")
        self.require(now, "min_loss", "max_loss")
        return self

    def tuned_step_size(self, now: Round) -> Any:
        return ratio(jnp.sqrt(8 / now.horizon) if self.schedule == "constant" else 2.0, loss_span(now))

    def init(self, now: Round) -> Array:
        return jnp.zeros(now.dim)

    def decide(self, behind: Array, now: Round) -> Decision:
        return drawn_arm(inverse_squares(self.step(now) / 2 * behind), now)

    def update(self, behind: Array, now: Round, value: Array) -> Array:
        totals = behind + estimated_losses(value, now)
        return totals - totals.min()

    def bound(self, now: Round) -> ArrayLike:
        root, span = math.sqrt(now.dim), loss_span(now)
        learning = travel(4 * (root - 1), self.step(now), span)
        return on_linear_losses(learning + root * span**2 * self.sum_of_steps(now) / 2, now)


def inverse_squares(behind: Array) -> Array:
    """The chances 1 / (behind + y)^2 that sum to 1, where the least of `behind` is 0.

    Newton's method finds y. One over the root of their sum is concave and almost linear in y, so from 1 it
    rises to the answer in a few steps.
    """

    def improved(_: Any, y: Array) -> Array:
        roots = 1 / (behind + y)
        total = dot(roots, roots)
        return y + total * (jnp.sqrt(total) - 1) / dot(roots * roots, roots)

    y = lax.fori_loop(0, 5 + len(behind).bit_length() // 3, improved, jnp.ones((), behind.dtype))
    weights = (1 / (behind + y)) ** 2
    return weights / weights.sum()
