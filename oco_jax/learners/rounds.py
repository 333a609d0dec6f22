"""The game as a learner describes it to another that it is made of."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from oco_jax.core.axes import values_of
from oco_jax.core.fields import is_traced
from oco_jax.core.roles import Constants, Decision, Learner, Loss, Round
from oco_jax.core.roles.loss import FEEDBACK
from oco_jax.losses import Linear


def linear_round(now: Round, **constants: Any) -> Round:
    """The round of a game of linear losses, of which only `constants` are known."""
    return now.replace(constants=Constants().filled().assuming(**constants), any_loss=Linear(np.zeros(0)))  # type: ignore[arg-type]


def tangent_round(now: Round) -> Round:
    """The round of linear losses that are no steeper than the game's."""
    return linear_round(now, gradient_bound=now.constants.gradient_bound, spread=now.constants.spread)


def opening_round(now: Round, learner: Learner, loss: Loss) -> Round:
    """The round for the `init` of a learner that is to be told of losses like this one."""
    blank = jax.eval_shape(FEEDBACK[learner.feedback], loss, Decision(jnp.zeros(now.dim)))
    return now.replace(blank_feedback=jax.tree.map(jnp.zeros_like, blank))


def raised(constant: Any, slope: Any, length: Any = 1.0) -> Any:
    """constant + slope * length. An unknown one stays a plain infinity, which `prepare` can see and refuse."""
    constant = values_of(constant)[0]  # only `prepare` meets an axis
    unknown = any(not is_traced(x) and math.isinf(x) for x in (constant, slope, length))
    return math.inf if unknown else constant + slope * length


class Convex(Loss):
    """Stands for a kind of loss of which nothing is known but that it is convex."""

    def __call__(self, x: Any) -> Array:
        raise NotImplementedError
