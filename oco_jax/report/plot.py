"""Figures of a sweep's result."""

import itertools
import textwrap
from typing import Any

import matplotlib
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from oco_jax.analysis.summary import Entry, entries, estimate
from oco_jax.report.figure import STYLE, Figure, as_text, look

__all__ = ["regret"]

MAX_CURVES = 20
DASHED: Any = {"linestyle": "--", "linewidth": 0.9}
BAND = 0.2  # opacity


def regret(result: xr.DataTree) -> Figure:
    """Mean regret against the round, with its 95% band, and the proven bound dashed.

    A learner with axes is shown at its best setting, picked in hindsight, and a second panel shows its
    final regret against the step size. Other axes, such as `dim`, give a curve per value.

    >>> import oco_jax as oco
    >>> learner = oco.OGD(step_size=oco.geomspace(0.01, 1, 3))
    >>> result = oco.sweep(oco.Game(oco.Rademacher(dim=4)), [learner], horizon=1000, seeds=8)
    >>> len(oco.plot.regret(result).axes)
    2
    """
    shown = list(itertools.islice(entries(result), MAX_CURVES + 1))
    notes = [f"Only the first {MAX_CURVES} curves are shown."] * (len(shown) > MAX_CURVES)
    notes += ["Each setting shown is the learner's best, picked in hindsight on these runs."] * any(
        entry.choice for entry in shown
    )
    shown = shown[:MAX_CURVES]
    swept = _swept_axis(shown)
    with matplotlib.rc_context(STYLE):
        figure = Figure(layout="constrained")
        panels = figure.subplots(1, 2 if swept else 1, squeeze=False)[0]
        keys = _curves(panels[0], shown)
        if swept:
            keys |= _final_regrets(panels[1], shown, swept)
        _legend(figure, shown, keys, notes, width=6.75 if swept else 4.5)
    return figure


def _swept_axis(shown: list[Entry]) -> str | None:
    """The step size if it is swept, or else another of the learners' numeric axes."""
    names = [
        str(name)
        for entry in shown
        for name, values in entry.runs.coords.items()
        if values.dtype.kind in "fi" and values.count() > 1 and values.dims[0] in entry.choice
    ]
    return min(names, key=lambda name: not name.endswith("step_size"), default=None)


def _draw(ax: Axes, x: np.ndarray, values: xr.DataArray, style: dict[str, Any]) -> dict[str, Any]:
    mean, margin = estimate(values)
    ax.plot(x, mean, **style)
    if len(x) == 1 or not np.any(margin > 0):
        return {}
    ax.fill_between(x, mean - margin, mean + margin, color=style["color"], alpha=BAND, linewidth=0)
    return {f"95% confidence band of the mean (n = {values.sizes['seed']} seeds)": Patch(color="k", alpha=BAND, lw=0)}


def _curves(ax: Axes, shown: list[Entry]) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    regrets, bounds, diverged = [], [], []
    for number, entry in enumerate(shown):
        best, rounds = entry.best, entry.runs["round"].values
        style: Any = look(number) | ({"markevery": (0.04 * (number % 5), 0.2)} if len(rounds) > 16 else {})
        if best["failed_at"].any():
            diverged.append((rounds, best["regret"], style))
            continue
        keys |= _draw(ax, rounds, best["regret"], style)
        regrets.append(abs(estimate(best["regret"]).mean).max())
        bound = estimate(best["bound"]).mean
        if np.isfinite(bound).any():
            ax.plot(rounds, bound, color=style["color"], marker="_" if len(rounds) == 1 else "", **DASHED)
            keys["proven bound"] = Line2D([], [], color="k", **DASHED)
            bounds.append(np.nanmax(bound))
    ax.set(xlabel="round", ylabel="mean regret" if shown[0].runs.sizes["seed"] > 1 else "regret")
    ax.set_xlim(left=0)
    if regrets:
        least = min((x for x in regrets if x > 0), default=np.inf)
        knee = least if max(regrets) > 100 * least else max(regrets)
        if max(bounds + regrets) > 8 * knee > 0:
            _compress(ax, knee / 4, max(bounds + regrets))
        ax.set_ylim(ax.get_ylim())  # a curve that goes on to diverge may leave the frame
    low, high = ax.get_ylim() if regrets else (-np.inf, np.inf)
    for rounds, values, style in diverged:
        mean = estimate(values).mean
        shown_rounds = np.cumprod((mean[1:] >= low) & (mean[1:] <= high)).sum() + 2  # up to where it first leaves
        ax.plot(rounds[:shown_rounds], mean[:shown_rounds], **style)
    return keys


