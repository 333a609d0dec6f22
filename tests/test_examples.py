"""LIBSVM files, tables of examples, and forecasts with their targets."""

import io

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import scipy.io

import oco_jax as oco

pytestmark = pytest.mark.usefixtures("unoptimised")

FEATURES = np.array([[0.5, 0, -1.25], [0, 4, 0], [0, 0, 0], [1, 2, 3]])
SIGNS = np.array([1, -1, -1, 1])
EXAMPLES = np.column_stack([FEATURES, SIGNS])
SPARSE = "+1 1:0.5 3:-1.25\n-1 2:4\n-1\n+1 1:1 2:2 3:3\n"
FRAME = pd.DataFrame(FEATURES, columns=list("abc")).assign(y=SIGNS)
DAYS = pd.to_datetime(["2023-12-28", "2024-01-02", "2024-01-15", "2024-05-01"])


@pytest.fixture
def file(tmp_path):
    def file(content, name="examples"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return file


@pytest.fixture(params=["file", "frame"])
def given(request, file):
    return lambda frame: frame if request.param == "frame" else file(frame.to_csv(index=False))


def played(environment):
    """The features and the target of each round's loss."""
    losses = environment.risk()
    return np.column_stack([losses.features, losses.target]).tolist()


SPARSE_FORMS = {
    "plain": SPARSE,
    "BOM and CRLF": "\ufeff" + SPARSE.replace("\n", " \r\n"),
    "CR": SPARSE.replace("\n", "\r"),
    "comments and blank lines": "#größe, 1:2\n\n" + SPARSE.replace("\n", " # 9:1, x\n \n"),
    "tabs, no last newline": SPARSE.replace(" ", "\t").strip(),
    "from 0": "1 0:0.5 2:-1.25\n-1 1:4\n-1\n1 0:1 1:2 2:3\n",
    "queries": SPARSE.replace("+1 ", "+1 qid:7 "),
    "labels 0 and 1": SPARSE.replace("\n-1", "\n0"),
    "labels 2 and 4": SPARSE.replace("\n-1", "\n2").replace("+1", "4.0"),
}


@pytest.mark.parametrize("form", SPARSE_FORMS)
@pytest.mark.parametrize("name", ["a1a", "a.csv"])
def test_libsvm_forms(file, form, name):
    assert played(oco.Supervised(file(SPARSE_FORMS[form], name), loss="hinge")) == EXAMPLES.tolist()


def test_libsvm_width_and_columns(file):
    wide = oco.Supervised(file(SPARSE), features=5)
    assert wide.data.values.tolist() == np.column_stack([FEATURES, np.zeros((4, 2)), SIGNS]).tolist()
    assert oco.Supervised(file(SPARSE), features=3, columns=[2, 0]).data.values.tolist() == (
        EXAMPLES[:, [2, 0, 3]].tolist()
    )
    assert oco.Supervised(file("1\n" * 200 + "2.5 2:1\n")).data.values[-2:].tolist() == [[0, 0, 1], [0, 1, 2.5]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 2:1 1:1", "index 1 follows 2"),
        ("1 qid:3 2:1 2:1", "index 2 follows 2"),
        ("1 -1:1", "'-1:1' is not an index"),
        ("1 1:0,5", "'1:0,5' is not an index"),
        ("1 1:1 2", "'2' is not an index"),
        ("1 1:1 2:", "'2:' is not an index"),
        ("1 2000000000:1 2:1", "an index is over the limit of 1,000,000"),
        (f"1 {10**30}:1", "an index is over the limit of 1,000,000"),
        ("1,2 1:1", "'1,2' is not a number"),
        ("yes 1:1", "'yes' is not a number"),
        ("1:1 2:1", "'1:1' is not a number"),
        ("1\N{NO-BREAK SPACE}1:1", "it must be a label and index:value pairs"),
        ("1 1:nan", "a value is NaN or infinite"),
        ("inf 1:1", "a value is NaN or infinite"),
    ],
)
@pytest.mark.parametrize(("before", "after"), [("", SPARSE), ("# note\n\n" + SPARSE, SPARSE), (SPARSE, "")])
def test_a_wrong_libsvm_line_is_named(file, line, message, before, after):
    with pytest.raises(oco.InputError, match=f"examples, line {len(before.splitlines()) + 1}: {message}"):
        oco.Supervised(file(f"{before}{line}\n{after}"))


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (oco.Supervised, {"features": 2}, "line 1: it needs 3 features, but `features` is 2"),
        (oco.Supervised, {"target": 0}, "leave `target` out"),
        (oco.Supervised, {"columns": [1, 2, 3]}, "positions count from 0"),
        (oco.Experts, {}, "LIBSVM format; give it as the `data` of Supervised"),
        (oco.Forecasts, {"targets": SIGNS}, "LIBSVM format"),
    ],
)
def test_wrong_uses_of_a_libsvm_file(file, kind, options, message):
    with pytest.raises(oco.InputError, match=message):
        kind(file(SPARSE), **options)


