"""One game, as a pure JAX function."""

import numbers
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial
from jax.typing import ArrayLike

from oco_jax.core.axes import has_axes
from oco_jax.core.fields import is_traced, rule_for
from oco_jax.core.game import Game
from oco_jax.core.numerics import Total
from oco_jax.core.roles import Learner, Measure
from oco_jax.engine import derived, hindsight
from oco_jax.engine.checkpoints import DEFAULT_COUNT, checkpoint_rounds
from oco_jax.engine.match import Match, Player, World
from oco_jax.engine.prepare import checked_horizon, prepared
from oco_jax.engine.recording import recorded
from oco_jax.engine.request import Request
from oco_jax.errors import InputError


class Run(NamedTuple):
    """A game's final values. `curves` has `round` all but `failed_at`, and the measures, at each checkpoint."""

    loss: Array
    best_loss: Array
    gap: Array
    regret: Array
    bound: Array
    failed_at: Array
    curves: dict[str, Array]


def play(
    game: Game,
    learner: Learner,
    horizon: int | None = None,
    seed: ArrayLike = 0,
    checkpoints: Any = DEFAULT_COUNT,
    *,
    measures: Iterable[str | Measure] = (),
    comparator: bool = True,
    tolerance: float | None = None,
) -> Run:
    """Play one seed of a game, in the caller's precision. `jit`, `vmap` and `grad` work through it.

    A gradient takes memory in proportion to the square root of the horizon.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.Rademacher(dim=4))
    >>> slope = jax.grad(lambda c: oco.play(game, oco.OGD(step_size=c), horizon=100, seed=3).regret)(0.1)
    >>> bool(jnp.isfinite(slope))
    True
    """
    rule_for(Game).single("game", game)
    rule_for(Learner).single("learner", learner)
    if has_axes((game, learner, horizon)):
        raise InputError("`play` takes no axes; use `sweep`, or `jax.vmap` over `play`")
    request = Request.of(measures, comparator, tolerance)
    match = prepared(game, learner, checked_horizon(horizon), request)
    wrong = [name for name in match.named if name in (*derived.OF_A_PROBLEM, "seconds")]
    if wrong := wrong + [f"{measure.name} on these losses" for measure in match.solved_measures]:
        raise InputError(f"`play` cannot measure {wrong[0]}; use `sweep`")
    rounds = checkpoint_rounds(checkpoints, [match.horizon])
    return _play(match.replace(seed=_checked_seed(seed)), rounds)


def _checked_seed(seed: Any) -> Any:
    whole = jnp.issubdtype(seed.dtype, jnp.integer) if hasattr(seed, "dtype") else isinstance(seed, numbers.Integral)
    if not (whole and jnp.ndim(seed) == 0 and (is_traced(seed) or 0 <= int(seed) < 2**32)):
        raise InputError(f"seed must be a whole number from 0 to 2^32 - 1, not {seed!r}")
    return seed.astype(jnp.uint32) if is_traced(seed) else jnp.uint32.dtype.type(int(seed))


@jax.jit
def _play(match: Match, rounds: Array) -> Run:
    world = match.open()
    state = world, match.start(world)
    records, last = recorded(Partial(_round, match), Partial(_report, match), state, rounds, match.horizon)
    apart = {"bound": hindsight.bounds(match, rounds)}
    if match.comparator == "solved":
        apart |= hindsight.solved_comparator(match.without_learner(), rounds)
    curves = derived.finished(_values(records | apart), match.named, rounds)
    final = _values(last | jax.tree.map(lambda x: x[-1], apart))
    final = {name: final[name] for name in Run._fields[:5]}
    return Run(**final, failed_at=last["failed_at"], curves={"round": rounds, **curves})


def _round(match: Match, state: tuple[World, Player], t: Array) -> tuple[World, Player]:
    world, dealt = match.produce(state[0], t)
    return world, match.consume(state[1], dealt, t)


def _report(match: Match, state: tuple[World, Player], t: Array) -> dict[str, Any]:
    return match.note(state[0], t) | match.observe(state[1], t)


def _values(records: dict[str, Any]) -> dict[str, Array]:
    """Plain numbers from one checkpoint's records, or from a stack of them. It uses up the dict."""
    loss, failed = records.pop("loss"), records.pop("failed_at") > 0
    unknown = jnp.full(failed.shape, jnp.nan)
    best = records.pop("best_loss", Total(unknown, unknown))
    values = {"best_loss": best.value, "gap": records.pop("gap", unknown)}
    values["bound"] = jnp.where(records.pop("covered", True), records.pop("bound"), jnp.nan)
    for name, value in (records | {"loss": loss.value, "regret": loss.minus(best)}).items():
        values[name] = jnp.where(failed, jnp.nan, (value.value if isinstance(value, Total) else value).T).T
    return values
