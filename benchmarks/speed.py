"""`sweep` beside hand-written code, in one run: python -m benchmarks.speed [--device gpu] [--chart FILE] [NAME ...]

Each peer's answer is checked against ours, so that a quick but wrong one cannot count.
"""

import argparse
import functools
import statistics
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks import limits
from benchmarks.timing import best_seconds, machine, seconds
from benchmarks.workloads import WORKLOADS

REPEATS = 5
PEERS = {"plain JAX": "x", "tuned JAX": "s", "Numba": "^"}  # with their markers


def rates(name: str, precision: str, device: str) -> dict[str, Any]:
    """Millions of game rounds per second."""
    ours, peers = WORKLOADS[name].contest(precision, device)
    jobs = {peer: min(own, key=lambda job: best_seconds(job.run, 2) / job.rounds) for peer, own in peers.items()}
    for job in jobs.values():
        job.check(np.asarray(job.run()))
    # The peers return only the final values, and those on a table have no comparator.
    bare = functools.partial(ours.run, checkpoints=1, comparator=hasattr(WORKLOADS[name], "dim"))
    jobs |= {"sweep": ours, "like for like": ours._replace(run=bare)}
    # Taking turns spreads a busy moment of the machine over all of them.
    times = np.min([[seconds(job.run) for job in jobs.values()] for _ in range(REPEATS)], axis=0)
    row = {who: job.rounds / time / 1e6 for (who, job), time in zip(jobs.items(), times, strict=True)}
    row["lead"] = row["sweep"] / max(row[peer] for peer in peers if peer in PEERS)
    if device == "cpu":
        most, unit = limits.limit(WORKLOADS[name].work, precision)
        row |= {"limit": most / 1e6, "set by": unit, "share": row["sweep"] * 1e6 / most}
    return row


def chart(table: pd.DataFrame) -> Figure:
    figure = Figure((8, 5), layout="constrained")
    for axes, (precision, own) in zip(figure.subplots(1, 2, sharey=True), table.groupby("precision"), strict=True):
        names = own.index.get_level_values("workload")
        for peer in own.columns.intersection(list(PEERS)):
            axes.scatter(own[peer], names, marker=PEERS[peer], label=peer, s=24)
        axes.scatter(own["sweep"], names, color="black", label="oco_jax")
        if "limit" in own:
            axes.scatter(own["limit"], names, marker="|", color="grey", s=160, label="the processor's limit")
        axes.set(xscale="log", title=precision, xlabel="millions of game rounds per second", axisbelow=True)
        axes.grid(color="0.92")
    axes.invert_yaxis()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--chart", type=Path)
    options, rows = parser.parse_args(), {}
    jax.config.update("jax_default_device", jax.devices(options.device)[0])
    print(f"{machine()}; {jax.devices(options.device)[0].device_kind}; millions of game rounds per second")
    for precision in ("float32", "float64"):
        jax.config.update("jax_enable_x64", precision == "float64")
        for name in options.names:
            rows[name, precision] = row = rates(name, precision, options.device)
            cells = (f"{who} {x if isinstance(x, str) else format(x, '.4g')}" for who, x in row.items())
            print(f"{name:20} {precision}", *cells, sep="  ", flush=True)
        if options.device == "cpu":
            print("billions per second:", *(f"{x} {y / 1e9:.3g}" for x, y in limits.peaks(precision)._asdict().items()))
    table = pd.DataFrame.from_dict(rows, "index").rename_axis(["workload", "precision"])
    peers = dict(table[table.columns.intersection([*PEERS, "CUDA C"])].items())
    for ours in ("sweep", "like for like"):
        for peer, rate in (peers | {"the best peer": table["sweep"] / table["lead"]}).items():
            leads = (table[ours] / rate).dropna()
            print(
                f"{ours} over {peer}: geometric mean {statistics.geometric_mean(leads):.2f}x, least {min(leads):.2f}x"
            )
    if options.chart:
        chart(table).savefig(options.chart, dpi=110)


if __name__ == "__main__":
    main()
