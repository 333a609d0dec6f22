"""Start-up time and peak memory, each in a new process: python -m benchmarks.startup"""

import functools
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import machine, seconds

OCO = Path(sys.executable).with_name("oco")
PEAK = """
import resource, oco_jax as oco
learner = oco.OGD(oco.geomspace(0.01, 100, 4))
oco.sweep(oco.Game(oco.Rademacher(16)), learner, {horizon}, seeds=8, engine="{engine}", device="cpu")
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


def main() -> None:
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        for words in (["--help"], ["run", "configs/quickstart.toml", "--out", folder]):
            job = functools.partial(subprocess.check_output, [OCO, *words])
            print(f"oco {' '.join(words[:2])}: {max(seconds(job) for _ in range(3)):.2f} s, the slowest of 3")
    for engine in ("fused", "xla"):
        for horizon in (10**5, 10**7):
            peak = subprocess.check_output([sys.executable, "-c", PEAK.format(engine=engine, horizon=horizon)])
            print(f"peak memory on {engine}, horizon {horizon:.0e}: {int(peak)} MiB")


if __name__ == "__main__":
    main()
