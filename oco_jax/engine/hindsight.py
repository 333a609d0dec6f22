"""What is worked out apart from the game: solved comparators and bounds. A sweep does both in float64."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from oco_jax.engine.match import Match
from oco_jax.measures import History, best_portfolio
from oco_jax.measures.best_portfolio import Search


def _history(match: Match, played_in_x64: bool) -> History:
    """The losses as they were played, since a user's draws can depend on the precision."""

    def narrowed(x: Array) -> Array:
        return x.astype(jax.dtypes.canonicalize_dtype(x.dtype)) if jnp.issubdtype(x.dtype, jnp.number) else x

    def draw(carry: Any, t: Array) -> Any:
        with jax.enable_x64(played_in_x64):
            world, dealt = carry[0].produce(carry[1], narrowed(t))
        return (carry[0], world), jax.tree.map(lambda x: x.astype(float), dealt.draw)

    with jax.enable_x64(played_in_x64):
        match = jax.tree.map(narrowed, match)
        world = match.open()
    return History(draw, (match, world), match.horizon, match.game.environment.dim)


def solved_comparator(match: Match, checkpoints: Array) -> dict[str, Any]:
    history = _history(match, played_in_x64=jax.enable_x64.value)
    search = best_portfolio.resume(Search.start(len(checkpoints), match.game.environment.dim), history, checkpoints)
    return best_portfolio.report(search, history, checkpoints)


start_search = jax.jit(Search.start, static_argnums=(0, 1))


@functools.partial(jax.jit, static_argnames="played_in_x64")
def resume_search(search: Search, match: Match, checkpoints: Array, played_in_x64: bool) -> tuple[Search, Any]:
    """About a second of `solved_comparator`, or a few passes if they take longer. The report comes at the end."""
    history, dim = _history(match, played_in_x64), match.game.environment.dim
    search = best_portfolio.resume(search, history, checkpoints, rounds=max(1e10 / (dim**2 + 2000), match.horizon))
    report = functools.partial(best_portfolio.report, search, history, checkpoints)
    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(report))
    return search, lax.cond(search.solved == len(checkpoints), report, lambda: blank)


def bounds(match: Match, checkpoints: Array) -> Array:
    """The learner's bound at each checkpoint, or NaN where no theorem applies."""
    learner, constants = match.learner, match.game.known_constants()
    assert learner is not None
    values = jax.vmap(lambda t: jnp.asarray(learner.bound(match.now(t, constants)), float))(checkpoints)
    # Neither a linear loss nor a market's is strongly convex, whatever the user states.
    holds = jnp.isfinite(values) & match.game.constants_hold() & (constants.curvature == 0)
    return jnp.where(holds, values, jnp.nan)
