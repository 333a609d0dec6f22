"""Dynamic programming over the paths of an acyclic network, one layer of nodes at a time.

Both engines copy an array that a loop carries and writes into. So a pass carries only one layer's values,
and reads them at indices that all games share.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from oco_jax.core.numerics import nan_unless_finite
from oco_jax.errors import InputError
from oco_jax.solvers.network import Network, min_by, sum_by, take

MAX_DEPTH = 10_000
MAX_LINKS = 2**25
MAX_PAIRED_NODES = 4096  # the exact diameter takes a number for each pair of nodes


def _ranks(groups: np.ndarray) -> np.ndarray:
    """Each item's number within its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def _log_sum_by(places: Array, logs: Array, count: int) -> Array:
    top = -min_by(places, -lax.stop_gradient(logs), count)
    return top + jnp.log(sum_by(places, jnp.exp(logs - take(top, places)), count))


class Dag(Network):
    """`depths` has the most arcs from the source to each node, and never falls.

    A node also has a seat in every layer that an arc to it skips. Links join the seats of successive layers:
    an arc, or a wait that changes nothing. Links that pad a layer join a spare seat to itself.
    """

    def __init__(self, tails: np.ndarray, heads: np.ndarray, depths: np.ndarray) -> None:
        super().__init__(tails, heads)
        self.longest, first = int(depths[-1]), depths.copy()
        np.minimum.at(first, heads, depths[tails] + 1)
        stays = depths - first + 1
        self._check_size(self.arcs + int(stays.sum()) - self.nodes)
        owners, starts = np.repeat(np.arange(self.nodes), stays), np.cumsum(stays) - stays
        layers = first[owners] + _ranks(owners)
        seats, own = _ranks(layers), starts + stays - 1
        waiting = np.flatnonzero(layers < depths[owners])
        left = np.concatenate([own[tails], waiting])
        right = np.concatenate([starts[heads] + depths[tails] + 1 - first[heads], waiting + 1])
        slots = _ranks(layers[left])
        self._check_size(self.longest * (int(slots.max()) + 1))

        def table(values: np.ndarray, padding: int) -> np.ndarray:
            cells = np.full((self.longest, slots.max() + 1), padding, np.int32)
            cells[layers[left], slots] = values
            return cells

        self.width = int(seats.max()) + 2
        self.link_ends = table(seats[left], self.width - 1), table(seats[right], self.width - 1)
        self.link_arcs = table(np.minimum(np.arange(len(left)), self.arcs), self.arcs)
        self.arc_links = (layers[left] * self.link_arcs.shape[1] + slots)[: self.arcs].astype(np.int32)
        self.places = (depths * self.width + seats[own]).astype(np.int32)

    def _check_size(self, links: int) -> None:
        if self.longest > MAX_DEPTH:
            raise InputError(f"a path has {self.longest:,} edges, and the limit is {MAX_DEPTH:,}")
        if links > MAX_LINKS:
            raise InputError(f"the longest path times the widest cut is over the limit of {MAX_LINKS:,} edges")

    def _in_order(self, values: np.ndarray) -> list[tuple[int, int, Any]]:
        """Each arc's ends and value, after those of all arcs that lead to it."""
        order = np.argsort(self.tails, kind="stable")
        return list(zip(self.tails[order].tolist(), self.heads[order].tolist(), values[order].tolist(), strict=True))

    @functools.cached_property
    def counts(self) -> list[int]:
        """The exact number of paths from each node to the target."""
        counts = [0] * self.target + [1]
        for tail, head, _ in reversed(self._in_order(self.tails)):
            counts[tail] += counts[head]
        return counts

    @functools.cached_property
    def center(self) -> np.ndarray:
        """The mean path. Plain floats give it the same bits on every machine."""
        center, mass = np.zeros(self.arcs), [1.0] + [0.0] * self.target
        for tail, head, arc in self._in_order(np.arange(self.arcs)):
            center[arc] = flow = mass[tail] * (self.counts[head] / self.counts[tail])
            mass[head] += flow
        return center

    @functools.cached_property
    def squared_reach(self) -> float:
        """For a path v, |v - c|^2 = v . (1 - 2 c) + |c|^2, so the furthest is a longest path."""
        longest = [-math.inf] * self.target + [0.0]
        for tail, head, gain in reversed(self._in_order(1 - 2 * self.center)):
            longest[tail] = max(longest[tail], gain + longest[head])
        return max(longest[0] + math.fsum(self.center * self.center), 0.0)

    @functools.cached_property
    def squared_diameter(self) -> float:
        """The most arcs that lie on just one of two paths. Of two walkers, the one who lags moves next."""
        if self.nodes > MAX_PAIRED_NODES:
            return super().squared_diameter
        apart = np.zeros((self.nodes, self.nodes), np.int16)
        for node in reversed(range(self.target)):
            nexts, ways = np.unique(self.heads[self.tails == node], return_counts=True)
            apart[node, node + 1 :] = apart[node + 1 :, node] = 1 + apart[nexts, node + 1 :].max(0)
            apart[node, node] = (apart[np.ix_(nexts, nexts)] + 2 - 2 * np.diag(ways == 1)).max()
        return int(apart[0, 0])

    def _pass(self, weights: Array, extend: Any, gather: Callable[..., Array], unit: float, backwards: bool) -> Array:
        """Each node's total over its paths to the target, or from the source. `unit` is an empty path's value."""

        def step(known: Array, layer: Any) -> tuple[Array, Array]:
            ends, arcs = layer
            near, far = ends[::-1] if backwards else ends
            found = gather(far, extend(take(weights, arcs, unit), take(known, near)), self.width)
            return found, found if backwards else known

        start = jnp.full(self.width, unit, weights.dtype)
        values = lax.scan(step, start, (self.link_ends, self.link_arcs), reverse=backwards)[1]
        return take(values.ravel(), self.places, unit)

    @functools.partial(jax.jit, static_argnums=0)
    def distances(self, costs: Array) -> Array:
        """From each node to the target. They have no derivative."""
        return self._pass(lax.stop_gradient(costs), jnp.add, min_by, 0.0, backwards=True)

    def behind(self, costs: Array) -> Array:
        """What each arc adds to the shortest way from its tail. Every node has an arc that adds exactly 0."""
        distances = self.distances(costs)
        return (costs + take(distances, self.heads)) - take(distances, self.tails)

    @functools.partial(jax.jit, static_argnums=0)
    def shortest_path(self, costs: Array) -> Array:
        # The test stays in the loop. Outside it XLA may compute the costs again, round them otherwise, and find no tie.
        def step(known: Array, layer: Any) -> tuple[Array, Array]:
            (tails, heads), arcs = layer
            lengths = take(lax.stop_gradient(costs), arcs, 0.0) + take(known, heads)
            found = min_by(tails, lengths, self.width)
            return found, lengths <= take(found, tails)

        shortest = lax.scan(step, jnp.zeros(self.width, costs.dtype), (self.link_ends, self.link_arcs), reverse=True)[1]
        return nan_unless_finite(self.walk(take(shortest.ravel(), self.arc_links), costs.dtype), costs)

    def spread(self, shares: Array) -> Array:
        """The unit flow that leaves each node in these shares."""
        return take(self._pass(shares, jnp.multiply, sum_by, 1.0, backwards=False), self.tails) * shares

    @functools.partial(jax.jit, static_argnums=0)
    def softmax(self, scores: Array) -> Array:
        """Weight pushing. No score is above 0, and every node has an arc whose score is 0."""
        # A node's total weight is then from 1 to its number of paths, so few paths need no logarithms.
        if self.counts[0].bit_length() <= jnp.finfo(scores.dtype).maxexp // 2:
            weights = jnp.exp(scores)
            before, after = (self._pass(weights, jnp.multiply, sum_by, 1.0, backwards=x) for x in (False, True))
            return take(before, self.tails) * weights * take(after, self.heads) * (1 / after[0])
        logs = self._pass(scores, jnp.add, _log_sum_by, 0.0, backwards=True)
        return self.spread(self.shares(jnp.exp(scores + take(logs, self.heads) - take(logs, self.tails))))

    def shares(self, weights: Array) -> Array:
        """Each arc's part of the weight that leaves its tail."""
        totals = sum_by(self.tails, weights, self.nodes)
        return weights / take(jnp.where(totals == 0, 1, totals), self.tails)
