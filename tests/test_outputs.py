"""A config's figures and tables, the commands on a stored result, and `oco verify`."""

import json
import shutil
from pathlib import Path

import h5py
import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

import oco_jax as oco
from oco_jax.cli import app
from oco_jax.config.verifying import _compared

pytestmark = pytest.mark.usefixtures("unoptimised")

CONFIG = """
seeds = 6
measures = ["average_regret", { kind = "SwitchingRegret", switches = 1 }]

[environment]
kind = "Experts"
losses = "losses.csv"
order = "shuffle"

[[learners]]
kind = "Hedge"
step_size = { grid = [0.1, 3] }

[[learners]]
kind = "Fixed"
"""
OUTPUTS = """
[[figures]]
kind = "final"
variable = "switching_regret"
file = ["final.pdf", "final.csv"]

[[tables]]
file = "table.tex"
"""


def oco_(*words, typed=None):
    return CliRunner().invoke(app, list(map(str, words)), input=typed)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "losses.csv").write_text("a,b\n" + "0.5,0.25\n0.75,0.5\n0.125,1\n1,0\n" * 5)
    (folder / "study.toml").write_text(CONFIG + OUTPUTS)
    outcome = oco_("run", folder / "study.toml", "--out", folder / "out")
    assert outcome.exit_code == 0, outcome.output
    return folder


@pytest.fixture
def study(finished, tmp_path, monkeypatch):
    """A copy in another place."""
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "moved"))


def test_a_config_gives_the_same_files_again(study):
    assert oco_("run", "study.toml", "--out", "again").exit_code == 0
    names = {path.name for path in Path("again").iterdir()} - {"result.nc", "work"}
    assert names == {"regret.pdf", "final.pdf", "final.csv", "table.tex"}
    assert all(Path("again", name).read_bytes() == Path("out", name).read_bytes() for name in names)


def test_commands_on_a_stored_result(study):
    assert (
        oco_(
            "plot", "out", "--kind", "average", "--out", "a.csv", "--learners", '["Fixed"]', "--bounds=false"
        ).exit_code
        == 0
    )
    with xr.open_datatree("out/result.nc") as result:
        assert list(pd.read_csv("a.csv")["y"]) == pytest.approx(result["Fixed"]["average_regret"].mean("seed").values)
        assert oco_("table", "out", "--format", "markdown", "--level", "0.9").stdout == oco.table(
            result, level=0.9
        ).text("markdown")
    assert "Hedge" in oco_("table", "out/result.nc").stdout
    assert oco_("report", "out").exit_code == 0
    assert "Hedge" in Path("out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["plot", "out", "--kind", "loglgo"], "did you mean 'loglog'"),
        (["plot", "out", "--xscal", "log"], "did you mean 'xscale'"),
        (["plot", "out", "--xscale"], "--name value"),
        (["plot", "out", "--out", "a.doc"], "must end in one of .pdf"),
        (["plot", "out", "--kind", "wealth"], "market"),
        (["table", "nowhere"], "there is no result"),
        (["report", "study.toml"], "cannot read study.toml as a result"),
    ],
)
def test_a_mistaken_command_gets_one_message(study, words, message):
    outcome = oco_(*words)
    assert (outcome.exit_code, message in outcome.stderr) == (2, True), outcome.output


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('[[figures]]\nfile = "../up.pdf"', "figure 1: file must be a name within the output folder"),
        ("[[tables]]\n[[tables]]", "two figures or tables would be written to table.tex"),
        ('[[figures]]\nxscale = "logarithmic"', "figure 1: xscale must be"),
        ("[figures]", "headed [[figures]]"),
        ("[tune]\nbudgett = 3", "did you mean 'budget'"),
    ],
)
def test_mistaken_outputs_are_refused_before_the_run(study, more, message):
    Path("bad.toml").write_text(CONFIG + more)
    assert message in oco_("run", "bad.toml", "--out", "new").stderr
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("factor", "code", "verdict"), [(1, 0, "identical"), (1 + 1e-12, 0, "within tolerance"), (1.001, 1, "different")]
)
def test_verify_finds_changed_numbers_and_versions(study, factor, code, verdict):
    with h5py.File("out/result.nc", "r+") as file:
        file["Hedge/regret"][-1, 0, -1] *= factor
        file.attrs["versions"] = json.dumps(json.loads(file.attrs["versions"]) | {"jax": "0.1"})
    outcome = oco_("verify", "out", "--seeds", "2")
    assert outcome.exit_code == code
    assert f"Hedge, on 2 of 6 seeds: {verdict}" in outcome.stdout
    assert "Fixed, on 2 of 6 seeds: identical" in outcome.stdout
    assert outcome.stdout.startswith("jax was 0.1, and is now")
    assert outcome.stdout.endswith(f"Verdict: {verdict}\n")


