"""Learning for the mean regret, on seeds other than those that judge the outcome."""

import dataclasses
import itertools
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np
import xarray as xr
from jax import Array

from oco_jax.analysis.learning.descent import LEARNING_RATE, Descent
from oco_jax.analysis.learning.fields import Fields
from oco_jax.analysis.limits import Count
from oco_jax.analysis.paired import compare
from oco_jax.analysis.summary import checked_level
from oco_jax.analysis.tuning.chance import has_one_sequence
from oco_jax.core.axes import has_axes
from oco_jax.core.fields import rule_for
from oco_jax.core.game import Game
from oco_jax.core.roles import Learner
from oco_jax.engine.play import play
from oco_jax.engine.prepare import checked_horizon, prepared
from oco_jax.engine.request import Request
from oco_jax.engine.sweep import Sweep
from oco_jax.engine.work.means import Device, Engine, Means
from oco_jax.errors import InputError


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Learned:
    """A fitted learner, and how it compares with its start on held-out seeds."""

    learner: Learner
    result: xr.DataTree  # the sweep of "start" and "learned" on those seeds
    variable: str  # "regret", or "loss" if the comparator was skipped
    difference: float  # of its means; below 0 is better
    low: float  # the ends of its paired interval
    high: float
    improved: bool  # whether the difference is significant, and no run of the fitted learner failed
    trace: np.ndarray  # the objective on each iteration's own seeds

    def __repr__(self) -> str:
        verdict = "an improvement" if self.improved else "worse than the start" if self.low > 0 else "no clear gain"
        return (
            f"On {self.result['start'].sizes['seed']:,} held-out seeds, the mean {self.variable} changes by "
            f"{self.difference:.4g} ({self.low:.4g} to {self.high:.4g}): "
            f"{verdict}."
        )


def learn(
    game: Game,
    learner: Learner,
    horizon: int | None = None,
    seeds: int | Iterable[int] = 256,
    *,
    fields: str | Iterable[str] | None = None,
    iterations: int = 200,
    batch: int = 64,
    learning_rate: float = LEARNING_RATE,
    level: float = 0.95,
    engine: Engine = "auto",
    device: Device | None = None,
    **options: Any,
) -> Learned:
    """Lower the mean regret by gradient descent on a learner's `fields`, by default all that are given as floats.

    Each iteration plays a `batch` of new seeds in float64, and changes a number by about the share `learning_rate`,
    which fades to 0. Every field stays within its limits. The outcome and the start then play the held-out `seeds`,
    for a paired interval at this `level`. Other options are those of that `sweep`.
    """
    chosen, level, batch = Fields(learner, fields), checked_level(level), rule_for(Count).single("batch", batch)
    if has_axes((game, horizon)):
        raise InputError("`learn` fits one problem, and takes no axes")
    means, judging = Means(engine, device), Sweep(game, {"start": learner}, horizon, seeds, **options)
    held_out = judging.plans["start"].seeds
    # Unless the losses adapt, the comparator does not depend on the learner, so the loss has the regret's gradient.
    compared = judging.request.comparator and game.environment.adaptive

    def objective(learner: Learner, seeds: Array) -> Array:
        def of_seed(seed: Array) -> Array:
            run = play(game, learner, horizon, seed, 1, comparator=compared, tolerance=judging.request.tolerance)
            return run.regret if compared else run.loss

        return jax.vmap(of_seed)(seeds).mean()

    def seeds_in(iteration: int) -> np.ndarray:
        """From the top of the range, which no count of held-out seeds reaches."""
        return (2**32 - 1 - iteration * batch - np.arange(batch)).astype(np.uint32)

    descent = Descent(objective, chosen, iterations, learning_rate)
    _check_held_out(held_out, descent.iterations * batch)
    with jax.enable_x64(True):
        if has_one_sequence(prepared(game, learner, checked_horizon(horizon), Request(comparator=False))):
            raise InputError(
                "all seeds of this game face the same losses, so none can be held out; "
                'give its data the order "shuffle" or "bootstrap", or `tune` on its first rounds'
            )
        descent.check(seeds_in(0))
        values, trace = descent.run(chosen.start, map(seeds_in, itertools.count()))
    fitted = chosen.built(values)
    result = Sweep(game, {"start": learner, "learned": fitted}, horizon, held_out, **options).run(means)
    row = compare(result, "start", level=level).iloc[0]
    difference, low, high = map(float, row[["difference", "low", "high"]])
    return Learned(fitted, result, row["variable"], difference, low, high, row["winner"] == "learned", trace)


def _check_held_out(seeds: np.ndarray, spent: int) -> None:
    if len(seeds) < 2:
        raise InputError("an interval needs at least 2 held-out seeds")
    if int(seeds.max()) >= 2**32 - spent:
        raise InputError(f"seeds lists {seeds.max()}, but the top {spent:,} of the 2^32 seeds serve for learning")
