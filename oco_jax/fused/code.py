"""An LLVM function under construction, and the values that flow through it.

A value is a scalar if all lanes share it and a vector if not, so shared work is done once.
"""

import contextlib
import math
from collections import ChainMap
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

BOOL, INDEX = np.dtype(bool), np.dtype(np.int64)
I32, I64 = ir.IntType(32), ir.IntType(64)
CACHE_LINE = 64


def scalar_type(dtype: np.dtype) -> ir.Type:
    if dtype.kind == "f":
        return ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
    return ir.IntType(1 if dtype == BOOL else 8 * dtype.itemsize)


def _arithmetic(real: str, signed: str, unsigned: str = "", swap: bool = False) -> Callable[..., "Value"]:
    def operator(self: "Value", other: Any) -> "Value":
        name = {"f": real, "i": signed}.get(self.dtype.kind, unsigned or signed)
        a, b = self.code.align(self, self.like(other))[:: -1 if swap else 1]
        return self.wrap(getattr(self.code.builder, name)(a, b))

    return operator


def _comparison(symbol: str) -> Callable[..., "Value"]:
    def operator(self: "Value", other: Any) -> "Value":
        builder = self.code.builder
        real = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
        compare = {"f": real, "i": builder.icmp_signed}.get(self.dtype.kind, builder.icmp_unsigned)
        return Value(self.code, compare(symbol, *self.code.align(self, self.like(other))), BOOL)

    return operator


class Value:
    """One number per lane. Each operator emits one instruction; `//` and `%` round towards zero."""

    def __init__(self, code: "Code", raw: ir.Value, dtype: np.dtype) -> None:
        self.code, self.raw, self.dtype = code, raw, dtype
        self.varying = isinstance(raw.type, ir.VectorType)

    def wrap(self, raw: ir.Value) -> "Value":
        return Value(self.code, raw, self.dtype)

    def like(self, other: Any) -> "Value":
        return other if isinstance(other, Value) else self.code.constant(other, self.dtype)

    def type_as(self, dtype: np.dtype) -> ir.Type:
        return self.code.type(dtype, self.varying)

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", swap=True)
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __truediv__ = _arithmetic("fdiv", "")
    __floordiv__, __mod__ = _arithmetic("", "sdiv", "udiv"), _arithmetic("", "srem", "urem")
    __and__, __or__, __xor__ = _arithmetic("", "and_"), _arithmetic("", "or_"), _arithmetic("", "xor")
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "ashr", "lshr")
    __lt__, __le__, __gt__, __ge__ = (_comparison(symbol) for symbol in ("<", "<=", ">", ">="))
    equals, differs = _comparison("=="), _comparison("!=")

    def __invert__(self) -> "Value":
        return self ^ ~np.zeros((), self.dtype)

    def select(self, if_true: Any, if_false: Any) -> "Value":
        """`if_true` in the lanes where this value holds; one of the two may be a plain number."""
        model = if_true if isinstance(if_true, Value) else if_false
        operands = self.code.align(self, model.like(if_true), model.like(if_false))
        return model.wrap(self.code.builder.select(*operands))

    def bitcast(self, dtype: Any) -> "Value":
        dtype = np.dtype(dtype)
        return Value(self.code, self.code.builder.bitcast(self.raw, self.type_as(dtype)), dtype)

    def cast(self, instruction: str, dtype: np.dtype) -> "Value":
        return Value(self.code, getattr(self.code.builder, instruction)(self.raw, self.type_as(dtype)), dtype)

    def intrinsic(self, name: str, *others: Any) -> "Value":
        """Call `llvm.<name>` on this value and others of its type."""
        operands = self.code.align(self, *map(self.like, others))
        kind, builder = operands[0].type, self.code.builder
        lanes = f"v{kind.count}" if isinstance(kind, ir.VectorType) else ""
        full = f"llvm.{name}.{lanes}{scalar_type(self.dtype).intrinsic_name}"
        function = builder.module.globals.get(full) or ir.Function(
            builder.module, ir.FunctionType(kind, [kind] * len(operands)), full
        )
        return self.wrap(builder.call(function, operands))

    def lane(self, number: int) -> "Value":
        return self.wrap(self.code.builder.extract_element(self.raw, I32(number))) if self.varying else self

    def in_any_lane(self) -> "Value":
        if not self.varying:
            return self
        builder, bits = self.code.builder, ir.IntType(self.code.width)
        return self.wrap(builder.icmp_unsigned("!=", builder.bitcast(self.raw, bits), bits(0)))


Position = int | Value
Index = tuple[Position, ...]


class Budget(NamedTuple):
    """What a target can afford."""

    elements: int  # in an array that is held in registers, and so gets no loop
    operations: float = math.inf  # on such an array, past which a loop compiles much sooner
    accumulators: int = 1  # in registers, beside what a loop needs


