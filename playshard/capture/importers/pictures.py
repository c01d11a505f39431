"""Import a folder of pictures with a table in which each row belongs to one picture."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath

import numpy as np

from playshard.arrays import Doubles, Times
from playshard.capture.importers.interface import Imported, Importer, VideoInfo
from playshard.capture.importers.pieces import Pieces, by_number
from playshard.capture.importers.table import on_video_clock
from playshard.errors import PlayshardError
from playshard.files import names_in
from playshard.logs.action_log import action_log_of
from playshard.logs.layouts import LogLayout, Pictures
from playshard.logs.numbers import Numbers
from playshard.logs.options import TIME_UNITS, LogOptions
from playshard.logs.placing import unix_tick
from playshard.logs.sheet import Sheet, column_name, joined
from playshard.logs.stamps import CLOCK_COLUMNS, stamps_of
from playshard.logs.table import layout_of, sheets_of, table_of
from playshard.logs.table_files import peek
from playshard.media.timestamps import MAX_HOURS
from playshard.schemas.time import MILLISECOND, SECOND

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".tga")
USUAL_FOLDERS = ("images", "img", "frames")
DATE_IN_NAME = re.compile(r"(\d{4})" + r"\D(\d\d)" * 5 + r"\D(\d{1,9})")
# Pictures this many seconds apart are more likely timed in milliseconds.
SLOWEST_STEP = 2
# More pictures than this share with the time of the one before show a clock that is too coarse.
TIED_SHARE = 0.05
TIME = "picture_time"


@dataclass(frozen=True)
class _Rows:
    """A table's rows in order of time, each with its picture file and its time in nanoseconds."""

    sheet: Sheet  # in order of time, without the columns of file names
    layout: LogLayout
    files: list[Path | None]  # None where the picture is missing or has the time of the one before
    times: Times  # from the first picture


@dataclass(frozen=True)
class PictureImporter(Importer):
    """The importer for one table, whose pictures are in `folder` unless its rows say otherwise."""

    folder: Path
    honours = (
        *("channels", "state", "keys", "rename", "scale", "time_unit", "shown"),
        *("layout", "clock", "rate", "positions"),
    )

    def is_frame_exact(self, options: LogOptions) -> bool:
        return bool(options.layout and options.layout.exact)

    def pieces(self, log: Path, options: LogOptions) -> Pieces:
        """Return the table's picture files and their times, to be joined into a video."""
        rows = _read_rows(log, self.folder, options)
        times = (int(time) for time, file in zip(rows.times, rows.files, strict=True) if file)
        return Pieces("pictures", tuple(file for file in rows.files if file), tuple(times))

    def read(self, log: Path, video: VideoInfo, options: LogOptions) -> Imported:
        rows = _read_rows(log, self.folder, options)
        sheet = rows.sheet.with_columns(rows.sheet.columns | {TIME: rows.times / SECOND})
        layout = rows.layout.replace(rate=None, match=())
        table = table_of(iter([sheet]), layout, on_video_clock(options, TIME))
        actions = action_log_of(table, video.times, video.view.size)
        if missing := rows.files.count(None):
            note = f"{log}: {missing:,} rows have no picture of their own, and are lost frames."
            actions = replace(actions, notes=(*actions.notes, note))
        # A gap between pictures is a pause, however many there are.
        return Imported(actions, layout.game, view=video.view.replace(held=False))


def names_pictures(table: Path) -> bool:
    """Return whether a table's first row holds the name of a picture file."""
    try:
        return bool(_picture_columns(peek(table, CLOCK_COLUMNS)))
    except PlayshardError:
        return False


def is_picture(name: str) -> bool:
    return name.strip().lower().endswith(PICTURE_SUFFIXES)


def _picture_columns(sheet: Sheet) -> list[str]:
    return [
        name for name, cells in sheet.columns.items() if len(cells) and is_picture(str(cells[0]))
    ]


def _read_rows(log: Path, folder: Path, options: LogOptions) -> _Rows:
    """Read a table, find each row's picture and time, and sort the rows by time."""
    layout = layout_of(log, options)
    sheet = joined(sheets_of(log, layout, options))
    columns = _picture_columns(sheet)
    pictures = layout.pictures or (Pictures(column=columns[0]) if columns else None)
    if not pictures:
        files: list[Path | None] = [*_one_for_each_row(sheet, folder)]
        names = [str(file) for file in files]
    elif pictures.column in sheet.columns:
        names = [str(cell).strip() for cell in sheet.columns[pictures.column].to_pylist()]
        files = list(_locate(names, log.parent, folder, pictures))
    else:
        raise PlayshardError(log, f"it has no column {pictures.column}", "Correct the layout.")
    if not any(files):
        cause = f"none of its pictures was found, such as {PureWindowsPath(names[0]).name}"
        remedy = "Put them beside it, or import their folder with --actions TABLE."
        raise PlayshardError(log, cause, remedy)
    seconds = _seconds(sheet, [PureWindowsPath(name).stem for name in names], layout, options)
    if np.ptp(seconds) > MAX_HOURS * 3600:
        raise PlayshardError(log, f"it spans more than {MAX_HOURS} hours", "Split it by session.")
    order = np.argsort(seconds, kind="stable")
    times, files = np.rint((seconds[order] - seconds.min()) * SECOND), [files[i] for i in order]
    tied = np.append(False, np.diff(times) < MILLISECOND)
    if tied.mean() > TIED_SHARE:
        cause = "its pictures share times, which are too coarse"
        raise PlayshardError(log, cause, "Give the pictures a second with --rate.")
    files = [None if same else file for file, same in zip(files, tied, strict=True)]
    times -= times[next((row for row, file in enumerate(files) if file), 0)]
    unused = {*columns, column_name(options.clock or layout.clock or "")}
    sheet = sheet.with_columns({n: cells for n, cells in sheet.columns.items() if n not in unused})
    return _Rows(sheet.take(order), layout, files, times.astype(np.int64))


