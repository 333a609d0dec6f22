"""The learners in a result, which each have a node of its tree."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from oco_jax.errors import InputError, unknown


def nodes(result: xr.DataTree) -> dict[str, xr.DataTree]:
    """By label. One learner's node serves as a result too."""
    return {node.attrs["label"]: node for node in result.children.values() or [result]}


def check_result(result: Any) -> None:
    found = (result.children.values() or [result]) if isinstance(result, xr.DataTree) else []
    if not found or not all("learner_axes" in node.attrs for node in found):
        raise InputError("result must be what oco.sweep returns, or a result.nc opened with xarray.open_datatree")
    if not all("round" in node.dims for node in found):
        raise InputError("result has lost its dimension `round`; select with a list, as in sel(round=[100])")


def subset(result: xr.DataTree, learners: Sequence[str] | None, final: bool = False) -> xr.DataTree:
    """The learners in the order given. With `final`, only each horizon's round, read from the file in one go."""
    known, chosen = nodes(result), {}
    for number, label in enumerate(dict.fromkeys(learners or known)):
        if label not in known:
            raise unknown("learner", label, known)
        data = known[label].to_dataset()
        if final:
            horizons = data["horizon"].values if "horizon" in data.coords else np.inf
            ends = np.unique(np.searchsorted(data["round"].values, horizons, side="right") - 1)
            data = data.isel(round=ends).copy()
            for values in data.variables.values():
                if "coordinate" not in values.dims:
                    values.load()
        chosen[str(number)] = data
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=result.root.attrs), **chosen})
