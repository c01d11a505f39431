"""The commands that read pixels."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from playshard.cli import common, logs
from playshard.places import locate

app = typer.Typer()
hud = typer.Typer(help="Make and check profiles.", no_args_is_help=True)
app.add_typer(hud, name="hud")


HudOption = Annotated[
    str, Option("--hud", metavar="PROFILE", help="A shipped profile's name, or a TOML file.")
]
OcrOption = Annotated[Literal["rapidocr", "easyocr"], Option(help="What reads numbers and words.")]
VideoPath = Annotated[Path, Argument(metavar="VIDEO", help="A video of the game.")]


@app.command()
def extract(
    videos: Annotated[
        list[Path], Argument(parser=locate, metavar="VIDEOS", help="Videos, or recordings.")
    ],
    profile: HudOption,
    output: common.Recordings,
    game: common.Game = None,
    map_name: common.Map = None,
    player: common.PlayerName = None,
    ocr: OcrOption = "rapidocr",
    workers: common.Workers = None,
    executor: common.Executor = "local",
    ray_address: common.RayAddress = None,
) -> None:
    """Read the actions off the HUD of videos."""
    from playshard.extract.hud.profiles import load_profile
    from playshard.extract.hud.run import extract

    tags = common.tags(game, map_name, player)
    loaded = load_profile(profile)
    with common.crew(workers, executor, ray_address) as crew:
        common.print_recordings(extract(videos, loaded, output, tags, ocr, crew))


@app.command()
def sync(
    recordings: Annotated[
        list[Path],
        Argument(parser=locate, metavar="RECORDINGS", help="One match's recordings: p1, p2, ..."),
    ],
    output: common.Recordings,
    offsets: Annotated[
        list[float] | None,
        Option(
            "--offset",
            metavar="SECONDS",
            help="How long after the first recording the next one began. Once for each.",
        ),
    ] = None,
) -> None:
    """Join several players' recordings of one match into one with a view for each."""
    from playshard.extract.sync.join import sync

    print(sync(recordings, output, offsets))


@hud.command()
def learn(
    video: VideoPath,
    actions: Annotated[Path, Option(metavar="LOG", help="The inputs behind the video.")],
    output: Annotated[Path, Option("--output", "-o", metavar="PROFILE.toml", help="The profile.")],
    channels: Annotated[
        str | None, Option(metavar="A,B", help="The log's columns to look for. Default: all.")
    ] = None,
    game: common.Game = None,
    rename: logs.Rename = None,
    scale: logs.Scale = None,
    offset: logs.Offset = None,
    time_unit: logs.TimeUnit = None,
) -> None:
    """Find the gauges that follow a log of inputs, and write a profile."""
    from playshard.extract.hud.learn.study import learn_to_file

    tags = common.tags(game, None, None)
    learned = learn_to_file(
        video, actions, logs.options(channels, rename, scale, offset, time_unit), tags.game, output
    )
    print(learned.summary)
    common.fail_on(learned.missing)


@hud.command()
def check(
    video: VideoPath,
    profile: HudOption,
    output: Annotated[Path, Option("--output", "-o", metavar="PICTURE.png", help="The picture.")],
    save: Annotated[
        Path | None,
        Option(
            metavar="PROFILE.toml", help="Write the profile with this video's marks and glyphs."
        ),
    ] = None,
    ocr: OcrOption = "rapidocr",
) -> None:
    """Draw sample frames with every box and its reading, and the readings over time."""
    from playshard.extract.hud.check import check
    from playshard.extract.hud.profiles import load_profile

    print(check(video, load_profile(profile), output, save, ocr))
