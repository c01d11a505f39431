"""Learning how a game's play looks, so that the labeller can refuse menus and other games.

In training, sample frames go in and an `Appearance` comes out. In labelling, a video's frames go
in, and which of them are not play comes out.

The layout is the set of edges that stay in place, as a HUD's do. A palette is a picture's colour
histogram. A glance is a frame shrunk to `GLANCE`.
"""

from array import array
from collections.abc import Sequence

import cv2
import numpy as np

from playshard.analysis.meters.text_grid import panels, text_bits, unpacked_cells
from playshard.arrays import Doubles, Flags, Floats, Indices, Integers, Pixels, Times
from playshard.extract.labeller.examples import AppearanceSamples, TrainingExample
from playshard.extract.labeller.pictures import resized
from playshard.media.picture import Picture
from playshard.runs import lasting, runs_of
from playshard.schemas.geometry import Size
from playshard.schemas.labeller import (
    COLOUR_LEVELS,
    GLANCE,
    MAX_PALETTES,
    TEXT_CELLS,
    TEXT_GRID,
    Appearance,
)
from playshard.schemas.time import MILLISECOND, SECOND, Nanos

# Text is sought this often while a panel may be on screen, and else half as often.
LOOK_EVERY: Nanos = 190 * MILLISECOND
# A pixel belongs to the layout if its mean edge is stronger than this.
CLEAR = 0.15
# The mean must also be this many times its standard deviation.
STEADY = 1.0
# With fewer such pixels, there is no layout.
FEWEST_PIXELS = 8
# With this many, the layout is enough and no palettes are needed.
ENOUGH_PIXELS = 60
# An edge with this gradient, over all three colours, counts half.
FAINT_EDGE = 60
# An edge that runs straight for this many pixels is a line, and is ignored.
LINE = 5
# Play shows at least this share of the layout that nearly all training frames show.
LAYOUT_SLACK = 0.5
# "Nearly all" leaves out this share of them.
WORST = 0.03
# Play's palette is at most this many times as far from a known one as most of one map's are from
# the other maps'.
PALETTE_SLACK = 1.5
# Compression alone moves a palette by up to this distance.
PALETTE_NOISE = 0.2
# Text is usual where it stands in this share of play.
USUAL = 0.5
# Panels of text, or textures like them, tell nothing if they take this share of play.
PANELS_IN_PLAY = 0.005
# Standstills tell nothing if they take this share of play.
STILL_IN_PLAY = 0.3
# A standstill is a pause only if it lasts this many seconds.
SHORTEST_PAUSE = 0.7
# It must also be so long that longer ones take no more than this share of the training play.
RARE = 0.01
# Only every so many frames are judged. The steps near a strange frame are unknown anyway.
GLANCE_EVERY = 2
# A frame is judged as most frames within a window of this many seconds are.
VOTE_SECONDS = 0.7
# A panel of text lasts at least this long.
PANEL_SECONDS = 0.35

# Each of 256 values' share in each level. Most games are dark, so the levels are closer there, but
# not so close that compression's noise would count.
_ROOTS = np.sqrt(np.arange(256) + 40) - np.sqrt(40)
_LEVELS = _ROOTS[:, None] / _ROOTS[-1] * (COLOUR_LEVELS - 1) - np.arange(COLOUR_LEVELS)
_SHARES = (1 - np.abs(_LEVELS)).clip(0).astype(np.float32)


