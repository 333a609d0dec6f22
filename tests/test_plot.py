import inspect
import io
import json
import subprocess
import sys
import xml.etree.ElementTree as ET

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.legend import Legend
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import oco_jax as oco
from oco_jax import plot
from oco_jax.report.figure import look

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
T = np.array([1, 2, 5, 10, 20, 50, 100])
STEPS = [10.0, 0.01, 1.0]
HOSTILE = [r"a_b & 5% $x$ <b>", "=1+1", r"_$\nonsense$ --> ]]>", "bell\x07\nline"]


def node(label, scale=1.0, seeds=6, axes=None, own=(), bounds="regret", holds="per run", **attrs):
    """A learner with regrets near `scale` sqrt(t) and the bound 3 sqrt(t), on `axes` of which `own` are its own."""
    axes, rng = axes or {}, np.random.default_rng(list(label.encode()))
    dims, shape = ("seed", *axes, "round"), (seeds, *map(len, axes.values()), len(T))
    regret = np.asarray(scale)[..., None] * np.sqrt(T) * rng.uniform(0.8, 1.2, shape)
    values = {"regret": regret, "loss": regret - T, "best_loss": -1.0 * T, "gap": 0.0, "bound": 3 * np.sqrt(T)}
    values |= {"pseudo_regret": regret / 2, "excess_risk": regret / T / 3, "dynamic_regret": 2 * regret}
    values |= {"average_regret": regret / T, "seconds": T * rng.uniform(1e-3, 2e-3, shape)}
    data = xr.Dataset(
        {name: (dims, np.broadcast_to(x, shape).copy()) for name, x in values.items()},
        {"seed": np.arange(seeds), "round": T, **axes},
        {"label": label, "learner_axes": json.dumps(list(own)), "engine": "fused", **attrs},
    )
    data["bound"].attrs |= {"bounds": bounds, "holds": holds}
    data["failed_at"] = dims[:-1], np.zeros(shape[:-1], int)
    data["decisions"] = (*dims, "coordinate"), rng.dirichlet([1, 5, 2], shape)
    return data


def tree(*nodes):
    return xr.DataTree.from_dict({f"node{n}": data for n, data in enumerate(nodes)})


def failing(data, at, **where):
    data["failed_at"].loc[where] = at
    for name in ("regret", "loss", "decisions", "seconds"):
        data[name] = data[name].where((data["failed_at"] == 0) | (data["round"] < data["failed_at"]))
    return data


def swept(label, **options):
    """Best at the step size 1, and growing as sqrt(dim)."""
    scale = np.outer(np.sqrt([4, 64]), [3, 2, 1])
    return node(label, scale, axes={"dim": [4, 64], "step_size": STEPS}, own=["step_size"], **options)


def words(figure):
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


def drawn(figure, mark, **where):
    frame = plot.numbers(figure)
    return frame[(frame[["mark", *where]] == [mark, *where.values()]).all(axis=1)]


def saved(figure, form):
    figure.savefig(file := io.BytesIO(), format=form)
    return file.getvalue()


def interval(runs):
    return stats.ttest_1samp(runs, 0).confidence_interval()


def test_the_mean_its_band_and_the_dashed_bound():
    runs = node("A")
    figure = plot.regret(tree(runs))
    [ax] = figure.axes
    (mean, bound), [band] = ax.lines, ax.collections
    assert_allclose(mean.get_xydata().T, [T, runs["regret"].values.mean(0)])
    assert_allclose(bound.get_ydata(), 3 * np.sqrt(T))
    assert bound.get_linestyle() == "--"
    edge = band.get_paths()[0].vertices
    assert_allclose(np.unique(edge[edge[:, 0] == 100, 1]), interval(runs["regret"].values[:, -1]))
    assert "95% confidence band of the mean (n = 6 seeds)" in words(figure)
    assert "proven bound, per run" in words(figure)
    assert "hindsight" not in words(figure)


