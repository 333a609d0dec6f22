"""Learners that are made of another learner."""

import math
from typing import Any, ClassVar, Self

from jax import Array
from jax.typing import ArrayLike

from oco_jax.core import random
from oco_jax.core.roles import Constants, Decision, Learner, Round
from oco_jax.core.roles.loss import FEEDBACK
from oco_jax.domains import ElasticNet, SquaredL2
from oco_jax.errors import InputError
from oco_jax.learners.checks import check_gradients, check_vectors
from oco_jax.learners.rounds import Convex, opening_round, raised


def as_decision(choice: Any) -> Decision:
    return choice if isinstance(choice, Decision) else Decision(choice)


class Wrapper(Learner):
    """Plays as `learner` does in the round that `inner` makes of the game's."""

    learner: Learner

    @property
    def feedback(self) -> Any:  # type: ignore[override]
        return self.learner.feedback

    @property
    def bound_holds(self) -> Any:  # type: ignore[override]
        return self.learner.bound_holds

    def inner(self, now: Round) -> Round:
        return now

    def prepare(self, now: Round) -> Self:
        return self.replace(learner=self.learner.prepare(self.inner(now)))

    def init(self, now: Round) -> Any:
        return self.learner.init(self.inner(now))

    def decide(self, state: Any, now: Round) -> Any:
        return self.learner.decide(state, self.inner(now))

    def update(self, state: Any, now: Round, feedback: Any) -> Any:
        return self.learner.update(state, self.inner(now), feedback)


class Sampled(Wrapper):
    """Plays a random vertex of the domain whose mean is the learner's decision: an expert, a path, or 0 or 1.

    The learner is told of the loss as if it had played its own decision, and an adversary sees only that
    mean. On linear losses the learner's bound holds in expectation.

    Domains: the learner's, if its vertices can be drawn.

    Bound: the learner's, in expectation, on linear losses.

    Reference: Shalev-Shwartz (2011), section 2.1.1.

    >>> import oco_jax as oco
    >>> run = oco.play(oco.Game(oco.Hostile()), Sampled(oco.OGD()), horizon=1000)
    >>> bool(run.regret < 100)
    True
    """

    feedback: ClassVar[Any] = "loss"
    bound_holds: ClassVar[Any] = "in expectation"

    def vertex(self, x: Array, now: Round) -> Decision:
        return Decision(now.domain.sample_vertex(x, random.fork(now.key, 1)), mean=x)

    def prepare(self, now: Round) -> Self:
        if self.learner.feedback not in ("gradient", "loss"):
            inner = type(self.learner).__name__
            raise InputError(f"{type(self).__name__} needs a learner with full feedback, and {inner} has less")
        check_vectors(now)
        return super().prepare(now)

    def init(self, now: Round) -> Any:
        return super().init(opening_round(now, self.learner, now.blank_feedback))

    def decide(self, state: Any, now: Round) -> Decision:
        own = as_decision(super().decide(state, now))
        played = self.vertex(own.point, now)
        return played._replace(memo=own, mean=played.mean if own.mean is None or played.mean is None else own.mean)

    def update(self, state: Any, now: Round, loss: Any) -> Any:
        own = now.decision.memo
        return super().update(state, now.replace(decision=own), FEEDBACK[self.learner.feedback](loss, own))

    def bound(self, now: Round) -> ArrayLike:
        return self.learner.bound(now) if now.any_loss.form == "linear" else math.nan


class Rounded(Sampled):
    """Plays the vertex that the learner's decision leans towards, such as the leading expert.

    An adversary sees that vertex, so there is no bound: this is the learner that does not randomise.

    Domains: the learner's, if bounded.

    Bound: none.

    Reference: none.

    >>> import oco_jax as oco
    >>> float(oco.play(oco.Game(oco.Hostile()), Rounded(oco.OGD()), horizon=1000).regret)
    500.0
    """

    def vertex(self, x: Array, now: Round) -> Decision:
        now.domain.check_any_direction()
        lean = x if now.domain.nonnegative else x - now.domain.center(now.dim)
        return Decision(now.domain.linear_minimizer(-lean))


class PenaltyAsLoss(Wrapper):
    """Adds a subgradient of the game's penalty to the gradient, for a learner that has no prox.

    The learner's bound holds, penalty included, with G raised by the penalty's own. Its decisions are
    hardly ever sparse.

    Domains: the learner's.

    Bound: the learner's, with G raised by the penalty's.

    Reference: none.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.LinearLosses([[1.0, 0.25]] * 2), penalty=oco.L1(0.5))
    >>> oco.play(game, PenaltyAsLoss(oco.OGD()), measures=["sparsity"]).curves["sparsity"].tolist()
    [1.0, 0.0]
    """

    bound_covers_penalty: ClassVar[bool] = True

    def prepare(self, now: Round) -> Self:
        check_gradients("PenaltyAsLoss", self.learner)
        return super().prepare(now)

    def inner(self, now: Round) -> Round:
        if now.penalty is None:
            return now
        steepens = isinstance(now.penalty, SquaredL2 | ElasticNet) and not now.domain.bounded
        own, known = math.inf if steepens else now.penalty.gradient_bound(now.domain, now.dim), now.constants
        steepest = raised(known.gradient_bound, own)
        spread = raised(known.spread, own, now.domain.diameter(now.dim))
        constants = Constants().filled().assuming(gradient_bound=steepest, spread=spread, curvature=known.curvature)
        return now.replace(penalty=None, constants=constants, any_loss=Convex())

    def update(self, state: Any, now: Round, gradient: Array) -> Any:
        extra = 0 if now.penalty is None else now.penalty.gradient(now.decision.point)
        return super().update(state, now, gradient + extra)

    def bound(self, now: Round) -> ArrayLike:
        return self.learner.bound(self.inner(now))
