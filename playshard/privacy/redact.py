"""Painting over names and faces, frame by frame, before any resizing."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from playshard.media.fill import fill_boxes
from playshard.media.picture import Picture
from playshard.privacy.names import NameFinder
from playshard.privacy.sightings import Lookout
from playshard.schemas.geometry import Box, Size
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Recording
from playshard.schemas.time import Nanos
from playshard.vision.faces import FaceFinder
from playshard.vision.networks import Planes

# Counts up whenever another version would paint differently, so that builds redo their clips.
METHOD = 6
# Frames wait for the ones after them, but never more of them than this many pixels.
WAITING_PIXELS = 160_000_000


class Redaction(StrEnum):
    """How names were kept out of a view."""

    SCAN = "scan"
    PROFILE = "profile"  # only a profile's private boxes were painted
    OFF = "off"
    NEEDLESS = "needless"  # an engine drew it


@dataclass(frozen=True)
class Rules:
    """What to paint in one view. Boxes are in its video's pixels."""

    scan: bool
    always: list[Box]
    keep: list[Box]
    players: list[str]

    @classmethod
    def of(cls, recording: Recording, view: int, recipe: Recipe) -> "Rules":
        redaction, hud = _redaction(recording, view, recipe), recording.views[view].hud
        always: list[Box] = []
        keep: list[Box] = []
        if hud:
            profile, cover = hud.profile, hud.placement.cover
            keep = [
                cover(box) for box in (*profile.keep, *(g.box for g in profile.gauges.values()))
            ]
            if recipe.hide_gauges:
                always += [cover(box.grown(2)) for box in profile.showing_actions]
            if redaction in (Redaction.SCAN, Redaction.PROFILE):
                always += [cover(box) for box in profile.private]
        players = [player.name for player in recording.players if player.name]
        return cls(redaction is Redaction.SCAN, always, keep, players)


def redaction_of(recording: Recording, recipe: Recipe) -> Redaction:
    """Of the view in which least is looked for."""
    methods = [_redaction(recording, view, recipe) for view in range(len(recording.views))]
    return Redaction.PROFILE if Redaction.PROFILE in methods else methods[0]


def _redaction(recording: Recording, view: int, recipe: Recipe) -> Redaction:
    if not recording.people:
        return Redaction.NEEDLESS
    if recipe.redact == "off":
        return Redaction.OFF
    trusted = recipe.redact == "profile" and recording.views[view].hud
    return Redaction.PROFILE if trusted else Redaction.SCAN


def redacted(
    frames: Iterable[tuple[Nanos, Picture]], rules: Rules, output: Size
) -> Iterator[tuple[Picture, list[Box]]]:
    """Each picture, painted in place, with its boxes. Times must rise.

    `output` is the size that the pictures will be given afterwards.
    """
    found = _scanned(frames, rules, output) if rules.scan else ((p, []) for _, p in frames)
    for picture, boxes in found:
        inside = (box.within(picture.size) for box in (*rules.always, *boxes))
        painted = [box for box in inside if box.area]
        if painted:
            fill_boxes(picture, painted)
        yield picture, painted


def _scanned(
    frames: Iterable[tuple[Nanos, Picture]], rules: Rules, output: Size
) -> Iterator[tuple[Picture, list[Box]]]:
    names, faces = NameFinder(rules.keep, rules.players), FaceFinder()
    lookout = Lookout(names, output)
    waiting: deque[tuple[Nanos, Picture]] = deque()

    def oldest() -> tuple[Picture, list[Box]]:
        time, picture = waiting.popleft()
        return picture, names.boxes_at(time) + faces.boxes_at(time)

    for time, picture in frames:
        planes, size = Planes.of(picture), picture.size
        lookout.look(time, planes)
        faces.add(time, planes)
        waiting.append((time, picture))
        while len(waiting) > 2 and (
            waiting[0][0] < time - names.LOOKAHEAD
            or len(waiting) * size.width * size.height > WAITING_PIXELS
        ):
            yield oldest()
    names.end()
    while waiting:
        yield oldest()
