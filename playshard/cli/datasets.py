"""The commands for a finished dataset: verify, forget, exclude, annotate, publish and export."""

from typing import TYPE_CHECKING, Annotated, Literal, cast

import typer
from typer import Argument, Option

import playshard
from playshard.cli import common

if TYPE_CHECKING:
    from playshard.shards.withdraw import WithdrawResult

app = typer.Typer()

DatasetPath = Annotated[str, Argument(metavar="DATASET", help="A folder that build wrote.")]
DatasetLocation = Annotated[str, Argument(metavar="DATASET", help="A dataset's folder or URL.")]


@app.command()
def verify(
    dataset: DatasetPath,
    privacy: Annotated[bool, Option("--privacy", help="Also look for names and faces.")] = False,
    players: common.FurtherNames = None,
    workers: common.Workers = None,
) -> None:
    """Check checksums, members, frame counts and the index of a dataset."""
    result = playshard.verify(dataset, privacy=privacy, players=players, workers=workers)
    if result.clips_read:
        common.say(
            f"Looked for names and faces in {result.pictures_read:,} of {result.pictures:,} "
            f"pictures, from all {result.clips_read:,} clips."
        )
    if result.engine_clips:
        common.say(
            f"In {result.engine_clips:,} clips with no people, only players' names were sought."
        )
    common.finish(result)
    common.say(f"{dataset}: all is in order.")


@app.command()
def forget(
    player: Annotated[
        str, Argument(metavar="PLAYER", help="A name as it was given, or a pseudonym.")
    ],
    dataset: DatasetPath,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would go, by player; change nothing.")
    ] = False,
) -> None:
    """Remove every clip with a player, and keep later builds from bringing them back."""
    from playshard.progress import counted

    result = playshard.forget(player, dataset, dry_run=dry_run)
    common.say(f"{dataset}: {'would remove' if dry_run else 'removed'} {_removed(result)}.")
    for name, clips in result.by_player.items():
        common.say(f"  {name}: {counted(clips, 'clip')}")
    if result.removed and not dry_run:
        common.say("Earlier exports are now stale: delete them, and export again.")
    common.finish(result)


@app.command()
def exclude(
    name: Annotated[
        str,
        Argument(metavar="CLIP_KEY", help="A clip's key, a recording's pseudonym or folder."),
    ],
    dataset: DatasetPath,
    undo: Annotated[bool, Option("--undo", help="Let the next build bring it back.")] = False,
) -> None:
    """Remove a clip or a recording, and keep later builds from bringing it back."""
    result = playshard.exclude(name, dataset, undo=undo)
    if result.restored:
        done = "the clip is back"
    elif undo:
        done = "the next build with its recording brings it back"
    else:
        done = f"removed {_removed(result)}"
    common.say(f"{dataset}: {done}.")
    common.finish(result)


def _removed(result: "WithdrawResult") -> str:
    from playshard.progress import counted

    results = (f"{counted(n, 'result')} of {name}" for name, n in result.annotations.items())
    return ", ".join([counted(result.removed, "clip"), *results])


@app.command()
def annotate(
    dataset: DatasetLocation,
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


@app.command()
def publish(
    dataset: DatasetPath,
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
    replace: Annotated[
        bool,
        Option("--replace", help="Replace one with recordings or exclusions that this one lacks."),
    ] = False,
    workers: common.Workers = None,
) -> None:
    """Check a dataset for anything personal, and upload it to the Hugging Face Hub."""
    done = playshard.publish(
        dataset,
        repo,
        license=license,
        public=public,
        players=players,
        replace=replace,
        workers=workers,
    )
    common.finish(done)
    print(done.url)


@app.command()
def export(
    dataset: DatasetLocation,
    to: Annotated[
        str,
        Option(
            metavar="NAME",
            help="lerobot, mira, clips, multiverse, wham, gamengen or MODULE:NAME.",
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
        str | None,
        Option(metavar="A,B", help="mira, clips, wham, gamengen: the buttons, in order."),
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
    frames: Annotated[
        int | None, Option(min=1, metavar="N", help="clips: the frames of each, as in 77.")
    ] = None,
    caption: Annotated[
        str | None,
        Option(metavar="NAME", help="lerobot, mira, clips: the annotation with the captions."),
    ] = None,
    workers: common.Workers = None,
) -> None:
    """Write a dataset as the files that LeRobot, MIRA or another trainer reads."""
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
        frames=frames,
        caption=caption,
        workers=workers,
    )
    common.say(f"{output}: {done.frames:,} frames in {counted(len(done.made), 'file')}.")
    if done.too_short:
        common.say(f"Left out: {done.too_short:,} frames, where too few in a row remain.")
    common.finish(done)
