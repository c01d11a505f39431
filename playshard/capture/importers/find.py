"""Find what there is to import. Paths go in, and each video comes out with its log and importer."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from playshard.capture.importers.interface import FolderContents, Importer, InputFiles
from playshard.capture.importers.pictures import PictureImporter, is_picture, names_pictures
from playshard.capture.importers.pieces import Pieces, by_number
from playshard.capture.importers.tagging import TABLE as TAGS
from playshard.errors import MissingPathError, PlayshardError, explain
from playshard.files import names_in
from playshard.folders import Holds, holds
from playshard.logs.options import LogOptions
from playshard.logs.table_files import TABLE_SUFFIXES
from playshard.media.assemble import DASH_CHUNK, DASH_HEADER, is_dash_folder
from playshard.usercode import failure_of

logger = logging.getLogger(__name__)

# A folder is searched for these suffixes. A file that the user names is tried whatever its suffix.
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".flv", ".gif"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".wmv", ".ogv", ".3gp"),
)
DASH_SUFFIXES, DASH_MANIFEST = (".mpd", ".m4s"), "session.mpd"
# Fewer pictures beside a table that does not name them are screenshots, and no play.
FEW_PICTURES = 8

Found = InputFiles | PlayshardError


class Finder:
    """A search for videos and picture folders, which pairs each with its log.

    `actions` is a log to use in place of any that lies beside a video.
    """

    def __init__(
        self, actions: Path | None, importers: Sequence[Importer], options: LogOptions
    ) -> None:
        self._actions, self._importers, self._options = actions, importers, options
        self._log_suffixes = tuple(suffix for one in importers for suffix in one.suffixes)
        self._files_by_stem: dict[Path, dict[str, list[Path]]] = {}
        self._listings: dict[Path, FolderContents] = {}

    def find(self, path: Path) -> list[Found]:
        """Return the source that a file is part of, or all sources anywhere below a folder.

        A source that cannot be used is returned as its error.
        """
        if path.is_file():
            return [_attempt(self._source, path)]
        if not path.is_dir():
            return [MissingPathError(path)]
        found = list(self._below(path, set()))
        if not found and self._actions and names_pictures(self._actions):
            return [_attempt(self._pictures, self._actions, path)]
        remedy = (
            "Give videos, or pictures with a table, that are not yet in playshard. If several "
            "files could be that table, name it with --actions."
        )
        return found or [PlayshardError(path, "holds no video", remedy)]

    def _below(self, folder: Path, seen: set[Path]) -> Iterator[Found]:
        """Yield the sources in a folder and its subfolders, skipping recordings and datasets."""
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
        if is_dash_folder(folder):
            yield _attempt(self._dash, folder)
        elif not any(path.suffix.lower() in VIDEO_SUFFIXES for path in entries):
            for table in self._picture_tables(entries):
                yield _attempt(self._pictures, table, folder)
        elif not self._actions and _has_pictures(entries):
            self._mention_pictures(entries)
        for path in entries:
            if path.is_dir():
                yield from self._below(path, seen)
            elif path.suffix.lower() in VIDEO_SUFFIXES or self._is_recorders_log(path):
                yield _attempt(self._source, path)

    def _mention_pictures(self, entries: Sequence[Path]) -> None:
        """Warn of a table of pictures among videos. They may be play, or the videos' thumbnails."""
        tables = filter(names_pictures, self._picture_tables(entries))
        if table := next((one for one in tables if not self._beside(one, VIDEO_SUFFIXES)), None):
            logger.warning(
                "%s names pictures, which are left out since videos lie beside it. If they are "
                "play, import this file too.",
                table,
            )

    def _source(self, path: Path) -> InputFiles:
        """Return the video and the log that belong together, given the path of either."""
        if path.suffix.lower() in DASH_SUFFIXES and is_dash_folder(path.parent):
            return self._dash(path.parent)
        for importer in () if self._actions else self._importers:
            if path.name in importer.folder_files:
                video, log = map(path.with_name, importer.folder_files[:2])
                if log.is_file():
                    return InputFiles(video, (importer, log), path.parent)
        if path.suffix.lower() in self._log_suffixes:
            videos = self._beside(path, VIDEO_SUFFIXES)
            if not videos and (names_pictures(path) or _are_frames([*path.parent.iterdir()])):
                return self._pictures(path, path.parent)
            if not videos:
                remedy = "Give it its video's name, or give the video with --actions LOG."
                raise PlayshardError(path, "no video of the same name is beside this log", remedy)
            path = videos[0]
        elif _may_be_table(path) and not self._actions and names_pictures(path):
            return self._pictures(path, path.parent)
        if log_beside := self._log_beside(path):
            return InputFiles(path, log_beside)
        found = ((one, one.log_of(path, self._listing(path.parent))) for one in self._importers)
        return InputFiles(path, next(((one, log) for one, log in found if log), None))

    def _dash(self, folder: Path) -> InputFiles:
        """Return a folder of DASH segments as one source.

        Its log has the name of the folder, or of the manifest in it.
        """
        names = (
            name for name in names_in(folder) if DASH_CHUNK.fullmatch(name) or name == DASH_HEADER
        )
        pieces = Pieces("dash", tuple(folder / name for name in sorted(names)))
        manifest, whole = folder / DASH_MANIFEST, folder.absolute()
        log = self._log_beside(whole.with_name(f"{whole.name}.mpd")) or self._log_beside(manifest)
        return InputFiles(manifest, log, folder, pieces=pieces)

    def _picture_tables(self, entries: Sequence[Path]) -> list[Path]:
        """Return the tables that describe pictures, given a folder's entries."""
        if self._actions:
            return (
                [self._actions]
                if _are_frames(entries) and not names_pictures(self._actions)
                else []
            )
        tables = [
            one for one in entries if one.suffix.lower() in TABLE_SUFFIXES and one.name != TAGS
        ]
        others = [one for one in entries if _may_be_table(one)] if _has_pictures(entries) else []
        if naming := [table for table in (*tables, *others) if names_pictures(table)]:
            return naming
        # A table that names no picture must be the only candidate.
        candidates = tables or others
        return candidates if len(candidates) == 1 and _are_frames(entries) else []

    def _pictures(self, table: Path, folder: Path) -> InputFiles:
        """Return a table and its pictures as one source."""
        importer = PictureImporter(folder)
        pieces = importer.pieces(table, self._options)
        # Where the pictures lie elsewhere, a folder holds the tables of many sessions.
        own = (
            folder in pieces.files[0].parents
            and ".." not in pieces.files[0].relative_to(folder).parts
        )
        return InputFiles(table, (importer, table), folder if own else None, pieces=pieces)

    def _log_beside(self, video: Path) -> tuple[Importer, Path] | None:
        """Return the importer and the log for a video: that of --actions, or of the same name."""
        logs = [self._actions] if self._actions else self._beside(video, self._log_suffixes)
        if len(logs) > 1:
            cause = f"several logs are beside it ({', '.join(log.name for log in logs)})"
            raise PlayshardError(video, cause, "Choose one with --actions, or remove the others.")
        if not logs:
            return None
        return next(one for one in self._importers if one.recognizes(logs[0])), logs[0]

    def _listing(self, folder: Path) -> FolderContents:
        if folder not in self._listings:
            entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
            videos = sum(path.suffix.lower() in VIDEO_SUFFIXES for path in entries)
            # A folder that may not be read, such as a disk's lost+found, must fail alone.
            folders = tuple(one for one in entries if one.is_dir() and os.access(one, os.X_OK))
            self._listings[folder] = FolderContents(videos, folders)
        return self._listings[folder]

    def _is_recorders_log(self, path: Path) -> bool:
        """Return whether a file has a suffix that only a recorder's log has, such as `.mcap`.

        Unlike a table, such a file is worth a message if its video is missing.
        """
        return path.suffix.lower() in set(self._log_suffixes) - set(TABLE_SUFFIXES)

    def _beside(self, path: Path, suffixes: tuple[str, ...]) -> list[Path]:
        """Return the files of the same name as `path`, in any case, with one of the suffixes."""
        if path.parent not in self._files_by_stem:
            listing = self._files_by_stem[path.parent] = defaultdict(list)
            for file in sorted(path.parent.iterdir()):
                listing[file.stem.casefold()].append(file)
        same_stem = self._files_by_stem[path.parent][path.stem.casefold()]
        found = [file for file in same_stem if file.suffix.lower() in suffixes]
        return [file for file in found if file.stem == path.stem] or found


