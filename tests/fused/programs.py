"""Seeded random programs over a few arrays, to catch a write that lands before the last read."""

import random

import jax.numpy as jnp
from jax import lax

from tests.fused.harness import Shared, whole_numbers


def _small(x):
    """Whole numbers from 0 to 16, so that any order of summing gives the same result."""
    return (x.astype("int32") % 17).astype(x.dtype)


def _index(x):
    return x.ravel()[0].astype("int32")


def _like(x, model):
    return x if x.shape == model.shape else jnp.resize(x, model.shape) if x.ndim else jnp.full_like(model, x)


def _scatter(a, b, c):
    return a.at[_index(b) % (len(a) + 1)].add(c.ravel()[-1]) if a.ndim else a


def _window(a, b, c):
    return lax.dynamic_update_slice_in_dim(a, _like(b, a)[:2], _index(c) % len(a), 0) if a.ndim else b


OPERATIONS = [
    lambda a, b, c: a + _like(b, a),
    lambda a, b, c: a - _like(b, a) + 1,
    lambda a, b, c: _small(a * _like(b, a)),
    lambda a, b, c: jnp.where(a > _like(b, a), _like(c, a), a + 2),
    lambda a, b, c: (y := a + a + 1) - y.max(),
    lambda a, b, c: a + _small(b.sum(dtype=b.dtype)),
    lambda a, b, c: _small(jnp.vdot(a, _like(b, a))),
    lambda a, b, c: jnp.flip(a),
    lambda a, b, c: a.T,
    lambda a, b, c: jnp.roll(a, 1),
    lambda a, b, c: a[_index(b) % len(a)] if a.ndim else a,
    lambda a, b, c: jnp.pad(a[1:], [(0, 1)] + [(0, 0)] * (a.ndim - 1)) if a.ndim else a,
    lambda a, b, c: _small(a @ a.T) if a.ndim else a,
    lambda a, b, c: _small(jnp.cumsum(a, 0) if a.ndim == 1 else a.sum(0, a.dtype)) if a.ndim else a,
    lambda a, b, c: _scatter(a + 1, b, c),
    lambda a, b, c: a.at[::-1].add(_like(b, a) * 2) if a.ndim else a,
    lambda a, b, c: lax.dynamic_update_slice(a, _like(b, a) + 1, [0] * a.ndim),
    _scatter,
    _window,
]


def block(seed, depth, arrays, outer=()):
    """New arrays of the same shapes. The same seed gives the same program, however often it is traced."""
    rng, pool = random.Random(seed), [*outer, *arrays]

    def pick():
        return pool[-1 - min(int(rng.expovariate(0.3)), len(pool) - 1)]

    for _ in range(rng.randint(1, 5)):
        if depth and rng.random() < 0.35:
            carried = tuple(pick() + 1 if rng.random() < 0.5 else pick() for _ in range(rng.randint(1, 3)))
            pool += rng.choice([_switch, _while, _scan])(rng.random(), depth - 1, carried, [pick()], pick())
        else:
            pool.append(rng.choice(OPERATIONS)(pick(), pick(), pick()))

    def result(old):
        alike = [x for x in pool if x.shape == old.shape]
        return rng.choice([old, rng.choice(alike), alike[-1], _like(pick(), old), old + _like(pool[-1], old)])

    return tuple(result(old) for old in arrays)


def _switch(seed, depth, arrays, outer, control):
    branches = [lambda *xs, n=n: block(seed + n, depth, xs, outer) for n in range(2)]
    branches.insert(int(seed * 4) % 3, lambda *xs: xs)
    return lax.switch(_index(control) % 3, branches, *arrays)


def _while(seed, depth, arrays, outer, control):
    return lax.fori_loop(0, _index(control) % 3, lambda _, xs: block(seed, depth, xs, outer), arrays)


def _scan(seed, depth, arrays, outer, control):
    def body(xs, row):
        *xs, row = block(seed, depth, (*xs, row), outer)
        return tuple(xs), row

    arrays, rows = lax.scan(body, arrays, jnp.stack([control, control + 1]), reverse=seed < 0.5)
    return *arrays, rows[0] - rows[1]


def program(seed):
    """A step from a state to the next, and a first state. Integers wrap, so they too are exact."""
    rng = random.Random(seed)
    size, dtype = rng.choice([2, 3, 5, 9]), rng.choice(["float64", "float64", "int32"])
    shapes = [(size,), (size,), rng.choice([(size,), (size, size), ()]), rng.choice([(size,), (size, size)])]
    state = [whole_numbers(shape, dtype, seed + n, 0, 16) for n, shape in enumerate(shapes)]
    state[1:] = [Shared(x[0]) if rng.random() < 0.3 else x for x in state[1:]]
    return lambda *arrays: block(seed, 2, arrays), state


CROWDED = [
    lambda a, b: a + b + 1,
    lambda a, b: a - b + 2,
    lambda a, b: a[::-1],
    lambda a, b: a + b[::-1] + 3,
    lambda a, b: a - b.max(),
    lambda a, b: a.at[1].set(b[0]),
    lambda a, b: lax.dynamic_update_slice(a, b, [0]),
    lambda a, b: lax.cond(b.max() % 2 == 0, lambda x: x[::-1] + 1, lambda x: x, a),
    lambda a, b: lax.while_loop(lambda x: x[0] % 3 != 0, lambda x: x + 1, a),
]


def crowded_program(seed):
    """Many short programs side by side, on arrays of one shape, so that any buffer could hold any result."""

    def step(*arrays):
        rng, results = random.Random(seed), []
        for first in range(0, len(arrays), 2):
            pool = list(arrays[first : first + 2])
            for _ in range(rng.randint(2, 6)):
                pool.append(rng.choice(CROWDED)(*(rng.choice(pool[-3:]) for _ in range(2))))
            results += rng.sample([pool[-1], rng.choice(pool)], 2)
        return tuple(results)

    return step, [whole_numbers((5,), "int32", seed + n) for n in range(24)]
