"""List, open and exclude a dataset's clips for the viewer.

A build may change the dataset at any time, so its manifest is read again for each request.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from playshard.errors import PlayshardError, UsageError, explain
from playshard.folders import BUILD_WORK, INDEX, MANIFEST
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.progress import counted
from playshard.review.excerpt import Excerpt
from playshard.review.read_dataset import unpacked_clip
from playshard.review.shell import command_line
from playshard.review.view.clip_table import ClipTable, Query
from playshard.review.view.dataset_rows import clip_rows, excluded_rows, left_out_rows
from playshard.review.view.guard import check_inside
from playshard.review.view.source import changed
from playshard.review.view.verdict_marks import Marks
from playshard.schemas.manifest import TableRow
from playshard.schemas.recipe import Recipe
from playshard.shards import withdraw
from playshard.shards.dataset import REMEDY, Dataset, DatasetChangedError

logger = logging.getLogger(__name__)

# The kinds of URL that are only read.
PUBLISHED = ("http", "https", "hf")
# The seconds to wait before each further try at a dataset that another command is changing.
RELOAD_WAITS = 0, 0.1, 0.3, 1


class DatasetClips:
    """A dataset as a `ClipSource`, whose clips can also be excluded."""

    def __init__(self, path: Path) -> None:
        self._path, self._key = path, Pseudonyms.of_user()
        self._reading, self._writing = threading.Lock(), threading.Lock()
        self._lists: dict[str, ClipTable] = {}
        self._dataset = self._open()
        self._current("clips")

    @property
    def recipe(self) -> Recipe:
        return self._open().manifest.recipe

    def page(self, query: Query, marks: Marks) -> dict[str, Any]:
        dataset, listing = self._current(query.show)
        manifest = dataset.manifest
        edition = manifest.files[INDEX].sha256
        return listing.page(query, marks.of(edition)) | {
            "edition": edition,
            "excluded": manifest.set_aside,
            "locked": str(self._why_locked(dataset) or ""),
        }

    def edition(self) -> str:
        return self._open().manifest.files[INDEX].sha256

    def look_again(self) -> None:
        """Do nothing, since each request reads the manifest again."""

    def use_new_scans(self) -> None:
        """Do nothing, since a dataset's clips are cut already."""

    def listed_as(self, name: str) -> str:
        return name

    def version(self, key: str) -> str:
        return str(self._row(key)[1]["version"])

    def open(self, key: str) -> AbstractContextManager[Excerpt]:
        dataset, row = self._row(key)
        self._check_shard(dataset, row["shard"])
        return unpacked_clip(dataset, row)

    def check_inside(self) -> None:
        dataset, listing = self._current("clips")
        for name in dataset.manifest.file_names:
            check_inside(self._path, self._path / name)
        listed = {shard.name for shard in dataset.manifest.shards}
        for name in set(pc.unique(listing.table["shard"]).to_pylist()) - listed:
            self._check_shard(dataset, name)

    def close(self) -> None:
        """Remove the excluded clips from the shards, or else tell the user how to."""
        waiting = []
        with suppress(PlayshardError, OSError):
            waiting = self.excluded()
        if not waiting:
            return
        clips = counted(len(waiting), "excluded clip")
        logger.info(f"Removing {clips} from the shards.")
        try:
            self.remove_excluded()
        except (PlayshardError, OSError) as error:
            command = command_line(["playshard", "exclude", waiting[0], self._path])
            logger.warning(
                f"The shards still hold {clips}: {explain(error, self._path).cause}. "
                f"The next build removes all such, and so does: {command}"
            )

    def exclude(self, key: str, version: str) -> list[str]:
        """Set a clip aside, unless it has changed. Return the keys of all that are set aside."""
        with self._changing():
            dataset, row = self._row(key)
            if row["version"] != version:
                raise changed(key)
            withdraw.set_aside(row, dataset)
            return self.excluded()

    def undo(self, key: str) -> list[str]:
        """Take back a clip that was set aside. Return the keys of those that still are."""
        with self._changing():
            withdraw.take_back(key, self._path)
            return self.excluded()

    def readmit(self, name: str) -> list[str]:
        """End the exclusion of what has left the shards. Return the keys that are set aside."""
        with self._changing():
            self.check_inside()
            withdraw.readmit(name, self._path)
            return self.excluded()

    def remove_excluded(self) -> int:
        """Remove the clips that are set aside from the shards, and return their number."""
        with self._changing():
            self.check_inside()
            return withdraw.remove_set_aside(self._path)

    def excluded(self) -> list[str]:
        return self._open().manifest.set_aside

    def _open(self) -> Dataset:
        check_inside(self._path, self._path / MANIFEST)
        dataset = Dataset.open(self._path)
        for name in dataset.manifest.files:
            check_inside(self._path, self._path / name)
        return dataset

    def _current(self, which: str) -> tuple[Dataset, ClipTable]:
        """Return the dataset as it is now, and its list of "clips", "excluded" or "left out"."""
        for wait in RELOAD_WAITS:
            with suppress(DatasetChangedError):
                return self._read(which)
            time.sleep(wait)
        return self._read(which)

    def _read(self, which: str) -> tuple[Dataset, ClipTable]:
        with self._reading:
            dataset = self._open()
            if dataset.manifest.files != self._dataset.manifest.files:
                self._lists = {}
            if dataset.manifest.excluded != self._dataset.manifest.excluded:
                self._lists.pop("excluded", None)
            self._dataset = dataset
            if "clips" not in self._lists:
                self._lists["clips"] = ClipTable(clip_rows(dataset), self._key.player)
            if which not in self._lists:
                rows = excluded_rows if which == "excluded" else left_out_rows
                table = rows(dataset, self._lists["clips"].table)
                self._lists[which] = ClipTable(table, self._key.player)
            return dataset, self._lists[which]

    def _row(self, key: str) -> tuple[Dataset, TableRow]:
        dataset, listing = self._current("clips")
        if not (row := listing.row(key)):
            raise changed(key)
        return dataset, row

    def _check_shard(self, dataset: Dataset, name: str) -> None:
        """Raise unless the manifest lists this shard and it lies inside the dataset."""
        if all(shard.name != name for shard in dataset.manifest.shards):
            raise PlayshardError(
                self._path / INDEX, "it names a shard that the manifest lacks", REMEDY
            )
        check_inside(self._path, self._path / name)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Hold the lock for changing the dataset. Raise if it cannot be changed."""
        with self._writing:
            if refusal := self._why_locked(self._open()):
                raise refusal
            check_inside(self._path, self._path / BUILD_WORK)
            yield

    def _why_locked(self, dataset: Dataset) -> PlayshardError | None:
        """Return the error that says why the dataset cannot be changed here, or None if it can."""
        if getattr(self._path, "protocol", "") in PUBLISHED:
            remedy = "View the dataset on a disk or in a bucket, and publish it again."
            return UsageError(self._path, "this is a published copy", remedy)
        try:
            dataset.manifest.check_key(self._key.key_id, self._path)
        except PlayshardError as error:
            return error
        return None
