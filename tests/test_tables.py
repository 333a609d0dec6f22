import io
import tracemalloc
from fractions import Fraction

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import oco_jax as oco
from oco_jax.data import load_table, text
from oco_jax.data.markets import load_market
from oco_jax.data.table import Options

VALUES = np.array([[0.25, 1, 1102.5], [0.5, 0, -0.75], [0.1, 0.7, 0.3], [1, 0.2, 0.9]])
BARE = "0.25,1,1102.5\n0.5,0,-0.75\n0.1,0.7,0.3\n1,0.2,0.9\n"
NAMED = "a,b,c\n" + BARE
DAYS = pd.to_datetime(["2023-12-28", "2024-01-02", "2024-01-15", "2024-05-01"])
FRAME = pd.DataFrame(VALUES, DAYS, list("abc"))
GERMAN = NAMED.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("tables")

    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_table(tmp_path / name, **options)

    return read


def labelled(name, labels):
    return FRAME.set_axis(labels).to_csv(index_label=name)


SAVED_FORMS = {
    "header": NAMED,
    "no header": BARE,
    "BOM, no header": "\ufeff" + BARE,
    "CRLF": NAMED.replace("\n", "\r\n"),
    "CR": NAMED.replace("\n", "\r"),
    "no last newline": BARE.strip(),
    "tabs": NAMED.replace(",", "\t"),
    "bars": NAMED.replace(",", " | "),
    "aligned with spaces": "  " + NAMED.replace(",", "   ").replace("\n", " \n  "),
    "decimal commas": GERMAN,
    "decimal commas, no header": GERMAN.partition("\n")[2],
    "points for thousands": GERMAN.replace("1102", "1.102"),
    "spaces for thousands": GERMAN.replace("1102", "1\N{NARROW NO-BREAK SPACE}102"),
    "commas for thousands": NAMED.replace("1102.5", '"1,102.5"'),
    "other spellings": NAMED.replace("0.25", "+2.5E-1").replace("-0.75", "\N{MINUS SIGN}.75"),
    "quotes": FRAME.to_csv(index=False, quoting=1),
    "separators in a name": '"a; x, y",b,c\n' + BARE,
    "empty rows": "\n,,\n" + NAMED.replace("\n", "\n\n , ,\n"),
    "empty columns": "".join(f",{line},,\n" for line in NAMED.splitlines()),
    "title": "Losses 2024\n\n" + NAMED,
    "title, no header": "Losses\n" + BARE,
    "notes": "Losses, daily\nRounds,4\nExported,2024-06-01\n" + NAMED,
    "separator line": "sep=;\n" + GERMAN,
    "code fence": "```csv\n" + NAMED + "```\n",
    "remarks": FRAME.assign(Remarks=["checked", "", "to do", ""]).to_csv(),
    "long": FRAME.stack().rename_axis(["day", "expert"]).rename("loss").to_csv(),
    "date and time apart": labelled(["Date", "Time"], pd.MultiIndex.from_product([DAYS[:2], ["9:30", "10:00"]])),
    "serial dates": FRAME.set_axis([45288, 45293, 45306, 45413])[::-1].to_csv(index_label="Date"),
    "other scripts": FRAME.set_axis(["λ", "株", "Ж"], axis=1)[::-1].to_csv(index_label="Дата"),
    "comments": "# a, b, c\n" + BARE + "# end\n",
    "pandas' index": pd.DataFrame(VALUES).to_csv(),
    "pandas' names": pd.DataFrame(VALUES + 0.0).to_csv(index=False),
    "index and dates": FRAME[::-1].reset_index(names="Date").to_csv(),
    "shuffled ids": labelled("ID", [7, 3, 9, 1]),
    "R's row names": FRAME.set_axis([1, 2, 3, 4]).to_csv(index_label=False),
    "words as labels": labelled("weekday", ["Mon", "Tue", "Wed", "Thu"]),
    "rounds backwards": FRAME.set_axis([1, 2, 3, 4])[::-1].to_csv(index_label="ROUND"),
    "dates, no header": FRAME.to_csv(header=False),
    "dates last": FRAME.assign(when=DAYS)[::-1].to_csv(index=False),
    "numbers as names": FRAME.set_axis([7203, 6758, 9984], axis=1).to_csv(index_label="Date"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_give_the_clean_table(read, form):
    np.testing.assert_array_equal(read(SAVED_FORMS[form]).values, VALUES, strict=True)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d-%b-%y", "%d %B %Y"),
        *("%b %d, %Y", "%A, %B %d, %Y", "%Y-%m-%dT16:00:00Z", "%Y-%m-%d 09:30:00-05:00", "%m/%d/%Y 4:00 PM"),
    ],
)
def test_dates_play_oldest_first(read, spelling, step):
    table = read(FRAME[::step].to_csv(date_format=spelling, index_label="when"))
    np.testing.assert_array_equal(table.values, VALUES)
    assert table.names == ["a", "b", "c"]
    np.testing.assert_array_equal(table.times.astype("datetime64[D]"), DAYS)


