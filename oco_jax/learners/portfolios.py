"""Learners for markets."""

import functools
import math
from typing import Annotated, Any, ClassVar, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
import pydantic
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core import random
from oco_jax.core.fields import NonNegative, Positive, Share
from oco_jax.core.numerics import dot, softmax
from oco_jax.core.roles import Learner, Round
from oco_jax.errors import InputError
from oco_jax.learners.checks import check_matrix_fits, require
from oco_jax.losses import LogWealth

MAX_NODES = 4096
SAMPLES = 4096
MAX_NUMBERS = 2**24


class Investor(Learner):
    def prepare(self, now: Round) -> Self:
        if not isinstance(now.any_loss, LogWealth):
            raise InputError(f"{type(self).__name__} plays on a market, not on {type(now.any_loss).__name__} losses")
        return self


def grown(log_wealth: Array, growth: Array) -> Array:
    """Logarithms of wealth, relative to the richest, cannot underflow for good."""
    grown = log_wealth + jnp.log(growth)
    return grown - jax.lax.stop_gradient(grown.max())


class BuyAndHold(Investor):
    """Spreads the wealth evenly in round 1, and never trades. It has no bound against rebalanced portfolios.

    Domains: a market.

    Bound: none.

    Reference: none.

    >>> import oco_jax as oco
    >>> round(float(jnp.exp(-oco.play(oco.Game(oco.OscillatingMarket()), BuyAndHold(), horizon=3).loss)), 4)
    1.5
    """

    feedback: ClassVar[Any] = "loss"

    def init(self, now: Round) -> Array:
        return jnp.zeros(now.dim)

    def decide(self, log_wealth: Array, now: Round) -> Array:
        return softmax(log_wealth)

    def update(self, log_wealth: Array, now: Round, loss: LogWealth) -> Array:
        return grown(log_wealth, loss.relatives)


