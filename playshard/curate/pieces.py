"""Finding pieces of withdrawn footage in other videos, if they are too short for fingerprints."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from playshard.arrays import Indices, Pixels
from playshard.curate.copy_search import FIRST_FEW, Copy
from playshard.curate.same_play import NOISE, OFFSET, distance, mirrored, rows_from, tolerance
from playshard.schemas.lineage import Details
from playshard.schemas.reasons import Reason
from playshard.schemas.span import Span
from playshard.schemas.time import MILLISECOND

# A piece is found by how its signature changes in this time, so it has to be longer.
STEP_MS = 100


def find_pieces(withdrawn: Mapping[int, Details], videos: Mapping[int, Details]) -> Iterator[Copy]:
    """Yield what may be pieces of the `withdrawn` videos in the others, all by number."""
    if not withdrawn:
        return
    parts = [(number, *_steps(one, one.signatures)) for number, one in withdrawn.items()]
    numbers = np.concatenate([np.full(len(rows), number) for number, rows, _ in parts])
    their_rows, hashes = (np.concatenate([part[place] for part in parts]) for place in (1, 2))
    pictures = np.concatenate([withdrawn[number].signatures[rows] for number, rows, _ in parts])
    order = np.argsort(hashes, kind="stable")
    hashes = hashes[order]
    for later, video in videos.items() if len(hashes) else ():
        for is_mirrored in (False, True):
            signatures = mirrored(video.signatures) if is_mirrored else video.signatures
            rows, own = _steps(video, signatures)
            places = np.searchsorted(hashes, own)[:, None] + np.arange(FIRST_FEW)
            places = places.clip(max=len(hashes) - 1)
            hit, nth = np.nonzero(hashes[places] == own[:, None])
            rows, theirs = rows[hit], order[places[hit, nth]]
            allowed = tolerance(signatures, rows) + OFFSET
            alike = distance(signatures[rows], pictures[theirs]) <= allowed
            seen = set()
            for row, their in zip(rows[alike].tolist(), theirs[alike].tolist(), strict=True):
                earlier, first = int(numbers[their]), int(video.times[row])
                shift = first - int(withdrawn[earlier].times[their_rows[their]])
                # One find in each second is enough, since it is followed to the piece's ends.
                place = earlier, first // 1000, round(shift / STEP_MS)
                if earlier != later and place not in seen:
                    seen.add(place)
                    span = Span.of_milliseconds(0, first, first + STEP_MS, Reason.COPY.value)
                    yield Copy(later, earlier, span, shift * MILLISECOND, is_mirrored)


def _steps(video: Details, signatures: Pixels) -> tuple[Indices, NDArray[np.uint32]]:
    """Return the rows from which the picture moves on, and a hash of how it does."""
    ahead = rows_from(video, video.times.astype(np.int64) + round(STEP_MS - video.interval / 2))
    ahead = ahead[ahead < len(signatures)]
    rows = np.flatnonzero(distance(signatures[ahead], signatures[: len(ahead)]) > 2 * NOISE)
    rises = (signatures[ahead[rows]] - signatures[rows]).view(np.int8) > 0
    return rows, np.asarray(rises @ (1 << np.arange(rises.shape[1])), np.uint32)
