"""Finding a profile's HUD in a video of another size, with black bars, or in a window."""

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

# Frames, spread over the video, in which the usual placements are tried. Some of them are also
# searched all over, which takes about a second at 1080p.
SAMPLES, SEARCHED = 64, (0, 1, 2, 3, 4, 7)
# Frames whose median gives the pictures that a profile leaves out.
USUAL_SAMPLES = 16
# Once found, the place is averaged over so many further frames.
CONFIRMING = 3
# Luma up to this is black, with room for noise.
BLACK = 12

# Counts up whenever another version would read a HUD differently, so that extract reads it again.
METHOD = 1

# Below half its size a HUD's thin parts are gone. Marks still match when the size is 2% off.
MIN_SCALE, SCALE_STEP = 0.5, 1.04
# So many marks are looked for everywhere. So many of their best matches are guesses, and those
# that the other marks bear out best are refined.
SOUGHT, GUESSES, REFINED = 3, 16, 3
# Sizes are searched in bands that begin at these steps, until the marks match this well on average.
BANDS, CERTAIN = (8, 17), 0.8
# Pixels around its expected place in which a mark is looked for, in each round of refining.
REACHES = (12, 4, 2, 2, 2)
# A placement is only taken from a frame in which the marks are this clear.
CLEAR = 0.75
# A mark is in its place within the first of these pixels, and exactly so within the second.
NEAR, EXACT = 1.0, 0.4
# Marks this many pixels apart tell the scale. Closer ones hold it still.
SPREAD = 10
# Rounding a placement may cost the marks this much correlation, as noise would.
ROUNDING = 0.01


def find_hud(video: Video, profile: Profile) -> Hud:
    """Where the profile lies, and the profile with every picture that it left out filled in."""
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
    """The first frame, then the middle one, then those at the quarters, and so on."""
    seen = set()
    for index in range(count):
        share = int(f"{index:08b}"[::-1], 2) / 256
        for time, picture in islice(video.frames(int(share * (video.stated_duration or 0))), 1):
            if time not in seen:
                seen.add(time)
                yield picture


