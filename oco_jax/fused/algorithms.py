"""Primitives that are short programs over the core ones."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from oco_jax.fused.graph import Unsupported
from oco_jax.fused.tracing import expands

# Sorting compares all pairs, which needs no branches but loses to XLA on long arrays.
MAX_SORTED = 128

expands("square")(lambda x: x * x)
expands("one_minus_square")(lambda x: (1 + x) * (1 - x))
expands("rsqrt")(lambda x: 1 / lax.sqrt(x))
expands("clamp")(lambda low, x, high: lax.min(lax.max(x, low), high))
expands("fmuladd")(lambda a, b, c: a * b + c)
expands("tile")(lambda x, *, reps: _tile(x, reps))
expands("stack")(lambda *xs, axis: lax.concatenate([lax.expand_dims(x, [axis]) for x in xs], axis))
expands("unstack")(lambda x, *, axis: [lax.index_in_dim(x, i, axis, False) for i in range(x.shape[axis])])
expands("empty")(lambda *, shape, dtype: jnp.zeros(shape, dtype))
expands("empty2")(lambda *, dtype, memory_space: jnp.zeros((), dtype))


def _tile(x: Array, reps: Sequence[int]) -> Array:
    pairs = list(zip(reps, x.shape, strict=True))
    repeated = lax.broadcast_in_dim(x, [n for pair in pairs for n in pair], range(1, 2 * x.ndim, 2))
    return repeated.reshape([times * size for times, size in pairs])


@expands("split")
def _split(x: Array, *, sizes: Sequence[int], axis: int) -> list[Array]:
    edges = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [lax.slice_in_dim(x, start, stop, axis=axis) for start, stop in edges]


@expands("integer_pow")
def _integer_pow(x: Array, *, y: int) -> Array:
    if y <= 0:
        return 1 / _integer_pow(x, y=-y) if y else jnp.ones_like(x)
    if y == 1:
        return x
    root = _integer_pow(x, y=y // 2)
    return root * root * x if y % 2 else root * root


@expands("polynomial")
def _polynomial(x: Array, *coefficients: Array) -> Array:
    highest = jnp.broadcast_to(coefficients[-1], jnp.broadcast_shapes(x.shape, coefficients[-1].shape))
    return functools.reduce(lambda so_far, c: so_far * x + c, coefficients[-2::-1], highest)


def _first_extreme(extreme: Any, x: Array, *, axes: Sequence[int], index_dtype: Any) -> Array:
    [axis], is_flags = axes, x.dtype == bool
    hits = x == (extreme is jnp.max) if is_flags else (x == extreme(x, axis, keepdims=True)) | (x != x)
    first = jnp.where(hits, lax.broadcasted_iota(index_dtype, x.shape, axis), x.shape[axis]).min(axis)
    return jnp.where(first < x.shape[axis], first, 0) if is_flags else first


expands("argmax")(functools.partial(_first_extreme, jnp.max))
expands("argmin")(functools.partial(_first_extreme, jnp.min))


@expands("cumlogsumexp")
def _cumlogsumexp(x: Array, *, axis: int, reverse: bool) -> Array:
    rows = jnp.moveaxis(x, axis, 0)
    nothing = jnp.full(rows.shape[1:], -jnp.inf, x.dtype)
    _, totals = lax.scan(lambda total, row: (jnp.logaddexp(total, row),) * 2, nothing, rows, reverse=reverse)
    return jnp.moveaxis(totals, 0, axis)


@expands("clz")
def _leading_zeros(x: Array) -> Array:
    for shift in (1, 2, 4, 8, 16, 32):
        x |= lax.shift_right_logical(x, x.dtype.type(shift))
    return lax.population_count(~x)


def _ordinal(x: Array) -> Array:
    """Integers in IEEE's total order of floats, which tells zeros and NaNs apart by their signs."""
    if x.dtype.kind != "f":
        return x
    bits = lax.bitcast_convert_type(x, f"i{x.dtype.itemsize}")
    return jnp.where(bits < 0, bits ^ jnp.iinfo(bits.dtype).max, bits)


expands("eq_to")(lambda a, b: _ordinal(a) == _ordinal(b))
expands("lt_to")(lambda a, b: _ordinal(a) < _ordinal(b))
expands("le_to")(lambda a, b: _ordinal(a) <= _ordinal(b))


@expands("top_k")
def _top_k(x: Array, *, k: int, axis: int, is_stable: bool = True) -> list[Array]:
    _, *ranked = lax.sort((~_ordinal(x), x, lax.broadcasted_iota(jnp.int32, x.shape, axis)), axis)
    return [lax.slice_in_dim(array, 0, k, axis=axis) for array in ranked]


@expands("platform_index")
def _platform_index(*, platforms: Sequence[Sequence[str] | None]) -> Array:
    if None not in platforms or any({"cpu", "cuda", "gpu"}.intersection(names or ()) for names in platforms):
        raise Unsupported("code that depends on the platform")
    return jnp.int32(platforms.index(None))


@expands("sort")
def _sort(*arrays: Array, dimension: int, is_stable: bool, num_keys: int) -> list[Array]:
    size = arrays[0].shape[dimension]
    if size > MAX_SORTED:
        raise Unsupported(f"`sort` of more than {MAX_SORTED} elements")
    rows = [jnp.moveaxis(x, dimension, -1) for x in arrays]
    places = jnp.arange(size, dtype=jnp.int32)
    precedes = places < places[:, None]  # [i, j]: element j goes before element i
    for key in reversed(rows[:num_keys]):
        mine, other = key[..., :, None], key[..., None, :]
        below, above = ((a < b) | ((b != b) & (a == a)) for a, b in ((other, mine), (mine, other)))
        precedes = below | (~above & precedes)
    ranks = precedes.sum(-1, dtype=jnp.int32)

    def place(row: Array, rank: Array) -> Array:
        return row.at[rank].set(row, mode="clip", wrap_negative_indices=False)

    for _ in range(ranks.ndim - 1):
        place = jax.vmap(place)
    return [jnp.moveaxis(place(row, ranks), -1, dimension) for row in rows]
