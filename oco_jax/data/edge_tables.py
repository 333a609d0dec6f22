"""Tables with a row per edge. A row that could be either an edge or the columns' names is refused."""

import re
import reprlib
import unicodedata
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from oco_jax.data.graph import Graph, as_node, can_name_a_node, check_edge_count, folded
from oco_jax.data.header import MAX_TITLE_ROWS, trimmed
from oco_jax.data.numbers import GROUPERS, MISSING, NUMERIC
from oco_jax.data.quotes import bare
from oco_jax.data.table import Table
from oco_jax.data.text import cut_into_cells, numbered_lines, separator_of
from oco_jax.errors import InputError

TAIL = re.compile(r"(node)?(from|source|src|tail|origin|start|init|u)(node)?(id)?|node(1|a)")
HEAD = re.compile(r"(node)?(to|target|dst|dest|destination|head|end|term|v)(node)?(id)?|node(2|b)")
# As pandas and NumPy write a whole number that they hold as a float. 007 stays text.
WHOLE = re.compile(r"(0|-?[1-9]\d{0,17})([.,]00?)?|(-?\d\.\d+e\+\d\d)")
GROUPED = re.compile(rf"[1-9]\d{{0,2}}([., {GROUPERS}]\d{{3}})+")
NAME_THEM = "name the columns of the edges' ends 'from' and 'to'"


def from_text(content: bytes, origin: str, decimal: str | None) -> Graph:
    lines = numbered_lines(content, origin)
    separator = separator_of(lines)
    table = _below_names(cut_into_cells(lines, separator, origin))
    if separator is None:
        table.refuse(table.values == "", "the row has fewer cells than another; quote names that hold spaces")
    return _graph(_with_nodes(table).but(decimal=decimal), doubtful=",." if separator == ";" else ",")


def from_sheet(cells: Table) -> Graph:
    return _graph(_with_nodes(_below_names(cells.holding(np.frompyfunc(str, 1, 1)(cells.values)))))


def from_frame(frame: pd.DataFrame, origin: str = "the frame") -> Graph:
    check_edge_count(origin, len(frame))
    cells = frame.astype(object).where(frame.notna(), "").to_numpy(object)
    table = Table(cells, origin, [str(name) for name in frame.columns])
    return _graph(_unnamed(table) if list(frame.columns) == list(range(frame.shape[1])) else table)


def from_rows(rows: Sequence[Any]) -> Graph:
    check_edge_count("the list of edges", len(rows))
    for number, row in enumerate(rows):
        if not isinstance(row, list | tuple | np.ndarray) or len(row) != len(rows[0]):
            wanted = "every row must be (from, to), or every row (from, to, weight)"
            raise InputError(f"the list of edges, row {number} (from 0): {wanted}, not {reprlib.repr(row)}")
    cells = pd.DataFrame(list(map(list, rows)), dtype=object)
    return _graph(_unnamed(Table(cells.where(cells.notna(), "").to_numpy(object), "the list of edges")))


def _node(cell: str) -> Hashable:
    if not (found := WHOLE.fullmatch(cell)):
        return unicodedata.normalize("NFC", cell)
    return int(found[1]) if found[1] else as_node(float(cell))


def _named(pattern: re.Pattern[str], names: Sequence[str]) -> list[int]:
    return [n for n, name in enumerate(names) if pattern.fullmatch(bare(name))]


def _end_columns(table: Table) -> list[int]:
    tails, heads = _named(TAIL, table.names), _named(HEAD, table.names)
    if len(tails) != 1 or len(heads) != 1:
        found = reprlib.repr([table.names[n] for n in tails + heads] if tails and heads else table.names)
        raise InputError(f"{table.origin}: cannot tell the ends of an edge from the columns {found}; {NAME_THEM}")
    return tails + heads


