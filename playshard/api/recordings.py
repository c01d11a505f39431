"""The functions that describe what is stored, print a recording's labels and set its tags."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from playshard.api.arguments import (
    Location,
    Locations,
    Names,
    OnMade,
    command,
    listed,
    names,
    one_path,
    paths,
)
from playshard.errors import PlayshardError, UsageError
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.keeping import Keep
from playshard.recordings.relabelling import Relabelling, relabel
from playshard.recordings.tagging import retag
from playshard.results import Result, collect
from playshard.review.info import describe, describe_found
from playshard.schemas.recording import Tags
from playshard.schemas.time import Nanos, nanos
from playshard.shards.align.labels import label_table

# More is a mistake of units. A log on another clock is moved by the offset of its import.
MAX_DELAY_SECONDS = 2

Pairs: TypeAlias = Mapping[str, str] | Names


@command
def info(path: Location, *, find: str | None = None) -> dict[str, Any]:
    """Return the facts of a recording, a folder of recordings or a dataset.

    With `find`, which is a clip's key or a recording's pseudonym, return the facts of that
    recording, which is sought below `path`.
    """
    return describe(one_path(path)) if find is None else describe_found(one_path(path), find)


@command
def labels(recording: Location, *, view: str = "p1") -> pa.Table:
    """Return a table with a row for each frame of a recording's view.

    Its columns are `frame`, `time`, each channel and each state value. What is unknown is null.
    """
    return label_table(RecordingFolder.open(one_path(recording)), view)


@command
def tag(
    recordings: Locations,
    *,
    game: str | None = None,
    map: str | None = None,
    player: str | None = None,
    delay: float | str | None = None,
    keep: str | Sequence[str] | None = None,
    no_people: bool | None = None,
    rename: Pairs = None,
    kinds: Pairs = None,
    view: str = "p1",
    on_made: OnMade = None,
) -> Result:
    """Set or correct the game, map, player or delay of recordings. `view` says whose.

    `delay` is the seconds from an input to the screen, or a text such as "47ms". `keep` is one
    or more stretches that no filter may leave out: "12.5-20" in seconds, "all", or "none" to undo.
    `no_people` says that no name or face is on screen, so that nothing is painted. False undoes it.
    `rename` and `kinds` give stored channels and state values other names and kinds.
    """
    given_delay = None if delay is None else _delay(delay)
    tags = Tags.given(game, map, player).replace(delay=given_delay, no_people=no_people)
    stretches = (part for given in listed(keep) for part in str(given).split(","))
    requests = [Keep.parse(stretch) for stretch in stretches]
    changes = Relabelling(_pairs("--rename", rename), _pairs("--kind", kinds))

    def outcomes() -> Iterator[Path | PlayshardError]:
        relabelled = list(relabel(paths(recordings), changes)) if changes.touched else []
        yield from relabelled
        if tags != Tags() or requests or not changes.touched:
            told = set(relabelled)
            tagged = retag(paths(recordings), tags, view, requests)
            yield from (outcome for outcome in tagged if outcome not in told)

    return collect(outcomes(), on_made)


def _pairs(option: str, given: Pairs) -> dict[str, str]:
    """Return a mapping that is given as one, or as texts such as "gas=throttle"."""
    if isinstance(given, Mapping):
        return dict(given)
    pairs = {}
    for text in names(given):
        name, _, value = text.partition("=")
        if not (name and value):
            remedy = "Write it as in --rename gas=throttle, or --kind steer=axis."
            raise UsageError(f"{option} {text}", "not a pair", remedy)
        pairs[name] = value
    return pairs


def _delay(given: float | str) -> Nanos:
    """Parse a delay that is given in seconds, or as a text such as "47ms", into nanoseconds."""
    found = re.fullmatch(r"([-+]?\d*\.?\d+(?:e-\d+)?) *(ms|s)?", str(given).strip().lower())
    seconds = float(found[1]) / (1000 if found[2] == "ms" else 1) if found else math.inf
    if abs(seconds) > MAX_DELAY_SECONDS:
        cause = f"not a delay of up to {MAX_DELAY_SECONDS} s either way"
        raise UsageError(f"--delay {given}", cause, "Give seconds, as in 0.047, or write 47ms.")
    return nanos(seconds)
