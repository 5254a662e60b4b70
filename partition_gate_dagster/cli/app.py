"""The list of commands."""

from typing import Annotated

import typer

from partition_gate_dagster.cli import (
    authority,
    demo,
    evidence,
    gating,
    late_rows,
    manifests,
    recovery,
    reporting,
    setup,
    take_back,
)
from partition_gate_dagster.version import __version__

app = typer.Typer(
    help="Publish a batch only when every tenant and business date in its manifest has arrived.",
    epilog="Exits: 0 all published; 20 refused; 1 unknown, or could not run; 2 wrong usage or configuration.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


for commands in (demo, setup, gating, reporting, recovery, authority, take_back, evidence, manifests, late_rows):
    commands.register(app)
