"""Finding a HUD: a video and a profile go in, and where the profile lies in the video comes out.

The video may have another size, black bars, or the game in a window. The usual placements are tried
first. Failing those, the profile's marks are sought all over the picture, and the placement is
refined until they sit exactly.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations, islice
from typing import NamedTuple

import cv2
import numpy as np

from playshard.arrays import Doubles, Flags, Floats
from playshard.errors import PlayshardError
from playshard.extract.hud.colours import to_png
from playshard.extract.hud.gauges.interface import peak_offset
from playshard.extract.hud.marks import MATCH, Marks, Overlay, choose_marks, mark_at
from playshard.media.patches import cut
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.schemas.channels import Kind
from playshard.schemas.gauges import LEARNED_ROOM, AnyGauge, Dial, Learned
from playshard.schemas.geometry import Box, Placement, Size
from playshard.schemas.profile import Hud, Profile

# The usual placements are tried in this many frames, spread over the video.
SAMPLES = 64
# These of them are also searched all over, which takes about a second each at 1080p.
SEARCHED = (0, 1, 2, 3, 4, 7)
# Frames whose median gives the pictures that a profile leaves out.
USUAL_SAMPLES = 16
# Once found, the place is averaged over so many further frames.
CONFIRMING = 3
# Luma up to this is black, with room for noise.
BLACK = 12

# Counts up whenever another version would read a HUD differently, so that extract reads it again.
METHOD = 1

# Below half its size a HUD's thin parts are gone.
MIN_SCALE = 0.5
# The ratio between two sizes that are searched. Marks still match when the size is 2% off.
SCALE_STEP = 1.04
# This many marks are looked for everywhere.
SOUGHT = 3
# This many of their best matches become guesses.
GUESSES = 16
# Of those, this many that the other marks bear out best are refined.
REFINED = 3
# Sizes are searched in bands that begin at these steps.
BANDS = (8, 17)
# The search ends once the marks match this well on average.
CERTAIN = 0.8
# Pixels around its expected place in which a mark is looked for, in each round of refining.
REACHES = (12, 4, 2, 2, 2)
# A placement is only taken from a frame in which the marks are this clear.
CLEAR = 0.75
# A mark within this many pixels of its place is in it.
NEAR = 1.0
# Within this many, it is exactly there.
EXACT = 0.4
# Marks this many pixels apart tell the scale. Closer ones hold it still.
SPREAD = 10
# Rounding a placement may cost the marks this much correlation, as noise would.
ROUNDING = 0.01


def find_hud(video: Video, profile: Profile) -> Hud:
    """Find where the profile lies in the video, and fill in the pictures that it leaves out."""
    known = [mark for mark in profile.marks or () if mark.picture]
    placement = _by_marks(video, profile, Marks(known)) if known else _by_shape(video, profile)
    for name, spec in profile.gauges.items():
        part = _changing_part(spec)
        box = placement.cover(part)
        if box.within(video.size).area < 0.9 * placement.cover(part.within(profile.size)).area:
            cause = f"the gauge for {name} lies outside the picture"
            raise PlayshardError(video.name, cause, "Use the uncropped video.")
    return Hud(
        profile=complete_profile(video, profile, placement),
        placement=placement,
        origin=profile.digest,
        method=METHOD,
    )


def samples(video: Video, count: int) -> Iterator[Picture]:
    """Yield up to `count` frames spread over the video: the first, the middle, the quarters..."""
    seen = set()
    for index in range(count):
        share = int(f"{index:08b}"[::-1], 2) / 256
        for time, picture in islice(video.frames(int(share * (video.stated_duration or 0))), 1):
            if time not in seen:
                seen.add(time)
                yield picture


def _usual_placements(size: Size, video: Size) -> list[Placement]:
    """Return the likely placements: centred between black bars, and stretched to fill."""
    scale = min(video.width / size.width, video.height / size.height)
    width, height = round(size.width * scale), round(size.height * scale)
    centred = Box((video.width - width) // 2, (video.height - height) // 2, width, height)
    return [_placement_onto(size, box) for box in dict.fromkeys([centred, Box(0, 0, *video)])]


def _by_shape(video: Video, profile: Profile) -> Placement:
    """Place a profile that has no marks, by centring it between black bars.

    It is an error if the picture within the bars has another shape than the profile.
    """
    centred, *stretched = _usual_placements(profile.size, video.size)
    if stretched:
        lit = np.any([_whole_luma(p) > BLACK for p in samples(video, USUAL_SAMPLES)], axis=0)
        if (
            lit[centred.cover(Box(0, 0, *profile.size)).grown(2).within(video.size).slices].sum()
            < 0.999 * lit.sum()
        ):
            cause = f"it is {video.size} and the profile is {profile.size}, with no marks to find"
            remedy = "Store marks with playshard hud check --save, from a video of that size."
            raise PlayshardError(video.name, cause, remedy)
    return centred


def _by_marks(video: Video, profile: Profile, marks: Marks) -> Placement:
    """Place a profile by finding its marks in sample frames, or raise if they are in none."""
    usual = _usual_placements(profile.size, video.size)
    pictures = samples(video, SAMPLES)
    for index, picture in enumerate(pictures):
        for placement in usual:
            if _sits_exactly(picture, marks, placement):
                return placement
        if index in SEARCHED and (found := _search(picture, marks, usual)):
            seen = [picture, *islice(pictures, CONFIRMING)]
            is_overlay = profile.overlay or any(
                isinstance(spec, Learned) for spec in profile.gauges.values()
            )
            return _averaged(seen, marks, found, None if is_overlay else profile.size)
    cause = f"the HUD of the {profile.game or 'given'} profile is not in it"
    remedy = "Check --hud, or make a profile for this game with playshard hud learn."
    raise PlayshardError(video.name, cause, remedy)


def complete_profile(video: Video, profile: Profile, placement: Placement) -> Profile:
    """Return the profile with any missing marks and pictures of wheels taken from this video."""
    wheels = {
        name: spec
        for name, spec in profile.gauges.items()
        if isinstance(spec, Dial) and not (spec.colour or spec.picture)
    }
    marks = profile.marks
    if marks is not None and all(mark.picture for mark in marks) and not wheels:
        return profile
    whole = Box(0, 0, *profile.size)
    frames = np.array([cut(p, whole, placement, True)[0] for p in samples(video, USUAL_SAMPLES)])
    usual = np.median(frames, axis=0)
    if marks is None:
        gauges = [_changing_part(spec) for spec in profile.gauges.values()]
        avoid = [*profile.private, *filter(None, [profile.minimap])]
        marks = choose_marks(frames, gauges, avoid, _overlay(profile))
    return profile.with_gauges(
        {name: w.replace(picture=to_png(usual[w.box.slices])) for name, w in wheels.items()}
    ).replace(marks=[mark if mark.picture else mark_at(mark.box, usual) for mark in marks])


def _overlay(profile: Profile) -> Overlay | None:
    """Return the overlay that the profile's learned gauges make up, or None.

    A single control makes none, since whatever covered it would take all marks with it.
    """
    learned = [spec for spec in profile.gauges.values() if isinstance(spec, Learned)]
    parts = [_changing_part(spec) for spec in learned]
    if all(one.shared_area(other) for one, other in combinations(parts, 2)):
        return None
    # A button may be up in every frame that is looked at, so no mark reaches into one.
    roomy = [_changing_part(spec) for spec in learned if spec.kind is not Kind.BUTTON]
    return Overlay(reduce(Box.joined, (spec.box for spec in learned)), roomy)


def _changing_part(spec: AnyGauge) -> Box:
    """Return the part of a gauge's box that changes with its value.

    A learned gauge's box has room around its control, where a mark may lie.
    """
    has_room = isinstance(spec, Learned) and min(spec.box.size) > 2 * LEARNED_ROOM
    return spec.box.grown(-LEARNED_ROOM) if has_room else spec.box


class _PlacementFit(NamedTuple):
    """A candidate placement of the profile, and how well the marks match at it."""

    quality: float  # 0 if too few marks are clear
    placement: Placement


def _placement_onto(size: Size, box: Box) -> Placement:
    """Return the placement that maps a profile of `size` onto `box` in the video."""
    scale_x, scale_y = box.width / size.width, box.height / size.height
    return Placement(x=box.x, y=box.y, scale_x=scale_x, scale_y=scale_y)


def _whole_luma(picture: Picture) -> Floats:
    """Return the picture's luma as `[height, width]`, from 0 to 255."""
    return np.asarray(cut(picture, Box(0, 0, *picture.size), Placement(), luma_only=True)[0])


