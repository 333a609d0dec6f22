"""Finding the numbers in a pandas frame, by the rules for a file."""

import numpy as np
import pandas as pd

from oco_jax.data.dates import is_date
from oco_jax.data.labels import is_time_name, without_labels
from oco_jax.data.numbers import parsed
from oco_jax.data.table import Columns, Table
from oco_jax.errors import InputError


def read_frame(frame: pd.DataFrame, columns: Columns) -> Table:
    if frame.empty:
        raise InputError("the frame is empty")
    if frame.index.nlevels > 1:
        raise InputError("the frame's index has several levels; unstack it, so that each round is one row")
    cells, names = frame.to_numpy(object), [str(name) for name in frame.columns]
    if is_date(str(frame.index[0])) or isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        cells, names = np.column_stack([frame.index.astype(str), cells]), ["date", *names]
    elif is_time_name(str(frame.index.name)):
        cells, names = np.column_stack([frame.index.astype(object), cells]), [frame.index.name, *names]
    lines = [f"{n} (from 0)" for n in range(len(frame))]
    table = without_labels(Table(cells, "the frame", names, lines), columns)
    try:
        return table.holding(table.values.astype(np.float64))
    except (TypeError, ValueError):
        return parsed(table.holding(np.frompyfunc(lambda cell: str(cell).strip(), 1, 1)(table.values)))
