"""What a search for a minimum has found, and what it keeps between passes."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from oco_jax.core.numerics import choose
from oco_jax.core.roles import Expansion


class Best(NamedTuple):
    """The minimum lies between `lower` and `upper`, which is the value at `point`."""

    point: Array
    upper: Array
    lower: Array

    @property
    def gap(self) -> Array:
        return jnp.maximum(self.upper - self.lower, 0)

    def joined(self, point: Array, value: Array, gap: Array, noise: Any = 0.0) -> "Best":
        better = value <= self.upper + noise
        lower = jnp.fmax(self.lower, value - gap)
        return Best(jnp.where(better, point, self.point), jnp.where(better, value, self.upper), lower)


class Answer(NamedTuple):
    point: Array
    gap: Array
    slope: Array  # the subgradient that certifies it
    width: Array


class Search(NamedTuple):
    """The state between two passes."""

    best: Best
    point: Array
    model: Expansion  # at `point`, of rounds 1 to `covered`, with kinks rounded by `width`
    covered: Array
    width: Array
    gap: Array  # what `model` certifies
    merits: Array  # the latest values of the rounded sum, penalty included
    target: Array  # the next pass looks `length` of the way here
    length: Array
    centered: Array  # near enough to the rounded sum's minimum to narrow the width
    unit: Array  # the first losses' size, which keeps the tolerance above 0 where the minimum is 0
    passes: Array
    stalls: Array
    done: Array
    skipped: Array  # the rounds before those that it counts from 1

    def since(self, skipped: Array) -> "Search":
        """If that is another start, the search forgets all but its point."""
        model, covered = choose(
            skipped == self.skipped,
            (self.model, self.covered),
            jax.tree.map(jnp.zeros_like, (self.model, self.covered)),
        )
        return self._replace(model=model, covered=covered, skipped=skipped)

    @property
    def answer(self) -> Answer:
        return Answer(self.best.point, self.best.gap, self.model.gradient, self.width)
