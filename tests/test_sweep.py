import _thread
import json
import signal
import subprocess
import sys
import threading

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import oco_jax as oco
from oco_jax.engine import engines, result, xla
from oco_jax.engine.work import playing
from tests.support import compiles, each_engine, node

GAME = oco.Game(oco.UniformLosses(3))


class Descent(oco.Learner):
    step_size: float = 0.1

    def init(self, now):
        return now.domain.center(now.dim)

    def update(self, x, now, gradient):
        return now.domain.project(x - self.step_size * gradient)


@each_engine
def test_axes_form_a_product_and_each_cell_is_its_own_game(engine, x64):
    game = oco.Game(oco.UniformLosses(oco.grid([1, 3]), high=oco.grid([1, 2])), oco.Ball(oco.grid([0.5, 1, 4])))
    found = node(game, oco.OGD(oco.grid([0.1, 2])), oco.grid([7, 20]), [5, 2], engine=engine)
    assert dict(found.sizes) == {"seed": 2, "dim": 2, "high": 2, "radius": 3, "horizon": 2, "step_size": 2, "round": 20}
    assert np.isnan(found["regret"].sel(horizon=7, round=slice(8, None))).all()
    for high, radius, size, seed in [(1, 4, 2, 5), (2, 0.5, 2, 2), (2, 1, 0.1, 5)]:
        for dim, horizon in [(1, 20), (3, 7)]:
            run = oco.play(oco.Game(oco.UniformLosses(dim, high=high), oco.Ball(radius)), oco.OGD(size), horizon, seed)
            cell = found.sel(
                dim=dim, high=high, radius=radius, step_size=size, seed=seed, horizon=horizon, round=horizon
            )
            assert_allclose([cell[name] for name in run._fields[:-1]], run[:-1], atol=1e-12)


def test_named_axes_move_together_and_colliding_fields_take_their_paths():
    radii = oco.grid([1, 10], name="scale")
    game = oco.Game(oco.Rademacher(2), oco.Ball(radii), competitors=oco.Ball(radii))
    found = node(game, oco.OGD(oco.grid([0.3, 3], name="scale")), 30)
    assert set(found.coords) == {"seed", "round", "scale", "step_size", "domain.radius", "competitors.radius"}
    assert_allclose(found["regret"][0, 1], 10 * found["regret"][0, 0], atol=1e-12)


def test_a_vector_field_and_a_whole_component_take_axes():
    game = oco.Game(oco.BernoulliExperts(oco.grid([[0, 1], [1, 1]])), oco.grid([oco.Simplex(), oco.Box(0, 2)]))
    assert_array_equal(node(game, oco.OGD(), 10)["best_loss"].isel(seed=0, round=-1), [[0, 10], [0, 0]])


@each_engine
def test_all_learners_and_settings_face_the_same_draws(engine):
    found = oco.sweep(GAME, [oco.OGD(oco.grid([0.1, 0.1, 1]), "constant"), Descent()], 40, 4, engine=engine)
    assert len(np.unique(found["Descent"]["loss"][:, -1])) == 4
    assert_allclose(found["OGD"]["loss"][:, 1], found["Descent"]["loss"], atol=1e-13)
    assert_array_equal(found["OGD"]["best_loss"][:, 2], found["Descent"]["best_loss"])


@each_engine
def test_padded_blocks_cover_the_table(engine, monkeypatch):
    learner = oco.OGD(oco.geomspace(0.1, 10, 37))
    whole = node(GAME, learner, 30, 43)
    monkeypatch.setitem(engines.BLOCK_BYTES, "cpu", 2**16)
    monkeypatch.setitem(xla.BLOCK_BYTES, "cpu", 2**11)
    pieces = node(GAME, learner, 30, 43, engine=engine)
    assert json.loads(pieces.block_shape)[0][1] < 37
    xr.testing.assert_allclose(pieces.to_dataset(), whole.to_dataset(), atol=1e-12, rtol=0)


