"""Wrappers that spoil any learner's feedback: it comes late, or with noise."""

import math
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import jax
import jax.numpy as jnp
import pydantic
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core import random
from oco_jax.core.axes import values_of
from oco_jax.core.fields import NonNegative
from oco_jax.core.roles import Constants, Round
from oco_jax.domains import Simplex
from oco_jax.errors import InputError
from oco_jax.learners.checks import check_gradients, check_vectors
from oco_jax.learners.rounds import Convex, raised
from oco_jax.learners.wrappers import Wrapper, as_decision

MAX_KEPT_NUMBERS = 2**24
DELAYS, NOISE = 2**30, 2**31  # forks of a round's key, far from those that learners take


def _own_key(wrapper: Wrapper, now: Round, fork: int) -> Array:
    """The same for every learner, but another for a wrapper around one of its own kind."""
    inner = wrapper.learner
    while isinstance(inner, Wrapper):
        fork, inner = fork + (type(inner) is type(wrapper)), inner.learner
    return random.fork(now.key, fork)


class Letter(NamedTuple):
    """A round's feedback, with all else that `update` may read of that round."""

    due: Array
    feedback: Any
    decision: Any
    context: Any
    key_data: Array


class Waiting(NamedTuple):
    learner: Any
    heard: Array  # of how many rounds
    letters: Letter  # stacked; round t's has the place t % (delay + 1)


class Delayed(Wrapper):
    """Hands the learner round t's feedback after round t + d, where d is `delay`, or drawn from 0 to `delay`.

    The learner goes on deciding from what it has heard, and counts only those rounds: its k-th update has
    `now.t` = k, with the decision, context and key of the round that the feedback is of. What arrives together
    comes oldest first. Its tuning is not changed, though a delay calls for shorter steps.

    Domains: the learner's.

    Bound: none.

    Reference: Joulani, György and Szepesvári (2016), where one copy of the learner does all, as here.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.LinearLosses([[1.0]] * 4))
    >>> float(oco.play(game, Delayed(oco.OGD(0.25, "constant"), delay=1)).loss)
    -0.75
    """

    delay: Annotated[int, pydantic.Field(ge=0, le=100_000)] = 1
    distribution: Literal["fixed", "uniform"] = "fixed"

    def init(self, now: Round) -> Waiting:
        state, first = self.learner.init(now), now.replace(t=now.t + 1)
        decision = jax.eval_shape(lambda: as_decision(self.learner.decide(state, first)))
        now.domain.check_shape(decision.point, now.dim)
        probed = self.feedback == "values" and decision.probes is not None
        feedback = jnp.zeros(len(decision.probes)) if probed else now.blank_feedback
        shapes = Letter(now.t, feedback, decision, now.context, jax.random.key_data(now.key))
        if (self.delay + 1) * sum(math.prod(jnp.shape(x)) for x in jax.tree.leaves(shapes)) > MAX_KEPT_NUMBERS:
            raise InputError(f"Delayed keeps at most {MAX_KEPT_NUMBERS:,} numbers of feedback; shorten the delay")
        blank = jax.tree.map(jnp.zeros_like, shapes)
        letters = jax.tree.map(lambda x: jnp.broadcast_to(x, (self.delay + 1, *x.shape)), blank)
        # A sum may start from a whole 0, but both sides of a branch must have one type.
        after = jax.eval_shape(lambda: self._read(state, now.t, blank, first))[0]
        state = jax.tree.map(_widened, state, after)
        return Waiting(state, jnp.zeros_like(now.t), letters)

    def decide(self, state: Waiting, now: Round) -> Any:
        return self.learner.decide(state.learner, now.replace(t=state.heard + 1))

    def update(self, state: Waiting, now: Round, feedback: Any) -> Waiting:
        places, fixed = self.delay + 1, self.distribution == "fixed"
        delay = self.delay if fixed else random.integers(_own_key(self, now, DELAYS), places)
        sent = Letter(now.t + delay, feedback, now.decision, now.context, jax.random.key_data(now.key))
        letters = jax.tree.map(lambda all_, one: all_.at[now.t % places].set(one), state.letters, sent)

        def read_if_due(later: Any, so_far: tuple[Any, Array]) -> tuple[Any, Array]:
            place = (now.t + later) % places  # the one after this round's is the oldest

            def read() -> tuple[Any, Array]:
                return self._read(*so_far, jax.tree.map(lambda x: x[place], letters), now)

            return lax.cond(letters.due[place] == now.t, read, lambda: so_far)

        start = state.learner, state.heard
        learner, heard = read_if_due(1, start) if fixed else lax.fori_loop(1, places + 1, read_if_due, start)
        return Waiting(learner, heard, letters)

    def _read(self, state: Any, heard: Array, letter: Letter, now: Round) -> tuple[Any, Array]:
        key = jax.random.wrap_key_data(letter.key_data, impl="threefry2x32")
        then = now.replace(t=heard + 1, decision=letter.decision, context=letter.context, key=key)
        return self.learner.update(state, then, letter.feedback), then.t