def _usual_placements(size: Size, video: Size) -> list[Placement]:
    """Centred between black bars, and stretched over the whole picture."""
    scale = min(video.width / size.width, video.height / size.height)
    width, height = round(size.width * scale), round(size.height * scale)
    centred = Box((video.width - width) // 2, (video.height - height) // 2, width, height)
    return [fitting(size, box) for box in dict.fromkeys([centred, Box(0, 0, *video)])]


def _by_shape(video: Video, profile: Profile) -> Placement:
    """Without marks, the picture must have the profile's shape once black bars are taken off."""
    centred, *stretched = _usual_placements(profile.size, video.size)
    if stretched:
        lit = np.any([whole_luma(p) > BLACK for p in samples(video, USUAL_SAMPLES)], axis=0)
        if (
            lit[centred.cover(Box(0, 0, *profile.size)).grown(2).within(video.size).slices].sum()
            < 0.999 * lit.sum()
        ):
            cause = f"it is {video.size} and the profile is {profile.size}, with no marks to find"
            remedy = "Store marks with playshard hud check --save, from a video of that size."
            raise PlayshardError(video.name, cause, remedy)
    return centred


def _by_marks(video: Video, profile: Profile, marks: Marks) -> Placement:
    usual = _usual_placements(profile.size, video.size)
    pictures = samples(video, SAMPLES)
    for index, picture in enumerate(pictures):
        for placement in usual:
            if sits_exactly(picture, marks, placement):
                return placement
        if index in SEARCHED and (found := search(picture, marks, usual)):
            seen = [picture, *islice(pictures, CONFIRMING)]
            is_overlay = profile.overlay or any(
                isinstance(spec, Learned) for spec in profile.gauges.values()
            )
            return settled(seen, marks, found, None if is_overlay else profile.size)
    cause = f"the HUD of the {profile.game or 'given'} profile is not in it"
    remedy = "Check --hud, or make a profile for this game with playshard hud learn."
    raise PlayshardError(video.name, cause, remedy)


def complete_profile(video: Video, profile: Profile, placement: Placement) -> Profile:
    """With the marks and the pictures of wheels that it leaves out taken from this video."""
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
    """None around a single control, for whatever covered that would take all marks with it."""
    learned = [spec for spec in profile.gauges.values() if isinstance(spec, Learned)]
    parts = [_changing_part(spec) for spec in learned]
    if all(one.shared_area(other) for one, other in combinations(parts, 2)):
        return None
    # A button may be up in every frame that is looked at, so no mark reaches into one.
    roomy = [_changing_part(spec) for spec in learned if spec.kind is not Kind.BUTTON]
    return Overlay(reduce(Box.joined, (spec.box for spec in learned)), roomy)


def _changing_part(spec: AnyGauge) -> Box:
    """A learned gauge's box has room around its control, where a mark may lie."""
    has_room = isinstance(spec, Learned) and min(spec.box.size) > 2 * LEARNED_ROOM
    return spec.box.grown(-LEARNED_ROOM) if has_room else spec.box


class _PlacementFit(NamedTuple):
    quality: float  # 0 if too few marks are clear
    placement: Placement


def fitting(size: Size, box: Box) -> Placement:
    scale_x, scale_y = box.width / size.width, box.height / size.height
    return Placement(x=box.x, y=box.y, scale_x=scale_x, scale_y=scale_y)


def whole_luma(picture: Picture) -> Floats:
    return np.asarray(cut(picture, Box(0, 0, *picture.size), Placement(), luma_only=True)[0])


def sits_exactly(picture: Picture, marks: Marks, placement: Placement) -> bool:
    scores, shifts = _measure(picture, marks, placement, reach=2)
    return bool(marks.enough(scores > CLEAR) and np.abs(shifts[scores > CLEAR]).max() < EXACT)


def search(picture: Picture, marks: Marks, likely: Sequence[Placement]) -> Placement | None:
    luma, extent = whole_luma(picture), reduce(Box.joined, marks.boxes)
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


def settled(
    pictures: Sequence[Picture], marks: Marks, found: Placement, window: Size | None
) -> Placement:
    """Where the marks are on the whole, since compression moves them a little in each frame.

    `window` is the profile's size, if that is of a game's window.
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
    rounded = fitting(window, Box.around(*map(round, edges)))
    return rounded if likeness(rounded) > likeness(mean) - ROUNDING else mean


def _matches(picture: Picture, marks: Marks, placement: Placement, reach: int) -> Iterator[Floats]:
    """Each mark's correlation at all shifts up to `reach`."""
    for box, template in zip(marks.boxes, marks.pictures, strict=True):
        patch = cut(picture, box.grown(reach), placement, luma_only=True)[0]
        match = np.nan_to_num(cv2.matchTemplate(patch, template, cv2.TM_CCOEFF_NORMED))
        yield np.asarray(match * (patch.std() > 2), np.float32)


def _scores(picture: Picture, marks: Marks, placement: Placement) -> list[float]:
    return [match.item() for match in _matches(picture, marks, placement, 0)]


def _measure(
    picture: Picture, marks: Marks, placement: Placement, reach: int
) -> tuple[Floats, Floats]:
    """Each mark's best correlation nearby, and how far right and down that is."""
    scores, shifts = [], []
    for match in _matches(picture, marks, placement, reach + 1):
        y, x = np.add(np.unravel_index(match[1:-1, 1:-1].argmax(), (2 * reach + 1,) * 2), 1)
        fine = peak_offset(*match[y, x - 1 : x + 2]), peak_offset(*match[y - 1 : y + 2, x])
        scores.append(match[y, x])
        shifts.append(np.add(np.clip(fine, -0.5, 0.5), (x, y)) - (reach + 1))
    return np.array(scores, np.float32), np.array(shifts, np.float32)


def _guesses(luma: Floats, marks: Marks, scales: Doubles) -> Iterator[_PlacementFit]:
    """Where single marks match best, at each of the sizes."""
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
    """Move and scale until the marks sit exactly."""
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
    """The best group of matching marks whose shifts one step of scale can explain."""
    apart = np.linalg.norm(centres[:, None] - centres, axis=2)
    differ = np.linalg.norm(shifts[:, None] - shifts, axis=2)
    groups = (differ <= NEAR + (SCALE_STEP - 1) * apart) & (scores > MATCH)
    return np.asarray(groups[((groups @ scores**2) * (scores > MATCH)).argmax()])
