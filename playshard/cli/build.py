"""The `build` command, and the table of kept and left-out frames that it prints."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

import playshard
from playshard.cli import common

if TYPE_CHECKING:
    from playshard.shards.builder.run import BuildResult

app = typer.Typer()


Codec = Literal["h264", "lossless", "npy"]
Fit = Literal["stretch", "crop", "pad"]
SplitBy = Literal["recording", "player", "map"]
Redact = Literal["auto", "profile", "off"]
Pointer = Literal["auto", "draw", "off", "own"]

# Menus and pauses take less than this share of most play. Beyond it, a filter may be mistaken.
MUCH_FILTERED = 0.2
# Names take less than this share of most games' picture. Beyond it, their own words are painted.
MUCH_PAINTED = 0.015


@app.command()
def build(
    recordings: common.RecordingPaths,
    output: Annotated[str, Option("--output", "-o", metavar="DATASET", help="The dataset.")],
    preset: Annotated[
        str | None, Option(metavar="NAME", help="A shipped recipe: wham, multiverse or gamengen.")
    ] = None,
    recipe: Annotated[
        str | None, Option("--recipe", metavar="FILE", help="Settings; options override them.")
    ] = None,
    profiles: Annotated[
        list[str] | None,
        Option(
            "--profile",
            metavar="PROFILE.toml",
            help="A game's screens and words, from study. Repeatable. none turns shipped ones off.",
        ),
    ] = None,
    maps: Annotated[
        list[str] | None, Option("--map", metavar="NAME", help="Keep this map. Repeatable.")
    ] = None,
    exclude_maps: Annotated[
        list[str] | None,
        Option("--exclude-map", metavar="NAME", help="Leave out this map, and unknown ones."),
    ] = None,
    games: Annotated[
        list[str] | None, Option("--game", metavar="NAME", help="Keep this game. Repeatable.")
    ] = None,
    max_hours_per_map: Annotated[
        float | None, Option(metavar="H", help="Keep at most H hours of each map.")
    ] = None,
    split: Annotated[
        str | None,
        Option(metavar="90,5,5", help="Shares of train, val and test. Default: all train."),
    ] = None,
    split_by: Annotated[
        SplitBy | None, Option(help="What stays within one split. Default: recording.")
    ] = None,
    fps: Annotated[
        str | None,
        Option(
            metavar="F|steps",
            help="Frames a second, or steps for each frame as it is. Default: the recordings'.",
        ),
    ] = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="The size of a frame. Default: the recordings'.")
    ] = None,
    crop: Annotated[
        str | None,
        Option(
            metavar="auto|off|X,Y,W,H", help="auto (default) cuts off black bars and the desktop."
        ),
    ] = None,
    fit: Annotated[
        Fit | None, Option(help="How to fit another aspect ratio into --size. Default: stretch.")
    ] = None,
    views: Annotated[
        int | None, Option(metavar="N", help="Keep the recordings with this many views.")
    ] = None,
    channels: Annotated[str | None, Option(metavar="A,B", help="Keep these channels.")] = None,
    union: Annotated[
        bool,
        Option(
            "--union",
            help="Mix recordings with different channels. A missing one has confidence 0.",
        ),
    ] = False,
    state: Annotated[str | None, Option(metavar="A,B", help="Keep these state values.")] = None,
    clip_frames: Annotated[
        int | None, Option(metavar="N", help="Frames in a clip. Default: 128.")
    ] = None,
    exact_length: Annotated[
        bool,
        Option("--exact-length", help="Give every clip --clip-frames, and leave out the rest."),
    ] = False,
    shard_size: Annotated[
        str | None, Option(metavar="BYTES", help="The size of a shard. Default: 256MB.")
    ] = None,
    codec: Annotated[Codec | None, Option(help="How frames are stored. Default: h264.")] = None,
    redact: Annotated[
        Redact | None,
        Option(
            help="auto (default) paints over all names and faces; profile only a profile's boxes."
        ),
    ] = None,
    pointer: Annotated[
        Pointer | None,
        Option(
            help="auto (default) draws a cursor where the video lacks one; draw always; off never; "
            "own trusts a game that hides the cursor to draw its own."
        ),
    ] = None,
    no_filters: Annotated[
        list[str] | None,
        Option(
            "--no-filter",
            metavar="NAME",
            help="Turn off a filter, such as idle or not-playing. Repeatable.",
        ),
    ] = None,
    custom_filters: Annotated[
        list[str] | None,
        Option("--filter", metavar="MODULE:NAME", help="A filter of your own. Repeatable."),
    ] = None,
    workers: common.Workers = None,
    executor: common.Executor = "local",
    ray_address: common.RayAddress = None,
    replace: Annotated[
        bool, Option("--replace", help="Build an existing dataset anew, as for a new recipe.")
    ] = False,
    change: Annotated[
        bool, Option("--change", help="Build it anew with these options, and its others as before.")
    ] = False,
    discard: Annotated[
        bool, Option("--discard", help="Let it delete annotations, and recordings not given again.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the changes and count frames; write no dataset.")
    ] = False,
) -> None:
    """Align, anonymize and filter recordings, and write WebDataset shards."""
    built = playshard.build(
        recordings,
        output,
        preset=preset,
        recipe=recipe,
        profiles=profiles,
        no_filters=no_filters,
        custom_filters=custom_filters,
        replace=replace,
        change=change,
        discard=discard,
        dry_run=dry_run,
        workers=workers,
        executor=executor,
        ray_address=ray_address,
        maps=maps,
        exclude_maps=exclude_maps,
        games=games,
        max_hours_per_map=max_hours_per_map,
        split=split,
        split_by=split_by,
        fps=fps,
        size=size,
        crop=crop,
        fit=fit,
        views=views,
        channels=channels,
        union=union or None,
        state=state,
        clip_frames=clip_frames,
        exact_length=exact_length or None,
        shard_size=shard_size,
        codec=codec,
        redact=redact,
        pointer=pointer,
    )
    for planned in built.changes if dry_run else ():
        common.show(planned)
    print_built(built, output, bool(profiles))
    common.finish(built)


def print_built(built: "BuildResult", output: object, has_profile: bool = False) -> None:
    """Print how many frames a build kept and left out, and what it wrote to `output`."""
    from playshard.progress import counted

    rows = {"kept": built.kept} | {
        f"left out: {why}": count for why, count in built.left_out.items()
    }
    common.say(f"{'':<38}{'frames':>13}{'share':>8}")
    for what, count in rows.items():
        common.say(f"{what:<38}{count:>13,}{count / max(sum(rows.values()), 1):>8.1%}")
    if built.inserted:
        what, count = "of all these, inserted as repeats", built.inserted
        common.say(f"{what:<38}{count:>13,}{count / max(sum(rows.values()), 1):>8.1%}")
    if built.unknown_delay:
        what, count = "kept, of which with unknown delay", built.unknown_delay
        common.say(f"{what:<38}{count:>13,}{count / sum(rows.values()):>8.1%}")
        common.say(
            "Those have half the confidence. playshard latency says why; tag --delay sets one."
        )
    if remedy := _remedy(built):
        common.say(remedy)
    if built.painted is not None:
        common.say(f"Painted over: {built.painted:.1%} of the picture.")
    if built.unseen:
        common.say(
            f"Screens that the profile has not seen: {built.unseen:,} frames "
            f"({built.unseen / sum(rows.values()):.1%}), treated as with no profile."
        )
    is_much = remedy or (built.painted or 0) > MUCH_PAINTED
    if built.unseen or (is_much and not has_profile):
        common.say("playshard study teaches a game's screens and words, for build --profile.")
    if built.manifest:
        totals, shards = built.manifest.totals, len(built.manifest.shards)
        common.say(f"{output}: {counted(totals.clips, 'clip')} in {counted(shards, 'shard')}.")


def _remedy(built: "BuildResult") -> str | None:
    """Return how to get frames back, if the filters left out much of what they judged."""
    from playshard.curate.filters.names import OPTIONAL

    filtered = {why: count for why, count in built.left_out.items() if why in OPTIONAL}
    total = sum(filtered.values())
    if total <= MUCH_FILTERED * (total + built.kept):
        return None
    name = max(filtered, key=filtered.__getitem__).replace(" ", "-")
    return f"If that is play, build with --no-filter {name}, or keep a stretch with tag --keep."
