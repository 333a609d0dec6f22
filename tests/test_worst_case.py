"""The search against known worst cases. Few tests ask for gradients, whose compile takes twice as long."""

import itertools
import json
import math
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

import oco_jax as oco
from oco_jax.cli import app
from oco_jax.config import load, worst_cases

pytestmark = pytest.mark.usefixtures("unoptimised")

ROOT = Path(__file__).parents[1]
TUNED = oco.OGD(schedule="constant")
FORWARD = {"method": "evolution"}


def tuned_regret(gradients, steepest=1.0):
    x, paid = np.zeros(gradients.shape[1]), 0.0
    for g in gradients:
        paid, x = paid + g @ x, x - g / (steepest * math.sqrt(len(gradients)))
        x /= max(np.linalg.norm(x), 1)
    return paid + np.linalg.norm(gradients.sum(0))


def hedge_regrets(losses):
    """Of a stack of sequences, with the step 2 sqrt(ln(2) / t)."""
    before, rounds = losses.cumsum(1) - losses, np.arange(1, losses.shape[1] + 1)[:, None]
    weights = np.exp(-2 * np.sqrt(math.log(2) / rounds) * before)
    return (weights * losses / weights.sum(2, keepdims=True)).sum((1, 2)) - losses.sum(1).min(1)


@pytest.fixture(scope="module")
def found():
    return oco.worst_case(TUNED, oco.Ball(), horizon=100, dim=3, gradient_bound=1, steps=40)


def test_gradient_descent_reaches_its_exact_worst_case(found):
    assert 9.9 <= found.regret <= 10 + 1e-12
    assert np.linalg.norm(found.sequences, axis=2).max() <= 1 + 1e-15
    assert found.regret == pytest.approx(tuned_regret(found.sequence), abs=1e-12)
    assert (found.bound, found.ratio) == pytest.approx((10, found.regret / 10))
    assert not found.refuted
    assert "not a proof" in repr(found)
    assert not jax.enable_x64.value


def test_ascent_alone_climbs_from_a_bad_start_and_refutes_a_conjecture():
    options = {"horizon": 100, "dim": 3, "method": "ascent", "bound": lambda horizon: 0.999 * math.sqrt(horizon)}
    climbed = oco.worst_case(TUNED, **options, start=np.random.default_rng(0).normal(0, 0.01, (32, 100, 3)))
    assert climbed.methods == ("ascent",)
    # Some of the 32 fresh starts sum to 0, where the gradient vanishes.
    assert sum(tuned_regret(x) > 9.9 for x in climbed.sequences) >= 48
    assert (climbed.bound, climbed.refuted_at) == (pytest.approx(9.99), 100)
    assert "not a proof" not in repr(climbed)


def test_a_start_is_never_lost(found):
    again = oco.worst_case(TUNED, horizon=100, dim=3, steps=1, seed=1, start=found)
    cold = oco.worst_case(TUNED, horizon=100, dim=3, steps=1, seed=1)
    assert cold.regret < found.regret - 1e-9 < again.regret


def test_the_leader_is_trapped_unaided():
    trapped = oco.worst_case(oco.FTL(), oco.Box(-1, 1), horizon=100, dim=1, **FORWARD)
    g = trapped.sequence[:, 0]
    leaders = np.r_[0, np.where(g.cumsum() > 0, -1, 1)[:-1]]
    assert 99 <= trapped.regret == pytest.approx(g @ leaders + abs(g.sum()))
    assert abs(g).max() <= 1
    assert (trapped.verdict, math.isnan(trapped.ratio)) == ("no bound", True)


