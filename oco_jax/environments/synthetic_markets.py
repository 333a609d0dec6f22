"""Markets that need no data."""

import math

import jax.numpy as jnp
from jax import Array

from oco_jax.core import random
from oco_jax.core.fields import Dimension, NonNegative, Positive, RealOrVector, check_length
from oco_jax.core.roles import Constants, Domain, Environment
from oco_jax.domains import Simplex
from oco_jax.environments.scripted import Scripted
from oco_jax.losses import LogWealth


class SyntheticMarket(Environment):
    """Assets whose log returns are independent and uniform, with mean `drift` and standard deviation `volatility`.

    `drift` is a number, or one per asset.
    """

    dim: Dimension
    volatility: NonNegative = 0.02
    drift: RealOrVector = 0.0

    def _relatives(self, shocks: Array) -> Array:
        return jnp.exp(self.drift + math.sqrt(3) * self.volatility * shocks)

    def draw(self, chance: None, t: Array, key: Array) -> tuple[None, LogWealth]:
        return chance, LogWealth(self._relatives(2 * random.uniform(key, self.dim) - 1))

    def natural_domain(self) -> Domain:
        return Simplex()

    def check(self, domain: Domain) -> None:
        check_length("SyntheticMarket", "drift", self.drift, self.dim)

    def constants(self, domain: Domain) -> Constants:
        lowest, highest = (self._relatives(jnp.full(self.dim, shock)) for shock in (-1.0, 1.0))
        # At worst, the weakest asset falls as far as it can while all others rise.
        worst = jnp.where(jnp.arange(self.dim) == lowest.argmin(), lowest, highest)
        return (
            LogWealth(jnp.append(highest, lowest.min()))
            .constants(domain)
            .replace(gradient_bound=LogWealth(worst).constants(domain).gradient_bound)
        )


class OscillatingMarket(Scripted):
    """Cover's market: cash, and a stock that grows by `factor` in odd rounds and falls back in even ones.

    Neither asset gains in the long run, but rebalancing between them does.
    """

    factor: Positive = 2.0

    @property
    def dim(self) -> int:
        return 2

    def script(self, t: Array) -> LogWealth:
        return self._loss(t & 1 == 1)

    def _loss(self, rising: Array | bool) -> LogWealth:
        return LogWealth(jnp.stack([jnp.ones(()), jnp.where(rising, self.factor, 1 / self.factor)]))

    def natural_domain(self) -> Domain:
        return Simplex()

    def constants(self, domain: Domain) -> Constants:
        return self._loss(True).constants(domain).widened(self._loss(False).constants(domain))
