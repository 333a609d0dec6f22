"""Means over seeds, and each learner's best setting."""

import itertools
import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import stdtrit


class Estimate(NamedTuple):
    mean: np.ndarray
    margin: np.ndarray  # half the width of the mean's 95% confidence interval


def estimate(values: xr.DataArray) -> Estimate:
    """Student's interval over seeds. A failed run makes the mean NaN rather than being left out."""
    runs = values.transpose("seed", ...).values
    with np.errstate(all="ignore"):
        if len(runs) == 1:
            return Estimate(runs[0], np.zeros_like(runs[0]))
        spread = (runs - runs[0]).std(0, ddof=1)  # exactly 0 if the seeds agree
        return Estimate(runs.mean(0), stdtrit(len(runs) - 1, 0.975) * spread / np.sqrt(len(runs)))


class Entry(NamedTuple):
    """One learner on one problem, up to that problem's horizon."""

    label: str
    problem: str  # the values of the axes that are not the learner's
    runs: xr.Dataset
    choice: dict[str, int]  # the setting with the least mean final regret, on each of the learner's axes

    @property
    def best(self) -> xr.Dataset:
        return self.runs.isel(self.choice)

    @property
    def setting(self) -> str:
        return _values(self.runs, self.choice)

    @property
    def failures(self) -> str:
        failed = self.runs["failed_at"].values > 0
        return f"{failed.sum()} of {failed.size}" if failed.any() else ""


def entries(result: xr.DataTree) -> Iterator[Entry]:
    for node in result.children.values() or [result]:
        data, tuned = node.to_dataset(), json.loads(node.attrs["learner_axes"])
        data = data if "seed" in data.dims else data.expand_dims("seed")
        tuned = [name for name in tuned if name in data.dims]
        others = [str(name) for name in data["regret"].dims if name not in ("seed", "round", *tuned)]
        for index in itertools.product(*(range(data.sizes[name]) for name in others)):
            problem = dict(zip(others, index, strict=True))
            runs = data.isel(problem)
            runs = runs.sel(round=slice(runs["horizon"].values.max())) if "horizon" in runs.coords else runs
            yield Entry(node.attrs["label"], _values(data, problem), runs, _best_setting(runs, tuned))


def _best_setting(runs: xr.Dataset, tuned: list[str]) -> dict[str, int]:
    """A setting with a failed run comes after all that have fewer."""
    means = estimate(runs["regret"].isel(round=-1).transpose("seed", *tuned)).mean
    failed = (runs["failed_at"] > 0).sum("seed").transpose(*tuned).values
    best = np.unravel_index(np.lexsort((np.ravel(means), np.ravel(failed)))[0], failed.shape)
    return dict(zip(tuned, map(int, best), strict=True))


def _values(data: xr.Dataset, index: dict[str, int]) -> str:
    return ", ".join(f"{name} = {_shortest(data[name].values, n)}" for name, n in index.items())


def _shortest(values: np.ndarray, n: int) -> str:
    """A value with enough digits to tell it from the others."""
    if values.dtype.kind != "f":
        return str(values[n])
    if np.isnan(values[n]):
        return "default"
    others = values[values != values[n]]
    digits = next(k for k in range(3, 18) if f"{values[n]:.{k}g}" not in (f"{x:.{k}g}" for x in others))
    return f"{values[n]:.{digits}g}"
