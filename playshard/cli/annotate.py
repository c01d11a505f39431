"""The command that stores a user's own results with a dataset."""

from typing import Annotated

import typer
from typer import Argument, Option

import playshard
from playshard.cli import common

app = typer.Typer()


@app.command()
def annotate(
    dataset: Annotated[str, Argument(metavar="DATASET", help="A dataset's folder or URL.")],
    name: Annotated[str, Option("--name", metavar="NAME", help="The annotation's name in load.")],
    function: Annotated[
        str | None,
        Argument(
            metavar="MODULE:FUNCTION", help="A function, or a class that each worker makes once."
        ),
    ] = None,
    every: Annotated[
        int, Option(min=1, metavar="N", help="Frames for each row of a returned array.")
    ] = 1,
    replace: Annotated[bool, Option("--replace", help="Annotate every clip again.")] = False,
    keep: Annotated[
        bool, Option("--keep", help="Keep earlier results though the function has changed.")
    ] = False,
    remove: Annotated[bool, Option("--remove", help="Delete this annotation.")] = False,
    workers: common.Workers = None,
    executor: common.Executor = "local",
    ray_address: common.RayAddress = None,
) -> None:
    """Run your function over each clip, and store its latents, number or caption."""
    from playshard.progress import counted

    done = playshard.annotate(
        dataset,
        function,
        name=name,
        every=every,
        replace=replace,
        keep=keep,
        remove=remove,
        workers=workers,
        executor=executor,
        ray_address=ray_address,
    )
    if remove:
        common.say(f"{dataset}: removed {name}.")
    else:
        lacking = f", and {done.lacking:,} still have no result" if done.lacking else ""
        common.say(f"{dataset}: annotated {counted(done.annotated, 'clip')}{lacking}.")
    common.finish(done)
