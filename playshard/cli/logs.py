"""The options that say how to read an action log."""

from typing import Annotated, Literal

from typer import Option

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
    Option(help="The unit of the time column. Default: s.", rich_help_panel=PANEL),
]
