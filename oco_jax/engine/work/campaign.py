"""A sweep's work from start to end: the comparators first, and then all learners' games together."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
import threadpoolctl

from oco_jax.engine import engines, hardware, sizes
from oco_jax.engine.curves import Curves
from oco_jax.engine.plan import GameTable
from oco_jax.engine.progress import progress_bar
from oco_jax.engine.work import jobs, ledger, solving
from oco_jax.engine.work.finishing import finished
from oco_jax.engine.work.gathering import Gathering
from oco_jax.engine.work.jobs import Backlog
from oco_jax.engine.work.means import Means
from oco_jax.engine.work.pieces import Task
from oco_jax.engine.work.playing import Playing
from oco_jax.engine.work.store import Shard
from oco_jax.errors import InputError


class Outcome(NamedTuple):
    """A learner's, with an item for each of its tables."""

    choice: engines.Choice
    shapes: list[engines.Shape]
    runs: list[Curves]
    statistics: list[Curves]


@functools.cache
def _libraries() -> threadpoolctl.ThreadpoolController:
    import scipy.linalg  # noqa: F401  (JAX takes its LAPACK from there, and may not have loaded it yet)

    return threadpoolctl.ThreadpoolController()


def one_blas_thread() -> Any:
    """We run a thread per core ourselves, and BLAS's own would only spin in their way."""
    return _libraries().limit(limits=1, user_api="blas")


class Campaign:
    """Building one compiles for the fused engine, and plays nothing. `reserved` is the memory of the result."""

    def __init__(
        self,
        tables: dict[str, list[GameTable]],
        rounds: np.ndarray,
        x64: bool,
        summarises: bool,
        means: Means,
        reserved: int,
    ) -> None:
        self.tables, self.x64, self.summarises, self.means = tables, x64, summarises, means
        with jax.enable_x64(x64):
            self.choices = {label: engines.choose(own, means.engine, means.hardware) for label, own in tables.items()}
        self.everyone = [table for own in tables.values() for table in own]
        self.rounds = {table: rounds[rounds <= table.match.horizon] for table in self.everyone}
        self.shard = means.store.shard if means.store else Shard()
        self.spare = hardware.memory() - (reserved if self.shard.of == 1 else sizes.PROGRAM_BYTES)
        self.shares = {
            table: self.shard.share(table.rows, table.columns, turn) for turn, table in enumerate(self.everyone)
        }
        distinct = {table.problems_key: table for table in self.everyone}
        self.solves = {
            key: solving.tasks(table, self.rounds[table], x64, means.engine != "xla") for key, table in distinct.items()
        }
        self.gathered: dict[Task, Gathering] = {}
        self.plays: dict[GameTable, Playing] = {}

    def _backlog(self, task: Task, share: Any, gathering: Gathering | None, workers: int) -> Backlog:
        if gathering:
            self.gathered[task] = gathering
        keep = gathering.put if gathering else lambda records: None
        with jax.enable_x64(task.x64):
            shelf = self.means.store.shelf(task.names()) if self.means.store else None
            blocks = [x for part in ledger.remaining(task, share, shelf, keep) for x in task.split(part, workers)]
        return Backlog(task, blocks, keep, shelf)

    def solves_left(self) -> list[Backlog]:
        backlogs = []
        for key, tasks in self.solves.items():
            for task in tasks:
                needed, step = np.zeros(task.table.rows, bool), task.table.rows // task.rows
                for table, (rows, columns) in self.shares.items():
                    needed[rows] |= table.problems_key == key and columns.start < table.columns
                share = np.flatnonzero(needed.reshape(-1, step).any(1)), np.arange(1)
                backlogs.append(self._backlog(task, share, Gathering(task, task.table.problems), 1))
        return backlogs

    def _solved(self, table: GameTable) -> Curves:
        answers = [self.gathered[task].curves() for task in self.solves[table.problems_key]]
        return solving.solved(table.match, self.rounds[table], answers)

    def plays_left(self, gathers: bool) -> list[Backlog]:
        backlogs, workers = [], self.means.pool(solves=False).workers()
        for label, tables in self.tables.items():
            for table in tables:
                solved, solves = self._solved(table), self.solves[table.problems_key]
                family = repr([x.family for x in solves]) if self.summarises and self.means.store else ""
                with jax.enable_x64(self.x64):
                    task = Playing(
                        table, self.rounds[table], self.choices[label], (solved, family) if self.summarises else None
                    )
                rows, columns = self.shares[table]
                share, self.plays[table] = (np.arange(table.rows)[rows], np.arange(table.columns)[columns]), task
                backlogs.append(
                    self._backlog(task, share, Gathering(task, table.problems, solved) if gathers else None, workers)
                )
        return backlogs

    def pool(self, backlogs: list[Backlog], solves: bool) -> jobs.Pool:
        """With no more workers than have room for a block each."""
        if solves or self.means.client is not None or self.means.hardware.platform != "cpu":
            return self.means.pool(solves)
        largest = max((x.task.nbytes(block) for x in backlogs for block in x.blocks), default=1)
        if largest > self.spare:
            raise InputError(
                f"playing the smallest block of games takes {sizes.amount(largest)} of memory, and "
                f"{sizes.amount(self.spare)} is left; use a lower dimension, fewer checkpoints or fewer measures"
            )
        return self.means.pool(solves, most=max(self.spare // (2 * largest), 1))

    def _work_off(self, text: str, backlogs: list[Backlog], solves: bool) -> None:
        if not (cost := sum(x.task.cost(block) for x in backlogs for block in x.blocks)):
            return
        uses_blas = solves or any(choice.engine == "xla" for choice in self.choices.values())
        with (
            progress_bar(text, cost, self.means.progress) as advanced,
            one_blas_thread() if uses_blas else contextlib.nullcontext(),
        ):
            jobs.work_off(backlogs, self.pool(backlogs, solves), advanced)

    def work(self, gathers: bool) -> None:
        self._work_off("Solving the best decisions in hindsight", self.solves_left(), solves=True)
        self._work_off("Playing", self.plays_left(gathers), solves=False)

    def outcomes(self) -> Iterator[tuple[str, Outcome]]:
        self.work(gathers=True)
        workers = self.means.pool(solves=False).workers()
        for label, tables in self.tables.items():
            with jax.enable_x64(self.x64):
                shapes = [self.plays[x].shape(x.rows, x.columns, workers) for x in tables]
                parts = [finished(label, table, self.gathered.pop(self.plays[table])) for table in tables]
            runs, statistics = zip(*parts, strict=True)
            yield label, Outcome(self.choices[label], shapes, list(runs), list(filter(None, statistics)))
