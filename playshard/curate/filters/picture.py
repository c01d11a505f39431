"""Filters for frames that show no play.

A black, plain or still picture is play if the player acts on it. So it is left out only where no
control is touched, or where it ignores controls that move the picture in the rest of the recording.
"""

import cv2
import numpy as np

from playshard.arrays import Flags, Floats
from playshard.curate.filters.interface import (
    MAX_PLAINNESS_OF_PLAY,
    PictureFilter,
    Play,
    ViewFrames,
)
from playshard.runs import flags_of, lasting, runs_of
from playshard.schemas.recipe import Filters
from playshard.schemas.time import SECOND
from playshard.timing.responses import RESPONSE

# Where play itself is often plain or still, such a picture must last this many times longer.
CALM_GAME_FACTOR = 10
# Black for less than this is a flicker of the game's own.
BLINK_SECONDS = 0.2
# A loading screen is mostly one shade, and at most a spinner or a bar moves on it.
PLAIN_SHARE, MAX_SPINNER_CHANGE = 0.75, 0.01
# Over its whole time, at most this share of a loading screen changes by this many grey levels.
SPINNER_AREA, STIRRED_LEVELS = 0.17, 3
# A keyframe changes a still picture's thumbnail by up to this many levels. Such changes are the
# game's own if more than the second number of them come within the third number of frames.
KEYFRAME_LEVELS, MAX_KEYFRAMES, KEYFRAME_WINDOW = 4, 2, 17
# Dropped frames are counted over this long.
DROP_WINDOW = 2 * SECOND


class Black(PictureFilter):
    """Nothing is on screen."""

    reason, score_name = "black", "brightness"

    def judge_view(self, frames: ViewFrames, limits: Filters) -> tuple[Flags, Floats]:
        brightest = frames.brightness
        # A small figure on black hardly brightens the thumbnail, but shows when it moves.
        empty = _with_first_frame(_unchanged(frames, 0), brightest < limits.black_below)
        return _unplayed_screens(frames, _long_enough(frames, empty, BLINK_SECONDS)), brightest


class Loading(PictureFilter):
    """A plain screen on which little moves."""

    reason, score_name = "loading", "plainness"

    def judge_view(self, frames: ViewFrames, limits: Filters) -> tuple[Flags, Floats]:
        plain = frames.plainness > PLAIN_SHARE
        # A game that never shows a detailed, moving picture is plain by design.
        if (frames.moving & (frames.plainness < MAX_PLAINNESS_OF_PLAY)).sum() < frames.view.rate:
            return np.zeros(len(plain), bool), frames.plainness
        waiting = _with_first_frame(_unchanged(frames, MAX_SPINNER_CHANGE), plain)
        waiting = _long_enough(frames, waiting, limits.loading_seconds)
        for start, stop in runs_of(waiting):  # A spinner stays in its place, and a figure roams.
            stirred = np.ptp(frames.stats.thumbnail[start:stop], axis=0) > STIRRED_LEVELS
            waiting[start:stop] = stirred.mean() <= SPINNER_AREA
        return _unplayed_screens(frames, waiting), frames.plainness


class Frozen(PictureFilter):
    """The picture stands still, and nobody plays or it ignores the controls."""

    reason, score_name = "frozen", "motion"

    def judge_view(self, frames: ViewFrames, limits: Filters) -> tuple[Flags, Floats]:
        # On a starting grid only a clock may move, so frozen means that nothing does.
        still = _unchanged(frames, 0) & (not frames.view.held)
        still = lasting(still, frames.table.time, limits.frozen_seconds * SECOND)
        runs, responses = runs_of(still), frames.responses
        first, following = (runs[:, 0] - 1).clip(0), runs[:, 1]
        stuck = responses.stalled(first, following) | responses.ignored_for_long(first, following)
        stuck &= ~responses.worked_in(first, following)  # A faint answer can pass for a keyframe.
        # Letting go of a control just before is an action too, whose effect is the standstill.
        acted = responses.acted_on(first, following, lead=RESPONSE)
        never_moves = following - first == len(still)
        deserted = flags_of(runs[~acted | never_moves], len(still))
        drop = flags_of(runs[stuck], len(still))
        return drop | _long_enough(frames, deserted, limits.frozen_seconds), frames.stats.change


class Dropped(PictureFilter):
    """Too many of the dataset's frames nearby have no new picture to show."""

    reason, score_name = "dropped frames", "dropped"

    def judge_view(self, frames: ViewFrames, limits: Filters) -> tuple[Flags, Floats]:
        times, half, rate = frames.table.time, DROP_WINDOW // 2, frames.view.rate
        first, last = np.searchsorted(times, times - half), np.searchsorted(times, times + half) - 1
        expected = np.rint((times[last] - times[first]) * rate / SECOND)
        # A new picture makes up for the lost frames before it, as far as one step of the dataset.
        new, served = ~frames.repeats.repeated, np.zeros(len(times))
        since = np.rint(np.diff(times[new], prepend=times[0]) * rate / SECOND)
        served[new] = since.clip(1, max(rate / frames.fps, 1))
        total = np.cumsum(served)
        lost = np.clip(1 - (total[last] - total[first] + 1) / (expected + 1), 0, 1)
        if frames.view.held:
            lost[:] = 0
        return lost > limits.max_dropped, lost.astype(np.float32)


def picture_scores(play: Play) -> dict[str, Floats]:
    """Return each step's brightness and motion, for footage that these filters do not judge."""
    shown = list(zip(play.views, play.shown.T, strict=True))
    return {
        Black.score_name: np.mean([view.brightness[rows] for view, rows in shown], axis=0),
        Frozen.score_name: np.mean([view.stats.change[rows] for view, rows in shown], axis=0),
    }


def _unchanged(frames: ViewFrames, limit: float) -> Flags:
    """Flag the frames that differ from the one before by at most this share of the picture.

    So are the few frames on which only the encoder changes it, by a keyframe or by refining it.
    """
    same = frames.stats.any_change <= limit
    slight = np.zeros(len(same), bool)
    for rows in np.array_split(np.flatnonzero(~same), len(same) // 4096 + 1):
        slight[rows] = frames.stats.difference(rows).max(axis=1) <= KEYFRAME_LEVELS
    nearby = cv2.blur(slight.astype(np.float32)[:, None], (1, KEYFRAME_WINDOW))[:, 0]
    return np.asarray(same | (slight & (nearby * KEYFRAME_WINDOW < MAX_KEYFRAMES + 0.5)))


def _with_first_frame(unchanged: Flags, wanted: Flags) -> Flags:
    """Flag the wanted frames that are unchanged, and the one with which each such run appeared."""
    return np.asarray(wanted & (unchanged | np.append((unchanged & wanted)[1:], False)))


def _long_enough(frames: ViewFrames, flags: Flags, seconds: float) -> Flags:
    """Keep the runs that last this long, or much longer in a game that is plain or mostly still."""
    factor = 1 if frames.is_action_game else CALM_GAME_FACTOR
    return lasting(flags, frames.table.time, seconds * factor * SECOND)


def _unplayed_screens(frames: ViewFrames, flags: Flags) -> Flags:
    """Keep the runs of black or plain frames on which nobody acts, or that ignore the controls."""
    runs, responses = runs_of(flags), frames.responses
    first, following = runs.T
    # What the player still holds as such a screen appears was meant for the picture before it.
    acted = responses.acted_on(first, following, lead=-RESPONSE)
    is_panel = responses.opened_and_closed(first, following) | responses.worked_in(first, following)
    return flags_of(runs[(~acted | responses.ignored(first, following)) & ~is_panel], len(flags))