def _widened(x: Any, like: Any) -> Array:
    x = jnp.asarray(x)
    return x if x.dtype == like.dtype else x.astype(jnp.result_type(x, like))


class Noisy(Wrapper):
    """Adds independent noise of standard deviation `noise` to each entry of the gradient that the learner sees.

    The learner still pays the true loss. It is tuned as for losses that are that much steeper: G grows by
    noise sqrt(n), and the spread by 2 noise on a simplex and noise sqrt(n) D elsewhere. That is true of the
    `distribution` "signs", plus or minus `noise`, so there the learner's bound holds in expectation. "normal"
    noise has no limit.

    Domains: the learner's.

    Bound: the learner's for the steeper losses, in expectation, with "signs" only.

    Reference: Flaxman, Kalai and McMahan (2005), for descent on unbiased gradients.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.Rademacher(dim=1))
    >>> float(oco.play(game, Noisy(oco.OGD(schedule="constant"), 2, "signs"), horizon=16).bound)
    12.0
    """

    noise: NonNegative = 1.0
    distribution: Literal["normal", "signs"] = "normal"

    bound_holds: ClassVar[Any] = "in expectation"

    @property
    def bound_covers_penalty(self) -> Any:  # type: ignore[override]
        return self.learner.bound_covers_penalty

    def prepare(self, now: Round) -> Self:
        check_vectors(now)
        check_gradients("Noisy", self.learner)
        return super().prepare(now)

    def inner(self, now: Round) -> Round:
        known, root = now.constants, math.sqrt(now.dim)
        noise = values_of(self.noise)[0]  # only `prepare` meets an axis
        size, width = _l1_limits(now)
        constants = (
            Constants()
            .filled()
            .assuming(
                gradient_bound=raised(known.gradient_bound, noise, root),
                spread=raised(known.spread, noise, width),
                curvature=known.curvature,
                min_loss=-raised(-values_of(known.min_loss)[0], noise, size),
                max_loss=raised(known.max_loss, noise, size),
            )
        )
        return now.replace(constants=constants, any_loss=now.any_loss if now.any_loss.form == "linear" else Convex())

    def update(self, state: Any, now: Round, gradient: Array) -> Any:
        draw = random.normal if self.distribution == "normal" else random.signs
        return super().update(state, now, gradient + self.noise * draw(_own_key(self, now, NOISE), now.dim))

    def bound(self, now: Round) -> ArrayLike:
        return self.learner.bound(self.inner(now)) if self.distribution == "signs" else math.nan


def _l1_limits(now: Round) -> tuple[Any, Any]:
    """On |x|_1 and on |x - y|_1 over the domain. They bound what noise adds to a loss, and to its spread."""
    if isinstance(now.domain, Simplex):
        return 1.0, 2.0
    if not now.domain.bounded:
        return math.inf, math.inf
    return math.sqrt(now.dim) * now.domain.size(now.dim), math.sqrt(now.dim) * now.domain.diameter(now.dim)
