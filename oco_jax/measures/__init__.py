"""Comparators, which find the best decision in hindsight, and other things to record."""

from oco_jax.measures.best_linear import BestLinear
from oco_jax.measures.history import History

__all__ = ["BestLinear", "History"]
