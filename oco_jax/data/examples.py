"""Tables of examples, with the features first and the target last."""

from typing import Any

import numpy as np

from oco_jax.core.fields import MAX_DIM
from oco_jax.data.classes import without_words
from oco_jax.data.libsvm import with_targets
from oco_jax.data.scaling import scaled, scaled_entries
from oco_jax.data.sources import finished, opened, two_dimensional
from oco_jax.data.sparse import SparseExamples, SparseRows
from oco_jax.data.table import Options, Table
from oco_jax.data.targets import target_column
from oco_jax.errors import InputError
from oco_jax.solvers.convex import EXACT_NEWTON_DIM

DENSE_CELLS = 2**25  # 256 MiB
MAX_ENTRIES = 2**30  # they are counted in 32 bits


def load_examples(source: Any, options: Options) -> Table | SparseExamples:
    """The features in `columns`, by default all others, and then the `target`, by default the last column."""
    if isinstance(source, SparseExamples):
        return source._replace(targets=source.targets.loaded_with(**options._asdict()))
    if isinstance(source, Table) and source.options.examples:
        return source.loaded_with(**options._asdict())
    whole = _whole(source, options)
    positions = _positions(whole, options)
    table = whole if positions == list(range(whole.values.shape[1])) else whole.chosen(positions)
    if options.features not in (None, len(positions) - 1) and whole.form != "libsvm":
        raise InputError(
            f"`features` is {options.features}, but {whole.origin} gives {len(positions) - 1}; "
            "only a LIBSVM file is widened, and `columns` picks features"
        )
    table = table.noting(f"scaled the features by {options.scaling!r}", options.scaling)
    if _is_sparse(table.values):
        if _stays_sparse(table.values):
            return _sparse_examples(table, options)
        table = table.holding(table.values.toarray())
    table = finished(without_words(table) if table.has_cells else table, options)
    if options.scaling is None:
        return table
    features, targets = scaled(table.values[:, :-1], options.scaling), table.values[:, -1:]
    return table.holding(features.__array_namespace__().concat([features, targets], axis=1))


def _is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


def _whole(source: Any, options: Options) -> Table:
    if isinstance(source, tuple | list) and len(source) == 2 and _is_sparse(source[0]):
        if options.target is not None:
            raise InputError("the sparse matrix comes with its targets; leave `target` out")
        features, targets = _from_scipy(source[0]), target_column(source[1], None)
        if (rows := features.values.shape[0]) != len(targets.values):
            raise InputError(f"the sparse matrix has {rows} rows, but there are {len(targets.values)} targets")
        return features.holding(with_targets(features.values, targets.values[:, 0]))
    if _is_sparse(source):
        return _from_scipy(source)
    table = source if isinstance(source, Table) else opened(source, options)
    return table if _is_sparse(table.values) else two_dimensional(table)


def _from_scipy(source: Any) -> Table:
    origin = "the sparse matrix"
    if source.ndim != 2 or 0 in source.shape or source.dtype.kind not in "fiub":
        raise InputError(f"{origin} must have rows of real numbers, but is {source.dtype} of shape {source.shape}")
    if source.shape[1] > MAX_DIM + 1 or max(source.shape[0], source.nnz) > MAX_ENTRIES:
        raise InputError(f"{origin} is over the limit of {MAX_DIM:,} features, or of {MAX_ENTRIES:,} rows or entries")
    matrix = source.tocsr().astype(np.float64)  # a copy, so the user's own stays as it is
    matrix.sum_duplicates()
    if not (finite := np.isfinite(matrix.data)).all():
        row, column = (x[finite.argmin()] for x in matrix.tocoo().coords)
        raise InputError(f"{origin}, row {row}, column {column} (from 0): the value is NaN or infinite")
    return Table(matrix, origin)


def _stays_sparse(matrix: Any) -> bool:
    """Narrow data is quicker dense, if it fits; and past half full, dense takes about as much memory."""
    rows, columns = matrix.shape
    is_large = columns - 1 > EXACT_NEWTON_DIM or rows * columns > DENSE_CELLS
    return is_large and 2 * matrix.nnz < rows * columns


def _sparse_examples(table: Table, options: Options) -> SparseExamples:
    features, targets = table.values[:, :-1], table.values[:, -1:].toarray()
    features.sort_indices()
    features.eliminate_zeros()
    if options.scaling == "standard":
        raise InputError(f'{table.origin} is sparse, and scaling "standard" would fill its zeros; use "max" or "unit"')
    if options.scaling is not None:
        features.data = scaled_entries(features, options.scaling)
    return SparseExamples(SparseRows.of(features), table.but(values=targets, names=(), options=options))


def _positions(table: Table, options: Options) -> list[int]:
    """Of the features, and then of the target."""
    width, columns = table.values.shape[1], options.columns
    target = width - 1 if options.target is None else table.position(options.target, "target")
    features = [n for n in range(width) if n != target] if columns is None else list(map(table.position, columns))
    if table.has_cells:
        from oco_jax.data.features import default_features, refuse_unnamed_index

        features = default_features(table, target) if columns is None else features
        refuse_unnamed_index(table, [*(columns or features), options.target], [*features, target])
    if target in features:
        hint = "; set `target`, which is the last column by default" * (options.target is None)
        hint = "; positions count from 0" if table.form == "libsvm" else hint
        raise InputError(f"{table.origin}: the target, column {table.title(target)}, is among the `columns`{hint}")
    if not features:
        raise InputError(f"{table.origin} needs a column of features as well as the target")
    return [*features, target]
