"""The command that writes other trainers' files."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from playshard.cli import common
from playshard.places import locate

app = typer.Typer()


class Trainer(StrEnum):
    multiverse = "multiverse"
    wham = "wham"
    gamengen = "gamengen"


@app.command()
def export(
    dataset: Annotated[str, Argument(metavar="DATASET", help="A dataset's folder or URL.")],
    to: Annotated[Trainer, Option(help="The trainer. Build with the preset of the same name.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", parser=locate, help="A new folder.")
    ],
    channels: Annotated[
        list[str] | None,
        Option(
            "--channel",
            metavar="NEEDED=YOURS",
            help="Stand in for a channel that the dataset lacks; 0 gives zeros. Repeatable.",
        ),
    ] = None,
    buttons: Annotated[
        str | None, Option(metavar="A,B", help="wham, gamengen: the buttons, in order.")
    ] = None,
    action: Annotated[
        Literal["led-to", "after"] | None,
        Option(help="gamengen: a row's action led to its frame (default) or came after it."),
    ] = None,
    split: Annotated[str | None, Option(metavar="NAME", help="Default: all clips.")] = None,
    workers: common.Workers = None,
) -> None:
    """Write a dataset as the files that Multiverse, WHAM or GameNGen trains on."""
    from playshard.progress import counted, say
    from playshard.shards.export.run import Options, export

    options = Options(to.value, tuple(channels or ()), common.parse_names(buttons), action, split)
    done = export(dataset, output, options, workers)
    say(f"{output}: {done.frames:,} frames in {counted(done.files, 'file')}.")
    if done.too_short:
        say(f"Left out: {done.too_short:,} frames in stretches too short for {to}.")
    common.fail_on(done.failures)
