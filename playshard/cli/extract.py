"""The commands that work from pixels: extract, sync, hud learn, hud check and labeller train."""

from typing import Annotated, Literal

import typer
from typer import Argument, Option

import playshard
from playshard.cli import common

app = typer.Typer()
hud_commands = typer.Typer(help="Make and check profiles.", no_args_is_help=True)
app.add_typer(hud_commands, name="hud")


HUD = Option("--hud", metavar="PROFILE", help="A shipped profile's name, or a TOML file.")
HudOption = Annotated[str, HUD]
OcrOption = Annotated[Literal["rapidocr", "easyocr"], Option(help="What reads numbers and words.")]
VideoPath = Annotated[str, Argument(metavar="VIDEO", help="A video of the game.")]

labeller_commands = typer.Typer(
    help="Make a model that labels video with no HUD.", no_args_is_help=True
)
app.add_typer(labeller_commands, name="labeller")


@app.command()
def extract(
    videos: Annotated[list[str], Argument(metavar="VIDEOS", help="Videos, or recordings.")],
    output: common.Recordings,
    profile: Annotated[str | None, HUD] = None,
    labeller: Annotated[
        str | None,
        Option(metavar="MODEL", help="In place of --hud: a trained labeller, or MODULE:NAME."),
    ] = None,
    game: common.Game = None,
    map_name: common.Map = None,
    player: common.PlayerName = None,
    no_people: common.NoPeople = False,
    gauges: common.Gauges = None,
    ocr: OcrOption = "rapidocr",
    workers: common.Workers = None,
    executor: common.Executor = "local",
    ray_address: common.RayAddress = None,
) -> None:
    """Read the actions off the HUD of videos, or let a labeller estimate them."""
    common.finish(
        playshard.extract_actions(
            videos,
            output,
            hud=profile,
            labeller=labeller,
            gauges=gauges,
            ocr=ocr,
            game=game,
            map=map_name,
            player=player,
            no_people=no_people,
            workers=workers,
            executor=executor,
            ray_address=ray_address,
            on_made=common.print_path,
        )
    )


@app.command()
def sync(
    recordings: Annotated[
        list[str],
        Argument(metavar="RECORDINGS", help="One match's recordings: p1, p2, ..."),
    ],
    output: common.Recordings,
    offsets: Annotated[
        list[float] | None,
        Option(
            "--offset",
            metavar="SECONDS",
            help="How long after the first recording the next one began. One for each after p1.",
        ),
    ] = None,
) -> None:
    """Join several players' recordings of one match into one with a view for each."""
    print(*playshard.sync(recordings, output, offsets=offsets).made)


@hud_commands.command()
def learn(
    video: VideoPath,
    actions: Annotated[
        str, Option(metavar="LOG", help="The log of the player's inputs in the video.")
    ],
    output: Annotated[str, Option("--output", "-o", metavar="PROFILE.toml", help="The profile.")],
    channels: Annotated[
        str | None, Option(metavar="A,B", help="The log's columns to look for. Default: all.")
    ] = None,
    game: common.Game = None,
    rename: common.LogRename = None,
    scale: common.LogScale = None,
    offset: common.LogOffset = None,
    time_unit: common.LogTimeUnit = None,
) -> None:
    """Find the gauges that follow a log of inputs, and write a profile."""
    learned = playshard.hud_learn(
        video,
        output,
        actions=actions,
        channels=channels,
        game=game,
        rename=rename,
        scale=scale,
        offset=offset,
        time_unit=time_unit,
    )
    common.show(learned.summary)
    common.finish(learned)


@hud_commands.command()
def check(
    video: VideoPath,
    profile: HudOption,
    output: Annotated[str, Option("--output", "-o", metavar="PICTURE.png", help="The picture.")],
    save: Annotated[
        str | None,
        Option(
            metavar="PROFILE.toml", help="Write the profile with this video's marks and glyphs."
        ),
    ] = None,
    gauges: common.Gauges = None,
    ocr: OcrOption = "rapidocr",
) -> None:
    """Draw sample frames with every box and its reading, and the readings over time."""
    common.show(
        playshard.hud_check(video, output, hud=profile, gauges=gauges, save=save, ocr=ocr).summary
    )


@labeller_commands.command()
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
    """Learn one game's actions from recordings with logged inputs."""
    trained = playshard.labeller_train(
        recordings, output, channels=channels, updates=updates, workers=workers
    )
    common.show(trained.summary)
    common.finish(trained)
