"""The contract that every environment meets, and what each one draws."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oco_jax as oco
from oco_jax.config import catalogue
from tests.support import node, quick

pytestmark = pytest.mark.usefixtures("unoptimised")

RNG = np.random.default_rng(3)
ROWS = RNG.normal(size=(200, 4))
LABELLED = np.column_stack([ROWS[:, :3], ROWS[:, 3] > 0])
ENVIRONMENTS = [
    oco.Rademacher(3),
    oco.UniformLosses(3, -0.2, 1),
    oco.BernoulliExperts([0.2, 0.9]),
    oco.LinearLosses(ROWS),
    oco.Experts(ROWS, order="bootstrap"),
    oco.Quadratics(3, 2, [1, 0, -0.5], 0.5),
    oco.LossSequence(np.tanh(ROWS), oco.BoxedLinear()),
    oco.Hostile(),
    oco.Orthogonal(4, 2),
    oco.FTLTrap(),
    oco.PaidLabels(oco.Rademacher(2)),
    oco.SleepingExperts(oco.UniformLosses(3, -0.2, 1), [0.2, 0.5, 0.9]),
    oco.Market(relatives=np.exp(ROWS / 4), order="shuffle"),
    oco.SyntheticMarket(3, 0.2, [0.1, -0.1, 0]),
    oco.OscillatingMarket(3),
    oco.Supervised(LABELLED, "logistic", intercept=True),
    oco.Forecasts(ROWS[:, :3], ROWS[:, 3], "huber"),
    oco.Hypotheses(LABELLED),
    oco.SyntheticRegression(2, active=1),
    oco.SyntheticClassification(2, loss="hinge"),
    oco.PiecewiseRegression(2, loss="pinball", quantile=0.9, period=20),
    oco.DriftingRegression(3, period=20),
    oco.PiecewiseExperts(3, period=20),
    oco.DriftingExperts(3, period=20),
    oco.ShortestPath(oco.GridGraph(2, 3, seed=1)),
    oco.MatrixCompletion(2, 3, rank=1, noise=0.1),
    oco.MatrixGame(ROWS[:2, :3]),
]
each_environment = pytest.mark.parametrize("environment", ENVIRONMENTS, ids=lambda x: type(x).__name__)


@functools.partial(jax.jit, static_argnums=(1, 2))
def rounds(environment, count, seen=lambda key: None, seed=0):
    """A stack of losses, with the truth of each round."""

    def one(state, t):
        key = oco.random.fork(jax.random.key(seed), t)
        chance, draw = environment.draw(state[0], t, key)
        adversary, loss = environment.respond(state[1], draw, seen(key))
        return (chance, adversary), (loss, environment.truth(chance, t))

    return jax.lax.scan(one, environment.init(jax.random.key(seed)), jnp.arange(1, count + 1))[1]


def test_the_suite_covers_every_environment():
    assert {type(x).__name__ for x in ENVIRONMENTS} == set(catalogue(oco.Environment))


@each_environment
def test_constants_are_true_and_not_far_off(environment, x64):
    @quick
    def found_and_claimed(environment):
        domain, dim = environment.natural_domain(), environment.dim
        directions = oco.random.normal(jax.random.key(1), (40, dim))
        points = jnp.vstack([jax.vmap(domain.linear_minimizer)(directions), domain.center(dim)])
        losses, _ = rounds(environment, 200, lambda key: points[oco.random.integers(key, 41)])
        values, gradients = jax.vmap(lambda loss: jax.vmap(lambda x: (loss(x), loss.gradient(x)))(points))(losses)
        return points, values, gradients, environment.constants(domain).filled()

    points, values, gradients, claimed = jax.device_get(found_and_claimed(environment))
    steepest, steps = np.linalg.norm(gradients, axis=-1).max(), points[None] - points[:, None]
    assert claimed.gradient_bound / 4 <= steepest <= claimed.gradient_bound * (1 + 1e-12)
    assert np.ptp(gradients @ points.T, axis=-1).max() <= claimed.spread * (1 + 1e-12)
    assert claimed.min_loss - 1e-12 <= values.min() <= values.max() <= claimed.max_loss + 1e-12
    rise, linear = values[:, None] - values[..., None], np.einsum("tid,ijd->tij", gradients, steps)
    assert (rise >= linear + claimed.curvature * (steps**2).sum(-1) / 2 - 1e-12).all()
    assert (np.expm1(-claimed.exp_concavity * rise) <= -claimed.exp_concavity * linear + 1e-12).all()


@each_environment
def test_both_engines_play_the_same_game(environment):
    learner = oco.LabelEfficient(0.1, rate=0.5) if isinstance(environment, oco.PaidLabels) else oco.OGD(0.1)
    game = oco.Game(
        environment, oco.Simplex() if isinstance(environment, oco.PaidLabels | oco.MatrixCompletion) else None
    )
    fused, xla = (node(game, learner, 30, 2, engine=x, comparator=False)["loss"] for x in ("fused", "xla"))
    assert np.isfinite(fused).all()
    assert_allclose(fused, xla, atol=1e-10)


@pytest.mark.parametrize(
    "environment", [oco.UniformLosses(2, 0, 1), oco.Quadratics(2, 2, 0.3), oco.SyntheticRegression(2)], ids=range(3)
)
def test_the_risk_is_the_mean_loss(environment, x64):
    def rise(losses):
        return jax.vmap(lambda loss: loss(jnp.array([0.6, -0.8])) - loss(jnp.array([0.1, 0.2])))(losses)

    drawn, exact = jax.jit(lambda: (rise(rounds(environment, 20_000)[0]), rise(environment.risk())))()
    assert abs(drawn.mean() - exact.mean()) < 4 * drawn.std() / 20_000**0.5 < 0.2 * abs(exact.mean())


@pytest.mark.parametrize("kind", [oco.FTLTrap, oco.OscillatingMarket])
def test_a_subclass_that_draws_by_chance_does_not_share_one_comparator_among_seeds(kind):
    class Jumping(kind):
        def draw(self, chance, t, key):
            return super().draw(chance, t + oco.random.integers(key, 2), key)

    assert (kind().random, Jumping().random) == (False, True)


def test_labels_flip_and_markets_move_as_stated(x64):
    losses, _ = rounds(oco.SyntheticClassification(3, noise=0.2, active=2), 10_000)
    assert np.mean(np.sign(losses.features @ np.array([1, -1, 0])) != losses.target) == pytest.approx(0.2, abs=0.016)
    returns = np.log(rounds(oco.SyntheticMarket(2, 0.1, [0.05, 0]), 10_000)[0].relatives)
    assert_allclose([returns.mean(0), returns.std(0)], [[0.05, 0], [0.1, 0.1]], atol=0.004)


def test_the_truth_jumps_or_drifts_between_the_same_anchors(x64):
    jumps, drifts = (
        np.array(rounds(kind(3, period=4), 9)[1]) for kind in (oco.PiecewiseRegression, oco.DriftingRegression)
    )
    assert_array_equal(np.diff(jumps, axis=0).any(1), [0, 0, 0, 1, 0, 0, 0, 1])
    assert_allclose(drifts[:5], np.linspace(jumps[0], jumps[4], 5))
    losses, leaders = rounds(oco.PiecewiseExperts(5, 0.3, period=100), 4000)
    means = [np.mean(losses.slope[leaders == x]) for x in (1, 0)]
    assert_allclose(means, [0.2, 0.5], atol=0.025)
    assert len(np.unique(leaders, axis=0)) == 5


@pytest.mark.parametrize(
    ("options", "scores"),
    [
        ({"thresholds": [0, 1]}, lambda a: np.hstack([x := (a[:, :, None] > [0, 1]).reshape(-1, 6), ~x])),
        ({"classifiers": ROWS[:5, :3]}, lambda a: a @ ROWS[:5, :3].T),
        ({"scores": lambda a: a * a[0]}, lambda a: a * a[:, :1]),
    ],
    ids=["stumps", "classifiers", "scores"],
)
def test_hypotheses_lose_on_their_mistakes(options, scores, x64):
    losses, _ = rounds(oco.Hypotheses(LABELLED, **options), 200)
    assert_array_equal(losses.slope, (scores(LABELLED[:, :3]) > 0) != LABELLED[:, 3:])
