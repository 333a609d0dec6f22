"""The Euclidean ball."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core.numerics import dot, ratio, scaled_norm
from oco_jax.domains.norm_ball import NormBall
from oco_jax.domains.points import as_point, rounding
from oco_jax.solvers import quadratic


class Ball(NormBall):
    """The points within `radius` of 0 in the Euclidean norm.

    >>> Ball(radius=5).project([6.0, 8.0]).tolist()
    [3.0, 4.0]
    """

    def project(self, y: ArrayLike) -> Array:
        y = as_point(y)
        return _project(y, jnp.asarray(self.radius, y.dtype))

    def project_in_norm(self, y: ArrayLike, matrix: ArrayLike) -> Array:
        y = as_point(y)
        matrix, radius = jnp.asarray(matrix, y.dtype), jnp.asarray(self.radius, y.dtype)
        return self.project(jnp.where(self.contains(y), y, quadratic.on_sphere(matrix, dot(matrix, y), radius)))

    def linear_minimizer(self, g: ArrayLike) -> Array:
        g = as_point(g)
        return _direction(g) * -jnp.asarray(self.radius, g.dtype)

    def contains(self, x: ArrayLike) -> Array:
        x = as_point(x)
        scale, length = scaled_norm(x)
        return length / scale <= self.radius * (1 + rounding(x))


def _direction(y: Array) -> Array:
    """The unit vector along `y`, or 0."""
    zero = jnp.all(y == 0)
    scale, length = scaled_norm(jnp.where(zero, 1, y))
    return jnp.where(zero, 0, y * scale / length)


@jax.custom_jvp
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
    unit = _direction(y)
    length = dot(unit, y)
    along_sphere = ratio(radius, length) * (dy - unit * dot(unit, dy)) + unit * dradius
    return _project(y, radius), jnp.where((length > radius) | (radius == 0), along_sphere, dy)
