"""The best portfolio at 64 checkpoints, beside cvxpy: python -m benchmarks.portfolio RELATIVES_FILE

Our time is a whole warm `sweep`, with a learner played too. cvxpy builds and solves one problem per
checkpoint with Clarabel, and its answers are checked against our certificates.
"""

import sys
from typing import Any

import cvxpy as cp
import numpy as np

import oco_jax as oco
from benchmarks.timing import best_seconds, machine, seconds


def by_cvxpy(relatives: np.ndarray) -> float:
    x = cp.Variable(relatives.shape[1], nonneg=True)
    cp.Problem(cp.Maximize(cp.sum(cp.log(relatives @ x))), [cp.sum(x) == 1]).solve("CLARABEL")
    feasible = np.maximum(x.value, 0)
    return -np.log(relatives @ feasible / feasible.sum()).sum()


def compare(title: str, market: oco.Market, rounds: np.ndarray) -> None:
    def ours() -> Any:
        return oco.sweep(oco.Game(market), oco.Hedge(0.05), checkpoints=rounds, device="cpu")["Hedge"].isel(seed=0)

    theirs: list[float] = []
    slow = seconds(lambda: theirs.extend(by_cvxpy(market.relatives.values[:t]) for t in rounds))
    quick, found = best_seconds(ours), ours()
    assert np.all(theirs >= found["best_loss"] - found["gap"] - 1e-12), "cvxpy beat a certificate"
    print(
        f"{len(rounds)} {title} checkpoints: ours {quick:.3f} s, cvxpy {slow:.2f} s, {slow / quick:.0f}x; "
        f"largest gap {found['gap'].max():.0e}; cvxpy is up to {(theirs - found['best_loss']).max():.0e} worse"
    )


def main() -> None:
    print(machine())
    market = oco.Market(relatives=sys.argv[1])
    by_cvxpy(market.relatives.values[:10])
    for title, spacing in (("log-spaced", np.geomspace), ("evenly spaced", np.linspace)):
        compare(title, market, spacing(20, market.rounds, 64).round().astype(int))


if __name__ == "__main__":
    main()
