"""Emit the code of a graph, its control flow included.

Lanes may disagree on a branch or a loop's length. Every branch that some lane takes is then run for
all of them, a loop goes on until its last lane is done, and each lane keeps only its own results.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence

from oco_jax.fused import algorithms, elementary, randomness  # noqa: F401  (they register expansions)
from oco_jax.fused.arrays import CHAINS, Array, Buffer, Map, assign, constant, cost, indices, runs, scalar, writable
from oco_jax.fused.code import Code, Value
from oco_jax.fused.elementwise import ELEMENTWISE, maximum, minimum
from oco_jax.fused.graph import Graph, Op, Shape, Unsupported, Var, downstream, varying_carry, varying_outputs
from oco_jax.fused.indexing import VIEWS, WRITES
from oco_jax.fused.linear_algebra import FACTORS
from oco_jax.fused.reductions import CUMULATIVE, FOLDS, Fold, accumulator, evaluate
from oco_jax.fused.schedule import schedule
from oco_jax.fused.tracing import accepted

TOGETHER = 12  # operations in an element, past which the processor cannot look ahead to the next
RULES: dict[str, Callable[..., Array | Fold]] = {**VIEWS, **WRITES, **FOLDS, **CUMULATIVE, **FACTORS}


def lower(code: Code, graph: Graph, inputs: Sequence[Array], overwritable: Sequence[Buffer] = ()) -> list[Array]:
    """The graph's outputs, which may still read the inputs. The caller has no more use for `overwritable`."""
    known = {var: _settled(array) for var, array in zip(graph.inputs, inputs, strict=True)}

    def read(var: Var) -> Array:
        if var not in known and var.constant is not None:
            known[var] = _settled(constant(code, var.constant))
        return known[var]

    free = {var: array for var, array in known.items() if isinstance(array, Buffer) and array in overwritable}
    plan = schedule(graph, free, downstream(graph, _varying(inputs)))
    homes = {var: free[home] for var, home in plan.homes.items()}
    for step in plan.steps:
        loops: dict[Shape, dict[Var, Array | Fold]] = defaultdict(dict)
        for op in step:
            for var in op.inputs:  # anew for each operation, since a buffer can outlive the array it holds
                read(var).spare = var in plan.spare
            for var, result in zip(op.outputs, _apply(code, op, [read(x) for x in op.inputs]), strict=True):
                if isinstance(result, Fold) and not var.shape:
                    loops[result.over][var] = result
                    continue
                known[var] = _settled(evaluate(code, var, result) if isinstance(result, Fold) else result)
                if var in plan.stored:
                    loops[var.shape][var] = known[var]
        for shape, jobs in loops.items():
            known.update(_shared_loop(code, shape, jobs, homes))
    return [read(var) for var in graph.outputs]


def _settled(array: Array) -> Array:
    """Scalars are computed at once, so that no loop repeats them and no later write changes them."""
    return array if array.shape else scalar(array[()])


def _apply(code: Code, op: Op, inputs: list[Array]) -> Sequence[Array | Fold]:
    if op.name in ELEMENTWISE:
        accepted(ELEMENTWISE[op.name], op.name, len(inputs), op.params)
        result = Map(functools.partial(ELEMENTWISE[op.name], **op.params), op.outputs[0].dtype, inputs)
        if result.shape != op.outputs[0].shape:
            raise Unsupported(f"`{op.name}` from shape {result.shape} to {op.outputs[0].shape}")
        return [result]
    if op.name in CONTROL_FLOW:
        accepted(CONTROL_FLOW[op.name], op.name, 2 + len(inputs), op.params)
        return CONTROL_FLOW[op.name](code, op.outputs, *inputs, **op.params)
    if op.name not in RULES:
        raise Unsupported(f"the primitive `{op.name}`")
    accepted(RULES[op.name], op.name, 2 + len(inputs), op.params)
    return [RULES[op.name](code, op.outputs[0], *inputs, **op.params)]


def _shared_loop(code: Code, shape: Shape, jobs: dict[Var, Array | Fold], homes: dict[Var, Buffer]) -> dict[Var, Array]:
    """Store the arrays and finish the folds, all in one pass."""
    folds = {var: accumulator(code, job, var.dtype, ()) for var, job in jobs.items() if isinstance(job, Fold)}
    arrays = {var: job for var, job in jobs.items() if isinstance(job, Array)}
    buffers = {
        var: homes[var]
        if var in homes and homes[var].varying == array.varying
        else Buffer.new(code, shape, var.dtype, array.varying)
        for var, array in arrays.items()
    }
    operations = cost(arrays.values())
    for run in runs(code, shape, CHAINS if folds else 1, operations):
        for array in arrays.values():
            if isinstance(array, Map) and operations > TOGETHER:
                array.compute_together(run)
        for chain, index in enumerate(run):
            values = [array[index] for array in arrays.values()]
            for fold in folds.values():
                fold.absorb(index, chain)
            for buffer, value in zip(buffers.values(), values, strict=True):
                buffer[index] = value
    for var, array in arrays.items():
        array.stored = buffers[var]
    return {**buffers, **{var: scalar(fold.total()) for var, fold in folds.items()}}


