"""The roles in a game. Every method is written for one game, with no batch axis."""

import abc
import dataclasses
import math
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.component import Component
from oco_jax.core.fields import OptionalNonNegative
from oco_jax.errors import InputError


class Domain(Component, abc.ABC):
    """A closed convex set of decisions."""

    @abc.abstractmethod
    def project(self, y: ArrayLike) -> Array:
        """The nearest point. It is not finite if `y` is not, so that a diverged run cannot hide."""

    def project_in_norm(self, y: ArrayLike, matrix: ArrayLike) -> Array:
        """The point x that minimises (x - y)' matrix (x - y), for a positive definite matrix."""
        raise InputError(f"{type(self).__name__} has no `project_in_norm`")

    @abc.abstractmethod
    def linear_minimizer(self, g: ArrayLike) -> Array:
        """A point x that minimises g . x."""

    @abc.abstractmethod
    def diameter(self, dim: int) -> ArrayLike:
        """The largest Euclidean distance between two points."""

    @abc.abstractmethod
    def contains(self, x: ArrayLike) -> Array:
        """Whether `x` is in the set, up to rounding."""

    def center(self, dim: int) -> Array:
        """Where learners start."""
        return self.project(jnp.zeros(dim))

    def reach(self, dim: int) -> ArrayLike:
        """At least the largest distance from the centre."""
        return self.diameter(dim)

    def check(self, dim: int) -> None:
        """Raise `InputError` if the set does not exist in this dimension."""


class Loss(Component, abc.ABC):
    """One round's function."""

    # Whether the value is sure to be non-finite when the decision is, which saves checking the decision.
    exposes_divergence: ClassVar[bool] = False

    @abc.abstractmethod
    def __call__(self, x: Any) -> Array: ...

    def gradient(self, x: Any) -> Any:
        """A subgradient at `x`."""
        return jax.grad(self)(x)

    def signal(self, decision: "Decision") -> Any:
        """What a learner sees under partial monitoring."""
        raise InputError(f"the learner asks for a signal, and {type(self).__name__} losses give none")


class Penalty(Component, abc.ABC):
    """A known convex function that learner and competitor pay in every round."""

    @abc.abstractmethod
    def __call__(self, x: Any) -> Array: ...

    @abc.abstractmethod
    def minimizer(self, g: Array, weight: ArrayLike, domain: Domain) -> Array:
        """A point x of the domain that minimises g . x + weight * penalty(x)."""


class Constants(Component):
    """What theorems need to know of the losses. A field left out is unknown."""

    gradient_bound: OptionalNonNegative = None  # of a gradient's Euclidean norm
    spread: OptionalNonNegative = None  # of a gradient's largest entry less its smallest
    curvature: OptionalNonNegative = None  # every loss is this strongly convex

    def over(self, other: "Constants") -> "Constants":
        """These values, then `other`'s, then the ones that are true of any convex loss."""
        vacuous = jax.tree.unflatten(jax.tree.structure(Constants(0, 0, 0)), [math.inf, math.inf, 0.0])
        return jax.tree.map(
            lambda *xs: next(x for x in xs if x is not None), self, other, vacuous, is_leaf=lambda x: x is None
        )


class Decision(NamedTuple):
    """What a learner does in one round. A bare array stands for `Decision(array)`."""

    point: Any
    probes: Any = None  # points, stacked; the learner pays their mean loss instead of `point`'s
    mean: Any = None  # the expectation of a sampled point; an adversary sees this, never the sample
    memo: Any = None  # anything that `update` should get back


@dataclasses.dataclass(frozen=True)
class Round:
    """What a learner may know in round `t`, counted from 1. A wrapper passes on a changed copy."""

    t: Array
    horizon: int
    dim: int
    domain: Domain
    penalty: Penalty | None
    constants: Constants
    context: Any = None
    key: Any = None  # the same in `decide` and `update`; `init` has its own
    decision: Any = None  # in `update`
    blank_feedback: Any = None  # in `init`: zeros in the shape of the feedback

    def replace(self, **changes: Any) -> "Round":
        return dataclasses.replace(self, **changes)


