"""Finding out whether a video shows the logged pointer, and how long after the log.

A cursor is a small picture that moves exactly as the pointer does. So two frames are compared
around the places that the log gives for them. A cursor has pixels that changed where they were, and
that are the same in both places. Chance, or a button that lights up, does as well a few pixels off.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from playshard.arrays import Doubles, Flags, Indices, Integers, Pixels, Times
from playshard.media.reader import Video
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.pointer import CURSOR, POINTER_SHOWN, POINTER_X, POINTER_Y, Cursor
from playshard.schemas.recording import DelaySource
from playshard.schemas.tables import NO_ROWS
from playshard.schemas.time import MILLISECOND, Nanos

# A cursor is sought this long after the log. It comes sooner only in a log of another clock.
LAGS: Times = np.arange(-100, 401, 2) * MILLISECOND
# This many frames on which the pointer moves are looked at, in this many parts of the recording.
MAX_FRAMES, PARTS = 480, 4
# The square that is compared. It reaches further right and down, as an arrow does.
SIDE, BEFORE_TIP = 24, 8
# The pixels by which the two places that stand for chance are off.
OFF = 4
# Compression changes a pixel by less than the first of these. A cursor changes it by the second.
SAME, CHANGED = 20, 40
# A place wins a pair of frames with this many such pixels, and this many times the others' count.
FEWEST_PIXELS, STANDS_OUT = 8, 1.5
# A pointer rests if it has not moved for this long, which is longer than any cursor lags.
REST: Nanos = 200 * MILLISECOND
# The logged place must win this many pairs of rests, and this share of them.
FEWEST_RESTS, REST_SHARE = 3, 0.5
# In motion many lags are tried, so it must lead by this many standard deviations. A game's uneven
# frames spoil many pairs, so this share of them is enough.
DEVIATIONS, MOTION_SHARE = 3.0, 0.2
# A lag is clear if those further off than this have less than half its lead.
SPREAD: Nanos = 150 * MILLISECOND
# The delay is the shortest lag whose lead is within this share of the best. A game's lag varies
# from frame to frame, and a label may come early but not late.
SUMMIT = 0.02

# These ways in capture the picture without the system's cursor. They log on the frames' own clock,
# so no effect can come before its input.
OWN_CAPTURE = ("record", "generate")


@dataclass(frozen=True)
class _Wins:
    """How many pairs of frames the logged place won, and the places beside it, at each lag."""

    logged: Doubles
    chance: Doubles
    pairs: Doubles  # between which the pointer moved

    @property
    def lead(self) -> Doubles:
        return self.logged - self.chance

    @property
    def is_clear(self) -> bool:
        best = self.lead.argmax()
        by_chance = DEVIATIONS * np.sqrt((self.logged + self.chance)[best])
        return bool(self.lead[best] >= max(by_chance, MOTION_SHARE * self.pairs[best], 1))


def with_pointers(folder: RecordingFolder) -> RecordingFolder:
    """Return the recording with the cursors that its video shows decided. Nothing is stored."""
    recording = folder.recording
    players = [
        player.replace(cursors_in_video=_cursors_in_video(folder, index))
        if recording.needs_look_at_pointer(index)
        else player
        for index, player in enumerate(recording.players)
    ]
    return folder.described_as(recording.replace(players=players))


def pointer_delay(
    folder: RecordingFolder, player: int, cursors: Collection[Cursor], lags: Times
) -> Nanos | None:
    """Return the lag among these with which the video shows the cursors, or None if unclear."""
    moving, _ = _PointerPath(folder, player, cursors).compare(lags)
    lead = moving.lead
    far = np.abs(lags - lags[lead.argmax()]) > SPREAD
    if not moving.is_clear or lead[far].max(initial=0) >= lead.max() / 2:
        return None
    summit = lags[lead >= (1 - SUMMIT) * lead.max()]
    return 0 if 0 in summit else int(summit[0])


def _cursors_in_video(folder: RecordingFolder, player: int) -> tuple[Cursor, ...]:
    recording, found = folder.recording, []
    is_given = recording.delay_source(player) is DelaySource.GIVEN
    known = recording.players[player].delay if is_given else 0
    for cursor in Cursor:
        # What follows the system's cursor in our own captures is a thing that it drags.
        if cursor is not Cursor.SYSTEM or recording.source not in OWN_CAPTURE:
            moving, resting = _PointerPath(folder, player, [cursor], known).compare(LAGS)
            if moving.is_clear or resting.lead >= max(FEWEST_RESTS, REST_SHARE * resting.pairs[0]):
                found.append(cursor)
    return tuple(found)


class _PointerPath:
    """One player's pointer while it has one of some cursors, beside the frames of their view.

    Lags count from `delay` on.
    """

    def __init__(
        self, folder: RecordingFolder, player: int, cursors: Collection[Cursor], delay: Nanos = 0
    ) -> None:
        view = folder.recording.view_of(player)
        self._folder, self._player, self._cursors = folder, player, list(cursors)
        self._video, self._size = folder.video(view), folder.recording.views[view].size
        frames, self._log = folder.frames(view), folder.thin_log(player)
        self._frames = replace(frames, time=frames.time - delay)

    def compare(self, lags: Times) -> tuple[_Wins, _Wins]:
        """Return the wins of neighbouring frames at each lag, and of one rest against the next."""
        moving, resting = np.zeros((3, len(lags))), np.zeros((3, 1))
        before: tuple[int, Pixels, Doubles] | None = None
        rest: tuple[Pixels, Doubles] | None = None
        for row, squares, places, recent in self._looks(lags):
            if before and before[0] == row - 1:
                moving += _wins(before[1], squares, before[2], places)
            before = row, squares, places
            if (recent == recent[0]).all():
                resting += _wins(rest[0], squares, rest[1], recent[:1]) if rest else 0
                rest = squares, recent[:1]
        return _Wins(*moving), _Wins(*resting)

    def _looks(self, lags: Times) -> Iterator[tuple[int, Pixels, Doubles, Doubles]]:
        """Yield each chosen frame's row, its squares, and the places at the lags and lately."""
        lately = np.arange(0, REST, 4 * MILLISECOND)
        for rows in self._chosen_rows(lags):
            times = self._frames.time[rows]
            if self._folder.has_long_log(self._player):
                grid = np.unique(times[:, None] - np.append(lags, lately))
                delay = self._folder.recording.players[self._player].delay
                self._log = self._folder.thin_log(self._player, grid + delay)
            pictures = Video(self._video).at(self._frames.video_time[rows])
            for row, time, picture in zip(rows.tolist(), times, pictures, strict=True):
                squares = sliding_window_view(np.pad(picture.planes()[0], SIDE), (SIDE, SIDE))
                yield row, squares, self._places(time - lags), self._places(time - lately)

    def _chosen_rows(self, lags: Times) -> list[Indices]:
        """Return some runs of the frames on which the pointer moves at any of the lags."""
        times = self._frames.time
        moves = times[1:][np.abs(np.diff(self._places(times), axis=0)).sum(axis=1) > 0]
        first, last = (np.searchsorted(moves, times - lag) for lag in (lags[-1], lags[0] - REST))
        rows = np.flatnonzero(last > first)
        parts = np.array_split(rows, PARTS) if len(rows) > MAX_FRAMES else [rows]
        return [part[: MAX_FRAMES // len(parts)] for part in parts if len(part)]

    def _places(self, times: Times) -> Doubles:
        """Return `[times, 2]` pixels at which the pointer was just before. NaN is not shown."""
        log, before = self._log, times - 1
        places = np.column_stack(
            [log.get(name, NO_ROWS).at(before) for name in (POINTER_X, POINTER_Y)]
        )
        cursor = log[CURSOR].at(before) if CURSOR in log else np.full(len(times), Cursor.SYSTEM)
        is_shown: Flags = np.isin(cursor, self._cursors)
        if POINTER_SHOWN in log:
            is_shown &= log[POINTER_SHOWN].at(before) == 1
        return np.where(is_shown[:, None], np.rint(places * self._size), np.nan)


def _wins(first: Pixels, second: Pixels, here: Doubles, there: Doubles) -> Doubles:
    """Compare two frames' squares around each pair of places, and return the rows of `_Wins`."""
    wins, moved = np.zeros((3, len(here))), np.abs(here - there).sum(axis=1) > 0
    if not moved.any():
        return wins
    corners: Integers = np.hstack([here, there])[moved].astype(np.int64) + SIDE - BEFORE_TIP
    distinct, pair = np.unique(corners, axis=0, return_inverse=True)
    x, y, next_x, next_y = distinct.T
    cursor = first[y, x].astype(np.int16)
    has_left, counts = np.abs(cursor - second[y, x]) > CHANGED, []
    for off in (0, OFF, -OFF):
        arrived = second[next_y + off, next_x + off].astype(np.int16)
        has_come = np.abs(arrived - first[next_y + off, next_x + off]) > CHANGED
        counts.append((has_left & has_come & (np.abs(arrived - cursor) < SAME)).sum(axis=(1, 2)))
    won = np.array(counts) > np.maximum(STANDS_OUT * np.sort(counts, axis=0)[1], FEWEST_PIXELS)
    wins[:, moved] = np.array([won[0], won[1:].mean(axis=0), np.ones(len(x))])[:, pair.ravel()]
    return wins