def test_verify_checks_the_datas_values(study):
    data = Path("losses.csv")
    data.write_text(data.read_text().replace(",", ";"))
    assert oco_("verify", "out").exit_code == 0
    data.write_text(data.read_text().replace("0.75", "0.76"))
    outcome = oco_("verify", "out")
    assert (outcome.exit_code, outcome.stdout) == (
        1,
        "the data in `losses` has changed: losses.csv\nVerdict: different\n",
    )


def test_verify_misses_no_seed_that_was_left_out(study):
    with xr.open_datatree("out/result.nc") as result:
        result.isel(seed=[0, 2]).to_netcdf("out/best.nc", engine="h5netcdf")
    assert oco_("verify", "out/best.nc").stdout.endswith("its config names\nVerdict: different\n")


def test_replacing_a_result_names_the_files_left_over(study):
    Path("study.toml").write_text(CONFIG.replace("seeds = 6", "seeds = 5"))
    assert (
        "replaced: final.csv, final.pdf, table.tex" in oco_("run", "study.toml", "--out", "out", "--overwrite").stderr
    )


def test_verify_asks_before_it_imports(study):
    Path("not_asked_for.py").write_text("open('imported', 'w').close()")
    with h5py.File("out/result.nc", "r+") as file:
        file.attrs["source"] = CONFIG.replace('"Fixed"', '"not_asked_for:Mine"')
    assert "runs the code of 'not_asked_for'" in oco_("verify", "out", typed="n\n").output
    assert not Path("imported").exists()
    oco_("verify", "out", "--trust")
    assert Path("imported").exists()


def test_a_tuned_config_and_a_result_from_python_verify(study):
    Path("tuned.toml").write_text(CONFIG.replace('"shuffle"', '"bootstrap"') + "[tune]\ntuning_seeds = 6")
    assert "tuned on 6 other seeds" in oco_("run", "tuned.toml", "--out", "tuned").stdout.lower()
    oco.sweep(oco.Game(oco.Rademacher(2)), oco.OGD(oco.grid([1, 2])), 20, 3).to_netcdf("python.nc", engine="h5netcdf")
    Path("tuned.toml").write_text(CONFIG.replace('"shuffle"', '"file"') + "[tune]\nhindsight = true")
    assert oco_("run", "tuned.toml", "--out", "hindsight").exit_code == oco_("report", "hindsight").exit_code == 0
    for result in ("tuned", "python.nc"):
        assert oco_("verify", result, "--seeds", "2").stdout.endswith("Verdict: identical\n")


@pytest.mark.parametrize(("change", "verdict"), [(3e-16, "within tolerance"), (1e-6, "different")])
def test_a_loss_that_is_only_rounding_is_judged_by_the_size_of_the_regret(change, verdict):
    old = xr.Dataset({"loss": ("round", [0, 1e-16]), "regret": ("round", [1, 1.4])}, {"round": [1, 2]})
    assert _compared(old, old.assign(loss=old["loss"] + change), 1e-9)[0] == verdict
