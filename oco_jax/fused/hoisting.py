"""Moving work to where it is done less often: out of the loop over steps, and from a row's cells to the row."""

import dataclasses
from itertools import compress
from typing import NamedTuple

from oco_jax.fused.graph import Graph, Var, applied, downstream, pruned
from oco_jax.fused.program import Scope, Stages
from oco_jax.fused.splitting import cut, peeled, peeled_loop


class Loop(NamedTuple):
    """A step's graph in two. The outputs of `before` no step changes, and are the last inputs of `each`."""

    before: Graph
    each: Graph

    @staticmethod
    def of(step: Graph, given: int, carried: int) -> "Loop":
        """`step` takes given arrays, carried ones and then others, and gives the carried ones first."""
        changing = _changing(step, given, carried)
        step = peeled(step, changing)
        handed, ops = cut(step, downstream(step, changing), set(step.inputs))
        before = Graph(step.inputs[: given + carried], step.ops, handed)
        return Loop(pruned(before), Graph(step.inputs + handed, ops, step.outputs))


def _changing(step: Graph, given: int, carried: int) -> list[bool]:
    moved = [old is not new for old, new in zip(step.inputs[given : given + carried], step.outputs, strict=False)]
    return [False] * given + moved + [True] * (len(step.inputs) - given - carried)


def shared_by_rows(stages: Stages) -> Stages:
    """The same program, in which a row does once whatever its cells would all do alike.

    State that no column affects joins the row's carry, and what the cells need of that work becomes the items.
    """
    if Scope.COLUMN not in stages.scopes:
        return stages
    given, carry, state, items = (stages.groups[name] for name in ("given", "carry", "state", "item"))
    t, columns = stages.consume.inputs[-1], [scope is Scope.COLUMN for scope in stages.scopes]
    start = peeled(applied(stages.start, given + carry), columns + [False] * len(carry))
    produce = applied(stages.produce, [*given, *carry, t])
    made = dict(zip(items, produce.outputs[len(carry) :], strict=True))
    one_of = {value: item for item, value in made.items()}  # a value that is in the item twice is passed once
    consume = applied(stages.consume, [*given, *state, *(one_of[made[item]] for item in items), t])

    changing = _changing(consume, len(given), len(state))
    differs = downstream(start, columns + [False] * len(carry))
    late = columns + [var in differs for var in start.outputs] + [False] * (len(items) + 1)
    consume, late = peeled_loop(peeled(consume, changing), late, len(given), len(state))
    own, moves = (flags[len(given) :][: len(state)] for flags in (late, changing))
    common, kept = [not x for x in own], [x or not y for x, y in zip(own, moves, strict=True)]

    # What no step changes stays with the cells, which then work it out before their loop.
    per_step, per_cell = downstream(consume, changing), downstream(consume, late)
    left = {var for op in consume.ops for var in op.outputs if var in per_cell or var not in per_step}
    kept_state, next_state = [*compress(state, kept)], [*compress(consume.outputs, kept)]
    handed, ops = cut(consume._replace(outputs=next_state), left, {*given, *kept_state, t})

    wider = [*carry, *compress(state, common)]
    alike = Graph(consume.inputs, consume.ops, [*compress(consume.outputs, common), *handed])
    alike = applied(alike, [made.get(var, var) for var in alike.inputs])
    first = Graph(start.inputs, start.ops, [*compress(start.outputs, common)])
    opened = applied(stages.open, given)
    first = applied(first, given + opened.outputs)
    new_items = [Var(var.shape, var.dtype) for var in handed]
    return dataclasses.replace(
        stages,
        open=pruned(Graph(given, opened.ops + first.ops, opened.outputs + first.outputs)),
        produce=pruned(
            Graph([*given, *wider, t], produce.ops + alike.ops, produce.outputs[: len(carry)] + alike.outputs)
        ),
        note=applied(stages.note, [*given, *carry, t])._replace(inputs=[*given, *wider, t]),
        start=pruned(Graph(given + wider, start.ops, [*compress(start.outputs, kept)])),
        consume=Graph([*given, *kept_state, *handed, t], ops, next_state),
        observe=applied(stages.observe, [*given, *carry, *state, t])._replace(inputs=[*given, *wider, *kept_state, t]),
        groups=stages.groups | {"carry": wider, "state": kept_state, "item": new_items},
        common=[*compress(range(len(state)), common)],
        kept=[*compress(range(len(state)), kept)],
    )
