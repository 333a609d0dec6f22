import json
import math
import tomllib

import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from sklearn.datasets import load_svmlight_file

import oco_jax as oco
from oco_jax.analysis.summary import entries
from oco_jax.analysis.tuning import Tuning, UnsettledTuning
from oco_jax.analysis.tuning.search import BATCH, Outcome, Search
from oco_jax.core.axes import values_of
from oco_jax.core.fields import Share
from oco_jax.engine.result import save
from oco_jax.engine.sweep import Sweep
from tests.support import compiles

pytestmark = [pytest.mark.usefixtures("unoptimised"), pytest.mark.filterwarnings("error::oco_jax.UnsettledTuning")]
GRIDS = [oco.geomspace(*ends, 16) for ends in [(0.001, 10), (0.001, 100), (0.0001, 0.1)]]
DECADES = oco.geomspace(0.01, 1, 3)


def searched(objective, *together, allows=lambda **_: True, budget=2048, **axes):
    """The best setting, the status and the trials of a search on a function, where NaN is a failed run."""

    def play(fixed, settings):
        assert 1 <= len(settings) <= BATCH
        assert all(allows(**fixed, **setting) for setting in settings)
        values = [np.atleast_1d(objective(**fixed, **setting)).astype(float) for setting in settings]
        return [Outcome(x, np.isnan(x).astype(int)) for x in values]

    search = Search([*together, *({name: axis} for name, axis in axes.items())], lambda x: allows(**x), play)
    while search.unfinished() and len(search.trials) < budget:
        search.spend(min(len(search.trials) + BATCH, budget))
    return *search.conclusion(), [trial.setting for trial in search.trials]


def valley(x, best):
    return x / best + best / x


@pytest.mark.parametrize("best", [3e-9, 0.37, 4.2e5])
def test_all_grids_lead_to_one_setting_near_the_optimum(best):
    found = [searched(lambda x: valley(x, best), x=grid) for grid in [*GRIDS, oco.grid([7.0])]]
    assert {status for _, status, _ in found} == {"converged"}
    np.testing.assert_allclose([setting["x"] for setting, _, _ in found], best, rtol=0.005)
    assert {x["x"] for x in found[0][2]} >= set(GRIDS[0].values)


def test_a_shallow_valley_inside_the_grid_does_not_hold_the_search():
    setting, _, _ = searched(lambda x: min(valley(x, 0.1) + 1, valley(x, 2e4)), x=DECADES)
    assert setting["x"] == pytest.approx(2e4, rel=0.01)


def test_a_sharp_optimum_is_refined_further_than_one_that_noise_hides():
    noise = np.random.default_rng(0).normal(size=64)
    sharp, _, many = searched(lambda x: 1 + abs(math.log(x / 0.37)), x=DECADES)
    _, status, few = searched(lambda x: valley(x, 0.37) + (noise - noise.mean()) * math.log(x), x=DECADES)
    assert sharp["x"] == pytest.approx(0.37, rel=1e-4)
    assert status == "converged"
    assert len(few) < len(many)


@pytest.mark.parametrize("best", [-3.3, 0, 0.123, 777])
def test_a_linear_grid_extends_through_zero_and_far_out(best):
    setting, status, _ = searched(lambda x: (x - best) ** 2, x=oco.linspace(0.2, 0.6, 5))
    assert (setting["x"], status) == (pytest.approx(best, rel=0.01), "converged")


def test_several_axes_follow_a_slanted_valley():
    def objective(x, y, z):
        return 10 * valley(x * y**0.7, 5) + valley(y, 300) + (z - 0.8) ** 2

    setting, status, _ = searched(objective, x=DECADES, y=DECADES, z=oco.linspace(-1, 0, 3))
    assert status == "converged"
    np.testing.assert_allclose(list(setting.values()), [5 / 300**0.7, 300, 0.8], rtol=0.03)


def test_each_word_gets_its_own_search():
    def objective(x, word):  # on the grid, "near" looks far better
        return valley(x, 0.1) + 1 if word == "near" else valley(x, 5000)

    setting, _, _ = searched(objective, x=DECADES, word=oco.grid(["near", "far"]))
    assert setting == {"x": pytest.approx(5000, rel=0.01), "word": "far"}


