"""Menus, scoreboards and deaths, told from how the rest of the same recording looks."""

import cv2
import numpy as np

from playshard.analysis.meters.text_grid import MIDDLE, PANEL_ROWS, ROW_CELLS, panels
from playshard.arrays import Doubles, Flags, Floats, Times
from playshard.curate.filters.interface import MIN_CHANGE_OF_PLAY, PictureFilter, ViewFrames
from playshard.runs import lasting, runs_of
from playshard.schemas.recipe import Filters
from playshard.schemas.time import SECOND
from playshard.timing.reactions import softened

# Text belongs to the game's usual picture where it stands in this share of the looks at play.
USUAL, FEWEST_LOOKS = 0.5, 10
# The HUD is the text along the edges that stands in this share of those looks, if it has this many
# cells. It is gone when no more than the third share of it is left.
HUD_SHARE, HUD_CELLS, HUD_LEFT = 0.75, 4, 0.1
# A control turns the camera if the two correlate this well. It has stopped where the camera
# turns by less than this share of what it should, which must be this many widths a second.
TURNS, DEAF, NOTABLE_TURN = 0.7, 0.15, 0.1
# Evidence must last this long, and holds over a spell this long without any.
PANEL_SECONDS, HUD_SECONDS, DEAF_SECONDS, SILENT_SECONDS = 0.35, 1.0, 0.7, 5


class NotPlaying(PictureFilter):
    """A panel of text covers the view, the HUD is gone or the controls have no effect."""

    reason, score_name = "not playing", "not_playing"

    def judge_view(self, frames: ViewFrames, limits: Filters) -> tuple[Flags, Floats]:
        times = frames.table.time
        if not (frames.may_show_menus and limits.not_playing):
            return np.zeros(len(times), bool), np.full(len(times), np.nan, np.float32)
        panel, no_hud = _by_text(frames)
        deaf, hears = _by_camera(frames)
        drop = (
            _widened(lasting(panel, times, PANEL_SECONDS * SECOND), frames.text.searched)
            | _widened(
                _unless_mostly(lasting(no_hud, times, HUD_SECONDS * SECOND), hears),
                frames.text.searched,
            )
            | _joined(lasting(deaf, times, DEAF_SECONDS * SECOND), hears, times)
        )
        return drop, np.mean([panel, no_hud, deaf], axis=0, dtype=np.float32)


def _by_text(frames: ViewFrames) -> tuple[Flags, Flags]:
    """Flag the frames with a panel of text, and those without the HUD."""
    cells, nowhere = frames.text.cells, np.zeros(len(frames.text.searched), bool)
    moving = (frames.stats.change > MIN_CHANGE_OF_PLAY) | frames.repeats.repeated
    # A lobby's backdrop may move too, but it is mostly waited in.
    around = frames.table.time[:, None] + np.array([-SECOND, SECOND]) // 2
    moving &= np.any(
        [nowhere, *(control.active(around)[:, 0] for control in frames.controls)], axis=0
    )
    if moving[frames.text.searched].sum() < FEWEST_LOOKS:
        return nowhere, nowhere
    shares = cells[moving[frames.text.searched]].mean(axis=0)
    panel = panels(cells, shares >= USUAL)
    # In a game of cards or of dialogue, panels are the play.
    panel &= panel[moving[frames.text.searched]].mean() < USUAL

    hud = shares >= HUD_SHARE
    if (hud[MIDDLE].sum(axis=1) >= ROW_CELLS).sum() >= PANEL_ROWS:
        return nowhere, nowhere  # The usual picture is a panel, and so says nothing of play.
    hud[MIDDLE] = False
    no_hud = cells[:, hud].sum(axis=1) <= (HUD_LEFT * hud.sum() if hud.sum() >= HUD_CELLS else -1)
    look = (np.cumsum(frames.text.searched) - 1).clip(0)
    return panel[look], no_hud[look]


def _by_camera(frames: ViewFrames) -> tuple[Flags, Flags]:
    """The frames on which the camera should turn and does not, and those on which it does.

    Only a mouse or a right stick counts. Walls stop a walk, and a car does not steer at rest.
    """
    times, turn = frames.table.time, frames.camera.motion[:, 0]
    best, expected = TURNS, None
    for control in frames.controls:
        push = np.append(0, control.push(times)) if control.aims else np.zeros(0)
        if np.count_nonzero(push) > frames.view.rate and turn.any():
            # A menu may fill much of the recording, so a camera at rest is not held against it.
            used = (push != 0) & (np.abs(turn) > 1e-3)
            if used.sum() > frames.view.rate:
                one, other = softened(push[used]), softened(turn[used])
                if (fit := abs(float(one @ other / np.sqrt((one @ one) * (other @ other))))) > best:
                    best, expected = fit, push * np.median(turn[used] / push[used])
    if expected is None:
        return np.zeros(len(times), bool), np.zeros(len(times), bool)
    width = round(frames.view.fps / 4) | 1
    should, does = (_mean_around(np.abs(values), width) for values in (expected, turn))
    tried = should * frames.view.fps > NOTABLE_TURN
    # Optical flow also fails on a blank wall, and in a flash or a very fast turn.
    legible = (_mean_around(frames.camera.likeness, width) > 0.9) & (frames.plainness < 0.9)
    return tried & legible & (does < DEAF * should), tried & (does > 3 * DEAF * should)


def _mean_around(values: Doubles | Floats, width: int) -> Doubles:
    return np.asarray(cv2.blur(values.astype(np.float64)[:, None], (1, width))[:, 0])


def _widened(flags: Flags, looked: Flags) -> Flags:
    """Back to the look before each run, since it began somewhere after that."""
    wide, looks = flags.copy(), np.flatnonzero(looked)
    for start, _ in runs_of(flags):
        wide[looks[max(np.searchsorted(looks, start) - 1, 0)] + 1 : start] = True
    return wide


def _unless_mostly(flags: Flags, hears: Flags) -> Flags:
    """Play goes on without a HUD, as through a scope, while the camera obeys."""
    kept = flags.copy()
    for start, stop in runs_of(flags):
        kept[start:stop] = hears[start:stop].mean() < 0.2
    return kept


def _joined(deaf: Flags, hears: Flags, times: Times) -> Flags:
    """With the spells between two runs in which the player did not try."""
    joined = deaf.copy()
    for start, stop in runs_of(deaf).ravel()[1:-1].reshape(-1, 2):
        if times[stop] - times[start] < SILENT_SECONDS * SECOND and not hears[start:stop].any():
            joined[start:stop] = True
    return joined
