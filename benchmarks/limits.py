"""How many operations of each kind all cores can do in a second, and so how many rounds of a workload."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.timing import CORES, POOL, best_seconds
from benchmarks.workloads import Work
from oco_jax.fused import CpuKernel, Scope, Segment, Stages
from oco_jax.fused.tracing import fma

EXP_PRODUCTS = {"float32": 9, "float64": 14}  # to reduce the argument, and a polynomial that is good to 1 ulp
VECTORS, STEPS = 4, 2_000_000


class Peaks(NamedTuple):
    products: float
    mixed: float  # products and additions, which some processors do on separate units
    divisions: float
    roots: float


def _rate(precision: str, *operations: Callable[[Any, Any], Any]) -> float:
    """Each operation is a chain of its own in several registers, so that none waits for another."""

    class Chains(NamedTuple):
        number: jax.Array

        def open(self, *_: Any) -> None: ...

        def produce(self, *_: Any) -> tuple[None, None]:
            return None, None

        def note(self, *_: Any) -> None: ...

        def start(self, _: None) -> list[jax.Array]:
            return [self.number + n for n in range(len(operations))]

        def consume(self, state: list[jax.Array], *_: Any) -> list[jax.Array]:
            return [operation(x, self.number) for operation, x in zip(operations, state, strict=True)]

        def observe(self, state: list[jax.Array], _: Any) -> list[jax.Array]:
            return state

    with jax.enable_x64(precision == "float64"):
        stages = Stages.of(Chains(jnp.zeros((), precision)), [Scope.COLUMN])
    lanes = VECTORS * CpuKernel.width(stages)
    kernel = CpuKernel(stages, (1, lanes), STEPS)
    blocks = [kernel.begin([np.full(lanes, 0.7, precision)], (1, 1), 1) for _ in range(CORES)]
    seconds = best_seconds(lambda: list(POOL.map(lambda block: block.advance([Segment(0, STEPS, 0)]), blocks)), 10)
    return CORES * lanes * len(operations) * STEPS / seconds


@functools.cache
def peaks(precision: str) -> Peaks:
    products, sums = [lambda x, a: fma(x, a, a)] * 3, [lambda x, a: x + a] * 3
    kinds = products, products + sums, [lambda x, a: a / x] * 3, [lambda x, a: jnp.sqrt(x)] * 3
    return Peaks(*(_rate(precision, *operations) for operations in kinds))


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
