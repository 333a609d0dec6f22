"""Choosing an engine by a fixed rule, compiling for it once, and sizing its blocks."""

import contextlib
import functools
import math
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax

from oco_jax.engine.cache import cached
from oco_jax.engine.hardware import Hardware
from oco_jax.engine.plan import GameTable
from oco_jax.engine.xla import XlaKernel
from oco_jax.errors import InputError
from oco_jax.fused import CpuKernel, GpuKernel, Scope, Stages, Unsupported, digest, shared_by_rows, written_out

BLOCK_BYTES = {"cpu": 2**22, "gpu": 2**29}
BLOCK_ROUNDS = 2**22  # outweighs the Python around a block
LONG_ROUNDS = 2**24  # of all a table's games, which repay a compile of seconds
GPU_REGISTER_BYTES = 1024  # what one thread can hold; past it, XLA is as quick
_compiling = threading.Lock()


class Shape(NamedTuple):
    """How a rectangle of games is cut up."""

    tile: tuple[int, int]  # rows and columns that run side by side
    stretch: int
    block: tuple[int, int]  # rows and columns, in whole tiles
    state_bytes: int  # of a game, with its row's
    block_bytes: int


class Choice(NamedTuple):
    engine: str
    reason: str
    hardware: Hardware


def choose(tables: list[GameTable], engine: str, hardware: Hardware) -> Choice:
    """One engine for all of a learner's tables, in the current precision."""
    reason = "asked for"
    if engine != "xla":
        try:
            for table in tables:
                _check_fuses(table, hardware, insist=engine == "fused")
            return Choice("fused", reason if engine == "fused" else "it covers the whole round", hardware)
        except Unsupported as error:
            reason = f"the fused engine does not cover {error}"
            if engine == "fused":
                raise InputError(f"{reason}; use the engine 'auto' or 'xla'") from None
    return Choice("xla", reason, hardware)


class Signature(NamedTuple):
    """All that a compile depends on, so that new values never cause one."""

    structure: Any
    types: tuple[Any, ...]
    scopes: tuple[Scope, ...]
    settings: tuple[Any, ...]

    @staticmethod
    def of(table: GameTable) -> "Signature":
        return Signature.of_program(table.one(0), table.scopes)

    @staticmethod
    def of_program(program: Any, scopes: Sequence[Scope]) -> "Signature":
        leaves, structure = jax.tree.flatten(program)
        types = (jax.ShapeDtypeStruct(x.shape, jax.dtypes.canonicalize_dtype(x.dtype)) for x in leaves)
        settings = jax.enable_x64.value, jax.threefry_partitionable.value
        return Signature(structure, tuple(types), tuple(scopes), settings)

    @property
    def program(self) -> Any:
        return jax.tree.unflatten(self.structure, self.types)


@functools.lru_cache(256)
def round_digest(signature: Signature) -> str:
    """A hash of all that a game computes. It depends on the horizon only if the game does."""

    def whole(match: Any, t: jax.Array) -> Any:
        first = match.open()
        world, dealt = match.produce(first, t)
        player = match.consume(match.start(first), dealt, t)
        records = match.note(world, t), match.observe(player, t)
        names.append(str(jax.tree.structure(records)))
        return world, player, records

    names = [str(signature.settings)]
    t = jax.ShapeDtypeStruct((), jax.dtypes.canonicalize_dtype(int))
    return digest(whole, signature.program, t) + "".join(names)


@functools.lru_cache(256)
def _stages(signature: Signature) -> Stages:
    return shared_by_rows(Stages.of(signature.program, signature.scopes))


_written_out = functools.lru_cache(256)(written_out)


def _stages_for(table: GameTable) -> Stages:
    stages = _stages(Signature.of(table))
    return _written_out(stages) if table.rows * table.columns * table.match.horizon >= LONG_ROUNDS else stages


@functools.lru_cache(256)
def _fused_kernel(kind: Any, stages: Stages, tile: tuple[int, int], stretch: int) -> Any:
    return kind(stages, tile, stretch, cached)


