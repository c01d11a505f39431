"""Why a frame is left out of a dataset. Each filter has a reason of its own besides."""

from dataclasses import dataclass
from enum import StrEnum

from playshard.schemas.time import Nanos


class Reason(StrEnum):
    # Whole recordings
    FORGOTTEN = "forgotten player"
    OTHER_GAME = "other game"
    OTHER_MAP = "other map"
    OTHER_VIEWS = "other number of views"
    NO_ACTIONS = "no actions"
    MISSING_CHANNELS = "missing channels"
    TWO_SPLITS = "players of two splits"
    JOINED = "part of another recording"
    STALE = "synced from older labels"
    FAILED = "failed"
    # Single frames
    RESAMPLED = "resampled"
    REPEATED = "repeated pictures"
    TYPING = "typing"
    MAP_FULL = "hours per map"
    COPY = "duplicate"
    LOST = "lost capture"
    LAST = "no next frame"
    UNKNOWN = "unknown actions"
    SHORT = "too short"


@dataclass(frozen=True)
class Drop:
    """A stretch of a recording that is left out for what other recordings hold."""

    reason: Reason
    first: Nanos
    last: Nanos
