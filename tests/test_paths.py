"""Online shortest paths, against enumerated paths, networkx and cvxpy."""

import itertools
import json
import math

import cvxpy as cp
import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oco_jax as oco
from oco_jax import config
from oco_jax.data.summary import reading_lines
from oco_jax.engine.result import described
from oco_jax.engine.sweep import Sweep
from tests.fused import harness
from tests.support import compiles, each_engine, node

pytestmark = pytest.mark.usefixtures("unoptimised")

# Out of order, with parallel edges and edges that skip layers. The last six lie on no path, and hold cycles.
DAG = [tuple(x) for x in ["ct", "sa", "ab", "sb", "bc", "ac", "ac", "st", "bd", "dt", "cd", "at"]]
DAG += [tuple(x) for x in ["bx", "xy", "yx", "zc", "ts", "aa"]]
CYCLIC = [tuple(x) for x in ["ab", "ba", "bc", "cb", "ca", "sa", "sb", "cd", "dc", "dc", "ad", "dt", "ct", "bx", "as"]]
TRIANGLE = [("s", "a", 1.5), ("a", "t", 2.0), ("s", "t", 4.25)]


def all_paths(edges, kind=nx.MultiDiGraph):
    """A row for each simple path from s to t."""
    graph = kind([(*edge, number, {}) for number, edge in enumerate(edges)])
    paths = nx.all_simple_edge_paths(graph, "s", "t")
    return np.array([np.bincount([key for *_, key in path], minlength=len(edges)) for path in paths], float)


def all_walks(edges, hops, at="s"):
    """The edge numbers of each walk to t that does not come back to s."""
    if at == "t":
        return [[]]
    steps = [(n, head) for n, (tail, head) in enumerate(edges) if tail == at and head != "s" and hops]
    return [[n, *rest] for n, head in steps for rest in all_walks(edges, hops - 1, head)]


def in_lanes(engine, function, *arguments):
    if engine == "fused":
        return harness.fused(function, *arguments)
    return jax.tree.map(np.asarray, jax.jit(jax.vmap(function))(*arguments))


def among(points, vertices):
    return (points[:, None] == vertices).all(-1).any(-1)


def edges_and_weights(graph, source="s", target="t", **options):
    environment = oco.ShortestPath(graph, source, target, **options)
    routes = environment.natural_domain().routes
    return [(*edge, x) for edge, x in zip(routes.edges, routes.graph.weights(environment.weight), strict=True)]


@each_engine
@pytest.mark.parametrize(
    ("edges", "kind"),
    [(DAG, nx.MultiDiGraph), (CYCLIC, nx.MultiDiGraph), (CYCLIC, nx.MultiGraph)],
    ids=["acyclic", "cyclic", "undirected"],
)
def test_shortest_paths_and_extents_match_enumeration(edges, kind, engine):
    paths, vertices = oco.Paths(edges, "s", "t", directed=kind is nx.MultiDiGraph), all_paths(edges, kind)
    rng = np.random.default_rng(0)
    # Mostly zeros, for ties and free cycles. Tiny costs vanish in a float32 sum, which makes more ties.
    costs = rng.choice([0, 0, 0, 1e-9, 1, 2, 3.5], (400, len(edges))).astype(np.float32)
    costs[0], costs[300:] = 0, rng.integers(-3, 9, (100, len(edges)))
    costs[1, 5] = np.nan
    found, (low, high) = in_lanes(engine, lambda g: (paths.linear_minimizer(g), paths.extent(g)), costs)
    assert np.isnan(found[1]).any()
    found, low, high, costs = (np.delete(x, 1, 0) for x in (found, low, high, costs))
    totals, answered = costs @ vertices.T, ~np.isnan(found).any(1)
    assert answered[(costs >= 0).all(1) | paths.acyclic].all()
    assert not answered[(costs[:, vertices.any(0)] < 0).any(1) & (not paths.acyclic)].any()
    assert among(found[answered], vertices).all()
    assert_allclose((found * costs).sum(1)[answered], totals.min(1)[answered], rtol=1e-6)
    assert_allclose(low[answered], totals.min(1)[answered], rtol=1e-6)
    assert (low <= totals.min(1) + 1e-5).all()
    assert (high >= totals.max(1) - 1e-5).all()


