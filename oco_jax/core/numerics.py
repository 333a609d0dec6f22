"""Arithmetic that stays right on long sums and on huge or tiny numbers."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

# For what many traces call. JAX keeps the function's own trace, and copies it into theirs.
traced_once = functools.partial(jax.jit, inline=True)


def dot(a: ArrayLike, b: ArrayLike) -> Array:
    """An inner product in full precision, which for float32 on a GPU is not JAX's default."""
    # float64 has nothing to gain from "highest", which under JAX 0.12 makes a CPU's matrix times vector 7x slower.
    return jnp.dot(a, b, precision="default" if jnp.result_type(a, b) == jnp.float64 else "highest")


def times(matrix: Array, x: Array) -> Array:
    """A matrix times `x`, where a vector stands for a diagonal matrix."""
    return matrix * x if matrix.ndim == 1 else dot(matrix, x)


def ratio(a: ArrayLike, b: ArrayLike) -> Array:
    """`a / b`, or 0 where `b` is 0."""
    return jnp.where(b == 0, 0, a / jnp.where(b == 0, 1, b))


def clipped(y: Array, low: ArrayLike, high: ArrayLike) -> Array:
    """`jnp.clip` in two instructions, for limits that are not NaN."""
    y = jnp.where(y > high, high, y)
    return jnp.where(y < low, low, y)


def normalised(weights: Array) -> Array:
    """The weights over their sum, by one division."""
    return weights * (1 / weights.sum())


def softmax(scores: Array) -> Array:
    return normalised(jnp.exp(scores - lax.stop_gradient(scores.max())))


def choose(condition: ArrayLike, if_true: Any, if_false: Any) -> Any:
    """`jnp.where` for pytrees."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), if_true, if_false)


@traced_once
def scaled_norm(y: Array) -> tuple[Array, Array]:
    """A power of two, nearly always 1, and the Euclidean norm of `y` times it, which cannot overflow."""
    span, squared = jnp.finfo(y.dtype).maxexp, dot(y, y)

    def rescaled() -> tuple[Array, Array]:
        scale = jnp.where(squared > 1, 2.0 ** (-5 * span // 8), 2.0 ** (5 * span // 8)).astype(y.dtype)
        return scale, dot(y * scale, y * scale)

    extreme = (squared > 2.0 ** (span // 2)) | (squared < 2.0 ** (-span // 2))
    scale, squared = lax.cond(extreme, rescaled, lambda: (jnp.ones_like(squared), squared))
    return scale, jnp.sqrt(squared)


@traced_once
def norm(y: Array) -> Array:
    """The Euclidean norm. Its gradient at 0 is 0."""
    zero = jnp.all(y == 0)
    scale, length = scaled_norm(jnp.where(zero, 1, y))
    return jnp.where(zero, 0, length / scale)


@traced_once
def unit(y: Array) -> Array:
    """The unit vector along `y`, or 0."""
    zero = jnp.all(y == 0)
    scale, length = scaled_norm(jnp.where(zero, 1, y))
    return jnp.where(zero, 0, y * scale / length)


def rounding(x: Array) -> float:
    """The relative error that a sum over `x` can have."""
    return (len(x) + 8) * float(jnp.finfo(x.dtype).eps)


def nan_unless_finite(x: Array, *sources: Array) -> Array:
    """`x`, unless it was made of something that is not finite and may have lost that on the way."""
    return jnp.where(sum(jnp.sum(source * 0) for source in sources) == 0, x, jnp.nan)


@jax.custom_jvp
def tangent_of(x: Array) -> Array:
    """Zeros with the derivative of `x`, which is computed only under differentiation."""
    return jnp.zeros_like(x)


tangent_of.defjvps(lambda tangent, *_: tangent)


class Total(NamedTuple):
    """A running sum with Kahan's compensation: `low` holds what rounding took from `high`."""

    high: Array
    low: Any

    @staticmethod
    def zeros(shape: Any = ()) -> "Total":
        return Total(jnp.zeros(shape), jnp.zeros(shape))

    @staticmethod
    def lean(start: Array) -> "Total":
        """A sum that only steers a learner, and so needs no `low` in float64. Read its `high`."""
        return Total(start, None if start.dtype == jnp.float64 else jnp.zeros_like(start))

    def plus(self, term: ArrayLike) -> "Total":
        if self.low is None:
            return Total(self.high + term, None)
        owed = term + self.low
        high = self.high + owed
        return Total(high, owed - (high - self.high))

    def minus(self, other: "Total") -> Array:
        return (self.high - other.high) + (self.low - other.low)

    @property
    def value(self) -> Array:
        return self.high + self.low
