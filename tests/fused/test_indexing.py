import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from tests.fused.harness import Shared, agree, assert_same, corners, fused, whole_numbers

SHAPES = [(), (0,), (1,), (5,), (14,), (2, 0), (2, 3), (5, 1), (3, 1, 2), (2, 3, 9)]


def views(x):
    flat, last = x.ravel(), x.ndim - 1
    results = {
        "broadcast": jnp.broadcast_to(x[..., None], (2, *x.shape, 3)),
        "rank": x[None] * jnp.arange(3).reshape(3, *[1] * x.ndim).astype(x.dtype),
        "transpose": jnp.moveaxis(x[None], (0, -1), (-1, 0)) if x.ndim else x,
        "reshape": [flat, (x + x).reshape(x.shape[::-1]), x.T.ravel(), x.squeeze()],
        "reordered": lax.reshape(x, (x.size,), tuple(np.roll(range(x.ndim), 1))),
        "flip": jnp.flip(x),
        "stack": jnp.stack([x, x + 1, x], -1),
        "tile": jnp.tile(x, 2),
        "strides": [flat[1::3], flat[::-2], lax.slice(flat, (0,), (x.size,), (2,))],
        "empty": jnp.empty((0, 2), x.dtype),
        "identities": lax.optimization_barrier(lax.stop_gradient(jax.device_put(jnp.copy(x)))),
    }
    if x.ndim:
        pads = [(1, 2, 0), (0, 1, 2), (-1, 3, 1), (np.int64(4), -2, 0)]
        results["pad"] = [lax.pad(x, flat.sum(dtype=x.dtype), [(0, 0, 0)] * last + [pad]) for pad in pads]
        results["pad of a part"] = jnp.split(jnp.pad(x, 1), [1], -1)
        results["iota"] = [lax.broadcasted_iota(x.dtype, x.shape, axis) for axis in range(x.ndim)]
        results["concatenate"] = jnp.concatenate([x, x[..., :1], -x, x[..., :0]], last)
        results["unstack"] = jnp.unstack(x) if 0 < len(x) < 4 else ()
    return results


def windows(x, update, i, j):
    table = jnp.asarray(np.arange(40).reshape(5, 8) % 3 == 0)
    return [
        lax.dynamic_slice(x, (i, j), (2, 3), allow_negative_indices=False),
        lax.dynamic_slice(x + x, (j, i), (len(x), 1)),
        lax.dynamic_slice(table, (i, j), (1, 2)),
        lax.dynamic_slice(x, (i, j), (0, 2)),
        lax.dynamic_update_slice(x, update, (i, j), allow_negative_indices=False),
        lax.dynamic_update_slice(x + x, update[:1], (j, i)),
        lax.dynamic_update_slice(x, -x, (i, j)),
    ]


def gathers(x, i, mode):
    batched = jax.vmap(lambda row, at: row.at[at].get(mode=mode))
    numbers = lax.GatherDimensionNumbers(offset_dims=(0, 2), collapsed_slice_dims=(), start_index_map=(1, 0))
    return [
        x.at[i].get(mode=mode),
        x.at[:, i].get(mode=mode),
        x.at[i, i[::-1]].get(mode=mode, wrap_negative_indices=False),
        (x > 0).at[i[0]].get(mode=mode),
        x.at[i[:0]].get(mode=mode),
        x.astype("int32").at[i.reshape(2, 2), 1:3].get(mode=mode, fill_value=-7),
        batched(x, jnp.stack([i, i[::-1]], 1)),
        jnp.take_along_axis(x, i[None, :].repeat(4, 0), 1, mode=mode),
        lax.gather(x, i.reshape(2, 2), numbers, (2, 3), mode=mode),
    ]


def scatters(x, i, mode):
    numbers = lax.ScatterDimensionNumbers((0, 2), (), (1, 0))
    values = x[:, 0] + 1
    combined = ["add", "subtract", "multiply", "min", "max"]
    return [
        [getattr(x.at[i, i[::-1]], name)(values, mode=mode) for name in combined],
        (x + 1).at[i[0]].set(x[1], mode=mode),
        x.at[:, i].add(x[:, :4], mode=mode, wrap_negative_indices=False),
        (x > 0).at[i].max(x < 3, mode=mode),
        x.at[1::2, 1].set(7),
        jax.vmap(lambda row, at: row.at[at].set(3, mode=mode))(x, i),
        lax.scatter_add(x, i.reshape(2, 2), x[:2, :6].reshape(2, 2, 3), numbers, mode=mode),
    ]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_views(shape, x64):
    dtype = ["float64", "float32", "int16"][SHAPES.index(shape) % 3]
    agree(views, whole_numbers(shape, dtype, low=1, high=99), shapes=((8, 8), (1, 3)))


@pytest.mark.parametrize("dtype", ["int8", "int32", "uint32", "int64", "uint64"])
def test_windows_are_clamped(dtype, x64):
    i = corners(dtype)
    x, update = (whole_numbers(shape, "float64", lanes=len(i)) for shape in ((4, 7), (2, 3)))
    agree(windows, x, update, i, np.roll(i, 3))


@pytest.mark.parametrize("shared", ["none", "array", "index"])
@pytest.mark.parametrize(("rules", "mode"), [(f, mode) for f in (gathers, scatters) for mode in ("clip", "fill")])
def test_indices_out_of_range(rules, mode, shared):
    x, i = whole_numbers((4, 7), "float32", low=1), whole_numbers((4,), "int32", 1, -6, 8)
    i[-1], i[-2] = 2**31 - 1, -(2**31)
    x, i = Shared(x[0]) if shared == "array" else x, Shared(i[0]) if shared == "index" else i
    agree(lambda x, i: rules(x, i, mode), x, i)


def test_indices_promised_in_range(precision):
    def promised(x, i):
        return gathers(x, i, "promise_in_bounds"), scatters(x, i, "promise_in_bounds")

    agree(promised, whole_numbers((4, 7), precision, low=1), whole_numbers((4,), "uint8", 1, 0, 2), shapes=((1, 64),))


def test_windows_of_a_shared_array(precision):
    x, update, i = (whole_numbers(*x) for x in (((4, 7), precision), ((2, 3), precision), ((), "int32")))
    agree(windows, Shared(x[0]), Shared(update[0]), i, Shared(i[0]), shapes=((4, 8), (32, 64)))


@pytest.mark.parametrize("step", [lambda x: x + x[::-1], lambda x: 1 - x[::-1]], ids=["branching", "deep"])
def test_a_long_chain_of_views_compiles(step):
    def chain(x):
        for _ in range(200):
            x = step(x)
        return x

    x = whole_numbers((9,), "int32")
    assert_same(fused(chain, x), chain(x.T).T)  # XLA takes minutes to compile it
