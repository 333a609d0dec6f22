"""From a learner and a class of losses to the worst sequence found."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import jax
import numpy as np
import pydantic

from oco_jax.analysis.tuning.chance import uses_seed
from oco_jax.analysis.worst_case.ascent import ascended
from oco_jax.analysis.worst_case.classes import BoundedExperts, BoundedLinear, LossClass
from oco_jax.analysis.worst_case.evolution import Editor, evolved
from oco_jax.analysis.worst_case.finding import Finding
from oco_jax.analysis.worst_case.scoring import Population, Scorer
from oco_jax.analysis.worst_case.sequence import LossSequence, projected
from oco_jax.core.axes import has_axes
from oco_jax.core.fields import Dimension, Horizon, Numbers, Real, is_traced, rule_for
from oco_jax.core.game import Game
from oco_jax.core.roles import Domain, Learner, Penalty
from oco_jax.domains import Simplex
from oco_jax.engine.prepare import prepared
from oco_jax.engine.request import Request
from oco_jax.errors import InputError

Method = Literal["both", "ascent", "evolution"]
Count = Annotated[int, pydantic.Field(ge=1, le=10**6)]
Seed = Annotated[int, pydantic.Field(ge=0)]
STARTS, STEPS = 64, 200
# For each stage, the share of the sequences that are edited, and the first step of the ascent over the widest range.
STAGES = ((1, 0.5), (1 / 8, 0.1), (0, 0.02))
MAX_NUMBERS = 2**23  # in all the sequences of a search


def worst_case(
    learner: Learner,
    domain: Domain | None = None,
    *,
    horizon: int,
    dim: int,
    gradient_bound: float | None = None,
    losses: LossClass | None = None,
    competitors: Domain | None = None,
    penalty: Penalty | None = None,
    bound: float | Callable[[int], float] | None = None,
    method: Method = "both",
    starts: int = STARTS,
    steps: int = STEPS,
    seed: int = 0,
    start: Any = None,
) -> Finding:
    """Search a class of `losses` for the sequence on which a deterministic learner has the most regret.

    The default class is linear losses up to `gradient_bound`, or without that on a Simplex, experts that lose from
    0 to 1. `bound` is a conjecture to test in place of the learner's own: a number, or a function of the horizon.
    The search improves `starts` sequences at once, in stages of `steps` steps. `start` puts an earlier finding, a
    sequence or a stack of them among the first ones. Finding no violation is not a proof.

    >>> import oco_jax as oco
    >>> found = worst_case(oco.OGD(schedule="constant"), horizon=100, dim=3, steps=20)
    >>> round(found.regret, 2), found.bound, found.refuted
    (10.0, 10.0, False)
    """
    rules = domain, gradient_bound, losses, competitors, penalty, bound
    return Search(learner, horizon, dim, *rules, method, starts, steps, seed).run(start)


def _class_of(losses: Any, gradient_bound: Any, domain: Any) -> LossClass:
    if gradient_bound is None:
        default = BoundedExperts() if isinstance(domain, Simplex) else BoundedLinear()
        return rule_for(LossClass).single("losses", default if losses is None else losses)
    if losses is not None:
        raise InputError("give `gradient_bound` or `losses`, not both; a class of losses has its own limits")
    return BoundedLinear(gradient_bound)


class Search:
    """A search that is checked. The learner's game does not compile before `run`."""

    def __init__(
        self,
        learner: Learner,
        horizon: int,
        dim: int,
        domain: Domain | None = None,
        gradient_bound: float | None = None,
        losses: LossClass | None = None,
        competitors: Domain | None = None,
        penalty: Penalty | None = None,
        bound: Any = None,
        method: Method = "both",
        starts: int = STARTS,
        steps: int = STEPS,
        seed: int = 0,
    ) -> None:
        self.losses = losses = _class_of(losses, gradient_bound, domain)
        parts = learner, losses, domain, competitors, penalty
        if is_traced(parts) or has_axes(parts):
            raise InputError("a search for the worst case takes no axes, and runs outside `jit`, `vmap` and `grad`")
        self.learner: Learner = rule_for(Learner).single("learner", learner)
        self.horizon, dim = rule_for(Horizon).single("horizon", horizon), rule_for(Dimension).single("dim", dim)
        self.method, self.seed = rule_for(Method).single("method", method), rule_for(Seed).single("seed", seed)
        self.starts, self.steps = rule_for(Count).single("starts", starts), rule_for(Count).single("steps", steps)
        width = dim + losses.extra_columns
        if self.starts * self.horizon * width > MAX_NUMBERS:
            raise InputError(f"starts times horizon times a row's length is limited to {MAX_NUMBERS:,}")
        conjecture = bound(self.horizon) if callable(bound) else bound
        self.conjecture = None if bound is None else float(rule_for(Real).single("bound", conjecture))
        losses.check(dim)
        with jax.enable_x64(True):
            self.low, self.high = (np.broadcast_to(np.asarray(x, float), width) for x in losses.limits(dim))
            rows = np.asarray(projected(losses, np.tile(self.high, (self.horizon, 1))))
            self.game = Game(LossSequence(rows, losses), domain, competitors, penalty)  # type: ignore[arg-type]
            self.match = prepared(self.game, learner, None, Request())
            if uses_seed(self.match):
                raise InputError(
                    f"{type(learner).__name__} draws at random, and the search takes only deterministic learners: "
                    "it would find the losses that suit one seed's draws"
                )

    def run(self, start: Any = None) -> Finding:
        editor = Editor(self.low, self.high, self.seed)
        first = np.concatenate([self._given(start), editor.starts(self.starts, self.horizon)])[: self.starts]
        with jax.enable_x64(True):
            score, population, methods = self._opened(first)
            for share, length in STAGES:
                if np.isposinf(population.regrets).any():  # the learner has failed, and nothing is worse
                    break
                if "evolution" in methods:
                    population = evolved(score, population, self.steps, editor, max(int(share * self.starts), 1))
                if "ascent" in methods:
                    population = ascended(score, population, -(-self.steps // 4), length * max(self.high - self.low))
        sequences = population.ranked().sequences
        game = self.game.replace(environment=LossSequence(sequences[0], self.losses))  # refused unless it is feasible
        return Finding.replayed(self.learner, game, conjecture=self.conjecture, sequences=sequences, methods=methods)

    def _opened(self, first: np.ndarray) -> tuple[Scorer, Population, tuple[str, ...]]:
        """The first scores, and those of the methods asked for that apply to this learner."""
        if self.method != "evolution":
            score = Scorer(self.match, self.learner, slopes=True)
            try:
                return score, score(first)[0], ("ascent", "evolution") if self.method == "both" else ("ascent",)
            except (ValueError, NotImplementedError):  # how JAX refuses a gradient, as through a `while_loop`
                if self.method == "ascent":
                    name = type(self.learner).__name__
                    raise InputError(f"{name} has no gradient on these losses; use the method 'evolution'") from None
        score = Scorer(self.match, self.learner, slopes=False)
        return score, score(first)[0], ("evolution",)

    def _given(self, start: Any) -> np.ndarray:
        """The user's first sequences, cut or repeated to the horizon. They leave room for fresh ones."""
        width, start = len(self.low), start.sequences if isinstance(start, Finding) else start
        if start is None:
            return np.empty((0, self.horizon, width))
        given = rule_for(Annotated[Any, Numbers(ranks=(2, 3))]).single("start", start)
        if given.shape[-1] != width:
            raise InputError(f"start has rows of {given.shape[-1]} numbers, but the class has rows of {width}")
        given = given.reshape(-1, *given.shape[-2:])[: -(-self.starts // 2)]
        return given[:, np.arange(self.horizon) % given.shape[1]]
