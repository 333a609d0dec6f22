"""Rules for sums, products of matrices and their kin, in an order that depends on the shape alone."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from oco_jax.fused.arrays import CHAINS, Array, Buffer, indices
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
    absorb: Callable[[Value, Index, Index], Value]  # (so far, index in the result, index in `over`)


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
        self.chains[chain][()] = self.fold.absorb(self.chains[chain][()], self.at, index)

    def total(self) -> Value:
        combine, parts = MONOIDS[self.fold.monoid][0], [chain[()] for chain in self.chains]
        pairs = [functools.reduce(combine, parts[n : n + 2]) for n in range(0, len(parts), 2)]
        return functools.reduce(combine, pairs)


def evaluate(code: Code, out: Var, fold: Fold) -> Buffer:
    result = Buffer.new(code, out.shape, out.dtype, fold.varying)
    for at, _ in indices(code, out.shape):
        accumulator = Accumulator(code, fold, out.dtype, at)
        for index, chain in indices(code, fold.over):
            accumulator.absorb(index, chain)
        result[at] = accumulator.total()
    return result


def _place(axes: Sequence[int], positions: Index) -> Index:
    return tuple(positions[list(axes).index(axis)] for axis in range(len(axes)))


def _others(x: Array, axes: Sequence[int]) -> list[int]:
    return [axis for axis in range(len(x.shape)) if axis not in axes]


def _reduce(monoid: str, code: Code, out: Var, x: Array, *, axes: Sequence[int]) -> Fold:
    combine, order = MONOIDS[monoid][0], [*_others(x, axes), *sorted(axes)]

    def absorb(so_far: Value, at: Index, index: Index) -> Value:
        return combine(so_far, x[_place(order, at + index)])

    return Fold(monoid, tuple(x.shape[axis] for axis in sorted(axes)), x.varying, absorb)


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
    if not isinstance(precision, tuple) or out.dtype == BOOL:
        raise Unsupported(f"`dot_general` of {out.dtype} with the precision {precision}")
    (a_summed, b_summed), (a_batch, b_batch) = dimension_numbers
    a_kept = [*a_batch, *_others(a, [*a_batch, *a_summed])]
    b_kept = [*b_batch, *_others(b, [*b_batch, *b_summed])]

    def absorb(so_far: Value, at: Index, index: Index) -> Value:
        left = a[_place([*a_kept, *a_summed], at[: len(a_kept)] + index)]
        right = b[_place([*b_kept, *b_summed], at[: len(b_batch)] + at[len(a_kept) :] + index)]
        left, right = convert(left, out.dtype), convert(right, out.dtype)
        return left.intrinsic("fma", right, so_far) if out.dtype.kind == "f" else left * right + so_far

    return Fold("sum", tuple(a.shape[axis] for axis in a_summed), a.varying or b.varying, absorb)


def _cumulative(monoid: str, code: Code, out: Var, x: Array, *, axis: int, reverse: bool) -> Array:
    combine, neutral = MONOIDS[monoid]
    others, result = _others(x, [axis]), Buffer.new(code, out.shape, out.dtype, x.varying)
    for at, _ in indices(code, tuple(x.shape[other] for other in others)):
        running = Buffer.new(code, (), out.dtype, x.varying)
        running[()] = code.constant(neutral(out.dtype), out.dtype)
        for (step,), _ in indices(code, (x.shape[axis],)):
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
