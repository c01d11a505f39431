"""Why a frame is left out of a dataset."""

from enum import StrEnum


class Reason(StrEnum):
    # Whole recordings
    OTHER_MAP = "other map"
    OTHER_VIEWS = "other number of views"
    NO_ACTIONS = "no actions"
    MISSING_CHANNELS = "missing channels"
    JOINED = "part of another recording"
    COPY = "copy"
    FAILED = "failed"
    # Single frames
    RESAMPLED = "resampled"
    LOST = "lost capture"
    UNKNOWN = "unknown actions"
    LAST = "no next frame"
    SHORT = "too short"
