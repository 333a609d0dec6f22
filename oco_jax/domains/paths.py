"""The paths between two nodes of a graph, and their mixtures."""

import math
import reprlib
from collections.abc import Hashable
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
import pydantic
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core import random
from oco_jax.core.axes import Axis
from oco_jax.core.fields import is_traced
from oco_jax.core.numerics import dot, nan_unless_finite, rounding
from oco_jax.core.roles import InnerBall
from oco_jax.data import Data
from oco_jax.data.graph import Graph, GridGraph, as_node, can_name_a_node
from oco_jax.data.graph_sources import load_graph
from oco_jax.domains.mixtures import Mixtures
from oco_jax.domains.points import as_point
from oco_jax.domains.routes import Routes, routes_of
from oco_jax.errors import InputError
from oco_jax.solvers import flows
from oco_jax.solvers.dag import MAX_DEPTH, Dag
from oco_jax.solvers.network import min_by, take
from oco_jax.solvers.proximal import by_prox

Hops = Annotated[int, pydantic.Field(ge=1, le=MAX_DEPTH)]


class Paths(Mixtures):
    """The mixtures of the paths from `source` to `target`, where a path is 1 on its edges and 0 elsewhere.

    `graph` is a networkx graph, a `GridGraph`, a table of edges, or a TNTP, DIMACS or GraphML file.
    `directed=False` opens every edge both ways. A graph with cycles serves only learners that ask for
    shortest paths under costs of 0 or more, such as FTPL and FTL. `hops` makes any graph acyclic, with a
    copy of each edge for every step at which a walk of at most that many edges can take it.

    >>> paths = Paths([("s", "a"), ("a", "t"), ("s", "t")], "s", "t")
    >>> paths.route(paths.linear_minimizer([1.0, 1.0, 3.0]))
    ['s', 'a', 't']
    >>> [round(x, 4) for x in paths.project([1.0, 1.0, 1.0]).tolist()]
    [0.6667, 0.6667, 0.3333]
    """

    graph: Data
    source: Any = None
    target: Any = None
    hops: Hops | None = None
    directed: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, settle in (("graph", _as_graph), ("source", _as_end), ("target", _as_end)):
            value = getattr(self, name)
            if isinstance(value, Axis):
                self._hold(name, Axis(tuple(map(settle, value.values)), value.name, static=True), static=False)
            else:
                self._hold(name, settle(value), static=not isinstance(value, GridGraph))
        if not jax.tree.leaves(self):  # with axes, a sweep builds it again for each value
            self.check(self.dim)

    @property
    def routes(self) -> Routes:
        if jax.tree.leaves(self):
            raise InputError("these Paths have an axis, so they stand for several graphs; build one of them")
        graph, source, target = self.graph, self.source, self.target
        if isinstance(graph, GridGraph):
            graph = graph.graph
            source, target = (graph.nodes[n] if x is None else x for x, n in ((source, 0), (target, graph.heads[-1])))
        if source is None or target is None:
            raise InputError(f"`{'source' if source is None else 'target'}` is missing; name a node of {graph.origin}")
        return routes_of(graph, source, target, self.hops, self.directed)

    @property
    def dim(self) -> int:
        return self.routes.dim

    @property
    def acyclic(self) -> bool:
        return isinstance(self.routes.network, Dag)

    @property
    def edges(self) -> tuple[tuple[Any, Any], ...]:
        """The two nodes of each coordinate's edge."""
        return self.routes.edges

    def per_edge(self, x: ArrayLike) -> np.ndarray:
        """Points with a coordinate for each of the graph's own edges: the sum over its copies under `hops`."""
        x, routes = np.asarray(x), self.routes
        self.check(x.shape[-1] if x.ndim else 1)
        sums = np.zeros((*x.shape[:-1], len(routes.graph.tails)))
        np.add.at(sums.T, routes.edge_numbers, x.T)
        return sums

    def route(self, x: ArrayLike) -> list[Any]:
        """The nodes of a single path, in order."""
        x, routes = np.asarray(as_point(x)), self.routes
        self.check(len(x))
        arcs = routes.network.fewest_arcs(x[routes.coordinates] > 0.5)
        if not arcs or not np.allclose(x, np.bincount(routes.coordinates[arcs], minlength=len(x)), atol=1e-4):
            raise InputError("the point is not a single path; `per_edge` gives a mixture's share of each edge")
        return [routes.graph.nodes[n] for n in (routes.start, *routes.arcs.arrivals[arcs])]

    def _dag(self, need: str) -> Dag:
        network = self.routes.network
        if not isinstance(network, Dag):
            raise InputError(f"{need} needs an acyclic graph, and {self.routes.graph.origin} has cycles; {self._cure}")
        return network

    @property
    def _cure(self) -> str:
        fewest = self.routes.fewest_hops
        return f"give `hops`, the most edges on a path ({fewest} or more), to play on its layered expansion"

    def check(self, dim: int) -> None:
        if dim != self.dim:
            hint = "; give `hops` to the ShortestPath, whose costs then fit" * (self.hops is not None)
            raise InputError(f"Paths has {self.dim} coordinates, but the dimension is {dim}{hint}")

    def check_any_direction(self) -> None:
        self._dag("a shortest path under costs that may be negative")

    def check_costs(self, costs: ArrayLike) -> None:
        """Refuse costs, one per coordinate, under which there may be a negative cycle."""
        if not self.acyclic and (wrong := np.flatnonzero((np.asarray(costs) < 0) & self.routes.used)).size:
            raise InputError(
                f"the edge {self.edges[wrong[0]]} has a negative cost, {np.asarray(costs)[wrong[0]]:g}, "
                f"and {self.routes.graph.origin} has cycles; {self._cure}"
            )

    def linear_minimizer(self, g: ArrayLike) -> Array:
        """A shortest path. On a graph with cycles, a negative cost is refused, or gives NaN if it is traced."""
        g, routes = as_point(g), self.routes
        costs = routes.on_arcs(g)
        if not is_traced(g):
            self.check_costs(g)
        return routes.on_coordinates(routes.network.shortest_path(costs))

    def extent(self, g: Array) -> tuple[Array, Array]:
        return self._least(g), -self._least(-g)

    def _least(self, g: Array) -> Array:
        if self.acyclic:
            return dot(g, self.linear_minimizer(g))
        # The exact value is NP-hard, but a path leaves each node at most once.
        network, positive = self.routes.network, jnp.maximum(g, 0)
        refunds = jnp.minimum(min_by(network.tails, self.routes.on_arcs(g), network.nodes), 0)
        return dot(positive, self.linear_minimizer(positive)) + refunds.sum()

    def project(self, y: ArrayLike) -> Array:
        y, routes = as_point(y), self.routes
        flow = flows.nearest_flow(self._dag("a projection"), routes.on_arcs(y))
        return nan_unless_finite(routes.on_coordinates(flow), y)

    def newton_step(self, x: Array, gradient: Array, matrix: Array) -> Array:
        return by_prox(self, x, gradient, matrix)

    def center(self, dim: int) -> Array:
        """The mean of all paths, or on a graph with cycles a path with the fewest edges."""
        center = np.bincount(self.routes.coordinates, self.routes.network.center, self.dim)
        return jnp.asarray(center, float)

    def diameter(self, dim: int) -> ArrayLike:
        return math.sqrt(self.routes.network.squared_diameter)

    def reach(self, dim: int) -> ArrayLike:
        return math.sqrt(self.routes.network.squared_reach)

    def size(self, dim: int) -> Array:
        return jnp.asarray(math.sqrt(self.routes.network.longest), float)

    def bounding_box(self, dim: int) -> tuple[Array, Array]:
        return jnp.zeros(self.dim), jnp.asarray(self.routes.used.astype(float), float)

    def contains(self, x: ArrayLike) -> Array:
        """On a graph with cycles it knows only single paths, since their mixtures are NP-hard to tell."""
        x, routes = as_point(x), self.routes
        if not isinstance(routes.network, Dag):
            return jnp.all(abs(x - self.linear_minimizer(jnp.where(x > 0.5, 0.0, 1.0))) <= rounding(x))
        balanced = abs(flows.imbalance(routes.network, routes.on_arcs(x))) <= rounding(x)
        return balanced.all() & jnp.all(jnp.where(routes.used, x, -abs(x)) >= -8 * jnp.finfo(x.dtype).eps)

    def sample_vertex(self, x: Array, key: Array) -> Array:
        """At each node the arcs race, with exponential times at the rates of their flows."""
        dag, flow = self._dag("drawing a path"), self.routes.on_arcs(jax.lax.stop_gradient(x))
        lateness = jnp.maximum(flow, 0) / jnp.log(random.uniform(key, dag.arcs)).astype(x.dtype)  # -1 / time
        first = lateness <= take(min_by(dag.tails, lateness, dag.nodes), dag.tails)
        return nan_unless_finite(self.routes.on_coordinates(dag.walk(first, x.dtype)), x)

    def inner_ball(self, dim: int) -> InnerBall:
        dag, routes = self._dag("exploring around a point"), self.routes
        freedom = dag.arcs - dag.nodes + 1

        def along(direction: Array) -> Array:
            return routes.on_coordinates(flows.circulation(dag, routes.on_arcs(direction), jnp.ones(dag.arcs, bool)))

        return InnerBall(float(dag.center.min()) if freedom else 0.0, freedom, along)

    def log_vertices(self, dim: int) -> ArrayLike:
        count = self._dag("weight pushing").counts[0]
        doublings = max(count.bit_length() - 53, 0)  # the count itself may be too large for a float
        return jnp.log(float(count >> doublings)) + doublings * math.log(2)

    def behind(self, totals: Array) -> Array:
        return self.routes.on_coordinates(self._dag("weight pushing").behind(self.routes.on_arcs(totals)))

    def softmax(self, scores: Array) -> Array:
        return self.routes.on_coordinates(self._dag("weight pushing").softmax(self.routes.on_arcs(scores)))


def _as_graph(source: Any) -> Graph | GridGraph:
    return source if isinstance(source, GridGraph) else load_graph(source)


def _as_end(node: Any) -> Hashable:
    if not can_name_a_node(node := as_node(node)):
        raise InputError(f"source and target must each name a node, and {reprlib.repr(node)} cannot")
    return node
