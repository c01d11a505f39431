"""The command line. Each command parses, calls one function and prints.

Commands import what they call when they run, so that `--help` answers at once.
"""

import os
import sys

import typer

from playshard.cli import (
    build,
    demo,
    export,
    extract,
    generate,
    importing,
    inspect,
    label,
    record,
    report,
)
from playshard.errors import explain, is_expected

app = typer.Typer(
    help="Turn gameplay into training data for world models.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _commands in (
    demo,
    record,
    generate,
    extract,
    importing,
    label,
    build,
    export,
    report,
    inspect,
):
    app.add_typer(_commands.app)


def main() -> None:
    # Work is spread over processes and codec threads; a BLAS pool beside them only spins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="playshard")
    except Exception as error:
        from playshard.progress import say

        if not is_expected(error):
            raise
        failure = explain(error, "playshard")
        say(f"Error: {failure}")
        sys.exit(failure.exit_status)