def test_the_csv_holds_the_numbers_drawn_to_the_bit(tmp_path):
    runs = node("A")
    (figure := plot.regret(tree(runs, node("B")))).savefig(tmp_path / "x.csv")
    frame = pd.read_csv(tmp_path / "x.csv", converters={"y": float})
    assert_array_equal(frame[["x", "y"]], np.concatenate([line.get_xydata() for line in figure.axes[0].lines]))
    mine = frame.query("mark == 'mean' and learner == 'A'")
    assert_allclose(mine[["low", "high"]].T, interval(runs["regret"].values))
    assert mine[["x_name", "y_name", "n"]].drop_duplicates().values.tolist() == [["round", "regret", 6]]


def test_a_step_size_axis_shows_the_best_setting_and_adds_a_panel():
    runs, plain = swept("A").sel(dim=4), node("B")
    figure, final = plot.regret(tree(runs, plain)), runs["regret"].values[..., -1].mean(0)
    assert figure.axes[0].lines[0].get_ydata()[-1] == pytest.approx(final.min())
    assert_allclose(figure.axes[1].lines[0].get_xydata().T, [[0.01, 1, 10], final[[1, 2, 0]]])
    assert_allclose(drawn(figure, "level", learner="B")["y"], [plain["regret"].values[:, -1].mean()] * 2)
    assert "A (step_size = 1)" in words(figure)
    assert "picked in hindsight" in words(figure)
    assert len(plot.regret(tree(runs), settings=False).axes) == 1


def test_a_setting_with_a_failed_run_never_wins_and_is_counted():
    figure = plot.regret(tree(failing(swept("A").sel(dim=4), 30, seed=[0, 3], step_size=1)))
    assert "step_size = 0.01; 2 of 18 runs failed over all settings" in words(figure)
    assert np.isnan(figure.axes[1].lines[0].get_ydata()[1])
    assert drawn(figure, "failed")[["x", "failed"]].values.tolist() == [[1, 2]]


def test_a_diverging_learner_does_not_flatten_the_others():
    exploding = failing(node("B"), 60, seed=2)
    exploding["regret"] *= 10.0 ** np.minimum(5 * (T - 1), 300)
    figure = plot.regret(tree(node("A"), exploding), bounds=False)
    assert figure.axes[0].get_ylim()[1] < 40
    assert drawn(figure, "mean", learner="B")["x"].tolist() == [1, 2]


def test_a_setting_that_blows_up_does_not_flatten_the_good_ones():
    runs = node("A", [2, 1, 2, 3, 1e30, 1e200], axes={"step_size": [0.1, 1, 2, 4, 8, 9]}, own=["step_size"])
    ax = plot.regret(tree(runs)).axes[1]
    heights = (ax.transData + ax.transAxes.inverted()).transform(ax.lines[0].get_xydata())[:, 1]
    assert ax.get_yscale() == "asinh"
    assert "off the scale" in words(ax.figure)
    assert 0 < heights[1] < heights[2] < heights[3] < 1


def test_a_loose_bound_switches_to_asinh_and_can_be_left_out():
    result = tree(node("A", 0.1))
    assert plot.regret(result).axes[0].get_yscale() == "asinh"
    figure = plot.regret(result, bounds=False)
    assert figure.axes[0].get_yscale() == "linear"
    assert drawn(figure, "bound").empty


@pytest.mark.parametrize("kind", ["regret", "loglog", "final", "paired", "wealth", "weights"])
def test_a_deterministic_game_has_no_band(kind):
    figure = plot.KINDS[kind](tree(*(swept(x).isel(seed=[0] * 7).assign_coords(seed=range(7)) for x in "AB")))
    assert not any(ax.collections for ax in figure.axes)
    assert plot.numbers(figure)["low"].isna().all()
    assert "95%" not in words(figure)


