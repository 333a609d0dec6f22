"""The nearest point, and the lowest, among those that meet linear equations or inequalities.

Each search runs on constants. The projection on the face that it ends on then gives the derivatives.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from oco_jax.core.numerics import dot, nan_unless_finite, ratio, rounding, tangent_of
from oco_jax.solvers.far import far, far_downhill, pulled_in


class Walls(NamedTuple):
    """The constraints normals @ x <= limits, or == for a face."""

    normals: Array
    limits: Array

    @staticmethod
    def joined(*parts: "Walls") -> "Walls":
        return jax.tree.map(lambda *rows: jnp.concatenate(rows), *parts)

    def opposite(self) -> "Walls":
        return Walls(-self.normals, -self.limits)

    def scaled(self) -> "Walls":
        """The same, with 1 as each normal's largest entry."""
        largest = lax.stop_gradient(abs(self.normals).max(1))
        largest = jnp.where(largest > 0, largest, 1)
        return Walls(self.normals / largest[:, None], self.limits / largest)

    def chosen(self, places: Array) -> "Walls":
        """The place -1 gives a row of zeros."""
        return Walls(*(jnp.where(places >= 0, x[places].T, 0).T for x in self))

    def excess(self, x: Array) -> Array:
        return dot(self.normals, x) - self.limits

    def beyond_rounding(self, x: Array, margin: float = 1.0) -> Array:
        """Each excess of scaled walls, less what rounding explains."""
        return self.excess(x) - margin * _rounding(x) * (abs(x).max() + abs(self.limits))


def _rounding(x: Array) -> float:
    return 2 * rounding(x)


class Span(NamedTuple):
    """An orthonormal basis of some scaled normals, with a row of zeros for each that adds nothing."""

    basis: Array
    recipes: Array  # basis = recipes @ normals

    @staticmethod
    def empty(normals: Array) -> "Span":
        return Span(jnp.zeros_like(normals), jnp.zeros((len(normals), len(normals)), normals.dtype))

    @staticmethod
    def of(normals: Array) -> "Span":
        return Span.empty(normals).extended(normals, 0, len(normals))

    def split(self, v: Array) -> tuple[Array, Array]:
        """The mix of the normals that is nearest to `v`, and the rest.

        Gram and Schmidt's step is taken twice. If the second removes much, the rest was only rounding.
        """
        first = dot(self.basis, v)
        rough = v - dot(first, self.basis)
        second = dot(self.basis, rough)
        rest = rough - dot(second, self.basis)
        return dot(first + second, self.recipes), jnp.where(abs(rest).sum() < abs(rough).sum() / 2, 0, rest)

    def split_normal(self, normal: Array) -> tuple[Array, Array]:
        """The rest is 0 if the normal depends on the others."""
        mix, rest = self.split(normal)
        return mix, jnp.where(abs(rest).max() > _rounding(normal) * (1 + abs(mix).max()), rest, 0)

    def extended(self, normals: Array, first: Any, last: Any) -> "Span":
        def take(place: Array, span: Span) -> Span:
            (mix, rest), here = span.split_normal(normals[place]), jnp.arange(len(normals)) == place
            squared = dot(rest, rest)
            scale = jnp.where(here & (squared > 0), lax.rsqrt(jnp.where(squared > 0, squared, 1)), 0)
            return Span(span.basis + jnp.outer(scale, rest), span.recipes + jnp.outer(scale, here - mix))

        return lax.fori_loop(first, last, take, self)

    def moved(self, x: Array, face: Walls) -> Array:
        return x - dot(dot(self.recipes, face.excess(x)), self.basis)

    def landed(self, y: Array, face: Walls) -> Array:
        """As `moved`, but it meets the equations to its own rounding, however much larger `y` is."""
        return self.moved(self.moved(self.split(y)[1], face), face)


def nearest_on(face: Walls, y: Array) -> Array:
    """The nearest point that meets the equations, of which some may follow from others."""
    face = face.scaled()
    span = Span.of(face.normals)
    return lax.stop_gradient(span.landed(y, face)) + tangent_of(span.moved(y, face))


def nearest_within(walls: Walls, y: Array, equations: int) -> Array:
    """The nearest point of a bounded polyhedron, or NaN. Its first few walls hold as `equations`."""
    y, walls = pulled_in(y, far(y)), walls.scaled()
    found = _search(*lax.stop_gradient((walls, y)))
    return nan_unless_finite(found.x + _change(walls, found, y, equations), y)


