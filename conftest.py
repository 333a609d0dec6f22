import gc
import os
import socket
import tempfile
from pathlib import Path

import hypothesis
import jax
import pytest

# XLA's compiles are most of the suite's time, and its older code generator, in the versions that have one, halves them.
# Set XLA_FLAGS, even to nothing, to test with XLA's defaults.
QUICK_FLAGS = "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
if jax.__version_info__ < (0, 11):
    os.environ.setdefault("XLA_FLAGS", QUICK_FLAGS)
gc.set_threshold(100_000)
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    """No test, and no process that one starts, can download: the data sets' host is a closed port of our own."""
    closed, patch = socket.socket(), pytest.MonkeyPatch()
    closed.bind(("127.0.0.1", 0))  # held, so that nothing else can listen on it
    patch.setenv("OCO_DATA_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
    for name in ("no_proxy", "NO_PROXY"):
        patch.setenv(name, "127.0.0.1")
    patch.setenv("OCO_CACHE", (cache := tempfile.TemporaryDirectory()).name)  # and none touches the user's kernels
    config.add_cleanup(cache.cleanup)
    config.add_cleanup(closed.close)
    config.add_cleanup(patch.undo)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and jax.default_backend() != "gpu":
        pytest.skip("needs an NVIDIA GPU")


def pytest_runtest_teardown():
    """JAX's caches hold millions of objects, and each full collection would visit them all."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="module")
def unoptimised():
    """For modules of many short programs, each run once. Like the choice of XLA's code generator, it is for speed."""
    jax.config.update("jax_disable_most_optimizations", os.environ.get("XLA_FLAGS") == QUICK_FLAGS)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture(scope="module", autouse=True)
def _unoptimised_doctests(request):
    if request.path.is_relative_to(Path(__file__).with_name("oco_jax")):
        request.getfixturevalue("unoptimised")


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture(params=["float32", "float64"])
def precision(request):
    with jax.enable_x64(request.param == "float64"):
        yield request.param


@pytest.fixture
def real_data():
    """The folder of public data sets, which are not part of the repository."""
    if "OCO_DATA" not in os.environ:
        pytest.skip("set OCO_DATA to the folder of real data sets")
    return Path(os.environ["OCO_DATA"])
