"""Say by which rule a stretch was left out, and what would bring it back."""

from playshard.curate.filters.actions import Idle, Unsure
from playshard.curate.filters.names import OPTIONAL
from playshard.curate.filters.not_playing import NotPlaying
from playshard.curate.filters.picture import Black, Dropped, Frozen, Loading
from playshard.progress import counted
from playshard.review.as_built import CutRecording
from playshard.review.report.tallies import MEANINGS
from playshard.review.shell import command_line
from playshard.schemas.reasons import Reason
from playshard.schemas.recipe import Recipe
from playshard.schemas.time import SECOND

# These filters take a picture either because nobody plays, or because it ignores the controls.
STILL = (Black.reason, Loading.reason, Frozen.reason)


def rules_of(recipe: Recipe) -> dict[str, str]:
    """Return the rule behind each reason, with this recipe's limit and what turns it off."""
    limits = recipe.filters
    rules = MEANINGS | {
        Black.reason: f"Nothing moves, and nothing is brighter than {limits.black_below:.0%} "
        "(black_below).",
        Loading.reason: "The screen is mostly one shade, and at most a spinner moves, for "
        f"{limits.loading_seconds:g} s or more (loading_seconds).",
        Frozen.reason: f"Nothing moves for {limits.frozen_seconds:g} s or more (frozen_seconds).",
        Dropped.reason: f"More than {limits.max_dropped:.0%} of the frames nearby have no new "
        "picture (max_dropped).",
        Unsure.reason: "The confidence of the least sure channel stays below "
        f"{limits.min_confidence:g} (min_confidence).",
        Idle.reason: f"No control has been touched for {limits.idle_seconds:g} s (idle_seconds).",
        Reason.SHORT: f"A clip needs {counted(recipe.shortest_clip, 'frame')} in a row "
        "(shortest_clip).",
    }
    for reason in rules.keys() & OPTIONAL:
        rules[reason] += f" A build with --no-filter {reason.replace(' ', '-')} turns this off."
    return rules


def evidence(cut: CutRecording, steps: slice, reason: str) -> str | None:
    """Say which case of its rule a left-out stretch is, or return None if none stands out."""
    if reason in STILL:
        if not (used := int((~cut.steps.resting[steps]).sum())):
            return "No control is touched."
        return f"The picture ignores a control that is in use on {counted(used, 'frame')}."
    # Each of the two signs adds a half to this score.
    if reason == NotPlaying.reason and cut.scores[NotPlaying.score_name][steps].max() == 1:
        return "It has both a panel of text and no HUD."
    return None


def keep_command(cut: CutRecording, steps: slice, reason: str) -> str | None:
    """Return the command that keeps a stretch, or None if no command overrides its reason."""
    if reason not in (*OPTIONAL, Reason.SCREEN) or reason == Reason.SHORT:
        return None
    times = cut.steps.time[steps] / SECOND
    stretch = f"{times[0]:.3f}-{times[-1] + 0.5 / cut.steps.fps:.3f}"
    return command_line(["playshard", "tag", cut.folder.path, "--keep", stretch])
