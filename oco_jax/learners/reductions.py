"""Turning a game on a set into one on all of space."""

from typing import Any, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.numerics import dot, unit
from oco_jax.core.roles import Decision, Round
from oco_jax.domains import Unconstrained
from oco_jax.learners.checks import check_gradients, check_vectors, has_reach
from oco_jax.learners.rounds import linear_round
from oco_jax.learners.wrappers import Wrapper, as_decision


def projected(choice: Any, now: Round) -> Decision:
    """The decision for a choice on all of space, counted from the centre. Its `memo` is that choice."""
    own = as_decision(choice)
    return Decision(now.domain.project(now.domain.center(now.dim) + own.point), memo=own)


def held_back(gradient: Array, now: Round) -> Array:
    """The gradient at a `projected` decision, without the part that would draw the choice further out."""
    if isinstance(now.domain, Unconstrained):
        return gradient
    free = now.domain.center(now.dim) + now.decision.memo.point
    # Inside the set the projection may still round, and that gives no direction.
    outward = unit(jnp.where(now.domain.contains(free), 0, free - now.decision.point))
    return gradient - jnp.minimum(dot(gradient, outward), 0) * outward


class Constrained(Wrapper):
    """Lets a learner for all of space play on a set: it plays the projection of the learner's point.

    The learner's point y is counted from the domain's centre. With v the unit vector from P(y) to y, or 0 inside
    the set, the learner is told the gradient g - min(g . v, 0) v: it is never drawn further out. That is no
    longer than g and makes the regret no smaller, so the learner's bound for linear losses holds unchanged.

    Domains: any with a projection.

    Bound: the learner's, against competitors within rho.

    Reference: Cutkosky (2020), who sharpens Cutkosky and Orabona (2018).

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.LinearLosses([[1.0], [1.0], [-1.0], [-1.0]]))
    >>> float(oco.play(game, Constrained(oco.OGD(1.5, "constant"))).loss)
    0.0
    """

    def inner(self, now: Round) -> Round:
        competitors = Unconstrained().within(now.reach) if has_reach(now) else None
        space = now.replace(domain=Unconstrained(), competitors=competitors, penalty=None)
        return linear_round(space, gradient_bound=now.constants.gradient_bound)

    def prepare(self, now: Round) -> Self:
        check_vectors(now)
        check_gradients("Constrained", self.learner)
        return super().prepare(now)

    def decide(self, state: Any, now: Round) -> Decision:
        return projected(super().decide(state, now), now)

    def update(self, state: Any, now: Round, gradient: Array) -> Any:
        return super().update(state, now.replace(decision=now.decision.memo), held_back(gradient, now))

    def bound(self, now: Round) -> ArrayLike:
        return self.learner.bound(self.inner(now))