@pytest.mark.parametrize(
    ("claims", "variable", "expected", "holds"),
    [
        ({}, "pseudo_regret", 3 * np.sqrt(T), "per run"),
        ({}, "average_regret", 3 / np.sqrt(T), "per run"),
        ({"holds": "in expectation"}, "regret", 3 * np.sqrt(T), "in expectation"),
        ({"bounds": "pseudo_regret"}, "pseudo_regret", 3 * np.sqrt(T), "per run"),
        ({"per_round_bounds": "excess_risk"}, "excess_risk", 3 / np.sqrt(T), "in expectation"),
        ({"bounds": "pseudo_regret"}, "regret", [], None),
        ({"bounds": "pseudo_regret"}, "average_regret", [], None),
        ({}, "excess_risk", [], None),
        ({}, "dynamic_regret", [], None),
        ({}, "loss", [], None),
    ],
)
def test_a_bound_is_drawn_only_over_what_it_bounds(claims, variable, expected, holds):
    runs = node("A")
    runs["bound"].attrs |= claims
    figure = plot.regret(tree(runs), variable=variable)
    assert_allclose(drawn(figure, "mean")["y"], runs[variable].values.mean(0))
    assert_allclose(drawn(figure, "bound")["y"], expected)
    assert f"proven bound, {holds}" in words(figure) if holds else "bound" not in words(figure)


def test_without_a_comparator_the_loss_is_drawn():
    runs = node("A")
    for name in ("regret", "best_loss", "gap"):
        runs[name] *= np.nan
    figure = plot.regret(tree(runs))
    assert_allclose(plot.numbers(figure)["y"], runs["loss"].values.mean(0))
    assert figure.axes[0].get_ylabel() == "mean loss"


def test_a_gap_is_shown_where_it_can_be_seen():
    runs = node("A")
    assert drawn(plot.regret(tree(runs.assign(gap=runs["gap"] + 1e-9))), "gap").empty
    result, mean = tree(runs.assign(gap=runs["gap"] + 2)), runs["regret"].values.mean(0)
    assert_allclose(drawn(plot.regret(result), "gap")[["low", "high"]].T, [mean, mean + 2])
    assert_allclose(drawn(plot.average(result), "gap")["high"], (mean + 2) / T)
    assert "up to 2 higher" in words(plot.distribution(result))
    assert drawn(plot.regret(result, variable="dynamic_regret"), "gap").empty
    own = plot.regret(tree(runs.assign(dynamic_regret_gap=runs["gap"] + 5)), variable="dynamic_regret")
    assert_allclose(drawn(own, "gap")["high"], 2 * mean + 5)


def test_tuning_is_told_and_marked():
    tuned = node("A", axes={"dim": [2, 4]}, tuning="tuned on rounds 1 to 20", tuned_until=20, tuned='["step_size"]')
    result = tree(tuned.assign_coords(step_size=("dim", [0.5, 0.25])), node("B", axes={"dim": [2, 4]}, tuned_until=20))
    figure = plot.regret(result)
    assert "A: tuned on rounds 1 to 20." in words(figure)
    assert "dim = 4; step_size = 0.25" in words(figure)
    assert "hindsight" not in words(figure)
    assert drawn(figure, "tuned_until")["x"].tolist() == [20]
    assert plot.final(result).axes[0].get_xlabel() == "dim"
    assert "Rounds 1 to 20 served for tuning, and are left out" in words(plot.paired(result))
    assert "picked in hindsight" in words(plot.regret(tree(node("A", tried_in_hindsight=9))))


def test_loglog_fits_the_slope_and_draws_references():
    runs = node("A")
    figure = plot.loglog(tree(runs), between=[5, 50], reference={"label": "lower", "constant": 0.8, "exponent": 0.5})
    slope, offset = np.polyfit(np.log(T[2:6]), np.log(runs["regret"].values.mean(0)[2:6]), 1)
    assert_allclose(drawn(figure, "fit")[["x", "y"]].T, [[5, 50], np.exp(offset) * np.array([5, 50]) ** slope])
    assert f"slope {slope:.2f} ± " in words(figure)
    assert_allclose(drawn(figure, "reference", learner="lower")["y"], 0.8 * np.sqrt(T))
    assert (figure.axes[0].get_xscale(), figure.axes[0].get_yscale()) == ("log", "log")


