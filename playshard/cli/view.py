"""Reviewing clips by hand."""

import signal
import time
from contextlib import suppress
from typing import Annotated

import typer

import playshard
from playshard.cli import common

app = typer.Typer()


@app.command()
def view(
    path: common.DataPath,
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, metavar="N", help="The port to listen on. Default: a free one."
        ),
    ] = None,
) -> None:
    """Serve a page on this machine that lists, plays and excludes any clip."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), playshard.view(path, port=port) as viewer:
        if viewer.private:
            common.say("This page is private: it shows recordings, with any names on screen.")
        common.say("Open this address in a browser. Ctrl-C stops the viewer.")
        print(viewer.url, flush=True)
        while True:
            time.sleep(3600)  # On Windows, Ctrl-C ends a sleep and no other wait.
