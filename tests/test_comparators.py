import functools
import gc
import weakref
from unittest import mock

import cvxpy as cp
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oco_jax as oco
from oco_jax.engine import hindsight
from oco_jax.engine.match import first_round
from oco_jax.engine.prepare import prepared
from oco_jax.engine.request import Request
from oco_jax.engine.sweep import Sweep
from oco_jax.engine.work import solving
from oco_jax.solvers import convex, history
from oco_jax.solvers.history import History
from tests.support import each_engine, node

pytestmark = pytest.mark.usefixtures("unoptimised")

RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(40, 4))
SEESAW = [[2, 1], [0.5, 1]] * 2


def market(relatives, **options):
    return oco.Game(oco.Market(relatives=relatives, insist=True, **options))


@each_engine
@pytest.mark.parametrize(
    ("domain", "minimum"),
    [
        (oco.Ball(2), lambda sums: -2 * np.linalg.norm(sums, axis=1)),
        (oco.L1Ball(2), lambda sums: -2 * abs(sums).max(1)),
        (oco.Box(-1, 3), lambda sums: np.minimum(-sums, 3 * sums).sum(1)),
        (oco.Simplex(), lambda sums: sums.min(1)),
    ],
    ids=["Ball", "L1Ball", "Box", "Simplex"],
)
def test_linear_losses_have_their_closed_forms(domain, minimum, engine):
    found = node(oco.Game(oco.LinearLosses(ROWS), domain), oco.OGD(), engine=engine)
    assert_allclose(found["best_loss"][0], minimum(ROWS.cumsum(0)), atol=1e-13)
    assert_array_equal(found["gap"], 0)
    assert_allclose(found["regret"], found["loss"] - found["best_loss"], atol=1e-14)


@each_engine
def test_regret_may_be_negative(engine):
    class Switcher(oco.Learner):
        at: float

        def init(self, now):
            return jnp.array([1.0, 0.0])

        def update(self, x, now, gradient):
            return jnp.where(now.t == self.at, x[::-1], x)

    game = oco.Game(oco.Experts([[0.1, 0.9]] * 2 + [[0.9, 0.1]] * 2))
    assert_allclose(node(game, Switcher(oco.grid([9, 2])), engine=engine)["regret"][0, :, -1], [0, -1.6], atol=1e-15)


def test_known_best_portfolios():
    assert np.exp(-node(market(SEESAW), oco.Hedge())["best_loss"][0]).values == pytest.approx([2, 1.125, 2, 1.265625])
    assert np.exp(-node(market([[0.5, 0.5]]), oco.Hedge())["best_loss"]).item() == pytest.approx(0.5)


MARKETS = {
    "calm": np.exp(0.01 * RNG.normal(size=(600, 8))),
    "wild": np.exp(4 * RNG.normal(size=(600, 8))),
    "horse race": np.eye(8)[RNG.choice(8, 600, p=np.arange(1, 9) / 36)] * 8 + 1e-12,
    "twins": np.exp(0.3 * RNG.normal(size=(600, 4))).repeat(2, axis=1),
    "near twins": np.exp(0.3 * RNG.normal(size=(600, 1)) + 1e-6 * RNG.normal(size=(600, 8))),
    "late crash": np.vstack([np.tile(np.linspace(1, 1.1, 8), (599, 1)), [[1] + [1e-30] * 7]]),
    "wide": np.exp(0.5 * RNG.normal(size=(30, 120))),
}


@pytest.mark.parametrize("name", MARKETS)
def test_best_portfolios_are_certified_and_match_cvxpy(name):
    relatives = MARKETS[name]
    found = node(market(relatives), oco.Hedge(0)).isel(seed=0)
    assert 0 <= found["gap"].min() <= found["gap"].max() < 1e-8
    for t in found["round"].values[[3, -1]]:
        x, peaks = cp.Variable(relatives.shape[1], nonneg=True), relatives[:t].max(1, keepdims=True)
        cp.Problem(cp.Maximize(cp.sum(cp.log(relatives[:t] / peaks @ x))), [cp.sum(x) == 1]).solve("CLARABEL")
        feasible = np.maximum(x.value, 0) / np.maximum(x.value, 0).sum()
        theirs = -np.log(relatives[:t] @ feasible).sum()
        assert theirs - 1e-4 < found["best_loss"].sel(round=t) < theirs + 1e-9


