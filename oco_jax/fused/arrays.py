"""Arrays as functions from an index to a value, and the loops that evaluate them."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from oco_jax.fused.code import BOOL, I32, Code, Index, Position, Value, scalar_type
from oco_jax.fused.graph import Shape, Unsupported

# A reduction runs this many interleaved chains. It fixes the order of every sum, so results depend on it.
CHAINS = 4
MAX_CONSTANT_BYTES = 2**24
BYTE = np.dtype(np.uint8)


class Array:
    """Elements are computed where they are read, from `inputs`, until the array is stored."""

    def __init__(
        self,
        code: Code,
        shape: Shape,
        dtype: np.dtype,
        element: Callable[..., Value],
        inputs: Sequence["Array"] = (),
        varying: bool = False,
    ) -> None:
        self.code, self.shape, self.dtype, self.element, self.inputs = code, shape, dtype, element, inputs
        self.varying: bool = varying or any(array.varying for array in inputs)
        self.size = math.prod(shape)
        self.stored: Buffer | None = None
        self.spare = False  # a buffer that the operation it is passed to may overwrite

    def __getitem__(self, index: Index) -> Value:
        if self.stored is not None:
            return self.stored[index]
        if (self, index) not in self.code.computed:
            self.code.computed[self, index] = self.compute(index)
        return self.code.computed[self, index]

    def compute(self, index: Index) -> Value:
        return self.element(index)

    def view(self, shape: Shape, source: Callable[[Index], Index]) -> "Array":
        """The array whose element `index` is this one's element `source(index)`."""
        return Array(self.code, shape, self.dtype, lambda index: self[source(index)], [self])

    def broadcast(self, shape: Shape, axes: Sequence[int]) -> "Array":
        """Repeat this array to `shape`, with its own axes at the positions `axes`."""
        pairs = list(zip(axes, self.shape, strict=True))
        return self.view(shape, lambda index: tuple(0 if n == 1 else index[axis] for axis, n in pairs))


class Map(Array):
    """A function of the elements that its inputs have at the same index."""

    def __init__(self, function: Callable[..., Value], dtype: np.dtype, inputs: Sequence[Array]) -> None:
        shape = np.broadcast_shapes(*(array.shape for array in inputs))
        inputs = [x if x.shape in (shape, ()) else x.broadcast(shape, range(len(shape))) for x in inputs]
        super().__init__(inputs[0].code, shape, dtype, function, inputs)

    def compute(self, index: Index) -> Value:
        self.compute_together([index])
        return self.code.computed[self, index]

    def compute_together(self, run: Sequence[Index]) -> None:
        """Each operation for all these elements in turn, so that a processor can overlap their long chains."""
        # Depth first without recursion: a hash function is a chain of hundreds of maps.
        computed, stack = self.code.computed, [self]
        while stack:
            array = stack[-1]
            unstored = (x for x in array.inputs if isinstance(x, Map) and x.shape and x.stored is None)
            waiting = next((x for x in unstored if (x, run[0]) not in computed), None)
            if waiting is not None:
                stack.append(waiting)
                continue
            for index in run:
                if (array, index) not in computed:
                    computed[array, index] = array.element(*(x[index if x.shape else ()] for x in array.inputs))
            stack.pop()


class Buffer(Array):
    """An array in memory, in row-major order, with consecutive elements `pitch` numbers apart."""

    def __init__(self, code: Code, shape: Shape, dtype: np.dtype, varying: bool, pointer: ir.Value, pitch: int) -> None:
        super().__init__(code, shape, dtype, self.__getitem__, varying=varying)
        self.pointer, self.pitch = pointer, pitch
        self.held = BYTE if dtype == BOOL else dtype

    @staticmethod
    def new(code: Code, shape: Shape, dtype: np.dtype, varying: bool) -> "Buffer":
        pointer = code.allocate(math.prod(shape), BYTE if dtype == BOOL else dtype, varying)
        return Buffer(code, shape, dtype, varying, pointer, code.width if varying else 1)

    def _address(self, offset: Position) -> ir.Value:
        return advance(self.code, self.pointer, offset, self.held)

    def _lane_addresses(self, offset: Value) -> list[ir.Value]:
        return [self._address(offset.lane(n) + n * self.varying) for n in range(self.code.width)]

    def __getitem__(self, index: Index) -> Value:
        builder, offset, size = self.code.builder, ravel(index, self.shape) * self.pitch, self.held.itemsize
        if isinstance(offset, Value) and offset.varying:
            raw = self.code.type(self.held, True)(ir.Undefined)
            for lane, address in enumerate(self._lane_addresses(offset)):
                number = builder.load(address, typ=scalar_type(self.held), align=size)
                raw = builder.insert_element(raw, number, I32(lane))
        else:
            raw = builder.load(self._address(offset), typ=self.code.type(self.held, self.varying), align=size)
        value = Value(self.code, raw, self.held)
        return value.cast("trunc", BOOL) if self.dtype == BOOL else value

    def __setitem__(self, index: Index, value: Value) -> None:
        assert value.dtype == self.dtype, (value.dtype, self.dtype)
        assert self.varying or not value.varying
        builder, offset, size = self.code.builder, ravel(index, self.shape) * self.pitch, self.held.itemsize
        value = value.cast("zext", BYTE) if self.dtype == BOOL else value
        if isinstance(offset, Value) and offset.varying:
            for lane, address in enumerate(self._lane_addresses(offset)):
                builder.store(value.lane(lane).raw, address, align=size)
        else:
            builder.store(self.code.spread(value) if self.varying else value.raw, self._address(offset), size)


