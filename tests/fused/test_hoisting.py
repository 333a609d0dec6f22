"""Work moves out of loops and cells, and no result changes."""

import random
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from numpy.testing import assert_array_equal

import oco_jax as oco
from oco_jax.engine import engines
from oco_jax.engine.sweep import Sweep
from oco_jax.fused import CpuKernel, Scope, Segment, Stages, shared_by_rows
from oco_jax.fused.graph import NESTED
from oco_jax.fused.hoisting import Loop
from oco_jax.fused.tracing import trace
from tests.fused.harness import assert_same, whole_numbers
from tests.fused.programs import block
from tests.support import compiles, node, quick, rounds_played

ROWS, COLUMNS, SCOPES = 8, 4, [Scope.TABLE, Scope.ROW, Scope.COLUMN]


def random_program(seed):
    """Its state has a part that no step changes, one that no column does, and one that everything does."""

    class Program(NamedTuple):
        table: jax.Array
        row: jax.Array
        column: jax.Array

        def open(self):
            return self.row + 1

        def produce(self, carry, t):
            timely = self.table + t.astype("int32")
            return carry[::-1] + timely, (*block(seed, 1, (timely,)), carry, carry)

        def note(self, carry, t):
            return carry

        def start(self, carry):
            return carry * 2, self.table + carry, self.column

        def consume(self, state, item, t):
            def mixing(pair, row):
                early, late = block(seed + 1, 0, pair[:1], [row]), block(seed + 2, 0, pair[1:], [row, pair[0]])
                return (*early, *late), (*early, *late)

            fixed, shared, own = state
            [steady] = block(seed + 3, 1, (self.column,), [fixed, self.table])
            [shared] = block(seed + 4, 2, (shared,), [fixed, *item])
            rows = jnp.stack([fixed, item[0], self.table])
            (_, steady), _ = lax.scan(mixing, (steady, own), rows)
            (shared, own), (early, late) = lax.scan(mixing, (shared, own), rows, reverse=seed % 2 == 0)
            others = random.Random(seed).sample([steady, state[1], early[1], late[0], *item], 4)
            return fixed, shared + item[1], block(seed + 5, 2, (own,), others)[0] + sum(others)

        def observe(self, state, t):
            return state

    return Program


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_agree_with_xla_and_go_on_from_their_state_in_other_tiles(seed):
    kind, size = random_program(seed), (3, 9)[seed % 2]
    table, rows, columns = (whole_numbers((size,), "int32", seed + n, 0, 16, n) for n in (1, ROWS, COLUMNS))

    def one(row, column):
        def step(t, both):
            carry, item = program.produce(both[0], t)
            return carry, program.consume(both[1], item, t)

        program = kind(table[0], row, column)
        return lax.fori_loop(1, 6, step, (program.open(), program.start(program.open())))[1]

    # Without `vmap`, JAX 0.10's XLA disagrees with its own eager result on seed 2.
    expected = quick(jax.vmap(jax.vmap(one, (None, 0)), (0, None)))(rows, columns)
    stages = shared_by_rows(Stages.of(kind(table[0], rows[0], columns[0]), SCOPES))
    assert (stages.common, stages.kept) == ([0, 1], [0, 2])
    first, second = (
        CpuKernel(stages, tile, 2).begin([table[0], rows, columns], (ROWS // tile[0], COLUMNS // tile[1]), 1)
        for tile in [(4, 1), (1, 4)][:: 1 if seed % 4 < 2 else -1]
    )
    first.advance([Segment(1, 4, 0)])
    carry, state = first.state()
    second.restore(carry, [np.broadcast_to(x, (ROWS, COLUMNS, size)) for x in state])
    second.advance([Segment(4, 6, 0)])
    assert_same(jax.tree.map(lambda x: x[:, :, 0], second.records()[1]), jax.tree.map(np.asarray, expected))


def per_round(game, learner):
    """The operations that a cell is left with."""

    def ops(graph):
        for op in graph.ops:
            inner = [op.params["body"]] if op.name == "scan" else []
            yield from [op] * (op.name not in NESTED) + [x for body in inner for x in ops(body)]

    stages = engines._stages(
        engines.Signature.of(Sweep(game, {"it": learner}, 20, precision="float32").tables["it"][0])
    )
    return list(ops(Loop.of(stages.consume, len(stages.scopes), len(stages.kept)).each))


def test_settings_share_hedges_totals():
    game = oco.Game(oco.Rademacher(5), oco.Simplex())
    assert "reduce_min" in {op.name for op in per_round(game, oco.Hedge(1.0))}
    assert not {"reduce_min", "sqrt"} & {op.name for op in per_round(game, oco.Hedge(oco.grid([1, 2])))}


def test_a_committees_steps_are_worked_out_once():
    ops = per_round(oco.Game(oco.Rademacher(5)), oco.Ader(oco.grid([1, 2]), count=3))
    assert "dot_general" in {op.name for op in ops}
    assert "floor" not in {op.name for op in ops}  # which a power has


def test_a_table_of_which_a_round_reads_one_row_is_not_worked_out_whole():
    def step(table, total, t):
        return total + jnp.exp(table)[t].sum() + jnp.exp(table[0]).sum()

    loop = Loop.of(trace(step, np.ones((1000, 3), "float32"), np.float32(0), np.int32(0))[0], 1, 1)
    assert {var.shape for var in loop.before.outputs} == {()}


def test_shared_state_serves_a_longer_horizon_with_fewer_or_more_settings(tmp_path):
    game = oco.Game(oco.BernoulliExperts([0.4, 0.5, 0.6]))
    for horizon, steps, rounds in [(10, [1, 2, 3], 30), (20, [3, 2], 20), (30, [2, 4], 40)]:
        learner = oco.Hedge(oco.grid(steps))
        with rounds_played() as played:
            found = node(game, learner, horizon, 5, checkpoints=1, out=tmp_path, overwrite=True)
        assert sum(played) == 5 * rounds
        assert_array_equal(found["loss"][..., -1], node(game, learner, horizon, 5)["loss"][..., -1])


@pytest.mark.parametrize("learner", [oco.Hedge(oco.grid([1, 2])), oco.FTPL()], ids=["Hedge", "FTPL"])
def test_a_long_sweep_on_a_small_graph_has_its_layers_written_out_and_the_same_bits(learner, monkeypatch):
    game = oco.Game(oco.ShortestPath([(0, 1, 1), (0, 2, 2), (1, 2, 1), (1, 3, 3), (2, 3, 1), (0, 3, 3)], 0, 3))
    expected = node(game, learner, 20, 3)
    monkeypatch.setattr(engines, "LONG_ROUNDS", 1)
    with compiles() as seen:
        assert_array_equal(node(game, learner, 20, 3)["loss"], expected["loss"])
    assert seen == ["fused"]