def test_negative_regret_is_missing_from_a_log_scale_and_the_figure_says_so():
    figure = plot.loglog(tree(node("A", -1)), bounds=False)
    assert saved(figure, "csv").count(b"\n") == 1
    assert saved(figure, "pdf").startswith(b"%PDF")
    assert "no slope" in words(figure)
    assert "not above 0" in words(figure)


def test_average_and_time():
    runs = node("A")
    mean, figure = runs.mean("seed"), plot.average(tree(runs))
    assert_allclose(drawn(figure, "mean")["y"], mean["regret"] / T)
    assert_allclose(drawn(figure, "bound")["y"], 3 / np.sqrt(T))
    assert_allclose(plot.numbers(plot.time(tree(runs)))[["x", "y"]].T, [mean["seconds"], mean["regret"]])
    figure = plot.time(tree(runs, node("B", engine="xla")), variable="loss", average=True)
    assert_allclose(drawn(figure, "mean", learner="A")["y"], mean["loss"] / T)
    assert "B (xla engine)" in words(figure)


def test_ratio():
    runs = node("A")
    figure = plot.ratio(tree(runs, node("B", bounds="pseudo_regret")), worst=True)
    ratios = runs["regret"].values / (3 * np.sqrt(T))
    assert_allclose(drawn(figure, "mean")[["y", "low", "high"]].T, [ratios.mean(0), *interval(ratios)])
    assert_allclose(drawn(figure, "worst")["y"], ratios.max(0))
    assert "No proven bound: B." in words(figure)


def test_final_against_a_problem_axis_fits_the_exponent():
    runs = swept("A")
    figure, best = plot.final(tree(runs), axis="dim"), runs["regret"].values[:, :, 2, -1]
    assert_allclose(drawn(figure, "mean")[["x", "y", "low", "high"]].T, [[4, 64], best.mean(0), *interval(best)])
    assert_allclose(drawn(figure, "bound")["y"], [30, 30])
    assert drawn(figure, "fit").empty
    figure = plot.final(tree(runs), axis="dim", xscale="log")
    assert_allclose(drawn(figure, "fit")["exponent"], np.log(best[:, 1].mean() / best[:, 0].mean()) / np.log(16))
    assert "picked in hindsight" in words(figure)


def test_final_against_words_and_against_a_default():
    runs = node("A", [2, 1], axes={"schedule": ["sqrt", "$linear"]}, own=["schedule"])
    figure = plot.final(tree(runs))
    assert drawn(figure, "mean")["x"].tolist() == ["sqrt", "$linear"]
    assert [text.get_text() for text in figure.axes[0].get_xticklabels()] == ["sqrt", "$linear"]
    assert_allclose(figure.axes[0].collections[0].get_segments()[1][:, 1], interval(runs["regret"].values[:, 1, -1]))
    assert figure.axes[0].lines[1].get_markevery() is None  # a mark for each bound
    assert "95% confidence interval of the mean (n = 6 seeds)" in words(figure)
    assert "hindsight" not in words(figure)
    runs = node("A", [1, 2, 3], axes={"step_size": [2, np.nan, 1]}, own=["step_size"])
    figure, final = plot.final(tree(runs)), runs["regret"].values[..., -1].mean(0)
    assert_allclose(drawn(figure, "mean")[["x", "y"]].T, [[1, 2], final[[2, 0]]])
    assert_allclose(drawn(figure, "level")["y"], final[1])


