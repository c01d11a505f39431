"""List and open the clips that a default build would make of a folder of recordings.

A background thread lists and cuts the recordings while the page is in use.
"""

import os
import threading
from collections import OrderedDict
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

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
from playshard.review.view.recording_rows import rows_of
from playshard.review.view.source import changed
from playshard.review.view.verdict_marks import Marks
from playshard.schemas.manifest import SCORES, TableRow
from playshard.schemas.reasons import Reason
from playshard.schemas.recipe import Recipe
from playshard.shards.builder.contents import among

SCHEMA = pa.schema([*ROWS, *((name, pa.float32()) for name in SCORES), ("pseudonym", pa.string())])
# The rows of this many recordings wait as dictionaries, and then join the table.
LOOSE_RECORDINGS = 1000
NOT_CUT = "This recording is being cut into clips."


@dataclass(frozen=True)
class _ListedRecording:
    """Where a listed recording is, and which version of it has been cut into rows."""

    path: Path
    digest: str  # of its description and tables when it was listed
    reason: str | None  # why a build leaves it out whole
    version: str | None = field(default=None, compare=False)  # of what its rows were cut from


class RecordingClips:
    """A folder of recordings as a `ClipSource`."""

    recipe = Recipe()

    def __init__(self, path: Path) -> None:
        next(find_recordings([path]))
        self._path, self._key = path, Pseudonyms.of_user()
        self._lock, self._closed = threading.Condition(), False
        self._read: int | None = 0  # descriptions so far; None once all are
        self._edition = ""  # of the last listing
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

    def page(self, query: Query, marks: Marks) -> dict[str, Any]:
        """Return one page of the list, and move its uncut recordings to the front of the queue.

        The page is `unsettled` while the row that it should open at may still come or go.
        """
        sought = (query.at or "").partition("_")[0]
        with self._lock:
            listing, own = self._listing(query.show == "left out"), marks.of(self._edition)
            progress = {
                "edition": self.edition(),
                "read": self._read,
                "waiting": len(self._waiting),
                "unscanned": len(self._unscanned),
                "unsettled": self._read is not None or sought in self._waiting,
            }
        if query.show == "excluded":  # Only a dataset has such clips.
            listing = ClipTable(SCHEMA.empty_table())
        page = listing.page(query, own)
        with self._lock:
            # What the user is looking at is cut next.
            for key in reversed([sought, *(row["key"] for row in page["rows"])]):
                if key in self._waiting:
                    self._waiting.move_to_end(key, last=False)
        return page | progress

    def edition(self) -> str | None:
        with self._lock:
            return self._edition if self._read is None else None

    def listed_as(self, name: str) -> str:
        return self._name(name)

    def version(self, key: str) -> str:
        return self._bring_up_to_date(key)[1]

    def open(self, key: str) -> AbstractContextManager[Excerpt]:
        entry, version = self._bring_up_to_date(key)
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
        """Have the folder listed again, unless that is under way."""
        with self._lock:
            self._read = self._read or 0
            self._lock.notify()

    def use_new_scans(self) -> None:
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
        """List the folder when asked to, and else cut what is queued, until the source closes."""
        while True:
            with self._lock:
                self._lock.wait_for(lambda: self._closed or self._read is not None or self._waiting)
                if self._closed:
                    return
                pseudonym = next(iter(self._waiting)) if self._read is None else None
            if pseudonym is None:
                self._list_recordings()
                continue
            try:
                self._bring_up_to_date(pseudonym)
            except Exception as error:
                with self._lock:
                    listed = self._listed[pseudonym] = replace(
                        self._listed[pseudonym], version=None
                    )
                    self._store(pseudonym, [self._failure_row(listed.path, error)])
            with self._lock:
                del self._waiting[pseudonym]

    def _list_recordings(self) -> None:
        """Read the folder, and queue the recordings that are new or have changed to be cut.

        Until then each has one row that stands for its clips. The others keep their rows.
        """
        failures: list[TableRow] = []
        try:
            census = Census.of(self._read_entries(failures), prefer_actions=True)
        except Exception as error:
            census = Census([], {}, [], [])
            failures.append(self._failure_row(self._path, error))
        failures += [self._failure_row(self._path, failure) for failure in census.failures]
        rows, listed = {row["note"]: row for row in failures}, {}
        for entry in census.copies:
            row = self._facts(entry) | {"frames": entry.frames, "reason": Reason.COPY.value}
            rows[self._name(entry.path)] = row | {"note": "Another folder has this recording."}
        for entry in census.entries:
            pseudonym, reason = self._key.recording(entry.id), census.reasons.get(entry.id)
            row = self._facts(entry) | {"frames": entry.frames, "reason": reason}
            rows[pseudonym] = row | {"note": NOT_CUT if entry.frames else None}
            if entry.frames:
                listed[pseudonym] = _ListedRecording(entry.path, entry.digest, reason)
        contents = [*rows, *((str(entry.path), entry.digest) for entry in census.entries)]
        with self._lock:
            self._replace_listing(listed, rows)
            self._edition, self._read = sha256(ascii(contents).encode()).hexdigest(), None

    def _replace_listing(
        self, listed: dict[str, _ListedRecording], rows: dict[str, TableRow]
    ) -> None:
        """Take these recordings and rows for the list, but keep what is cut and unchanged."""
        same = {
            pseudonym: old
            for pseudonym, old in self._listed.items()
            if old.version and old == listed.get(pseudonym)
        }
        self._gather()
        self._table, self._lists = self._table.filter(among("pseudonym", same)), {}
        self._listed, self._unscanned = listed | same, self._unscanned & same.keys()
        self._waiting = OrderedDict.fromkeys(
            pseudonym
            for pseudonym in listed
            if pseudonym not in same or pseudonym in self._unscanned
        )
        self._loose = {name: _named(name, [row]) for name, row in rows.items() if name not in same}
        self._gather()

    def _read_entries(self, failures: list[TableRow]) -> list[Entry]:
        """Read all descriptions, and add a row to `failures` for each that cannot be read."""
        found = []
        for path in find_recordings([self._path]):
            if self._closed:
                break
            try:
                check_all_inside(self._path, path)
            except PlayshardError as error:
                failures.append(self._failure_row(Path(error.subject), error))
                continue
            try:
                found.append(Entry.read(path))
            except PlayshardError as error:
                failures.append(self._failure_row(path, error))
            self._read = len(found)
        return found

    def _bring_up_to_date(self, key: str) -> tuple[Entry, str]:
        """Cut a key's recording into rows unless they are current. Return its entry and version."""
        pseudonym = key.partition("_")[0]
        if not (listed := self._listed.get(pseudonym)):
            raise changed(key)
        if not listed.path.exists():
            self.look_again()
            raise changed(key)
        check_all_inside(self._path, listed.path)
        entry = Entry.read(listed.path)
        scanned = has_scans(entry)
        version = f"{entry.digest} {'filtered' if scanned else 'unfiltered'}"
        if version != listed.version:
            facts = self._facts(entry) | {"version": version}
            cut = cut_as_built(entry, scanned)
            rows = [facts | row for row in rows_of(cut, pseudonym, listed.reason)]
            with self._lock:
                if self._listed.get(pseudonym) != listed:
                    raise changed(key)  # The folder has been listed again meanwhile.
                self._store(pseudonym, rows)
                self._listed[pseudonym] = replace(listed, version=version)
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

    def _name(self, path: Path | str) -> str:
        """Return a recording's path below the viewed folder, as the list shows it."""
        below = str(path).removeprefix(str(self._path)).lstrip("/\\")
        return _printable(below or self._path.name)

    def _failure_row(self, path: Path, error: Exception) -> TableRow:
        """Return an error as a left-out row.

        Even an unexpected error costs only its recording, or the list would never finish.
        """
        note = _printable(str(explain(error, path)) if is_expected(error) else repr(error))
        return {"recording": self._name(path), "reason": Reason.FAILED.value, "note": note}

    def _store(self, name: str, rows: list[TableRow]) -> None:
        """Replace the rows that are stored under this name."""
        with self._lock:
            self._loose[name] = _named(name, rows)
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


def _named(name: str, rows: list[TableRow]) -> list[TableRow]:
    """Note in rows the name that they are stored under, which is the key of one that has none."""
    return [{"key": name, "pseudonym": name} | row for row in rows]


def _printable(text: str) -> str:
    """Replace the bytes of a file name that are not valid UTF-8."""
    return os.fsencode(text).decode(errors="replace")
