"""The sweeps as they are written by hand in CUDA C, with fast math. It is a limit to approach, not a peer.

A group of threads plays one seed, a thread for each step size, from draws that they make together. It needs CuPy.
"""

from typing import Any

import numpy as np

SOURCE = r"""
#define EACH _Pragma("unroll") for (int j = 0; j < DIM; j++)

extern "C" __global__ void play(const unsigned* seeds, const real* steps, real* regret, int rounds) {
    __shared__ real losses[AHEAD][DIM], decays[AHEAD], total[DIM];
    real x[DIM], paid = 0, step = steps[threadIdx.x];
    EACH x[j] = KIND == SIMPLEX ? (real)1 / DIM : 0;
    for (int j = threadIdx.x; j < DIM; j += blockDim.x) total[j] = 0;
    for (int first = 0; first < rounds; first += AHEAD) {
        __syncthreads();
        for (int n = threadIdx.x; n < AHEAD * DIM; n += blockDim.x) {
            unsigned long long z = ((unsigned long long)seeds[blockIdx.x] << 40) + (unsigned long long)first * DIM + n;
            z *= 0x9E3779B97F4A7C15ull;
            z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ull;
            z = (z ^ z >> 27) * 0x94D049BB133111EBull;
            losses[n / DIM][n % DIM] = (int)(z >> 32) * 2.3283064e-10f;
        }
        for (int n = threadIdx.x; n < AHEAD; n += blockDim.x) decays[n] = rsqrt((real)(first + n + 1));
        __syncthreads();
        for (int j = threadIdx.x; j < DIM; j += blockDim.x)
            for (int n = 0; n < AHEAD; n++) total[j] += losses[n][j];
        for (int n = 0; n < AHEAD; n++) {
            const real* g = losses[n];
            real top = -1e30f, size = 0, loss = 0, rate = step * decays[n];
            if (KIND == HEDGE) {
                EACH top = max(top, x[j]);
                EACH { real weight = exp(x[j] - top); size += weight; loss += weight * g[j]; x[j] -= step * g[j]; }
                paid += loss / size;
                continue;
            }
            EACH { loss += x[j] * g[j]; x[j] -= rate * g[j]; size += x[j] * x[j]; top = max(top, x[j]); }
            paid += loss;
            if (KIND == BALL) {
                if (size > 1) { real shrink = rsqrt(size); EACH x[j] *= shrink; }
                continue;
            }
            real level = top - 1;
            for (int before = DIM + 1;;) {
                real mass = 0;
                int kept = 0;
                EACH if (x[j] > level) { mass += x[j]; kept++; }
                if (kept >= before) break;
                level = (mass - 1) / kept, before = kept;
            }
            EACH x[j] = max(x[j] - level, (real)0);
        }
    }
    __syncthreads();
    real least = total[0], squares = 0;
    EACH { least = min(least, total[j]); squares += total[j] * total[j]; }
    regret[blockIdx.x * blockDim.x + threadIdx.x] = paid - (KIND == BALL ? -sqrt(squares) : least);
}
"""


def source(kind: str, dim: int, precision: str) -> str:
    real = "float" if precision == "float32" else "double"
    sizes = f"enum {{ BALL, SIMPLEX, HEDGE, KIND = {kind.upper()}, DIM = {dim}, AHEAD = 32 }};"
    return f"typedef {real} real;\n{sizes}{SOURCE}"


def by_thread(kind: str, dim: int, rounds: int, precision: str) -> Any:
    """`rounds` is a multiple of 32."""
    import cupy

    kernel = cupy.RawKernel(source(kind, dim, precision), "play", options=("--use_fast_math",))

    def run(seeds: np.ndarray, steps: np.ndarray) -> np.ndarray:
        regret = cupy.empty((len(seeds), len(steps)), precision)
        kernel((len(seeds),), (len(steps),), (cupy.asarray(seeds), cupy.asarray(steps), regret, np.int32(rounds)))
        return regret.get()

    return run