@pytest.mark.parametrize("special", [0.0, None])
@pytest.mark.parametrize("wins", [True, False])
def test_zero_and_none_compete_as_they_are(special, wins):
    axis = oco.grid([special, 0.01, 0.1, 1.0])
    setting, status, _ = searched(lambda x: valley(x, 30) if x else 3 - 2 * wins, x=axis)
    assert (setting["x"], status) == (special if wins else pytest.approx(30, rel=0.01), "converged")


@pytest.mark.parametrize(
    ("axis", "slope", "best"), [(oco.linspace(0.4, 0.6, 3), 1, 0), (oco.geomspace(0.001, 0.1, 3), -1, 1)]
)
def test_a_share_stops_at_its_limit(axis, slope, best):
    assert searched(lambda x: slope * x, allows=lambda x: 0 <= x <= 1, x=axis)[:2] == ({"x": best}, "limit")


def test_axes_that_move_together_stay_on_their_curve():
    together = {"x": DECADES, "y": oco.geomspace(1e4, 1, 3)}
    setting, _, trials = searched(lambda x, y: valley(x, 40), together)
    assert setting["x"] == pytest.approx(40, rel=0.01)
    np.testing.assert_allclose([trial["y"] * trial["x"] ** 2 for trial in trials], 1, rtol=1e-6)
    pairs = {"x": DECADES, "word": oco.grid(["a", "b", "c"])}
    assert searched(lambda x, word: -x, pairs)[2] == [
        {"x": x, "word": w} for x, w in zip(DECADES.values, "abc", strict=True)
    ]


def test_a_setting_with_a_failed_run_never_wins():
    setting, _, _ = searched(lambda x: [1 / x, 1 / x if x < 5 else np.nan], x=DECADES)
    assert 4.9 < setting["x"] < 5
    setting, _, _ = searched(lambda x: valley(x, 1e-6) if x < 1e-4 else np.nan, x=DECADES)
    assert setting["x"] == pytest.approx(1e-6, rel=0.01)


@pytest.mark.parametrize(
    ("objective", "status"),
    [
        (lambda x: 1, "flat"),
        (lambda x: 1 + 1 / x, "unbounded"),
        (lambda x: 1 + x, "unbounded"),
        (lambda x: max(1 / x, 0.02), "unbounded"),
        (lambda x: -math.log(x), "edge"),
        (lambda x: np.nan, "failed"),
        (lambda x: valley(x, 1) + 1e9 * x % 0.777, "rough"),
    ],
)
def test_a_search_without_a_clear_optimum_stops_and_says_why(objective, status):
    _, found, trials = searched(objective, x=DECADES)
    assert found == status
    assert len(trials) < 300


def test_a_tight_budget_goes_to_the_grids_first():
    _, status, trials = searched(lambda x, word: 1 / x, x=DECADES, word=oco.grid(["a", "b"]), budget=6)
    assert (status, trials) == ("budget", [{"word": word, "x": x} for word in "ab" for x in DECADES.values])


@pytest.mark.parametrize(("best", "chosen", "status"), [(0, 1, "converged"), (4, 4, "converged"), (20, 9, "edge")])
def test_the_end_of_whole_numbers_is_an_edge_unless_it_is_their_limit(best, chosen, status):
    found = searched(lambda n: (n - best) ** 2, n=oco.grid([1, 4, 9]), allows=lambda n: n > 0)
    assert found[:2] == ({"n": chosen}, status)


class SignDescent(oco.Learner):
    step_size: float = 1.0

    def init(self, now):
        return now.domain.center(now.dim)

    def update(self, x, now, gradient):
        return now.domain.project(x - self.step_size / jnp.sqrt(now.t) * jnp.sign(gradient))


def searches(node):
    return json.loads(node.attrs["searches"])


def check_that_the_grid_decides_nothing(game, horizon):
    plain, tuned = [], []
    for steps in GRIDS:
        arguments = game, [SignDescent(steps), oco.OGD(steps), oco.AdaGrad(steps)], horizon, 64
        plain.append(oco.compare(oco.sweep(*arguments, comparator=False, checkpoints=1), "SignDescent"))
        result = oco.tune(*arguments, comparator=False, checkpoints=1)
        tuned.append(oco.compare(result, "SignDescent"))
        assert len({(x["settings"], x["seeds"]) for node in result.children.values() for x in searches(node)}) == 1
    assert {table["winner"][0] for table in plain} == {"OGD", "SignDescent"}
    assert all(list(table["winner"]) == ["OGD", "AdaGrad"] for table in tuned)
    assert (np.max([table["low"] for table in tuned], 0) < np.min([table["high"] for table in tuned], 0)).all()


