"""Searching a picture for a HUD: the picture and marks go in, and their placement comes out.

Each mark is sought by itself, everywhere and at every size. One mark gives the size only roughly,
so the others are then sought as far around their places as that error can have moved them. Thus one
clear mark leads to all. The best placements are moved and scaled until the marks sit exactly.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from playshard.arrays import Doubles, Flags, Floats
from playshard.extract.hud.gauges.interface import peak_offset
from playshard.extract.hud.marks import MATCH, Marks
from playshard.media.patches import cut
from playshard.media.picture import Picture
from playshard.schemas.geometry import Box, Placement, Size

# Below half its size a HUD's thin parts are gone.
MIN_SCALE = 0.5
# The ratio between two sizes that are searched. A mark is still seen when the size is 4% off.
SCALE_STEP = 1.07
# Sizes are searched in bands that begin at these steps.
BANDS = (5, 10)
# At each size, this many of a mark's best matches in the shrunk picture get a closer look.
PEAKS = 3
# In each band, this many of a mark's best sightings are followed to the other marks.
FOLLOWED = 4
# This many of the placements that they give are refined.
REFINED = 3
# The search ends once the marks match this well on average.
CERTAIN = 0.8
# Pixels around its expected place in which a mark is looked for, in each round of refining.
REACHES = (12, 4, 2, 2, 2)
# A placement is only taken from a frame in which the marks are this clear.
CLEAR = 0.75
# Marks are compared after a blur of this many pixels.
BLUR = 0.55
# A mark within this many pixels of its place is in it.
NEAR = 1.0
# Within this many, it is exactly there.
EXACT = 0.4
# Marks this many pixels apart tell the scale. Closer ones hold it still.
SPREAD = 10
# Rounding a placement may cost the marks this much correlation, as noise would.
ROUNDING = 0.002
# The shares by which one axis may be stretched at the end, for a gain of this much correlation.
RESHAPINGS = np.arange(-8, 9) / 200
RESHAPE_GAIN = 0.003


class _PlacementFit(NamedTuple):
    """A candidate placement of the profile, and how well the marks match at it."""

    quality: float  # 0 if too few marks are clear
    placement: Placement


class _Sighting(NamedTuple):
    """One mark as it was seen somewhere, and a placement that puts it there."""

    score: float
    mark: int
    placement: Placement


def placement_onto(size: Size, box: Box) -> Placement:
    """Return the placement that maps a profile of `size` onto `box` in the video."""
    scale_x, scale_y = box.width / size.width, box.height / size.height
    return Placement(x=box.x, y=box.y, scale_x=scale_x, scale_y=scale_y)


def whole_luma(picture: Picture) -> Floats:
    """Return the picture's luma as `[height, width]`, from 0 to 255."""
    return np.asarray(cut(picture, Box(0, 0, *picture.size), Placement(), luma_only=True)[0])


def sits_exactly(picture: Picture, marks: Marks, placement: Placement) -> bool:
    """Return whether enough marks show in the picture just where the placement puts them."""
    scores, shifts = _measure(picture, marks, placement, reach=2)
    return bool(marks.enough(scores > CLEAR) and np.abs(shifts[scores > CLEAR]).max() < EXACT)


def search(
    picture: Picture, marks: Marks, likely: Sequence[Placement], stretch: float
) -> Placement | None:
    """Search the picture at all sizes for the marks, and return the best placement or None.

    The placements in `likely` are tried first. `stretch` is how much wider than in the profile the
    HUD is taken to be, at the same height.
    """
    luma, extent = whole_luma(picture), reduce(Box.joined, marks.boxes)
    largest = min(picture.size.width / extent.width / stretch, picture.size.height / extent.height)
    count = int(np.log(largest / MIN_SCALE) / np.log(SCALE_STEP)) + 2
    scales = MIN_SCALE * SCALE_STEP ** np.arange(count)
    fits = [_refine(picture, marks, placement, REACHES) for placement in likely]
    # Small sizes take longest to search, so they come last.
    for band in reversed(np.split(scales, BANDS)):
        if any(fit.quality > CERTAIN * len(marks.boxes) for fit in fits):
            break
        sightings = [
            seen
            for scale in band.tolist()
            for seen in _sightings(picture, luma, marks, scale * stretch, scale)
        ]
        sightings.sort(key=lambda seen: -seen.score)
        guesses = [
            _guess(picture, marks, seen)
            for mark in range(len(marks.boxes))
            for seen in [one for one in sightings if one.mark == mark][:FOLLOWED]
        ]
        guesses.sort(key=lambda guess: -guess.quality)
        fits += [_refine(picture, marks, one.placement, REACHES) for one in guesses[:REFINED]]
    best = max(fits, key=lambda fit: fit.quality)
    return best.placement if best.quality else None