def lowest_within(walls: Walls, g: Array, equations: int) -> Array:
    """A point that minimises g . x, or NaN unless its multipliers prove that to half the precision's digits."""
    y, walls = far_downhill(g), walls.scaled()
    found = _search(lax.stop_gradient(walls), y)
    unexplained = abs(y - dot(found.pushes, walls.chosen(found.places).normals)).max()
    balanced = unexplained <= 4 * _rounding(y) * (abs(y).max() + found.pushes.max())
    allowed = jnp.finfo(y.dtype).eps ** 0.5 * abs(y).sum() * abs(found.x).max()
    proven = (balanced & (_doubt(lax.stop_gradient(walls), found) <= allowed)) | jnp.all(g == 0)
    proven &= ~_is_past_a_tip(lax.stop_gradient(walls), found.x)
    return jnp.where(proven, found.x + _change(walls, found, found.x, equations), jnp.nan)


class Search(NamedTuple):
    x: Array
    places: Array  # of the walls that x is held on, or -1
    pushes: Array  # their multipliers
    span: Span
    entering: Array  # the wall that x is on its way to, or -1
    moves: Array


def _change(walls: Walls, found: Search, y: Array, equations: int) -> Array:
    face = walls.chosen(jnp.concatenate([jnp.arange(equations), found.places]))
    return tangent_of(Span.of(face.normals).moved(y, face))


def _doubt(walls: Walls, found: Search) -> Array:
    """How far y . x can be off. Where walls meet at a sharp angle, a rounding error in one moves the corner far.

    A wall that holds x costs its multiplier for each unit that it moves. One that x only touches costs the
    multiplier that it would have if it took another's place.
    """
    blur, noise = jnp.finfo(found.x.dtype).eps * abs(found.x).max(), _rounding(found.x) * abs(found.span.recipes).max(0)

    def cost(wall: Walls) -> Array:
        mix, rest = found.span.split_normal(wall.normals)
        push = jnp.where(mix > noise, ratio(found.pushes, mix), jnp.inf).min()
        return jnp.where(jnp.isfinite(push) & jnp.all(rest == 0), push * jnp.maximum(wall.excess(found.x) + blur, 0), 0)

    return blur * found.pushes.sum() + lax.map(cost, walls).max()


def _is_past_a_tip(walls: Walls, x: Array) -> Array:
    """Whether x lies well beyond where two walls cross that the search took for parallel.

    Their sum is a wall too, and shows it: nearly opposite normals add up without rounding.
    """
    eps = jnp.finfo(x.dtype).eps

    def with_others(wall: Walls) -> Array:
        sums = Walls(walls.normals + wall.normals, walls.limits + wall.limits)
        blur = 2 * eps * (dot(abs(wall.normals), abs(x)) + abs(wall.limits))
        return jnp.any(sums.excess(x) > blur + eps**0.5 * abs(sums.normals).sum(1) * abs(x).max())

    return lax.map(with_others, walls).any()


@jax.jit
def _search(walls: Walls, y: Array) -> Search:
    """Goldfarb and Idnani's (1983) dual method: move to the most violated wall, and let go of any that would pull.

    From far away it is the dual simplex method. The point is NaN if the set is empty, or the search does not end.
    """
    slots = jnp.arange(min(walls.normals.shape))

    def iterate(search: Search) -> Search:
        x, places, pushes, span, entering, moves = search
        entering = jnp.where(entering < 0, jnp.argmax(walls.beyond_rounding(x)), entering)
        mix, rest = span.split_normal(walls.normals[entering])
        needed = jnp.where(
            jnp.any(rest != 0), ratio(jnp.maximum(walls.excess(x)[entering], 0), dot(rest, rest)), jnp.inf
        )
        room = jnp.where(mix > _rounding(x) * abs(mix).max(), ratio(pushes, mix), jnp.inf)
        arrives, step = needed <= room.min(), jnp.minimum(needed, room.min())

        slot = jnp.where(arrives, jnp.argmin(places), jnp.argmin(room))
        places = jnp.where(slots == slot, jnp.where(arrives, entering, -1), places)
        face, span = walls.chosen(places), jax.tree.map(lambda rows: jnp.where(arrives, rows, 0), span)
        span = span.extended(face.normals, jnp.where(arrives, slot, 0), jnp.where(arrives, slot + 1, len(slots)))
        x = span.landed(x - step * rest, face)
        pushes = jnp.maximum(jnp.where(arrives, span.split(y - x)[0], pushes - step * mix), 0)
        return Search(x, places, pushes, span, jnp.where(arrives, -1, entering), moves + 1)

    def unfinished(search: Search) -> Array:
        return (walls.beyond_rounding(search.x).max() > 0) | (search.entering >= 0)

    limit, none = 100 + 20 * sum(walls.normals.shape), jnp.asarray(-1, int)
    start = Search(
        y, none + 0 * slots, jnp.zeros(len(slots), y.dtype), Span.empty(walls.normals[slots]), none, 0 * none
    )
    found = lax.while_loop(lambda search: unfinished(search) & (search.moves < limit), iterate, start)
    return found._replace(x=jnp.where(unfinished(found), jnp.nan, found.x))