def test_the_verdict_on_logistic_regression_is_the_same_from_three_grids():
    check_that_the_grid_decides_nothing(oco.Game(oco.SyntheticClassification(4), oco.Ball(5)), 200)


def test_the_verdict_on_shuffled_heart_scale_is_the_same_from_three_grids(real_data):
    features, labels = load_svmlight_file(str(real_data / "libsvm" / "heart_scale"))
    data = oco.Supervised(np.c_[features.toarray(), labels], loss="logistic", order="shuffle")
    check_that_the_grid_decides_nothing(oco.Game(data, oco.Ball(2)), None)


class Still(oco.Learner):
    """Always plays point + mean, so that the best point is the mean of the targets, less `mean`."""

    point: float = 0.0
    mean: float = 0.0

    def init(self, now):
        return jnp.full(now.dim, self.point + self.mean)

    def update(self, x, now, gradient):
        return x


class Shrunk(oco.Learner):
    learner: oco.Learner
    share: Share = 1.0

    def init(self, now):
        return self.share * self.learner.init(now)

    def update(self, x, now, gradient):
        return x


POINTS = oco.linspace(0, 1, 3)


def targets(mean=3.0, noise=1.0):
    return oco.Game(oco.Quadratics(1, mean=mean, noise=noise), oco.Ball(100))


def mean_target(seeds):
    """From the losses at -1 and 1, which differ by 2 z in a round."""
    losses = oco.sweep(targets(), Still(oco.grid([-1, 1])), 10, seeds)["Still"]["loss"].isel(round=-1).mean("seed")
    return float(losses[0] - losses[1]) / 20


def test_it_tunes_on_other_seeds_and_reports_what_a_sweep_would():
    result = oco.tune(targets(), Still(POINTS), 10, 16, tuning_seeds=2)["Still"]
    best = mean_target([2**32 - 1, 2**32 - 2])
    assert float(result["point"]) == pytest.approx(best, abs=0.01)
    assert abs(best - mean_target(16)) > 0.05
    expected = oco.sweep(targets(), Still(float(result["point"])), 10, 16)["Still"]
    xr.testing.assert_equal(result.to_dataset().drop_vars("point"), expected.to_dataset())
    notes = [result.attrs[name] for name in ("tuned", "learner_axes", "tuning")]
    assert notes == ['["point"]', "[]", "tuned on 2 other seeds"]
    (search,) = searches(result)
    assert min(search["trace"], key=lambda row: row["loss"])["point"] == result["point"]
    assert searches(oco.tune(targets(), Still(POINTS), 10, 32, tuning_seeds=2)["Still"]) == [search]


def test_refining_compiles_nothing_and_solves_no_comparator(monkeypatch):
    comparators, run = [], Sweep.run
    oco.tune(targets(), Still(POINTS), 10, 16, tuning_seeds=2)
    monkeypatch.setattr(Sweep, "run", lambda self, *how: comparators.append(self.request.comparator) or run(self, *how))
    with compiles() as seen:
        oco.tune(targets(mean=-40.0), Still(oco.linspace(-5, 5, 37)), 10, 16, tuning_seeds=2)
    assert seen == []
    assert comparators == [False] * (len(comparators) - 1) + [True]


def test_each_problem_has_its_own_setting_and_the_result_survives_its_file(tmp_path):
    game = targets(mean=oco.grid([2.0, -7.0, 30.0], "level"), noise=0.01)
    learners = {"tied": Still(POINTS, oco.grid([1.0, 2.0, 3.0], "level")), "a/b": Still(1.0)}
    arguments = game, learners, oco.grid([10, 4]), 16
    result, plain = oco.tune(*arguments, tuning_seeds=2), oco.sweep(*arguments)
    tied = result["tied"].to_dataset()
    expected = (tied["environment.mean"] - tied["learner.mean"]).broadcast_like(tied["point"])
    xr.testing.assert_allclose(tied["point"].variable, expected.variable, rtol=0.01, atol=0.02)
    xr.testing.assert_equal(result["a%2Fb"].to_dataset(), plain["a%2Fb"].to_dataset())
    xr.testing.assert_equal(tied["best_loss"].drop_vars("point"), plain["tied"]["best_loss"].isel(point=0, drop=True))
    assert (tied["regret"].max("round") < 0.1).all()
    save(result, tmp_path / "result.nc")
    with xr.open_datatree(tmp_path / "result.nc") as stored:
        assert [x.setting for x in entries(stored)][:6] == [f"point = {x:.3g}" for x in tied["point"].values.flat]
        assert list(oco.compare(stored)["winner"]) == list(oco.compare(result)["winner"])
        assert len(searches(stored["tied"])) == len(oco.compare(stored)) == 6


