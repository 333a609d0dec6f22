"""Environments whose best decision moves: in jumps, or a little in every round."""

import abc
from dataclasses import field
from typing import Annotated, Any, ClassVar

import jax.numpy as jnp
from jax import Array

from oco_jax.core import random
from oco_jax.core.fields import Dimension, Horizon, Numbers
from oco_jax.core.roles import Constants, Domain, Environment
from oco_jax.domains import Simplex
from oco_jax.environments.linear_models import NoisyTargets
from oco_jax.environments.synthetic import linear_constants
from oco_jax.losses import Linear, Prediction


class Shifting(Environment):
    """Has a new random anchor every `period` rounds, and either jumps to it or drifts there in a straight line."""

    period: Horizon = field(default=1000, kw_only=True)

    drifts: ClassVar[bool] = False

    @abc.abstractmethod
    def anchor(self, key: Array) -> Array: ...

    def init(self, key: Array) -> tuple[Array, None]:
        return key, None

    def position(self, secret: Array, t: Array) -> Array:
        segment, since = jnp.divmod(t - 1, self.period)
        here = self.anchor(random.fork(secret, segment))
        return (
            here + since / self.period * (self.anchor(random.fork(secret, segment + 1)) - here) if self.drifts else here
        )


class PiecewiseRegression(Shifting, NoisyTargets):
    """`SyntheticRegression` whose w is drawn anew, uniformly with length `signal`, every `period` rounds."""

    def anchor(self, key: Array) -> Array:
        active = self.active or self.dim
        return self.signal * jnp.pad(random.direction(key, active), (0, self.dim - active))

    def truth(self, secret: Array, t: Array) -> Array:
        return self.position(secret, t)

    def draw(self, secret: Array, t: Array, key: Array) -> tuple[Array, Prediction]:
        return secret, self.example(self.position(secret, t), key)

    def constants(self, domain: Domain) -> Constants:
        return self.constants_up_to(self.signal + self.noise, domain)


class DriftingRegression(PiecewiseRegression):
    """`PiecewiseRegression` whose w moves at an even pace from each draw to the next."""

    drifts: ClassVar[bool] = True


class PiecewiseExperts(Shifting):
    """Experts that lose 1 with the chance 1/2, except for one whose chance is less by `lead`.

    That one is drawn anew, uniformly, every `period` rounds, and so can be the same again.
    """

    dim: Dimension
    lead: Annotated[Any, Numbers(low=0, high=0.5)] = 0.2

    def anchor(self, key: Array) -> Array:
        return (jnp.arange(self.dim) == random.integers(key, self.dim)).astype(float)

    def truth(self, secret: Array, t: Array) -> Array:
        return Simplex().linear_minimizer(-self.position(secret, t))

    def draw(self, secret: Array, t: Array, key: Array) -> tuple[Array, Linear]:
        return secret, Linear(random.bernoulli(key, 0.5 - self.lead * self.position(secret, t)).astype(float))

    def natural_domain(self) -> Domain:
        return Simplex()

    def constants(self, domain: Domain) -> Constants:
        return linear_constants(0.0, 1.0, domain, self.dim)


class DriftingExperts(PiecewiseExperts):
    """`PiecewiseExperts` in which the lead passes at an even pace from each expert drawn to the next."""

    drifts: ClassVar[bool] = True
