"""Decision sets. Each projection has its own derivative rule, which is finite everywhere."""

from oco_jax.domains.ball import Ball
from oco_jax.domains.box import Box
from oco_jax.domains.l1_ball import L1Ball
from oco_jax.domains.simplex import Simplex

__all__ = ["Ball", "Box", "L1Ball", "Simplex"]
