"""How many operations of each kind all cores can do in a second, and so how many rounds of a workload."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchmarks.timing import CORES, POOL, best_seconds
from benchmarks.workloads import Work

EXP_PRODUCTS = {"float32": 9, "float64": 14}  # to reduce the argument, and a polynomial that is good to 1 ulp
LANES, PASSES, DEPTH = 1024, 20_000, 6  # an array that stays in the first-level cache, and operations per load


class Peaks(NamedTuple):
    products: float
    mixed: float  # products and additions, which some processors do on separate units
    divisions: float
    roots: float


def _rate(step: Callable[..., Any], precision: str) -> float:
    import numba

    step = numba.njit(fastmath={"contract"}, error_model="numpy", inline="always")(step)

    @numba.njit(fastmath={"contract"}, error_model="numpy", nogil=True)
    def loop(x: np.ndarray, a: Any) -> None:
        for _ in range(PASSES):
            for k in range(len(x)):
                x[k] = step(step(step(step(step(step(x[k], a), a), a), a), a), a)

    def on_all_cores() -> None:
        list(POOL.map(loop, np.ones((CORES, 4 * LANES), precision)[:, :LANES], [getattr(np, precision)(0.5)] * CORES))

    return CORES * LANES * PASSES * DEPTH / best_seconds(on_all_cores, 5)


@functools.cache
def peaks(precision: str) -> Peaks:
    steps = lambda x, a: x * a + a, lambda x, a: (x * a + a) - a, lambda x, a: a / x, lambda x, a: np.sqrt(x)
    products, pairs, divisions, roots = (_rate(step, precision) for step in steps)
    return Peaks(products, 2 * pairs, divisions, roots)


def limit(work: Work, precision: str) -> tuple[float, str]:
    """Rounds per second with exactly rounded operations, and the unit that is then full."""
    peak, products = peaks(precision), work.products + work.exps * EXP_PRODUCTS[precision]
    busy = {
        "multiplier": products / peak.products,
        "all units": (products + work.others) / peak.mixed,
        "divider": work.divisions / peak.divisions + work.roots / peak.roots,
    }
    unit = max(busy, key=busy.__getitem__)
    return 1 / busy[unit], unit
