"""A learner as an optimiser of optax's, to train anything with."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from oco_jax.core.axes import has_axes
from oco_jax.core.fields import Horizon, rule_for
from oco_jax.core.random import Role, round_key
from oco_jax.core.roles import Constants, Decision, Domain, Learner, Round
from oco_jax.domains import Unconstrained
from oco_jax.engine.match import _like, _steady
from oco_jax.engine.play import _checked_seed
from oco_jax.errors import InputError
from oco_jax.learners.checks import check_gradients
from oco_jax.learners.rounds import Convex
from oco_jax.learners.wrappers import as_decision


class LearnerState(NamedTuple):
    t: Array  # the round that the parameters are the decision of
    learner: Any
    decision: Decision


def to_optax(
    learner: Learner,
    horizon: int,
    domain: Domain = Unconstrained(),  # noqa: B008
    *,
    constants: Constants = Constants(),  # noqa: B008
    competitors: Domain | None = None,
    seed: Any = 0,
) -> Any:
    """A learner of gradients as a `GradientTransformation`, over any pytree of parameters joined into one vector.

    Each update is the change in the learner's decision. So the domain is moved to where its first decision,
    usually the centre, lies on the first parameters. Default tunings read `horizon`, the number of updates
    that you plan, and `constants` and `competitors`, which are a game's.

    >>> import oco_jax as oco
    >>> optimizer, weights = to_optax(oco.OGD(0.5, "linear"), horizon=100), {"bias": jnp.zeros(1)}
    >>> updates, state = optimizer.update({"bias": jnp.ones(1)}, optimizer.init(weights))
    >>> updates["bias"].tolist(), optimizer.update({"bias": jnp.ones(1)}, state)[0]["bias"].tolist()
    ([-0.5], [-0.25])
    """
    import optax

    check_gradients("to_optax", rule_for(Learner).single("learner", learner))
    horizon, seed = rule_for(Horizon).single("horizon", horizon), _checked_seed(seed)
    rule_for(Domain).single("domain", domain)
    rule_for(Domain | None).single("competitors", competitors)
    rule_for(Constants).single("constants", constants)
    if has_axes((learner, domain, constants, competitors)):
        raise InputError("to_optax takes no axes; use `jax.vmap`")

    def round_of(t: Any, dim: int) -> Round:
        key = round_key(seed, Role.LEARNER, t)
        now = Round(jnp.asarray(t, int), horizon, dim, domain, None, constants.filled(), key=key)
        return now.replace(competitors=competitors, any_loss=Convex())

    def decided(player: Learner, t: Array, state: Any, dim: int) -> LearnerState:
        return LearnerState(t, state, as_decision(player.decide(state, round_of(t, dim))))

    def advanced(state: LearnerState, gradient: Array) -> LearnerState:
        player, now = learner.prepare(round_of(0, len(gradient))), round_of(state.t, len(gradient))
        updated = player.update(state.learner, now.replace(decision=state.decision), gradient)
        return decided(player, state.t + 1, updated, len(gradient))

    @jax.default_matmul_precision("highest")
    def init(parameters: Any) -> LearnerState:
        blank = jnp.zeros(ravel_pytree(parameters)[0].size)
        domain.check(len(blank))
        now = round_of(0, len(blank))
        player = learner.prepare(now)
        first = decided(player, now.t + 1, player.init(now.replace(blank_feedback=blank)), len(blank))
        return _steady(lambda state: advanced(state, blank), first, learner)

    @jax.default_matmul_precision("highest")
    def update(gradients: Any, state: LearnerState, params: Any = None) -> tuple[Any, LearnerState]:
        gradient, unravel = ravel_pytree(gradients)
        after = _like(state, advanced(state, gradient.astype(float)))
        return unravel((after.decision.point - state.decision.point).astype(gradient.dtype)), after

    return optax.GradientTransformation(init, update)
