"""From a config's tables to components. Keys are the Python field names, and paths are relative to the config."""

import contextlib
import dataclasses
import importlib
import inspect
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import oco_jax
from oco_jax.core import axes
from oco_jax.core.component import Component
from oco_jax.data import Data
from oco_jax.data.datasets import is_named
from oco_jax.errors import InputError, Mistakes, nearest, unknown

OPTIONS = ("horizon", "seeds", "precision", "checkpoints", "measures", "comparator", "tolerance", "keep")
PUBLIC = tuple(dir(oco_jax))
ANY_FIELD: Any = dataclasses.field(default=None)


def catalogue(role: Any = Component, names: Iterable[str] = PUBLIC) -> dict[str, type[Component]]:
    """The built-in components of a role, by their public names. Only what `names` needs is imported."""
    public = {name: getattr(oco_jax, name) for name in names if name[0].isupper()}
    classes: dict[str, Any] = {name: x for name, x in public.items() if inspect.isclass(x) and issubclass(x, role)}
    return {name: x for name, x in classes.items() if not inspect.isabstract(x)}


@contextlib.contextmanager
def inside(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(*(f"{place}: {mistake}" for mistake in error.args)) from None


@contextlib.contextmanager
def users_code(folder: Path) -> Iterator[None]:
    """Turn an exception that passed through a module in `folder` into a message that names the line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [x for x in frames if x.filename.endswith(".py") and Path(x.filename).parent == folder.resolve()]
        if not own:
            raise
        summary = str(error).partition("\n")[0]
        raise InputError(f"{own[-1].filename}, line {own[-1].lineno}: {type(error).__name__}: {summary}") from None


def check_keys(table: Any, known: list[str], required: list[str]) -> None:
    if not isinstance(table, dict):
        raise InputError(f"expected a table of keys, not {table!r}")
    with Mistakes() as mistakes:
        for key in (key for key in table if key not in known):
            with mistakes.noted():
                raise _stray(key, known)
        mistakes.extend(f"`{key}` is missing" for key in required if key not in {*table, *misspelt(table, known)})


def _stray(key: str, known: list[str]) -> InputError:
    if key in OPTIONS:
        return InputError(f"`{key}` belongs at the top of the file, above the first table")
    if key in ("engine", "device", "out", "workers"):
        return InputError(f"`{key}` is not part of a config; pass --{key} to the command")
    return unknown("key", key, known)


def misspelt(table: dict[str, Any], known: list[str]) -> set[str | None]:
    """The known keys that the table's unknown ones most likely stand for."""
    return {nearest(key, known) for key in table if key not in known}


def component(role: Any, table: Any, folder: Path) -> Any:
    if isinstance(table, dict) and "grid" in table and "kind" not in table:  # such as several markets
        return value_of(table, folder)
    if not isinstance(table, dict) or not isinstance(table.get("kind"), str):
        for key in table if isinstance(table, dict) and "kind" not in table else ():
            if nearest(key, ["kind"]):
                raise unknown("key", key, ["kind"])
        example = next(iter(catalogue(role)), "my_module:MyClass")
        raise InputError(f'expected one table with a `kind`, such as kind = "{example}"')
    return built(find(table["kind"], role, folder), {key: x for key, x in table.items() if key != "kind"}, folder)


def find(kind: str, role: Any, folder: Path) -> type[Component]:
    """A built-in class by name, or the user's as "module:Class", looked for in `folder` first."""
    module_name, colon, name = kind.partition(":")
    if not colon:
        for same in catalogue(role, (x for x in PUBLIC if x.casefold() == kind.strip().casefold())).values():
            return same
        mistake = unknown("kind", kind, catalogue(role))
        raise InputError(f'{mistake} (a class of your own is written "my_module:MyClass")')
    found: Any = getattr(_imported(module_name.removesuffix(".py"), folder.resolve()), name, None)
    if role not in getattr(found, "__mro__", ()):
        raise InputError(f"{module_name} has no {role.__name__} named {name!r}")
    if inspect.isabstract(found):
        raise InputError(f"{name} lacks the methods {', '.join(sorted(vars(found)['__abstractmethods__']))}")
    return found


def _imported(name: str, folder: Path) -> Any:
    if not all(part.isidentifier() for part in name.replace("-", "_").split(".")):
        raise InputError(f'{name!r} is not the name of a module; for my_module.py, write "my_module:MyClass"')
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(name)
    except (ImportError, SyntaxError) as error:
        raise InputError(f"cannot import {name!r}: {error}") from None
    finally:
        sys.path.remove(str(folder))
    beside = folder / f"{name}.py"
    if beside.exists() and getattr(module, "__file__", None) != str(beside):
        raise InputError(f"another module named {name!r} is already loaded; rename {beside}")
    return module


def built(kind: type[Component], table: Any, folder: Path) -> Component:
    fields = {field.name: field for field in dataclasses.fields(kind)}
    if inspect.getfullargspec(inspect.unwrap(kind.__init__)).varkw:  # it takes any key, and checks them itself
        fields = dict.fromkeys(table, ANY_FIELD) | fields
    required = [name for name, x in fields.items() if x.default is x.default_factory is dataclasses.MISSING]
    values = {}
    with Mistakes() as mistakes:
        with mistakes.noted():
            check_keys(table, list(fields), required)
        for name in (name for name in table if name in fields) if isinstance(table, dict) else ():
            with mistakes.noted(name):
                is_path = fields[name].type == Data and isinstance(table[name], str) and not is_named(table[name])
                values[name] = folder / os.path.expanduser(table[name]) if is_path else value_of(table[name], folder)
        if mistakes:  # it cannot be built, but each of its other fields can be checked alone
            kind._settled(values)
    return kind(**values)


def value_of(value: Any, folder: Path) -> Any:
    if isinstance(value, list) and any(isinstance(item, dict) and "kind" in item for item in value):
        return [value_of(item, folder) for item in value]
    if not isinstance(value, dict):
        return value
    if "kind" in value:
        return component(Component, value, folder)
    if "logspace" in value:  # the nearest spelling, linspace, would mislead
        raise InputError("there is no logspace; write { geomspace = [low, high, count] }, with the ends themselves")
    check_keys(value, ["grid", "geomspace", "linspace", "name"], [])
    forms = [key for key in value if key != "name"]
    if len(forms) != 1 or not isinstance(arguments := value[forms[0]], list):
        raise InputError("an axis is one of { grid = [...] }, { geomspace = [...] } and { linspace = [...] }")
    if forms == ["grid"]:
        return axes.grid([value_of(item, folder) for item in arguments], value.get("name"))
    if len(arguments) != 3:
        raise InputError(f"{forms[0]} takes [low, high, count], not {arguments}")
    return getattr(axes, forms[0])(*arguments, value.get("name"))
