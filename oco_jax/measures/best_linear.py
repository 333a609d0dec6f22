"""The best fixed decision against linear losses, in closed form."""

from typing import Any, ClassVar

import jax.numpy as jnp
from jax import lax

from oco_jax.core.numerics import Total, dot
from oco_jax.core.roles import Domain, Measure, Round
from oco_jax.losses import Linear


class BestLinear(Measure):
    """Keeps the sum of the slopes, which is all that the minimum depends on."""

    competitors: Domain | None = None
    reads_decisions: ClassVar[bool] = False

    def init(self, now: Round) -> Total:
        return Total.zeros(now.dim)

    def record(self, slopes: Total, now: Round, loss: Linear, paid: Any) -> Total:
        return slopes.plus(loss.slope)

    def report(self, slopes: Total, now: Round) -> dict[str, Any]:
        competitors = self.competitors or now.domain
        # By the envelope theorem, the minimum's derivative does not involve the minimiser's.
        direction = lax.stop_gradient(slopes.value)
        if now.penalty is None:
            best, penalty = competitors.linear_minimizer(direction), jnp.zeros(())
        else:
            best = now.penalty.minimizer(direction, now.t, competitors)
            penalty = now.t * now.penalty(best)
        report = {"best_loss": Total(dot(slopes.high, best) + penalty, dot(slopes.low, best)), "gap": jnp.zeros(())}
        # A learner's theorem covers the competitors that it could have played.
        return report | ({"covered": now.domain.contains(best)} if self.competitors else {})
