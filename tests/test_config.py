import json
import sys
from pathlib import Path

import pytest

import oco_jax as oco
from oco_jax.config import load
from oco_jax.engine.sweep import Sweep

CONFIG = """\
horizon = 100
seeds = [3, 5]
precision = "float32"
checkpoints = [10, 50]

[environment]
kind = "Rademacher"
dim = { grid = [2, 3] }

[domain]
kind = "Ball"
radius = { linspace = [1, 2, 3], name = "scale" }

[competitors]
kind = "L1Ball"

[constants]
gradient_bound = 4

[[learners]]
kind = "OGD"
step_size = { geomspace = [0.01, 1, 3], name = "scale" }

[[learners]]
kind = "OGD"
label = "fixed"
schedule = "constant"
"""
EXPERTS = '[environment]\nkind = "Experts"\nlosses = {}\n[[learners]]\nkind = "Hedge"\n'
OWN = 'horizon = 5\n[environment]\nkind = "Rademacher"\ndim = 2\n[[learners]]\nkind = "{}:Still"\n'
MODULE = """
import oco_jax as oco

class Still(oco.Learner):
    def init(self, now):
        return now.domain.center(now.dim)

    def update(self, x, now, gradient):
        return x
"""


def described(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return json.loads(load(path).experiment.attributes["config"])


@pytest.mark.parametrize(
    "text",
    [CONFIG, "\ufeff" + CONFIG.replace("\n", "\r\n"), CONFIG.replace("100", "1e2").replace('"OGD"', "'ogd'")],
    ids=["clean", "from Windows", "typed loosely"],
)
def test_a_config_means_what_the_python_does(tmp_path, text):
    domain = oco.Ball(oco.linspace(1, 2, 3, "scale"))
    game = oco.Game(oco.Rademacher(oco.grid([2, 3])), domain, oco.L1Ball(), constants=oco.Constants(gradient_bound=4))
    learners = {"OGD": oco.OGD(step_size=oco.geomspace(0.01, 1, 3, "scale")), "fixed": oco.OGD(schedule="constant")}
    expected = Sweep(game, learners, 100, [3, 5], "float32", [10, 50]).attributes["config"]
    assert described(tmp_path / "a.toml", text) == json.loads(expected)


def mistakes_in(path, text):
    with pytest.raises(oco.InputError) as caught:
        described(path, text)
    assert str(caught.value).count("\n") == len(caught.value.args) * (len(caught.value.args) > 1)
    return [mistake.removeprefix(f"{path}: ") for mistake in caught.value.args]


def test_all_mistakes_come_in_one_message(tmp_path):
    text = """
        Seeds = 3
        precision = "double"
        checkpoints = 0
        measures = ["welth", { kind = "DynamicRegret", period = 0 }]
        environment = { kind = "UniformLosses", dims = 2, low = "x", high = { grid = [] } }
        domain = { Kind = "Ball" }
        learners = [{ kind = "ODG" }, { kind = "OGD", step_size = -1, schedule = "fast" }, { kind = "OGD" }]
        figures = [{ kind = "LogLog", file = "a.doc", width = 0, titel = "a" }, { kind = "regrets" }]
        tune = { budjet = 1 }
    """
    expected = [
        "unknown key 'Seeds'; did you mean 'seeds'?",
        "measures: DynamicRegret: period must be",
        "[environment]: unknown key 'dims'; did you mean 'dim'?",
        "[environment]: high: grid needs",
        "[environment]: UniformLosses: low must be a number",
        "[domain]: unknown key 'Kind'; did you mean 'kind'?",
        "learner 1: unknown kind 'ODG'; did you mean 'OGD'?",
        "learner 2: OGD: step_size must be at least 0",
        "learner 2: OGD: schedule must be",
        "figure 1: a.doc must end in",
        "figure 1: unknown key 'titel'; did you mean 'title'?",
        "figure 1: width must be",
        "figure 2: unknown kind of figure 'regrets'; did you mean 'regret'?",
        "[tune]: unknown key 'budjet'; did you mean 'budget'?",
        "precision must be",
        "checkpoints must be",
        "unknown measure 'welth'; did you mean 'wealth'?",
    ]
    found = mistakes_in(tmp_path / "a.toml", text)
    assert [mistake[: len(start)] for mistake, start in zip(found, expected, strict=True)] == expected


@pytest.mark.parametrize(
    ("start", "count"), [("horizon = 9", 2), ("horizn = 9", 3), ("horizon = 9.5\ncheckpoints = [9]", 3)]
)
def test_each_learner_that_does_not_fit_is_named(tmp_path, start, count):
    learners = 'learners = [{ kind = "Hedge" }, { kind = "OGD" }, { kind = "VAW" }]'
    found = mistakes_in(tmp_path / "a.toml", f'{start}\nenvironment = {{ kind = "Rademacher", dim = 2 }}\n{learners}')
    assert len(found) == count
    assert [mistake.split()[0] for mistake in found[-2:]] == ["Hedge", "VAW"]


def test_a_misspelt_table_causes_no_false_mistake(tmp_path):
    text = OWN.replace("{}:Still", "Hedge") + '[domian]\nkind = "Simplex"'
    assert mistakes_in(tmp_path / "a.toml", text) == ["unknown key 'domian'; did you mean 'domain'?"]


def test_text_from_a_word_processor_gets_a_hint(tmp_path):
    assert "retype its curly quotes" in mistakes_in(tmp_path / "a.toml", "precision = \u201cfloat32\u201d")[0]


def test_a_flood_of_mistakes_is_cut_short(tmp_path):
    with pytest.raises(oco.InputError, match=r"^at least 50 mistakes") as caught:
        described(tmp_path / "a.toml", "".join(f"key{n} = 1\n" for n in range(5000)))
    assert str(caught.value).count("\n") == 50


def test_the_horizon_takes_an_axis(tmp_path):
    text = CONFIG.replace("horizon = 100", "horizon = { grid = [50, 100] }")
    assert described(tmp_path / "a.toml", text)["horizon"] == {"grid": [50, 100]}


def test_paths_are_relative_to_the_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("losses.csv").write_text("0.5,1\n")
    Path("study").mkdir()
    Path("study/losses.csv").write_text("0.5,1\n1,0\n1,1\n")
    assert described(Path("study/a.toml"), EXPERTS.format('"losses.csv"'))["horizon"] == 3
    assert described(Path("study/a.toml"), EXPERTS.format('"../losses.csv"'))["horizon"] == 1


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "losses.csv").write_text("0.5,1\n1,0\n")
    assert described(tmp_path / "study/a.toml", EXPERTS.format('"~/losses.csv"'))["horizon"] == 2


