"""Making one ordinary video out of several files, a stream's pieces or a list of pictures.

Each function writes an MP4 to `target`, which gets its name only when it is whole. The same
inputs give the same bytes. Packets are copied where all parts have one codec, and else the frames
are encoded again with no visible loss. Sound and the inputs' tags are left out. Where something
else begins, the file notes a cut, which `Video.cuts` reads.
"""

import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image

from playshard.arrays import Pixels, Times
from playshard.errors import PlayshardError, reading
from playshard.files import atomic_file, names_in
from playshard.media.joints import JoinedTimeline, lay_out, may_have_joints, read_packets
from playshard.media.parts import ByteRange, VideoPart, parts_of
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.media.rewrite import THREADS, VISUALLY_LOSSLESS, rewrite
from playshard.media.sizes import first_is_usual, frames_by_size
from playshard.media.timestamps import MAX_FPS, check_span
from playshard.media.writer import LOSSLESS, VideoWriter, h264
from playshard.progress import progress
from playshard.schemas.geometry import MAX_SIDE, Size
from playshard.schemas.time import SECOND, measure_fps

# As Steam and FFmpeg name them. Stream 0 is the video, and stream 1 the sound.
DASH_HEADER = "init-stream0.m4s"
DASH_CHUNK = re.compile(r"chunk-stream0-(\d+)\.m4s")
PICTURE_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "TIFF", "PPM", "TGA")


def join_files(paths: Sequence[Path], target: Path) -> str | None:
    """Join the files of one session into `target`, in order and with no cut between them.

    A file whose clock starts again begins one frame after the last frame of the one before. Returns
    what is wrong with the video, as `Video.damage` would. A file that is cut off is refused unless
    it is the last, since the time of all that follows would be a guess.
    """
    parts: list[VideoPart] = []
    for path in paths:
        first, *others = parts_of(path)
        parts += [replace(first, follows=True), *others]
        ending = read_packets(parts[-1])
        if ending.ends_early and path != paths[-1]:
            cause = "it is cut off, so the time of the files after it is not known"
            raise PlayshardError(path, cause, "Copy it again, or import the files up to this one.")
    return write_joined(_laid_out(parts), target)


def is_dash_folder(path: Path) -> bool:
    """Return whether this folder itself holds a video's chunks, as Steam saves a recording."""
    return any(map(DASH_CHUNK.fullmatch, names_in(path)))


def join_dash(folder: Path, target: Path) -> str | None:
    """Join a DASH folder's chunks. A missing one leaves a gap, so later frames keep their times.

    Returns what is wrong with the video, as `Video.damage` would. The manifest is not read: a
    recording that was broken off has none.
    """
    names = names_in(folder)
    chunks = sorted(
        (int(found[1]), found[0]) for found in map(DASH_CHUNK.fullmatch, names) if found
    )
    if DASH_HEADER not in names or not chunks:
        missing = DASH_HEADER if chunks else "chunk-stream0-00001.m4s"
        raise PlayshardError(folder, f"it has no {missing}", "Copy the whole folder again.")
    header = ByteRange.whole(folder / DASH_HEADER)
    timeline = _laid_out(
        [VideoPart((header, ByteRange.whole(folder / name))) for _, name in chunks]
    )
    if timeline.parts[0].packets.part.path.name != chunks[0][1]:
        cause = "the first chunk is damaged, so the time of the others is not known"
        remedy = "Copy it again, or delete it and count the log's time from the next."
        raise PlayshardError(folder / chunks[0][1], cause, remedy)
    complete = chunks[-1][0] - chunks[0][0] < len(chunks)
    return write_joined(timeline, target) or (None if complete else "a chunk is missing")


def find_joints(path: Path) -> JoinedTimeline | None:
    """Return the timeline of a file that must be written again, or None for an ordinary video.

    Such a file is made of joined pieces, ends in a crash's zeros, or begins at another size than
    most of its frames have.
    """
    parts = parts_of(path)
    if parts[0].ranges != (ByteRange.whole(path),) or not first_is_usual(frames_by_size(parts[0])):
        return _laid_out(parts)
    if not may_have_joints(parts[0]):
        return None
    timeline = _laid_out(parts)
    return timeline if timeline.cuts else None


