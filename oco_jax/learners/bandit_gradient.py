"""Gradient descent on values of the loss alone."""

from typing import Any, ClassVar, Literal, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core import random
from oco_jax.core.fields import Positive
from oco_jax.core.numerics import ratio, unit
from oco_jax.core.roles import Decision, Round
from oco_jax.learners.checks import require
from oco_jax.learners.gradient_descent import OGD
from oco_jax.learners.schedules import Scheduled


class BanditGradient(Scheduled):
    """Gradient descent that sees only values of the loss, at one or two `points` near its own y.

    With v a random direction in the domain's k dimensions, it plays y + delta v and takes
    (k / delta) f(y + delta v) v for the gradient, or pays the mean of f(y + delta v) and f(y - delta v) and
    takes (k / (2 delta)) times their difference times v. The estimate is at most H = k max |f| / delta long for
    one point, and H = k G for two. y stays in the domain shrunk by 1 - delta / r, where r is the radius of a
    ball inside it.

    With G' = G (2 + rho / r), the expected regret is at most OGD's bound with H for G, plus delta G' t. The
    default steps are OGD's for H. The default `exploration` delta is sqrt(rho k max |f| / G') T^(-1/4) for one
    point and r / sqrt(T) for two. No delta is taken above r.

    Domains: any with a ball inside it.

    Bound: D H sqrt(2t) + delta G' t in expectation by default.

    Reference: Flaxman, Kalai and McMahan (2005); Agarwal, Dekel and Xiao (2010) for two points.

    >>> import oco_jax as oco
    >>> run = oco.play(oco.Game(oco.Quadratics(dim=2)), BanditGradient(points=2), horizon=1000)
    >>> bool(run.regret < run.bound)
    True
    """

    points: Literal[1, 2] = 1
    exploration: Positive | None = None

    feedback: ClassVar[Any] = "values"
    bound_holds: ClassVar[Any] = "in expectation"

    def prepare(self, now: Round) -> Self:
        now.domain.inner_ball(now.dim)
        self.refuse_default("linear")
        if self.points == 1:
            self.require(now, "min_loss", "max_loss")
            require(self, "exploration", now, "gradient_bound", "min_loss", "max_loss")
        else:
            self.require(now, "gradient_bound")
        return self

    def _sizes(self, now: Round) -> tuple[Any, Any, Any]:
        """delta, H and G'."""
        (radius, freedom, _), constants = now.domain.inner_ball(now.dim), now.constants
        largest = jnp.maximum(abs(constants.min_loss), abs(constants.max_loss))
        slope, root = constants.gradient_bound * (2 + ratio(now.reach, radius)), jnp.sqrt(1.0 * now.horizon)
        tuned = jnp.sqrt(ratio(now.reach * freedom * largest, slope * root)) if self.points == 1 else radius / root
        delta = jnp.minimum(tuned if self.exploration is None else self.exploration, radius)
        return delta, freedom * (ratio(largest, delta) if self.points == 1 else constants.gradient_bound), slope

    def _as_descent(self, now: Round) -> tuple[OGD, Round]:
        constants = now.constants.assuming(gradient_bound=self._sizes(now)[1], curvature=0.0)
        return OGD(self.step_size, self.schedule), now.replace(constants=constants)

    def _shrinkage(self, now: Round) -> Any:
        return 1 - ratio(self._sizes(now)[0], now.domain.inner_ball(now.dim).radius)

    def tuned_step_size(self, now: Round) -> Any:
        descent, estimated = self._as_descent(now)
        return descent.tuned_step_size(estimated)

    def init(self, now: Round) -> Array:
        return now.domain.center(now.dim)  # y, before the domain is shrunk

    def decide(self, x: Array, now: Round) -> Decision:
        center, along = now.domain.center(now.dim), now.domain.inner_ball(now.dim).along
        # Twice, since what is left of a draw that is almost normal to a flat domain is mostly rounding.
        direction = unit(along(along(random.normal(now.key, now.dim))))
        y, offset = center + self._shrinkage(now) * (x - center), self._sizes(now)[0] * direction
        if self.points == 1:
            return Decision(y + offset, mean=y, memo=direction)
        return Decision(y, probes=jnp.stack([y + offset, y - offset]), memo=direction)

    def update(self, x: Array, now: Round, values: Array) -> Array:
        value = values if self.points == 1 else (values[0] - values[1]) / 2
        slope = ratio(now.domain.inner_ball(now.dim).freedom * value, self._sizes(now)[0])
        return now.domain.project(x - ratio(self.step(now), self._shrinkage(now)) * slope * now.decision.memo)

    def bound(self, now: Round) -> ArrayLike:
        (descent, estimated), (delta, _, slope) = self._as_descent(now), self._sizes(now)
        return descent.bound(estimated) + delta * slope * now.t
