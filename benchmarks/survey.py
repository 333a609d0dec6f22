"""Everything in the catalogue through each interface: python -m benchmarks.survey [--only PART ...] [WORD ...]

It times the configs whose name has one of the words, prints a line of CSV for each, and then the worst gaps.
"""

import argparse
import contextlib
import functools
import io
import os
import sys
import tempfile
import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import numpy as np
import pandas as pd
import tomli_w

import oco_jax as oco
from benchmarks import catalogue
from benchmarks.catalogue import Config
from benchmarks.timing import machine, seconds
from oco_jax.cli import app
from oco_jax.config.study import study
from oco_jax.engine.work.playing import Games
from oco_jax.engine.work.solving import Solve, SolveInLanes

PARTS = ("float32", "draws", "play", "run")
PLAYED_GAMES = 64  # at most, by `play`


@contextlib.contextmanager
def clocks() -> Iterator[dict[str, dict[int, float]]]:
    """The seconds that each thread spends in games and in solves."""
    spent: dict[str, dict[int, float]] = {name: defaultdict(float) for name in ("games", "comparator")}

    def timed(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            start, result = time.perf_counter(), method(*arguments)
            spent[name][threading.get_ident()] += time.perf_counter() - start
            return result

        return run

    with contextlib.ExitStack() as stack:
        for name, kind in (("games", Games), ("comparator", Solve), ("comparator", SolveInLanes)):
            for method in ("__init__", "leg"):
                stack.enter_context(mock.patch.object(kind, method, timed(name, getattr(kind, method))))
        yield spent


def split(job: Callable[[], Any]) -> dict[str, float]:
    """A cold call and a warm one. `assembling` is all of the warm one but the games and the solves."""
    cold = seconds(job)
    with clocks() as spent:
        warm = seconds(job)
    parts = {name: max(threads.values(), default=0) for name, threads in spent.items()}
    return {"compile": cold - warm, "warm": warm, **parts, "assembling": warm - sum(parts.values())}


def timings(config: Config, folder: Path, parts: list[str]) -> dict[str, Any]:
    planned = study(config, folder).experiment
    game, learners = next(iter(planned.plans.values())).tree["game"], [x.learner for x in planned.plans.values()]
    options = {"measures": [*planned.request.named, *planned.request.own], "comparator": planned.request.comparator}
    horizon, seeds, results = config["horizon"], config["seeds"], []

    def sweep(learners: Any = learners, **changes: Any) -> None:
        results[:] = oco.sweep(game, learners, horizon, seeds, device="cpu", **options | changes).children.values()

    row = {"rounds": planned.games * horizon} | split(sweep) | {"engine": results[0].engine}
    if "float32" in parts:
        with contextlib.suppress(oco.InputError):  # some domains are refused in float32
            row["float32 warm"] = split(functools.partial(sweep, precision="float32"))["warm"]
    if "draws" in parts:
        with contextlib.suppress(oco.InputError):  # `Fixed` cannot play every game
            row["draws"] = split(functools.partial(sweep, oco.Fixed(), measures=[], comparator=False))["games"]
    if "play" in parts:
        learner = jax.tree.map(lambda x: x.values[0] if hasattr(x, "values") else x, learners[0])
        play = jax.jit(jax.vmap(lambda seed: oco.play(game, learner, horizon, seed, comparator=False).loss))
        job, games = functools.partial(play, np.arange(min(seeds, PLAYED_GAMES))), min(seeds, PLAYED_GAMES)
        row |= {"play cold": seconds(job), "play warm": seconds(job), "play rounds": games * horizon}
    if "run" in parts:
        (folder / "config.toml").write_text(tomli_w.dumps(config))
        with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
            words = ["run", str(folder / "config.toml"), "--out", out]
            row["oco run"] = seconds(lambda: app(words, standalone_mode=False))
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS, help="what to time besides `sweep`")
    options, rows = parser.parse_args(), {}
    jax.config.update("jax_enable_x64", True)
    warnings.simplefilter("ignore")
    print(machine(), file=sys.stderr)
    columns = ["rounds", "engine", "compile", "warm", "games", "draws", "comparator", "assembling", "float32 warm"]
    columns += ["play rounds", "play cold", "play warm", "oco run"]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as os.environ["OCO_CACHE"]:
        catalogue.write_data(Path(folder))
        for name, config in catalogue.configs().items():
            if any(word in name for word in options.words):
                rows[name] = timings(config, Path(folder), options.only)
                line = pd.DataFrame([rows[name]], pd.Index([name], name="name"), columns)
                print(line.to_csv(header=len(rows) == 1, float_format="%.3g"), end="", flush=True)
    table = pd.DataFrame.from_dict(rows, "index")
    table["nanoseconds a round"] = table["games"] / table["rounds"] * 1e9
    for column in ("nanoseconds a round", "comparator", "compile", "assembling"):
        print(f"\n{column}, with the median {table[column].median():.3g}", file=sys.stderr)
        print(table[column].nlargest(10).to_string(float_format="%.3g"), file=sys.stderr)


if __name__ == "__main__":
    main()
