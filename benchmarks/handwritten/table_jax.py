"""A learner of each family as it is written by hand in JAX. Each returns the total loss of every setting.

A family is its first state and one round, `play(state, setting, t, row)`, with coordinates on the first axes.
"""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from benchmarks.handwritten.grid import EDGES, NODES
from benchmarks.timing import CORES, POOL


def adagrad(state: Any, step: Array, t: Array, row: Array) -> Any:
    (x, squares), a, y = state, row[:-1], row[-1]
    margin = y * (a @ x)
    g = -y * jax.nn.sigmoid(-margin) * a
    squares += g * g
    return (jnp.clip(x - step * g * lax.rsqrt(squares), -1, 1), squares), jax.nn.softplus(-margin)


def proximal(x: Array, step: Array, t: Array, row: Array) -> Any:
    error, step = row[:-1] @ x - row[-1], step * lax.rsqrt(t)
    y = x - step * error * row[:-1]
    return jnp.clip(y - jnp.clip(y, -0.01 * step, 0.01 * step), -1, 1), error**2 / 2 + 0.01 * abs(x).sum()


def newton(state: Any, gamma: Array, t: Array, row: Array) -> Any:
    (x, inverse), a = state, row[:-1]
    error = a @ x - row[-1]
    image = (inverse * a).sum(1) * error
    step = image / (1 + error * (a @ image))
    return (x - step / gamma, inverse - jnp.outer(step, image)), error**2 / 2


def frank_wolfe(x: Array, step: Array, t: Array, row: Array) -> Any:
    g, total = row
    slope = step * total + 2 * x
    vertex = jnp.where(jnp.arange(len(x)) == jnp.argmax(abs(slope)), -jnp.sign(slope), 0)
    return x + jnp.minimum(1, 2 * lax.rsqrt(t)) * (vertex - x), g @ x


def exp3(totals: Array, step: Array, t: Array, losses: Array) -> Any:
    weights = jnp.exp(-step * lax.rsqrt(t) * (totals - totals.min()))
    sums = jnp.cumsum(weights)
    arm = jnp.sum(sums < jax.random.uniform(jax.random.key(t.astype(int))) * sums[-1])
    return totals + (jnp.arange(len(totals)) == arm) * (losses[arm] * sums[-1] / weights[arm]), losses[arm]


def market(x: Array, step: Array, t: Array, relatives: Array) -> Any:
    wealth = x @ relatives
    weights = x * jnp.exp(step / wealth * relatives)
    return weights * (1 / weights.sum()), -jnp.log(wealth)


def ader(state: Any, smallest: Array, t: Array, row: Array) -> Any:
    (points, logits), g, rate = state, row[:-1], row[-1]
    losses, moved = points @ g, points - jnp.outer(smallest * 2.0 ** jnp.arange(len(points)), g)
    points = moved * jnp.minimum(1, lax.rsqrt((moved * moved).sum(1, keepdims=True)))
    return (points, logits - rate * losses), jax.nn.softmax(logits) @ losses


def paths(state: Any, step: Array, t: Array, row: Array) -> Any:
    """Each node gets the weight of its paths to the target, and their weighted cost."""
    costs, weights = row[0], jnp.exp(-step * lax.rsqrt(t) * row[1])
    mass, cost = [0.0] * (NODES - 1) + [1.0], [0.0] * NODES
    for edge, (tail, head) in reversed(list(enumerate(EDGES))):
        mass[tail] += weights[edge] * mass[head]
        cost[tail] += weights[edge] * (cost[head] + mass[head] * costs[edge])
    return state, cost[0] / mass[0]


def kernel(state: Any, step: Array, t: Array, row: Array) -> Any:
    (weights, squared), similarities, y = state, row[:-1], row[-1]
    prediction = weights @ similarities
    weight = jnp.where(y * prediction < 1, y * step * lax.rsqrt(t), 0)
    squared += weight * (2 * prediction + weight)
    scale = jnp.minimum(1, 5 * lax.rsqrt(squared))
    return (scale * weights.at[t.astype(int) - 1].set(weight), scale**2 * squared), jnp.maximum(1 - y * prediction, 0)


def with_similarities(rows: Array) -> Array:
    return jnp.column_stack([jnp.exp(-((rows[:, None, :-1] - rows[:, :-1]) ** 2).sum(-1) / 2), rows[:, -1]])


def with_totals(rows: Array) -> Array:
    return jnp.stack([rows, jnp.cumsum(rows, 0) - rows], 1)


def with_detours(rows: Array) -> Array:
    """What each edge adds to the shortest way from its tail so far."""
    totals, distances = with_totals(rows)[:, 1].T, [jnp.inf] * (NODES - 1) + [jnp.zeros(len(rows))]
    for edge, (tail, head) in reversed(list(enumerate(EDGES))):
        distances[tail] = jnp.minimum(distances[tail], totals[edge] + distances[head])
    detours = [totals[edge] + distances[head] - distances[tail] for edge, (tail, head) in enumerate(EDGES)]
    return jnp.stack([rows, jnp.stack(detours, 1)], 1)


def with_rate(rows: Array) -> Array:
    rate = (8 / len(rows)) ** 0.5 / (2 * jnp.linalg.norm(rows, axis=1).max())
    return jnp.column_stack([rows, jnp.full(len(rows), rate)])


# What all settings share is worked out before the loop.
SHARED = {kernel: with_similarities, frank_wolfe: with_totals, paths: with_detours, ader: with_rate}
PLACES = np.arange(1.0, 9)  # of Ader's base learners
STARTS = {
    market: lambda width: jnp.full(width, 1 / width, float),
    ader: lambda width: (jnp.zeros((len(PLACES), width - 1)), -jnp.log(PLACES * (PLACES + 1))),
    paths: lambda width: (),
    adagrad: lambda width: (jnp.zeros(width - 1), jnp.full(width - 1, 1e-30)),
    proximal: lambda width: jnp.zeros(width - 1),
    newton: lambda width: (jnp.zeros(width - 1), jnp.eye(width - 1)),
    frank_wolfe: lambda width: jnp.zeros(width),
    exp3: jnp.zeros,
    kernel: lambda width: (jnp.zeros(width - 1), jnp.zeros(())),
}


def over_settings(play: Any, batch_axis: int, unroll: int) -> Any:
    each = jax.vmap(play, (batch_axis, 0, None, None), (batch_axis, 0))

    @jax.jit
    def run(rows: Array, settings: Array) -> Array:
        def one(state: Any, round_: Any) -> Any:
            own, paid = each(state[0], settings, *round_)
            return (own, state[1] + paid), None

        rows = SHARED.get(play, jnp.asarray)(rows)
        start = jax.vmap(lambda _: STARTS[play](rows.shape[-1]), out_axes=batch_axis)(settings)
        rounds = jnp.arange(1.0, len(rows) + 1), rows
        return lax.scan(one, (start, jnp.zeros_like(settings)), rounds, unroll=unroll)[0][1]

    return run


def in_threads(peer: Any) -> Any:
    return lambda rows, x: np.concatenate(list(POOL.map(lambda part: np.asarray(peer(rows, part)), np.split(x, CORES))))


def versions(name: str, on_gpu: bool) -> Iterator[Any]:
    """The plain one first, and then every version worth trying."""
    yield over_settings(globals()[name], 0, 1)
    for batch_axis, unroll in ((0, 1), (0, 4), (-1, 1), (-1, 4)):
        peer = over_settings(globals()[name], batch_axis, unroll)
        yield peer if on_gpu else in_threads(peer)