def _sits_exactly(picture: Picture, marks: Marks, placement: Placement) -> bool:
    """Return whether enough marks show in the picture just where the placement puts them."""
    scores, shifts = _measure(picture, marks, placement, reach=2)
    return bool(marks.enough(scores > CLEAR) and np.abs(shifts[scores > CLEAR]).max() < EXACT)


def _search(picture: Picture, marks: Marks, likely: Sequence[Placement]) -> Placement | None:
    """Search the picture at all sizes for the marks, and return the best placement or None.

    The placements in `likely` are tried first.
    """
    luma, extent = _whole_luma(picture), reduce(Box.joined, marks.boxes)
    largest = min(picture.size.width / extent.width, picture.size.height / extent.height)
    count = int(np.log(largest / MIN_SCALE) / np.log(SCALE_STEP)) + 2
    scales = MIN_SCALE * SCALE_STEP ** np.arange(count)

    def support(placement: Placement) -> float:
        return float((_measure(picture, marks, placement, REACHES[0])[0] ** 3).sum())

    fits = [_refine(picture, marks, placement, REACHES) for placement in likely]
    # Small sizes take longest to search, so they come last.
    for some in reversed(np.split(scales, BANDS)):
        if any(fit.quality > CERTAIN * len(marks.boxes) for fit in fits):
            break
        guesses = sorted(_guesses(luma, marks, some), key=lambda guess: -guess.quality)[:GUESSES]
        placements = sorted((guess.placement for guess in guesses), key=support, reverse=True)
        fits += [_refine(picture, marks, one, REACHES) for one in placements[:REFINED]]
    best = max(fits, key=lambda fit: fit.quality)
    return best.placement if best.quality else None


