"""The ellipsoid method, which needs nothing of a convex function but subgradients."""

import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from oco_jax.core.numerics import dot, norm, ratio, unit
from oco_jax.core.roles import Domain
from oco_jax.solvers.search import Best


def improved(best: Best, look: Callable[[Array], tuple[Array, Array]], domain: Domain, tolerance: Array) -> Best:
    """Narrow the bounds in `best` to the tolerance. `look(x)` is the value and a subgradient in the domain."""
    dim, eps = len(best.point), jnp.finfo(best.point.dtype).eps
    reach = domain.reach(dim)
    across = dim / math.sqrt(dim**2 - 1) if dim > 1 else 1

    def cut(state: Any) -> Any:
        best, center, axes, count = state  # a minimiser lies in center + axes @ (the unit ball)
        x = domain.project(center)
        value, gradient = look(x)
        # Adding the domain's outward normal keeps the linear bound true, and makes it a cut through the centre.
        normal = jnp.where(norm(center - x) > math.sqrt(eps) * reach, unit(center - x), 0)
        gradient += jnp.maximum(-dot(gradient, normal), 0) * normal
        seen = dot(gradient, axes)
        best = best.joined(x, value, norm(seen) - dot(gradient, center - x))
        along = dot(axes, unit(seen))
        axes = across * axes + (dim / (dim + 1) - across) * jnp.outer(along, unit(seen))
        return best, center - ratio(along, dim + 1), axes, count + 1

    def unfinished(state: Any) -> Array:
        return (state[0].gap > tolerance) & (state[3] < 50 * dim * (dim + 1))

    return lax.while_loop(unfinished, cut, (best, domain.center(dim), reach * jnp.eye(dim), 0))[0]
