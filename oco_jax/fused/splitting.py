"""Cutting a graph into an early part, which reads only some of its inputs, and the late rest.

The operations stay the same, and so do the bits.
"""

from collections.abc import Collection, Sequence
from itertools import compress

from oco_jax.fused.elementwise import ELEMENTWISE
from oco_jax.fused.graph import Graph, Op, Var, downstream, pruned
from oco_jax.fused.indexing import VIEWS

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
    """For a body whose first `count` outputs become its inputs from `first` on. Also gives the inputs that get late."""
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
    read_whole, ops = dict.fromkeys(graph.outputs, True), []
    for op in reversed(graph.ops):
        if not any(var in read_whole for var in op.outputs):
            continue
        out, lazy = op.outputs[0], op.name in ELEMENTWISE or op.name in VIEWS
        sampled = lazy and bool(out.shape) and not read_whole[out]
        spreads = op.name in ELEMENTWISE and out.size > 1 and all(x in repeats or x.size < out.size for x in op.inputs)
        if out in late or op.name in FREE or sampled or spreads:
            ops.append(op)
            for var in op.outputs:
                read_whole.pop(var, None)
            for var in op.inputs:
                partly = op.name == "cond" or sampled or (op.name in VIEWS and out.size < var.size)
                read_whole[var] = read_whole.get(var, False) or not partly
    return [var for var in read_whole if var.constant is None and var not in at_hand], ops[::-1]


def _halves(scan: Op, late: Sequence[bool]) -> list[Op]:
    fixed, carried, length = (scan.params[name] for name in ("fixed", "carried", "length"))
    body, late = peeled_loop(scan.params["body"], late, fixed, carried)
    reached, carry = downstream(body, late), body.inputs[fixed : fixed + carried]
    late_outputs = [var in reached for var in (*carry, *body.outputs[carried:])]
    early_outputs = [not flag for flag in late_outputs]
    at_hand = {*body.inputs} - {*compress(carry, early_outputs)}
    handed, rest = cut(body._replace(outputs=[*compress(body.outputs, late_outputs)]), reached, at_hand)
    stacks = [Var((length, *var.shape), var.dtype) for var in handed]
    worth_it = any(var.shape or var.dtype.kind == "f" for var in (*handed, *compress(body.outputs, early_outputs)))
    if not worth_it or sum(var.nbytes for var in stacks) > MAX_STACKED_BYTES:  # a loop's counter alone is not
        return [scan]

    def half(ops: list[Op], outputs: list[bool], gives: bool) -> Op:
        own = pruned(Graph([], ops, [*compress(body.outputs, outputs), *handed * gives]))
        read = {*own.outputs, *(var for op in own.ops for var in op.inputs)} - {*carry}
        inputs = [var in read or var in {*compress(carry, outputs)} for var in body.inputs]
        own = own._replace(inputs=[*compress(body.inputs, inputs), *handed * (not gives)])
        params = scan.params | {"body": own, "fixed": sum(inputs[:fixed]), "carried": sum(outputs[:carried])}
        operands, results = [*compress(scan.inputs, inputs)], [*compress(scan.outputs, outputs)]
        return Op("scan", operands + stacks * (not gives), results + stacks * gives, params)

    return [half(body.ops, early_outputs, gives=True), *[half(rest, late_outputs, gives=False)] * any(late_outputs)]