def test_jumbled_dates_are_sorted_once_nothing_is_left_to_guess(read):
    jumbled = FRAME.iloc[[2, 0, 3, 1]]
    for table in (read(jumbled.to_csv()), read(jumbled.to_csv(date_format="%d.%m.%Y"), day_first=True)):
        np.testing.assert_array_equal(table.values, VALUES)
        np.testing.assert_array_equal(table.times, DAYS)
        assert "out of order" in table.notes[0]
    for forecasts in (jumbled, FRAME[::-1].stack().to_frame()):
        assert oco.Forecasts(forecasts, FRAME.a).targets.values[:, 0].tolist() == FRAME.a.tolist()
        with pytest.raises(oco.InputError, match="give both their dates"):
            oco.Forecasts(forecasts, jumbled.a.to_numpy())


def test_a_date_is_the_local_one(read):
    table = read(FRAME.tz_localize("Asia/Tokyo").to_csv())
    np.testing.assert_array_equal(table.times, DAYS)


def test_a_day_is_one_round_on_every_exchange(read):
    rows = [
        f"2024-01-0{day} 00:00:00{zone},{name},1.5\n"
        for name, zone in (("A", "-05:00"), ("B", "+09:00"))
        for day in "23"
    ]
    assert read("Date,Ticker,Close\n" + "".join(rows)).values.shape == (2, 2)


def test_excels_months_have_years(read):
    assert read("Date,a\nDec-23,1.5\nJan-24,2.5\n").summary()["dates"] == ["2023-12-01", "2024-01-01"]
    assert read("Date,a\n31-Dec-70,1.5\n2-Jan-99,2.5\n").summary()["dates"] == ["1970-12-31", "1999-01-02"]


def test_dates_in_doubt_are_not_guessed(read):
    content = "Date,a\n01/02/2024,1.5\n01/03/2024,2.5\n"
    assert read(content).times is None
    assert "set `day_first`" in read(content).notes[0]
    assert read(content, day_first=True).summary()["dates"] == ["2024-02-01", "2024-03-01"]
    assert read(content, day_first=False).summary()["dates"] == ["2024-01-02", "2024-01-03"]
    assert read("Time,a\n09:30,1.5\n10:00,2.5\n").times is None


@pytest.mark.parametrize("row", ["{},1.5\n", "{},A,1.5\n"], ids=["wide", "long"])
def test_a_short_year_may_come_first(read, row):
    def content(*days):
        return ("Date,Ticker,x\n" if "A" in row else "Date,x\n") + "".join(map(row.format, days))

    one_month = content("24-01-02", "24-01-03", "24-01-04")
    assert read(one_month).times is None
    assert "if the year comes first" in read(one_month).notes[0]
    assert read(one_month, day_first=True).summary()["dates"] == ["2002-01-24", "2004-01-24"]
    with pytest.raises(oco.InputError, match=r"the order depends on .*'24-01-31'.*if the year comes first"):
        read(content("24-01-31", "24-02-01"))
    assert read(content("30-01-24", "31-01-24", "01-02-24")).summary()["dates"] == ["2024-01-30", "2024-02-01"]


