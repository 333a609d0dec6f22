"""Online gradient descent, projected and proximal."""

import math
from typing import Any, ClassVar, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.numerics import ratio
from oco_jax.core.roles import Round
from oco_jax.learners.schedules import Scheduled, travel
from oco_jax.solvers.proximal import prox_of


class OGD(Scheduled):
    """Projected online gradient descent: x_{t+1} = P(x_t - step_t g_t), from the domain's centre.

    For convex losses with gradients of norm at most G and curvature sigma, on a domain of diameter D
    that reaches rho from its centre, the regret of every run after t rounds is at most:

        schedule  step       bound                                           default c
        constant  c          rho^2 / (2c) + c G^2 t / 2                      rho / (G sqrt(T))
        sqrt      c/sqrt(t)  D^2 sqrt(t) / (2c) + c G^2 sqrt(t)              D / (G sqrt(2))
        linear    c/t        (1/c - sigma)+ D^2 t / 2 + c G^2 (1 + ln t) / 2  1 / sigma

    Domains: any with a projection.

    Bound: D G sqrt(2t) by default.

    Reference: Zinkevich (2003); Hazan, Agarwal and Kale (2007) for the linear schedule.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.LinearLosses([[1.0], [1.0], [1.0]]))
    >>> float(oco.play(game, oco.OGD(step_size=0.5, schedule="constant")).regret)
    1.5
    """

    def prepare(self, now: Round) -> Self:
        needs: dict[Any, tuple[str, ...]] = {
            "constant": ("gradient_bound", "reach"),
            "sqrt": ("gradient_bound", "diameter"),
        }
        self.require(now, *needs.get(self.schedule, ("curvature",)))
        return self

    def init(self, now: Round) -> Array:
        return now.domain.center(now.dim)

    def update(self, x: Array, now: Round, gradient: Array) -> Array:
        return now.domain.project(x - self.step(now) * gradient)

    def tuned_step_size(self, now: Round) -> ArrayLike:
        if self.schedule == "constant":
            return ratio(now.reach, now.constants.gradient_bound * jnp.sqrt(1.0 * now.horizon))
        if self.schedule == "sqrt":
            return ratio(now.domain.diameter(now.dim), now.constants.gradient_bound * math.sqrt(2))
        return 1 / now.constants.curvature

    def bound(self, now: Round) -> ArrayLike:
        distance = now.reach if self.schedule == "constant" else now.domain.diameter(now.dim)
        steepest, cost = now.constants.gradient_bound, distance**2
        if self.schedule == "linear":
            cost *= jnp.maximum(1 - self.scale(now) * now.constants.curvature, 0)
        return (travel(cost, self.step(now), steepest) + steepest**2 * self.sum_of_steps(now)) / 2


class ProximalOGD(OGD):
    """OGD for a game with a penalty h: x_{t+1} minimises step_t (g_t . x + h(x)) + |x - x_t|^2 / 2.

    An l1 or group penalty leaves exact zeros in the decisions. The regret, penalty included, is at most
    OGD's bound plus h(x_1), where G leaves out the penalty. The default steps are OGD's.

    Domains: any with a projection, and with a prox for the penalty.

    Bound: D G sqrt(2t) + h(x_1) by default.

    Reference: Duchi, Shalev-Shwartz, Singer and Tewari (2010), where it is Euclidean COMID.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.LinearLosses([[1.0, 0.25]] * 2), penalty=oco.L1(0.5))
    >>> oco.play(game, ProximalOGD(), measures=["sparsity"]).curves["sparsity"].tolist()
    [1.0, 0.5]
    """

    bound_covers_penalty: ClassVar[bool] = True

    def update(self, x: Array, now: Round, gradient: Array) -> Array:
        step = self.step(now)
        return prox_of(now.domain, now.penalty)(x - step * gradient, step)

    def bound(self, now: Round) -> ArrayLike:
        return super().bound(now) + self.first_penalty(now)
