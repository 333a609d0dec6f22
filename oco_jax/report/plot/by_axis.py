"""Final values against one axis."""

import json
from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oco_jax.analysis.summary import Entry, Series, entries, series
from oco_jax.errors import InputError, unknown
from oco_jax.report.nodes import nodes, subset
from oco_jax.report.plot.curves import DOTTED, Curve, Guide, Panel, all_positive, bound_guides, mean_of, name_curves
from oco_jax.report.plot.options import Between, Learners, Scale, Width, kind
from oco_jax.report.plot.power_laws import with_fits
from oco_jax.report.plot.readings import Reading, joined, read
from oco_jax.report.plot.scales import finite, name_ticks, spans_decades, tick_values
from oco_jax.report.plot.selection import Owner, axes_of, choice_notes, first, numbered, owner_of, whole_run_notes
from oco_jax.report.plot.sheet import Sheet
from oco_jax.report.plot.words import spoken

Level = tuple[Owner, Reading]  # of a learner that lacks the axis


@kind
def final(
    result: xr.DataTree,
    *,
    ax: Axes | None = None,
    width: Width = None,
    learners: Learners = None,
    axis: str | None = None,
    variable: str | None = None,
    xscale: Scale = "auto",
    yscale: Scale = "auto",
    between: Between = None,
    bounds: bool = True,
    title: str | None = None,
    legend: bool = True,
) -> Figure:
    """Mean final regret against an axis of the problem or the learner; by default the step size, or else the first.

    On log-log scales it fits the exponent, over the whole axis or `between` two of its values.
    """
    chosen, notes = subset(result, learners, final=True), list[str]()
    axis = checked_axis(chosen, axis)
    lacking = [label for label, node in nodes(chosen).items() if axis not in axes_of(node)]
    lines = first(series(subset(chosen, [x for x in nodes(chosen) if x not in lacking]), axis, variable), notes)
    flat = first(entries(subset(chosen, lacking)), notes, what="level") if lacking else []
    everyone = [*(entry for line in lines for entry in line.entries), *flat]
    notes += choice_notes(everyone) + whole_run_notes(everyone)
    owners = [owner_of(x.entries, x.problem) for x in lines] + [owner_of([x], x.problem) for x in flat]
    owners = numbered(owners, result)
    curves = [_curve(owner, line, variable) for owner, line in zip(owners, lines, strict=False)]
    levels = [(owner, last(entry, variable)) for owner, entry in zip(owners[len(lines) :], flat, strict=True)]
    # A power law is no model of a learner's own axis, so there it is fitted only on request.
    fit = xscale == yscale == "log" or between is not None or not _is_learners(chosen, axis)
    if yscale == "auto" and is_numeric(curves) and _xscale(xscale, curves) == "log":
        yscale = "log" if all_positive([*curves, *(Curve(owner, np.zeros(1), x) for owner, x in levels)]) else yscale
    if between is not None and not (is_numeric(curves) and _xscale(xscale, curves) == yscale == "log"):
        raise InputError("between is the range of a fit, which needs log scales: set xscale and yscale to 'log'")
    sheet = Sheet(ax, width, notes)
    named = draw_finals(sheet, sheet.panels[0], axis, curves, levels, xscale, yscale, bounds, between, fit)
    name_curves(sheet, named)
    return sheet.finish(title, legend)


def _curve(owner: Owner, line: Series, variable: str | None) -> Curve:
    reading = joined([last(entry, variable) for entry in line.entries])
    return Curve(owner, line.x, reading, {"setting": [entry.setting for entry in line.entries]})


def checked_axis(result: xr.DataTree, axis: str | None) -> str:
    if not (known := axes_of(result)):
        raise InputError("this figure needs a sweep over an axis, such as a grid of step sizes or horizons")
    if axis is not None and axis not in known:
        raise unknown("axis", axis, known)
    return axis or next(iter(known))


def _is_learners(result: xr.DataTree, axis: str) -> bool:
    return any(axes_of(result)[axis] in json.loads(node.attrs["learner_axes"]) for node in nodes(result).values())


def last(entry: Entry, variable: str | None) -> Reading:
    return read(entry.runs, variable, entry.choice | {"round": -1})


