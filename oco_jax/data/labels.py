"""Columns that label the rounds: they set the order, and are never played."""

import re

import numpy as np

from oco_jax.data.dates import COMPACT_DATE, TIME_OF_DAY, is_date
from oco_jax.data.layouts import asset_column, widened
from oco_jax.data.numbers import is_word
from oco_jax.data.ordering import in_order
from oco_jax.data.quotes import one_quote
from oco_jax.data.table import Columns, Table
from oco_jax.errors import InputError

TIME_NAMES = {
    "date",
    "dates",
    "datetime",
    "timestamp",
    "time",
    "round",
    "step",
    "period",
    "day",
    "week",
    "month",
    "year",
}
INDEX_NAMES = {"", "#", "unnamed: 0", "index", "id", "row"}
TRUTHS = {"true", "false", "yes", "no"}
YEAR = re.compile(r"\b(19|20)\d\d\b")
# 202401 and its longer forms, or a Unix time in seconds or a finer unit.
STAMP = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(\d\d){0,4}([.,]0+)?|1\d{9}(\d{3}){0,3}([.,]\d+)?")


def is_time_name(name: str) -> bool:
    return name.strip().lower() in TIME_NAMES


def is_label_name(name: str) -> bool:
    return name.strip().lower() in TIME_NAMES | INDEX_NAMES


def without_labels(table: Table, columns: Columns) -> Table:
    """The chosen columns among those that are not labels, oldest row first."""
    if sum(map(is_date, table.names)) > max(len(table.names) / 2, 1):
        raise InputError(f"{table.origin} has a column per date; transpose it, so that each round is a row")
    clock = _clock(table)
    asset = None if clock is None else asset_column(table, clock)
    if clock is not None and asset is not None and not (table.names and is_time_name(table.names[asset])):
        return widened(_numbers(table, clock, asset), _moments(table, clock), table.part([asset])).chosen(columns)
    numbers = _numbers(table, clock)
    if clock is not None:
        numbers = in_order(numbers, _moments(table, clock))
    elif _is_label(table, 0) and counting(table.values[:, 0]) < 0:
        raise InputError(
            f"{table.origin}: the index in the first column runs backwards; "
            "name it 'round' to play the last row first, or delete it to play from the top"
        )
    numbers = one_quote(numbers) if table.options.market else numbers
    if columns is None:
        _refuse_likely_labels(numbers, has_clock=clock is not None)
    return numbers.chosen(columns)


def _numbers(table: Table, *used: int | None) -> Table:
    """The columns that hold no labels, and are not `used` to arrange the rows."""
    others = table.part([n for n in range(table.values.shape[1]) if n not in used])
    labels = [
        _is_label(table, n) or _holds_remarks(table.values[:, n]) for n in range(table.values.shape[1]) if n not in used
    ]
    if all(labels):
        raise InputError(f"{table.origin} holds dates or labels, but no column of numbers")
    return others.without(np.flatnonzero(labels).tolist(), "of labels or remarks")


def _clock(table: Table) -> int | None:
    """The column that sets the order: the first with dates, or else the first with a name such as 'round'."""
    ends = [[str(table.values.item(row, n)) for row in (0, -1)] for n in range(table.values.shape[1])]
    dated = [n for n, pair in enumerate(ends) if any(map(is_date, pair)) or all(map(_may_be_date, pair))]
    named = (n for n, name in enumerate(table.names) if is_time_name(name))
    return min(dated, key=lambda n: bool(TIME_OF_DAY.match(ends[n][0])), default=next(named, None))


def _moments(table: Table, clock: int) -> Table:
    """The clock's column, with the times of day if these have a column of their own."""
    firsts, column = [str(table.values.item(0, n)) for n in range(table.values.shape[1])], table.part([clock])
    hours = next((n for n, cell in enumerate(firsts) if TIME_OF_DAY.match(cell) and is_date(cell)), None)
    if hours is None or ":" in firsts[clock] or not (is_date(firsts[clock]) or _may_be_date(firsts[clock])):
        return column
    pairs = zip(table.values[:, clock], table.values[:, hours], strict=True)
    return column.holding(np.array([[f"{day} {time}"] for day, time in pairs], object))


