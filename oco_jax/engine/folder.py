"""An output folder: `result.nc`, and in `work` the pieces that a later run goes on from."""

import contextlib
import dataclasses
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol, Self

import filelock
import numpy as np
import xarray as xr

from oco_jax.core.fields import rule_for
from oco_jax.engine import containment, result, sizes
from oco_jax.engine.files import remove_abandoned
from oco_jax.engine.work.means import Means
from oco_jax.engine.work.store import Shard, Store
from oco_jax.errors import InputError


class Experiment(Protocol):
    @property
    def rounds(self) -> np.ndarray: ...

    @property
    def attributes(self) -> dict[str, Any]: ...

    @property
    def needs(self) -> sizes.Needs: ...

    def code_at(self, horizon: int) -> dict[str, list[str]]: ...

    def recording_at(self, rounds: np.ndarray) -> Self: ...

    def run(self, means: Means | None = None) -> xr.DataTree: ...


def carried_out(experiment: Experiment, means: Means, out: Any, overwrite: Any) -> xr.DataTree:
    if out is None:
        return experiment.run(means)
    if not isinstance(out, str | os.PathLike):
        raise InputError(f"out must be the path of a folder, not {out!r}")
    return Folder(Path(out), experiment, rule_for(bool).single("overwrite", overwrite)).run(means)


def make_folder(path: Path) -> None:
    """Refuse a folder that takes no files, before there is any work to lose."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise InputError(f"cannot write to the folder {path}: {error.strerror}") from None


class Folder:
    """Making one refuses a folder that holds another experiment's result, and writes nothing."""

    def __init__(self, path: Path, experiment: Experiment, overwrite: bool, shard: Shard | None = None) -> None:
        self.path, self.file, self.overwrite = path, path / "result.nc", overwrite
        stored = self._stored()
        self.experiment = _going_on(experiment, stored)
        self.replaces = bool(self._difference(stored))
        if self.replaces:
            self.experiment = experiment
        config = self.experiment.attributes["config"]
        self.store = Store(path / "work", shard or Shard(), config)
        self.changes = self.replaces or (stored is not None and stored["config"] != config)

    def _stored(self) -> dict[str, Any] | None:
        """The attributes of the result, if there is one."""
        if not self.file.exists():
            return None
        try:
            with xr.open_dataset(self.file, engine="h5netcdf") as stored:
                return stored.attrs if stored.attrs.get("format_version") == result.FORMAT_VERSION else {}
        except (OSError, ValueError):
            return {}

    def _difference(self, stored: dict[str, Any] | None) -> str:
        why = "" if stored is None else _lost(stored, self.experiment) if stored else "it cannot be read as one of ours"
        if why and not self.overwrite:
            advice = "choose another folder, or pass --overwrite (in Python, overwrite=True)"
            raise InputError(f"{self.file} holds a different experiment: {why}; {advice}")
        return why

    def means(self, means: Means) -> Means:
        return dataclasses.replace(means, store=self.store)

    def check_room(self) -> None:
        sizes.check_disk(needs := self.experiment.needs, self.path)
        if self.store.shard.of == 1:  # a shard gathers nothing
            sizes.check_memory(needs)

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        self.check_room()
        make_folder(self.path)
        make_folder(self.store.folder)
        for folder in (self.path, *self.store.folder.iterdir()):
            remove_abandoned(folder)
        try:
            yield
        except OSError as error:
            if error.errno not in result.NO_ROOM:
                raise
            why = f"cannot write to the folder {self.path}: {os.strerror(error.errno)}"
            raise InputError(f"{why}. Finished work is kept; make room, and run this again to go on") from None

    def run(self, means: Means, **attributes: Any) -> xr.DataTree:
        with self.writing():
            found = self.experiment.run(self.means(means))
            found.attrs |= attributes
            result.save(found, self.file, self._still_ours())
        if self.replaces:
            for folder in set(self.store.folder.glob("[0-9a-f]" * 32)) - self.store.used:
                shutil.rmtree(folder, ignore_errors=True)
        return found

    @contextlib.contextmanager
    def _still_ours(self) -> Iterator[None]:
        """Another run may have finished here in the meantime."""
        with filelock.FileLock(self.store.folder / "lock"):
            self._difference(self._stored())
            yield


def _going_on(experiment: Experiment, stored: dict[str, Any] | None) -> Experiment:
    """Games that go on to a later horizon cannot go back, so the checkpoints that they have passed stay."""
    if not stored or not (count := stored["checkpoint_count"]) or count != experiment.attributes["checkpoint_count"]:
        return experiment
    passed, horizon = (
        json.loads(stored["config"])["checkpoints"],
        json.loads(experiment.attributes["config"])["horizon"],
    )
    horizons = horizon["grid"] if isinstance(horizon, dict) else [horizon]
    if horizon is None or passed[-1] > experiment.rounds[-1]:
        return experiment
    return experiment.recording_at(np.unique([*passed, *horizons, *experiment.rounds[experiment.rounds > passed[-1]]]))


def _lost(stored: dict[str, Any], experiment: Experiment) -> str:
    (old, new), (old_code, new_code) = (
        [json.loads(x[name]) for x in (stored, experiment.attributes)] for name in ("config", "code_sha256")
    )
    if why := containment.lost(old, new):
        return why
    if old_code and old["horizon"] != new["horizon"] and isinstance(old["horizon"], int):
        new_code = experiment.code_at(old["horizon"])  # code may read the horizon
    return containment.edited(old_code, new_code)
