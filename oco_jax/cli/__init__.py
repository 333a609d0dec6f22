"""The `oco` command. Heavy imports wait inside the commands, so that `--help` answers at once."""

import atexit
import gc
import sys

import typer

from oco_jax.cli import listing, results, running

OPEN_ENDED = {"allow_extra_args": True, "ignore_unknown_options": True}

app = typer.Typer(
    help="Online convex optimization: certified regret curves from a config.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(running.run)
app.command(context_settings=OPEN_ENDED)(results.plot)
app.command("table", context_settings=OPEN_ENDED)(results.show_table)
app.command()(results.report)
app.command()(results.verify)
app.command("worst-case")(running.worst_case)
app.command("list")(listing.list_components)
app.command("data")(listing.list_data)


def main() -> None:
    """The program, which unlike the library may change the settings of Python and JAX."""
    gc.set_threshold(100_000)  # imports make many objects that last, which frequent collections visit in vain
    atexit.register(gc.freeze)  # as would the last one
    if sys.argv[1:2] in (["run"], ["verify"], ["worst-case"]) and "--help" not in sys.argv:
        from oco_jax.engine.cache import keep_xla_programs

        keep_xla_programs()
    app()
