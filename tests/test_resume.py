"""Stored work: going on after an interruption, and computing only what is new."""

import errno
import functools
import itertools
import json
import os
import random
import threading

import jax
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import oco_jax as oco
from oco_jax.config.running import run_shard
from oco_jax.engine import containment, files, hindsight, result
from oco_jax.engine.folder import Folder
from oco_jax.engine.sweep import Sweep
from oco_jax.engine.work import jobs, playing, solving, store
from oco_jax.engine.work.means import Means
from tests.support import each_engine, node, rounds_played, solves_made

pytestmark = pytest.mark.usefixtures("unoptimised")

GAME, T = oco.Game(oco.UniformLosses(3)), 60
STEPS = oco.OGD(oco.grid([0.1, 1, 3]))
each_keep = pytest.mark.parametrize("keep", ["all", "summary"])


class Jittery(oco.Learner):
    """Its state has a key, a counter and a flag."""

    step_size: float = 0.1

    def init(self, now):
        return now.domain.center(now.dim), now.key, 0, False

    def update(self, state, now, gradient):
        x, key, count, flag = state
        key, noise = jax.random.split(key)
        kick = jax.random.uniform(noise) * flag * count / now.t
        return now.domain.project(x - self.step_size * gradient + kick), key, count + 1, ~flag


class Interrupted(Exception):
    pass


@pytest.fixture
def in_short_jobs(monkeypatch):
    """Every job is one leg of at most 7 rounds."""
    begin = playing.Games.__init__
    monkeypatch.setattr(jobs, "JOB_SECONDS", 0)
    monkeypatch.setattr(playing.Games, "__init__", lambda self, *x: begin(self, *x) or setattr(self, "length", 7))


def until_it_ends(sweep, monkeypatch, most=5):
    """Each try dies at a random one of its first writes."""
    chance, write, deaths = random.Random(0), store.write_sealed, 0
    while True:
        lives = iter(range(chance.randrange(most)))

        def dying(*arguments, lives=lives):
            if next(lives, None) is None:
                raise Interrupted
            write(*arguments)

        monkeypatch.setattr(store, "write_sealed", dying)
        try:
            return sweep(), deaths
        except Interrupted:
            deaths += 1


@each_engine
@each_keep
def test_any_interruptions_end_in_the_same_result(engine, keep, in_short_jobs, tmp_path, monkeypatch):
    game, learner = oco.Game(oco.UniformLosses(3), oco.Ball(oco.grid([1, 2]))), Jittery(oco.grid([0.1, 1, 3]))
    sweep = functools.partial(oco.sweep, game, learner, T, 8, engine=engine, keep=keep, checkpoints=6)
    found, deaths = until_it_ends(functools.partial(sweep, out=tmp_path), monkeypatch)
    assert deaths > 2
    xr.testing.assert_identical(found, sweep())
    with xr.open_datatree(tmp_path / "result.nc") as stored:
        xr.testing.assert_identical(stored, found)


def test_a_long_game_goes_on_from_the_middle_and_leaves_one_state(in_short_jobs, tmp_path, monkeypatch):
    with rounds_played() as played:
        _, deaths = until_it_ends(lambda: node(GAME, oco.OGD(), T, out=tmp_path, checkpoints=1), monkeypatch, 3)
    assert T < sum(played) <= T + 7 * deaths
    assert len(list(tmp_path.glob("work/*/*.state"))) <= 2


def test_adagrad_keeps_its_sum_of_squares(tmp_path):
    game = oco.Game(oco.LinearLosses([[3.0], [4.0], [1.0]]), oco.Box(-5, 5))
    node(game, oco.AdaGrad(1), 1, out=tmp_path)
    with rounds_played() as played:
        loss = node(game, oco.AdaGrad(1), 3, out=tmp_path)["loss"][0]
    assert (sum(played), float(loss[2] - loss[1])) == (2, pytest.approx(-1.8))