@pytest.mark.parametrize("seed", range(12))
def test_sizes_match_enumeration(seed, x64):
    rng = np.random.default_rng(seed)
    pairs = [*np.sort(rng.integers(0, 7, (seed + 1, 2))), *itertools.pairwise(range(7))]
    edges = [("sabcdet"[a], "sabcdet"[b]) for a, b in pairs]
    for graph in (edges, [*edges, ("d", "b")]):
        paths, vertices = oco.Paths(graph, "s", "t"), all_paths(graph)
        center = np.asarray(paths.center(paths.dim))
        reach = np.linalg.norm(vertices - center, axis=1).max()
        diameter = np.linalg.norm(vertices[:, None] - vertices, axis=-1).max()
        assert paths.acyclic == (graph is edges)
        assert paths.size(paths.dim) >= np.linalg.norm(vertices, axis=1).max()
        if paths.acyclic:
            assert_allclose(center, vertices.mean(0), atol=1e-15)
            assert (paths.reach(paths.dim), paths.diameter(paths.dim)) == pytest.approx((reach, diameter))
            assert float(paths.log_vertices(paths.dim)) == pytest.approx(math.log(len(vertices)))
        else:
            assert among(center[None], vertices).all()
            assert center.sum() == vertices.sum(1).min()
            assert reach <= paths.reach(paths.dim) <= paths.diameter(paths.dim) <= math.sqrt(12)
            assert diameter <= paths.diameter(paths.dim)


@each_engine
def test_projection_matches_cvxpy(engine, precision):
    paths, vertices, rng = oco.Paths(DAG, "s", "t"), all_paths(DAG), np.random.default_rng(1)
    ys = rng.normal(size=(200, len(DAG))) * 10.0 ** rng.choice([-30, -1, 0, 0, 1, 5, 37], (200, 1))
    ys[:6], ys[6:16], ys[16:40] = rng.normal(size=(6, len(DAG))), vertices[:10], rng.integers(-1, 2, (24, len(DAG)))
    ys = np.vstack([ys, np.full((3, len(DAG)), 0.5)]).astype(precision)
    ys[[-3, -2, -1], [0, -1, 3]] = np.nan, np.inf, -np.inf
    found, inside = in_lanes(engine, lambda y: (x := paths.project(y), paths.contains(x)), ys)
    assert np.isnan(found[-3:]).all()
    assert inside.tolist() == [True] * 200 + [False] * 3
    assert_array_equal(found[6:16], vertices[:10])
    for y, x in zip(ys[:6], found, strict=False):
        mix = cp.Variable(len(vertices), nonneg=True)
        cp.Problem(cp.Minimize(cp.sum_squares(mix @ vertices - y)), [cp.sum(mix) == 1]).solve("CLARABEL")
        assert_allclose(x, mix.value @ vertices, atol=1e-4)
    # No path lies downhill, which pins the optimum far closer than cvxpy does.
    xs, slopes = found[:200].astype(float), found[:200] - ys[:200].astype(float)
    gaps = (slopes * xs).sum(1) - (slopes @ vertices.T).min(1)
    assert (gaps <= 64 * np.finfo(precision).eps * np.maximum(abs(ys[:200]).max(1), 1)).all()


def test_projection_on_parallel_edges_is_the_simplexs(x64):
    ys = np.random.default_rng(2).normal(size=(8, 500)) * 10.0 ** np.array([-30, -30, -9, -3, -2, 0, 1, 9])[:, None]
    paths = oco.Paths([("s", "t")] * 500, "s", "t")
    assert_allclose(*harness.fused(lambda y: (paths.project(y), oco.Simplex().project(y)), ys), atol=1e-13)


