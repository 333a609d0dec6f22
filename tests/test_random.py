import hashlib
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from oco_jax.core import random
from tests.fused import harness

KEY = jax.random.key(7)
SAMPLERS = {
    "words": lambda key: random.words(key, 37),
    "signs": lambda key: random.signs(key, 70),
    "uniform": lambda key: random.uniform(key, (3, 5)),
    "bernoulli": lambda key: random.bernoulli(key, np.array([0, 1e-3, 0.3, 0.5, 0.999, 1])),
    "integers": lambda key: random.integers(key, 1000, 9),
    "fork": lambda key: random.words(random.fork(key, 3), 2),
    "shuffled": lambda key: random.shuffled(random.words(key, random.SHUFFLE_ROUNDS), 5, 1000),
    "normal": lambda key: random.normal(key, 9),
}
# Stored results depend on these draws, so no hash may ever change.
GOLDEN = {
    "words": "e20ab084c770eb5e",
    "signs": "fc69b088126f1717",
    "uniform": "716f6b956618d999",
    "bernoulli": "6077cbc2cbb9dc06",
    "integers": "24fb42dc56181a87",
    "fork": "9f2892062b1ec42b",
    "shuffled": "3cf3ebb3966fe688",
    "normal-float32": "edb91a16e4c19853",
    "normal-float64": "83fdb7a208406c66",
}


def by_seed(name):
    return lambda seed: SAMPLERS[name](random.round_key(seed, random.Role.ENVIRONMENT, 11))


@pytest.mark.parametrize(
    ("key", "counter", "expected"),
    [
        ([0, 0], [0] * 4, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        ([2**32 - 1] * 2, [2**32 - 1] * 4, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
        (
            [0xA4093822, 0x299F31D0],
            [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
            [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
        ),
    ],
)
def test_philox_gives_the_known_answers_of_random123(key, counter, expected):
    assert_array_equal(random.philox(tuple(np.uint32(key)), tuple(np.uint32(counter))), expected)


@pytest.mark.parametrize("name", SAMPLERS)
def test_draws_are_pinned_on_both_engines_in_both_precisions(name, precision):
    seeds = np.array([*range(63), 2**32 - 1], np.uint32)
    with jax.threefry_partitionable(False):
        fused, xla = harness.fused(by_seed(name), seeds), jax.jit(jax.vmap(by_seed(name)))(seeds)
    # Only a normal draw rounds, so only it differs in its last bits.
    assert_allclose(fused.astype(float), np.asarray(xla, float), rtol=8 * np.finfo(precision).eps * (name == "normal"))
    digest = hashlib.sha256(np.ascontiguousarray(fused, "<f8")).hexdigest()[:16]
    assert digest == GOLDEN[f"{name}-{precision}" if name == "normal" else name]


def test_distributions(x64):
    count = 200_000
    assert stats.kstest(random.uniform(KEY, count), "uniform").pvalue > 1e-3
    assert stats.kstest(random.normal(KEY, count), "norm").pvalue > 1e-3
    assert stats.chisquare(np.bincount(random.integers(KEY, 7, count))).pvalue > 1e-3
    assert stats.binomtest(int((random.signs(KEY, count) == 1).sum()), count).pvalue > 1e-3
    for chance in (0, 0.01, 0.3, 1):
        assert stats.binomtest(int(random.bernoulli(KEY, np.full(count, chance)).sum()), count, chance).pvalue > 1e-3


def test_seeds_rounds_roles_and_forks_share_no_words():
    def draws(seed, t):
        keys = [random.round_key(seed, role, t) for role in random.Role]
        return jnp.stack([random.words(key, 2) for key in [*keys, *(random.fork(keys[0], n) for n in (0, 1))]])

    pairs = jax.vmap(jax.vmap(draws, (None, 0)), (0, None))(jnp.arange(50), jnp.arange(50)).reshape(-1, 2)
    assert len(np.unique(pairs, axis=0)) == len(pairs)


def permutations(count, many):
    def one(secret):
        return jax.vmap(lambda position: random.shuffled(secret, position, count))(jnp.arange(count))

    return np.asarray(jax.jit(jax.vmap(one))(random.words(KEY, (many, random.SHUFFLE_ROUNDS))))


@pytest.mark.parametrize("count", [1, 2, 64, 65, 1000])
def test_a_shuffle_visits_every_row_once(count):
    assert (np.sort(permutations(count, 20)) == np.arange(count)).all()


def test_shuffles_are_uniform():
    orders, counts = np.unique(permutations(4, 48_000), axis=0, return_counts=True)
    assert len(orders) == 24
    assert stats.chisquare(counts).pvalue > 1e-3
    shuffles = permutations(60, 100_000)
    for a, b in itertools.combinations([0, 1, 8], 2):  # the same left half, the same right half, neither
        cells = np.bincount(shuffles[:, a] * 60 + shuffles[:, b], minlength=3600).reshape(60, 60)
        assert stats.chisquare(cells[~np.eye(60, dtype=bool)]).pvalue > 1e-4
