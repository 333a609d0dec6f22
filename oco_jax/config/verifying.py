"""Running a stored result's config again, and saying how the two results compare."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import xarray as xr

from oco_jax.config.study import parsed, study
from oco_jax.engine.result import FINAL
from oco_jax.engine.work.means import Means
from oco_jax.errors import InputError

Verdict = Literal["identical", "within tolerance", "different"]
VERDICTS: tuple[Verdict, ...] = ("identical", "within tolerance", "different")
TOLERANCES = {"float64": 1e-9, "float32": 1e-4}  # of a curve's largest value; loss and regret add each other's


class Finding(NamedTuple):
    verdict: Verdict
    text: str


def stored_config(result: xr.DataTree) -> dict[str, Any]:
    """The config that `oco run` read, or else the record of a sweep that was started from Python."""
    if "source" in result.attrs:
        return parsed(result.attrs["source"])
    if json.loads(result.attrs["data_checksums"]):
        raise InputError("this result comes from Python and holds only checksums of its data, so it cannot run again")
    config = json.loads(result.attrs["config"])
    del config["constants"]["kind"]  # a config's table has none
    return {key: value for key, value in config.items() if value is not None}


def modules_named(config: Any) -> set[str]:
    """The modules that running a config would import."""
    if isinstance(config, list):
        return set().union(*map(modules_named, config))
    if not isinstance(config, dict):
        return set()
    module, colon, _ = str(config.get("kind", "")).partition(":")
    return modules_named(list(config.values())) | ({module} if colon else set())


def findings(stored: xr.DataTree, folder: Path, sample: int | None, progress: bool = False) -> Iterator[Finding]:
    """What has changed. With a `sample`, only that many seeds are run, spread evenly."""
    config, nodes = stored_config(stored), list(stored.children.values())
    seeds = nodes[0].dataset["seed"].values
    chosen = seeds[np.unique(np.linspace(0, len(seeds) - 1, min(sample or len(seeds), len(seeds))).round().astype(int))]
    try:
        # A result that went on from a shorter horizon has that one's checkpoints too.
        rounds = json.loads(stored.attrs["config"])["checkpoints"]
        experiment = study(config | {"seeds": chosen.tolist(), "checkpoints": rounds}, folder).experiment
    except InputError as error:
        raise InputError(f"{error}{'; --inputs says where the files are now' * ('cannot ' in str(error))}") from None
    asked, labels = config.get("seeds", 1), [node.attrs["label"] for node in nodes]
    asked = asked if isinstance(asked, list) else np.arange(asked)
    if sorted(labels) != sorted(experiment.plans) or not all(np.array_equal(x["seed"], asked) for x in nodes):
        yield Finding("different", "the result does not have the learners and seeds that its config names")
        return
    yield from _changes(stored.attrs, experiment.attributes, "versions", "identical")
    if changed := list(_changes(stored.attrs, experiment.attributes, "data_checksums", "different")):
        yield from changed
        return
    if stored.attrs["code_sha256"] != experiment.attributes["code_sha256"]:
        yield Finding("identical", "the trace of your own code has changed, by an edit or with JAX's version")
    engine: Any = "xla" if all(node.attrs["engine"] == "xla" for node in nodes) else "auto"
    again = experiment.run(Means(engine, progress=progress))
    # Wall time never repeats, and a pooled competitor depends on all the seeds.
    skipped = {"seconds", f"{FINAL}seconds", *["pseudo_regret"] * (len(chosen) < len(seeds))}
    for name, node in stored.children.items():
        old = node.to_dataset().sel(seed=chosen).drop_vars(skipped, errors="ignore")
        old = old.drop_dims("statistic", errors="ignore") if len(chosen) < len(seeds) else old
        verdict, text = _compared(old, again[name].to_dataset(), TOLERANCES[config.get("precision", "float64")])
        yield Finding(verdict, f"{node.attrs['label']}, on {len(chosen)} of {len(seeds)} seeds: {verdict}{text}")


def _changes(old: Any, new: Any, attribute: str, verdict: Verdict) -> Iterator[Finding]:
    before, after = (json.loads(attributes[attribute]) for attributes in (old, new))
    for name in dict.fromkeys([*before, *after]):
        was, now = before.get(name), after.get(name)
        if attribute == "versions" and was != now:
            yield Finding(verdict, f"{name} was {was}, and is now {now}")
        elif attribute != "versions" and _of_values(was) != _of_values(now):
            yield Finding(verdict, f"the data in `{name}` has changed: {(was or now).get('file', 'an array')}")


def _of_values(checksums: Any) -> Any:
    """A file that was only saved again still holds the same data."""
    return checksums and {key: value for key, value in checksums.items() if not key.startswith(("file", "read"))}


def _compared(old: xr.Dataset, new: xr.Dataset, tolerance: float) -> tuple[Verdict, str]:
    worst: tuple[int, float, str] = (0, 0.0, "")
    for name, was in old.variables.items():
        now = new.variables.get(name)
        if now is None or now.shape != was.shape:
            return "different", f", as {name} is missing or has another shape"
        if was.equals(now):
            continue
        if was.dtype.kind != "f" or name in old.coords or not was.isnull().equals(now.isnull()):
            return "different", f", in {name}"
        change = abs(was - now).where(was != now, 0).fillna(0)
        close = (change <= _allowed(str(name), old, new, tolerance).fillna(0)).all()
        worst = max(worst, (1 if close else 2, float(change.max()), str(name)))
    return VERDICTS[worst[0]], f", by up to {worst[1]:.2g} in {worst[2]}" * (worst[0] > 0)


def _allowed(name: str, old: xr.Dataset, new: xr.Dataset, tolerance: float) -> xr.Variable:
    def largest(name: str) -> xr.DataArray:
        return abs(old[name]).max({"round", "statistic"}.intersection(old[name].dims))

    prefix = FINAL * name.startswith(FINAL)
    if name == f"{prefix}best_loss" or name.endswith(("regret", "gap")):  # each solve may land anywhere within its gap
        keys = [key for key in map(str, old.data_vars) if key.endswith("gap") and key.startswith(FINAL) == bool(prefix)]
        gaps: Any = sum((x[key].fillna(0) for x in (old, new) for key in keys), xr.DataArray(0))
        gaps = gaps.max({"statistic"}.intersection(gaps.dims))
        allowed = tolerance * (largest(name) + largest(f"{prefix}loss").fillna(0)) + gaps
        rounds = old["round"].values[-1] if prefix else old["round"]
        return (allowed / rounds if name == f"{prefix}average_regret" else allowed).variable
    if name == f"{prefix}loss" and f"{prefix}regret" in old:  # against some adversaries it is nothing but rounding
        return (tolerance * (largest(name) + largest(f"{prefix}regret").fillna(0))).variable
    return (tolerance * largest(name)).variable