def test_projections_derivative_matches_differences(x64):
    paths, rng = oco.Paths(oco.GridGraph(4, 4)), np.random.default_rng(3)
    ys, changes, weights = rng.normal(size=(3, 40, 24))

    def slopes(y, change, weight):
        ends = jax.vmap(paths.project)(y + jnp.array([[1e-7], [-1e-7]]) * change) @ weight
        return (ends[0] - ends[1]) / 2e-7, jax.grad(lambda y: paths.project(y) @ weight)(y) @ change

    differences, derivatives = in_lanes("xla", slopes, ys, changes, weights)
    assert_allclose(derivatives, differences, atol=1e-6)
    assert abs(differences).max() > 1


def test_points_outside_are_told_apart():
    acyclic, cyclic, vertices = oco.Paths(DAG, "s", "t"), oco.Paths(CYCLIC, "s", "t"), all_paths(DAG)
    points = [vertices.mean(0), vertices[0] * 1.01, 2 * vertices[0] - vertices[1], vertices[0] + np.eye(len(DAG))[-1]]
    assert harness.fused(acyclic.contains, np.float32(points)).tolist() == [True, False, False, False]
    path = np.eye(len(CYCLIC))[[5, 10, 11]].sum(0)
    with_cycle = path + np.eye(len(CYCLIC))[[2, 3]].sum(0)
    assert harness.fused(cyclic.contains, np.float32([path, with_cycle, 0 * path])).tolist() == [True, False, False]
    assert cyclic.route(path) == ["s", "a", "d", "t"]
    with pytest.raises(oco.InputError, match="not a single path"):
        cyclic.route(with_cycle)


def test_drawn_paths_have_the_right_mean_and_the_inner_ball_is_inside():
    paths, vertices, rng = oco.Paths(DAG, "s", "t"), all_paths(DAG), np.random.default_rng(4)
    mean, ball = np.float32(rng.dirichlet(np.ones(6)) @ vertices[::2][:6]), paths.inner_ball(len(DAG))

    def draw(seed):
        key = jax.random.key(seed)
        return paths.sample_vertex(jnp.asarray(mean), key), ball.along(oco.random.normal(key, len(DAG)))

    drawn, moves = harness.fused(draw, np.arange(20_000, dtype=np.uint32))
    assert among(drawn, vertices).all()
    assert (abs(drawn.mean(0) - mean) <= 4 * np.sqrt(mean * (1 - mean) / len(drawn))).all()
    spanned = np.linalg.pinv(vertices - vertices[0]) @ (vertices - vertices[0])
    assert ball.freedom == round(spanned.trace())
    assert_allclose(moves @ spanned, moves, atol=1e-5)
    assert_allclose(np.cov(moves.T), spanned, atol=0.03)
    assert (vertices.mean(0) + ball.radius * moves / np.linalg.norm(moves, axis=1, keepdims=True)).min() >= 0


@pytest.mark.parametrize(("engine", "precision"), [("fused", "float64"), ("fused", "float32"), ("xla", "float64")])
def test_hedge_over_paths_is_hedge_over_enumerated_walks(engine, precision):
    costs, walks = np.random.default_rng(5).uniform(-1, 2, (60, len(CYCLIC))), all_walks(CYCLIC, hops=6)
    environment, steps = oco.ShortestPath(CYCLIC, "s", "t", costs, hops=6), np.array([0.01, 1, 1000])
    found = node(oco.Game(environment), oco.Hedge(oco.grid(steps), "constant"), engine=engine, precision=precision)
    losses = np.array([costs[:, walk].sum(1) for walk in walks]).T
    before = losses.cumsum(0) - losses
    weights = np.exp(-steps[:, None, None] * (before - before.min(1, keepdims=True)))
    paid, tolerance = ((weights * losses).sum(-1) / weights.sum(-1)).cumsum(1), 2e-3 if precision == "float32" else 1e-9
    assert found.engine == engine
    assert_allclose(found.loss[0], paid, atol=tolerance)
    assert_allclose(found.best_loss[0, 0], losses.cumsum(0).min(1), atol=tolerance)
    bound = math.log(len(walks)) / steps + np.ptp(losses, axis=1).max() ** 2 * steps * 60 / 8
    assert_allclose(found.bound[0, :, -1], bound)


