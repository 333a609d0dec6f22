"""Sets that linear equations and inequalities cut out."""

import abc
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core.fields import Numbers, Real, RealOrVector, check_length
from oco_jax.core.numerics import dot, nan_unless_finite, norm, tangent_of
from oco_jax.core.roles import Domain
from oco_jax.domains import inequalities
from oco_jax.domains.points import as_point
from oco_jax.domains.settings import settings_of
from oco_jax.domains.unconstrained import Unbounded
from oco_jax.errors import InputError
from oco_jax.solvers import polyhedron
from oco_jax.solvers.polyhedron import Walls
from oco_jax.solvers.whitening import Root

Rows = Annotated[Any, Numbers(ranks=(2,))]
if TYPE_CHECKING:
    OptionalRows = Any
    OptionalVector = Any
else:
    OptionalRows, OptionalVector = Rows | None, RealOrVector | None
MAX_CHECKED = 10_000  # sets in a sweep, each of which takes a solver to check


class Polyhedron(Domain):
    @abc.abstractmethod
    def walls(self, like: Array) -> Walls:
        """Inequalities that define the set, in the precision of a point. An equation gives two."""

    @abc.abstractmethod
    def nearest(self, walls: Walls, y: Array) -> Array:
        """The projection, given the walls in any linear variable."""

    def project(self, y: ArrayLike) -> Array:
        y = as_point(y)
        return nan_unless_finite(self.nearest(self.walls(y), y), y)

    def newton_step(self, x: Array, gradient: Array, matrix: Array) -> Array:
        root, (normals, limits) = Root.firm(matrix), self.walls(x)
        found = root.original(self.nearest(Walls(root.slopes(normals), limits), root.point(x) - root.slopes(gradient)))
        return lax.stop_gradient(self.project(found)) + tangent_of(found)  # the projection only undoes rounding

    def contains(self, x: ArrayLike) -> Array:
        x = as_point(x)
        return jnp.all(self.walls(x).scaled().beyond_rounding(x, margin=4) <= 0) & jnp.isfinite(x).all()

    def _rows(self, normals: Any, limits: Any, like: Array) -> Walls:
        self.check(len(like))
        normals = jnp.atleast_2d(jnp.asarray(normals, like.dtype))
        return Walls(normals, jnp.broadcast_to(jnp.asarray(limits, like.dtype), len(normals)))


class Halfspace(Unbounded, Polyhedron):
    """The points with normal . x <= limit. It is unbounded, so most games need bounded `competitors`.

    >>> Halfspace(normal=[0, 2], limit=1).project([3.0, 4.0]).tolist()
    [3.0, 0.5]
    """

    normal: Annotated[Any, Numbers(ranks=(1,))]
    limit: Real = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(not normal.any() for [normal] in settings_of(self.normal)):
            raise InputError("Halfspace: normal must not be all zeros")

    def check(self, dim: int) -> None:
        check_length("Halfspace", "normal", self.normal, dim)

    def walls(self, like: Array) -> Walls:
        return self._rows(self.normal, self.limit, like)

    def nearest(self, walls: Walls, y: Array) -> Array:
        return jnp.where(walls.scaled().excess(y) <= 0, y, polyhedron.nearest_on(walls, y))


