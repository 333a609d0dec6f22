import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import xarray as xr
from typer.testing import CliRunner

import oco_jax as oco
from oco_jax.cli import app
from oco_jax.engine import engines
from oco_jax.report.figure import Figure

pytestmark = pytest.mark.usefixtures("unoptimised")

CONFIG = """\
horizon = 20
seeds = 3

[environment]
kind = "Rademacher"
dim = 2

[domain]
kind = "Ball"
radius = 1.0

[[learners]]
kind = "OGD"
"""
MARKET = '[environment]\nkind = "Market"\nrelatives = "{}"\n[[learners]]\nkind = "Hedge"\n'
MODULE = """\
import oco_jax as oco

class Descent(oco.Learner):
    rate: float = 1.0

    def init(self, now):
        return now.domain.center(now.dim)

    def update(self, x, now, gradient):
        return now.domain.project(x - self.rate * gradient)
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def compiles(monkeypatch):
    """A list that grows whenever XLA compiles or a fused kernel is asked for."""
    seen, kernel = [], engines._fused_kernel

    def listen(event, *_, **__):
        seen.extend(["xla"] * event.endswith("backend_compile_duration"))

    monkeypatch.setattr(engines, "_fused_kernel", lambda *arguments: seen.append("fused") or kernel(*arguments))
    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)


def oco_command(*arguments):
    return CliRunner().invoke(app, arguments, env={"COLUMNS": "200"}, catch_exceptions=False)


def run(config, *options, path="config.toml"):
    Path(path).write_bytes(config.encode() if isinstance(config, str) else config)
    return oco_command("run", path, "--out", "out", *options)


def stored():
    with xr.open_datatree("out/result.nc") as result:
        return result.load()


def assert_refused(outcome, message):
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert re.fullmatch(f"error: .*{message}.*\n", outcome.stderr), outcome.stderr


@pytest.mark.parametrize("engine", ["fused", "xla"])
def test_run_stores_what_sweep_gives(compiles, engine):
    outcome = run(CONFIG.replace("dim = 2", "dim = 13"), "--engine", engine, "--device", "cpu")
    assert outcome.exit_code == 0
    assert engine in compiles  # so the tests that expect none can fail
    expected = oco.sweep(oco.Game(oco.Rademacher(13)), oco.OGD(), 20, 3, engine=engine, device="cpu")["OGD"]
    xr.testing.assert_equal(stored()["OGD"].dataset, expected.dataset)
    assert stored()["OGD"].attrs["engine"] == engine
    assert f"{float(expected['regret'].isel(round=-1).mean()):.1f} +/- " in outcome.stdout
    assert Path("out/regret.pdf").read_bytes().startswith(b"%PDF")


MISTAKES = [
    (CONFIG.replace("radius", "raduis"), r"\[domain\]: unknown key 'raduis'; did you mean 'radius'"),
    (CONFIG.replace("seeds", "Seeds"), "did you mean 'seeds'"),
    (CONFIG.replace("1.0", "-1.0"), "radius must be .*, not -1"),
    (CONFIG.replace("1.0", "{ grid = [1, -2] }"), "radius must be .*, not -2"),
    (CONFIG.replace("OGD", "Hedge"), "Hedge plays on a Simplex or on Paths, not on a Ball"),
    (CONFIG + '[[learners]]\nkind = "Hedge"', "Hedge plays on a Simplex"),
    (CONFIG + '[[learners]]\nkind = "OGD"', "two learners have the label 'OGD'"),
    (CONFIG.replace("OGD", "ODG"), "learner 1: unknown kind 'ODG'"),
    (CONFIG.replace('"Ball"', '"OGD"'), r"\[domain\]: unknown kind 'OGD'"),
    (CONFIG.replace('kind = "OGD"', ""), "learner 1: .*`kind`"),
    (CONFIG.replace("[[learners]]", "[learners]"), r"headed \[\[learners\]\]"),
    (CONFIG.replace("dim = 2", ""), "`dim` is missing"),
    (CONFIG.replace("horizon = 20", ""), "horizon is missing"),
    (CONFIG.replace("20", '"20"'), "horizon must be .*, not '20'"),
    (CONFIG.replace("20", "20,000"), "not valid TOML.*line 1.*`horizon = 20,000`"),
    (CONFIG.replace("dim = 2", "dim = 2.5"), "dim must be .*, not 2.5"),
    (CONFIG.encode("utf-16"), "not UTF-8"),
    ("precision = { grid = ['float32', 'float64'] }\n" + CONFIG, "precision must be"),
    ("engine = 'xla'\n" + CONFIG, "pass --engine"),
    (CONFIG + "seeds = 3", "`seeds` belongs at the top"),
    (CONFIG + "label = 3", "label must be"),
    (CONFIG + "step_size = '0.1'", "step_size must be a number"),
    (CONFIG + "step_size = [0.1, 1]", "written as a grid"),
    (CONFIG + "step_size = { grid = [] }", "step_size: grid needs"),
    (CONFIG + "step_size = { grid = 1 }", "step_size: an axis is one of"),
    (CONFIG + "step_size = { geomspace = [0, 1, 3] }", "step_size: geomspace needs ends above 0"),
    (CONFIG + "step_size = { linspace = [0, 1] }", r"takes \[low, high, count\]"),
    (CONFIG + "step_size = { logspace = [0, 1, 3] }", "write . geomspace"),
    (CONFIG.replace("1.0", "{grid=[1], name='k'}") + "step_size = {grid=[1, 2], name='k'}", "lengths differ"),
    (CONFIG.replace("OGD", "absent:Descent"), "cannot import 'absent'"),
    (CONFIG.replace("OGD", "./mine.py:Descent"), "not the name of a module"),
    (CONFIG.replace("OGD", "json:JSONDecoder"), "json has no Learner named 'JSONDecoder'"),
    (CONFIG.replace("OGD", "oco_jax:Learner"), "lacks the methods"),
    (MARKET.format("absent.csv"), "cannot read absent.csv: No such file"),
    (MARKET.format("."), "it is not a file"),
    (MARKET.format(r"data\table.csv"), "write / between folders"),
    (MARKET.format(r"C:\Users\table.csv"), "write / between folders"),
    (MARKET.format("nan.csv"), "nan.csv, row 3, column 'b': the value is missing"),
    ("horizon = 3\n" + MARKET.format("good.csv"), "the data has 2 rounds"),
]


@pytest.mark.parametrize(("config", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_a_mistake_gives_one_message_before_any_compile(compiles, config, message):
    Path("good.csv").write_text("a,b\n1.1,0.9\n1.0,1.2\n")
    Path("nan.csv").write_text("a,b\n1.1,0.9\n1.0,NaN\n")
    assert_refused(run(config), message)
    assert not compiles
    assert not Path("out").exists()


def test_a_missing_config():
    assert_refused(oco_command("run", "absent.toml", "--out", "out"), "cannot read absent.toml")


def test_a_missing_gpu(compiles):
    if jax.default_backend() == "gpu":
        pytest.skip("needs a machine without a GPU")
    assert_refused(run(CONFIG, "--device", "gpu"), "device is 'gpu', but JAX finds none")
    assert not compiles
    assert not Path("out").exists()


def test_an_unwritable_folder(compiles):
    Path("out").write_text("a file stands in the way, which stops even root")
    assert_refused(run(CONFIG), "cannot write to the folder out")
    assert not compiles


def test_only_the_same_experiment_replaces_a_result(compiles):
    assert run(CONFIG).exit_code == run("# again\n" + CONFIG).exit_code == 0
    before, other = Path("out/result.nc").read_bytes(), CONFIG.replace("seeds = 3", "seeds = 2")
    compiles.clear()
    assert_refused(run(other), "different experiment.*--overwrite")
    assert not compiles
    assert Path("out/result.nc").read_bytes() == before
    assert run(other, "--overwrite").exit_code == 0
    assert stored()["OGD"].sizes["seed"] == 2


def test_a_foreign_file_is_not_replaced():
    Path("out").mkdir()
    Path("out/result.nc").write_text("not ours")
    assert_refused(run(CONFIG), "--overwrite")


def test_a_users_learner_beside_the_config():
    Path("study").mkdir()
    Path("study/my_module.py").write_text(MODULE)
    own = '[[learners]]\nkind = "my_module:Descent"\nrate = 0.25'
    assert run(f"{CONFIG}schedule = 'constant'\nstep_size = 0.25\n{own}", path="study/a.toml").exit_code == 0
    np.testing.assert_allclose(stored()["Descent"]["loss"], stored()["OGD"]["loss"], atol=1e-12)


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("on_import", MODULE + "1 / 0", "on_import.py, line 11: ZeroDivisionError"),
        ("in_update", MODULE.replace("self.rate", "rate"), "in_update.py, line 10: NameError"),
        ("in_syntax", MODULE + "def", "in_syntax.py, line 11"),
    ],
    ids=["import", "update", "syntax"],
)
def test_a_fault_in_a_users_module_names_its_line(name, code, message):
    Path(f"{name}.py").write_text(code)
    assert_refused(run(CONFIG.replace("OGD", f"{name}:Descent")), message)


def test_any_label_survives(monkeypatch):
    labels = ["a/b", "_x", "$x$ [red] 5%", "$\\nonsense$", "round", "η = ½, naïve", ":smile:", "."]
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda figure, path: figures.append(figure) or save(figure, path))
    learners = "".join(f"[[learners]]\nkind = 'OGD'\nlabel = '{label}'\n" for label in labels)
    outcome = run(CONFIG.partition("[[")[0] + learners)
    assert outcome.exit_code == 0
    assert [node.attrs["label"] for node in stored().children.values()] == labels
    assert set(labels) <= {line.strip().split("  ")[0] for line in outcome.stdout.splitlines()}
    legends = [*figures[0].legends, *filter(None, (axes.get_legend() for axes in figures[0].axes))]
    assert set(labels) <= {text.get_text() for legend in legends for text in legend.get_texts()}


def test_list():
    everything, one = oco_command("list").stdout, oco_command("list", "hedge").stdout
    assert all(f"  {name}(" in everything for name in ("OGD", "Hedge", "Market", "Rademacher", "Ball", "Simplex"))
    assert all(f"  {name}(" in everything for name in ("LastGradient", "BoundedMarket"))
    assert "Domains:   Simplex or Paths\n      Bound:     s sqrt(t ln n) by default\n" in everything
    assert "Feedback: gradient." in one
    assert one.startswith("Hedge(step_size=None, schedule='sqrt')")
    assert "Freund and Schapire" in one
    assert_refused(oco_command("list", "Hegde"), "did you mean 'Hedge'")


def test_help_imports_no_jax():
    command = [sys.executable, "-X", "importtime", "-c", "from oco_jax.cli import app; app(['--help'])"]
    outcome = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in outcome.stderr.splitlines()}
    assert "run" in outcome.stdout
    assert "typer" in imported
    assert not imported & {"jax", "numpy", "pandas"}
