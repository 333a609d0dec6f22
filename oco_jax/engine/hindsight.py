"""What is worked out apart from the game: solved comparators, bounds and risks. A sweep does these in float64."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from oco_jax.core.random import Role, round_key
from oco_jax.core.roles import Loss, Round
from oco_jax.core.roles.measure import RIVAL
from oco_jax.engine.match import Match
from oco_jax.environments import Supervised
from oco_jax.measures.comparators import Hindsight, Progress
from oco_jax.solvers.convex import EXACT_NEWTON_DIM
from oco_jax.solvers.history import History

LEG_OPERATIONS = 1e10  # about a second


def history_of(match: Match, played_in_x64: bool) -> History:
    """The losses as they were played, since a user's draws can depend on the precision."""

    def narrowed(x: Array) -> Array:
        return x.astype(jax.dtypes.canonicalize_dtype(x.dtype)) if jnp.issubdtype(x.dtype, jnp.number) else x

    def widened(losses: Any) -> Any:
        return jax.tree.map(lambda x: x.astype(float) if jnp.issubdtype(x.dtype, jnp.floating) else x, losses)

    def draw(source: Any, t: Array) -> Any:
        with jax.enable_x64(played_in_x64):
            world, dealt = source[0].produce(source[1], narrowed(t))
        return (source[0], world), widened(dealt.draw)

    def read_sparse(source: Any, ts: Array) -> Any:
        examples, seed, secret = source[0].game.environment, source[0].seed, source[1].chance
        with jax.enable_x64(played_in_x64):
            rows = jax.vmap(lambda t: examples.row_in(secret, t, round_key(seed, Role.ENVIRONMENT, t)))(narrowed(ts))
            losses = examples.losses_in(rows)
        return source, widened(losses)

    def keeps_state(source: Any, t: Array) -> Any:
        source = source[0].afresh(), source[1]  # a remembered trace returns new tracers even for what it passes on
        pairs = zip(jax.tree.leaves(source), jax.tree.leaves(draw(source, t)[0]), strict=True)
        return jnp.zeros(sum(old is not new for old, new in pairs))

    with jax.enable_x64(played_in_x64):
        match = jax.tree.map(narrowed, match.without_learner())
        source = match, match.open()
    examples = match.game.environment
    if isinstance(examples, Supervised) and examples.skips_zeros and examples.dim > EXACT_NEWTON_DIM:
        return History(read_sparse, source, match.horizon, entries=examples.data.features.stored // examples.rounds + 1)
    if jax.eval_shape(keeps_state, source, 1).size:
        return History(functools.partial(lax.scan, draw), source, match.horizon, in_order=True)
    return History(lambda source, ts: (source, jax.vmap(lambda t: draw(source, t)[1])(ts)), source, match.horizon)


def round_of(match: Match, t: Any = 0) -> Round:
    return match.now(t, match.game.known_constants())


def _hindsight(match: Match, spans: Any, played_in_x64: bool, in_lanes: bool = False) -> Hindsight:
    history = dataclasses.replace(history_of(match, played_in_x64), in_lanes=in_lanes)
    return Hindsight.of(history, round_of(match), spans[0], spans[1], match.tolerance)


def solved_comparator(match: Match, checkpoints: Array) -> dict[str, Any]:
    return _hindsight(match, (jnp.ones_like(checkpoints), checkpoints), jax.enable_x64.value).solved()


@functools.partial(jax.jit, static_argnames="played_in_x64")
def start_solving(match: Match, spans: Any, played_in_x64: bool) -> tuple[Progress, Any]:
    """`spans` has the first and the last rounds of the stretches to solve."""
    hindsight = _hindsight(match, spans, played_in_x64)
    return hindsight.start(), hindsight.minimizer.history.source


@functools.partial(jax.jit, static_argnames="played_in_x64")
def resume_solving(progress: Progress, source: Any, match: Match, spans: Any, played_in_x64: bool) -> Any:
    """A leg of the solving, of at least one pass. The report comes with the last."""
    hindsight = _hindsight(match, spans, played_in_x64).reading(source)
    progress = hindsight.resume(progress, LEG_OPERATIONS)
    report = functools.partial(_report, hindsight, progress, match)
    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(report))
    return progress, lax.cond(progress.solved == len(spans[0]), report, lambda: blank)


def solve(played_in_x64: bool, match: Match, spans: Any) -> dict[str, Any]:
    """All legs in one go, for one of several lanes."""
    hindsight = _hindsight(match, spans, played_in_x64, in_lanes=True)
    return _report(hindsight, hindsight.finished(), match)


def _report(hindsight: Hindsight, progress: Progress, match: Match) -> dict[str, Any]:
    found = hindsight.report(progress) | {"moves": hindsight.moves(progress)}
    if "final_comparator_regret" in match.named:
        found[RIVAL + "final_comparator_regret"] = hindsight.paid_by_last(progress)
    return found


def bounds(match: Match, checkpoints: Array) -> Array:
    """The learner's bound at each checkpoint, or NaN where no theorem applies."""
    game, learner, now = match.game, match.learner, round_of(match)
    assert learner is not None
    values = jax.vmap(lambda t: jnp.asarray(learner.bound(now.replace(t=t)), float))(checkpoints)
    holds = game.constants.follow_from(game.environment.constants(game.domain)) & _plausible(now)
    if (fee := game.environment.trading_fee) is not None:  # no theorem here counts fees
        holds &= fee == 0
    unchecked = match.comparator == "none" and game.competitors is not None  # it may lie outside the domain
    covered = (game.penalty is None or learner.bound_covers_penalty) and not unchecked
    return jnp.where(jnp.isfinite(values) & holds & covered, values, jnp.nan)


def _plausible(now: Round) -> Any:
    """False if the game claims a curve that its kind of loss does not have."""
    form, constants = now.any_loss.form, now.constants
    flat = form != "unknown" and type(now.any_loss).strong_convexity is Loss.strong_convexity
    straight = form in ("linear", "kinked")
    return ((constants.curvature == 0) | (not flat)) & ((constants.exp_concavity == 0) | (not straight))
