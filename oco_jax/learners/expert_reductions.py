"""Reductions from other regrets among experts to the plain one."""

import math
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core.numerics import dot
from oco_jax.core.roles import Decision, Learner, Round
from oco_jax.environments.sleeping import Abstaining, among
from oco_jax.errors import InputError
from oco_jax.learners.checks import check_matrix_fits, check_member, check_simplex
from oco_jax.learners.hedge import AdaHedge
from oco_jax.learners.rounds import tangent_round
from oco_jax.learners.wrappers import Wrapper, as_decision


class ExpertReduction(Wrapper):
    """Feeds its learner linear losses of its own making, which depend on what that learner decides."""

    learner: Learner = AdaHedge()

    def prepare(self, now: Round) -> Self:
        check_simplex(self, now)
        check_member(self, self.learner, "gradient")
        return super().prepare(now)

    def inner(self, now: Round) -> Round:
        return tangent_round(now)


class Sleeping(ExpertReduction):
    """Plays only the experts that are awake, in proportion to the weights that `learner` gives them.

    The environment's context says who is awake, with a boolean for each expert. The learner is told that the
    sleepers lost what was paid, g . x. Its regret to expert i is thus the sleeping regret: the regret over the
    rounds in which i was awake. On `SleepingExperts` that is what `regret` measures. An environment that charges
    its sleepers otherwise has another `regret`, and gets no bound. The default learner is `AdaHedge`.

    Domains: Simplex.

    Bound: the learner's, on `SleepingExperts`.

    Reference: Freund, Schapire, Singer and Warmuth (1997); Gaillard, Stoltz and van Erven (2014) for any learner.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.SleepingExperts(oco.Experts([[1.0, 0.0, 0.0]]), awake=[1, 0, 1]))
    >>> oco.play(game, Sleeping(), measures=["decisions"]).curves["decisions"].tolist()
    [[0.5, 0.0, 0.5]]
    """

    def init(self, now: Round) -> Any:
        if getattr(now.context, "dtype", None) != np.bool_ or now.context.shape != (now.dim,):
            raise InputError("Sleeping needs a context with a boolean for each expert, such as SleepingExperts shows")
        return super().init(now)

    def decide(self, state: Any, now: Round) -> Decision:
        own = as_decision(super().decide(state, now))
        return Decision(among(now.context, own.point), memo=(own, now.context))

    def update(self, state: Any, now: Round, gradient: Array) -> Any:
        own, awake = now.decision.memo
        paid = dot(jnp.where(awake, gradient, 0), now.decision.point)
        return super().update(state, now.replace(decision=own), jnp.where(awake, gradient, paid))

    def bound(self, now: Round) -> ArrayLike:
        return self.learner.bound(self.inner(now)) if isinstance(now.any_loss, Abstaining) else math.nan


class BlumMansour(ExpertReduction):
    """Keeps the swap regret low, with a copy of `learner` for each expert.

    Copy i proposes q_i, what to play instead of expert i. It plays the x with x = x_1 q_1 + ... + x_n q_n, and
    copy i learns from x_i g. The swap regret is the sum of the copies' regrets, and `regret` is never above it.
    The default learner is `AdaHedge`, which adapts to each copy's share of the losses. A round takes n^3 steps.

    Domains: Simplex.

    Bound: s (n + sqrt(n^2 + n t ln n)) with `AdaHedge`, or else n times the learner's; also on `swap_regret`.

    Reference: Blum and Mansour (2007).

    >>> import oco_jax as oco
    >>> run = oco.play(oco.Game(oco.PiecewiseExperts(3, period=50)), BlumMansour(), 200, measures=["swap_regret"])
    >>> bool(run.regret <= run.curves["swap_regret"][-1] < run.bound)
    True
    """

    def prepare(self, now: Round) -> Self:
        check_matrix_fits(self, now)
        return super().prepare(now)

    def init(self, now: Round) -> Any:
        return jax.tree.map(lambda x: jnp.broadcast_to(x, (now.dim, *jnp.shape(x))), super().init(now))

    # Copies go through `lax.map`, since the fused engine cannot run a projection's loop under `vmap`.
    def decide(self, copies: Any, now: Round) -> Decision:
        proposals = lax.map(lambda state: as_decision(self.learner.decide(state, self.inner(now))), copies)
        return Decision(stationary(proposals.point), memo=proposals)

    def update(self, copies: Any, now: Round, gradient: Array) -> Any:
        def updated(state: Any, proposal: Decision, share: Array) -> Any:
            return self.learner.update(state, self.inner(now).replace(decision=proposal), share * gradient)

        return lax.map(lambda copy: updated(*copy), (copies, now.decision.memo, now.decision.point))

    def bound(self, now: Round) -> ArrayLike:
        # AdaHedge's bound is concave in the sum of the squared spreads, which the copies share between them.
        rounds = now.t / now.dim if type(self.learner) is AdaHedge else now.t
        return now.dim * self.learner.bound(self.inner(now).replace(t=rounds))


def stationary(chain: Array) -> Array:
    """A distribution x with x = x `chain`, by the elimination of Grassmann, Taksar and Heyman (1985).

    It never subtracts, so it stays accurate for a chain that almost falls apart. A chance far below rounding
    joins the parts of one that does.
    """
    places = jnp.arange(len(chain))

    def remove(chain: Array, k: Array) -> tuple[Array, Any]:
        into, out = (jnp.where(places < k, x, 0) for x in (chain[:, k], chain[k]))
        return chain + into[:, None] * (out / out.sum()), (k, into, out.sum())

    def restore(x: Array, removed: Any) -> tuple[Array, None]:
        k, into, out = removed
        x = jnp.where(places == k, dot(x, into), x * out)  # what flows into state k also flows out
        return x / x.sum(), None

    _, removed = lax.scan(remove, chain + jnp.finfo(chain.dtype).eps ** 2, places[1:], reverse=True)
    return lax.scan(restore, (places == 0).astype(chain.dtype), removed)[0]
