"""The rounds at which results are recorded."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from oco_jax.core.axes import geomspace
from oco_jax.engine.prepare import checked_horizon
from oco_jax.errors import InputError

DEFAULT_COUNT = 64
MAX_COUNT = 100_000


def checkpoint_rounds(checkpoints: Any, horizons: Iterable[int]) -> np.ndarray:
    """The given rounds, or about as many as a count says, together with every horizon."""
    horizons = set(horizons)
    try:
        listed = isinstance(checkpoints, Iterable) and not isinstance(checkpoints, str)
        asked = list(map(checked_horizon, checkpoints)) if listed else [checked_horizon(checkpoints)]
    except InputError as error:
        raise InputError(str(error).replace("horizon", "checkpoints", 1)) from None
    if None in asked or not all(isinstance(x, int) for x in asked):
        raise InputError(f"checkpoints must be a count or a list of rounds, not {checkpoints!r}")
    if (len(asked) if listed else min(asked[0], max(horizons))) > MAX_COUNT:
        raise InputError(f"checkpoints: the limit is {MAX_COUNT:,}")
    if listed and max(asked, default=1) > max(horizons):
        raise InputError(f"checkpoints: round {max(asked)} is past the horizon, {max(horizons)}")
    return np.array(sorted(horizons.union(asked if listed else _spread(asked[0], max(horizons)))))


@functools.lru_cache(64)
def _spread(count: int, horizon: int) -> frozenset[int]:
    """Half the rounds are evenly spaced and half log-spaced, so that either kind of plot is smooth."""
    if count >= horizon:
        return frozenset(range(1, horizon + 1))
    even, logarithmic = count - count // 2, count // 2
    rounds = {-(-horizon * k // even) for k in range(1, even + 1)}
    return frozenset(rounds.union(map(round, geomspace(1, horizon, logarithmic + 1).values)) if logarithmic else rounds)
