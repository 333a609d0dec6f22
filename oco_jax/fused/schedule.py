"""Which operations of a graph share a loop, and which arrays are stored rather than computed again.

The choice changes speed only: every schedule computes the same bits.
"""

from collections import defaultdict
from typing import Any, NamedTuple

from oco_jax.fused.elementwise import ELEMENTWISE
from oco_jax.fused.graph import Graph, Op, Var
from oco_jax.fused.indexing import VIEWS
from oco_jax.fused.reductions import FOLDS

# An array that two loops read is stored if an element takes more instructions than this.
CHEAP = 1
COSTS = {"div": 8, "sqrt": 8, "rem": 8}


class Schedule(NamedTuple):
    """Operations in steps. A step ends with one loop per shape, for its stores and whole reductions."""

    steps: list[list[Op]]
    stored: set[Var]


def is_whole_reduction(op: Op) -> bool:
    return op.name in FOLDS and not op.outputs[0].shape


def schedule(graph: Graph) -> Schedule:
    ready: dict[Var, int] = defaultdict(int)
    cost: dict[Var, int] = defaultdict(int)
    steps: dict[int, list[Op]] = defaultdict(list)
    placed = []
    for op in graph.ops:
        in_order = op.name in ELEMENTWISE or is_whole_reduction(op)
        # Anything else reads at its own indices, so it waits until its inputs could be stored.
        step = max((ready[var] + (not in_order and cost[var] > 0) for var in op.inputs), default=0)
        steps[step].append(op)
        placed.append((step, op))
        for var in op.outputs:
            ready[var] = step + is_whole_reduction(op)
            if var.shape and _is_lazy(op):
                own = COSTS.get(op.name, 1) if op.name in ELEMENTWISE else 0
                cost[var] = min(own + sum(cost[x] for x in op.inputs), 100)

    loops: dict[Var, set[Any]] = defaultdict(set)  # the loops in which an array's elements are computed
    repeated, stored = set(), set()
    for var in graph.outputs:
        loops[var].add(("end", var.shape))
    for step, op in reversed(placed):
        out = op.outputs[0]
        if _is_lazy(op) and (cost[out] > CHEAP * (out not in repeated)):  # noqa: SIM102
            if len(loops[out]) > 1 or out in repeated:
                stored.add(out)
        inherits = _is_lazy(op) and bool(out.shape) and out not in stored
        for var in op.inputs:
            fuses = op.name in ELEMENTWISE or is_whole_reduction(op)
            loops[var] |= loops[out] if inherits else {(step, var.shape) if fuses else id(op)}
            if (inherits and out in repeated) or _reads_repeatedly(op, var):
                repeated.add(var)
    return Schedule([steps[step] for step in sorted(steps)], stored)


def _is_lazy(op: Op) -> bool:
    return op.name in ELEMENTWISE or op.name in VIEWS


def _reads_repeatedly(op: Op, var: Var) -> bool:
    if op.name == "dot_general":
        return op.outputs[0].size > 1
    return op.outputs[0].size > var.size if _is_lazy(op) else op.name in ("while", "scan")
