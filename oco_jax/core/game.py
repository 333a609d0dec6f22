"""A game: who picks the losses, where decisions lie, and what they are compared with."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from oco_jax.core.axes import Axis, values_of
from oco_jax.core.component import Component
from oco_jax.core.roles import Constants, Domain, Environment, Penalty
from oco_jax.errors import InputError


class Game(Component):
    """An environment on a domain, which defaults to the environment's natural one.

    `competitors` is the set that regret is measured against (default: the domain). `constants`
    replaces the environment's own in default tunings; a data set's own look ahead at all its rows.
    """

    environment: Environment
    domain: Domain = None  # type: ignore[assignment]
    competitors: Domain | None = None
    penalty: Penalty | None = None
    constants: Constants = Constants()

    def __post_init__(self) -> None:
        environment = values_of(self.environment)[0]
        if self.domain is None and isinstance(environment, Environment):
            natural = [x.natural_domain() for x in values_of(self.environment)]
            if isinstance(self.environment, Axis) and len(set(map(repr, natural))) > 1:
                raise InputError("the environments on the axis have different natural domains, so name one")
            vars(self)["domain"] = natural[0]
        super().__post_init__()

    def known_constants(self) -> Constants:
        return self.constants.over(self.environment.constants(self.domain))

    def constants_hold(self) -> Array:
        """False if the environment shows a stated constant to be wrong, which voids every bound."""
        stated, own = self.known_constants(), self.environment.constants(self.domain)
        slack = 1 + 8 * jnp.finfo(jnp.result_type(float)).eps
        pairs: list[tuple[Any, Any]] = [
            (own.gradient_bound, stated.gradient_bound),
            (own.spread, stated.spread),
            (stated.curvature, own.curvature),
        ]
        return jnp.all(jnp.array([a <= b * slack for a, b in pairs if a is not None and b is not None], bool))