def _varying(arrays: Sequence[Array]) -> list[bool]:
    return [array.varying for array in arrays]


def _assign_where(lanes: Value, targets: Sequence[Buffer], sources: Sequence[Array]) -> None:
    if lanes.varying:
        pairs = zip(sources, targets, strict=True)
        sources = [new if new is old else Map(lanes.select, old.dtype, [new, old]) for new, old in pairs]
    assign(targets, sources)


def _cond(code: Code, outs: list[Var], which: Array, *operands: Array, branches: list[Graph]) -> list[Buffer]:
    varying = zip(*(varying_outputs(branch, _varying(operands)) for branch in branches), strict=True)
    passed_on = dict(zip(branches[0].inputs, operands, strict=True))
    results = [
        writable(passed_on[first], which.varying or any(flags))
        if first in passed_on and passed_on[first].spare
        else Buffer.new(code, first.shape, first.dtype, which.varying or any(flags))
        for first, flags in zip(branches[0].outputs, varying, strict=True)
    ]
    chosen = minimum(maximum(which[()], 0), len(branches) - 1)

    def take(number: int) -> None:
        lanes = chosen.equals(number)  # idle lanes take a branch too, so that every lane is written
        with code.when(lanes), code.masked(code.among_active(lanes)):
            outputs = lower(code, branches[number], operands)
            # Later branches overwrite their own lanes, so the first need not spare them.
            _assign_where(lanes if number else code.constant(True, lanes.dtype), results, outputs)

    take(0)
    with code.when(chosen > 0):  # one test for all the rest, as the first branch is usually the common one
        for number in range(1, len(branches)):
            take(number)
    return results


def _while(
    code: Code,
    outs: list[Var],
    *operands: Array,
    cond_jaxpr: Graph,
    body_jaxpr: Graph,
    cond_nconsts: int,
    body_nconsts: int,
) -> list[Buffer]:
    if cond_jaxpr.outputs[0].shape:
        raise Unsupported("a `while_loop` under `vmap`, with a test for each item")
    for_test, rest = operands[:cond_nconsts], operands[cond_nconsts:]
    for_body, initial = rest[:body_nconsts], rest[body_nconsts:]
    varying = varying_carry(body_jaxpr, _varying(for_body), _varying(initial))
    [diverges] = varying_outputs(cond_jaxpr, _varying(for_test) + varying)
    carry = [writable(array, varies or diverges) for array, varies in zip(initial, varying, strict=True)]
    with code.repeat() as go_on_if:
        [test] = lower(code, cond_jaxpr, [*for_test, *carry])
        lanes = code.among_active(test[()])
        # A loop that all lanes share must not start for idle ones alone: it might never end.
        go_on_if(lanes if lanes.varying or code.active is None else lanes & code.active.in_any_lane())
        with code.masked(lanes):
            _assign_where(lanes, carry, lower(code, body_jaxpr, [*for_body, *carry]))
    return carry


def _scan(
    code: Code, outs: list[Var], *operands: Array, body: Graph, fixed: int, carried: int, length: int, reverse: bool
) -> list[Buffer]:
    consts, initial, scanned = (operands[:fixed], operands[fixed : fixed + carried], operands[fixed + carried :])
    varying = varying_carry(body, _varying(consts), _varying(initial), _varying(scanned))
    carry = [writable(array, varies) for array, varies in zip(initial, varying, strict=True)]
    varying = varying_outputs(body, _varying([*consts, *carry, *scanned]))
    stacked = [
        Buffer.new(code, var.shape, var.dtype, varies)
        for var, varies in zip(outs[carried:], varying[carried:], strict=True)
    ]
    with code.count(0, length) as step:
        row = length - 1 - step if reverse else step
        rows = [array.view(array.shape[1:], lambda index: (row, *index)) for array in scanned]
        outputs = lower(code, body, [*consts, *carry, *rows], overwritable=carry)
        for buffer, array in zip(stacked, outputs[carried:], strict=True):
            for index in indices(code, array.shape):
                buffer[(row, *index)] = array[index]
        assign(carry, outputs[:carried])
    return carry + stacked


CONTROL_FLOW: dict[str, Callable[..., list[Buffer]]] = {"cond": _cond, "while": _while, "scan": _scan}
