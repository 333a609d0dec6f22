"""Exact minimisers of x' H x / 2 - b . x on a box, a simplex or a ball.

Each search runs on constants and ends with one Newton step on the live inputs, which gives the
solution's derivatives in both modes without differentiating the search.
"""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.linalg import cho_factor, cho_solve

from oco_jax.core.numerics import dot, ratio


def on_box(hessian: Array, b: Array, low: Array, high: Array, start: Array) -> Array:
    return _active_set(hessian, b, low, high, start, keep_sum=False)


def on_simplex(hessian: Array, b: Array, start: Array) -> Array:
    """`hessian` may be singular. A `start` with few nonzero entries is quickest."""
    return _active_set(hessian, b, jnp.zeros_like(b), jnp.full_like(b, jnp.inf), start, keep_sum=True)


def _newton_step(hessian: Array, gradient: Array, free: Array, keep_sum: bool) -> Array:
    """The step to the minimum along the free coordinates."""
    scale = jnp.diag(hessian)
    if keep_sum:
        # The free coordinate with the least curvature makes up for the others' moves.
        pivot = jnp.argmin(jnp.where(free, scale, jnp.inf))
        hessian = hessian - hessian[pivot] - hessian[:, pivot, None] + scale[pivot]
        gradient, is_pivot = gradient - gradient[pivot], jnp.arange(len(free)) == pivot
        free &= ~is_pivot
    ridge = jnp.where(free & (scale > 0), 4 * len(free) * jnp.finfo(scale.dtype).eps * scale, 1)
    factor = cho_factor(jnp.where(free[:, None] & free, hessian, 0) + jnp.diag(ridge))
    step = cho_solve(factor, jnp.where(free, -gradient, 0))
    return jnp.where(is_pivot, -step.sum(), step) if keep_sum else step


def _active_set(hessian: Array, b: Array, low: Array, high: Array, start: Array, keep_sum: bool) -> Array:
    x, free = _search(*lax.stop_gradient((hessian, b, low, high, start)), keep_sum)
    x = jnp.where(free, x, jnp.where(x <= low, low, high))
    x = x + _newton_step(hessian, dot(hessian, x) - b, free, keep_sum)
    return jnp.where(x < low, low, jnp.where(x > high, high, x))


def _search(hessian: Array, b: Array, low: Array, high: Array, start: Array, keep_sum: bool) -> Any:
    places = jnp.arange(len(b))

    def iterate(state: Any) -> Any:
        x, free, _, count = state
        step = _newton_step(hessian, dot(hessian, x) - b, free, keep_sum)
        wall = jnp.where(step < 0, low, high)
        room = jnp.where(free & (step != 0), (wall - x) / step, jnp.inf)
        hit = (places == jnp.argmin(room)) & (room < 1)
        x = jnp.clip(jnp.where(hit, wall, x + jnp.minimum(room.min(), 1) * step), low, high)

        gradient = dot(hessian, x) - b
        noise = 4 * jnp.finfo(x.dtype).eps * (dot(abs(hessian), abs(x)) + abs(b))
        if keep_sum:
            gradient = gradient - jnp.sum(jnp.where(free, gradient, 0)) / jnp.sum(free)
        pull = jnp.where(free | (low == high), 0, jnp.where(x <= low, -gradient, gradient) - noise)
        released = (places == jnp.argmax(pull)) & (pull > 0) & ~hit.any()
        return x, free & ~hit | released, jnp.any(hit | released), count + 1

    state = (start, (start > low) & (start < high), jnp.array(True), 0)
    return lax.while_loop(lambda state: state[2] & (state[3] < 10 * len(b) + 20), iterate, state)[:2]


def on_sphere(hessian: Array, b: Array, radius: Array) -> Array:
    """The minimiser on a ball that the free minimiser lies outside of: (H + mu I)^-1 b for some mu >= 0."""

    def solve(hessian: Array, b: Array, radius: Array, mu: Array) -> tuple[Array, Array]:
        """The point for `mu`, and Newton's next `mu` for 1 / |x| = 1 / radius, which never overshoots."""
        factor = cho_factor(hessian + mu * jnp.eye(len(b), dtype=b.dtype))
        x = cho_solve(factor, b)
        squared = dot(x, x)
        excess = ratio(jnp.sqrt(jnp.where(squared > 0, squared, 1)) - radius, radius)
        return x, mu + excess * ratio(squared, dot(x, cho_solve(factor, x)))

    fixed, zero = lax.stop_gradient((hessian, b, radius)), jnp.zeros((), b.dtype)
    _, mu, _ = lax.while_loop(
        lambda state: (state[1] > state[0]) & (state[2] < 100),
        lambda state: (state[1], jnp.maximum(solve(*fixed, state[1])[1], 0), state[2] + 1),
        (zero - 1, zero, 0),
    )
    return solve(hessian, b, radius, jnp.maximum(solve(hessian, b, radius, mu)[1], 0))[0]