@each_engine
def test_weight_pushing_with_more_paths_than_a_float_can_count(engine):
    paths = oco.Paths([(n, n + 1) for n in range(90) for _ in range(3)], 0, 90)
    totals = np.random.default_rng(6).normal(size=(3, 90, 3)) * np.array([0, 1, 50])[:, None, None]
    found = in_lanes(engine, lambda x: paths.softmax(-paths.behind(x)), np.float32(totals).reshape(3, -1))
    assert_allclose(found.reshape(3, 90, 3), np.exp(-totals) / np.exp(-totals).sum(-1, keepdims=True), atol=1e-4)
    assert float(paths.log_vertices(270)) == pytest.approx(90 * math.log(3))


def test_learners_keep_their_bounds_and_engines_agree():
    game = oco.Game(oco.ShortestPath(oco.GridGraph(3, 4, seed=1), noise=1))
    learners = [oco.OGD(), oco.FrankWolfe(), oco.FTPL(), oco.Sampled(oco.Hedge())]
    fused, xla = (oco.sweep(game, learners, 400, 8, engine=engine, checkpoints=[40, 400]) for engine in ("auto", "xla"))
    for label, found in fused.items():
        assert found.engine == "fused"
        assert (found.regret <= found.bound).all()
        assert 0 < found.regret[:, 1].mean() / 400 < 0.9 * found.regret[:, 0].mean() / 40
        assert_allclose(found.loss, xla[label].loss, rtol=1e-9)


class Seen(oco.Measure):
    def init(self, now):
        return jnp.zeros((2, now.dim))

    def record(self, stats, now, loss, paid):
        return jnp.stack([loss.slope, now.decision.point])

    def report(self, stats, now):
        return {"costs": stats[0], "played": stats[1]}


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_leaders_play_true_paths_on_a_graph_with_cycles(precision, x64):
    means, vertices = np.resize([0, 1.0, 0, 2, 3, 1, 2], len(CYCLIC)), all_paths(CYCLIC)
    game = oco.Game(oco.ShortestPath(CYCLIC, "s", "t", means=means, noise=0.8))
    result = oco.sweep(game, [oco.FTL(), oco.FTPL()], 50, 8, measures=[Seen()], precision=precision)
    known = game.known_constants()
    for found in result.values():
        costs, totals = found.costs.values, found.costs.values.cumsum(1) @ vertices.T
        assert found.engine == "fused"
        assert among(found.played.values.reshape(-1, len(CYCLIC)), vertices).all()
        assert_allclose(found.best_loss, totals.min(-1), rtol=1e-6)
    assert_allclose(
        (result["FTL"].played.values[:, 1:] * costs.cumsum(1)[:, :-1]).sum(-1), totals.min(-1)[:, :-1], 1e-6
    )
    assert (found.regret.mean("seed") <= found.bound).all()
    assert_allclose([costs.min((0, 1)), costs.max((0, 1))], [0.2 * means, 1.8 * means], atol=0.1)
    assert_allclose(game.environment.risk().slope, [means])
    assert known.min_loss <= (costs @ vertices.T).min()
    assert known.max_loss >= (costs @ vertices.T).max()
    assert known.gradient_bound >= np.linalg.norm(costs, axis=-1).max()


def test_copies_map_back_to_edges(x64):
    paths, walks = oco.Paths(CYCLIC, "s", "t", hops=4), all_walks(CYCLIC, hops=4)
    uses = np.mean([np.bincount(walk, minlength=len(CYCLIC)) for walk in walks], 0)
    assert_allclose(paths.per_edge(np.tile(paths.center(paths.dim), (2, 3, 1))), np.tile(uses, (2, 3, 1)))
    assert paths.dim == len({step for walk in walks for step in enumerate(walk)})
    favoured = [("s", "b"), ("b", "a"), ("a", "d"), ("d", "t")]
    assert paths.route(paths.linear_minimizer([edge not in favoured for edge in paths.edges])) == list("sbadt")