def averaged(
    pictures: Sequence[Picture], marks: Marks, found: Placement, window: Size | None
) -> Placement:
    """Average the placement over several pictures, since compression moves marks a little.

    `window` is the profile's size if it describes a game's window, whose edges are then rounded to
    whole pixels.
    """
    fits = [(picture, _refine(picture, marks, found, REACHES[-2:])) for picture in pictures]
    showing = [(picture, fit.placement) for picture, fit in fits if fit.quality]
    if not showing:
        return found
    fields = Placement.model_fields
    mean = Placement(**{f: np.mean([getattr(one, f) for _, one in showing]) for f in fields})
    mean = _reshaped([picture for picture, _ in showing], marks, mean)
    if not window:
        return mean

    def likeness(placement: Placement) -> float:
        return float(np.mean([_scores(picture, marks, placement) for picture, _ in showing]))

    # A window's edges lie between pixels, so rounding them removes what error is left.
    edges = (
        mean.x,
        mean.y,
        mean.x + mean.scale_x * window.width,
        mean.y + mean.scale_y * window.height,
    )
    rounded = placement_onto(window, Box.around(*map(round, edges)))
    return rounded if likeness(rounded) > likeness(mean) - ROUNDING else mean


def _reshaped(pictures: Sequence[Picture], marks: Marks, placement: Placement) -> Placement:
    """Stretch a placement a little on one axis, if the marks' own shapes clearly ask for it.

    Marks that lie in a row tell nothing by their places of the scale across that row.
    """

    def scores(one: Placement) -> Doubles:
        return np.asarray(np.mean([_scores(picture, marks, one) for picture in pictures], axis=0))

    own = scores(placement)
    if not (clear := own > CLEAR).any():
        return placement
    middle = marks.centres[clear].mean(axis=0)
    growths = np.vstack([np.outer(RESHAPINGS, axis) for axis in np.eye(2)])
    options = [_moved(placement, -growth * middle, growth) for growth in growths]
    gains = [(scores(one) - own)[clear].mean() for one in options]
    return options[np.argmax(gains)] if max(gains) > RESHAPE_GAIN else placement


def _match(picture: Picture, box: Box, template: Floats, at: Placement, reach: int) -> Floats:
    """Return a mark's correlation with the picture at all shifts up to `reach` pixels."""
    patch = cut(picture, box.grown(reach), at, luma_only=True)[0]
    # Compression takes a mark's finest detail, and so does a small size, so that is left out.
    blur = BLUR / min(at.scale_x, at.scale_y, 1)
    patch, template = (
        np.asarray(cv2.GaussianBlur(plane, (5, 5), blur), np.float32) for plane in (patch, template)
    )
    match = np.nan_to_num(cv2.matchTemplate(patch, template, cv2.TM_CCOEFF_NORMED))
    return np.asarray(match * (patch.std() > 2), np.float32)


def _scores(picture: Picture, marks: Marks, placement: Placement) -> list[float]:
    """Return each mark's correlation with the picture exactly at the placement."""
    pairs = zip(marks.boxes, marks.pictures, strict=True)
    return [_match(picture, *pair, placement, 0).item() for pair in pairs]


def _peak(
    picture: Picture, box: Box, template: Floats, at: Placement, reach: int
) -> tuple[float, Doubles]:
    """Return a mark's best correlation within `reach`, and its shift (right, down) there."""
    match = _match(picture, box, template, at, reach + 1)
    y, x = np.add(np.unravel_index(match[1:-1, 1:-1].argmax(), (2 * reach + 1,) * 2), 1)
    fine = peak_offset(*match[y, x - 1 : x + 2]), peak_offset(*match[y - 1 : y + 2, x])
    return float(match[y, x]), np.add(np.clip(fine, -0.5, 0.5), (x, y)) - (reach + 1)


def _measure(
    picture: Picture, marks: Marks, placement: Placement, reach: int | Sequence[int]
) -> tuple[Floats, Floats]:
    """Return the correlations and shifts of all marks, with one reach for all or one for each."""
    each = zip(marks.boxes, marks.pictures, np.broadcast_to(reach, len(marks.boxes)), strict=True)
    peaks = [_peak(picture, box, template, placement, int(own)) for box, template, own in each]
    scores, shifts = zip(*peaks, strict=True)
    return np.array(scores, np.float32), np.array(shifts, np.float32)


