"""The l1 ball."""

import math

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core import random
from oco_jax.core.numerics import dot, ratio, rounding
from oco_jax.core.roles import InnerBall
from oco_jax.domains.norm_ball import NormBall
from oco_jax.domains.points import as_point, vertex
from oco_jax.domains.simplex import project_to_sum
from oco_jax.solvers import quadratic


class L1Ball(NormBall):
    """The points whose absolute values sum to at most `radius`.

    >>> L1Ball().project([2.0, -1.5]).tolist()
    [0.75, -0.25]
    """

    def project(self, y: ArrayLike) -> Array:
        y = as_point(y)
        radius = jnp.asarray(self.radius, y.dtype)
        inside = (abs(y).sum() <= radius) & (radius > 0)
        return jnp.where(inside, y, jnp.sign(y) * project_to_sum(abs(y), radius))

    def newton_step(self, x: Array, gradient: Array, matrix: Array) -> Array:
        radius = jnp.asarray(self.radius, x.dtype)
        if matrix.ndim == 1:
            y = x - gradient / matrix
            return jnp.where(
                abs(y).sum() <= radius, y, jnp.sign(y) * quadratic.under_threshold(abs(y), 1 / matrix, radius)
            )
        # Mix the vertices and 0, starting from the mix that makes `x`.
        signs = jnp.concatenate([jnp.ones_like(x), -jnp.ones_like(x), jnp.zeros(1, x.dtype)])
        axes, shares = jnp.arange(len(signs)) % len(x), lax.stop_gradient(ratio(x, radius))
        rest = 1 - abs(shares).sum()
        weights = jnp.maximum(signs * shares[axes], 0).at[-1].set(jnp.where(rest > rounding(x), rest, 0))
        slope = signs * radius * (gradient + dot(matrix, radius * shares - x))[axes]
        weights = quadratic.on_simplex(weights, slope, jnp.outer(signs, signs) * radius**2 * matrix[axes][:, axes])
        return radius * (weights[: len(x)] - weights[len(x) : -1])

    def linear_minimizer(self, g: ArrayLike) -> Array:
        g = as_point(g)
        steepest = jnp.argmax(abs(g))
        return jnp.where(jnp.arange(len(g)) == steepest, jnp.sign(g[steepest]) * -jnp.asarray(self.radius, g.dtype), 0)

    def sample_vertex(self, x: Array, key: Array) -> Array:
        spare = jnp.maximum(self.radius - abs(x).sum(), 0) / (2 * len(x))
        side, axis = jnp.divmod(random.categorical(key, jnp.maximum(jnp.concatenate([x, -x]), 0) + spare), len(x))
        return vertex(x, axis) * jnp.where(side == 0, self.radius, -self.radius)

    def inner_ball(self, dim: int) -> InnerBall:
        return InnerBall(self.radius / math.sqrt(dim), dim)

    def contains(self, x: ArrayLike) -> Array:
        x = as_point(x)
        return abs(x).sum() <= self.radius * (1 + rounding(x))
