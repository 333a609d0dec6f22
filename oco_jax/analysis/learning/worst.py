"""Learning for the worst case: a search adds bad sequences to a pool, and a descent answers the whole pool."""

import dataclasses
import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from oco_jax.analysis.learning.descent import LEARNING_RATE, Descent
from oco_jax.analysis.learning.fields import Fields, Values
from oco_jax.analysis.limits import Count
from oco_jax.analysis.worst_case import Finding, worst_case
from oco_jax.core.fields import rule_for
from oco_jax.core.roles import Domain, Learner
from oco_jax.engine.play import play
from oco_jax.errors import InputError

MAX_POOL_NUMBERS = 2**26
BRIEF = 10  # steps of a search for the pool; in a long one, all sequences end up alike


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Hardened:
    """The worst cases found for a learner before it was fitted, and after."""

    before: Finding
    after: Finding

    @property
    def learner(self) -> Learner:
        return self.after.learner

    def __repr__(self) -> str:
        return (
            f"The worst regret found goes from {self.before.regret:.6g} to {self.after.regret:.6g}. "
            "Neither is a bound: a sequence that the search missed may be worse."
        )


class Pool(NamedTuple):
    """Sequences of one class, and what the best competitor pays on each, which no learner changes."""

    sequences: Array
    best_losses: Array

    @staticmethod
    def of(finding: Finding, sequences: Array) -> "Pool":
        best = jax.vmap(lambda x: play(finding.game_of(x), finding.learner, checkpoints=1).best_loss)(sequences)
        return Pool(sequences, jnp.where(jnp.isfinite(best), best, jnp.inf))

    def regrets(self, finding: Finding, learner: Learner) -> Array:
        runs = jax.vmap(lambda x: play(finding.game_of(x), learner, checkpoints=1, comparator=False))(self.sequences)
        return jnp.where(runs.failed_at > 0, jnp.inf, runs.loss - self.best_losses)


def learn_worst_case(
    learner: Learner,
    domain: Domain | None = None,
    *,
    fields: str | Iterable[str] | None = None,
    searches: int = 16,
    iterations: int = 50,
    learning_rate: float = LEARNING_RATE,
    seed: int = 0,
    **options: Any,
) -> Hardened:
    """Lower the worst regret by gradient descent on a learner's `fields`. The `options` are `worst_case`'s.

    It takes `iterations` steps down the highest regret on all sequences found so far, and searches briefly for more,
    `searches` times over. The setting that does best on all of them is returned, with the finding of a full search.
    """
    chosen, searches = Fields(learner, fields), rule_for(Count).single("searches", searches)
    descent = Descent(lambda learner, pool: pool.regrets(before, learner).max(), chosen, iterations, learning_rate)
    before = worst_case(learner, domain, seed=seed, **options)
    if (searches + 1) * before.sequences.size > MAX_POOL_NUMBERS:
        raise InputError(f"the searches' sequences are limited to {MAX_POOL_NUMBERS:,} numbers; lower `starts`")
    tried = [chosen.start]
    pooled = jax.jit(lambda sequences: Pool.of(before, sequences))
    regrets = jax.jit(lambda values, pool: pool.regrets(before, chosen.holding(values)))

    def searched(values: Values, pool: Pool, **effort: int) -> Finding:
        worst_first = pool.sequences[np.argsort(-np.asarray(regrets(values, pool)))]
        changed: dict[str, Any] = options | effort | {"start": worst_first}
        return worst_case(chosen.built(values), domain, seed=seed + len(tried), **changed)

    with jax.enable_x64(True):
        # The first finding fills the places of those to come, so that the pool keeps its shape and its compile.
        first = pooled(before.sequences)
        pool = jax.tree.map(lambda x: np.concatenate([x] * (searches + 1)), first)
        descent.check(pool)
        for _ in range(searches):
            values = descent.run(tried[-1], itertools.repeat(pool))[0]
            found = pooled(searched(values, pool, steps=BRIEF).sequences)
            pool = jax.tree.map(lambda new, old: np.concatenate([new, old[: -len(new)]]), found, pool)
            tried.append(values)
        return Hardened(before, searched(min(tried, key=lambda x: np.max(np.asarray(regrets(x, pool)))), pool))
