"""A config for every learner, domain, penalty, environment and measure, and for shapes of every kind."""

from pathlib import Path
from typing import Any

import numpy as np

import oco_jax as oco
from oco_jax.config import catalogue
from oco_jax.engine.request import DERIVED, RECORDED

DIM, SEEDS, ROUNDS = 9, 50, 2000
Config = dict[str, Any]


def kind(name: str, /, **fields: Any) -> Config:
    return {"kind": name, **fields}


def write_data(folder: Path) -> None:
    rng = np.random.default_rng(0)
    features = rng.normal(size=(ROUNDS, DIM)) / 3
    tables = {
        "losses": rng.uniform(0, np.linspace(0.8, 1, DIM), (ROUNDS, DIM)),
        "relatives": np.exp(0.02 * rng.normal(size=(ROUNDS, DIM))),
        "examples": np.column_stack([features, np.sign(features.sum(1) + 0.3 * rng.normal(size=ROUNDS))]),
        "targets": rng.uniform(size=(ROUNDS, 1)),
    }
    for name, table in tables.items():
        np.save(folder / f"{name}.npy", table)


RAMP, OGD, HEDGE = np.linspace(0.4, 0.6, DIM).tolist(), kind("OGD"), kind("Hedge")
GRID = kind("GridGraph", rows=5, columns=5, seed=0)
ENVIRONMENTS: dict[str, Config] = {
    "BernoulliExperts": {"means": RAMP},
    "Experts": {"losses": "losses.npy"},
    "Forecasts": {"forecasts": "losses.npy", "targets": "targets.npy"},
    "Hypotheses": {"data": "examples.npy"},
    "LinearLosses": {"losses": "losses.npy"},
    "LossSequence": {"rows": np.sin(np.arange(ROUNDS * 2).reshape(-1, 2) / 2).tolist(), "losses": kind("BoxedLinear")},
    "Market": {"relatives": "relatives.npy"},
    "MatrixCompletion": {"rows": 3, "columns": 3, "rank": 1},
    "MatrixGame": {"matrix": [[0, 2, -1], [-2, 0, 1], [1, -1, 0]]},
    "PaidLabels": {"environment": kind("BernoulliExperts", means=RAMP), "price": 0.1},
    "ShortestPath": {"graph": GRID},
    "SleepingExperts": {"environment": kind("BernoulliExperts", means=RAMP)},
    "Supervised": {"data": "examples.npy", "loss": "logistic"},
    "UniformLosses": {"dim": DIM, "low": -0.9},
}
DOMAINS: dict[str, Config] = {
    "Affine": {"equations": [RAMP], "totals": [1]},
    "CappedSimplex": {"cap": 0.3},
    "Ellipsoid": {"matrix": (np.eye(DIM) + 0.5).tolist()},
    "Halfspace": {"normal": RAMP},
    "NuclearBall": {"rows": 3, "columns": 3},
    "Polytope": {"matrix": np.sin(np.arange(4 * DIM).reshape(4, -1)).tolist(), "limits": [1] * 4, "low": -1, "high": 1},
    "Product": {"parts": [kind("Ball"), kind("Simplex")], "dims": [4, DIM - 4]},
}
PENALTIES: dict[str, Config] = {
    "ElasticNet": {"l1": 0.01, "l2": 0.01},
    "GroupLasso": {"weight": 0.01, "groups": [n // 3 for n in range(DIM)]},
    "L1": {"weight": 0.01},
    "SquaredL2": {"weight": 0.01},
}


def environment(name: str) -> Config:
    sized = "dim" in catalogue(oco.Environment)[name].__dataclass_fields__
    return kind(name, **ENVIRONMENTS.get(name, {"dim": DIM} if sized else {}))


def game(name: str, **parts: Config) -> Config:
    return {"environment": environment(name), **parts}


LINEAR, EXPERTS, BOX = game("UniformLosses"), game("BernoulliExperts"), kind("Box")
FREE = {"domain": kind("Unconstrained"), "competitors": kind("Ball")}
LIMITED = {"domain": BOX, "competitors": kind("Polytope", **DOMAINS["Polytope"])}
# Any other learner plays LINEAR.
GAMES = [
    (EXPERTS, "AdaHedge AdaNormalHedge BOA BlumMansour EXP3 EXP3IX FTPL FixedShare Hedge LabelEfficient MLPoly"),
    (EXPERTS, "OptimisticHedge Prod RegretMatching RegretMatchingPlus Rounded Sampled Squint Thompson TsallisINF UCB"),
    (game("SyntheticMarket"), "Anticor BuyAndHold OLMAR PAMR PortfolioONS RMR SoftBayes UniversalPortfolio"),
    (game("Quadratics"), "AdaptiveOGD FTL ONS"),
    (game("UniformLosses", **FREE), "COCOB CoinBetting"),
    (game("UniformLosses", domain=BOX), "AdaGrad FTRLProximal"),
    (game("UniformLosses", **LIMITED), "PrimalDual"),
    (game("SyntheticRegression", **FREE), "VAW"),
    (game("Supervised", domain=kind("KernelBall")) | {"horizon": 500}, "KernelOGD"),
    (game("SleepingExperts"), "Sleeping"),
    (game("MatrixGame"), "SelfPlay"),
]
FIELDS: dict[str, Config] = {
    **{name: {"learner": OGD} for name in ("Delayed", "Noisy", "PenaltyAsLoss")},
    **{name: {"learner": HEDGE} for name in ("Rounded", "Sampled", "SelfPlay")},
    "Constrained": {"learner": kind("CoinBetting")},
    "Optax": {"learning_rate": 0.01},
    "PerRound": {"learner": OGD, "step_sizes": [0.1] * ROUNDS},
}
PLAYERS = {"PaidLabels": "LabelEfficient", "SleepingExperts": "Sleeping", "MatrixGame": "SelfPlay"}
MEASURED = {
    **dict.fromkeys(("wealth", "turnover", "drawdown"), (game("Market"), "Hedge")),
    **dict.fromkeys(("violation", "hard_violation"), (game("UniformLosses", **LIMITED), "PrimalDual")),
    **dict.fromkeys(("duality_gap", "last_duality_gap"), (game("MatrixGame"), "SelfPlay")),
    **dict.fromkeys(("swap_regret", "SwitchingRegret"), (EXPERTS, "Hedge")),
    "mistake_rate": (game("Supervised"), "OGD"),
}
SHAPES = [  # seeds, settings, dimension, rounds
    (1, 1, 3, 10**7),
    (1, 1, 5000, 5000),
    (7, 5, 37, 20_000),
    (1, 1000, 37, 2000),
    (10_000, 1, 3, 1000),
    (64, 8, 300, 1000),
    (8, 4, 5000, 500),
    (16, 4, 1, 100),
]


def config(parts: Config, *learners: str, **options: Any) -> Config:
    tables = [kind(name, **FIELDS.get(name, {})) for name in learners]
    return {"horizon": ROUNDS, "seeds": SEEDS, "learners": tables} | parts | options


def shaped(parts: Config, seeds: int, settings: int, rounds: int) -> Config:
    learner = kind("OGD", step_size={"geomspace": [0.01, 10, settings]} if settings > 1 else 0.1)
    return config(parts, seeds=seeds, horizon=rounds) | {"learners": [learner]}


def configs() -> dict[str, Config]:
    """By a name that starts with what is being timed."""
    found, games = {}, {name: parts for parts, names in GAMES for name in names.split()}
    for seeds, settings, dim, rounds in SHAPES:
        parts = {"environment": kind("UniformLosses", dim=dim, low=-0.9)}
        found[f"shape {seeds}x{settings}, dim {dim}, {rounds} rounds"] = shaped(parts, seeds, settings, rounds)
    found["shape 7x5, adaptive adversary"] = shaped({"environment": kind("Orthogonal", dim=37)}, 7, 5, 20_000)
    eight = "OGD FTRL RDA AdaGrad AdaGradNorm FrankWolfe Ader Doubling"
    found["shape eight learners"] = config(LINEAR, *eight.split())
    for name in catalogue(oco.Learner):
        found[f"learner {name}"] = config(games.get(name, LINEAR), name)
    for name, domain in catalogue(oco.Domain).items():
        parts = {"domain": kind(name, **DOMAINS.get(name, {}))} | ({} if domain.bounded else {"comparator": False})
        if name not in ("KernelBall", "Paths"):  # KernelOGD and ShortestPath have them
            found[f"domain {name}"] = shaped(LINEAR | parts, SEEDS, 1, ROUNDS)
    for name in catalogue(oco.Penalty):
        found[f"penalty {name}"] = config(LINEAR | {"penalty": kind(name, **PENALTIES[name])}, "ProximalOGD")
    for name in catalogue(oco.Environment):
        found[f"environment {name}"] = config(game(name), PLAYERS.get(name, "OGD"))
    for name in (*DERIVED, *RECORDED, "SwitchingRegret"):
        measure = kind(name, switches=3) if name == "SwitchingRegret" else name
        found[f"measure {name}"] = config(*MEASURED.get(name, (LINEAR, "OGD")), measures=[measure])
    return found