def test_large_whole_prices_are_no_dates(read):
    assert read("a,b\n2020,45300\n2024,45310\n2021,45320\n").values.shape == (3, 2)
    assert read("Date,a,b\n2024-01-02,2020,1\n2024-01-03,2024,2\n").values.shape == (2, 2)
    assert read("Year,a,b\n2020,1411100000.5,1396387127\n2021,1412360000.5,1407563842\n").values.shape == (2, 2)
    assert read("a,b\n202401,1\n202402,2\n", columns=["a"]).values.tolist() == [[202401], [202402]]


REFUSALS = [
    ("", "is empty"),
    ("a,b,c\n", "no rows of numbers"),
    (",,\n", "no rows of numbers"),
    (NAMED.encode("utf-16"), "not UTF-8.*set `encoding`"),
    (NAMED.encode("utf-16-le"), "not UTF-8"),
    ("é".encode("latin-1") + NAMED.encode(), "not UTF-8"),
    ("\n" + NAMED.replace("0.7,", ","), "row 5, column 'b': the value is missing"),
    (NAMED.replace(",0.9", ""), "row 5, column 'c': the value is missing"),
    (NAMED.replace("0.25", "#DIV/0!"), "row 2, column 'a': the value is missing"),
    (NAMED.replace("0.3", "1e999"), "row 4, column 'c': the value is infinite"),
    (NAMED.replace("0.3", "0.3,8"), "row 1 has 3 column names, but row 4 has 4 cells"),
    (NAMED.replace("0.3", '"0.3'), "row 4: a quote does not close"),
    (NAMED.replace("0.3", "1_0"), "row 4, column 'c': '1_0' is not a plain number"),
    (NAMED + NAMED, "row 6, column 'a': 'a' is not a plain number"),
    ("a,b,c,d\n" + BARE, "row 2, column 'd': the value is missing"),
    ("a,b,c\nUSD,USD,USD\n" + BARE, "row 1 looks like column names, but row 2"),
    ("NA,NA,NA\n" + BARE, "row 1, column 0 .from 0.: the value is missing"),
    ("5%,3%,1%\n" + BARE, "row 1, column 0 .from 0.: '5%' is not a number"),
    ("x,7203,6758\n" + BARE, "'x' is not a number; .* set `header`"),
    (",a,b\nMon,NA,NA\nTue,1,2\nWed,2,1\n", "row 2, column 'a': the value is missing"),
    (",a,b\nMon,,\nTue,1,2\nWed,2,1\n", "row 2 below it holds no numbers"),
    ("a,b\n$1.5,2\n$1.25,3\n", r"row 2, column 'a': '\$1.5' is not a plain number"),
    ("0,1\n1,0\n1,1\n", "may be names or data; set `header`"),
    ("0,25\r\n1\r\n-0,5\r\n", 'one column with decimal commas, or two .*`decimal` to ","'),
    ("x\n0,25\n0,5\n", "1 column name, but row 2 has 2 cells.*if commas mark decimals"),
    ("a;b\n1,234;5\n7;12,500\n", "row 2, column 'a': the mark in '1,234' may stand for decimals or thousands"),
    ("a;b\n1.234;5\n7;12.500\n", "decimals or thousands; set `decimal`"),
    ("a;b\n0,5;1,5\n0.5;2,5\n", "row 3, column 'a': '0.5' is not a plain number with a decimal comma"),
    ("1 2.5 3\n4 6\n", "row 2, .* fewer cells"),
    (labelled("t", [1, 2, 3, 4]), "the column 't' seems to count the rows"),
    (FRAME.set_axis([0.0, 1.0, 2.0, 3.0]).to_csv(header=False), "the first column seems to count the rows"),
    (labelled("Monat", [202311, 202312, 202401, 202402]), "column 'Monat' may hold dates, such as 202311; name it"),
    (labelled("Jahr", [2020, 2015, 2010, 2005]), "column 'Jahr' may hold dates"),
    (labelled("Tag", [45288, 45293, 45306, 45413]), "column 'Tag' may hold dates"),
    (FRAME.assign(ms=1704067200000 + np.array([2, 0, 9, 5])).to_csv(), "column 'ms' may hold dates"),
    ("ts,Ticker,x\n1704067200,A,1\n1704153600,A,2\n1704067200,B,3\n", "column 'ts' may hold dates"),
    (labelled("", [3, 2, 1, 0]), "the index in the first column runs backwards"),
    (FRAME.assign(Year=DAYS.year).to_csv(), "the column 'Year' seems to label the rows"),
    (FRAME.iloc[[0, 2, 1, 3]].to_csv(date_format="%d.%m.%Y"), "row 4, .*'02.01.2024' is not a date or .*`day_first`"),
    (FRAME.set_axis([1, 3, 2, 4]).to_csv(index_label="day"), "row 4, .*'2' is not a date or count that follows"),
    *(
        ("Date,Ticker,x\n" + "".join(f"{day},A,1.5\n" for day in days.split()), "row 4, .*follows the row")
        for days in (
            "24-01-30 24-01-31 24-02-01 24-02-02",
            "12/30/68 12/31/68 1/2/69 1/3/69",
            "11.2023 12.2023 01.2024 02.2024",
        )
    ),
    (FRAME.to_csv() + "Summe,1,2,3\n", "row 6, .*'Summe' is not a date"),
    (labelled("who", list("wxyz")) + "Total,1,2,3\n", "row 6: 'Total' seems to sum up the rows"),
    (FRAME.T.to_csv(index_label="Ticker"), "transpose"),
    ("Date,a\n01/02/2024,1.5\n02/01/2024,2.5\n", "whether '01/02/2024' has the day first; set `day_first`"),
    ("Date,a\n2024-01-31,1.5\n01.02.2024,2.5\n", "row 3, .*'01.02.2024' is not a date"),
    ("Monat,a\nMai 2024,1.5\nDezember 2023,2.5\n", "'Mai 2024' is not a date"),
    (FRAME.iloc[[0, 1, 1, 2]].to_csv(), "row 4, .*occurs in an earlier row too; give each round one row$"),
    ("Date,Ticker,Close\n2024-01-02,A,1\n2024-01-02,B,2\n2024-01-03,A,3\n", "row of 2024-01-03, column 'B'"),
    (FRAME.assign(won=[True, False, True, True]).to_csv(), "column 'won': 'True' is not a plain number"),
    ("Year,Month,a\n2023,Jan,1\n2023,Feb,2\n2024,Jan,3\n2024,Feb,4\n", "row 3, .*occurs in an earlier row"),
    (FRAME.assign(c="#N/A N/A").to_csv(), "column 'c': '#N/A N/A' is not a plain number"),
    (FRAME.assign(c="5 USD").to_csv(), "column 'c': '5 USD' is not a plain number"),
    ("1," * 100_001, "limit of 100,000 cells"),
    ("Date\n2024-01-02\n2024-01-03\n", "no column of numbers"),
    ("Date,a,b\n2024-01-02,1.5,1.5\n2024-01-03,1.5,01.05.2024\n", "row 3, column 'b': '01.05.2024' is not"),
]