@functools.lru_cache(256)
def _xla_kernel(signature: Signature) -> XlaKernel:
    return XlaKernel(signature.program, signature.scopes)


def _kind(hardware: Hardware) -> Any:
    return GpuKernel if hardware.platform == "gpu" else CpuKernel


def kernel_for(table: GameTable, choice: Choice, shape: Shape) -> Any:
    with _compiling:
        if choice.engine == "xla":
            return _xla_kernel(Signature.of(table))
        return _fused_kernel(_kind(choice.hardware), _stages_for(table), shape.tile, shape.stretch)


@functools.lru_cache(256)
def kernel_for_rows(signature: Signature) -> CpuKernel | None:
    """One that runs a vector of rows on this CPU, if the fused engine covers the program."""
    with _compiling, contextlib.suppress(Unsupported):
        stages = _stages(signature)
        return _fused_kernel(CpuKernel, stages, (CpuKernel.width(stages), 1), 1)
    return None


def _tiling(stages: Stages, hardware: Hardware, rows: int, columns: int) -> tuple[Any, tuple[int, int]]:
    kind = _kind(hardware)
    tile = kind.tile_for(stages, rows, columns)
    return _fused_kernel(kind, stages, tile, kind.stretch_for(stages, tile, rows)), tile


def _check_fuses(table: GameTable, hardware: Hardware, insist: bool) -> None:
    if table.match.comparator == "kept":
        raise Unsupported("keeping every loss of an adaptive adversary for the comparator")
    if hardware.obstacle:
        raise Unsupported(hardware.obstacle)
    stages = _stages_for(table)
    if hardware.platform == "gpu" and not insist and stages.whole_state_bytes > GPU_REGISTER_BYTES:
        raise Unsupported(f"a state of over {GPU_REGISTER_BYTES} bytes on a GPU")
    _tiling(stages, hardware, table.rows, table.columns)


def shape_for(table: GameTable, choice: Choice, rows: int, columns: int, slots: int, workers: int) -> Shape:
    """For this many of the table's rows and columns."""
    hardware = choice.hardware
    if choice.engine == "xla":
        xla = _xla_kernel(Signature.of(table))
        tile = xla.tile_for(rows, columns, slots, hardware.platform)
        row_bytes = 2 * xla.carry_bytes + xla.stretch * xla.item_bytes
        nbytes = tile[0] * (row_bytes + tile[1] * (4 * xla.cell_bytes + 2 * slots * xla.record_bytes))
        return Shape(tile, xla.stretch, tile, xla.cell_bytes + xla.carry_bytes // tile[1], nbytes)

    stages, on_gpu = _stages_for(table), hardware.platform == "gpu"
    kernel, tile = _tiling(stages, hardware, rows, columns)
    cell_bytes = stages.nbytes("state") + slots * stages.nbytes("record")
    row_bytes = stages.nbytes("carry") + slots * stages.nbytes("note")
    row_bytes += kernel.layout.stretch * stages.nbytes("item") * on_gpu
    budget = max(min(BLOCK_BYTES[hardware.platform], hardware.free_bytes // 2), 1)
    down, across = -(-rows // tile[0]), -(-columns // tile[1])
    # Splitting the columns repeats the draws, so do it only for memory or to give every worker work.
    shares = workers // math.gcd(workers, down) * (down < 4 * workers)
    width = -(-across // max(-(-across * math.prod(tile) * cell_bytes // budget), shares))
    strip_bytes = tile[0] * (row_bytes + width * tile[1] * cell_bytes)
    # On a CPU, small blocks share out evenly, and their records are still in cache when they are read.
    enough = -(-BLOCK_ROUNDS // (math.prod(tile) * width * table.match.horizon))
    share = -(-down // workers) if on_gpu else min(down // workers, enough)
    height = max(min(budget // strip_bytes, share), 1)
    state_bytes = stages.nbytes("state") + stages.nbytes("carry") // (width * tile[1])
    block = height * tile[0], width * tile[1]
    return Shape(tile, kernel.layout.stretch, block, state_bytes, height * strip_bytes + kernel.scratch_bytes)
