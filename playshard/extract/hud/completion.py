"""Completing a profile: it goes in with a video, and comes out with the pictures that it lacked."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations

import numpy as np

from playshard.arrays import Flags
from playshard.extract.hud.colours import to_png
from playshard.extract.hud.gauges import open_gauge
from playshard.extract.hud.marks import Marks, Overlay, choose_marks, mark_at
from playshard.extract.hud.outline import Outline, learn_outline, surroundings
from playshard.extract.hud.sampling import samples
from playshard.media.patches import cut
from playshard.media.reader import Video
from playshard.schemas.channels import Kind
from playshard.schemas.gauges import LEARNED_ROOM, AnyGauge, Bar, Dial, Lamp, Learned, Stick, Text
from playshard.schemas.geometry import Box, Placement
from playshard.schemas.profile import Profile

# Frames whose median gives the pictures that a profile leaves out.
USUAL_SAMPLES = 16
# The outline is learned from this many, so that most controls are seen both at rest and in use.
PRESENCE_SAMPLES = 40
# In fewer frames than this, scenery is as steady as an outline.
LEAST_SAMPLES = 16
# A state of a gauge counts if this many of the frames have it.
LEAST_STATE = 3
# A control this far from 0 is in use.
IN_USE = 0.3
# This share of the frames may read as in use by chance, as under a menu.
STRAY = 0.05


def complete_profile(video: Video, profile: Profile, placement: Placement) -> Profile:
    """Return the profile with any missing marks, outline and wheels taken from this video."""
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
        gauges = [changing_part(spec) for spec in profile.gauges.values()]
        avoid = [*profile.private, *filter(None, [profile.minimap])]
        marks = choose_marks(frames, gauges, avoid, _overlay(profile))
        profile = _with_presence(video, profile.replace(marks=marks), placement, avoid)
        marks = profile.marks or ()
    return profile.with_gauges(
        {name: w.replace(picture=to_png(usual[w.box.slices])) for name, w in wheels.items()}
    ).replace(marks=[mark if mark.picture else mark_at(mark.box, usual) for mark in marks])


def _with_presence(video: Video, profile: Profile, at: Placement, avoid: Sequence[Box]) -> Profile:
    """Settle what tells that the gauges are on screen, given marks that were only just chosen.

    That is their outline. Without one it is the marks, unless the gauges are seen in use while the
    marks are gone. Those marks are then another HUD's, and are dropped.
    """
    # Text changes its edges, and a wheel without a picture cannot be read yet.
    gauges = [
        open_gauge(spec)
        for spec in profile.channels.values()
        if isinstance(spec, Bar | Lamp | Stick | Learned)
        or (isinstance(spec, Dial) and (spec.colour or spec.picture))
    ]
    if not gauges:
        return profile
    marks, boxes = Marks(profile.marks or ()), [gauge.spec.box for gauge in gauges]
    around = surroundings(boxes, profile.size)
    wanted = {*around, *marks.boxes, *(gauge.box for gauge in gauges)}
    cuts = [{box: cut(p, box, at) for box in wanted} for p in samples(video, PRESENCE_SAMPLES)]
    patches = {box: np.stack([one[box] for one in cuts], axis=1) for box in wanted}
    values = np.array([gauge.read(patches[gauge.box]).value for gauge in gauges])
    readable = np.isfinite(values).mean(axis=0) > 0.5
    high, low = values > IN_USE, values < -IN_USE
    in_use = np.isfinite(values).all(axis=0) & (high | low).any(axis=0)
    if readable.sum() < LEAST_SAMPLES:
        return profile

    def holds(shown: Flags) -> bool:
        return bool((in_use & ~shown).sum() <= STRAY * in_use.sum())

    states = [readable & state for state in (*high, *low, *~(high | low))]
    texts = [spec.box for spec in profile.gauges.values() if isinstance(spec, Text)]
    pieces = learn_outline(
        {box: patches[box] for box in around},
        boxes,
        [*avoid, *texts],
        [readable, *(state for state in states if state.sum() >= LEAST_STATE)],
    )
    if pieces and holds(Outline(pieces).shown([patches[piece.box] for piece in pieces])):
        return profile.replace(outline=pieces)
    if marks.boxes and not holds(marks.look([patches[box][0] for box in marks.boxes])[0]):
        return profile.replace(marks=())
    return profile


def _overlay(profile: Profile) -> Overlay | None:
    """Return the overlay that the profile's learned gauges make up, or None.

    A single control makes none, since whatever covered it would take all marks with it.
    """
    learned = [spec for spec in profile.gauges.values() if isinstance(spec, Learned)]
    parts = [changing_part(spec) for spec in learned]
    if all(one.shared_area(other) for one, other in combinations(parts, 2)):
        return None
    # A button may be up in every frame that is looked at, so no mark reaches into one.
    roomy = [changing_part(spec) for spec in learned if spec.kind is not Kind.BUTTON]
    return Overlay(reduce(Box.joined, (spec.box for spec in learned)), roomy)


def changing_part(spec: AnyGauge) -> Box:
    """Return the part of a gauge's box that changes with its value.

    A learned gauge's box has room around its control, where a mark may lie.
    """
    has_room = isinstance(spec, Learned) and min(spec.box.size) > 2 * LEARNED_ROOM
    return spec.box.grown(-LEARNED_ROOM) if has_room else spec.box