def _compress(ax: Axes, knee: float, top: float) -> None:
    """Go over to a log scale beyond `knee`, so that a loose bound or a huge regret does not flatten the curves."""
    ax.set_yscale("asinh", linear_width=knee)
    ax.autoscale_view()
    decades = np.arange(np.floor(np.log10(knee)), np.log10(top) + 1)
    marks = np.outer(10 ** decades[:: len(decades) // 8 + 1], [1, 3] if len(decades) < 6 else [1]).ravel()
    marks, (low, high) = marks[marks >= knee / 2], ax.get_ylim()
    ax.set_yticks([mark for mark in (*-marks, 0, *marks) if low <= mark <= high])
    ax.minorticks_off()
    ax.yaxis.set_major_formatter("{x:g}")
    ax.set_ylabel(f"{ax.get_ylabel()} (asinh scale)")


def _final_regrets(ax: Axes, shown: list[Entry], swept: str) -> dict[str, Any]:
    keys, positions = {}, []
    for number, entry in enumerate(shown):
        along = entry.runs[swept].dims if swept in entry.runs.coords else ()
        if not along:
            level = estimate(entry.best["regret"].isel(round=-1)).mean
            if np.isfinite(level):
                ax.axhline(float(level), color=look(number)["color"], linestyle=":")
                keys[f"learner with no {swept} axis"] = Line2D([], [], color="k", linestyle=":")
            continue
        others = {name: n for name, n in entry.choice.items() if name not in along}
        final = entry.runs.isel(others).isel(round=-1).sortby(swept)
        final = final.isel({along[0]: final[swept].notnull().values})
        positions += (x := final[swept].values).tolist()
        keys |= _draw(ax, x, final["regret"], look(number) | {"markevery": max(len(x) // 16, 1)})
        failed = x[(final["failed_at"] > 0).any("seed").values]
        if len(failed):
            cross: Any = {"marker": "x", "linestyle": "", "clip_on": False}
            ax.plot(
                failed, np.ones(len(failed)), color=look(number)["color"], transform=ax.get_xaxis_transform(), **cross
            )
            keys["setting with failed runs"] = Line2D([], [], color="k", **cross)
    if min(positions) > 0 and max(positions) >= 20 * min(positions):
        ax.set_xscale("log")
    as_text(ax.set_xlabel(swept.replace("_", " ")))
    ax.set_ylabel("mean final regret" if shown[0].runs.sizes["seed"] > 1 else "final regret")
    return keys


def _legend(figure: Figure, shown: list[Entry], keys: dict[str, Any], notes: list[str], width: float) -> None:
    columns, characters = (2, 52) if width > 6 else (1, 70)
    labels = [textwrap.fill(label, characters, max_lines=3) for label in (*map(_caption, shown), *keys)]
    handles = [*(Line2D([], [], **look(number)) for number in range(len(shown))), *keys.values()]
    title = textwrap.fill(" ".join(notes), columns * characters)
    legend = figure.legend(handles, labels, loc="outside lower center", ncols=columns, title=title)
    for text in legend.get_texts():
        as_text(text)
    lines = sum(label.count("\n") + 1 for label in labels) / columns + len(title.splitlines())
    figure.set_size_inches(width, 2.7 + 0.17 * lines)


def _caption(entry: Entry) -> str:
    details = filter(None, (entry.problem, entry.setting, entry.failures and f"{entry.failures} runs failed"))
    return f"{entry.label} ({text})" if (text := "; ".join(details)) else entry.label
