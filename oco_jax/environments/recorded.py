"""Environments that play the rows of a table."""

import abc
from collections.abc import Callable
from dataclasses import field
from typing import Annotated, Any, Literal

import jax
import jax.numpy as jnp
from jax import Array

from oco_jax.core import random
from oco_jax.core.axes import Axis
from oco_jax.core.numerics import norm
from oco_jax.core.roles import Constants, Domain, Environment, Loss
from oco_jax.data import Table, load_table
from oco_jax.domains import Ball, Simplex
from oco_jax.errors import InputError
from oco_jax.losses import Linear

# An array or a path. A config's paths in such fields are relative to the config.
Data = Annotated[Any, Table]


class Recorded(Environment):
    """Plays rows in file order, in a "shuffle" per seed, or drawn with replacement ("bootstrap")."""

    order: Literal["file", "shuffle", "bootstrap"] = field(default="file", kw_only=True)
    columns: Any = field(default=None, kw_only=True)  # names, or positions from 0
    header: bool | None = field(default=None, kw_only=True)  # only needed where a file leaves it in doubt

    @property
    @abc.abstractmethod
    def rounds(self) -> int: ...

    @abc.abstractmethod
    def loss(self, row: Array) -> Loss:
        """The loss in a row, counted from 0."""

    def load(self, name: str) -> Table:
        """Replace the field `name` by its table, and keep `columns` out of the traced leaves."""
        for option in (name, "columns", "header"):
            if isinstance(getattr(self, option), Axis):
                raise InputError(f"{type(self).__name__}: {option} takes no axis")
        table = load_table(getattr(self, name), self.columns, self.header)
        self._hold(name, table, static=False)
        if self.columns is not None:
            self._hold("columns", tuple(x if isinstance(x, str) else int(x) for x in self.columns), static=True)
        return table

    def init(self, key: Array) -> tuple[Any, None]:
        return random.words(key, random.SHUFFLE_ROUNDS) if self.order == "shuffle" else None, None

    def draw(self, secret: Any, t: Array, key: Array) -> tuple[Any, Loss]:
        if self.order == "shuffle":
            return secret, self.loss(random.shuffled(secret, t - 1, self.rounds))
        return secret, self.loss(random.integers(key, self.rounds) if self.order == "bootstrap" else t - 1)

    @property
    def random(self) -> bool:
        return self.order != "file" or type(self).draw is not Recorded.draw

    def horizon(self, asked: int | None) -> int:
        if asked is not None and asked > self.rounds and self.order != "bootstrap":
            raise InputError(
                f"horizon is {asked}, but the data has {self.rounds} rounds; only order 'bootstrap' plays more"
            )
        return self.rounds if asked is None else asked


def constants_of(steepest: Callable[[Array], Array], rounds: int) -> Constants:
    """The constants of convex losses whose gradient in each row is, at worst, `steepest(row)`."""

    def widen(row: Array, so_far: Array) -> Array:
        gradient = steepest(row)
        return jnp.maximum(so_far, jnp.stack([norm(gradient), gradient.max() - gradient.min()]))

    largest, spread = jax.lax.fori_loop(0, rounds, widen, jnp.zeros(2))
    return Constants(gradient_bound=largest, spread=spread, curvature=0)


class LinearLosses(Recorded):
    """Linear losses from a table or file: row t is the gradient of round t."""

    losses: Data

    def __post_init__(self) -> None:
        super().__post_init__()
        self.load("losses")

    @property
    def dim(self) -> int:
        return self.losses.values.shape[1]

    @property
    def rounds(self) -> int:
        return self.losses.values.shape[0]

    def loss(self, row: Array) -> Linear:
        return Linear(jnp.asarray(self.losses.values)[row])

    def natural_domain(self) -> Domain:
        return Ball()

    def constants(self, domain: Domain) -> Constants:
        return constants_of(lambda row: self.loss(row).slope, self.rounds)


class Experts(LinearLosses):
    """Experts' losses from a table or file, with a row per round and a column per expert."""

    def natural_domain(self) -> Domain:
        return Simplex()
