"""One round's function, as a pytree."""

from oco_jax.losses.linear import Linear
from oco_jax.losses.log_wealth import LogWealth

__all__ = ["Linear", "LogWealth"]
