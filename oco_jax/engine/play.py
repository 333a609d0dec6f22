"""One game, as a pure JAX function."""

import functools
import numbers
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core.axes import Axis
from oco_jax.core.fields import is_traced, rule_for
from oco_jax.core.game import Game
from oco_jax.core.roles import Learner
from oco_jax.engine import hindsight
from oco_jax.engine.checkpoints import DEFAULT_COUNT, checkpoint_rounds
from oco_jax.engine.match import Match
from oco_jax.engine.prepare import checked_horizon, prepared
from oco_jax.errors import InputError


class Run(NamedTuple):
    """A game's final values. `curves` has `round` and all but `failed_at`, at each checkpoint."""

    loss: Array
    best_loss: Array
    gap: Array
    regret: Array
    bound: Array
    failed_at: Array
    curves: dict[str, Array]


def play(
    game: Game, learner: Learner, horizon: int | None = None, seed: ArrayLike = 0, checkpoints: Any = DEFAULT_COUNT
) -> Run:
    """Play one seed of a game, in the caller's precision. `jit`, `vmap` and `grad` work through it.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.Rademacher(dim=4))
    >>> slope = jax.grad(lambda c: oco.play(game, oco.OGD(step_size=c), horizon=100, seed=3).regret)(0.1)
    >>> bool(jnp.isfinite(slope))
    True
    """
    rule_for(Game).single("game", game)
    rule_for(Learner).single("learner", learner)
    if any(isinstance(leaf, Axis) for leaf in jax.tree.leaves((game, learner, horizon))):
        raise InputError("`play` takes no axes; use `sweep`, or `jax.vmap` over `play`")
    match = prepared(game, learner, checked_horizon(horizon))
    rounds = checkpoint_rounds(checkpoints, [match.horizon])
    return _play(match.replace(seed=_checked_seed(seed)), rounds)


def _checked_seed(seed: Any) -> Any:
    whole = jnp.issubdtype(seed.dtype, jnp.integer) if hasattr(seed, "dtype") else isinstance(seed, numbers.Integral)
    if not (whole and jnp.ndim(seed) == 0 and (is_traced(seed) or 0 <= int(seed) < 2**32)):
        raise InputError(f"seed must be a whole number from 0 to 2^32 - 1, not {seed!r}")
    return seed.astype(jnp.uint32) if is_traced(seed) else jnp.uint32.dtype.type(int(seed))


@jax.jit
def _play(match: Match, rounds: Array) -> Run:
    def report(world: Any, player: Any, t: Array) -> dict[str, Any]:
        return match.note(world, t) | match.observe(player, t)

    def play_round(state: Any, _: None) -> Any:
        world, player, t, slot, records = state
        world, dealt = match.produce(world, t)
        player = match.consume(player, dealt, t)
        due = t == rounds[slot]
        record = lax.cond(due, functools.partial(report, world, player, t), lambda: blank)
        records = jax.tree.map(lambda all_, one: all_.at[slot].set(one), records, record)
        return (world, player, t + 1, slot + due, records), None

    world, first = match.open(), jnp.ones((), int)
    player = match.start(world)
    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(report, world, player, first))
    records = jax.tree.map(lambda x: jnp.zeros(len(rounds), x.dtype), blank)
    records = lax.scan(play_round, (world, player, first, first - 1, records), length=match.horizon)[0][-1]
    if not match.closed_form:
        records |= hindsight.solved_comparator(match.without_learner(), rounds)

    loss, best, failed = records["loss"], records["best_loss"], records["failed_at"] > 0
    curves = {
        "loss": jnp.where(failed, jnp.nan, loss.value),
        "best_loss": best.value,
        "gap": records["gap"],
        "regret": jnp.where(failed, jnp.nan, loss.minus(best)),
        "bound": jnp.where(records.get("covered", True), hindsight.bounds(match, rounds), jnp.nan),
    }
    final = {name: curve[-1] for name, curve in curves.items()}
    return Run(**final, failed_at=records["failed_at"][-1], curves={"round": rounds, **curves})
