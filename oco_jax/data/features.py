"""Which cells of a file or frame are features. Unlike a market's, no name sets the order, and no row moves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oco_jax.data.dates import COMPACT_DATE, is_date
from oco_jax.data.labels import INDEX_NAMES, counting, holds_labels, whole_numbers
from oco_jax.data.table import Table
from oco_jax.errors import InputError

DATE_NAMES = {"date", "dates", "datetime", "timestamp"}


def default_features(table: Table, target: int) -> list[int]:
    """All other columns, less those that only tell the rows apart. One that may be either is refused."""
    others = [n for n in range(table.values.shape[1]) if n != target]
    features = [n for n in others if not holds_labels(table, n) and not (n == 0 and _is_index(table, n))]
    for n in features:
        cells, name = table.values[:, n], _name(table, n)
        if is_date(str(cells[0])):
            undated = np.array([not is_date(str(cell)) for cell in cells])
            table.chosen([n]).refuse(undated, "{} is not a date, as the cells above it are")
        named = name and name in INDEX_NAMES | DATE_NAMES and whole_numbers(cells)
        dated = all(COMPACT_DATE.fullmatch(str(cell)) for cell in cells)
        if named or dated or (n == 0 and len(features) > 1 and counting(cells)):
            raise InputError(
                f"{table.origin}: column {table.title(n)} may label the rows or be a feature; "
                "delete it, or list the `columns` of features"
            )
    return features


def refuse_unnamed_index(table: Table, asked: Sequence[Any], positions: Sequence[int]) -> None:
    """A position that lands on the rows' numbers was most likely counted without them."""
    for column, n in zip(asked, positions, strict=True):
        if not isinstance(column, str) and _is_index(table, n):
            raise InputError(
                f"{table.origin}: column {table.title(n)}, at position {n}, numbers the rows; "
                "give `target` and `columns` by name"
            )


def _name(table: Table, n: int) -> str | None:
    return table.names[n].strip().lower() if table.names else None


def _is_index(table: Table, n: int) -> bool:
    name, cells = _name(table, n), table.values[:, n]
    return name in INDEX_NAMES and (n == 0 or name != "") and len(set(whole_numbers(cells))) == len(cells)
