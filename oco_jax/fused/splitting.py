"""Cutting a graph into an early part, which reads only some of its inputs, and the late rest.

The operations stay the same, and so do the bits.
"""

from collections.abc import Collection, Sequence
from itertools import compress

from oco_jax.fused.elementwise import ELEMENTWISE
from oco_jax.fused.graph import Graph, Op, Var, downstream, pruned
from oco_jax.fused.indexing import VIEWS
from oco_jax.fused.schedule import is_lazy

MAX_STACKED_BYTES = 2**16  # what the early half of a scan may leave for the late one
REPEATS = {"broadcast_in_dim", "iota"}
FREE = {*REPEATS, "reshape", "rev", "slice", "squeeze", "transpose"}


def peeled(graph: Graph, late: Sequence[bool]) -> Graph:
    """The graph with each scan that does both early and late work as two scans."""
    ops, reached = list[Op](), set(compress(graph.inputs, late))
    for whole in graph.ops:
        flags = [var in reached for var in whole.inputs]
        for op in _halves(whole, flags) if whole.name == "scan" and any(flags) else [whole]:
            ops.append(op)
            reached.update(() if reached.isdisjoint(op.inputs) else op.outputs)
    return graph._replace(ops=ops)


def peeled_loop(body: Graph, late: Sequence[bool], first: int, count: int) -> tuple[Graph, list[bool]]:
    """The same for a loop's body, and which of its inputs are late after any number of passes.

    Its first `count` outputs become its inputs from `first` on.
    """
    graph, grown = peeled(body, late), list(late)
    reached = downstream(graph, late)
    for n, var in enumerate(body.outputs[:count], first):
        grown[n] |= var in reached
    return (graph, grown) if grown == list(late) else peeled_loop(body, grown, first, count)


def cut(graph: Graph, late: Collection[Var], at_hand: Collection[Var]) -> tuple[list[Var], list[Op]]:
    """What the early part must hand on, and the operations that get from there and `at_hand` to the outputs.

    Those are the ones that make `late` values, and any early ones that cost less to repeat than to store.
    """
    repeats = {op.outputs[0] for op in graph.ops if op.name in REPEATS}
    # The values that the operations so far need from earlier ones, and whether all their elements are read.
    needed, ops = dict.fromkeys(graph.outputs, True), []
    for op in reversed(graph.ops):
        if not any(var in needed for var in op.outputs):
            continue
        out = op.outputs[0]
        sampled = is_lazy(op) and bool(out.shape) and not needed[out]
        spreads = op.name in ELEMENTWISE and out.size > 1 and all(x in repeats or x.size < out.size for x in op.inputs)
        if out in late or op.name in FREE or sampled or spreads:
            ops.append(op)
            for var in op.outputs:
                needed.pop(var, None)
            for var in op.inputs:
                partly = op.name == "cond" or sampled or (op.name in VIEWS and out.size < var.size)
                needed[var] = needed.get(var, False) or not partly
    return [var for var in needed if var.constant is None and var not in at_hand], ops[::-1]


def _halves(scan: Op, late: Sequence[bool]) -> list[Op]:
    """An early scan, which stacks what each of its passes hands on, and a late one that reads those stacks."""
    fixed, carried, length = (scan.params[name] for name in ("fixed", "carried", "length"))
    body, late = peeled_loop(scan.params["body"], late, fixed, carried)
    reached, carry = downstream(body, late), body.inputs[fixed : fixed + carried]
    late_outputs = [var in reached for var in (*carry, *body.outputs[carried:])]
    early_outputs = [not flag for flag in late_outputs]
    at_hand = {*body.inputs} - {*compress(carry, early_outputs)}
    handed, rest = cut(body._replace(outputs=[*compress(body.outputs, late_outputs)]), reached, at_hand)
    stacks = {var: Var((length, *var.shape), var.dtype) for var in handed}
    only_counts = not any(x.shape or x.dtype.kind == "f" for x in (*handed, *compress(body.outputs, early_outputs)))
    if only_counts or sum(stack.nbytes for stack in stacks.values()) > MAX_STACKED_BYTES:
        return [scan]
    first = _part(scan, body, early_outputs, takes={}, gives=stacks)
    second = _part(scan, body._replace(ops=rest), late_outputs, takes=stacks, gives={})
    return [first, second] if second.outputs else [first]


def _part(scan: Op, body: Graph, outputs: list[bool], takes: dict[Var, Var], gives: dict[Var, Var]) -> Op:
    """The scan with only the marked outputs. It also `takes` and `gives` some values of a pass, each in its stack."""
    fixed, carried = scan.params["fixed"], scan.params["carried"]
    body = pruned(body._replace(outputs=[*compress(body.outputs, outputs), *gives]))
    read = {*body.outputs, *(var for op in body.ops for var in op.inputs)}
    inputs = [var in read for var in body.inputs]
    inputs[fixed : fixed + carried] = outputs[:carried]
    body = body._replace(inputs=[*compress(body.inputs, inputs), *takes])
    operands = [*compress(scan.inputs, inputs), *takes.values()]
    results = [*compress(scan.outputs, outputs), *gives.values()]
    params = {"body": body, "fixed": sum(inputs[:fixed]), "carried": sum(outputs[:carried])}
    return Op("scan", operands, results, scan.params | params)
