"""Wide sparse examples, against dense NumPy, SciPy and cvxpy."""

import tracemalloc

import cvxpy as cp
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing
from sklearn.datasets import dump_svmlight_file

import oco_jax as oco
from oco_jax.data.sparse import SparseRows
from oco_jax.engine.hindsight import history_of
from oco_jax.engine.result import described
from oco_jax.engine.sweep import Sweep
from oco_jax.solvers.history import History
from oco_jax.solvers.methods import minimizer_for
from tests.support import node

pytestmark = pytest.mark.usefixtures("unoptimised")

GENERATOR = np.random.default_rng(0)
DENSITIES = np.array([0.01] * 5 + [0, 0.3] + [0.01] * 22 + [0.002])[:, None]  # an empty row and a long one
DENSE = GENERATOR.normal(size=(30, 2100)).round(3) * (GENERATOR.random((30, 2100)) < DENSITIES)
DENSE[:5, 0], DENSE[-1, -1] = [1, -2, 3, 1, 2], 1
MATRIX, SIGNS = scipy.sparse.csr_array(DENSE), GENERATOR.choice([-1.0, 1.0], 30)
EXAMPLES = np.column_stack([DENSE, SIGNS])
WITH_ONES = np.column_stack([DENSE, np.ones(30)])
SIGNED = WITH_ONES * SIGNS[:, None]


def as_dense(examples):
    rows = examples.data.features
    entries = rows.values[: rows.stored], rows.columns[: rows.stored], rows.starts
    features = scipy.sparse.csr_array(entries, (examples.rounds, rows.width)).toarray()
    return np.column_stack([features, examples.data.targets.values])


def test_all_forms_hold_the_same_examples(tmp_path):
    dump_svmlight_file(DENSE, SIGNS, str(tmp_path / "wide"), zero_based=False)
    rows, columns = np.tile(np.nonzero(EXAMPLES), 2)
    halves = scipy.sparse.coo_matrix((EXAMPLES[rows, columns] / 2, (rows, columns)))  # each entry twice
    forms = [oco.Supervised(x) for x in (tmp_path / "wide", (MATRIX, SIGNS), [MATRIX.tocsc(), list(SIGNS)], halves)]
    forms += [oco.Supervised(scipy.sparse.lil_array(np.roll(EXAMPLES, 1, 1)), target=0), forms[0].replace(loss="hinge")]
    for examples in forms:
        assert_array_equal(as_dense(examples), EXAMPLES)
        assert examples.data.summary()["stored_entries"] == MATRIX.nnz
    assert len({described(x.data)["values_sha256"] for x in forms}) == 1
    assert described(forms[0].data)["file"] == "wide"
    assert halves.nnz == len(rows)


def test_the_checksum_tells_data_apart():
    others = [(MATRIX, SIGNS), (MATRIX, -SIGNS), (2 * MATRIX, SIGNS), (MATRIX[:, ::-1], SIGNS), (MATRIX[::-1], SIGNS)]
    assert len({described(oco.Supervised(x).data)["values_sha256"] for x in others}) == len(others)


def test_narrow_or_full_data_is_held_dense():
    assert_array_equal(oco.Supervised((MATRIX, SIGNS), columns=[5, 0]).data.values, EXAMPLES[:, [5, 0, -1]])
    assert_array_equal(oco.Supervised(scipy.sparse.csr_array(EXAMPLES + 9)).data.values, EXAMPLES + 9)


def test_products_match_scipy(x64):
    rows, x = GENERATOR.choice([5, 6, 6, 7, 29], 900), GENERATOR.normal(size=2100)  # many blocks of pieces
    weights, counted, matrix = GENERATOR.normal(size=900), GENERATOR.random(900) < 0.7, SparseRows.of(MATRIX)
    found = jax.jit(
        lambda: (matrix.times(jnp.array(x), rows, counted), matrix.combined(jnp.array(weights), rows, counted))
    )()
    assert_allclose(found[0], counted * (MATRIX[rows] @ x), atol=1e-12)
    assert_allclose(found[1], (counted * weights) @ MATRIX[rows], atol=1e-11)


def test_adagrad_on_the_fused_engine_plays_as_numpy_does():
    game = oco.Game(oco.Supervised((MATRIX, SIGNS + 3), loss="logistic", intercept=True), oco.Box(-0.1, 0.2))
    found = node(game, oco.AdaGrad(0.1), engine="fused", comparator=False)
    x, squares, paid = np.full(2101, 0.05), np.full(2101, 1e-300), []
    for features in SIGNED:
        paid.append(np.logaddexp(0, -features @ x))
        gradient = -features / (1 + np.exp(features @ x))
        squares += gradient**2
        x = np.clip(x - 0.1 * gradient / np.sqrt(squares), -0.1, 0.2)
    assert_allclose(found.loss[0], np.cumsum(paid), rtol=1e-12)


@pytest.mark.parametrize("high", [0.2, np.linspace(0.2, 1, 2101)], ids=["alike", "per coordinate"])
def test_constants_are_those_of_the_dense_rows(high, x64):
    examples = oco.Supervised((MATRIX, SIGNS), intercept=True)
    found = jax.jit(oco.Supervised.constants)(examples, oco.Box(0.1, high))
    errors = abs(np.sort([0.1 * WITH_ONES, high * WITH_ONES], 0).sum(2) - SIGNS).max(0)
    lengths = np.linalg.norm(WITH_ONES, axis=1)
    assert_allclose([found.gradient_bound, found.max_loss], [max(errors * lengths), max(errors) ** 2 / 2], rtol=1e-12)


