"""How well a reader can shuffle within its memory, and without fetching clips twice."""

from dataclasses import replace
from math import ceil, prod

from playshard.media.clips import frame_shape
from playshard.shards.loader import downloads
from playshard.shards.loader.epoch import Samples
from playshard.shards.loader.index import bytes_in
from playshard.shards.loader.order import Mixing
from playshard.shards.loader.windows import Window

# The frames that a block's last windows share with the next block are decoded twice. Blocks are
# this many times longer than that overlap, as long as the memory still holds FEWEST_LANES.
BLOCK_OVERLAPS = 2
FEWEST_LANES = 4

# More than one reader puts into a batch, so further lanes would mix nothing better.
MOST_LANES = 256

# The share of a dataset at a URL that is fetched again, for windows that reach out of a chain.
FETCHED_TWICE = 1 / 32


def mixing_of(source: Samples, memory: int, readers: int) -> Mixing:
    """For one of this many readers, which may hold `memory` bytes of what it has decoded."""
    windows, index, mixing = source.windows, source.windows.index, Mixing()
    if windows.window.offsets and not source.page:
        clip_frames = index.dataset.manifest.recipe.clip_frames
        mixing = _within(memory // _frame_bytes(source), windows.window, clip_frames)
    if not index.dataset.remote:
        return mixing
    size = bytes_in(index.tables(source.parts.frames))
    is_large = size > downloads.BATCH_BYTES
    chain = ceil(windows.overhang() / mixing.block_clips / FETCHED_TWICE)
    # A clip's successor may lie anywhere in the shards, so chains and groups exclude each other.
    if chain > 1 and (is_large or readers > 1):
        return replace(mixing, chain=chain)
    if is_large:
        in_round = mixing.lanes * mixing.block_clips * size / len(index)
        return replace(mixing, batch=int(downloads.BATCH_BYTES / in_round))
    return mixing


def _within(frames: int, window: Window, clip_frames: int) -> Mixing:
    """The best mixing for a reader that may hold this many decoded frames."""
    wished = ceil(BLOCK_OVERLAPS * (window.span - window.stride) / clip_frames)
    clips = max(1, min(wished, (frames // FEWEST_LANES - window.span) // clip_frames))
    return Mixing(clips, max(1, min(frames // (clips * clip_frames + window.span), MOST_LANES)))


def _frame_bytes(source: Samples) -> int:
    """What a reader holds for each decoded frame, apart from its labels."""
    parts, index = source.parts, source.windows.index
    manifest = index.dataset.manifest
    pictures = manifest.views * prod(frame_shape(manifest.size, parts.yuv))
    masks = manifest.views * prod(manifest.size) if parts.masks else 0
    extras = bytes_in(index.extras.values()) // int(index.starts[-1])
    return max((pictures if parts.frames else masks) + extras, 1)