@pytest.mark.parametrize(("content", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_doubtful_files_are_refused_with_the_cause(read, content, message):
    with pytest.raises(oco.InputError, match=rf"table\.csv.*{message}"):
        read(content)


def test_options_settle_the_doubts(read):
    assert read("0,1\n1,0\n1,1\n", header=False).values.tolist() == [[0, 1], [1, 0], [1, 1]]
    assert read("0,1\n1,0\n1,1\n", header=True).values.tolist() == [[1, 0], [1, 1]]
    assert read("x,7203,6758\n" + BARE, header=True).names == ["x", "7203", "6758"]
    assert read("Title\n1,2.5\n", header=False).values.tolist() == [[1, 2.5]]
    np.testing.assert_array_equal(read(labelled("t", [1, 2, 3, 4]), columns=[1, 2, 3]).values, VALUES)
    with pytest.raises(oco.InputError, match=r"row 1, .*'a' is not a number"):
        read(NAMED, header=False)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a;b\n1,234;5\n", {"decimal": ","}, [[1.234, 5]]),
        ("a;b\n1,234;5\n", {"decimal": "."}, [[1234, 5]]),
        ("a;b\n1.234;5\n", {"decimal": ","}, [[1234, 5]]),
        ("0,25\n0,5\n", {"decimal": ","}, [[0.25], [0.5]]),
        ("0,25\n0,5\n", {"decimal": "."}, [[0, 25], [0, 5]]),
        ("Date,a\n01/02/2024,1.5\n02/01/2024,2.5\n", {"day_first": True}, [[2.5], [1.5]]),
        ("Date,a\n01/02/2024,1.5\n02/01/2024,2.5\n", {"day_first": False}, [[1.5], [2.5]]),
        ("é\t株\r\n1\t2\r\n".encode("utf-16"), {"encoding": "utf-16", "columns": ["株"]}, [[2]]),
        ("a,é\n1,2\n".encode("cp1252"), {"encoding": "cp1252", "columns": ["É"]}, [[2]]),
    ],
)
def test_options_settle_the_spelling(read, content, options, expected):
    assert read(content, **options).values.tolist() == expected


