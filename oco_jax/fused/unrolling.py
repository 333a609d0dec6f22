"""Writing out short scans over tables of indices, such as a small graph's layers.

Every index is then known to LLVM, which keeps the values in registers. It takes seconds to compile, and changes no bit.
"""

import dataclasses

from oco_jax.fused.graph import Op, Var, applied, pruned, renamed
from oco_jax.fused.program import Stages

MAX_ENTRIES = 128  # in a table, and in an array that gets no loop


def written_out(stages: Stages) -> Stages:
    """The same object if its cells have no such scan."""
    step = stages.consume
    if not any(map(_is_routed, step.ops)):
        return stages
    ops = [part for op in step.ops for part in (_passes(op) if _is_routed(op) else [op])]
    return dataclasses.replace(stages, consume=pruned(step._replace(ops=ops)), unroll=MAX_ENTRIES)


def _is_routed(op: Op) -> bool:
    tables = op.inputs[op.params["fixed"] + op.params["carried"] :] if op.name == "scan" else []
    small = (
        x.constant is not None and x.dtype.kind == "i" and x.shape[1:] and 0 < x.size <= MAX_ENTRIES for x in tables
    )
    return bool(tables) and all(small)


def _passes(scan: Op) -> list[Op]:
    body, fixed, carried, length = (scan.params[name] for name in ("body", "fixed", "carried", "length"))
    carry, ops, outputs = scan.inputs[fixed : fixed + carried], list[Op](), {}
    for n in range(length)[:: -1 if scan.params["reverse"] else 1]:
        rows = [Var(x.shape[1:], x.dtype, x.constant[n]) for x in scan.inputs[fixed + carried :]]  # type: ignore[index]
        fresh = {var: Var(var.shape, var.dtype) for op in body.ops for var in op.outputs}
        copy = applied(renamed(body, fresh), [*scan.inputs[:fixed], *carry, *rows])
        ops, carry, outputs[n] = ops + copy.ops, copy.outputs[:carried], copy.outputs[carried:]
    ops += [_reshaped(last, var) for last, var in zip(carry, scan.outputs, strict=False)]
    for place, stack in enumerate(scan.outputs[carried:]):
        parts = [_reshaped(outputs[n][place], Var((1, *stack.shape[1:]), stack.dtype)) for n in range(length)]
        ops += [*parts, Op("concatenate", [part.outputs[0] for part in parts], [stack], {"dimension": 0})]
    return ops


def _reshaped(source: Var, target: Var) -> Op:
    return Op("reshape", [source], [target], {"new_sizes": target.shape})
