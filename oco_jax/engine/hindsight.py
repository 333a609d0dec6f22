"""What is worked out apart from the game: solved comparators and bounds. A sweep does both in float64."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from oco_jax.engine.match import Match
from oco_jax.measures import History, best_portfolios


@jax.jit
def solved_comparator(match: Match, checkpoints: Array) -> dict[str, Any]:
    def draw(carry: Any, t: Array) -> Any:
        match, world = carry
        world, dealt = match.produce(world, t)
        return (match, world), dealt.draw

    dim = match.game.environment.dim
    return best_portfolios(History(draw, (match, match.open()), match.horizon, dim), checkpoints, dim)


def bounds(match: Match, checkpoints: Array) -> Array:
    """The learner's bound at each checkpoint, or NaN where no theorem applies."""
    learner, constants = match.learner, match.game.known_constants()
    assert learner is not None
    values = jax.vmap(lambda t: jnp.asarray(learner.bound(match.now(t, constants)), float))(checkpoints)
    return jnp.where(jnp.isfinite(values) & match.game.constants_hold(), values, jnp.nan)
