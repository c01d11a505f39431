"""Sole, crash-safe access to a dataset's folder."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from playshard.errors import PlayshardError, UsageError
from playshard.files import (
    make_folder,
    move_file,
    names_in,
    remove_files,
    remove_partials,
    sync,
    write_atomically,
)
from playshard.folders import BUILD_WORK, MANIFEST, USE_ANOTHER, Holds, require_ours
from playshard.locations import is_remote
from playshard.recordings.turns import turn_at
from playshard.schemas.annotations import SIDECAR_NAME
from playshard.shards.dataset import COMMIT, Dataset
from playshard.shards.lease import sole_writer

LOCK = "lock"
SHARDS_BEGUN = "shards.json"


@dataclass(frozen=True)
class Workspace:
    """A dataset's folder, as the one command that may write to it holds it."""

    path: Path
    check_lease: Callable[[], None] = lambda: None

    @property
    def work(self) -> Path:
        """The folder for unfinished work. While it exists, the dataset's is known to be ours."""
        return self.path / BUILD_WORK

    def dataset(self) -> Dataset | None:
        return Dataset.open(self.path) if (self.path / MANIFEST).exists() else None

    def claim(self, shards: Sequence[str]) -> None:
        """Note shards about to be written, so that a later run knows them for ours."""
        self.check_lease()
        if clashing := names_in(self.path).intersection(shards):
            cause = "playshard did not write this file and needs its name"
            raise UsageError(self.path / min(clashing), cause, "Move it out of the dataset.")
        begun = self.work / SHARDS_BEGUN
        earlier = json.loads(begun.read_bytes()) if begun.exists() else []
        write_atomically(begun, json.dumps([*earlier, *shards]).encode())

    def commit(self, files: Mapping[str, bytes], obsolete: Sequence[str]) -> None:
        """Put `files` in place, the manifest last, and delete the `obsolete` shards.

        Once the list of steps is stored, the next command finishes them if this one is killed.
        """
        for name, data in files.items():
            write_atomically(self.work / name, data)
        steps = {"move": sorted(files, key=MANIFEST.__eq__), "delete": list(obsolete)}
        self.check_lease()
        write_atomically(self.work / COMMIT, json.dumps(steps).encode())
        self.recover()

    def recover(self) -> None:
        """Finish a commit that was begun, or else undo the shards that were written for one."""
        commit, begun = self.work / COMMIT, self.work / SHARDS_BEGUN
        if commit.exists():
            begun.unlink(missing_ok=True)
            steps = json.loads(commit.read_bytes())
            for name in steps["move"]:
                with suppress(FileNotFoundError):
                    move_file(self.work / Path(name).name, self.path / Path(name).name)
            self._delete(steps["delete"], commit)
        elif begun.exists():
            self._delete(json.loads(begun.read_bytes()), begun)
        remove_partials(self.work)

    def _delete(self, names: Sequence[str], note: Path) -> None:
        sync(self.path)
        sidecars = {name for name in names if re.match(SIDECAR_NAME, name)}
        for name in names:
            (self.path / (name if name in sidecars else Path(name).name)).unlink(missing_ok=True)
        for folder in () if is_remote(self.path) else {(self.path / n).parent for n in sidecars}:
            with suppress(OSError):  # Only empty folders can go.
                sync(folder)
                folder.rmdir()
                folder.parent.rmdir()
        sync(self.path)
        note.unlink()


@contextmanager
def workspace(path: Path, keep_work: bool = False) -> Iterator[Workspace]:
    """Lock a dataset's folder for writing, and finish any commit that was cut short.

    Unfinished work stays for the next run if the block fails, and is removed if it ends well.
    With `keep_work` it stays in any case, for the interrupted command whose work it is.
    """
    space, existed = Workspace(path), path.exists()
    try:
        with ExitStack() as held:
            # A command that is ending must not remove the folders before the lock is in them.
            with turn_at(path, "workspace"):
                check_ours(path)
                make_folder(space.work)
                check = held.enter_context(sole_writer(space.work / LOCK, path))
            space, useful = Workspace(path, check), keep_work
            try:
                space.recover()
                yield space
            except BaseException:
                useful = any(name.endswith(".json") for name in names_in(space.work))
                raise
            finally:
                if not useful:
                    check()
                    remove_files(
                        space.work, [n for n in names_in(space.work) if not n.startswith(LOCK)]
                    )
    finally:
        # Only empty folders can go, so another writer who has come since loses nothing.
        for folder in () if is_remote(path) else [space.work] + [path] * (not existed):
            with turn_at(path, "workspace"), suppress(OSError):
                folder.rmdir()


def check_ours(path: Path) -> None:
    require_ours(path, Holds.DATASET)
    if (path / MANIFEST).exists():
        try:
            Dataset.open(path)
        except PlayshardError as error:
            remedy = f"{error.remedy} Or: {USE_ANOTHER}"
            raise UsageError(error.subject, error.cause, remedy) from None