def advance(code: Code, pointer: ir.Value, offset: Position, dtype: np.dtype) -> ir.Value:
    kind = scalar_type(BYTE if dtype == BOOL else dtype)
    return code.builder.gep(pointer, [code.position(offset).raw], inbounds=True, source_etype=kind)


def ravel(index: Index, shape: Shape) -> Position:
    flat: Position = 0
    for position, size in zip(index, shape, strict=True):
        flat = position if isinstance(flat, int) and flat == 0 else flat * size + position
    return flat


def scalar(value: Value) -> Array:
    return Array(value.code, (), value.dtype, lambda _: value, varying=value.varying)


def constant(code: Code, numbers: np.ndarray) -> Array:
    """An array known at compile time; it takes memory only if it is read at a run-time index."""
    if numbers.nbytes > MAX_CONSTANT_BYTES:
        raise Unsupported(f"a captured array of over {MAX_CONSTANT_BYTES >> 20} MiB; make it a field")
    module = code.builder.module
    tables: list[Buffer] = []

    def element(index: Index) -> Value:
        if not any(isinstance(position, Value) for position in index):
            return code.constant(numbers[index], numbers.dtype)  # type: ignore[index]
        if not tables:
            data = ir.Constant(ir.ArrayType(ir.IntType(8), numbers.nbytes), bytearray(numbers.tobytes()))
            table = ir.GlobalVariable(module, data.type, module.get_unique_name(f"table{len(module.globals)}"))
            table.initializer, table.global_constant, table.linkage, table.align = data, True, "internal", 8
            table.type = ir.PointerType()
            tables.append(Buffer(code, numbers.shape, numbers.dtype, False, table, 1))
        return tables[0][index]

    return Array(code, numbers.shape, numbers.dtype, element)


def runs(code: Code, shape: Shape, length: int, cost: int = 1) -> Iterator[list[Index]]:
    """Emit the loops over `shape`, yielding up to `length` neighbouring indices wherever their body belongs.

    A small array gets no loop, unless its elements `cost` so many operations that compiling them would be slow.
    """
    size = math.prod(shape)
    if not shape:
        yield [()]
    elif size <= length or (size <= code.unroll and size * cost <= code.budget.operations):
        for outer in itertools.product(*map(range, shape[:-1])):
            for first in range(0, shape[-1], length):
                yield [(*outer, last) for last in range(first, min(first + length, shape[-1]))]
    elif len(shape) > 1:
        with code.count(0, shape[0]) as row:
            for run in runs(code, shape[1:], length, cost):
                yield [(row, *rest) for rest in run]
    else:
        whole = size - size % length
        with code.count(0, whole, length) as start:
            yield [(start + n,) for n in range(length)]
        if whole < size:
            yield [(last,) for last in range(whole, size)]


def indices(code: Code, shape: Shape, cost: int = 1) -> Iterator[Index]:
    return (index for (index,) in runs(code, shape, 1, cost))


def cost(arrays: Iterable[Array]) -> int:
    """About how many operations an element of each takes."""
    seen, stack = set[Array](), list(arrays)
    while stack:
        if (array := stack.pop()) not in seen and array.stored is None:
            seen.add(array)
            stack += array.inputs
    return sum(isinstance(array, Map) for array in seen)


def store(array: Array, varying: bool = False) -> Buffer:
    """A new buffer with the array's elements."""
    buffer = Buffer.new(array.code, array.shape, array.dtype, varying or array.varying)
    for index in indices(array.code, array.shape):
        buffer[index] = array[index]
    return buffer


def writable(array: Array, varying: bool) -> Buffer:
    """A buffer with the array's elements that the caller may change: a spare one itself, or a copy."""
    if isinstance(array, Buffer) and array.spare and array.varying >= varying:
        array.spare = False
        return array
    return store(array, varying)


def assign(targets: Sequence[Buffer], sources: Sequence[Array]) -> None:
    """Write all sources to their targets at once: a source may read any of the targets."""
    groups: dict[Shape, list[tuple[Buffer, Array]]] = {}
    for target, source in zip(targets, sources, strict=True):
        if source is not target:
            overlaps = not source.shape or _reads_elsewhere(source, targets)
            copy = (store(source) if source.shape else scalar(source[()])) if overlaps else source
            groups.setdefault(target.shape, []).append((target, copy))
    for shape, pairs in groups.items():
        for index in indices(pairs[0][0].code, shape):
            values = [source[index] for _, source in pairs]
            for (target, _), value in zip(pairs, values, strict=True):
                target[index] = value


def _reads_elsewhere(source: Array, targets: Sequence[Buffer]) -> bool:
    """Whether an element of `source` depends on a target's element at another index."""
    seen: set[Any] = set()
    stack = [(source, False)]
    while stack:
        array, moved = item = stack.pop()
        if moved and array in targets:
            return True
        if item not in seen:
            seen.add(item)
            if array.stored is not None:
                stack.append((array.stored, moved))
            else:
                stack += [(x, moved or not isinstance(array, Map) or not x.shape) for x in array.inputs]
    return False
