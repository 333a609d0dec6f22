"""Telling titles and column names from data. A row that could be data is never skipped."""

import itertools
from collections.abc import Iterable

import numpy as np

from oco_jax.data.cells import is_blank
from oco_jax.data.dates import is_date
from oco_jax.data.labels import is_label_name
from oco_jax.data.numbers import NUMERIC, is_word
from oco_jax.data.quotes import are_quotes, joined
from oco_jax.data.table import Table, counted
from oco_jax.errors import InputError

MAX_TITLE_ROWS = 100
SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}


def below_header(table: Table, header: bool | None) -> Table:
    """The rows of data, with their columns' names."""
    rows = [trimmed(list(map(str, row))) for row in table.values[:MAX_TITLE_ROWS].tolist()]
    start = _first_data_row(rows, table.origin)
    width = len(trimmed((table.values[start:] != "").any(axis=0).tolist()))
    if header is not False and (names := _quoted_names(rows[:start])) and len(names) >= width:
        body = table.rows(slice(start, None)).but(names=names).part(range(len(names)))
        return _below_titles(body, start - 2 - (len(rows[start - 1]) == 1))
    # A lone cell above a wide table is a title.
    above = rows[start - 1] if start and (width <= 2 or np.count_nonzero(rows[start - 1]) > 1) else []
    if header is False:
        start, above = start - (len(above) == width), []
    elif not above and (header or _is_numeric_header(rows[start:], table)):
        start, above = start + 1, rows[start]
    body = table.rows(slice(start, None)).part(range(max(width, len(above))))
    if not body.values.size:
        raise InputError(f"{table.origin} holds no rows of numbers")
    for row, line in zip(rows[: max(start - 1, 0)], table.lines, strict=False):
        if len(row) == width > 1 and all(row[1:]) and _is_text(row):
            raise InputError(
                f"{table.origin}: row {line} looks like column names, but row {table.lines[start - 1]} below it "
                "holds no numbers; keep one row of names, right above the data"
            )
    body.names = _names(above, table.lines[start - 1], body) if above else []
    return _below_titles(body, start - bool(above))


def _below_titles(body: Table, titles: int) -> Table:
    return body.noting(f"skipped {counted(titles, 'row')} of text above the table", titles)


def tidied(body: Table) -> Table:
    """The rows below the header, less the columns that have no name and hold nothing."""
    last = body.values.item(-1, 0)
    if str(last).casefold().rstrip(":") in SUMMARIES and last not in body.values[:-1, 0]:
        raise InputError(f"{body.origin}, row {body.lines[-1]}: {last!r} seems to sum up the rows above; delete it")
    names = body.names or [""] * body.values.shape[1]
    return body.part(
        [n for n, name in enumerate(names) if name or not all(is_blank(body.values[:k, n]) for k in (1, None))]
    )


def _quoted_names(rows: list[list[str]]) -> list[str]:
    """Names such as "Close / AAPL", if one row has the quotes and another the assets, as yfinance writes them."""
    corner = rows[-1] if rows and len(rows[-1]) == 1 else []  # pandas gives the dates' name a row of its own
    levels = rows[: len(rows) - len(corner)][-2:]
    if len(levels) < 2 or not all(levels[0][1:2]) or not 1 < len(levels[0]) <= len(levels[1]):
        return []
    if sum(are_quotes(list(filter(None, row[1:]))) for row in levels) != 1:
        return []
    upper, lower = levels
    merged: Iterable[str] = itertools.accumulate(
        upper + [""] * (len(lower) - len(upper)), lambda left, cell: cell or left
    )
    names = list(map(joined, zip(merged, lower, strict=True)))
    return names if are_quotes(upper[:1]) or are_quotes(lower[:1]) else [*(corner or [""]), *names[1:]]


def trimmed(row: list[str]) -> list[str]:
    return row[: max((n + 1 for n, cell in enumerate(row) if cell), default=0)]


def _is_text(row: list[str]) -> bool:
    words = row[1:] or row  # a label followed by gaps is data
    return any(map(is_word, words)) and not any(map(NUMERIC.fullmatch, row)) and not is_date(row[0])


def _first_data_row(rows: list[list[str]], origin: str) -> int:
    """The row after the last of the opening rows of text. Notes such as "Days, 250" may stand above that one."""
    start, width = 0, max(map(len, rows[len(rows) // 2 :]), default=0)
    for n, row in enumerate(rows):
        if _is_text(row):
            start = n + 1
        elif len(row) >= width or not is_word(row[0]) or is_date(row[0]):
            break
    if start == len(rows):
        raise InputError(f"{origin} holds no rows of numbers")
    return start


def _is_numeric_header(rows: list[list[str]], table: Table) -> bool:
    """Whether a first row with numbers names the columns, as Tokyo's tickers or pandas' 0, 1, 2 do."""
    top, rest = rows[0], rows[1:]
    counting = [str(n) for n in range(len(top))]
    if not rest or (top[0] and is_word(top[0]) and any(row[0] == top[0] for row in rest)):  # a class, such as "day"
        return False
    if len(top) > 1 and is_label_name(top[0]) and (top[0] or top[1:] == counting[:-1] or is_date(rest[0][0])):
        return True
    if top != counting:
        return False
    if len(rest) >= 3 and not any(cell.isdigit() for row in rest for cell in row):
        return True
    shown = ", ".join(top[:3]) + ", ..." * (len(top) > 3)
    raise InputError(f"{table.origin}: the first row, {shown}, may be names or data; set `header` to say which")


def _names(names: list[str], line: int, body: Table) -> list[str]:
    width, filled = body.values.shape[1], body.values[:, -1] != ""
    first = list(map(str, body.values[:, 0]))
    labelled = is_word(first[0]) or first == [str(n + 1) for n in range(len(first))]
    if len(names) == width - 1 and labelled and filled.all() and not is_label_name(names[0]):
        return ["", *names]  # R leaves out the name of the labels' column
    if len(names) != width:
        raise InputError(
            f"{body.origin}: row {line} has {len(names)} column name{'s' * (len(names) > 1)}, "
            f"but row {body.lines[np.argmax(filled)]} has {width} cells; if it is a title, set `header` to false"
            + ", and if commas mark decimals in a lone column, set `decimal`"
            * (len(names) == 1 and width == 2)
        )
    return names
