import jax
import jax.extend.random
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax, random

from oco_jax.fused import Unsupported
from tests.fused.harness import agree, corners, fused

SEEDS = np.arange(64, dtype="uint32") * 67_108_859
CAPTURED = random.key(7)


def keys(seed):
    key, captured = random.key(seed), random.split(CAPTURED, 3)
    several = random.split(key, (2, 3))
    made = [
        random.clone(key),
        random.wrap_key_data(jax.extend.random.threefry_2x32(random.key_data(key), jnp.arange(2, dtype="uint32"))),
        several,
        several.T[seed % 3],
        jnp.take(captured, seed % 5),
        jnp.where(seed % 2 == 0, several[0], captured),
        jax.vmap(random.fold_in, (0, None))(captured, seed),
        jax.vmap(jax.vmap(random.fold_in, (None, 0)), (0, None))(several[0], jnp.arange(2)),
        jax.vmap(random.split)(several[1]),
        random.wrap_key_data(random.split(random.PRNGKey(seed))),
    ]
    sizes = ["uint8", "uint16", "uint32", jax.dtypes.canonicalize_dtype("uint64")]
    return [random.key_data(k) for k in made], [random.bits(key, (2, 5), size) for size in sizes]


def exact_draws(seed):
    key, weights = random.key(seed), jnp.array([0.125, 0.5, 0.25, 0.125])
    return {
        "uniform": [random.uniform(key, shape) for shape in ((), (0,), (11,))],
        "bernoulli": random.bernoulli(key, weights),
        "randint": random.randint(key, (3,), -5, 1000),
        "choice": [random.choice(key, 4, p=weights), random.choice(key, 4, (2,), replace=False, p=weights)],
        "categorical": random.categorical(key, jnp.log(weights)),
        "permutation": random.permutation(key, 10),
    }


def rounded_draws(seed):
    return [draw(random.key(seed), (9,)) for draw in (random.normal, random.gumbel, random.exponential)]


def test_keys_and_bits(precision):
    agree(keys, SEEDS)


def test_seeds_of_any_integer_type(x64):
    seeds = [np.resize(corners(dtype), 32) for dtype in ("int8", "int32", "uint32", "int64", "uint64")]
    agree(lambda *seeds: [random.key_data(random.key(seed)) for seed in seeds], *seeds)


def test_exact_draws(precision):
    agree(exact_draws, SEEDS)


def test_rounded_draws(precision):
    agree(rounded_draws, SEEDS, epsilons=64)


def test_a_key_in_a_loops_state():
    def walk(seed):
        def step(_, carry):
            key, draw = random.split(carry[0])
            return key, carry[1] + random.bits(draw)

        return lax.fori_loop(0, seed.astype("int32") % 5, step, (random.fold_in(CAPTURED, seed), seed))[1]

    agree(walk, SEEDS, shapes=((1, 8), (16, 8)))


@pytest.mark.parametrize("draw", [random.bits, lambda key: random.key_data(random.split(key))])
def test_the_old_streams_are_refused_even_after_the_new_were_compiled(draw):
    fused(lambda seed: draw(random.key(seed)), SEEDS)
    with jax.threefry_partitionable(False), pytest.raises(Unsupported, match="jax_threefry_partitionable"):
        fused(lambda seed: draw(random.key(seed)), SEEDS)