def test_budgets_are_equal_whatever_the_axes():
    learners = {"few": Still(POINTS), "many": Still(oco.linspace(0, 9, 150)), "share": Shrunk(Still(1.0), POINTS)}
    learners |= {"inside": Shrunk(oco.grid([Still(1.0), Still(6.0)]), oco.grid([0.0, 0.01, 0.1]))}
    learners |= {"wrapped": Shrunk(Still(POINTS), 0.5)}
    result = oco.tune(targets(noise=0.01), learners, 10, 16, tuning_seeds=2)
    found = {label: searches(node)[0] for label, node in result.children.items()}
    distinct = {len({json.dumps(row) for row in search["trace"]}) for search in found.values()}
    assert distinct == {search["settings"] for search in found.values()} == {found["many"]["settings"]}
    assert found["many"]["settings"] > 150
    assert (float(result["share"]["share"]), found["share"]["status"]) == (1, "limit")
    assert float(result["inside"]["share"]) == pytest.approx(0.5, rel=0.01)
    assert float(result["wrapped"]["point"]) == pytest.approx(6, rel=0.01)


def test_a_value_that_prepare_refuses_is_not_played():
    class Capped(Still):
        def prepare(self, now):
            if max(values_of(self.point)) > 2:
                raise oco.InputError("point must be at most 2")
            return self

    with pytest.warns(UnsettledTuning, match="Capped: the budget ran out"):
        result = oco.tune(targets(), Capped(POINTS), 10, 16, tuning_seeds=2, budget=12)["Capped"]
    (search,) = searches(result)
    assert search["settings"] == 12
    assert 1 < result["point"] == max(row["point"] for row in search["trace"]) <= 2


def test_a_learner_that_refuses_every_setting_is_named():
    class Picky(Still):
        def __post_init__(self):
            if isinstance(self.point, float):
                raise ValueError("no")

    with pytest.raises(oco.InputError, match="Picky refuses every setting"):
        oco.tune(targets(), Picky(POINTS), 10)


def test_another_objective_is_tuned_for():
    class Distance(oco.Measure):
        reads_decisions = True

        def init(self, now):
            return jnp.zeros(())

        def record(self, stats, now, loss, paid):
            return (now.decision.point[0] + 4) ** 2

        def report(self, stats, now):
            return {"distance": stats}

    result = oco.tune(targets(), Still(POINTS), 10, 16, measures=[Distance()], objective="distance")
    assert float(result["Still"]["point"]) == pytest.approx(-4, rel=0.01)


SHIFT = oco.Game(oco.Supervised([[1.0, 2.0]] * 5 + [[1.0, 6.0]] * 15), oco.Ball(100))


def test_one_sequence_is_split_by_time_or_labelled_as_hindsight():
    learners = {"tuned": Still(POINTS), "fixed": Still(3.0)}
    result = oco.tune(SHIFT, learners, comparator=False, checkpoints=1)
    assert float(result["tuned"]["point"]) == pytest.approx(2, abs=0.01)
    assert (result["tuned"].attrs["tuning"], result["fixed"].attrs["tuned_until"]) == ("tuned on rounds 1 to 5", 5)
    assert oco.compare(result)["difference"][0] == pytest.approx(15 * (4**2 - 3**2) / 2, rel=0.01)
    result = oco.tune(SHIFT, learners, comparator=False, checkpoints=1, hindsight=True)
    assert float(result["tuned"]["point"]) == pytest.approx(5, abs=0.03)
    assert result["tuned"].attrs["tried_in_hindsight"] == searches(result["tuned"])[0]["settings"]
    assert oco.compare(result)["in_hindsight"][0]


def test_a_split_keeps_the_horizon_and_knows_nothing_of_later_failures():
    class Fragile(Still):
        def decide(self, x, now):
            return jnp.where((now.t > 5) & (self.point > 1), jnp.nan, x / now.horizon)

    result = oco.tune(SHIFT, Fragile(POINTS), comparator=False)["Fragile"]
    assert (float(result["point"]), result["failed_at"].item()) == (pytest.approx(40, rel=0.01), 6)