def test_every_environment_heeds_the_spelling(tmp_path):
    (tmp_path / "x.csv").write_text("a;b\n1,234;5\n")
    (tmp_path / "y.csv").write_text("y\n2,500\n")
    assert oco.Experts(tmp_path / "x.csv", decimal=",").losses.values.tolist() == [[1.234, 5]]
    assert oco.Supervised(tmp_path / "x.csv", decimal=",").data.values.tolist() == [[1.234, 5]]
    assert oco.Forecasts(tmp_path / "x.csv", tmp_path / "y.csv", decimal=",").targets.values.tolist() == [[2.5]]
    with pytest.raises(oco.InputError, match="no encoding named 'ansi-9'"):
        oco.Experts(tmp_path / "x.csv", encoding="ansi-9")


def test_what_is_skipped_is_noted(read):
    content = "Losses\n" + FRAME.assign(note="fine")[::-1].to_csv().replace("\n2024-01-02", "\n\n2024-01-02")
    assert read(content, columns=["a", "c"]).summary() == {
        "columns": ["a", "c"],
        "dates": ["2023-12-28", "2024-05-01"],
        "notes": [
            "skipped 1 row of text above the table",
            "skipped 1 empty or comment line among the rows",
            "skipped 1 column of labels or remarks: 'note'",
            "the newest row comes first in the source, and plays last",
            "left out 1 other column",
        ],
    }


def test_an_asset_named_index_is_played(read):
    assert read("Index,b\n1.5,2\n1.25,3\n").values.tolist() == [[1.5, 2], [1.25, 3]]


def test_columns_go_by_name_or_position_and_skip_faults_elsewhere(read):
    content = FRAME.assign(b=np.nan, note="checked").to_csv()
    for columns in (["c", "a"], ["C", " A"], [2, 0], np.array([2, 0])):
        np.testing.assert_array_equal(read(content, columns=columns).values, VALUES[:, [2, 0]])


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        (NAMED, ["d"], "unknown column 'd'"),
        (NAMED, [3], "not a position from 0 to 2"),
        (NAMED, [-1], "not a position"),
        (NAMED, [True], "not a position"),
        (NAMED, "a", "must be a list"),
        (NAMED, [], "must be a list"),
        (BARE, ["a"], "no column names"),
        ("a,a,c\n" + BARE, ["a"], "several columns"),
    ],
)
def test_wrong_columns(read, content, columns, message):
    with pytest.raises(oco.InputError, match=message):
        read(content, columns=columns)


def test_new_columns_on_a_loaded_table_are_not_ignored():
    experts = oco.Experts(VALUES, columns=[0, 2])
    assert experts.replace(order="shuffle").dim == 2
    with pytest.raises(oco.InputError, match="give the data again"):
        experts.replace(columns=[1])
    with pytest.raises(oco.InputError, match="to change `header`"):
        jax.tree.map(lambda x: x, experts).replace(header=True)