@pytest.mark.parametrize("name", ["calm", "wild", "twins", "near twins", "wide"])
def test_play_comes_close_in_float32(name):
    curves, exact = oco.play(market(MARKETS[name]), oco.Hedge(0)).curves, node(market(MARKETS[name]), oco.Hedge(0))
    assert curves["gap"].max() < 1e-3
    assert_allclose(curves["best_loss"], exact["best_loss"][0], rtol=1e-6, atol=1e-4)


def test_with_too_few_passes_the_gap_covers_the_error(x64):
    minimizer = convex.Minimizer(
        History.of_stack(oco.LogWealth(jnp.array([[3, 1], [0.5, 1]] * 2))), oco.Simplex(), None, 2
    )
    best = jax.jit(lambda: minimizer.advance(minimizer.start(), jnp.asarray(4)).best)()
    assert 1e-3 < best.upper + 2 * np.log(2.5 * 0.625) <= best.gap


def test_a_search_that_pauses_ends_at_the_same_portfolios(monkeypatch):
    whole = node(market(MARKETS["wild"]), oco.Hedge(0), checkpoints=[10])
    monkeypatch.setattr(hindsight, "LEG_OPERATIONS", 1)
    legs = mock.Mock(wraps=jax.jit(lambda *xs: hindsight.resume_solving.__wrapped__(*xs), static_argnums=4))
    monkeypatch.setattr(solving, "hindsight", mock.Mock(wraps=hindsight, resume_solving=legs))
    assert_allclose(
        node(market(MARKETS["wild"]), oco.Hedge(0), checkpoints=[10])["best_loss"], whole["best_loss"], rtol=1e-14
    )
    assert legs.call_count > 5


def test_a_users_market_is_solved_as_it_was_played(precision):
    class Noisy(oco.Market):
        def draw(self, chance, t, key):  # jax.random's draws depend on the precision
            return chance, oco.LogWealth(jnp.exp(0.1 * jax.random.normal(key, (1,))))

    found = node(oco.Game(Noisy(relatives=np.ones((200, 1)))), oco.Hedge(1), seeds=3, precision=precision)
    assert abs(found["loss"][:, -1]).min() > 0.01
    assert_allclose(found["regret"], 0, atol=1e-5)


def test_a_history_too_long_to_keep_is_drawn_again(monkeypatch):
    game = market(MARKETS["wild"][:50], order="bootstrap")
    kept = node(game, oco.Hedge(), 700, 3)
    monkeypatch.setattr(history, "KEPT_NUMBERS", 0)
    again = node(game, oco.Hedge(), 701, 3, checkpoints=kept["round"].values.tolist())
    assert_allclose(again["best_loss"][:, :-1], kept["best_loss"], atol=1e-8, rtol=0)
    assert len(np.unique(kept["best_loss"][:, -1])) == 3


@each_engine
def test_a_shuffle_plays_every_row_once_and_the_comparator_sees_that_order(engine):
    relatives = MARKETS["wild"][:70]
    in_order, shuffled = (
        node(market(relatives, order=x), oco.Hedge(0), seeds=3, engine=engine) for x in ("file", "shuffle")
    )
    for name in ("loss", "best_loss"):
        assert_allclose(shuffled[name][:, -1], in_order[name][:, -1], atol=1e-8)
    first = [np.argmin(abs(np.log(relatives.mean(1)) + loss)) for loss in shuffled["loss"][:, 0].values]
    assert len(set(first)) == 3
    assert_allclose(shuffled["best_loss"][:, 0], -np.log(relatives[first].max(1)), atol=1e-9)


def test_prices_give_the_same_game_as_their_relatives():
    prices = np.cumprod([[3, 7], *SEESAW], axis=0)
    from_prices, from_relatives = (
        node(oco.Game(oco.Market(prices, insist=True)), oco.OGD()),
        node(market(SEESAW), oco.OGD()),
    )
    for name in ("regret", "bound"):
        assert_array_equal(from_prices[name], from_relatives[name])


