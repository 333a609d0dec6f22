"""Finding the numbers in a CSV file or its kin. What could be read in two ways is refused."""

import io
import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from oco_jax.data.table import Table, positions
from oco_jax.errors import InputError

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"}
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d[\d.,]*|[.,]\d+|inf(inity)?)(e[-+]?\d+)?", re.IGNORECASE)
DATE = re.compile(r"\d{1,4}[-/. ]+(\d{1,2}|[a-z]{3,9})[-/., ]+\d{1,4}\b|[a-z]{3,9}\.? \d{1,2},? \d{4}", re.I)
LABEL_NAMES = {"", "unnamed: 0", "index", "id", "row", "round", "date", "day", "time", "timestamp", "datetime"}


def read_text(content: bytes, origin: str, columns: Sequence[int | str] | None, header: bool | None) -> Table:
    """Skips empty rows, titles and a first column of dates or row labels; dates play oldest first."""
    cells = _cells(content, origin)
    names, body = _split_header(cells, origin, header)
    if _has_labels(names, body):
        body = _oldest_first(body, origin).iloc[:, 1:]
        names = names[1:]
    elif columns is None and len(body) >= 8 and body.shape[1] > 1 and _counts(body.iloc[:, 0].tolist()):
        raise InputError(
            f"{origin}: the first column counts the rows; name it 'index' to skip it, or list the `columns` to use"
        )
    if body.empty:
        raise InputError(f"{origin} holds no numbers")
    chosen = positions(columns, names, body.shape[1])
    table = Table(None, origin, [names[n] for n in chosen] if names else (), body.index.tolist())
    table.values = _numbers(body.iloc[:, chosen].to_numpy(object), table)
    return table


def _cells(content: bytes, origin: str) -> pd.DataFrame:
    """The cells that hold anything, as text, indexed by row number."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{origin} is not UTF-8 text; save it as CSV UTF-8") from None
    lines = [re.sub(r'"[^"]*"', "x", line) for line in text.splitlines() if line.strip()]
    if not lines or "\0" in text:
        raise InputError(f"{origin} is not UTF-8 text; save it as CSV UTF-8" if lines else f"{origin} is empty")
    common = (mark for mark in "\t;|," if 2 * sum(mark in line for line in lines[-50:]) > len(lines[-50:]))
    separator = next(common, None)
    width = max(len(line.split(separator)) for line in lines)
    try:
        cells = pd.read_csv(
            io.StringIO(text), sep=separator or r"\s+", header=None, names=range(width), dtype=str,
            na_filter=False, skip_blank_lines=False, skipinitialspace=True, index_col=False,
        )  # fmt: skip
    except pd.errors.ParserError as error:
        raise InputError(f"{origin} is not a table: {error}") from None
    cells = cells.fillna("").apply(lambda column: column.str.strip()).set_axis(cells.index + 1)
    return cells[(cells != "").any(axis=1) & ~cells[0].str.match(r"#(?!N/A)")]


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell)) and not DATE.match(cell)


def _is_data(row: list[str]) -> bool:
    """Whether most cells are numbers or gaps, a label in the first cell aside."""
    cells = row[1:] if any(row[1:]) and not _is_number(row[0]) else row
    filled = [cell for cell in cells if cell]
    dated = bool(DATE.fullmatch(row[0]))
    return dated or 2 * sum(_is_number(cell) or cell.lower() in MISSING for cell in filled) >= len(filled)


def _counts(cells: list[str]) -> bool:
    return any(cells == [str(n) for n in range(first, first + len(cells))] for first in (0, 1))


def _split_header(cells: pd.DataFrame, origin: str, header: bool | None) -> tuple[list[str], pd.DataFrame]:
    rows = cells.head(100).to_numpy().tolist()
    width = max((n + 1 for row in rows[len(rows) // 2 :] for n, cell in enumerate(row) if cell), default=0)
    # A title is text that fills under half of a row, or stands above other text.
    first = next((n for n, row in enumerate(rows) if _is_data(row) and not _is_title(row, width)), None)
    if first is None:
        raise InputError(f"{origin} holds no rows of numbers")
    above = first > 0 and not _is_title(rows[first - 1], width)
    if header is None:
        header = above or _is_numeric_header([row[:width] for row in rows[first:]], origin)
    elif above and not header:
        first -= 1
    start = first + (header and not above)
    body, names = cells.iloc[start:], rows[start - 1] if header else []
    if names and body.shape[1] > 1 and not names[width - 1] and all(names[: width - 1]):
        if any(_is_number(row[0]) for row in rows[start:]) and not _counts([row[0] for row in rows[start:]]):
            raise InputError(f"{origin}: the header names {width - 1} columns, but the rows have {width}")
        names = ["", *names[:-1]]  # R leaves out the name of the labels' column
    used = [n for n in range(body.shape[1]) if (body[n] != "").any() or (names and names[n] and n < width)]
    used += [n for n in range(width, len(names)) if names[n] and n not in used]
    return [names[n] for n in used] if names else [], body[used]


def _is_title(row: list[str], width: int) -> bool:
    filled = [cell for cell in row if cell]
    is_text = not any(_is_number(cell) or cell.lower() in MISSING or DATE.fullmatch(cell) for cell in filled[:1])
    return is_text and bool(row[0]) and 2 * len(filled) < width + (width > 2 and len(filled) == 1)


def _is_numeric_header(rows: list[list[str]], origin: str) -> bool:
    """Whether a first row that looks like data names the columns, as tickers or pandas' 0, 1, 2 do."""
    top, rest = rows[0], rows[1:]
    if len(top) < 2 or not rest:
        return False
    if top[0].lower() in LABEL_NAMES - {""} or (not top[0] and _counts([row[0] for row in rest])):
        return True
    if DATE.match(rest[0][0]) and not DATE.match(top[0]):
        return True
    if top != [str(n) for n in range(len(top))]:
        return False
    if len(rest) >= 3 and not any(cell.isdigit() for row in rest for cell in row):
        return True
    raise InputError(f"{origin}: the first row, {', '.join(top)}, may be names or data; set `header` to say which")


