"""Which runs a figure shows, and what it has to say about them."""

import itertools
import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import xarray as xr

from oco_jax.analysis.summary import Entry, entries
from oco_jax.report.figure import look
from oco_jax.report.nodes import nodes, subset
from oco_jax.report.plot.options import Learners
from oco_jax.report.plot.words import shortened, spoken

MAX_CURVES = 20
Item = TypeVar("Item")


def first(items: Iterable[Item], notes: list[str], limit: int = MAX_CURVES, what: str = "curve") -> list[Item]:
    kept = list(itertools.islice(items, limit + 1))
    if len(kept) > limit:
        notes.append(f"Only the first {f'{limit} {what}s are' if limit > 1 else f'{what} is'} shown.")
    return kept[:limit]


class Owner(NamedTuple):
    """Whose numbers a curve shows."""

    learner: str
    problem: str = ""
    setting: str = ""
    failures: str = ""
    number: int = 0  # of its look
    remark: str = ""

    @property
    def look(self) -> dict[str, Any]:
        return look(self.number)

    @property
    def caption(self) -> str:
        details = filter(None, (shortened(self.problem), shortened(self.setting), self.failures, self.remark))
        return shortened(self.learner) + (f" ({text})" if (text := "; ".join(details)) else "")

    @property
    def columns(self) -> dict[str, str]:
        return {"learner": self.learner, "problem": self.problem, "setting": self.setting}


def owner_of(group: Sequence[Entry], problem: str) -> Owner:
    """The owner of one learner's entries. Failed runs are counted over all its settings, shown or not."""
    failed, settings = (
        np.concatenate([x.runs["failed_at"].values.ravel() > 0 for x in group]),
        {x.setting for x in group},
    )
    scope = " over all settings" * (group[0].runs["failed_at"].size > group[0].runs.sizes["seed"])
    failures = f"{failed.sum()} of {failed.size} runs failed{scope}" if failed.any() else ""
    return Owner(
        group[0].label, problem, settings.pop() if len(settings) == 1 else "best setting at each point", failures
    )


def numbered(owners: list[Owner], result: xr.DataTree) -> list[Owner]:
    """A learner keeps its look from figure to figure, whoever is left out, as long as it has one curve."""
    labels = list(nodes(result))
    steady = len({x.learner for x in owners}) == len(owners) and len(labels) <= MAX_CURVES
    return [x._replace(number=labels.index(x.learner) if steady else n) for n, x in enumerate(owners)]


def shown(
    result: xr.DataTree, learners: Learners, notes: list[str], limit: int = MAX_CURVES, what: str = "curve"
) -> list[tuple[Owner, Entry]]:
    """Each learner on each problem. What must be said of them is added to `notes`."""
    found = first(entries(subset(result, learners)), notes, limit, what)
    notes += choice_notes(found)
    return list(zip(numbered([owner_of([x], x.problem) for x in found], result), found, strict=True))


def choice_notes(found: Sequence[Entry]) -> list[str]:
    """How the settings were chosen."""
    aim = "".join({f" for {spoken(entry.criterion)}" for entry in found if entry.choice})
    notes = [f"Each setting shown is the learner's best{aim}, picked in hindsight on these runs."]
    notes *= any(entry.candidates > 1 for entry in found)
    tunings = {entry.label: entry.runs.attrs.get("tuning") for entry in found}
    for phrase in dict.fromkeys(filter(None, tunings.values())):
        labels = [label for label, own in tunings.items() if own == phrase]
        notes.append(f"{'Settings' if len(labels) == len(tunings) else listed(labels)}: {shortened(phrase)}.")
    return notes


def whole_run_notes(found: Sequence[Entry]) -> list[str]:
    """For final values, which unlike a table's do not leave out the rounds that served for tuning."""
    early = max(entry.runs.attrs.get("tuned_until", 0) for entry in found)
    return [f"The values include rounds 1 to {early:,}, which served for tuning."] * bool(early)


def listed(labels: Iterable[str]) -> str:
    return ", ".join(shortened(label, 40) for label in dict.fromkeys(labels))


def axes_of(result: xr.DataTree) -> dict[str, Any]:
    """The dimension of each axis that any learner has, with step sizes first."""
    found = {
        str(name): values.dims[0]
        for node in nodes(result).values()
        for name, values in node.coords.items()
        if values.ndim == 1 and values.dims[0] not in ("seed", "statistic", "round", "coordinate")
        if name not in json.loads(node.attrs.get("tuned", "[]"))  # what tuning picked for each problem
    }
    return dict(sorted(found.items(), key=lambda item: not item[0].endswith("step_size")))
