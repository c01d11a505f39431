"""Train, val and test by a keyed hash of the match, so that new play moves nothing."""

from collections.abc import Sequence

from playshard.privacy.pseudonyms import DIGITS, Pseudonyms
from playshard.schemas.lineage import Trace
from playshard.schemas.recipe import Recipe


def split_of(trace: Trace, match: Sequence[Trace], recipe: Recipe, key: Pseudonyms) -> str | None:
    """None for a match between players of different splits, which belongs in neither.

    `match` is all the recordings of its footage: copies, corrections and other views.
    """
    if not trace.footage:  # It is known only by what a format 1 dataset says of it.
        return trace.split
    draws = [min(name for other in match for name in other.footage)]
    if recipe.split_by == "map":
        draws = [trace.map]
    elif recipe.split_by == "player":
        draws = [key.draw(player) for other in match for player in other.players] or draws
    train, val, test = recipe.split
    # Test and val lie at the two ends, so that growing one of them leaves the other alone.
    names = {
        "test" if share < test else "val" if share >= test + train else "train"
        for share in (int(draw, 16) / 16**DIGITS * (train + val + test) for draw in draws)
    }
    return names.pop() if len(names) == 1 else None
