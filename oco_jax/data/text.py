"""Cutting a CSV file or its kin into cells."""

import contextlib
import io
import re
from pathlib import Path

import numpy as np

from oco_jax.data.bulk import read_frame, read_on
from oco_jax.data.files import decoded
from oco_jax.data.header import below_header, tidied
from oco_jax.data.table import Options, Table, counted
from oco_jax.errors import InputError

SEPARATORS = "\t;|,"  # the comma is last, because it also marks decimals
MAX_COLUMNS = 100_000
MAX_LINES = 10**7
COMMENT = re.compile(r"#(#| |$)|```")
LONE = re.compile(r"-?\d+(,\d+(e[-+]?\d+)?)?", re.I)
OPENING_BYTES, OPENING_LINES = 2**14, 8  # the opening is at least this long, in both
NOT_UTF8 = 'save it as UTF-8, or set `encoding`, such as to "cp1252" or "utf-16"'


def text_cells(content: bytes, origin: str, options: Options, path: Path | None = None) -> Table:
    """The rows of data under their columns' names. Given the `path` of the content, pandas can use several threads.

    The rules for cells take a microsecond each. So in a long file they judge only the opening, and pandas reads on.
    """
    ends, table = _line_ends(content, origin), None
    if (last := max(int(np.searchsorted(ends, OPENING_BYTES)), OPENING_LINES)) < len(ends) - 1:
        with contextlib.suppress(InputError):  # the whole file may settle what its opening leaves in doubt
            table = read_on(content, path, ends, *_as_text(content[: ends[last]], origin, options))
    table = table or _as_text(content, origin, options)[0]
    if not (table.names or options.decimal) and _may_be_one_column(content[-(2**14) :], len(table.lines)):
        raise InputError(
            f'{origin} may be one column with decimal commas, or two of whole numbers; set `decimal` to "," for one '
            'column or "." for two, or put names above them'
        )
    skipped = table.lines[-1] - table.lines[0] + 1 - len(table.lines)
    return tidied(table).noting(f"skipped {counted(skipped, 'empty or comment line')} among the rows", skipped)


def _may_be_one_column(ending: bytes, rows: int) -> bool:
    """Whether the last lines are like 0,25. Pairs of only 0 and 1 are losses or labels."""
    lines = ending.decode("utf-8-sig", "ignore").splitlines()
    lines = [line.strip() for line in lines if line.strip() and not COMMENT.match(line)][-min(rows, 500) :]
    return all(map(LONE.fullmatch, lines)) and any(
        "," in line and not re.fullmatch("[01],[01]", line) for line in lines
    )


def _line_ends(content: bytes, origin: str) -> np.ndarray:
    raw, found, count = np.frombuffer(content, np.uint8), [], 0
    for start in range(0, len(raw), 2**18):  # in pieces that stay in the cache
        found.append(start + np.flatnonzero(raw[start : start + 2**18] == ord("\n")))
        if (count := count + len(found[-1])) > MAX_LINES:
            raise InputError(f"{origin} is over the limit of {MAX_LINES:,} lines")
    return np.concatenate([*found, np.full(int(not content.endswith(b"\n")), len(raw))])


def _as_text(content: bytes, origin: str, options: Options) -> tuple[Table, int]:
    """The rows of data with every cell as text, and the width of the widest line."""
    lines = numbered_lines(content, origin, NOT_UTF8)
    separator = separator_of(lines)
    if separator == options.decimal == "," and b'"' not in content:
        separator = None
    cells = cut_into_cells(lines, separator, origin).but(form="text", separator=separator, decimal=options.decimal)
    table = below_header(cells, options.header)
    if separator is None:
        table.refuse(table.values == "", "the row has fewer cells than another, or than the words above the data")
    return table, cells.values.shape[1]


def numbered_lines(content: bytes, origin: str, advice: str = "save it as UTF-8") -> dict[int, str]:
    """The lines by number from 1, less comments and blank ones."""
    text = decoded(content, origin, advice=advice)
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{origin} is over the limit of {MAX_LINES:,} lines")
    lines = {n: line for n, line in enumerate(text.split("\n"), 1) if line.strip() and not COMMENT.match(line)}
    if not lines:
        raise InputError(f"{origin} is empty")
    return lines


def separator_of(lines: dict[int, str]) -> str | None:
    """The mark that half or more of the last lines hold outside quotes, or None for spaces."""
    sample = [re.sub(r'"[^"]*"', "x", line).strip() for line in list(lines.values())[-50:]]
    return next((mark for mark in SEPARATORS if 2 * sum(mark in line for line in sample) >= len(sample)), None)


def cut_into_cells(lines: dict[int, str], separator: str | None, origin: str) -> Table:
    """The rows that hold anything, as text."""
    text, widths = "\n".join(lines.values()), {n: len(line.split(separator, MAX_COLUMNS)) for n, line in lines.items()}
    widest = max(widths, key=widths.__getitem__)
    if widths[widest] > MAX_COLUMNS:
        raise InputError(f"{origin}, row {widest}: it is over the limit of {MAX_COLUMNS:,} cells; use a .npy file")
    if len(lines) * widths[widest] > 4 * len(text) + 10_000:  # padding every row to it would take quadratic memory
        raise InputError(f"{origin}, row {widest}: it has {widths[widest]:,} cells, far more than the other rows")
    as_text = {"dtype": object, "na_filter": False, "skip_blank_lines": False, "low_memory": False}
    frame = read_frame(io.StringIO(text), separator, widths[widest], skipinitialspace=True, **as_text)
    if len(frame) != len(lines):
        row = next((n for n, line in lines.items() if line.count('"') % 2), widest)
        raise InputError(f"{origin}, row {row}: a quote does not close on its line")
    cells = np.frompyfunc(str.strip, 1, 1)(frame.to_numpy())
    used = (cells != "").any(axis=1)
    return Table(cells[used], origin, lines=np.array(list(lines))[used])
