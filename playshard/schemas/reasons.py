"""Why a frame is left out of a dataset. Each filter has a reason of its own besides."""

from enum import StrEnum


class Reason(StrEnum):
    # Whole recordings
    FORGOTTEN = "forgotten player"
    EXCLUDED = "excluded"
    OTHER_GAME = "other game"
    OTHER_MAP = "other map"
    OTHER_VIEWS = "other number of views"
    NO_ACTIONS = "no actions"
    MISSING_CHANNELS = "missing channels"
    TWO_SPLITS = "players of two splits"
    JOINED = "part of another recording"
    REPLACED = "other labels for the same video"
    TWO_LOGS = "two logs for one video"
    STALE = "synced from older labels"
    FAILED = "failed"
    # Single frames
    RESAMPLED = "resampled"
    REPEATED = "repeated pictures"
    TYPING = "typing"
    SCREEN = "unwanted screen"
    MAP_FULL = "hours per map"
    COPY = "duplicate"
    LOST = "lost capture"
    LAST = "no next frame"
    UNKNOWN = "unknown actions"
    SHORT = "too short"
    NO_FULL_CLIP = "not a full clip"
