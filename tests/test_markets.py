import json

import jax
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

import oco_jax as oco
from oco_jax.cli import app
from oco_jax.engine.labels import labelled
from tests.support import each_engine, node

pytestmark = pytest.mark.usefixtures("unoptimised")

RELATIVES = np.exp(np.random.default_rng(0).normal(0, 0.01, (300, 4)))
COVER = np.tile([[1, 2], [1, 0.5]], (50, 1))


@pytest.mark.parametrize(
    "relatives",
    [RELATIVES, RELATIVES[:10], RELATIVES**30, COVER, COVER[1:], np.tile([[2, 0.5], [0.5, 2]], (50, 1))],
    ids=["daily", "short", "wild", "Cover", "Cover, odd", "seesaw"],
)
@pytest.mark.parametrize("start", [1, 100])
def test_ordinary_markets_are_taken_in_both_forms(relatives, start):
    prices = start * np.cumprod([np.ones(relatives.shape[1]), *relatives], axis=0)
    by_prices, by_relatives = oco.Market(prices=prices), oco.Market(relatives=relatives)
    assert by_prices.rounds == by_relatives.rounds == len(relatives)
    np.testing.assert_allclose(jax.tree.leaves(by_prices.loss_in(3)), [relatives[3]], rtol=1e-6)


@pytest.mark.parametrize(
    ("given", "other", "values"),
    [
        ("prices", "relatives", RELATIVES),
        ("relatives", "prices", RELATIVES.cumprod(axis=0)),
        ("relatives", "prices", 50 * RELATIVES[:3]),
    ],
)
def test_a_likely_mix_up_is_refused_unless_the_user_insists(given, other, values):
    with pytest.raises(oco.InputError, match=f"looks like {other}.*insist"):
        oco.Market(**{given: values})
    assert oco.Market(**{given: values}, insist=True).dim == 4


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "either"),
        ({"prices": COVER, "relatives": COVER}, "either"),
        ({"prices": [[1, 2]]}, "one row"),
        ({"prices": [[1, 2], [0, 2]]}, r"row 1 \(from 0\), column 0 \(from 0\): prices must be above 0, not 0.0"),
        ({"relatives": RELATIVES - 1}, "1 plus the return"),
    ],
)
def test_wrong_markets(fields, message):
    with pytest.raises(oco.InputError, match=message):
        oco.Market(**fields)


