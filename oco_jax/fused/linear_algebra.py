"""Rules for Cholesky's factorisation and triangular solves.

They have loops of their own because `jax.numpy` has no triangular ones, and would take six times the work.
"""

from collections.abc import Callable

import numpy as np

from oco_jax.fused.arrays import CHAINS, Array, Buffer, indices, store
from oco_jax.fused.code import BOOL, Code, Position, Value
from oco_jax.fused.graph import Var


def _less_products(
    code: Code, cell: Buffer, count: Value, left: Callable[..., Value], right: Callable[..., Value]
) -> Value:
    """The cell's value less the sum over k < count of left(k) * right(k), in interleaved chains."""
    chains = [cell, *(Buffer.new(code, (), cell.dtype, cell.varying) for _ in range(CHAINS - 1))]
    for chain in chains[1:]:
        chain[()] = code.constant(0, cell.dtype)

    def absorb(chain: Buffer, k: Position) -> None:
        chain[()] = (left(k) * -1).intrinsic("fma", right(k), chain[()])

    whole = count - count % CHAINS
    with code.count(0, whole, CHAINS) as first:
        for offset, chain in enumerate(chains):
            absorb(chain, first + offset)
    with code.count(whole, count) as k:
        absorb(cell, k)
    a, b, c, d = (chain[()] for chain in chains)
    return (a + b) + (c + d)


def _cholesky(code: Code, out: Var, a: Array) -> Array:
    """It reads the lower triangle. As in XLA, a matrix that is not positive definite gives NaN."""
    size, factor = out.shape[-1], Buffer.new(code, out.shape, out.dtype, a.varying)
    cell, inverse = (Buffer.new(code, (), out.dtype, a.varying) for _ in range(2))
    definite = Buffer.new(code, (), BOOL, a.varying)
    for batch in indices(code, out.shape[:-2]):
        definite[()] = code.constant(True, BOOL)

        def reduced(i: Value, j: Value, batch: tuple[Position, ...] = batch) -> Value:
            cell[()] = a[(*batch, i, j)]
            return _less_products(code, cell, j, lambda k: factor[(*batch, i, k)], lambda k: factor[(*batch, j, k)])

        with code.count(0, size) as j:
            pivot = reduced(j, j)
            definite[()] = definite[()] & (pivot > 0)
            factor[(*batch, j, j)] = root = pivot.intrinsic("sqrt")
            inverse[()] = root.like(1) / root
            with code.count(j + 1, size) as i:
                factor[(*batch, i, j)] = reduced(i, j) * inverse[()]
                factor[(*batch, j, i)] = root.like(0)
        with code.when(~definite[()]), code.count(0, size) as i, code.count(0, i + 1) as j:
            factor[(*batch, i, j)] = definite[()].select(factor[(*batch, i, j)], np.nan)
    return factor


def _triangular_solve(
    code: Code,
    out: Var,
    a: Array,
    b: Array,
    *,
    left_side: bool,
    lower: bool,
    transpose_a: bool,
    conjugate_a: bool,
    unit_diagonal: bool,
) -> Array:
    size, solution = a.shape[-1], store(b, a.varying)
    flipped = transpose_a == left_side  # whether the equations are the matrix's columns
    cell = Buffer.new(code, (), out.dtype, solution.varying)

    def place(step: Position) -> Position:
        return step if lower != flipped else size - 1 - step

    for *batch, other in indices(code, (*out.shape[:-2], out.shape[-1 if left_side else -2])):

        def unknown(step: Position, at: tuple[Position, ...] = (*batch, other)) -> tuple[Position, ...]:
            return (*at[:-1], *(place(step), at[-1])[:: 1 if left_side else -1])

        def entry(i: Position, k: Position, batch: list[Position] = batch) -> Value:
            return a[(*batch, *(place(i), place(k))[:: -1 if flipped else 1])]

        with code.count(0, size) as i:
            cell[()] = solution[unknown(i)]
            rest = _less_products(code, cell, i, lambda k: entry(i, k), lambda k: solution[unknown(k)])
            solution[unknown(i)] = rest if unit_diagonal else rest / entry(i, i)
    return solution


FACTORS: dict[str, Callable[..., Array]] = {"cholesky": _cholesky, "triangular_solve": _triangular_solve}
