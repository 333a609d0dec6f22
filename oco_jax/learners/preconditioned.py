"""AdaGrad's relatives: with a full matrix, and in the form of a regularised leader."""

import math
from typing import Any, Self

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core.fields import NonNegative, Positive
from oco_jax.core.numerics import Total
from oco_jax.core.roles import Learner, Round
from oco_jax.domains import Ball, Box, L1Ball, Unconstrained
from oco_jax.errors import InputError
from oco_jax.learners.adaptive import AdaGrad, AdaGradNorm, no_squares
from oco_jax.learners.checks import check_matrix_fits, require
from oco_jax.solvers.proximal import newton_step
from oco_jax.solvers.roots import square_root


class FullAdaGrad(AdaGradNorm):
    """Full-matrix AdaGrad: x_{t+1} is the projection of x_t - c H_t^-1 g_t in the norm of H_t.

    H_t is the square root of `epsilon` I plus the sum of the g_s g_s'. This is the mirror descent form, with the
    offset under the root. A round costs some dozens of matrix products. The regret of every run is at most
    (D^2 / (2c) + c) trace(H_t), and the bound drawn has sqrt(n (n epsilon + G^2 t)) for the trace.
    The default c is D / sqrt(2).

    Domains: any with a projection.

    Bound: D sqrt(2n (n epsilon + G^2 t)) by default.

    Reference: Duchi, Hazan and Singer (2011).

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.LinearLosses([[3.0, 4.0], [3.0, 4.0]]), oco.Unconstrained(), oco.Ball())
    >>> round(float(oco.play(game, FullAdaGrad(0.5)).loss), 3)
    -2.5
    """

    epsilon: Positive = 1e-8

    def prepare(self, now: Round) -> Self:
        check_matrix_fits(self, now)
        return super().prepare(now)

    def init(self, now: Round) -> tuple[Array, Total]:
        return now.domain.center(now.dim), Total.lean(self.epsilon * jnp.eye(now.dim))

    def update(self, state: tuple[Array, Total], now: Round, gradient: Array) -> tuple[Array, Total]:
        squares = state[1].plus(jnp.outer(gradient, gradient))
        return newton_step(now.domain, state[0], self._scale(now) * gradient, square_root(squares.high)), squares

    def bound(self, now: Round) -> ArrayLike:
        steepest = jnp.sqrt(now.dim * (now.dim * self.epsilon / now.t + now.constants.gradient_bound**2))
        return super().bound(now.replace(constants=now.constants.assuming(gradient_bound=steepest)))


class FTRLProximal(Learner):
    """FTRL-Proximal with a step for each coordinate, and an l1 term that leaves exact zeros.

    In each coordinate, V sums the squared gradients, and z gains g_t - (sqrt(V_t) - sqrt(V_{t-1})) x_t / c.
    Then x_{t+1} minimises z x + l1 |x| + ((beta + sqrt(V)) / c + l2) x^2 / 2 over the domain. It starts from the
    point nearest to 0. `l1` and `l2` are the learner's own and do not grow with t; it ignores the game's penalty.
    The default `step_size` c, the paper's alpha, is the domain's largest width over sqrt(2).

    Domains: Unconstrained, Box, Ball or L1Ball.

    Bound: AdaGrad's + l1 U sqrt(n) + (beta / c + l2) U^2 / 2, where the domain lies within U of 0.

    Reference: McMahan et al. (2013), algorithm 1; McMahan (2017) for the bound.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.LinearLosses([[1.0, 0.25]] * 2), oco.Box())
    >>> oco.play(game, FTRLProximal(1, l1=0.5), measures=["decisions"]).curves["decisions"][-1].tolist()
    [-0.25, 0.0]
    """

    step_size: Positive | None = None
    beta: NonNegative = 1.0
    l1: NonNegative = 0.0
    l2: NonNegative = 0.0

    def prepare(self, now: Round) -> Self:
        if not isinstance(now.domain, Unconstrained | Box | Ball | L1Ball):  # there, shrinking first is exact
            raise InputError(
                f"FTRLProximal plays on a Box, a Ball, an L1Ball or Unconstrained, not on a "
                f"{type(now.domain).__name__}; wrap it in Constrained"
            )
        require(self, "step_size", now, "diameter")
        return self

    def _scale(self, now: Round) -> Any:
        if self.step_size is not None:
            return self.step_size
        low, high = now.domain.bounding_box(now.dim)
        widest = jnp.max(high - low)
        return jnp.where(widest > 0, widest, 1) / math.sqrt(2)

    def init(self, now: Round) -> tuple[Total, Total]:
        return Total.lean(jnp.zeros(now.dim)), no_squares(now.dim)

    def decide(self, state: tuple[Total, Total], now: Round) -> Array:
        slopes, squares = state[0].high, state[1].high
        weights = (self.beta + jnp.sqrt(squares)) / self._scale(now) + self.l2
        # Before a coordinate's first gradient its weight changes nothing, and a derivative by it could overflow.
        weights = jnp.where(squares == jnp.finfo(squares.dtype).tiny, lax.stop_gradient(weights), weights)
        shrunk, start = slopes - jnp.clip(slopes, -self.l1, self.l1), now.domain.project(jnp.zeros(now.dim))
        return newton_step(now.domain, start, shrunk + weights * start, weights)

    def update(self, state: tuple[Total, Total], now: Round, gradient: Array) -> tuple[Total, Total]:
        squares = state[1].plus(gradient**2)
        growth = gradient**2 / (jnp.sqrt(squares.high) + jnp.sqrt(state[1].high))  # of the root, without cancelling
        return state[0].plus(gradient - growth / self._scale(now) * now.decision.point), squares

    def bound(self, now: Round) -> ArrayLike:
        scale, size = self._scale(now), now.domain.size(now.dim)
        fixed = self.l1 * size * math.sqrt(now.dim) + (self.beta / scale + self.l2) * size**2 / 2
        return AdaGrad(scale).bound(now) + fixed if now.domain.bounded else math.nan
