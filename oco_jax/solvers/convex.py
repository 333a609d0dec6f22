"""The minimum of a sum of convex losses and a penalty on a domain, with a certificate.

Each pass over the losses expands their sum around a point. The expansion gives a lower bound, and a
quadratic model whose minimiser on the domain is the next point to try. Kinks are rounded off by a width
that shrinks as in an interior-point method. Where a Hessian would cost too much, a number stands for it,
which makes this the spectral projected gradient method (Birgin, Martinez and Raydan, 2000).
"""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from oco_jax.core.numerics import choose, dot, norm, ratio
from oco_jax.core.roles import Domain, Expansion, Penalty
from oco_jax.solvers import ellipsoid, proximal
from oco_jax.solvers.history import History
from oco_jax.solvers.search import Answer, Best, Search

NEWTON_DIM = 256  # the largest dimension with a Hessian
EXACT_NEWTON_DIM = 2000  # the same where a method without one is slow, and the domain has a step of its own
ELLIPSOID_DIM = 32
MAX_PASSES = {True: 300, False: 5000}  # for one minimum, with and without a Hessian
SHARES = {"quadratic": 1e-10, "kinked": 1e-8}  # default tolerances, of the losses' total size; otherwise 1e-12
SPARSE_SHARE = 1e-6  # wide data is ill-conditioned, so every digit costs many passes
NARROWING = 0.05
MEMORY = {True: 1, False: 10}  # a step must improve on the worst of this many before it


