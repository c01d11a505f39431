"""The command that trains a labeller."""

from typing import Annotated

import typer
from typer import Option

import playshard
from playshard.cli import common

app = typer.Typer()
labeller = typer.Typer(help="Make a model that labels video with no HUD.", no_args_is_help=True)
app.add_typer(labeller, name="labeller")


@labeller.command()
def train(
    recordings: common.RecordingPaths,
    output: Annotated[str, Option("--output", "-o", metavar="MODEL", help="The ONNX file.")],
    channels: Annotated[
        str | None,
        Option(
            metavar="A,B", help="The channels to learn. Default: those that all recordings have."
        ),
    ] = None,
    updates: Annotated[
        int | None,
        Option(
            min=1, metavar="N", help="Training steps. Default: 200 to 6,000, by the amount of play."
        ),
    ] = None,
    workers: common.Workers = None,
) -> None:
    """Learn one game's actions from recordings with true inputs."""
    trained = playshard.labeller_train(
        recordings, output, channels=channels, updates=updates, workers=workers
    )
    print(trained.summary)
    common.finish(trained)
