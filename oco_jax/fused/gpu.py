"""Run a program on an NVIDIA GPU: one thread per row makes the items, and one per cell uses them."""

import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from oco_jax.fused.code import I32, INDEX, Budget, Code, Value
from oco_jax.fused.cuda import Cuda
from oco_jax.fused.graph import Unsupported
from oco_jax.fused.program import Segment, Stages
from oco_jax.fused.tiles import Block, Cache, Layout, Tile, no_cache, optimised, runs_down_rows

WARP, THREADS = 32, 128
UNROLL = 128
ITEM_BYTES = 2**27  # for all rows
MAX_THREAD_BYTES = 2**15
# Each stage is a kernel: whether it has a thread per cell, and how many numbers it takes.
STAGES = {
    "open": (False, 0), "produce": (False, 2), "note": (False, 2),
    "start": (True, 0), "consume": (True, 2), "observe": (True, 2),
}  # fmt: skip
COUNTS = 5  # threads, column tiles, slots, and the stage's two numbers


def emit(layout: Layout) -> ir.Module:
    module = ir.Module()
    registers = [
        ir.Function(module, ir.FunctionType(I32, []), f"llvm.nvvm.read.ptx.sreg.{name}.x") for name in ("ctaid", "tid")
    ]
    for name, (per_cell, count) in STAGES.items():
        function = layout.declare(module, name, COUNTS, space=1)
        function.calling_convention = "ptx_kernel"
        for pointer in function.args[COUNTS:]:
            pointer.attributes.align = 16  # lets neighbouring loads merge
        code = Code(function, 1, Budget(UNROLL))
        threads, column_tiles, slots, *numbers = (Value(code, x, INDEX) for x in function.args[:COUNTS])
        group, member = (Value(code, code.builder.call(x, []), np.dtype("u4")) for x in registers)
        thread = (group * THREADS + member).cast("zext", INDEX)
        with code.when(thread < threads):
            lanes = math.prod(layout.tile) if per_cell else layout.tile[0]
            tile = thread // lanes
            row, column = (tile // column_tiles, tile % column_tiles) if per_cell else (tile, 0)
            stages = Tile(code, layout, function.args[COUNTS:], column_tiles, slots, row, column, thread % lanes)
            getattr(stages, name)(*numbers[:count])
        code.builder.ret_void()
        if code.private_bytes > MAX_THREAD_BYTES:
            raise Unsupported(f"over {MAX_THREAD_BYTES >> 10} KiB of intermediate arrays per GPU thread")
    return module


def ptx(module: ir.Module) -> str:
    # Drivers compile this for any newer GPU, and JAX supports none that is older.
    machine = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine("sm_52")
    return machine.emit_assembly(optimised(str(module), machine))


class GpuKernel:
    """A program compiled for tiles of one shape. Each device loads it for its first block."""

    def __init__(self, stages: Stages, tile: tuple[int, int], stretch: int, cache: Cache = no_cache) -> None:
        self.layout, self.scratch_bytes = Layout(stages, tile, stretch), 0
        module = emit(self.layout)
        self.ptx = cache(f"{llvm.llvm_version_info} ptx {module}", lambda: ptx(module).encode())
        self._loaded: dict[int, tuple[Cuda, dict[str, Any]]] = {}

    def loaded(self, device: int) -> tuple[Cuda, dict[str, Any]]:
        if device not in self._loaded:
            self._loaded[device] = (cuda := Cuda(device)), cuda.load(self.ptx, STAGES)
        return self._loaded[device]

    @staticmethod
    def tile_for(stages: Stages, rows: int, columns: int) -> tuple[int, int]:
        # A warp along the columns reads one item for all its threads, so prefer it unless it idles.
        idles = -columns % WARP > columns // 4
        return (WARP, 1) if idles and runs_down_rows(rows, columns, WARP) else (1, WARP)

    @staticmethod
    def stretch_for(stages: Stages, tile: tuple[int, int], rows: int) -> int:
        """Long stretches save launches, and short ones leave room for enough rows to fill the device."""
        return next((n for n in (1024, 256, 64) if n * rows * stages.nbytes("item") <= ITEM_BYTES), 16)

    def begin(self, leaves: Sequence[np.ndarray], tiles: tuple[int, int], slots: int, device: int = 0) -> "GpuBlock":
        return GpuBlock(self, leaves, tiles, slots, device)


class GpuBlock(Block):
    def __init__(
        self, kernel: GpuKernel, leaves: Sequence[np.ndarray], tiles: tuple[int, int], slots: int, device: int
    ) -> None:
        self.device, self.functions = kernel.loaded(device)
        self.tiles, self.slots = tiles, slots
        self.layout = layout = kernel.layout
        self.arrays = [self.device.upload(leaf) for leaf in layout.pack(leaves)]
        for operand in layout.operands[len(leaves) :]:
            self.arrays.append(self.device.empty(layout.shape(operand, tiles, slots), operand.var.dtype))
        self._launch("open")
        self._launch("start")

    def _launch(self, name: str, a: int = 0, b: int = 0) -> None:
        tile, (per_cell, _) = self.layout.tile, STAGES[name]
        threads = math.prod(self.tiles + tile) if per_cell else self.tiles[0] * tile[0]
        counts = (threads, self.tiles[1], self.slots, a, b)
        self.device.launch(self.functions[name], -(-threads // THREADS), THREADS, counts, self.arrays)

    def advance(self, segments: Sequence[Segment]) -> None:
        stretch = self.layout.stretch
        for first, stop, slot, _ in segments:
            for start in range(first, stop, stretch):
                self._launch("produce", start, min(start + stretch, stop))
                self._launch("consume", start, min(start + stretch, stop))
            self._launch("note", stop - 1, slot)
            self._launch("observe", stop - 1, slot)
        self.device.wait()

    def _read(self, place: int, on_device: bool) -> Any:
        # JAX's array is a view, which is good for as long as this block lives.
        return jnp.asarray(self.arrays[place]) if on_device else self.device.download(self.arrays[place])

    def _write(self, place: int, array: np.ndarray) -> None:
        self.device.write(self.arrays[place], array)
