"""`sweep` beside hand-written JAX and Numba, in one run: python -m benchmarks.speed [--device gpu] [NAME ...]

The peers return only the final regret, so `sweep` is timed twice: with its default 64 checkpoints, and
with one. Each peer's mean regret is checked against ours, so that a quick but wrong one cannot count.
"""

import argparse
import functools
import statistics
from typing import Any

import jax
import numpy as np

import oco_jax as oco
from benchmarks import jax_peers
from benchmarks.timing import CORES, best_seconds, machine, seconds

WORKLOADS = {
    "ogd-ball-2": ("ball", 2),
    "ogd-ball-16": ("ball", 16),
    "ogd-ball-100": ("ball", 100),
    "hedge-32": ("hedge", 32),
    "ogd-simplex-32": ("simplex", 32),
}
SHAPES = {"cpu": (max(1024, 512 * CORES), 32, 10_240), "gpu": (4096, 128, 102_400)}  # seeds, step sizes, rounds
OUTPUTS = {"curves": {}, "final": {"checkpoints": 1}}
REPEATS = 5


def ours(name: str, precision: str, device: str, steps: np.ndarray, seeds: int, rounds: int, **options: Any) -> Any:
    kind, dim = WORKLOADS[name]
    game = oco.Game(oco.UniformLosses(dim, -0.5, 0.5), oco.Ball() if kind == "ball" else oco.Simplex())
    learner = oco.Hedge(oco.grid(steps), "constant") if kind == "hedge" else oco.OGD(oco.grid(steps))
    return oco.sweep(game, {"ours": learner}, rounds, seeds, precision=precision, device=device, **options)["ours"]


def check(theirs: np.ndarray, own: Any) -> None:
    mine = own["regret"].values[..., -1]
    error = np.sqrt(mine.var(0) / len(mine) + theirs.var(0) / len(theirs))
    assert np.all(abs(theirs.mean(0) - mine.mean(0)) < 5 * error), "a peer's regret differs from ours"


def rates(name: str, precision: str, device: str) -> dict[str, float]:
    """Millions of game rounds per second."""
    (kind, dim), (count, width, rounds), real = WORKLOADS[name], SHAPES[device], getattr(np, precision)
    steps = (0.01 * 1.25 ** (np.arange(width) * 32 / width)).astype(real)
    seeds, on_gpu = np.arange(count, dtype=np.uint32), device == "gpu"
    sweep = functools.partial(ours, name, precision, device, steps, count)

    def job(peer: Any, seeds: np.ndarray, rounds: int) -> tuple[Any, int]:
        return functools.partial(peer, seeds, steps), len(seeds) * width * rounds

    def quickest(jobs: Any) -> tuple[Any, int]:
        return min(jobs, key=lambda candidate: best_seconds(candidate[0], 2))

    # Slower peers play a share of the job, sized so that the quickest of them still runs for tens of ms.
    few, short = seeds if on_gpu else seeds[: 64 * CORES], 64 * (320 // dim + 5)
    jobs = {
        "plain JAX": job(jax_peers.plain(kind, dim, short), few, short),
        "tuned JAX": quickest(job(peer, few, short) for peer in jax_peers.tuned(kind, dim, short, on_gpu)),
    }
    if not on_gpu:
        from benchmarks import numba_peers

        share = seeds[: CORES * max(512 // dim, 16)]
        jobs["Numba"] = quickest(job(peer, share, rounds) for peer in numba_peers.tuned(kind, dim, rounds, real, width))
    expected = {length: sweep(length) for length in (short, rounds)}
    for peer, (run, _) in jobs.items():
        check(np.asarray(run()), expected[short if "JAX" in peer else rounds])
    for output, options in OUTPUTS.items():
        jobs[f"{expected[rounds].engine} {output}"] = (
            functools.partial(sweep, rounds, **options),
            count * width * rounds,
        )
    # Taking turns spreads a busy moment of the machine over all of them.
    times = np.min([[seconds(run) for run, _ in jobs.values()] for _ in range(REPEATS)], axis=0)
    return {peer: work / time / 1e6 for (peer, (_, work)), time in zip(jobs.items(), times, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--device", choices=list(SHAPES), default="cpu")
    options = parser.parse_args()
    jax.config.update("jax_default_device", jax.devices(options.device)[0])
    print(f"{machine()}; {jax.devices(options.device)[0].device_kind}; millions of game rounds per second")
    leads: dict[str, list[float]] = {}
    for precision in ("float32", "float64"):
        jax.config.update("jax_enable_x64", precision == "float64")
        for name in options.names:
            row = rates(name, precision, options.device)
            peers = dict(list(row.items())[: -len(OUTPUTS)])
            for output, own in zip(OUTPUTS, list(row.values())[len(peers) :], strict=True):
                for peer, rate in (*peers.items(), ("the best peer", max(peers.values()))):
                    leads.setdefault(f"{output} over {peer}", []).append(own / rate)
            print(f"{name:15} {precision}", *(f"{who} {rate:7.1f}" for who, rate in row.items()), sep="  ", flush=True)
    for pair, ratios in leads.items():
        print(f"{pair}: geometric mean {statistics.geometric_mean(ratios):.2f}x, least {min(ratios):.2f}x")


if __name__ == "__main__":
    main()
