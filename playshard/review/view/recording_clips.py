"""List and open the clips that a default build would make of a folder of recordings.

A background thread lists and cuts the recordings while the page is in use.
"""

import os
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.errors import PlayshardError, explain, is_expected
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.recordings.entry import Entry
from playshard.recordings.search import find_recordings
from playshard.review.as_built import CutRecording, cut_as_built, has_scans
from playshard.review.excerpt import Excerpt
from playshard.review.read_recordings import Census, excerpt_of
from playshard.review.view.clip_table import ROWS, ClipTable, Query
from playshard.review.view.guard import check_all_inside
from playshard.review.view.source import changed
from playshard.runs import runs_of
from playshard.schemas.manifest import SCORES, TableRow
from playshard.schemas.reasons import Reason
from playshard.schemas.recording import DelaySource
from playshard.schemas.time import SECOND
from playshard.shards.builder.contents import among

SCHEMA = pa.schema([*ROWS, *((name, pa.float32()) for name in SCORES), ("pseudonym", pa.string())])
# The rows of this many recordings wait as dictionaries, and then join the table.
LOOSE_RECORDINGS = 1000
# What is left out may last for hours. It is listed in pieces whose labels a page takes at once.
LONGEST_STRETCH = 4096
NOT_CUT = "This recording is being cut into clips."


@dataclass(frozen=True)
class _ListedRecording:
    """Where a listed recording is, and which version of it has been cut into rows."""

    path: Path
    reason: str | None  # why a build leaves it out whole
    version: str | None = None  # of what its rows were cut from


class RecordingClips:
    """A folder of recordings as a `ClipSource`."""

    def __init__(self, path: Path) -> None:
        next(find_recordings([path]))
        self._path, self._key = path, Pseudonyms.of_user()
        self._lock, self._closed = threading.Condition(), False
        self._read: int | None = 0  # descriptions so far; None once all are
        # All of these go by a recording's pseudonym.
        self._listed: dict[str, _ListedRecording] = {}
        self._waiting: OrderedDict[str, None] = OrderedDict()
        self._unscanned: set[str] = set()
        self._loose: dict[str, list[TableRow]] = {}
        self._table = SCHEMA.empty_table()
        self._lists: dict[bool, ClipTable] = {}  # by whether it is of what is left out
        self._last: tuple[str, CutRecording] | None = None  # the last one opened, and its version
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def page(self, query: Query) -> dict[str, Any]:
        """Return one page of the list, and move its uncut recordings to the front of the queue."""
        with self._lock:
            listing = self._listing(left_out=query.show == "left out")
            progress = {
                "read": self._read,
                "waiting": len(self._waiting),
                "unscanned": len(self._unscanned),
            }
        page = listing.page(query, () if query.show == "excluded" else None)
        with self._lock:
            # What the user is looking at is cut next.
            for row in reversed(page["rows"]):
                if row["key"] in self._waiting:
                    self._waiting.move_to_end(row["key"], last=False)
        return page | progress

    def edition(self) -> str:
        """Return the same text always, since the folder is listed only once."""
        return ""

    def version(self, key: str) -> str:
        pseudonym = key.partition("_")[0]
        if pseudonym not in self._listed:
            raise changed(key)
        return self._bring_up_to_date(pseudonym)[1]

    def open(self, key: str) -> AbstractContextManager[Excerpt]:
        entry, version = self._bring_up_to_date(key.partition("_")[0])
        with self._lock:
            row = self._listing(left_out=False).row(key) or self._listing(left_out=True).row(key)
        if not row or row["version"] != version:
            raise changed(key)
        last = self._last
        if not last or last[0] != version:
            last = self._last = version, cut_as_built(entry, has_scans(entry))
        first = int(key.partition("_")[2])
        excerpt = excerpt_of(last[1], slice(first, first + row["frames"]))
        return nullcontext(replace(excerpt, name=key))

    def check_inside(self) -> None:
        for path in find_recordings([self._path]):
            check_all_inside(self._path, path)

    def look_again(self) -> None:
        """Queue the recordings that had no scans to be cut again."""
        with self._lock:
            self._waiting |= dict.fromkeys(self._unscanned)
            self._lock.notify()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._lock.notify()
        self._thread.join()

    def _work(self) -> None:
        """List all recordings, and then cut those that are queued until the source is closed."""
        try:
            self._list_recordings()
        except Exception as error:
            self._list_failure(self._path, error)
        self._read = None
        while True:
            with self._lock:
                self._lock.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return
                pseudonym = next(iter(self._waiting))
            try:
                self._bring_up_to_date(pseudonym)
            except Exception as error:
                self._list_failure(self._listed[pseudonym].path, error, pseudonym)
            with self._lock:
                del self._waiting[pseudonym]

    def _list_recordings(self) -> None:
        """Give each recording one row that stands for its clips, and queue it to be cut."""
        found = []
        for path in find_recordings([self._path]):
            if self._closed:
                return
            try:
                check_all_inside(self._path, path)
            except PlayshardError as error:
                self._list_failure(Path(error.subject), error)
                continue
            try:
                found.append(Entry.read(path))
            except PlayshardError as error:
                self._list_failure(path, error)
            self._read = len(found)
        census = Census.of(found, prefer_actions=True)
        for failure in census.failures:
            self._list_failure(self._path, failure)
        for entry in census.copies:
            row = self._facts(entry) | {"frames": entry.frames, "reason": Reason.COPY.value}
            self._store(
                self._name(entry.path), [row | {"note": "Another folder has this recording."}]
            )
        for entry in census.entries:
            pseudonym, reason = self._key.recording(entry.id), census.reasons.get(entry.id)
            row = self._facts(entry) | {"frames": entry.frames, "reason": reason}
            self._store(pseudonym, [row | {"note": NOT_CUT if entry.frames else None}])
            if entry.frames:
                with self._lock:
                    self._listed[pseudonym] = _ListedRecording(entry.path, reason)
                    self._waiting[pseudonym] = None

    def _bring_up_to_date(self, pseudonym: str) -> tuple[Entry, str]:
        """Cut a recording into rows unless they are current. Return its entry and its version."""
        listed = self._listed[pseudonym]
        check_all_inside(self._path, listed.path)
        entry = Entry.read(listed.path)
        scanned = has_scans(entry)
        version = f"{entry.digest} {'filtered' if scanned else 'unfiltered'}"
        if version != listed.version:
            facts = self._facts(entry) | {"version": version}
            cut = cut_as_built(entry, scanned)
            rows = [facts | row for row in _rows_of(cut, pseudonym, listed.reason)]
            with self._lock:
                self._store(pseudonym, rows)
                self._listed[pseudonym] = _ListedRecording(listed.path, listed.reason, version)
                if listed.reason or scanned:
                    self._unscanned.discard(pseudonym)
                else:
                    self._unscanned.add(pseudonym)
        return entry, version

    def _facts(self, entry: Entry) -> TableRow:
        """Return the columns that all rows of one recording share."""
        players = [player.name for player in entry.players if player.name]
        name = self._name(entry.path)
        return {"recording": name, "game": entry.game, "map": entry.map, "players": players}

    def _name(self, path: Path) -> str:
        """Return a recording's path below the viewed folder, as the list shows it."""
        below = str(path).removeprefix(str(self._path)).lstrip("/\\")
        return _printable(below or path.name)

    def _list_failure(self, path: Path, error: Exception, pseudonym: str | None = None) -> None:
        """List an error as a left-out row.

        Even an unexpected error costs only its recording, or the list would never finish.
        """
        note = _printable(str(explain(error, path)) if is_expected(error) else repr(error))
        row = {"recording": self._name(path), "reason": Reason.FAILED.value, "note": note}
        self._store(pseudonym or note, [row])

    def _store(self, name: str, rows: list[TableRow]) -> None:
        """Replace the rows that are stored under this name."""
        with self._lock:
            self._loose[name] = [{"key": name, "pseudonym": name} | row for row in rows]
            self._lists = {}
            if len(self._loose) >= LOOSE_RECORDINGS:
                self._gather()

    def _gather(self) -> None:
        """Move the rows that wait as dictionaries into the table."""
        rows = [row for own in self._loose.values() for row in own]
        staying = self._table.filter(~among("pseudonym", self._loose))
        self._table = pa.concat_tables([staying, pa.Table.from_pylist(rows, SCHEMA)])
        self._loose = {}

    def _listing(self, left_out: bool) -> ClipTable:
        """Return the sorted table of the clips, or of the left-out stretches."""
        if left_out not in self._lists:
            self._gather()
            table = self._table.filter(pc.field("reason").is_valid() == left_out)
            order = [("recording", "ascending"), ("key", "ascending")]
            self._lists[left_out] = ClipTable(table.sort_by(order))
        return self._lists[left_out]


