"""Run a program on this processor's SIMD lanes. Calls release the GIL, so threads use every core."""

import ctypes
import functools
from collections.abc import Sequence

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from oco_jax.fused.arrays import BYTE, Buffer
from oco_jax.fused.code import INDEX, Budget, Code, Value
from oco_jax.fused.elementwise import minimum
from oco_jax.fused.graph import Unsupported
from oco_jax.fused.program import Segment, Stages
from oco_jax.fused.tiles import Block, Cache, Layout, Tile, aligned, no_cache, optimised, runs_down_rows

UNROLL = 8
ITEM_BYTES = 2**17  # a stretch of items stays in the second-level cache
MAX_SCRATCH_BYTES = 2**30
COUNTS = 4  # row tiles, column tiles, slots, segments


@functools.cache
def _registers() -> tuple[int, int]:
    """How many vector registers the processor has, and the bytes in each."""
    features = llvm.get_host_cpu_features()
    return (32, 64) if features.get("avx512f") else (16, 32) if features.get("avx2") else (16, 16)


def emit(layout: Layout, triple: str) -> tuple[ir.Module, int]:
    """The functions `begin` and `advance` over a block of tiles, and the scratch bytes they need."""
    module, scratch_bytes = ir.Module(), 0
    module.triple, vectors = triple, -(-max(layout.tile) // CpuKernel.width(layout.stages))
    for name, body in (("begin", _begin), ("advance", _advance)):
        function = layout.declare(module, name, COUNTS, extra=2)
        table, scratch, *pointers = function.args[COUNTS:]
        code = Code(function, max(layout.tile), Budget(UNROLL, 16 * UNROLL, _registers()[0] // 2 // vectors), scratch)
        row_tiles, column_tiles, slots, segments = (Value(code, x, INDEX) for x in function.args[:COUNTS])
        with code.count(0, row_tiles) as row:
            tile = Tile(code, layout, pointers, column_tiles, slots, row, shares_items=True)
            body(tile, Buffer(code, (0, len(Segment._fields)), INDEX, False, table, 1), segments)
        code.builder.ret_void()
        scratch_bytes = max(scratch_bytes, code.scratch_bytes)
    return module, scratch_bytes


def _begin(tile: Tile, table: Buffer, segments: Value) -> None:
    tile.open()
    with tile.code.count(0, tile.column_tiles) as column:
        tile._replace(column=column).start()


def _advance(tile: Tile, table: Buffer, segments: Value) -> None:
    code, stretch = tile.code, tile.layout.stretch
    with code.count(0, segments) as segment:
        first, stop, slot, _ = (table[segment, field] for field in range(len(Segment._fields)))
        with code.count(first, stop, stretch) as start:
            end = minimum(start + stretch, stop)
            tile.produce(start, end)
            with code.count(0, tile.column_tiles) as column:
                tile._replace(column=column).consume(start, end)
        tile.note(stop - 1, slot)
        with code.count(0, tile.column_tiles) as column:
            tile._replace(column=column).observe(stop - 1, slot)


def processor() -> tuple[str, str]:
    """Its name, and the features that we use."""
    features = llvm.get_host_cpu_features()
    # With AVX-512's short vectors, LLVM 22 may give `movmsk` a register that it cannot name, and it then silently
    # reads another. They gain us no speed.
    return llvm.get_host_cpu_name(), features.flatten() + ",-avx512vl" * ("avx512vl" in features)


def machine() -> llvm.TargetMachine:
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(*processor(), jit=True)


class CpuKernel:
    """A program compiled for tiles of one shape."""

    def __init__(self, stages: Stages, tile: tuple[int, int], stretch: int, cache: Cache = no_cache) -> None:
        self.layout = Layout(stages, tile, stretch)
        module, self.scratch_bytes = emit(self.layout, llvm.get_process_triple())
        if self.scratch_bytes > MAX_SCRATCH_BYTES:
            raise Unsupported(f"intermediate arrays of over {MAX_SCRATCH_BYTES >> 30} GiB")
        text, target = str(module), machine()
        key = f"{llvm.llvm_version_info} {processor()} {text}"
        code = cache(key, lambda: target.emit_object(optimised(text, target, vectorise=tile[0] == 1)))
        self._owner = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target)
        self._owner.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._owner.finalize_object()
        pointers = [ctypes.c_void_p] * (2 + len(self.layout.operands))
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * COUNTS, *pointers)
        self.functions = {name: signature(self._owner.get_function_address(name)) for name in ("begin", "advance")}

    @staticmethod
    def width(stages: Stages) -> int:
        """The lanes in a vector."""
        return _registers()[1] // stages.step_dtype.itemsize

    @staticmethod
    def tile_for(stages: Stages, rows: int, columns: int) -> tuple[int, int]:
        width = CpuKernel.width(stages)
        down_rows = runs_down_rows(rows, columns, width)
        count = rows if down_rows else columns
        # A small state waits on its own latency, which independent vectors fill.
        elements = sum(var.size for var in stages.groups["state"])
        vectors = 4 if elements <= 12 else 2 if elements <= 256 else 1
        while vectors > 1 and -count % (vectors * width) > count // 4:
            vectors //= 2
        lanes = vectors * width if count > 1 else 1
        return (lanes, 1) if down_rows else (1, lanes)

    @staticmethod
    def stretch_for(stages: Stages, tile: tuple[int, int], rows: int) -> int:
        return int(np.clip(ITEM_BYTES // max(stages.nbytes("item") * tile[0], 1), 1, 256))

    def begin(self, leaves: Sequence[np.ndarray], tiles: tuple[int, int], slots: int, device: int = 0) -> "CpuBlock":
        return CpuBlock(self, leaves, tiles, slots)


class CpuBlock(Block):
    def __init__(self, kernel: CpuKernel, leaves: Sequence[np.ndarray], tiles: tuple[int, int], slots: int) -> None:
        self.kernel, self.tiles, self.slots = kernel, tiles, slots
        self.layout = layout = kernel.layout
        self.arrays = layout.pack(leaves)
        for operand in layout.operands[len(leaves) :]:
            shape = layout.shape(operand, (1, 1) if operand.group == "item" else tiles, slots)
            self.arrays.append(aligned(shape, operand.var.dtype))
        self.scratch = aligned([kernel.scratch_bytes], BYTE)
        self.pointers = [array.ctypes.data for array in (self.scratch, *self.arrays)]
        kernel.functions["begin"](*tiles, slots, 0, None, *self.pointers)

    def advance(self, segments: Sequence[Segment]) -> None:
        table = np.array(segments, INDEX)
        self.kernel.functions["advance"](*self.tiles, self.slots, len(table), table.ctypes.data, *self.pointers)

    def _read(self, place: int, on_device: bool) -> np.ndarray:
        return self.arrays[place]

    def _write(self, place: int, array: np.ndarray) -> None:
        self.arrays[place][...] = array
