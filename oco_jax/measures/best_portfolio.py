"""The best constant rebalanced portfolio at each checkpoint, by Newton's method, with a certificate."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from oco_jax.core.numerics import Total, dot
from oco_jax.losses import LogWealth
from oco_jax.measures.history import History
from oco_jax.solvers import quadratic

TOLERANCE = 1e-10
MAX_PASSES = 200  # per checkpoint
MAX_ASSETS = 2000


class Model(NamedTuple):
    """The total loss around a portfolio u, in terms of the excess returns e = r / (r . u) - 1."""

    portfolio: Array
    loss: Array
    excess: Array  # sum of e, which along the simplex is minus the gradient
    hessian: Array  # sum of e e'
    gap: Array


class Search(NamedTuple):
    """A search through the checkpoints in order, which can pause after any pass over the rounds."""

    solved: Array  # how many checkpoints
    portfolios: Array
    gaps: Array
    model: Model  # the best so far at the current checkpoint
    corner: Array  # the minimiser of the last quadratic model, from which the next is found quickly
    length: Array  # of the next step towards it
    passes: Array
    stalls: Array

    @staticmethod
    def start(count: int, dim: int) -> "Search":
        zero, uniform = jnp.zeros((), int), jnp.full(dim, 1 / dim, float)
        model = Model(uniform, jnp.zeros(()), jnp.zeros(dim), jnp.zeros((dim, dim)), jnp.zeros(()))
        corner = jnp.zeros(dim).at[0].set(1)
        return Search(zero, jnp.tile(uniform, (count, 1)), jnp.zeros(count), model, corner, jnp.ones(()), zero, zero)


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


def _one_pass(history: History, t: Array, search: Search, max_passes: int) -> Search:
    solved, portfolios, gaps, model, corner, length, passes, stalls = search
    corner = quadratic.on_simplex(model.hessian, dot(model.hessian, model.portfolio) + model.excess, corner)
    # A checkpoint starts from the last one's answer, plus a trace of every asset in case new rounds ruin it.
    first = passes == 0
    point = jnp.where(first, model.portfolio + 2**-20 / len(corner), (1 - length) * model.portfolio + length * corner)
    trial = _model(history, t, point / point.sum())

    noise = 8 * jnp.finfo(point.dtype).eps * (abs(model.loss) + t)
    level = abs(trial.loss - model.loss) <= noise  # near the optimum only the gap still shows progress
    better = first | jnp.where(level, trial.gap < model.gap, trial.loss < model.loss)
    model = lax.cond(better, lambda: trial, lambda: model)
    passes, stalls = passes + 1, stalls + (level & ~better)
    going = (model.gap > TOLERANCE) & (passes < max_passes) & (stalls < 4)
    portfolios, gaps = portfolios.at[solved].set(model.portfolio), gaps.at[solved].set(model.gap)
    length = jnp.where(better, 1, length / 2)
    return Search(solved + ~going, portfolios, gaps, model, corner, length, passes * going, stalls * going)


def resume(
    search: Search, history: History, checkpoints: Array, rounds: Any = jnp.inf, max_passes: int = MAX_PASSES
) -> Search:
    """Search on until all checkpoints are solved, or the passes have visited this many rounds."""
    frozen = history.frozen()  # by the envelope theorem, the search adds nothing to a derivative

    def advance(state: tuple[Search, Array]) -> tuple[Search, Array]:
        t = checkpoints[state[0].solved]
        return _one_pass(frozen, t, state[0], max_passes), state[1] + t

    def unfinished(state: tuple[Search, Array]) -> Array:
        return (state[0].solved < len(checkpoints)) & (state[1] < rounds)

    return lax.while_loop(unfinished, advance, (search, jnp.zeros(())))[0]


def report(search: Search, history: History, checkpoints: Array) -> dict[str, Any]:
    """Each checkpoint's `best_loss` and `gap`, once the search is done."""

    def add(total: Total, losses: LogWealth, rounds: Array) -> Total:
        wealth = jnp.where(rounds[:, None] <= checkpoints, dot(losses.relatives, search.portfolios.T), 1)
        return total.plus(-jnp.log(wealth).sum(0))

    return {"best_loss": history.fold(add, Total.zeros(len(checkpoints))), "gap": search.gaps}