Feedback = Literal["gradient", "loss", "values", "signal"]


class Learner(Component, abc.ABC):
    """An online algorithm: `init`, then `decide` and `update` in each round.

    `feedback` names what `update` gets: the "gradient" at the decision, the whole "loss",
    its "values" at the probes, or a "signal".
    """

    feedback: ClassVar[Feedback] = "gradient"
    bound_holds: ClassVar[Literal["per run", "in expectation"]] = "per run"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls._outgrew("bound", harmless={"prepare", "tuned_step_size"}):  # the theorem is about another algorithm
            cls.bound = Learner.bound  # type: ignore[method-assign]

    def prepare(self, now: Round) -> "Learner":
        """Runs before any compile, to fix shapes and to refuse a game by raising `InputError`.

        By default it prepares the learners in the fields. A wrapper that gives them another round overrides it.
        """
        children, structure = jax.tree.flatten(self, is_leaf=lambda x: isinstance(x, Learner) and x is not self)
        return jax.tree.unflatten(structure, [x.prepare(now) if isinstance(x, Learner) else x for x in children])

    @abc.abstractmethod
    def init(self, now: Round) -> Any:
        """The state before round 1: any pytree of arrays."""

    def decide(self, state: Any, now: Round) -> Any:
        """The decision: by default the state, or its first item."""
        return state[0] if isinstance(state, tuple | list) else state

    @abc.abstractmethod
    def update(self, state: Any, now: Round, feedback: Any, /) -> Any:
        """The next state."""

    def bound(self, now: Round) -> ArrayLike:
        """A proven bound on the regret after round `now.t`, or NaN."""
        return math.nan


class Environment(Component, abc.ABC):
    """Who picks the losses. It has a field or property `dim`.

    `draw` never sees the learner, so all learners share its work. If it returns the loss itself,
    nothing more is needed; an adversary also defines `respond`.
    """

    if TYPE_CHECKING:

        @property
        def dim(self) -> int: ...

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls._outgrew("constants", harmless={"natural_domain", "check", "horizon", "context"}):
            cls.constants = Environment.constants  # type: ignore[method-assign]

    def init(self, key: Array) -> tuple[Any, Any]:
        """The first states of chance and of the adversary."""
        return None, None

    @abc.abstractmethod
    def draw(self, chance: Any, t: Array, key: Array) -> tuple[Any, Any]:
        """The next state of chance, and round t's draw."""

    def context(self, draw: Any) -> Any:
        """The part of the draw that the learner sees before it decides."""
        return None

    def respond(self, adversary: Any, draw: Any, seen: Any) -> tuple[Any, Loss]:
        """The adversary's next state and the loss. `seen` is the decision's mean, if `adaptive`."""
        return adversary, draw

    @property
    def adaptive(self) -> bool:
        """Whether losses depend on the learner. If not, one comparator serves all learners."""
        return type(self).respond is not Environment.respond

    @property
    def random(self) -> bool:
        """Whether losses depend on the seed."""
        return True

    def horizon(self, asked: int | None) -> int:
        """The number of rounds to play. Data can supply it, or refuse it."""
        if asked is None:
            raise InputError(f"horizon is missing, and {type(self).__name__} has no length of its own")
        return asked

    def natural_domain(self) -> Domain:
        """The domain of a game that names none."""
        raise InputError(f"{type(self).__name__} has no natural domain, so the game must name one")

    def constants(self, domain: Domain) -> Constants:
        """What is true of every loss on this domain."""
        return Constants()

    def check(self, domain: Domain) -> None:
        """Raise `InputError` if the losses are not defined on this domain."""


class Measure(Component, abc.ABC):
    """Something recorded during a game and reported at each checkpoint."""

    # If not, and the environment is not adaptive, one record serves all learners.
    reads_decisions: ClassVar[bool] = True

    @abc.abstractmethod
    def init(self, now: Round) -> Any: ...

    @abc.abstractmethod
    def record(self, stats: Any, now: Round, loss: Any, paid: Any) -> Any: ...

    @abc.abstractmethod
    def report(self, stats: Any, now: Round) -> dict[str, Any]: ...
