"""The sweeps as they are written by hand in Numba: a thread per seed, fast math, and one draw for all steps.

`by_game` updates one game at a time, as most people write it. `by_lane` puts the step sizes innermost,
so that LLVM vectorises across games, and brings an exp that vectorises too.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

Peer = Callable[[np.ndarray, np.ndarray], np.ndarray]
inlined = numba.njit(inline="always", fastmath=True, error_model="numpy")


@inlined
def draw(seed: int, t: int, g: np.ndarray, total: np.ndarray) -> None:
    """SplitMix64 on a counter, which is several times quicker than Numba's own generator."""
    for j in range(len(g)):
        z = ((np.uint64(seed) << np.uint64(40)) + np.uint64(t * len(g) + j)) * np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        g[j] = np.float32(np.int32(z >> np.uint64(32))) * np.float32(2.0**-32)
        total[j] += g[j]


def over_seeds(kind: str, dim: int, rounds: int, real: Any, count: int, form: Any, fixed: bool) -> Peer:
    """With `fixed`, the compiler knows the sizes, which helps some loops and hurts others."""
    start, on_ball, lanes = (kind == "simplex") / dim, kind == "ball", form is by_lane
    play = form(kind, real)

    @numba.njit(fastmath=True, error_model="numpy")
    def one_seed(seed: int, steps: np.ndarray, given_dim: int) -> np.ndarray:
        d, n = (dim, count) if fixed else (given_dim, len(steps))
        x = np.full((d, n) if lanes else (n, d), start, real)
        paid, work, g, total = np.zeros(n, real), np.zeros((3, n), real), np.empty(d, real), np.zeros(d, real)
        for t in range(1, rounds + 1):
            draw(seed, t, g, total)
            play(x, paid, work, steps, real(1 / math.sqrt(t)), g)
        return paid - (-np.sqrt(np.sum(total * total)) if on_ball else total.min())

    @numba.njit(parallel=True)
    def run(seeds: np.ndarray, steps: np.ndarray, given_dim: int) -> np.ndarray:
        regret = np.empty((len(seeds), len(steps)), real)
        for n in numba.prange(len(seeds)):
            regret[n] = one_seed(seeds[n], steps, given_dim)
        return regret

    return lambda seeds, steps: run(seeds, steps, dim)


def by_game(kind: str, real: Any) -> Any:
    zero, one, hedge, ball = real(0), real(1), kind == "hedge", kind == "ball"

    @inlined
    def play(x: Any, paid: Any, work: Any, steps: Any, decay: Any, g: Any) -> None:
        dim, count = len(g), len(paid)
        for k in range(count):
            loss, size = zero, zero
            if hedge:
                top = x[k].max()
                for j in range(dim):
                    weight = np.exp(x[k, j] - top)
                    loss, size = loss + weight * g[j], size + weight
                    x[k, j] -= steps[k] * g[j]
                paid[k] += loss / size
                continue
            step = steps[k] * decay
            for j in range(dim):
                loss += x[k, j] * g[j]
                x[k, j] -= step * g[j]
                size += x[k, j] * x[k, j]
            paid[k] += loss
            if ball:
                if size > one:
                    shrink = one / np.sqrt(size)
                    for j in range(dim):
                        x[k, j] *= shrink
                continue
            level, kept = real(-1e30), real(dim + 1)
            while True:
                mass, above = zero, zero
                for j in range(dim):
                    mass += x[k, j] if x[k, j] > level else zero
                    above += one if x[k, j] > level else zero
                if above >= kept:
                    break
                level, kept = (mass - one) / above, above
            for j in range(dim):
                x[k, j] = max(x[k, j] - level, zero)

    return play


def polynomial_exp(real: Any) -> Any:
    """An exp that LLVM can vectorise."""
    zero, single = real(0), real is np.float32
    whole, shift, bias = (np.int32, 23, 127) if single else (np.int64, 52, 1023)
    taylor = tuple(real(1 / math.factorial(k)) for k in range(6 if single else 12, -1, -1))

    @numba.njit(fastmath=True, error_model="numpy")
    def exp(x: Any) -> Any:
        x = max(x, real(-80))
        n = np.floor(x * real(1 / math.log(2)) + real(0.5))
        r, value = x - n * real(math.log(2)), zero
        for coefficient in numba.literal_unroll(taylor):
            value = value * r + coefficient
        return value * whole((whole(n) + bias) << shift).view(real)

    return exp


def by_lane(kind: str, real: Any) -> Any:
    zero, one, exp = real(0), real(1), polynomial_exp(real)

    @inlined
    def hedge(x: Any, paid: Any, work: Any, steps: Any, decay: Any, g: Any) -> None:
        dim, count = len(g), len(paid)
        least = x[0, 0]  # the first column holds the totals, which all steps share
        for j in range(1, dim):
            least = min(least, x[j, 0])
        for k in range(count):
            work[1, k], work[2, k] = zero, zero
        for j in range(dim):
            loss, lead = g[j], least - x[j, 0]
            x[j, 0] += loss
            for k in range(count):
                weight = exp(steps[k] * lead)
                work[1, k] += weight * loss
                work[2, k] += weight
        for k in range(count):
            paid[k] += work[1, k] / work[2, k]

    @inlined
    def ball(x: Any, paid: Any, work: Any, steps: Any, decay: Any, g: Any) -> None:
        dim, count = len(g), len(paid)
        for k in range(count):
            work[0, k], work[1, k] = zero, steps[k] * decay
        for j in range(dim):
            loss = g[j]
            for k in range(count):
                paid[k] += x[j, k] * loss
                x[j, k] -= work[1, k] * loss
                work[0, k] += x[j, k] * x[j, k]
        for k in range(count):
            work[0, k] = min(one, one / np.sqrt(work[0, k]))
        for j in range(dim):
            for k in range(count):
                x[j, k] *= work[0, k]

    @inlined
    def simplex(x: Any, paid: Any, work: Any, steps: Any, decay: Any, g: Any) -> None:
        dim, count = len(g), len(paid)
        for k in range(count):
            work[0, k], work[1, k], work[2, k] = real(-1e30), zero, steps[k] * decay
        for j in range(dim):
            loss = g[j]
            for k in range(count):
                paid[k] += x[j, k] * loss
                x[j, k] -= work[2, k] * loss
                work[0, k] = max(work[0, k], x[j, k])
                work[1, k] += x[j, k]
        for k in range(count):
            work[0, k] = max(work[0, k] - one, (work[1, k] - one) / real(dim))
        moved = 1
        while moved:
            for k in range(count):
                work[1, k], work[2, k] = zero, zero
            for j in range(dim):
                for k in range(count):
                    work[1, k] += x[j, k] if x[j, k] > work[0, k] else zero
                    work[2, k] += one if x[j, k] > work[0, k] else zero
            moved = 0
            for k in range(count):
                level = (work[1, k] - one) / work[2, k]
                moved += level > work[0, k]
                work[0, k] = max(work[0, k], level)
        for j in range(dim):
            for k in range(count):
                x[j, k] = max(x[j, k] - work[0, k], zero)

    return {"hedge": hedge, "ball": ball, "simplex": simplex}[kind]


def tuned(kind: str, dim: int, rounds: int, real: Any, count: int) -> list[Peer]:
    """Every version worth trying; the benchmark keeps the quickest."""
    forms = itertools.product((by_game, by_lane), (False, True))
    return [over_seeds(kind, dim, rounds, real, count, *form) for form in forms]
