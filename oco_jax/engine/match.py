"""One learner in one game with one seed. This is the round function that every engine runs."""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from oco_jax.core.component import Component
from oco_jax.core.game import Game
from oco_jax.core.numerics import Total, traced_once
from oco_jax.core.random import Role, round_key
from oco_jax.core.roles import Constants, Decision, Learner, Loss, Measure, Round
from oco_jax.core.roles.loss import FEEDBACK, at_probes
from oco_jax.core.roles.measure import RIVAL
from oco_jax.errors import InputError
from oco_jax.measures import DynamicRegret

_UNSEEN = "unseen"  # in place of a digest


class World(NamedTuple):
    """The state that does not depend on the learner."""

    constants: Constants
    chance: Any
    adversary: Any  # stays as it began if the environment is adaptive
    stats: list[Any]


class Dealt(NamedTuple):
    context: Any
    draw: Any  # already the loss, unless the environment is adaptive


class Player(NamedTuple):
    """The state of one learner's run."""

    constants: Constants
    learner: Any
    adversary: Any
    stats: list[Any]
    paid: Total
    finite_rounds: Array
    held: Any = None  # the portfolio, on a market with fees


def _remembered(method: Callable[..., Any]) -> Callable[..., Any]:
    """Traced once for each digest of the user's code."""
    once = traced_once(method)

    @functools.wraps(method)
    def either(match: "Match", *arguments: Any) -> Any:
        return (method if match.game_code == _UNSEEN else once)(match, *arguments)

    return either