def learn_appearance(
    examples: Sequence[TrainingExample], samples: Sequence[AppearanceSamples]
) -> Appearance:
    """Learn the layout, colours, usual text and longest standstill of a game's play."""
    glances = [glance for own in samples for glance in own.glances]
    edges = np.array([_edges(glance) for glance in glances])
    mean = edges.mean(axis=0)
    steady = np.abs(mean) > np.maximum(CLEAR, STEADY * edges.std(axis=0))
    layout = _percent(mean * steady * (steady.sum() >= FEWEST_PIXELS))
    shown = [_share_of(layout / 100, own) for own in edges]
    palettes, farthest = np.zeros((0, 0), np.float32), 0.0
    if steady.sum() < ENOUGH_PIXELS:
        places = [example.map or example.footage for example in examples]
        palettes, farthest = _palettes(
            glances, np.repeat(places, [len(s.glances) for s in samples])
        )
    texts = b"".join(text for own in samples for text in own.texts)
    cells = unpacked_cells(np.frombuffer(texts, np.uint8))
    usual = cells.mean(axis=0) >= USUAL
    has_panels = panels(cells, usual).mean() > PANELS_IN_PLAY
    return Appearance(
        layout=layout.tolist(),
        least_layout=LAYOUT_SLACK * float(np.quantile(shown, WORST)),
        palettes=_percent(palettes).tolist(),
        farthest_palette=farthest,
        longest_still=_longest_still(examples, samples),
        usual_text=None if has_panels else np.flatnonzero(usual).tolist(),
    )


def _palettes(
    glances: Sequence[Pixels], places: np.typing.NDArray[np.str_]
) -> tuple[Floats, float]:
    """Choose reference palettes, and return them with the distance that play may have from them.

    `places` names each glance's map. The distance comes from how far one map's are from the
    others'.
    """
    palettes = np.array([_palette(glance) for glance in glances])
    kept = _far_apart(palettes)
    if len(set(places)) == 1:
        places = (np.arange(len(places)) < len(places) / 2).astype(str)
    distances = [
        _distance(palettes[kept[places[kept] != place]], palette)
        for palette, place in zip(palettes, places, strict=True)
    ]
    return palettes[kept], max(PALETTE_SLACK * float(np.quantile(distances, 0.75)), PALETTE_NOISE)


def _far_apart(palettes: Floats) -> Indices:
    """Choose the indices of varied palettes, each the farthest from those chosen before.

    That way a rare room has one too.
    """
    kept, nearest = [], np.full(len(palettes), np.inf)
    for _ in range(MAX_PALETTES):
        kept.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, np.linalg.norm(palettes - palettes[kept[-1]], axis=1))
    return np.unique(kept)


def _longest_still(
    examples: Sequence[TrainingExample], samples: Sequence[AppearanceSamples]
) -> float | None:
    """Return the seconds for which play may stand still, or None if it often does."""
    played = sum(float(example.seconds[example.usable].sum()) for example in examples)
    spells = [
        example.seconds[start:stop].sum()
        for example, own in zip(examples, samples, strict=True)
        for start, stop in runs_of(own.still & example.usable)
    ]
    if sum(spells) > STILL_IN_PLAY * played:
        return None
    longest_first = np.sort(spells)[::-1]
    common = longest_first[np.cumsum(longest_first) > RARE * played]
    return float(common.max(initial=SHORTEST_PAUSE))