@pytest.mark.parametrize(("index", "features"), [(900_000, None), (1, 900_000)])
def test_a_wide_file_stays_sparse(file, index, features):
    examples = oco.Supervised(file(f"1 {index}:1\n" * 200 + "# the end"), features=features)
    notes = ["skipped comments: 1", "held sparse, with 200 entries"]
    assert examples.data.summary() == {"rows": 200, "features": 900_000, "stored_entries": 200, "notes": notes}


def test_a_file_of_too_many_lines_is_refused(file):
    with pytest.raises(oco.InputError, match="over the limit of 10,000,000 lines"):
        oco.Supervised(file(SPARSE + "1\n" * 10**7))


@pytest.mark.parametrize("content", ["1.5\t09:30\n2.5\t10:45\n", "2024-01-02 9:30,1.5\n2024-01-02 9:45,2.5\n"])
def test_times_of_day_are_not_libsvm_pairs(file, content):
    assert oco.Experts(file(content)).losses.values.tolist() == [[1.5], [2.5]]


def front(**columns):
    return pd.concat([pd.DataFrame(columns), FRAME], axis=1)


TABLES = {
    "plain": (FRAME, {}),
    "target by name": (FRAME[["a", "y", "b", "c"]], {"target": "Y"}),
    "target by position": (FRAME[["y", "a", "b", "c"]], {"target": np.int64(0)}),
    "columns": (FRAME[["c", "b", "a", "y"]].assign(note="x"), {"target": "y", "columns": ["a", 1, "C"]}),
    "positions count dates": (front(date=DAYS), {"target": 4, "columns": [1, 2, 3]}),
    "names of times": (FRAME.set_axis(["day", "year", "month", "time"], axis=1), {}),
    "a target named index": (FRAME.rename(columns={"y": "Index"}), {}),
    "newest first": (front(date=DAYS[::-1]), {}),
    "repeated dates": (front(when=DAYS[[2, 0, 0, 1]]), {}),
    "ids": (front(ID=[9, 8, 7, 6]), {}),
    "pandas' index": (front(**{"Unnamed: 0": [3, 0, 2, 1]}), {}),
    "names of rows": (front(who=["Ann", "Bo", "Cy", "Di"]), {}),
    "words": (FRAME.assign(y=["Yes", "no", " No", "yes"]), {}),
    "words first": (FRAME.assign(y=[">50K", "<=50K", "<=50K", ">50K"]).iloc[:, [3, 0, 1, 2]], {"target": 0}),
    "categories": (FRAME.assign(y=pd.Categorical(list("MBBM"))), {}),
}


@pytest.mark.parametrize("form", TABLES)
def test_tables_keep_their_features_and_their_order(given, form):
    frame, options = TABLES[form]
    assert oco.Supervised(given(frame), **options).data.values.tolist() == EXAMPLES.tolist()


def test_columns_that_would_label_a_market_are_features(given):
    frame = pd.DataFrame({"a": [0.5, 1, 0, 2], "year": [2004, 2003, 2002, 2001], "id": [7, 8, 9, 5], "y": SIGNS})
    for columns in (["a", "year", "id"], ["year", "a"]):
        assert oco.Supervised(given(frame), columns=columns).data.values.tolist() == (
            frame[[*columns, "y"]].to_numpy().tolist()
        )
    for names in (["a", "year", "y"], ["year", "y"]):
        assert oco.Supervised(given(frame[names])).data.values.tolist() == frame[names].to_numpy().tolist()


def test_changed_values_are_noted(file):
    notes = oco.Supervised(file("a,y\n1.5,Yes\n2.5,no\n"), scaling="max").data.summary()["notes"]
    assert notes == ["scaled the features by 'max'", "played the target 'no' as -1 and 'yes' as +1"]


def test_true_is_1_and_false_is_0(given):
    frame = pd.DataFrame({"a": [0.5, 2], "b": [True, False], "y": [False, True]})
    assert oco.Supervised(given(frame)).data.values.tolist() == [[0.5, 1, 0], [2, 0, 1]]


