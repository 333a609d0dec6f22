"""Final values over two axes."""

from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from oco_jax.analysis.summary import Entry, entries, estimate
from oco_jax.errors import InputError
from oco_jax.report.figure import AS_TEXT, record
from oco_jax.report.nodes import nodes, subset
from oco_jax.report.plot.by_axis import checked_axis, last
from oco_jax.report.plot.curves import CROSS
from oco_jax.report.plot.options import Learners, Width, kind
from oco_jax.report.plot.readings import Reading, gap_notes, joined
from oco_jax.report.plot.scales import finite, name_ticks, spans_decades
from oco_jax.report.plot.selection import Owner, axes_of, choice_notes, first, listed, owner_of, whole_run_notes
from oco_jax.report.plot.sheet import Sheet, room_for
from oco_jax.report.plot.words import spoken

MAX_CELLS = 20_000


@kind
def heatmap(
    result: xr.DataTree,
    *,
    ax: Axes | None = None,
    width: Width = None,
    learners: Learners = None,
    x: str | None = None,
    y: str | None = None,
    variable: str | None = None,
    scale: Literal["auto", "linear", "log"] = "auto",
    title: str | None = None,
    legend: bool = True,
) -> Figure:
    """Mean final regret over the axes `x` and `y`, in a panel per learner, on one colour scale."""
    chosen, notes = subset(result, learners, final=True), list[str]()
    x, y = _two_axes(chosen, x, y)
    panels = first(_panels(chosen, x, y, notes), notes, room_for(ax), "panel")
    everyone = [entry for _, group in panels for entry in group]
    notes += choice_notes(everyone) + whole_run_notes(everyone)
    readings = [joined([last(entry, variable) for entry in group]) for _, group in panels]
    name, seeds = readings[0].name, len(readings[0].values)
    notes += [f"Means over {seeds} seeds."] * (seeds > 1) + gap_notes(readings)
    norm = _norm(scale, finite([estimate(reading.values).mean for reading in readings]), notes)
    sheet = Sheet(ax, width, notes, len(panels))
    for panel, (owner, group), reading in zip(sheet.panels, panels, readings, strict=True):
        mesh = _draw(sheet, panel, owner, group, reading, x, y, norm)
    sheet.label_all([owner.caption for owner, _ in panels], spoken(x), spoken(y))
    corner = sheet.panels[sheet.columns - 1]
    place = {"ax": corner} if sheet.borrowed else {"cax": corner.inset_axes((1.04, 0, 0.05, 1))}
    bar = sheet.figure.colorbar(mesh, **place)
    if isinstance(norm, LogNorm) and 10 < mesh.get_clim()[1] / mesh.get_clim()[0] < 1000:
        bar.set_ticks(LogLocator(subs=(1, 3)))
        bar.ax.yaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
    bar.set_label("mean " * (seeds > 1) + f"final {spoken(name)}", **AS_TEXT)
    return sheet.finish(title, legend)


def _two_axes(result: xr.DataTree, x: str | None, y: str | None) -> tuple[str, str]:
    known = axes_of(result)
    given = {known[checked_axis(result, name)] for name in (x, y) if name is not None}
    spare = {known[name]: name for name in reversed(known) if known[name] not in given}
    names = sorted(spare.values(), key=list(known).index)  # one for each dimension
    if len(given) + len(names) < 2 or (x and y and len(given) < 2):
        raise InputError(f"a heat map needs two axes that vary apart, and the result has: {listed(known) or 'none'}")
    return x or names.pop(0), y or names.pop(0)


def _panels(result: xr.DataTree, x: str, y: str, notes: list[str]) -> list[tuple[Owner, list[Entry]]]:
    """For each learner and each value of the problem's other axes, an entry per cell."""
    known = axes_of(result)
    having = [label for label, node in nodes(result).items() if {x, y} <= set(axes_of(node))]
    if not having:
        raise InputError(f"no learner has both the axes {x!r} and {y!r}")
    if lacking := [label for label in nodes(result) if label not in having]:
        notes.append(f"Without these axes: {listed(lacking)}.")
    groups: dict[tuple[str, str], list[Entry]] = {}
    if sum(nodes(result)[label][x].size * nodes(result)[label][y].size for label in having) > MAX_CELLS:
        raise InputError(f"a heat map has at most {MAX_CELLS:,} cells; select fewer values or learners")
    for entry in entries(subset(result, having), apart=[x, y]):
        rest = {name: text for name, text in entry.place.items() if name not in (known[x], known[y])}
        groups.setdefault((entry.label, entry._replace(place=rest).problem), []).append(entry)
    return [(owner_of(group, problem), group) for (_, problem), group in groups.items()]


def _norm(scale: str, means: np.ndarray, notes: list[str]) -> Normalize:
    if scale == "linear" or (scale == "auto" and not spans_decades(means)):
        return Normalize(*((means.min(), means.max()) if means.size else (0, 1)))
    notes += ["Values that are not above 0 are blank."] * bool((means <= 0).any())
    means = means[means > 0]
    return LogNorm(*((means.min(), means.max()) if means.size else (1, 10)))


def _draw(
    sheet: Sheet, ax: Axes, owner: Owner, group: list[Entry], reading: Reading, x: str, y: str, norm: Normalize
) -> Any:
    values = {name: np.array([entry.runs.variables[name].values for entry in group]) for name in (x, y)}
    (columns, x_ticks), (rows, y_ticks) = (
        pd.factorize(v, sort=v.dtype.kind in "fiu", use_na_sentinel=False) for v in values.values()
    )
    mean, failed = estimate(reading.values).mean, reading.failed.sum(0)
    cells = np.full((len(y_ticks), len(x_ticks)), np.nan)
    cells[rows, columns] = mean
    mesh = ax.pcolormesh(
        np.arange(len(x_ticks) + 1) - 0.5, np.arange(len(y_ticks) + 1) - 0.5, cells, norm=norm, cmap="cividis"
    )
    mesh.set(edgecolor="face", linewidth=0.2)  # or PDF viewers show seams
    table = owner.columns | {"setting": [entry.setting for entry in group], "x": values[x], "y": values[y]}
    numbers = {"n": len(reading.values), "failed": failed, "value_name": f"final_{reading.name}", "value": mean}
    record(mesh, mark="cell", x_name=x, y_name=y, **table, **numbers)
    if failed.any():
        ax.plot(columns[failed > 0], rows[failed > 0], color="k", **CROSS | {"markersize": 4, "mew": 0.8})
        sheet.key("failed runs, so no mean", **CROSS)
    for axis, ticks in ((ax.xaxis, x_ticks), (ax.yaxis, y_ticks)):
        name_ticks(axis, _words(ticks), thin=ticks.dtype.kind in "fiu")
    return mesh


def _words(values: np.ndarray) -> list[str]:
    """With enough digits to tell the values apart."""
    if values.dtype.kind != "f":
        return list(map(str, values))
    digits = next(n for n in range(2, 18) if len({f"{x:.{n}g}" for x in values}) == len(values))
    digits = max(digits, 3) if all(float(f"{x:.3g}") == x for x in values) else digits
    return ["default" if np.isnan(x) else f"{float(f'{x:.{digits}g}'):.{max(digits, 5)}g}" for x in values]
