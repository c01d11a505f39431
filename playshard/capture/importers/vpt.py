"""Import VPT, OpenAI's Minecraft contractor data: `X.jsonl` beside `X.mp4`, with a line a frame.

Typing is detected here, and not by the recorder's or the build's rule, because only this log holds
the typed characters and says when a menu is open.
"""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.arrays import Doubles, Flags
from playshard.capture.importers.interface import Imported, VideoInfo
from playshard.capture.importers.table import DatasetImporter
from playshard.capture.importers.vpt_camera import POSE_COLUMNS, camera_columns
from playshard.errors import PlayshardError
from playshard.logs import account
from playshard.logs.action_log import action_log_of
from playshard.logs.layouts import shipped_layouts
from playshard.logs.lists import Lists
from playshard.logs.numbers import Numbers
from playshard.logs.options import LogOptions
from playshard.logs.sheet import Sheet, joined
from playshard.logs.table import sheets_of, table_of
from playshard.logs.table_files import JSON_LINES_SUFFIXES
from playshard.runs import runs_of
from playshard.schemas.channels import has_pointer
from playshard.schemas.pointer import POINTER_NAMES
from playshard.schemas.recording import Timing
from playshard.schemas.tables import Series
from playshard.schemas.time import SECOND

KEYS, NEW_KEYS, TYPED = "keyboard_keys", "keyboard_newkeys", "keyboard_chars"
BUTTONS, NEW_BUTTONS, MOTION = "mouse_buttons", "mouse_newbuttons", ("mouse_dx", "mouse_dy")
ATTACK, HOTBAR_SLOTS = "0", 9
# The key that opens and closes the inventory. It is no text.
INVENTORY = "e"
# In an inventory or a chest, these keys move and drop items. With Shift, the digits are signs.
ITEM_KEYS = "1-9!@#$%^&*(qf"
CHAT_KEYS = [f"key.keyboard.{key}" for key in ("t", "slash", "enter")]
# A menu shows within this many lines of the key that opens it.
OPENS_WITHIN = 3
# In these versions of the recorder, a menu's cursor moves by this factor of what is logged. The
# published folders are named after the versions.
CURSOR_SCALES = {"5.7": 0.5, "5.8": 0.5, "6.7": 2.0, "6.8": 2.0, "6.9": 2.0}
# The cursor's place is logged on a screen of this height, whatever the video's.
CURSOR_PLACE, SCREEN_HEIGHT = ("mouse_x", "mouse_y"), 720
HALF_STEP = SECOND // 40
REMEDY = "Download the file again."


class VptImporter(DatasetImporter):
    """The importer for VPT's logs, which removes typed text and repairs known faults."""

    suffixes, layout_name = JSON_LINES_SUFFIXES, "vpt"
    honours = (
        "channels",
        "state",
        "keys",
        "rename",
        "scale",
        "offset",
        "shown",
        "layout",
        "paused",
    )
    # A file's name holds the contractor's alias and the date.
    recording_name = "vpt"

    def read(self, log: Path, video: VideoInfo, options: LogOptions) -> Imported:
        layout, needed = self.layout(options), shipped_layouts()[self.layout_name].columns()
        sheet = joined(
            sheets_of(log, layout, options, (*needed, *POSE_COLUMNS, NEW_KEYS, NEW_BUTTONS, TYPED))
        )
        if missing := [name for name in (KEYS, BUTTONS, *MOTION) if name not in sheet.columns]:
            raise PlayshardError(log, f"no line has {missing[0]}", REMEDY)
        if CURSOR_PLACE[0] not in sheet.columns:
            others = {
                name: one for name, one in layout.channels.items() if name not in POINTER_NAMES
            }
            layout = layout.replace(channels=others)
        repaired, doubted = _repaired(sheet, _version(log), video.view.height)
        table = table_of(iter([repaired]), layout, options)
        actions = action_log_of(table, video.times, video.view.size)
        series = dict(actions.log)
        for name, source in table.sources.items():
            if name in series and source.column in doubted:
                trust = series[name].confidence.copy()
                trust[: len(sheet.lines)][doubted[source.column]] = 0
                series[name] = replace(series[name], confidence=trust)
        if has_pointer(actions.channels) and actions.timing is Timing.INPUT:
            series |= {name: _before_frames(series[name]) for name in series.keys() & POINTER_NAMES}
        typed = Lists(pc.if_else(doubted[KEYS], _keys(sheet), "[]")).presses()
        left = actions.left + Counter({account.TYPED: sum(typed.values())})
        return Imported(replace(actions, log=series, left=left, cursors_in_video=()), layout.game)


def _keys(sheet: Sheet) -> pa.ChunkedArray:
    """Return each line's keys. One that was tapped within a frame is only among the new keys."""
    return _concatenated(sheet.columns[KEYS], sheet.columns.get(NEW_KEYS))