def slices(found: Sequence[tuple[Owner, Entry]], axis: str, variable: str | None) -> tuple[list[Curve], list[Level]]:
    """Along one of the learners' numeric axes, with their other axes at the best setting."""
    curves, levels = [], []
    for owner, entry in found:
        if axis not in entry.runs.coords or not (along := entry.runs[axis].dims):
            levels.append((owner, last(entry, variable)))
            continue
        x, others = entry.runs[axis].values, {name: n for name, n in entry.choice.items() if name not in along}
        order, reading = np.argsort(x, kind="stable"), read(entry.runs, variable, others | {"round": -1})
        curves.append(Curve(owner._replace(setting=entry._replace(choice=others).setting), x[order], reading.at(order)))
    return curves, levels


def is_numeric(curves: Sequence[Curve]) -> bool:
    return all(curve.x.dtype.kind in "fiu" for curve in curves)


def draw_finals(
    sheet: Sheet,
    ax: Axes,
    axis: str,
    curves: list[Curve],
    levels: list[Level],
    xscale: Scale,
    yscale: Scale,
    bounds: bool = False,
    between: Between = None,
    fit: bool = False,
) -> list[Owner]:
    """Returns the owners, with any slopes in their captions."""
    name, guides, words = curves[0].reading.name, list[Guide](), list[str]()
    flat = [(owner, reading, f"learner with no {spoken(axis)} axis") for owner, reading in levels]
    if numeric := is_numeric(curves):
        defaults = [curve for curve in curves if np.isnan(curve.x).any()]
        flat += [(x.owner, x.reading.at(np.isnan(x.x)), f"default {spoken(axis)}") for x in defaults]
        curves, xscale = [_without_default(curve) for curve in curves], _xscale(xscale, curves)
        if fit and xscale == yscale == "log" and (between or all(len(set(x.x[x.x > 0])) > 1 for x in curves)):
            curves, guides = with_fits(curves, axis, between)
    elif xscale not in ("auto", "linear"):
        raise InputError(f"the axis {axis!r} holds no numbers, so xscale cannot be {xscale!r}")
    else:
        words = list(dict.fromkeys(str(word) for curve in curves for word in curve.x))
        curves = [_side_by_side(curve, words, (n + 0.5) / len(curves) - 0.5) for n, curve in enumerate(curves)]
        ax.set_xlim(-0.5, len(words) - 0.5)
    places = finite([curve.x for curve in curves] if numeric else [-0.4, len(words) - 0.6])
    ends = np.array([places.min(), places.max()]) if places.size else places
    for owner, reading, key in flat:
        columns = {} if numeric else {"x": [words[0], words[-1]]}
        guides.append(Guide("level", key, ends, np.full(len(ends), reading.values.mean()), DOTTED, owner, columns))
    for guide in bound_guides(curves) * bounds:
        thickness = 1.4 if "per run" in guide.key else 0.6
        tick = {"linestyle": "", "marker": "_", "markersize": 6, "markevery": None, "mew": thickness}
        guides.append(guide if numeric else guide._replace(style=tick))
    panel = Panel(sheet, ax, axis, f"final_{name}", separate=True)
    x_hint, y_hint = panel.draw(curves, guides, xscale, yscale, joined=numeric)
    if not numeric:
        name_ticks(ax.xaxis, words)
    elif xscale == "log":
        tick_values(ax.xaxis, np.unique(places[places > 0]))
    sheet.label(ax, spoken(axis) + x_hint, mean_of(f"final {spoken(name)}", curves) + y_hint)
    return [curve.owner for curve in curves] + [owner for owner, _ in levels]


def _xscale(asked: Scale, curves: Sequence[Curve]) -> Scale:
    """Logarithmic if the values span decades, or grow by a steady factor."""
    x = np.unique(finite([curve.x for curve in curves]))
    steady = len(x) > 2 and spans_decades(x, 4) and np.allclose(x[1:] / x[:-1], x[1] / x[0], rtol=0.1)
    return "log" if asked == "auto" and (spans_decades(x) or steady) else asked


def _without_default(curve: Curve) -> Curve:
    given = ~np.isnan(curve.x)
    columns = {name: np.asarray(values)[given] for name, values in curve.columns.items()}
    return Curve(curve.owner, curve.x[given], curve.reading.at(given), columns)


def _side_by_side(curve: Curve, words: list[str], shift: float) -> Curve:
    places = np.array([words.index(str(word)) for word in curve.x]) + 0.7 * shift
    return curve._replace(x=places, columns=curve.columns | {"x": curve.x})