class Affine(Unbounded, Polyhedron):
    """The points with equations @ x = totals. It is unbounded, so most games need bounded `competitors`.

    An equation may follow from the others.

    >>> Affine(equations=[[0, 2]], totals=1).project([3.0, 4.0]).tolist()
    [3.0, 0.5]
    """

    equations: Rows
    totals: RealOrVector = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for equations, totals in settings_of(self.equations, self.totals, limit=MAX_CHECKED):
            inequalities.check_affine(equations, totals)

    def check(self, dim: int) -> None:
        inequalities.check_columns("Affine", "equations", self.equations, dim)

    def walls(self, like: Array) -> Walls:
        face = self._rows(self.equations, self.totals, like)
        return Walls.joined(face, face.opposite())

    def nearest(self, walls: Walls, y: Array) -> Array:
        x = polyhedron.nearest_on(Walls(*(rows[: len(rows) // 2] for rows in walls)), y)
        return jnp.where(walls.scaled().beyond_rounding(x, margin=64).max() <= 0, x, jnp.nan)


class Polytope(Polyhedron):
    """The points with matrix @ x <= limits, and if given, low <= x <= high and equations @ x = totals.

    It must be bounded. Its diameter and reach are those of the box from `low` to `high` if both are given, and
    otherwise of the smallest box around it, which takes two linear programs per coordinate.

    >>> triangle = Polytope(matrix=[[1, 1]], limits=1, low=0)
    >>> [round(x, 5) for x in triangle.project([1.0, 0.5]).tolist()]
    [0.75, 0.25]
    """

    matrix: Rows
    limits: RealOrVector
    low: OptionalVector = None
    high: OptionalVector = None
    equations: OptionalRows = None
    totals: OptionalVector = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.equations is None) != (self.totals is None):
            raise InputError("Polytope: equations and totals go together")
        for normals, sides in self._each_set():
            inequalities.check_polytope(normals, sides, boxed=self.low is not None and self.high is not None)

    def _each_set(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        fields = (getattr(self, name) for name in self._rules)
        return itertools.starmap(inequalities.of_polytope, settings_of(*fields, limit=MAX_CHECKED))

    def check(self, dim: int) -> None:
        inequalities.check_columns("Polytope", "matrix", self.matrix, dim)

    def check_axes(self, dim: int) -> None:
        if jnp.result_type(float) == jnp.float32:
            for normals, sides in self._each_set():
                inequalities.check_resolved(normals, sides)

    @property
    def _equations(self) -> int:
        return 0 if self.equations is None else len(self.equations)

    def walls(self, like: Array) -> Walls:
        parts, axes = [self._rows(self.matrix, self.limits, like)], jnp.eye(len(like), dtype=like.dtype)
        if self.equations is not None:
            face = self._rows(self.equations, self.totals, like)
            parts = [face, face.opposite(), *parts]
        if self.low is not None:
            parts.append(self._rows(axes, self.low, like).opposite())
        if self.high is not None:
            parts.append(self._rows(axes, self.high, like))
        return Walls.joined(*parts)

    def nearest(self, walls: Walls, y: Array) -> Array:
        return polyhedron.nearest_within(walls, y, self._equations)

    def project(self, y: ArrayLike) -> Array:
        return self._clipped(super().project(y))

    def linear_minimizer(self, g: ArrayLike) -> Array:
        g = as_point(g)
        return self._clipped(polyhedron.lowest_within(self.walls(g), g, self._equations))

    def _clipped(self, x: Array) -> Array:
        """Undoes rounding, so that a box with the same sides contains the point."""
        low, high = (None if side is None else jnp.asarray(side, x.dtype) for side in (self.low, self.high))
        return lax.stop_gradient(jnp.clip(x, low, high)) + tangent_of(x)

    def extent(self, g: Array) -> tuple[Array, Array]:
        least, most = self._least(jnp.stack([g, -g]))
        return least, -most

    def _least(self, slopes: Array) -> Array:
        return lax.map(lambda g: dot(g, self.linear_minimizer(g)), slopes)

    def bounding_box(self, dim: int) -> tuple[Array, Array]:
        if self.low is not None and self.high is not None:
            return jnp.full(dim, self.low, float), jnp.full(dim, self.high, float)
        least = self._least(jnp.concatenate([jnp.eye(dim), -jnp.eye(dim)]))
        return least[:dim], -least[dim:]

    def center(self, dim: int) -> Array:
        """The point nearest to the box's middle, and so no further than that from any other."""
        low, high = self.bounding_box(dim)
        return self.project(low / 2 + high / 2)

    def diameter(self, dim: int) -> ArrayLike:
        low, high = self.bounding_box(dim)
        return norm(high - low)

    def reach(self, dim: int) -> ArrayLike:
        return self.diameter(dim) / 2

    def size(self, dim: int) -> Array:
        low, high = self.bounding_box(dim)
        return norm(jnp.maximum(abs(low), abs(high)))
