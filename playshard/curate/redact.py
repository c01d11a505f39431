"""What is painted over before a frame is resized."""

from playshard.errors import PlayshardError
from playshard.schemas.geometry import Box
from playshard.schemas.recipe import Recipe
from playshard.schemas.store import RecordingFolder


def boxes_to_paint(folder: RecordingFolder, view: int, recipe: Recipe) -> list[Box]:
    """In the view's own pixels."""
    hud = folder.recording.views[view].hud
    boxes = (
        [spec.box.grown(2) for spec in hud.profile.channels.values()]
        if hud and recipe.hide_gauges
        else []
    )
    if recipe.redact != "off" and folder.recording.people:
        if hud is None:
            cause = "it is footage of people, and no profile says where their names are"
            remedy = "Extract it with a profile, or pass --redact off to keep any names on screen."
            raise PlayshardError(folder.path, cause, remedy)
        boxes += hud.profile.private
    return [hud.placement.cover(box) for box in boxes] if hud else []