def test_a_frames_index_is_ignored():
    for index in (DAYS[::-1], pd.MultiIndex.from_product([[1, 0], [0, 1]])):
        assert oco.Supervised(FRAME.set_axis(index), target=3).data.values.tolist() == EXAMPLES.tolist()


def test_a_class_named_day_is_not_a_header(file):
    table = oco.Supervised(file("day,1.5\nnight,2\nday,3\n"), target=0).data
    assert table.values.tolist() == [[1.5, -1], [2, 1], [3, -1]]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (front(t=[1, 2, 3, 4]), {}, "column 't' may label the rows or be a feature"),
        (front(id=[7, 7, 8, 8]), {}, "column 'id' may label the rows"),
        (front(when=[20240131, 20240105, 20240105, 20231201]), {}, "column 'when' may label the rows"),
        (front(id=[7, 3, 8, 1]), {"target": 0}, "column 'id', at position 0, numbers the rows"),
        (FRAME.assign(id=[7, 3, 8, 1]), {}, "column 'id', at position 4, numbers the rows"),
        (front(date=["2024-01-02", "2024-01-03", "soon", "2024-01-04"]), {}, "column 'date': 'soon' is not a date"),
        (front(sex=list("MFFM")), {}, "column 'sex': 'M' is not a plain number; `columns`"),
        (FRAME.assign(date=DAYS), {}, "column 'date': .* is a third word; `target`"),
        (FRAME.assign(y=["yes", "no", "no", "maybe"]), {}, "row [35].*'maybe' is a third word"),
        (FRAME.assign(y="yes"), {}, "'yes' is the only word"),
        (FRAME.assign(y=["yes", "no", None, "yes"]), {}, "row [24].*column 'y': the value is missing"),
        (FRAME.assign(y=[1, 0, "yes", "no"]), {}, "'yes' is not a plain number"),
        (FRAME.assign(y=[0, 1, 2, 0]), {"loss": "hinge"}, "two class labels, but the targets are 0, 1, 2"),
        (FRAME.assign(y=[0, 1, 2, 0]), {"loss": oco.grid(["square", "hinge"])}, "two class labels"),
        (FRAME.assign(y=0), {"loss": "logistic"}, "the targets are 0"),
        (FRAME, {"target": "yy"}, "did you mean 'y'"),
        (FRAME, {"target": 4}, "target: 4 is not a position from 0 to 3"),
        (FRAME, {"target": ["y"]}, r"target: \['y'\] is not a position"),
        (FRAME, {"target": oco.grid([0, 1])}, "target takes no axis"),
        (FRAME, {"columns": ["a", "y"]}, "the target, column 'y', is among the `columns`; set `target`"),
        (FRAME, {"features": 5}, "only a LIBSVM file is widened"),
        (FRAME[["y"]], {}, "needs a column of features"),
    ],
)
def test_doubtful_tables_are_refused(given, frame, options, message):
    with pytest.raises(oco.InputError, match=message):
        oco.Supervised(given(frame), **options)


@pytest.mark.parametrize("through_jax", [False, True])
def test_replace_keeps_the_choice_of_columns_and_the_labels(through_jax):
    data = np.column_stack([SIGNS + 3, FEATURES])
    first = oco.Supervised(data, loss="hinge", target=0, columns=[2, 3])
    first = jax.tree.map(lambda x: x, first) if through_jax else first
    assert played(first.replace(order="shuffle")) == EXAMPLES[:, 1:].tolist()
    assert played(first.replace(loss="square")) == data[:, [2, 3, 0]].tolist()
    assert played(first.replace(data=data, columns=[1, 2])) == EXAMPLES[:, [0, 1, 3]].tolist()
    for name, value in {"target": None, "columns": [1, 2], "header": True, "features": 2}.items():
        with pytest.raises(oco.InputError, match=f"to change `{name}`, give the data again"):
            first.replace(**{name: value})


@pytest.mark.parametrize("engine", ["fused", "xla"])
def test_an_axis_of_losses_signs_the_labels_only_to_classify(engine):
    game = oco.Game(oco.Supervised(FRAME.assign(y=SIGNS + 3), loss=oco.grid(["absolute", "hinge"])), oco.Ball(9.0))
    node = oco.sweep(game, oco.Fixed([1, 0.5, 1]), comparator=False, engine=engine)["Fixed"]
    scores = FEATURES @ [1, 0.5, 1]
    expected = [abs(scores - SIGNS - 3).sum(), np.maximum(1 - SIGNS * scores, 0).sum()]
    assert node["loss"].isel(seed=0, round=-1).values.tolist() == expected


