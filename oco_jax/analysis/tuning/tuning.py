"""Tuning on some runs and reporting on others."""

import copy
import functools
import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any

import jax
import numpy as np
import xarray as xr

from oco_jax.analysis.limits import Count
from oco_jax.analysis.tuning.chance import has_one_sequence, uses_seed
from oco_jax.analysis.tuning.doubts import warn_if_unsettled
from oco_jax.analysis.tuning.lines import Setting
from oco_jax.analysis.tuning.problems import problems, replanned, titles, unfolded, with_values
from oco_jax.analysis.tuning.search import BATCH, Search
from oco_jax.analysis.tuning.trials import Trials
from oco_jax.core.axes import Axis
from oco_jax.core.fields import Share, rule_for
from oco_jax.core.game import Game
from oco_jax.core.roles import Learner
from oco_jax.core.roles.measure import RIVAL
from oco_jax.engine import result
from oco_jax.engine.folder import carried_out
from oco_jax.engine.match import Match
from oco_jax.engine.plan import MAX_VARIANTS, Plan
from oco_jax.engine.prepare import reported
from oco_jax.engine.request import DERIVED
from oco_jax.engine.sizes import Needs
from oco_jax.engine.sweep import Sweep
from oco_jax.engine.work.means import Device, Engine, Means
from oco_jax.errors import InputError, unknown
from oco_jax.measures.risk import SUM

SEEDS, BUDGET, SPLIT = 64, 2048, 0.25


def tune(
    game: Game,
    learners: Learner | Iterable[Learner] | Mapping[str, Learner],
    horizon: int | Axis | None = None,
    seeds: int | Iterable[int] = 1,
    *,
    tuning_seeds: int = SEEDS,
    budget: int = BUDGET,
    objective: str | None = None,
    split: float | None = None,
    hindsight: bool = False,
    engine: Engine = "auto",
    device: Device | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    client: Any = None,
    progress: bool = False,
    **options: Any,
) -> xr.DataTree:
    """Tune each learner's own axes for each problem, and play the chosen settings on `seeds`.

    The axes are only where the search starts: it goes past their ends, and refines until `tuning_seeds` other
    seeds cannot tell the best setting from its neighbours. All learners try equally many settings, at most
    `budget`. The `objective` is a variable's mean final value, by default the regret's.

    A game with one sequence of losses has no other seeds to tune on. It is tuned on its first rounds, the
    share `split` (by default 0.25), or on all of them if `hindsight` is true. Other options are `sweep`'s.

    >>> import oco_jax as oco
    >>> learner = oco.OGD(step_size=oco.geomspace(0.0001, 0.01, 3), schedule="constant")
    >>> result = oco.tune(oco.Game(oco.Quadratics(2, mean=0.5)), learner, horizon=100, seeds=16)
    >>> result["OGD"].attrs["tuning"], bool(result["OGD"]["step_size"] > 0.01)
    ('tuned on 64 other seeds', True)
    """
    planned = Sweep(game, learners, horizon, seeds, **options)
    tuning = Tuning(
        planned, tuning_seeds=tuning_seeds, budget=budget, objective=objective, split=split, hindsight=hindsight
    )
    return carried_out(tuning, Means(engine, device, progress, workers, client), out, overwrite)


