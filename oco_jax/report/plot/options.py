"""The figures' options, and their checks."""

import functools
import reprlib
import typing
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, ParamSpec

import matplotlib
import pydantic
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pydantic import Field

from oco_jax.analysis.summary import ranked
from oco_jax.errors import InputError, unknown
from oco_jax.report.figure import STYLE
from oco_jax.report.nodes import check_result

Width = Annotated[
    Literal["column", "page"] | Annotated[float, Field(ge=2, le=20)] | None,
    Field(description="'column', 'page' or from 2 to 20 inches"),
]
Learners = Annotated[Annotated[Sequence[str], Field(min_length=1)] | None, Field(description="a list of labels")]
Scale = Literal["auto", "linear", "log", "asinh"]
Between = Annotated[
    Annotated[Sequence[float], Field(min_length=2, max_length=2)] | None, Field(description="a list of two numbers")
]
References = Annotated[
    dict[str, str | float] | Annotated[Sequence[dict[str, str | float]], Field(max_length=4)] | None,
    Field(description="a table of `label`, `constant` and `exponent`, or a list of up to 4 such tables"),
]
Options = ParamSpec("Options")


def kind(draw: Callable[Options, Figure]) -> Callable[Options, Figure]:
    """Check a figure's options against their annotations, and draw in our style unless `ax` brings its own."""
    hints = typing.get_type_hints(draw, include_extras=True)
    known = {name: hint for name, hint in hints.items() if name not in ("result", "ax", "return")}

    def check(options: dict[str, Any]) -> dict[str, Any]:
        options = {name: [x] if name == "learners" and isinstance(x, str) else x for name, x in options.items()}
        for name, value in options.items():
            if name not in known:
                raise unknown("option", name, known)
            check_option(name, value, known[name])
        return options

    @functools.wraps(draw)
    def checked(result: Any, **options: Any) -> Figure:
        check_result(result)
        if not isinstance(ax := options.get("ax"), Axes | None):
            raise InputError(f"ax must be one Matplotlib Axes, not {reprlib.repr(ax)}")
        options = check({name: x for name, x in options.items() if name != "ax"}) | {"ax": ax}
        with matplotlib.rc_context(STYLE if ax is None else {}):
            return typing.cast(Any, draw)(ranked(result, options.get("variable")), **options)

    vars(checked)["check"] = check  # for a config, before its sweep runs
    return typing.cast(Callable[Options, Figure], checked)


def check_option(name: str, value: Any, hint: Any) -> None:
    try:
        pydantic.TypeAdapter(hint).validate_python(value, strict=True)
    except pydantic.ValidationError as error:
        described = getattr(hint, "__metadata__", None)
        wanted = described[-1].description if described else error.errors()[0]["msg"].removeprefix("Input should be ")
        raise InputError(f"{name} must be {wanted}, not {reprlib.repr(value)}") from None
