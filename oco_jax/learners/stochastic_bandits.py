"""Bandits for losses that are drawn independently from one distribution.

Their theorems are false of other games, and a learner cannot tell which it is in, so they have no `bound`.
"""

import math
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from oco_jax.core import random
from oco_jax.core.fields import NonNegative
from oco_jax.core.numerics import Total, nan_unless_finite, ratio
from oco_jax.core.roles import Decision, Learner, Round
from oco_jax.learners.checks import check_simplex, require

MAX_ATTEMPTS = 32  # each of which fails with a chance below 1/20


class UCB(Learner):
    """UCB1 on losses: it pulls each arm once, and then the arm with the least mean - exploration sqrt(ln(t) / N).

    N is the arm's number of pulls, t is the number of rounds played, and the first arm wins a tie. The default
    `exploration` is sqrt(2) (max_loss - min_loss). It draws nothing, so an adversary sees its arm.

    Domains: Simplex.

    Bound: none.

    Reference: Auer, Cesa-Bianchi and Fischer (2002).

    >>> import oco_jax as oco
    >>> float(oco.play(oco.Game(oco.Experts([[1.0, 0.0]] * 6)), UCB()).regret)
    1.0
    """

    exploration: NonNegative | None = None

    feedback: ClassVar[Any] = "values"

    def prepare(self, now: Round) -> Self:
        check_simplex(self, now)
        require(self, "exploration", now, "min_loss", "max_loss")
        return self

    def init(self, now: Round) -> tuple[Total, Array]:
        return Total.lean(jnp.zeros(now.dim)), jnp.zeros(now.dim, int)

    def decide(self, state: tuple[Total, Array], now: Round) -> Array:
        (totals, pulls), known = state, now.constants
        width = math.sqrt(2) * (known.max_loss - known.min_loss) if self.exploration is None else self.exploration
        counts, played = jnp.maximum(pulls, 1).astype(float), jnp.maximum(pulls.sum(), 1).astype(float)
        lowest = totals.high / counts - width * jnp.sqrt(jnp.log(played) / counts)
        return nan_unless_finite(now.domain.linear_minimizer(jnp.where(pulls == 0, -jnp.inf, lowest)), lowest)

    def update(self, state: tuple[Total, Array], now: Round, value: Array) -> tuple[Total, Array]:
        arm = now.decision.point
        return state[0].plus(arm * value), state[1] + (arm > 0)


class Thompson(Learner):
    """Thompson sampling: it draws a loss rate for each arm from its posterior, and pulls the arm with the least.

    The priors are uniform, so the posteriors are Beta distributions. A loss counts as 1 with the chance
    (loss - min_loss) / (max_loss - min_loss), and otherwise as 0. An adversary sees an independent draw.

    Domains: Simplex.

    Bound: none.

    Reference: Thompson (1933); Agrawal and Goyal (2012) for losses other than 0 and 1.

    >>> import oco_jax as oco
    >>> result = oco.sweep(oco.Game(oco.BernoulliExperts([0.2, 0.8])), Thompson(), horizon=1000)
    >>> bool(result["Thompson"]["regret"][0, -1] < 20)
    True
    """

    feedback: ClassVar[Any] = "values"

    def prepare(self, now: Round) -> Self:
        check_simplex(self, now)
        require(self, None, now, "min_loss", "max_loss")
        return self

    def init(self, now: Round) -> Array:
        return jnp.ones((2, now.dim), int)  # each arm's ones and zeros, with the prior's

    def decide(self, counts: Array, now: Round) -> Decision:
        def arm(number: int) -> Array:
            ones, zeros = gamma(random.fork(now.key, number), counts.astype(float))
            return now.domain.linear_minimizer(ones / zeros)  # the odds of the Beta draw ones / (ones + zeros)

        return Decision(arm(0), mean=arm(1))

    def update(self, counts: Array, now: Round, value: Array) -> Array:
        known = now.constants
        lost = random.bernoulli(now.key, jnp.clip(ratio(value - known.min_loss, known.max_loss - known.min_loss), 0, 1))
        return counts + (jnp.stack([lost, ~lost])[:, None] & (now.decision.point > 0))


def gamma(key: Array, shapes: Array) -> Array:
    """Gamma draws for shapes of at least 1, by Marsaglia and Tsang's (2000) rejection of cubed normal draws."""
    d = shapes - 1 / 3

    def attempt(state: tuple[Array, Array]) -> tuple[Array, Array]:
        number, found = state
        keys = jax.vmap(random.fork, (None, 0))(key, 2 * number + jnp.arange(2))
        z, level = random.normal(keys[0], d.shape), jnp.log(random.uniform(keys[1], d.shape))
        w = z / jnp.sqrt(9 * d)
        # The paper's z^2 / 2 + d (1 - v + ln v) for v = (1 + w)^3, without the terms that cancel when d is large.
        accepted = (w > -1) & (level < z**2 / 6 + d * (3 * (jnp.log1p(w) - w) - w**3))
        return number + 1, jnp.where((found == 0) & accepted, d * (1 + w) ** 3, found)

    def unfinished(state: tuple[Array, Array]) -> Array:
        return (state[0] < MAX_ATTEMPTS) & (state[1] == 0).any()

    return lax.while_loop(unfinished, attempt, (jnp.zeros((), jnp.int32), jnp.zeros_like(d)))[1]
