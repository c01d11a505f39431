"""What is painted over in each frame, before it is resized."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import StrEnum

import numpy as np

from playshard.arrays import Times
from playshard.curate.privacy.text_scans import text_lines_of
from playshard.curate.privacy.words import may_be_personal, named_in, plain
from playshard.extract.ocr import Words
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.scans import Layer, TextLine
from playshard.schemas.geometry import Box
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Recording
from playshard.schemas.time import SECOND, Nanos

ALWAYS = (-(1 << 62), 1 << 62)
# A place of the screen that has words for this share of a recording is painted throughout. That
# keeps the mask still, and covers the times at which its words were too dim to find.
STEADY_SHARE = 0.15
# Elsewhere the paint stays through pauses up to this long.
PAUSE: Nanos = 3 * SECOND
# The detector's box can lack a line's first and last signs. In line heights, to each side:
SIDE_MARGIN = 1.0
# A moving line's place is known to a few pixels. In line heights:
MOVING_MARGIN = 0.25

Span = tuple[Nanos, Nanos, Box]


class Redaction(StrEnum):
    """How names were kept out of a view."""

    SCAN = "scan"
    PROFILE = "profile"  # a profile decided what stays
    OFF = "off"
    NEEDLESS = "needless"  # an engine drew it


@dataclass(frozen=True)
class Masks:
    rows: Times  # first and last time on the video's clock, then x, y, width, height

    def during(self, start: Nanos, end: Nanos) -> "Masks":
        return Masks(self.rows[(self.rows[:, 1] >= start) & (self.rows[:, 0] <= end)])

    def at(self, time: Nanos) -> list[Box]:
        return [Box(*row) for row in self.during(time, time).rows[:, 2:].tolist()]


def needs_scan(recording: Recording, view: int, recipe: Recipe) -> bool:
    hud = recording.views[view].hud
    return (
        recipe.redact != "off" and recording.people and not (hud and hud.profile.private_complete)
    )


def redaction_of(recording: Recording, recipe: Recipe) -> Redaction:
    if not recording.people:
        return Redaction.NEEDLESS
    if recipe.redact == "off":
        return Redaction.OFF
    profiles = [view.hud.profile for view in recording.views if view.hud]
    decided = any(profile.private_complete or profile.keep for profile in profiles)
    return Redaction.PROFILE if decided else Redaction.SCAN


def masks_for(folder: RecordingFolder, view: int, recipe: Recipe) -> Masks:
    recording, hud = folder.recording, folder.recording.views[view].hud
    always: list[Box] = []
    keep: list[Box] = []
    if hud:
        profile, cover = hud.profile, hud.placement.cover
        keep = [cover(box) for box in (*profile.keep, *(g.box for g in profile.gauges.values()))]
        if recipe.hide_gauges:
            always += [cover(gauge.box.grown(2)) for gauge in profile.channels.values()]
        if recipe.redact != "off" and recording.people:
            always += [cover(box) for box in profile.private]
    spans = [(*ALWAYS, box) for box in always]
    if needs_scan(recording, view, recipe):
        names = [player.name for player in recording.players if player.name]
        length = int(np.ptp(folder.frames(view).video_time))
        spans += over_text(text_lines_of(folder, view), names, keep, length)
    return Masks(np.array([(first, last, *box) for first, last, box in spans], int).reshape(-1, 6))


def over_text(
    lines: Sequence[TextLine], names: Sequence[str], keep: Sequence[Box], length: Nanos
) -> Iterator[Span]:
    """The paint for the text of a recording of this length."""
    scenery = [find for find in lines if find.layer is Layer.SCENERY]
    fixed = []
    for find in lines:
        if not named_in(find.text, names, exactly=find.layer is Layer.SCENERY) and (
            find.layer is Layer.SCENERY
            or not may_be_personal(Words(find.text, find.confidence), find.box)
            or any(box.grown(find.box.height // 2).holds(find.box) for box in keep)
            or any(_same_lettering(find, other) for other in scenery)
        ):
            continue
        for first, last, *corner in find.spans:
            box = Box(*corner)
            if find.layer is Layer.FIXED:
                fixed.append((first, last, box))
            else:
                yield first, last, _padded(box.grown(round(MOVING_MARGIN * box.height)))
    for row in _rows(fixed):
        yield from _steadied(row, length)


def _same_lettering(find: TextLine, scenery: TextLine) -> bool:
    """The lettering on the player's own car stands still on a straight, and moves in a bend."""
    return (
        abs(find.start - scenery.start) < 60 * SECOND
        and 2 * find.box.shared_area(scenery.box) > find.box.area
        and scenery.end - scenery.start > SECOND // 2
        and SequenceMatcher(None, plain(find.text), plain(scenery.text)).ratio() > 0.7
    )


def _rows(spans: Sequence[Span]) -> list[list[Span]]:
    """Groups that lie on one line of the screen, each around its longest-lived member."""
    rows: list[list[Span]] = []
    for stay in sorted(spans, key=lambda stay: (stay[0] - stay[1], stay)):
        box = stay[2]
        for row in rows:
            seed = row[0][2]
            slack = min(box.height, seed.height) / 3
            level = abs(box.y - seed.y) <= slack and abs(box.bottom - seed.bottom) <= slack
            if level and box.shared_area(seed):
                row.append(stay)
                break
        else:
            rows.append([stay])
    return rows


def _steadied(row: list[Span], length: Nanos) -> Iterator[Span]:
    spells: list[list[Span]] = []
    end = shown = 0
    for stay in sorted(row):
        if not spells or stay[0] > end + PAUSE:
            spells.append([])
        spells[-1].append(stay)
        shown += max(stay[1] - max(stay[0], end), 0)
        end = max(end, stay[1])
    if shown > STEADY_SHARE * length and shown > PAUSE:
        yield *ALWAYS, _around(row)
    else:
        yield from ((s[0][0], max(stay[1] for stay in s), _around(s)) for s in spells)


def _around(spans: Iterable[Span]) -> Box:
    edges = np.array([(box.x, box.y, box.right, box.bottom) for *_, box in spans])
    return _padded(Box.around(*edges.min(axis=0)[:2], *edges.max(axis=0)[2:]))


def _padded(box: Box) -> Box:
    side = SIDE_MARGIN * min(box.height, 16)
    return Box.around(box.x - side, box.y - 1, box.right + side, box.bottom + 1)