def test_hypotheses_count_mistakes_on_a_libsvm_file(file):
    stumps = oco.Hypotheses(file(SPARSE_FORMS["labels 2 and 4"]))
    wrong = (FEATURES > 0) != (SIGNS > 0)[:, None]
    np.testing.assert_array_equal(stumps.risk().slope, np.column_stack([wrong, ~wrong]))


def test_traced_examples():
    @jax.jit
    @jax.value_and_grad
    def total(data):
        losses = oco.Supervised(data, loss="hinge", target=0, columns=[3, 1]).risk()
        return (losses.target @ losses.features).sum()

    value, gradient = total(np.column_stack([SIGNS + 3, FEATURES]))
    assert value == (SIGNS @ FEATURES[:, [2, 0]]).sum()
    np.testing.assert_array_equal(gradient, np.outer(SIGNS, [0, 1, 0, 1]))
    assert jnp.isnan(total(np.column_stack([[1, 2, 3, 1], FEATURES]))[0])


TARGETS = np.array([0.0, 2, 5, 3])
MIXED = np.column_stack([FEATURES, TARGETS]).tolist()
FORECASTS, SERIES = FRAME.drop(columns="y").set_axis(DAYS), pd.Series(TARGETS, DAYS, name="time")


def saved(save, *arguments):
    save(content := io.BytesIO(), *arguments)
    return content.getvalue()


@pytest.mark.parametrize(
    "targets",
    [TARGETS, TARGETS[:, None], list(TARGETS), (0, 2, 5, 3), SERIES, SERIES[::-1], SERIES.reset_index(drop=True)],
)
def test_targets_in_python(targets):
    assert played(oco.Forecasts(FORECASTS, targets)) == MIXED


TARGET_FILES = {
    "bare.csv": "0\n2\n5\n3\n",
    "floats.csv": "0\n2.0\n5.0\n3.0\n",
    "named.csv": '"year"\n0\n2\n5\n3\n',
    "pandas.csv": pd.Series(TARGETS).to_csv(),
    "pandas without index.csv": pd.Series(TARGETS).to_csv(index=False),
    "dated.csv": SERIES.rename("load")[::-1].to_csv(date_format="%d/%m/%Y"),
    "vector.npy": saved(np.save, TARGETS),
    "row.mat": saved(scipy.io.savemat, {"y": TARGETS}),
}


@pytest.mark.parametrize("name", TARGET_FILES)
def test_targets_in_files(file, name):
    mix = oco.Forecasts(file(FORECASTS.to_csv()), file(TARGET_FILES[name], name))
    assert played(mix) == played(mix.replace(loss="absolute")) == MIXED


@pytest.mark.parametrize(
    ("forecasts", "targets", "message"),
    [
        (FORECASTS, TARGETS[1:], "4 rows of forecasts, but 3 targets"),
        (FORECASTS, FRAME, "one column, .* has the columns 'a', 'b', 'c'"),
        (FORECASTS, 1.0, r"its shape is \(\)"),
        (FORECASTS, [0, np.nan, 1, 2], r"row 1 \(from 0\).* missing"),
        (FORECASTS, SERIES.rename({DAYS[2]: pd.Timestamp("2024-01-16")}), "'2024-01-16' is paired with 2024-01-15"),
        (FORECASTS[::-1], TARGETS, "from new to old"),
    ],
)
def test_targets_that_do_not_fit(forecasts, targets, message):
    with pytest.raises(oco.InputError, match=message):
        oco.Forecasts(forecasts, targets)


def test_forecasts_classify_and_take_traced_targets():
    mix = oco.Forecasts(FEATURES, SIGNS > 0, loss="logistic")
    assert played(mix) == EXAMPLES.tolist()
    assert [row[-1] for row in played(mix.replace(loss="square"))] == [1, 0, 0, 1]
    for wrap in (list, lambda x: x):
        gradient = jax.grad(lambda y, wrap=wrap: oco.Forecasts(FEATURES, wrap(y)).loss_in(3)(jnp.ones(3)))(TARGETS)
        assert gradient.tolist() == [0, 0, 0, 3 - 6]


def test_a1a_is_padded_to_its_published_width(real_data):
    named, plain = (oco.Supervised(x).data.values for x in ("dataset:a1a", real_data / "libsvm/a1a"))
    np.testing.assert_array_equal(named, np.insert(plain, [119] * 4, 0, axis=1))