def _may_be_date(cell: str) -> bool:
    # Any text with a year counts, so that a spelling which cannot be put in order is refused.
    return bool(COMPACT_DATE.fullmatch(cell) or (YEAR.search(cell) and is_word(cell)))


def holds_labels(table: Table, n: int) -> bool:
    """Whether a column holds dates, or is the first and has a word for each row."""
    cells = table.values[:, n]
    if all(is_date(str(cell)) for cell in cells):
        return True
    if n == 0 and all(isinstance(cell, str) and cell[:1].isalpha() and is_word(cell) for cell in cells):
        return len(set(cells)) == len(cells)
    return False


def _holds_remarks(cells: np.ndarray) -> bool:
    """Whether a column has words, and nothing that could stand for a number or a spreadsheet's error."""
    if cells.dtype != object or any(re.search(r"\d|^#", str(cell)) for cell in cells):
        return False
    texts = {str(cell).strip().casefold() for cell in cells}
    return any(map(is_word, texts)) and texts.isdisjoint(TRUTHS)


def _is_label(table: Table, n: int) -> bool:
    """Whether a column holds labels, or a whole number for each row under a name such as 'index'."""
    cells, name = table.values[:, n], table.names[n] if table.names else None
    named = name is not None and is_label_name(name) and (n == 0 or name != "")
    return holds_labels(table, n) or (named and (bool(counting(cells)) or len(set(whole_numbers(cells))) == len(cells)))


def _refuse_likely_labels(table: Table, has_clock: bool) -> None:
    advice = "delete it, or list the `columns` to play"
    if name := next(filter(is_time_name, table.names), None):
        raise InputError(f"{table.origin}: the column {name!r} seems to label the rows; {advice}")
    if table.values.shape[1] == 1:
        return
    if counting(table.values[:, 0]):
        column = f"the column {table.names[0]!r}" if table.names else "the first column"
        raise InputError(f"{table.origin}: {column} seems to count the rows; name it 'round', {advice}")
    doubtful = [all(STAMP.fullmatch(str(cell)) for cell in table.values[:, n]) for n in range(table.values.shape[1])]
    if all(doubtful):  # then that is just the size of the data
        return
    doubtful[0] |= not has_clock and _may_be_serial(table.values[:, 0])
    if any(doubtful):
        n = doubtful.index(True)
        raise InputError(
            f"{table.origin}: column {table.title(n)} may hold dates, such as {table.values.item(0, n)}; "
            f"name it 'date', {advice}"
        )


def _may_be_serial(cells: np.ndarray) -> bool:
    """Whether whole numbers that are as large as years, or as Excel's days, rise or fall all the way."""
    steps = np.diff(numbers := _whole(cells))
    return bool(steps.any() and numbers.min() >= 1900 and ((steps >= 0).all() or (steps <= 0).all()))


def whole_numbers(cells: np.ndarray) -> list[int]:
    """The cells as integers, or nothing if one of them is not. np.savetxt writes 1 as 1.000e+00."""
    return list(map(int, _whole(cells).tolist()))


def _whole(cells: np.ndarray) -> np.ndarray:
    try:
        numbers = np.array([str(cell).replace(",", ".") for cell in cells] if cells.dtype == object else cells, float)
    except ValueError:
        return np.empty(0)
    return numbers if (np.isfinite(numbers) & (numbers == np.rint(numbers))).all() else np.empty(0)


def counting(cells: np.ndarray) -> int:
    """1 or -1 if the cells count up or down: by ones, or by whole steps for longer than data does by chance."""
    steps = np.diff(_whole(cells))
    for sign in (1, -1):
        if (len(steps) >= 3 and (sign * steps == 1).all()) or (len(steps) >= 20 and (sign * steps > 0).all()):
            return sign
    return 0
