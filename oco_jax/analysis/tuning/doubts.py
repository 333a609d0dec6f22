"""Warnings of a search that did not settle."""

import warnings
from typing import Any

DOUBTS = {
    "failed": "every setting that was tried has a failed run, or no finite objective",
    "budget": "the budget ran out before the search had settled; raise `budget`",
    "edge": "the best setting is the last one tried in its direction, so a wider grid may do better",
    "flat": "the objective does not depend on an axis, as far as the search went",
    "unbounded": "the objective levels off towards 0 or infinity, so any value further out does as well",
    "rough": "the objective jumps between the closest settings, so the choice is partly luck",
}


class UnsettledTuning(UserWarning):
    """A search ended elsewhere than at a clear optimum or a field's limit."""


def warn_if_unsettled(label: str, records: list[dict[str, Any]]) -> None:
    for status, doubt in DOUBTS.items():
        if count := sum(record["status"] == status for record in records):
            where = f" on {count} of {len(records)} problems" * (len(records) > 1)
            warnings.warn(f"{label}{where}: {doubt}", UnsettledTuning, stacklevel=1)
