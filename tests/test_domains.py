"""The contract that every domain meets, and the inputs that projections often get wrong."""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import cvxpy as cp
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import oco_jax as oco
from oco_jax import config
from oco_jax.config import catalogue
from tests.fused import harness
from tests.support import compiles, quick, standard

DIM = 6
LOW, HIGH = np.array([-1, 0, 0.5, -2, 3, -1]), np.array([1, 0, 2, -1, 7, 0])
WALLS = np.random.default_rng(5).normal(size=(9, DIM))
SHAPE, PLANES = WALLS.T @ WALLS, WALLS[:2]


class Set(NamedTuple):
    domain: oco.Domain
    constraints: Callable
    dim: int = DIM


def square(x):
    return cp.reshape(x, (3, 3), order="C")


DOMAINS = {
    "Ball": Set(oco.Ball(1.5), lambda x: [cp.norm2(x) <= 1.5]),
    "L1Ball": Set(oco.L1Ball(1.5), lambda x: [cp.norm1(x) <= 1.5]),
    "Box": Set(oco.Box(LOW, HIGH), lambda x: [x >= LOW, x <= HIGH]),
    "Simplex": Set(oco.Simplex(), lambda x: [x >= 0, cp.sum(x) == 1]),
    "NuclearBall": Set(oco.NuclearBall(2, 3, 1.5), lambda x: [cp.normNuc(cp.reshape(x, (2, 3), order="C")) <= 1.5]),
    "Paths": Set(
        oco.Paths(list(map(tuple, ["sa", "sb", "ab", "at", "bt", "st"])), "s", "t"),
        lambda x: [x >= 0, x[0] + x[1] + x[5] == 1, x[0] == x[2] + x[3], x[1] + x[2] == x[4]],
    ),
    "CappedSimplex": Set(oco.CappedSimplex(0.6, 1.5), lambda x: [x >= 0, x <= 0.6, cp.sum(x) == 1.5]),
    "Ellipsoid": Set(oco.Ellipsoid(SHAPE, 1.5, LOW / 9), lambda x: [cp.norm2(WALLS @ (x - LOW / 9)) <= 1.5]),
    "Halfspace": Set(oco.Halfspace(WALLS[0], 0.1), lambda x: [WALLS[0] @ x <= 0.1]),
    "Affine": Set(oco.Affine(PLANES, [1, 2]), lambda x: [PLANES @ x == [1, 2]]),
    "Polytope": Set(
        oco.Polytope(WALLS, 1, low=-1, equations=[np.ones(DIM)], totals=0.5),
        lambda x: [WALLS @ x <= 1, x >= -1, cp.sum(x) == 0.5],
    ),
    "Birkhoff": Set(oco.Birkhoff(), lambda x: [x >= 0, cp.sum(square(x), 0) == 1, cp.sum(square(x), 1) == 1], 9),
    "Spectrahedron": Set(
        oco.Spectrahedron(1.5), lambda x: [square(x) == square(x).T, square(x) >> 0, cp.trace(square(x)) == 1.5], 9
    ),
    "Product": Set(
        oco.Product([oco.Simplex(), oco.Ball(0.5)], [4, 2]),
        lambda x: [x[:4] >= 0, cp.sum(x[:4]) == 1, cp.norm2(x[4:]) <= 0.5],
    ),
}
FUSED = [name for name in DOMAINS if name not in ("NuclearBall", "Spectrahedron")]  # eigh and the SVD are left to XLA
BOUNDED = [name for name in DOMAINS if DOMAINS[name].domain.bounded]
# Their `newton_step` is the general search that NuclearBall and Paths put to the test.
BY_SEARCH = ("Birkhoff", "Spectrahedron")
each_domain, each_bounded = (pytest.mark.parametrize("name", x) for x in (DOMAINS, BOUNDED))
each_with_an_inside = pytest.mark.parametrize("name", [x for x in BOUNDED if x != "Polytope"])
project = quick(lambda domain, y: domain.project(y))
project_in_norm = quick(lambda domain, y, matrix: domain.project_in_norm(y, matrix))
lowest = quick(lambda domain, g: domain.linear_minimizer(g))
contains = quick(lambda domain, x: domain.contains(x))
jacobians = quick(lambda *at: [mode(project.__wrapped__, (0, 1))(*at) for mode in (jax.jacfwd, jax.jacrev)])


