"""The doubling trick, and the restart that it is made of."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core import random
from oco_jax.core.roles import Learner, Round
from oco_jax.learners.gradient_descent import OGD
from oco_jax.learners.wrappers import Wrapper


class Restarting(Wrapper):
    """Starts the learner afresh whenever the round that `inner` makes has reached its own horizon."""

    @property
    def bound_covers_penalty(self) -> Any:  # type: ignore[override]
        return self.learner.bound_covers_penalty

    def init(self, now: Round) -> Any:
        return super().init(now), now.blank_feedback

    def decide(self, state: Any, now: Round) -> Any:
        return super().decide(state[0], now)

    def update(self, state: Any, now: Round, feedback: Any) -> Any:
        updated, phase = super().update(state[0], now, feedback), self.inner(now)

        def restarted() -> Any:
            start = self.inner(now.replace(t=now.t + 1))
            start = start.replace(t=0 * now.t, key=random.fork(now.key, 2), decision=None)
            fresh = self.learner.init(start.replace(blank_feedback=state[1]))
            return jax.tree.map(lambda new, old: jnp.asarray(new, jnp.result_type(old)), fresh, updated)

        return lax.cond(phase.t == phase.horizon, restarted, lambda: updated), state[1]


class Doubling(Restarting):
    """The doubling trick: it restarts a fixed-horizon learner in rounds 1, 2, 4, ..., with that many as its horizon.

    The bound is the sum of the learner's own over the phases. For OGD with the tuned constant step, the
    default, that is at most 3.42 rho G sqrt(t).

    Domains: the learner's.

    Bound: the sum of the learner's over the phases; at most 3.42 rho G sqrt(t) by default.

    Reference: Cesa-Bianchi and Lugosi (2006), section 2.3.

    >>> import oco_jax as oco
    >>> round(float(oco.play(oco.Game(oco.Rademacher(dim=1)), Doubling(), horizon=7).bound), 4)
    4.4142
    """

    learner: Learner = OGD(schedule="constant")

    def inner(self, now: Round) -> Round:
        t = jnp.maximum(now.t, 1)
        start = jnp.ones_like(t) << (jnp.iinfo(t.dtype).bits - 1 - lax.clz(t))
        return now.replace(t=now.t - start + 1, horizon=start)

    def bound(self, now: Round) -> ArrayLike:
        def of_phase(start: Array) -> Array:
            played = jnp.clip(now.t - start + 1, 1, start)
            return jnp.where(start <= now.t, self.learner.bound(now.replace(t=played, horizon=start)), 0)

        return jax.vmap(of_phase)(1 << jnp.arange(31)).sum()