def _averaged(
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
    rounded = _placement_onto(window, Box.around(*map(round, edges)))
    return rounded if likeness(rounded) > likeness(mean) - ROUNDING else mean


def _matches(picture: Picture, marks: Marks, placement: Placement, reach: int) -> Iterator[Floats]:
    """Yield each mark's correlation with the picture at all shifts up to `reach` pixels."""
    for box, template in zip(marks.boxes, marks.pictures, strict=True):
        patch = cut(picture, box.grown(reach), placement, luma_only=True)[0]
        match = np.nan_to_num(cv2.matchTemplate(patch, template, cv2.TM_CCOEFF_NORMED))
        yield np.asarray(match * (patch.std() > 2), np.float32)


def _scores(picture: Picture, marks: Marks, placement: Placement) -> list[float]:
    """Return each mark's correlation with the picture exactly at the placement."""
    return [match.item() for match in _matches(picture, marks, placement, 0)]


def _measure(
    picture: Picture, marks: Marks, placement: Placement, reach: int
) -> tuple[Floats, Floats]:
    """Return each mark's best correlation within `reach`, and its shift (right, down) there."""
    scores, shifts = [], []
    for match in _matches(picture, marks, placement, reach + 1):
        y, x = np.add(np.unravel_index(match[1:-1, 1:-1].argmax(), (2 * reach + 1,) * 2), 1)
        fine = peak_offset(*match[y, x - 1 : x + 2]), peak_offset(*match[y - 1 : y + 2, x])
        scores.append(match[y, x])
        shifts.append(np.add(np.clip(fine, -0.5, 0.5), (x, y)) - (reach + 1))
    return np.array(scores, np.float32), np.array(shifts, np.float32)


def _guesses(luma: Floats, marks: Marks, scales: Doubles) -> Iterator[_PlacementFit]:
    """Yield a placement for the best match of each single mark at each of the scales."""
    halves = [_shrunk(template, 0.5) for template in marks.pictures[:SOUGHT]]
    for scale in scales.tolist():
        small = _shrunk(luma, 0.5 / scale)
        # Faint noise keeps flat areas, such as black bars, from dividing by zero.
        small[::2, ::2] += 1
        for box, template in zip(marks.boxes, halves, strict=False):
            if small.shape[0] >= template.shape[0] and small.shape[1] >= template.shape[1]:
                match = cv2.matchTemplate(small, template, cv2.TM_CCOEFF_NORMED)
                _, score, _, (x, y) = cv2.minMaxLoc(match)
                left, top = (2 * x - box.x) * scale, (2 * y - box.y) * scale
                yield _PlacementFit(score, Placement(x=left, y=top, scale_x=scale, scale_y=scale))


def _shrunk(plane: Floats, factor: float) -> Floats:
    return np.asarray(cv2.resize(plane, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA))


def _refine(
    picture: Picture, marks: Marks, placement: Placement, reaches: Sequence[int]
) -> _PlacementFit:
    """Move and scale a placement until the marks sit exactly, in one round for each reach."""
    centres = np.array([(b.x + b.width / 2, b.y + b.height / 2) for b in marks.boxes])
    for reach in reaches:
        scores, shifts = _measure(picture, marks, placement, reach)
        if not (good := _agreeing(centres, shifts, scores)).any():
            return _PlacementFit(0, placement)
        middle, shift = centres[good].mean(axis=0), shifts[good].mean(axis=0)
        arms = centres[good] - middle
        pulls, lengths = (arms * (shifts[good] - shift)).sum(axis=0), (arms**2).sum(axis=0)
        both = pulls.sum() / (lengths.sum() + SPREAD**2)
        # A window is seldom of the profile's exact shape, but only marks far apart can show that.
        growth = both + (pulls - both * lengths) / (lengths + (10 * SPREAD) ** 2)
        move = shift - growth * middle
        placement = Placement(
            x=placement.x + placement.scale_x * move[0],
            y=placement.y + placement.scale_y * move[1],
            scale_x=placement.scale_x * (1 + growth[0]),
            scale_y=placement.scale_y * (1 + growth[1]),
        )
    clear = (scores > CLEAR) & (np.abs(shifts).max(axis=1) < NEAR)
    return _PlacementFit(float(scores[clear].sum() * marks.enough(clear)), placement)


def _agreeing(centres: Floats, shifts: Floats, scores: Floats) -> Flags:
    """Select the best group of matching marks whose shifts one step of scale can explain."""
    apart = np.linalg.norm(centres[:, None] - centres, axis=2)
    differ = np.linalg.norm(shifts[:, None] - shifts, axis=2)
    groups = (differ <= NEAR + (SCALE_STEP - 1) * apart) & (scores > MATCH)
    return np.asarray(groups[((groups @ scores**2) * (scores > MATCH)).argmax()])
