"""The result's variables for one table of games."""

import functools
import threading
import warnings
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from oco_jax.core.numerics import Total
from oco_jax.engine import hindsight
from oco_jax.engine.blocks import in_parallel, play_table
from oco_jax.engine.engines import Compiled, find_device, workers
from oco_jax.engine.plan import GameTable
from oco_jax.engine.xla import over
from oco_jax.fused import Scope

CERTIFIED = 1e-8
Curves = dict[str, np.ndarray]  # indexed [problem, seed, setting, checkpoint]; an axis of 1 is shared


def _write(target: np.ndarray, value: Any) -> np.ndarray:
    """A compensated total's two parts meet only here, in float64."""
    high, low = value if isinstance(value, Total) else (value, 0)
    return np.add(high, low, out=target, dtype=np.float64)


def solved_comparators(
    table: GameTable, checkpoints: np.ndarray, played_in_x64: bool, advanced: Callable[[float], None]
) -> Curves:
    """One solve per problem, or per problem and seed if the losses depend on the seed."""
    environment = table.one(0).game.environment
    step = 1 if environment.random else len(table.seeds)
    rows, cpu = range(0, table.rows, step), find_device("cpu")
    found = {name: np.empty((len(rows), len(checkpoints))) for name in ("best_loss", "gap")}

    def solve(row: int, stopped: threading.Event) -> None:
        with jax.default_device(cpu):  # a long chain of small steps, which a GPU would only slow down
            match, solved = table.one(row).without_learner(), 0
            search = hindsight.start_search(len(checkpoints), environment.dim)
            while solved < len(checkpoints):
                if stopped.is_set():
                    return
                search, report = hindsight.resume_search(search, match, checkpoints, played_in_x64)
                before, solved = solved, int(search.solved)
                advanced(step * checkpoints[before:solved].sum() / checkpoints.sum())
        for name, value in jax.device_get(report).items():
            _write(found[name][row // step], value)

    with jax.enable_x64(True):
        in_parallel(solve, rows, workers(cpu))
    if not (gap := found["gap"].max()) < CERTIFIED:
        warnings.warn(f"the best decision in hindsight is certified only to a gap of {gap:.1e}", stacklevel=1)
    return {name: value.reshape(table.problems, -1, 1, len(checkpoints)) for name, value in found.items()}


@functools.partial(jax.jit, static_argnums=(2, 3))
def _bounds(leaves: list[Any], checkpoints: jax.Array, structure: Any, scopes: tuple[Scope, ...]) -> jax.Array:
    def one(leaves: list[Any]) -> jax.Array:
        return hindsight.bounds(jax.tree.unflatten(structure, leaves), checkpoints)

    return over(Scope.ROW, scopes, over(Scope.COLUMN, scopes, one))(leaves)


def bounds(table: GameTable, checkpoints: np.ndarray) -> np.ndarray:
    def padded(count: int, least: int) -> np.ndarray:  # to a power of two, so that few counts need a compile
        return np.minimum(np.arange(max(least, 2 ** (count - 1).bit_length())), count - 1)

    columns = padded(table.columns, least=64 if table.problems * len(checkpoints) <= 4096 else 1)
    leaves = table.select(padded(table.problems, least=1) * len(table.seeds), columns)
    with jax.enable_x64(True):
        arguments = jax.device_put((leaves, checkpoints), find_device("cpu"))
        values = np.asarray(_bounds(*arguments, table.structure, tuple(table.scopes)))
    return values[: table.problems, None, : table.columns]


def played(
    table: GameTable,
    compiled: Compiled,
    checkpoints: np.ndarray,
    solved: Curves,
    cores: int,
    advanced: Callable[[int], None],
) -> Curves:
    arrays: dict[str, np.ndarray] = {}
    lock, grid = threading.Lock(), (table.problems, len(table.seeds))

    def array(name: str, shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
        with lock:
            if name not in arrays:
                arrays[name] = np.empty((table.rows, *shape), dtype)
            return arrays[name]

    def keep(rows: slice, columns: slice, notes: dict[str, Any], records: dict[str, Any]) -> None:
        failed_at, wide = records.pop("failed_at"), (table.columns, len(checkpoints))
        array("failed_at", (table.columns,), np.int64)[rows, columns] = failed_at[..., -1]
        values = {name: _write(array(name, wide)[rows, columns], value) for name, value in records.items()}
        for name, value in notes.items():
            values[name] = _write(array(name, (1, len(checkpoints)))[rows, 0], value)[:, None]
        if failed_at[..., -1].any():
            values["loss"][failed_at > 0] = np.nan
        if solved:
            problem, seed = np.divmod(np.arange(rows.start, rows.stop), len(table.seeds))
            values["best_loss"] = solved["best_loss"][problem, seed % solved["best_loss"].shape[1]]
        np.subtract(values["loss"], values["best_loss"], out=array("regret", wide)[rows, columns])

    play_table(table, compiled, checkpoints.tolist(), cores, np.errstate(all="ignore")(keep), advanced)
    curves = {name: value.reshape(*grid, *value.shape[1:]) for name, value in arrays.items()} | solved
    bound, covered = bounds(table, checkpoints), curves.pop("covered", None)
    return curves | {"bound": bound if covered is None else np.where(covered, bound, np.nan)}
