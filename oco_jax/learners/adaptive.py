"""Gradient descent with steps that follow the gradients or the curvature seen so far."""

import math
from typing import Any, ClassVar, Self

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core.fields import NonNegative
from oco_jax.core.numerics import Total, dot, norm, ratio
from oco_jax.core.roles import Learner, Loss, Round
from oco_jax.learners.checks import check_vectors, require
from oco_jax.learners.schedules import travel
from oco_jax.solvers.proximal import newton_step


def no_squares(shape: Any = ()) -> Total:
    """A sum that starts at the least float, so that it can divide."""
    zeros = jnp.zeros(shape)
    return Total.lean(zeros + jnp.finfo(zeros.dtype).tiny)


def _root(squares: Total, widths: Array | None = None) -> Array:
    """Over any `widths`. While the sum is empty it has no derivative, since that of a quotient by it would overflow."""
    root = jnp.sqrt(squares.high) if widths is None else jnp.sqrt(squares.high) / widths
    return jnp.where(squares.high == jnp.finfo(root.dtype).tiny, lax.stop_gradient(root), root)


class AdaGradNorm(Learner):
    """OGD with the step c / sqrt(V_t), where V_t = |g_1|^2 + ... + |g_t|^2. It needs no gradient bound.

    The regret of every run is at most (D^2 / (2c) + c) sqrt(V_t). The bound drawn has G^2 t for V_t.
    The default c is D / sqrt(2).

    Domains: any with a projection.

    Bound: D G sqrt(2t) by default.

    Reference: Streeter and McMahan (2010).

    >>> import oco_jax as oco
    >>> float(oco.play(oco.Game(oco.LinearLosses([[4.0], [2.0]])), AdaGradNorm(0.5)).loss)
    -1.0
    """

    step_size: NonNegative | None = None

    def prepare(self, now: Round) -> Self:
        check_vectors(now)
        require(self, "step_size", now, "diameter")
        return self

    def _scale(self, now: Round) -> Any:
        return now.domain.diameter(now.dim) / math.sqrt(2) if self.step_size is None else self.step_size

    def init(self, now: Round) -> tuple[Array, Total]:
        return now.domain.center(now.dim), no_squares()

    def update(self, state: tuple[Array, Total], now: Round, gradient: Array) -> tuple[Array, Total]:
        squares = state[1].plus(dot(gradient, gradient))
        return now.domain.project(state[0] - self._scale(now) / _root(squares) * gradient), squares

    def bound(self, now: Round) -> ArrayLike:
        diameter, scale, steepest = now.domain.diameter(now.dim), self._scale(now), now.constants.gradient_bound
        return (travel(diameter**2 / 2, scale, steepest) + scale) * steepest * jnp.sqrt(1.0 * now.t)


class AdaGrad(Learner):
    """Diagonal AdaGrad: coordinate i has the step c_i / sqrt(V_i), where V_i sums its squared gradients.

    It projects in the norm weighted by one over the steps, which the proof needs off a box. With D_i the
    domain's widths, the regret of every run is at most the sum of w_i sqrt(V_i), where
    w_i = D_i^2 / (2 c_i) + c_i. The bound drawn is |w| G sqrt(t). The default c_i is D_i / sqrt(2).

    Domains: any with a projection.

    Bound: G sqrt(2t (D_1^2 + ... + D_n^2)) by default.

    Reference: Duchi, Hazan and Singer (2011), in the mirror descent form with no offset under the root.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.LinearLosses([[3.0], [4.0], [1.0]]), oco.Box(-5, 5))
    >>> round(float(oco.play(game, AdaGrad(1)).loss), 5)
    -5.8
    """

    step_size: NonNegative | None = None

    def prepare(self, now: Round) -> Self:
        check_vectors(now)
        require(self, "step_size", now, "diameter")
        return self

    def _scales(self, now: Round) -> tuple[Any, Array]:
        """The c_i, as a number times a vector above 0."""
        if self.step_size is not None:
            return self.step_size, jnp.ones(now.dim)
        low, high = now.domain.bounding_box(now.dim)
        return 1 / math.sqrt(2), jnp.where(high > low, high - low, 1)

    def init(self, now: Round) -> tuple[Array, Total]:
        return now.domain.center(now.dim), no_squares(now.dim)

    def update(self, state: tuple[Array, Total], now: Round, gradient: Array) -> tuple[Array, Total]:
        squares, (scale, widths) = state[1].plus(gradient**2), self._scales(now)
        weights = _root(squares, widths if self.step_size is None else None)
        return newton_step(now.domain, state[0], scale * gradient, weights), squares

    def bound(self, now: Round) -> ArrayLike:
        (low, high), (scale, widths) = now.domain.bounding_box(now.dim), self._scales(now)
        weights = jnp.where(high > low, (high - low) ** 2 / (2 * scale * widths) + scale * widths, 0)
        return norm(weights) * now.constants.gradient_bound * jnp.sqrt(1.0 * now.t)


class AdaptiveOGD(Learner):
    """OGD that is told each round's curvature sigma_t, and adds as much as the gradients call for.

    With H the curvature so far, own and added, it adds l_t = (sqrt(H^2 + 8 |g_t|^2 / (3 rho^2)) - H) / 2
    and plays x_{t+1} = P(x_t - (g_t + l_t (x_t - x_1)) / (H + l_t)). On a bounded domain, the regret of every
    run is at most both rho G sqrt(24 t) and 2 G^2 (1 + ln t) / sigma, with nothing to tune.

    Domains: any with a projection, if it or the competitors are bounded.

    Bound: the lesser of rho G sqrt(24 t) and 2 G^2 (1 + ln t) / sigma, on a bounded domain.

    Reference: Bartlett, Hazan and Rakhlin (2007).

    >>> import oco_jax as oco
    >>> run = oco.play(oco.Game(oco.Quadratics(dim=2)), AdaptiveOGD(), horizon=1000)
    >>> bool(run.regret < run.bound < 100)
    True
    """

    feedback: ClassVar[Any] = "loss"

    def prepare(self, now: Round) -> Self:
        check_vectors(now)
        require(self, None, now, "reach")
        return self

    def init(self, now: Round) -> tuple[Array, Total]:
        return now.domain.center(now.dim), Total.lean(jnp.zeros(()))

    def update(self, state: tuple[Array, Total], now: Round, loss: Loss) -> tuple[Array, Total]:
        x, gradient = state[0], loss.gradient(state[0])
        held = state[1].plus(jnp.maximum(loss.strong_convexity(), now.constants.curvature))
        need = ratio(8 / 3 * dot(gradient, gradient), now.reach**2)
        square = held.high**2 + need
        added = ratio(need / 2, jnp.sqrt(jnp.where(square == 0, 1, square)) + held.high)
        held, pull = held.plus(added), added * (x - now.domain.center(now.dim))
        return now.domain.project(x - ratio(1, held.high) * (gradient + pull)), held

    def bound(self, now: Round) -> ArrayLike:
        if not now.domain.bounded:  # the proof needs the decisions within rho too
            return math.nan
        steepest, t = now.constants.gradient_bound, jnp.asarray(now.t, float)
        return jnp.fmin(
            now.reach * steepest * jnp.sqrt(24 * t), 2 * steepest**2 * (1 + jnp.log(t)) / now.constants.curvature
        )
