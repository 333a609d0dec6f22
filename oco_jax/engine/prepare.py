"""The Python step before any compile: settle the horizon and the comparator, and refuse what cannot work."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from oco_jax.core.axes import Axis
from oco_jax.core.component import Component
from oco_jax.core.fields import Horizon, is_traced, rule_for
from oco_jax.core.game import Game
from oco_jax.core.roles import Constants, Learner
from oco_jax.engine.equipment import equipped
from oco_jax.engine.match import FEEDBACK, Match, first_round, merged
from oco_jax.engine.request import Request
from oco_jax.errors import InputError, unknown
from oco_jax.fused import digest


def checked_horizon(horizon: Any) -> Any:
    return None if horizon is None else rule_for(Horizon).settle("horizon", horizon)[0]


def dotted(keys: Sequence[Any]) -> str:
    return jax.tree_util.keystr(tuple(keys), simple=True, separator=".").removeprefix("game.")


def prepared(game: Game, learner: Learner, horizon: int | None, request: Request) -> Match:
    """A match with seed 0, whose numeric fields may still hold axes."""
    for keys, leaf in jax.tree.leaves_with_path({"game": game, "learner": learner}):
        if not (isinstance(leaf, Axis | int | float) or hasattr(leaf, "dtype")):
            raise InputError(f"{dotted(keys)} is {leaf!r}: a field holds either numbers or one hashable value")
    # JAX remembers the precision in which it first captured a NumPy array, so it gets new views of them.
    game, learner = jax.tree.map(lambda x: x.view() if isinstance(x, np.ndarray) else x, (game, learner))
    sample = _first_values(game)
    environment = sample.environment
    if not isinstance(getattr(environment, "dim", None), int):
        raise InputError(f"{type(environment).__name__} needs a whole number `dim`, as a field or a property")
    if learner.feedback not in FEEDBACK:
        raise unknown(f"feedback of {type(learner).__name__},", learner.feedback, FEEDBACK)
    for domain in filter(None, (sample.domain, sample.competitors)):
        domain.check(environment.dim)
        environment.check(domain)
        if sample.penalty is not None:
            sample.penalty.check(domain, environment.dim)
    for domain in filter(None, (game.domain, game.competitors)):
        domain.check_axes(environment.dim)

    match = Match(sample, None, np.uint32(0), environment.horizon(horizon))
    if _has_users_code(game):  # a digest does not show the loss's class, which may have been defined again
        loss, _ = jax.eval_shape(lambda match: _any_loss(match), match.afresh())
        match = match.replace(game_code=digest(_any_loss, match.afresh()))
    else:
        loss, _ = _cached_loss.eval_shape(match)
    match = equipped(match, loss, request)
    try:
        learner = _fitted(learner, match, game)
        trial = match.replace(learner=_first_values(learner))
        if _has_users_code((game, learner, match.measures)):
            match = match.replace(code=digest(_any_round, trial.afresh()))
        else:  # tracing a round finds the mismatches that nothing refused above
            _cached_round.eval_shape(trial)
    except InputError as error:
        raise _naming(learner, error) from None
    return match.replace(game=game, learner=learner)


def reported(match: Match) -> dict[str, Any]:
    """The shapes of what a match records at a checkpoint."""
    return _cached_round.eval_shape(_first_values(match))[0]


def _naming(learner: Learner, error: InputError) -> InputError:
    """Domains and losses do not know who asks, so their messages may start with the verb."""
    name, message = type(learner).__name__, str(error)
    if message.startswith("a measure "):
        return error
    if message.startswith(("asks ", "decides ")):
        return InputError(f"{name} {message}")
    return error if name in message else InputError(f"{name} cannot play this game: {message}")


def _first_values(tree: Any) -> Any:
    def first(axis: Axis) -> Any:  # a plain float would be weakly typed, and need a trace of its own
        return np.float64(value) if isinstance(value := axis.values[0], float) else value

    return jax.tree.map(lambda leaf: first(leaf) if isinstance(leaf, Axis) else leaf, tree)


def _has_users_code(tree: Any) -> bool:
    """Such code can change between calls, as when a helper is edited in a notebook, so it is traced anew.

    It is a class of the user's, or a function or an optimiser in any field. Even optax's may hold the user's code.
    """

    def is_users(node: Any) -> bool:
        if not isinstance(node, Component):
            return callable(getattr(node, "update", node))
        fields = [getattr(node, name) for name in node._rules]
        return not type(node).__module__.startswith("oco_jax.") or _has_users_code(fields)

    return any(map(is_users, jax.tree.leaves(tree, is_leaf=lambda x: isinstance(x, Component) or callable(x))))


def _any_loss(match: Match) -> Any:
    world = match.open()
    return match.any_loss(world), match.produce(world, first_round())


_cached_loss = jax.jit(_any_loss)


def _any_round(match: Match) -> Any:
    assert match.learner is not None
    world, t = match.open(), first_round()
    player = match.consume(match.start(world), match.produce(world, t)[1], t)
    solved = [dict.fromkeys(measure.meanings, 0.0) for measure in match.solved_measures]
    return merged([match.note(world, t), match.observe(player, t), *solved]), match.learner.bound(
        match.now(t, world.constants)
    )


_cached_round = jax.jit(_any_round)


def _fitted(learner: Learner, match: Match, game: Game) -> Learner:
    """The result of `prepare`. It serves a whole table, so it must not see any one value of a game's axis."""
    leaves, structure = jax.tree.flatten(game.replace(constants=Constants()))
    results, name = [], type(learner).__name__

    def run(swept: list[Any]) -> None:
        hidden = jax.tree.unflatten(structure, [swept.pop(0) if isinstance(x, Axis) else x for x in leaves])
        constants = game.constants.over(hidden.environment.constants(hidden.domain))
        results.append(learner.prepare(match.replace(game=hidden).now(0, constants)))

    advice = f"{name}.prepare can fix shapes and refuse, but not use the game's numbers; do that in `init` or `update`"
    try:  # under eval_shape nothing compiles, and plain numbers stay so
        jax.eval_shape(run, _first_values([leaf for leaf in leaves if isinstance(leaf, Axis)]))
    except (jax.errors.ConcretizationTypeError, jax.errors.TracerArrayConversionError):
        raise InputError(advice) from None
    fitted = rule_for(Learner).single(f"the result of {name}.prepare", results[0])
    own = set(map(id, jax.tree.leaves(learner)))
    if is_traced([leaf for leaf in jax.tree.leaves(fitted) if id(leaf) not in own]):
        raise InputError(advice)
    return fitted