@dataclasses.dataclass(frozen=True)
class Minimizer:
    """Minimises over rounds 1 to t, for rising t. It passes on no derivatives."""

    history: History
    domain: Domain
    penalty: Penalty | None
    dim: int
    tolerance: Any = None

    @functools.cached_property
    def form(self) -> str:
        return self.history.any_page().form

    @property
    def curved(self) -> bool:
        exact = self.penalty is None and proximal.has_own_step(self.domain) and self.domain.exact_step
        slow_otherwise = self.form != "kinked" and self.domain.nonnegative
        return self.dim <= (EXACT_NEWTON_DIM if exact and slow_otherwise else NEWTON_DIM)

    def frozen(self) -> "Minimizer":
        source, domain, penalty, tolerance = lax.stop_gradient(
            (self.history.source, self.domain, self.penalty, self.tolerance)
        )
        return type(self)(dataclasses.replace(self.history, source=source), domain, penalty, self.dim, tolerance)

    def work(self, t: Any) -> Array:
        """About how many operations a pass takes."""
        if self.history.is_sparse:  # an entry is a jump in memory
            return 100.0 * (jnp.asarray(t, float) * self.history.entries + self.dim)
        rounds = jnp.asarray(t, float) + (self.dim if self.curved else 0) + 256
        return rounds * ((self.dim**2 if self.curved else 8 * self.dim) + 2000)

    def envelope(self, answer: Answer, t: Array) -> Array:
        """A function of the losses' and the domain's numbers that has the minimum's derivatives, penalty aside."""

        def term(losses: Any, rounds: Array) -> Array:
            found = losses.expand(answer.point, rounds <= t, answer.width, curved=False)
            return found.value + found.excess

        least = _least(answer.slope, self.domain, self.frozen().penalty, t) if self.domain.bounded else 0
        return self.history.total(term).value + least

    def start(self) -> Search:
        x, zero, count = self.domain.center(self.dim), jnp.zeros(()), jnp.zeros((), int)
        model = jax.tree.map(jnp.zeros_like, jax.eval_shape(self._expanded, x, 1, 1, zero))
        no, merits = jnp.array(False), jnp.zeros(MEMORY[self.curved])
        return Search(
            Best(x, zero, zero), x, model, count, zero, zero, merits, x, zero, no, zero, count, count, no, count
        )

    def solve(self, search: Search, t: Array) -> Search:
        return lax.while_loop(lambda s: ~s.done, lambda s: self.advance(s, t), search._replace(done=jnp.array(False)))

    def advance(self, search: Search, t: Array) -> Search:
        """One pass. After the one that is `done`, the search can go on to a later round."""
        trial, forced = self._tried(search, t)
        search = self._judged(search, trial, forced, t)._replace(passes=search.passes + 1)
        renewed = (search.passes == 1) & self.history.is_sparse  # wide data is fitted exactly for a long time
        search = search._replace(unit=jnp.where((search.unit > 0) & ~renewed, search.unit, trial.model.size))
        going = (search.best.gap > self._tolerance(search, t)) & (search.stalls < 3)
        going &= search.passes < MAX_PASSES[self.curved]
        if self.form == "unknown" and self.domain.bounded and self.dim <= ELLIPSOID_DIM:
            search = search._replace(best=self._finished(search, t, ~going))
        return search._replace(passes=search.passes * going, done=~going)

    def _tried(self, search: Search, t: Array) -> tuple[Search, Array]:
        """The search as it is if it takes the next point, and whether it must, because the sum itself is new."""
        first, kinked = search.passes == 0, self.form == "kinked"
        typical = (search.model.size + search.unit) / t
        opening = kinked & (search.passes == 1)  # now the losses' size is known, and so a first width
        narrowing = kinked & search.centered & ~self._narrow_enough(search, t, typical)
        width = jnp.where(opening, 0.03 * typical, jnp.where(narrowing, NARROWING, 1) * search.width)
        stays, forced = first | opening, first | opening | narrowing
        target = lax.cond((search.length == 1) & ~stays, lambda: self._target(search, t, width), lambda: search.target)
        point = jnp.where(stays, search.point, (1 - search.length) * search.point + search.length * target)
        point, model = self._look(search, point, t, width)

        value, gap = model.value + self._penalty(point, t), self._gap(point, model, t)
        joined = search.best.joined(point, value, gap, self._noise(model, point, t))
        merits = jnp.where(forced, value + model.excess, jnp.roll(search.merits, 1).at[0].set(value + model.excess))
        if not self.curved:
            model = model._replace(hessian=self._stiffness(search, point - search.point, model))
        trial = search._replace(point=point, model=model, covered=t, width=width, gap=gap, merits=merits, target=target)
        return trial._replace(best=choose(first, Best(point, value, value - gap), joined)), forced

    def _judged(self, search: Search, trial: Search, forced: Array, t: Array) -> Search:
        """The trial if it descends, or else the search with a shorter step."""
        step, noise = trial.point - search.point, self._noise(trial.model, trial.point, t)
        charge = self._penalty(trial.point, t) - self._penalty(search.point, t)
        before, after = (dot(x.model.gradient, step) + charge for x in (search, trial))
        rise = trial.merits[0] - search.merits[0]
        level = (abs(rise) <= noise) & (abs(before) <= 16 * noise)  # near the minimum only the gap shows progress
        descends = jnp.where(level, trial.gap < search.gap, trial.merits[0] <= search.merits.max() + 0.01 * before)
        accepted = forced | descends | (level & (not self.curved))
        stuck = level & ~descends if self.curved else jnp.all(step == 0)
        close = (-before <= trial.width) & (search.length == 1) if self.domain.exact_step else False
        centered = accepted & ~forced & (close | (trial.gap <= 2 * trial.model.slack)) | (stuck & self.curved)
        # The tangents at both ends meet at the kink, if there is one.
        length = search.length * jnp.clip(jnp.nan_to_num(ratio(rise - after, before - after), nan=0.1), 0.01, 0.5)
        return choose(accepted, trial, search._replace(best=trial.best, target=trial.target))._replace(
            length=jnp.where(accepted | centered, 1, length),
            centered=centered,
            stalls=jnp.where(forced, 0, search.stalls + stuck),
        )

    def _noise(self, model: Expansion, x: Array, t: Array) -> Array:
        """The rounding in a value. A logarithm near 1 rounds as 1 does."""
        return 8 * jnp.finfo(x.dtype).eps * (model.size + self._penalty(x, t) + t * (self.form == "smooth"))

    def _expanded(self, x: Array, first: Any, last: Any, width: Array, rough: bool = False) -> Expansion:
        def term(losses: Any, rounds: Array) -> Expansion:
            counted = (rounds >= first) & (rounds <= last)
            found = jax.tree.map(
                lambda x: jnp.asarray(x, float), losses.expand(x, counted, width, self.curved and not rough)
            )
            return jax.tree.map(lambda x: jnp.where(counted.any(), x, 0), found) if self.history.in_order else found

        sums = self.history.total(term, first, last)
        return Expansion(*(total.value for total in sums))

    def _look(self, search: Search, point: Array, t: Array, width: Array) -> tuple[Array, Expansion]:
        first = search.passes == 0
        if self.form == "quadratic" and self.curved:  # the model is exact, so each round is read once
            old, step = search.model, point - search.point
            pull = dot(old.hessian, step)
            value = old.value + dot(old.gradient + pull / 2, step)
            rounding = 8 * jnp.finfo(value.dtype).eps * norm(dot(abs(old.hessian), abs(step))) * self._room(search, t)
            shifted = old._replace(
                value=value, size=abs(value), gradient=old.gradient + pull, slack=old.slack + rounding
            )
            trusted = shifted.slack <= self._tolerance(search, t) / 4  # or else all rounds are read again
            known = jnp.where(trusted, search.covered, 0)
            new = self._expanded(point, search.skipped + known + 1, jnp.where(known < t, search.skipped + t, 0), width)
            return point, jax.tree.map(lambda a, b: jnp.where(trusted, a, 0) + b, shifted, new)
        if self.form == "unknown":  # the last answer may lie on a kink whose gradient is NaN
            broken = first & ~jnp.isfinite(search.model.gradient).all()
            point = jnp.where(broken, self.domain.center(self.dim), point)
        if self.domain.nonnegative:  # a trace of every vertex, in case new rounds ruin the last answer
            point = jnp.where(first, point + 2**-20 * (self.domain.center(self.dim) - point), point)
        elif self.form == "smooth" and self.curved:  # the first pass is at the last point, so only new rounds count
            new = self._expanded(point, search.skipped + first * search.covered + 1, search.skipped + t, width)
            return point, jax.tree.map(lambda a, b: jnp.where(first, a, 0) + b, search.model, new)
        return point, self._expanded(point, search.skipped + 1, search.skipped + t, width)

    def _target(self, search: Search, t: Array, width: Array) -> Array:
        x, model = search.point, search.model
        if not self.curved:
            size = 1 / model.hessian
            return proximal.prox_of(self.domain, self.penalty, t)(x - size * model.gradient, size)
        # Damping that fades with the gap keeps a step finite where the losses are flat.
        damping = ratio(1e-3 * jnp.where(jnp.isfinite(search.gap), search.gap, 0), self._room(search, t) ** 2)
        hessian = model.hessian + damping * jnp.eye(self.dim)
        start = search.target if self.domain.nonnegative else x  # it has the last answer's zeros
        gradient = model.gradient + (width - search.width) * model.drift + dot(hessian, start - x)
        if self.penalty is None and proximal.has_own_step(self.domain):
            easy = (search.passes < 10) & (self.form == "smooth")  # a stiff Hessian magnifies any slack
            return self.domain.rough_step(start, gradient, hessian, jnp.where(easy, 0.1, 0))
        return proximal.by_prox(self.domain, start, gradient, hessian, self.penalty, t)

    def _stiffness(self, search: Search, step: Array, model: Expansion) -> Array:
        """Barzilai and Borwein's two estimates of the curvature, the larger where they differ much."""
        change = model.gradient - search.model.gradient
        low, high = ratio(dot(step, change), dot(step, step)), ratio(dot(change, change), dot(step, change))
        old = jnp.where(search.model.hessian > 0, search.model.hessian, 1.0)
        same_sum = (search.passes > 0) & (low > 0)
        return jnp.where(
            same_sum, jnp.where(search.passes % 3 == 0, high, low), jnp.where(search.passes > 1, old / 4, old)
        )

    def _penalty(self, x: Array, t: Array) -> Array:
        return jnp.zeros(()) if self.penalty is None else t * self.penalty(x)

    def _room(self, search: Search, t: Array) -> Any:
        """About how far away the minimiser can be."""
        if self.domain.bounded or self.penalty is None:
            return self.domain.reach(self.dim)
        return self.penalty.radius(search.merits[0] / t)

    def _gap(self, x: Array, model: Expansion, t: Array) -> Array:
        """How far below the value at `x` the minimum can be: the most that the expansion's linear bound drops."""
        domain, penalty, g = self.domain, self.penalty, model.gradient
        if not domain.bounded:  # no loss is negative, so the minimiser's penalty is at most the whole value here
            assert penalty is not None
            domain = domain.within(penalty.radius(model.value / t + penalty(x)))  # type: ignore[attr-defined]
        gap = model.slack + dot(g, x) + self._penalty(x, t) - _least(g, domain, penalty, t)
        if self.history.is_sparse:  # its losses are never negative
            gap = jnp.minimum(gap, model.value + self._penalty(x, t))
        return jnp.where(jnp.isnan(gap), jnp.inf, gap)

    def _tolerance(self, search: Search, t: Array) -> Array:
        size = search.model.size + self._penalty(search.point, t) + search.unit
        share = SHARES.get(self.form, 1e-12) if self.curved else SPARSE_SHARE if self.history.is_sparse else 1e-8
        share = max(share, 4 * jnp.finfo(size.dtype).eps)
        return share * size if self.tolerance is None else self.tolerance

    def _narrow_enough(self, search: Search, t: Array, typical: Array) -> Array:
        """Past this, rounding in the slopes costs the certificate more than the width does."""
        least = jnp.sqrt(jnp.finfo(typical.dtype).eps / t) * typical * 10
        return (search.model.slack <= self._tolerance(search, t) / 2) | (search.width <= least)

    def _finished(self, search: Search, t: Array, stopped: Array) -> Best:
        """A loss of the user's may have kinks that its Hessian does not show, which the ellipsoid method survives."""

        def look(x: Array) -> tuple[Array, Array]:
            value, _, gradient, *_ = self._expanded(x, search.skipped + 1, search.skipped + t, search.width, rough=True)
            return value + self._penalty(x, t), gradient + (0 if self.penalty is None else t * self.penalty.gradient(x))

        goal = self._tolerance(search, t) * (1e4 if self.tolerance is None else 1)
        return ellipsoid.improved(search.best, look, self.domain, jnp.where(stopped, goal, jnp.inf))


def _least(g: Array, domain: Domain, penalty: Penalty | None, t: Array) -> Array:
    if penalty is None:
        return domain.extent(g)[0]
    corner = penalty.minimizer(g, t, domain)
    return dot(g, corner) + t * penalty(corner)
