"""The figures and tables that a config lists."""

import inspect
from collections import Counter
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import xarray as xr

import oco_jax
from oco_jax.config.building import check_keys
from oco_jax.errors import InputError, Mistakes, unknown

SUFFIXES = {"figure": (".pdf", ".svg", ".png", ".csv"), "table": (".tex", ".md", ".csv", ".txt")}


def _maker(kind: Any) -> Callable[..., Any]:
    """These names load on first use, so a config which lists no figure starts playing before Matplotlib loads."""
    if kind is None:
        return oco_jax.table
    if not isinstance(kind, str) or kind not in oco_jax.plot.KINDS:
        raise unknown("kind of figure", kind, oco_jax.plot.KINDS)
    return oco_jax.plot.KINDS[kind]


class Output(NamedTuple):
    """A figure of some `kind`, or a table if that is None, and the files to save it as."""

    kind: str | None
    options: dict[str, Any]
    files: list[Path]

    @staticmethod
    def checked(kind: Any, options: dict[str, Any], files: list[Path]) -> "Output":
        function, allowed = _maker(kind), SUFFIXES["table" if kind is None else "figure"]
        with Mistakes() as mistakes:
            mistakes += (
                f"{x} must end in one of {', '.join(allowed)}" for x in files if x.suffix.lower() not in allowed
            )
            with mistakes.noted():
                check_options(function, options)
            for name in (x.name for x in _parameters(function) if kind and x.name in options):
                with mistakes.noted():
                    vars(function)["check"]({name: options[name]})
        return Output(kind, options, files)

    def write(self, result: xr.DataTree, folder: Path = Path()) -> None:
        made = _maker(self.kind)(result, **self.options)
        for file in self.files:
            (made.save if self.kind is None else made.savefig)(folder / file)


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return [x for x in list(inspect.signature(function).parameters.values())[1:] if x.name != "ax"]


def check_options(function: Callable[..., Any], options: Any) -> None:
    """Refuse keys that are not among a function's parameters after its first."""
    parameters = _parameters(function)
    check_keys(options, [x.name for x in parameters], [x.name for x in parameters if x.default is x.empty])


def outputs(config: dict[str, Any]) -> list[Output]:
    """What the config lists, and the regret figure unless one of those takes its name."""
    found = []
    with Mistakes() as mistakes:
        for heading, default in (("figures", "regret"), ("tables", None)):
            tables = config.get(heading, [])
            if not (isinstance(tables, list) and all(isinstance(options, dict) for options in tables)):
                mistakes.append(f"each of the {heading} needs a table of its own, headed [[{heading}]]")
                continue
            for number, options in enumerate(map(dict, tables), 1):
                with mistakes.noted(f"{heading[:-1]} {number}"):
                    kind = default and options.pop("kind", default)
                    kind = kind.strip().casefold() if isinstance(kind, str) else kind
                    files = _plain_names(options.pop("file", f"{kind}.pdf" if kind else "table.tex"))
                    found.append(Output.checked(kind, options, files))
        names = Counter(file.name.casefold() for output in found for file in output.files)
        for name in (name for name, count in names.items() if count > 1):
            mistakes.append(f"two figures or tables would be written to {name}; give each its own `file`")
    return [Output("regret", {}, [Path("regret.pdf")])] * ("regret.pdf" not in names) + found


def _plain_names(files: Any) -> list[Path]:
    files = files if isinstance(files, list) and files else [files]
    for name in files:
        if not (isinstance(name, str) and name.isprintable() and PureWindowsPath(name).name == name):
            raise InputError(f"file must be a name within the output folder, such as 'regret.pdf', not {name!r}")
    return list(map(Path, files))
