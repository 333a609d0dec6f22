"""A learner of each family as it is written by hand in Numba: fast math, with the settings innermost.

Each plays a block of settings on a table of rounds, and returns their total losses. What the settings share is
computed once, and one logarithm serves many rounds.
"""

import math
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from benchmarks.handwritten.drawn_numba import inlined, polynomial_exp
from benchmarks.handwritten.grid import EDGES, NODES
from benchmarks.timing import POOL

compiled = numba.njit(fastmath=True, error_model="numpy", nogil=True)
TAILS, HEADS = np.array(EDGES).T.copy()
BASES = 8  # Ader's


def exp(x: Any) -> Any:
    """In the precision of `x`."""


@overload(exp, jit_options={"fastmath": True, "error_model": "numpy"})
def _exp(x: Any) -> Any:
    return polynomial_exp(getattr(np, str(x))).py_func


@inlined
def predict(z: np.ndarray, row: np.ndarray, x: np.ndarray) -> None:
    z[:] = 0
    for j in range(len(x)):
        a = row[j]
        for k in range(len(z)):
            z[k] += a * x[j, k]


@compiled
def adagrad(rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    dim, n, real = rows.shape[1] - 1, len(steps), rows.dtype.type
    x, squares, z = np.zeros((dim, n), real), np.full((dim, n), 1e-30, real), np.empty(n, real)
    paid, product, zero, one = np.zeros(n, real), np.ones(n, real), real(0), real(1)
    for t in range(len(rows)):
        predict(z, rows[t], x)
        y = rows[t, dim]
        for k in range(n):
            margin = y * z[k]
            odds = exp(-abs(margin))
            paid[k], product[k] = paid[k] + max(-margin, zero), product[k] * (one + odds)
            z[k] = -y * (one if margin < 0 else odds) / (one + odds)
        for j in range(dim):
            a = rows[t, j]
            for k in range(n):
                g = z[k] * a
                squares[j, k] += g * g
                x[j, k] = min(max(x[j, k] - steps[k] * g / np.sqrt(squares[j, k]), -one), one)
        if t % 120 == 0:
            paid += np.log(product)
            product[:] = 1
    return paid + np.log(product)


@compiled
def proximal(rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    dim, n, real = rows.shape[1] - 1, len(steps), rows.dtype.type
    x, z, size, paid = np.zeros((dim, n), real), np.empty(n, real), np.empty(n, real), np.zeros(n, real)
    penalty, one, weight = np.empty(n, real), real(1), real(0.01)
    for t in range(len(rows)):
        predict(z, rows[t], x)
        decay = real(1 / math.sqrt(t + 1))
        for k in range(n):
            error, step = z[k] - rows[t, dim], steps[k] * decay
            paid[k], z[k], size[k], penalty[k] = paid[k] + error * error * real(0.5), step * error, weight * step, 0
        for j in range(dim):
            a = rows[t, j]
            for k in range(n):
                penalty[k] += abs(x[j, k])
                y = x[j, k] - z[k] * a
                x[j, k] = min(max(y - min(max(y, -size[k]), size[k]), -one), one)
        for k in range(n):
            paid[k] += weight * penalty[k]
    return paid


@compiled
def newton(rows: np.ndarray, gammas: np.ndarray) -> np.ndarray:
    dim, n, real = rows.shape[1] - 1, len(gammas), rows.dtype.type
    x, image, inverse = np.zeros((dim, n), real), np.empty((dim, n), real), np.zeros((dim, dim, n), real)
    z, reach, paid = np.empty(n, real), np.empty(n, real), np.zeros(n, real)
    for j in range(dim):
        inverse[j, j] = 1
    for t in range(len(rows)):
        predict(z, rows[t], x)
        for j in range(dim):
            predict(image[j], rows[t], inverse[j])
        predict(reach, rows[t], image)
        for k in range(n):
            error = z[k] - rows[t, dim]
            share = error / (real(1) + error * error * reach[k])
            paid[k], z[k], reach[k] = paid[k] + error * error * real(0.5), share / gammas[k], share * error
        for j in range(dim):
            for k in range(n):
                x[j, k] -= z[k] * image[j, k]
            for i in range(dim):
                for k in range(n):
                    inverse[j, i, k] -= reach[k] * image[j, k] * image[i, k]
    return paid


@compiled
def frank_wolfe(rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    dim, n, real = rows.shape[1], len(steps), rows.dtype.type
    x, total, paid = np.zeros((dim, n), real), np.zeros(dim, real), np.zeros(n, real)
    top, place = np.empty(n, real), np.zeros(n, real)
    for t in range(len(rows)):
        share, top[:] = real(min(1, 2 / math.sqrt(t + 1))), 0
        for j in range(dim):
            g, before = rows[t, j], total[j]
            for k in range(n):
                slope = steps[k] * before + real(2) * x[j, k]
                steeper = abs(slope) > abs(top[k])
                top[k], place[k] = slope if steeper else top[k], real(j) if steeper else place[k]
                paid[k] += g * x[j, k]
                x[j, k] *= real(1) - share
            total[j] += g
        for k in range(n):
            x[int(place[k]), k] -= share * np.sign(top[k])
    return paid


@compiled
def exp3(rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    dim, n, real = rows.shape[1], len(steps), rows.dtype.type
    totals, sums = np.zeros((dim, n), real), np.zeros((dim + 1, n), real)
    least, paid, arm = np.empty(n, real), np.zeros(n, real), np.empty(n, real)
    np.random.seed(0)
    for t in range(len(rows)):
        decay, draw, least[:], arm[:] = real(1 / math.sqrt(t + 1)), real(np.random.random()), 1e30, 0
        for j in range(dim):
            for k in range(n):
                least[k] = min(least[k], totals[j, k])
        for j in range(dim):
            for k in range(n):
                sums[j + 1, k] = sums[j, k] + exp(steps[k] * decay * (least[k] - totals[j, k]))
        for j in range(1, dim):
            for k in range(n):
                arm[k] += real(sums[j, k] < draw * sums[dim, k])
        for k in range(n):
            j = int(arm[k])
            paid[k] += rows[t, j]
            totals[j, k] += rows[t, j] * sums[dim, k] / (sums[j + 1, k] - sums[j, k])
    return paid


@compiled
def market(rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    dim, n, real = rows.shape[1], len(steps), rows.dtype.type
    weights, total, gain = np.ones((dim, n), real), np.full(n, dim, real), np.empty(n, real)
    scale, wealth, paid = np.empty(n, real), np.ones(n, real), np.zeros(n, real)
    for t in range(len(rows)):
        predict(gain, rows[t], weights)
        for k in range(n):
            scale[k] = real(1) / total[k]
            growth = gain[k] * scale[k]
            wealth[k], gain[k], total[k] = wealth[k] * growth, steps[k] / growth, 0
        for j in range(dim):
            relative = rows[t, j]
            for k in range(n):
                weights[j, k] *= scale[k] * exp(gain[k] * relative)
                total[k] += weights[j, k]
        if t % 120 == 0:
            paid -= np.log(wealth)
            wealth[:] = 1
    return paid - np.log(wealth)


@compiled
def ader(rows: np.ndarray, smallest: np.ndarray) -> np.ndarray:
    dim, n, real = rows.shape[1], len(smallest), rows.dtype.type
    x, logits, paid = np.zeros((BASES, dim, n), real), np.empty((BASES, n), real), np.zeros(n, real)
    top, mass, mixed, loss, size = np.zeros((5, n), real)
    rate, one = real(math.sqrt(8 / len(rows)) / (2 * np.sqrt((rows * rows).sum(1).max()))), real(1)
    for i in range(BASES):
        logits[i] = -math.log((i + 1) * (i + 2))
    for t in range(len(rows)):
        top[:], mass[:], mixed[:] = -1e30, 0, 0
        for i in range(BASES):
            for k in range(n):
                top[k] = max(top[k], logits[i, k])
        for i in range(BASES):
            loss[:], size[:] = 0, 0
            for j in range(dim):
                g, move = rows[t, j], rows[t, j] * real(2**i)
                for k in range(n):
                    loss[k] += g * x[i, j, k]
                    x[i, j, k] -= smallest[k] * move
                    size[k] += x[i, j, k] * x[i, j, k]
            for k in range(n):
                weight, size[k] = exp(logits[i, k] - top[k]), min(one, one / np.sqrt(size[k]))
                mass[k], mixed[k] = mass[k] + weight, mixed[k] + weight * loss[k]
                logits[i, k] -= rate * loss[k]
            for j in range(dim):
                for k in range(n):
                    x[i, j, k] *= size[k]
        for k in range(n):
            paid[k] += mixed[k] / mass[k]
    return paid


@compiled
def paths(rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each node gets the weight of its paths to the target, and their weighted cost."""
    dim, n, real = rows.shape[1], len(steps), rows.dtype.type
    totals, distances, paid = np.zeros(dim, real), np.zeros(NODES, real), np.zeros(n, real)
    mass, cost = np.ones((NODES, n), real), np.zeros((NODES, n), real)
    for t in range(len(rows)):
        decay, distances[:-1], mass[:-1], cost[:-1] = real(1 / math.sqrt(t + 1)), 1e30, 0, 0
        for edge in range(dim - 1, -1, -1):
            distances[TAILS[edge]] = min(distances[TAILS[edge]], totals[edge] + distances[HEADS[edge]])
        for edge in range(dim - 1, -1, -1):
            tail, head, own = TAILS[edge], HEADS[edge], rows[t, edge]
            lead = decay * (distances[tail] - distances[head] - totals[edge])
            totals[edge] += own
            for k in range(n):
                weight = exp(steps[k] * lead)
                mass[tail, k] += weight * mass[head, k]
                cost[tail, k] += weight * (cost[head, k] + mass[head, k] * own)
        for k in range(n):
            paid[k] += cost[0, k] / mass[0, k]
    return paid


@compiled
def kernel(rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    dim, n, points, real = rows.shape[1] - 1, len(steps), rows.T.copy(), rows.dtype.type
    weights, near, z = np.zeros((len(rows), n), real), np.empty(len(rows), real), np.empty(n, real)
    scale, squared, paid = np.ones(n), np.zeros(n), np.zeros(n)
    for t in range(len(rows)):
        near[:t] = 0
        for j in range(dim):
            for s in range(t):
                near[s] += (points[j, s] - rows[t, j]) ** 2
        for s in range(t):
            near[s] = exp(near[s] * real(-0.5))
        predict(z, near, weights[:t])
        for k in range(n):
            y, prediction = rows[t, dim], scale[k] * z[k]
            weight = y * steps[k] / math.sqrt(t + 1) if y * prediction < 1 else 0
            paid[k], weights[t, k] = paid[k] + max(1 - y * prediction, 0), weight / scale[k]
            squared[k] += weight * (2 * prediction + weight)
            shrink = min(1, 5 / math.sqrt(squared[k]))
            scale[k], squared[k] = scale[k] * shrink, squared[k] * shrink * shrink
    return paid


def versions(name: str) -> Iterator[Any]:
    for size in (32, 64, 128, 256):

        def in_threads(rows: np.ndarray, settings: np.ndarray, size: int = size) -> np.ndarray:
            return np.concatenate(list(POOL.map(lambda x: globals()[name](rows, x), settings.reshape(-1, size))))

        yield in_threads
