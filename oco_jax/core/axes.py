"""Axes: the values that a field takes across a sweep."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from typing import Any

import jax
import numpy as np

from oco_jax.errors import InputError

MAX_VALUES = 100_000


@dataclass(frozen=True, eq=False)
class Axis:
    """Values for a field. Axes with the same `name` move together, and all others form a product."""

    values: tuple[Any, ...]
    name: str | None = None
    static: bool = False  # set by the field: each value needs a compile of its own

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one value."""
        return np.shape(self.values[0])

    def __repr__(self) -> str:
        shown = self.values if len(self.values) <= 4 else (*self.values[:2], "...", self.values[-1])
        return f"grid([{', '.join(map(str, shown))}]{f', name={self.name!r}' if self.name else ''})"


# These return Any, so that a type checker lets an axis stand in a field of any type.
def grid(values: Iterable[Any], name: str | None = None) -> Any:
    """An axis over the given values.

    >>> grid(["sqrt", "constant"]).values
    ('sqrt', 'constant')
    """
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"grid takes a list of values, not {values!r}")
    if name is not None and not (isinstance(name, str) and name.isidentifier()):
        raise InputError(f"an axis name must be a word such as 'scale', not {name!r}")
    values = tuple(values)
    _check_count("grid", len(values))
    return Axis(values, name)


def linspace(low: float, high: float, count: int, name: str | None = None) -> Any:
    """An axis of evenly spaced values, both ends included.

    >>> linspace(0, 0.3, 4).values
    (0.0, 0.1, 0.2, 0.3)
    """
    return grid(_spaced("linspace", low, high, count, lambda a, b, share: a + (b - a) * share), name)


def geomspace(low: float, high: float, count: int, name: str | None = None) -> Any:
    """An axis of values in a constant ratio, both ends included.

    >>> geomspace(0.01, 10, 4).values
    (0.01, 0.1, 1.0, 10.0)
    """
    return grid(_spaced("geomspace", low, high, count, _geometric), name)


def _geometric(low: Decimal, high: Decimal, share: Decimal) -> Decimal:
    if min(low, high) <= 0:
        raise InputError(f"geomspace needs ends above 0, not {low} and {high}")
    return low * (high / low) ** share


def _spaced(
    kind: str, low: float, high: float, count: int, between: Callable[[Decimal, Decimal, Decimal], Decimal]
) -> list[float]:
    """Decimal arithmetic gives the same bits on every machine, which NumPy's vector code does not."""
    finite = (np.ndim(x) == 0 and np.asarray(x).dtype.kind in "fiu" and math.isfinite(x) for x in (low, high, count))
    if not all(finite) or count % 1:
        raise InputError(f"{kind} takes two finite ends and a whole count, not {[low, high, count]}")
    _check_count(kind, count)
    ends = Decimal(repr(float(low))), Decimal(repr(float(high)))
    with localcontext(Context(prec=34)):
        values = [between(*ends, Decimal(k) / max(int(count) - 1, 1)) for k in range(int(count))]
        noise = max(map(abs, ends)) * Decimal("1e-30") if kind == "linspace" else 0
        return [float(value) if abs(value) > noise else 0.0 for value in values]


def _check_count(kind: str, count: float) -> None:
    if not 1 <= count <= MAX_VALUES:
        raise InputError(f"{kind} needs 1 to {MAX_VALUES:,} values, not {count:,}")


def has_axes(tree: Any) -> bool:
    return any(isinstance(leaf, Axis) for leaf in jax.tree.leaves(tree))


def values_of(field: Any) -> tuple[Any, ...]:
    """Every value that a field takes."""
    return field.values if isinstance(field, Axis) else (field,)
