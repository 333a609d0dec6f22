"""Two learners that play each other."""

import math
from collections.abc import Iterator
from typing import Any, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core import random
from oco_jax.core.axes import values_of
from oco_jax.core.roles import Constants, Decision, Learner, Round
from oco_jax.core.roles.loss import FEEDBACK
from oco_jax.domains import Product
from oco_jax.errors import InputError
from oco_jax.learners.checks import check_vectors
from oco_jax.learners.rounds import opening_round
from oco_jax.learners.wrappers import as_decision
from oco_jax.losses import Linear


class SelfPlay(Learner):
    """Two learners, each on its own part of a `Product`, as the players of a `MatrixGame`.

    Both move at once. Each faces the linear loss whose slope is its own part of the gradient, and gets the
    feedback that it declares. The `opponent` is by default a second copy of `learner`, with draws of its own.
    Default tunings take the whole game's gradient bound and spread, which are at least either player's.

    Domains: a Product of two parts that the learners can play on.

    Bound: the sum of the two learners' bounds.

    Reference: Freund and Schapire (1999).

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.MatrixGame([[2, -1], [-1, 1]]))
    >>> run = oco.play(game, SelfPlay(oco.Hedge()), horizon=1000, measures=["duality_gap"])
    >>> bool(run.curves["duality_gap"][-1] < 0.1)
    True
    """

    learner: Learner
    opponent: Learner | None = None

    @property
    def bound_holds(self) -> Any:  # type: ignore[override]
        sure = all(x.bound_holds == "per run" for x in (self.learner, self.opponent or self.learner))
        return "per run" if sure else "in expectation"

    def prepare(self, now: Round) -> Self:
        check_vectors(now)
        list(self._players(now))
        return self

    def _players(self, now: Round) -> Iterator[tuple[Learner, Round]]:
        """Each learner with its own round. They are prepared here, since a stored copy would repeat an axis."""
        if not (isinstance(now.domain, Product) and len(now.domain.parts) == 2):
            raise InputError("SelfPlay needs a Product of two parts, such as a MatrixGame has")
        steepest, spread = (values_of(x)[0] for x in (now.constants.gradient_bound, now.constants.spread))
        for seat, learner in enumerate((self.learner, self.opponent or self.learner)):
            domain, dim = now.domain.parts[seat], now.domain.dims[seat]
            largest = steepest * domain.size(dim) if domain.bounded else math.inf
            known = Constants().assuming(gradient_bound=steepest, spread=spread, min_loss=-largest, max_loss=largest)
            own = Round(now.t, now.horizon, dim, domain, None, known.filled(), any_loss=Linear(jnp.zeros(dim)))
            own = own.replace(key=random.fork(now.key, seat))
            yield learner.prepare(own), own

    def init(self, now: Round) -> list[Any]:
        return [learner.init(opening_round(own, learner, own.any_loss)) for learner, own in self._players(now)]

    def decide(self, states: list[Any], now: Round) -> Decision:
        chosen = [learner.decide(state, own) for (learner, own), state in zip(self._players(now), states, strict=True)]
        moves = list(map(as_decision, chosen))
        mean = jnp.concatenate([x.point if x.mean is None else x.mean for x in moves])
        return Decision(jnp.concatenate([x.point for x in moves]), mean=mean, memo=moves)

    def update(self, states: list[Any], now: Round, gradient: Array) -> list[Any]:
        assert isinstance(now.domain, Product)
        turns = zip(self._players(now), states, now.decision.memo, now.domain.split(gradient), strict=True)
        return [
            learner.update(state, own.replace(decision=move), FEEDBACK[learner.feedback](Linear(slope), move))
            for (learner, own), state, move, slope in turns
        ]

    def bound(self, now: Round) -> ArrayLike:
        if self.bound_holds != "per run" and now.any_loss.form != "linear":  # the slope would depend on the draw
            return math.nan
        return sum(jnp.asarray(learner.bound(own)) for learner, own in self._players(now))
