"""The names of the pointer's channels, and the ways in which a system can treat its cursor."""

from enum import IntEnum
from typing import Literal, TypeAlias

POINTER_X, POINTER_Y, POINTER_SHOWN = POINTER_NAMES = ("pointer_x", "pointer_y", "pointer_shown")
# The rows of this name in a recording's log hold a `Cursor`. It is no channel, and enters no
# dataset. A log without it has the system's cursor throughout.
CURSOR = "*cursor"

# Where a build draws a cursor: where the video lacks it, wherever the pointer is shown, or nowhere.
# With `own` it draws none, and takes it that the game draws one whenever it hides the system's.
PointerMode: TypeAlias = Literal["auto", "draw", "off", "own"]


class Cursor(IntEnum):
    """What the system does with a pointer's cursor.

    It cannot know whether a game that hides the cursor draws one itself. Only the picture tells.
    """

    SYSTEM = 0  # it draws the cursor
    HIDDEN = 1
    CONFINED = 2  # hidden and kept within the window, as some games do only while the mouse looks
