"""The contract that every learner meets, and each one's own theorem."""

import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import oco_jax as oco
from oco_jax.config import catalogue
from tests import twins
from tests.support import each_engine, node

SCHEDULES = ["constant", "sqrt", "linear"]
CASES = [
    (oco.OGD, oco.Ball(2)),
    (oco.OGD, oco.L1Ball(2)),
    (oco.OGD, oco.Box([-1, 0, 1], [0, 0.5, 4])),
    (oco.OGD, oco.Simplex()),
    (oco.Hedge, oco.Simplex()),
]
each_case = pytest.mark.parametrize(("kind", "domain"), CASES, ids=lambda x: getattr(x, "__name__", type(x).__name__))
ROWS = np.random.default_rng(0).uniform(-1, 1, (60, 3))


class Hard(oco.Environment):
    """Sequences that hurt: by the seed, constant, alternating, switching, random or aimed at the decision."""

    dim: int = 3

    def draw(self, chance, t, key):
        return chance, (t, oco.random.signs(key, self.dim))

    def init(self, key):
        return None, (oco.random.integers(key, 6), oco.random.signs(oco.random.fork(key, 0), self.dim))

    def respond(self, adversary, draw, x):
        (style, base), (t, noise) = adversary, draw
        aimed = [jnp.where(x >= x.mean(), 1.0, -1.0), jnp.where(x >= 0, 1.0, -1.0)]
        options = [base, base * (-1.0) ** t, jnp.where(t < 70, base, -base), noise, *aimed]
        return adversary, oco.Linear(jnp.stack(options)[style])

    def constants(self, domain):
        return oco.Constants(gradient_bound=math.sqrt(self.dim), spread=2, curvature=0)


def test_the_suite_covers_every_learner():
    assert {kind.__name__ for kind, _ in CASES} == set(catalogue(oco.Learner)) == set(twins.TWINS)


@each_case
@each_engine
def test_equals_its_numpy_twin(kind, domain, engine):
    learner = kind(oco.grid([0.05, 1.5]), oco.grid(SCHEDULES))
    result = node(oco.Game(oco.LinearLosses(ROWS), domain), learner, engine=engine)
    assert result.engine == engine
    for size, schedule in itertools.product([0.05, 1.5], SCHEDULES):
        found = result["loss"].sel(seed=0, step_size=size, schedule=schedule)
        assert_allclose(found, twins.losses(kind(size, schedule), domain, ROWS), atol=1e-12)


@pytest.mark.parametrize("kind", [oco.OGD, oco.Hedge])
@each_engine
def test_equals_its_numpy_twin_on_a_market(kind, engine):
    relatives = np.exp(ROWS / 3)
    result = node(oco.Game(oco.Market(relatives=relatives)), kind(0.3), engine=engine)
    assert_allclose(result["loss"][0], twins.losses(kind(0.3), oco.Simplex(), relatives, market=True), atol=1e-12)


@each_case
def test_never_exceeds_its_bound(kind, domain):
    learners = {"swept": kind(oco.geomspace(0.003, 30, 9), oco.grid(SCHEDULES)), "tuned": kind(None, "constant")}
    for result in oco.sweep(oco.Game(Hard(), domain), learners, 200, seeds=48).children.values():
        ratios = result["regret"] / result["bound"]
        assert np.isfinite(ratios).all()
        assert 0.3 < ratios.max() <= 1 + 1e-12  # a bound that nothing comes near would test nothing


@each_case
def test_play_is_one_seed_of_the_sweep_and_is_differentiable(kind, domain, x64):
    game = oco.Game(oco.UniformLosses(3), domain)
    swept = node(game, kind(0.7), 50, seeds=[9, 3]).sel(seed=3)
    run = oco.play(game, kind(0.7), 50, seed=3)
    for name, curve in run.curves.items():
        assert_allclose(curve, swept[name], atol=1e-12)
    assert (run.loss, run.regret, run.failed_at) == (run.curves["loss"][-1], run.curves["regret"][-1], 0)

    def regret(size):
        return oco.play(game, kind(size), 50, seed=3).regret

    difference = float(regret(0.7 + 1e-7) - regret(0.7 - 1e-7)) / 2e-7
    assert jax.grad(regret)(0.7) == pytest.approx(difference, abs=1e-5)


@pytest.mark.parametrize(
    ("learner", "environment", "size", "bound"),
    [
        (oco.OGD(schedule="constant"), oco.Rademacher(4), 1 / (2 * 10), 1 * 2 * 10),
        (oco.OGD(), oco.Rademacher(4), 2 / (2 * 2**0.5), 2 * 2 * 200**0.5),
        (
            oco.Hedge(schedule="constant"),
            oco.BernoulliExperts([0.5] * 4),
            (0.08 * math.log(4)) ** 0.5,
            (50 * math.log(4)) ** 0.5,
        ),
        (oco.Hedge(), oco.BernoulliExperts([0.5] * 4), 2 * math.log(4) ** 0.5, (100 * math.log(4)) ** 0.5),
    ],
    ids=repr,
)
def test_default_tunings_are_the_theorems(learner, environment, size, bound):
    result = oco.sweep(oco.Game(environment), {"default": learner, "given": learner.replace(step_size=size)}, 100)
    assert_allclose(result["default"]["loss"], result["given"]["loss"], atol=1e-12)
    assert result["default"]["bound"][0, -1] == pytest.approx(bound)


