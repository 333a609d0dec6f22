"""Figures of the seeds' final values."""

from typing import Any, Literal

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oco_jax.analysis.paired import compare
from oco_jax.analysis.summary import entries
from oco_jax.report.figure import AS_TEXT, record
from oco_jax.report.nodes import nodes, subset
from oco_jax.report.plot.by_axis import last
from oco_jax.report.plot.curves import CROSS, name_curves, spread_markers
from oco_jax.report.plot.options import Learners, Scale, Width, kind
from oco_jax.report.plot.readings import gap_notes
from oco_jax.report.plot.scales import frame_held, set_scale
from oco_jax.report.plot.selection import Owner, choice_notes, first, numbered, owner_of, shown, whole_run_notes
from oco_jax.report.plot.sheet import Sheet
from oco_jax.report.plot.words import small, spoken, wrapped


@kind
def distribution(
    result: xr.DataTree,
    *,
    ax: Axes | None = None,
    width: Width = None,
    learners: Learners = None,
    variable: str | None = None,
    xscale: Scale = "auto",
    title: str | None = None,
    legend: bool = True,
) -> Figure:
    """The share of seeds whose final regret is at most x. A failed run never counts, so its curve stops short of 1."""
    found = shown(result, learners, notes := list[str]())
    notes += whole_run_notes([entry for _, entry in found])
    readings = [last(entry, variable) for _, entry in found]
    name, n = readings[0].name, len(readings[0].values)
    notes += [f"n = {n} seed{'s' * (n > 1)}.", *gap_notes(readings)]
    sheet = Sheet(ax, width, notes)
    [ax], samples = sheet.panels, [np.sort(x.values[np.isfinite(x.values)]) for x in readings]
    hint = set_scale(ax, "x", xscale, samples)
    ax.set_ylim(0, 1.03)
    if xscale == "log" and any((x <= 0).any() for x in samples):
        notes.append("Values that are not above 0 lie off the log scale, to the left.")
    for (owner, _), reading, x in zip(found, readings, samples, strict=True):
        shares = np.arange(len(x) + 1) / n
        markers = spread_markers(ax.yaxis, shares, shares > 0, owner.number)
        with frame_held(ax):
            [line] = ax.step(np.append(x[:1], x), shares[: 2 * len(x)], where="post", markevery=markers, **owner.look)
        names = {"x_name": f"final_{name}", "y_name": "share_of_seeds", "n": n, "failed": reading.failed.sum()}
        record(line, mark="seed", x=x, y=shares[1:], **names, **owner.columns)
    name_curves(sheet, [owner for owner, _ in found])
    sheet.label(ax, f"final {spoken(name)}{hint}", "share of seeds at or below")
    return sheet.finish(title, legend)


@kind
def paired(
    result: xr.DataTree,
    *,
    ax: Axes | None = None,
    width: Width = None,
    learners: Learners = None,
    baseline: str | None = None,
    variable: str | None = None,
    xscale: Literal["auto", "linear", "asinh"] = "auto",
    title: str | None = None,
    legend: bool = True,
) -> Figure:
    """Each learner's final regret less the `baseline`'s on the same seeds, with the intervals of `oco.compare`.

    The baseline is by default the first learner.
    """
    baseline = (learners or list(nodes(result)))[0] if baseline is None else baseline
    chosen, notes = subset(result, learners and [baseline, *learners]), list[str]()
    rows = first(compare(chosen, baseline, variable=variable).to_dict("records"), notes, what="difference")
    found = {(entry.label, entry.problem): entry for entry in entries(chosen)}
    compared = [found[row["learner"], row["problem"]] for row in rows]
    owners = numbered([owner_of([entry], entry.problem) for entry in compared], result)
    base = [entry for entry in found.values() if entry.label == baseline]
    notes.append(f"Baseline: {owner_of(base, '').caption}.")
    notes += choice_notes(base + compared)
    untils = sorted({x.runs.attrs["tuned_until"] for x in base + compared if "tuned_until" in x.runs.attrs})
    notes += [f"Rounds 1 to {until} served for tuning, and are left out." for until in untils]
    sheet = Sheet(ax, width, notes)
    [ax], name = sheet.panels, rows[0]["variable"]
    captions = [wrapped(owner.caption, 0.4 * sheet.width, small()) for owner in owners]
    heights = np.array([0.5 + len(text.splitlines()) for text in captions])
    places = heights.cumsum() - heights / 2
    sheet.resize(0.6 + 1.25 * small() / 72 * max(heights.sum(), 4))
    hint = set_scale(ax, "x", xscale, [[row["difference"], row["low"], row["high"]] for row in rows], [0])
    ax.axvline(0, color="0.5", linewidth=0.6)
    for owner, row, place in zip(owners, rows, places, strict=True):
        _difference(sheet, ax, owner, row, place)
    ax.set_yticks(places, captions, size=small(), **AS_TEXT)
    ax.set_ylim(heights.sum(), 0)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color="0.9", linewidth=0.5)
    ax.set_axisbelow(True)
    sheet.label(ax, f"final {spoken(name)} \N{MINUS SIGN} baseline's{hint}", "", share=0.7)
    return sheet.finish(title, legend)


def _difference(sheet: Sheet, ax: Axes, owner: Owner, row: dict[str, Any], place: float) -> None:
    if failed := row["failed"] + row["other_failed"]:
        [point] = ax.plot(0.98, place, transform=ax.get_yaxis_transform(), color=owner.look["color"], **CROSS)
        sheet.key("failed runs, so no mean", **CROSS)
    else:
        [point] = ax.plot(row["difference"], place, **owner.look, zorder=3)
    if row["high"] > row["low"]:
        ax.plot([row["low"], row["high"]], [place, place], color=owner.look["color"], marker="|", ms=4, lw=1)
        sheet.key(f"95% simultaneous intervals of the means (Bonferroni; n = {row['n']} paired seeds)", lw=1)
    numbers = {"x": [row["difference"]], "low": row["low"], "high": row["high"], "n": row["n"], "failed": failed}
    record(
        point, mark="difference", x_name=f"final_{row['variable']}", baseline=row["other"], **numbers, **owner.columns
    )
