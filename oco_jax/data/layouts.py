"""Long tables, which have a row for each date and asset."""

from typing import Any

import numpy as np
import pandas as pd

from oco_jax.data.cells import Cells, as_held
from oco_jax.data.dates import Reading, is_date
from oco_jax.data.numbers import as_numbers, is_word
from oco_jax.data.ordering import DISORDER, dated, is_sortable, ranked, without_repeats
from oco_jax.data.quotes import bare, chosen_quote
from oco_jax.data.table import Table, check_cells, counted

TICKERS, SECURITIES = ("ticker", "symbol"), ("tic", "asset", "stock", "security", "instrument")
CODES = ("permno", "gvkey", "code", "id")
ASSETS = (*TICKERS, *SECURITIES, "expert", *CODES, "name")  # the first that a table has names its assets
NUMBERED_ASSETS = (*TICKERS, "tic", *CODES)  # their cells may be numbers that start with 0


def asset_column(table: Table, clock: int) -> int | None:
    """The column that names each row's asset or expert, if the table is long."""
    names = [bare(name) for name in table.names] or [""] * table.values.shape[1]
    firsts = {n: str(table.values.item(0, n)) for n in range(len(names)) if n != clock}
    found = [n for n, cell in firsts.items() if (is_word(cell) and not is_date(cell)) or names[n] in ASSETS]
    found.sort(key=lambda n: (*ASSETS, names[n]).index(names[n]))
    if not found:
        return None
    name, named = names[found[0]], is_word(firsts[found[0]])
    if name in TICKERS or (named and table.options.market and name in SECURITIES):
        return found[0]
    dates, labels = (_codes(table, n)[0] for n in (clock, found[0]))
    rounds, pairs = dates.max() + 1, len(pd.unique(dates * len(labels) + labels))
    return found[0] if 4 * rounds <= 3 * pairs and labels.max() + 1 < len(labels) else None


def widened(numbers: Table, clock: Table, labels: Table) -> Table:
    """A row for each date, oldest first, and a column for each label, as they first occur. Gaps are NaN."""
    titles = numbers.names or [f"column {n}" for n in range(numbers.values.shape[1])]
    quote = chosen_quote(numbers, titles)
    table = as_numbers(numbers.part([titles.index(quote)]))
    rows, readings, firsts = _rounds(clock)
    codes, distinct = _codes(labels, 0)
    spelt, names = pd.factorize(np.array(["" if pd.isna(x) else str(x).strip() for x in distinct], object))
    columns = codes if len(names) == len(distinct) else spelt[codes]
    if "" in names:
        labels.refuse((names == "")[columns], "the name is missing")
    check_cells(table.origin, (len(firsts), len(names)))
    if not (is_sortable(clock, readings[0]) or str(clock.values.item(0, 0)).removesuffix(".0").isdigit()):
        _refuse_disorder(clock, rows, columns)

    places, values = rows * len(names) + columns, np.full((len(firsts), len(names)), np.nan)
    taken = np.zeros(values.size, bool)
    taken[places] = True
    if np.count_nonzero(taken) < len(places):
        index, both = pd.Index(places), table.holding(Cells([places, table.values[:, 0]]))
        table = without_repeats(both, clock, index.duplicated("first"), index.duplicated("last"))
        places = table.values[:, 0]
    values.reshape(-1)[places] = table.values[:, -1]

    clock = clock.rows(firsts)
    lines = np.array([f"of {cell}" for cell in clock.values[:, 0]], object)
    table = dated(table.but(values=values, names=list(names), lines=lines, form="array"), clock, readings)
    table = table.but(moved="sorted" if (np.diff(firsts) < 0).any() else None)
    return table.noting(f"made a column of {quote!r} for each {labels.title(0)}, from {counted(len(rows), 'row')}")


def _refuse_disorder(clock: Table, rows: np.ndarray, columns: np.ndarray) -> None:
    """Each label's rounds must rise or fall all the way, as those of a wide table do."""
    steps = pd.Series(rows).groupby(columns).diff().to_numpy()
    if (steps < 0).any():
        clock.refuse(min(steps < 0, steps > 0, key=np.sum), DISORDER)


def _codes(table: Table, n: int) -> tuple[np.ndarray, Any]:
    """A number for each cell of a column, and the different cells as they first occur."""
    return pd.factorize(as_held(table.values, n), use_na_sentinel=False)


def _rounds(clock: Table) -> tuple[np.ndarray, list[Reading], np.ndarray]:
    """Each row's round, the ways to read the rounds' dates, and a row of each round."""
    codes, spellings = _codes(clock, 0)
    distinct = np.searchsorted(np.maximum.accumulate(codes), np.arange(len(spellings)))  # each is read once
    ranks, readings = ranked(clock.rows(distinct))
    order = np.unique(ranks, return_index=True)[1]
    readings = [Reading(x.ticks[order], None if x.times is None else x.times[order]) for x in readings]
    return ranks[codes], readings, distinct[order]