@pytest.fixture(params=["xla", "fused"])
def projected(request):
    def run(domain, y):
        y = np.asarray(y, np.float32)
        return np.asarray(project(domain, y)) if request.param == "xla" else harness.fused(domain.project, y[None])[0]

    return run


def points(count, dim=DIM, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, dim)) * rng.choice([0.1, 1, 5], (count, 1))


def matrices(count, dim=DIM, seed=1):
    roots = np.random.default_rng(seed).normal(size=(count, dim, dim))
    return roots @ roots.swapaxes(1, 2) + 0.05 * np.eye(dim)


def diverged(dim):
    return np.array([[0.1, bad, 0.2] + [0] * (dim - 3) for bad in (np.nan, np.inf, -np.inf)])


def each(function, domain, rows):
    return np.array([function(domain, row) for row in rows])


@functools.cache
def geometry(name):
    """The centre, diameter, reach, size and bounding box."""
    domain, _, dim = DOMAINS[name]
    names = "center", "diameter", "reach", "size", "bounding_box"
    if name == "Polytope":  # each of those would compile the search for the box anew
        low, high = jax.device_get(quick(lambda domain: domain.bounding_box(dim))(domain))
        domain = domain.replace(low=low, high=high)
    return jax.device_get(quick(lambda domain: [getattr(domain, x)(dim) for x in names])(domain))


def solve(name, objective):
    x = cp.Variable(DOMAINS[name].dim)
    cp.Problem(cp.Minimize(objective(x)), DOMAINS[name].constraints(x)).solve("CLARABEL")
    return x.value


def test_the_suite_covers_every_domain():
    assert {*DOMAINS, "KernelBall", "Unconstrained"} == set(catalogue(oco.Domain))  # those two have tests of their own


@each_domain
def test_projections_match_cvxpy(name, x64):
    domain, _, dim = DOMAINS[name]
    for y, matrix in zip(points(8, dim), matrices(8, dim), strict=True):
        for found, norm in ((project(domain, y), np.eye(dim)), (project_in_norm(domain, y, matrix), matrix)):
            found, reference = np.array(found), solve(name, lambda x, y=y, norm=norm: cp.quad_form(x - y, norm))
            assert contains(domain, found)
            assert_allclose(found, reference, atol=5e-4)
            # No point of the domain lies downhill, which pins the optimum far closer than cvxpy does.
            slope = norm @ (found - y)
            if domain.bounded:
                assert slope @ (found - np.array(lowest(domain, slope))) < 1e-11
            else:
                assert_allclose(project(domain, found - slope), found, atol=1e-11)


@pytest.mark.parametrize("name", [name for name in DOMAINS if name not in BY_SEARCH])
def test_a_vector_stands_for_a_diagonal_matrix(name, x64):
    domain, _, dim = DOMAINS[name]
    for y, matrix in zip(points(8, dim), matrices(8, dim), strict=True):
        weights = np.diag(matrix) ** 3
        assert_allclose(project_in_norm(domain, y, weights), project_in_norm(domain, y, np.diag(weights)), atol=1e-9)


@each_with_an_inside
def test_sampled_vertices_are_extreme_and_have_the_mean(name, x64):
    (domain, _, dim), center = DOMAINS[name], geometry(name)[0]
    x, keys = (np.array(project(domain, points(1, dim)[0])) + center) / 2, jax.random.split(jax.random.key(0), 4000)
    drawn = np.array(quick(jax.vmap(domain.sample_vertex, (None, 0)))(x, keys))
    assert (abs(drawn.mean(0) - x) <= 4 * drawn.std(0) / 4000**0.5 + 1e-12).all()
    for vertex in np.unique(drawn, axis=0)[:4]:
        inward = (SHAPE if name == "Ellipsoid" else np.eye(dim)) @ (center - vertex)
        assert_allclose(lowest(domain, inward), vertex, atol=1e-12)


