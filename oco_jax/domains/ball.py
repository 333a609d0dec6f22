"""The Euclidean ball."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core import random
from oco_jax.core.numerics import dot, ratio, rounding, scaled_norm, tangent_of, traced_once, unit
from oco_jax.core.roles import InnerBall
from oco_jax.domains.norm_ball import NormBall
from oco_jax.domains.points import as_point, vertex
from oco_jax.solvers import quadratic


class Ball(NormBall):
    """The points within `radius` of 0 in the Euclidean norm.

    >>> Ball(radius=5).project([6.0, 8.0]).tolist()
    [3.0, 4.0]
    """

    def project(self, y: ArrayLike) -> Array:
        y = as_point(y)
        return _project(y, jnp.asarray(self.radius, y.dtype))

    def newton_step(self, x: Array, gradient: Array, matrix: Array) -> Array:
        radius = jnp.asarray(self.radius, x.dtype)
        found = quadratic.on_ball(x, gradient, matrix, radius)
        # The projection only undoes rounding, so it has no part in the derivative.
        return lax.stop_gradient(self.project(found)) + tangent_of(jnp.where(radius > 0, found, 0))

    def rough_step(self, x: Array, gradient: Array, matrix: Array, slack: Any) -> Array:
        return self.project(quadratic.on_ball(x, gradient, matrix, jnp.asarray(self.radius, x.dtype), slack))

    def linear_minimizer(self, g: ArrayLike) -> Array:
        g = as_point(g)
        return unit(g) * -jnp.asarray(self.radius, g.dtype)

    def contains(self, x: ArrayLike) -> Array:
        x = as_point(x)
        scale, length = scaled_norm(x)
        return length / scale <= self.radius * (1 + rounding(x))

    def sample_vertex(self, x: Array, key: Array) -> Array:
        axis = jnp.where(jnp.all(x == 0), vertex(x, 0), unit(x))
        forward = random.bernoulli(key, (1 + ratio(dot(axis, x), self.radius)) / 2)
        return axis * jnp.where(forward, self.radius, -self.radius)

    def inner_ball(self, dim: int) -> InnerBall:
        return InnerBall(self.radius, dim)


@jax.custom_jvp
@traced_once
def _project(y: Array, radius: Array) -> Array:
    def ordinary(y: Array) -> Array:
        return y * jnp.minimum(radius / jnp.sqrt(squared), 1)

    def extreme(y: Array) -> Array:
        scale, length = scaled_norm(y)
        outside = length > radius * scale
        return jnp.where(outside, y * scale / length * radius, y)

    squared, limit = dot(y, y), 2.0 ** (jnp.finfo(y.dtype).maxexp // 2)
    inside = squared < radius * radius - 1 / limit  # the margin is for squares too small to show in the sum
    case = jnp.where(inside, 0, jnp.where((squared > 1 / limit) & (squared < limit) & (radius > 1 / limit), 1, 2))
    return lax.switch(case, [lambda y: y, ordinary, extreme], y)


@_project.defjvp
def _project_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    """On the sphere itself, the derivative is the one from inside."""
    (y, radius), (dy, dradius) = primals, tangents
    axis = unit(y)
    length = dot(axis, y)
    along_sphere = ratio(radius, length) * (dy - axis * dot(axis, dy)) + axis * dradius
    return _project(y, radius), jnp.where((length > radius) | (radius == 0), along_sphere, dy)
