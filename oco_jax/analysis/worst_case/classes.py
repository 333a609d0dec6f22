"""Classes of losses: what an adversary may choose from in each round."""

import abc
from typing import Annotated, Any, ClassVar, Literal

import jax.numpy as jnp
from jax import Array

from oco_jax.core.component import Component
from oco_jax.core.fields import Numbers, Positive, RealOrVector, check_length, check_ordered
from oco_jax.core.roles import Constants, Domain, Loss
from oco_jax.domains import Ball, KernelBall, L1Ball, Simplex
from oco_jax.environments import synthetic
from oco_jax.environments.predicting import LINKS
from oco_jax.losses import Linear, LogWealth, Prediction, Quadratic, prediction


class LossClass(Component, abc.ABC):
    """A set of losses, each written as a row of numbers."""

    extra_columns: ClassVar[int] = 0  # a row has `dim` numbers and these

    @abc.abstractmethod
    def limits(self, dim: int) -> tuple[Any, Any]:
        """Limits on a row's entries, from below and from above: numbers, or one for each."""

    @abc.abstractmethod
    def loss(self, row: Array) -> Loss: ...

    @abc.abstractmethod
    def constants(self, domain: Domain, dim: int) -> Constants:
        """What is true of every loss in the class. Learners tune by these."""

    def project(self, row: Array) -> Array:
        """The nearest row in the class. By default that is any row within the limits."""
        return jnp.clip(row, *self.limits(len(row) - self.extra_columns))

    def context(self, loss: Any) -> Any:
        """The part of a loss that the learner sees before it decides."""
        return None

    def natural_domain(self) -> Domain:
        return Ball()

    def check(self, dim: int) -> None:
        """Raise `InputError` if the class does not exist in this dimension."""


class BoundedLinear(LossClass):
    """Linear losses g . x, where the `norm` of g is at most `gradient_bound`. A row is g."""

    gradient_bound: Positive = 1.0
    norm: Literal["l2", "l1"] = "l2"

    def limits(self, dim: int) -> tuple[Any, Any]:
        return -self.gradient_bound, self.gradient_bound

    def project(self, row: Array) -> Array:
        return (Ball if self.norm == "l2" else L1Ball)(self.gradient_bound).project(row)

    def loss(self, row: Array) -> Linear:
        return Linear(row)

    def constants(self, domain: Domain, dim: int) -> Constants:
        known = Constants(gradient_bound=self.gradient_bound)
        if not domain.bounded:
            return known
        if self.norm == "l2":
            width, size = domain.diameter(dim), domain.size(dim)
        else:
            low, high = domain.bounding_box(dim)
            width, size = (high - low).max(), jnp.maximum(-low, high).max()
        largest = self.gradient_bound * size
        return known.replace(spread=self.gradient_bound * width, min_loss=-largest, max_loss=largest)


class BoxedLinear(LossClass):
    """Linear losses g . x, where each entry of g lies from `low` to `high`. A row is g."""

    low: RealOrVector = -1.0
    high: RealOrVector = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ordered(type(self).__name__, self.low, self.high)

    def check(self, dim: int) -> None:
        check_length(type(self).__name__, "low", self.low, dim)
        check_length(type(self).__name__, "high", self.high, dim)

    def limits(self, dim: int) -> tuple[Any, Any]:
        return self.low, self.high

    def loss(self, row: Array) -> Linear:
        return Linear(row)

    def constants(self, domain: Domain, dim: int) -> Constants:
        return synthetic.linear_constants(self.low, self.high, domain, dim)


class BoundedExperts(BoxedLinear):
    """Experts that each lose from `low` to `high`, on the simplex. A row has their losses."""

    low: RealOrVector = 0.0

    def natural_domain(self) -> Domain:
        return Simplex()


class BoundedQuadratics(LossClass):
    """Strongly convex losses curvature * |x - z|^2 / 2, where z is within `radius` of 0. A row is z."""

    curvature: Positive = 1.0
    radius: Positive = 1.0

    def limits(self, dim: int) -> tuple[Any, Any]:
        return -self.radius, self.radius

    def project(self, row: Array) -> Array:
        return Ball(self.radius).project(row)

    def loss(self, row: Array) -> Quadratic:
        return Quadratic(row, self.curvature)

    def constants(self, domain: Domain, dim: int) -> Constants:
        return self.loss(jnp.zeros(dim)).constants(domain, slack=self.radius)


class BoundedMarket(LossClass):
    """Markets -ln(r . x) whose relatives lie from `floor` to 1. A row is r.

    Scaling a round's relatives changes no regret, so this stands for every market in which a round's worst
    relative is at least `floor` times its best, unless the learner reads the scale, as `PAMR` and `OLMAR` do.
    """

    floor: Annotated[Any, Numbers(low=0, high=1, strict=True)] = 0.5

    def limits(self, dim: int) -> tuple[Any, Any]:
        return self.floor, 1.0

    def loss(self, row: Array) -> LogWealth:
        return LogWealth(row)

    def constants(self, domain: Domain, dim: int) -> Constants:
        return LogWealth(jnp.ones(dim).at[0].set(self.floor)).constants(domain).replace(min_loss=0)

    def natural_domain(self) -> Domain:
        return Simplex()


class BoundedRegression(LossClass):
    """Predicting y by a . x, where |a| <= `feature_bound` and |y| <= `target_bound`. A row is a, and then y.

    Under the "logistic" and "hinge" `link`, y is -1 or +1.
    """

    feature_bound: Positive = 1.0
    target_bound: Positive = 1.0
    link: Literal["square", "absolute", "logistic", "hinge"] = "square"

    extra_columns: ClassVar[int] = 1

    @property
    def _largest_target(self) -> Any:
        return 1.0 if LINKS[self.link].classifies else self.target_bound

    def limits(self, dim: int) -> tuple[Any, Any]:
        high = jnp.append(jnp.full(dim, self.feature_bound), self._largest_target)
        return -high, high

    def project(self, row: Array) -> Array:
        label, clipped = jnp.where(row[-1] < 0, -1, 1), jnp.clip(row[-1], -self.target_bound, self.target_bound)
        return jnp.append(Ball(self.feature_bound).project(row[:-1]), label if LINKS[self.link].classifies else clipped)

    def loss(self, row: Array) -> Prediction:
        return Prediction(row[:-1], row[-1], LINKS[self.link]())

    def context(self, loss: Prediction) -> Array:
        return loss.features

    def constants(self, domain: Domain, dim: int) -> Constants:
        longest, link = jnp.zeros(dim).at[0].set(self.feature_bound), LINKS[self.link]()
        size = domain.extent(longest)[1] if isinstance(domain, KernelBall) else self.feature_bound * domain.size(dim)
        # The predictions are symmetric around 0, so the largest target stands for the smallest too.
        steepness, target = domain.steepness(longest), self._largest_target
        return prediction.constants_between(link, -size, size, steepness, target, domain.bounded)


BUILT_IN: dict[str, Any] = {
    kind.__name__: kind
    for kind in (BoundedLinear, BoxedLinear, BoundedExperts, BoundedQuadratics, BoundedMarket, BoundedRegression)
}
