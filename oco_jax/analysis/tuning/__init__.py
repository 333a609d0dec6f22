"""Fair tuning: a search with equal budgets on some runs, and a report on others."""

from oco_jax.analysis.tuning.doubts import UnsettledTuning
from oco_jax.analysis.tuning.tuning import Tuning, tune

__all__ = ["Tuning", "UnsettledTuning", "tune"]