class Code:
    """Emits one function over `width` lanes."""

    def __init__(self, function: ir.Function, width: int, budget: Budget, scratch: ir.Value = None) -> None:
        self.width, self.budget = width, budget
        self.x86 = function.module.triple.startswith("x86")
        self.scratch, self.scratch_bytes, self.private_bytes = scratch, 0, 0
        self.entry = ir.IRBuilder(function.append_basic_block())
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.entry.position_before(self.entry.branch(self.builder.block))
        # Elements already computed in the blocks that dominate the current one.
        self.computed: ChainMap[Any, Value] = ChainMap()
        # The lanes that are really executing the current branch or loop; None means all.
        self.active: Value | None = None

    @property
    def unroll(self) -> int:
        return self.budget.elements

    @contextlib.contextmanager
    def unrolling(self, elements: int) -> Iterator[None]:
        """With a budget for arrays of at least this size."""
        usual = self.budget
        if elements > usual.elements:
            self.budget = usual._replace(elements=elements, operations=math.inf)
        yield
        self.budget = usual

    def type(self, dtype: np.dtype, varying: bool) -> ir.Type:
        return ir.VectorType(scalar_type(dtype), self.width) if varying else scalar_type(dtype)

    def constant(self, number: Any, dtype: np.dtype) -> Value:
        exact = np.asarray(number).astype(dtype)
        if dtype.kind == "u":
            exact = exact.view(f"i{dtype.itemsize}")
        return Value(self, scalar_type(dtype)(float(exact) if dtype.kind == "f" else int(exact)), dtype)

    def position(self, position: Position) -> Value:
        return position if isinstance(position, Value) else self.constant(position, INDEX)

    def spread(self, value: Value) -> ir.Value:
        """The value as a vector."""
        if value.varying:
            return value.raw
        if ("spread", value) not in self.computed:
            first = self.builder.insert_element(self.type(value.dtype, True)(ir.Undefined), value.raw, I32(0))
            everywhere = self.builder.shuffle_vector(first, first, _zero_mask(self.width))
            self.computed["spread", value] = value.wrap(everywhere)
        return self.computed["spread", value].raw

    def align(self, *values: Value) -> list[ir.Value]:
        varying = any(value.varying for value in values)
        return [self.spread(value) if varying else value.raw for value in values]

    def allocate(self, count: int, dtype: np.dtype, varying: bool) -> ir.Value:
        """Room for `count` values: small arrays end up in registers, large ones in the scratch area."""
        if count <= self.unroll or self.scratch is None:
            pointer = self.entry.alloca(ir.ArrayType(self.type(dtype, varying), max(count, 1)))
            pointer.type = ir.PointerType()
            if count <= self.unroll:  # or LLVM keeps the last pass's values in registers around every loop
                self.builder.store(ir.ArrayType(self.type(dtype, varying), max(count, 1))(ir.Undefined), pointer)
            self.private_bytes += count * dtype.itemsize if count > self.unroll else 0
            return pointer
        pointer = self.entry.gep(self.scratch, [I64(self.scratch_bytes)], source_etype=ir.IntType(8))
        lines = -(-count * dtype.itemsize * (self.width if varying else 1) // CACHE_LINE)
        self.scratch_bytes += (lines | 1) * CACHE_LINE  # odd, so that arrays fall in different cache sets
        return pointer

    @contextlib.contextmanager
    def _region(self) -> Iterator[None]:
        self.computed = self.computed.new_child()
        yield
        self.computed = self.computed.parents

    @contextlib.contextmanager
    def masked(self, lanes: Value) -> Iterator[None]:
        outer, self.active = self.active, lanes if lanes.varying else self.active
        yield
        self.active = outer

    def among_active(self, condition: Value) -> Value:
        return condition & self.active if condition.varying and self.active is not None else condition

    @contextlib.contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        """Run the block if the condition holds in any lane."""
        inside, after = (self.builder.append_basic_block() for _ in range(2))
        self.builder.cbranch(condition.in_any_lane().raw, inside, after)
        self.builder.position_at_end(inside)
        with self._region():
            yield
        self.builder.branch(after)
        self.builder.position_at_end(after)

    @contextlib.contextmanager
    def repeat(self) -> Iterator[Callable[[Value], None]]:
        """Repeat the block until the function it is given sees a condition that fails in every lane."""
        head, after = (self.builder.append_basic_block() for _ in range(2))

        def go_on_if(condition: Value) -> None:
            rest = self.builder.append_basic_block()
            self.builder.cbranch(condition.in_any_lane().raw, rest, after)
            self.builder.position_at_end(rest)

        self.builder.branch(head)
        self.builder.position_at_end(head)
        with self._region():
            yield go_on_if
        self.builder.branch(head)
        self.builder.position_at_end(after)

    @contextlib.contextmanager
    def count(self, start: Position, stop: Position, step: int = 1) -> Iterator[Value]:
        """Repeat the block for each number of a range that all lanes share."""
        before = self.builder.block
        with self.repeat() as go_on_if:
            counter = Value(self, self.builder.phi(I64), INDEX)
            go_on_if(counter < stop)
            yield counter
            counter.raw.add_incoming(self.position(start).raw, before)
            counter.raw.add_incoming((counter + step).raw, self.builder.block)


def _zero_mask(width: int) -> ir.Constant:
    return ir.Constant(ir.VectorType(I32, width), [I32(0)] * width)