def _rows_of(cut: CutRecording, pseudonym: str, reason: str | None) -> Iterator[TableRow]:
    """Yield a row for each clip and each left-out stretch, so that every step is in one row.

    With a `reason`, the whole recording is left out for that reason.
    """
    recording = cut.folder.recording
    delays = map(recording.delay_source, range(len(recording.players)))
    delay = max(delays, key=list(DelaySource).index).value if recording.channels else None
    for first, stop, why in _stretches(cut, reason):
        scores = {name: values[first:stop] for name, values in cut.scores.items()}
        yield {
            "key": f"{pseudonym}_{first:08d}",  # as in a dataset
            "start": int(cut.steps.time[first]) / SECOND,
            "frames": stop - first,
            "reason": why,
            "delay": delay,
            "labels": recording.labels and recording.labels.value,
            **{n: float(np.nanmean(own)) for n, own in scores.items() if not np.isnan(own).all()},
        }


def _stretches(cut: CutRecording, reason: str | None) -> Iterator[tuple[int, int, str | None]]:
    """Yield (first step, stop, reason) for each left-out stretch, and with None for each clip."""
    count = len(cut.steps.time)
    for clip in () if reason else cut.clips:
        yield int(clip.start), int(clip.stop), None
    for why, steps in ({reason: np.arange(count)} if reason else cut.lost).items():
        flags = np.zeros(count, bool)
        flags[steps] = True
        for first, stop in runs_of(flags).tolist():
            for start in range(first, stop, LONGEST_STRETCH):
                yield start, min(start + LONGEST_STRETCH, stop), why


def _printable(text: str) -> str:
    """Replace the bytes of a file name that are not valid UTF-8."""
    return os.fsencode(text).decode(errors="replace")
