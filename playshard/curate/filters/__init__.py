"""Filters: each gives every step a score, and names the steps to leave out."""

from playshard.curate.filters import actions, not_playing, picture
from playshard.curate.filters.interface import Filter

# The filters that ship. They claim a frame in this order, those of pictures first.
FILTERS: tuple[Filter, ...] = (
    picture.Black(),
    picture.Loading(),
    picture.Frozen(),
    picture.Dropped(),
    not_playing.NotPlaying(),
    actions.Unsure(),
    actions.Idle(),
)
