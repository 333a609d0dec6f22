"""The limits that `tune` and `learn` share."""

import math
from typing import Annotated, Any

import numpy as np
import pydantic

from oco_jax.core.component import Component
from oco_jax.core.fields import Numbers
from oco_jax.learners import Optax

Count = Annotated[int, pydantic.Field(ge=1, le=100_000)]  # of steps, seeds or settings
DECAYS = {"b1", "b2", "b3", "adam_b1", "adam_b2", "beta", "decay", "decay_rate", "momentum", "rho"}  # of optax's
SLOWEST_DECAY = 0.9999  # at 1, Adam's correction of its bias is 0 / 0


def unstated_limits(owner: Component, name: str, start: Any) -> Numbers:
    """Optax checks none of its numbers, and a decay above 1 can pay in a short game, only to overflow in a long one."""
    if not isinstance(owner, Optax) or np.min(start) < 0:
        return Numbers()
    return Numbers(low=0, high=max(SLOWEST_DECAY, np.max(start)) if name in DECAYS else math.inf)
