"""Linear and quadratic losses that are drawn afresh in every round."""

import math
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from oco_jax.core import random
from oco_jax.core.fields import (
    Dimension,
    NonNegative,
    Numbers,
    Positive,
    Real,
    RealOrVector,
    check_length,
    check_ordered,
)
from oco_jax.core.numerics import dot, norm
from oco_jax.core.roles import Constants, Domain, Environment, Loss
from oco_jax.domains import Ball, Simplex
from oco_jax.losses import Linear, Quadratic


def only(loss: Loss) -> Loss:
    """A stack of one loss."""
    return jax.tree.map(lambda x: jnp.asarray(x, float)[None], loss)


def linear_constants(low: Any, high: Any, domain: Domain, dim: int) -> Constants:
    """The constants of linear losses whose entries lie from `low` to `high`, each a number or a vector."""
    largest = jnp.maximum(abs(low), abs(high))
    known = Constants(gradient_bound=norm(largest) if jnp.ndim(largest) else largest * math.sqrt(dim))
    if not domain.bounded:
        return known
    low, high = (jnp.broadcast_to(jnp.asarray(x, float), dim) for x in (low, high))
    if domain.nonnegative:
        least, most = domain.extent(low)[0], domain.extent(high)[1]
    else:
        half, (below, above) = (high - low) / 2, domain.bounding_box(dim)
        sway = jnp.minimum(norm(half) * domain.size(dim), dot(half, jnp.maximum(abs(below), abs(above))))
        least, most = domain.extent(low + half)
        least, most = least - sway, most + sway
    spread = (
        most - least if domain.nonnegative else jnp.minimum(most - least, known.gradient_bound * domain.diameter(dim))
    )
    return known.replace(spread=spread, min_loss=least, max_loss=most)


class Rademacher(Environment):
    """Linear losses with independent entries +1 or -1. No learner can beat them on average."""

    dim: Dimension

    def draw(self, chance: None, t: Array, key: Array) -> tuple[None, Linear]:
        return chance, Linear(random.signs(key, self.dim))

    def natural_domain(self) -> Domain:
        return Ball()

    def constants(self, domain: Domain) -> Constants:
        return linear_constants(-1.0, 1.0, domain, self.dim)

    def risk(self) -> Loss:
        return only(Linear(jnp.zeros(self.dim)))


class UniformLosses(Environment):
    """Linear losses with independent entries, uniform between `low` and `high`."""

    dim: Dimension
    low: Real = -1.0
    high: Real = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ordered("UniformLosses", self.low, self.high)

    def draw(self, chance: None, t: Array, key: Array) -> tuple[None, Linear]:
        return chance, Linear(self.low + (self.high - self.low) * random.uniform(key, self.dim))

    def natural_domain(self) -> Domain:
        return Ball()

    def constants(self, domain: Domain) -> Constants:
        return linear_constants(self.low, self.high, domain, self.dim)

    def risk(self) -> Loss:
        return only(Linear(jnp.full(self.dim, (self.low + self.high) / 2)))


class BernoulliExperts(Environment):
    """Experts that each lose 1 with the chance given in `means`, and 0 otherwise."""

    means: Annotated[Any, Numbers(low=0, high=1, ranks=(1,))]

    @property
    def dim(self) -> int:
        return np.shape(self.means)[0]

    def draw(self, chance: None, t: Array, key: Array) -> tuple[None, Linear]:
        return chance, Linear(random.bernoulli(key, self.means).astype(float))

    def natural_domain(self) -> Domain:
        return Simplex()

    def constants(self, domain: Domain) -> Constants:
        return linear_constants(0.0, 1.0, domain, self.dim)

    def risk(self) -> Loss:
        return only(Linear(self.means))


class Quadratics(Environment):
    """Strongly convex losses curvature * |x - z_t|^2 / 2, with z_t at the distance `noise` from `mean`.

    The direction is uniform. `mean` is a vector, or a number for every coordinate.
    """

    dim: Dimension
    curvature: Positive = 1.0
    mean: RealOrVector = 0.0
    noise: NonNegative = 1.0

    def _around(self, offset: Any = 0.0) -> Quadratic:
        return Quadratic(jnp.broadcast_to(jnp.asarray(self.mean + offset, float), self.dim), self.curvature)

    def draw(self, chance: None, t: Array, key: Array) -> tuple[None, Quadratic]:
        return chance, self._around(self.noise * random.direction(key, self.dim))

    def natural_domain(self) -> Domain:
        return Ball()

    def check(self, domain: Domain) -> None:
        check_length("Quadratics", "mean", self.mean, self.dim)

    def constants(self, domain: Domain) -> Constants:
        return self._around().constants(domain, slack=self.noise)

    def risk(self) -> Loss:
        return only(self._around())

    def truth(self, chance: None, t: Array) -> Array:
        return self._around().target
