"""Whole scripts in new processes, with no cache: python -m benchmarks.cold [NAME ...]

Each job is made just long enough for its plain JAX script to take about 5 s. Longer ones favour the quicker loop.
"""

import functools
import os
import subprocess
import sys
import tempfile

from benchmarks.timing import machine, seconds

GOAL = 5.0
DRAWN = {  # seeds, step sizes, the game and its dimension
    "1 x 1, dimension 3": (1, 1, "ball", 3),
    "1 x 1, dimension 5000": (1, 1, "ball", 5000),
    "7 x 5, dimension 37": (7, 5, "ball", 37),
    "1 x 1000, dimension 37": (1, 1000, "ball", 37),
    "10000 x 1, dimension 1": (10_000, 1, "ball", 1),
    "64 x 8, dimension 300": (64, 8, "ball", 300),
    "8 x 4, dimension 5000": (8, 4, "ball", 5000),
    "64 x 32, simplex": (64, 32, "simplex", 32),
    "64 x 32, Hedge": (64, 32, "hedge", 32),
}
TABLED = ["adagrad-logistic-20", "ons-square-10", "exp3-16", "ader-10", "hedge-paths-60", "eg-market-36"]
START = "import jax, numpy as np; jax.config.update('jax_enable_x64', True); from benchmarks.workloads import *\n"


def drawn_scripts(seeds: int, settings: int, kind: str, dim: int, size: int) -> tuple[str, str]:
    steps = f"np.geomspace(0.01, 10, {settings})"
    plain = f"drawn_jax.plain({kind!r}, {dim}, {size})(np.arange({seeds}), {steps}).block_until_ready()"
    return plain, f"Drawn({kind!r}, {dim}, None).ours({steps}, {seeds}, {size})"


def tabled_scripts(name: str, size: int) -> tuple[str, str]:
    start = f"own = WORKLOADS[{name!r}]; rows, settings = own.rows(), np.geomspace(*own.span, {size})\n"
    plain = "next(table_jax.versions(own.peer, False))(rows, settings).block_until_ready()"
    return start + plain, start + "oco.sweep(own.game(rows), own.learner(oco.grid(settings)))"


def script_seconds(script: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-c", START + script]
        return seconds(functools.partial(subprocess.check_call, command, env=os.environ | {"OCO_CACHE": cache}))


def main() -> None:
    print(f"{machine()}; float64; the size is in rounds, or for a table in settings")
    jobs = {name: functools.partial(drawn_scripts, *x) for name, x in DRAWN.items()}
    jobs |= {name: functools.partial(tabled_scripts, name) for name in TABLED}
    for name in sys.argv[1:] or jobs:
        size = 256
        plain = start = script_seconds(jobs[name](size)[0])
        while plain < GOAL:
            size = int(size * min(1.1 * (GOAL - start) / max(plain - start, 0.25), 12) + 1)
            plain = script_seconds(jobs[name](size)[0])
        print(f"{name:24} size {size:9,}  plain JAX {plain:.1f} s  sweep {script_seconds(jobs[name](size)[1]):.1f} s")


if __name__ == "__main__":
    main()
