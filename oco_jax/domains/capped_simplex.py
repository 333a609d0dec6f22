"""The simplex with a cap on each entry."""

from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core import random
from oco_jax.core.fields import NonNegative, Positive
from oco_jax.core.numerics import nan_unless_finite, norm, ratio, rounding, tangent_of
from oco_jax.core.roles import Domain, InnerBall
from oco_jax.domains.points import as_point
from oco_jax.domains.settings import settings_of
from oco_jax.domains.simplex import Simplex
from oco_jax.errors import InputError
from oco_jax.solvers import quadratic
from oco_jax.solvers.far import far, far_downhill


class CappedSimplex(Domain):
    """The points with entries from 0 to `cap` that sum to `total`. With the total k, the mixtures of k-sets.

    >>> CappedSimplex(cap=0.5).project([2.0, 0.25, 0.0]).tolist()
    [0.5, 0.375, 0.125]
    """

    cap: Positive = 1.0
    total: NonNegative = 1.0

    nonnegative: ClassVar[bool] = True

    def check(self, dim: int) -> None:
        for cap, total in settings_of(self.cap, self.total):
            if dim * cap < total * (1 - 2**-50):
                raise InputError(f"CappedSimplex is empty: {dim} entries of at most {cap:g} cannot sum to {total:g}")

    check_axes = check

    def _numbers(self, like: Array) -> tuple[Array, Array]:
        """The cap, and the total, which is NaN if the set is empty."""
        self.check(len(like))
        cap, total = jnp.asarray(self.cap, like.dtype), jnp.asarray(self.total, like.dtype)
        return cap, jnp.where(total <= len(like) * cap * (1 + rounding(like)), total, jnp.nan)

    def project(self, y: ArrayLike) -> Array:
        y = as_point(y)
        return _nearest(y, jnp.ones_like(y), *self._numbers(y))

    def newton_step(self, x: Array, gradient: Array, matrix: Array) -> Array:
        if matrix.ndim == 1:
            return _nearest(x - gradient / matrix, 1 / matrix, *self._numbers(x))
        found = quadratic.on_capped_simplex(x, gradient, matrix, *self._numbers(x))
        return lax.stop_gradient(self.project(found)) + tangent_of(found)  # the projection only undoes rounding

    def linear_minimizer(self, g: ArrayLike) -> Array:
        g = as_point(g)
        cap, total = self._numbers(g)
        tied, full = _sorted_out(far_downhill(g), jnp.ones_like(g), cap, total)
        before = (full.sum() + jnp.cumsum(tied) - 1).astype(g.dtype)
        return nan_unless_finite(jnp.where(full, cap, jnp.where(tied, _share(before, cap, total), 0)), g, total)

    def _vertex(self, dim: int) -> Array:
        """All others are its permutations."""
        return _share(jnp.arange(dim, dtype=float), *self._numbers(jnp.zeros(dim)))

    def center(self, dim: int) -> Array:
        return jnp.full(dim, self._numbers(jnp.zeros(dim))[1] / dim)

    def diameter(self, dim: int) -> ArrayLike:
        return norm(self._vertex(dim) - self._vertex(dim)[::-1])

    def reach(self, dim: int) -> ArrayLike:
        return norm(self._vertex(dim) - self.center(dim))

    def size(self, dim: int) -> Array:
        return norm(self._vertex(dim))

    def bounding_box(self, dim: int) -> tuple[Array, Array]:
        return jnp.full(dim, self._vertex(dim)[-1]), jnp.full(dim, self._vertex(dim)[0])

    def contains(self, x: ArrayLike) -> Array:
        x = as_point(x)
        cap, total = self._numbers(x)
        slack = rounding(x) * total
        return (x.min() >= -slack) & (x.max() <= cap + slack) & (abs(x.sum() - total) <= 2 * slack)

    def sample_vertex(self, x: Array, key: Array) -> Array:
        """Pivotal sampling: each entry is pooled with what is left over, and one of the two is filled or emptied."""
        cap = self._numbers(x)[0]

        def pool(state: Any, entry: Any) -> Any:
            (holder, held), (place, own, chance) = state, entry
            settled = jnp.where(held + own > cap, cap, 0)
            left = held + own - settled
            passes_on = chance < ratio(own - settled, left - settled)
            return (jnp.where(passes_on, place, holder), left), (jnp.where(passes_on, holder, place), settled)

        places = jnp.arange(len(x))
        entries = places[1:], x[1:], random.uniform(key, len(x))[1:]
        (holder, left), (settled, amounts) = lax.scan(pool, (places[0], x[0]), entries)
        last = jnp.where(jnp.minimum(left, cap - left) > rounding(x) * self.total, left, cap * jnp.round(left / cap))
        return nan_unless_finite(jnp.zeros_like(x).at[settled].set(amounts).at[holder].set(last), x)

    def inner_ball(self, dim: int) -> InnerBall:
        room = jnp.minimum(self.total / dim, jnp.maximum(self.cap - self.total / dim, 0))
        radius, freedom, along = Simplex().inner_ball(dim)
        return InnerBall(radius * dim * room, freedom, along)


def _share(before: Array, cap: Array, total: Array) -> Array:
    """What an entry gets once so many others have been filled."""
    left = total - before * cap
    return jnp.where(left > cap, cap, jnp.where(left <= 0, 0, left))


def _levelled(y: Array, rates: Array, cap: Array, total: Array, free: Array, full: Array) -> Array:
    """The point with the right total whose free entries are y - threshold * rates, whether or not they fit."""
    anchor = jnp.argmax(jnp.where(free, rates, 0))  # differences from it are exact for the entries that matter
    z = jnp.where(free, jnp.clip(y - y[anchor] * (rates / rates[anchor]), -far(y), far(y)), 0)
    surplus = z.sum() - (total - cap * jnp.sum(full, dtype=y.dtype))
    return jnp.where(free, z - surplus * ratio(rates, jnp.sum(rates, where=free)), jnp.where(full, cap, 0))


def _sorted_out(y: Array, rates: Array, cap: Array, total: Array) -> tuple[Array, Array]:
    """The entries that are free, and those at the cap, by Bitran and Hax's variable fixing, which needs no sort."""
    y, rates, cap, total = lax.stop_gradient((y, rates, cap, total))

    def fix(state: Any) -> Any:
        free, full, x = state  # x is carried, since XLA could round it differently for each of its readers
        over, under = free & (x > cap), free & (x < 0)
        short = over.any() & (~under.any() | (jnp.clip(x, 0, cap).sum() < total))  # so the threshold must fall
        fixed = jnp.where(short, over, under)
        free, full = free & ~fixed, full | (fixed & short)
        return free, full, _levelled(y, rates, cap, total, free, full)

    free = jnp.ones(len(y), bool)
    state = free, ~free, _levelled(y, rates, cap, total, free, ~free)
    return lax.while_loop(lambda state: jnp.any(state[0] & ((state[2] < 0) | (state[2] > cap))), fix, state)[:2]


def _nearest(y: Array, rates: Array, cap: Array, total: Array) -> Array:
    """The projection in the norm with weights 1 / rates."""
    x = _levelled(y, rates, cap, total, *_sorted_out(y, rates, cap, total))
    return nan_unless_finite(lax.stop_gradient(jnp.clip(x, 0, cap)) + tangent_of(x), y, rates, total)