def test_numbers_are_correctly_rounded(read):
    rng = np.random.default_rng(0)
    texts = [f"0.{rng.integers(10**18)}{rng.integers(10**6)}e{rng.integers(-300, 300)}" for _ in range(500)]
    texts += ["9007199254740993.0000000001", "2.2250738585072011e-308", "4.9e-324"]
    for copies in (1, 8):  # pandas reads the longer file
        assert read("\n".join(texts * copies)).values[:, 0].tolist() == [float(Fraction(x)) for x in texts] * copies


@given(arrays(float, (3, 2), elements=st.floats(allow_nan=False, allow_infinity=False)), st.sampled_from(",;\t "))
def test_what_numpy_saves_reads_back_exactly(read, values, separator):
    np.savetxt(file := io.BytesIO(), values, delimiter=separator)
    np.testing.assert_array_equal(read(file.getvalue(), header=False).values, values)


def outcome(function, *arguments, **options):
    """All that a user sees of a table, or the message."""
    try:
        table = function(*arguments, **options)
    except oco.InputError as error:
        assert "table.csv" in str(error)  # noqa: PT017
        return str(error)
    assert table.values.size
    assert np.isfinite(table.values).all()
    return table.values.tolist(), list(table.lines), table.summary()


PIECES = ["2.5", "1,5", "Date", "index", "NA", "2024-01-02", "3/4/05", "9:99", "May", *'01a"#-,,,;\t \n\n\n']
NAMES = ["Date", "Ticker", "Close", "Open", "Price", "Close_A", "id", "round", "Time", "", "a"]
DATES = ["2024-01-02", "2024-01-03", "1/2/24", "13.01.2024", "20240102", "9:30", "Jan 5", "2024-01-02 00:00+09:00"]
CELLS = [*"1230AB", "1.5", "2.5", "", "NA", "inf", "1,234", "9" * 400, "٣", "0001-01-01", "99/99/99"]


def test_jumbled_text_gives_a_table_or_a_message(read):
    rng = np.random.default_rng(0)
    texts = ("".join(rng.choice(PIECES, rng.integers(1, 14))) for _ in range(700))
    found = [outcome(read, content, header=[None, True, False][rng.integers(3)]) for content in texts]
    assert sum(not isinstance(x, str) for x in found) > 20


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4), max_size=3),
    st.lists(st.tuples(st.sampled_from(DATES + CELLS[:3]), *[st.sampled_from(CELLS)] * 2), max_size=5),
    st.sampled_from([None, "cash", "drop_rows", "drop_assets"]),
    st.sampled_from([None, "last"]),
)
def test_any_market_gives_a_table_or_a_message(tmp_path_factory, names, rows, missing, duplicates):
    (path := tmp_path_factory.getbasetemp() / "table.csv").write_text("\n".join(map(";".join, names + rows)), "utf-8")
    outcome(load_market, path, Options(market="prices", missing=missing, duplicates=duplicates))


@given(st.binary(max_size=60) | st.text(max_size=60).map(str.encode))
def test_any_bytes_give_a_table_or_a_message(read, content):
    outcome(read, content)


LONG = pd.DataFrame(np.random.default_rng(0).random((30, 3)).round(4), pd.date_range("2024", periods=30), list("abc"))
ENDINGS = [
    *("", "\n\n,,,\n# end\n", "\r\n", "2024-03-01,1,NA,3", "2024-03-01,1,2", "2024-03-01,1,2,3,4", "Total,1,2,3"),
    *('\n2024-03-01,"1,234",2, 3 ', '2024-03-01,1,"2\n",3', "2024-03-01,1,x,3", "2024-03-01,1,1e999,3", ",NA,NA,NA"),
    *("2024-03-01,1,2,3\r2024-03-02,1,2,3", "2024-03-01,1,2,\0", "2024-01-30,1,2,3", "2024-03-01,1,\N{MINUS SIGN}2,3"),
]
LONG_FILES = [
    *(LONG.to_csv() + ending for ending in ENDINGS),
    *(LONG.to_csv(sep=";", decimal=",") + f"2024-03-01;1;{cell};3" for cell in ("1.234", "1,234", "1.5", "")),
    *((LONG * 9).round().astype(int).to_csv(sep=";") + f"2024-03-01;1;{cell};3" for cell in ("1.234", "1,5", "2")),
    *(LONG.to_csv(sep=" ") + ending for ending in ("", "2024-03-01 1 2")),
    "\ufeffTitle\n\n" + LONG[::-1].to_csv(quoting=1, lineterminator="\r\n"),
    LONG.to_csv(decimal=","),
    LONG.to_csv(header=False, index=False).replace("\n", ",\n"),
    LONG.to_csv(index_label="Date", date_format="%Y%m%d") + "\n",
    LONG.assign(b=LONG.b > 0.5).to_csv(),
    LONG.set_axis(["007", "12", "NA"], axis=1).stack().rename_axis(["date", "ticker"]).rename("x").to_csv(),
]


