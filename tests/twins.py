"""The learners and projections again, in plain NumPy and by other methods."""

import numpy as np

import oco_jax as oco


def project(domain, y):
    if isinstance(domain, oco.Ball):
        return y * min(1, domain.radius / np.linalg.norm(y)) if y.any() else y
    if isinstance(domain, oco.Box):
        return np.clip(y, domain.low, domain.high)
    if isinstance(domain, oco.L1Ball):
        return y if abs(y).sum() <= domain.radius else np.sign(y) * onto_sum(abs(y), domain.radius)
    return onto_sum(y, 1)


def onto_sum(y, total):
    return np.maximum(y - np.max((np.cumsum(np.sort(y)[::-1]) - total) / np.arange(1, len(y) + 1)), 0)


def step(learner, t):
    return learner.step_size / t ** {"constant": 0, "sqrt": 0.5, "linear": 1}[learner.schedule]


def ogd(learner, domain, dim):
    x = (
        np.zeros(dim) + (domain.low + domain.high) / 2
        if isinstance(domain, oco.Box)
        else project(domain, np.zeros(dim))
    )
    for t in range(1, 10**9):
        x = project(domain, x - step(learner, t) * (yield x))


def hedge(learner, domain, dim):
    totals = np.zeros(dim)
    for t in range(1, 10**9):
        scores = -step(learner, t) * totals
        totals = totals + (yield np.exp(scores - np.logaddexp.reduce(scores)))


TWINS = {"OGD": ogd, "Hedge": hedge}


def losses(learner, domain, rows, market=False):
    """The total paid after each round."""
    twin = TWINS[type(learner).__name__](learner, domain, rows.shape[1])
    x, paid = next(twin), []
    for row in rows:
        paid.append(-np.log(row @ x) if market else row @ x)
        x = twin.send(-row / (row @ x) if market else row)
    return np.cumsum(paid)
