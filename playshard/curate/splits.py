"""Train, val and test by a stable hash, so that new data moves nothing."""

from playshard.curate.privacy.pseudonyms import DIGITS, Pseudonyms
from playshard.recordings.entry import Entry
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Recording


def split_of(recording: Recording | Entry, recipe: Recipe, pseudonyms: Pseudonyms) -> str | None:
    """None for a match between players of different splits, which belongs in neither."""
    if recipe.split_by == "player":
        groups = pseudonyms.players(recording)
    elif recipe.split_by == "map":
        groups = [(recording.map or "").casefold()]
    else:
        # The same views joined in another order are the same match.
        groups = [min(recording.joined or [recording.id])]
    train, val, test = recipe.split
    draws = (int(pseudonyms.digest("split", group), 16) / 16**DIGITS for group in groups)
    # Test and val lie at the two ends, so that growing one of them leaves the other alone.
    names = {
        "test" if share < test else "val" if share >= test + train else "train"
        for share in (draw * (train + val + test) for draw in draws)
    }
    return names.pop() if len(names) == 1 else None
