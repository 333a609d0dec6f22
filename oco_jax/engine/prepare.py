"""The Python step before any compile: settle the horizon and the comparator, and refuse what cannot work."""

from typing import Any

import jax
import numpy as np

from oco_jax.core.axes import Axis
from oco_jax.core.fields import Horizon, rule_for
from oco_jax.core.game import Game
from oco_jax.core.roles import Learner, Loss
from oco_jax.domains import Simplex
from oco_jax.engine.freshness import fingerprint
from oco_jax.engine.match import FEEDBACK, Match
from oco_jax.errors import InputError, unknown
from oco_jax.losses import Linear, LogWealth
from oco_jax.measures.best_portfolio import MAX_ASSETS


def checked_horizon(horizon: Any) -> Any:
    return None if horizon is None else rule_for(Horizon).settle("horizon", horizon)[0]


def first_values(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf.values[0] if isinstance(leaf, Axis) else leaf, tree)


def prepared(game: Game, learner: Learner, horizon: int | None) -> Match:
    """A match with seed 0, whose numeric fields may still hold axes."""
    environment, name = game.environment, type(game.environment).__name__
    if not isinstance(getattr(environment, "dim", None), int):
        raise InputError(f"{name} needs a whole number `dim`, as a field or a property")
    if learner.feedback not in FEEDBACK:
        raise unknown(f"feedback of {type(learner).__name__},", learner.feedback, FEEDBACK)
    for domain in filter(None, (game.domain, game.competitors)):
        domain.check(environment.dim)
        environment.check(domain)
    horizon, seed = environment.horizon(horizon), np.uint32(0)
    sample = Match(first_values(game), None, seed, horizon, code=fingerprint(game))
    ready = []
    # Under eval_shape nothing compiles, and constants that are plain numbers stay so.
    jax.eval_shape(lambda: ready.append(learner.prepare(sample.now(0, sample.game.known_constants()))))
    closed_form = _has_closed_form(game, type(_any_loss.eval_shape(sample)))
    return Match(game, ready[0], seed, horizon, closed_form, fingerprint(game, ready[0]))


@jax.jit
def _any_loss(match: Match) -> Any:
    return match.any_loss(match.open())


def _has_closed_form(game: Game, kind: type) -> bool:
    name = type(game.environment).__name__
    if kind is Linear:
        return True
    if not issubclass(kind, Loss):
        raise InputError(f"{name} must draw a loss, or turn its draw into one in `respond`")
    if kind is not LogWealth:
        raise InputError(f"there is no comparator for {kind.__name__} losses, only for Linear and LogWealth")
    plain = game.penalty is None and not game.environment.adaptive
    if not (plain and isinstance(game.domain, Simplex) and isinstance(game.competitors, Simplex | None)):
        raise InputError("LogWealth losses need a Simplex, no penalty and an environment that is not adaptive")
    if game.environment.dim > MAX_ASSETS:
        raise InputError(f"{name} has {game.environment.dim:,} assets, and the limit is {MAX_ASSETS:,}")
    return False
