"""`sweep` beside hand-written JAX and Numba, in one run: python -m benchmarks.speed [--device gpu] [NAME ...]

We return 64 checkpoints of certified regret, and the peers only the final regret. Each peer's mean
regret is checked against ours, so that a quick but wrong one cannot count.
"""

import argparse
import functools
import statistics
from typing import Any

import jax
import numpy as np

import oco_jax as oco
from benchmarks import jax_peers
from benchmarks.timing import best_seconds, machine, seconds

WORKLOADS = {
    "ogd-ball-2": ("ball", 2),
    "ogd-ball-16": ("ball", 16),
    "ogd-ball-100": ("ball", 100),
    "hedge-32": ("hedge", 32),
    "ogd-simplex-32": ("simplex", 32),
}
SHAPES = {"cpu": (1024, 32), "gpu": (4096, 128)}  # seeds and step sizes
ROUNDS = 10_240
JAX_ROUNDS = 512  # slower peers play a share of the job; their rate does not depend on its length
REPEATS = 5


def ours(name: str, precision: str, device: str, steps: np.ndarray, seeds: int, rounds: int) -> Any:
    kind, dim = WORKLOADS[name]
    game = oco.Game(oco.UniformLosses(dim, -0.5, 0.5), oco.Ball() if kind == "ball" else oco.Simplex())
    learner = oco.Hedge(oco.grid(steps), "constant") if kind == "hedge" else oco.OGD(oco.grid(steps))
    return oco.sweep(game, {"ours": learner}, rounds, seeds, precision=precision, device=device)["ours"]


def check(theirs: np.ndarray, own: Any) -> None:
    mine = own["regret"].values[..., -1]
    error = np.sqrt(mine.var(0) / len(mine) + theirs.var(0) / len(theirs))
    assert np.all(abs(theirs.mean(0) - mine.mean(0)) < 5 * error), "a peer's regret differs from ours"


def rates(name: str, precision: str, device: str) -> dict[str, float]:
    """Millions of game rounds per second."""
    (kind, dim), (count, width), real = WORKLOADS[name], SHAPES[device], getattr(np, precision)
    steps = (0.01 * 1.25 ** (np.arange(width) * 32 / width)).astype(real)
    seeds, on_gpu = np.arange(count, dtype=np.uint32), device == "gpu"
    sweep = functools.partial(ours, name, precision, device, steps, count)
    few = seeds if on_gpu else seeds[:128]

    def job(peer: Any, seeds: np.ndarray, rounds: int) -> tuple[Any, int]:
        return functools.partial(peer, seeds, steps), len(seeds) * width * rounds

    tuned = (job(peer, few, JAX_ROUNDS) for peer in jax_peers.tuned(kind, dim, JAX_ROUNDS, on_gpu))
    jobs = {
        "plain JAX": job(jax_peers.plain(kind, dim, JAX_ROUNDS), few, JAX_ROUNDS),
        "tuned JAX": min(tuned, key=lambda candidate: best_seconds(candidate[0], 1)),
    }
    if not on_gpu:
        from benchmarks import numba_peers

        versions = (
            job(peer, seeds[: 256 if dim < 20 else 32], ROUNDS)
            for peer in numba_peers.tuned(kind, dim, ROUNDS, real, width)
        )
        jobs["Numba"] = min(versions, key=lambda candidate: best_seconds(candidate[0], 1))
    expected = {rounds: sweep(rounds) for rounds in (JAX_ROUNDS, ROUNDS)}
    for peer, (run, _) in jobs.items():
        check(np.asarray(run()), expected[JAX_ROUNDS if "JAX" in peer else ROUNDS])
    jobs[expected[ROUNDS].engine] = functools.partial(sweep, ROUNDS), count * width * ROUNDS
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
            *peers, own = row.values()
            for peer, rate in zip([*list(row)[:-1], "the best peer"], [*peers, max(peers)], strict=True):
                leads.setdefault(peer, []).append(own / rate)
            cells = "  ".join(f"{peer} {rate:7.1f}" for peer, rate in row.items())
            print(f"{name:15} {precision}  {cells}  lead {own / max(peers):.2f}x", flush=True)
    for peer, ratios in leads.items():
        print(f"over {peer}: geometric mean {statistics.geometric_mean(ratios):.2f}x, least {min(ratios):.2f}x")


if __name__ == "__main__":
    main()
