"""The page's tables: hours of play, frames left out and how names were kept out."""

from typing import Any

import pyarrow as pa

from playshard.curate.filters import FILTERS
from playshard.curate.privacy.redact import Redaction
from playshard.curate.reasons import Reason
from playshard.report.stills import data_url
from playshard.report.summary import GROUPS, Summary

# Longer lists, such as a procedural game's maps, end in one row for the rest.
MAX_ROWS = 12

MEANINGS: dict[str, str] = {
    Reason.FORGOTTEN: "A player asked to be removed.",
    Reason.OTHER_GAME: "The recipe asks for other games.",
    Reason.OTHER_MAP: "The recipe asks for other maps.",
    Reason.OTHER_VIEWS: "The recipe asks for another number of views.",
    Reason.NO_ACTIONS: "The recording has no action log.",
    Reason.MISSING_CHANNELS: "The recording lacks a channel of the recipe.",
    Reason.TWO_SPLITS: "Its players belong to different splits.",
    Reason.JOINED: "These frames are already in a synced recording.",
    Reason.STALE: "One of its parts has been replaced. Give the build both.",
    Reason.EXCLUDED: "It was taken out with playshard exclude.",
    Reason.REPLACED: "A later log, or true inputs, came for this video.",
    Reason.TWO_LOGS: "Nothing says which of them is right.",
    Reason.FAILED: "The recording could not be read.",
    Reason.RESAMPLED: "Between the frames that the rate keeps.",
    Reason.REPEATED: "The game had drawn nothing new.",
    Reason.TYPING: "The keys spell text.",
    Reason.MAP_FULL: "The map already has its hours.",
    Reason.COPY: "The same footage is in another recording.",
    Reason.LOST: "A view has no frame for this moment.",
    Reason.LAST: "No frame follows to show the action.",
    Reason.UNKNOWN: "What the player did is not known.",
    Reason.SHORT: "Too few frames in a row for a clip.",
    **{shipped.reason: shipped.__doc__ or "" for shipped in FILTERS},
}

METHODS: dict[str, str] = {
    Redaction.SCAN: "Text found by a scan",
    Redaction.PROFILE: "As the game's profile says",
    Redaction.OFF: "Not painted: names may show",
    Redaction.NEEDLESS: "Nothing to paint: an engine drew it",
}


def hours(summary: Summary) -> dict[str, list[tuple[str, float]]]:
    present = [group for group in GROUPS if group in summary.contents.column_names]
    return {group: _seconds_by(summary.contents, group) for group in present}


def left_out(summary: Summary) -> list[dict[str, Any]]:
    return [
        {
            "reason": reason,
            "meaning": MEANINGS.get(reason, ""),
            "frames": frames,
            "picture": data_url(jpeg) if (jpeg := summary.examples.get(reason)) else None,
        }
        for reason, frames in sorted(summary.left_out.items(), key=lambda item: -item[1])
    ]


def painted(summary: Summary) -> dict[str, Any]:
    methods, most = _seconds_by(summary.contents, "redaction"), summary.painting
    return {
        "methods": [(METHODS.get(method, method), seconds) for method, seconds in methods],
        "off": Redaction.OFF in dict(methods),
        "most": most
        and {
            "name": most.name,
            "picture": data_url(most.jpeg),
            "share": most.share,
            "meanShare": most.mean_share,
        },
    }


def _seconds_by(contents: pa.Table, column: str) -> list[tuple[str, float]]:
    groups = contents.group_by(column, use_threads=False).aggregate([("seconds", "sum")])
    groups = groups.sort_by([("seconds_sum", "descending"), (column, "ascending")])
    shown = len(groups) if len(groups) <= MAX_ROWS else MAX_ROWS - 1
    rows = [(row[column] or "unknown", row["seconds_sum"]) for row in groups[:shown].to_pylist()]
    if rest := groups[shown:]:
        rows.append((f"{len(rest):,} others", float(rest["seconds_sum"].to_numpy().sum())))
    return rows
