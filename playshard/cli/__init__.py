"""The command line. Each command parses, calls one function and prints.

`playshard` imports a function when it is first used, so `--help` answers at once.
"""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

import playshard
from playshard.cli import (
    build,
    capture,
    common,
    datasets,
    demo,
    extract,
    importing,
    review,
    study,
    tagging,
)
from playshard.errors import explain, is_expected

app = typer.Typer(
    help="Turn gameplay into training data for world models.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
# In the order in which --help lists them.
for _commands in (demo, capture, extract, importing, tagging, study, build, datasets, review):
    app.add_typer(_commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"playshard {playshard.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


class _MessageHandler(logging.Handler):
    """A logging handler that prints playshard's messages and warnings to standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        common.say(prefix + record.getMessage())


def main() -> None:
    """Run the command line. An expected error ends it with a message and no traceback."""
    # Work is spread over processes and codec threads; a BLAS pool beside them only spins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Collecting garbage among the libraries' objects, as they load and again at the exit, would
    # take a quarter of the start-up time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # On Windows a pipe has a code page, in which most of the world's file names cannot be written.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    logger = logging.getLogger("playshard")
    logger.handlers, logger.propagate = [_MessageHandler()], False
    logger.setLevel(logging.INFO)
    try:
        app(prog_name="playshard")
    except Exception as error:
        if not is_expected(error):
            raise
        failure = explain(error, "playshard")
        common.say(f"Error: {failure}")
        sys.exit(failure.exit_status)
