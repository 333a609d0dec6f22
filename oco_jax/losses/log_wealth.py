"""A portfolio's loss."""

from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from oco_jax.core.numerics import dot
from oco_jax.core.roles import Loss


class LogWealth(Loss):
    """-ln(relatives . x), so that wealth is exp(-total loss)."""

    relatives: Array
    exposes_divergence: ClassVar[bool] = True

    def __call__(self, x: Array) -> Array:
        return -jnp.log(dot(self.relatives, x))

    def gradient(self, x: Array) -> Array:
        return self.relatives * (-1 / dot(self.relatives, x))