def _has_labels(names: list[str], body: pd.DataFrame) -> bool:
    if body.shape[1] < 2:
        return False
    first = body.iloc[:100, 0].tolist()
    words = sum(not _is_number(cell) and cell.lower() not in MISSING for cell in first)
    return 2 * words > len(first) or bool(names and names[0].lower() in LABEL_NAMES)


def _oldest_first(body: pd.DataFrame, origin: str) -> pd.DataFrame:
    labels = body.iloc[:, 0]
    dated = labels.str.match(DATE) | labels.str.fullmatch(r"(19|20)\d{6}")
    if 2 * dated.sum() <= len(labels):
        return body
    orders, faults = set(), []
    for day_first in (False, True):
        with warnings.catch_warnings(action="ignore"):  # pandas warns when it has to guess the spelling
            dates = pd.to_datetime(labels, dayfirst=day_first, errors="coerce", utc=True)
        steps = np.sign(dates.diff().dt.total_seconds().to_numpy()[1:])
        direction = -1 if np.nansum(steps) < 0 else 1
        wrong = dates.isna().to_numpy() | np.append(False, steps != direction)
        orders |= set() if wrong.any() else {direction}
        faults.append(np.argmax(wrong))
        if labels.str.match(r"\d{4}").any():  # a leading year is always followed by the month
            break
    if len(orders) == 2:
        raise InputError(f"{origin}: the order of the dates depends on whether days come first; write YYYY-MM-DD")
    if not orders:
        row = labels.index[max(faults)]
        raise InputError(f"{origin}, row {row}: {labels[row]!r} is not a date that follows the row before")
    return body.iloc[:: orders.pop()]


def _numbers(cells: np.ndarray, table: Table) -> np.ndarray:
    flat = pd.Series(cells.ravel(), dtype=str).str.replace("\N{MINUS SIGN}", "-")
    flat = flat.mask(flat.str.lower().isin(MISSING), "nan")
    commas = flat.str.contains(",", regex=False)
    if commas.any() and not flat.str.contains(".", regex=False).any():
        if flat[commas].str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
            doubt = "the comma may mark decimals or thousands; write a point for decimals and nothing for thousands"
            table.refuse(commas.to_numpy().reshape(cells.shape), doubt)
        flat = flat.str.replace(",", ".")
    wrong = (pd.to_numeric(flat, errors="coerce").isna() & (flat != "nan")).to_numpy()
    table.refuse(wrong.reshape(cells.shape), f"{cells.flat[np.argmax(wrong)]!r} is not a plain number")
    return flat.to_numpy(object).astype(np.float64).reshape(cells.shape)  # unlike to_numeric, rounds correctly
