"""The contract that every learner meets."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import oco_jax as oco
from oco_jax.config import catalogue
from tests.support import compiles, node
from tests.twins.cases import stacked
from tests.twins.families import CASES
from tests.twins.games import World, played
from tests.twins.learners import TWINS, twin_of

TWIN_ROUNDS = 50
UNIFORM, AIMED, HARD = 0, 1, slice(7)  # places among a case's games; the rest are degenerate
SEEDS = 200
PLAYED = {case.kind: case for case in reversed(CASES)}
# `play` runs the XLA engine's round in another loop, so a learner of each kind of state and feedback will do.
ALONE = {"OGD", "Hedge", "ONS", "FTL", "KernelOGD", "EXP3", "BanditGradient", "LabelEfficient", "Doubling", "Optax"}
pytestmark = pytest.mark.usefixtures("unoptimised")


class Outside(oco.Measure):
    """Counts the points that the learner pays for outside the domain."""

    def init(self, now):
        return 0.0

    def record(self, count, now, loss, paid):
        point, probes = now.decision[:2]
        return count + sum(~now.domain.contains(x) for x in ([point] if probes is None else probes))

    def report(self, count, now):
        return {"outside": count}


def swept(case, engine, seeds, **options):
    game, learner = stacked(case.games, "problem"), stacked(case.learners, "setting")
    result = node(game, learner, case.arena.horizon, seeds, engine=engine, **options).to_dataset()
    assert result.engine == engine
    result = result if "setting" in result.dims else result.expand_dims("setting")
    return result.transpose("problem", "setting", "seed", ...)


def check_equals_its_twin(case, result):
    early = result["round"].values[result["round"].values <= TWIN_ROUNDS]
    for problem, setting in [(UNIFORM, 0), (AIMED, 0), *((UNIFORM, n) for n in range(1, min(len(case.learners), 3)))]:
        world = World(case.games[problem], seed=int(result["seed"][-1]))
        paid, _ = played(twin_of(case.learners[setting], world), world, TWIN_ROUNDS)
        assert_allclose(result["loss"].values[problem, setting, -1, : len(early)], paid[early - 1], 0, case.tolerance)


def check_bound_is_the_theorems(case, result):
    world, bounds = World(case.games[UNIFORM]), result["bound"].values[UNIFORM, :, 0]
    expected = [twin_of(learner, world).drawn_bound(result["round"].values) for learner in case.learners]
    assert_allclose(bounds, expected, rtol=1e-12)  # NaN where, and only where, no theorem applies
    if case.tuned:
        assert bounds[0, -1] == pytest.approx(float(case.tuned(world)), rel=1e-12)


def check_never_exceeds_its_bound(case, result):
    regret, bound = result.get("pseudo_regret", result["regret"]).values, result["bound"].values[:, :, 0]
    assert np.isfinite(regret).all()
    assert (np.isfinite(bound) | np.isnan(bound[UNIFORM])).all()
    if np.isfinite(bound).any():
        error = 4 * regret.std(2) / np.sqrt(regret.shape[2]) + result["gap"].values.max(2) + 1e-9
        assert not (regret.mean(2) - error > bound).any()
        assert np.nanmax(regret.mean(2)[HARD] / bound[HARD]) > case.near


def check_play_is_one_seed(case, result):
    game, seed = case.games[AIMED], int(result["seed"][-1])
    summed = game.environment.adaptive
    with jax.enable_x64(True):
        run = oco.play(game, case.learners[0], case.arena.horizon, seed, comparator=summed)
    for name in ["loss", "regret", "bound"] if summed else ["loss"]:
        assert_allclose(run.curves[name], result[name].values[AIMED, 0, -1], 0, case.tolerance)


def test_the_suite_covers_every_learner():
    learners = catalogue(oco.Learner)
    assert set(TWINS) == set(learners) == {case.kind for case in CASES if case.xla and not case.is_given}
    tuned = {
        name for name, x in learners.items() if "learner" in x._rules or any(y.optional for y in x._rules.values())
    }
    assert tuned <= {x.kind for x in CASES if x.xla and x.is_given}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_contract(case):
    draws = case.learners[0].bound_holds == "in expectation"
    measures = ["pseudo_regret"] * (draws and case.arena.family == "linear")
    result = swept(case, "fused", SEEDS if draws else [7], measures=[*measures, Outside()])
    assert not result["outside"].any()
    check_equals_its_twin(case, result)
    check_bound_is_the_theorems(case, result)
    check_never_exceeds_its_bound(case, result)
    if case is PLAYED[case.kind] and case.kind in ALONE:
        check_play_is_one_seed(case, result)
    if case.xla:
        check_equals_its_twin(case, swept(case, "xla", [7], comparator=False))


ROWS = np.random.default_rng(0).uniform(-1, 1, (30, 3))
G = oco.Game


@pytest.mark.parametrize(
    ("environment", "learner"),
    [
        *((oco.BernoulliExperts([0.5]), x) for x in (oco.OGD(), oco.AdaGrad(), oco.FrankWolfe(), oco.FTPL())),
        *((oco.BernoulliExperts([0.5]), x) for x in (oco.Hedge(), oco.EXP3(), oco.LabelEfficient(), oco.RDA())),
        *((oco.BernoulliExperts([0.5]), x) for x in (oco.AdaptiveOGD(), oco.BanditGradient())),
        *((oco.SyntheticMarket(1), x) for x in (oco.ONS(), oco.PortfolioONS())),
    ],
    ids=lambda x: type(x).__name__,
)
def test_a_simplex_of_one_point_leaves_nothing_to_learn(environment, learner):
    found = oco.sweep(G(environment), {"it": learner, "fixed": oco.Fixed()}, 10, comparator=False)
    assert_allclose(found["it"]["loss"], found["fixed"]["loss"], 0, 1e-14)
    assert (found["it"]["bound"] >= 0).all()


@pytest.mark.parametrize("kind", [oco.ProximalOGD, oco.RDA])
@pytest.mark.parametrize("penalty", [oco.L1(0.3), oco.GroupLasso(0.3, [0, 1, 1]), oco.ElasticNet(0.3, 1)], ids=repr)
def test_a_prox_leaves_exact_zeros(kind, penalty):
    """The last two slopes never outweigh the penalty, and the first always does."""
    game = G(oco.LinearLosses(ROWS * [0.2, 0.2, 0.2] + [1, 0, 0]), penalty=penalty)
    sparsity = node(game, kind(), measures=["sparsity"], comparator=False)["sparsity"][0]
    assert_allclose(sparsity, [1] + [2 / 3] * 29)


def test_a_bound_is_withheld_where_the_game_breaks_its_assumptions():
    stated = oco.Constants(gradient_bound=oco.grid([1, 2, 3]))
    result = node(G(oco.Rademacher(4), constants=stated), oco.OGD(), 10)
    assert np.isfinite(result["bound"][0, :, -1]).values.tolist() == [False, True, True]
    result = node(G(oco.Rademacher(4), competitors=oco.Ball(oco.grid([0.5, 1, 2]))), oco.OGD(), 11)
    assert np.isfinite(result["bound"][0, :, -1]).values.tolist() == [True, True, False]


BALL, EXPERTS, MARKET = G(oco.Rademacher(3)), G(oco.Experts(ROWS)), G(oco.SyntheticMarket(3))
FREE = G(oco.SyntheticClassification(2), oco.Unconstrained(), oco.Ball())
SQUARES = G(oco.SyntheticRegression(2), oco.Unconstrained())
KERNEL = G(oco.SyntheticRegression(2), oco.KernelBall())


def check_refused(game, learner, message, horizon=10):
    with compiles() as seen, pytest.raises(oco.InputError, match=message) as error:
        oco.sweep(game, learner, horizon)
    assert type(learner).__name__ in str(error.value)
    assert not seen


@pytest.mark.parametrize("kind", sorted(set(PLAYED) - {"KernelOGD"}))
def test_only_kernel_ogd_plays_on_a_kernel_ball(kind):
    check_refused(KERNEL, PLAYED[kind].learners[0], "KernelBall|on a market|on an Unconstrained domain")


@pytest.mark.parametrize(
    ("game", "learner", "message"),
    [
        (BALL, oco.OGD(schedule="linear"), "no default step_size where curvature is 0; give step_size"),
        (BALL, oco.RDA(schedule="linear"), "schedule 'linear' has no default step_size"),
        (BALL, oco.ONS(), "no default gamma where exp_concavity is 0"),
        (BALL, oco.KernelOGD(), "plays on a KernelBall, but the domain is a Ball"),
        (BALL, oco.EXP3(), "plays on a Simplex, not on a Ball"),
        (BALL, oco.FTRL(geometry="entropic"), "not on a Ball"),
        (BALL, oco.Doubling(oco.Hedge()), "not on a Ball"),
        (BALL, oco.VAW(), "needs predictions under the square loss"),
        (BALL, oco.Fixed([1, 0]), "point has 2 entries, but the dimension is 3"),
        (G(oco.Rademacher(5000)), oco.ONS(1, 1), "limited to dimension 4,096"),
        (EXPERTS, oco.MirrorDescent(geometry="entropic"), "default step_size only for schedule 'constant'"),
        (EXPERTS, oco.Sampled(oco.EXP3()), "needs a learner with full feedback, and EXP3 has less"),
        (EXPERTS, oco.PenaltyAsLoss(oco.FTL()), "needs a learner of gradients"),
        (EXPERTS, oco.BuyAndHold(), "plays on a market, not on Linear losses"),
        (FREE, oco.PortfolioONS(), "plays on a market, not on Prediction losses"),
        (G(oco.PaidLabels(oco.Experts(ROWS))), oco.Hedge(), "show only when queried; use LabelEfficient"),
        (MARKET, oco.LabelEfficient(), "asks for a signal, and LogWealth losses give none"),
        (MARKET, oco.UniversalPortfolio(method="grid"), "takes 2 assets, not 3"),
        (MARKET, oco.Doubling(oco.FTL()), "needs a fixed horizon"),
        (FREE, oco.OGD(), "no default step_size on an unbounded domain"),
        (FREE, oco.AdaGrad(), "no default step_size on an unbounded domain"),
        (FREE, oco.FTPL(), "needs a bounded domain"),
        (FREE, oco.FrankWolfe(), "needs a bounded domain"),
        (FREE, oco.FTL(), "has no leader"),
        (FREE, oco.BanditGradient(), "no ball inside it"),
        (FREE.replace(penalty=oco.SquaredL2(1)), oco.PenaltyAsLoss(oco.RDA()), "gradient_bound is unknown"),
        (SQUARES, oco.AdaptiveOGD(), "bound the game's `competitors`"),
        (SQUARES.replace(domain=oco.Ball()), oco.VAW(), "give the bounded set as the game's `competitors`"),
    ],
    ids=lambda x: type(x).__name__ if isinstance(x, oco.Learner) else "",
)
def test_a_mismatch_is_refused_with_its_cause(game, learner, message):
    check_refused(game, learner, message)


def test_a_kernel_ball_refuses_linear_losses():
    with pytest.raises(oco.InputError, match="needs the losses of predictions"):
        oco.sweep(G(oco.UniformLosses(3), oco.KernelBall()), oco.KernelOGD(), 5)


def test_a_fixed_point_must_lie_in_the_domain():
    with pytest.raises(oco.InputError, match=r"the point \[1.0, 1.0, 0.0\] is outside the domain"):
        oco.sweep(BALL, oco.Fixed([1, 1, 0]), 10)