def test_heatmap():
    runs = failing(swept("A"), 7, seed=1, dim=64, step_size=10)
    figure = plot.heatmap(tree(runs, swept("B"), node("C", axes={"dim": [4, 64]})))
    meshes = [ax.collections[0] for ax in figure.axes]
    assert_allclose(meshes[0].get_array().filled(np.nan), runs["regret"].values[:, :, [1, 2, 0], -1].mean(0))
    assert meshes[0].norm is meshes[1].norm
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[2, 1]]
    cells = drawn(figure, "cell", learner="A").set_index(["x", "y"])
    assert cells.loc[(10, 64), "failed"] == 1
    assert cells.loc[(0.01, 4), "value"] == pytest.approx(runs["regret"].values[:, 0, 1, -1].mean())
    assert "Without these axes: C. Means over 6 seeds." in words(figure)
    assert plot.heatmap(tree(runs), x="dim").axes[0].get_ylabel() == "step size"


def test_distribution_counts_failed_runs_against_the_learner():
    runs = failing(node("A"), 7, seed=[1, 2])
    figure, expected = plot.distribution(tree(runs)), np.sort(runs["regret"].values[[0, 3, 4, 5], -1])
    assert_allclose(plot.numbers(figure)[["x", "y"]].T, [expected, np.arange(1, 5) / 6])
    assert_allclose(figure.axes[0].lines[0].get_xydata()[1:], plot.numbers(figure)[["x", "y"]])


def test_paired_intervals_are_simultaneous():
    nodes = node("A"), node("B", 2), node("C", 3)
    a, b, c = (runs["regret"].values[:, -1] for runs in nodes)
    figure = plot.paired(tree(*nodes), baseline="B")
    expected = [[(x - b).mean(), *stats.ttest_rel(x, b).confidence_interval(0.975)] for x in (a, c)]
    assert_allclose(plot.numbers(figure)[["x", "low", "high"]], expected)
    assert_allclose(np.concatenate([line.get_xdata() for line in figure.axes[0].lines[1:]]), np.ravel(expected))
    assert [text.get_text() for text in figure.axes[0].get_yticklabels()] == ["A", "C"]
    assert "n = 6 paired seeds" in words(figure)
    assert plot.numbers(plot.paired(tree(*nodes), learners=["C"], baseline="A"))["learner"].tolist() == ["C"]


def test_weights():
    runs = node("A")
    figure = plot.weights(tree(runs, node("B")))
    assert_allclose(drawn(figure, "mean", learner="A")["y"], runs["decisions"].values.mean(0).T.ravel())
    figure = plot.weights(tree(runs.rename(decisions="averaged_iterate")), seed=4, coordinates=[2])
    assert_allclose(plot.numbers(figure)["y"], runs["decisions"].values[4, :, 2])
    assert "averaged iterate" in words(figure)
    wide = runs.isel(coordinate=[0] * 11 + [1])
    assert plot.numbers(plot.weights(tree(wide)))["coordinate"].unique().tolist() == [0, 1, 2, 3, 4, 5, 11]


def test_wealth_is_a_geometric_mean_that_cannot_overflow():
    runs = node("A")
    figure = plot.wealth(tree(runs, node("B")))
    assert_allclose(10 ** drawn(figure, "mean", learner="A")["y"], stats.gmean(np.exp(-runs["loss"].values)))
    assert_allclose(10 ** drawn(figure, "best")["y"], np.exp(T))
    figure = plot.wealth(tree(runs.assign(loss=runs["best_loss"] * 100 * np.log(10))))
    assert drawn(figure, "mean")["y"].iloc[-1] == pytest.approx(10_000)
    assert "$10^{10000}$" in [text.get_text() for text in figure.axes[0].get_yticklabels()]


def test_a_learner_keeps_its_look_in_a_subset_and_looks_differ_without_colour():
    result = tree(*map(node, "ABC"))
    whole, part = plot.regret(result).axes[0].lines, plot.regret(result, learners=["C", "A"]).axes[0].lines
    assert [(x.get_color(), x.get_marker()) for x in part[:2]] == [
        (x.get_color(), x.get_marker()) for x in whole[2::-2]
    ]
    assert len({(look(n)["marker"], look(n)["mfc"] == "white") for n in range(20)}) == 20


def test_too_many_curves_are_cut_with_a_note():
    figure = plot.regret(tree(node("A", axes={"dim": np.arange(30)})), bounds=False)
    assert len(figure.axes[0].lines) == 20
    assert "Only the first 20 curves are shown." in words(figure)


