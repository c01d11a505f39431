"""Which recordings a recipe asks for. Only descriptions are read."""

import logging
from collections.abc import Sequence

from playshard.errors import UsageError
from playshard.recordings.entry import Entry
from playshard.schemas.reasons import Reason
from playshard.schemas.recipe import Recipe

logger = logging.getLogger(__name__)


def check_recipe(entries: Sequence[Entry], recipe: Recipe) -> None:
    """Refuse a recipe that names a map, game, channel or state value which no recording has."""
    maps = {entry.map for entry in entries}
    _check_names("--map", "map", recipe.maps, maps)
    _check_names("--exclude-map", "map", recipe.exclude_maps, maps)
    _check_names("--game", "game", recipe.games, {entry.game for entry in entries})
    forms = {id(entry.form): entry.form for entry in entries}.values()
    _check_names("rename", "game", list(recipe.rename), {entry.game for entry in entries})
    games = {(id(entry.form), entry.game): entry for entry in entries}.values()
    for game, names in recipe.rename.items():
        own = {c.name for e in games if (e.game or "").casefold() == game for c in e.form.channels}
        if lacking := sorted(names.keys() - own):
            remedy = f"It has: {', '.join(sorted(own)) or 'none'}."
            raise UsageError(f"rename {lacking[0]}", f"{game} has no such channel", remedy)
    channels = {c.name for entry in games for c in recipe.renamed(entry.game, entry.form.channels)}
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


def needs_actions(entries: Sequence[Entry], recipe: Recipe, has_actions: bool | None) -> bool:
    """Tell whether recordings without actions are left out, as they are if any has some.

    `has_actions` says whether the dataset that is there already has any, and is None without one.
    """
    labelled = next((entry for entry in entries if not unwanted(entry, recipe, True)), None)
    if labelled and has_actions is False:
        cause = "it has actions, and the dataset is one of video without any"
        remedy = "Build into another folder, or pass --replace to keep only what has actions."
        raise UsageError(labelled.path, cause, remedy)
    return bool(labelled or has_actions or recipe.channels)


def unwanted(recording: Entry, recipe: Recipe, with_actions: bool) -> Reason | None:
    """Return why the recipe leaves this recording out, or None if it takes it."""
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
    if not recording.frames or (with_actions and not recording.form.channels):
        return Reason.NO_ACTIONS
    own = recipe.renamed(recording.game, recording.form.channels)
    has = [name in {c.name for c in own} for name in recipe.channels]
    if has and not (any(has) if recipe.union else all(has)):
        return Reason.MISSING_CHANNELS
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
