"""Telling a date, and the ways to read a column of them."""

import contextlib
import re
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow

from oco_jax.data.cells import as_held
from oco_jax.data.table import Table

DAY_OR_MONTH_FIRST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)")
SHORT_YEAR_FIRST = re.compile(r"(\d\d)[-/.](\d\d)[-/.](\d\d)(?!\d)")
NAMED_MONTH_SHORT_YEAR = re.compile(r"(\d\d?-)?([a-z]{3})-(\d\d)", re.I)  # Excel's 31-Jan-24 and Jan-24
COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
ZONE = re.compile(r"(?<=:\d\d)(\.\d+)? ?[-+]\d\d:?\d\d$")
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
SPELLINGS = (
    DAY_OR_MONTH_FIRST.pattern,
    r"\d{4}([-/]|\.\d\d?\.|-?q)\d",  # 2024-01-31, 2024/01, 2024.01.31, 2024Q1
    r"\d\d?/\d{4}",
    rf"([a-z]{{3,9}}day,? |[a-z]{{3}},? )?([\d.]+(st|nd|rd|th)?[- /]?)?{MONTH}[-/., ]*\d",
    TIME_OF_DAY.pattern,
)
DATE = re.compile(rf"({'|'.join(SPELLINGS)})([-+/.,: \dtz]|[ap]m|utc|gmt|st|nd|rd|th)*", re.I)
COUNT = re.compile(r"-?\d+([.,]\d+)?(e\+\d\d)?")


def is_date(cell: str) -> bool:
    return len(cell) < 60 and bool(DATE.fullmatch(cell))


class Reading(NamedTuple):
    """One way to read a column of dates or counts."""

    ticks: np.ndarray  # floats in the same order, NaN where a cell is unreadable
    times: Any = None  # as datetime64 on the local clock, if the cells name days


def refuse_other_dates(column: Table, other: Table) -> None:
    """Refuse two columns of dates, of equal length, that differ in more than their spelling."""
    ours, theirs = ([_instants(cells) for cells in _spellings(x)] for x in (column, other))
    differing = min((a != b for a in ours for b in theirs), key=np.sum)
    if differing.any():
        there = f"{other.values.item(np.argmax(differing), 0)} in {other.origin}"
        column.refuse(differing, f"{{}} is paired with {there}; to pair the rows all the same, leave out these dates")


def readings_of(clock: Table) -> list[Reading]:
    opening = clock.values[:99, 0]
    if 2 * sum(bool(COUNT.fullmatch(str(cell))) for cell in opening) <= len(opening):
        return list(map(_reading, _spellings(clock)))
    cells = clock.values[:, 0]
    counts = cells if cells.dtype != object else [str(cell).replace(",", ".") for cell in cells]
    ticks = np.asarray(pd.to_numeric(counts, errors="coerce"), float)
    compact = all(COMPACT_DATE.fullmatch(str(cell)) for cell in cells)
    return [Reading(ticks, _days(_instants(list(map(str, cells)))) if compact else None)]


def rival_readings(clock: Table) -> list[Reading]:
    """The reading of 24-01-31 with the year first. It only casts doubt: any dates that were sorted as text fit it."""
    if clock.options.day_first is not None or not SHORT_YEAR_FIRST.match(str(clock.values.item(0, 0))):
        return []
    found = (SHORT_YEAR_FIRST.match(str(cell)) for cell in clock.values[:, 0])
    cells = [f"{_full_year(x[1])}-{x[2]}-{x[3]}{x.string[x.end() :]}" if x and int(x[2]) <= 12 else "" for x in found]
    return [_reading(cells)] if all(cells) else []


def _spellings(clock: Table) -> list[Any]:
    """The cells as text. If the day or the month may come first, both ways, with the year moved to the front."""
    cells, day_first = as_held(clock.values, 0), clock.options.day_first
    cells = cells if pd.api.types.is_string_dtype(cells) else np.array(list(map(str, cells)), object)
    if NAMED_MONTH_SHORT_YEAR.fullmatch(cells[0]):  # pandas would take Jan-24 for a day
        found = map(NAMED_MONTH_SHORT_YEAR.fullmatch, cells.tolist())
        return [[f"{x[1] or '1-'}{x[2]}-{_full_year(x[3])}" if x else "" for x in found]]
    if not DAY_OR_MONTH_FIRST.match(cells[0]):
        return [cells]
    return [[_year_first(cell, way) for cell in cells.tolist()] for way in (False, True) if day_first in (way, None)]


def _year_first(cell: str, day_first: bool) -> str:
    if not (found := DAY_OR_MONTH_FIRST.match(cell)):
        return ""
    month, day, year = found[1 + day_first], found[2 - day_first], _full_year(found[3])
    return f"{year}-{month:0>2}-{day:0>2}{cell[found.end() :]}" if int(month) <= 12 else ""


def _full_year(year: str) -> str:
    return year if len(year) == 4 else f"{19 if int(year) >= 69 else 20}{year}"  # as strptime has it


def _reading(cells: Any) -> Reading:
    instants = local = _instants(cells)
    if ZONE.search(cells[0]):  # midnight in Tokyo is the day before in UTC
        local = _instants([ZONE.sub(r"\1", cell) for cell in cells])
        instants = local if (local == local.astype("datetime64[D]")).all() else instants  # one day on every exchange
    ticks = (instants - instants[np.argmin(np.isnat(instants))]) / np.timedelta64(1, "s")
    return Reading(ticks, None if TIME_OF_DAY.match(cells[0]) else _days(local))


def _instants(cells: Any) -> np.ndarray:
    """In UTC, and NaT where unreadable."""
    with contextlib.suppress(ValueError):  # on plain ISO dates, Arrow is several times quicker
        return np.asarray(pyarrow.array(cells).cast(pyarrow.timestamp("us")))
    cells = np.asarray(cells, object)
    with warnings.catch_warnings(action="ignore"):  # of unknown zones, which leave a cell unread
        found = pd.to_datetime(cells, errors="coerce", utc=True, format="ISO8601", cache=False)
        if (cells[found.isna()] != "").any():
            cells = np.array(["" if DAY_OR_MONTH_FIRST.match(x) else x for x in cells], object)  # pandas would guess
            found = pd.to_datetime(cells, errors="coerce", utc=True, format="mixed")
    return found.tz_localize(None).to_numpy()


def _days(times: np.ndarray) -> Any:
    """The times in the unit that NetCDF's readers use, if all fit it. A date without a year does not."""
    fit = np.datetime64("1678") <= times.min() and times.max() < np.datetime64("2262")
    return times.astype("datetime64[ns]") if fit else None
