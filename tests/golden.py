"""Sweeps whose bits are pinned. They must come out the same on every processor, GPU and JAX version."""

import hashlib

import numpy as np

import oco_jax as oco

STEPS = oco.geomspace(0.02, 20, 5)
RELATIVES = 1 + (np.arange(600).reshape(100, 6) * 37 % 101 - 50) / 256
SWEEPS = {
    "ball": (oco.Game(oco.Rademacher(3)), oco.OGD(STEPS)),
    "l1": (oco.Game(oco.UniformLosses(19), oco.L1Ball(2)), oco.OGD(STEPS, "linear")),
    "hedge": (oco.Game(oco.BernoulliExperts(np.arange(1, 12) / 13)), oco.Hedge()),
    "market": (oco.Game(oco.Market(relatives=RELATIVES, order="shuffle")), oco.Hedge(STEPS, "constant")),
}
HASHES = {
    ("ball", "float32"): "343a0aad68e34530",
    ("ball", "float64"): "140356d32023213f",
    ("l1", "float32"): "391f2d54db8d9a63",
    ("l1", "float64"): "08890037f0bc24bd",
    ("hedge", "float32"): "074fb55035aea5f0",
    ("hedge", "float64"): "39da646c5209802b",
    ("market", "float32"): "58f540acd55f6b06",
    ("market", "float64"): "50649689ca35efb7",
}


def run(name, precision, seeds=(0, 1, 2, 2**32 - 1), **options):
    game, learner = SWEEPS[name]
    return oco.sweep(game, {name: learner}, 100, seeds, precision=precision, engine="fused", checkpoints=8, **options)[
        name
    ]


def digest(result):
    exact = ["loss"] if result.label == "market" else ["loss", "best_loss"]
    return hashlib.sha256(np.array([result[name].values for name in exact], "<f8")).hexdigest()[:16]
