"""Rules for sums, products of matrices and their kin, in an order that depends on the shape alone."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from oco_jax.fused.arrays import CHAINS, Array, Buffer, indices, runs
from oco_jax.fused.code import BOOL, Code, Index, Value
from oco_jax.fused.elementwise import convert, maximum, minimum
from oco_jax.fused.graph import Shape, Unsupported, Var


def _extreme(dtype: np.dtype, side: int) -> Any:
    if dtype.kind == "f":
        return side * np.inf
    return side > 0 if dtype == BOOL else np.iinfo(dtype).max if side > 0 else np.iinfo(dtype).min


# Each operation, and the number that leaves every value of a type as it is.
MONOIDS: dict[str, tuple[Callable[[Value, Value], Value], Callable[[np.dtype], Any]]] = {
    "sum": (operator.add, lambda dtype: -0.0),
    "prod": (operator.mul, lambda dtype: 1),
    "max": (maximum, lambda dtype: _extreme(dtype, -1)),
    "min": (minimum, lambda dtype: _extreme(dtype, +1)),
    "and": (operator.and_, lambda dtype: -1),
    "or": (operator.or_, lambda dtype: 0),
    "xor": (operator.xor, lambda dtype: 0),
}


class Fold(NamedTuple):
    """A reduction whose loop is not emitted yet, so that others over the same shape can share it."""

    monoid: str
    over: Shape
    varying: bool
    # Each takes an index in the result and one in `over`. A sum of products has a second factor.
    term: Callable[[Index, Index], Value]
    factor: Callable[[Index, Index], Value] | None = None


class Accumulator:
    """One element of a fold's result, gathered in interleaved chains that hide the latency."""

    def __init__(self, code: Code, fold: Fold, dtype: np.dtype, at: Index) -> None:
        self.fold, self.at = fold, at
        count = max(1, min((CHAINS, *fold.over[-1:])))
        self.chains = [Buffer.new(code, (), dtype, fold.varying) for _ in range(count)]
        for chain in self.chains:
            # XLA starts a sum from +0, which shows when every term is -0.
            first_sum = fold.monoid == "sum" and chain is self.chains[0]
            chain[()] = code.constant(0 if first_sum else MONOIDS[fold.monoid][1](dtype), dtype)

    def absorb(self, index: Index, chain: int) -> None:
        so_far, term = self.chains[chain][()], self.fold.term(self.at, index)
        if self.fold.factor is None:
            self.chains[chain][()] = MONOIDS[self.fold.monoid][0](so_far, term)
        else:
            factor = self.fold.factor(self.at, index)
            fused = term.dtype.kind == "f"
            self.chains[chain][()] = term.intrinsic("fma", factor, so_far) if fused else term * factor + so_far

    def total(self) -> Value:
        combine, parts = MONOIDS[self.fold.monoid][0], [chain[()] for chain in self.chains]
        pairs = [functools.reduce(combine, parts[n : n + 2]) for n in range(0, len(parts), 2)]
        return functools.reduce(combine, pairs)


class Extreme:
    """The largest or smallest float, from three integer extremes of the bits.

    x86 has no instruction for a maximum that passes NaN on and orders zeros, and this takes half as many
    as LLVM's expansion of one.
    """

    def __init__(self, code: Code, fold: Fold, dtype: np.dtype, at: Index) -> None:
        self.fold, self.at, self.dtype = fold, at, dtype
        signed, unsigned = (np.dtype(f"{kind}{dtype.itemsize}") for kind in "iu")
        self.parts = []
        for monoid, kind in (("max", signed), ("max", unsigned), ("min", unsigned)):
            self.parts.append((MONOIDS[monoid][0], Buffer.new(code, (), kind, fold.varying)))
            self.parts[-1][1][()] = code.constant(MONOIDS[monoid][1](kind), kind)

    def absorb(self, index: Index, chain: int) -> None:
        for combine, part in self.parts:
            part[()] = combine(part[()], self.fold.term(self.at, index).bitcast(part.dtype))

    def total(self) -> Value:
        bits = [part[()] for _, part in self.parts]
        most_positive, most_negative, nearest_zero = (x.bitcast(self.dtype) for x in bits)
        if self.fold.monoid == "max":
            found, other = (bits[0] >= 0).select(most_positive, nearest_zero), most_negative
        else:
            found, other = ((bits[1].bitcast(bits[0].dtype) < 0).select(most_negative, nearest_zero), most_positive)
        return other.differs(other).select(other, found)


