"""Which recordings a recipe asks for. Only descriptions are read."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from playshard.curate.pseudonyms import Pseudonyms
from playshard.curate.reasons import Reason
from playshard.curate.splits import split_of
from playshard.errors import UsageError
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Recording
from playshard.schemas.store import RecordingFolder


@dataclass(frozen=True)
class Selection:
    chosen: list[RecordingFolder]
    rejected: list[tuple[RecordingFolder, Reason]]

    @property
    def left_out(self) -> Counter[str]:
        frames: Counter[str] = Counter()
        for folder, reason in self.rejected:
            frames[reason.value] += folder.recording.views[0].frames
        return frames


def select(
    folders: Sequence[RecordingFolder],
    recipe: Recipe,
    pseudonyms: Pseudonyms,
    forgotten: Collection[str],
) -> Selection:
    maps = {folder.recording.map for folder in folders}
    _check_names("--map", "map", recipe.maps, maps)
    _check_names("--exclude-map", "map", recipe.exclude_maps, maps)
    _check_names("--game", "game", recipe.games, {folder.recording.game for folder in folders})
    channels = {channel.name for folder in folders for channel in folder.recording.channels}
    if unknown := [name for name in recipe.channels if name not in channels]:
        remedy = f"They have: {', '.join(sorted(channels))}."
        raise UsageError(f"--channels {unknown[0]}", "no recording has this channel", remedy)

    reasons = [_unwanted(f.recording, recipe, pseudonyms, forgotten) for f in folders]
    wanted = [folder for folder, reason in zip(folders, reasons, strict=True) if not reason]
    joined = {part for folder in wanted for part in folder.recording.joined}
    selection, seen = Selection([], []), set()
    for folder, reason in zip(folders, reasons, strict=True):
        if not reason and folder.recording.id in joined:
            reason = Reason.JOINED
        elif not reason and folder.recording.id in seen:
            reason = Reason.COPY
        if reason:
            selection.rejected.append((folder, reason))
        else:
            selection.chosen.append(folder)
            seen.add(folder.recording.id)
    return selection


def _unwanted(
    recording: Recording, recipe: Recipe, pseudonyms: Pseudonyms, forgotten: Collection[str]
) -> Reason | None:
    if forgotten and any(player in forgotten for player in pseudonyms.players(recording)):
        return Reason.FORGOTTEN
    if recipe.games and (recording.game or "").casefold() not in recipe.games:
        return Reason.OTHER_GAME
    # An unknown map is none that was asked for, and may be one that was excluded.
    name = (recording.map or "").casefold()
    if (recipe.maps and name not in recipe.maps) or (
        recipe.exclude_maps and name in ("", *recipe.exclude_maps)
    ):
        return Reason.OTHER_MAP
    if recipe.views and len(recording.views) != recipe.views:
        return Reason.OTHER_VIEWS
    if not recording.channels or not all(view.frames for view in recording.views):
        return Reason.NO_ACTIONS
    if not set(recipe.channels) <= {channel.name for channel in recording.channels}:
        return Reason.MISSING_CHANNELS
    if any(recipe.split[1:]) and not split_of(recording, recipe, pseudonyms):
        return Reason.TWO_SPLITS
    return None


def _check_names(option: str, noun: str, asked: Sequence[str], present: set[str | None]) -> None:
    known = {name.casefold(): name for name in sorted(filter(None, present))}
    for name in asked:
        if name not in known:
            remedy = (
                f"The recordings' {noun}s are: {', '.join(known.values())}."
                if known
                else f"None has a {noun}; set it with playshard tag."
            )
            raise UsageError(f"{option} {name}", f"no recording has this {noun}", remedy)
