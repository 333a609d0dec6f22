"""Rectangles of a table of games: those still to play, and what playing them leaves."""

import abc
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from oco_jax.engine import moments


def columns_of(array: np.ndarray, columns: Any) -> np.ndarray:
    """An array that has one column serves them all."""
    return array if array.shape[1] == 1 else array[:, columns]


class Records(NamedTuple):
    """Variables at some checkpoints."""

    rows: np.ndarray
    columns: np.ndarray
    rounds: np.ndarray
    runs: dict[str, np.ndarray]  # indexed [row, column, round, ...]; in a summary, at the horizon alone
    moments: dict[str, np.ndarray]  # in a summary, over the rows: indexed [moment, column, round, ...]
    shared: tuple[str, ...] = ()  # the variables that are the same in all columns, and so have one

    def part(self, rows: np.ndarray, columns: np.ndarray, rounds: np.ndarray) -> "Records":
        """Takes positions. A summary has no parts by row."""
        runs = {name: columns_of(x[rows], columns) for name, x in self.runs.items()}
        runs = runs if self.moments else {name: x[:, :, rounds] for name, x in runs.items()}
        summed = {name: columns_of(x, columns)[:, :, rounds] for name, x in self.moments.items()}
        return Records(self.rows[rows], self.columns[columns], self.rounds[rounds], runs, summed, self.shared)


class State(NamedTuple):
    """All that it takes to go on after round `t`."""

    rows: np.ndarray
    columns: np.ndarray
    t: int
    by_row: list[np.ndarray]
    by_game: list[np.ndarray]  # a leaf that a row's games share may have one column
    file: str = ""  # that holds this state and no more, unless it is a game's last

    def part(self, rows: Any, columns: Any) -> "State":
        by_row, by_game = [x[rows] for x in self.by_row], [columns_of(x[rows], columns) for x in self.by_game]
        part = State(self.rows[rows], self.columns[columns], self.t, by_row, by_game)
        return self if (part.rows.size, part.columns.size) == (self.rows.size, self.columns.size) else part


class Block(NamedTuple):
    """Games to play from a state, or from round 1. Their first `known` checkpoints are recorded already."""

    rows: np.ndarray
    columns: np.ndarray
    known: int = 0
    state: State | None = None
    shape: Any = None  # the task's own

    def part(self, rows: Any, columns: Any) -> "Block":
        state = self.state and self.state.part(rows, columns)
        return self._replace(rows=self.rows[rows], columns=self.columns[columns], state=state)


class Running(Protocol):
    @property
    def finished(self) -> bool: ...

    @property
    def known(self) -> int:
        """How many of the first checkpoints are recorded."""

    def leg(self) -> float:
        """Go on for a moment, and return the cost of what was done."""

    def records(self) -> Records | None:
        """What is new."""

    def state(self) -> State: ...


class Names(NamedTuple):
    """What tells stored work apart, whichever sweep asks for it."""

    family: str  # what is computed
    problems: np.ndarray  # a digest of each problem's numbers
    seeds: np.ndarray  # row r is problem r // len(seeds) with seed r % len(seeds)
    columns: np.ndarray  # a digest of each setting's numbers


class Task(abc.ABC):
    """A table to fill in. It is sent to wherever its blocks run."""

    rows: int
    columns: int
    rounds: np.ndarray
    x64: bool
    summarises: bool = False

    @abc.abstractmethod
    def names(self) -> Names: ...

    @abc.abstractmethod
    def split(self, rectangle: Block, workers: int) -> list[Block]: ...

    @abc.abstractmethod
    def cost(self, block: Block) -> float:
        """In any unit that grows with the time."""

    @abc.abstractmethod
    def nbytes(self, block: Block) -> int:
        """The memory that it takes to run."""

    def go_together(self, first: Block, other: Block) -> bool:
        """Whether one job may have both."""
        return True

    def keeps_state(self, block: Block) -> bool:
        """Whether its last state is worth storing."""
        return False

    @abc.abstractmethod
    def begin(self, block: Block, device: Any) -> Running: ...


def joined_records(pieces: Iterable[Records]) -> Iterator[Records]:
    """Neighbours that differ only in their rows, as one. A job's summaries are all of one problem."""
    for _, group in itertools.groupby(pieces, lambda x: (x.columns.tobytes(), x.rounds.tobytes())):
        first, *_ = parts = list(group)
        runs = {name: np.concatenate([x.runs[name] for x in parts]) for name in first.runs}
        summed = {name: moments.pooled(x.moments[name] for x in parts) for name in first.moments}
        yield first._replace(rows=np.concatenate([x.rows for x in parts]), runs=runs, moments=summed)


def joined_states(pieces: Iterable[State]) -> Iterator[State]:
    for _, group in itertools.groupby(pieces, lambda x: (x.columns.tobytes(), x.t)):
        rows, columns, t, by_row, by_game, _ = zip(*group, strict=True)
        by_row, by_game = ([np.concatenate(leaf) for leaf in zip(*x, strict=True)] for x in (by_row, by_game))
        yield State(np.concatenate(rows), columns[0], t[0], by_row, by_game)
