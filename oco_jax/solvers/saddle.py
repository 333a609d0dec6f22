"""Kinked losses in high dimension, by the primal-dual hybrid gradient method (Chambolle and Pock, 2011).

A kinked loss is the most of slope * (prediction - target) over an interval of slopes. Any choice of the slopes
gives a lower bound. The iteration is reflected, drawn back to an anchor as Halpern's is, and restarted.
"""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from oco_jax.core.numerics import choose, dot, norm, ratio, unit
from oco_jax.core.roles import Expansion
from oco_jax.solvers.convex import Minimizer
from oco_jax.solvers.proximal import prox_of
from oco_jax.solvers.search import Answer, Best

STEPS = 16  # between two certificates
MAX_CERTIFICATES = 500
SHARE = 1e-6  # the default tolerance, of the losses' total size


class Pair(NamedTuple):
    point: Array
    slopes: Array  # one per round
    gradient: Array  # that the slopes add up to


class Saddle(NamedTuple):
    """The state between two certificates."""

    best: Best
    pair: Pair
    anchor: Pair
    since_anchor: Array
    residuals: Array  # at the anchor, and at the last certificate
    stretch: Array  # the most that the features lengthen a vector
    balance: Array  # of the slopes' step to the point's, at their geometric mean
    unit: Array
    passes: Array
    done: Array
    skipped: Array

    def since(self, skipped: Array) -> "Saddle":
        return self._replace(skipped=skipped)

    @property
    def answer(self) -> Answer:
        return Answer(
            self.best.point, self.best.gap, self.pair.gradient, jnp.nan * self.unit
        )  # no width: no derivative


