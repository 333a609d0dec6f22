"""Run any JAX function on the fused engine and on XLA, one call per lane."""

from typing import Any, NamedTuple
from unittest import mock

import jax
import numpy as np

from oco_jax.fused import CpuKernel, Scope, Segment, Stages, cpu, shared_by_rows


class Shared(NamedTuple):
    """An argument that all lanes share. Any other has one entry per lane on its first axis."""

    value: Any


def one_lane(arguments):
    return [x.value if isinstance(x, Shared) else x[0] for x in arguments]


def fused(function, *arguments, width=8, unroll=cpu.UNROLL, steps=0):
    """`function(*arguments)` in each lane, or the arguments after `steps` passes through the function."""

    class Program(NamedTuple):
        given: list

        def open(self):
            return ()

        def produce(self, carry, t):
            return (), ()

        def note(self, carry, t):
            return ()

        def start(self, carry):
            return tuple(self.given) if steps else ()

        def consume(self, state, item, t):
            return tuple(function(*state)) if steps else ()

        def observe(self, state, t):
            return state if steps else function(*self.given)

    lanes = _lanes(arguments)
    tiles = -(-lanes // width)
    scopes = [Scope.TABLE if isinstance(x, Shared) else Scope.COLUMN for x in arguments]
    leaves = [np.asarray(x.value) if isinstance(x, Shared) else x[np.arange(tiles * width) % lanes] for x in arguments]
    with mock.patch.object(cpu, "UNROLL", unroll):
        kernel = CpuKernel(shared_by_rows(Stages.of(Program(one_lane(arguments)), scopes)), (1, width), stretch=3)
    block = kernel.begin(leaves, (1, tiles), 1)
    block.advance([Segment(1, 1 + max(steps, 1), 0)])
    return jax.tree.map(lambda x: x[0, :lanes, 0], block.records()[1])


def xla(function, *arguments):
    """Lanes run in turn, since `vmap` would run both sides of a branch."""
    shared = [isinstance(x, Shared) for x in arguments]

    def all_lanes(*arrays):
        def lane(n):
            return function(*(x if whole else x[n] for x, whole in zip(arrays, shared, strict=True)))

        return jax.lax.map(lane, np.arange(_lanes(arguments)))

    arrays = [x.value if isinstance(x, Shared) else x for x in arguments]
    quick = jax.jit(all_lanes).lower(*arrays).compile({"xla_backend_optimization_level": 0})
    return jax.tree.map(np.asarray, quick(*arrays))


def _lanes(arguments):
    return next(len(x) for x in arguments if not isinstance(x, Shared))


def assert_same(found, expected, epsilons=0):
    """Equal bits but for NaN's, or an error within `epsilons` relative to the value or to 1."""
    assert jax.tree.structure(found) == jax.tree.structure(expected)
    for (path, a), b in zip(jax.tree.leaves_with_path(found), jax.tree.leaves(expected), strict=True):
        options = {"err_msg": jax.tree_util.keystr(path), "strict": True}
        if epsilons and b.dtype.kind == "f":
            tolerance = epsilons * np.finfo(b.dtype).eps
            np.testing.assert_allclose(a, b, tolerance, tolerance, **options)
        else:
            np.testing.assert_array_equal(a, b, **options)
            if b.dtype.kind == "f":
                np.testing.assert_array_equal(np.signbit(a) & (a == 0), np.signbit(b) & (b == 0), **options)


def agree(function, *arguments, epsilons=0, shapes=((8, 8),)):
    """The fused engine matches XLA, with the same bits for each (width, unroll limit) of `shapes`."""
    first, *others = (fused(function, *arguments, width=width, unroll=unroll) for width, unroll in shapes)
    assert_same(first, xla(function, *arguments), epsilons)
    for other in others:
        assert_same(other, first)


def corners(dtype):
    """The values of a type at which rules go wrong. No subnormal is among them, since XLA flushes those."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        edges = [2.0**k + d for k in (7, 8, 15, 16, 31, 32, 63, 64) for d in (-1, 0)]
        halves = [0.5, np.nextafter(dtype.type(0.5), 0), 1.5, 2.5, 2.0**info.nmant - 0.5, 2.0**info.nmant + 1]
        sizes = np.array([0, 1, 3, 0.1, 1e-9, info.max, np.inf, np.nan, *halves, *edges], dtype)
        return np.concatenate([sizes, -sizes])
    info = np.iinfo(dtype)
    small = [0, 1, 2, 3, 7, info.bits - 1, info.bits, info.bits + 1, 100, 2**24 + 1, 2**53 + 1, 2**62 + 2**38 + 1]
    numbers = {*small, *(-n for n in small), info.min, info.min + 1, info.max - 1, info.max, info.max // 2 + 1}
    return np.array(sorted(n for n in numbers if info.min <= n <= info.max), dtype)


def pairs(first, second):
    return [x.ravel() for x in np.meshgrid(first, second)]


def whole_numbers(shape, dtype, seed=0, low=-9, high=9, lanes=19):
    """Numbers whose sums and products are exact in any order."""
    return np.random.default_rng(seed).integers(low, high + 1, (lanes, *shape)).astype(dtype)
