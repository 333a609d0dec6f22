"""Passes over a game's losses, for comparators that no running sum can serve."""

import copy
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

PAGE = 256
KEPT_NUMBERS = 2**22


class History:
    """The losses of rounds 1 to `horizon`, a page at a time. A long game's are drawn again on each pass.

    `draw(carry, t)` returns the next carry and round t's loss, and closes over no array.
    """

    def __init__(self, draw: Callable[[Any, Array], tuple[Any, Any]], carry: Any, horizon: int, dim: int) -> None:
        self.draw, self.carry, self.horizon = draw, carry, horizon
        self.size = min(PAGE, horizon)
        self.pages = -(-horizon // self.size)
        self.kept = None
        if horizon * dim <= KEPT_NUMBERS:
            self.kept = lax.scan(self._page, carry, jnp.arange(self.pages))[1]

    def frozen(self) -> "History":
        """The same losses without their derivatives."""
        other = copy.copy(self)
        other.carry, other.kept = lax.stop_gradient((self.carry, self.kept))
        return other

    def _rounds(self, page: Array) -> Array:
        return page * self.size + jnp.arange(1, self.size + 1)

    def _page(self, carry: Any, page: Array) -> tuple[Any, Any]:
        if self.kept is not None:
            return carry, jax.tree.map(lambda x: x[page], self.kept)
        return lax.scan(self.draw, carry, jnp.minimum(self._rounds(page), self.horizon))

    def fold(self, add: Callable[[Any, Any, Array], Any], total: Any, last: Array | None = None) -> Any:
        """Apply `add(total, losses, rounds)` to each page up to round `last`; it must ignore later rounds.

        Without `last` it visits every page, and can be differentiated in reverse mode.
        """

        def visit(page: Array, state: Any) -> Any:
            carry, losses = self._page(state[0], page)
            return carry, add(state[1], losses, self._rounds(page))

        pages = self.pages if last is None else -(-last // self.size)
        return lax.fori_loop(0, pages, visit, (self.carry, total))[1]