@each_engine
@pytest.mark.parametrize("kind", [oco.OGD, Descent])
def test_new_values_cause_no_compile(engine, kind):
    with compiles() as first:
        node(GAME, kind(oco.grid([1, 2, 3])), 25, 16, engine=engine)
    game = oco.Game(oco.UniformLosses(3, np.float32(-2), 5), oco.Ball(7))
    with compiles() as later:
        for count in (3, 4):
            node(game, kind(oco.geomspace(0.1, 5, count)), 25, range(16, 32), engine=engine)
    assert engine in first
    assert not later


def test_built_in_learners_are_not_even_traced_again(monkeypatch):
    node(GAME, oco.OGD(1), 26)
    chex.clear_trace_counter()
    monkeypatch.setattr(oco.OGD, "update", chex.assert_max_traces(oco.OGD.update, n=0))
    assert node(GAME, oco.OGD(2), 26).engine == "fused"
    with pytest.raises(AssertionError, match="traced"):
        node(GAME, oco.OGD(2), 27)


def test_one_component_in_two_places_gives_two_axes():
    class Pair(Descent):
        a: oco.Learner = None
        b: oco.Learner = None

        def update(self, x, now, gradient):
            return (self.a.update(x, now, gradient) + self.b.update(x, now, gradient)) / 2

    both = oco.OGD(0.1, oco.grid(["constant", "linear"]))
    final = node(GAME, Pair(a=both, b=both), 20)["loss"].values[0, :, :, -1]
    assert final[0, 1] == final[1, 0]
    assert len(np.unique(final)) == 3


@each_engine
@pytest.mark.parametrize("domain", [oco.Simplex(), oco.Ball(), oco.L1Ball(), oco.Box()], ids=repr)
def test_a_diverged_run_is_flagged_and_leaves_the_others_untouched(engine, domain):
    class Poisoned(Descent):
        poison: float = 1.0

        def update(self, x, now, gradient):
            return super().update(x, now, gradient / jnp.where(now.t == 6, self.poison, 1))

    game = GAME.replace(domain=domain)
    sick, well = (node(game, Poisoned(poison=oco.grid([1, x])), 12, 3, engine=engine) for x in (0, 1))
    assert_array_equal(sick["failed_at"], [[0, 7]] * 3)
    assert_array_equal(np.isnan(sick["regret"][0, 1]), sick["round"] >= 7)
    assert_array_equal(sick["loss"][:, 0], well["loss"][:, 0])
    assert_array_equal(sick["loss"][:, 1, :6], well["loss"][:, 1, :6])


@each_engine
def test_a_long_sum_is_compensated(engine, precision):
    game = oco.Game(oco.UniformLosses(1, 0.1, 0.1), oco.Box(1, 1))
    found = node(game, oco.OGD(), 10**6, precision=precision, engine=engine).isel(seed=0, round=-1)
    expected = {"float32": 100000.0015, "float64": 100000}[precision]
    for name in ("loss", "best_loss"):
        assert found[name] == pytest.approx(expected, abs={"float32": 2e-3, "float64": 2e-11}[precision])


def test_float32_follows_float64_and_leaves_the_callers_precision_alone():
    single, double = (node(GAME, oco.OGD(), 20_000, 4, precision=x)["regret"] for x in ("float32", "float64"))
    assert 0 < abs(single - double).max() < 2e-3
    assert jnp.zeros(()).dtype == jnp.float32


def test_a_users_learner_with_jax_random_is_fused():
    class Jittery(Descent):
        def init(self, now):
            return super().init(now), now.key, 0  # a key, and a sum that starts as an integer

        def update(self, state, now, gradient):
            x, key, squares = state
            key, noise = jax.random.split(key)
            squares += gradient @ gradient
            kick = jax.random.normal(noise, x.shape) * jax.random.uniform(now.key)
            return super().update(x, now, (gradient + kick) / jnp.sqrt(squares)), key, squares

    fused, reference = (node(GAME, Jittery(), 50, 5, engine=x) for x in ("auto", "xla"))
    assert fused.engine == "fused"
    assert_allclose(fused["loss"], reference["loss"], atol=1e-11)


