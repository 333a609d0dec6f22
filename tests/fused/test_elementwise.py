import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from tests.fused.harness import Shared, agree, assert_same, corners, fused, pairs, xla

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
TYPES = ["bool", "float32", "float64", *INTEGERS]
WIDTHS = ((1, 8), (16, 8))


def exact_rules(a, b):
    unary, binary = [], ["eq", "ne", "lt", "le", "gt", "ge", "max", "min"]
    results = {"where": jnp.where(a < b, a, b), "clamp": lax.clamp(b, a, jnp.ones_like(a)) if a.dtype != bool else a}
    if a.dtype.kind != "f":
        unary += ["bitwise_not"]
        binary += ["bitwise_and", "bitwise_or", "bitwise_xor"]
    if a.dtype.kind != "b":
        unary += ["neg", "sign", "square"] + ["abs"] * (a.dtype.kind != "u")
        binary += ["add", "sub", "mul"]
        results["select"] = lax.select_n((a > 0).astype("int32") + (b > 0), a, b, -a)
        results["bits"] = lax.bitcast_convert_type(jnp.where(a == a, a, b == b), f"u{a.dtype.itemsize}")
    if a.dtype.kind in "iu":
        unary += ["population_count", "clz"]
        binary += ["div", "rem", "shift_left", "shift_right_logical", "shift_right_arithmetic"]
        binary += ["mulhi"] * (a.dtype.itemsize < 8 and hasattr(lax, "mulhi"))
        results |= {"//": a // b, "%": a % b, "**": a**5, "**0": a**0}
    if a.dtype.kind == "f":
        unary += ["floor", "ceil", "round", "is_finite", "sqrt"]
        results |= {"even": jnp.round(a), "copysign": jnp.copysign(a, jnp.where(b == b, b, 1))}
        results["total order"] = [p.bind(a, b) for p in (lax.eq_to_p, lax.lt_to_p, lax.le_to_p)]
    results |= {name: getattr(lax, name)(a) for name in unary}
    return results | {name: getattr(lax, name)(a, b) for name in binary}


def tiny_results(a, b):
    return {"div": a / b, "nextafter": lax.nextafter(a, b), "narrow": (a / b).astype("float32")}


def rounded_rules(x):
    return [lax.rsqrt(x), x**3, x**-2, x**7, jax.grad(lambda y: y * y + jnp.tanh(y))(jnp.clip(x, -9, 9))]


@pytest.mark.parametrize("dtype", TYPES)
def test_exact_rules_have_xlas_bits(dtype, x64):
    agree(exact_rules, *pairs(corners(dtype), corners(dtype)), shapes=WIDTHS)


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_a_shared_operand_meets_a_varying_one(dtype):
    values = corners(dtype)
    agree(lambda a, b: lax.map(lambda c: (exact_rules(a, c), exact_rules(c, a)), b), values, Shared(values))


@pytest.mark.parametrize("dtype", ["float64", "int32"])
def test_constants_fold_to_the_same_values(dtype, x64):
    a, b = pairs(corners(dtype)[::7], corners(dtype)[::9])
    folded = fused(lambda _: [exact_rules(jnp.asarray(a), jnp.asarray(b))], np.zeros(1), unroll=len(a))
    assert_same(jax.tree.map(lambda x: x[0], folded), [xla(exact_rules, a, b)])


def test_subnormal_results_are_kept(precision):
    a, b = pairs(corners(precision), corners(precision))
    with np.errstate(all="ignore"):
        expected = {"div": a / b, "nextafter": np.nextafter(a, b), "narrow": (a / b).astype("float32")}
    assert_same(fused(tiny_results, a, b), expected)


def test_rounded_rules_are_close(precision):
    agree(rounded_rules, corners(precision), epsilons=8)


@pytest.mark.parametrize("dtype", TYPES)
def test_conversions(dtype, x64):
    agree(lambda x: {new: lax.convert_element_type(x, new) for new in TYPES}, corners(dtype), shapes=WIDTHS)


def test_a_product_is_rounded_before_it_is_added(precision):
    x = np.linspace(0.1, 7, 64, dtype=precision)
    assert_same(fused(lambda a, b: a * a - b * b, x, x), np.zeros_like(x))