@each_keep
def test_a_damaged_piece_is_computed_again(keep, tmp_path):
    sweep = functools.partial(oco.sweep, GAME, STEPS, T, 64, keep=keep, out=tmp_path)
    whole = sweep()
    for damage in (lambda x: x[:-1], lambda x: x[:2000] + bytes([x[2000] ^ 1]) + x[2001:], lambda x: b""):
        victim = max(tmp_path.glob("work/*/*.records"), key=os.path.getmtime)
        victim.write_bytes(damage(victim.read_bytes()))
        with rounds_played() as played:
            xr.testing.assert_identical(sweep(), whole)
        assert sum(played)
    with rounds_played() as played:
        xr.testing.assert_identical(sweep(), whole)
    assert not played


def test_a_full_disk_says_so_and_keeps_the_work(in_short_jobs, tmp_path, monkeypatch):
    room, write = iter(range(5)), store.write_sealed

    def filling(path, content):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(store, "write_sealed", filling)
        with pytest.raises(oco.InputError, match=r"No space left on device\. Finished work is kept"):
            node(GAME, oco.OGD(), T, out=tmp_path)
    with rounds_played() as played:
        found = node(GAME, oco.OGD(), T, out=tmp_path)
    assert sum(played) == T - 14
    xr.testing.assert_equal(found, node(GAME, oco.OGD(), T))


