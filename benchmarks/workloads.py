"""The rows of the speed table: our sweep, the hand-written ones, and the least arithmetic that the method needs."""

import functools
import importlib.util
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import oco_jax as oco
from benchmarks.handwritten import drawn_cuda, drawn_jax, table_jax
from benchmarks.handwritten.grid import EDGES, NODES
from benchmarks.timing import CORES


class Work(NamedTuple):
    """Of one game's round, with a projection in each. It leaves out what all settings can share, such as draws."""

    products: int  # multiplications, each with or without an addition
    exps: int = 0
    divisions: int = 0
    roots: int = 0
    others: int = 0  # additions, comparisons and choices, where they outnumber the products


class Job(NamedTuple):
    run: Callable[..., Any]
    rounds: int  # of all its games
    check: Callable[[np.ndarray], None] = lambda found: None


class Contest(NamedTuple):
    ours: Job
    peers: dict[str, list[Job]]  # the versions of each


class Drawn(NamedTuple):
    """Many seeds at a few step sizes, on uniform losses. Slower peers play a share of the job."""

    kind: str
    dim: int
    work: Work

    def ours(self, steps: np.ndarray, seeds: int, rounds: int, **options: Any) -> Any:
        game = oco.Game(oco.UniformLosses(self.dim, -0.5, 0.5), oco.Ball() if self.kind == "ball" else oco.Simplex())
        learner = oco.Hedge(oco.grid(steps), "constant") if self.kind == "hedge" else oco.OGD(oco.grid(steps))
        return oco.sweep(game, {"ours": learner}, rounds, seeds, **options)["ours"]

    def contest(self, precision: str, device: str) -> Contest:
        (kind, dim, _), on_gpu, real = self, device == "gpu", getattr(np, precision)
        count, width, rounds = (4096, 128, 102_400) if on_gpu else (max(1024, 512 * CORES), 32, 10_240)
        steps = (0.01 * 1.25 ** (np.arange(width) * 32 / width)).astype(real)
        ours = functools.partial(self.ours, steps, count, precision=precision, device=device)
        expected = functools.cache(lambda rounds: ours(rounds)["regret"].values[..., -1])

        def job(peer: Any, seeds: int, rounds: int) -> Job:
            def check(theirs: np.ndarray) -> None:
                mine = expected(rounds)
                error = np.sqrt(mine.var(0) / len(mine) + theirs.var(0) / len(theirs))
                assert np.all(abs(theirs.mean(0) - mine.mean(0)) < 5 * error)

            return Job(functools.partial(peer, np.arange(seeds, dtype=np.uint32), steps), seeds * width * rounds, check)

        few, short = count if on_gpu else 64 * CORES, 64 * (320 // dim + 5)  # the quickest still takes tens of ms
        peers = {
            "plain JAX": [job(drawn_jax.plain(kind, dim, short), few, short)],
            "tuned JAX": [job(peer, few, short) for peer in drawn_jax.tuned(kind, dim, short, on_gpu)],
        }
        if on_gpu and importlib.util.find_spec("cupy"):
            peers["CUDA C"] = [job(drawn_cuda.by_thread(kind, dim, rounds, precision), count, rounds)]
        if not on_gpu:
            from benchmarks.handwritten import drawn_numba

            share = CORES * max(512 // dim, 16)
            peers["Numba"] = [job(peer, share, rounds) for peer in drawn_numba.tuned(kind, dim, rounds, real, width)]
        return Contest(Job(functools.partial(ours, rounds), count * width * rounds), peers)


class Tabled(NamedTuple):
    """One table of rounds at many settings. The peers have no comparator, and JAX's play a share of the settings."""

    peer: str
    rows: Callable[[], np.ndarray]
    game: Callable[[np.ndarray], Any]
    learner: Callable[[Any], Any]
    work: Work
    span: tuple[float, float] = (0.03, 3)

    def contest(self, precision: str, device: str) -> Contest:
        on_gpu, rows = device == "gpu", self.rows().astype(precision)
        settings = np.geomspace(*self.span, 2**16 if on_gpu else 1024 * CORES).astype(precision)
        game, learner = self.game(rows), self.learner(oco.grid(settings))

        def ours(**options: Any) -> Any:
            return oco.sweep(game, {"ours": learner}, precision=precision, device=device, **options)["ours"]

        expected = functools.cache(lambda: ours()["loss"].values[0, :, -1])

        def job(peer: Any, stride: int) -> Job:
            def check(theirs: np.ndarray) -> None:  # EXP3's peers have other draws, and rounding grows in all games
                limit = 0.02 if self.peer == "exp3" else 2e-3 if precision == "float32" else 1e-6
                assert np.median(abs(theirs / expected()[::stride] - 1)) < limit

            own = settings[::stride].copy()
            return Job(functools.partial(peer, rows, own), len(rows) * len(own), check)

        plain, *others = (job(peer, 1 if on_gpu else 8) for peer in table_jax.versions(self.peer, on_gpu))
        peers = {"plain JAX": [plain], "tuned JAX": [plain, *others]}
        if not on_gpu:
            from benchmarks.handwritten import table_numba

            peers["Numba"] = [job(peer, 2) for peer in table_numba.versions(self.peer)]
        return Contest(Job(ours, len(rows) * len(settings)), peers)


ROUNDS = 10_000


def examples(dim: int, classes: bool, rounds: int = ROUNDS) -> np.ndarray:
    rng = np.random.default_rng(0)
    features = rng.normal(size=(rounds, dim)) / np.sqrt(dim)
    targets = features @ rng.uniform(-1, 1, dim) + 0.3 * rng.normal(size=rounds)
    return np.column_stack([features, np.sign(targets) if classes else targets])


def losses(dim: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(0, np.linspace(0.8, 1, dim), (ROUNDS, dim))


# Nothing here touches `oco` yet, so a peer's script that imports this module does not load it.
WORKLOADS: dict[str, Drawn | Tabled] = {
    **{f"ogd-ball-{d}": Drawn("ball", d, Work(4 * d, divisions=1, roots=1)) for d in (2, 16, 100)},
    "ogd-simplex-32": Drawn("simplex", 32, Work(2 * 32, divisions=2, others=12 * 32)),
    "hedge-32": Drawn("hedge", 32, Work(2 * 32, exps=32, divisions=1)),
    "adagrad-logistic-20": Tabled(
        "adagrad",
        lambda: examples(20, classes=True),
        lambda rows: oco.Game(oco.Supervised(rows, "logistic"), oco.Box()),
        lambda steps: oco.AdaGrad(steps),
        Work(4 * 20, exps=1, divisions=21, roots=20),
    ),
    "ons-square-10": Tabled(
        "newton",
        lambda: examples(10, classes=False),
        lambda rows: oco.Game(oco.Supervised(rows), oco.Unconstrained()),
        lambda gammas: oco.ONS(gammas, epsilon=1),
        Work(2 * 10**2 + 4 * 10, divisions=1),
    ),
    "exp3-16": Tabled(
        "exp3",
        lambda: losses(16),
        lambda rows: oco.Game(oco.Experts(rows)),
        lambda steps: oco.EXP3(steps),
        Work(16, exps=16, divisions=1),
    ),
    "ader-10": Tabled(
        "ader",
        lambda: losses(10) - 0.45,
        lambda rows: oco.Game(oco.LinearLosses(rows)),
        lambda steps: oco.Ader(steps, count=8),
        Work(8 * (4 * 10 + 2), exps=8, divisions=9, roots=8),
        (0.001, 0.1),
    ),
    "hedge-paths-60": Tabled(
        "paths",
        lambda: losses(len(EDGES)),
        lambda rows: oco.Game(oco.ShortestPath(EDGES, 0, NODES - 1, costs=rows)),
        lambda steps: oco.Hedge(steps),
        Work(4 * 60, exps=60, divisions=1),
    ),
    "eg-market-36": Tabled(
        "market",
        lambda: np.exp(0.02 * np.random.default_rng(0).normal(size=(ROUNDS, 36))),
        lambda rows: oco.Game(oco.Market(relatives=rows)),
        lambda steps: oco.Hedge(steps, "constant"),
        Work(3 * 36, exps=36, divisions=2),
    ),
    "proximal-l1-50": Tabled(
        "proximal",
        lambda: examples(50, classes=False),
        lambda rows: oco.Game(oco.Supervised(rows), oco.Box(), penalty=oco.L1(0.01)),
        lambda steps: oco.ProximalOGD(steps),
        Work(2 * 50, others=7 * 50),
    ),
    "frank-wolfe-50": Tabled(
        "frank_wolfe",
        lambda: losses(50) - 0.45,
        lambda rows: oco.Game(oco.LinearLosses(rows), oco.L1Ball()),
        lambda steps: oco.FrankWolfe(steps),
        Work(3 * 50, others=4 * 50),
    ),
    "kernel-hinge-5": Tabled(
        "kernel",
        lambda: examples(5, classes=True, rounds=1000),
        lambda rows: oco.Game(oco.Supervised(rows, "hinge"), oco.KernelBall(5)),
        lambda steps: oco.KernelOGD(steps),
        Work(500),
    ),
}
