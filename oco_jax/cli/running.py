"""The commands that run a config."""

import contextlib
import enum
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from oco_jax.cli.messages import mistakes_as_messages
from oco_jax.errors import InputError


class Engine(enum.StrEnum):
    auto = "auto"
    fused = "fused"
    xla = "xla"


class Device(enum.StrEnum):
    cpu = "cpu"
    gpu = "gpu"


def run(
    config: Annotated[Path, typer.Argument(help="A TOML file.")],
    out: Annotated[Path | None, typer.Option(help="The folder for the result and the work.", metavar="DIR")] = None,
    engine: Annotated[Engine, typer.Option(help="auto is fused wherever that covers the round.")] = Engine.auto,
    device: Annotated[Device | None, typer.Option(help="By default, GPUs if JAX finds any.")] = None,
    workers: Annotated[int | None, typer.Option(help="Use at most this many cores or GPUs.", min=1)] = None,
    scheduler: Annotated[str | None, typer.Option(help="Play on this Dask cluster.", metavar="ADDRESS")] = None,
    shard: Annotated[str | None, typer.Option(help="Store only one share of the work.", metavar="I/N")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print its size and estimated time.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace another experiment's result.")] = False,
) -> None:
    """Run or resume a config, store the result, print a table, and write the figures and tables that it lists."""
    from oco_jax.config import load, running, users_code
    from oco_jax.data.summary import reading_lines
    from oco_jax.engine.folder import Folder
    from oco_jax.engine.work.cluster import connected
    from oco_jax.engine.work.means import Means

    with mistakes_as_messages(), users_code(config.parent), contextlib.ExitStack() as stack:
        if out is None and not dry_run:
            raise InputError("--out is missing; it names the folder for the result")
        experiment, outputs, source = load(config)
        folder = Folder(out, experiment, overwrite, running.shard_of(shard, experiment)) if out else None
        client = stack.enter_context(connected(scheduler)) if scheduler and not dry_run else None
        means = Means(engine.value, device.value if device else None, True, workers, client)
        for line in reading_lines(experiment.attributes["data_checksums"]):
            typer.echo(line)
        if dry_run or not (out and folder):
            typer.echo("\n".join(running.forecast(experiment, means, folder)))
            return
        if shard and folder.store.shard.of > 1:
            running.run_shard(folder, means)
            typer.echo(f"Stored shard {shard} in {out}. Once all are, run without --shard to gather them.")
            return
        origin = {"source": source}
        with contextlib.suppress(ValueError):  # on another drive, `verify` needs --inputs
            origin["source_folder"] = Path(os.path.relpath(config.resolve().parent, out.resolve())).as_posix()
        _publish(folder.run(means, **origin), outputs, out, folder.changes)


def _publish(result: Any, outputs: list[Any], out: Path, replaced: bool) -> None:
    """Write the config's figures and tables, and print its first table, or else the default one."""
    import rich

    from oco_jax.config.outputs import SUFFIXES
    from oco_jax.report.table import table

    problems = []
    for output in outputs:  # before any printing, which a closed pipe would cut short
        try:
            output.write(result, out)
        except InputError as error:
            problems.append(f"{output.files[0]}: {error}")
    options: dict[str, Any] = {"max_rows": 100}
    options |= next((x.options for x in outputs if x.kind is None and not problems), {})
    rich.print(table(result, **options))
    if problems:
        raise InputError(f"{'; '.join(problems)}. The result is stored, for `oco plot` and `oco table`")
    written = [out / file for output in outputs for file in output.files]
    typer.echo(f"Wrote {', '.join(map(str, [out / 'result.nc', *written]))}")
    made = {".html", *SUFFIXES["figure"], *SUFFIXES["table"]}
    older = [x.name for x in sorted(out.iterdir()) if x.suffix in made and x not in written] * replaced
    if older:
        typer.echo(f"warning: these may show the result that was replaced: {', '.join(older)}", err=True)


def worst_case(
    config: Annotated[Path, typer.Argument(help="A TOML file.")],
    out: Annotated[Path | None, typer.Option(help="A folder for the sequences and a figure.", metavar="DIR")] = None,
) -> None:
    """Search for the losses on which learners have the most regret. Exits with 1 if a bound is refuted."""
    from oco_jax.config import users_code, worst_cases

    with mistakes_as_messages(), users_code(config.parent):
        refuted = worst_cases.run(config, out)
    raise typer.Exit(int(refuted))
