"""Online gradient descent."""

import math
from typing import Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.numerics import ratio
from oco_jax.core.roles import Round
from oco_jax.learners.schedules import Scheduled


class OGD(Scheduled):
    """Projected online gradient descent: x_{t+1} = P(x_t - step_t g_t), from the domain's centre.

    For convex losses with gradients of norm at most G and curvature sigma, on a domain of diameter D
    that reaches rho from its centre, the regret of every run after t rounds is at most:

        schedule  step       bound                                           default c
        constant  c          rho^2 / (2c) + c G^2 t / 2                      rho / (G sqrt(T))
        sqrt      c/sqrt(t)  D^2 sqrt(t) / (2c) + c G^2 sqrt(t)              D / (G sqrt(2))
        linear    c/t        (1/c - sigma)+ D^2 t / 2 + c G^2 (1 + ln t) / 2  1 / sigma

    Reference: Zinkevich (2003); Hazan, Agarwal and Kale (2007) for the linear schedule.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.LinearLosses([[1.0], [1.0], [1.0]]))
    >>> float(oco.play(game, oco.OGD(step_size=0.5, schedule="constant")).regret)
    1.5
    """

    def prepare(self, now: Round) -> Self:
        self.require(now, "curvature" if self.schedule == "linear" else "gradient_bound")
        return self

    def init(self, now: Round) -> Array:
        return now.domain.center(now.dim)

    def update(self, x: Array, now: Round, gradient: Array) -> Array:
        return now.domain.project(x - self.step(now) * gradient)

    def tuned_step_size(self, now: Round) -> ArrayLike:
        if self.schedule == "constant":
            return ratio(now.domain.reach(now.dim), now.constants.gradient_bound * jnp.sqrt(1.0 * now.horizon))
        if self.schedule == "sqrt":
            return ratio(now.domain.diameter(now.dim), now.constants.gradient_bound * math.sqrt(2))
        return 1 / now.constants.curvature

    def bound(self, now: Round) -> ArrayLike:
        if now.penalty is not None:
            return math.nan
        distance = now.domain.reach(now.dim) if self.schedule == "constant" else now.domain.diameter(now.dim)
        stiffness = 1 / self.step(now)
        if self.schedule == "linear":
            stiffness = jnp.maximum(1 / self.scale(now) - now.constants.curvature, 0) * now.t
        travel = jnp.where(distance == 0, 0, distance**2 * stiffness)
        return (travel + now.constants.gradient_bound**2 * self.sum_of_steps(now)) / 2
