"""Constraints that need to hold only in the long run."""

from typing import Any, Self

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core.fields import NonNegative
from oco_jax.core.numerics import dot, ratio, rounding
from oco_jax.core.roles import Learner, Round
from oco_jax.domains import Polytope
from oco_jax.errors import InputError
from oco_jax.learners.checks import check_bounded, require
from oco_jax.learners.schedules import travel
from oco_jax.solvers.polyhedron import Walls


class PrimalDual(Learner):
    """Gradient descent on the Lagrangian, for constraints that need to hold only on average.

    The constraints A x <= b are those of the game's `competitors`, a `Polytope`. It projects only on the domain:

        x_{t+1} = P(x_t - eta (g_t + A' p_t)),  p_{t+1} = (p_t + gamma (A x_{t+1} - b))+,  p_1 = 0.

    This is the drift-plus-penalty method, whose prices p answer the new decision and do not decay, with constant
    steps. Each row is first scaled so that |a . x - b| is at most 1 on the domain. If m rows can be violated
    there, the regret of every run is at most rho^2 / (2 eta) + (eta G^2 + gamma m) t / 2. By default `step_size`
    eta is rho / (G sqrt(T)), and `dual_step_size` gamma is rho G / (m sqrt(T)).

    Domains: any that is bounded, with a Polytope as the competitors.

    Bound: 1.5 rho G sqrt(T) by default.

    Reference: Yu, Neely and Wei (2017).

    >>> import oco_jax as oco
    >>> budget = oco.Polytope([[1, 1]], 1, low=0, high=1)
    >>> game = oco.Game(oco.UniformLosses(2, -1, 0), oco.Box(0, 1), competitors=budget)
    >>> bool(oco.play(game, PrimalDual(), horizon=1000, measures=["violation"]).curves["violation"][-1] < 30)
    True
    """

    step_size: NonNegative | None = None
    dual_step_size: NonNegative | None = None

    def prepare(self, now: Round) -> Self:
        check_bounded(self, now)
        if not isinstance(now.competitors, Polytope):
            raise InputError("PrimalDual takes its constraints from the game's `competitors`, which must be a Polytope")
        require(self, "step_size", now, "gradient_bound")
        require(self, "dual_step_size", now, "gradient_bound")
        return self

    def _steps(self, now: Round, scales: Array) -> tuple[Any, Any]:
        steepest, root = now.constants.gradient_bound, jnp.sqrt(1.0 * now.horizon)
        primal = ratio(now.reach, steepest * root) if self.step_size is None else self.step_size
        tuned = ratio(now.reach * steepest, jnp.sum(scales > 0) * root)
        return primal, tuned if self.dual_step_size is None else self.dual_step_size

    def init(self, now: Round) -> tuple[Array, Array, Array]:
        scales = _scales(now)
        return now.domain.center(now.dim), jnp.zeros_like(scales), scales

    def update(self, state: tuple[Array, Array, Array], now: Round, gradient: Array) -> tuple[Array, Array, Array]:
        (x, prices, scales), walls = state, _walls(now)
        primal, dual = self._steps(now, scales)
        x = now.domain.project(x - primal * (gradient + dot(prices * scales, walls.normals)))
        return x, jnp.maximum(prices + dual * scales * walls.excess(x), 0), scales

    def bound(self, now: Round) -> ArrayLike:
        scales, steepest = _scales(now), now.constants.gradient_bound
        primal, dual = self._steps(now, scales)
        return (
            travel(now.reach**2, primal, steepest) + (primal * steepest**2 + dual * jnp.sum(scales > 0)) * now.t
        ) / 2


def _walls(now: Round) -> Walls:
    assert isinstance(now.competitors, Polytope)
    return now.competitors.walls(jnp.zeros(now.dim))


def _scales(now: Round) -> Array:
    """One over the most that each constraint is off by on the domain, or 0 if it holds all over."""
    normals, limits = _walls(now)
    least, most = lax.map(now.domain.extent, normals)
    violable = most - limits > rounding(normals[0]) * (abs(most) + abs(limits))
    return jnp.where(violable, ratio(1, jnp.maximum(most - limits, limits - least)), 0)
