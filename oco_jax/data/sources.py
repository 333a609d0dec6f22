"""From an array, a pandas frame or a file to a checked table. pandas and SciPy load late, being slow to import."""

import hashlib
import io
import os
from pathlib import Path
from typing import Any

import jax
import numpy as np

from oco_jax.core.fields import is_traced
from oco_jax.data.files import read_file
from oco_jax.data.table import Columns, Table
from oco_jax.errors import InputError

MAX_BINARY_BYTES = 2**30
MAX_TEXT_BYTES = 2**27  # every cell is a Python string for a while
ARCHIVES = {".gz", ".bz2", ".xz", ".zst", ".zip", ".7z", ".tar", ".tgz"}
OTHER_FORMATS = {".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".feather", ".npz", ".h5", ".nc", ".pkl", ".json"}


def load_table(source: Any, columns: Columns = None, header: bool | None = None) -> Table:
    """The table in an array, a pandas frame, or a .mat, .npy or text file, with every cell finite."""
    if isinstance(source, Table):
        if columns is not None and source.columns not in (None, list(columns)):
            raise InputError(f"{source.origin} is already loaded; to choose other `columns`, give the data again")
        return source
    if is_traced(source):
        return _two_dimensional(jax.numpy.asarray(source, float), "the array").chosen(columns)
    if isinstance(source, str | os.PathLike):
        table = _from_file(Path(source), columns, header)
    elif hasattr(source, "iloc") and source.ndim == 2:
        from oco_jax.data.frames import read_frame

        table = read_frame(source, columns)
    else:
        table = _from_array(source, "the array").chosen(columns)
    table.values, table.columns = np.ascontiguousarray(table.values), [] if columns is None else list(columns)
    table.refuse(np.isnan(table.values), "the value is missing (empty or NaN)")
    table.refuse(np.isinf(table.values), "the value is infinite")
    return table


def _two_dimensional(array: Any, origin: str) -> Table:
    if array.ndim != 2 or not array.size:
        raise InputError(f"{origin} must be a table with one row per round, but its shape is {array.shape}")
    return Table(array, origin)


def _from_array(source: Any, origin: str) -> Table:
    try:
        array = np.ma.asarray(source)
        if array.dtype.kind not in "fiubO":
            raise TypeError(f"its type is {array.dtype}")
        values = np.ma.filled(array.astype(np.float64), np.nan)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{origin} must be a table of numbers, with rows of equal length: {error}") from None
    return _two_dimensional(np.asarray(values), origin)


def _from_file(path: Path, columns: Columns, header: bool | None) -> Table:
    suffix = path.suffix.lower()
    if suffix in ARCHIVES | OTHER_FORMATS:
        advice = "unpack it first" if suffix in ARCHIVES else "save the table as CSV or .npy"
        raise InputError(f"{path}: {suffix} files are not read; {advice}")
    if suffix in (".mat", ".npy"):
        content = read_file(path, MAX_BINARY_BYTES)
        table = _from_array(_unpacked(path, io.BytesIO(content)), str(path)).chosen(columns)
    else:
        from oco_jax.data.text import read_text

        content = read_file(path, MAX_TEXT_BYTES)
        table = read_text(content, str(path), columns, header)
    table.file_sha256 = hashlib.sha256(content).hexdigest()
    return table


def _unpacked(path: Path, content: io.BytesIO) -> Any:
    from scipy.io import loadmat

    try:
        if path.suffix.lower() == ".npy":
            return np.lib.format.read_array(content)
        variables = {name: x for name, x in loadmat(content).items() if isinstance(x, np.ndarray)}
    except NotImplementedError:
        raise InputError(f"{path} is in MATLAB's v7.3 format; save it with -v7") from None
    except Exception as error:  # both readers raise many kinds on damaged bytes
        raise InputError(f"cannot read {path} as a {path.suffix} file of numbers: {error}") from None
    tables = [name for name, x in variables.items() if x.dtype.kind in "fiub" and x.size > 1]
    if "data" not in tables and len(tables) != 1:
        raise InputError(f"{path} must hold one table, or one named 'data', but it holds {tables or 'none'}")
    return variables["data" if "data" in tables else tables[0]]
