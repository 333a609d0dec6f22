"""Penalties. Each prox is exact on its domains, so a zero in a decision is an exact zero."""

import abc
import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.fields import NonNegative
from oco_jax.core.numerics import clipped, dot, ratio
from oco_jax.core.roles import Domain, Penalty
from oco_jax.domains.ball import Ball
from oco_jax.domains.box import Box
from oco_jax.domains.l1_ball import L1Ball
from oco_jax.domains.unconstrained import Unconstrained
from oco_jax.errors import InputError


class NormPenalty(Penalty):
    """`weight` times a norm that is at least the Euclidean one. Its prox is a shrinkage, then the projection."""

    weight: NonNegative

    @abc.abstractmethod
    def shrink(self, y: Array, amount: Any) -> Array:
        """The prox of `amount` times the norm, on all of space."""

    def prox(self, y: Array, step: ArrayLike, domain: Domain) -> Array:
        return domain.project(self.shrink(y, step * self.weight))

    def minimizer(self, g: Array, weight: ArrayLike, domain: Domain) -> Array:
        return domain.linear_minimizer(self.shrink(g, weight * self.weight))

    def radius(self, level: ArrayLike) -> ArrayLike:
        return jnp.where(self.weight > 0, ratio(level, self.weight), jnp.inf)


class L1(NormPenalty):
    """weight * |x|_1, which makes decisions sparse.

    >>> L1(weight=0.5).prox(jnp.array([2.0, -0.25]), 1.0, Unconstrained()).tolist()
    [1.5, 0.0]
    """

    def __call__(self, x: Array) -> Array:
        return self.weight * abs(x).sum()

    def gradient(self, x: Array) -> Array:
        return self.weight * jnp.sign(x)

    def shrink(self, y: Array, amount: Any) -> Array:
        return y - clipped(y, -amount, amount)

    def prox(self, y: Array, step: ArrayLike, domain: Domain) -> Array:
        return domain.project(y - step * self.weight) if domain.nonnegative else super().prox(y, step, domain)

    def minimizer(self, g: Array, weight: ArrayLike, domain: Domain) -> Array:
        if domain.nonnegative:
            return domain.linear_minimizer(g + weight * self.weight)
        # A box need not hold 0, nor choose it when all its points tie.
        point = super().minimizer(g, weight, domain)
        flat = abs(g) <= weight * self.weight
        return jnp.where(flat, domain.project(jnp.zeros_like(g)), point) if isinstance(domain, Box) else point

    def gradient_bound(self, domain: Domain, dim: int) -> ArrayLike:
        return self.weight * math.sqrt(dim)

    def check(self, domain: Domain, dim: int) -> None:
        if not (domain.nonnegative or isinstance(domain, Ball | L1Ball | Box | Unconstrained)):
            raise InputError(f"an l1 penalty has no exact prox on a {type(domain).__name__}")


class GroupLasso(NormPenalty):
    """`weight` times the sum of the groups' Euclidean norms, which sets whole groups to 0.

    `groups` has a label for each coordinate, such as [0, 0, 1]. The domain is a `Ball` or `Unconstrained`.
    """

    groups: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        labels = self.groups.tolist() if isinstance(self.groups, np.ndarray) else self.groups
        if not (isinstance(labels, list | tuple) and labels and all(isinstance(x, int | str) for x in labels)):
            raise InputError("GroupLasso: groups must be a list with a label for each coordinate, such as [0, 0, 1]")
        self._hold("groups", tuple(labels), static=True)

    def _norms(self, x: Array) -> tuple[Array, np.ndarray]:
        """Each group's norm, and each coordinate's group."""
        numbers = {label: number for number, label in enumerate(dict.fromkeys(self.groups))}
        group = np.array([numbers[label] for label in self.groups], np.int32)
        squared = jnp.zeros(len(numbers), x.dtype).at[group].add(x * x)
        return jnp.where(squared == 0, 0, jnp.sqrt(jnp.where(squared == 0, 1, squared))), group

    def __call__(self, x: Array) -> Array:
        return self.weight * self._norms(x)[0].sum()

    def shrink(self, y: Array, amount: Any) -> Array:
        norms, group = self._norms(y)
        return y * jnp.where(norms < amount, 0, 1 - ratio(amount, norms))[group]

    def gradient_bound(self, domain: Domain, dim: int) -> ArrayLike:
        return self.weight * math.sqrt(len(set(self.groups)))

    def check(self, domain: Domain, dim: int) -> None:
        if len(self.groups) != dim:
            raise InputError(f"GroupLasso: groups has {len(self.groups)} labels, but the dimension is {dim}")
        if not isinstance(domain, Ball | Unconstrained):
            raise InputError(
                f"GroupLasso has an exact prox on a Ball or Unconstrained, not on a {type(domain).__name__}"
            )


class SquaredL2(Penalty):
    """weight * |x|^2 / 2, as in ridge regression."""

    weight: NonNegative

    def __call__(self, x: Array) -> Array:
        return self.weight * dot(x, x) / 2

    def prox(self, y: Array, step: ArrayLike, domain: Domain) -> Array:
        return domain.project(y / (1 + step * self.weight))

    def minimizer(self, g: Array, weight: ArrayLike, domain: Domain) -> Array:
        if not domain.bounded:
            return domain.project(-g / (weight * self.weight))
        curved = domain.project(ratio(-g, weight * self.weight))
        return jnp.where(weight * self.weight > 0, curved, domain.linear_minimizer(g))

    def gradient_bound(self, domain: Domain, dim: int) -> ArrayLike:
        return self.weight * domain.size(dim)

    def radius(self, level: ArrayLike) -> ArrayLike:
        return jnp.where(self.weight > 0, jnp.sqrt(ratio(2 * level, self.weight)), jnp.inf)


class ElasticNet(Penalty):
    """l1 * |x|_1 + l2 * |x|^2 / 2."""

    l1: NonNegative
    l2: NonNegative

    def __call__(self, x: Array) -> Array:
        return L1(self.l1)(x) + SquaredL2(self.l2)(x)

    def gradient(self, x: Array) -> Array:
        return L1(self.l1).gradient(x) + self.l2 * x

    def prox(self, y: Array, step: ArrayLike, domain: Domain) -> Array:
        return L1(self.l1).prox(y / (1 + step * self.l2), step / (1 + step * self.l2), domain)

    def minimizer(self, g: Array, weight: ArrayLike, domain: Domain) -> Array:
        if not domain.bounded:
            return L1(self.l1).prox(-g / (weight * self.l2), 1 / self.l2, domain)
        curved = L1(self.l1).prox(ratio(-g, weight * self.l2), ratio(1, self.l2), domain)
        return jnp.where(weight * self.l2 > 0, curved, L1(self.l1).minimizer(g, weight, domain))

    def gradient_bound(self, domain: Domain, dim: int) -> ArrayLike:
        return jnp.add(L1(self.l1).gradient_bound(domain, dim), SquaredL2(self.l2).gradient_bound(domain, dim))

    def radius(self, level: ArrayLike) -> ArrayLike:
        return jnp.minimum(L1(self.l1).radius(level), SquaredL2(self.l2).radius(level))

    def check(self, domain: Domain, dim: int) -> None:
        L1(0).check(domain, dim)
