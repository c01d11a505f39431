"""Keyed fingerprints of footage, which survive encoding again and resizing.

A frame is known by how the picture changes over the next half second. That leaves out the HUD and
the place, which different play shares, and keeps the motion, which it does not. Only 32 signs of
that change are kept, in a cipher, so no picture can be made from them.
"""

import hashlib
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from playshard.analysis.meters.picture import THUMBNAIL
from playshard.arrays import Pixels, Times
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.schemas.lineage import Fingerprints
from playshard.schemas.time import MILLISECOND

METHOD = 2
LEAD_MS = 500
# Less change than this, in grey levels, is too much like noise to identify anything.
MIN_MOTION = 2.0
# A pattern with under this share of the mean weight counts as absent, so noise does not flip it.
FAINT = 0.6
# A hash that comes again within this long says nothing new.
SAME_MOMENT_MS = 500
ROUNDS, BATCH = 4, 4096

# The 32 coarsest patterns of a thumbnail, from the cosine transform.
_WAVES = sorted(np.ndindex(8, 8), key=lambda wave: (sum(wave), wave))[1:33]
_ROWS, _COLUMNS = (np.pi * (np.arange(side) + 0.5) / side for side in THUMBNAIL[::-1])
PATTERNS = np.array(
    [np.outer(np.cos(v * _ROWS), np.cos(u * _COLUMNS)).ravel() for v, u in _WAVES], np.float32
)


def fingerprints_of(
    video_time: Times, thumbnails: Pixels, key: Pseudonyms | None, basis: str
) -> Fingerprints:
    """Return a keyed hash for each frame that has motion, from the frames' thumbnails.

    Without a `key` the hashes are plain, and must not be stored.
    """
    times = video_time // MILLISECOND
    later = np.searchsorted((times[1:] + times[:-1]) // 2, times + LEAD_MS)
    kept, signs = [], []
    for rows in np.array_split(np.arange(len(times)), len(times) // BATCH + 1):
        change = thumbnails[later[rows]].astype(np.float32) - thumbnails[rows]
        moving = np.abs(change).mean(axis=1) > MIN_MOTION
        kept.append(times[rows][moving])
        weights = change[moving] @ PATTERNS.T
        signs.append(
            np.packbits(weights > FAINT * np.abs(weights).mean(axis=1)[:, None]).view("<u4")
        )
    when, hashes = np.concatenate(kept), np.concatenate(signs)
    order = np.argsort(hashes, kind="stable")
    again = (np.diff(hashes[order]) == 0) & (np.diff(when[order]) < SAME_MOMENT_MS)
    new = np.sort(np.delete(order, np.flatnonzero(again) + 1))
    return Fingerprints(
        basis,
        int(times[0]),
        int(times[-1]),
        when[new].astype(np.uint32),
        _enciphered(hashes[new], key) if key else hashes[new],
    )


def _enciphered(hashes: NDArray[np.uint32], key: Pseudonyms) -> NDArray[np.uint32]:
    """Encipher hashes by a Feistel network, so that equal ones stay equal and others apart."""
    left, right = hashes >> 16, hashes & 0xFFFF
    for table in _tables(key):
        left, right = right, left ^ table[right]
    return np.asarray(left << 16 | right, np.uint32)


@lru_cache(1)
def _tables(key: Pseudonyms) -> NDArray[np.uint16]:
    stream = hashlib.shake_256(key.digest("fingerprints", "").encode()).digest(ROUNDS << 17)
    return np.frombuffer(stream, "<u2").reshape(ROUNDS, -1)
