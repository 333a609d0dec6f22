"""Playing a table's games in blocks of bounded memory."""

import bisect
import functools
import itertools
import math
import time
from typing import Any

import jax
import numpy as np

from oco_jax.engine import curves, engines
from oco_jax.engine.curves import Curves
from oco_jax.engine.plan import GameTable
from oco_jax.engine.work.pieces import Block, Names, Records, State, Task, columns_of
from oco_jax.fused import Segment

LEG_SECONDS = 0.2  # how often a block returns to Python, for progress and Ctrl-C
FIRST_LEG_BYTES = 2**27  # of state updated, before there is a timing to go by
KEPT_STATE_BYTES = 2**30  # of a table, so that a longer horizon can go on from them


def segments(first: int, stop: int, checkpoints: list[int]) -> list[Segment]:
    """Rounds `first` to `stop - 1`, cut after each checkpoint. A piece writes to the next checkpoint's slot."""
    slot, last = bisect.bisect_left(checkpoints, first), bisect.bisect_left(checkpoints, stop - 1)
    edges = [first, *(t + 1 for t in checkpoints[slot:last]), stop]
    return [Segment(a, b, n, b == checkpoints[n] + 1) for n, (a, b) in enumerate(itertools.pairwise(edges), slot)]


class Playing(Task):
    """A summary is made where the block runs, so it needs the `solved` comparators there, and their `family`."""

    def __init__(
        self, table: GameTable, rounds: np.ndarray, choice: engines.Choice, solved: tuple[Curves, str] | None
    ) -> None:
        self.table, self.rounds, self.choice, self.solved = table, rounds, choice, solved
        self.rows, self.columns, self.x64 = table.rows, table.columns, jax.enable_x64.value
        self.summarises = solved is not None
        self._shapes: dict[Any, engines.Shape] = {}
        self._kernels: dict[engines.Shape, Any] = {}

    def names(self) -> Names:
        (engine, _, hardware), match = self.choice, self.table.match
        family: list[Any] = [
            engines.round_digest(engines.Signature.of(self.table)),
            engine,
            hardware.platform * (engine == "xla"),
            "seconds" in match.named,
        ]
        if self.solved:  # a summary holds finished variables, by their names
            family += [self.solved[1], match.named, [measure.name for measure in match.solved_measures]]
        problems, columns = self.table.digests()
        return Names(repr(family), problems, self.table.seeds, columns)

    def shape(self, rows: int, columns: int, workers: int) -> engines.Shape:
        if self.choice.engine == "xla":  # its bits depend on the shape, which what is left to play must not change
            rows, columns = len(self.table.seeds) if self.summarises else self.rows, self.columns
        if (rows, columns, workers) not in self._shapes:
            shape = engines.shape_for(self.table, self.choice, rows, columns, len(self.rounds), workers)
            self._shapes[rows, columns, workers] = shape
        return self._shapes[rows, columns, workers]

    def split(self, rectangle: Block, workers: int) -> list[Block]:
        problem = rectangle.rows // len(self.table.seeds) * self.summarises
        edges = [0, *(np.flatnonzero(np.diff(problem)) + 1).tolist(), len(problem)]
        blocks = []
        for top, bottom in itertools.pairwise(edges):
            shape = self.shape(bottom - top, len(rectangle.columns), workers)
            (height, width), whole = shape.block, rectangle._replace(shape=shape)
            blocks += [
                whole.part(slice(row, min(row + height, bottom)), slice(column, column + width))
                for column in range(0, len(rectangle.columns), width)
                for row in range(top, bottom, height)
            ]
        return blocks

    def cost(self, block: Block) -> float:
        return block.rows.size * block.columns.size * float(self.rounds[-1] - (block.state.t if block.state else 0))

    def nbytes(self, block: Block) -> int:
        return block.shape.block_bytes

    def go_together(self, first: Block, other: Block) -> bool:
        seeds = len(self.table.seeds)
        return not self.summarises or first.rows[0] // seeds == other.rows[0] // seeds

    def keeps_state(self, block: Block) -> bool:
        return self.rows * self.columns * block.shape.state_bytes <= KEPT_STATE_BYTES

    def kernel(self, shape: engines.Shape) -> Any:
        if shape not in self._kernels:
            self._kernels[shape] = engines.kernel_for(self.table, self.choice, shape)
        return self._kernels[shape]

    def begin(self, block: Block, device: Any) -> "Games":
        return Games(self, block, device)


