"""Putting rows in the order of their dates or counts."""

import re

import numpy as np

from oco_jax.data.dates import DAY_OR_MONTH_FIRST, Reading, is_date, readings_of, rival_readings
from oco_jax.data.table import Table, counted

LONG_YEAR = re.compile(r"[^:]*\d{4}")  # before any time of day
IF_YEAR_FIRST = "or, if the year comes first, write it with four digits"
DOUBT = f"the order depends on whether {{}} has the day first; set `day_first` to true or false {IF_YEAR_FIRST}"
UNDATED = f"the dates are in order in several readings; to get them into the result, set `day_first` {IF_YEAR_FIRST}"
DISORDER = (
    "{} is not a date or count that follows the row before; delete rows of units or notes, and put the rounds in "
    "order, or have them sorted: write dates as YYYY-MM-DD, or with four digits of the year and set `day_first`"
)
MOVES = {
    "reversed": "the newest row comes first in the source, and plays last",
    "sorted": "the rows are out of order in the source, and play by date",
}


def in_order(table: Table, clock: Table) -> Table:
    """The rows, oldest first. The `clock` has a date or count for each, and only `is_sortable` ones may be jumbled."""
    verdicts = [(x, sign, _faults(x.ticks, sign)) for x in readings_of(clock) for sign in (1, -1)]
    possible = [(x, sign) for x, sign, faults in verdicts if not faults.any()]
    if not possible:
        if not is_sortable(clock, verdicts[0][0]):
            clock.refuse(min((faults for *_, faults in verdicts), key=np.sum), DISORDER)
        order = np.argsort(verdicts[0][0].ticks, kind="stable")
        return _moved(in_order(table.rows(order), clock.rows(order)), "sorted")
    possible += [(x, sign) for x in rival_readings(clock) for sign in (1, -1) if not _faults(x.ticks, sign).any()]
    reading, sign = possible[0]
    clock.refuse(np.array(any(other != sign and np.ptp(x.ticks) for x, other in possible)), DOUBT)
    table = dated(table, clock, [x for x, _ in possible])
    repeats = reading.ticks[1:] == reading.ticks[:-1]
    table = without_repeats(table, clock, np.append(False, repeats), np.append(repeats, False))
    return table if sign > 0 else _moved(table.rows(slice(None, None, -1)), "reversed")


def _moved(table: Table, how: str) -> Table:
    return table.but(moved=how).noting(MOVES[how])


def is_sortable(clock: Table, reading: Reading) -> bool:
    """Whether the dates leave nothing to guess. Otherwise, rows out of order may be the only sign of a misreading."""
    first = str(clock.values.item(0, 0))
    settled = clock.options.day_first is not None or not DAY_OR_MONTH_FIRST.match(first)
    return reading.times is not None and settled and bool(LONG_YEAR.match(first))


def ranked(clock: Table) -> tuple[np.ndarray, list[Reading]]:
    """Each cell's place among the different dates, which may come in any order, and the ways to read them."""
    every = readings_of(clock)
    clock.refuse(min((np.isnan(x.ticks) for x in every), key=np.sum), "{} is not a date; write YYYY-MM-DD")
    possible = [x for x in every if not np.isnan(x.ticks).any()]
    order = np.argsort(possible[0].ticks)
    possible += [x for x in rival_readings(clock) if not all(_faults(x.ticks[order], sign).any() for sign in (1, -1))]
    ranks = np.array([np.unique(x.ticks, return_inverse=True)[1] for x in possible])
    clock.refuse((ranks != ranks[0]).any(axis=0), DOUBT)
    return ranks[0], possible


def dated(table: Table, clock: Table, readings: list[Reading]) -> Table:
    """The table with its rows' dates. Where the readings differ, none is passed off as the truth."""
    times = readings[0].times
    agree = all(x.times is times or np.array_equal(x.times, times) for x in readings)
    cells = clock if times is not None or is_date(str(clock.values.item(0, 0))) else None
    return table.but(dates=cells, times=times if agree else None).noting(UNDATED, not agree)


def without_repeats(table: Table, clock: Table, later: np.ndarray, earlier: np.ndarray) -> Table:
    """One of the rows that share a date: all but the first are `later`, and all but the last `earlier`."""
    if not later.any():
        return table
    if (rule := clock.options.duplicates) is None:
        rules = ', or set `duplicates` to "first" or "last" to keep that one' * bool(clock.options.market)
        clock.refuse(later, f"{{}} occurs in an earlier row too; give each round one row{rules}")
    kept = table.rows(~(later if rule == "first" else earlier))
    return kept.noting(f"dropped {counted(later.sum(), 'row')} with a repeated date, and kept the {rule}")


def _faults(ticks: np.ndarray, sign: int) -> np.ndarray:
    return np.isnan(ticks) | np.append(False, ticks[1:] < ticks[:-1] if sign > 0 else ticks[1:] > ticks[:-1])
