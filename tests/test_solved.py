"""Comparators that take a solver, and penalties, against cvxpy."""

import warnings

import cvxpy as cp
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import oco_jax as oco
from oco_jax.solvers import convex
from tests.convex_twins import LINK_OPTIONS, LINKS, solved
from tests.support import node

pytestmark = [pytest.mark.usefixtures("unoptimised"), pytest.mark.filterwarnings("error::oco_jax.LooseCertificate")]

RNG = np.random.default_rng(1)
FEATURES = RNG.normal(size=(300, 4)) * [1, 1, 5, 0.2]
TARGETS = FEATURES @ [1, -0.5, 0, 2] + RNG.normal(size=300)
ROUNDS = [1, 3, 30, 300]
BOX, FREE = oco.Box([-1, 0.1, -1, -2], [0.5, 1, 1, 3]), oco.Unconstrained()
PENALTIES = [oco.L1(0.1), oco.SquaredL2(0.3), oco.ElasticNet(0.1, 0.2), oco.GroupLasso(0.2, [0, 1, 1, 0])]
L1, RIDGE, ELASTIC, GROUPS = PENALTIES


def examples(link):
    targets = np.sign(TARGETS) if link in ("logistic", "hinge") else TARGETS
    return oco.Supervised(np.column_stack([FEATURES, targets]), link, **LINK_OPTIONS), targets


def assert_certified(found, minimum, share=1e-6):
    """`minimum(t)` is cvxpy's, which is good to about 1e-7."""
    for t in found["round"].values:
        best, gap, theirs = *(found[name].sel(round=t).item() for name in ("best_loss", "gap")), minimum(t)
        assert best - gap - 3e-7 * (1 + abs(best)) <= theirs <= best + 3e-7 * (1 + abs(best))
        assert gap <= share * (1 + abs(best))


@pytest.mark.parametrize(
    ("link", "domain", "penalty"),
    [
        ("square", oco.Ball(), None),
        ("square", FREE, None),
        ("square", FREE, L1),
        ("absolute", BOX, None),
        ("absolute", FREE, GROUPS),
        ("huber", oco.Simplex(), RIDGE),
        ("pinball", oco.Simplex(), None),
        ("logistic", oco.L1Ball(2), None),
        ("logistic", BOX, ELASTIC),
        ("hinge", oco.Ball(3), L1),
    ],
    ids=lambda x: x if isinstance(x, str) else type(x).__name__,
)
def test_predictions_match_cvxpy(link, domain, penalty):
    environment, targets = examples(link)
    found = node(oco.Game(environment, domain, penalty=penalty), oco.Fixed(), checkpoints=ROUNDS)
    assert_certified(
        found,
        lambda t: solved(lambda x: cp.sum(LINKS[link](FEATURES[:t] @ x, targets[:t])), 4, domain, penalty, t)[0],
        share=1e-5 if link in ("absolute", "hinge", "pinball") else 1e-9,
    )


@pytest.mark.parametrize(("link", "share"), [("logistic", 1e-7), ("hinge", 2e-6)])
def test_without_a_hessian(link, share, monkeypatch):
    monkeypatch.setattr(convex, "NEWTON_DIM", 0)
    monkeypatch.setattr(convex, "EXACT_NEWTON_DIM", 0)
    environment, targets = examples(link)
    found = node(oco.Game(environment, oco.Ball(2)), oco.Fixed(), 299, checkpoints=ROUNDS[:-1])
    assert_certified(
        found, lambda t: solved(lambda x: cp.sum(LINKS[link](FEATURES[:t] @ x, targets[:t])), 4, oco.Ball(2))[0], share
    )


@pytest.mark.parametrize("penalty", PENALTIES, ids=lambda x: type(x).__name__)
def test_penalties_have_exact_proxes_and_minimisers(penalty, x64):
    domains = [oco.Ball(0.7), FREE, *([] if penalty is GROUPS else [oco.L1Ball(0.7), BOX, oco.Simplex()])]
    for domain, y in ((domain, y) for domain in domains for y in FEATURES[:2] * [[1], [0.2]]):
        found = jax.jit(lambda penalty, y, domain: penalty.prox(y, 2.0, domain))(penalty, y, domain)
        assert_allclose(found, solved(lambda x, y=y: cp.sum_squares(x - y) / 2, 4, domain, penalty, 2)[1], atol=2e-4)
        if domain.bounded or penalty in (RIDGE, ELASTIC):
            found = jax.jit(lambda penalty, y, domain: penalty.minimizer(y, 2.0, domain))(penalty, y, domain)
            theirs = solved(lambda x, y=y: y @ x, 4, domain, penalty, 2)[0]
            assert float(y @ found + 2 * penalty(found)) == pytest.approx(theirs, abs=1e-7)
            assert domain.contains(found)


