import itertools

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from tests.fused.harness import Shared, agree, assert_same, fused, whole_numbers

SPECIAL = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 2.0, -2.0]
PRODUCTS = [
    "i,i",
    "i,j",
    ",i",
    "ij,j",
    "i,ij",
    "ij,kj",
    "ij,ji",
    "ij,ij",
    "bij,bjk",
    "ibj,jkb->bki",
    "ijk,kji",
    "iz,zj",
]


def reductions(x):
    names = ["sum", "prod", "max", "min"] if x.dtype != bool else []
    names += ["and", "or", "xor"] if x.dtype.kind != "f" else []
    choices = [axes[::-1] for n in range(x.ndim + 1) for axes in itertools.combinations(range(x.ndim), n)]
    return {name: [getattr(lax, f"reduce_{name}")(x, axes) for axes in choices] for name in names}


def cumulative(x):
    names = ["cumsum", "cumprod", "cummax", "cummin"]
    return {name: [getattr(lax, name)(x, axis, reverse=axis == 1) for axis in range(x.ndim)] for name in names}


def running_logs(x):
    return [lax.cumlogsumexp(x, 1), lax.cumlogsumexp(x, 0, reverse=True)]


def orderings(x):
    keys = (x > 0, x, lax.broadcasted_iota("int32", x.shape, 0))
    return {
        "arg": [f(x, axis) for f in (jnp.argmax, jnp.argmin) for axis in (None, 0)],
        "sort": [jnp.sort(x), jnp.argsort(x, 0), jnp.argsort(x, descending=True)],
        "keys": lax.sort(keys, 0, num_keys=2),
        "top": lax.top_k(x, min(3, x.shape[-1])) if x.dtype != bool else (),
    }


def special(shape, dtype, lanes=400):
    """Each lane draws from two or three special values, so that NaN does not hide the others."""
    rng = np.random.default_rng(0)
    return np.array([rng.choice(rng.choice(SPECIAL, 2 + n % 2), shape) for n in range(lanes)], dtype)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((), "float32"), ((0,), "float64"), ((1,), "int8"), ((3, 0), "int32"), ((13,), "uint64"), ((5, 6), "bool"),
     ((11, 2), "int64"), ((2, 3, 5), "float32"), ((18,), "float64")],
    ids=str,
)  # fmt: skip
def test_reductions(shape, dtype, x64):
    x = np.array([-2, -1, 1, 2, 0])[whole_numbers(shape, int, low=0, high=3 + (dtype == "bool"))].astype(dtype)
    agree(lambda x: (reductions(x), cumulative(x) if dtype != "bool" else ()), x, epsilons=1)


@pytest.mark.parametrize("size", [2, 4, 5, 11])
def test_extremes_pass_nan_on_and_order_zeros(size, precision):
    x = special((size,), precision)
    ranks = np.where(x == 0, np.copysign(0.5, x), x)  # NumPy's argmax takes the first NaN
    expected = [x[np.arange(len(x)), pick(ranks, 1)] for pick in (np.argmax, np.argmin)]
    for width in (1, 16):
        assert_same(fused(lambda x: [x.max(), x.min()], x, width=width), expected)


def test_special_values_in_sums_and_running_totals(precision):
    x = special((2, 5), precision)
    agree(lambda x: [x.sum(), x.sum(1), x.prod(), x.prod(0)], x)
    agree(lambda x: [cumulative(x), x @ x.T, running_logs(x)], x, epsilons=4)


@pytest.mark.parametrize("shape", [(1,), (13,), (3, 5)], ids=str)
def test_orderings_of_special_values(shape, precision):
    agree(orderings, special(shape, precision))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32"])
def test_orderings_of_integers(dtype):
    agree(orderings, whole_numbers((2, 6), int, low=-2, high=2).astype(dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
def test_products(dtype, x64):
    sizes = {"i": 3, "j": 9, "k": 2, "b": 2, "z": 0}

    def products(a, b):
        def operand(x, letters):
            shape = [sizes[letter] for letter in letters]
            return x[: int(np.prod(shape))].reshape(shape)

        results = {s: jnp.einsum(s, *map(operand, (a, b), s.split("->")[0].split(","))) for s in PRODUCTS}
        return results | {"wider": lax.dot(a.astype("int8"), b.astype("int8"), preferred_element_type="int32")}

    a, b = (whole_numbers((54,), dtype, seed) for seed in (0, 1))
    agree(products, a, Shared(b[0]) if dtype == "float32" else b, epsilons=1)


def test_rounding_depends_on_neither_width_nor_unrolling(precision):
    def sums(a, x):
        return [a.sum(), a.sum(0), a.sum(1), a @ x, x @ x, (a * a).prod(), jnp.cumsum(x), a.T @ a[:, :2]]

    rng = np.random.default_rng(0)
    a, x = (rng.normal(size=(19, *shape)).astype(precision) for shape in ((3, 11), (11,)))
    agree(sums, a, x, epsilons=32, shapes=((1, 3), (4, 8), (16, 11), (32, 128)))
