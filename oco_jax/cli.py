"""The `oco` command. Heavy imports wait inside the commands, so that `--help` answers at once."""

import contextlib
import enum
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from oco_jax.errors import InputError

app = typer.Typer(
    help="Online convex optimization: certified regret curves from a config.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


class Engine(enum.StrEnum):
    auto = "auto"
    fused = "fused"
    xla = "xla"


class Device(enum.StrEnum):
    cpu = "cpu"
    gpu = "gpu"


@contextlib.contextmanager
def _mistakes_as_messages() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(2) from None


@app.command()
def run(
    config: Annotated[Path, typer.Argument(help="A TOML file.")],
    out: Annotated[Path, typer.Option(help="The folder for result.nc and regret.pdf.", metavar="DIR")],
    engine: Annotated[Engine, typer.Option(help="auto is fused wherever that covers the round.")] = Engine.auto,
    device: Annotated[Device | None, typer.Option(help="By default, a GPU if JAX finds one.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace another experiment's result.")] = False,
) -> None:
    """Run a config's sweep, store the result, draw its regret and print a table."""
    import tempfile

    import rich

    from oco_jax.config import load, users_code
    from oco_jax.engine.engines import find_device
    from oco_jax.engine.result import holds_experiment, save
    from oco_jax.report import plot, terminal

    with _mistakes_as_messages(), users_code(config.parent):
        sweep, stored, figure = load(config), out / "result.nc", out / "regret.pdf"
        find_device(device.value if device else None)  # here, so that a refused run leaves no folder behind
        if stored.exists() and not overwrite and not holds_experiment(stored, sweep.attributes):
            raise InputError(f"{stored} holds a different experiment; choose another --out, or pass --overwrite")
        try:  # before the sweep, whose work would otherwise be lost
            out.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=out).close()
        except OSError as error:
            raise InputError(f"cannot write to the folder {out}: {error.strerror}") from None
        result = sweep.run(engine.value, device.value if device else None, progress=True)
        save(result, stored)
        rich.print(terminal.summary_table(result))
        plot.regret(result).savefig(figure)
        typer.echo(f"Wrote {stored} and {figure}")


@app.command("list")
def list_components(name: Annotated[str | None, typer.Argument(help="One component, in full.")] = None) -> None:
    """Show the learners, environments and domains, or one's fields, bound and reference."""
    import dataclasses
    import inspect

    from oco_jax.config import catalogue, find, users_code
    from oco_jax.core.component import Component
    from oco_jax.core.roles import Domain, Environment, Learner

    def signature(kind: Any) -> str:
        fields = sorted(dataclasses.fields(kind), key=lambda field: bool(field.kw_only))
        texts = (x.name if x.default is dataclasses.MISSING else f"{x.name}={x.default!r}" for x in fields)
        return f"{kind.__name__}({', '.join(texts)})"

    if name is not None:
        with _mistakes_as_messages(), users_code(Path.cwd()):
            kind = find(name, Component, Path.cwd())
        typer.echo(f"{signature(kind)}\n\n{inspect.getdoc(kind)}")
        return
    for role in (Learner, Environment, Domain):
        typer.echo(f"{role.__name__}s")
        for kind in catalogue(role).values():
            typer.echo(f"  {signature(kind)}\n      {(kind.__doc__ or '').splitlines()[0]}")
