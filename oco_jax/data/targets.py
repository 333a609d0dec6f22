"""Targets that come apart from their forecasts or features."""

import contextlib
import os
from typing import Any

from oco_jax.data.sources import finished, opened, two_dimensional
from oco_jax.data.table import Options, Table
from oco_jax.errors import InputError


def load_targets(source: Any, forecasts: Table, header: bool | None) -> Table:
    """One target for each row of `forecasts`, from a vector or a table with one column of numbers."""
    try:
        targets = _lone(source) if isinstance(source, Table) else target_column(source, header, forecasts)
        return _matched(targets, forecasts)
    except InputError:
        if header is None and isinstance(source, str | os.PathLike) and os.path.isfile(source):
            with contextlib.suppress(InputError):  # a first 0 may be pandas' name for a column; the length tells
                return _matched(target_column(source, False, forecasts), forecasts)
        raise


def target_column(source: Any, header: bool | None, like: Table | None = None) -> Table:
    options = (like.options if like else Options())._replace(columns=None, header=header)
    is_series = hasattr(source, "iloc") and source.ndim == 1
    table = opened(source.to_frame("targets") if is_series else source, options)
    if not table.has_cells and table.values.shape in ((size := table.values.size,), (1, size)):  # MATLAB's is a row
        table = table.holding(table.values.reshape(size, 1))
    if two_dimensional(table).has_cells and table.values.shape[1] > 1:  # a lone column is the targets, by any name
        from oco_jax.data.labels import without_labels

        table = without_labels(table, None)
    return finished(_lone(table), options)


def _lone(targets: Table) -> Table:
    if (width := targets.values.shape[1]) > 1:
        titles = ", ".join(map(targets.title, range(min(width, 3)))) + ", ..." * (width > 3)
        raise InputError(f"targets must be one column, beside any dates, but {targets.origin} has the columns {titles}")
    return targets


def _matched(targets: Table, forecasts: Table) -> Table:
    if (rows := len(targets.values)) != (wanted := len(forecasts.values)):
        raise InputError(f"there are {wanted} rows of forecasts, but {rows} targets in {targets.origin}")
    if targets.dates is not None and forecasts.dates is not None:
        from oco_jax.data.dates import refuse_other_dates

        refuse_other_dates(targets.dates, forecasts.dates)
    elif targets.moved != forecasts.moved or targets.moved == "sorted":
        raise InputError(
            f"only one of the forecasts ({forecasts.origin}) and the targets ({targets.origin}) is marked as running "
            "from new to old, or out of order; put the oldest row first in both, or give both their dates"
        )
    return targets
