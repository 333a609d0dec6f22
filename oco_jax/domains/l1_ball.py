"""The l1 ball."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.numerics import dot
from oco_jax.domains.norm_ball import NormBall
from oco_jax.domains.points import as_point, rounding, vertex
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

    def project_in_norm(self, y: ArrayLike, matrix: ArrayLike) -> Array:
        y = as_point(y)
        matrix, axes = jnp.asarray(matrix, y.dtype), jnp.eye(len(y), dtype=y.dtype)
        vertices = jnp.asarray(self.radius, y.dtype) * jnp.concatenate([axes, -axes])
        images = dot(vertices, matrix)
        pulls = dot(images, y)
        weights = quadratic.on_simplex(dot(images, vertices.T), pulls, start=vertex(pulls, jnp.argmax(pulls)))
        return self.project(jnp.where(self.contains(y), y, dot(weights, vertices)))

    def linear_minimizer(self, g: ArrayLike) -> Array:
        g = as_point(g)
        return vertex(g, jnp.argmax(abs(g))) * jnp.sign(g) * -jnp.asarray(self.radius, g.dtype)

    def contains(self, x: ArrayLike) -> Array:
        x = as_point(x)
        return abs(x).sum() <= self.radius * (1 + rounding(x))
