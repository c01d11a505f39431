"""The options that say how to read an action log."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from playshard.cli.common import parse_names

if TYPE_CHECKING:
    from playshard.logs.options import LogOptions

PANEL = "Reading a log"

Rename = Annotated[
    list[str] | None,
    Option(metavar="OLD=NEW", help="Rename a column. Repeatable.", rich_help_panel=PANEL),
]
Scale = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=LOW:HIGH", help="A column's full range. Repeatable.", rich_help_panel=PANEL
    ),
]
Offset = Annotated[
    float | None, Option(metavar="SECONDS", help="Added to the log's times.", rich_help_panel=PANEL)
]
TimeUnit = Annotated[
    Literal["s", "ms", "us", "ns"] | None,
    Option(help="Of the time column. Default: s.", rich_help_panel=PANEL),
]


def options(
    channels: str | None, rename: Rename, scale: Scale, offset: Offset, time_unit: TimeUnit
) -> "LogOptions":
    from playshard.logs.options import LogOptions, parse_renames, parse_scales

    return LogOptions(
        channels=parse_names(channels),
        rename=parse_renames(parse_names(",".join(rename or ()))),
        scale=parse_scales(parse_names(",".join(scale or ()))),
        offset=offset,
        time_unit=time_unit,
    )
