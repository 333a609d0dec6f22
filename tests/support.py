import contextlib
import functools
import os
from unittest import mock

import jax
import pytest

import oco_jax as oco
from oco_jax.engine import engines
from oco_jax.engine.work import playing, solving

each_engine = pytest.mark.parametrize("engine", ["fused", "xla"])
quick = functools.partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})  # for what runs briefly
_reverted = {"xla_cpu_use_fusion_emitters": True} if "fusion_emitters=false" in os.environ.get("XLA_FLAGS", "") else {}
standard = functools.partial(jax.jit, compiler_options=_reverted)  # with the rounding of XLA's default code


def node(game, learner, *arguments, **options):
    return oco.sweep(game, {"it": learner}, *arguments, **options)["it"]


@contextlib.contextmanager
def _legs(kind, costs=None):
    costs, leg = [] if costs is None else costs, kind.leg
    with mock.patch.object(kind, "leg", lambda self: costs.append(cost := leg(self)) or cost):
        yield costs


def rounds_played():
    """Yields a list whose sum is the rounds of all games."""
    return _legs(playing.Games)


@contextlib.contextmanager
def solves_made():
    with _legs(solving.Solve) as costs, _legs(solving.SolveInLanes, costs):
        yield costs


@contextlib.contextmanager
def compiles():
    """Yields a list that names each compile on either engine by the end of the block."""
    seen, before = [], engines._fused_kernel.cache_info().misses

    def listen(event, seconds, **_):
        seen.extend(["xla"] * ("backend_compile" in event))

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield seen
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
        seen.extend(["fused"] * (engines._fused_kernel.cache_info().misses - before))
