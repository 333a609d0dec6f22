"""Linear losses that are drawn afresh in every round."""

import math
from typing import Annotated, Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from oco_jax.core import random
from oco_jax.core.fields import Dimension, Numbers, Real, check_ordered
from oco_jax.core.roles import Constants, Domain, Environment
from oco_jax.domains import Ball, Simplex
from oco_jax.losses import Linear


class Rademacher(Environment):
    """Linear losses with independent entries +1 or -1. No learner can beat them on average."""

    dim: Dimension

    def draw(self, chance: None, t: Array, key: Array) -> tuple[None, Linear]:
        return chance, Linear(random.signs(key, self.dim))

    def natural_domain(self) -> Domain:
        return Ball()

    def constants(self, domain: Domain) -> Constants:
        return Constants(gradient_bound=math.sqrt(self.dim), spread=2, curvature=0)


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
        largest = jnp.maximum(abs(self.low), abs(self.high))
        return Constants(gradient_bound=largest * math.sqrt(self.dim), spread=self.high - self.low, curvature=0)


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
        return Constants(gradient_bound=math.sqrt(self.dim), spread=1, curvature=0)
