"""A result's table for the terminal."""

import itertools

import numpy as np
import xarray as xr
from rich import box
from rich.table import Column, Table
from rich.text import Text

from oco_jax.analysis.summary import Entry, entries, estimate

MAX_ROWS = 100


def summary_table(result: xr.DataTree) -> Table:
    """A row per learner and problem, at the learner's best setting. Columns with nothing to say are left out."""
    shown = list(itertools.islice(entries(result), MAX_ROWS + 1))
    rows = [_row(entry) for entry in shown[:MAX_ROWS]]
    notes = [f"Only the first {MAX_ROWS} rows are shown."] * (len(shown) > MAX_ROWS)
    if (seeds := shown[0].runs.sizes["seed"]) > 1:
        notes.append(f"Means over {seeds} seeds, with 95% confidence intervals where seeds differ.")
    notes += ["Best settings are picked in hindsight."] * any(entry.choice for entry in shown)
    notes += [f"{x.label} ran on XLA: {x.reason}." for x in result.children.values() if x.engine == "xla"]
    names = [name for name in rows[0] if any(row[name] for row in rows)]
    table = Table(*(Column(name, overflow="fold") for name in names), box=box.SIMPLE_HEAD, pad_edge=False)
    table.caption, table.caption_justify = Text("\n".join(notes)), "left"
    for row in rows:
        table.add_row(*(Text(row[name]) for name in names))
    return table


def _row(entry: Entry) -> dict[str, str]:
    final = entry.best.isel(round=-1)
    (mean, margin), bound, gap = (estimate(final["regret"]), estimate(final["bound"]).mean, final["gap"].values.max())
    return {
        "learner": entry.label,
        "problem": entry.problem,
        "best setting": entry.setting,
        "final regret": f"{mean:.6g}" + (f" +/- {margin:.2g}" if margin > 0 else "") if np.isfinite(mean) else "failed",
        "bound": f"{bound:.4g}" if np.isfinite(bound) else "none",
        "gap": f"{gap:.0e}" if gap else "",
        "failed runs": entry.failures,
        "engine": entry.runs.attrs["engine"],
    }
