"""Online algorithms, one family per file."""

from oco_jax.learners.gradient_descent import OGD
from oco_jax.learners.hedge import Hedge

__all__ = ["OGD", "Hedge"]