def test_the_command_matches_an_exhaustive_search_on_hedge(tmp_path):
    gaps = np.array(list(itertools.product([-1, 0, 1], repeat=11)))  # a round (1, 1) has the regret of (0, 0)
    gaps = np.c_[np.ones(len(gaps)), gaps], np.c_[np.zeros(len(gaps)), gaps]  # by symmetry, -1 need not come first
    exhaustive = max(hedge_regrets(np.stack([x > 0, x < 0], 2).astype(float)).max() for x in gaps)
    config = ROOT / "configs/worst-case/conjecture.toml"
    result = CliRunner().invoke(app, ["worst-case", str(config), "--out", str(tmp_path)])
    assert (result.exit_code, "refuted" in result.output, "not a proof" in result.output) == (1, True, True)
    (row,) = pd.read_csv(tmp_path / "worst-case.csv").itertuples()
    saved = np.loadtxt(tmp_path / row.file, delimiter=",")
    assert exhaustive - 1e-12 <= row.regret == pytest.approx(hedge_regrets(saved[None])[0], abs=1e-12)
    assert 0 <= saved.min() <= saved.max() <= 1
    assert (row.bound, row.ratio) == pytest.approx((math.sqrt(12 * math.log(2)), row.regret / (0.6 * math.sqrt(12))))
    assert (tmp_path / "worst-case.pdf").exists()


class Boastful(oco.OGD):
    def bound(self, now):
        return 0.9 * super().bound(now)


def test_a_bound_that_is_too_small_by_a_tenth_is_refuted():
    refutation = oco.worst_case(Boastful(schedule="constant"), oco.Box(), horizon=100, dim=1, steps=40, **FORWARD)
    assert refutation.refuted
    assert refutation.ratio == pytest.approx(tuned_regret(refutation.sequence) / 9)
    assert refutation.ratio > 1.1


class Brittle(oco.Learner):
    """It has no reverse gradient, and breaks once the gradients add up to 3."""

    def init(self, now):
        return jnp.zeros(1), jnp.zeros(1)

    def update(self, state, now, gradient):
        x = jax.lax.while_loop(lambda x: abs(x[0]) > 1, lambda x: x / 2, state[0] - gradient)
        return jnp.where(state[1] > 3, jnp.nan, x), state[1] + gradient


def test_a_learner_without_gradients_is_searched_and_its_failure_shows():
    broken = oco.worst_case(Brittle(), oco.Box(), horizon=100, dim=1)
    assert broken.methods == ("evolution",)
    assert broken.failed_at == np.argmax(broken.sequence.cumsum() > 3) + 3
    assert (math.isnan(broken.regret), broken.verdict) == (True, f"not finite in round {broken.failed_at}")
    with pytest.raises(oco.InputError, match="Brittle has no gradient"):
        oco.worst_case(Brittle(), oco.Box(), horizon=100, dim=1, method="ascent")


def test_rounding_in_huge_losses_refutes_nothing():
    """The losses of this fixed point cancel exactly, but not once they are rounded."""
    rows = oco.LossSequence([[7 / 8], [-3 / 8], [-1 / 2]], oco.BoundedLinear())
    game = oco.Game(rows, oco.Unconstrained(), oco.Ball())
    known = {"conjecture": 0.0, "sequences": rows.rows.values[None], "methods": ()}
    replays = [oco.Finding.replayed(oco.Fixed(x), game, **known) for x in np.random.default_rng(0).normal(0, 1e17, 8)]
    assert max(x.regret for x in replays) > 0.1
    assert not any(x.refuted for x in replays)


def test_a_market_is_searched_with_its_solved_comparator():
    """Cover's bound ln(T + 1) is met where one asset dies; with a floor m, that sequence has a closed form."""
    market = oco.BoundedMarket(floor=0.1)
    cover = oco.worst_case(oco.UniversalPortfolio(), losses=market, horizon=6, dim=2, starts=16, steps=30, **FORWARD)
    assert cover.regret == pytest.approx(-math.log((1 - 0.1**7) / (7 * 0.9)), abs=1e-9)
    assert cover.bound == pytest.approx(math.log(7))


