"""The best constant rebalanced portfolio at each checkpoint, by Newton's method, with a certificate."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from oco_jax.core.numerics import Total, dot
from oco_jax.losses import LogWealth
from oco_jax.measures.history import History
from oco_jax.solvers import quadratic

TOLERANCE = 1e-10
MAX_PASSES = 200
MAX_ASSETS = 2000


class Model(NamedTuple):
    """The total loss around a portfolio u, in terms of the excess returns e = r / (r . u) - 1."""

    portfolio: Array
    loss: Array
    excess: Array  # sum of e, which along the simplex is minus the gradient
    hessian: Array  # sum of e e'
    gap: Array


def _model(history: History, t: Array, portfolio: Array) -> Model:
    def add(sums: Any, losses: LogWealth, rounds: Array) -> Any:
        wealth = dot(losses.relatives, portfolio)[:, None]
        played = rounds[:, None] <= t
        excess = jnp.where(played, (losses.relatives - wealth) / wealth, 0)
        loss = -jnp.sum(jnp.where(played, jnp.log(wealth), 0))
        return sums[0].plus(loss), sums[1].plus(excess.sum(0)), sums[2] + dot(excess.T, excess)

    dim = len(portfolio)
    loss, excess, hessian = history.fold(add, (Total.zeros(), Total.zeros(dim), jnp.zeros((dim, dim))), t)
    # By Jensen's inequality, no portfolio gains more than t ln(max_i mean of r_i / (r . u)) over u.
    gap = t * jnp.log1p(jnp.maximum(excess.value.max(), 0) / t)
    return Model(portfolio, loss.value, excess.value, hessian, gap)


def _solve(history: History, t: Array, portfolio: Array, corner: Array, passes: int) -> tuple[Model, Array]:
    """`corner` is the last quadratic model's minimiser, from which the next one is found quickly."""
    eps = jnp.finfo(portfolio.dtype).eps

    def improve(state: Any) -> Any:
        model, corner, length, count, stalls = state
        corner = quadratic.on_simplex(model.hessian, dot(model.hessian, model.portfolio) + model.excess, corner)
        point = (1 - length) * model.portfolio + length * corner
        trial = _model(history, t, point / point.sum())
        noise = 8 * eps * (abs(model.loss) + t)  # near the optimum only the gap still shows progress
        better = (trial.loss < model.loss - noise) | (trial.loss <= model.loss + noise) & (trial.gap < model.gap)
        stalled = ~better & (trial.loss <= model.loss + noise)
        model = lax.cond(better | (count == 0), lambda: trial, lambda: model)
        return model, corner, jnp.where(better | (count == 0), 1, length / 2), count + 1, stalls + stalled

    def unfinished(state: Any) -> Array:
        return (state[0].gap > TOLERANCE) & (state[3] < passes) & (state[4] < 4)

    # The first pass takes a step of length 0, so that the model is traced and compiled once.
    dim, never = len(portfolio), jnp.asarray(jnp.inf, portfolio.dtype)
    blank = Model(portfolio, never, jnp.zeros(dim), jnp.zeros((dim, dim)), never)
    model, corner, *_ = lax.while_loop(unfinished, improve, (blank, corner, jnp.zeros(()), 0, 0))
    return model, corner


def best_portfolios(history: History, checkpoints: Array, dim: int, passes: int = MAX_PASSES) -> dict[str, Any]:
    """Each checkpoint's `best_loss` and `gap`, after at most `passes` passes over its rounds."""
    frozen = history.frozen()  # by the envelope theorem, the search adds nothing to a derivative

    def warm_start(state: Any, t: Array) -> Any:
        # A trace of every asset keeps the loss finite when a new round ruins the old favourites.
        model, corner = _solve(frozen, t, state[0] * (1 - 2**-20) + 2**-20 / dim, state[1], passes)
        return (model.portfolio, corner), (model.portfolio, model.gap)

    first = jnp.full(dim, 1 / dim, float), jnp.zeros(dim).at[0].set(1)
    portfolios, gaps = lax.scan(warm_start, first, checkpoints)[1]

    def add(total: Total, losses: LogWealth, rounds: Array) -> Total:
        wealth = jnp.where(rounds[:, None] <= checkpoints, dot(losses.relatives, portfolios.T), 1)
        return total.plus(-jnp.log(wealth).sum(0))

    return {"best_loss": history.fold(add, Total.zeros(len(checkpoints))), "gap": gaps}
