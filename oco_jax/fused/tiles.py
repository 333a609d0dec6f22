"""How a table lies in memory, and the code of each stage for one tile of it.

A tile is a group of lanes that runs either down the rows or along the columns. Every array is laid
out as [tile][slot][element][lane], which gives a CPU whole vectors and a GPU coalesced reads.
"""

import abc
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from oco_jax.fused.arrays import Array, Buffer, advance, assign, scalar, store
from oco_jax.fused.code import CACHE_LINE, Code, Position, Value
from oco_jax.fused.elementwise import convert
from oco_jax.fused.graph import Graph, Var, varying_outputs
from oco_jax.fused.hoisting import Loop
from oco_jax.fused.lowering import lower
from oco_jax.fused.program import Scope, Segment, Stages

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()

ROW_GROUPS, CELL_GROUPS = ("carry", "item", "note"), ("state", "record")
Cache = Callable[[str, Callable[[], bytes]], bytes]  # what is stored under a key, or else what the function makes


def no_cache(key: str, make: Callable[[], bytes]) -> bytes:
    return make()


class Operand(NamedTuple):
    group: str
    scope: Scope
    var: Var
    uniform: bool = False  # an item that is the same in all rows


class Layout:
    """`tile` is (rows, columns) per group of lanes, and a row keeps `stretch` items at a time."""

    def __init__(self, stages: Stages, tile: tuple[int, int], stretch: int) -> None:
        self.stages, self.tile, self.stretch = stages, tile, stretch
        self.lanes = dict(zip(Scope, (1, *tile, math.prod(tile)), strict=True))
        by_row = [scope is Scope.ROW for scope in stages.scopes] + [True] * len(stages.groups["carry"]) + [False]
        varying = varying_outputs(stages.produce, by_row)[len(stages.groups["carry"]) :]
        uniform = {var for var, varies in zip(stages.groups["item"], varying, strict=True) if not varies}
        self.operands = [Operand("given", *x) for x in zip(stages.scopes, stages.groups["given"], strict=True)]
        for scope, groups in ((Scope.ROW, ROW_GROUPS), (Scope.CELL, CELL_GROUPS)):
            self.operands += [Operand(g, scope, var, var in uniform) for g in groups for var in stages.groups[g]]
        self.produce, self.consume = (
            Loop.of(step, len(stages.scopes), len(stages.groups[group]))
            for step, group in ((stages.produce, "carry"), (stages.consume, "state"))
        )

    def depth(self, group: str, slots: Any) -> Any:
        return {"item": self.stretch, "note": slots, "record": slots}.get(group, 1)

    def shape(self, operand: Operand, tiles: tuple[int, int], slots: int) -> tuple[int, ...]:
        count = dict(zip(Scope, (1, *tiles, math.prod(tiles)), strict=True))[operand.scope]
        return count, self.depth(operand.group, slots), *operand.var.shape, self.lanes[operand.scope]

    def pack(self, leaves: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The program's leaves in this layout. Those of rows and columns come stacked, in whole tiles."""
        packed = []
        for leaf, (_, scope, var, _) in zip(leaves, self.operands, strict=False):
            lanes = self.lanes[scope]
            tiled = leaf if scope is Scope.TABLE else leaf.reshape(len(leaf) // lanes, lanes, var.size).swapaxes(1, 2)
            packed.append(np.ascontiguousarray(tiled, var.dtype))
        return packed

    def places(self, *groups: str) -> list[int]:
        """Where these groups' arrays are among the operands."""
        return [n for n, operand in enumerate(self.operands) if operand.group in groups]

    def untiled(self, place: int, array: Any, tiles: tuple[int, int]) -> Any:
        """An operand's NumPy or JAX array, indexed [row, slot, ...] or [row, column, slot, ...]."""
        rows, columns = (count * lanes for count, lanes in zip(tiles, self.tile, strict=True))
        each, moveaxis = array.shape[1:-1], array.__array_namespace__().moveaxis
        if self.operands[place].scope is Scope.ROW:
            return moveaxis(array, -1, 1).reshape(rows, *each)
        return moveaxis(array.reshape(*tiles, *each, *self.tile), (-2, -1), (1, 3)).reshape(rows, columns, *each)

    def tiled(self, place: int, array: np.ndarray, tiles: tuple[int, int]) -> np.ndarray:
        """The inverse of `untiled`."""
        operand = self.operands[place]
        if operand.scope is Scope.ROW:
            moved = np.moveaxis(array.reshape(tiles[0], self.tile[0], -1), 1, -1)
        else:
            moved = np.moveaxis(array.reshape(tiles[0], self.tile[0], tiles[1], self.tile[1], -1), (1, 3), (-2, -1))
        return np.ascontiguousarray(moved, operand.var.dtype).reshape(self.shape(operand, tiles, 1))

    def declare(self, module: ir.Module, name: str, counts: int, extra: int = 0, space: int = 0) -> ir.Function:
        """A function of `counts` integers, `extra` pointers and then one pointer per operand."""
        pointers = [ir.PointerType(addrspace=space)] * (extra + len(self.operands))
        function = ir.Function(module, ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * counts + pointers), name)
        for pointer in function.args[counts:]:
            pointer.add_attribute("noalias")
        return function


class Block(abc.ABC):
    """The memory of a block of tiles that is under way."""

    layout: Layout
    tiles: tuple[int, int]

    @abc.abstractmethod
    def advance(self, segments: Sequence[Segment]) -> None: ...

    @abc.abstractmethod
    def _read(self, place: int, on_device: bool) -> Any: ...

    @abc.abstractmethod
    def _write(self, place: int, array: np.ndarray) -> None: ...

    def _arrays(self, *groups: str, on_device: bool = False) -> list[Any]:
        return [self.layout.untiled(n, self._read(n, on_device), self.tiles) for n in self.layout.places(*groups)]

    def records(self, on_device: bool = False) -> Any:
        """The rows' records, indexed [row, slot], and the cells', indexed [row, column, slot]."""
        return jax.tree.unflatten(self.layout.stages.record_tree, self._arrays("note", "record", on_device=on_device))

    def state(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The leaves of the rows' carries and of the cells' states. Any target can go on from them, in any tiles.

        A leaf of the state that is the same in all of a row's cells may come as one column.
        """
        stages, carry = self.layout.stages, self._arrays("carry")
        own = len(carry) - len(stages.common)
        state = dict(zip(stages.kept, (x[:, :, 0] for x in self._arrays("state")), strict=True))
        state |= zip(stages.common, carry[own:], strict=True)
        return [x[:, 0] for x in carry[:own]], [state[n] for n in range(len(state))]

    def restore(self, carry: Sequence[np.ndarray], state: Sequence[np.ndarray]) -> None:
        """Every leaf of `state` has all columns."""
        stages = self.layout.stages
        arrays = [*carry, *(state[n][:, 0] for n in stages.common), *(state[n] for n in stages.kept)]
        for place, array in zip(self.layout.places("carry", "state"), arrays, strict=True):
            self._write(place, self.layout.tiled(place, array, self.tiles))


class Tile(NamedTuple):
    """Emits the stages for the tile at (`row`, `column`), or for one `lane` of it if the code is scalar."""

    code: Code
    layout: Layout
    pointers: Sequence[ir.Value]
    column_tiles: Value
    slots: Value
    row: Value
    column: Position = 0
    lane: Position = 0
    shares_items: bool = False  # rows run one after another, through one buffer of items

    def open(self) -> None:
        assign(self._buffers("carry"), self._call(self.layout.stages.open, []))

    def produce(self, first: Value, stop: Value) -> None:
        loop = self.layout.produce
        for carry, t, ready in self._steps(loop, "carry", first, stop):
            outputs = self._call(loop.each, [*carry, self._step(t), *ready])
            assign([*carry, *self._buffers("item", t - first)], outputs)

    def note(self, t: Value, slot: Value) -> None:
        inputs = [*self._buffers("carry"), self._step(t)]
        assign(self._buffers("note", slot), self._call(self.layout.stages.note, inputs))

    def start(self) -> None:
        assign(self._buffers("state"), self._call(self.layout.stages.start, self._buffers("carry")))

    def consume(self, first: Value, stop: Value) -> None:
        loop = self.layout.consume
        with self.code.unrolling(self.layout.stages.unroll):
            for state, t, ready in self._steps(loop, "state", first, stop):
                inputs = [*state, *self._buffers("item", t - first), self._step(t), *ready]
                assign(state, self._call(loop.each, inputs, overwritable=state))

    def observe(self, t: Value, slot: Value) -> None:
        inputs = [*self._buffers("carry"), *self._buffers("state"), self._step(t)]
        assign(self._buffers("record", slot), self._call(self.layout.stages.observe, inputs))

    def _steps(self, loop: Loop, group: str, first: Value, stop: Value) -> Iterator[tuple[list[Buffer], Value, Any]]:
        """Emit the loop over steps, with the group's small arrays held in registers, and what no step changes."""
        homes = self._buffers(group)
        ready = [x if isinstance(x, Buffer) else store(x) for x in self._call(loop.before, homes)]
        held = [store(home) if home.size <= self.code.unroll else home for home in homes]
        with self.code.count(first, stop) as t:
            yield held, t, ready
        assign(homes, held)

    def _step(self, t: Value) -> Array:
        return scalar(convert(t, self.layout.stages.step_dtype))

    def _call(self, graph: Graph, arrays: Sequence[Array], overwritable: Sequence[Buffer] = ()) -> list[Array]:
        return lower(self.code, graph, [*self._buffers("given"), *arrays], overwritable)

    def _buffers(self, group: str, slot: Position = 0) -> list[Buffer]:
        row = 0 if group == "item" and self.shares_items else self.row
        tiles = dict(zip(Scope, (0, row, self.column, self.row * self.column_tiles + self.column), strict=True))
        buffers = []
        for pointer, (name, scope, var, uniform) in zip(self.pointers, self.layout.operands, strict=True):
            if name == group:
                lanes = 1 if uniform and self.code.width > 1 else self.layout.lanes[scope]
                start = (tiles[scope] * self.layout.depth(group, self.slots) + slot) * (var.size * lanes)
                address = advance(self.code, pointer, start + self.lane if lanes > 1 else start, var.dtype)
                varying = lanes > 1 and self.code.width > 1
                buffers.append(Buffer(self.code, var.shape, var.dtype, varying, address, lanes))
        return buffers


def runs_down_rows(rows: int, columns: int, width: int) -> bool:
    """Whether lanes should hold rows rather than columns: it takes fewer passes, items included."""
    return -(-rows // width) * (columns + 1) <= rows * (-(-columns // width) + 1)


def aligned(shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
    size = math.prod(shape) * dtype.itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def optimised(text: str, machine: llvm.TargetMachine, vectorise: bool = False) -> llvm.ModuleRef:
    """With `vectorise`, scalar code uses vectors along its arrays. LLVM reorders no arithmetic for that."""
    parsed = llvm.parse_assembly(text)
    parsed.triple, parsed.data_layout = machine.triple, str(machine.target_data)
    parsed.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=1 + vectorise)
    options.loop_unrolling, options.loop_vectorization, options.slp_vectorization = False, vectorise, vectorise
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(parsed, passes)
    return parsed
