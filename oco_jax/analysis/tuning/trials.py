"""Playing the settings that a search asks for."""

import dataclasses
import functools
import math
from typing import Any

import jax
import numpy as np

from oco_jax.analysis.limits import unstated_limits
from oco_jax.analysis.summary import HIGHER_IS_BETTER
from oco_jax.analysis.tuning.lines import Setting
from oco_jax.analysis.tuning.problems import replanned, titles, with_values
from oco_jax.analysis.tuning.search import BATCH, Outcome, Trial
from oco_jax.core.axes import Axis, values_of
from oco_jax.core.fields import Numbers
from oco_jax.engine.plan import substituted
from oco_jax.engine.prepare import dotted
from oco_jax.engine.request import DERIVED, Request
from oco_jax.engine.result import described
from oco_jax.engine.sweep import Sweep
from oco_jax.engine.work.means import Means
from oco_jax.errors import InputError
from oco_jax.learners import Optax


@dataclasses.dataclass(frozen=True)
class Trials:
    """One of a sweep's learners on one problem, judged by `variable` in the round `until`, or else in the last."""

    sweep: Sweep
    label: str
    problem: Setting
    variable: str
    seeds: np.ndarray
    until: int | None
    means: Means

    @property
    def axes(self) -> list[dict[str, Axis]]:
        return [d.axes for d in self.sweep.plans[self.label].dimensions if d.is_learners]

    @property
    def sign(self) -> int:
        return -1 if self.variable in HIGHER_IS_BETTER else 1

    @functools.cached_property
    def limits(self) -> dict[str, Numbers]:
        """By path, those of Optax's axes, which no field checks."""
        tree, limits = {"learner": self.sweep.plans[self.label].learner}, {}
        for root, owner in jax.tree.leaves_with_path(tree, lambda part: isinstance(part, Optax)):
            for name, axis in owner.hyperparameters.items() if isinstance(owner, Optax) else ():
                if starts := [x for x in values_of(axis) if isinstance(x, float)]:
                    limits[f"{dotted(root)}.{name}"] = unstated_limits(owner, name, starts)
        return limits

    def allows(self, setting: Setting) -> bool:
        for path, limits in self.limits.items():
            if isinstance(value := setting.get(path), float) and not limits.low <= value <= limits.high:
                return False
        try:
            substituted({"learner": self.sweep.plans[self.label].learner}, self.problem | setting)
        except ValueError:  # not only InputError, for a user's own checks
            return False
        return True

    def play(self, fixed: Setting, settings: list[Setting]) -> list[Outcome | None]:
        kept = list(range(len(settings)))
        try:
            sweep = self._planned(fixed, settings)
        except InputError:  # the learner's `prepare` refuses a value
            if not (kept := [n for n in kept if self._can_plan(fixed, settings[n])]):
                return [None] * len(settings)
            sweep = self._planned(fixed, [settings[n] for n in kept])
        (node,) = (x.dataset for x in sweep.run(self.means).children.values())
        last = self.until or sweep.rounds[-1]
        values = self.sign * node[self.variable].sel(round=last).values.reshape(len(self.seeds), -1)
        failed_at = node["failed_at"].values.reshape(values.shape)
        failed_at = np.where(failed_at <= last, failed_at, 0)  # a later failure is not to be known yet
        outcomes = {n: Outcome(values[:, column], failed_at[:, column]) for column, n in enumerate(kept)}
        return [outcomes.get(n) for n in range(len(settings))]

    def described(self, trials: list[Trial], status: str) -> dict[str, Any]:
        """A search as plain JSON."""
        names = titles(self.sweep.plans[self.label])

        def named(setting: Setting) -> dict[str, Any]:
            return {names[path]: described(value) for path, value in setting.items()}

        def row(setting: Setting, outcome: Outcome) -> dict[str, Any]:
            mean = self.sign * outcome.mean if outcome.mean < math.inf else None
            return named(setting) | {self.variable: mean, "failed runs": outcome.failures}

        spent = {"settings": len(trials), "seeds": len(self.seeds)}
        return {"problem": named(self.problem), "status": status, **spent, "trace": [row(*x) for x in trials]}

    def _planned(self, fixed: Setting, settings: list[Setting]) -> Sweep:
        padded = (settings * BATCH)[:BATCH]  # so that every sweep has the shape of the first
        tree = with_values(self.sweep.plans[self.label], self.problem | fixed, padded)
        # The horizon stays whole under a split, for the defaults that depend on it.
        rounds = [self.until] if self.until else 1
        return replanned(self.sweep, {f"{self.label}, to tune it": tree}, self.seeds, rounds, self._request())

    def _request(self) -> Request:
        """No more than it takes to get the variable."""
        request = self.sweep.request
        if self.variable in ("loss", "regret"):
            return Request(comparator=self.variable == "regret", tolerance=request.tolerance)
        if self.variable in request.named:
            request = request._replace(named=(self.variable,), own=())
        return request._replace(comparator=request.comparator and any(name in DERIVED for name in request.named))

    def _can_plan(self, fixed: Setting, setting: Setting) -> bool:
        try:
            self._planned(fixed, [setting])
        except InputError:
            return False
        return True