def test_data_may_stand_in_the_config(tmp_path):
    assert described(tmp_path / "a.toml", EXPERTS.format("[[0, 1, 0.5]]"))["environment"]["losses"]["shape"] == [1, 3]


def test_a_module_beside_the_config_leaves_the_path_alone(tmp_path):
    (tmp_path / "beside.py").write_text(MODULE)
    before = list(sys.path)
    assert described(tmp_path / "a.toml", OWN.format("beside"))["learners"][0]["kind"] == "beside:Still"
    assert sys.path == before


def test_a_module_hidden_by_a_loaded_one_is_refused(tmp_path):
    (tmp_path / "json.py").write_text(MODULE)
    with pytest.raises(oco.InputError, match="another module named 'json' is already loaded"):
        described(tmp_path / "a.toml", OWN.format("json"))


def test_a_config_picks_columns(tmp_path):
    (tmp_path / "losses.csv").write_text("a,b,c\n0.5,0.25,1\n")
    game = '[environment]\nkind = "Experts"\nlosses = "losses.csv"\ncolumns = [2, 0]\n'
    (tmp_path / "study.toml").write_text(game + '[[learners]]\nkind = "Hedge"')
    [table] = load(tmp_path / "study.toml").experiment.tables["Hedge"]
    assert table.one(0).game.environment.losses.values.tolist() == [[1, 0.5]]
