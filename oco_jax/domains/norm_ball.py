"""What the balls of different norms share."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.fields import NonNegative
from oco_jax.core.roles import Domain


class NormBall(Domain):
    """A ball around 0 whose furthest points lie at the Euclidean distance `radius`."""

    radius: NonNegative = 1.0

    def diameter(self, dim: int) -> ArrayLike:
        return 2 * self.radius

    def reach(self, dim: int) -> ArrayLike:
        return self.radius

    def center(self, dim: int) -> Array:
        return jnp.zeros(dim)