class Games:
    """A block under way."""

    def __init__(self, task: Playing, block: Block, device: Any) -> None:
        self.task, self.block, self.device, self.checkpoints = task, block, device, task.rounds.tolist()
        self.sizes, tile = (block.rows.size, block.columns.size), block.shape.tile
        tiles = (-(-self.sizes[0] // tile[0]), -(-self.sizes[1] // tile[1]))
        # Idle lanes repeat a real game, so that no lane meets input that the learner never would.
        down, across = (
            np.minimum(np.arange(n * k), size - 1) for size, n, k in zip(self.sizes, tiles, tile, strict=True)
        )
        self.lanes, leaves = block.rows[down], task.table.select(block.rows[down], block.columns[across])
        where = device if task.choice.engine == "xla" else device.local_hardware_id
        self.running = task.kernel(block.shape).begin(leaves, tiles, len(self.checkpoints), where)
        self.t, self.seconds = 0, np.zeros((*self.sizes, len(self.checkpoints))[: 3 * self.timed])
        if state := block.state:
            by_game = state.by_game[: len(state.by_game) - self.timed]
            by_game = [columns_of(x[down], across) for x in by_game]
            by_game = [np.broadcast_to(x, (down.size, across.size, *x.shape[2:])) for x in by_game]
            self.running.restore([x[down] for x in state.by_row], by_game)
            self.t = state.t
            if self.timed:
                self.seconds[...] = state.by_game[-1][..., None]
        if self.timed:
            self.running.advance([Segment(self.t + 1, self.t + 1, self.reached)])  # no rounds, but XLA compiles
        self.length = int(np.clip(FIRST_LEG_BYTES // (down.size * across.size * block.shape.state_bytes), 1, 4096))

    @functools.cached_property
    def timed(self) -> bool:
        return "seconds" in self.task.table.match.named

    @property
    def reached(self) -> int:
        return bisect.bisect_right(self.checkpoints, self.t)

    @property
    def known(self) -> int:
        return max(self.block.known, self.reached)

    @property
    def finished(self) -> bool:
        return self.t == self.checkpoints[-1]

    def leg(self) -> float:
        before, slot, began = self.t, self.reached, time.perf_counter()
        self.t = min(before + self.length, self.checkpoints[slot if self.timed else -1])
        self.running.advance(segments(before + 1, self.t + 1, self.checkpoints))
        spent, games = time.perf_counter() - began, math.prod(self.sizes)
        if self.timed:
            self.seconds[..., slot:] += spent / games
        self.length = max(int((self.t - before) * LEG_SECONDS / max(spent, LEG_SECONDS / 32)), 1)
        return (self.t - before) * games

    def records(self) -> Records | None:
        task, (height, width), slots = self.task, self.sizes, slice(self.block.known, self.reached)
        if slots.start >= slots.stop:
            return None
        notes, records = self.running.records(task.summarises and self.device.platform == "gpu")
        place = self.block.rows, self.block.columns, task.rounds[slots]
        if self.timed:
            lanes = records["failed_at"].shape
            records["seconds"] = np.pad(
                self.seconds, [(0, a - b) for a, b in zip(lanes, self.seconds.shape, strict=True)]
            )
        if task.solved is None:
            notes = jax.tree.map(lambda x: x[:height, slots], notes)
            records = jax.tree.map(lambda x: x[:height, :width, slots], records)
            return Records(*place, curves.settled(notes, records), {}, tuple(notes))
        solved = curves.of_rows(task.solved[0], self.lanes, len(task.table.seeds))
        with jax.enable_x64(True), jax.default_device(self.device):
            summary = curves.summarised(notes, records, solved, task.rounds, height, task.table.match.named)
            finals, moments = jax.device_get(summary)
        finals = {name: x[:height, :width] for name, x in finals.items() if self.finished}
        return Records(*place, finals, {name: x[:, :width, slots] for name, x in moments.items()}, (*notes, *solved))

    def state(self) -> State:
        (height, width), (by_row, by_game) = self.sizes, self.running.state()
        by_game = [x[:height, :width] for x in by_game] + ([self.seconds[..., -1]] if self.timed else [])
        return State(self.block.rows, self.block.columns, self.t, [x[:height] for x in by_row], by_game)
