"""Finding a profile's HUD in a video of another size, with black bars, or in a window."""

from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np

from playshard.arrays import Floats
from playshard.errors import PlayshardError
from playshard.extract.hud.colours import to_png
from playshard.extract.hud.gauges.interface import peak_offset
from playshard.extract.hud.marks import MATCH, Marks, choose_marks, mark_at
from playshard.media.patches import cut
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.schemas.gauges import Dial
from playshard.schemas.geometry import Box, Placement, Size
from playshard.schemas.profile import Hud, Profile

# Frames, spread over the video, in which the usual placements are tried. Some of them are also
# searched all over, which takes about a second at 1080p.
SAMPLES, SEARCHED = 64, (0, 1, 2, 3, 4, 7)
# Frames whose median gives the pictures that a profile leaves out.
USUAL_SAMPLES = 16
# Below half its size a HUD's thin parts are gone. Marks still match when the size is 2% off.
MIN_SCALE, SCALE_STEP = 0.5, 1.04
# A placement is only taken from a frame in which the marks are this clear.
CLEAR = 0.75
# Luma up to this is black, with room for noise.
BLACK = 12


def find_hud(video: Video, profile: Profile) -> Hud:
    """Where the profile lies, and the profile with every picture that it left out filled in."""
    known = [mark for mark in profile.marks or () if mark.picture]
    placement = _by_marks(video, profile, Marks(known)) if known else _by_shape(video, profile)
    for name, spec in profile.gauges.items():
        box = placement.cover(spec.box)
        if box.within(video.size).area < 0.9 * placement.cover(spec.box.within(profile.size)).area:
            cause = f"the gauge for {name} lies outside the picture"
            raise PlayshardError(video.name, cause, "Use the uncropped video.")
    return Hud(
        profile=complete_profile(video, profile, placement),
        placement=placement,
        origin=profile.digest,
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


def _fitting(size: Size, box: Box) -> Placement:
    scale_x, scale_y = box.width / size.width, box.height / size.height
    return Placement(x=box.x, y=box.y, scale_x=scale_x, scale_y=scale_y)


def _usual_placements(size: Size, video: Size) -> list[Placement]:
    """Centred between black bars, and stretched over the whole picture."""
    scale = min(video.width / size.width, video.height / size.height)
    width, height = round(size.width * scale), round(size.height * scale)
    centred = Box((video.width - width) // 2, (video.height - height) // 2, width, height)
    return [_fitting(size, box) for box in dict.fromkeys([centred, Box(0, 0, *video)])]


def _luma(picture: Picture) -> Floats:
    return np.asarray(cut(picture, Box(0, 0, *picture.size), Placement(), luma_only=True)[0])


def _by_shape(video: Video, profile: Profile) -> Placement:
    """Without marks, the picture must have the profile's shape once black bars are taken off."""
    centred, *stretched = _usual_placements(profile.size, video.size)
    if stretched:
        lit = np.any([_luma(p) > BLACK for p in samples(video, USUAL_SAMPLES)], axis=0)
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
    for index, picture in enumerate(samples(video, SAMPLES)):
        for placement in usual:
            scores, shifts = _measure(picture, marks, placement, reach=2)
            if marks.enough(scores > CLEAR) and np.abs(shifts[scores > CLEAR]).max() < 0.4:
                return placement
        if index in SEARCHED:
            fits = [_refine(picture, marks, guess) for guess in (*usual, *_search(picture, marks))]
            quality, found = max(fits, key=lambda fit: fit[0])
            if quality:
                return _on_whole_pixels(found, profile.size)
    cause = f"the HUD of the {profile.game or 'given'} profile is not in it"
    remedy = "Check --hud, or make a profile for this game with playshard hud learn."
    raise PlayshardError(video.name, cause, remedy)


def _measure(
    picture: Picture, marks: Marks, placement: Placement, reach: int
) -> tuple[Floats, Floats]:
    """Each mark's best correlation nearby, and how far right and down that is."""
    scores, shifts = [], []
    for box, template in zip(marks.boxes, marks.pictures, strict=True):
        patch = cut(picture, box.grown(reach + 1), placement, luma_only=True)[0]
        match = np.nan_to_num(cv2.matchTemplate(patch, template, cv2.TM_CCOEFF_NORMED))
        y, x = np.add(np.unravel_index(match[1:-1, 1:-1].argmax(), (2 * reach + 1,) * 2), 1)
        fine = peak_offset(*match[y, x - 1 : x + 2]), peak_offset(*match[y - 1 : y + 2, x])
        scores.append(match[y, x] if patch.std() > 2 else 0)
        shifts.append(np.add(np.clip(fine, -0.5, 0.5), (x, y)) - (reach + 1))
    return np.array(scores, np.float32), np.array(shifts, np.float32)


def _search(picture: Picture, marks: Marks) -> list[Placement]:
    """The best few guesses from looking for single marks everywhere, at every size."""
    luma, guesses = _luma(picture), []
    extent = Box.around(
        *np.min([b[:2] for b in marks.boxes], 0),
        *np.max([(b.right, b.bottom) for b in marks.boxes], 0),
    )
    halves = [_shrunk(template, 0.5) for template in marks.pictures[:3]]
    scale = MIN_SCALE
    while (
        scale * extent.width <= picture.size.width * SCALE_STEP
        and scale * extent.height <= picture.size.height * SCALE_STEP
    ):
        small = _shrunk(luma, 0.5 / scale)
        for box, template in zip(marks.boxes, halves, strict=False):
            if small.shape[0] >= template.shape[0] and small.shape[1] >= template.shape[1]:
                # Faint noise keeps flat areas, such as black bars, from dividing by zero.
                small[::2, ::2] += 1
                match = cv2.matchTemplate(small, template, cv2.TM_CCOEFF_NORMED)
                _, score, _, (x, y) = cv2.minMaxLoc(match)
                left, top = (2 * x - box.x) * scale, (2 * y - box.y) * scale
                guesses.append((score, Placement(x=left, y=top, scale_x=scale, scale_y=scale)))
        scale *= SCALE_STEP
    guesses.sort(key=lambda guess: -guess[0])
    return [placement for score, placement in guesses[:8] if score > MATCH]


def _shrunk(plane: Floats, factor: float) -> Floats:
    return np.asarray(cv2.resize(plane, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA))


def _refine(picture: Picture, marks: Marks, placement: Placement) -> tuple[float, Placement]:
    """Move and scale until the marks sit exactly. The quality is 0 if too few are clear."""
    centres = np.array([(b.x + b.width / 2, b.y + b.height / 2) for b in marks.boxes])
    for reach in (16, 8, 2, 2, 2):
        scores, shifts = _measure(picture, marks, placement, reach)
        if not (good := scores > MATCH).any():
            return 0.0, placement
        middle, shift = centres[good].mean(axis=0), shifts[good].mean(axis=0)
        arms = centres[good] - middle
        # The constant holds the scale still where the marks are too close together to tell it.
        growth = float((arms * (shifts[good] - shift)).sum() / ((arms**2).sum() + 100))
        move = shift - growth * middle
        placement = Placement(
            x=placement.x + placement.scale_x * move[0],
            y=placement.y + placement.scale_y * move[1],
            scale_x=placement.scale_x * (1 + growth),
            scale_y=placement.scale_y * (1 + growth),
        )
    clear = (scores > CLEAR) & (np.abs(shifts).max(axis=1) < 0.5)
    return float(scores[clear].sum() * marks.enough(clear)), placement


def _on_whole_pixels(placement: Placement, size: Size) -> Placement:
    """A window's edges lie between pixels, so rounding them removes what error is left."""
    right = placement.x + placement.scale_x * size.width
    bottom = placement.y + placement.scale_y * size.height
    return _fitting(size, Box.around(*map(round, (placement.x, placement.y, right, bottom))))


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
        gauges = [spec.box for spec in profile.gauges.values()] or [whole]
        marks = choose_marks(frames, gauges, [*profile.private, *filter(None, [profile.minimap])])
    return profile.with_gauges(
        {name: w.replace(picture=to_png(usual[w.box.slices])) for name, w in wheels.items()}
    ).replace(marks=[mark if mark.picture else mark_at(mark.box, usual) for mark in marks])
