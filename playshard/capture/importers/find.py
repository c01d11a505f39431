"""Which files belong together, and which importer reads them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from playshard.capture.importers import ocap, owl, table
from playshard.capture.importers.interface import Importer, InputFiles
from playshard.errors import PlayshardError, explain
from playshard.logs.sheet import TABLE_SUFFIXES
from playshard.recordings.folder import DESCRIPTION
from playshard.schemas.manifest import INDEX, MANIFEST

# What a folder is searched for. A file that is named is tried whatever its suffix.
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".flv", ".gif"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".wmv", ".ogv", ".3gp"),
)
MCAP = ".mcap"
LOG_SUFFIXES = (*TABLE_SUFFIXES, MCAP)

Found = InputFiles | PlayshardError


class Finder:
    """`actions` is a log to use in place of any beside the video."""

    def __init__(self, actions: Path | None) -> None:
        self._actions = actions
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def find(self, path: Path) -> list[Found]:
        """The sources that a file is part of, or that lie anywhere below a folder."""
        if path.is_file():
            return [self._attempt(path)]
        if not path.is_dir():
            return [PlayshardError(path, "no such file or folder", "Check the path.")]
        remedy = "Give videos, or ocap or OWL Control recordings, that are not yet in playshard."
        return list(self._below(path, set())) or [PlayshardError(path, "holds no video", remedy)]

    def _below(self, folder: Path, seen: set[Path]) -> Iterator[Found]:
        try:
            if folder.resolve() in seen or _is_ours(folder):
                return
            seen.add(folder.resolve())
            entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        except OSError as error:
            yield explain(error, folder)
            return
        for path in entries:
            if path.is_dir():
                yield from self._below(path, seen)
            elif path.suffix.lower() in (*VIDEO_SUFFIXES, MCAP):
                yield self._attempt(path)

    def _attempt(self, path: Path) -> Found:
        try:
            return self._source(path)
        except (PlayshardError, OSError) as error:
            return explain(error, path)

    def _source(self, path: Path) -> InputFiles:
        video, inputs = path.with_name(owl.VIDEO), path.with_name(owl.INPUTS)
        owl_files = path.name in (owl.VIDEO, owl.INPUTS, owl.METADATA)
        if owl_files and inputs.is_file() and not self._actions:
            return InputFiles(video, (owl.read, inputs), path.parent)
        if path.suffix.lower() in LOG_SUFFIXES:
            videos = self._beside(path, VIDEO_SUFFIXES)
            if not videos:
                remedy = "Give it its video's name, or give the video with --actions LOG."
                raise PlayshardError(path, "no video of the same name is beside this log", remedy)
            path = videos[0]
        logs = [self._actions] if self._actions else self._beside(path, LOG_SUFFIXES)
        if len(logs) > 1:
            cause = f"several logs are beside it ({', '.join(log.name for log in logs)})"
            raise PlayshardError(path, cause, "Choose one with --actions, or remove the others.")
        return InputFiles(path, (_importer(logs[0]), logs[0]) if logs else None)

    def _beside(self, path: Path, suffixes: tuple[str, ...]) -> list[Path]:
        """The files of the same name, in any letter case, with one of these suffixes."""
        if path.parent not in self._listings:
            listing = self._listings[path.parent] = defaultdict(list)
            for file in sorted(path.parent.iterdir()):
                listing[file.stem.casefold()].append(file)
        namesakes = self._listings[path.parent][path.stem.casefold()]
        found = [file for file in namesakes if file.suffix.lower() in suffixes]
        return [file for file in found if file.stem == path.stem] or found


def _importer(log: Path) -> Importer:
    if log.name == owl.INPUTS and log.with_name(owl.METADATA).is_file():
        return owl.read
    return ocap.read if log.suffix.lower() == MCAP else table.read


def _is_ours(folder: Path) -> bool:
    """A recording or a dataset: the output folder may well lie among the inputs."""
    dataset = (folder / MANIFEST).is_file() and (folder / INDEX).is_file()
    return dataset or (folder / DESCRIPTION).is_file()
