"""The numbers of a learner that are to be learned, and how each may move."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from oco_jax.analysis.limits import unstated_limits
from oco_jax.core.axes import has_axes
from oco_jax.core.component import Component
from oco_jax.core.fields import Numbers, is_traced, rule_for
from oco_jax.core.roles import Learner
from oco_jax.errors import InputError, unknown
from oco_jax.learners import Noisy

Values = dict[str, Any]  # by dotted name, such as "learner.step_size"


class Field(NamedTuple):
    """An entry that starts above a lower limit moves by factors of its distance from it, and any other by sums."""

    start: np.ndarray
    limits: Numbers

    def unit(self, value: Array) -> Array:
        """The change of each entry that a small step makes, per unit of the step."""
        low, high = self.limits.low, self.limits.high
        size = high - low if math.isfinite(high - low) else abs(self.start).max() or 1.0
        return jnp.where(self._relative, value - low, size)

    def moved(self, value: Array, step: Array) -> Array:
        change = self.unit(value) * jnp.where(self._relative, jnp.expm1(step), step)
        return jnp.clip(value + change, self.limits.low, self.limits.high)

    @property
    def _relative(self) -> np.ndarray:
        return math.isfinite(self.limits.low) & (self.start > self.limits.low)


class Fields:
    """The fields that `names` lists or holds, or else all that hold floats."""

    def __init__(self, learner: Learner, names: str | Iterable[str] | None) -> None:
        self.learner, self.named = rule_for(Learner).single("learner", learner), names is not None
        if is_traced(learner) or has_axes(learner):
            raise InputError("learning starts from one setting, with no axes, outside `jit`, `vmap` and `grad`")
        found = dict(_fields(learner))
        if names is not None:
            names = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
            found = {inner: field for name in names for inner, field in _under(name, found).items()}
        self.chosen = {name: field for name, field in found.items() if field is not None}
        if (unset := [name for name in found if name not in self.chosen]) and (self.named or not self.chosen):
            raise InputError(f"{type(learner).__name__} needs a value of {unset[0]} to start from")
        if not self.chosen:
            raise InputError(f"there is no field of {type(learner).__name__} to learn")

    @property
    def start(self) -> Values:
        return {name: field.start for name, field in self.chosen.items()}

    def holding(self, values: Values) -> Learner:
        """The learner with these values, which are not checked and may be traced."""
        return jax.tree.map_with_path(lambda keys, leaf: values.get(_dotted(keys), leaf), self.learner)

    def built(self, values: Values) -> Learner:
        """The same, built anew, so that each part checks its fields."""
        return _rebuilt(self.holding(values))


def _dotted(keys: Any) -> str:
    return jax.tree_util.keystr(tuple(keys), simple=True, separator=".")


def _fields(owner: Component, root: tuple[Any, ...] = ()) -> Iterator[tuple[str, Field | None]]:
    """Every field of floats, in nested parts too. A number that is left to its default is None."""

    def is_leaf(x: Any) -> bool:
        return x is None or (isinstance(x, Component) and x is not owner)

    for keys, leaf in jax.tree.leaves_with_path(owner, is_leaf):
        name, check = _dotted(root + keys), owner._rules[keys[0].name].check
        if isinstance(leaf, Component):
            yield from _fields(leaf, root + keys)
        elif isinstance(owner, Noisy):  # its noise is part of the problem, and learning would only turn it off
            continue
        elif isinstance(check, Numbers):
            yield name, None if leaf is None else Field(np.asarray(leaf, float), check)
        elif isinstance(leaf, float) or (hasattr(leaf, "dtype") and jnp.issubdtype(leaf.dtype, jnp.floating)):
            yield name, Field(np.asarray(leaf, float), unstated_limits(owner, keys[0].name, leaf))


def _under(name: Any, found: dict[str, Field | None]) -> dict[str, Field | None]:
    """The field of this name, or those that have values in the part of this name."""
    if isinstance(name, str) and name in found:
        return {name: found[name]}
    if inside := {inner: field for inner, field in found.items() if inner.startswith(f"{name}.") and field}:
        return dict(inside)
    raise unknown("field of floats", name, found)


def _rebuilt(tree: Any) -> Any:
    def rebuilt(part: Any) -> Any:
        if not isinstance(part, Component):
            return part
        return part.replace(**{name: _rebuilt(getattr(part, name)) for name in part._rules if name not in part._static})

    return jax.tree.map(rebuilt, tree, is_leaf=lambda part: isinstance(part, Component))
