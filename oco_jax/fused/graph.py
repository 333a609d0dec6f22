"""The flat dataflow graph that the compiler reads in place of a jaxpr."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

Shape = tuple[int, ...]
NESTED = {"cond", "while", "scan"}


class Unsupported(Exception):
    """The function uses a primitive, a parameter, a type or a size that we do not compile."""


@dataclass(eq=False)
class Var:
    """An array in a graph. A random key is held as one uint64, so that shape rules apply to it."""

    shape: Shape
    dtype: np.dtype
    constant: np.ndarray | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


class Op(NamedTuple):
    name: str
    inputs: list[Var]
    outputs: list[Var]
    params: dict[str, Any]


class Graph(NamedTuple):
    inputs: list[Var]
    ops: list[Op]
    outputs: list[Var]


def pruned(graph: Graph) -> Graph:
    """The graph without the operations that no output depends on."""
    needed, kept = set(graph.outputs), []
    for op in reversed(graph.ops):
        if needed.intersection(op.outputs):
            needed.update(op.inputs)
            kept.append(op)
    return graph._replace(ops=kept[::-1])


def merged(graph: Graph) -> Graph:
    """The graph with each repeated operation done once, as when a loss and its gradient share a product."""
    same: dict[Var, Var] = {}
    constants: dict[Any, Var] = {}
    seen: dict[Any, Op] = {}

    def first(var: Var) -> Var:
        if var.constant is None or var.shape:
            return same.get(var, var)
        return constants.setdefault((var.dtype, var.constant.tobytes()), var)

    for number, op in enumerate(graph.ops):
        op = op._replace(inputs=list(map(first, op.inputs)))
        # Control flow holds graphs, which only their own identity tells apart.
        kept = seen.setdefault(number if op.name in NESTED else (op.name, *op.inputs, repr(op.params)), op)
        same.update(zip(op.outputs, kept.outputs, strict=True))
    return Graph(graph.inputs, list(seen.values()), list(map(first, graph.outputs)))


def renamed(graph: Graph, new: dict[Var, Var]) -> Graph:
    def these(variables: list[Var]) -> list[Var]:
        return [new.get(var, var) for var in variables]

    ops = [op._replace(inputs=these(op.inputs), outputs=these(op.outputs)) for op in graph.ops]
    return Graph(these(graph.inputs), ops, these(graph.outputs))


def applied(graph: Graph, inputs: Sequence[Var]) -> Graph:
    """The graph on other inputs."""
    return renamed(graph, dict(zip(graph.inputs, inputs, strict=True)))._replace(inputs=list(inputs))


def downstream(graph: Graph, inputs: Sequence[bool]) -> set[Var]:
    """The marked inputs, and all that is made of them."""
    reached = {var for var, marked in zip(graph.inputs, inputs, strict=True) if marked}
    for op in graph.ops:
        if not reached.isdisjoint(op.inputs):
            reached.update(op.outputs)
    return reached


def varying_outputs(graph: Graph, inputs: Sequence[bool]) -> list[bool]:
    """Which outputs can differ between lanes, given which inputs can."""
    varying = downstream(graph, inputs)
    return [var in varying for var in graph.outputs]


def varying_carry(body: Graph, before: Sequence[bool], carry: Sequence[bool], after: Sequence[bool] = ()) -> list[bool]:
    """Which of a loop's carried values can differ between lanes after any number of passes."""
    outputs = varying_outputs(body, [*before, *carry, *after])
    grown = [old or new for old, new in zip(carry, outputs, strict=False)]
    return grown if grown == list(carry) else varying_carry(body, before, grown, after)
