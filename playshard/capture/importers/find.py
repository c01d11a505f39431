"""Which files belong together, and which importer reads them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from playshard.capture.importers.interface import Importer, InputFiles, Listing
from playshard.errors import MissingPathError, PlayshardError, explain
from playshard.folders import Holds, holds
from playshard.logs.sheet import TABLE_SUFFIXES

# What a folder is searched for. A file that is named is tried whatever its suffix.
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".flv", ".gif"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".wmv", ".ogv", ".3gp"),
)

Found = InputFiles | PlayshardError


class Finder:
    """`actions` is a log to use in place of any beside the video."""

    def __init__(self, actions: Path | None, importers: Sequence[Importer]) -> None:
        self._actions, self._importers = actions, importers
        self._log_suffixes = tuple(suffix for one in importers for suffix in one.suffixes)
        self._namesakes: dict[Path, dict[str, list[Path]]] = {}
        self._listings: dict[Path, Listing] = {}

    def find(self, path: Path) -> list[Found]:
        """The sources that a file is part of, or that lie anywhere below a folder."""
        if path.is_file():
            return [self._attempt(path)]
        if not path.is_dir():
            return [MissingPathError(path)]
        remedy = "Give videos, or ocap or OWL Control recordings, that are not yet in playshard."
        return list(self._below(path, set())) or [PlayshardError(path, "holds no video", remedy)]

    def _below(self, folder: Path, seen: set[Path]) -> Iterator[Found]:
        try:
            # The output folder may well lie among the inputs.
            ours = holds(folder, Holds.RECORDING) or holds(folder, Holds.DATASET)
            if ours or folder.resolve() in seen:
                return
            seen.add(folder.resolve())
            entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        except OSError as error:
            yield explain(error, folder)
            return
        for path in entries:
            if path.is_dir():
                yield from self._below(path, seen)
            elif path.suffix.lower() in VIDEO_SUFFIXES or self._is_recorders_log(path):
                yield self._attempt(path)

    def _attempt(self, path: Path) -> Found:
        try:
            return self._source(path)
        except (PlayshardError, OSError) as error:
            return explain(error, path)

    def _source(self, path: Path) -> InputFiles:
        for importer in () if self._actions else self._importers:
            if path.name in importer.folder_files:
                video, log = map(path.with_name, importer.folder_files[:2])
                if log.is_file():
                    return InputFiles(video, (importer, log), path.parent)
        if path.suffix.lower() in self._log_suffixes:
            videos = self._beside(path, VIDEO_SUFFIXES)
            if not videos:
                remedy = "Give it its video's name, or give the video with --actions LOG."
                raise PlayshardError(path, "no video of the same name is beside this log", remedy)
            path = videos[0]
        logs = [self._actions] if self._actions else self._beside(path, self._log_suffixes)
        if len(logs) > 1:
            cause = f"several logs are beside it ({', '.join(log.name for log in logs)})"
            raise PlayshardError(path, cause, "Choose one with --actions, or remove the others.")
        if logs:
            return InputFiles(path, (self._importer(logs[0]), logs[0]))
        found = ((one, one.log_of(path, self._listing(path.parent))) for one in self._importers)
        return InputFiles(path, next(((one, log) for one, log in found if log), None))

    def _listing(self, folder: Path) -> Listing:
        if folder not in self._listings:
            entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
            videos = sum(path.suffix.lower() in VIDEO_SUFFIXES for path in entries)
            self._listings[folder] = Listing(
                videos, tuple(path for path in entries if path.is_dir())
            )
        return self._listings[folder]

    def _importer(self, log: Path) -> Importer:
        return next(importer for importer in self._importers if importer.recognizes(log))

    def _is_recorders_log(self, path: Path) -> bool:
        """Unlike any table, such a file is worth a message if its video is missing."""
        return path.suffix.lower() in set(self._log_suffixes) - set(TABLE_SUFFIXES)

    def _beside(self, path: Path, suffixes: tuple[str, ...]) -> list[Path]:
        """The files of the same name, in any letter case, with one of these suffixes."""
        if path.parent not in self._namesakes:
            listing = self._namesakes[path.parent] = defaultdict(list)
            for file in sorted(path.parent.iterdir()):
                listing[file.stem.casefold()].append(file)
        namesakes = self._namesakes[path.parent][path.stem.casefold()]
        found = [file for file in namesakes if file.suffix.lower() in suffixes]
        return [file for file in found if file.stem == path.stem] or found