def test_the_linear_schedule_takes_its_default_from_the_curvature(x64):
    with pytest.raises(oco.InputError, match="no default step_size where curvature is 0"):
        oco.play(oco.Game(oco.Rademacher(2)), oco.OGD(schedule="linear"), 10)
    now = oco.Round(jnp.asarray(100), 100, 2, oco.Ball(), None, oco.Constants(3, 1, curvature=0.5))
    assert oco.OGD(schedule="linear").step(now) == pytest.approx(1 / (0.5 * 100))
    assert oco.OGD(schedule="linear").bound(now) == pytest.approx(9 * (1 + math.log(100)) / (2 * 0.5))
    assert oco.OGD(1.8, "linear").bound(now) == pytest.approx(0.9 * 9 * (1 + math.log(100)) + (1 / 0.9 - 1) * 100)


def test_tuned_ogd_meets_its_bound_against_the_orthogonal_adversary():
    class Orthogonal(oco.Environment):
        dim: int = 3

        def init(self, key):
            return None, jnp.zeros(3)

        def draw(self, chance, t, key):
            return chance, oco.random.normal(key, 3)

        def respond(self, total, noise, x):  # OGD's decision lies along the total, so this is normal to both
            g = jnp.where(jnp.any(total != 0), jnp.cross(total, noise), noise)
            return total + g / jnp.linalg.norm(g), oco.Linear(g / jnp.linalg.norm(g))

    game = oco.Game(Orthogonal(), oco.Ball(), constants=oco.Constants(gradient_bound=1))
    result = node(game, oco.OGD(schedule="constant"), 100)
    assert_allclose(result["regret"][0], np.sqrt(result["round"]), atol=1e-9)
    assert result["bound"][0, -1] == pytest.approx(10)


def test_mean_regret_against_random_signs_is_the_mean_length_of_a_random_walk():
    result = node(oco.Game(oco.Rademacher(1)), oco.OGD(oco.grid([0.1, 1, 10])), 1000, seeds=20_000)
    exact = np.array([t * math.comb(t - 1, (t - 1) // 2) / 2 ** (t - 1) for t in result["round"].values.tolist()])
    error = result["regret"].std("seed") / math.sqrt(20_000)
    assert (abs(result["regret"].mean("seed") - exact) <= 4 * error + 1e-12).all()
    assert (result["regret"] <= result["bound"]).all()


@each_engine
@pytest.mark.parametrize("shift", [0, -6000])
def test_hedge_does_not_overflow(engine, shift):
    first = np.array([1000, 1001, 5000]) + shift
    game = oco.Game(oco.Experts([first, [1, 0, 7]]))
    loss = node(game, oco.Hedge(1, "constant"), engine=engine)["loss"][0].values
    assert loss[1] - loss[0] == pytest.approx(0.731059, abs=1e-6)


@each_engine
def test_hedge_recovers_a_weight_that_underflowed(engine, precision):
    game = oco.Game(oco.Experts([[1, 0]] * 1000 + [[0, 1]] * 2000))
    result = node(game, oco.Hedge(1, "constant"), engine=engine, precision=precision)
    assert result["regret"][0, -1] == pytest.approx(1.46, abs=0.005)


@pytest.mark.parametrize(
    ("game", "learner"),
    [
        (oco.Game(oco.Rademacher(2), oco.Ball(0)), oco.OGD()),
        (oco.Game(oco.Rademacher(2), oco.Box(1, 1)), oco.OGD(schedule="constant")),
        (oco.Game(oco.BernoulliExperts([0.5])), oco.Hedge()),
        (oco.Game(oco.Experts(np.zeros((20, 2)))), oco.Hedge()),
        (oco.Game(oco.LinearLosses(np.zeros((20, 2)))), oco.OGD()),
        (oco.Game(oco.Market(relatives=np.ones((20, 2)))), oco.Hedge()),
    ],
    ids=range(6),
)
def test_degenerate_games_have_no_regret(game, learner):
    assert_allclose(node(game, learner, 20)["regret"], 0, atol=1e-14)


def test_a_bound_is_withheld_where_its_theorem_fails():
    stated = oco.Constants(gradient_bound=oco.grid([1, 2, 3]))
    result = node(oco.Game(oco.Rademacher(4), constants=stated), oco.OGD(), 10)
    assert np.isfinite(result["bound"][0, :, -1]).values.tolist() == [False, True, True]
    result = node(oco.Game(oco.Rademacher(4), competitors=oco.Ball(oco.grid([0.5, 1, 2]))), oco.OGD(), 11)
    assert np.isfinite(result["bound"][0, :, -1]).values.tolist() == [True, True, False]
