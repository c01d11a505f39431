"""The command that uploads a dataset."""

from typing import Annotated

import typer
from typer import Argument, Option

import playshard
from playshard.cli import common

app = typer.Typer()


@app.command()
def publish(
    dataset: Annotated[str, Argument(metavar="DATASET", help="A folder that build wrote.")],
    repo: Annotated[
        str,
        Argument(
            metavar="OWNER/NAME",
            help="A new repository, or the one that this dataset was published to.",
        ),
    ],
    license: Annotated[
        str | None, Option(metavar="ID", help="The licence for the dataset card, as in cc-by-4.0.")
    ] = None,
    public: Annotated[bool, Option("--public", help="Let everyone read it.")] = False,
    players: common.FurtherNames = None,
    workers: common.Workers = None,
) -> None:
    """Check a dataset for anything personal, and upload it to the Hugging Face Hub."""
    done = playshard.publish(
        dataset, repo, license=license, public=public, players=players, workers=workers
    )
    common.finish(done)
    print(done.url)