def test_a_kernel_ball_matches_cvxpy():
    environment, targets = examples("logistic")
    ball = oco.KernelBall(3, bandwidth=4)
    found = node(oco.Game(environment, ball), oco.KernelOGD(), 40, checkpoints=[1, 10])
    gram = np.exp(-((FEATURES[:40, None] - FEATURES[:40]) ** 2).sum(-1) / 32)
    root = np.linalg.cholesky(gram + 1e-13 * np.eye(40))
    assert_certified(
        found, lambda t: solved(lambda x: cp.sum(LINKS["logistic"](root[:t] @ x, targets[:t])), 40, oco.Ball(3))[0]
    )
    assert (found["regret"] <= found["bound"]).all()


class Distance(oco.Loss):
    """A user's loss with kinks."""

    target: jax.Array

    def __call__(self, x):
        return abs(x - self.target).max()


def test_a_users_loss_with_kinks_is_certified():
    class Scattered(oco.Environment):
        dim: int = 4

        def init(self, key):
            return 0, None

        def draw(self, row, t, key):  # with a state, so its rounds can only be read in order
            return row + 1, Distance(jnp.asarray(FEATURES.copy(), float)[row] / 4)

    found = node(oco.Game(Scattered(), oco.Simplex()), oco.OGD(0.1), 300, checkpoints=ROUNDS)
    assert_certified(
        found, lambda t: solved(lambda x: cp.sum(cp.max(cp.abs(x[None] - FEATURES[:t] / 4), 1)), 4, oco.Simplex())[0]
    )


def test_an_adversarys_own_losses_are_kept_for_each_run():
    class Fleeing(oco.Environment):
        dim: int = 2

        def draw(self, chance, t, key):
            return chance, None

        def respond(self, adversary, draw, seen):
            return adversary, Distance(jnp.where(seen > 0.2, -0.5, 0.75))

    learner = oco.OGD(oco.grid([0.1, 2]))
    found = node(oco.Game(Fleeing(), oco.Box()), learner, 12, measures=["decisions"]).isel(seed=0)
    assert "adaptive" in found.reason
    for run in (found.isel(step_size=n) for n in range(2)):
        targets = np.where(run["decisions"].values > 0.2, -0.5, 0.75)
        assert_certified(
            run.isel(round=[2, 11]),
            lambda t, z=targets: solved(lambda x: cp.sum(cp.max(cp.abs(x[None] - z[:t]), 1)), 2, oco.Box())[0],
        )


def test_quadratics_are_exact_with_a_penalty_and_an_unconstrained_learner():
    class Recorded(oco.Environment):
        dim: int = 4

        def draw(self, chance, t, key):
            return chance, oco.Quadratic(jnp.asarray(FEATURES.copy(), float)[t - 1], 1.0 * t)

    found = node(oco.Game(Recorded(), FREE, BOX, ELASTIC), oco.Fixed(), 30, checkpoints=[1, 3])
    assert (found["gap"] == 0).all()

    def total(x, t):
        return np.arange(1, t + 1) @ cp.sum(cp.square(x[None] - FEATURES[:t]), 1) / 2

    assert_certified(found, lambda t: solved(lambda x: total(x, t), 4, BOX, ELASTIC, t)[0])


def test_the_tolerance_is_the_users_and_a_miss_is_reported():
    game = oco.Game(examples("absolute")[0], BOX)
    tight, loose = (node(game, oco.Fixed(), checkpoints=ROUNDS, tolerance=x) for x in (1e-4, 1.0))
    assert tight["gap"].max() <= 1e-4 < loose["gap"].max() <= 1
    assert (loose["best_loss"] - loose["gap"] <= tight["best_loss"]).all()
    with pytest.warns(oco.LooseCertificate, match="it: .* above the tolerance of 1e-15"):
        node(game, oco.Fixed(), checkpoints=ROUNDS, tolerance=1e-15)