@pytest.mark.parametrize("kind", plot.KINDS)
def test_every_kind_keeps_labels_as_text_and_counts_failed_runs(kind):
    nodes = [swept(label).isel(dim=[0]) for label in HOSTILE]
    nodes[1] = failing(nodes[1], 7, seed=0)
    result = tree(*(x.rename(dim="$dim^").assign_coords({"$dim^": [r"$\bad$"]}) for x in nodes))
    figure = plot.KINDS[kind](result, title=r"$\oops$")
    assert all(label in words(figure) for label in [*HOSTILE[:3], r"$\oops$"])
    assert "3 of 18 runs failed" in words(figure)
    assert not [x for x in ET.fromstring(saved(figure, "svg")).iter() if x.tag.endswith("}b")]
    assert "'=1+1" in pd.read_csv(io.BytesIO(saved(figure, "csv")))["learner"].tolist()


@pytest.mark.parametrize("kind", plot.KINDS)
def test_every_kind_fits_ten_learners_in_a_column(kind):
    nodes = [swept(f"Learner number {n}") for n in range(10)]
    figure = plot.KINDS[kind](tree(*(x.isel(dim=[0]) for x in nodes)), width="column")
    figure.draw_without_rendering()
    left, bottom, right, top = figure.get_tightbbox().extents
    assert figure.get_figwidth() == 3.25
    assert min(left, bottom, 3.25 - right, figure.get_figheight() - top) > -0.01
    assert figure.get_figheight() < 9
    legend = max(x.get_window_extent().y1 for x in (*figure.legends, *figure.texts))
    assert legend <= min(ax.get_tightbbox().y0 for ax in figure.axes)


@pytest.mark.parametrize("kind", plot.KINDS)
def test_every_kind_draws_in_a_given_ax(kind):
    result, figure = tree(swept("A"), swept("B")), matplotlib.figure.Figure(figsize=(10, 6))
    other, ax = figure.subplots(1, 2)
    assert plot.KINDS[kind](result, ax=ax) is figure
    assert not other.has_data()
    assert min(x.get_window_extent().y0 for x in (*ax.texts, *ax.findobj(Legend))) > 0
    own, given = plot.numbers(plot.KINDS[kind](result)), pd.read_csv(io.BytesIO(saved(figure, "csv")))
    assert_allclose(given[["x", "y"]], own.query("panel == 0")[["x", "y"]].astype(float))


@pytest.mark.parametrize("given", [False, True])
def test_fonts_are_embedded(given):
    ax = matplotlib.figure.Figure().subplots() if given else None
    pdf = saved(plot.loglog(tree(*map(node, HOSTILE)), ax=ax), "pdf")
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