class Match(Component):
    """`open`, `produce` and `note` are the part of a round that all learners share.

    `start`, `consume` and `observe` are the rest. Together they are a `fused.Program`.
    """

    game: Game
    learner: Learner | None
    seed: Any
    horizon: int
    measures: tuple[Measure, ...] = ()
    named: tuple[str, ...] = ()  # the built-in measures asked for
    # How the best decision in hindsight is found: by a measure, or apart from the game if "solved".
    comparator: Literal["none", "summed", "kept", "solved"] = "none"
    tolerance: Any = None
    loss_structure: Any = None
    # Digests of what the user's own code traces to. Compiled code is keyed on them, so it is never stale.
    game_code: str = ""
    code: str = ""

    def without_learner(self) -> "Match":
        return self.replace(learner=None, code="", measures=())

    def afresh(self) -> "Match":
        """A match that runs the user's code as it is now. JAX keeps no trace of its methods, nor what they capture."""
        return self.replace(game_code=_UNSEEN)

    def now(self, t: Any, constants: Constants, context: Any = None) -> Round:
        game, t = self.game, jnp.asarray(t, int)
        key = round_key(self.seed, Role.LEARNER, t)
        now = Round(t, self.horizon, game.environment.dim, game.domain, game.penalty, constants.filled(), context, key)
        return now.replace(competitors=game.competitors, any_loss=self.loss_kind)

    @property
    def loss_kind(self) -> Any:
        """A loss of the game's kind, without its numbers."""
        return self.loss_structure and self.loss_structure.unflatten([None] * self.loss_structure.num_leaves)

    @property
    def solved_measures(self) -> list[DynamicRegret]:
        moving = [measure for measure in self.measures if isinstance(measure, DynamicRegret)]
        return [measure for measure in moving if measure.is_solved(self.loss_kind, self.game.penalty)]

    @_remembered
    def open(self) -> World:
        constants = jax.tree.map(lambda x: jnp.asarray(x, float), self.game.known_constants())
        chance, adversary = self.game.environment.init(round_key(self.seed, Role.ENVIRONMENT, 0))
        world = World(constants, chance, adversary, [])
        world = world._replace(stats=self._first_stats(world, shared=True))
        return _steady(lambda world: self._deal(world, first_round())[0], world, self.game.environment)

    def produce(self, world: World, t: Array) -> tuple[World, Dealt]:
        after, dealt = self._deal(world, t)
        return _like(world, after), dealt

    @_remembered
    def note(self, world: World, t: Array) -> dict[str, Any]:
        return self._report(world.stats, self.now(t, world.constants), shared=True)

    @_remembered
    def start(self, world: World) -> Player:
        assert self.learner is not None
        dealt = jax.tree.map(jnp.zeros_like, jax.eval_shape(self._deal, world, first_round())[1])
        now = self.now(0, world.constants, dealt.context)
        feedback = jax.eval_shape(self._any_feedback, world, dealt)
        learner = self.learner.init(now.replace(blank_feedback=jax.tree.map(jnp.zeros_like, feedback)))
        stats = self._first_stats(world, shared=False)
        adversary = world.adversary if self.game.environment.adaptive else None
        player = Player(world.constants, learner, adversary, stats, Total.zeros(), jnp.zeros((), int))
        if self.game.environment.trading_fee is not None:  # all is cash before round 1
            player = player._replace(held=jnp.zeros(now.dim))
        return _steady(lambda player: self._play(player, dealt, first_round()), player, self.learner)

    def consume(self, player: Player, dealt: Dealt, t: Array) -> Player:
        return _like(player, self._play(player, dealt, t))

    def observe(self, player: Player, t: Array) -> dict[str, Any]:
        failed_at = jnp.where(player.finite_rounds < t, player.finite_rounds + 1, 0).astype(jnp.int32)
        reports = self._report(player.stats, self.now(t, player.constants), shared=False)
        return merged([{"loss": player.paid, "failed_at": failed_at}, reports])

    def any_loss(self, world: World) -> Any:
        """A loss of the kind that this game has."""
        bare = self.replace(measures=())
        return self._loss_at_center(world, bare._deal(world._replace(stats=[]), first_round())[1])

    @_remembered
    def _deal(self, world: World, t: Array) -> tuple[World, Dealt]:
        environment = self.game.environment
        with jax.default_matmul_precision("highest"):
            chance, draw = environment.draw(world.chance, t, round_key(self.seed, Role.ENVIRONMENT, t))
            context = environment.context(draw)
            if environment.adaptive:
                return world._replace(chance=chance), Dealt(context, draw)
            adversary, loss = environment.respond(world.adversary, draw, None)
            now = self.now(t, world.constants, context).replace(truth=environment.truth(chance, t))
            stats = self._record(world.stats, now, loss, None, shared=True)
        return World(world.constants, chance, adversary, stats), Dealt(context, loss)

    @_remembered
    def _play(self, player: Player, dealt: Dealt, t: Array) -> Player:
        assert self.learner is not None
        now, adversary, loss = self.now(t, player.constants, dealt.context), player.adversary, dealt.draw
        with jax.default_matmul_precision("highest"):
            decision = self._checked(self.learner.decide(player.learner, now), now)
            if self.game.environment.adaptive:
                seen = decision.point if decision.mean is None else decision.mean
                adversary, loss = self.game.environment.respond(adversary, dealt.draw, seen)
            now, paid = now.replace(decision=decision), self._cost(loss, decision)
            fee = loss.fee(decision, self.learner.feedback)
            paid = paid if fee is None else paid + fee
            if player.held is not None:
                held, fee = loss.traded(player.held, decision, self.game.environment.trading_fee)
                player, paid = player._replace(held=held), paid + fee
            learner = self.learner.update(player.learner, now, FEEDBACK[self.learner.feedback](loss, decision))
            stats = self._record(player.stats, now, loss, paid, shared=False)
        total = player.paid.plus(paid)  # once it is not finite, it never is again
        finite_rounds = player.finite_rounds + jnp.isfinite(total.high)
        return Player(player.constants, learner, adversary, stats, total, finite_rounds, player.held)

    def _checked(self, decision: Any, now: Round) -> Decision:
        decision = decision if isinstance(decision, Decision) else Decision(decision)
        now.domain.check_shape(decision.point, now.dim)
        return decision

    def _cost(self, loss: Loss, decision: Decision) -> Array:
        penalty = self.game.penalty
        costs = at_probes(loss if penalty is None else lambda x: loss(x) + penalty(x), decision)
        if costs.ndim != (decision.probes is not None):
            raise InputError(f"the losses of {type(self.game.environment).__name__} do not have its dimension")
        if decision.probes is None and loss.exposes_divergence:
            return costs
        finite = [jnp.isfinite(x).all() for x in jax.tree.leaves((decision.point, decision.probes))]
        return jnp.where(functools.reduce(jnp.logical_and, finite), costs.mean(), jnp.nan)

    def _loss_at_center(self, world: World, dealt: Dealt) -> Any:
        environment, center = self.game.environment, self.game.domain.center(self.game.environment.dim)
        return environment.respond(world.adversary, dealt.draw, center)[1] if environment.adaptive else dealt.draw

    def _any_feedback(self, world: World, dealt: Dealt) -> Any:
        assert self.learner is not None
        center = Decision(self.game.domain.center(self.game.environment.dim))
        return FEEDBACK[self.learner.feedback](self._loss_at_center(world, dealt), center)

    def _measures(self, shared: bool) -> list[Measure]:
        return [m for m in self.measures if shared != (m.reads_decisions or self.game.environment.adaptive)]

    def _first_stats(self, world: World, shared: bool) -> list[Any]:
        if not self._measures(shared):
            return []
        blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(self.any_loss, world))
        return [m.init(self.now(0, world.constants).replace(blank_feedback=blank)) for m in self._measures(shared)]

    def _record(self, stats: list[Any], now: Round, loss: Loss, paid: Any, shared: bool) -> list[Any]:
        return [m.record(own, now, loss, paid) for m, own in zip(self._measures(shared), stats, strict=True)]

    def _report(self, stats: list[Any], now: Round, shared: bool) -> dict[str, Any]:
        reports = [m.report(own, now) for m, own in zip(self._measures(shared), stats, strict=True)]
        return merged(reports)


