"""The best fixed decision in hindsight: from a running sum, or solved from the losses."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from oco_jax.core.numerics import Total, tangent_of
from oco_jax.core.roles import Domain, Loss, Measure, Round
from oco_jax.domains import Ball, KernelBall
from oco_jax.solvers.convex import Minimizer
from oco_jax.solvers.history import History, filled, keeping, room_for
from oco_jax.solvers.methods import minimizer_for
from oco_jax.solvers.search import Answer, Search


def _report(total: Total, best: Array, gap: Array, now: Round) -> dict[str, Any]:
    gap = jnp.where(jnp.isfinite(total.high), gap, jnp.nan)
    report = {"best_loss": total if now.penalty is None else total.plus(now.t * now.penalty(best)), "gap": gap}
    return report if now.competitors is None else report | {"covered": _covered(now.domain, now.competitors, best)}


def _covered(domain: Domain, competitors: Domain, best: Array) -> Array:
    """A learner's theorem covers the competitors that it could have played."""
    if isinstance(domain, KernelBall) and isinstance(competitors, KernelBall):
        same = (domain.kernel, domain.degree) == (competitors.kernel, competitors.degree)
        return jnp.asarray(same & (domain.bandwidth == competitors.bandwidth) & (domain.radius >= competitors.radius))
    mixed = isinstance(domain, KernelBall) or isinstance(competitors, KernelBall)
    return jnp.array(False) if mixed else domain.contains(best)


class Summing(Measure):
    """For losses whose sum a few numbers stand for."""

    reads_decisions: ClassVar[bool] = False

    def init(self, now: Round) -> Any:
        return now.blank_feedback.empty_sum()

    def record(self, so_far: Any, now: Round, loss: Loss, paid: Any) -> Any:
        return so_far.plus(loss)


class BestSummed(Summing):
    def report(self, so_far: Any, now: Round) -> dict[str, Any]:
        # By the envelope theorem, the minimum's derivative in the losses does not involve the minimiser's.
        best = lax.stop_gradient(so_far).minimizer(now.competitors or now.domain, now.penalty, now.t)
        return _report(so_far.at(best), best, jnp.zeros(()), now)


class BestKept(Measure):
    """For losses that cannot be drawn again, because they answer the learner. It keeps them all."""

    tolerance: Any = None

    def init(self, now: Round) -> Any:
        return room_for(now.blank_feedback, now.horizon)

    def record(self, losses: Any, now: Round, loss: Loss, paid: Any) -> Any:
        return keeping(losses, loss, now.t)

    def report(self, losses: Any, now: Round) -> dict[str, Any]:
        hindsight = Hindsight.of(
            History.of_stack(filled(losses, now.t)), now, jnp.ones(1, int), now.t[None], self.tolerance
        )
        return jax.tree.map(lambda x: x[0], hindsight.solved())


class Progress(NamedTuple):
    solved: Array  # how many stretches
    answers: Answer
    search: Search


@dataclasses.dataclass(frozen=True)
class Hindsight:
    """Solves the rounds from each of `firsts` to each of `lasts`, in order. It can pause after any pass."""

    minimizer: Minimizer
    now: Round
    firsts: Array
    lasts: Array

    @staticmethod
    def of(history: History, now: Round, firsts: Array, lasts: Array, tolerance: Any) -> "Hindsight":
        competitors, dim = now.competitors or now.domain, now.dim
        if isinstance(competitors, KernelBall):  # the best function is a combination of the examples
            losses = history.stack()
            history = History.of_stack(losses.replace(features=competitors.coordinates(losses.features)))
            competitors, dim = Ball(competitors.radius), history.horizon
        return Hindsight(minimizer_for(history.kept(), competitors, now.penalty, dim, tolerance), now, firsts, lasts)

    @property
    def counts(self) -> Array:
        return self.lasts - self.firsts + 1

    def reading(self, source: Any) -> "Hindsight":
        """The same, from a history's source that an earlier call has built."""
        history = dataclasses.replace(self.minimizer.history, source=source)
        return dataclasses.replace(self, minimizer=dataclasses.replace(self.minimizer, history=history))

    def start(self) -> Progress:
        search = self.minimizer.frozen().start()
        return Progress(jnp.zeros((), int), room_for(search.answer, len(self.lasts)), search)

    def resume(self, progress: Progress, work: Any) -> Progress:
        """Go on until all stretches are solved, or about this many operations are spent."""
        minimizer = self.minimizer.frozen()

        def advance(state: tuple[Progress, Array]) -> tuple[Progress, Array]:
            solved, answers, search = state[0]
            first, t = self.firsts[solved], self.counts[solved]
            search = minimizer.advance(search.since(first - 1), t)
            answers = keeping(answers, search.answer, solved + 1)
            return Progress(solved + search.done, answers, search), state[1] + minimizer.work(t)

        def unfinished(state: tuple[Progress, Array]) -> Array:
            return (state[0].solved < len(self.lasts)) & (state[1] < work)

        return lax.while_loop(unfinished, advance, (progress, jnp.zeros(())))[0]

    def finished(self) -> Progress:
        """All stretches in one go. Games that run side by side start each together."""

        def one(search: Search, span: tuple[Array, Array]) -> tuple[Search, Answer]:
            search = self.minimizer.frozen().solve(search.since(span[0] - 1), span[1])
            return search, search.answer

        search, answers = lax.scan(one, self.start().search, (self.firsts, self.counts))
        return Progress(jnp.asarray(len(self.lasts)), answers, search)

    def report(self, progress: Progress) -> dict[str, Any]:
        """Each stretch's variables, once all are solved."""

        def one(total: Total, answer: Answer, t: Array) -> dict[str, Any]:
            return _report(total, answer.point, answer.gap, self.now.replace(t=t))

        totals = self.minimizer.frozen().history.at(progress.answers.point, self.lasts, self.firsts)
        return jax.vmap(one)(totals, progress.answers, self.counts)

    def moves(self, progress: Progress) -> Array:
        """How far each answer is from the last one with an earlier first round."""
        points, before = progress.answers.point, jnp.searchsorted(self.firsts, self.firsts) - 1
        return jnp.where(before < 0, 0, jnp.linalg.norm(points - points[before], axis=1))

    def paid_by_last(self, progress: Progress) -> Total:
        last, penalty = progress.answers.point[-1], self.now.penalty
        totals = self.minimizer.history.at(last[None], self.lasts, self.firsts)
        return totals if penalty is None else totals.plus(self.counts * penalty(last))

    def solved(self) -> dict[str, Any]:
        """The report in one go, with derivatives, of stretches that start in round 1."""
        progress = self.finished()
        report = self.report(progress)
        change = tangent_of(jax.vmap(self.minimizer.envelope)(progress.answers, self.lasts))
        return report | {"best_loss": report["best_loss"]._replace(high=report["best_loss"].high + change)}
