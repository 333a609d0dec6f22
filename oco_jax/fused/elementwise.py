"""Rules for the primitives that act on one element at a time, with XLA's meaning in every corner."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from oco_jax.fused.code import BOOL, Value
from oco_jax.fused.graph import Unsupported


def _with_kind(x: Value, kind: str) -> Value:
    return x.bitcast(f"{kind}{x.dtype.itemsize}")


def maximum(a: Value, b: Any) -> Value:
    return a.intrinsic({"f": "maximum", "i": "smax"}.get(a.dtype.kind, "umax"), b)


def minimum(a: Value, b: Any) -> Value:
    return a.intrinsic({"f": "minimum", "i": "smin"}.get(a.dtype.kind, "umin"), b)


def convert(x: Value, new_dtype: Any) -> Value:
    old, new = x.dtype, np.dtype(new_dtype)
    if old == new:
        return x
    if new == BOOL:
        return x.differs(0)
    if old.kind == "f":
        return x.cast("fpext" if new > old else "fptrunc", new) if new.kind == "f" else _saturate(x, new)
    if new.kind == "f":
        return x.cast("sitofp" if old.kind == "i" else "uitofp", new)
    if old == BOOL or new.itemsize > old.itemsize:
        return x.cast("sext" if old.kind == "i" else "zext", new)
    return x.cast("trunc", new)


def _saturate(x: Value, dtype: np.dtype) -> Value:
    limits = np.iinfo(dtype)
    rounded = x.cast("fptosi" if dtype.kind == "i" else "fptoui", dtype)
    rounded = (x >= float(limits.max)).select(limits.max, (x <= float(limits.min)).select(limits.min, rounded))
    return x.differs(x).select(0, rounded)


def _negate(x: Value) -> Value:
    return x.wrap(x.code.builder.fneg(x.raw)) if x.dtype.kind == "f" else 0 - x


def _safe_divisor(a: Value, b: Value) -> Value:
    """The divisor, or 1 where the processor would trap."""
    traps = b.equals(0)
    if a.dtype.kind == "i":
        traps |= a.equals(np.iinfo(a.dtype).min) & b.equals(-1)
    return traps.select(1, b)


def _divide(a: Value, b: Value) -> Value:
    return a / b if a.dtype.kind == "f" else b.equals(0).select(-1, a // _safe_divisor(a, b))


def _remainder(a: Value, b: Value) -> Value:
    if a.dtype.kind == "f":
        raise Unsupported("`rem` of floats")  # PTX has no exact one
    return b.equals(0).select(a, a % _safe_divisor(a, b))


def _too_far(amount: Value) -> Value:
    return _with_kind(amount, "u") >= 8 * amount.dtype.itemsize


def _shift_right_arithmetic(x: Value, amount: Value) -> Value:
    amount = _too_far(amount).select(8 * x.dtype.itemsize - 1, amount)
    return (_with_kind(x, "i") >> amount).bitcast(x.dtype)


def _multiply_high(a: Value, b: Value) -> Value:
    if a.dtype.itemsize == 8:
        raise Unsupported("`mulhi` of 64-bit integers")
    wide = f"{a.dtype.kind}{2 * a.dtype.itemsize}"
    return convert(convert(a, wide) * convert(b, wide) >> 8 * a.dtype.itemsize, a.dtype)


def _select(which: Value, *cases: Value) -> Value:
    chosen = cases[0]
    for number, case in enumerate(cases[1:], 1):
        chosen = (which if which.dtype == BOOL else which >= number).select(case, chosen)
    return chosen


def _sign(x: Value) -> Value:
    return (x > 0).select(1, (x < 0).select(-1, x))


def _round(x: Value, rounding_method: Any) -> Value:
    if rounding_method.name == "TO_NEAREST_EVEN":
        return x.intrinsic("roundeven")
    size = x.intrinsic("fabs")
    whole = size.intrinsic("floor")
    return (size - whole >= 0.5).select(whole + 1, whole).intrinsic("copysign", x)


def _next_after(x: Value, target: Value) -> Value:
    bits, outwards = _with_kind(x, "i"), (target > x).equals(x > 0)
    smallest = x.like(np.finfo(x.dtype).smallest_subnormal).intrinsic("copysign", target)
    stepped = x.equals(0).select(smallest, outwards.select(bits + 1, bits - 1).bitcast(x.dtype))
    return (x.differs(x) | target.differs(target)).select(np.nan, x.equals(target).select(target, stepped))


def _binary(function: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    """The function with a signature that admits no parameters."""
    return lambda a, b: function(a, b)


_OPERATORS: dict[str, Callable[..., Value]] = {
    "add": operator.add, "add_any": operator.add, "sub": operator.sub, "mul": operator.mul,
    "and": operator.and_, "or": operator.or_, "xor": operator.xor,
    "lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge,
    "eq": Value.equals, "ne": Value.differs,
}  # fmt: skip

ELEMENTWISE: dict[str, Callable[..., Value]] = {
    **{name: _binary(function) for name, function in _OPERATORS.items()},
    "abs": lambda x: x.intrinsic("fabs") if x.dtype.kind == "f" else maximum(x, 0 - x),
    "bitcast_convert_type": lambda x, new_dtype: x.bitcast(new_dtype),
    "ceil": lambda x: x.intrinsic("ceil"),
    "convert_element_type": convert,
    "div": _divide,
    "floor": lambda x: x.intrinsic("floor"),
    "fma": lambda a, b, c: a.intrinsic("fma", b, c),
    "is_finite": lambda x: x.intrinsic("fabs") < np.inf,
    "max": maximum,
    "min": minimum,
    "mulhi": _multiply_high,
    "neg": _negate,
    "nextafter": _next_after,
    "not": lambda x: ~x,
    "population_count": lambda x: x.intrinsic("ctpop"),
    "rem": _remainder,
    "round": _round,
    "select_n": _select,
    "shift_left": lambda x, amount: _too_far(amount).select(0, x << amount),
    "shift_right_arithmetic": _shift_right_arithmetic,
    "shift_right_logical": lambda x, n: _too_far(n).select(0, (_with_kind(x, "u") >> n).bitcast(x.dtype)),
    "sign": _sign,
    "sqrt": lambda x: x.intrinsic("sqrt"),
}
