"""Who picks the losses: chance, an adversary or data."""

from oco_jax.environments.market import Market
from oco_jax.environments.recorded import Experts, LinearLosses
from oco_jax.environments.synthetic import BernoulliExperts, Rademacher, UniformLosses

__all__ = ["BernoulliExperts", "Experts", "LinearLosses", "Market", "Rademacher", "UniformLosses"]
