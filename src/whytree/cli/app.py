"""The commands, gathered into one Typer application."""

from importlib import import_module
from typing import Annotated

import typer

from whytree.cli import COMMANDS, RESEARCH_COMMANDS
from whytree.version import __version__

app = typer.Typer(
    help="Turn labelled images into a classifier that says why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help starts in half the time
)
for _package, _names in (("cli", COMMANDS), ("research.commands", RESEARCH_COMMANDS)):
    for _name in _names:
        app.command(_name)(getattr(import_module(f"whytree.{_package}.{_name}"), _name))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"whytree {__version__}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass
