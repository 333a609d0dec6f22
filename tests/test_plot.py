import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import oco_jax as oco

GAME = oco.Game(oco.Rademacher(2))


def legend(figure):
    [found] = figure.legends
    return " ".join(" ".join(text.get_text().split()) for text in (found.get_title(), *found.get_texts()))


def test_the_mean_its_band_and_the_dashed_bound():
    result = oco.sweep(GAME, oco.OGD(), 50, 9)
    figure, runs = oco.plot.regret(result), result["OGD"]["regret"].values
    [ax] = figure.axes
    (mean, bound), [band] = ax.lines, ax.collections
    assert_allclose(mean.get_ydata(), runs.mean(0))
    assert_allclose(bound.get_ydata(), result["OGD"]["bound"][0])
    assert bound.get_linestyle() == "--"
    edge = band.get_paths()[0].vertices
    assert_allclose(np.unique(edge[edge[:, 0] == 50, 1]), stats.ttest_1samp(runs[:, -1], 0).confidence_interval())
    assert "95% confidence band of the mean (n = 9 seeds)" in legend(figure)
    assert "hindsight" not in legend(figure)


def test_a_step_size_axis_shows_the_best_setting_and_adds_a_panel():
    result = oco.sweep(oco.Game(oco.UniformLosses(2, 0, 1)), oco.OGD(oco.grid([10, 0.01, 1])), 50, 9)
    figure, final = oco.plot.regret(result), result["OGD"]["regret"].mean("seed").isel(round=-1)
    assert figure.axes[0].lines[0].get_ydata()[-1] == pytest.approx(final.min())
    assert_allclose(figure.axes[1].lines[0].get_xydata().T, [[0.01, 1, 10], final.sortby("step_size")])
    assert f"step_size = {final.idxmin().item():g}" in legend(figure)
    assert "picked in hindsight" in legend(figure)


def test_a_setting_with_a_failed_run_never_wins_and_is_counted():
    class Reckless(oco.OGD):
        def update(self, x, now, gradient):
            fails = (self.step_size > 0.5) & (now.t == 1) & (gradient[0] > 0.5)
            return jnp.where(fails, jnp.nan, super().update(x, now, gradient))

    result = oco.sweep(oco.Game(oco.UniformLosses(2, 0, 1)), Reckless(oco.grid([0.001, 1])), 50, 12)
    figure, failed = oco.plot.regret(result), int((result["Reckless"]["failed_at"] > 0).sum())
    assert 0 < failed < 12
    assert f"step_size = 0.001; {failed} of 24 runs failed" in legend(figure)
    assert np.isnan(figure.axes[1].lines[0].get_ydata()[1])


def test_a_deterministic_game_has_no_band():
    figure = oco.plot.regret(oco.sweep(oco.Game(oco.Experts([[0.1, 0.7], [0.3, 0.1]])), oco.Hedge(), seeds=7))
    assert not figure.axes[0].collections
    assert "95%" not in legend(figure)


def test_each_horizon_ends_at_its_own_round():
    figure = oco.plot.regret(oco.sweep(GAME, oco.OGD(oco.grid([0.1, 1])), oco.grid([5, 50]), 3))
    assert [line.get_xdata()[-1] for line in figure.axes[0].lines] == [5, 5, 50, 50]
    assert all(np.isfinite(line.get_ydata()).all() for line in figure.axes[1].lines)


def test_data_sets_of_different_lengths_and_a_default_step_on_an_axis():
    rows = np.random.default_rng(0).uniform(size=(20, 2))
    game = oco.Game(oco.grid([oco.Experts(rows[:10]), oco.Experts(rows)]))
    figure = oco.plot.regret(oco.sweep(game, oco.OGD(oco.grid([None, 1e-6, 1.00001e-6])))["OGD"].isel(seed=0))
    assert [line.get_xdata()[-1] for line in figure.axes[0].lines] == [10, 10, 20, 20]
    assert [len(line.get_xdata()) for line in figure.axes[1].lines] == [2, 2]
    assert "failed" not in legend(figure)


def test_a_diverging_learner_does_not_flatten_the_others():
    class Exploding(oco.OGD):
        def update(self, x, now, gradient):
            return 1e20 * x + gradient

    figure = oco.plot.regret(oco.sweep(GAME, [oco.OGD(), Exploding()], 50, 3))
    assert figure.axes[0].get_ylim()[1] < 100
    assert "3 of 3 runs failed" in legend(figure)


def test_labels_stay_text_and_fonts_are_embedded(tmp_path):
    figure = oco.plot.regret(oco.sweep(GAME, {r"_a $\nonsense$ & 5%": oco.OGD()}, 50))
    figure.savefig(tmp_path / "regret.pdf")
    assert r"_a $\nonsense$ & 5%" in legend(figure)
    assert b"/FontFile2" in (tmp_path / "regret.pdf").read_bytes()
    assert b"/Type3" not in (tmp_path / "regret.pdf").read_bytes()