def _unnamed(table: Table) -> Table:
    width = table.values.shape[1]
    if width not in (2, 3):
        raise InputError(
            f"{table.origin} has {width} column{'s' * (width != 1)}, but an edge without names for its columns is "
            f"(from, to) or (from, to, weight); {NAME_THEM}"
        )
    return Table(table.values, table.origin, ["from", "to", "weight"][:width], table.lines)


def _below_names(table: Table) -> Table:
    """The rows of edges, below any titles and names."""
    rows = [trimmed(row) for row in table.values[:MAX_TITLE_ROWS].tolist()]
    for n, row in enumerate(rows):
        if _named(TAIL, row) and _named(HEAD, row) and not any(map(NUMERIC.fullmatch, row)):
            return _below(table, n, row)
    check_edge_count(table.origin, len(rows))
    table = _unnamed(table.part(np.flatnonzero((table.values != "").any(axis=0)).tolist()))
    first, rest = table.values[0].tolist(), table.values[1:, :2]
    if first == ["0", "1", "2"] or (len(rest) and set(first[:2]).isdisjoint(rest.flat)):  # pandas writes 0, 1, 2
        shown = reprlib.repr(first)
        raise InputError(f"{table.origin}: row {table.lines[0]}, {shown}, may not be an edge; {NAME_THEM}")
    return table


def _below(table: Table, n: int, names: list[str]) -> Table:
    """The rows below row n, which has the names."""
    words = set(filter(None, names))
    if len(words) == 2 and not words.isdisjoint(np.delete(table.values, n, axis=0).flat):
        raise InputError(
            f"{table.origin}: row {table.lines[n]} may be an edge or the columns' names, since a node has such a "
            "name; head the columns with others, such as 'from' and 'to', or 'tail' and 'head'"
        )
    body = Table(table.values[n + 1 :], table.origin, lines=table.lines[n + 1 :])
    check_edge_count(body.origin, len(body.values))
    filled = body.values != ""
    body.refuse(filled & (np.arange(filled.shape[1]) >= len(names)), f"{{}} has no name in row {table.lines[n]}")
    body.refuse(filled & (body.values == table.values[n]).all(axis=1, keepdims=True), "the names are repeated")
    body.names = names
    return body.part([column for column, name in enumerate(names) if name or filled[:, column].any()])


def _with_nodes(table: Table) -> Table:
    ends = _end_columns(table)
    table.values[:, ends] = _nodes(table.part(ends))
    return table


def _nodes(ends: Table) -> np.ndarray:
    """The nodes that the cells name. Two spellings of one node would cut the graph there, so they are refused."""
    nodes = {cell: _node(cell) for cell in ends.values.flat}

    def refuse(cells: set[str], complaint: str) -> None:
        ends.refuse(np.frompyfunc(cells.__contains__, 1, 1)(ends.values).astype(bool), complaint)

    refuse({""}, "the node is missing")
    if any(isinstance(node, int) for node in nodes.values()):
        odd = {cell for cell in nodes if (MISSING.fullmatch(cell) or GROUPED.fullmatch(cell))}
        refuse(odd, "{} is not a plain node number")
    first: dict[str, Hashable] = {}
    respelt = {cell for cell, node in nodes.items() if first.setdefault(folded(node).lstrip("0"), node) != node}
    refuse(respelt, "{} is nearly the name of an earlier node; spell them alike, or clearly apart")
    return np.frompyfunc(nodes.get, 1, 1)(ends.values)


def _graph(table: Table, doubtful: str = ",") -> Graph:
    columns = _end_columns(table)
    ends, others = table.part(columns), table.part([n for n in range(len(table.names)) if n not in columns])
    ends.values = np.frompyfunc(as_node, 1, 1)(ends.values)
    ends.refuse(~np.vectorize(can_name_a_node)(ends.values), "{} cannot name a node")
    ends.refuse(ends.values == "", "the node is missing")
    text = np.frompyfunc(lambda cell: str(cell).strip(), 1, 1)(others.values)
    return Graph(ends.values.tolist(), others.holding(text), doubtful=doubtful)