CLASSES = [
    (oco.BoundedLinear(2), oco.Ball(3), 3),
    (oco.BoundedLinear(2, "l1"), oco.Box(-1, [1, 2, 3]), 3),
    (oco.BoxedLinear([-1, -2], [2, 4]), oco.Ball(), 2),
    (oco.BoundedExperts(high=2), oco.Simplex(), 3),
    (oco.BoundedQuadratics(2, 3), oco.Ball(0.5), 2),
    (oco.BoundedMarket(0.2), oco.Simplex(), 3),
    (oco.BoundedRegression(2, 3), oco.Ball(0.5), 2),
    (oco.BoundedRegression(2, 3, "logistic"), oco.Ball(0.5), 2),
]


@pytest.mark.parametrize(("losses", "domain", "dim"), CLASSES, ids=lambda x: type(x).__name__)
def test_the_constants_of_a_class_are_true_and_nearly_reached(losses, domain, dim, x64):
    random = np.random.default_rng(0)

    @jax.jit
    def measured(rows, directions):
        points = jax.vmap(domain.linear_minimizer)(directions)

        def on_points(row):
            loss = losses.loss(losses.project(row))
            return jax.vmap(lambda x: (loss(x), loss.gradient(x)))(points)

        return points, *jax.vmap(on_points)(rows), losses.constants(domain, dim).filled()

    far = 100 * random.normal(size=(200, dim + losses.extra_columns)), random.normal(size=(60, dim))
    points, values, gradients, claimed = jax.device_get(measured(*far))
    for reached, limit in [
        (np.linalg.norm(gradients, axis=2).max(), claimed.gradient_bound),
        (np.ptp(gradients @ points.T, axis=2).max(), claimed.spread),
        (values.max(), claimed.max_loss),
    ]:
        assert 0.97 * limit <= reached <= limit * (1 + 1e-12)
    assert values.min() >= claimed.min_loss - 1e-12
    steps = points[None] - points[:, None]
    rise, linear = values[:, None] - values[..., None], np.einsum("tid,ijd->tij", gradients, steps)
    assert (rise >= linear + claimed.curvature * (steps**2).sum(2) / 2 - 1e-12).all()
    assert (np.expm1(-claimed.exp_concavity * rise) <= -claimed.exp_concavity * linear + 1e-12).all()


def test_a_replay_is_tuned_by_the_class_and_not_by_the_rows(found, tmp_path, x64):
    rows = found.sequence / 3
    oco.LossSequence(rows, oco.BoundedLinear(2)).save(tmp_path / "rows.csv")
    config = (
        '[environment]\nkind = "LossSequence"\nrows = "rows.csv"\n[[learners]]\nkind = "OGD"\nschedule = "constant"'
    )
    (tmp_path / "replay.toml").write_text(config)
    run = load(tmp_path / "replay.toml").experiment.run()["OGD"].isel(seed=0, round=-1)
    assert_allclose([run["regret"], run["bound"]], [tuned_regret(rows, steepest=2), 20], atol=1e-12)
    other = oco.play(found.game_of(rows), TUNED)
    assert_allclose([other.regret, other.bound], [tuned_regret(rows), 10], atol=1e-12)