class Tuning:
    """A tuning that is checked and planned. The sweep has the starting grids, and the seeds to report on."""

    def __init__(
        self,
        sweep: Sweep,
        *,
        tuning_seeds: int = SEEDS,
        budget: int = BUDGET,
        objective: str | None = None,
        split: float | None = None,
        hindsight: bool = False,
    ) -> None:
        self.sweep, self.plans = sweep, sweep.plans
        self.budget = rule_for(Count).single("budget", budget)
        count = rule_for(Count).single("tuning_seeds", tuning_seeds)
        self.hindsight = rule_for(bool).single("hindsight", hindsight)
        self.tuned = [label for label, plan in self.plans.items() if any(d.is_learners for d in plan.dimensions)]
        self._check_sizes()
        matches = [table.one(0) for label in self.tuned for table in sweep.tables[label]]
        with jax.enable_x64(sweep.x64):
            objective = self._checked_objective(objective, matches[0])
            one_sequence, is_random = any(map(has_one_sequence, matches)), any(map(uses_seed, matches))
        split = _checked_split(split, self.hindsight, one_sequence)
        self.until = None if split is None else _split_round(split, min(match.horizon for match in matches))
        # Unless the losses adapt, all settings have the same comparator, which cancels.
        cancels = objective in ("regret", "average_regret") and not any(x.game.environment.adaptive for x in matches)
        self.variable = "loss" if cancels else objective
        # From the top of the range, which no count of reporting seeds reaches.
        self.seeds = 2**32 - 1 - np.arange(count if is_random else 1)
        self.reporting_seeds = self.plans[self.tuned[0]].seeds
        if is_random and (taken := self.reporting_seeds.max()) >= self.seeds[-1]:
            raise InputError(f"seeds lists {taken}, but the seeds from {self.seeds[-1]} up serve for tuning")
        table = {"tuning_seeds": count, "budget": self.budget, "objective": objective}
        table |= {"hindsight": True} if self.hindsight else {} if split is None else {"split": split}
        self.table = table
        if self.until and sweep.summarises:
            raise InputError(
                "tuning on the first rounds needs each run's value where they end, so it needs keep = 'all'"
            )

    @property
    def attributes(self) -> dict[str, Any]:
        config = json.loads(self.sweep.attributes["config"]) | {"tune": self.table}
        return self.sweep.attributes | {"config": json.dumps(config)}

    @property
    def rounds(self) -> np.ndarray:
        return self.sweep.rounds

    @functools.cached_property
    def needs(self) -> Needs:
        """Of the last sweep, which has one setting for each learner and problem."""
        return self._reporting({label: self._starts(plan) for label, plan in self.plans.items()}).needs

    def code_at(self, horizon: int) -> dict[str, list[str]]:
        return self.sweep.code_at(horizon)

    def recording_at(self, rounds: np.ndarray) -> "Tuning":
        changed = copy.copy(self)
        changed.sweep = self.sweep.recording_at(rounds)
        vars(changed).pop("needs", None)
        return changed

    @staticmethod
    def _starts(plan: Plan) -> list[Setting]:
        first = {path: axis.values[0] for d in plan.dimensions if d.is_learners for path, axis in d.axes.items()}
        return [problem | first for problem in problems(plan)]

    def _reporting(self, rows: dict[str, list[Setting]]) -> Sweep:
        trees = {label: with_values(plan, {}, rows[label]) for label, plan in self.plans.items()}
        rounds = np.append(self.sweep.rounds, self.until) if self.until else self.sweep.rounds
        return replanned(self.sweep, trees, self.reporting_seeds, rounds, self.sweep.request, self.sweep.summarises)

    def _check_sizes(self) -> None:
        if not self.tuned:
            raise InputError("no learner has an axis of its own to tune; give one a starting grid, such as a geomspace")
        for label, plan in self.plans.items():
            settings = math.prod(d.size for d in plan.dimensions if d.is_learners)
            if settings > self.budget:
                raise InputError(f"{label} starts from {settings:,} settings, but budget is {self.budget:,}")
            if (count := plan.games // len(plan.seeds) // settings) > MAX_VARIANTS:
                raise InputError(f"each of {count:,} problems needs its own search, and the limit is {MAX_VARIANTS:,}")

    def _checked_objective(self, objective: Any, match: Match) -> str:
        request = self.sweep.request
        if rule_for(str | None).single("objective", objective) is None:
            return "regret" if request.comparator else "loss"
        numbers = [name for name, x in reported(match).items() if jax.tree.leaves(x)[0].shape == ()]
        known = [name.removeprefix(RIVAL) for name in numbers if not name.startswith(SUM)]
        known += ["regret"] * request.comparator + [name for name in request.named if name in DERIVED]
        known = [name for name in known if name not in ("best_loss", "gap", "covered", "failed_at", "seconds")]
        if objective not in known:
            raise InputError(f"{unknown('objective', objective, known)} (a measure must be asked for in `measures`)")
        return objective

    def run(self, means: Means | None = None) -> xr.DataTree:
        how, rows = means or Means(), {label: problems(plan) for label, plan in self.plans.items()}
        records: dict[str, list[dict[str, Any]]] = {label: [] for label in self.plans}
        for n in range(len(rows[self.tuned[0]])):
            trials = [Trials(self.sweep, x, rows[x][n], self.variable, self.seeds, self.until, how) for x in self.tuned]
            searches = [Search(own.axes, own.allows, own.play) for own in trials]
            _in_step(searches, self.budget)
            for own, search in zip(trials, searches, strict=True):
                if not search.trials:
                    raise InputError(f"{own.label} refuses every setting on its grid and around it")
                setting, status = search.conclusion()
                rows[own.label][n] = own.problem | setting
                records[own.label].append(own.described(search.trials, status))
        for label, found in records.items():
            warn_if_unsettled(label, found)

        report, nodes = self._reporting(rows), {}
        for label, node in zip(self.plans, report.run(how).children.values(), strict=True):
            runs = unfolded(node.to_dataset(), report.plans[label], self.plans[label])
            nodes[label] = runs.assign_attrs(self._notes(label, records[label]))
        return result.tree(nodes, self.attributes)

    def _notes(self, label: str, records: list[dict[str, Any]]) -> dict[str, Any]:
        plan = self.plans[label]
        tuned = dict.fromkeys(titles(plan)[path] for d in plan.dimensions if d.is_learners for path in d.axes)
        notes: dict[str, Any] = {"learner_axes": "[]", "tuned": json.dumps(list(tuned))}
        if self.until:  # also of a learner with nothing to tune, so that all are judged on the same rounds
            notes["tuned_until"] = self.until
        if not records:
            return notes
        if self.hindsight:
            notes |= {"tuning": "tuned in hindsight", "tried_in_hindsight": max(x["settings"] for x in records)}
        else:
            others = f"{len(self.seeds):,} other seed{'s' * (len(self.seeds) > 1)}"
            notes["tuning"] = f"tuned on {f'rounds 1 to {self.until:,}' if self.until else others}"
        notes["tuning"] += f", for {self.variable}" * (self.variable not in ("regret", "loss"))
        return notes | {"searches": json.dumps(records)}


def _in_step(searches: list[Search], budget: int) -> None:
    """Those that have settled go on for as long as any other does, which keeps the budgets equal."""
    for spent in range(0, budget, BATCH):
        if not any(search.unfinished() for search in searches):
            return
        for search in searches:
            search.spend(min(spent + BATCH, budget))


def _checked_split(split: Any, hindsight: bool, one_sequence: bool) -> float | None:
    """The share of the rounds to tune on, if the tuning is to be split from the report by time."""
    if split is not None and hindsight:
        raise InputError("split tunes on the first rounds and hindsight on all, so give only one of them")
    if not one_sequence and (split is not None or hindsight):
        option = "hindsight" if hindsight else "split"
        raise InputError(f"{option} is for a game with one sequence of losses, and this one is tuned on other seeds")
    if hindsight or not one_sequence:
        return None
    return SPLIT if split is None else float(rule_for(Share).single("split", split))


def _split_round(split: float, horizon: int) -> int:
    if not 1 <= (until := round(split * horizon)) < horizon:
        raise InputError(f"split is {split:g} of {horizon:,} rounds, which leaves none to tune on or none to report")
    return until
