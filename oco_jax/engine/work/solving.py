"""A table's solved comparators: one solve per problem, or per problem and seed if the losses depend on the seed."""

import functools
import inspect
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial

from oco_jax.core.roles.measure import RIVAL
from oco_jax.engine import engines, hardware, hindsight
from oco_jax.engine.curves import Curves, in_float64
from oco_jax.engine.match import Match
from oco_jax.engine.plan import GameTable
from oco_jax.engine.prepare import dotted
from oco_jax.engine.work.pieces import Block, Names, Records, State, Task
from oco_jax.engine.xla import as_arrays, from_arrays
from oco_jax.fused import CpuKernel, Once, Scope, Segment, digest
from oco_jax.measures import DynamicRegret

_SOLVE = {x64: functools.partial(hindsight.solve, x64) for x64 in (False, True)}  # compiles are keyed on these


class Solving(Task):
    """Solves the rounds from each of `firsts` to each of `lasts`. Its own rounds are legs, with no end in sight."""

    columns, rounds, x64 = 1, np.array([2**62]), True

    def __init__(
        self, table: GameTable, spans: tuple[np.ndarray, np.ndarray], played_in_x64: bool, fuses: bool
    ) -> None:
        self.table, self.spans, self.played_in_x64 = table, spans, played_in_x64
        environment = table.one(0).game.environment
        self.seeds = table.seeds if environment.random else np.zeros(1, np.uint32)
        self.fuses = fuses and environment.random and suits_lanes(table.one(0), spans)
        self.rows = table.problems * len(self.seeds)
        # The solver reads parts of a user's loss or domain that no round does, and they may have been edited.
        self.code = self._digest() if table.match.game_code else ""

    def _digest(self) -> str:
        def whole(match: Match, spans: Any) -> Any:
            start, resume = map(inspect.unwrap, (hindsight.start_solving, hindsight.resume_solving))  # not jit's trace
            return resume(*start(match, spans, self.played_in_x64), match, spans, self.played_in_x64)

        with jax.enable_x64(True):
            return digest(whole, self.table.one(0).without_learner().afresh(), self.spans)

    @functools.cached_property
    def family(self) -> str:
        return repr([self.code or self._digest(), *(x.tolist() for x in self.spans)])

    def match(self, rows: Any) -> Match:
        match = self.table.one(rows * (len(self.table.seeds) // len(self.seeds)))
        return match.without_learner().replace(game_code=self.code)

    def program(self, rows: Any) -> Once:
        return Once(Partial(_SOLVE[self.played_in_x64], self.match(rows), self.spans))

    @functools.cached_property
    def signature(self) -> engines.Signature:
        scopes = dict(zip(self.table.paths, self.table.scopes, strict=True))
        own = [scopes[dotted(keys)] for keys, _ in jax.tree.leaves_with_path(self.match(0))]
        return engines.Signature.of_program(self.program(0), [*own, Scope.TABLE, Scope.TABLE])

    def kernel(self) -> CpuKernel | None:
        return engines.kernel_for_rows(self.signature) if self.fuses else None

    def names(self) -> Names:
        return Names(self.family, self.table.digests(("learner.", "measures."))[0], self.seeds, np.array([b""]))

    def split(self, rectangle: Block, workers: int) -> list[Block]:
        kernel = None if rectangle.state else self.kernel()
        height, whole = kernel.layout.tile[0] if kernel else 1, rectangle._replace(shape=bool(kernel))
        return [whole.part(slice(n, n + height), slice(1)) for n in range(0, len(rectangle.rows), height)]

    def cost(self, block: Block) -> float:
        return block.rows.size

    def nbytes(self, block: Block) -> int:
        return 32 * len(self.spans[0]) * block.rows.size

    def begin(self, block: Block, device: Any) -> "Solve":
        return (SolveInLanes if block.shape else Solve)(self, block)


class Solve:
    """One row's, on the CPU: it is a long chain of small steps, which a GPU would only slow down."""

    def __init__(self, task: Solving, block: Block) -> None:
        self.task, self.block, self.finished, self.known = task, block, False, 0
        self.arguments = task.match(block.rows[0]), task.spans, task.played_in_x64
        with jax.default_device(hardware.cpu()):
            self.progress, self.source = hindsight.start_solving(*self.arguments)
            if block.state:
                self.progress = from_arrays(self.progress, [x[0] for x in block.state.by_row])
        self.legs, self.done = block.state.t if block.state else 0, int(self.progress.solved)

    def leg(self) -> float:
        with jax.default_device(hardware.cpu()):
            self.progress, self.report = hindsight.resume_solving(self.progress, self.source, *self.arguments)
        before, lengths = self.done, self.task.spans[1] - self.task.spans[0] + 1
        self.legs, self.done = self.legs + 1, int(self.progress.solved)
        self.finished = self.done == len(lengths)
        return lengths[before : self.done].sum() / lengths.sum()

    def records(self) -> Records | None:
        if not self.finished:
            return None
        shape = self.block.rows.size, 1, 1, -1
        found = {name: in_float64(x).reshape(shape) for name, x in jax.device_get(self.report).items()}
        return Records(self.block.rows, self.block.columns, self.task.rounds, found, {})

    def state(self) -> State:
        return State(self.block.rows, self.block.columns, self.legs, [x[None] for x in as_arrays(self.progress)], [])


def suits_lanes(match: Match, spans: tuple[np.ndarray, np.ndarray]) -> bool:
    """Whether XLA's overhead would outweigh the arithmetic, the losses fit in cache, and one leg will do."""
    dim, rounds = match.game.environment.dim, (spans[1] - spans[0] + 1).sum(dtype=float)
    # Compared with a smooth loss. An unknown one may need the ellipsoid method.
    passes = {"kinked": 10, "unknown": 10 + 3 * dim**2}.get(match.loss_kind.form, 1)
    return dim <= 24 and match.horizon * dim <= 2**19 and passes * rounds * (dim**2 + 100) <= 1e9


class SolveInLanes(Solve):
    """Several rows' on the fused engine, in one leg."""

    def __init__(self, task: Solving, block: Block) -> None:
        self.task, self.block, self.finished, self.known = task, block, False, 0

    def leg(self) -> float:
        kernel, rows = self.task.kernel(), self.block.rows
        assert kernel is not None
        lanes = np.resize(rows, -(-rows.size // kernel.layout.tile[0]) * kernel.layout.tile[0])
        running = kernel.begin(jax.tree.leaves(self.task.program(lanes)), (lanes.size // kernel.layout.tile[0], 1), 1)
        running.advance([Segment(1, 1, 0)])
        self.report, self.finished = jax.tree.map(lambda x: x[: rows.size], running.records()[0]), True
        return rows.size


def tasks(table: GameTable, checkpoints: np.ndarray, played_in_x64: bool, fuses: bool) -> list[Solving]:
    spans = [(np.ones_like(checkpoints), checkpoints)] * (table.match.comparator == "solved")
    spans += [_segments(measure, checkpoints) for measure in table.match.solved_measures]
    return [Solving(table, x, played_in_x64, fuses) for x in spans]


def _segments(measure: DynamicRegret, checkpoints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A checkpoint has the whole segments before it, and its own so far."""
    starts = measure.first_rounds(checkpoints[-1])
    lasts = np.union1d(starts[1:] - 1, checkpoints)
    return starts[np.searchsorted(starts, lasts, "right") - 1], lasts


@np.errstate(all="ignore")
def solved(match: Match, checkpoints: np.ndarray, answers: Sequence[Curves]) -> Curves:
    """The variables, from what each of the `tasks` found."""
    rest = [{name: x[:, :, :, 0] for name, x in found.items()} for found in answers]
    curves = {name: x for name, x in rest.pop(0).items() if name != "moves"} if match.comparator == "solved" else {}
    for measure, found in zip(match.solved_measures, rest, strict=True):
        firsts, lasts = _segments(measure, checkpoints)
        whole, asked = np.isin(lasts + 1, firsts), np.isin(lasts, checkpoints)
        names = {"best_loss": RIVAL + measure.name, "gap": f"{measure.name}_gap", "moves": measure.length_name}
        for old in names.keys() & found.keys():  # a shard that has no games here has solved nothing
            curves[names[old]] = (np.cumsum(found[old] * whole, -1) + found[old] * ~whole)[..., asked]
    return curves
