"""Keyed fingerprints of footage, which survive encoding again and resizing.

A frame is known by how the picture changes over the next half second. That leaves out the HUD and
all else that stands still. Only 32 signs of that change are kept, in a cipher, so no picture can be
made from them.
"""

import hashlib
import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from playshard.analysis.meters.picture import THUMBNAIL
from playshard.arrays import Doubles, Floats, Pixels, Times
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.schemas.lineage import Cipher, Fingerprints
from playshard.schemas.time import MILLISECOND

METHOD = 3
LEAD_MS = 500
# With less mean change than this, in grey levels, only figures move on a still background. The
# change of a pixel then counts only for what it has above this noise.
MIN_MOTION = 2.0
# A pattern with under this share of the mean weight counts as absent, so noise does not flip it.
FAINT = 0.6
# A hash that comes again within this long says nothing new.
SAME_MOMENT_MS = 500
ROUNDS, BATCH = 4, 4096
# The hashes of actions that are not known, and of controls that nobody touches.
UNKNOWN, AT_REST = 0, 1
# Controls are compared in so many steps for each unit, so that rounding in a log does not matter.
CONTROL_STEPS = 16

# The 32 coarsest patterns of a thumbnail, from the cosine transform.
_WAVES = sorted(np.ndindex(8, 8), key=lambda wave: (sum(wave), wave))[1:33]
_ROWS, _COLUMNS = (np.pi * (np.arange(side) + 0.5) / side for side in THUMBNAIL[::-1])
PATTERNS = np.array(
    [np.outer(np.cos(v * _ROWS), np.cos(u * _COLUMNS)).ravel() for v, u in _WAVES], np.float32
)
_IN_A_MIRROR = np.array([(-1) ** u for _, u in _WAVES], np.float32)


def fingerprints_of(
    video_time: Times,
    thumbnails: Pixels,
    key: Pseudonyms | None,
    basis: str,
    format_2: bool = False,
) -> Fingerprints:
    """Return a keyed hash for each frame that has motion, from the frames' thumbnails.

    Without a `key` the hashes are plain, and must not be stored. With `format_2`, the frames in
    which only figures move get no hash, as in that format.
    """
    times = video_time // MILLISECOND
    later = np.searchsorted((times[1:] + times[:-1]) // 2, times + LEAD_MS)
    kept, signs = [], []
    for rows in np.array_split(np.arange(len(times)), len(times) // BATCH + 1):
        change = thumbnails[later[rows]].astype(np.float32) - thumbnails[rows]
        is_quiet = np.abs(change).mean(axis=1) <= MIN_MOTION
        change[is_quiet] -= change[is_quiet].clip(-MIN_MOTION, MIN_MOTION)
        moving = ~is_quiet if format_2 else np.abs(change).max(axis=1) > MIN_MOTION
        kept.append(times[rows][moving])
        weights = change[moving] @ PATTERNS.T
        signs.append([_signs(weights), _signs(weights * _IN_A_MIRROR)])
    when, (hashes, mirrored) = np.concatenate(kept), np.hstack(signs)
    order = np.argsort(hashes, kind="stable")
    again = (np.diff(hashes[order]) == 0) & (np.diff(when[order]) < SAME_MOMENT_MS)
    new = np.sort(np.delete(order, np.flatnonzero(again) + 1))
    hashes, mirrored = hashes[new], mirrored[new]
    if key:
        hashes, mirrored = _enciphered(hashes, key), _enciphered(mirrored, key)
    return Fingerprints(
        basis, int(times[0]), int(times[-1]), when[new].astype(np.uint32), hashes, mirrored
    )


def action_hashes(controls: Sequence[Doubles], frames: int) -> NDArray[np.uint8]:
    """Return a byte for each frame that stands for the positions of all these controls."""
    mixed, is_known = np.zeros(frames, np.int64), np.zeros(frames, bool)
    for place, values in enumerate(controls):
        scaled = np.nan_to_num(values) * CONTROL_STEPS
        steps = (np.rint(scaled) + np.sign(scaled)).astype(np.int64)  # Only 0 is rest.
        mixed += steps * zlib.crc32(str(place).encode())
        is_known |= ~np.isnan(values)
    hashes = np.where(mixed, mixed % 251 + AT_REST + 1, AT_REST)
    return np.where(is_known, hashes, UNKNOWN).astype(np.uint8)


def cipher_of(key: Pseudonyms) -> Cipher:
    """Return the stream cipher in which a dataset stores the details of its footage."""

    def cipher(name: str, data: bytes) -> bytes:
        stream = hashlib.shake_256(key.digest("details", name).encode()).digest(len(data))
        return bytes((np.frombuffer(data, np.uint8) ^ np.frombuffer(stream, np.uint8)).data)

    return cipher


def _signs(weights: Floats) -> NDArray[np.uint32]:
    return np.packbits(weights > FAINT * np.abs(weights).mean(axis=1)[:, None]).view("<u4")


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
