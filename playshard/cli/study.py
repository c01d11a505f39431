"""The `study` command, and the table of screens that it prints."""

from typing import Annotated

import typer
from typer import Option

import playshard
from playshard.cli import common

app = typer.Typer()

AT = "the screen that shows at this time of the first recording. Repeatable."


@app.command()
def study(
    recordings: common.RecordingPaths,
    output: Annotated[
        str,
        Option("--output", "-o", metavar="PROFILE.toml", help="The profile to write or add to."),
    ],
    drop_at: Annotated[
        list[float] | None, Option(metavar="SECONDS", help=f"Leave out {AT}")
    ] = None,
    keep_at: Annotated[list[float] | None, Option(metavar="SECONDS", help=f"Keep {AT}")] = None,
    no_people: Annotated[
        bool,
        Option("--no-people", help="These recordings show no name: all their text is the game's."),
    ] = False,
    review: Annotated[
        bool, Option("--review", help="Serve a page on which to choose screens and words.")
    ] = False,
    port: common.Port = None,
    workers: common.Workers = None,
) -> None:
    """Find a game's screens and words, and write its profile for build --profile."""
    from playshard.progress import counted

    found = playshard.study(
        recordings,
        output,
        drop_at=drop_at,
        keep_at=keep_at,
        no_people=no_people,
        review=review,
        port=port,
        workers=workers,
    )
    is_one = len({screen.recording for screen in found.screens} - {None}) == 1
    print(f"{'screen':<16}{'share':>7}{'example':>11}  a build")
    for screen in found.screens:
        example = "" if screen.seconds is None else f"{screen.seconds:.1f} s"
        where = (
            f" (example from {screen.recording.name})" if screen.recording and not is_one else ""
        )
        common.show(f"{screen.name:<16}{screen.share:>7.1%}{example:>11}  {screen.fate}{where}")
    common.say(
        f"{output}: it lists {counted(found.words, 'phrase')} as the game's own. "
        f"With no profile, a build paints {found.phrases:,}."
    )
    if found.viewer:
        common.serve_until_stopped(found.viewer)
    elif not no_people:
        common.say("--review opens a page on which to choose screens and words.")
    common.finish(found)
