"""What gets compiled: a table of recurrences, in which each row feeds one stream to all its cells."""

import dataclasses
import enum
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np

from oco_jax.fused.graph import Graph, Var
from oco_jax.fused.tracing import as_var, trace


class Scope(enum.Enum):
    """What an array belongs to."""

    TABLE = enum.auto()
    ROW = enum.auto()
    COLUMN = enum.auto()
    CELL = enum.auto()


class Segment(NamedTuple):
    """Steps `first` to `stop - 1`, after which the records are written to `slot`. They need be only if `due`."""

    first: int
    stop: int
    slot: int
    due: bool = True


class Program(Protocol):
    """A pytree of one cell's inputs. Its first three methods may not read a column's leaves."""

    def open(self) -> Any:
        """The row's first carry."""

    def produce(self, carry: Any, t: jax.Array) -> tuple[Any, Any]:
        """The row's next carry, and the item of step t."""

    def note(self, carry: Any, t: jax.Array) -> Any:
        """The row's record after step t."""

    def start(self, carry: Any) -> Any:
        """The cell's first state, given the row's first carry."""

    def consume(self, state: Any, item: Any, t: jax.Array) -> Any:
        """The cell's next state."""

    def observe(self, state: Any, t: jax.Array) -> Any:
        """The cell's record after step t."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Once:
    """A program that has no steps to speak of: each row's record is what the function returns."""

    function: jax.tree_util.Partial

    def note(self, carry: None, t: jax.Array) -> Any:
        return self.function()

    def produce(self, carry: None, t: jax.Array) -> tuple[None, None]:
        return None, None

    def open(self, *_: Any) -> None:
        return None

    start = consume = observe = open


@dataclasses.dataclass(frozen=True, eq=False)
class Stages:
    """A program's methods as graphs. `observe` also takes the carry, before the state."""

    open: Graph
    produce: Graph
    note: Graph
    start: Graph
    consume: Graph
    observe: Graph
    scopes: Sequence[Scope]
    groups: dict[str, list[Var]]
    record_tree: Any
    kept: Sequence[int]  # the places in the program's own state of the leaves that a cell has
    common: Sequence[int] = ()  # and of those that end its row's carry
    unroll: int = 0  # in `consume`, arrays of up to this size get no loops, on any target

    @staticmethod
    def of(program: Any, scopes: Sequence[Scope]) -> "Stages":
        """Traced in the current precision."""
        kind, t = type(program), jax.ShapeDtypeStruct((), jax.dtypes.canonicalize_dtype(int))
        open_, carry = trace(kind.open, program)
        produce, (_, item) = trace(kind.produce, program, carry, t)
        note, noted = trace(kind.note, program, carry, t)
        start, state = trace(kind.start, program, carry)
        consume, _ = trace(kind.consume, program, state, item, t)
        observe, record = trace(lambda program, carry, *rest: program.observe(*rest), program, carry, state, t)
        trees = {"given": program, "carry": carry, "item": item, "note": noted, "state": state, "record": record}
        groups = {name: [as_var(leaf) for leaf in jax.tree.leaves(tree)] for name, tree in trees.items()}
        records, kept = jax.tree.structure((noted, record)), range(len(groups["state"]))
        return Stages(open_, produce, note, start, consume, observe, scopes, groups, records, kept)

    @property
    def step_dtype(self) -> np.dtype:
        return self.produce.inputs[-1].dtype

    @property
    def whole_state_bytes(self) -> int:
        """Of the program's own state, wherever its leaves are held."""
        held = dict(zip(self.common[::-1], self.groups["carry"][::-1], strict=False))
        return sum(var.nbytes for var in (held | dict(zip(self.kept, self.groups["state"], strict=True))).values())

    def nbytes(self, *groups: str) -> int:
        return sum(var.nbytes for group in groups for var in self.groups[group])
