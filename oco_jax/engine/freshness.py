"""Notices when a user's code would trace differently, such as after editing a helper in a notebook.

JAX keys compiled code on a class alone, so without this a second sweep could run the old helper.
"""

import hashlib
import inspect
import sys
import sysconfig
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

LIBRARIES = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), str(Path(__file__).parents[1]))


def fingerprint(*components: Any) -> str:
    """A digest of the user's code in the components, and of the globals that it reads."""
    digest = hashlib.sha256()
    for fact in _facts(components, {}, in_field=True):
        digest.update(fact if isinstance(fact, bytes) else repr(fact).encode())
    return digest.hexdigest()


def _is_users(value: Any) -> bool:
    name = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None) or ""
    path = getattr(sys.modules.get(name), "__file__", None)
    return name.partition(".")[0] not in sys.stdlib_module_names and not (path or "").startswith(LIBRARIES)


def _names(code: types.CodeType) -> list[str]:
    inner = (name for x in code.co_consts if isinstance(x, types.CodeType) for name in _names(x))
    return [*code.co_names, *inner]


def _facts(value: Any, seen: dict[int, Any], in_field: bool = False) -> Iterator[Any]:
    """Numbers in a component's fields are left out: they are arguments of the compiled code."""
    if isinstance(value, int | float | str | np.generic | None):
        yield from () if in_field else [value]
    elif hasattr(value, "__array__") and not isinstance(value, type):
        yield from () if in_field else [np.shape(value), np.asarray(value).tobytes()]
    elif id(value) not in seen:
        seen[id(value)] = value
        if isinstance(value, types.CodeType):
            yield value.co_code, value.co_names
        for part, still_in_field in _parts(value, in_field):
            yield from _facts(part, seen, still_in_field)


def _parts(value: Any, in_field: bool) -> list[tuple[Any, bool]]:
    if isinstance(value, tuple | list | dict):
        return [(x, in_field) for x in (value.values() if isinstance(value, dict) else value)]
    if hasattr(type(value), "_rules"):
        return [(type(value), False), *((getattr(value, name), in_field) for name in value._rules)]
    return [(part, False) for part in _code_parts(value)]


def _code_parts(value: Any) -> list[Any]:
    if isinstance(value, types.CodeType):
        return list(value.co_consts)
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, types.ModuleType):
        return []
    if callable(value) and hasattr(value, "__wrapped__"):
        return [inspect.unwrap(value)]
    if not _is_users(value):
        return [getattr(value, "__qualname__", None), getattr(value, "func", None), getattr(value, "keywords", None)]
    if isinstance(value, types.FunctionType):
        names = _names(value.__code__)
        read = [value.__globals__[name] for name in names if name in value.__globals__]
        modules = [x for x in read if isinstance(x, types.ModuleType) and _is_users(x)]
        cells = list(inspect.getclosurevars(value).nonlocals.values())
        return [value.__code__, value.__defaults__, *cells, *read, *(vars(m).get(n) for m in modules for n in names)]
    own = [x for name, x in getattr(value, "__dict__", {}).items() if not name.startswith(("__", "_abc", "_rules"))]
    return [*own, vars(value).get("__call__"), *value.__bases__] if isinstance(value, type) else [type(value), *own]
