"""Elementary functions from IEEE operations alone, so that no vendor's library decides their bits.

Coefficients are derived in exact arithmetic. Like XLA, `exp` gives 0 below the smallest normal number.
"""

import functools
import math
from collections.abc import Sequence
from decimal import Context
from fractions import Fraction
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import ndtri

from oco_jax.fused.tracing import expands, fma

LN2 = Fraction(Context(prec=60).ln(2))
Pair = tuple[Array, Array]  # an unevaluated sum, for twice the precision


def _double(x: Array) -> bool:
    return x.dtype == jnp.float64


def _integer(x: Array) -> np.dtype:
    return np.dtype(f"i{x.dtype.itemsize}")


def _pair(number: Fraction, like: Array) -> tuple[float, float]:
    high = float(like.dtype.type(number))
    return high, float(number - Fraction(high))


def _two_sum(a: Any, b: Any) -> Pair:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _horner(x: Array, coefficients: Sequence[Fraction]) -> Array:
    highest = jnp.full_like(x, float(coefficients[-1]))
    return functools.reduce(lambda so_far, c: fma(so_far, x, float(c)), coefficients[-2::-1], highest)


@functools.cache
def _exp_tail_coefficients(count: int) -> list[Fraction]:
    """A near-minimax polynomial for (e^r - 1 - r) / r^2 on |r| <= ln(2) / 2, by Chebyshev economisation."""
    series = [Fraction(1, math.factorial(k + 2)) for k in range(count + 6)]
    while len(series) > count:
        n, top = len(series) - 1, series[-1]
        for k in range(n // 2 + 1):
            chebyshev = Fraction(n, n - k) * math.comb(n - k, k) * (-(Fraction(347, 1000) ** 2) / 4) ** k
            series[n - 2 * k] -= top * chebyshev
        series.pop()
    return series


def _exp_tail(r: Array, extra_terms: int = 0) -> Array:
    return _horner(r, _exp_tail_coefficients((10 if _double(r) else 5) + extra_terms))


def _reduce(x: Array) -> tuple[Array, Array, Array]:
    """Split x into n ln(2) + r. Returns n, the rest after ln(2)'s high part, and n as exponent bits."""
    mantissa = jnp.finfo(x.dtype).nmant
    shifted = fma(x, float(1 / LN2), 1.5 * 2**mantissa)  # leaves the rounded quotient in the low bits
    n = shifted - 1.5 * 2**mantissa
    return n, fma(n, -_pair(LN2, x)[0], x), lax.bitcast_convert_type(shifted, _integer(x)) << mantissa


def _shift(fraction: Array, exponent: Array) -> Array:
    return lax.bitcast_convert_type(lax.bitcast_convert_type(fraction, exponent.dtype) + exponent, fraction.dtype)


def _scale(x: Array, fraction: Array, exponent: Array, unit: Fraction = LN2) -> Array:
    """2^(x / unit) from its value near 1 and its exponent bits, or its limit where x is out of range."""
    info = jnp.finfo(x.dtype)
    lowest, highest = (x.dtype.type(unit * k) for k in (info.minexp, info.maxexp))
    lowest = lowest if Fraction(float(lowest)) >= unit * info.minexp else np.nextafter(lowest, 0)
    highest = highest if Fraction(float(highest)) < unit * info.maxexp else np.nextafter(highest, 0)
    scaled = _shift(fraction, exponent)
    return jnp.where(x < lowest, 0, jnp.where(x <= highest, scaled, x + jnp.inf))


@expands("exp")
def _exp(x: Array) -> Array:
    n, rest, exponent = _reduce(x)
    r = fma(n, -_pair(LN2, x)[1], rest)
    return _scale(x, fma(fma(_exp_tail(r), r, 1), r, 1), exponent)


def _exp_of_product(a: Array, b: tuple[Any, Any]) -> Array:
    """e^(a b), accurate enough to return every power that a float can hold exactly."""
    x = a * b[0]
    n, rest, exponent = _reduce(x)
    r, error = _two_sum(rest, fma(n, -_pair(LN2, x)[1], fma(a, b[1], fma(a, b[0], -x))))
    head, lost = _two_sum(1, r)
    fraction = head + fma(r * r, _exp_tail(r, 2), fma(error, head, lost))
    # x is rounded, so only the result can tell whether it is in range.
    info, power = jnp.finfo(x.dtype), jnp.where(fraction < 1, n - 1, n)
    return jnp.where(power < info.minexp, 0, jnp.where(power < info.maxexp, _shift(fraction, exponent), x + jnp.inf))


@expands("exp2")
def _exp2(x: Array) -> Array:
    info = jnp.finfo(x.dtype)
    shifted = x + 1.5 * 2**info.nmant
    r = x - (shifted - 1.5 * 2**info.nmant)
    series = [Fraction(1), Fraction(1), *_exp_tail_coefficients(10 if _double(x) else 5)]
    fraction = _horner(r, [c * LN2**k for k, c in enumerate(series)])
    exponent = lax.bitcast_convert_type(shifted, _integer(x)) << info.nmant
    return _scale(x, fraction, exponent, unit=Fraction(1))


@expands("expm1")
def _expm1(x: Array) -> Array:
    info = jnp.finfo(x.dtype)
    n, rest, exponent = _reduce(jnp.clip(x, -50, float(LN2) * (info.maxexp + 0.25)))
    low = n * -_pair(LN2, x)[1]
    r, half = rest + low, _shift(jnp.full_like(x, 0.5), exponent)  # half of 2^n, which itself can overflow
    halved = fma(half, fma(r * r, _exp_tail(r, 1), low), fma(half, rest, half - 0.5))
    return jnp.where(abs(x) < info.eps / 4, x, 2 * halved)


def _decompose(x: Array) -> Pair:
    """The e and f with x = 2^e (1 + f) and 1 + f between sqrt(1/2) and sqrt(2)."""
    info, integer = jnp.finfo(x.dtype), _integer(x)
    subnormal = x < info.tiny
    bits = lax.bitcast_convert_type(jnp.where(subnormal, x * 2.0**info.nmant, x), integer)
    e = (bits - x.dtype.type(math.sqrt(0.5)).view(integer)) >> info.nmant
    f = lax.bitcast_convert_type(bits - (e << info.nmant), x.dtype) - 1
    return jnp.where(subnormal, e - info.nmant, e).astype(jnp.int32).astype(x.dtype), f


def _atanh_series(z: Array, first: int, extra_terms: int = 0) -> Array:
    last = (10 if _double(z) else 4) + extra_terms
    return _horner(z, [Fraction(2, 2 * k + 1) for k in range(first, last + 1)])


def _log_limits(x: Array, ordinary: Array) -> Array:
    return jnp.where(x > 0, jnp.where(x < jnp.inf, ordinary, x), jnp.where(x == 0, -jnp.inf, x * 0 + jnp.nan))


@expands("log")
def _log(x: Array) -> Array:
    e, f = _decompose(x)
    s = f / (2 + f)  # ln(1 + f) = 2 atanh(s), and 2 s = f - s f
    high, low = _pair(LN2, x)
    correction = fma(s, fma(s * s, _atanh_series(s * s, 1), -f), e * low)
    return _log_limits(x, fma(e, high, f + correction))


def _log_pair(x: Array) -> Pair:
    e, f = _decompose(x)
    divisor, divisor_low = _two_sum(2, f)
    s = f / divisor
    s_low = fma(s, -divisor_low, fma(s, -divisor, f)) / divisor
    square = s * s
    cube = square * s
    cube_low = fma(square, s, -cube) + fma(s, s, -square) * s
    ratio, ratio_low = _pair(Fraction(2, 3), x)
    third = cube * ratio
    low = fma(cube, ratio, -third) + fma(cube, ratio_low, cube_low * ratio) + 2 * s_low / (1 - square)
    fraction, lost = _two_sum(2 * s, third)
    low = fma(cube * square, _atanh_series(square, 2, 2), low + lost)
    ln2, ln2_low = _pair(LN2, x)
    high, lost = _two_sum(e * ln2, fraction)
    high, low = _two_sum(high, low + lost + fma(e, ln2_low, fma(e, ln2, -(e * ln2))))
    return _log_limits(x, high), low


@expands("log2")
def _log2(x: Array) -> Array:
    e, f = _decompose(x)
    return _log_limits(x, fma(_log(1 + f), float(1 / LN2), e))


@expands("log1p")
def _log1p(x: Array) -> Array:
    near = 1 + x
    lost = jnp.where((near > 0) & (near < jnp.inf), (x - (near - 1)) / near, 0)
    return jnp.where(near == 1, x, _log(near) + lost)


@expands("pow")
def _pow(x: Array, y: Array) -> Array:
    whole = y == jnp.floor(y)
    odd = whole & (y / 2 != jnp.floor(y / 2)) if y.dtype.kind == "f" else y & 1 == 1
    x, y = jnp.broadcast_arrays(x, y.astype(x.dtype))
    size = jnp.where(abs(x) == 1, 1, _exp_of_product(y, _log_pair(abs(x))))
    signed = jnp.where(jnp.signbit(x) & odd, -size, size)
    defined = jnp.where((x < 0) & (x > -jnp.inf) & ~whole | (y != y), jnp.nan, signed)
    return jnp.where((y == 0) | (x == 1), 1, defined)


@expands("logistic")
def _logistic(x: Array) -> Array:
    return 1 / (1 + _exp(-x))


@expands("tanh")
def _tanh(x: Array) -> Array:
    growth = _expm1(2 * jnp.minimum(abs(x), 25))
    return jnp.copysign(growth / (growth + 2), x)


@functools.cache
def _erf_inv_coefficients(count: int) -> list[Fraction]:
    c = [Fraction(1)]
    for k in range(1, count):
        c.append(sum((c[m] * c[k - 1 - m] / ((m + 1) * (2 * m + 1)) for m in range(k)), Fraction()))
    return [value / (2 * k + 1) for k, value in enumerate(c)]


@expands("erf_inv")
def _erf_inv(x: Array) -> Array:
    # The normal quantile loses x's low bits near 0, where Maclaurin's series is quick.
    z = x * (math.sqrt(math.pi) / 2)
    near_zero = z * _horner(z * z, _erf_inv_coefficients(13 if _double(x) else 6))
    away = -jnp.sign(x) * math.sqrt(0.5) * ndtri((1 - abs(x)) / 2)
    return jnp.where(abs(x) < 0.25, near_zero, jnp.where(abs(x) <= 1, away, jnp.nan))