def test_a_result_that_does_not_fit_leaves_the_old_one(tmp_path):
    resource, found = pytest.importorskip("resource"), oco.sweep(GAME, STEPS, T, 64)
    (tmp_path / "result.nc").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            result.save(found, tmp_path / "result.nc")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_only_what_a_killed_writer_left_long_ago_is_removed(tmp_path):
    for name in (".old.partial", ".new.partial"):
        (tmp_path / name).touch()
    os.utime(tmp_path / ".old.partial", (0, 0))
    files.remove_abandoned(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [".new.partial"]


def test_two_runs_at_once_share_a_folder(in_short_jobs, tmp_path):
    found, sweep = [], functools.partial(oco.sweep, GAME, STEPS, T, 64)
    runs = [threading.Thread(target=lambda: found.append(sweep(out=tmp_path))) for _ in range(2)]
    [run.start() for run in runs], [run.join() for run in runs]
    assert len(found) == 2
    for one in (*found, sweep(out=tmp_path), xr.load_datatree(tmp_path / "result.nc")):
        xr.testing.assert_identical(one, sweep())


def test_a_result_that_appears_during_a_run_is_not_overwritten(tmp_path, monkeypatch):
    oco.sweep(GAME, STEPS, T, 64, out=tmp_path / "other")
    work_off = jobs.work_off

    def overtaken(*arguments):
        work_off(*arguments)
        (tmp_path / "other" / "result.nc").rename(tmp_path / "result.nc")

    monkeypatch.setattr(jobs, "work_off", overtaken)
    with pytest.raises(oco.InputError, match="different experiment"):
        oco.sweep(GAME, oco.OGD(), T, out=tmp_path)
    assert xr.load_datatree(tmp_path / "result.nc")["OGD"].sizes["seed"] == 64


@each_keep
def test_an_extension_plays_only_what_is_new(keep, tmp_path):
    def game(*radii):
        return oco.Game(oco.UniformLosses(3), oco.Ball(oco.grid(radii) if len(radii) > 1 else radii[0]))

    both = {"OGD": oco.OGD(oco.grid([3, 1, 1, 0.1])), "tuned": oco.OGD(schedule="constant")}
    for *experiment, new in [
        (game(1), oco.OGD(1), T, 8, 8 * T),
        (game(1), STEPS, T, 8, 2 * 8 * T),
        (game(1), STEPS, T, [*range(8, 16), *range(8)], 3 * 8 * T),
        (game(1), both, T, 16, 2 * 16 * T),
        (game(2, 1), both, T, 16, 5 * 16 * T),
        (game(2, 1), both, 100, 16, 32 * (4 * 40 + 100)),  # only "tuned" reads the horizon
        (game(2, 1), both, 100, 16, 0),
    ]:
        with rounds_played() as played:
            found = oco.sweep(*experiment, keep=keep, out=tmp_path, checkpoints=5)
        assert sum(played) == new
        xr.testing.assert_equal(found, oco.sweep(*experiment, keep=keep, checkpoints=found["OGD"]["round"].values))
    assert found["OGD"]["round"].values.tolist() == [1, 8, 20, 40, 60, 67, 100]


def test_summaries_of_one_family_that_are_cut_differently_stay_whole(tmp_path, monkeypatch):
    heights, split = itertools.cycle([3, 2, 5]), playing.Playing.split

    def cut(self, rectangle, workers):
        [block], height = split(self, rectangle, 1), next(heights)
        return [block.part(slice(n, n + height), slice(None)) for n in range(0, len(block.rows), height)]

    monkeypatch.setattr(playing.Playing, "split", cut)
    monkeypatch.setattr(playing.Playing, "go_together", lambda *_: False)
    sweep = functools.partial(oco.sweep, GAME, dict.fromkeys("abc", STEPS), T, 16, keep="summary", checkpoints=5)
    first = sweep(out=tmp_path)
    with rounds_played() as played:
        xr.testing.assert_identical(sweep(out=tmp_path), first)
    assert not played


@each_keep
def test_shards_of_an_extension_play_only_what_is_new(keep, tmp_path):
    for seeds, new in [(12, 12), (16, 4)]:
        planned = Sweep(GAME, STEPS, T, seeds, checkpoints=5, keep=keep)
        with rounds_played() as played:
            for number in range(2):
                run_shard(Folder(tmp_path, planned, False, store.Shard(number, 2)), Means())
            found = Folder(tmp_path, planned, False).run(Means())
        assert sum(played) == new * 3 * T
    xr.testing.assert_equal(found, planned.run())


def test_fields_that_trade_places_are_other_games():
    game, tied = oco.Game(oco.UniformLosses(3), oco.Ball(oco.grid([1, 2], "k"))), oco.grid([0.1, 0.2], "k")

    class Pair(oco.OGD):
        other: float = 1.0

    tables = Sweep(game, {"a": Pair(tied, other=0.9), "b": Pair(0.9, other=tied)}, T).tables
    assert not np.isin(*(table.digests()[0] for [table] in tables.values())).any()


def test_solves_in_lanes_are_reused(tmp_path):
    sweep = functools.partial(oco.sweep, oco.Game(oco.SyntheticClassification(2)), oco.OGD(), 23, checkpoints=3)
    for seeds, new in [(3, 3), (5, 2), (5, 0)]:
        with solves_made() as solves:
            found = sweep(seeds, out=tmp_path)
        assert sum(solves) == new
    xr.testing.assert_equal(found, sweep(5))


def test_solved_comparators_pause_and_are_reused(tmp_path, monkeypatch):
    monkeypatch.setattr(solving, "suits_lanes", lambda *_: False)
    game = oco.Game(oco.SyntheticClassification(2))
    monkeypatch.setattr(jobs, "JOB_SECONDS", 0)
    monkeypatch.setattr(hindsight, "LEG_OPERATIONS", 1)  # no other test has this horizon, so none is compiled
    for learners, seeds, new in [([oco.OGD()], 2, 2), ([oco.OGD(), oco.AdaGradNorm()], 3, 1)]:
        with solves_made() as solves:
            found = oco.sweep(game, learners, 23, seeds, checkpoints=3, out=tmp_path)
        assert sum(solves) == pytest.approx(new)
        assert len(solves) > 3 * new
    xr.testing.assert_identical(found, oco.sweep(game, learners, 23, 3, checkpoints=3))
    summary = node(game, oco.OGD(), 23, 3, checkpoints=3, keep="summary")["regret"]
    assert_allclose(summary.sel(statistic="mean"), found["OGD"]["regret"].mean("seed"), 1e-15)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seeds": 2}, "other seeds"),
        ({"horizon": 2}, "horizon differs"),
        ({"learners": oco.OGD(oco.grid([0.1, 1]))}, "learner 'OGD' is changed"),
        ({"learners": {"renamed": STEPS}}, "learner 'OGD' is changed or missing"),
        ({"game": oco.Game(oco.LinearLosses(np.ones((3, 3))))}, "environment or the data differs"),
        ({"keep": "summary"}, "keep differs"),
        ({"precision": "float32"}, "precision differs"),
        ({"checkpoints": [3]}, "other checkpoints"),
    ],
)
def test_another_experiment_needs_overwrite(change, message, tmp_path):
    first = {"game": oco.Game(oco.LinearLosses(np.eye(3))), "learners": STEPS, "seeds": 3}
    oco.sweep(**first, out=tmp_path)
    before = (tmp_path / "result.nc").read_bytes()
    with pytest.raises(oco.InputError, match=f"different experiment: .*{message}.*overwrite"):
        oco.sweep(**first | change, out=tmp_path)
    assert (tmp_path / "result.nc").read_bytes() == before
    if "game" in change or "seeds" in change:
        xr.testing.assert_identical(
            oco.sweep(**first | change, out=tmp_path, overwrite=True), oco.sweep(**first | change)
        )