@pytest.mark.parametrize("content", LONG_FILES, ids=range(len(LONG_FILES)))
def test_pandas_reads_on_as_the_rules_for_cells_would(read, content, monkeypatch):
    by_cell = outcome(read, content)
    monkeypatch.setattr(text, "OPENING_BYTES", 1)
    assert outcome(read, content) == by_cell


def test_the_numbers_of_a_long_file_are_never_text():
    content = pd.concat([LONG] * 200).to_csv(sep=";", decimal=",").encode()
    cells = text.text_cells(b"Title\n" + content + b"\n;;\n", "file", Options()).values
    assert [cells[:, n].dtype.kind for n in range(4)] == list("Offf")


def test_one_wide_row_does_not_cost_quadratic_memory(read):
    tracemalloc.start()
    with pytest.raises(oco.InputError, match="row 5001: it has 5,001 cells"):
        read("1,2\n" * 5000 + "1," * 5000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


FRAMES = {
    "dates": FRAME,
    "reversed dates": FRAME[::-1],
    "jumbled dates": FRAME.iloc[[2, 0, 3, 1]],
    "time zone": FRAME.tz_localize("US/Eastern")[::-1],
    "periods": FRAME.to_period("D")[::-1],
    "dates as text": FRAME.set_axis(DAYS.strftime("%d/%m/%Y"))[::-1],
    "date column": FRAME[::-1].reset_index(),
    "index column": pd.read_csv(io.StringIO(pd.DataFrame(VALUES).to_csv())),
    "rounds backwards": FRAME.set_axis(pd.RangeIndex(4, name="round"))[::-1],
    "turned round by the user": pd.DataFrame(VALUES[::-1])[::-1],
    "nullable": FRAME.astype("Float64"),
    "text": FRAME.astype(str),
    "remarks": FRAME.assign(note="checked"),
    "long": FRAME.stack().to_frame(),
    "numbers beside decimal commas": FRAME.assign(a=["0,25", 0.5, "0,1", 1]),
}


@pytest.mark.parametrize("form", FRAMES)
def test_frames(form):
    np.testing.assert_array_equal(load_table(FRAMES[form]).values, VALUES, strict=True)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (FRAME.replace(0.9, np.nan)[::-1], r"row 0 \(from 0\), column 'c': the value is missing"),
        (FRAME.astype("Float64").replace(0.7, pd.NA), r"row 2 \(from 0\), column 'b': the value is missing"),
        (FRAME.assign(note="No. 5"), "column 'note': 'No. 5' is not a plain number; `columns`"),
        (pd.DataFrame(VALUES).stack().to_frame(), "unstack"),
        (FRAME[:0], "empty"),
        (FRAME["a"], r"shape is \(4,\)"),
        (np.ma.masked_equal(VALUES, 0.7), r"row 2 \(from 0\), column 1 \(from 0\): the value is missing"),
        ([[1, None]], "missing"),
        ([[1, 2], [3]], "equal length"),
        (VALUES * 1j, "complex"),
    ],
)
def test_wrong_frames_and_arrays(source, message):
    with pytest.raises(oco.InputError, match=message):
        load_table(source)


def test_a_table_is_a_copy():
    source = VALUES.copy()
    table = load_table(source)
    source[0, 0] = 9
    assert table.values[0, 0] == 0.25


def test_traced_arrays_keep_their_gradient():
    gradient = jax.grad(lambda x: load_table(x, [2]).values.sum())(VALUES)
    np.testing.assert_array_equal(gradient, [[0, 0, 1]] * 4)
