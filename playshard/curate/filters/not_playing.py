"""Pause menus, scoreboards and deaths, told from how the rest of the same recording looks.

A panel of text or a missing HUD is only a sign, and gives the score. An inventory or a map shows
the same signs, so frames are left out only where the log shows no cause for them and no play.
"""

import numpy as np

from playshard.analysis.meters.text_grid import MIDDLE, PANEL_ROWS, ROW_CELLS, panels
from playshard.arrays import Flags, Floats
from playshard.curate.filters.interface import MOVING_FRAMES, PictureFilter, ViewFrames
from playshard.runs import flags_of, lasting, runs_of
from playshard.schemas.recipe import Filters
from playshard.schemas.time import SECOND

# Text belongs to the game's usual picture where it stands in this share of the searched frames of
# play. It takes this many of them to tell.
USUAL, FEWEST_SEARCHED = 0.5, 10
# The HUD is the text along the edges that stands in this share of them, if it has this many
# cells. It is gone when no more than the third share of it is left.
HUD_SHARE, HUD_CELLS, HUD_LEFT = 0.75, 4, 0.1
# A sign must last this long, since lettering in the scene and a flash pass sooner.
PANEL_SECONDS, HUD_SECONDS = 0.35, 1.0
# Play goes on, as through a scope, if on this share of the frames a control is in use and the
# picture changes by this share of what is usual in play. Behind a scoreboard it changes far less.
PLAYED_SHARE, PLAYED_CHANGE = 0.5, 1 / 3


class NotPlaying(PictureFilter):
    """Play stopped for a panel of text or lost its HUD, and no logged control caused that."""

    reason, score_name = "not playing", "not_playing"

    def judge_view(self, frames: ViewFrames, limits: Filters) -> tuple[Flags, Floats]:
        times, responses = frames.table.time, frames.responses
        if not (frames.may_show_menus and limits.not_playing):
            return np.zeros(len(times), bool), np.full(len(times), np.nan, np.float32)
        # A lobby's backdrop may move too, but it is mostly waited in.
        playing = frames.moving & responses.in_use
        panel, no_hud = _signs(frames, playing)
        score: Floats = (panel.astype(np.float32) + no_hud) / np.float32(2)
        if playing.sum() <= MOVING_FRAMES * responses.in_use.sum():
            # The game is played on a still picture, so a still panel interrupts nothing.
            return np.zeros(len(times), bool), score
        suspect = lasting(panel, times, PANEL_SECONDS * SECOND)
        suspect |= lasting(no_hud, times, HUD_SECONDS * SECOND)
        runs = runs_of(suspect)
        is_play = responses.opened(*runs.T) | responses.worked_in(*runs.T)
        change, repeated = frames.stats.change, frames.repeats.repeated
        usual = np.median(change[playing & ~repeated]) if (playing & ~repeated).any() else 0
        goes_on = playing & (repeated | (change >= PLAYED_CHANGE * usual))
        is_play |= np.array([goes_on[a:b].mean() > PLAYED_SHARE for a, b in runs], bool)
        drop = flags_of(runs[~is_play], len(times))
        return _from_search_before(drop, frames.text.searched), score


def _signs(frames: ViewFrames, playing: Flags) -> tuple[Flags, Flags]:
    """Flag the frames with a panel of text that play lacks, and those without play's HUD."""
    cells, searched = frames.text.cells, frames.text.searched
    nowhere, of_play = np.zeros(len(searched), bool), playing[searched]
    if of_play.sum() < FEWEST_SEARCHED:
        return nowhere, nowhere
    shares = cells[of_play].mean(axis=0)
    panel = panels(cells, shares >= USUAL)
    # In a game of cards or of dialogue, panels are the play.
    panel &= panel[of_play].mean() < USUAL

    hud = shares >= HUD_SHARE
    if (hud[MIDDLE].sum(axis=1) >= ROW_CELLS).sum() >= PANEL_ROWS:
        return nowhere, nowhere  # The usual picture is a panel, and so says nothing of play.
    hud[MIDDLE] = False
    no_hud = cells[:, hud].sum(axis=1) <= (HUD_LEFT * hud.sum() if hud.sum() >= HUD_CELLS else -1)
    latest_search = (np.cumsum(searched) - 1).clip(0)
    return panel[latest_search], no_hud[latest_search]


def _from_search_before(flags: Flags, searched: Flags) -> Flags:
    """Extend each run back to just after the previous frame that was searched for text."""
    extended, searches = flags.copy(), np.flatnonzero(searched)
    for start, _ in runs_of(flags):
        extended[searches[max(np.searchsorted(searches, start) - 1, 0)] + 1 : start] = True
    return extended
