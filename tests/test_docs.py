"""The examples in the docs run, and every shipped config loads."""

import re
from pathlib import Path

import pytest

import oco_jax as oco
from oco_jax import config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
pytestmark = pytest.mark.usefixtures("unoptimised")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {"__name__": "__main__"})


def test_configs_in_the_docs_load(tmp_path):
    examples = [text for page in PAGES for text in blocks(page, "toml") if "[environment]" in text]
    assert examples
    for text in examples:
        (tmp_path / "example.toml").write_text(text, "utf-8")
        assert config.load(tmp_path / "example.toml").experiment.plans


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.toml")), ids=lambda path: path.stem)
def test_a_shipped_config_loads_and_is_in_the_docs(path, request):
    if "dataset:" in path.read_text():
        request.getfixturevalue("real_data")
    assert config.load(path).experiment.plans
    assert any(f"configs/{path.name}" in page.read_text("utf-8") for page in PAGES)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([\w./-]+)[)#]", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_reference_lists_every_public_name_once():
    modules = {"plot": oco.plot, "random": oco.random}
    public = [name for name in oco.__all__ if name not in modules]
    public += [f"{prefix}.{name}" for prefix, module in modules.items() for name in module.__all__]
    reference = "".join(page.read_text("utf-8") for page in PAGES if page.parent.name == "reference")
    assert sorted(re.findall(r"^::: oco_jax\.(\S+)", reference, re.MULTILINE)) == sorted(public)


def test_ci_runs_the_readmes_test_command():
    assert blocks(ROOT / "README.md", "sh")[1] in (ROOT / ".ci" / "run").read_text()
