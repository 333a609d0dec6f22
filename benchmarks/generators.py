"""Counter-based generators on the fused engine: python -m benchmarks.generators"""

import functools
import operator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

import oco_jax as oco
from benchmarks.timing import best_seconds, machine
from oco_jax.core.random import philox
from oco_jax.fused.randomness import threefry

WORDS, ROUNDS = 64, 20_000
ROTATIONS = ((10, 26), (11, 21), (13, 27), (23, 5), (6, 20), (17, 11), (25, 10), (18, 20))


def threefry4(rounds: int, key: tuple[Array, Array], counter: tuple[Array, ...]) -> list[Array]:
    keys = [*key, np.uint32(0), np.uint32(0), key[0] ^ key[1] ^ 0x1BD11BDA]
    x = [word + keys[n] for n, word in enumerate(counter)]
    for step in range(rounds):
        for a, b, turn in zip((0, 2), (3, 1) if step % 2 else (1, 3), ROTATIONS[step % 8], strict=True):
            x[a] = x[a] + x[b]
            x[b] = (x[b] << turn | x[b] >> 32 - turn) ^ x[a]
        if step % 4 == 3:
            x = [word + (keys[(step // 4 + 1 + n) % 5] + (step // 4 + 1) * (n == 3)) for n, word in enumerate(x)]
    return x


GENERATORS: dict[str, tuple[int, Any]] = {  # the words in a block, and the function
    "Philox-4x32-10": (4, philox),
    "Philox-4x32-7": (4, functools.partial(philox, rounds=7)),
    "Threefry-2x32-20": (2, lambda key, counter: threefry(*key, *counter)),
    "Threefry-4x32-20": (4, functools.partial(threefry4, 20)),
    "Threefry-4x32-12": (4, functools.partial(threefry4, 12)),
}


class Words(oco.Environment):
    generator: str
    dim: int = 1

    def draw(self, chance: None, t: Array, key: Array) -> tuple[None, oco.Linear]:
        (size, function), data = GENERATORS[self.generator], jax.random.key_data(key)
        numbers = lax.iota(jnp.uint32, WORDS // size)
        blocks = function((data[0], data[1]), (numbers, *[jnp.zeros_like(numbers)] * (size - 1)))
        return chance, oco.Linear(functools.reduce(operator.xor, blocks).sum(keepdims=True).astype(float))


def main() -> None:
    print(f"{machine()}; billions of words per second")
    for name in GENERATORS:
        game, cells = oco.Game(Words(name), oco.Box()), []
        for seeds, rounds in ((1024, ROUNDS), (1, 50 * ROUNDS)):
            job = functools.partial(oco.sweep, game, oco.OGD(0), rounds, seeds, precision="float32", engine="fused")
            cells.append(f"{seeds} seeds {WORDS * rounds * seeds / best_seconds(job) / 1e9:6.2f}")
        print(f"{name:18}", *cells, sep="  ")


if __name__ == "__main__":
    main()
