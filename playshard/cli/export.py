"""The command that writes other trainers' files."""

from typing import Annotated, Literal, cast

import typer
from typer import Argument, Option

import playshard
from playshard.cli import common

app = typer.Typer()


@app.command()
def export(
    dataset: Annotated[str, Argument(metavar="DATASET", help="A dataset's folder or URL.")],
    to: Annotated[
        str,
        Option(
            metavar="NAME",
            help="multiverse, wham or gamengen, after a build with that preset. Or MODULE:NAME.",
        ),
    ],
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="A new folder.")],
    channels: Annotated[
        list[str] | None,
        Option(
            "--channel",
            metavar="NEEDED=YOURS",
            help="Use your channel for one that the format needs; 0 gives zeros. Repeatable.",
        ),
    ] = None,
    buttons: Annotated[
        str | None, Option(metavar="A,B", help="wham, gamengen: the buttons, in order.")
    ] = None,
    action: Annotated[
        Literal["led-to", "after"] | None,
        Option(help="gamengen: a row's action led to its frame (default) or came after it."),
    ] = None,
    split: Annotated[
        str | None, Option(metavar="NAME", help="train (default), val, test or all.")
    ] = None,
    mouse_scale: Annotated[
        float | None,
        Option(
            metavar="COUNTS",
            help="wham, gamengen: the mouse counts a frame that equal a fully tilted stick.",
        ),
    ] = None,
    mouse_bins: Annotated[
        str | None,
        Option(
            metavar="1,4,12",
            help="In place of --mouse-scale: the counts at which bins begin, in each direction.",
        ),
    ] = None,
    workers: common.Workers = None,
) -> None:
    """Write a dataset as the files that Multiverse, WHAM or GameNGen trains on."""
    from playshard.progress import counted

    done = playshard.export(
        dataset,
        output,
        to=to,
        channels=channels,
        buttons=buttons,
        action=action,
        split=split,
        mouse_scale=mouse_scale,
        mouse_bins=cast(list[float], mouse_bins.split(",")) if mouse_bins else (),
        workers=workers,
    )
    common.say(f"{output}: {done.frames:,} frames in {counted(len(done.made), 'file')}.")
    if done.too_short:
        common.say(f"Left out: {done.too_short:,} frames in stretches too short for {to}.")
    common.finish(done)