@dataclasses.dataclass(frozen=True)
class SaddleMinimizer(Minimizer):
    def work(self, t: Any) -> Array:
        return STEPS * super().work(t)

    def start(self) -> Any:
        x, zero, count = self.domain.center(self.dim), jnp.zeros(()), jnp.zeros((), int)
        pair = Pair(x, jnp.zeros(self.history.pages * self.history.size), jnp.zeros_like(x))
        best, no = Best(x, zero, zero), jnp.array(False)
        return Saddle(best, pair, pair, count, jnp.zeros(2), zero, zero, zero, count, no, count)

    def advance(self, search: Any, t: Array) -> Any:
        search = lax.cond(search.passes == 0, lambda: self._begun(search, t), lambda: search)

        def iterate(count: Array, both: tuple[Pair, Pair]) -> tuple[Pair, Pair]:
            pair, stepped = both
            pull = 1 / (search.since_anchor + count + 2)
            pair = jax.tree.map(
                lambda z, to, home: (1 - pull) * (2 * to - z) + pull * home, pair, stepped, search.anchor
            )
            return pair, self._stepped(pair, search, t)

        pair, stepped = lax.fori_loop(0, STEPS, iterate, (search.pair, self._stepped(search.pair, search, t)))
        model = self._certificate(stepped, search.skipped, t)
        value, gap = model.value + self._penalty(stepped.point, t), self._gap(stepped.point, model, t)
        best = choose(
            search.passes == 0, Best(stepped.point, value, value - gap), search.best.joined(stepped.point, value, gap)
        )
        search = search._replace(
            best=best, passes=search.passes + 1, unit=jnp.where(search.unit > 0, search.unit, value)
        )

        share = max(SHARE, 16 * jnp.finfo(value.dtype).eps)
        going = best.gap > (share * (best.upper + search.unit) if self.tolerance is None else self.tolerance)
        going &= search.passes < MAX_CERTIFICATES
        return self._restarted(search, pair, stepped, ~going)._replace(passes=search.passes * going, done=~going)

    def _restarted(self, search: Saddle, pair: Pair, stepped: Pair, forced: Array) -> Saddle:
        """Moves the anchor once the residual has fallen far, or has stopped falling."""

        def distances(a: Pair, b: Pair) -> tuple[Array, Array]:
            return norm(a.point - b.point), norm(a.slopes - b.slopes)

        primal, dual = distances(pair, stepped)
        residual, (first, last) = jnp.hypot(primal * search.balance, dual), search.residuals
        first, count = jnp.where(search.since_anchor == 0, residual, first), search.since_anchor + STEPS
        due = (
            (residual < 0.2 * first)
            | ((residual < 0.8 * first) & (residual > last))
            | (count > STEPS * search.passes / 3)
        )
        primal, dual = distances(search.anchor, stepped)
        balance = jnp.where((primal > 0) & (dual > 0), jnp.sqrt(search.balance * ratio(dual, primal)), search.balance)
        restart = search._replace(pair=stepped, anchor=stepped, since_anchor=0 * count, balance=balance)
        return choose(
            due | forced,
            restart,
            search._replace(pair=pair, since_anchor=count, residuals=jnp.stack([first, residual])),
        )

    def _predicted(self, losses: Any, point: Array, counted: Array) -> tuple[Array, Any]:
        """A page's predictions, and the function from its slopes to their gradient."""
        if self.history.is_sparse:
            return losses.predicted(point, counted), lambda slopes: losses.spread(slopes, counted)
        predictions, back = jax.vjp(lambda x: jax.vmap(lambda loss: loss.predicted(x))(losses), point)
        return predictions, lambda slopes: back(slopes)[0]

    def _visit(self, skipped: Array, t: Array, point: Array, slopes: Array, choice: Any) -> tuple[Array, Array, Any]:
        """The slopes `choice(errors, old slopes, their limits)`, their gradient, and the errors' two sums."""

        def on_page(state: Any, losses: Any, rounds: Array) -> Any:
            counted = (rounds > skipped) & (rounds <= skipped + t)
            predictions, spread = self._predicted(losses, point, counted)
            old = lax.dynamic_slice_in_dim(state[0], rounds[0] - 1, len(rounds))
            new = jnp.where(counted, choice(predictions, losses.target, old, losses.link.slopes(losses.target)), 0)
            values = jnp.where(counted, losses.link(predictions, losses.target), 0)
            sums = state[2] + jnp.stack([values.sum(), values.sum() - dot(new, predictions - losses.target)])
            return lax.dynamic_update_slice_in_dim(state[0], new, rounds[0] - 1, 0), state[1] + spread(new), sums

        return self.history.fold(on_page, (slopes, jnp.zeros_like(point), jnp.zeros(2)), skipped + 1, skipped + t)

    def _begun(self, search: Saddle, t: Array) -> Saddle:
        point, slopes, _ = search.pair

        def power(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            image = self._visit(search.skipped, t, state[0], slopes, lambda z, *_: z)[1]
            return unit(image), norm(image)

        start = unit(2 + jnp.cos(jnp.arange(self.dim, dtype=float) ** 2))
        stretch = 1.05 * jnp.sqrt(lax.fori_loop(0, 24, power, (start, search.unit))[1])
        rounds = jnp.arange(1, len(slopes) + 1) - search.skipped
        slopes = jnp.where((rounds >= 1) & (rounds <= t), slopes, 0)
        pair = Pair(point, *self._visit(search.skipped, t, point, slopes, lambda z, y, old, _: old)[:2])
        room = jnp.asarray(self.domain.reach(self.dim)) if self.domain.bounded else 1 + norm(point)
        balance = jnp.sqrt(1.0 * t) / jnp.where(room > 0, room, 1) / 2
        return search._replace(pair=pair, anchor=pair, stretch=jnp.where(stretch > 0, stretch, 1), balance=balance)

    def _stepped(self, pair: Pair, search: Saddle, t: Array) -> Pair:
        size, dual_size = 1 / (search.stretch * search.balance), search.balance / search.stretch
        point = prox_of(self.domain, self.penalty, t)(pair.point - size * pair.gradient, size)

        def ascend(predictions: Array, targets: Array, old: Array, limits: Any) -> Array:
            return jnp.clip(old + dual_size * (predictions - targets), *limits)

        return Pair(point, *self._visit(search.skipped, t, 2 * point - pair.point, pair.slopes, ascend)[:2])

    def _certificate(self, pair: Pair, skipped: Array, t: Array) -> Expansion:
        _, gradient, (value, slack) = self._visit(skipped, t, pair.point, pair.slopes, lambda z, y, old, _: old)
        return Expansion(value, value, gradient, 0.0, slack)