DAYS = pd.to_datetime(["2024-01-02", "2024-01-03", "2024-01-15", "2024-02-01"]).rename("Date")
CLOSE = pd.DataFrame({"MSFT": [10, 20, 10, 40.5], "BRK.B": [8, 4, 6, 3.0]}, DAYS).rename_axis(columns="Ticker")
QUOTES = pd.concat({"Close": CLOSE, "Open": CLOSE + 1, "Volume": CLOSE * 0}, axis=1, names=["Price"])
ADJUSTED = pd.concat({"Close": CLOSE + 2, "Adj Close": CLOSE}, axis=1)
LONG = QUOTES.stack(future_stack=True).reset_index()
LAYOUTS = {
    "wide": CLOSE,
    "newest first": CLOSE[::-1],
    "yfinance": QUOTES,
    "yfinance, by ticker": QUOTES.swaplevel(axis=1)[["MSFT", "BRK.B"]],
    "yfinance, adjusted": ADJUSTED.rename_axis(columns=[None, None]),
    "yfinance, index reset": QUOTES.reset_index(),
    "quantmod": QUOTES.set_axis([f"{asset}.{quote}" for quote, asset in QUOTES.columns], axis=1),
    "names with spaces": ADJUSTED.set_axis([f"{asset} {quote}" for quote, asset in ADJUSTED.columns], axis=1),
    "names as tuples": QUOTES.set_axis(list(map(str, QUOTES.columns)), axis=1),
    "long": LONG,
    "long, as an index": LONG.set_index(["Date", "Ticker"]),
    "long, in any order": LONG.iloc[[4, 7, 0, 1, 6, 2, 5, 3]].assign(Name="Inc"),
    "long, in German": LONG.iloc[:, :3].set_axis(["Datum", "Aktie", "Kurs"], axis=1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("way", ["frame", "csv", "excel", "parquet"])
def test_downloads_give_the_closing_prices(tmp_path, layout, way):
    source = LAYOUTS[layout]
    if way != "frame":
        style = {"merge_cells": False} if (way, source.index.nlevels) == ("excel", 2) else {}
        getattr(source, f"to_{way}")(source := tmp_path / f"prices.{way.replace('excel', 'xlsx')}", **style)
    market = oco.Market(source)
    np.testing.assert_array_equal(market.prices.values, CLOSE)
    np.testing.assert_array_equal(market.round_dates, DAYS[1:])
    assert market.coordinate_names == ["MSFT", "BRK.B"]


@pytest.mark.parametrize("source", [QUOTES, LONG], ids=["yfinance", "long"])
def test_the_user_picks_the_quote_and_the_assets(source):
    market = oco.Market(source, quote="open", columns=["brk.b"])
    np.testing.assert_array_equal(market.prices.values, CLOSE[["BRK.B"]] + 1)
    with pytest.raises(oco.InputError, match="did you mean 'Close'"):
        oco.Market(source, quote="Closing")


@pytest.mark.parametrize(
    ("title", "names", "days"),
    [("asset", [1, 2] * 2, [0, 0, 1, 1]), ("ticker", [7203] * 4, range(4)), ("stock", "AABB", range(4))],
)
def test_a_column_that_names_the_assets_is_neither_played_nor_skipped(title, names, days):
    source = pd.DataFrame({title: list(names), "close": [1.5, 2.5, 3.5, 4.5]}, DAYS[list(days)])
    assert oco.Market(source, duplicates="last", missing="cash").coordinate_names == sorted(set(map(str, names)))


def test_one_assets_quotes_are_not_several_assets():
    one = QUOTES.xs("MSFT", axis=1, level=1)
    for source in (one, one[["Open", "Close"]], one[["Close", "Volume"]].rename(columns={"Close": "Price"})):
        np.testing.assert_array_equal(oco.Market(source).prices.values, CLOSE[["MSFT"]])
    tickers = ["LOW", "OPEN", "HIGH", *"ABC"]
    wide = pd.concat([CLOSE] * 3, axis=1).set_axis(tickers, axis=1)
    for source in (wide, pd.concat({"Close": wide, "Low": wide}, axis=1)):
        assert oco.Market(source).coordinate_names == tickers
    for names in (["High_Yield", "Low_Vol"], ["Stock", "Code"]):
        assert oco.Market(CLOSE.set_axis(names, axis=1)).coordinate_names == names


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (LONG.rename(columns={"Close": "Bid"}), r"\(Bid, Open, Volume\); set `quote`"),
        (LONG.replace("BRK.B", ""), "row 1 .*'Ticker': the name is missing"),
        (LONG.replace(6, 0), "row of 2024-01-15, column 'BRK.B': prices must be above 0"),
        (LONG.assign(Date=np.repeat(["1/2/24", "2/1/24", "3/1/24", "4/1/24"], 2)), "set `day_first`"),
        (ADJUSTED.iloc[:, :3], "no 'Adj Close' for BRK.B"),
    ],
)
def test_wrong_downloads(source, message):
    with pytest.raises(oco.InputError, match=message):
        oco.Market(source)


@pytest.mark.parametrize("form", ["wide", "newest first", "jumbled", "long"])
def test_a_repeated_date_takes_a_rule(form):
    wide = CLOSE[::-1] if form == "newest first" else CLOSE
    source = pd.concat([wide[:2], 2 * wide[1:2], wide[2:]])
    source = source.stack().to_frame("close") if form == "long" else source
    source = source.iloc[[1, 4, 0, 3, 2]] if form == "jumbled" else source
    with pytest.raises(oco.InputError, match=r'occurs in an earlier row too.*`duplicates` to "first" or "last"'):
        oco.Market(source)
    np.testing.assert_array_equal(oco.Market(source, duplicates="first").prices.values, CLOSE)
    last = oco.Market(source, duplicates="last")
    np.testing.assert_array_equal(last.prices.values, wide.mul([1, 2, 1, 1], axis=0).sort_index())
    np.testing.assert_array_equal(last.round_dates, DAYS[1:])


