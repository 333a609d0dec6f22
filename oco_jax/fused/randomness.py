"""`jax.random`'s default generator, Threefry-2x32 with 20 rounds, on keys packed into one uint64."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from oco_jax.fused.graph import Unsupported
from oco_jax.fused.tracing import expands

ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)


@expands("threefry2x32")
def threefry(k0: Array, k1: Array, x0: Array, x1: Array) -> tuple[Array, Array]:
    keys = [k0, k1, k0 ^ k1 ^ 0x1BD11BDA]
    x0, x1 = x0 + k0, x1 + k1
    for step in range(20):
        rotation = ROTATIONS[step % 8]
        x0 = x0 + x1
        x1 = (x1 << rotation | x1 >> 32 - rotation) ^ x0
        if step % 4 == 3:
            number = step // 4 + 1
            x0, x1 = x0 + keys[number % 3], x1 + (keys[(number + 1) % 3] + number)
    return x0, x1


def _pack(high: Array, low: Array) -> Array:
    return high.astype(jnp.uint64) << 32 | low.astype(jnp.uint64)


def _halves(packed: Array) -> tuple[Array, Array]:
    return (packed >> 32).astype(jnp.uint32), packed.astype(jnp.uint32)


def _enumerate(keys: Array, shape: Sequence[int]) -> tuple[Array, Array]:
    """For each key, the hash of every position in `shape`."""
    counters = lax.iota(jnp.uint32, int(np.prod(shape))).reshape(shape)
    keys = keys.reshape(keys.shape + (1,) * len(shape)) if keys.ndim else keys
    return threefry(*_halves(keys), jnp.zeros_like(counters), counters)


expands("random_wrap")(lambda words, *, impl: _pack(words[..., 0], words[..., 1]))
expands("random_unwrap")(lambda keys: jnp.stack(_halves(keys), -1))
expands("random_fold_in")(lambda keys, data: _pack(*threefry(*_halves(keys), jnp.zeros_like(data), data)))


@expands("random_seed")
def _seed(seeds: Array, *, impl: Any) -> Array:
    return seeds.astype(jnp.uint64) if seeds.dtype.itemsize == 8 else seeds.astype("uint32").astype("uint64")


@expands("random_split")
def _split(keys: Array, *, shape: Sequence[int]) -> Array:
    return _pack(*_enumerate(keys, shape))


@expands("random_bits")
def _bits(keys: Array, *, bit_width: int, shape: Sequence[int], num_streams: int = 1) -> Array:
    if num_streams != 1:
        raise Unsupported("`random_bits` with several streams")
    high, low = _enumerate(keys, shape)
    return _pack(high, low) if bit_width == 64 else (high ^ low).astype(f"uint{bit_width}")