def _before_frames(series: Series) -> Series:
    """Move the rows of a pointer's channel into the steps before their frames.

    A line has the cursor and the menu as its own frame shows them, so the step before led there.
    A click in that line still gets the line's place.
    """
    return replace(series, time=series.time - HALF_STEP * ~np.isnan(series.value))


def _version(log: Path) -> str | None:
    """Return the recorder's version, such as `6.7`, from a folder's name above the log."""
    names = (folder.name for folder in log.absolute().parents[:2])
    return next((name for name in names if re.fullmatch(r"\d{1,2}\.\d{1,2}", name)), None)


def _repaired(sheet: Sheet, version: str | None, height: int) -> tuple[Sheet, dict[str, Flags]]:
    """Remove typed text from a VPT log, and repair the recorder's faults.

    Returns the new sheet, with the cursor in the pixels of a video of this `height`, and for each
    column the flags of the rows whose values remain in doubt.
    """
    numbers, columns = Numbers(sheet), dict(sheet.columns)
    in_menu = numbers.strict("isguiopen", REMEDY) == 1
    keys = _keys(sheet)
    columns.pop(NEW_KEYS, None)
    typing = _typing(in_menu, Lists(keys), columns.pop(TYPED, None))
    keys = pc.if_else(typing, "[]", keys)
    pressed = columns.get(NEW_BUTTONS, pa.chunked_array([pa.repeat("[]", len(keys))]))
    buttons = _concatenated(columns[BUTTONS], pressed)
    stuck, unsure = _stuck_attack(Lists(buttons), Lists(pressed))
    freed = pc.replace_substring(buttons, ATTACK, "")
    columns |= {KEYS: keys, BUTTONS: pc.if_else(stuck, freed, buttons)}
    columns["wheel"] = _wheel(numbers.strict("hotbar", REMEDY), Lists(keys))
    for name in MOTION:
        scale = np.where(in_menu, CURSOR_SCALES.get(version or "", 1), 1)
        columns[name] = numbers.strict(name, REMEDY) * scale
    for name in columns.keys() & CURSOR_PLACE:
        columns[name] = numbers.strict(name, REMEDY) * height / SCREEN_HEIGHT
    doubted = {KEYS: typing, BUTTONS: unsure} | dict.fromkeys(() if version else MOTION, in_menu)
    return sheet.with_columns(columns | camera_columns(numbers)), doubted


def _concatenated(lists: pa.ChunkedArray, others: pa.ChunkedArray | None) -> pa.ChunkedArray:
    """Join two columns of lists, written as text, row by row.

    A row is unknown, which is empty, where it is in `lists`.
    """
    if others is None:
        return lists
    both = pc.replace_substring(pc.binary_join_element_wise(lists, others, ""), "][", ",")
    return pc.if_else(pc.equal(lists, ""), lists, both)


def _typing(in_menu: Flags, keys: Lists, typed: pa.ChunkedArray | None) -> Flags:
    """Flag the rows of each stay in a menu, such as the chat or a sign, in which text was typed."""
    typing = np.zeros(len(in_menu), bool)
    if typed is not None:
        text = np.asarray(pc.match_substring_regex(typed, f"(?i)[^{INVENTORY}]"), bool)
        words = np.asarray(pc.match_substring_regex(typed, f"(?i)[^{INVENTORY}{ITEM_KEYS}]"), bool)
        chat = keys.has(CHAT_KEYS) == 1
        for start, stop in runs_of(in_menu):
            is_chat = chat[max(start - OPENS_WITHIN, 0) : stop + 1].any()
            # What comes with the opening was pressed in play.
            typing[start + 1 : stop] = (text if is_chat else words)[start + 1 : stop].any()
    return typing


def _stuck_attack(down: Lists, new: Lists) -> tuple[Flags, Flags]:
    """Flag the log's first rows in which the attack button is stuck down without being pressed.

    Returns those flags, and the flags of the rows in which that is not certain.
    """
    held, pressed = down.has([ATTACK]) != 0, new.has([ATTACK]) == 1
    first = np.logical_and.accumulate(held & ~np.append(False, pressed[1:]))
    if not (down.has([ATTACK])[first] == 1).any():
        return np.zeros_like(first), np.zeros_like(first)
    # It was stuck if it is pressed again without having come up.
    if first.all() or held[first.sum()]:
        return first, np.zeros_like(first)
    return first & pressed[0], first & pressed[0]


def _wheel(slots: Doubles, keys: Lists) -> Doubles:
    """Infer the mouse wheel's notches in each row from the changes of the selected hotbar slot.

    A turn away from the player is positive and picks the slot before. A change that a number key
    explains is no turn.
    """
    half = HOTBAR_SLOTS // 2
    turned = (half - np.diff(slots, prepend=slots[0])) % HOTBAR_SLOTS - half
    for slot in np.unique(slots[np.abs(turned) > 0]):
        down = keys.has([f"key.keyboard.{slot + 1:.0f}"]) == 1
        turned[(slots == slot) & (down | np.append(False, down[:-1]))] = 0
    return np.asarray(turned)