class Leaning(oco.Learner):
    """Against Hostile, its loss is least at 1/2, and so is its regret."""

    point: Share = 0.0

    def init(self, now):
        return jnp.full(1, self.point)

    def update(self, x, now, gradient):
        return x


def test_an_adversary_is_tuned_against_by_regret():
    result = oco.tune(oco.Game(oco.Hostile()), Leaning(oco.linspace(0.1, 0.3, 3)), 8, hindsight=True, budget=200)
    trace = searches(result["Leaning"])[0]["trace"]
    np.testing.assert_allclose([row["regret"] for row in trace], [8 * max(x["point"], 1 - x["point"]) for x in trace])
    assert result["Leaning"]["point"] == 0.5


class Undeclared(oco.Environment):
    dim: int = 1

    def draw(self, chance, t, key):
        return chance, oco.Linear(jnp.full(1, jnp.sin(t)))


@pytest.mark.parametrize(
    ("game", "learner", "until", "seeds"),
    [
        (oco.Game(oco.FTLTrap()), oco.FTPL(DECADES), 2, 64),
        (oco.Game(oco.Hostile()), oco.FTPL(DECADES), None, 64),
        (oco.Game(oco.Hostile()), oco.Doubling(oco.OGD(DECADES)), 2, 1),
        (oco.Game(Undeclared(), oco.Ball()), oco.OGD(DECADES), 2, 1),
        (oco.Game(oco.LinearLosses(np.eye(8), order="shuffle")), oco.OGD(DECADES), None, 64),
    ],
)
def test_seeds_are_held_out_only_if_they_change_the_losses(game, learner, until, seeds):
    with compiles() as seen:
        tuning = Tuning(Sweep(game, learner, 8, 4))
    assert (tuning.until, len(tuning.seeds), seen) == (until, seeds, [])


def test_the_config_is_the_start_with_a_tune_table_that_plans_the_same():
    sweep = Sweep(SHIFT, Still(POINTS))
    tuning = Tuning(sweep, budget=100)
    config = json.loads(tuning.attributes["config"])
    table = tomllib.loads("\n".join(f"{name} = {json.dumps(value)}" for name, value in config.pop("tune").items()))
    assert table == {"tuning_seeds": 64, "budget": 100, "objective": "regret", "split": 0.25}
    assert config == json.loads(sweep.attributes["config"])
    assert Tuning(sweep, **table).attributes == tuning.attributes


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learners": Still()}, "no learner has an axis of its own"),
        ({"game": targets(oco.grid([1, 2], "a")), "learners": Still(oco.grid([1, 2], "a"))}, "no learner has an axis"),
        ({"game": targets(oco.linspace(0, 1, 1001))}, "each of 1,001 problems"),
        ({"budget": 2}, "Still starts from 3 settings, but budget is 2"),
        ({"tuning_seeds": 0}, "tuning_seeds must be"),
        ({"seeds": [1, 2**32 - 5]}, "seeds lists 4294967291"),
        ({"objective": "sparsity"}, "must be asked for in `measures`"),
        ({"objective": "regret", "comparator": False}, "unknown objective"),
        ({"objective": "seconds", "measures": ["seconds"]}, "unknown objective"),
        ({"hindsight": True}, "hindsight is for a game with one sequence"),
        ({"split": 0.5}, "split is for a game with one sequence"),
        ({"game": SHIFT, "split": 0.5, "hindsight": True}, "only one of them"),
        ({"game": SHIFT, "split": 0.99}, "leaves none"),
        ({"game": SHIFT, "split": 5}, "split must be at most 1"),
    ],
)
def test_mistakes_are_refused_before_any_compile(changes, message):
    with compiles() as seen, pytest.raises(oco.InputError, match=message):
        oco.tune(**{"game": targets(), "learners": Still(POINTS), "horizon": 10} | changes)
    assert seen == []


def test_a_decay_of_optax_stays_between_0_and_1():
    """The slopes alternate, so any momentum hurts, and a negative one would pay."""
    learner = oco.PenaltyAsLoss(oco.Optax("sgd", learning_rate=0.9, momentum=oco.linspace(0.25, 0.75, 3)))
    game = oco.Game(oco.LinearLosses([[1.0], [1.0], [-1.0], [-1.0]] * 5), oco.Ball(100))
    (search,) = json.loads(oco.tune(game, {"it": learner}, hindsight=True)["it"].attrs["searches"])
    tried = [row["momentum"] for row in search["trace"]]
    assert min(tried) == 0
    assert max(tried) < 1