def accumulator(code: Code, fold: Fold, dtype: np.dtype, at: Index) -> Accumulator | Extreme:
    by_bits = code.x86 and dtype.kind == "f" and fold.monoid in ("max", "min") and math.prod(fold.over) > CHAINS
    return (Extreme if by_bits else Accumulator)(code, fold, dtype, at)


def evaluate(code: Code, out: Var, fold: Fold) -> Buffer:
    result = Buffer.new(code, out.shape, out.dtype, fold.varying)
    # Neighbours in a product of matrices share a factor, which they then load once.
    together = max(code.budget.accumulators // CHAINS, 1) if fold.factor else 1
    for places in runs(code, out.shape, together):
        running = [accumulator(code, fold, out.dtype, at) for at in places]
        for run in runs(code, fold.over, CHAINS):
            for (chain, index), one in itertools.product(enumerate(run), running):
                one.absorb(index, chain)
        for at, one in zip(places, running, strict=True):
            result[at] = one.total()
    return result


def _place(axes: Sequence[int], positions: Index) -> Index:
    return tuple(positions[list(axes).index(axis)] for axis in range(len(axes)))


def _others(x: Array, axes: Sequence[int]) -> list[int]:
    return [axis for axis in range(len(x.shape)) if axis not in axes]


def _reduce(monoid: str, code: Code, out: Var, x: Array, *, axes: Sequence[int]) -> Fold:
    order, over = [*_others(x, axes), *sorted(axes)], tuple(x.shape[axis] for axis in sorted(axes))
    return Fold(monoid, over, x.varying, lambda at, index: x[_place(order, at + index)])


def _dot(
    code: Code,
    out: Var,
    a: Array,
    b: Array,
    *,
    dimension_numbers: Any,
    precision: Any = (),
    preferred_element_type: Any = None,
) -> Fold:
    if not isinstance(precision, tuple):
        raise Unsupported(f"`dot_general` with the precision {precision}")
    if out.dtype == BOOL or (out.dtype.kind != "f" and "f" in (a.dtype.kind, b.dtype.kind)):
        raise Unsupported(f"`dot_general` of {a.dtype} and {b.dtype} with a result of {out.dtype}")
    (a_summed, b_summed), (a_batch, b_batch) = dimension_numbers
    a_kept = [*a_batch, *_others(a, [*a_batch, *a_summed])]
    b_kept = [*b_batch, *_others(b, [*b_batch, *b_summed])]

    def left(at: Index, index: Index) -> Value:
        return convert(a[_place([*a_kept, *a_summed], at[: len(a_kept)] + index)], out.dtype)

    def right(at: Index, index: Index) -> Value:
        own = at[: len(b_batch)] + at[len(a_kept) :]
        return convert(b[_place([*b_kept, *b_summed], own + index)], out.dtype)

    return Fold("sum", tuple(a.shape[axis] for axis in a_summed), a.varying or b.varying, left, right)


def _cumulative(monoid: str, code: Code, out: Var, x: Array, *, axis: int, reverse: bool) -> Array:
    combine, neutral = MONOIDS[monoid]
    others, result = _others(x, [axis]), Buffer.new(code, out.shape, out.dtype, x.varying)
    for at in indices(code, tuple(x.shape[other] for other in others)):
        running = Buffer.new(code, (), out.dtype, x.varying)
        running[()] = code.constant(neutral(out.dtype), out.dtype)
        for (step,) in indices(code, (x.shape[axis],)):
            index = _place([*others, axis], (*at, x.shape[axis] - 1 - step if reverse else step))
            result[index] = running[()] = combine(running[()], x[index])
    return result


FOLDS: dict[str, Callable[..., Fold]] = {
    "dot_general": _dot,
    **{f"reduce_{monoid}": functools.partial(_reduce, monoid) for monoid in MONOIDS},
}

CUMULATIVE: dict[str, Callable[..., Array]] = {
    f"cum{monoid}": functools.partial(_cumulative, monoid) for monoid in ("sum", "prod", "max", "min")
}