class UniversalPortfolio(Investor):
    """Cover's universal portfolio: the mean of all rebalanced portfolios, each weighted by its wealth so far.

    The prior is uniform, and the mean runs over a number of `portfolios`, which `method` picks:

        method      assets  portfolios                                       default number
        quadrature  2       Gauss and Legendre's nodes; the default for two  T / 2 + 1, up to 4,096
        grid        2       evenly spaced with equal weights, as Cover's     21
        sampled     any     drawn uniformly, anew for each seed              4,096

    With m nodes, quadrature is exact while t < 2m, and then the regret of every run is at most ln(t + 1).
    No bound is drawn later, nor for the other methods.

    Domains: a market.

    Bound: ln(t + 1) for two assets, while the quadrature is exact.

    Reference: Cover (1991); Cover and Ordentlich (1996) for the bound.

    >>> import oco_jax as oco
    >>> run = oco.play(oco.Game(oco.OscillatingMarket()), UniversalPortfolio(), horizon=2)
    >>> round(float(jnp.exp(-run.loss)), 4)
    1.0833
    """

    portfolios: Annotated[int, pydantic.Field(ge=2, le=10**6)] | None = None
    method: Literal["quadrature", "grid", "sampled"] | None = None

    feedback: ClassVar[Any] = "loss"

    def prepare(self, now: Round) -> Self:
        method = self.method or ("quadrature" if now.dim == 2 else "sampled")
        if method != "sampled" and now.dim != 2:
            raise InputError(f"UniversalPortfolio's method {method!r} takes 2 assets, not {now.dim}; use 'sampled'")
        exact = max(now.horizon // 2 + 1, 2) if isinstance(now.horizon, int) else MAX_NODES
        count = self.portfolios or {"quadrature": min(exact, MAX_NODES), "grid": 21, "sampled": SAMPLES}[method]
        if count > (limit := 4 * MAX_NODES if method == "quadrature" else MAX_NUMBERS // now.dim):
            raise InputError(f"UniversalPortfolio is limited to {limit:,} portfolios here")
        return super().prepare(now).replace(portfolios=count, method=method)

    def init(self, now: Round) -> tuple[Array, Array]:
        assert self.portfolios is not None
        if self.method == "sampled":
            lengths = -jnp.log(random.uniform(now.key, (self.portfolios, now.dim)))
            return lengths / lengths.sum(1, keepdims=True), jnp.zeros(self.portfolios)
        shares, weights = _nodes(self.portfolios, self.method)
        return jnp.asarray(np.stack([shares, 1 - shares], 1), float), jnp.log(jnp.asarray(weights.copy(), float))

    def decide(self, state: tuple[Array, Array], now: Round) -> Array:
        held = dot(jnp.exp(state[1]), state[0])
        return held / held.sum()

    def update(self, state: tuple[Array, Array], now: Round, loss: LogWealth) -> tuple[Array, Array]:
        return state[0], grown(state[1], dot(state[0], loss.relatives))

    def bound(self, now: Round) -> ArrayLike:
        assert self.portfolios is not None
        exact = (now.t < 2 * self.portfolios) & (self.method == "quadrature")
        return jnp.where(exact, jnp.log1p(1.0 * now.t), math.nan)


@functools.lru_cache(16)
def _nodes(count: int, method: str) -> tuple[np.ndarray, np.ndarray]:
    from scipy.special import roots_legendre

    if method == "grid":
        return np.arange(count) / (count - 1), np.ones(count)
    nodes, weights = roots_legendre(count)
    return (1 + nodes) / 2, weights


class PortfolioONS(Investor):
    """The online Newton step for portfolios: x_{t+1} minimises x' A x / 2 - delta b . x on the simplex.

    It plays p_t, which is x_t mixed with a share `mixing` of the uniform portfolio. With q_s = r_s / (r_s . p_s),
    A is I plus the sum of the q q', and b is (1 + 1 / beta) times the sum of the q. Let m be a floor on a
    round's worst relative over its best. For delta = 1, no mixing and beta <= m, the regret of every run on
    n assets is at most beta / 2 + n ln(1 + t / m^2) / (2 beta). The default beta is m.

    The popular setting beta = 1, delta = 1/8 does well on some data sets, but can have linear regret.

    Domains: a market.

    Bound: m / 2 + n ln(1 + t / m^2) / (2m) by default, where m = 1 / (1 + s).

    Reference: Agarwal, Hazan, Kale and Schapire (2006), whose beta is smaller.

    >>> import oco_jax as oco
    >>> run = oco.play(oco.Game(oco.OscillatingMarket()), PortfolioONS(), horizon=100)
    >>> bool(run.regret < run.bound)
    True
    """

    beta: Positive | None = None
    delta: NonNegative = 1.0
    mixing: Share = 0.0

    def prepare(self, now: Round) -> Self:
        super().prepare(now)
        check_matrix_fits(self, now)
        require(self, "beta", now, "spread")
        return self

    def _floor_and_beta(self, now: Round) -> tuple[Any, Any]:
        floor = 1 / (1 + now.constants.spread)
        return floor, floor if self.beta is None else self.beta

    def init(self, now: Round) -> tuple[Array, Array, Array]:
        return now.domain.center(now.dim), jnp.eye(now.dim), jnp.zeros(now.dim)

    def decide(self, state: Any, now: Round) -> Array:
        return (1 - self.mixing) * state[0] + self.mixing / now.dim

    def update(self, state: Any, now: Round, gradient: Array) -> tuple[Array, Array, Array]:
        # On the simplex q . x = 1 + e . x, and the sums of the excess returns e do not cancel as q's do.
        excess, pull = -gradient - 1, self.delta * (1 + 1 / self._floor_and_beta(now)[1]) - 1
        x, matrix, total = state[0], state[1] + jnp.outer(excess, excess), state[2] + excess
        return now.domain.newton_step(x, dot(matrix, x) - pull * total, matrix), matrix, total

    def bound(self, now: Round) -> ArrayLike:
        floor, beta = self._floor_and_beta(now)
        proven = (self.delta == 1) & (self.mixing == 0) & (beta <= floor * (1 + 1e-15))
        return jnp.where(proven, (beta + now.dim * jnp.log1p(now.t / floor**2) / beta) / 2, math.nan)
