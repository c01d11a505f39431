"""Total a `Summary` into the page's tables: hours, left-out frames, paint and histograms."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from playshard.arrays import Floats
from playshard.curate.filters import FILTERS
from playshard.privacy.redact import Redaction
from playshard.review.excerpt import Excerpt
from playshard.review.page_data import data_url
from playshard.review.report.summary import GROUPS, Summary
from playshard.schemas.channels import Kind
from playshard.schemas.reasons import Reason

# Only a procedural game has more maps. The longest and the thinnest are still listed.
MAX_ROWS = 5000
# The title names this many games and maps.
NAMED = 3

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
    Reason.REPLACED: "Another recording of this video has newer or better labels.",
    Reason.TWO_LOGS: "Nothing says which of them is right.",
    Reason.FAILED: "The recording could not be read.",
    Reason.RESAMPLED: "Between the frames that the rate keeps.",
    Reason.REPEATED: "The game had drawn nothing new.",
    Reason.TYPING: "The keys spell text.",
    Reason.SCREEN: "The game's profile leaves this screen out. playshard study changes that.",
    Reason.MAP_FULL: "The map already has its hours.",
    Reason.COPY: "The same footage is in another recording.",
    Reason.LOST: "A view has no frame for this moment.",
    Reason.LAST: "No frame follows to show the action.",
    Reason.UNKNOWN: "What the player did is not known.",
    Reason.SHORT: "Too few frames in a row for a clip.",
    Reason.NO_FULL_CLIP: "The recipe asks for an exact length, and these frames fill no clip.",
    **{shipped.reason: shipped.__doc__ or "" for shipped in FILTERS},
}

METHODS: dict[str, str] = {
    Redaction.SCAN: "Text found by a scan",
    Redaction.PROFILE: "As the game's profile says",
    Redaction.OFF: "Not painted: names may show",
    Redaction.NEEDLESS: "Nothing to paint: it shows no people",
}

# Odd, so that an axis at rest is in the middle of a bar.
BINS = 21
# A mouse's rare flicks would squeeze all else into one bar; those beyond go into the outer bars.
DELTA_QUANTILE = 0.99


def subject(summary: Summary) -> str:
    """Name the games and maps that were played, for the page's title."""
    phrases = []
    for column in ("game", "map"):
        names = sorted(summary.contents[column].drop_null().unique().to_pylist())
        phrases.append(", ".join(names) if len(names) <= NAMED else f"{len(names):,} {column}s")
    return " on ".join(filter(None, phrases))


def hours(summary: Summary) -> dict[str, list[tuple[str, float]]]:
    """Return the seconds of play by game, map, source, labels and split, longest first."""
    present = [group for group in GROUPS if group in summary.contents.column_names]
    return {group: _seconds_by(summary.contents, group) for group in present}


def left_out(summary: Summary) -> list[dict[str, Any]]:
    """Return a row for each reason to leave frames out, with its count and an example picture."""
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
    """Return the seconds of play by method of redaction, and the most painted clip."""
    methods, paint = _seconds_by(summary.contents, "redaction"), summary.painting
    return {
        "methods": [(METHODS.get(method, method), seconds) for method, seconds in methods],
        "off": Redaction.OFF in dict(methods),
        "complete": not paint or paint.complete,
        "most": paint
        and paint.name
        and {
            "name": paint.name,
            "picture": paint.jpeg and data_url(paint.jpeg),
            "boxes": paint.boxes,
            "share": paint.share,
            "meanShare": paint.mean_share,
        },
    }


def _seconds_by(contents: pa.Table, column: str) -> list[tuple[str, float]]:
    """Sum the seconds for each value of a column, longest first.

    Beyond `MAX_ROWS` rows, those in the middle are combined into one.
    """
    groups = contents.group_by(column, use_threads=False).aggregate([("seconds", "sum")])
    groups = groups.sort_by([("seconds_sum", "descending"), (column, "ascending")])
    rows = [(row[column] or "unknown", row["seconds_sum"]) for row in groups.to_pylist()]
    if len(rows) > MAX_ROWS:
        middle = slice(MAX_ROWS // 2, 1 - MAX_ROWS // 2)
        seconds = [own for _, own in rows[middle]]
        rows[middle] = [(f"{len(seconds):,} between these", sum(seconds))]
    return rows


def histograms(excerpts: Sequence[Excerpt]) -> list[dict[str, Any]]:
    """Return for each channel a histogram of its values, with their range and mean."""
    parts, rows = defaultdict(list), []
    for excerpt in excerpts:
        for channel in excerpt.channels:
            if len(values := excerpt.values_of(channel)):
                parts[channel].append(values)
    for channel, own in parts.items():
        values = np.concatenate(own)
        low, high = _range(channel.kind, values)
        bins = 2 if channel.kind.is_binary else BINS
        counts = np.histogram(values.clip(low, high), bins, (low, high))[0]
        spread = {"low": low, "high": high, "counts": counts.tolist(), "mean": float(values.mean())}
        rows.append(channel.model_dump(mode="json") | spread)
    return rows


def _range(kind: Kind, values: Floats) -> tuple[float, float]:
    """Return the lowest and highest value that a channel's histogram shows."""
    if not kind.is_movement:
        return kind.limits
    moved = np.abs(values[values != 0])
    reach = float(np.quantile(moved, DELTA_QUANTILE)) if len(moved) else 1.0
    return -reach, reach
