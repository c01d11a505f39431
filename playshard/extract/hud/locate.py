"""Finding a profile's HUD in a video of another size, with black bars, or in a window."""

from collections.abc import Iterator
from functools import reduce
from itertools import combinations, islice

import numpy as np

from playshard.errors import PlayshardError
from playshard.extract.hud.colours import to_png
from playshard.extract.hud.marks import Marks, Overlay, choose_marks, mark_at
from playshard.extract.hud.placing import fitting, search, settled, sits_exactly, whole_luma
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
