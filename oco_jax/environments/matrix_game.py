"""Zero-sum games between two players."""

from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from oco_jax.core.fields import Numbers
from oco_jax.core.numerics import dot, norm
from oco_jax.core.roles import Constants, Domain
from oco_jax.domains import Product, Simplex
from oco_jax.environments.scripted import Scripted
from oco_jax.errors import InputError
from oco_jax.losses import Linear


class MatrixGame(Scripted):
    """A zero-sum game: the row player picks x, the column player y, and the first pays the second x' matrix y.

    A decision is x and y end to end, and the loss is linear with the slope (matrix y, -matrix' x): what each
    player loses against the other's mean. So `regret` is the sum of the two players' regrets.
    `SelfPlay` gives each player a learner of their own.
    """

    matrix: Annotated[Any, Numbers(ranks=(2,))]

    @property
    def dim(self) -> int:
        return sum(np.shape(self.matrix))

    def respond(self, adversary: None, draw: None, seen: Array) -> tuple[None, Linear]:
        x, y = jnp.split(seen, [len(self.matrix)])
        return adversary, Linear(jnp.concatenate([dot(self.matrix, y), -dot(x, self.matrix)]))

    def natural_domain(self) -> Domain:
        return Product([Simplex(), Simplex()], np.shape(self.matrix))

    def check(self, domain: Domain) -> None:
        if not (isinstance(domain, Product) and domain.dims == np.shape(self.matrix)):
            raise InputError(f"MatrixGame is played on a Product with dims {list(np.shape(self.matrix))}")

    def constants(self, domain: Domain) -> Constants:
        assert isinstance(domain, Product)
        if not domain.bounded:
            return Constants()
        matrix = jnp.asarray(self.matrix, float)
        if not all(isinstance(part, Simplex) for part in domain.parts):
            steepest = norm(matrix.ravel()) * domain.size(self.dim)
            return Constants(gradient_bound=steepest, spread=steepest * domain.diameter(self.dim))
        longest = jnp.stack([jax.vmap(norm)(lines).max() for lines in (matrix, matrix.T)])
        spread, widest = jnp.ptp(matrix, 0).max() + jnp.ptp(matrix, 1).max(), jnp.ptp(matrix)
        return Constants(gradient_bound=norm(longest), spread=spread, min_loss=-widest, max_loss=widest)
