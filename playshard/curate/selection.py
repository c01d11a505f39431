"""Which recordings a recipe asks for. Only descriptions are read."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from playshard.curate.privacy.pseudonyms import Pseudonyms
from playshard.curate.reasons import Reason
from playshard.curate.splits import split_of
from playshard.errors import UsageError
from playshard.recordings.entry import Entry
from playshard.schemas.recipe import Recipe

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    chosen: list[Entry]
    rejected: list[tuple[Entry, Reason]]

    @property
    def left_out(self) -> Counter[str]:
        frames: Counter[str] = Counter()
        for entry, reason in self.rejected:
            frames[reason.value] += entry.frames
        return frames


def select(
    entries: Sequence[Entry],
    recipe: Recipe,
    pseudonyms: Pseudonyms,
    forgotten: Collection[str],
) -> Selection:
    maps = {entry.map for entry in entries}
    _check_names("--map", "map", recipe.maps, maps)
    _check_names("--exclude-map", "map", recipe.exclude_maps, maps)
    _check_names("--game", "game", recipe.games, {entry.game for entry in entries})
    forms = {id(entry.form): entry.form for entry in entries}.values()
    channels = {channel.name for form in forms for channel in form.channels}
    state = {name for form in forms for name in (*form.state, *form.private_state)}
    for option, asked, known in (
        ("--channels", recipe.channels, channels),
        ("--state", recipe.state, state),
    ):
        if unknown := [name for name in asked if name not in known]:
            remedy = f"They have: {', '.join(sorted(known)) or 'none'}."
            raise UsageError(f"{option} {unknown[0]}", "no recording has this", remedy)
    if private := sorted(
        {name for form in forms for name in form.private_state} - set(recipe.state)
    ):
        logger.info(
            f"Imported columns that stay out unless --state names them: {', '.join(private)}"
        )

    reasons = [_unwanted(entry, recipe, pseudonyms, forgotten) for entry in entries]
    _follow_parts(entries, reasons)
    wanted = [entry for entry, reason in zip(entries, reasons, strict=True) if not reason]
    joined = {part for entry in wanted for part in entry.joined}
    selection, seen = Selection([], []), set()
    for entry, reason in zip(entries, reasons, strict=True):
        if not reason and entry.id in joined:
            reason = Reason.JOINED
        elif not reason and entry.id in seen:
            reason = Reason.COPY
        if reason:
            selection.rejected.append((entry, reason))
        else:
            selection.chosen.append(entry)
            seen.add(entry.id)
    return selection


def _follow_parts(entries: Sequence[Entry], reasons: list[Reason | None]) -> None:
    """A recording is no more wanted than what it was made from."""
    forgotten = {e.id for e, why in zip(entries, reasons, strict=True) if why is Reason.FORGOTTEN}
    successors = {old: e.id for e in entries if e.form.views == 1 for old in e.joined}
    present = {entry.id for entry in entries} if successors else set()
    for index, entry in enumerate(entries):
        parts = entry.joined[: entry.form.players]
        if forgotten.intersection(entry.joined):
            reasons[index] = Reason.FORGOTTEN
        elif entry.form.views > 1 and any(p in successors and p not in present for p in parts):
            reasons[index] = reasons[index] or Reason.STALE


def _unwanted(
    recording: Entry, recipe: Recipe, pseudonyms: Pseudonyms, forgotten: Collection[str]
) -> Reason | None:
    if forgotten and any(
        pseudonyms.tombstone(p) in forgotten for p in pseudonyms.players(recording)
    ):
        return Reason.FORGOTTEN
    if recipe.games and (recording.game or "").casefold() not in recipe.games:
        return Reason.OTHER_GAME
    # An unknown map is none that was asked for, and may be one that was excluded.
    name = (recording.map or "").casefold()
    if (recipe.maps and name not in recipe.maps) or (
        recipe.exclude_maps and name in ("", *recipe.exclude_maps)
    ):
        return Reason.OTHER_MAP
    if recipe.views and recording.form.views != recipe.views:
        return Reason.OTHER_VIEWS
    if not (recording.form.channels and recording.frames):
        return Reason.NO_ACTIONS
    if recipe.channels and not set(recipe.channels) <= {c.name for c in recording.form.channels}:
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