def one_session(sources: Sequence[InputFiles]) -> InputFiles:
    """Combine the files into which a recorder split its video into one source.

    They stay in the given order. If that is only alphabetical, they are sorted by their numbers.
    """
    files = [source.video for source in sources]
    if files == sorted(files):
        files.sort(key=by_number)
    first = next(source for source in sources if source.video == files[0])
    return InputFiles(first.video, first.log, tags=first.tags, pieces=Pieces("files", tuple(files)))


def _are_frames(entries: Sequence[Path]) -> bool:
    """Return whether these files include many pictures, all with numbered names."""
    pictures = [path for path in entries if is_picture(path.name)]
    return len(pictures) >= FEW_PICTURES and all(path.stem[-1:].isdigit() for path in pictures)


def _has_pictures(entries: Sequence[Path]) -> bool:
    """Return whether there is a picture among these entries, or directly in one of them."""
    # Unlike a listing, a glob passes over a folder that may not be read.
    inner = (one.name for path in entries if path.is_dir() for one in path.glob("*"))
    return any(map(is_picture, chain((path.name for path in entries), inner)))


def _may_be_table(path: Path) -> bool:
    """Return whether a file's suffix leaves open what it is, as `.txt`, `.log` and `.dat` do."""
    is_known = path.suffix.lower() in (*VIDEO_SUFFIXES, *TABLE_SUFFIXES) or is_picture(path.name)
    return not is_known and path.is_file()


def _attempt(find: Callable[..., InputFiles], *paths: Path) -> Found:
    """Call `find` with the paths, and return its error instead of raising it."""
    try:
        return find(*paths)
    except Exception as error:
        return failure_of(paths[0], error)
