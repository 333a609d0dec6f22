"""The linear loss."""

from typing import ClassVar

from jax import Array

from oco_jax.core.numerics import dot
from oco_jax.core.roles import Loss


class Linear(Loss):
    """slope . x"""

    slope: Array
    exposes_divergence: ClassVar[bool] = True

    def __call__(self, x: Array) -> Array:
        return dot(self.slope, x)

    def gradient(self, x: Array) -> Array:
        return self.slope
