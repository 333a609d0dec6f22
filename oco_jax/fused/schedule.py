"""Which operations of a graph share a loop, which arrays are stored, and which memory is used twice.

The choice changes speed only: every schedule computes the same bits.
"""

import math
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from oco_jax.fused.elementwise import ELEMENTWISE
from oco_jax.fused.graph import Graph, Op, Var
from oco_jax.fused.indexing import VIEWS, WRITES
from oco_jax.fused.reductions import FOLDS

# Reading an element recurses through the views it depends on, and Python's stack is short.
MAX_VIEWS = 32
IN_PLACE = {"cond", "while", *WRITES} - {"concatenate"}


class Schedule(NamedTuple):
    """Operations in steps. A step ends with one loop per shape, for its stores and whole reductions."""

    steps: list[list[Op]]
    stored: set[Var]
    spare: set[Var]  # stored, and read last by an operation that may then work in place
    homes: dict[Var, Var]  # stored over an input that nothing reads afterwards


def schedule(graph: Graph, overwritable: Collection[Var] = (), varying: Collection[Var] = ()) -> Schedule:
    placed, computed = _placed(graph, varying)
    spare = _spare(graph, placed)
    stored, repeated, moved = set(spare), set(), set()
    loops: dict[Var, set[tuple[float, object]]] = defaultdict(set)  # where an array's elements are read
    views: dict[Var, int] = defaultdict(int)  # how many lie between an array and its furthest reader
    for var in graph.outputs:
        loops[var].add((math.inf, var.shape))
    for step, op in reversed(placed):
        out = op.outputs[0]
        if out in computed and (len(loops[out]) > 1 or out in repeated or views[out] > MAX_VIEWS):
            stored.add(out)
        deferred = is_lazy(op) and bool(out.shape) and out not in stored
        for var in op.inputs:
            if deferred:  # a view reads at indices of its own, which counts as another loop
                loops[var] |= {(when, (id(op), loop) if op.name in VIEWS else loop) for when, loop in loops[out]}
                views[var] = max(views[var], views[out] + (op.name in VIEWS))
            else:
                loops[var].add((step, var.shape if _reads_in_order(op) else id(op)))
            if (deferred and out in repeated) or _reads_repeatedly(op, var):
                repeated.add(var)
            if (deferred and out in moved) or not _reads_in_order(op) or var.shape != _loop_shape(op):
                moved.add(var)

    homes: dict[Var, Var] = {}
    for step, op in placed:
        out = op.outputs[0]
        for home in (var for var in overwritable if out in stored and var not in (*moved, *homes.values())):
            last_read = max((when for when, _ in loops[home]), default=None)
            if (home.shape, home.dtype, last_read) == (out.shape, out.dtype, step):
                homes.setdefault(out, home)
    steps = sorted({step for step, _ in placed})
    return Schedule([[op for when, op in placed if when == step] for step in steps], stored, spare, homes)


def _placed(graph: Graph, varying: Collection[Var]) -> tuple[list[tuple[int, Op]], set[Var]]:
    """Each operation with its earliest step, and the arrays whose elements take work to read."""
    ready: dict[Var, int] = defaultdict(int)
    computed: set[Var] = set()
    placed = []
    for op in graph.ops:
        # An operation that reads at its own indices waits until its inputs could be stored.
        waits = not _reads_in_order(op)
        step = max((ready[var] + (waits and var in computed) for var in op.inputs), default=0)
        placed.append((step, op))
        for var in op.outputs:
            ready[var] = step + _is_whole_reduction(op)
            by_lane = op.name in ("gather", "dynamic_slice") and any(index in varying for index in op.inputs[1:])
            if var.shape and (by_lane or op.name in ELEMENTWISE or (op.name in VIEWS and computed & {*op.inputs})):
                computed.add(var)
    return placed, computed


def _spare(graph: Graph, placed: list[tuple[int, Op]]) -> set[Var]:
    readers = defaultdict(list)
    for step, op in placed:
        for var in op.inputs:
            readers[var].append((step, op))
    spare = set()
    for var in (op.outputs[0] for op in graph.ops if op.name in ELEMENTWISE):
        if var.shape and var not in graph.outputs:
            *earlier, (last_step, last) = sorted(readers[var], key=lambda reader: reader[0])
            if last.name in IN_PLACE and all(n < last_step and _is_whole_reduction(op) for n, op in earlier):
                spare.add(var)
    return spare


def _is_whole_reduction(op: Op) -> bool:
    return op.name in FOLDS and not op.outputs[0].shape


def is_lazy(op: Op) -> bool:
    """Whether its elements can be computed where they are read."""
    return op.name in ELEMENTWISE or op.name in VIEWS


def _reads_in_order(op: Op) -> bool:
    if op.name == "dot_general":
        return _is_whole_reduction(op) and len(op.inputs[0].shape) == 1
    return op.name in ELEMENTWISE or _is_whole_reduction(op)


def _loop_shape(op: Op) -> tuple[int, ...]:
    return (op.inputs if op.name in FOLDS else op.outputs)[0].shape


def _reads_repeatedly(op: Op, var: Var) -> bool:
    if op.name == "dot_general":
        (summed, _), _ = op.params["dimension_numbers"]
        return op.outputs[0].size * math.prod(op.inputs[0].shape[axis] for axis in summed) > var.size
    return op.outputs[0].size > var.size if is_lazy(op) else op.name in ("while", "scan")
