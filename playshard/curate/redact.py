"""What is painted over before a frame is resized."""

from playshard.errors import PlayshardError
from playshard.schemas.geometry import Box
from playshard.schemas.recipe import Recipe
from playshard.schemas.store import RecordingFolder


def boxes_to_paint(folder: RecordingFolder, view: int, recipe: Recipe) -> list[Box]:
    """In the view's own pixels."""
    if recipe.redact == "off" or not folder.recording.people:
        return []
    hud = folder.recording.views[view].hud
    if hud is None:
        cause = "it is footage of people, and no profile says where their names are"
        remedy = "Extract it with a profile, or pass --redact off to keep any names on screen."
        raise PlayshardError(folder.path, cause, remedy)
    return [hud.placement.cover(box) for box in hud.profile.private]