class Fingerprint(oco.Measure):
    """Each round's sum of features and target, by which its row is known."""

    def init(self, now):
        return 0.0

    def record(self, stats, now, loss, paid):
        return loss.features.sum() + loss.target

    def report(self, stats, now):
        return {"fingerprint": stats}


def assert_certified(best, gap, cost, rows):
    """On the ball of radius 0.5, which cvxpy searches within the span of the rows."""
    margins = np.linalg.qr(SIGNED.T, mode="r").T[rows] @ (x := cp.Variable(30))
    least = cp.Problem(cp.Minimize(cp.sum(cost(margins))), [cp.norm(x) <= 0.5]).solve()
    assert best - gap - 1e-6 <= least <= best + 1e-6
    assert gap < 1e-4


def test_ogd_on_xla_and_its_comparator_meet_the_same_rows(monkeypatch):
    monkeypatch.setattr("oco_jax.solvers.history.SPARSE_PAGE", 16)
    game = oco.Game(oco.Supervised((MATRIX, SIGNS), loss="logistic", intercept=True, order="bootstrap"), oco.Ball(0.5))
    found = node(game, oco.OGD(0.3, "constant"), seeds=[7], engine="xla", measures=[Fingerprint()]).isel(seed=0)
    rows = abs(found.fingerprint.values[:, None] - WITH_ONES.sum(1) - SIGNS).argmin(1)
    assert len(set(rows)) < 30
    x, paid = np.zeros(2101), []
    for features in SIGNED[rows]:
        paid.append(np.logaddexp(0, -features @ x))
        x = x + 0.3 * features / (1 + np.exp(features @ x))
        x *= min(1, 0.5 / np.linalg.norm(x))
    assert_allclose(found.loss, np.cumsum(paid), rtol=1e-12)
    for t in (3, 17, 30):
        assert_certified(found.best_loss[t - 1], found.gap[t - 1], lambda z: cp.logistic(-z), rows[:t])


def test_the_hinges_minimum_matches_cvxpy(x64):
    @jax.jit
    def solved(examples):
        history = History(lambda x, rounds: (x, x.losses_in(rounds - 1)), examples, 30, entries=1)
        minimizer = minimizer_for(history, oco.Ball(0.5), None, examples.dim, tolerance=5e-5)
        return minimizer.solve(minimizer.start(), jnp.asarray(20)).best

    best = solved(oco.Supervised((MATRIX, SIGNS), loss="hinge", intercept=True))
    assert_certified(best.upper, best.gap, lambda z: cp.pos(1 - z), np.arange(20))


def test_a_large_matrix_is_never_dense():
    columns = np.arange(20_000) * 2
    matrix = scipy.sparse.csr_array((np.ones(20_000), columns, np.arange(20_001)), (20_000, 47_000))
    tracemalloc.start()
    game = oco.Game(oco.Supervised((matrix, np.ones(20_000)), scaling="unit"))
    described(game)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7
    match = Sweep(game, oco.OGD()).tables["OGD"][0].one(0)
    page = jax.eval_shape(lambda match: jax.tree.map(jnp.zeros_like, history_of(match, False).any_page()), match)
    assert sum(x.size for x in jax.tree.leaves(page)) < 2e5
    with pytest.raises(oco.InputError, match="excess_risk hold all 20,000 rows of 47,000 numbers"):
        Sweep(game, oco.OGD(), measures=["excess_risk"])


@pytest.mark.parametrize(
    ("scaling", "twin"),
    [("max", preprocessing.maxabs_scale), ("unit", preprocessing.normalize), ("standard", preprocessing.scale)],
)
def test_scaling_matches_scikit_learn(scaling, twin):
    expected = np.column_stack([twin(DENSE), SIGNS])
    for size in (1, 1e200):
        dense = oco.Supervised(np.column_stack([size * DENSE, SIGNS]), scaling=scaling)
        assert_allclose(dense.replace(order="shuffle").data.values, expected, atol=1e-12)
        if scaling != "standard":
            assert_allclose(as_dense(oco.Supervised((size * MATRIX, SIGNS), scaling=scaling)), expected, atol=1e-12)
    with pytest.raises(oco.InputError, match="to change `scaling`, give the data again"):
        dense.replace(scaling=None)


def test_a_constant_column_is_standardised_to_zero():
    assert not oco.Supervised([[0.1, 5]] * 3, scaling="standard").data.values[:, 0].any()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: oco.Supervised((MATRIX, SIGNS[1:])), "30 rows, but there are 29 targets"),
        (lambda: oco.Supervised((MATRIX, SIGNS), target=0), "leave `target` out"),
        (lambda: oco.Supervised((MATRIX, SIGNS * np.nan)), "row 0.*missing"),
        (lambda: oco.Supervised((MATRIX, np.arange(30)), loss="hinge"), "two class labels"),
        (lambda: oco.Supervised(scipy.sparse.csr_array([[0, 1], [0, np.inf]])), "row 1, column 1 .*infinite"),
        (lambda: oco.Supervised(MATRIX * 1j), "real numbers"),
        (lambda: oco.Supervised(scipy.sparse.coo_array((2, 10**10))), "over the limit of 1,000,000 features"),
        (lambda: oco.Supervised(MATRIX, scaling="standard"), "would fill its zeros"),
        (lambda: oco.Supervised(MATRIX).replace(columns=[1]), "give the data again"),
        (lambda: Sweep(oco.Game(oco.Supervised(MATRIX), oco.KernelBall()), oco.KernelOGD()), "needs a dense table"),
        (lambda: Sweep(oco.Game(oco.Supervised(MATRIX), oco.Unconstrained()), oco.OGD(1)), "add a penalty"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(oco.InputError, match=message):
        mistake()
