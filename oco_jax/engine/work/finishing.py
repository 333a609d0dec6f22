"""From a table's gathered records to its variables: the bound, derived measures, and a word on loose gaps."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from oco_jax.engine import curves, moments
from oco_jax.engine.curves import Curves
from oco_jax.engine.match import Match
from oco_jax.engine.plan import GameTable
from oco_jax.engine.work.gathering import Gathering
from oco_jax.errors import LooseCertificate

MEAN, STD, MIN, MAX = (np.s_[:, n : n + 1] for n in range(len(moments.STATISTICS)))
VISIBLE = 1e-3  # of a curve's height
NEGLIGIBLE = 1e-6  # of the losses, for a regret near 0


def finished(label: str, table: GameTable, gathering: Gathering) -> tuple[Curves, Curves]:
    """The runs, and in a summary their statistics."""
    task = gathering.task
    bound, statistics = curves.bounds(table, task.rounds), {}
    if task.summarises:
        runs, found = curves.completed(gathering.curves(), bound[..., -1:]), gathering.statistics()
        statistics = curves.completed(found | ({"covered": found["covered"][MIN]} if "covered" in found else {}), bound)
        statistics["bound"] = np.repeat(statistics["bound"], len(moments.STATISTICS), 1)
        statistics["bound"][STD] *= 0
        judged = {name: x[MAX if name.endswith("gap") else MEAN] for name, x in found.items()}
    else:
        runs = curves.completed(gathering.curves() | gathering.solved, bound)
        judged = runs = curves.with_derived(runs, table, task.rounds, task.x64)
    for text in _loose_gaps(judged, table.match):
        warnings.warn(f"{label}: {text}", LooseCertificate, stacklevel=1)
    return runs, statistics


def _loose_gaps(curves: Curves, match: Match) -> Iterator[str]:
    """What to tell the user of gaps above their tolerance, or by default of those that would show on a curve."""
    if match.comparator in ("kept", "solved") or (match.comparator == "summed" and match.game.penalty is not None):
        yield from _loose("regret", curves, "gap", match.tolerance)
    for measure in match.solved_measures:
        tolerance = match.tolerance and match.tolerance * len(measure.first_rounds(match.horizon))
        yield from _loose(measure.name, curves, f"{measure.name}_gap", tolerance)


@np.errstate(all="ignore")
def _loose(name: str, curves: Curves, certificate: str, tolerance: Any) -> Iterator[str]:
    loss, regret, gap = curves["loss"], curves[name], curves[certificate]
    limit, why = tolerance, f"above the tolerance of {tolerance}"
    if tolerance is None:
        height, why = np.fmax.accumulate(abs(regret), -1), f"enough to show on the {name} curve"
        limit = np.maximum(VISIBLE * height, NEGLIGIBLE * (abs(loss) + abs(loss - regret)) + 1e-9)
    if (loose := (gap > limit) | np.isnan(gap) & np.isfinite(loss)).any():
        worst = np.broadcast_to(gap, loose.shape)[loose].max()
        yield f"the best decision in hindsight is certified only to a gap of {worst:.1e}, which is {why}"
