"""Regret against a competitor that moves."""

from typing import Any, ClassVar, Literal, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from oco_jax.core.fields import Horizon, is_traced, rule_for
from oco_jax.core.game import Game
from oco_jax.core.numerics import Total, norm
from oco_jax.core.roles import Environment, Loss, Round
from oco_jax.core.roles.measure import RIVAL
from oco_jax.data import Data, load_table
from oco_jax.errors import InputError
from oco_jax.measures.decisions import OfVectors
from oco_jax.measures.intervals import best_on_stretch
from oco_jax.solvers.methods import check_solvable

MAX_SOLVED_SEGMENTS = 10_000
RIVALS = {
    "truth": "the environment's true path",
    "minimizers": "each round's minimiser",
    "segments": "the best competitor in each segment",
    "path": "the given path",
}


class Trail(NamedTuple):
    paid: Total
    length: Total
    last: Array

    def plus(self, point: Array, paid: Any, is_first: Any) -> "Trail":
        return Trail(self.paid.plus(paid), self.length.plus(jnp.where(is_first, 0, norm(point - self.last))), point)


class DynamicRegret(OfVectors):
    """Regret against a moving competitor, and that competitor's `path_length`.

    `against` is the environment's "truth", each round's "minimizers", the best competitor in each of some
    "segments", or a "path" with a row per round. It defaults to what the other fields give, then to the truth
    if there is one, then to the minimisers. Segments are `period` rounds long, by default the environment's
    own, or begin at the rounds in `starts`. A `name` tells several such measures apart.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.Experts([[0.1, 0.9]] * 2 + [[0.9, 0.1]] * 2))
    >>> curves = oco.play(game, oco.Fixed([1, 0]), measures=[DynamicRegret(period=2)]).curves
    >>> round(float(curves["dynamic_regret"][-1]), 4), round(float(curves["path_length"][-1]), 4)
    (1.6, 1.4142)
    """

    against: Literal["truth", "minimizers", "segments", "path"] | None = None
    path: Data = None
    period: Horizon | None = None
    starts: Any = None
    name: str = "dynamic_regret"

    reads_decisions: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [name for name in ("path", "period", "starts") if getattr(self, name) is not None]
        implied = {"path": "path", "period": "segments", "starts": "segments"}
        if len(given) > 1 or (given and self.against not in (None, implied[given[0]])):
            raise InputError(f"DynamicRegret: {given[0]} does not go with {[*given[1:], 'against'][0]}")
        if self.against == "path" and not given:
            raise InputError("DynamicRegret: path is missing")
        if not self.name.isidentifier():
            raise InputError(f"DynamicRegret: name must be a word such as 'tracking', not {self.name!r}")
        if self.path is not None:
            self._hold("path", load_table(self.path), static=False)
        if self.starts is not None:
            if np.ndim(self.starts) != 1 or is_traced(self.starts):
                raise InputError(f"DynamicRegret: starts must be a list of rounds, not {self.starts!r}")
            starts = {rule_for(Horizon).single("DynamicRegret: starts", x) for x in self.starts}
            self._hold("starts", tuple(sorted({1, *starts})), static=True)
        if given:
            self._hold("against", implied[given[0]], static=True)

    @property
    def length_name(self) -> str:
        return "path_length" if self.name == "dynamic_regret" else f"{self.name}_path_length"

    @property
    def meanings(self) -> dict[str, str]:  # type: ignore[override]
        rival = RIVALS.get(self.against or "", "a moving competitor")
        return {
            self.name: f"regret against {rival}",
            self.length_name: f"how far {rival} has moved",
            f"{self.name}_gap": f"the true {self.name} is at most this much higher",
        }

    def prepare(self, game: Game, loss: Loss, horizon: int) -> Self:
        environment = game.environment
        has_truth = type(environment).truth is not Environment.truth and not environment.adaptive
        resolved = self.replace(against=self.against or ("truth" if has_truth else "minimizers"))
        if resolved.against == "truth" and not has_truth:
            raise InputError(f"DynamicRegret: {type(environment).__name__} has no true path")
        if resolved.against == "segments" and self.starts is None:
            resolved = resolved.replace(period=self.period or getattr(environment, "period", None))
            if resolved.period is None:
                raise InputError("DynamicRegret: segments need a period or starts")
        if self.path is not None and (self.path.values.shape[1] != environment.dim or len(self.path.values) < horizon):
            raise InputError(f"DynamicRegret: path needs {horizon} rows of {environment.dim}, but is {self.path!r}")
        exists = (game.competitors or game.domain).bounded or loss.form == "quadratic" or game.penalty is not None
        if resolved.against in ("minimizers", "segments") and not exists:
            raise InputError("DynamicRegret: on an Unconstrained domain a minimiser need not exist")
        if resolved.against in ("minimizers", "segments") and type(loss).empty_sum is Loss.empty_sum:
            check_solvable(game.competitors or game.domain)
        if resolved.is_solved(loss, game.penalty):
            if environment.adaptive:
                raise InputError(
                    f"DynamicRegret has no {resolved.against} for an adversary's {type(loss).__name__} losses"
                )
            if horizon // (resolved.period or 1) > MAX_SOLVED_SEGMENTS and self.starts is None:
                raise InputError(f"DynamicRegret solves each segment of these losses, up to {MAX_SOLVED_SEGMENTS:,}")
        super().prepare(game, loss, horizon)
        return resolved

    def is_solved(self, loss: Loss, penalty: Any) -> bool:
        """Whether the competitors take a solver, which runs apart from the game."""
        if self.against in ("truth", "path") or type(loss).empty_sum is not Loss.empty_sum:
            return False
        return self.against == "segments" or penalty is not None or type(loss).minimizer is Loss.minimizer

    def first_rounds(self, horizon: int) -> np.ndarray:
        return np.array([t for t in self.starts or range(1, horizon + 1, self.period or 1) if t <= horizon])

    def init(self, now: Round) -> Any:
        trail = Trail(Total.zeros(), Total.zeros(), jnp.zeros(now.dim))
        if self.is_solved(now.blank_feedback, now.penalty):
            return None
        return (trail, now.blank_feedback.empty_sum(), jnp.ones((), int)) if self.against == "segments" else trail

    def record(self, stats: Any, now: Round, loss: Loss, paid: Any) -> Any:
        if stats is None:
            return None
        if self.against != "segments":
            point = self._rival(now, loss)
            return stats.plus(point, loss(point) + (0 if now.penalty is None else now.penalty(point)), now.t == 1)
        begins = (now.t - 1) % self.period == 0 if self.period else jnp.any(now.t == jnp.array(self.starts))

        def begun() -> Any:
            return self._closed(stats, now.replace(t=now.t - 1)), loss.empty_sum(), now.t

        trail, so_far, first = lax.cond(begins & (now.t > 1), begun, lambda: stats)
        return trail, so_far.plus(loss), first

    def report(self, stats: Any, now: Round) -> dict[str, Any]:
        if stats is None:
            return {}
        trail = self._closed(stats, now) if self.against == "segments" else stats
        return {RIVAL + self.name: trail.paid, self.length_name: trail.length}

    def _rival(self, now: Round, loss: Loss) -> Array:
        if self.against != "minimizers":
            return now.truth if self.against == "truth" else jnp.asarray(self.path.values)[now.t - 1]
        competitors, frozen = now.competitors or now.domain, lax.stop_gradient(loss)
        if (empty := loss.empty_sum()) is None:
            return frozen.minimizer(competitors)
        return empty.plus(frozen).minimizer(competitors, now.penalty, 1)

    def _closed(self, stats: Any, now: Round) -> Trail:
        """The trail with the segment that ends in this round."""
        trail, so_far, first = stats
        return trail.plus(*best_on_stretch(so_far, now.t - first + 1, now), first == 1)
