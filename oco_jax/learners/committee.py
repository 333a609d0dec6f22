"""Base learners, and a meta learner that mixes their decisions."""

import abc
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core.numerics import dot
from oco_jax.core.roles import Decision, Learner, Loss, Round
from oco_jax.core.roles.loss import FEEDBACK
from oco_jax.domains import Simplex
from oco_jax.environments.sleeping import Abstaining
from oco_jax.learners.checks import check_member, check_vectors, require
from oco_jax.learners.rounds import linear_round, tangent_round
from oco_jax.learners.wrappers import as_decision
from oco_jax.losses import Linear


class Members(NamedTuple):
    """A committee's state, or its members' decisions."""

    bases: Any  # stacked
    meta: Any
    memory: Any = None  # in a state, whatever a subclass keeps; beside decisions, the guesses


class Committee(Learner):
    """Plays a weighted mean of its base learners' decisions. A subclass gives `size`, `base` and `mixer`.

    The mixer, or meta learner, is any learner of gradients on a simplex. Its loss for a base learner is how much
    more that one would have paid than the committee. With `feedback` "gradient", all members face the tangent of
    the loss at the committee's decision. With "loss", each base learner plays the game as if it were alone.
    The bound is the meta learner's plus the least of the base learners'.
    """

    @abc.abstractmethod
    def size(self, now: Round) -> int:
        """The number of base learners."""

    @abc.abstractmethod
    def base(self, index: Array, now: Round) -> Learner:
        """The base learner with this index, from 0. The index is traced, so only their numbers can differ."""

    @abc.abstractmethod
    def mixer(self, now: Round) -> Learner:
        """The meta learner."""

    def spread(self, now: Round) -> Any:
        """At least the difference between any two decisions' losses."""
        return now.constants.spread

    def scores(self, points: Array, memory: Any, now: Round, loss: Loss) -> Array:
        """The meta learner's losses, given the base learners' points."""
        cost = loss if now.penalty is None else lambda x: loss(x) + now.penalty(x)  # type: ignore[misc]
        return jax.vmap(cost)(points) - cost(now.decision.point)

    def guesses(self, points: Array, memory: Any, now: Round) -> Array | None:
        """A hint at the scores, which the meta learner gets as its context."""
        return None

    def prepare(self, now: Round) -> Self:
        check_vectors(now)
        return self  # the members are prepared as they are made

    def init(self, now: Round) -> Members:
        blank, zeros = now.blank_feedback, jnp.zeros(now.dim)
        loss = blank if self.feedback == "loss" else Linear(zeros, jnp.zeros(()))

        def first(base: Learner, own: Round) -> Any:
            return base.init(own.replace(blank_feedback=loss if base.feedback == "loss" else zeros))

        meta, mixing = self._meta(now)
        return Members(self._each(first, now), meta.init(mixing.replace(blank_feedback=jnp.zeros(mixing.dim))))

    def proposals(self, states: Any, now: Round) -> Decision:
        """The base learners' decisions, stacked."""
        return self._each(lambda base, own, state: as_decision(base.decide(state, own)), now, states)

    def decide(self, state: Members, now: Round) -> Decision:
        proposed = self.proposals(state.bases, now)
        guesses = self.guesses(proposed.point, state.memory, now)
        meta, mixing = self._meta(now, guesses)
        weights = as_decision(meta.decide(state.meta, mixing))
        return Decision(dot(weights.point, proposed.point), memo=Members(proposed, weights, guesses))

    def update(self, state: Members, now: Round, feedback: Any) -> Members:
        proposed, weights, guesses = now.decision.memo
        loss = feedback if self.feedback == "loss" else Linear(feedback, -dot(feedback, now.decision.point))

        def taught(base: Learner, own: Round, before: Any, decision: Decision) -> Any:
            return base.update(before, own.replace(decision=decision), FEEDBACK[base.feedback](loss, decision))

        (meta, mixing), scores = self._meta(now, guesses), self.scores(proposed.point, state.memory, now, loss)
        mixed = meta.update(state.meta, mixing.replace(decision=weights), scores)
        return Members(self._each(taught, now, state.bases, proposed), mixed, state.memory)

    def bound(self, now: Round) -> ArrayLike:
        return jnp.nanmin(self.bounds(now))

    def bounds(self, now: Round) -> Array:
        """For each base learner, its bound plus the meta learner's, which may have one for each."""
        return self._each(lambda base, own: jnp.asarray(base.bound(own), float), now) + self._meta_bound(now)

    def _meta_bound(self, now: Round) -> ArrayLike:
        """On an unbounded domain a stated spread can tune the meta learner, but cannot be true."""
        meta, mixing = self._meta(now)
        return meta.bound(mixing) if now.domain.bounded else math.nan

    def _base_round(self, now: Round) -> Round:
        # Sleeping experts lose what the committee does, so to a base learner their losses are plain linear ones.
        return tangent_round(now) if self.feedback == "gradient" or isinstance(now.any_loss, Abstaining) else now

    def _each(self, act: Callable[..., Any], now: Round, *stacks: Any) -> Any:
        """`act` on each base learner, its round and its row of the stacks."""
        own = self._base_round(now)

        def one(rows: Any) -> Any:
            return act(self._admitted(self.base(rows[0], now), own, "gradient", "loss"), own, *rows[1:])

        # Not vmap, under which the fused engine cannot run a projection's loop, and every branch is taken.
        return lax.map(one, (jnp.arange(self.size(now)), *stacks))

    def _meta(self, now: Round, guesses: Array | None = None) -> tuple[Learner, Round]:
        size, spread = self.size(now), self.spread(now)
        own = linear_round(
            now, spread=spread, gradient_bound=spread * math.sqrt(size), min_loss=-spread, max_loss=spread
        )
        own = own.replace(dim=size, domain=Simplex(), penalty=None, competitors=None, context=guesses)
        return self._admitted(self.mixer(now), own, "gradient"), own

    def _admitted(self, member: Learner, now: Round, *feedback: str) -> Learner:
        check_member(self, member, *feedback)
        return member.prepare(now)


class LipschitzCommittee(Committee):
    """One that is tuned by G and D. It scores the base learners on the loss's tangent, and ignores any penalty."""

    def prepare(self, now: Round) -> Self:
        super().prepare(now)
        require(self, None, now, "diameter", "gradient_bound")
        return self

    def spread(self, now: Round) -> Any:
        return now.constants.gradient_bound * now.domain.diameter(now.dim)

    def scores(self, points: Array, memory: Any, now: Round, loss: Loss) -> Array:
        return dot(points - now.decision.point, loss.gradient(now.decision.point))
