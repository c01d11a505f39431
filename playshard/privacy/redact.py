"""How a recipe and a profile say that a view is to be painted, before any frame is looked at."""

from dataclasses import dataclass
from enum import StrEnum

from playshard.schemas.geometry import Box
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Recording


class Redaction(StrEnum):
    """How names were kept out of a view."""

    SCAN = "scan"
    PROFILE = "profile"  # only a profile's private boxes were painted
    OFF = "off"
    NEEDLESS = "needless"  # an engine drew it


@dataclass(frozen=True)
class PaintRules:
    """What to paint in one view. Boxes are in its video's pixels."""

    scan: bool  # whether names and faces are searched for
    always: list[Box]
    keep: list[Box]  # text in these is the game's own
    players: list[str]  # their names, which are painted even if they are numbers

    @classmethod
    def of(cls, recording: Recording, view: int, recipe: Recipe) -> "PaintRules":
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
    """Return how names are kept out of a recording, going by its least searched view."""
    methods = [_redaction(recording, view, recipe) for view in range(len(recording.views))]
    return Redaction.PROFILE if Redaction.PROFILE in methods else methods[0]


def _redaction(recording: Recording, view: int, recipe: Recipe) -> Redaction:
    if not recording.people:
        return Redaction.NEEDLESS
    if recipe.redact == "off":
        return Redaction.OFF
    trusted = recipe.redact == "profile" and recording.views[view].hud
    return Redaction.PROFILE if trusted else Redaction.SCAN
