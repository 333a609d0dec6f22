"""Each interface on shapes unlike the headline ones, cold and warm: python -m benchmarks.shapes"""

import functools

import jax
import numpy as np

import oco_jax as oco
from benchmarks import jax_peers
from benchmarks.timing import best_seconds, machine, seconds

SHAPES = [  # seeds, step sizes, dimension, rounds
    (1, 1, 3, 1_000_000),
    (1, 1, 5000, 5000),
    (7, 5, 37, 20_000),
    (1, 1000, 37, 2000),
    (10_000, 1, 3, 1000),
    (64, 8, 300, 1000),
    (8, 4, 5000, 500),
    (16, 4, 1, 100),
]


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    print(f"{machine()}; OGD on the ball in float64; seconds, cold / warm")
    for seeds, count, dim, rounds in SHAPES:
        game, steps = oco.Game(oco.UniformLosses(dim, -0.5, 0.5)), np.geomspace(0.01, 10, count)
        sweep = functools.partial(oco.sweep, game, oco.OGD(oco.grid(steps)), rounds, seeds, device="cpu")

        def play(seed: jax.Array, step: jax.Array, game: oco.Game = game, rounds: int = rounds) -> jax.Array:
            return oco.play(game, oco.OGD(step), rounds, seed).regret

        batches = {"play": jax.jit(jax.vmap(jax.vmap(play, (None, 0)), (0, None)))}
        batches["plain JAX"] = jax_peers.plain("ball", dim, rounds)
        jobs = {engine: functools.partial(sweep, engine=engine) for engine in ("fused", "xla")}
        jobs |= {name: functools.partial(batch, np.arange(seeds), steps) for name, batch in batches.items()}
        cells = (f"{name} {seconds(job):.2f} / {best_seconds(job, 1):.3f}" for name, job in jobs.items())
        print(f"{seeds} x {count}, dim {dim}, {rounds} rounds:", *cells, sep="  ", flush=True)


if __name__ == "__main__":
    main()