def _sightings(
    picture: Picture, luma: Floats, marks: Marks, across: float, down: float
) -> Iterator[_Sighting]:
    """Yield the places where single marks show at one scale.

    They are sought at half the profile's size, and then judged at its full size.
    """
    small = _shrunk(luma, 0.5 / across, 0.5 / down)
    # Faint noise keeps flat areas, such as black bars, from dividing by zero.
    small[::2, ::2] += 1
    for index, (box, template) in enumerate(zip(marks.boxes, marks.pictures, strict=True)):
        half = _shrunk(template, 0.5, 0.5)
        if len(small) < len(half) or small.shape[1] < half.shape[1]:
            continue
        match = cv2.matchTemplate(small, half, cv2.TM_CCOEFF_NORMED)
        for _ in range(PEAKS):
            x, y = cv2.minMaxLoc(match)[3]
            match[Box(x, y, 1, 1).grown(3).within(Size(*match.shape[::-1])).slices] = -1
            left, top = (2 * x - box.x) * across, (2 * y - box.y) * down
            rough = Placement(x=left, y=top, scale_x=across, scale_y=down)
            score, shift = _peak(picture, box, template, rough, reach=2)
            if score > MATCH:
                yield _Sighting(score, index, _adjusted(rough, marks.centres[[index]], shift[None]))


def _shrunk(plane: Floats, across: float, down: float) -> Floats:
    """Shrink a plane, and blur it so that thin strokes look alike however they fall on pixels."""
    small = cv2.resize(plane, None, fx=across, fy=down, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(small, (3, 3), 0.6))


def _guess(picture: Picture, marks: Marks, seen: _Sighting) -> _PlacementFit:
    """Look for the other marks from where one was seen, as far as its rough scale can be off."""
    apart = np.linalg.norm(marks.centres - marks.centres[seen.mark], axis=1)
    reaches = (2 + (SCALE_STEP - 1) * apart).astype(int).tolist()
    scores, shifts = _measure(picture, marks, seen.placement, reaches)
    if not (good := _agreeing(marks, shifts, scores)).any():
        return _PlacementFit(0, seen.placement)
    placement = _adjusted(seen.placement, marks.centres[good], shifts[good])
    # The cube ranks one clear mark above two that barely match.
    return _PlacementFit(float((scores[good] ** 3).sum()), placement)


def _refine(
    picture: Picture, marks: Marks, placement: Placement, reaches: Sequence[int]
) -> _PlacementFit:
    """Move and scale a placement until the marks sit exactly, in one round for each reach."""
    for reach in reaches:
        scores, shifts = _measure(picture, marks, placement, reach)
        if not (good := _agreeing(marks, shifts, scores)).any():
            return _PlacementFit(0, placement)
        placement = _adjusted(placement, marks.centres[good], shifts[good])
    clear = (scores > CLEAR) & (np.abs(shifts).max(axis=1) < NEAR)
    # Other things have a mark's shape, but seldom its contrast too, which reading will ask for.
    is_shown = marks.look([cut(picture, box, placement, True) for box in marks.boxes])[0][0]
    is_large = min(placement.scale_x, placement.scale_y) > MIN_SCALE / SCALE_STEP
    is_found = marks.enough(clear) and is_shown and is_large
    return _PlacementFit(float(scores[clear].sum() * is_found), placement)


def _adjusted(placement: Placement, centres: Doubles, shifts: Floats | Doubles) -> Placement:
    """Return the placement that follows marks which were seen shifted from these centres."""
    middle, shift = centres.mean(axis=0), shifts.mean(axis=0)
    arms = centres - middle
    pulls, lengths = (arms * (shifts - shift)).sum(axis=0), (arms**2).sum(axis=0)
    both = pulls.sum() / (lengths.sum() + SPREAD**2)
    # A window is seldom of the profile's exact shape, but only marks far apart can show that.
    growth = both + (pulls - both * lengths) / (lengths + (10 * SPREAD) ** 2)
    return _moved(placement, shift - growth * middle, growth)


def _moved(placement: Placement, move: Doubles, growth: Doubles) -> Placement:
    """Move a placement by the profile's pixels, and scale it by these shares, across and down."""
    return Placement(
        x=placement.x + placement.scale_x * move[0],
        y=placement.y + placement.scale_y * move[1],
        scale_x=placement.scale_x * (1 + growth[0]),
        scale_y=placement.scale_y * (1 + growth[1]),
    )


def _agreeing(marks: Marks, shifts: Floats, scores: Floats) -> Flags:
    """Select the best group of matching marks whose shifts one step of scale can explain.

    Every two must agree on each axis, since a mark that is absent may resemble something beside it.
    For the same reason, faint marks only count where too few are clear.
    """
    apart = np.abs(marks.centres[:, None] - marks.centres)
    differ = np.abs(shifts[:, None] - shifts)
    agree = (differ <= NEAR + (SCALE_STEP - 1) * apart).all(axis=2)
    matching = scores > (CLEAR if marks.enough(scores > CLEAR) else MATCH)
    groups = np.diag(matching)
    for mark in np.argsort(-scores)[: matching.sum()]:
        groups[:, mark] |= matching & ~(groups & ~agree[mark]).any(axis=1)
    return np.asarray(groups[(groups @ scores**3).argmax()])
