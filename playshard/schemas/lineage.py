"""What a dataset remembers of every recording that it was given. Every name in it is keyed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from playshard.schemas.reasons import Reason
from playshard.schemas.span import Span
from playshard.schemas.time import MILLISECOND, Nanos

SIGNATURE_BYTES = 24
WITHDRAWN = Reason.FORGOTTEN, Reason.EXCLUDED

# Enciphers bytes under a name, and deciphers what it has enciphered.
Cipher = Callable[[str, bytes], bytes]


@dataclass(frozen=True, slots=True)
class Trace:
    """A summary of one recording, from which its split and spans can be decided without it."""

    id: str
    recording: str | None  # its pseudonym, until it is forgotten
    footage: tuple[str, ...] = ()  # of each view; empty for what a format 1 dataset held
    starts: tuple[Nanos, ...] = ()  # where in its video each view begins, to the millisecond
    generations: tuple[int, ...] = ()  # of each view's labels
    labels: tuple[str, ...] = ()  # a digest of those
    parts: tuple[str, ...] = ()
    replaces: tuple[str, ...] = ()
    players: tuple[str, ...] = ()  # those who have a name
    named: bool = False  # it has such a player, or had one who is forgotten
    people: bool = True  # False where an engine drew it
    map: str = ""
    frames: int = 0
    seconds: float = 0.0
    read_off_hud: bool = False
    model_labelled: bool = False
    filtered: bool = False
    unwanted: str | None = None  # why the recipe does not take it
    forgotten: bool = False
    # What follows from all traces together.
    reason: str | None = None  # why it is left out whole
    split: str | None = None
    drops: tuple[Span, ...] = ()  # left out for what other recordings hold
    excluded: tuple[Span, ...] = ()  # no clip that touches one of these stays

    @property
    def withdrawn_spans(self) -> tuple[Span, ...]:
        """Where it shows footage that was forgotten or excluded."""
        return *self.excluded, *(span for span in self.drops if span.reason in WITHDRAWN)


@dataclass(frozen=True)
class Details:
    """What tells each frame of one view from other play in the same place."""

    times: NDArray[np.uint32]  # in milliseconds
    signatures: NDArray[np.uint8]  # [frames, SIGNATURE_BYTES], from `LikenessMeter`
    actions: NDArray[np.uint8]  # a hash of the controls' positions
    controls: str  # a digest of their names; empty without a log of true inputs

    @property
    def interval(self) -> float:
        """The mean time from one frame to the next, in milliseconds."""
        return (int(self.times[-1]) - int(self.times[0])) / max(len(self.times) - 1, 1)


@dataclass(frozen=True)
class Fingerprints:
    """A hash for each frame of one view that has motion, with its time in milliseconds."""

    basis: str  # changes with the view's frames and its log
    start: int  # the milliseconds of its first and its last frame
    end: int
    times: NDArray[np.uint32]
    hashes: NDArray[np.uint32]
    # Format 2 has neither of these.
    mirrored: NDArray[np.uint32] | None = None  # the hashes of the same frames in a mirror
    details: Details | None = None
    # The times and hashes that format 2 would have stored, as `[2, hashes]`. They are taken only
    # for a dataset that holds fingerprints of that format, to be compared with those.
    format_2: NDArray[np.uint32] | None = None

    def in_format_2(self) -> "Fingerprints":
        """Return only those hashes that were taken by the method of format 2."""
        if not self.details:
            return self
        times, hashes = np.empty((2, 0), np.uint32) if self.format_2 is None else self.format_2
        return Fingerprints(self.basis, self.start, self.end, times, hashes)


_DETAILS = np.dtype([("time", "<u4"), ("signature", "u1", SIGNATURE_BYTES), ("action", "u1")])
_NAMES, _NUMBERS = pa.list_(pa.string()), pa.list_(pa.int64())
# A stored span has its first and its last millisecond.
_SPAN = dict.fromkeys(("view", "first", "last"), pa.int64())
LINEAGE_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("id", "recording"), pa.string()),
        **{"footage": _NAMES, "starts": _NUMBERS, "generations": _NUMBERS},
        **dict.fromkeys(("labels", "parts", "replaces", "players"), _NAMES),
        **{"map": pa.string(), "frames": pa.int64(), "seconds": pa.float64()},
        **dict.fromkeys(("named", "people", "read_off_hud", "model_labelled"), pa.bool_()),
        **{"filtered": pa.bool_(), "unwanted": pa.string()},
        **{"forgotten": pa.bool_(), "reason": pa.string(), "split": pa.string()},
        "drops": pa.list_(pa.struct({"reason": pa.string(), **_SPAN})),
        "excluded": pa.list_(pa.struct({"name": pa.string(), **_SPAN})),
    }
)
FINGERPRINTS_SCHEMA = pa.schema(
    {
        **{"id": pa.string(), "view": pa.int64(), "basis": pa.string()},
        **dict.fromkeys(("start", "end"), pa.int64()),
        **dict.fromkeys(("times", "hashes", "mirrored"), pa.large_list(pa.uint32())),
        **{"controls": pa.string(), "details": pa.large_binary()},
        "format_2": pa.large_list(pa.uint32()),
    }
)


def lineage_table(traces: Iterable[Trace]) -> pa.Table:
    ordered = sorted(traces, key=lambda trace: trace.id)
    columns = {
        field.name: [getattr(trace, field.name) for trace in ordered] for field in fields(Trace)
    }
    columns["starts"] = [[start // MILLISECOND for start in own] for own in columns["starts"]]
    columns["drops"] = [
        [(s.reason, s.view, *s.milliseconds) for s in own] for own in columns["drops"]
    ]
    columns["excluded"] = [
        [(s.clip, s.view, *s.milliseconds) for s in own] for own in columns["excluded"]
    ]
    return pa.table(columns, schema=LINEAGE_SCHEMA)


def traces_in(table: pa.Table) -> list[Trace]:
    def trace(row: dict[str, Any]) -> Trace:
        row["starts"] = [start * MILLISECOND for start in row["starts"]]
        row["drops"] = [Span.of_milliseconds(**span) for span in row["drops"]]
        row["excluded"] = [
            Span.of_milliseconds(
                one["view"], one["first"], one["last"], Reason.EXCLUDED.value, one["name"]
            )
            for one in row["excluded"]
        ]
        row.setdefault("named", bool(row["players"]))
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in row.items()}
        return Trace(**fields)

    return [trace(row) for batch in table.to_batches(4096) for row in batch.to_pylist()]


def fingerprints_table(prints: dict[tuple[str, int], Fingerprints], cipher: Cipher) -> pa.Table:
    def row(view: tuple[str, int], one: Fingerprints) -> tuple[Any, ...]:
        motion = *view, one.basis, one.start, one.end, one.times, one.hashes, one.mirrored
        if not (details := one.details):
            return *motion, None, None, None
        frames = np.empty(len(details.times), _DETAILS)
        frames["time"], frames["action"] = details.times, details.actions
        frames["signature"] = details.signatures
        stored = cipher(f"{view} {one.basis}", frames.tobytes())
        format_2 = None if one.format_2 is None else one.format_2.ravel()
        return *motion, details.controls, stored, format_2

    rows = [row(view, prints[view]) for view in sorted(prints)]
    columns = [[row[place] for row in rows] for place in range(len(FINGERPRINTS_SCHEMA))]
    return pa.table(columns, schema=FINGERPRINTS_SCHEMA)


def fingerprints_in(table: pa.Table, cipher: Cipher) -> dict[tuple[str, int], Fingerprints]:
    found = {}
    facts = table.select(["id", "view", "basis", "start", "end"]).to_pylist()
    for place, row in enumerate(facts):
        view = row.pop("id"), row.pop("view")
        row |= {name: table[name][place].values.to_numpy() for name in ("times", "hashes")}
        if "details" in table.column_names and (stored := table["details"][place].as_py()):
            frames = np.frombuffer(cipher(f"{view} {row['basis']}", stored), _DETAILS)
            times, signatures, actions = (frames[n].copy() for n in ("time", "signature", "action"))
            row["details"] = Details(times, signatures, actions, table["controls"][place].as_py())
            row["mirrored"] = table["mirrored"][place].values.to_numpy()
        if "format_2" in table.column_names and table["format_2"][place].is_valid:
            row["format_2"] = table["format_2"][place].values.to_numpy().reshape(2, -1)
        found[view] = Fingerprints(**row)
    return found
