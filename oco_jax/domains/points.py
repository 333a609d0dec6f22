"""What all domains assume of the points they are given."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.errors import InputError


def as_point(y: ArrayLike) -> Array:
    """One vector of floats."""
    y = jnp.asarray(y)
    if y.ndim != 1:
        raise InputError(f"a domain takes one vector, not an array of shape {y.shape}; `jax.vmap` maps over a batch")
    return y if jnp.issubdtype(y.dtype, jnp.floating) else y.astype(float)


def vertex(x: Array, place: ArrayLike) -> Array:
    return (jnp.arange(len(x)) == place).astype(x.dtype)
