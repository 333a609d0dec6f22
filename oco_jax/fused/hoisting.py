"""Moving work to where it is done less often: out of the loop over steps, and from a row's cells to the row."""

import dataclasses
from itertools import compress
from typing import NamedTuple

from oco_jax.fused.graph import Graph, Var, applied, downstream, pruned, varying_outputs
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
    """Which of a step's inputs differ from one step to the next."""
    moved = [old is not new for old, new in zip(step.inputs[given : given + carried], step.outputs, strict=False)]
    return [False] * given + moved + [True] * (len(step.inputs) - given - carried)


class _Division(NamedTuple):
    """A cell's step, divided between its row and itself. The flags are for the leaves of the state."""

    row: Graph  # gives the next common leaves, and then what is handed to the cells
    cell: Graph  # takes the given arrays, the kept leaves, what is handed to it, and the step's number
    handed: list[Var]
    common: list[bool]
    kept: list[bool]  # a common leaf that no step changes is kept too

    @staticmethod
    def of(step: Graph, columns: list[bool], differs: list[bool]) -> "_Division":
        """`columns` marks the given arrays that belong to a column, and `differs` the leaves that start from them."""
        leaves = slice(len(columns), len(columns) + len(differs))
        given, state, t = step.inputs[: leaves.start], step.inputs[leaves], step.inputs[-1]
        changing = _changing(step, len(given), len(state))
        late = columns + differs + [False] * (len(step.inputs) - leaves.stop)
        step, late = peeled_loop(peeled(step, changing), late, len(given), len(state))
        common = [not own for own in late[leaves]]
        kept = [own or not moves for own, moves in zip(late[leaves], changing[leaves], strict=True)]

        # What no step changes stays with the cells, which then work it out before their loop.
        per_step, per_cell = downstream(step, changing), downstream(step, late)
        left = {var for op in step.ops for var in op.outputs if var in per_cell or var not in per_step}
        at_hand, next_kept = [*given, *compress(state, kept)], [*compress(step.outputs, kept)]
        handed, ops = cut(step._replace(outputs=next_kept), left, {*at_hand, t})
        row = step._replace(outputs=[*compress(step.outputs, common), *handed])
        return _Division(row, Graph([*at_hand, *handed, t], ops, next_kept), handed, common, kept)


def shared_by_rows(stages: Stages) -> Stages:
    """The same program, in which a row does once whatever its cells would all do alike.

    State that no column affects joins the row's carry, and what the cells need of that work becomes the items.
    """
    if Scope.COLUMN not in stages.scopes:
        return stages
    # All graphs are put on the same variables, so that they can be joined.
    given, carry, state, items = (stages.groups[name] for name in ("given", "carry", "state", "item"))
    t, columns = stages.consume.inputs[-1], [scope is Scope.COLUMN for scope in stages.scopes]
    opened, produce = applied(stages.open, given), applied(stages.produce, [*given, *carry, t])
    made = dict(zip(items, produce.outputs[len(carry) :], strict=True))
    one_of = {value: item for item, value in made.items()}  # a value that is in the item twice is passed once
    consume = applied(stages.consume, [*given, *state, *(one_of[made[item]] for item in items), t])
    by_column = columns + [False] * len(carry)
    start = peeled(applied(stages.start, given + carry), by_column)

    row, cell, handed, common, kept = _Division.of(consume, columns, varying_outputs(start, by_column))
    wider, narrower = [*carry, *compress(state, common)], [*compress(state, kept)]
    first = applied(start._replace(outputs=[*compress(start.outputs, common)]), given + opened.outputs)
    row = applied(row, [made.get(var, var) for var in row.inputs])
    return dataclasses.replace(
        stages,
        open=pruned(Graph(given, opened.ops + first.ops, opened.outputs + first.outputs)),
        produce=pruned(Graph([*given, *wider, t], produce.ops + row.ops, produce.outputs[: len(carry)] + row.outputs)),
        note=applied(stages.note, [*given, *carry, t])._replace(inputs=[*given, *wider, t]),
        start=pruned(Graph(given + wider, start.ops, [*compress(start.outputs, kept)])),
        consume=cell,
        observe=applied(stages.observe, [*given, *carry, *state, t])._replace(inputs=[*given, *wider, *narrower, t]),
        groups=stages.groups | {"carry": wider, "state": narrower, "item": [Var(x.shape, x.dtype) for x in handed]},
        common=[*compress(range(len(state)), common)],
        kept=[*compress(range(len(state)), kept)],
    )