def test_tying_a_value_to_an_axis_drops_games():
    game = oco.Game(oco.UniformLosses(3), oco.Ball(oco.grid([1, 2], "k")))
    old, new = (json.loads(Sweep(game, oco.OGD(x), T).attributes["config"]) for x in (0.5, oco.grid([0.5, 1], "k")))
    assert "'OGD' is changed" in containment.lost(old, new)


def test_edited_code_is_never_served_stored_work(tmp_path):
    notebook = {"oco": oco, "__name__": "__main__"}
    exec("class Mine(oco.OGD):\n def update(self, x, now, g): return x - helper(g) / now.horizon", notebook)
    sweep = functools.partial(oco.sweep, GAME, [oco.OGD(), notebook["Mine"]()], out=tmp_path)
    notebook["helper"] = lambda g: g
    sweep(9)
    before = sweep(12)  # the trace changes with the horizon, but that is no edit
    notebook["helper"] = lambda g: 2 * g
    with pytest.raises(oco.InputError, match="your code for 'Mine' has changed"):
        sweep(12)
    with rounds_played() as played:
        after = sweep(12, overwrite=True)
    assert sum(played) == 12
    assert_array_equal(after["Mine"]["loss"], 2 * before["Mine"]["loss"])
    assert len(list(tmp_path.glob("work/*/"))) == 2


def test_a_callback_always_counts_as_edited():
    class Hosted(oco.OGD):
        def update(self, x, now, gradient):
            return x - jax.pure_callback(np.sin, gradient, gradient)

    assert len({Sweep(GAME, Hosted(), T).attributes["code_sha256"] for _ in range(2)}) == 2


def test_tuning_resumes_too(tmp_path):
    tune = functools.partial(oco.tune, oco.Game(oco.Quadratics(2, mean=0.5)), STEPS, 20, 8, tuning_seeds=8, budget=64)
    first = tune(out=tmp_path, keep="summary")
    with rounds_played() as played:
        xr.testing.assert_identical(tune(out=tmp_path, keep="summary"), first)
    assert not played
    assert json.loads(first.config)["keep"] == "summary"
    assert first["OGD"]["regret"].dims == ("statistic", "round")


def test_seconds_add_up_across_pauses(in_short_jobs, tmp_path):
    seconds = node(GAME, STEPS, T, 3, measures=["seconds"], checkpoints=4, out=tmp_path)["seconds"]
    assert (seconds.diff("round") > 0).all()
