"""Passes over a game's losses, for minimisers that no running sum can serve."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from oco_jax.core.loops import long_loop
from oco_jax.core.numerics import Total

PAGE = 256
LANES_PAGE = 64  # with a game in each lane, it still fits the first-level cache
SPARSE_PAGE = 2**15  # each adds up a dense gradient, which must not outweigh its entries
KEPT_NUMBERS = 2**22


@dataclasses.dataclass(frozen=True)
class History:
    """The losses of rounds 1 to `horizon`, a page at a time.

    `read(source, rounds)` returns the next source and a stack of those rounds' losses. It closes over no array.
    If the history is sparse, that stack is one object, whose methods are told which of its rounds are counted.
    """

    read: Callable[[Any, Array], tuple[Any, Any]]
    source: Any
    horizon: int
    in_order: bool = False  # a page can be read only after all before it
    entries: int = 0  # if it is sparse, about how many a round has
    in_lanes: bool = False  # several games read theirs side by side

    @staticmethod
    def of_stack(losses: Any) -> "History":
        horizon = len(jax.tree.leaves(losses)[0])
        return History(lambda stack, rounds: (stack, jax.tree.map(lambda x: x[rounds - 1], stack)), losses, horizon)

    @property
    def is_sparse(self) -> bool:
        return self.entries > 0

    @property
    def size(self) -> int:
        return -(-self.horizon // self.pages)

    @property
    def pages(self) -> int:
        return -(-self.horizon // (SPARSE_PAGE if self.is_sparse else LANES_PAGE if self.in_lanes else PAGE))

    def any_page(self) -> Any:
        return jax.eval_shape(self._page, self.source, 0)[1]

    def kept(self, limit: float | None = None) -> "History":
        """The same losses in memory, unless they are too many, and so are drawn again on each pass."""
        if self.pages * sum(x.size for x in jax.tree.leaves(self.any_page())) > (limit or KEPT_NUMBERS):
            return self
        size, pages = self.size, lax.scan(self._page, self.source, jnp.arange(self.pages))[1]

        def read(pages: Any, rounds: Array) -> Any:
            return pages, jax.tree.map(lambda x: x[(rounds[0] - 1) // size], pages)

        return dataclasses.replace(self, read=read, source=pages, in_order=False)

    def stack(self) -> Any:
        pages = self.kept(jnp.inf).source
        return jax.tree.map(lambda x: x.reshape(self.pages * self.size, *x.shape[2:])[: self.horizon], pages)

    def _rounds(self, page: Any) -> Array:
        return page * self.size + jnp.arange(1, self.size + 1)

    def _page(self, source: Any, page: Any) -> tuple[Any, Any]:
        return self.read(source, jnp.minimum(self._rounds(page), self.horizon))

    def fold(self, visit: Callable[[Any, Any, Array], Any], state: Any, first: Any = 1, last: Any = None) -> Any:
        """Apply `visit(state, losses, rounds)` to the pages with rounds `first` to `last`; it must ignore others.

        Without `last` it visits every page, and can be differentiated in reverse mode.
        """

        def turn(page: Array, both: Any) -> Any:
            source, losses = self._page(both[0] if self.in_order else self.source, page)
            return source if self.in_order else None, visit(both[1], losses, self._rounds(page))

        both = self.source if self.in_order else None, state
        if last is None:
            return long_loop(jax.checkpoint(turn, prevent_cse=False), both, self.pages)[1]
        start, stop = 0 if self.in_order else (first - 1) // self.size, -(-last // self.size)

        def turn_if_due(page: Array, both: Any) -> Any:
            return lax.cond((start <= page) & (page < stop), turn, lambda _, both: both, page, both)

        if self.in_lanes:  # they keep to the same page, so that they load it as vectors
            return lax.fori_loop(0, self.pages, turn_if_due, both)[1]
        return lax.fori_loop(start, stop, turn, both)[1]

    def total(self, term: Callable[[Any, Array], Any], first: Any = 1, last: Any = None) -> Any:
        """A `Total` for each array that `term(losses, rounds)` gives on the pages that `fold` visits."""

        def add(sums: Any, losses: Any, rounds: Array) -> Any:
            return jax.tree.map(lambda x, total: total.plus(x), term(losses, rounds), sums)

        shapes = jax.eval_shape(term, self.any_page(), self._rounds(0))
        return self.fold(add, jax.tree.map(lambda x: Total.zeros(x.shape), shapes), first, last)

    def at(self, points: Array, lasts: Array, firsts: Any = 1) -> Total:
        """The total loss of each point from its first round to its last."""

        def term(losses: Any, rounds: Array) -> Array:
            counted = (rounds[:, None] >= firsts) & (rounds[:, None] <= lasts)
            if self.is_sparse:
                values = lax.map(lambda x: losses(x, counted.any(1)), points).T
            else:
                values = jax.vmap(lambda loss: jax.vmap(loss)(points))(losses)
            return jnp.sum(values, 0, where=counted)

        return self.total(term)


def room_for(loss: Any, horizon: int) -> Any:
    """A stack of zeros that can hold a game's losses."""
    return jax.tree.map(lambda x: jnp.zeros_like(x, shape=(horizon, *jnp.shape(x))), loss)


def keeping(losses: Any, loss: Any, t: Array) -> Any:
    return jax.tree.map(lambda stack, x: stack.at[t - 1].set(x), losses, loss)


def filled(losses: Any, t: Array) -> Any:
    """The stack with the first loss in the places after round t, since a loss of zeros need not be finite."""
    return jax.tree.map(lambda x: x[jnp.where(jnp.arange(len(x)) < t, jnp.arange(len(x)), 0)], losses)
