"""Online shortest paths: every edge of a graph has a new cost in each round."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from oco_jax.core import random
from oco_jax.core.axes import Axis, values_of
from oco_jax.core.fields import RealOrVector, Share, check_length, is_traced
from oco_jax.core.roles import Constants, Domain, Environment, Loss
from oco_jax.data import Data
from oco_jax.data.graph import GridGraph
from oco_jax.data.graph_sources import load_graph
from oco_jax.domains.paths import Hops, Paths
from oco_jax.environments.recorded import Recorded
from oco_jax.environments.synthetic import linear_constants, only
from oco_jax.errors import InputError
from oco_jax.losses import Linear
from oco_jax.solvers.network import take

DEFAULT_NOISE = 0.5


class ShortestPath(Recorded):
    """A path from `source` to `target` pays the sum of its edges' costs. The domain is the graph's `Paths`.

    `costs` is a table with a row per round and a column per edge. Without it, each cost is drawn anew as
    its mean times a factor that is uniform within `noise` (default 0.5) of 1. The means are the graph's
    weights, or its attribute named `weight`, or `means`. Under `hops`, an edge's copies share its cost.

    >>> import oco_jax as oco
    >>> roads = [("s", "a", 1), ("a", "t", 1), ("s", "t", 3)]
    >>> float(oco.play(oco.Game(ShortestPath(roads, "s", "t", noise=0)), oco.FTL(), horizon=10).regret)
    0.5
    """

    graph: Data
    source: Any = None
    target: Any = None
    costs: Data = None
    hops: Hops | None = dataclasses.field(default=None, kw_only=True)
    directed: bool | None = dataclasses.field(default=None, kw_only=True)
    noise: Share | None = dataclasses.field(default=None, kw_only=True)
    weight: str | None = dataclasses.field(default=None, kw_only=True)
    means: RealOrVector | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.settle_options()
        graphs = [
            x if isinstance(x, GridGraph) else load_graph(x, self.decimal, self.encoding) for x in values_of(self.graph)
        ]
        graph = dataclasses.replace(self.graph, values=tuple(graphs)) if isinstance(self.graph, Axis) else graphs[0]
        self._hold("graph", graph, static=False)
        # The natural domain has these axes too, and only axes with one name move together.
        paths = jax.tree.map_with_path(
            lambda keys, axis: dataclasses.replace(axis, name=axis.name or keys[-1].name), self.natural_domain()
        )
        for name in paths._rules:
            self._hold(name, getattr(paths, name), static=name in paths._static)
        self._check_options()
        if self.costs is not None:
            self.load("costs")
        if not jax.tree.leaves(paths):
            self._check_costs(paths)

    def _check_options(self) -> None:
        given = [name for name in ("costs", "means", "weight", "noise") if getattr(self, name) is not None]
        if len(given) > 1 and (given[0] == "costs" or given[1] == "weight"):
            raise InputError(f"ShortestPath takes `{given[0]}` or `{given[1]}`, not both")
        if self.costs is None and (self.order != "file" or self.columns is not None or self.header is not None):
            raise InputError("ShortestPath: `order`, `columns` and `header` are about `costs`, which is missing")

    def _check_costs(self, paths: Paths) -> None:
        graph, edges = paths.routes.graph, len(paths.routes.graph.tails)
        check_length("ShortestPath", "means", self.means, edges)
        if self.costs is None:
            options = [(x, name) for x in values_of(self.means) for name in values_of(self.weight)]
            costs = [graph.weights(name) if means is None else means for means, name in options]
        elif (width := self.costs.values.shape[1]) != edges:
            raise InputError(f"{self.costs.origin} has {width} columns of costs, but {graph.origin} has {edges} edges")
        else:
            costs = [] if is_traced(self.costs) else [self.costs.values.min(axis=0)]
        for least in [] if is_traced(costs) else costs:
            paths.check_costs(np.broadcast_to(least, edges)[paths.routes.edge_numbers])

    def natural_domain(self) -> Paths:
        return Paths(self.graph, self.source, self.target, self.hops, self.directed)

    def check(self, domain: Domain) -> None:
        if isinstance(domain, Paths) and domain.edges != self.natural_domain().edges:
            raise InputError("the edges of the game's Paths are not those of its ShortestPath, in the same order")

    @property
    def dim(self) -> int:
        return self.natural_domain().dim

    @property
    def rounds(self) -> int:
        return self.costs.values.shape[0]

    @property
    def coordinate_names(self) -> list[str] | None:
        return super().coordinate_names if self.hops is None else None  # an edge has a coordinate for each hop

    def _on_coordinates(self, costs: Array) -> Array:
        return costs if self.hops is None else take(costs, self.natural_domain().routes.edge_numbers.astype(np.int32))

    def _means_and_sways(self) -> tuple[Array, Array]:
        graph = self.natural_domain().routes.graph
        means = graph.weights(self.weight).copy() if self.means is None else self.means  # JAX caches an array's type
        means = jnp.broadcast_to(jnp.asarray(means, float), len(graph.tails))
        return means, abs(means) * (DEFAULT_NOISE if self.noise is None else self.noise)

    def loss_in(self, row: Array) -> Linear:
        return Linear(self._on_coordinates(jnp.asarray(self.costs.values)[row]))

    def draw(self, chance: Any, t: Array, key: Array) -> tuple[Any, Loss]:
        if self.costs is not None:
            return super().draw(chance, t, key)
        means, sways = self._means_and_sways()
        return chance, Linear(self._on_coordinates(means + sways * (2 * random.uniform(key, len(means)) - 1)))

    @property
    def random(self) -> bool:
        return self.costs is None or self.order != "file" or type(self).draw is not ShortestPath.draw

    @property
    def independent(self) -> bool:
        return self.costs is None or super().independent

    def horizon(self, asked: int | None) -> int:
        return (Environment if self.costs is None else Recorded).horizon(self, asked)

    def constants(self, domain: Domain) -> Constants:
        if self.costs is not None:
            return super().constants(domain)
        means, sways = map(self._on_coordinates, self._means_and_sways())
        return linear_constants(means - sways, means + sways, domain, self.dim)

    def risk(self) -> Loss:
        if self.costs is not None:
            return super().risk()
        return only(Linear(self._on_coordinates(self._means_and_sways()[0])))