def test_the_gradient_of_a_markets_regret_includes_the_comparator(x64):
    relatives, change = np.exp(ROWS[:12] / 2), ROWS[12:24]

    def regret(relatives):
        return oco.play(market(relatives), oco.Hedge(0.5)).regret

    difference = float(regret(relatives + 1e-6 * change) - regret(relatives - 1e-6 * change)) / 2e-6
    assert np.vdot(jax.grad(regret)(relatives), change) == pytest.approx(difference, abs=1e-6)


IN_LANES = {
    "market": (oco.Game(oco.SyntheticMarket(3, volatility=oco.grid([0.02, 0.3]))), {"precision": "float32"}),
    "kinks": (oco.Game(oco.SyntheticClassification(2, loss="hinge"), oco.Box(), penalty=oco.L1(0.01)), {}),
    "segments": (oco.Game(oco.DriftingRegression(2, loss="huber")), {"measures": [oco.DynamicRegret(period=60)]}),
}


@pytest.mark.parametrize("name", IN_LANES)
def test_solves_in_lanes_agree_with_xlas_and_are_the_same_alone(name):
    (game, options), leg = IN_LANES[name], solving.SolveInLanes.leg
    sweep = functools.partial(node, game, oco.Fixed(), 150, checkpoints=[5, 70, 150], **options)
    with mock.patch.object(solving.SolveInLanes, "leg", autospec=True, side_effect=leg) as legs:
        expected = sweep(11, engine="xla")
        assert not legs.called
        found = sweep(11)
        assert legs.called
    assert (abs(found["best_loss"] - expected["best_loss"]) <= found["gap"] + expected["gap"] + 1e-6).all()
    assert found["gap"].max() < 1e-4
    if name == "segments":
        assert_allclose(found["dynamic_regret"], expected["dynamic_regret"], atol=1e-8)
    assert_array_equal(sweep([9])["best_loss"], found["best_loss"].sel(seed=[9]))


def test_the_comparator_reads_a_loss_class_that_was_defined_again():
    notebook = {}

    class Mine(oco.Environment):
        dim: int = 1

        def draw(self, state, t, key):
            return state, notebook["Loss"](jnp.ones(1))

    for fee in (0, 1):

        class Loss(oco.Loss):
            target: jax.Array

            def __call__(self, x, fee=fee):
                return ((x - self.target) ** 2).sum() + fee

        notebook["Loss"] = Loss
        match = prepared(oco.Game(Mine(), oco.Ball()), oco.Fixed(), 2, Request()).without_learner()
        assert match.produce(match.open(), first_round())[1].draw(jnp.ones(1)) == fee


def test_tracing_a_users_code_again_keeps_none_of_its_arrays():
    made = []

    class Mine(oco.Environment):
        dim: int = 2

        def draw(self, state, t, key):
            made.append(weakref.ref(table := np.ones((50, 2), "float32")))
            return state, oco.Linear(jax.lax.dynamic_index_in_dim(table, t, keepdims=False))

    def alive():
        prepared(oco.Game(Mine(), oco.Ball()), oco.Fixed(), 2, Request())
        gc.collect()
        return sum(table() is not None for table in made)

    assert alive() == alive()


@pytest.mark.parametrize(("loss", "in_lanes"), [("logistic", True), ("hinge", False)])
def test_a_solve_of_many_passes_is_left_to_the_engine_that_can_pause(loss, in_lanes):
    match = prepared(oco.Game(oco.SyntheticClassification(20, loss=loss)), oco.Fixed(), 20_000, Request())
    lasts = np.arange(1, 51) * 400
    assert solving.suits_lanes(match, (np.ones_like(lasts), lasts)) == in_lanes


def test_only_an_environment_that_keeps_state_is_read_in_order():
    class Wandering(oco.Quadratics):
        def init(self, key):
            return 0.0, None

        def draw(self, chance, t, key):
            return chance + 1, super().draw(None, t, key)[1]

    for environment, in_order in [(oco.SyntheticRegression(2), False), (Wandering(2), True)]:
        [table] = Sweep(oco.Game(environment), oco.OGD(1), 10).tables["OGD"]
        with jax.enable_x64(True):
            assert hindsight.history_of(table.one(0), True).in_order == in_order