def _one_for_each_row(sheet: Sheet, folder: Path) -> list[Path]:
    """Return the folder's pictures in numeric order, and raise unless there is one for each row."""
    files = sorted((folder / n for n in names_in(folder) if is_picture(n)), key=by_number)
    files = [file for file in files if not file.name.startswith(".")]
    if len(files) != len(sheet.lines):
        cause = f"it has {len(sheet.lines):,} rows for {len(files):,} pictures"
        raise PlayshardError(sheet.path, cause, "Add a column with each row's file name.")
    return files


def _locate(
    names: Sequence[str], home: Path, folder: Path, pictures: Pictures
) -> Iterator[Path | None]:
    """Yield the file for each picture path in a table, or None where it is not found.

    A table is often moved, so the ends of each path are tried below `home`, the table's folder, and
    then the usual folders.
    """
    listings: dict[Path, set[str]] = {}
    others = [folder, home, *(home / name for name in (*pictures.folders, *USUAL_FOLDERS))]
    # The place of a first picture is that of all from its folder, so that no two sets are mixed.
    places: dict[PureWindowsPath, Path] = {}
    for path in map(PureWindowsPath, names):
        parts = path.parent.parts[1:] if path.anchor else path.parent.parts
        ends = (home.joinpath(*parts[start:]) for start in range(len(parts)))
        for place in [places[path.parent]] if path.parent in places else [*ends, *others]:
            if place not in listings:
                listings[place] = names_in(place)
            if path.name in listings[place]:
                places[path.parent] = place
                yield place / path.name
                break
        else:
            yield None


def _seconds(sheet: Sheet, stems: Sequence[str], layout: LogLayout, options: LogOptions) -> Doubles:
    """Return when each row's picture was taken, in seconds from an arbitrary zero."""
    if layout.pictures and layout.pictures.time_in_name and not (options.rate or options.clock):
        return np.array([_date_in(sheet, row, stem) for row, stem in enumerate(stems)])
    table = table_of(iter([sheet]), layout, options)
    numbers, rate = Numbers(joined(table.pieces)), table.options.rate
    if rate:
        counts = stamps_of(numbers, table.frame, whole=True) if table.frame else _counts(stems)
        return counts / rate
    if not table.time:
        remedy = "Give the pictures a second with --rate, or a time column with --clock."
        raise PlayshardError(sheet.path, "nothing says when its pictures were taken", remedy)
    stamps, unit = stamps_of(numbers, table.time.name), table.options.time_unit or table.time.unit
    tick = TIME_UNITS[unit] if unit else unix_tick(stamps.min())
    if not tick and len(stamps) > 1 and np.median(np.diff(np.sort(stamps))) >= SLOWEST_STEP:
        remedy = f"Say which unit it is with --time-unit {'|'.join(TIME_UNITS)}."
        raise PlayshardError(sheet.path, f"its {table.time.name} may not be in seconds", remedy)
    return np.asarray((stamps - stamps.min()) * (tick or SECOND) / SECOND)


def _counts(stems: Sequence[str]) -> Doubles:
    """Return the number at the end of each picture's name, or else the row numbers.

    The pictures' own numbers show where rows were deleted. They are used if they mostly rise by
    one.
    """
    found = [re.fullmatch(r"(.*?)(\d{1,9})", stem) for stem in stems]
    numbers = np.array([float(one[2]) for one in found if one])
    if len(numbers) == len(stems) > 1 and len({one[1] for one in found if one}) == 1:
        steps = np.diff(np.sort(numbers))
        if steps.min() == 1 == np.median(steps):
            return numbers
    return np.arange(len(stems), dtype=np.float64)


def _date_in(sheet: Sheet, row: int, stem: str) -> float:
    """Return the date and time in a picture's file name as Unix seconds."""
    try:
        *date, fraction = DATE_IN_NAME.findall(stem)[-1]
        whole = datetime.strptime(" ".join(date), "%Y %m %d %H %M %S").replace(tzinfo=UTC)
    except (IndexError, ValueError):
        cause = f"the name {stem[:80]} holds no date and time"
        raise sheet.fault(row, cause, "Give the pictures a second with --rate.") from None
    return whole.timestamp() + float(f"0.{fraction}")