def test_the_bytes_depend_neither_on_the_process_nor_on_earlier_saves(tmp_path):
    result = tree(*(x.assign(gap=x["gap"] + 3) for x in (swept("A"), swept("B"))))
    result.to_netcdf(tmp_path / "result.nc", engine="h5netcdf")
    script = """
import sys, xarray, oco_jax
figure = oco_jax.plot.regret(xarray.open_datatree(sys.argv[1] + "/result.nc"))
for form in ("pdf", "svg", "png", "csv"):
    figure.savefig(f"{sys.argv[1]}/x.{form}")
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    figure = plot.regret(result)
    for form in ("csv", "png", "svg", "pdf"):
        assert saved(figure, form) == (tmp_path / f"x.{form}").read_bytes(), form


def test_every_kind_draws_a_real_sweep_from_its_file(tmp_path, unoptimised):
    learners = {"EG": oco.Hedge(oco.grid([None, 0.1, 1])), "hold": oco.BuyAndHold()}
    game = oco.Game(oco.OscillatingMarket())
    result = oco.sweep(game, learners, oco.grid([20, 40]), measures=["seconds", "decisions"], engine="xla")
    result.to_netcdf(tmp_path / "result.nc", engine="h5netcdf")
    with xr.open_datatree(tmp_path / "result.nc") as stored:
        found = {kind: plot.numbers(draw(stored)) for kind, draw in plot.KINDS.items()}
    assert all(len(frame) and not frame["failed"].any() for frame in found.values())
    assert found["regret"].query("panel == 0").groupby("problem")["x"].max().tolist() == [20, 40]
    # Holding ends where it began, and rebalancing to a half gains 9/8 in every two rounds.
    assert 10 ** found["wealth"].query("x == 40 and mark == 'best'")["y"].item() == pytest.approx(1.125**20)
    assert found["distribution"].query("learner == 'hold'")["x"].tolist() == pytest.approx(
        np.log(1.125) * np.r_[10, 20]
    )


def test_the_kinds_take_only_keyword_options():
    names = "regret loglog average final heatmap distribution paired ratio weights wealth time"
    assert {name: getattr(plot, name) for name in names.split()} == plot.KINDS
    for draw in plot.KINDS.values():
        _, *options = inspect.signature(draw).parameters.values()
        assert all(x.kind is x.KEYWORD_ONLY for x in options)
        assert {"ax", "width", "learners", "title"} <= {x.name for x in options}


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("regret", {"width": "wide"}, "width must be 'column', 'page' or from 2 to 20 inches, not 'wide'"),
        ("regret", {"width": float("nan")}, "width must be"),
        ("regret", {"learners": 3}, "learners must be a list of labels"),
        ("regret", {"learners": []}, "learners must be a list of labels"),
        ("regret", {"learners": ["Z"]}, "unknown learner 'Z'"),
        ("regret", {"yscale": "lgo"}, "yscale must be 'auto', 'linear', 'log' or 'asinh'"),
        ("regret", {"bounds": "no"}, "bounds must be a valid boolean"),
        ("regret", {"titel": "x"}, "did you mean 'title'"),
        ("regret", {"ax": 3}, "ax must be one Matplotlib Axes"),
        ("regret", {"variable": "sparsity"}, "unknown variable 'sparsity'"),
        ("regret", {"variable": "decisions"}, "a value per coordinate"),
        ("regret", {"reference": {"constant": 1}}, "needs an exponent"),
        ("regret", {"reference": {"exponent": "half"}}, "exponent must be a number"),
        ("regret", {"reference": {"exponent": 1, "power": 1}}, "unknown key of reference 'power'"),
        ("loglog", {"between": [60, 70]}, "two values"),
        ("average", {"variable": "excess_risk"}, "not a sum over rounds"),
        ("final", {"axis": "dmi"}, "did you mean 'dim'"),
        ("final", {"axis": "dim", "yscale": "linear", "between": [4, 64]}, "needs log scales"),
        ("heatmap", {"x": "dim", "y": "dim"}, "two axes"),
        ("paired", {}, "two learners"),
        ("ratio", {"variable": "loss"}, "no learner here has a proven bound on loss"),
        ("weights", {"coordinates": [3]}, "the positions are 0 to 2"),
        ("weights", {"seed": 9}, "no seed 9"),
        ("wealth", {}, "needs a market, and the losses of this game are Linear"),
    ],
)
def test_bad_options_are_refused(kind, options, message):
    with pytest.raises(oco.InputError, match=message):
        plot.KINDS[kind](tree(swept("A", losses="Linear")), **options)


def test_what_cannot_be_drawn_or_saved_is_refused(tmp_path):
    bare = tree(node("A").drop_vars(["seconds", "decisions"]))
    for kind, message in {"final": "over an axis", "time": "'seconds'", "weights": "measures="}.items():
        with pytest.raises(oco.InputError, match=message):
            plot.KINDS[kind](bare)
    with pytest.raises(oco.InputError, match="result must be"):
        plot.regret("result.nc")
    with pytest.raises(oco.InputError, match="unknown figure format 'docx'"):
        plot.regret(bare).savefig(tmp_path / "x.docx")
