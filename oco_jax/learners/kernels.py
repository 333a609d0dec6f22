"""Gradient descent in a space of functions."""

from typing import Any, ClassVar, Self

import jax.numpy as jnp
from jax.typing import ArrayLike

from oco_jax.core.roles import Round
from oco_jax.domains import KernelBall
from oco_jax.domains.kernel_ball import KernelFunction
from oco_jax.errors import InputError
from oco_jax.learners.gradient_descent import OGD
from oco_jax.losses import Prediction

MAX_KERNEL_NUMBERS = 2**24


class KernelOGD(OGD):
    """OGD on a `KernelBall`: the function gains the term -step_t slope_t k(a_t, .), and is scaled back into the ball.

    OGD's bounds and default steps hold with rho the radius and G = max |slope| sqrt(max k(a, a)). It keeps
    every example, so a round takes time and memory in proportion to the horizon.

    Domains: KernelBall.

    Bound: D G sqrt(2t) by default.

    Reference: Kivinen, Smola and Williamson (2004).

    >>> import oco_jax as oco
    >>> xor = oco.Supervised([[1, 1, 1], [-1, -1, 1], [1, -1, -1], [-1, 1, -1]] * 25, loss="hinge")
    >>> run = oco.play(oco.Game(xor, oco.KernelBall(radius=3)), KernelOGD(), comparator=False)
    >>> bool(run.loss < 10)
    True
    """

    feedback: ClassVar[Any] = "loss"

    def prepare(self, now: Round) -> Self:
        if not isinstance(now.domain, KernelBall):
            raise InputError(f"KernelOGD plays on a KernelBall, but the domain is a {type(now.domain).__name__}")
        if not isinstance(now.horizon, int) or now.horizon * now.dim > MAX_KERNEL_NUMBERS:
            raise InputError(f"KernelOGD needs a fixed horizon, and keeps at most {MAX_KERNEL_NUMBERS:,} features")
        return super().prepare(now)

    def init(self, now: Round) -> Any:
        assert isinstance(now.domain, KernelBall)
        return now.domain.zero(now.dim, now.horizon)

    def decide(self, function: KernelFunction, now: Round) -> KernelFunction:
        return function

    def update(self, function: Any, now: Round, loss: Prediction) -> Any:  # type: ignore[override]
        weight, own = -self.step(now) * loss.slope(function), now.domain.steepness(loss.features) ** 2
        squared_norm = function.squared_norm + weight * (2 * function(loss.features) + weight * own)
        new = jnp.arange(now.horizon) == now.t - 1
        points, weights = (
            jnp.where(new[:, None], loss.features, function.points),
            jnp.where(new, weight, function.weights),
        )
        return now.domain.project(function._replace(points=points, weights=weights, squared_norm=squared_norm))

    def bound(self, now: Round) -> ArrayLike:
        return super().bound(now)  # a subclass with another `update` inherits no bound