@pytest.mark.parametrize("rows", [[[1 / 3]], [[0.0, 1.0], [1.0, 1e-300]], [[0.1, 0.2, 0.3]]], ids=range(3))
def test_a_file_reads_back_to_the_bit(rows, tmp_path):
    losses = oco.BoundedExperts(high=[1.0] * len(rows[0]))
    oco.LossSequence(rows, losses).save(tmp_path / "rows.csv")
    read = oco.LossSequence(tmp_path / "rows.csv")
    assert_array_equal(read.rows.values, rows)
    assert repr(read.losses) == repr(losses)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5,0.5\n", "needs `losses`"),
        ('# losses: {"kind": "os:system"}\n0.5,0.5\n', "row 1: this is no built-in class"),
        ('# losses: {"kind": "BoundedMarket", "floor": 2}\n0.5,0.5\n', "row 1: BoundedMarket: floor must be at most 1"),
        ('# losses: {"kind": "BoundedExperts"}\n0.5,0.5\n0.5,1.01\n', "row 3, column 1 .* outside BoundedExperts"),
        ('# losses: {"kind": "BoundedRegression"}\n0.5\n', "too few columns"),
    ],
)
def test_a_wrong_file_is_refused(text, message, tmp_path):
    (tmp_path / "rows.csv").write_text(text)
    with pytest.raises(oco.InputError, match=message):
        oco.LossSequence(tmp_path / "rows.csv")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learner": oco.FTPL()}, "FTPL draws at random"),
        ({"learner": oco.UniversalPortfolio(), "losses": oco.BoundedMarket()}, "draws at random"),
        ({"learner": oco.Hedge()}, "Hedge plays on a Simplex"),
        ({"learner": oco.OGD(oco.grid([1, 2]))}, "takes no axes"),
        ({"losses": oco.BoundedLinear(), "gradient_bound": 1}, "not both"),
        ({"losses": oco.BoxedLinear([0, 0])}, "low has 2 entries"),
        ({"gradient_bound": 0}, "gradient_bound must be above 0"),
        ({"horizon": 10**9}, "is limited to"),
        ({"bound": lambda horizon: math.nan}, "bound must be finite"),
        ({"method": "luck"}, "method must be"),
        ({"start": np.zeros((5, 2))}, "start has rows of 2 numbers"),
    ],
)
def test_a_wrong_search_is_refused(changes, message):
    with pytest.raises(oco.InputError, match=message):
        oco.worst_case(**{"learner": TUNED, "horizon": 100, "dim": 3} | changes)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("seeds = 3", "`seeds` is for `oco run`"),
        ("step = 3", "did you mean 'steps'"),
        ("bound = { constant = 1 }", "bound: `exponent` is missing"),
        ("bound = { constant = 1, exponent = 1e9 }", "bound must be finite"),
        ('[[learners]]\nkind = "OGD"', "learner 2: each learner needs some text of its own"),
    ],
)
def test_a_wrong_config_gets_one_message(extra, message, tmp_path):
    (tmp_path / "wrong.toml").write_text(f'horizon = 100\ndim = 3\n{extra}\n[[learners]]\nkind = "OGD"')
    result = CliRunner().invoke(app, ["worst-case", str(tmp_path / "wrong.toml"), "--out", str(tmp_path / "out")])
    assert (result.exit_code, message in result.output, (tmp_path / "out").exists()) == (2, True, False)


def test_the_shipped_configs_load_and_are_in_the_docs():
    for path in (ROOT / "configs/worst-case").glob("*.toml"):
        assert worst_cases.load(path)
        assert f"configs/worst-case/{path.name}" in (ROOT / "docs/worst-case.md").read_text("utf-8")


def test_no_recorded_ratio_is_a_fault():
    ratios = json.loads((ROOT / "docs/learners/ratios.json").read_text())
    assert all("faults" not in x and (x["reason"] if x["ratio"] is None else x["ratio"] <= 1) for x in ratios.values())


def test_the_figure_has_the_regret_below_the_bound(found):
    game = oco.Game(oco.LossSequence(found.sequence[:4], oco.BoundedLinear()))
    short = oco.Finding.replayed(TUNED, game, conjecture=1.5, sequences=found.sequences[:, :4], methods=())
    drawn = oco.plot.numbers(oco.plot.worst_case({"$tuned$": [found, short]}))
    marks = {mark: rows[["x", "y"]].to_numpy(float) for mark, rows in drawn.groupby("mark")}
    assert_allclose(marks["regret"], [[4, tuned_regret(found.sequence[:4])], [100, found.regret]])
    assert_allclose(marks["bound"], [[4, 2], [100, 10]])
    assert_allclose(marks["conjecture"], [[4, 1.5]])
    along = oco.plot.numbers(oco.plot.worst_case(found)).query("mark == 'bound'")
    assert_allclose(along["y"], 5 + along["x"] / 20)
    with pytest.raises(oco.InputError, match="one per horizon"):
        oco.plot.worst_case([found, found])
