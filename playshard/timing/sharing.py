"""Recordings of one game and rig have one delay, so those that show it help those that do not."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from playshard.analysis.storage import Scans
from playshard.arrays import Doubles
from playshard.schemas.recording import seat
from playshard.schemas.time import Nanos
from playshard.timing.search import DELAYS, SUPPORT, Fit, WeakEvidence


def store_scores(folder: Path, player: int, scores: Doubles) -> None:
    """Keep how well each delay fitted a player whose own delay is not clear."""
    Scans(folder).write(_file_name(player), pa.table({"score": scores}))


def stored_scores(folder: Path, player: int) -> Doubles | None:
    table = Scans(folder).read(_file_name(player))
    return table["score"].to_numpy() if table else None


def _file_name(player: int) -> str:
    return f"{seat(player)}.delay-1.parquet"


def shared_delays(
    measured: Sequence[Nanos], unclear: Sequence[Doubles], period: Nanos
) -> list[Nanos | None]:
    """A delay for each of the `unclear`, which are given by their scores."""
    if not measured:
        try:
            delay = Fit(np.sum(unclear, axis=0)).delay(period, sharp=True)
        except WeakEvidence:
            return [None] * len(unclear)
        # One recording that was refused for a reason must not carry the sum.
        peak = np.abs(DELAYS - delay).argmin()
        votes = np.array([scores[peak] for scores in unclear])
        return [delay if votes.max() < 0.6 * votes.sum() else None] * len(unclear)
    low, middle, high = np.quantile(measured, [0.1, 0.5, 0.9], method="nearest").tolist()
    if high - low > period:
        return [None] * len(unclear)
    near = np.abs(DELAYS - middle) <= period / 4
    # With too few inputs to tell, all scores are 0.
    return [
        middle if not s.any() or s[near].max() > np.quantile(s, SUPPORT) * 0.99 else None
        for s in unclear
    ]
