"""A table of numbers, one row per round, from an array or a file."""

import hashlib
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from oco_jax.core.fields import is_traced
from oco_jax.errors import InputError, unknown

MAX_FILE_BYTES = 2**30


@jax.tree_util.register_pytree_node_class
class Table:
    """Checked numbers and where they came from. Only `values` passes through JAX."""

    def __init__(
        self,
        values: Any,
        origin: str = "the array",
        names: Sequence[str] = (),
        lines: Sequence[int] = (),
        file_sha256: str | None = None,
    ) -> None:
        self.values, self.origin, self.file_sha256 = values, origin, file_sha256
        self.names, self.lines = names, lines

    def tree_flatten(self) -> tuple[list[Any], None]:
        return [self.values], None

    @classmethod
    def tree_unflatten(cls, _: None, children: Sequence[Any]) -> "Table":
        return cls(*children)

    def __repr__(self) -> str:
        return f"<{' x '.join(map(str, np.shape(self.values)))} from {self.origin}>"

    def refuse(self, wrong: np.ndarray, complaint: str) -> None:
        """Raise an error that names the first wrong cell, if there is one."""
        if wrong.any():
            row, column = divmod(int(np.argmax(wrong)), wrong.shape[1])
            place = f"row {self.lines[row]}" if len(self.lines) else f"row {row} (from 0)"
            name = repr(self.names[column]) if len(self.names) else f"{column} (from 0)"
            raise InputError(f"{self.origin}, {place}, column {name}: {complaint}")


def load_table(source: Any, columns: Sequence[int | str] | None = None, header: bool | None = None) -> Table:
    """The table in an array, a pandas frame, or a .mat, .npy or text file, with every cell finite."""
    if isinstance(source, Table):
        return source
    if is_traced(source):
        values = jax.numpy.asarray(source, float)
        return Table(values if columns is None else values[:, positions(columns, (), values.shape[1])])
    table = _from_file(Path(source), columns, header) if isinstance(source, str | os.PathLike) else None
    table = table or _from_array(source, "the array", columns)
    table.refuse(np.isnan(table.values), "the value is missing (empty or NaN)")
    table.refuse(np.isinf(table.values), "the value is infinite")
    return table


def positions(columns: Sequence[int | str] | None, names: Sequence[str], width: int) -> list[int]:
    """Where the chosen columns are, given by name or by position from 0."""
    if columns is None:
        return list(range(width))
    if not isinstance(columns, list | tuple | range | np.ndarray) or not len(columns):
        raise InputError(f"columns must be a list of names or of positions from 0, not {columns!r}")
    found = []
    for column in columns:
        if isinstance(column, str):
            same = [n for n, name in enumerate(names) if name == column]
            same = same or [n for n, name in enumerate(names) if name.casefold() == column.strip().casefold()]
            if len(same) != 1:
                raise (
                    InputError(f"several columns are named {column!r}") if same else unknown("column", column, names)
                )
            found += same
        elif isinstance(column, int | np.integer) and not isinstance(column, bool) and 0 <= column < width:
            found.append(int(column))
        else:
            raise InputError(f"columns: {column!r} is not a position from 0 to {width - 1}")
    return found


def _from_array(source: Any, origin: str, columns: Sequence[int | str] | None) -> Table:
    names = [str(name) for name in getattr(source, "columns", ())]
    try:
        array = np.asarray(source)
        if array.ndim != 2 or not array.size or array.dtype.kind not in "fiubO":
            raise ValueError(f"it has shape {array.shape} and type {array.dtype}")
        chosen = positions(columns, names, array.shape[1])
        values = np.ascontiguousarray(array[:, chosen], np.float64)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{origin} must be a table of numbers with one row per round: {error}") from None
    return Table(values, origin, [names[n] for n in chosen] if names else ())


def _from_file(path: Path, columns: Sequence[int | str] | None, header: bool | None) -> Table:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GiB")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if path.suffix.lower() in (".mat", ".npy"):
        table = _from_array(_binary(path, io.BytesIO(content)), str(path), columns)
    else:
        from oco_jax.data.text import read_text  # pandas is slow to import

        table = read_text(content, str(path), columns, header)
    table.file_sha256 = hashlib.sha256(content).hexdigest()
    return table


def _binary(path: Path, content: io.BytesIO) -> Any:
    from scipy.io import loadmat

    try:
        if path.suffix.lower() == ".npy":
            return np.load(content)
        variables = {name: x for name, x in loadmat(content).items() if isinstance(x, np.ndarray)}
    except Exception as error:  # both readers raise many kinds on damaged bytes
        raise InputError(f"cannot read {path}: {error}") from None
    tables = [name for name, x in variables.items() if x.dtype.kind in "fiub" and x.size > 1]
    if "data" not in tables and len(tables) != 1:
        raise InputError(f"{path} must hold one table, or one named 'data', but it holds {tables or 'none'}")
    return variables["data" if "data" in tables else tables[0]]
