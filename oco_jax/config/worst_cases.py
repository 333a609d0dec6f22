"""From a TOML file to all that `oco worst-case` does with it."""

from pathlib import Path
from typing import Any

import rich

from oco_jax.analysis.worst_case import Finding, LossClass, Search
from oco_jax.config.building import OPTIONS, check_keys, component, inside, value_of
from oco_jax.config.study import MAX_BYTES, ROLES, labelled_learners, parsed
from oco_jax.core.axes import values_of
from oco_jax.core.fields import Real, rule_for
from oco_jax.data.files import decoded, read_file
from oco_jax.engine.folder import make_folder
from oco_jax.engine.prepare import checked_horizon
from oco_jax.engine.progress import progress_bar
from oco_jax.errors import InputError, Mistakes
from oco_jax.report import escaping, findings, plot, terminal

PARTS = {"losses": LossClass} | {name: role for name, role in ROLES.items() if name != "environment"}
NUMBERS = ("dim", "gradient_bound", "method", "starts", "steps", "seed")


def load(path: Path) -> dict[str, list[Search]]:
    """Each learner's searches, by rising horizon."""
    text = decoded(read_file(path, MAX_BYTES), str(path))
    with inside(str(path)):
        return _searches(parsed(text), path.parent)


def _searches(config: dict[str, Any], folder: Path) -> dict[str, list[Search]]:
    if foreign := [key for key in config if key in (*OPTIONS, "environment", "constants") and key != "horizon"]:
        raise InputError(f"`{foreign[0]}` is for `oco run`; a search for the worst case picks among the [losses]")
    check_keys(config, ["horizon", "bound", "learners", *NUMBERS, *PARTS], ["horizon", "dim", "learners"])
    options = {name: config[name] for name in NUMBERS if name in config}
    for name in PARTS.keys() & config.keys():
        with inside(f"[{name}]"):
            options[name] = component(PARTS[name], config[name], folder)
    with inside("bound"):
        options["bound"] = _conjecture(config.get("bound"))
    horizons = sorted(set(values_of(checked_horizon(value_of(config["horizon"], folder)))))
    searches: dict[str, list[Search]] = {}
    with Mistakes() as mistakes:
        learners = labelled_learners(config["learners"], folder, mistakes)
    for number, (label, learner) in enumerate(learners, 1):
        with inside(f"learner {number}"):
            if not isinstance(label, str) or not label.strip() or label in searches:
                raise InputError(f"each learner needs some text of its own as its label, not {label!r}")
        searches[label] = [Search(learner, horizon, **options) for horizon in horizons]  # type: ignore[arg-type]
    if not searches:
        raise InputError("learners is empty")
    return searches


def _conjecture(bound: Any) -> Any:
    """A number, or the function constant * horizon^exponent."""
    if not isinstance(bound, dict):
        return bound
    check_keys(bound, names := ["constant", "exponent"], names)
    constant, exponent = (rule_for(Real).single(name, bound[name]) for name in names)
    return lambda horizon: constant * horizon**exponent


def run(path: Path, out: Path | None) -> bool:
    """Search, write to the folder `out` if there is one, and print. It returns whether a bound is refuted."""
    searches = load(path)
    if out is not None:
        make_folder(out)
    found: dict[str, list[Finding]] = {label: [] for label in searches}
    with progress_bar("Searching", sum(map(len, searches.values())), True) as advanced:
        for label, group in found.items():
            for search in searches[label]:
                group.append(search.run(start=group[-1] if group else None))
                advanced(1)
    table = findings.frame(found)
    if out is not None:
        table["file"] = [_saved(x, n, out) for n, group in enumerate(found.values(), 1) for x in group]
        escaping.write_csv(table, out / "worst-case.csv")
        plot.worst_case(found).savefig(out / "worst-case.pdf")
    rich.print(terminal.renderable(findings.layout(table.drop(columns="file", errors="ignore"))))
    print(f"Wrote worst-case.csv, worst-case.pdf and the sequences to {out}" if out else "--out saves the sequences.")
    return any(x.refuted for group in found.values() for x in group)


def _saved(found: Finding, number: int, out: Path) -> str:
    """The file's name, which leaves out the label, since that can be any text."""
    found.save(out / (name := f"learner-{number}-horizon-{found.horizon}.csv"))
    return name
