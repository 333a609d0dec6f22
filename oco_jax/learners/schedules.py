"""Step sizes that shrink with the round."""

import abc
import math
from typing import Any, Literal

import jax.numpy as jnp

from oco_jax.core.axes import values_of
from oco_jax.core.fields import NonNegative, is_traced
from oco_jax.core.roles import Learner, Round
from oco_jax.errors import InputError


class Scheduled(Learner):
    """A learner whose step in round t is c, c / sqrt(t) or c / t, where c is `step_size`."""

    step_size: NonNegative | None = None
    schedule: Literal["constant", "sqrt", "linear"] = "sqrt"

    @abc.abstractmethod
    def tuned_step_size(self, now: Round) -> Any:
        """The c that the learner's theorem recommends."""

    def scale(self, now: Round) -> Any:
        return self.tuned_step_size(now) if self.step_size is None else self.step_size

    def step(self, now: Round) -> Any:
        t = jnp.asarray(now.t, float)
        return self.scale(now) / {"constant": jnp.ones_like(t), "sqrt": jnp.sqrt(t), "linear": t}[self.schedule]

    def sum_of_steps(self, now: Round) -> Any:
        """At least the sum of the steps up to this round."""
        t = jnp.asarray(now.t, float)
        return self.scale(now) * {"constant": t, "sqrt": 2 * jnp.sqrt(t), "linear": 1 + jnp.log(t)}[self.schedule]

    def require(self, now: Round, constant: str) -> None:
        """Refuse a default step size that rests on a constant which the game does not have."""
        value, vacuous = getattr(now.constants, constant), 0 if constant == "curvature" else math.inf
        if self.step_size is None and not is_traced(value) and vacuous in values_of(value):
            raise InputError(
                f"{type(self).__name__} with schedule {self.schedule!r} has no default step_size where "
                f"{constant} is {'0' if vacuous == 0 else 'unknown'}; give step_size, or state {constant} "
                "in the game's constants"
            )