def write_joined(timeline: JoinedTimeline, target: Path) -> str | None:
    """Write a timeline's parts as one MP4, and return any damage as `Video.damage` would."""
    name, times = timeline.parts[0].packets.part.path, timeline.times
    check_span(name, times)
    with atomic_file(target) as file, progress(f"Joining {name}", len(times)) as advance:
        rewrite(timeline, file, advance)
    return timeline.damage


@contextmanager
def open_whole(path: Path, threads: int) -> Iterator[Video]:
    """Open a user's video with the frames and times that a recording of it would have.

    A file made of pieces is first joined into a temporary one.
    """
    timeline = find_joints(path)
    with tempfile.TemporaryDirectory() as folder:
        joined = Path(folder) / "joined.mp4"
        if timeline:
            write_joined(timeline, joined)
        yield Video(joined if timeline else path, threads, path)


def join_pictures(pictures: Iterable[Path | bytes], times: Times, target: Path) -> None:
    """Encode picture files, or their contents, each at its time in nanoseconds.

    The video's clock starts at the first, and rounds by 6 microseconds at most. JPEG pictures
    suffer no visible loss, and the others none at all.
    """
    if not len(times):
        raise PlayshardError(target.stem, "it has no pictures", "Check the folder and its table.")
    check_span(target.stem, times)
    read = _read_pictures(pictures, times)
    first, lossy = next(read)
    size = Size(first.shape[1], first.shape[0])
    encoding = h264(size, VISUALLY_LOSSLESS) if lossy else LOSSLESS
    with (
        atomic_file(target) as file,
        VideoWriter(file, size, max(measure_fps(times), 1), encoding, THREADS) as writer,
        progress("Reading pictures", len(times)) as advance,
    ):
        for index, pixels in enumerate(chain([first], (pixels for pixels, _ in read))):
            writer.write(Picture.from_array(pixels), int(times[index] - times[0]))
            advance(1)


def _laid_out(parts: Sequence[VideoPart]) -> JoinedTimeline:
    """Put the parts on one timeline, while showing progress."""
    with progress(f"Reading {parts[0].path}", len(parts), "pieces", len(parts) > 1) as advance:
        return lay_out(parts, advance)


def _read_pictures(pictures: Iterable[Path | bytes], times: Times) -> Iterator[tuple[Pixels, bool]]:
    """Yield each picture as RGB with whether it is lossy, checking its size and its time."""
    # Checked before anything is written, since the rate is measured on these times.
    early = np.flatnonzero(np.diff(times) < SECOND // MAX_FPS) + 1
    size = None
    for index, (source, _) in enumerate(zip(pictures, times, strict=True)):
        name = f"picture {index}" if isinstance(source, bytes) else source
        if len(early):
            if index < early[0]:
                continue
            cause = "its time is not a millisecond or more after that of the picture before it"
            raise PlayshardError(name, cause, "Give each picture its own time, in rising order.")
        pixels, lossy = _read_picture(source, name)
        own = Size(pixels.shape[1], pixels.shape[0])
        size = size or own
        if own != size:
            cause = f"it is {own}, and the pictures before it are {size}"
            raise PlayshardError(name, cause, "Scale them to one size, or import them apart.")
        yield pixels, lossy


def _read_picture(source: Path | bytes, name: object) -> tuple[Pixels, bool]:
    """Decode a picture file or its bytes to RGB, and say whether it was a JPEG."""
    with reading(name):
        file = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
    try:
        with file, Image.open(file, formats=PICTURE_FORMATS) as image:
            if max(image.size) > MAX_SIDE:
                cause = f"it is more than {MAX_SIDE} pixels wide or high"
                raise PlayshardError(name, cause, "Scale it down first.")
            return np.asarray(image.convert("RGB")), image.format == "JPEG"
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        cause = "not a picture, or cut off or damaged"
        raise PlayshardError(name, cause, "Copy it again, or delete its row.") from None