@each_with_an_inside
def test_the_inner_ball(name, x64):
    domain, _, dim = DOMAINS[name]

    @quick
    def explored(directions):
        radius, freedom, along = domain.inner_ball(dim)
        return radius, freedom, jax.vmap(along)(directions)

    radius, freedom, moves = jax.device_get(explored(points(200, dim)))
    assert radius > 0
    assert each(contains, domain, geometry(name)[0] + radius * moves / np.linalg.norm(moves, axis=1)[:, None]).all()
    assert np.linalg.matrix_rank(moves) == freedom


@each_bounded
def test_the_bounding_box(name, x64):
    domain, _, dim = DOMAINS[name]
    assert_allclose(quick(jax.vmap(domain.extent))(np.eye(dim)), geometry(name)[4], atol=1e-12)


def test_unconstrained_moves_nothing(x64):
    assert_allclose(project_in_norm(oco.Unconstrained(), points(1)[0], matrices(1)[0]), points(1)[0])
    assert not oco.Unconstrained().contains([np.inf])


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [("gaussian", np.exp(-25 / 8)), ("laplacian", np.exp(-2.5)), ("polynomial", 3.25**3), ("linear", 2.25)],
)
def test_kernels(kernel, expected, x64):
    ball, examples = oco.KernelBall(kernel=kernel, bandwidth=2, degree=3), jnp.array([[1.0, 1.0], [4.0, 5.0]])
    first, second = quick(ball.coordinates)(examples)
    assert first @ second == pytest.approx(expected)


@each_bounded
def test_linear_minimizer_matches_cvxpy(name, x64):
    domain, _, dim = DOMAINS[name]
    for g in [*points(4, dim), *np.sign(points(2, dim)), np.zeros(dim)]:  # signs make ties
        found = np.array(lowest(domain, g))
        assert contains(domain, found)
        assert g @ found == pytest.approx(g @ solve(name, lambda x, g=g: g @ x), abs=1e-6)


@each_bounded
def test_diameter_and_reach_are_attained(name, x64):
    (domain, _, dim), (center, diameter, reach, size, _) = DOMAINS[name], geometry(name)
    directions = np.vstack([points(100, dim), np.linalg.eigh(SHAPE)[1].T[: DIM * (dim == DIM)].reshape(-1, dim)])
    extremes = each(lowest, domain, [*directions, *-directions])
    found = np.linalg.norm(extremes[:, None] - extremes, axis=-1).max(), np.linalg.norm(extremes - center, axis=1).max()
    if name == "Polytope":  # its own are hard to compute, so it gives its box's
        assert found[0] <= diameter <= found[0] * dim**0.5
        assert found[1] <= reach <= found[1] * dim**0.5
    else:
        assert found == pytest.approx((float(diameter), float(reach)))
    assert np.linalg.norm(extremes, axis=1).max() <= size * (1 + 1e-12)
    assert contains(domain, center)
    assert not contains(domain, center + 1.001 * (extremes[0] - center))


@each_domain
@pytest.mark.parametrize("width", [32, 64])
@given(data=st.data())
def test_any_finite_point_lands_inside_and_stays(name, width, data):
    domain, _, dim = DOMAINS[name]
    limit = float(np.finfo(f"float{width}").max) / (1 if domain.bounded else 64)  # or the answer could overflow
    y = data.draw(arrays(f"float{width}", dim, elements=st.floats(-limit, limit, width=width)))
    with jax.enable_x64(width == 64):
        x = np.array(project(domain, y))
        assert x.dtype == y.dtype
        assert contains(domain, x)
        assert_allclose(project(domain, x), x, atol=16 * np.finfo(y.dtype).eps * (domain.bounded or abs(x).max()))


WIDE = {"Paths": oco.Paths(oco.GridGraph(2, 13)), "CappedSimplex": oco.CappedSimplex(0.1)}
WIDE |= {type(x).__name__: x for x in (oco.Ball(), oco.L1Ball(), oco.Box(), oco.Simplex())}


