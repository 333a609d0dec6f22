"""A sequence from a class of losses, as an environment and as a file."""

import json
import os
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from oco_jax.analysis.worst_case.classes import BUILT_IN, LossClass
from oco_jax.core.axes import has_axes
from oco_jax.core.fields import is_traced
from oco_jax.core.roles import Constants, Domain, Loss
from oco_jax.data import Data, Table
from oco_jax.engine.result import described
from oco_jax.environments.recorded import Recorded
from oco_jax.errors import InputError

MARK = "# losses: "
ROUNDING = 1e-12  # of a row's largest entry


@jax.jit
def projected(losses: LossClass, rows: Any) -> Array:
    """The nearest rows in the class, for a sequence or a stack of them."""
    return jnp.vectorize(losses.project, signature="(n)->(n)")(rows)


class LossSequence(Recorded):
    """Plays `rows` from a class of `losses`. Learners tune by the constants of the class, and not of these rows.

    It replays what `worst_case` finds. A file that `save` wrote names its own class. A row outside the class is
    refused.

    >>> import oco_jax as oco
    >>> game = oco.Game(LossSequence([[0.5]] * 4, oco.BoundedLinear(gradient_bound=2)))
    >>> float(oco.play(game, oco.OGD(schedule="constant")).bound)
    4.0
    """

    rows: Data
    losses: LossClass = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        table = self.load("rows")
        if self.losses is None:
            vars(self)["losses"] = _class_named_in(table)
        super().__post_init__()
        if has_axes(self.losses):
            raise InputError("LossSequence: losses takes no axis")
        if self.dim < 1:
            raise InputError(f"{table.origin} has too few columns for {type(self.losses).__name__}")
        self.losses.check(self.dim)
        if not is_traced((table, self.losses)):
            with jax.enable_x64(True), jax.ensure_compile_time_eval():
                moved = abs(np.asarray(projected(self.losses, table.values.view())) - table.values)
            outside = moved > ROUNDING * abs(table.values).max(1, keepdims=True)
            table.refuse(outside, f"with {{}}, the row is outside {self.losses}")

    @property
    def dim(self) -> int:
        return self.rows.values.shape[1] - self.losses.extra_columns

    @property
    def rounds(self) -> int:
        return len(self.rows.values)

    def loss_in(self, row: Array) -> Loss:
        return self.losses.loss(jnp.asarray(self.rows.values)[row])

    def context(self, draw: Any) -> Any:
        return self.losses.context(draw)

    def constants(self, domain: Domain) -> Constants:
        return self.losses.constants(domain, self.dim)

    def natural_domain(self) -> Domain:
        return self.losses.natural_domain()

    def holding(self, rows: Any) -> "LossSequence":
        """The same class with other rows, which are not checked and may be traced."""
        return jax.tree.map(lambda x: x.holding(rows) if _is_table(x) else x, self, is_leaf=_is_table)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a CSV file that reads back to the bit. Its first line is a comment that names the class."""
        if Path(path).suffix.lower() != ".csv":
            raise InputError(f"a sequence is saved as a .csv file, not as {path}")
        np.savetxt(path, self.rows.values, "%.16e", ",", header=json.dumps(described(self.losses)), comments=MARK)


def _is_table(node: Any) -> bool:
    return isinstance(node, Table)


def _class_named_in(table: Table) -> LossClass:
    first = ""
    if table.form == "text" and os.path.isfile(table.origin):
        with open(table.origin, encoding="utf-8-sig") as file:
            first = file.readline()
    if not first.startswith(MARK):
        raise InputError(f"LossSequence needs `losses`, since {table.origin} does not name its class")
    try:
        fields = json.loads(first.removeprefix(MARK))
        return BUILT_IN[fields.pop("kind")](**fields)
    except InputError as error:
        raise InputError(f"{table.origin}, row 1: {error}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{table.origin}, row 1: this is no built-in class of losses; give `losses`") from None
