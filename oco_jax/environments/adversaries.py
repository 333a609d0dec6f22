"""Games that are built to defeat a learner, or all of them."""

from typing import Annotated, Any

import jax.numpy as jnp
import pydantic
from jax import Array

from oco_jax.core import random
from oco_jax.core.fields import MAX_DIM, NonNegative
from oco_jax.core.numerics import Total, dot, norm, unit
from oco_jax.core.roles import Constants, Domain, Environment
from oco_jax.domains import Ball, Box
from oco_jax.environments.scripted import Scripted
from oco_jax.losses import Linear


class Hostile(Scripted):
    """The binary game: guess 0 or 1, and pay 1 for a miss. The adversary picks what the learner leans away from.

    The loss is y + (1 - 2y) x, which is |x - y| on [0, 1]. A learner that plays only 0 and 1 and does not
    randomise pays in every round, so its regret is at least t / 2.
    """

    @property
    def dim(self) -> int:
        return 1

    def respond(self, adversary: None, draw: None, seen: Array) -> tuple[None, Linear]:
        return adversary, self._loss(jnp.where(seen[0] < 0.5, 1.0, 0.0))

    def _loss(self, truth: Any) -> Linear:
        return Linear(jnp.full(1, 1 - 2 * truth, float), jnp.asarray(truth, float))

    def natural_domain(self) -> Domain:
        return Box(0, 1)

    def constants(self, domain: Domain) -> Constants:
        return self._loss(0).constants(domain).widened(self._loss(1).constants(domain))


class Orthogonal(Environment):
    """Linear losses of norm `length`, at right angles to the decision and to the sum of the earlier ones.

    On a ball of radius U, every learner that does not randomise has the regret U * length * sqrt(t), exactly
    (Abernethy, Bartlett, Rakhlin and Tewari, 2008).
    """

    dim: Annotated[int, pydantic.Field(ge=3, le=MAX_DIM)] = 3
    length: NonNegative = 1.0

    def init(self, key: Array) -> tuple[None, Total]:
        return None, Total.zeros(self.dim)

    def draw(self, chance: None, t: Array, key: Array) -> tuple[None, Array]:
        return chance, random.normal(key, self.dim)

    def respond(self, total: Total, noise: Array, seen: Array) -> tuple[Total, Linear]:
        first = unit(total.high)
        # Many learners play along the sum. What is left beside it is then rounding, which has no direction.
        is_aside = norm(seen - dot(seen, first) * first) > 16 * jnp.finfo(seen.dtype).eps * norm(seen)
        slope = self.length * _across(noise, first, _across(jnp.where(is_aside, seen, 0), first))
        return total.plus(slope), Linear(slope)

    def natural_domain(self) -> Domain:
        return Ball()

    def constants(self, domain: Domain) -> Constants:
        known = Constants(gradient_bound=self.length)
        if not domain.bounded:
            return known
        largest = self.length * domain.size(self.dim)
        return known.replace(spread=self.length * domain.diameter(self.dim), min_loss=-largest, max_loss=largest)


def _across(v: Array, *axes: Array) -> Array:
    """The direction of what is left of `v` without the axes. Little may be left, so it is done twice."""
    for _ in range(2):
        for axis in axes:
            v = v - dot(v, axis) * axis
        v = unit(v)
    return v


class FTLTrap(Scripted):
    """The slopes 1/2, -1, 1, -1, ... on [-1, 1]. The leader is always wrong, so FTL's regret is t - 1/2."""

    @property
    def dim(self) -> int:
        return 1

    def script(self, t: Array) -> Linear:
        return Linear(jnp.full(1, jnp.where(t == 1, 0.5, 2.0 * (t & 1) - 1), float))

    def natural_domain(self) -> Domain:
        return Box(-1, 1)

    def constants(self, domain: Domain) -> Constants:
        return Linear(jnp.ones(1)).constants(domain).widened(Linear(-jnp.ones(1)).constants(domain))
