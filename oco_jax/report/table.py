"""A result's table: one set of numbers, in several formats."""

import itertools
import json
import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from rich.console import Group

from oco_jax.analysis.paired import compare
from oco_jax.analysis.summary import Entry, by_problem, checked_level, entries, headline, ranked, values_of
from oco_jax.core.fields import rule_for
from oco_jax.errors import InputError, unknown
from oco_jax.report import escaping, latex, markup, table_layout, table_rows, terminal
from oco_jax.report.layout import Column, Layout
from oco_jax.report.nodes import check_result, nodes, subset

FORMATS = {".txt": "terminal", ".md": "markdown", ".csv": "csv", ".tex": "latex"}
MAX_ROWS = 2000
MAX_PAIRS = 5000


def table(
    result: xr.DataTree,
    *,
    variables: str | Sequence[str] | None = None,
    learners: str | Sequence[str] | None = None,
    level: float = 0.95,
    caption: str = "",
    max_rows: int | None = None,
    wide: bool = False,
) -> "Table":
    """A row per learner and problem, with the final value of each of `variables` at the learner's best setting.

    The default variable is the regret, or the loss where the comparator was skipped or early rounds served
    for tuning. A value is bold only if `compare` finds it ahead of every other learner shown on its problem.
    `max_rows` cuts the table short. A `wide` table has a row per learner and a column per problem, and holds only
    the values.

    >>> import oco_jax as oco
    >>> learners = {"tuned": oco.Hedge(), "timid": oco.Hedge(0.01)}
    >>> result = oco.sweep(oco.Game(oco.BernoulliExperts([0.3, 0.7])), learners, horizon=200, seeds=20)
    >>> oco.table(result).frame[["learner", "n", "winner"]]
      learner   n  winner
    0   tuned  20    True
    1   timid  20   False
    """
    result, level = _chosen(result, learners), checked_level(level)
    if not isinstance(caption, str):
        raise InputError(f"caption must be text, not {caption!r}")
    if max_rows is not None and not (type(max_rows) is int and 1 <= max_rows <= MAX_ROWS):
        raise InputError(f"max_rows must be a whole number from 1 to {MAX_ROWS:,}, not {max_rows!r}")
    wide = rule_for(bool).single("wide", wide)
    result = ranked(result, None if variables is None else _names("variables", variables)[0])
    total = sum(map(_problems, result.children.values()))
    if max_rows is None and total > MAX_ROWS:
        raise InputError(
            f"the table has {total:,} rows, one per learner and problem, and the limit is {MAX_ROWS:,}; "
            "choose fewer learners, or select problems with result.isel"
        )
    return Table(result, list(itertools.islice(entries(result), max_rows)), total, variables, level, caption, wide)


class Table:
    """Prints in a terminal or a notebook. `frame` has the unrounded numbers, and `pairs` the paired tests."""

    def __init__(
        self,
        result: xr.DataTree,
        shown: list[Entry],
        total: int,
        variables: Any,
        level: float,
        caption: str,
        wide: bool,
    ) -> None:
        groups, self._cautions = by_problem(shown), []
        self.entries = [entry for group in groups for entry in group]
        self.variables, self.level, self.caption = _variables(shown[0].runs, variables), level, caption
        self.wide = wide
        pairs = sum(math.comb(len(group), 2) for group in groups)
        if len(shown) < total:
            self._cautions.append(f"Only {len(shown):,} of {total:,} rows are shown, and no learners are compared.")
        elif pairs > MAX_PAIRS:
            self._cautions.append(
                f"No learners are compared: there are {pairs:,} pairs, and the limit is {MAX_PAIRS:,}."
            )
        tests = [compare(result, variable=x, level=level) for x in self.variables if pairs and not self._cautions]
        self.pairs = pd.concat(tests, ignore_index=True) if tests else pd.DataFrame()
        self._rows = []
        for group in groups:
            ahead = {x: table_rows.winners(group, self.pairs, x) for x in self.variables}
            self._rows += [
                [table_rows.value(entry, group[0].problem, x, level, entry.label in ahead[x]) for x in self.variables]
                for entry in group
            ]
        self.frame = pd.DataFrame([value.record for row in self._rows for value in row])

    def text(self, format: str = "terminal") -> str:
        """The table as "terminal", "markdown", "csv" or "latex"."""
        if format == "terminal":
            return terminal.plain(self._for_terminal())
        if format == "csv":
            return escaping.csv_text(self.frame)
        if format in ("markdown", "latex"):
            return (markup.markdown if format == "markdown" else latex.latex)(self.layout())
        raise unknown("format", format, FORMATS.values())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the format that the suffix names: .txt, .md, .csv or .tex."""
        if (format := FORMATS.get(Path(path).suffix.lower())) is None:
            raise InputError(f"a table's file ends in one of {', '.join(FORMATS)}, and {path} does not")
        write(self.text(format), path)

    def layout(self, mark: str = "Bold") -> Layout:
        notes = table_layout.notes(self._rows, self.level, not self.pairs.empty, mark, self.wide)
        columns = (table_layout.wide_columns if self.wide else table_layout.columns)(self._rows)
        return Layout(self.caption, columns, notes + self._cautions)

    def _for_terminal(self) -> Layout:
        """With what concerns the person who ran the sweep, and not a paper's reader."""
        caption, columns, notes = self.layout(terminal.MARK)
        for entry in self.entries:
            bounded, runs = table_rows.bounded(entry), entry.runs
            if bounded == "pseudo_regret" and bounded not in self.variables and np.isfinite(entry.final("bound")).all():
                notes.append(f"The bound of {entry.label} is on the measure pseudo_regret, which is not shown.")
            if runs.attrs["engine"] == "xla":
                notes.append(f"{entry.label} ran on XLA: {runs.attrs['reason']}.")
        engines = Column("engine", [entry.runs.attrs["engine"] for entry in self.entries])
        return Layout(caption, columns if self.wide else [*columns, engines], list(dict.fromkeys(notes)))

    def __rich__(self) -> Group:
        return terminal.renderable(self._for_terminal())

    def __repr__(self) -> str:
        return self.text().rstrip("\n")

    def _repr_html_(self) -> str:
        return markup.as_html(self.layout())


def write(text: str, path: str | os.PathLike[str]) -> None:
    try:
        Path(path).write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _names(option: str, value: Any) -> list[str]:
    names = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"{option} must be a name or a list of names, not {value!r}")
    return list(dict.fromkeys(names))


def _chosen(result: Any, learners: Any) -> xr.DataTree:
    """A tree of these learners' nodes, in this order."""
    check_result(result)
    chosen = subset(result, None if learners is None else _names("learners", learners))
    (first, paired), *others = nodes(chosen).items()
    for label, node in others:
        if not np.array_equal(node["seed"], paired["seed"]):
            raise InputError(f"{label!r} and {first!r} were run on different seeds, so they cannot be paired")
    return chosen


def _problems(node: xr.DataTree) -> int:
    others = ("seed", *json.loads(node.attrs["learner_axes"]))
    return math.prod(size for name, size in node["failed_at"].sizes.items() if name not in others)


def _variables(runs: xr.Dataset, variables: Any) -> list[str]:
    names = (
        ["loss" if "tuned_until" in runs.attrs else headline(runs)]
        if variables is None
        else _names("variables", variables)
    )
    for name in names:
        if "coordinate" in values_of(runs, name).dims:
            raise InputError(f"{name} has a value per coordinate, and a table's cell holds one number")
        if name in ("bound", "gap"):
            raise InputError(f"{name} is shown beside the regret, and is not a variable to compare learners by")
    return names
