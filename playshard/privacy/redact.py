"""How a recipe and a profile say that a view is to be painted, before any frame is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from playshard.errors import PlayshardError
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.geometry import Box, Placement
from playshard.schemas.profile import Profile
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Recording, View


class Redaction(StrEnum):
    """How names were kept out of a view."""

    SCAN = "scan"
    PROFILE = "profile"  # only a profile's private boxes were painted
    OFF = "off"
    NEEDLESS = "needless"  # an engine drew it, or the user has said that it shows no people


@dataclass(frozen=True)
class Spared:
    """The text that is known to be the game's own: all in some boxes, and some phrases anywhere."""

    boxes: Sequence[Box] = ()
    words: tuple[str, ...] = ()

    def moved(self, right: int, down: int) -> "Spared":
        return Spared([box.moved(right, down) for box in self.boxes], self.words)


@dataclass(frozen=True)
class PaintRules:
    """What to paint in one view. Boxes are in its video's pixels."""

    scan: bool  # whether names and faces are searched for
    always: list[Box]
    spared: Spared
    spared_unseen: Spared  # on screens that the profile lacks, where its boxes may hold a name
    players: list[str]  # their names, which are painted even if they are numbers

    @classmethod
    def of(
        cls, folder: RecordingFolder, index: int, recipe: Recipe, profile: Profile | None = None
    ) -> "PaintRules":
        """Combine the recipe, the view's own HUD and the build's profile of its game."""
        recording, view = folder.recording, folder.recording.views[index]
        redaction = _redaction(recording, index, recipe, profile)
        paints = redaction in (Redaction.SCAN, Redaction.PROFILE)
        always = list(view.overlays)
        of_hud: list[Box] = []
        if view.hud:
            own, cover = view.hud.profile, view.hud.placement.cover
            of_hud = [cover(box) for box in (*own.keep, *(g.box for g in own.gauges.values()))]
            if recipe.hide_gauges:
                always += [cover(box.grown(2)) for box in own.showing_actions]
            if paints:
                always += [cover(box) for box in own.private]
        spared = Spared(of_hud)
        if view.no_people:
            spared = Spared([Box(0, 0, *view.size)])
        elif profile and paints:
            private, keep = _boxes_in(view, profile, folder.path)
            always += [box for box in private if box not in always]
            spared = Spared(of_hud + keep, profile.words)
        players = [player.name for player in recording.players if player.name]
        return cls(
            redaction is Redaction.SCAN, always, spared, Spared(of_hud, spared.words), players
        )


def _boxes_in(view: View, profile: Profile, subject: object) -> tuple[list[Box], list[Box]]:
    """Return a profile's private boxes and its boxes to keep, in the pixels of a view."""
    if not (game := view.game_of_shape(profile.size)):
        if profile.private:
            cause = f"its {view.size} picture is not shaped as its profile's {profile.size}"
            remedy = "The private boxes cannot be placed. Build it with a profile of its own."
            raise PlayshardError(subject, cause, remedy)
        return [], []
    cover = Placement.scaling(profile.size, game.size).replace(x=game.x, y=game.y).cover
    return list(map(cover, profile.private)), list(map(cover, profile.keep))


def redaction_of(recording: Recording, recipe: Recipe, profile: Profile | None = None) -> Redaction:
    """Return how names are kept out of a recording, going by its least searched view."""
    methods = {_redaction(recording, v, recipe, profile) for v in range(len(recording.views))}
    ranked = Redaction.OFF, Redaction.PROFILE, Redaction.SCAN, Redaction.NEEDLESS
    return min(methods, key=ranked.index)


def _redaction(
    recording: Recording, view: int, recipe: Recipe, profile: Profile | None
) -> Redaction:
    if not recording.people or recording.views[view].no_people:
        return Redaction.NEEDLESS
    if recipe.redact == "off":
        return Redaction.OFF
    has_boxes = recording.views[view].hud or (profile and profile.private)
    return Redaction.PROFILE if recipe.redact == "profile" and has_boxes else Redaction.SCAN