@pytest.mark.parametrize(
    ("domain", "dim", "precision"),
    [
        *((*DOMAINS[name][::2], "float32") for name in FUSED),
        *((*DOMAINS[name][::2], "float64") for name in WIDE),
        *itertools.product(WIDE.values(), [37], ["float32", "float64"]),
    ],
    indirect=["precision"],
    ids=lambda x: x if isinstance(x, int | str) else type(x).__name__,
)
def test_engines_agree_and_keep_a_diverged_point_so(domain, dim, precision):
    rng = np.random.default_rng(2)
    ys = rng.normal(size=(64, dim)) * 10.0 ** rng.choice([-30, -2, -1, 0, 1, 30], (64, 1))
    ys = np.vstack([diverged(dim), ys]).astype(precision)
    found = harness.fused(domain.project, ys)
    expected = standard(jax.vmap(domain.project))(ys) if dim == 37 else each(project, domain, ys)
    assert not np.isfinite([found[:3], expected[:3]]).all(-1).any()
    found, expected, ys = found[3:], expected[3:], ys[3:]
    scale = 1 if domain.bounded else np.maximum(abs(ys).max(1, keepdims=True), 1)
    assert_allclose(found / scale, expected / scale, atol=8 * np.finfo(precision).eps)
    assert each(contains, domain, found).all()


@pytest.mark.parametrize("name", [name for name in DOMAINS if name not in FUSED])
def test_a_diverged_point_stays_diverged(name):
    domain, _, dim = DOMAINS[name]
    assert not np.isfinite(each(project, domain, diverged(dim).astype(np.float32))).all(1).any()