def first_round() -> Array:
    return jnp.ones((), int)


def merged(reports: list[dict[str, Any]]) -> dict[str, Any]:
    names = [name for report in reports for name in report]
    names = [name.removeprefix(RIVAL) for name in names]
    if twice := [name for name in names if names.count(name) > 1 or name in ("regret", "bound", "seed", "round")]:
        raise InputError(f"a measure reports {min(twice)!r}, which the result already has; give it another `name`")
    return {name: value for report in reports for name, value in report.items()}


def _shapes(tree: Any) -> str:
    return repr(jax.tree.map(jnp.shape, tree))


def _like(model: Any, tree: Any) -> Any:
    def cast(old: Array, new: Any) -> Any:
        return new if jax.dtypes.issubdtype(old.dtype, jax.dtypes.prng_key) else jnp.asarray(new, old.dtype)

    return jax.tree.map(cast, model, tree)


def _steady(step: Callable[[Any], Any], state: Any, owner: Component) -> Any:
    """The state with the types that stepping leaves unchanged, so that a sum may start from a plain 0."""
    state = jax.tree.map(jnp.asarray, state)
    state = _like(state, state)
    after = jax.eval_shape(step, state)
    for name, old, new in zip(state._fields, state, after, strict=True):
        if _shapes(old) != _shapes(new):
            raise InputError(
                f"{type(owner).__name__}: the {name}'s state must keep its shapes, "
                f"but a round turns {_shapes(old)} into {_shapes(new)}"
            )
    wider = jax.tree.map(lambda x, y: x if x.dtype == y.dtype else x.astype(jnp.result_type(x, y)), state, after)
    unchanged = jax.tree.all(jax.tree.map(lambda x, y: x.dtype == y.dtype, state, wider))
    return state if unchanged else _steady(step, wider, owner)
