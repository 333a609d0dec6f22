"""The sweeps as they are written by hand in JAX. Each returns the final regret of every seed and step."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from benchmarks.timing import POOL

Peer = Callable[[np.ndarray, np.ndarray], Any]
AHEAD = 64


def usual_round(kind: str, x: Array, step: Array, t: Array, g: Array) -> tuple[Array, Array]:
    if kind == "hedge":
        return x - step * g, jax.nn.softmax(x) @ g
    project = optax.projections.projection_l2_ball if kind == "ball" else optax.projections.projection_simplex
    return project(x - step / jnp.sqrt(t) * g), x @ g


def lean_round(kind: str, x: Array, step: Array, t: Array, g: Array) -> tuple[Array, Array]:
    """The least arithmetic that will do, with coordinates on axis 0 and any batch axes after it."""
    if kind == "hedge":  # x holds the totals, which all steps share
        weights = jnp.exp(step * (x.min(0) - x))
        return x + g, (weights * g).sum(0) / weights.sum(0)
    y, paid = x - step * lax.rsqrt(t) * g, (x * g).sum(0)
    if kind == "ball":
        return y * jnp.minimum(1, lax.rsqrt((y * y).sum(0))), paid

    def raise_level(levels: tuple[Array, Array]) -> tuple[Array, Array]:
        kept = (y > levels[0]).astype(y.dtype)
        return jnp.maximum(((y * kept).sum(0) - 1) / kept.sum(0), levels[0]), levels[0]

    level = jnp.maximum(y.max(0) - 1, (y.sum(0) - 1) / len(y))
    level, _ = lax.while_loop(lambda levels: jnp.any(levels[0] > levels[1]), raise_level, (level, level - 1))
    return jnp.maximum(y - level, 0), paid


def best_loss(kind: str, total: Array) -> Array:
    return -jnp.linalg.norm(total, axis=0) if kind == "ball" else total.min(0)


def losses(seed: Array, t: Array, *shape: int) -> Array:
    key = jax.random.fold_in(jax.random.key(seed), t)
    return (jax.random.uniform(key, shape, jnp.float32) - 0.5).astype(float)


def plain(kind: str, dim: int, rounds: int) -> Peer:
    """jit(vmap(vmap(scan))), with jax.random in the loop and optax's projections."""

    def game(seed: Array, step: Array) -> Array:
        def play(state: Any, t: Array) -> Any:
            g = losses(seed, t, dim)
            x, paid = usual_round(kind, state[0], step, t.astype(float), g)
            return (x, state[1] + paid, state[2] + g), None

        start = jnp.full(dim, (kind == "simplex") / dim, float), jnp.zeros(()), jnp.zeros(dim)
        (_, paid, total), _ = lax.scan(play, start, jnp.arange(1, rounds + 1))
        return paid - best_loss(kind, total)

    return jax.jit(jax.vmap(jax.vmap(game, (None, 0)), (0, None)))


def ahead(kind: str, dim: int, rounds: int, one_round: Any, unroll: int, batch_last: bool) -> Peer:
    """Draws made ahead. With `batch_last`, the state is laid out [coordinate, step, seed]."""

    def games(draw: Callable[[Array], Array], steps: Array, batch: tuple[int, ...]) -> Array:
        def play(state: Any, row: Any) -> Any:
            x, paid = one_round(kind, state[0], steps, *row)
            return (x, state[1] + paid), None

        def stretch(state: Any, ts: Array) -> Any:
            gs = draw(ts[0])
            return lax.scan(play, state, (ts.astype(float), gs), unroll=unroll)[0], gs.sum(0)

        own = (1, *batch[1:])[: len(batch)] if kind == "hedge" else batch
        start = jnp.full((dim, *own), (kind == "simplex") / dim, float), jnp.zeros(batch)
        (_, paid), totals = lax.scan(stretch, start, jnp.arange(1, rounds + 1).reshape(-1, AHEAD))
        return paid - best_loss(kind, totals.sum(0))

    def together(seeds: Array, steps: Array) -> Array:
        draw = jax.vmap(lambda seed, t: losses(seed, t, AHEAD, dim, 1), (0, None), -1)
        return games(lambda t: draw(seeds, t), steps[:, None], (len(steps), len(seeds))).T

    def single(seed: Array, step: Array) -> Array:
        return games(lambda t: losses(seed, t, AHEAD, dim), step, ())

    return jax.jit(together if batch_last else jax.vmap(jax.vmap(single, (None, 0)), (0, None)))


def in_threads(peer: Peer, size: int) -> Peer:
    def run(seeds: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return np.concatenate(list(POOL.map(lambda part: np.asarray(peer(part, steps)), seeds.reshape(-1, size))))

    return run


def tuned(kind: str, dim: int, rounds: int, on_gpu: bool) -> Iterator[Peer]:
    """Every version worth trying; the benchmark keeps the quickest."""
    unroll = 8 if on_gpu else 4
    # optax's simplex projection sorts, and is never in the running.
    forms = [] if kind == "simplex" else [(usual_round, unroll if on_gpu else 1, False)]
    forms += itertools.product([lean_round], (1, unroll), (False, True))
    for form in forms:
        peer = ahead(kind, dim, rounds, *form)
        yield from [peer] if on_gpu else [peer, in_threads(peer, 16), in_threads(peer, 64)]