def test_what_the_fused_engine_lacks_runs_on_xla_and_says_why():
    class Spectral(Descent):
        def update(self, x, now, gradient):
            return super().update(x, now, gradient * jnp.linalg.eigvalsh(jnp.diag(1 + 0 * x))[0])

    found = oco.sweep(GAME, [Spectral(), Descent()], 10)
    assert (found["Spectral"].engine, found["Descent"].engine) == ("xla", "fused")
    assert "eigh" in found["Spectral"].reason
    assert_allclose(found["Spectral"]["loss"], found["Descent"]["loss"], atol=1e-13)
    with pytest.raises(oco.InputError, match="eigh"):
        oco.sweep(GAME, Spectral(), 10, engine="fused")


@pytest.mark.parametrize("run", ["fused", "xla", "play"])
def test_an_edited_helper_or_global_is_never_served_stale_code(run, x64):
    notebook = {"Descent": Descent, "__name__": "__main__"}
    cell = "class Mine(Descent):\n def update(self, x, now, g): return Descent.update(self, x, now, helper(g))"
    exec(f"import numpy as np\nSCALE = np.ones(3)\ndef helper(g): return SCALE * g\n{cell}", notebook)

    def loss(learner):
        return float(
            oco.play(GAME, learner, 9).loss if run == "play" else node(GAME, learner, 9, engine=run).loss[0, -1]
        )

    for edit, size in (("", 0.1), ("SCALE[:] = 2", 0.2), ("def helper(g): return SCALE * g * 4", 0.8)):
        exec(edit, notebook)
        assert loss(notebook["Mine"]()) == pytest.approx(loss(Descent(size)))


def test_the_stored_file_opens_with_plain_xarray(tmp_path):
    labels = ["OGD", "a/b", "a%2Fb", ".", " x ", "round", "η = 0.1", "$x$ " * 90]
    game = oco.Game(oco.Experts([[0, 1], [1, 0], [1, 1]]))
    found = oco.sweep(game, dict.fromkeys(labels, oco.OGD(oco.geomspace(1, 4, 3), oco.grid(["sqrt"]))), seeds=[7])
    result.save(found, tmp_path / "result.nc")
    with xr.open_datatree(tmp_path / "result.nc") as stored:
        xr.testing.assert_identical(stored, found)
        assert [child.label for child in stored.children.values()] == labels
    assert json.loads(found.config)["learners"][0]["step_size"] == {"grid": [1, 2, 4]}
    assert json.loads(found.data_checksums)["losses"]["shape"] == [3, 2]
    assert json.loads(found.versions)["jax"] == jax.__version__
    assert found["OGD"]["bound"].holds == "per run"
    assert [path.name for path in tmp_path.iterdir()] == ["result.nc"]


@pytest.fixture
def interruptible():
    """A shell's background job starts with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@each_engine
def test_ctrl_c_stops_a_very_long_sweep(engine, monkeypatch, interruptible):
    segments, legs, threads = playing.segments, [], set(threading.enumerate())

    def interrupting(first, stop, checkpoints):
        legs.append(stop)
        if len(legs) == 3:
            _thread.interrupt_main()
        return segments(first, stop, checkpoints)

    monkeypatch.setattr(playing, "segments", interrupting)
    with pytest.raises(KeyboardInterrupt):
        node(GAME, oco.OGD(), 2 * 10**9, 64, engine=engine)
    assert max(legs) < 10**9
    for worker in set(threading.enumerate()) - threads:
        worker.join(60)
        assert not worker.is_alive()


@pytest.mark.skipif(sys.platform == "win32", reason="reads the peak from `resource`")
@each_engine
def test_memory_does_not_grow_with_the_horizon(engine, monkeypatch):
    monkeypatch.delenv("XLA_FLAGS", raising=False)  # XLA's default code is much quicker at so long a loop
    script = (
        "import resource, sys, oco_jax as oco\n"
        "game = oco.Game(oco.Rademacher(2), oco.Box())\n"
        f"oco.sweep(game, oco.OGD(), int(sys.argv[1]), engine='{engine}', device='cpu')\n"
        "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    short, long = (int(subprocess.check_output([sys.executable, "-c", script, str(10**k)])) for k in (5, 7))
    assert long < 1.1 * short
