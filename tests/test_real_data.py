"""Public data sets through the command line, against values from a separate NumPy and cvxpy calculation."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr
from typer.testing import CliRunner

import oco_jax as oco
from oco_jax.cli import app

pytestmark = pytest.mark.usefixtures("unoptimised")

LEARNERS = """
[[learners]]
kind = "Hedge"
schedule = "constant"
step_size = { grid = [0.05, 0] }

[[learners]]
kind = "OGD"
step_size = 0.05
"""


@pytest.fixture
def run(real_data, tmp_path):
    def run(kind, file):
        config = tmp_path / "market.toml"
        config.write_text(f"[environment]\nkind = 'Market'\n{kind} = '{real_data}/portfolio/{file}'\n{LEARNERS}")
        outcome = CliRunner().invoke(app, ["run", str(config), "--out", str(tmp_path), "--device", "cpu"])
        assert outcome.exit_code == 0, outcome.output
        with xr.open_datatree(tmp_path / "result.nc") as result:
            result.load()
        for name in ("Hedge", "OGD"):
            assert result[name].attrs["engine"] == "fused"
            assert (result[name]["gap"] < 1e-8).all()
        return result

    return run


def wealth(losses):
    return np.exp(-losses.isel(round=-1, seed=0).values)


@pytest.mark.parametrize(
    ("file", "rounds", "hedge", "uniform", "ogd", "best"),
    [
        ("nyse-o.mat", 5651, 27.0948896003, 27.0752463446, 27.1600331085, 250.5970749228),
        ("djia.mat", 507, 0.8100301822, 0.8127260665, 0.8038715578, 1.2399284384),
    ],
)
def test_final_wealth(run, file, rounds, hedge, uniform, ogd, best):
    result = run("relatives", file)
    assert result["OGD"]["round"][-1] == rounds
    assert wealth(result["Hedge"]["loss"]) == pytest.approx([hedge, uniform], rel=1e-8)
    assert wealth(result["OGD"]["loss"]) == pytest.approx(ogd, rel=1e-8)
    assert wealth(result["OGD"]["best_loss"]) == pytest.approx(best, rel=1e-8)


def test_prices_give_one_round_less(run):
    hedge = run("prices", "djia.csv")["Hedge"].sel(step_size=0.05)
    assert hedge["round"][-1] == 506
    assert wealth(hedge["loss"]) == pytest.approx(0.8079708822, rel=1e-8)
    assert wealth(hedge["best_loss"]) == pytest.approx(1.2521303138, rel=1e-8)


def exponentiated_gradient(relatives, step):
    scores, losses = np.zeros(relatives.shape[1]), []
    for row in relatives:
        weights = np.exp(scores - scores.max())
        growth = row @ weights / weights.sum()
        losses.append(-np.log(growth))
        scores += step * row / growth
    return np.cumsum(losses)


@pytest.mark.parametrize("engine", ["fused", "xla"])
def test_a_huge_step_stays_finite(real_data, engine):
    file, stable = real_data / "portfolio/nyse-o.mat", np.arange(1, 101)  # later, rounding may grow
    game, learner = oco.Game(oco.Market(relatives=file)), oco.Hedge(step_size=1000, schedule="constant")
    node = oco.sweep(game, learner, checkpoints=stable, engine=engine)["Hedge"]
    assert node["round"][-1] == 5651
    assert np.isfinite(node["regret"]).all()
    assert not node["failed_at"].any()
    twin = exponentiated_gradient(scipy.io.loadmat(file)["data"][: len(stable)], 1000)
    np.testing.assert_allclose(node["loss"].sel(seed=0, round=stable), twin, rtol=0, atol=1e-9)


@pytest.mark.parametrize("file", ["nyse-o.mat", "djia.mat", "msci.mat", "sp500.mat", "tse.mat", "djia.csv"])
def test_each_market_is_taken_only_as_what_it_is(real_data, file):
    path = real_data / "portfolio" / file
    kind, other = ("prices", "relatives") if file.endswith("csv") else ("relatives", "prices")
    assert oco.Market(**{kind: path}).dim >= 24
    with pytest.raises(oco.InputError, match=f"looks like {kind}.*`insist`"):
        oco.Market(**{other: path})


def test_prices_with_gaps(real_data):
    path, columns = real_data / "portfolio/stock_prices.csv", ["XOM", "AAPL", "GE"]
    with pytest.raises(oco.InputError, match="row 2, column 'GOOG': the value is missing"):
        oco.Market(prices=path)
    expected = pd.read_csv(path, converters=dict.fromkeys(columns, float))[columns]
    np.testing.assert_array_equal(oco.Market(prices=path, columns=columns).prices.values, expected)


def test_forecasts_of_electricity_load(real_data):
    game = oco.Game(oco.Forecasts("dataset:electricity-forecasts", "dataset:electricity-load"))
    points = oco.grid([*np.eye(3), np.ones(3) / 3, [0.71917, 0.20088, 0.07995]])
    final = oco.sweep(game, oco.Fixed(points))["Fixed"].isel(seed=0, round=-1)
    errors, best = (np.sqrt(2 * final[name].values / final["round"].item()) for name in ("loss", "best_loss"))
    assert [errors[:3].min(), *errors[3:], best[0]] == pytest.approx([1479.796, 1560.170, 1442.428, 1442.428], abs=5e-4)


@pytest.mark.parametrize(
    ("name", "held", "stock", "newton", "best"),
    [
        ("nyse-o", 14.4973082771, 54.1403643616, 109.1892061533, 250.5970749228),
        ("djia", 0.7643610323, 1.1883604506, 1.5329901690, 1.2399284384),
    ],
)
def test_portfolio_learners(real_data, name, held, stock, newton, best):
    market = oco.Market(relatives=f"dataset:{name}")
    learners = [oco.BuyAndHold(), oco.Fixed(oco.grid(np.eye(market.dim))), oco.PortfolioONS(beta=1, delta=0.125)]
    result = oco.sweep(oco.Game(market), learners, engine="fused")
    assert wealth(result["BuyAndHold"]["loss"]) == pytest.approx(held, rel=1e-9)
    assert wealth(result["Fixed"]["loss"]).max() == pytest.approx(stock, rel=1e-9)
    assert wealth(result["PortfolioONS"]["loss"]) == pytest.approx(newton, rel=1e-8)
    assert wealth(result["PortfolioONS"]["best_loss"]) == pytest.approx(best, rel=1e-9)


def test_pamrs_published_wealth(real_data):
    nyse, djia = (oco.Market(relatives=f"dataset:{name}") for name in ("nyse-o", "djia"))
    result = oco.sweep(oco.Game(oco.grid([nyse, djia])), oco.PAMR(epsilon=0.5), comparator=False, engine="fused")
    final = np.exp(-result["PAMR"]["loss"].sel(seed=0, round=[507, 5651]))
    assert final.sel(environment="nyse-o", round=5651) == pytest.approx(5.13842776e15, rel=1e-8)
    assert final.sel(environment="djia", round=507) == pytest.approx(0.6800497941, rel=1e-9)


def test_covers_universal_portfolio_on_iroquois_and_kin_ark(real_data):
    learners = {
        "grid": oco.UniversalPortfolio(method="grid"),
        "continuum": oco.UniversalPortfolio(),
        "each": oco.Fixed(oco.grid([[b / 20, 1 - b / 20] for b in range(21)])),
    }
    result = oco.sweep(oco.Game(oco.Market(relatives="dataset:nyse-o", columns=[19, 22])), learners)
    assert wealth(result["grid"]["best_loss"]) == pytest.approx(73.70118, abs=5e-6)
    assert (result["grid"]["gap"] < 1e-8).all()
    assert wealth(result["each"]["loss"]).max() == pytest.approx(73.6190, abs=5e-5)
    assert wealth(result["grid"]["loss"]) == pytest.approx(38.6727, abs=5e-5)
    assert wealth(result["continuum"]["loss"]) == pytest.approx(40.30652, abs=5e-6)
    assert (result["continuum"]["regret"] <= result["continuum"]["bound"]).all()


@pytest.mark.parametrize(
    ("loss", "domain", "best", "ogd"),
    [
        ("logistic", oco.Ball(), 114.0413866, 124.2769980),
        ("logistic", oco.L1Ball(), 142.6577537, 150.9214270),
        ("hinge", oco.Ball(), 103.6671568, 126.1168290),
        ("hinge", oco.L1Ball(), 129.0000000, 165.7885412),
    ],
    ids=range(4),
)
def test_heart_scale(real_data, loss, domain, best, ogd):
    found = oco.sweep(oco.Game(oco.Supervised("dataset:heart_scale", loss), domain), oco.OGD(0.5), engine="fused")[
        "OGD"
    ]
    final = {name: found[name][0, -1].item() for name in ("loss", "best_loss", "gap")}
    assert final["loss"] == pytest.approx(ogd, abs=5e-8)
    assert final["best_loss"] - final["gap"] - 5e-8 <= best <= final["best_loss"] + 5e-8
    assert found["gap"].max() < 2e-6