@pytest.mark.parametrize(
    ("name", "method"),
    [
        *((name, "project") for name in DOMAINS),
        *((name, "project_in_norm") for name in DOMAINS if name not in (*BY_SEARCH, "Product")),
        *((name, "linear_minimizer") for name in ("CappedSimplex", "Ellipsoid", "Polytope", "Spectrahedron")),
    ],
)
def test_derivatives_match_differences_in_both_modes(name, method, x64):
    domain, dim = oco.Box(LOW, HIGH + 0.5) if name == "Box" else DOMAINS[name].domain, DOMAINS[name].dim
    function = {"project": project, "project_in_norm": project_in_norm, "linear_minimizer": lowest}[method]
    rng, count = np.random.default_rng(3), 3 if method == "project_in_norm" else 2

    @quick
    def both_modes(primals, tangents):
        linear = jax.linearize(lambda domain, *rest: getattr(domain, method)(*rest), *primals)[1]
        pulled = jax.linear_transpose(linear, *primals)(primals[1])
        return linear(*tangents), sum(jax.tree.leaves(jax.tree.map(jnp.vdot, pulled, tangents)))

    for y, matrix, change in zip(points(6, dim), matrices(6, dim), matrices(6, dim, seed=4), strict=True):
        primals = (domain, y, matrix)[:count]
        tangents = (*jax.tree.map(lambda x: rng.normal(size=np.shape(x)), primals[:2]), change)[:count]
        moved = [function(*jax.tree.map(lambda x, dx, h=h: x + h * dx, primals, tangents)) for h in (1e-7, -1e-7)]
        forward, backward = map(np.array, both_modes(primals, tangents))
        assert_allclose(forward, np.subtract(*map(np.array, moved)) / 2e-7, atol=2e-5, rtol=1e-5)
        assert backward == pytest.approx(float(y @ forward), rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(
    "domain",
    [
        *(oco.Ball(), oco.Ball(0), oco.L1Ball(), oco.L1Ball(0), oco.Box(), oco.Box(0, 0), oco.Simplex()),
        *(oco.CappedSimplex(0.5), oco.CappedSimplex(0.25), oco.CappedSimplex(1, 0), oco.Birkhoff()),
        *(oco.Ellipsoid([1, 2, 2, 3]), oco.Ellipsoid([1, 2, 2, 3], 0), oco.Spectrahedron(), oco.Spectrahedron(0)),
    ],
    ids=repr,
)
def test_derivatives_are_finite_at_zero_and_at_kinks(domain):
    for y in ([0, 0, 0, 0], [1, 0, 0, 0], [1, 1, 1, 1], [2, 1, 0, 0], [1e30, 1e30, 0, 0], [1e-30, 0, 0, 0]):
        assert all(np.isfinite(x).all() for x in jax.tree.leaves(jacobians(domain, np.float32(y))))


@pytest.mark.parametrize(
    ("domain", "y", "expected"),
    [
        (oco.Simplex(), [0.9, 0.6, -1], [0.65, 0.35, 0]),
        (oco.L1Ball(), [2, -1.5], [0.75, -0.25]),
        (oco.Simplex(), [3e6, 3e6 + 0.25, 3e6 + 0.25], [1 / 6, 5 / 12, 5 / 12]),
        (oco.Simplex(), [3e8, 1e8, 0], [1, 0, 0]),
        (oco.Simplex(), [3e38, -3e38], [1, 0]),
        (oco.Ball(), [1e30, 1e30], [0.5**0.5] * 2),
        (oco.Ball(), [3e38, -3e38], [0.5**0.5, -(0.5**0.5)]),
        (oco.Ball(1e-30), [3e-25, 4e-25], [6e-31, 8e-31]),
        (oco.Ball(1e-30), [3e9, 4e9], [6e-31, 8e-31]),
        (oco.L1Ball(), [3e38, -3e38], [0.5, -0.5]),
        (oco.Ball(0), [3, 4], [0, 0]),
        (oco.Ball(0), [0, 0], [0, 0]),
        (oco.L1Ball(0), [3, -3], [0, 0]),
        (oco.Box(2, 2), [3, 1], [2, 2]),
        (oco.Simplex(), [-7], [1]),
        (oco.Ball(), [-7], [-1]),
        (oco.CappedSimplex(0.4), [3e6, 3e6 + 0.25, 3e6 + 0.25], [0.2, 0.4, 0.4]),
        (oco.CappedSimplex(0.5), [3e38, 0.25, 0.5, -3e38], [0.5, 0.125, 0.375, 0]),
    ],
    ids=repr,
)
def test_hard_projections_in_float32(domain, y, expected, projected):
    assert_allclose(projected(domain, y), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("domain", "y"), [(oco.Ball(), [0.3, 0.4]), (oco.L1Ball(), [0.2, -0.3]), (oco.Ball(), [1e-30, 0])], ids=repr
)
def test_an_inside_point_does_not_move(domain, y, projected):
    assert_array_equal(projected(domain, y), np.float32(y))


@pytest.mark.parametrize("mode", [jax.jacfwd, jax.jacrev])
def test_known_jacobians(mode):
    def jacobian(function, argnums=0):
        return quick(mode(function, argnums), static_argnums=range(argnums))

    assert_array_equal(jacobian(oco.Ball().project)(jnp.zeros(3)), np.eye(3))
    assert_array_equal(jacobian(oco.L1Ball().project)(jnp.zeros(3)), np.eye(3))
    assert_array_equal(jacobian(oco.Ball(0).project)(jnp.zeros(3)), np.zeros((3, 3)))
    expected = [[0.5, -0.5, 0], [-0.5, 0.5, 0], [0, 0, 0]]
    assert_allclose(jacobian(oco.Simplex().project)(jnp.array([0.9, 0.6, -1])), expected)
    in_radius = functools.partial(lambda kind, radius: kind(radius).project([3.0, 4.0]))
    assert_allclose(jacobian(in_radius, argnums=1)(oco.Ball, 0.0), [0.6, 0.8], rtol=1e-6)
    assert_allclose(jacobian(in_radius, argnums=1)(oco.L1Ball, 0.0), [0, 1])


def test_known_minimisers():
    assert_allclose(project_in_norm(oco.Simplex(), np.ones(2), np.diag([1, 4])), [0.2, 0.8], rtol=1e-5)
    assert_array_equal(oco.L1Ball().linear_minimizer([1, -3, 2]), [0, 1, 0])
    for empty in (oco.Ball(0), oco.L1Ball(0), oco.Box(0, 0)):
        assert_array_equal(project_in_norm(empty, np.ones(2), np.diag([1, 4])), [0, 0])


def test_ties_and_repeated_equations_do_not_mislead_the_searches():
    """Birkhoff's polytope is highly degenerate, and one of its equations follows from the others."""
    sums = np.vstack([np.kron(np.eye(3), np.ones(3)), np.kron(np.ones(3), np.eye(3))])
    general, special = oco.Polytope(-np.eye(9), 0, equations=sums, totals=1), oco.Birkhoff()
    rng = np.random.default_rng(0)
    ys = (rng.integers(-2, 3, (200, 9)) * rng.choice([0.25, 1, 8], (200, 1))).astype(np.float32)
    assert_allclose(each(project, general, ys), each(project, special, ys), atol=2e-5)
    permutations = np.eye(3)[list(itertools.permutations(range(3)))].reshape(-1, 9)
    for domain in (general, special):
        assert_allclose((each(lowest, domain, ys) * ys).sum(1), (ys @ permutations.T).min(1), atol=2e-5)
    assert_allclose((each(lowest, oco.CappedSimplex(1, 3), ys) * ys).sum(1), np.sort(ys)[:, :3].sum(1))


def test_numbers_that_escape_the_checks_give_nan(x64):
    """A traced number cannot be refused."""
    polytope, capped, affine = (DOMAINS[name].domain for name in ("Polytope", "CappedSimplex", "Affine"))

    def unchecked(domain, **changes):
        numbers = {name: getattr(domain, name) for name in domain._rules} | changes
        return jax.tree.unflatten(jax.tree.structure(domain), jax.tree.leaves(list(numbers.values())))

    y = points(1)[0]
    for empty in (unchecked(polytope, totals=np.float64(-7)), unchecked(capped, cap=np.float64(0.2))):
        assert np.isnan([project(empty, y), lowest(empty, y)]).all()
    assert np.isnan(lowest(unchecked(polytope, matrix=0 * WALLS, equations=np.zeros((1, DIM))), y)).all()
    assert np.isnan(lowest(unchecked(polytope, matrix=0 * WALLS, equations=np.eye(1, DIM)), -np.ones(DIM))).all()
    assert np.isnan(project(unchecked(affine, equations=PLANES[[0, 0]]), y)).all()


@pytest.mark.parametrize("directed", [True, False])
def test_costs_that_xla_fuses_into_the_search_still_give_a_path(directed, precision):
    paths = oco.Paths(oco.GridGraph(3, 3), directed=directed)

    def path(key):
        return paths.linear_minimizer(oco.random.normal(key, paths.dim) ** 2 * 0.3)

    assert np.isfinite(jax.jit(jax.vmap(path))(jax.random.split(jax.random.key(0), 400))).all()


def test_a_traced_wedge_has_its_tip_or_nan():
    """Rounding lets a point run on past a sharp tip, as far as the box."""
    tip_of = quick(lambda matrix, limits, g: oco.Polytope(matrix, limits, -1, 1).linear_minimizer(g))
    angles = [1e-2, 1e-3, 1e-4, 3e-5, 1e-5, 3e-6]
    for angle, turn, tip in itertools.product(angles, np.arange(0.1, 6, 0.5), [0, 0.5, 0.9, 0.99]):
        along, across = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        found = np.array(tip_of(angle * along + [across, -across], angle * tip, -along)) @ along
        assert abs(found - tip) < 5e-4 or (np.isnan(found) and angle < 1e-3)
    assert np.isnan(tip_of(np.array([[1, -1 + 1e-6], [-1 + 1e-6, 1]]), 5e-7, -np.ones(2))).all()


def test_a_config_names_a_product_and_its_regret_is_certified(tmp_path):
    slopes = points(20, 9)
    (tmp_path / "study.toml").write_text(f"""
        environment = {{ kind = "LinearLosses", losses = {slopes.tolist()} }}
        learners = [{{ kind = "OGD" }}]
        [domain]
        kind = "Product"
        dims = [3, 2, 4]
        parts = [
            {{ kind = "CappedSimplex", cap = {{ grid = [0.5, 1] }} }},
            {{ kind = "Ellipsoid", matrix = [1, 4] }},
            {{ kind = "Birkhoff" }},
        ]
    """)
    found = config.load(tmp_path / "study.toml").experiment.run()["OGD"].isel(round=-1, seed=0)
    total = slopes.sum(0)
    rest = min(total[5] + total[8], total[6] + total[7]) - np.hypot(total[3], total[4] / 2)
    assert found.engine == "fused"
    assert_allclose(found["best_loss"], [rest + np.sort(total[:3])[:2].mean(), rest + total[:3].min()], rtol=1e-14)
    assert (found["regret"] <= found["bound"]).all()


def test_a_halfspace_is_not_taken_for_all_of_space(x64):
    game = oco.Game(oco.Quadratics(2, mean=[1, 0], noise=0), oco.Halfspace([1, 0], 0))
    run = oco.play(game, oco.ONS(1, 1), 5, checkpoints=1, measures=["decisions"])
    assert (run.best_loss, run.loss) == (2.5, 2.5)


SQUARES, PLANE = oco.SyntheticRegression(2), oco.Affine([[1, 1]], 1)


def swept(domain, environment=SQUARES, learner=None, penalty=None, **options):
    return oco.sweep(oco.Game(environment, domain, penalty=penalty), learner or oco.OGD(1), 5, **options)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: swept(oco.CappedSimplex(oco.grid([1, 0.4]))), "empty: 2 entries of at most 0.4 cannot sum to 1"),
        (lambda: oco.Polytope([[1, 1]], oco.grid([1, -1e-6]), low=0), "Polytope is empty"),
        (lambda: oco.Polytope([[1]], 1, low=0, equations=[[1]], totals=2), "Polytope is empty"),
        (lambda: oco.Polytope([[1, -1]], 1, low=0), "Polytope is unbounded"),
        (lambda: oco.Polytope([[1, 0], [-1, 0]], 1), "Polytope is unbounded"),
        (lambda: oco.Polytope([[1, 1]], [1, 2]), "matrix has 1 rows, but limits has 2 entries"),
        (lambda: oco.Polytope([[1]], 1, 0, equations=[[1]]), "equations and totals go together"),
        (lambda: oco.Polytope([[1]], oco.linspace(1, 2, 999), oco.linspace(0, 1, 99)), "at most 10,000"),
        (lambda: swept(oco.Polytope([[1]], 1, 0)), "matrix has 1 columns, but the dimension is 2"),
        (
            lambda: swept(oco.Polytope([[1e-6, 1]], 1, 0), precision="float32"),
            r"coordinate 1 \(from 0\) has a range of 1, which float32 cannot resolve beside an entry of 1e\+06",
        ),
        (
            lambda: swept(oco.Ellipsoid([[1, 0.99999], [0.99999, 1]]), precision="float32"),
            r"condition number 2e\+05, which is too high for float32",
        ),
        (
            lambda: swept(oco.Polytope([[1, -1 + 1e-6], [-1 + 1e-6, 1]], 5e-7, -1, 1), precision="float32"),
            "so sharp an angle that float32's rounding moves a corner by 0.119",
        ),
        (lambda: oco.Affine([[1, 1], [2, 2]], [1, 3]), "Affine is empty"),
        (lambda: oco.Halfspace([0, 0], -1), "must not be all zeros"),
        (lambda: oco.Ellipsoid([[1, 2], [2, 1]]), "positive definite, but has the eigenvalue -1"),
        (lambda: oco.Ellipsoid([[1, 0.5], [0, 1]]), "square and symmetric"),
        (lambda: swept(oco.Birkhoff()), "the dimension 2 is not a square"),
        (lambda: swept(oco.Product([oco.Ball()], [3])), "dims sum to 3, but the dimension is 2"),
        (lambda: oco.Product([oco.Ball], [3]), r"write Ball\(...\)"),
        (lambda: oco.Product([oco.Ball()], [1, 2]), "the dimension of each"),
        (lambda: swept(PLANE), "on an unbounded Affine, only Linear and Quadratic losses"),
        (lambda: swept(PLANE, penalty=oco.SquaredL2(1)), "on an unbounded Affine, only"),
        (lambda: swept(PLANE, learner=oco.FTL(), comparator=False), "on an unbounded Affine, only"),
        (lambda: swept(PLANE, learner=oco.VAW(), comparator=False), "VAW plays on an Unconstrained domain"),
        (lambda: swept(PLANE, measures=oco.DynamicRegret("minimizers"), comparator=False), "unbounded Affine, only"),
        (lambda: swept(oco.Halfspace([1, 0]), oco.Rademacher(2)), "unbounded Halfspace the best decision need not"),
        (lambda: swept(oco.Product([oco.Ball(), oco.Unconstrained()], [1, 1])), "on an unbounded Product, only"),
    ],
)
def test_a_bad_set_is_refused_before_any_compile(mistake, message):
    with compiles() as seen, pytest.raises(oco.InputError, match=message):
        mistake()
    assert not seen
