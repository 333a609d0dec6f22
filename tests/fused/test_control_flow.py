import numpy as np
import pytest
from jax import lax

from tests.fused.harness import Shared, agree, assert_same, fused, whole_numbers, xla
from tests.fused.programs import crowded_program, program

SHAPES = ((1, 8), (8, 8), (32, 3))


def count_down(n):
    """Never ends, in effect, for a negative or an odd n."""
    return lax.while_loop(lambda c: c[0] != 0, lambda c: (c[0] - 2, c[1] + c[0]), (n, n * 0))[1]


def nested(x, n):
    def collatz(x):
        def step(carry):
            k, x = carry
            return lax.cond(k % 2 == 0, lambda: (k // 2, x[::-1]), lambda: (3 * k + 1, x.at[k % 9].add(1)))

        return lax.while_loop(lambda carry: carry[0] != 1, step, (abs(n) + 1, x))[1]

    def running(x):
        return lax.scan(lambda total, y: (total + y, lax.cond(y > 0, lambda: total, lambda: y)), x[0], x)[1]

    return lax.switch(n, [lambda x: x, collatz, running, lambda x: collatz(running(x))], x + 1)


def test_nested_control_flow(precision):
    agree(nested, whole_numbers((9,), precision), np.arange(-2, 17, dtype="int32") % 7 - 1, shapes=SHAPES)


def test_idle_lanes_keep_no_loop_going(x64):
    def guarded(n, never):
        def inner(carry):
            return carry[0] - 1, carry[1] + count_down(2 * carry[0] - 2)

        return [
            lax.cond((n >= 0) & (n % 2 == 0), count_down, lambda n: n, n),
            lax.cond(n > 0, lambda: lax.cond(n < 0, lambda: count_down(never), lambda: n), lambda: -n),
            lax.cond(n > 0, lambda: lax.cond(never < 0, lambda: count_down(2 * n), lambda: n), lambda: -n),
            lax.cond(n > 0, lambda: lax.scan(lambda c, _: (c + count_down(2 * n), ()), n, length=2)[0], lambda: n),
            lax.while_loop(lambda carry: carry[0] > 0, inner, (n, n))[1],
        ]

    agree(guarded, np.arange(-9, 10), Shared(np.int64(-1)), shapes=SHAPES)


@pytest.mark.parametrize("length", [0, 1, 4])
def test_scan_forms(length):
    def scans(xs, start):
        def body(carry, rows):
            return (carry[1], carry[0] + rows[0].sum()), (carry[0], rows[1] * carry[1], 1.0)

        rows = xs, (xs + 1).reshape(3, 2, length).T
        return [lax.scan(body, (start, start), rows, reverse=reverse, unroll=2) for reverse in (False, True)]

    agree(scans, whole_numbers((length, 6), "float32", low=1), Shared(np.float32(2)))


def test_a_scans_result_survives_an_update_of_its_copy():
    def update(x, i):
        def body(carry, _):
            old, total = carry
            return (lax.dynamic_update_slice(total, old * 2, [0]), total), ()

        final, _ = lax.scan(body, (x, x + 1), length=2)[0]
        return final.at[i].set(99), final

    agree(update, whole_numbers((5,), "float32", low=1), whole_numbers((), "int32", 1, 0, 4))


HAZARDS = {
    "reversed over itself": lambda x, y: ((v := x[::-1] * 2 + 1) - v.max(), y),
    "stored over another's target": lambda x, y: ((v := x * 2 + 1) - v.max(), (v + 1)[::-1]),
    "read after an update": lambda x, y: ((v := x + 1).at[0].set(5), v * 2),
    "returned after an update": lambda x, y: ((v := x + 1).at[0].set(5), v),
    "swapped": lambda x, y: (y, x),
    "swapped in a branch": lambda x, y: lax.cond(x[0] > 0, lambda a, b: (b, a[::-1]), lambda a, b: (a, a), x + 1, y),
}


@pytest.mark.parametrize("name", HAZARDS)
def test_a_state_is_read_before_it_is_overwritten(name):
    step, state = HAZARDS[name], [whole_numbers((9,), "int32", seed) for seed in (0, 1)]
    assert_same(fused(step, *state, steps=2), xla(lambda *state: step(*step(*state)), *state))


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("make", [program, crowded_program])
def test_random_programs(make, seed, x64):
    step, state = make(seed)
    expected = xla(lambda *state: lax.fori_loop(0, 2, lambda _, state: step(*state), state), *state)
    width, unroll = [(8, 8), (1, 8), (16, 3), (4, 32)][seed % 4]
    assert_same(fused(step, *state, steps=2, width=width, unroll=unroll), expected, epsilons=1)