@pytest.mark.parametrize(("name", "target", "minutes"), [("SiouxFalls", 20, 22), ("Anaheim", 38, 12.943779842)])
def test_published_shortest_times(name, target, minutes, real_data):
    environment = oco.ShortestPath(
        real_data / "roads" / f"{name}_net.tntp", 1, target, noise=0, hops=oco.grid([None, 30])
    )
    found = node(oco.Game(environment), oco.FTL(), 2)
    assert found.engine == "fused"
    assert_allclose(found.best_loss[0], [[minutes, 2 * minutes]] * 2, rtol=1e-10)
    assert_allclose(found.loss.diff("round"), minutes, rtol=1e-10)


def test_configs_with_files_grids_and_axes(tmp_path):
    (tmp_path / "edges.csv").write_text("from,to\ns,a\na,t\ns,t\n")
    (tmp_path / "costs.csv").write_text("sa,at,st\n1,1,5\n4,4,1\n")
    text = '[environment]\nkind = "ShortestPath"\n{}\n[[learners]]\nkind = "FTL"\n'
    files = 'graph = "edges.csv"\ncosts = "costs.csv"\nsource = "s"\ntarget = "t"'
    (tmp_path / "files.toml").write_text(text.format(files))
    result = config.load(tmp_path / "files.toml").experiment.run()
    assert (result["FTL"].loss[0].values.tolist(), result["FTL"].best_loss[0].values.tolist()) == ([3.5, 11.5], [2, 6])
    grids = 'graph = { kind = "GridGraph", rows = { grid = [2, 3] }, columns = 3 }\nsource = [0, 1]\nnoise = 0'
    (tmp_path / "grids.toml").write_text("horizon = 1\n" + text.format(grids))
    found = config.load(tmp_path / "grids.toml").experiment.run()["FTL"]
    assert found.best_loss.sel(seed=0, round=1).to_series().to_dict() == {2: 2, 3: 3}


def test_a_stored_config_tells_graphs_apart():
    def stored(graph):
        return json.dumps(described(oco.Game(oco.ShortestPath(graph, "s", "t"))))

    graphs = [TRIANGLE, TRIANGLE[::-1], [*TRIANGLE[:2], ("s", "t", 4.26)], [*TRIANGLE[:2], ("a", "t", 4.25)]]
    assert len(set(map(stored, graphs))) == 4
    sweep = Sweep(oco.Game(oco.ShortestPath(TRIANGLE, "s", "t")), oco.FTL(), horizon=1)
    assert "".join(reading_lines(sweep.attributes["data_checksums"])).count("3 edges") == 1
    assert stored(TRIANGLE) == stored(list(map(list, TRIANGLE)))
    assert jax.tree.structure(oco.Paths(TRIANGLE, "s", "t")) == jax.tree.structure(oco.Paths(TRIANGLE[:], "s", "t"))


GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="edge" attr.name="weight" attr.type="double"><default>2</default></key>
<graph edgedefault="directed"><node id="s"/><node id="a"/><node id="t"/>
<edge source="s" target="a"><data key="w">1.5</data></edge><edge source="a" target="t"/>
<edge source="s" target="t"><data key="w">4.25</data></edge></graph></graphml>"""
DIMACS = "c roads\np sp 4 4\nc arcs\na 1 2 1\na 2 3 2.5\n\na\t1  3 7\na 1 3 4\n"
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
TNTP = "<FIRST THRU NODE> {}\n<NUMBER OF LINKS> {}\n<END OF METADATA>\n\n~ a comment\n" + "".join(
    f"\t{ends}\t9\t7\t{time}\t0\t0\t0\t0\t1\t;\n" for ends, time in [("1 2", 1), ("2 4", 1), ("1 3", 5), ("3 4", 5)]
)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("e.csv", "from,to,minutes\ns,a,1.5\na,t,2\ns,t,4.25"),
        (
            "e.csv",
            "\ufeffRoads of 2024\r\n\r\nTO;From Node;Cost;Lanes\r\na;s;1,5;1\r\n;;;\r\nt;a;2;1\r\nt;s;4,25;2\r\n",
        ),
        ("e.csv", ",source,target,length,weight\n0,s,a,9,1.5\n1,a,t,9,2\n2,s,t,9,4.25"),
        ("e.tsv", "id\tu\tv\tkm\n7\ts\ta\t1.5\n8\ta\tt\t2\n9\ts\tt\t4.25"),
        ("e.txt", "# a comment\ns a 1.5\na  t 2\ns t 4.25"),
        ("e.graphml", GRAPHML),
    ],
)
def test_files_keep_their_edges_in_order(name, text, tmp_path):
    (tmp_path / name).write_text(text, "utf-8", newline="")
    assert edges_and_weights(tmp_path / name, "S") == TRIANGLE


@pytest.mark.parametrize(("name", "text"), [("e.gr", DIMACS), ("e.txt", "\ufeff" + DIMACS[8:].replace("\n", " \r\n"))])
def test_dimacs_files(name, text, tmp_path):
    (path := tmp_path / name).write_text(text, "utf-8", newline="")
    assert edges_and_weights(path, 1, 3) == [(1, 2, 1), (2, 3, 2.5), (1, 3, 7), (1, 3, 4)]
    notes = ["directed, with 4 nodes", "edges parallel to an earlier one: 1"]
    summary = {"nodes": 4, "edges": 4, "columns": ["weight"], "notes": notes}
    assert oco.Paths(path, 1, 3).routes.graph.summary() == summary
    with pytest.raises(oco.InputError, match="no path from 1 to 4"):
        oco.Paths(path, 1, 4)
    path.write_text("p edge 3 2\ne 2 1\ne 3 2\n")
    assert edges_and_weights(path, 1, 3) == [(2, 1, 1), (3, 2, 1)]


def test_graphml_keeps_parallel_edges_and_reads_no_other_file(tmp_path):
    (tmp_path / "weight").write_text("9")
    (tmp_path / "graph.dtd").write_text('<!ATTLIST graph edgedefault CDATA "directed">')
    text = GRAPHML.replace("</graph>", '<edge source="s" target="t"/></graph>').replace('edgedefault="directed"', "")
    (path := tmp_path / "e.graphml").write_text(f'<!DOCTYPE graphml SYSTEM "{tmp_path / "graph.dtd"}">{text}')
    assert edges_and_weights(path) == [*TRIANGLE, ("s", "t", 2)]
    assert not oco.Paths(path, "s", "t").routes.graph.directed
    path.write_text(f'<!DOCTYPE graphml [<!ENTITY w SYSTEM "{tmp_path / "weight"}">]>{GRAPHML.replace("1.5", "&w;")}')
    with pytest.raises(oco.InputError, match="such as entities, are not read"):
        oco.Paths(path, "s", "t")


def test_a_file_of_too_many_edges_is_refused_before_it_is_parsed(tmp_path):
    (tmp_path / "e.csv").write_text("1,2\n" * 1_100_000)
    with pytest.raises(oco.InputError, match="over the limit of 1,000,000 edges"):
        oco.Paths(tmp_path / "e.csv", 1, 2)


def test_edges_come_in_every_kind_of_table(tmp_path):
    frame = pd.DataFrame(TRIANGLE, columns=["From", "To", "km"])
    frame.to_excel(tmp_path / "e.xlsx", sheet_name="Roads", startrow=2)
    frame.to_parquet(tmp_path / "e.parquet")
    frame.to_csv(tmp_path / "e.csv.bz2")
    for name in ("e.xlsx", "e.xlsx#roads", "e.parquet", "e.csv.bz2"):
        assert edges_and_weights(tmp_path / name) == TRIANGLE


def test_an_edge_table_heeds_the_spelling(tmp_path):
    (path := tmp_path / "e.csv").write_text("from;to;km\nKöln;Ulm;1,234", "cp1252")
    by_mark = {x: oco.ShortestPath(path, "Köln", "Ulm", decimal=x, encoding="cp1252") for x in ",."}
    assert [x.graph.weights().item() for x in by_mark.values()] == [1.234, 1234]
    assert by_mark[","].graph != by_mark["."].graph
    with pytest.raises(oco.InputError, match="to change `decimal`"):
        by_mark[","].replace(decimal=".")


def test_other_sources(tmp_path):
    assert edges_and_weights(pd.DataFrame(TRIANGLE, columns=["Origin", "Destination", "km"])) == TRIANGLE
    assert edges_and_weights(np.array([[1, 2, 0.5]]), 1, "2") == [(1, 2, 0.5)]
    graph = nx.MultiDiGraph([("s", "t", {"km": 1, "toll": 5}), ("s", "t", {"km": 2, "toll": 3})])
    assert edges_and_weights(graph, weight="toll") == [("s", "t", 5), ("s", "t", 3)]
    assert edges_and_weights(nx.Graph([("t", "s")])) == [("t", "s", 1)]
    (tmp_path / "e.csv").write_text("1.0,2\n2,3.000000000000000000e+00\n1,007")
    assert edges_and_weights(tmp_path / "e.csv", 1, 3) == [(1, 2, 1), (2, 3, 1), (1, "007", 1)]
    (tmp_path / "net.tntp").write_text(TNTP.format(3, 4))
    assert edges_and_weights(tmp_path / "net.tntp", 1, 4) == [(1, 2, 1), (2, 4, 1), (1, 3, 5), (3, 4, 5)]
    assert oco.Paths(tmp_path / "net.tntp", 1, 4).center(4).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("e.csv", "city1,city2\ns,a\na,t", "row 1.*may not be an edge; name the columns"),
        ("e.csv", "0,1,2\n0,1,5\n1,2,5", "row 1.*may not be an edge"),
        ("e.csv", "s,u\nv,t\nu,v\ns,t", "row 3 may be an edge or the columns' names"),
        ("e.csv", "from,to,source\ns,t,x", "cannot tell the ends"),
        ("e.csv", "from,to,km\ns,t,1,5", "row 2.*'5' has no name"),
        ("e.csv", "from,to,km\ns,t,1\nfrom,to,km", "row 3.*names are repeated"),
        ("e.csv", "from,to,km\ns,t,1\nTotal,,1", "row 3, column 'to': the node is missing"),
        ("e.csv", "from,to\ns,Ulm\nULM,t", "row 3.*'ULM' is nearly the name"),
        ("e.csv", "from,to\n1,NaN\n1,2", "'NaN' is not a plain node number"),
        ("e.csv", "from,to,km\ns,a,1\na,t,", "row 3, column 'km': the weight is missing"),
        ("e.csv", "from;to;km\ns;t;1.234", "decimals or thousands"),
        ("e.csv", "from,to,km,toll\ns,t,1,2", "set `weight`.*'km', 'toll'"),
        ("e.txt", "s t\ns New York\nNew York t", "row 1.*fewer cells"),
        ("e.csv", "from,to\n", "it has 0"),
        ("e.xlsx", "", "as a .xlsx file"),
        ("e.xls", "", "not read as graphs"),
        ("e.graphml", GRAPHML[:-9], "as GraphML"),
        ("e.graphml", f'<!DOCTYPE g [<!ENTITY e0 "x">{LAUGHS}]>' + GRAPHML.replace("1.5", "&e9;"), "entities"),
        ("e.graphml", GRAPHML.replace(' target="a"', ""), "line 4: an edge needs a `source` and a `target`"),
        ("e.graphml", GRAPHML.replace('<edge source="a"', '</graph><graph><edge source="a"'), "a second or a nested"),
        ("e.gr", DIMACS.replace("sp 4", "sp 10000000000"), "line 2: 10,000,000,000 nodes are over the limit"),
        ("e.gr", DIMACS.replace("4 4", "4 10000000000"), "from 1 to 1,000,000 edges"),
        ("e.gr", DIMACS.replace("4 4", "4 5"), "has 4 edges, but its line `p` states 5"),
        ("e.txt", DIMACS.replace("sp", "max"), "line 2: .* must be `p sp NODES ARCS`"),
        ("e.gr", DIMACS.replace("a 1 2", "a 0 2"), "line 4: the nodes are numbered from 1 to 4"),
        ("e.gr", DIMACS.replace("2.5", "2 5"), "line 5: expected `a FROM TO WEIGHT`"),
        ("e.gr", DIMACS.replace("2.5", "x"), "row 5, column 'weight'"),
        ("e.tntp", TNTP.format(1, 5), "has 4 links, but its <NUMBER OF LINKS> is 5"),
        ("e.tntp", TNTP.format("", 4), "<FIRST THRU NODE>"),
        ("e.tntp", TNTP.format(1, 4).replace("\t9", "", 1), "row 6"),
    ],
)
def test_doubtful_files_are_refused(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(oco.InputError, match=message):
        oco.ShortestPath(tmp_path / name, *((1, 3) if name == "e.gr" else "st"))


ROADS = oco.ShortestPath(CYCLIC, "s", "t")
NEGATIVE = np.array([[1.0] * 15, [1.0, -2.0] + [1.0] * 13])


def test_a_negative_cost_is_refused_only_where_a_path_could_meet_it():
    with pytest.raises(oco.InputError, match="negative cost"):
        ROADS.natural_domain().linear_minimizer(NEGATIVE[1])
    dead_end = np.where([edge == ("b", "x") for edge in CYCLIC], -1, 1)
    assert float(ROADS.natural_domain().linear_minimizer(dead_end) @ dead_end) == 3


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        *(
            (lambda x=x: oco.sweep(oco.Game(ROADS), x(), 5), f"{x.__name__} cannot .* acyclic .* `hops`.*3 or more")
            for x in (oco.OGD, oco.Hedge, oco.FrankWolfe)
        ),
        (lambda: ROADS.replace(costs=NEGATIVE), r"edge \('b', 'a'\) has a negative cost, -2.*`hops`"),
        (lambda: ROADS.replace(means=oco.grid([1, -1])), "negative cost"),
        (lambda: ROADS.replace(costs=NEGATIVE[:, 2:]), "13 columns of costs, but .* 15 edges"),
        (lambda: ROADS.replace(costs=abs(NEGATIVE), noise=0.1), "`costs` or `noise`, not both"),
        (lambda: ROADS.replace(means=[1, 2]), "means has 2 entries"),
        (lambda: ROADS.replace(order="shuffle"), "`costs`, which is missing"),
        (lambda: ROADS.replace(noise=2), "noise must be at most 1"),
        (lambda: ROADS.replace(hops=2), "every path has at least 3 edges"),
        (lambda: ROADS.replace(source="x"), "no path from 'x' to 't'"),
        (lambda: ROADS.replace(source="t"), "the same node"),
        (lambda: ROADS.replace(target="tt"), "unknown target node 'tt'; did you mean 't'"),
        (lambda: oco.Paths(nx.DiGraph({0: [1], 2: []}), 0, 2), "no path from 0 to 2"),
        (lambda: oco.Paths(CYCLIC), "`source` is missing"),
        (lambda: oco.Paths(nx.MultiDiGraph(CYCLIC).edges, "s", "t"), "graph must be a networkx graph"),
        (lambda: oco.Paths(np.eye(5), 0, 1), "has 5 columns"),
        (lambda: oco.Paths(oco.GridGraph(10**4, 10**4)), "1,000,000 edges"),
        (lambda: oco.Paths(nx.complete_graph(30), 0, 1, hops=5000), "over 1,000,000 copies"),
        (lambda: oco.sweep(oco.Game(ROADS), oco.FTL()), "horizon is missing"),
        (lambda: oco.play(oco.Game(ROADS, oco.Paths(CYCLIC, "s", "t", 5)), oco.OGD(), 5), "`hops` to the ShortestPath"),
        (lambda: oco.play(oco.Game(ROADS, oco.Paths(CYCLIC[::-1], "s", "t")), oco.FTL(), 5), "in the same order"),
    ],
)
def test_mistakes_are_named_before_any_compile(mistake, message):
    with compiles() as seen, pytest.raises(oco.InputError, match=message):
        mistake()
    assert not seen
