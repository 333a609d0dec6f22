import functools

import numpy as np
import pytest
from jax import lax
from scipy import special

from tests.fused.harness import assert_same, corners, fused, pairs

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
needs_long_double = pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="the reference is np.longdouble")
COUNT = 20_000


def erf_inv(x):
    """SciPy's value after a Newton step in extended precision."""
    y = special.erfinv(abs(x).astype(float)).astype(np.longdouble)
    slope = np.exp(-y * y) / np.sqrt(np.arctan(np.longdouble(1)))
    series = functools.reduce(lambda rest, k: 1 + rest * 2 * y * y / (2 * k + 1), range(60, 0, -1), 1)
    fraction = functools.reduce(lambda rest, k: y + k / (2 * rest), range(300, 0, -1), y)
    excess = np.where(y < 1.5, slope * y * series - abs(x), (1 - abs(x)) - slope / (2 * fraction))
    return np.copysign(np.where(np.isfinite(y), y - excess / slope, y), x)


# Each function's reference, and its largest error in units in the last place.
FUNCTIONS = {
    "erf_inv": (erf_inv, 6),
    "exp": (np.exp, 1),
    "exp2": (np.exp2, 1),
    "expm1": (np.expm1, 1.5),
    "log": (np.log, 1),
    "log1p": (np.log1p, 1.5),
    "log2": (np.log2, 2),
    "logistic": (lambda x: 1 / (1 + np.exp(-x)), 2.5),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 1.5),
    "tanh": (np.tanh, 2.5),
}


def around(centres, dtype, reach=20):
    bits = np.array(centres, dtype).view(f"i{np.dtype(dtype).itemsize}")
    return (bits[:, None] + np.arange(-reach, reach + 1, dtype=bits.dtype)).view(dtype).ravel()


def everywhere(dtype):
    """Every exponent, the ranges where the functions turn, and the seams of their argument reductions."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    patterns = np.frombuffer(rng.bytes(COUNT * info.bits // 8), dtype)
    ranges = [rng.uniform(0, high, COUNT) for high in (0.5, 1, 2, 40, info.maxexp + 60)]
    near_one = 1 + rng.choice([-1, 1], COUNT) * 2 ** rng.uniform(-info.nmant, 0, COUNT)
    turns = np.array([0.25, 0.5, 1, 1.5, 2.5, 10.5, info.maxexp - 0.5, info.maxexp, -info.minexp])
    seams = around([*turns, *turns * np.log(2), 0.5**0.5, 2**0.5, 2**0.5 - 1, info.tiny], dtype)
    sizes = np.concatenate([patterns, *ranges, near_one, seams, corners(dtype), [info.smallest_subnormal]], dtype=dtype)
    return np.concatenate([sizes, -sizes])


def worst_error(found, exact, flushes):
    """In units in the last place. NaN, infinities and zeros must be exact."""
    rounded, info = exact.astype(found.dtype), np.finfo(found.dtype)
    ordinary = np.isfinite(rounded) & (rounded != 0)
    assert_same(found[~ordinary], rounded[~ordinary])
    if flushes:
        ordinary &= (abs(exact) >= info.tiny) | (found != 0)
    unit = np.ldexp(np.longdouble(1), np.maximum(np.frexp(exact)[1] - 1, info.minexp) - info.nmant)
    return (abs(found - exact) / unit)[ordinary].max()


@needs_long_double
@pytest.mark.parametrize("name", [name for name in FUNCTIONS if hasattr(lax, name)])
def test_error_over_the_whole_range(name, precision):
    x, (reference, limit) = everywhere(precision), FUNCTIONS[name]
    x = x[::5] if name == "erf_inv" else x
    found = fused(getattr(lax, name), x)
    assert worst_error(found, reference(x.astype(np.longdouble)), name in ("exp", "exp2", "logistic")) <= limit
    assert_same(fused(getattr(lax, name), x, width=1), found)


@needs_long_double
def test_error_of_pow(precision):
    info, x = np.finfo(precision), abs(everywhere(precision))
    rng = np.random.default_rng(1)
    exponents = [rng.uniform(info.minexp, info.maxexp, len(x)), rng.normal(size=len(x)), info.minexp, info.maxexp]
    x, y = np.tile(x, len(exponents)), np.concatenate([e / np.log2(x) for e in exponents], dtype=precision)
    exact = np.power(x.astype(np.longdouble), y.astype(np.longdouble))
    # Within an error of the ends of the range, a result may fall on either side.
    clear = ~(abs(exact / info.max - 1) < 2 * info.eps) & ~(abs(exact / info.tiny - 1) < 2 * info.eps)
    assert worst_error(fused(lax.pow, x[clear], y[clear]), exact[clear], flushes=True) <= 1


def test_special_cases_of_pow(precision):
    values = np.concatenate([corners(precision), [2, -2]], dtype=precision)
    x, y = pairs(values, values)
    found, expected = fused(lax.pow, x, y), np.power(x, y)
    special = ~np.isfinite(expected) | (expected == 0) | (abs(x) == 1) | (y == 0)
    assert_same(found[special], expected[special])
    assert_same(found, expected, epsilons=4)


def test_integer_exponents_keep_their_parity(precision):
    x, n = pairs(np.array([-1, -0.0, -2, -np.inf], precision), corners("int32"))
    assert_same(fused(lax.pow, x, n), np.power(x.astype(float), n.astype(float)).astype(precision))


def test_exact_powers_are_exact(precision):
    info = np.finfo(precision)
    cases = [(b, n, b**n) for b in range(2, 300) for n in range(60) if b**n < 2 ** (info.nmant + 1)]
    cases += [(b**root, n / root, b**n) for b in range(2, 60) for root in (2, 4) for n in range(1, 5)]
    cases += [(2.0**k, n // k, 2.0**n) for n in range(info.minexp, info.maxexp) for k in (1, -1, 2, 7) if n % k == 0]
    x, y, expected = np.array(cases, precision).T
    assert_same(fused(lax.pow, x, y), expected)


def test_powers_of_two_are_exact(precision):
    n = np.arange(np.finfo(precision).minexp, np.finfo(precision).maxexp)
    assert_same(fused(lax.exp2, n.astype(precision)), (2.0**n).astype(precision))
    if hasattr(lax, "log2"):
        assert_same(fused(lax.log2, (2.0**n).astype(precision)), n.astype(precision))