GAPS = pd.DataFrame(
    {"whole": [1, 2, 4, 8, 16], "late": [None, 5, 10, 5, 20], "gap": [3, 6, None, 2, 4], "gone": [8, 4, 2, 6, None]},
    pd.date_range("2024", periods=5),
)


@pytest.mark.parametrize(
    ("rule", "relatives", "days", "note"),
    [
        ("cash", [[2, 1, 2, 0.5], [2, 2, 1, 0.5], [2, 0.5, 1 / 3, 3], [2, 4, 2, 1]], [2, 3, 4, 5], "3 missing values"),
        ("drop_rows", [[4, 1, 1 / 3, 1.5]], [4], "dropped 3 rows"),
        ("drop_assets", [[2]] * 4, [2, 3, 4, 5], "3 columns with missing values: 'late', 'gap', 'gone'"),
    ],
)
def test_missing_prices_take_a_rule(rule, relatives, days, note):
    with pytest.raises(oco.InputError, match=rf"row 0 .*column 'late': the value is missing.*`missing`.*\"{rule}\""):
        oco.Market(GAPS)
    for source in (GAPS, GAPS.stack().dropna().to_frame("close")):
        market = oco.Market(source, missing=rule, columns=list(GAPS)).replace(fee=0.01)
        np.testing.assert_allclose(market.prices.values[1:] / market.prices.values[:-1], relatives)
        assert pd.DatetimeIndex(market.round_dates).day.tolist() == days
        assert note in market.prices.notes[-1]


def test_a_missing_relative_is_cash_only_by_rule():
    with pytest.raises(oco.InputError, match=r"row 0 \(from 0\), column 1 \(from 0\): the value is missing"):
        oco.Market(relatives=[[1.1, None]])
    assert oco.Market(relatives=[[1.1, None], [2, 3]], missing="cash").relatives.values.tolist() == [[1.1, 1], [2, 3]]


@pytest.mark.parametrize(
    ("prices", "rule", "message"),
    [
        ([[1, None], [2, None]], "cash", "column 1 .* has no values"),
        ([[1, None], [None, 2]], "drop_rows", "leaves none"),
        ([[1, None], [None, 2]], "drop_assets", "leaves none"),
        ([[1, None], [2, 0]], "cash", "row 1 .* must be above 0"),
    ],
)
def test_what_no_rule_mends(prices, rule, message):
    with pytest.raises(oco.InputError, match=message):
        oco.Market(prices, missing=rule)


def test_real_listings_play_as_cash_until_they_start(real_data):
    path = real_data / "portfolio/stock_prices.csv"
    market, frame = oco.Market(path, missing="cash"), pd.read_csv(path, index_col=0, parse_dates=True)
    expected = (frame.ffill() / frame.ffill().shift()).fillna(1)[1:]
    np.testing.assert_allclose(market.prices.values[1:] / market.prices.values[:-1], expected, rtol=1e-14)
    np.testing.assert_array_equal(market.round_dates, expected.index)
    assert oco.Market(path, missing="drop_rows").rounds == len(frame.dropna()) - 1
    assert oco.Market(path, missing="drop_assets").coordinate_names == list(frame.dropna(axis=1))