def test_a_gap_that_would_show_is_reported(monkeypatch):
    monkeypatch.setitem(convex.MAX_PASSES, True, 2)
    with pytest.warns(oco.LooseCertificate) as warned:
        node(oco.Game(examples("logistic")[0]), oco.Fixed(), 50, checkpoints=1, measures=[oco.DynamicRegret(period=50)])
    assert [str(x.message).split()[-2] for x in warned] == ["regret", "dynamic_regret"]


def test_the_comparator_can_be_skipped():
    game = oco.Game(examples("hinge")[0], FREE)
    with pytest.raises(oco.InputError, match=r"bounded `competitors`.*`comparator` to false"):
        node(game, oco.OGD(1))
    with warnings.catch_warnings(action="error"):
        found = node(game, oco.OGD(1), comparator=False)
    assert np.isfinite(found["loss"]).all()
    assert all(np.isnan(found[name]).all() for name in ("best_loss", "gap", "regret", "bound"))


@pytest.mark.parametrize("link", ["logistic", "absolute"])
def test_derivatives_of_the_minimum_include_the_domain_the_penalty_and_the_data(link, x64):
    data, change = np.column_stack([FEATURES, examples(link)[1]])[:20], np.pad(FEATURES[20:40], [(0, 0), (0, 1)])

    def best(move):
        game = oco.Game(
            oco.Supervised(data + move[2] * change, link), oco.Ball(0.3 + move[0]), None, oco.L1(0.02 + move[1])
        )
        return oco.play(game, oco.Fixed(), checkpoints=1).best_loss

    both = jax.jit(jax.value_and_grad(best))
    differences = [float(both(1e-4 * axis)[0] - both(-1e-4 * axis)[0]) / 2e-4 for axis in np.eye(3)]
    assert_allclose(both(np.zeros(3))[1], differences, rtol=1e-3)


@pytest.mark.parametrize(("offset", "width"), [(2000, "float32"), (1.7e9, "float64")])
def test_least_squares_on_a_column_that_is_nearly_the_intercept(offset, width):
    t = np.arange(200)
    targets, features = t // 20 + 0.1 * np.sin(t * t), np.column_stack([t // 20, t // 20, np.ones(200)])
    game = oco.Game(oco.Supervised(np.column_stack([features[:, :2] + offset, targets]), intercept=True), FREE)
    with jax.enable_x64(width == "float64"):
        best = oco.play(game, oco.Fixed(0), checkpoints=[1, 50]).best_loss
    assert float(best) == pytest.approx(np.linalg.lstsq(features[:, 1:], targets)[1][0] / 2, rel=1e-3)


def test_moments_that_rounding_spoils_give_no_false_certificate():
    t = np.arange(200)
    targets, features = t // 20 + 0.1 * np.sin(t * t), np.column_stack([t // 20, np.ones(200)])
    game = oco.Game(oco.Supervised(np.column_stack([2000 + t // 20, targets]), intercept=True), oco.Box(-5000, 5000))
    run = oco.play(game, oco.Fixed(0), checkpoints=[1, 50])
    assert run.best_loss - run.gap <= np.linalg.lstsq(features, targets)[1][0] / 2 + 1e-3


def test_a_gradient_that_is_nan_at_one_answer_spoils_no_other():
    class Length(Distance):
        def __call__(self, x):
            return jnp.linalg.norm(x - self.target)

    class Scattered(oco.Environment):
        dim: int = 40

        def draw(self, chance, t, key):
            return chance, Length(0.1 * oco.random.normal(key, 40))

    with pytest.warns(oco.LooseCertificate):  # of round 1, whose answer is the kink itself
        found = node(oco.Game(Scattered(), oco.Ball()), oco.Fixed(), 50, checkpoints=[1, 2])
    assert found["gap"][0, -1] < 1e-9


def test_a_minimum_that_does_not_exist_is_reported():
    with pytest.warns(oco.LooseCertificate, match="gap of nan"):
        node(oco.Game(oco.Rademacher(2), FREE, penalty=oco.SquaredL2(0)), oco.Fixed(), 3)
