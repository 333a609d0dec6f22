"""Regrets that look at parts of the game: stretches of rounds, or the rounds in which an expert was played."""

from typing import Annotated, Any, ClassVar, Self

import jax
import jax.numpy as jnp
import pydantic
from jax import Array, lax

from oco_jax.core.game import Game
from oco_jax.core.numerics import Total, choose
from oco_jax.core.roles import Loss, Round
from oco_jax.core.roles.measure import RIVAL
from oco_jax.domains import Simplex
from oco_jax.errors import InputError
from oco_jax.losses import Concealed, Linear
from oco_jax.measures.decisions import OfVectors
from oco_jax.solvers.history import room_for

MAX_INTERVAL_NUMBERS = 2**20  # rounds times dimension, all of which every round visits
MAX_SWAP_DIM = 4096


def _experts_losses(loss: Loss, now: Round) -> Array:
    if type(loss).__call__ is Linear.__call__:
        assert isinstance(loss, Linear)
        return loss.slope if loss.offset is None else loss.slope + loss.offset
    return jax.vmap(loss)(jnp.eye(now.dim))


def best_on_stretch(so_far: Any, rounds: Array, now: Round) -> tuple[Array, Array]:
    """The best competitor for a running sum of so many rounds, and what it pays, penalty included."""
    best = lax.stop_gradient(so_far).minimizer(now.competitors or now.domain, now.penalty, rounds)
    return best, so_far.at(best).value + (0 if now.penalty is None else rounds * now.penalty(best))


class OverIntervals(OfVectors):
    """On a simplex the competitors are single experts. Elsewhere it keeps a running sum from every round on."""

    def prepare(self, game: Game, loss: Loss, horizon: int) -> Self:
        name, competitors = next(iter(self.meanings)), game.competitors or game.domain
        if not self._has_experts(competitors, game.penalty):
            if type(loss).empty_sum is Loss.empty_sum or not (competitors.bounded or loss.form == "quadratic"):
                raise InputError(
                    f"{name} needs a Simplex and no penalty, or Linear or Quadratic losses on a bounded set"
                )
            if horizon * game.environment.dim > MAX_INTERVAL_NUMBERS:
                raise InputError(f"off a Simplex, {name} is limited to {MAX_INTERVAL_NUMBERS:,} for rounds times dim")
        return super().prepare(game, loss, horizon)

    @staticmethod
    def _has_experts(competitors: Any, penalty: Any) -> bool:
        return isinstance(competitors, Simplex) and penalty is None

    def by_experts(self, now: Round) -> bool:
        return self._has_experts(now.competitors or now.domain, now.penalty)

    def no_sums(self, now: Round) -> Any:
        return room_for(now.blank_feedback.empty_sum(), now.horizon)

    def minima(self, sums: Any, now: Round, loss: Loss) -> tuple[Any, Array]:
        """The sums with this round's loss, and their minima; infinite for a start that is yet to come."""

        def one(so_far: Any, first: Array) -> tuple[Any, Array]:
            so_far, rounds = choose(first <= now.t, so_far.plus(loss), so_far), jnp.maximum(now.t - first + 1, 1)
            return so_far, jnp.where(first <= now.t, best_on_stretch(so_far, rounds, now)[1], jnp.inf)

        return jax.vmap(one)(sums, jnp.arange(1, now.horizon + 1))


class AdaptiveRegret(OverIntervals):
    meanings: ClassVar[Any] = {
        "adaptive_regret": "the largest regret on any interval of rounds so far; on a simplex, against single experts"
    }

    def init(self, now: Round) -> Any:
        ahead, sums = (
            (jnp.zeros(now.dim), None) if self.by_experts(now) else (jnp.zeros(now.horizon), self.no_sums(now))
        )
        return jnp.full((), -jnp.inf), ahead, sums

    def record(self, stats: Any, now: Round, loss: Loss, paid: Array) -> Any:
        worst, owed, sums = stats
        if sums is None:  # for each expert, the worst interval that ends now
            owed = jnp.maximum(owed, 0) + (paid - _experts_losses(loss, now))
            return jnp.maximum(worst, owed.max()), owed, None
        owed, (sums, least) = owed + jnp.where(jnp.arange(now.horizon) < now.t, paid, 0), self.minima(sums, now, loss)
        return jnp.maximum(worst, (owed - least).max()), owed, sums

    def report(self, stats: Any, now: Round) -> dict[str, Any]:
        return {"adaptive_regret": stats[0]}


class SwitchingRegret(OverIntervals):
    """Regret against the best sequence of competitors that changes at most `switches` times.

    On a simplex the competitors are single experts. Elsewhere the losses must be `Linear` or `Quadratic`,
    and the time grows with the square of the horizon.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.Experts([[0, 1], [1, 0], [0, 1]]))
    >>> oco.play(game, oco.Fixed(), measures=[SwitchingRegret(1)]).curves["switching_regret"].tolist()
    [0.5, 1.0, 0.5]
    """

    switches: Annotated[int, pydantic.Field(ge=0, le=10_000)]

    reads_decisions: ClassVar[bool] = False

    @property
    def meanings(self) -> dict[str, str]:  # type: ignore[override]
        return {"switching_regret": f"regret against the best sequence with at most {self.switches} switches"}

    def init(self, now: Round) -> Any:
        sums = None if self.by_experts(now) else self.no_sums(now)
        return Total.zeros(), jnp.zeros((self.switches + 1, now.dim if sums is None else now.horizon + 1)), sums

    def record(self, stats: Any, now: Round, loss: Loss, paid: Any) -> Any:
        least, table, sums = stats
        if sums is None:  # [j, i]: how far behind the best a sequence is that has j switches and ends with expert i
            switched = jnp.concatenate([table[:1], jnp.minimum(table[1:], table[:-1].min(1, keepdims=True))])
            table = switched + _experts_losses(loss, now)
            return least.plus(table.min()), table - table.min(), None
        sums, minima = self.minima(sums, now, loss)  # [j, s]: the least loss of rounds 1 to s with j switches
        column = jnp.concatenate([minima[:1], (table[:-1, :-1] + minima).min(1)])
        return Total(column[-1], 0 * column[-1]), table.at[:, now.t].set(column), sums

    def report(self, stats: Any, now: Round) -> dict[str, Any]:
        return {RIVAL + "switching_regret": stats[0]}


class SwapRegret(OfVectors):
    meanings: ClassVar[Any] = {"swap_regret": "regret against the best rule that swaps each expert played for another"}

    def prepare(self, game: Game, loss: Loss, horizon: int) -> Self:
        experts = isinstance(game.domain, Simplex) and isinstance(game.competitors, Simplex | None)
        if not (experts and loss.form == "linear" and game.penalty is None and game.environment.dim <= MAX_SWAP_DIM):
            raise InputError(
                f"swap_regret needs linear losses on a Simplex of at most {MAX_SWAP_DIM:,} experts, and no penalty"
            )
        return self

    def init(self, now: Round) -> Total:
        return Total.zeros((now.dim, now.dim))

    def record(self, gains: Total, now: Round, loss: Linear, paid: Array) -> Total:
        fee = paid - loss(now.decision.point) if isinstance(loss, Concealed) else 0  # which no swap pays
        return gains.plus(now.decision.point[:, None] * (loss.slope[:, None] - loss.slope + fee))

    def report(self, gains: Total, now: Round) -> dict[str, Any]:
        return {"swap_regret": gains.value.max(1).sum()}