@each_engine
def test_fees_are_paid_on_what_is_traded(engine):
    relatives, fees = RELATIVES[:20] ** 10, [0, 0.01]
    game = oco.Game(oco.Market(relatives=relatives, fee=oco.grid(fees)))
    found = node(game, oco.Hedge(), measures=["decisions"], checkpoints=range(1, 21), engine=engine).isel(seed=0)
    for fee in fees:
        run, wealth, shares = found.sel(fee=fee), [1.0], np.zeros(4)  # in money, not in shares of wealth
        for x, r in zip(run["decisions"].values, relatives, strict=True):
            shares = x * (wealth[-1] - fee * abs(x * wealth[-1] - shares).sum()) * r
            wealth.append(shares.sum())
        np.testing.assert_allclose(np.exp(-run["loss"]), wealth[1:], rtol=1e-12)
        assert np.isfinite(run["bound"]).values.tolist() == [fee == 0] * 20
    for unmoved in ("decisions", "best_loss"):
        np.testing.assert_array_equal(*found[unmoved])


def test_buying_and_holding_pays_one_fee_which_has_a_gradient():
    def loss(fee):
        return oco.play(oco.Game(oco.Market(relatives=COVER[:3], fee=fee)), oco.BuyAndHold(), comparator=False).loss

    np.testing.assert_allclose(jax.value_and_grad(loss)(0.2), [-np.log(0.8 * 1.5), 1 / 0.8], rtol=1e-5)


def test_names_and_dates_reach_the_terminal_the_result_and_the_figures(tmp_path):
    (tmp_path / "p.csv").write_text("Prices\n" + GAPS.rename(columns={"gap": "$x$\x1b"})[::-1].to_csv())
    (tmp_path / "a.toml").write_text(
        'measures = ["decisions"]\ncomparator = false\n[[learners]]\nkind = "Hedge"\n'
        '[environment]\nkind = "Market"\nprices = "p.csv"\nmissing = "cash"\nfee = 0.01\n'
    )
    printed = CliRunner().invoke(app, ["run", str(tmp_path / "a.toml"), "--out", str(tmp_path)]).stdout
    assert printed.startswith(
        "Read `prices` from p.csv: 5 rows, 4 columns\n  columns: whole, late, $x$ , gone\n"
        "  dates: 2024-01-01 to 2024-01-05\n  skipped 1 row of text above the table\n"
    )
    result = xr.load_datatree(tmp_path / "result.nc")
    assert "played 3 missing values as cash" in json.loads(result.data_checksums)["prices"]["read"]["notes"][-1]
    assert result["Hedge"]["coordinate"].values.tolist() == ["whole", "late", "$x$\x1b", "gone"]
    np.testing.assert_array_equal(result["Hedge"]["date"], GAPS.index[1:])

    wealth, weights = oco.plot.wealth(result), oco.plot.weights(result, coordinates=["gone", 2])
    assert [text.get_text() for text in weights.legends[0].get_texts()] == ["gone", "$x$ "]
    assert "net of fees" in wealth.texts[0].get_text()
    for [ax] in (wealth.axes, weights.axes):
        ticks = {x.get_position()[0]: x.get_text() for x in ax.get_xticklabels()}
        assert len(ticks) > 1
        assert all(text == f"2024-01-0{int(t) + 1}" for t, text in ticks.items())


def test_no_round_gets_a_date_or_a_name_that_is_not_its_own():
    def coordinates(environment):
        blank = xr.Dataset({"x": (("round", "coordinate"), np.zeros((1, 2)))}, {"round": [2]})
        return set(labelled(blank, oco.Game(environment)).coords) - {"round"}

    assert coordinates(oco.Experts(CLOSE)) == {"date", "coordinate"}
    assert coordinates(oco.Market(CLOSE, order="shuffle")) == {"coordinate"}
    assert coordinates(oco.grid([oco.Market(CLOSE), oco.Market(CLOSE.add_prefix("x"))])) == {"date"}
    assert coordinates(oco.Market(pd.DataFrame(CLOSE.values))) == set()
    assert coordinates(oco.Supervised(CLOSE, intercept=True)) == set()
    assert coordinates(oco.ShortestPath([(1, 2), (0, 1)], 0, 2, costs=CLOSE)) == {"date", "coordinate"}
    assert coordinates(oco.ShortestPath([(1, 2), (0, 1)], 0, 2, costs=CLOSE, hops=oco.grid([2, 3]))) == {"date"}
