"""Rules for the primitives that move elements. Every run-time index is clamped before it is used."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from oco_jax.fused.arrays import Array, Buffer, cost, indices, ravel, writable
from oco_jax.fused.code import BOOL, INDEX, Code, Index, Position, Value
from oco_jax.fused.elementwise import convert, maximum, minimum
from oco_jax.fused.graph import Shape, Unsupported, Var


def _clamp(position: Value, last: int) -> tuple[Value, Value]:
    """The nearest position in 0..last, and whether it was there already."""
    if position.dtype == np.uint64:
        position = minimum(position, last + 1)
    position = convert(position, INDEX)
    clamped = minimum(maximum(position, 0), last)
    return clamped, clamped.equals(position)


def _iota(code: Code, out: Var, *, dimension: int, dtype: Any, shape: Shape) -> Array:
    def element(index: Index) -> Value:
        position = index[dimension]
        return convert(position, dtype) if isinstance(position, Value) else code.constant(position, out.dtype)

    return Array(code, shape, out.dtype, element)


def _broadcast(code: Code, out: Var, x: Array, *, shape: Shape, broadcast_dimensions: Sequence[int]) -> Array:
    return x.broadcast(shape, broadcast_dimensions)


def _transpose(code: Code, out: Var, x: Array, *, permutation: Sequence[int]) -> Array:
    return x.view(out.shape, lambda index: tuple(index[axis] for axis in np.argsort(permutation)))


def _reshape(code: Code, out: Var, x: Array, *, new_sizes: Shape, dimensions: Sequence[int] = ()) -> Array:
    if dimensions:
        x = _transpose(code, Var(tuple(x.shape[n] for n in dimensions), x.dtype), x, permutation=dimensions)
    if [n for n in x.shape if n != 1] == [n for n in new_sizes if n != 1]:

        def source(index: Index) -> Index:
            kept = (position for position, n in zip(index, new_sizes, strict=True) if n != 1)
            return tuple(0 if n == 1 else next(kept) for n in x.shape)

        return x.view(new_sizes, source)
    if isinstance(x, Buffer):
        same_memory = Buffer(code, new_sizes, x.dtype, x.varying, x.pointer, x.pitch)
        return Array(code, new_sizes, x.dtype, same_memory.__getitem__, [x])

    def unravel(index: Index) -> Index:
        flat, found = ravel(index, new_sizes), []
        for n in x.shape[:0:-1]:
            flat, position = flat // n, flat % n
            found.append(position)
        return (flat, *found[::-1])

    return x.view(new_sizes, unravel)


def _slice(code: Code, out: Var, x: Array, *, start_indices: Shape, limit_indices: Shape, strides: Shape = ()) -> Array:
    steps = list(zip(start_indices, strides or [1] * len(out.shape), strict=True))
    return x.view(out.shape, lambda index: tuple(i * k + a for i, (a, k) in zip(index, steps, strict=True)))


def _reverse(code: Code, out: Var, x: Array, *, dimensions: Sequence[int]) -> Array:
    def source(index: Index) -> Index:
        return tuple(x.shape[axis] - 1 - i if axis in dimensions else i for axis, i in enumerate(index))

    return x.view(out.shape, source)


def _pad(code: Code, out: Var, x: Array, filler: Array, *, padding_config: Sequence[Shape]) -> Array:
    def element(index: Index) -> Value:
        source: list[Position] = []
        inside = code.constant(True, BOOL)
        for position, size, (low, _, interior) in zip(index, x.shape, padding_config, strict=True):
            shifted = position - low
            if not isinstance(shifted, Value):
                if shifted % (interior + 1) or not 0 <= shifted // (interior + 1) < size:
                    return filler[()]
                source.append(shifted // (interior + 1))
            else:
                clamped, fits = _clamp(shifted // (interior + 1), size - 1)
                inside &= fits & (shifted % (interior + 1)).equals(0)
                source.append(clamped)
        return inside.select(x[tuple(source)], filler[()]) if x.size else filler[()]

    return Array(code, out.shape, out.dtype, element, [x, filler])


def _window(x: Array, starts: Sequence[Array], sizes: Shape) -> Callable[[Index], Index]:
    corner = [_clamp(start[()], n - size)[0] for start, n, size in zip(starts, x.shape, sizes, strict=True)]
    return lambda index: tuple(
        i if size == n else i + start for i, start, n, size in zip(index, corner, x.shape, sizes, strict=True)
    )


def _dynamic_slice(code: Code, out: Var, x: Array, *starts: Array, slice_sizes: Shape) -> Array:
    source = _window(x, starts, slice_sizes)
    return Array(code, out.shape, out.dtype, lambda index: x[source(index)], [x, *starts])


def _dynamic_update_slice(code: Code, out: Var, x: Array, update: Array, *starts: Array) -> Array:
    result = writable(x, varying=any(array.varying for array in (update, *starts)))
    target = _window(x, starts, update.shape)
    for index in indices(code, update.shape):
        result[target(index)] = update[index]
    return result


def _locate(
    operand: Shape, starts: Array, shape: Shape, index: Index, numbers: Sequence[Sequence[int]]
) -> tuple[Index, Value]:
    """Where an element of a gather's result or a scatter's update lies, and if its window is in bounds."""
    window_axes, collapsed, started, operand_batch, starts_batch = numbers
    batch = tuple(i for axis, i in enumerate(index) if axis not in window_axes)
    spanned = [axis for axis in range(len(operand)) if axis not in (*collapsed, *operand_batch)]
    sizes = {axis: shape[own] for axis, own in zip(spanned, window_axes, strict=True)}
    found: list[Position] = [0] * len(operand)
    for axis, own in zip(spanned, window_axes, strict=True):
        found[axis] = index[own]
    for axis, own in zip(operand_batch, starts_batch, strict=True):
        found[axis] = batch[own]
    inside = starts.code.constant(True, BOOL)
    for number, axis in enumerate(started):
        start, fits = _clamp(starts[(*batch, number)], operand[axis] - sizes.get(axis, 1))
        found[axis], inside = start + found[axis], inside & fits
    return tuple(found), inside


def _mode(mode: Any, operand: Array) -> str:
    if mode.name not in ("CLIP", "FILL_OR_DROP", "PROMISE_IN_BOUNDS") or not operand.size:
        raise Unsupported(f"indexing an array of shape {operand.shape} in mode {mode.name}")
    return mode.name


def _gather(
    code: Code,
    out: Var,
    x: Array,
    starts: Array,
    *,
    dimension_numbers: Any,
    slice_sizes: Shape,
    mode: Any,
    fill_value: Any = None,
) -> Array:
    fills = _mode(mode, x) == "FILL_OR_DROP"
    if fills and not isinstance(fill_value, bool | int | float | np.generic):
        raise Unsupported(f"`gather` with the fill value {fill_value}")

    def element(index: Index) -> Value:
        source, inside = _locate(x.shape, starts, out.shape, index, dimension_numbers)
        return inside.select(x[source], fill_value) if fills else x[source]

    return Array(code, out.shape, out.dtype, element, [x, starts])


def _scatter(
    combine: Callable[[Value, Value], Value],
    code: Code,
    out: Var,
    x: Array,
    starts: Array,
    updates: Array,
    *,
    dimension_numbers: Any,
    mode: Any,
) -> Array:
    drops = _mode(mode, x) != "CLIP"
    result = writable(x, varying=starts.varying or updates.varying)
    for index in indices(code, updates.shape):
        target, inside = _locate(x.shape, starts, updates.shape, index, dimension_numbers)
        old = result[target]
        new = combine(old, updates[index])
        result[target] = inside.select(new, old) if drops else new
    return result


def _concatenate(code: Code, out: Var, *parts: Array, dimension: int) -> Array:
    result = Buffer.new(code, out.shape, out.dtype, any(part.varying for part in parts))
    groups: dict[Shape, list[tuple[int, Array]]] = {}
    start = 0
    for part in parts:
        groups.setdefault(part.shape, []).append((start, part))
        start += part.shape[dimension]
    for shape, group in groups.items():  # one loop per shape, so that parts share their common work
        for index in indices(code, shape, cost(part for _, part in group)):
            for start, part in group:
                result[(*index[:dimension], index[dimension] + start, *index[dimension + 1 :])] = part[index]
    return result


# These compute nothing until their result is read.
VIEWS: dict[str, Callable[..., Array]] = {
    "broadcast_in_dim": _broadcast,
    "dynamic_slice": _dynamic_slice,
    "gather": _gather,
    "iota": _iota,
    "pad": _pad,
    "reshape": _reshape,
    "rev": _reverse,
    "slice": _slice,
    "squeeze": lambda code, out, x, *, dimensions: _reshape(code, out, x, new_sizes=out.shape),
    "transpose": _transpose,
}

WRITES: dict[str, Callable[..., Array]] = {
    "concatenate": _concatenate,
    "dynamic_update_slice": _dynamic_update_slice,
    "scatter": functools.partial(_scatter, lambda old, new: new),
    "scatter-add": functools.partial(_scatter, operator.add),
    "scatter-max": functools.partial(_scatter, maximum),
    "scatter-min": functools.partial(_scatter, minimum),
    "scatter-mul": functools.partial(_scatter, operator.mul),
    "scatter-sub": functools.partial(_scatter, operator.sub),
}
