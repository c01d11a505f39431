"""Recognizing a profile's screens on each frame of a view."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from playshard.analysis.meters.picture import FrameStats, PictureMeter
from playshard.analysis.screens.edges import MATCH, SAME, EdgeSet, Signs, sketches_of
from playshard.analysis.screens.openings import Opening, openings_in, usual_edges
from playshard.analysis.table import Analysis
from playshard.arrays import Flags, Floats, Indices
from playshard.schemas.geometry import Box, Size
from playshard.schemas.profile import Profile
from playshard.schemas.screens import PLAY, UNSEEN, Screen

# A frame changes much if it does so by this share of the largest change between two sketches.
MUCH = 0.5
# At another resolution, zooms are tried in steps of this share, and this far beyond likely ones.
ZOOM_STEP, ZOOM_MARGIN = 0.005, 1.1

_PLAY_PLACE = 0  # in `screen_names`


@dataclass(frozen=True)
class Matches:
    """How well each of some sets of edges fits each of a view's sketches."""

    frames: Indices  # [sketches]
    scores: Floats  # [sketches, sets]
    usual: Signs  # the edges of play, which is where no set fits

    @classmethod
    def of(cls, analysis: Analysis, game: Box, sets: Sequence[EdgeSet], size: Size) -> "Matches":
        """Score sets that were found in a picture of `size`."""
        zooms = _zooms(analysis, game, sets, size) if sets and game.size != size else set()
        frames, scores = list[int](), list[Floats]()

        def unmatched() -> Iterator[Signs]:
            for sketch in sketches_of(analysis, game):
                signs = sketch.signs()
                frames.append(sketch.frame)
                pictures = [signs, *map(sketch.signs, zooms)]
                scores.append(np.array([max(map(one.score, pictures)) for one in sets], np.float32))
                if scores[-1].max(initial=0) < MATCH:
                    yield signs

        usual = usual_edges(unmatched())
        return cls(np.array(frames), np.reshape(scores, (len(frames), len(sets))), usual)

    def during(self, opening: Opening) -> slice:
        """Return the rows of an opening's sketches."""
        return slice(*np.searchsorted(self.frames, [opening.first, opening.last + 1]))

    def is_new(self, opening: Opening) -> bool:
        """Tell whether none of the sets fits during most of an opening."""
        return bool((self.scores[self.during(opening)] >= MATCH).any(axis=1).mean() <= 0.5)


def _zooms(analysis: Analysis, game: Box, sets: Sequence[EdgeSet], size: Size) -> set[float]:
    """Return the zooms at which screens show that do not scale with the picture.

    One undoes the change of size. The others are each set's best fit to any opening.
    """
    unscaled = game.width / size.width
    lowest, highest = min(unscaled, 1) / ZOOM_MARGIN, max(unscaled, 1) * ZOOM_MARGIN
    tried = np.exp(np.arange(np.log(lowest), np.log(highest), ZOOM_STEP)).tolist()
    best = [(SAME, unscaled)] * len(sets)
    usual = usual_edges(sketch.signs() for sketch in sketches_of(analysis, game))
    for opening in openings_in(sketches_of(analysis, game), usual):
        for zoom in tried:
            signs = opening.sketch.signs(zoom)
            best = [max(old, (one.score(signs), zoom)) for old, one in zip(best, sets, strict=True)]
    return {unscaled, *(zoom for _, zoom in best)}


def screen_names(screens: Mapping[str, Screen]) -> list[str]:
    """Return the names by which frames are numbered: play, unseen, and those with edges."""
    return [PLAY, UNSEEN, *(name for name in screens if name != PLAY)]


def edges_of(screens: Mapping[str, Screen]) -> list[EdgeSet]:
    return [EdgeSet.parse(screen.edges) for name, screen in screens.items() if name != PLAY]


def screens_on_frames(analysis: Analysis, profile: Profile) -> Indices:
    """Return each frame's screen, as its place in `screen_names`.

    A picture of another shape than the profile's is unseen throughout.
    """
    names, screens = screen_names(profile.screens), profile.screens
    if not (game := analysis.view.game_of_shape(profile.size)):
        return np.full(len(analysis.times), names.index(UNSEEN))
    matches = Matches.of(analysis, game, edges_of(screens), profile.size)
    is_unwanted = np.array([name in screens and not screens[name].keep for name in names])
    shown = _best_screens(matches.scores, is_unwanted)
    for opening in openings_in(sketches_of(analysis, game), matches.usual):
        own = shown[matches.during(opening)]
        is_play = own == _PLAY_PLACE
        if not matches.is_new(opening):
            # A screen lasts between two of its fits, also while a changed part spoils the fit.
            first, last = np.flatnonzero(~is_play)[[0, -1]]
            own[first:last][is_play[first:last]] = np.bincount(own[~is_play]).argmax()
        elif opening.is_sure:
            own[is_play] = names.index(UNSEEN)
    return _on_every_frame(analysis, matches.frames, shown, is_unwanted)


def _best_screens(scores: Floats, is_unwanted: Flags) -> Indices:
    """Choose each sketch's screen among those that fit: one that is left out, or else the best."""
    without_edges = len(is_unwanted) - scores.shape[1]
    every = np.pad(scores, ((0, 0), (without_edges, 0)))
    return np.asarray(np.where(every >= MATCH, every + is_unwanted, 0).argmax(axis=1))


def _on_every_frame(
    analysis: Analysis, frames: Indices, shown: Indices, is_unwanted: Flags
) -> Indices:
    """Spread the screens of the sketches at `frames` over all frames.

    Between two sketches a screen changes on a frame that changes much. Of several such frames, the
    one is taken that makes the screen shortest, or longest if it is left out.
    """
    stats, starts = FrameStats.of(analysis.read(PictureMeter())), frames.copy()
    for row in np.flatnonzero(np.diff(shown)) + 1:
        between = np.arange(frames[row - 1], frames[row]) + 1
        changes = stats.difference(between).mean(axis=1)
        likely = between[changes >= MUCH * changes.max()]
        before, after = shown[row - 1 : row + 1]
        is_early = is_unwanted[after] or (after == _PLAY_PLACE and not is_unwanted[before])
        starts[row] = likely[0] if is_early else likely[-1]
    return np.repeat(shown, np.diff([0, *starts[1:], len(analysis.times)]))