class Recognizer:
    """Takes a video's frames in turn, and then says which of them are not the game's play."""

    def __init__(self, appearance: Appearance) -> None:
        self._known = appearance
        self._layout = np.array(appearance.layout, np.float32) / 100
        self._palettes = (np.array(appearance.palettes) / 100).astype(np.float32)
        self._times, self._shown, self._distances = array("q"), array("f"), array("f")
        self._looks, self._texts, self._next_look = array("q"), bytearray(), 0
        usual = np.isin(np.arange(TEXT_CELLS), appearance.usual_text or ())
        self._usual_text = usual.reshape(TEXT_GRID[::-1])

    def add(self, time: Nanos, small: Pixels, picture: Picture) -> None:
        """Measure the next frame. `small` is the same picture as RGB of the working size."""
        if len(self._times) % GLANCE_EVERY == 0:
            glance = resized(small, GLANCE)
            self._shown.append(_share_of(self._layout, _edges(glance)))
            if len(self._palettes):
                self._distances.append(_distance(self._palettes, _palette(glance)))
        self._times.append(time)
        if self._known.usual_text is not None and (not self._looks or time >= self._next_look):
            self._look_for_text(time, picture)

    def _look_for_text(self, time: Nanos, picture: Picture) -> None:
        """Record where the picture has text, and set the time of the next search.

        This is the costliest check, so it is made half as often until it finds something.
        """
        bits = text_bits(picture)
        self._looks.append(time)
        self._texts += bits
        if_it_stays = panels(unpacked_cells(np.frombuffer(2 * bits, np.uint8)), self._usual_text)
        self._next_look = time + (LOOK_EVERY if if_it_stays.any() else 2 * LOOK_EVERY)

    def strange(self, still: Flags) -> dict[str, Flags]:
        """Return a flag for each frame that is not play, under each reason as a message words it.

        `still` says for each frame whether the next one is the same.
        """
        known, times = self._known, np.array(self._times)
        shown = np.repeat(self._shown, GLANCE_EVERY)[: len(times)]
        other = _mostly(shown < known.least_layout, times) | (shown < known.least_layout / 2)
        if len(self._palettes):
            distances = np.repeat(self._distances, GLANCE_EVERY)[: len(times)]
            other |= _mostly(distances > known.farthest_palette, times)
        return {
            "do not look like the game that the labeller learnt": other,
            "show a panel of text": self._panels(times),
            "stand still": lasting(still, times, (known.longest_still or 0) * SECOND),
        }

    def _panels(self, times: Times) -> Flags:
        """Return which of the frames at `times` show a lasting panel of unusual text."""
        if not self._looks:
            return np.zeros(len(times), bool)
        cells = unpacked_cells(np.frombuffer(self._texts, np.uint8))
        looks = np.array(self._looks)
        found = lasting(panels(cells, self._usual_text), looks, PANEL_SECONDS * SECOND)
        # A panel came up at some time after the previous search, so it counts from that one.
        found[:-1] |= found[1:].copy()
        return np.asarray(found[np.searchsorted(looks, times, "right") - 1])


def _edges(glance: Pixels) -> Floats:
    """Return the direction of the edge at each pixel, as two numbers from -1 to 1, flattened.

    It is the same whether a HUD is lighter than what lies behind it, darker, or of another hue.
    """
    right, down = (cv2.Sobel(glance, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    upright, level, slanted = (
        cv2.transform(product, np.ones((1, 3), np.float32))
        for product in (right * right, down * down, right * down)
    )
    strength = upright + level + FAINT_EDGE**2
    ways = np.dstack([upright - level, 2 * slanted]) / strength[..., None]
    # Any game may have a long straight line, and at the picture's rim every edge looks like one.
    for line in ((LINE, 1), (1, LINE)):
        ways -= cv2.blur(ways, line)
    ways[[0, -1]] = ways[:, [0, -1]] = 0
    return np.asarray(ways.ravel().clip(-1, 1), np.float32)


def _share_of(layout: Floats | Doubles, edges: Floats) -> float:
    """Return how much of the layout a picture's edges show, where 1 is all of it."""
    return float(layout @ edges / (layout @ layout)) if layout.any() else 1.0


def _palette(glance: Pixels) -> Floats:
    """Return the square roots of a picture's colour histogram, a vector of length 1."""
    red, green, blue = _SHARES[resized(glance, Size(32, 24)).reshape(-1, 3).T]
    counts = (red[:, :, None] * green[:, None]).reshape(len(red), -1).T @ blue
    return np.asarray(np.sqrt(counts.ravel() / len(red)), np.float32)


def _distance(palettes: Floats, palette: Floats) -> float:
    """Return the distance from a palette to the nearest of `palettes`."""
    return float(np.linalg.norm(palettes - palette, axis=1).min(initial=2))


def _percent(values: Floats | Doubles) -> Integers:
    return np.rint(100 * values).astype(int)


def _mostly(flags: Flags, times: Times) -> Flags:
    """Smooth flags by a majority vote over `VOTE_SECONDS` around each frame."""
    reach = VOTE_SECONDS * SECOND / 2
    first, last = np.searchsorted(times, [times - reach, times + reach])
    so_far = np.append(0, np.cumsum(flags))
    return np.asarray(2 * (so_far[last] - so_far[first]) > last - first)
