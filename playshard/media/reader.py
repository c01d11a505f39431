"""The one video reader: streaming, with real timestamps."""

import io
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias, cast

import av
import numpy as np
from av.container import InputContainer

from playshard.arrays import Indices, Times
from playshard.errors import MissingPathError, PlayshardError, explain, reading
from playshard.files import open_seekable
from playshard.media.display import Display
from playshard.media.packets import DAMAGED, decode, main_stream, video_packets
from playshard.media.picture import Picture
from playshard.schemas.geometry import MAX_SIDE
from playshard.schemas.time import LONGEST_BRIDGE, MILLISECOND, SECOND, Nanos

# A stored time names the frame this close to it: the rounding of a container's clock, no more.
SAME_TIME: Nanos = 6 * MILLISECOND // 10

# Ahead by more than this, seeking beats decoding what lies between: a usual keyframe interval.
SEEK_BEYOND: Nanos = 4 * SECOND

# A timestamp further from 0 than this, 36 years, is damaged. Sums of others cannot overflow.
FARTHEST: Nanos = 2**60

FrameAndBefore: TypeAlias = tuple[av.VideoFrame, av.VideoFrame | None]

CUTS = "playshard cuts, in nanoseconds: "

REMEDY = "Check that it plays in a video player, and copy or export it again if it does not."
# PyAV 18, the last for Python 3.11, refuses a file whose tags are not UTF-8 unless it is told
# otherwise. PyAV 19 reads such files, and refuses the option.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}


def rows_at(times: Times, wanted: Times) -> Indices:
    """Return where in a video's rising `times` each wanted frame is, allowing for rounding."""
    return np.searchsorted(times, wanted - SAME_TIME).clip(max=len(times) - 1)


def check_file(path: Path, name: object = None) -> None:
    """Refuse a path that is missing, empty or not an ordinary file."""
    try:
        facts = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        raise MissingPathError(name or path) from None
    if not stat.S_ISREG(facts.st_mode):
        cause = "this is a folder or a device, not a video"
        raise PlayshardError(name or path, cause, "Give the files, as in videos/*.mp4.")
    if not facts.st_size:
        raise PlayshardError(name or path, "the file is empty", REMEDY)


def _demuxer(file: BinaryIO) -> InputContainer:
    options = {"protocol_whitelist": "none"}
    try:
        container = av.open(file, "r", options=options, **ANY_TAGS)
    except av.FFmpegError:
        # An MP4 that was cut inside a fragment's header opens only if it is not indexed first.
        file.seek(0)
        container = av.open(file, "r", options=options | {"fflags": "+ignidx"}, **ANY_TAGS)
    return cast(InputContainer, container)


@contextmanager
def open_video(file: BinaryIO, name: object, threads: int) -> Iterator[InputContainer]:
    """Open a file that must hold a video which can be decoded, and close it afterwards."""
    try:
        with file, _demuxer(file) as container:
            if not container.streams.video:
                raise PlayshardError(name, "holds no video", REMEDY)
            codec = main_stream(container).codec_context
            if codec is None:
                raise PlayshardError(name, "its codec is not supported", REMEDY)
            if max(codec.width, codec.height) > MAX_SIDE:
                cause = f"its picture is more than {MAX_SIDE} pixels wide or high"
                raise PlayshardError(name, cause, "Scale it down first.")
            codec.thread_type, codec.thread_count = "AUTO", threads
            yield container
    except av.FFmpegError as error:
        cause = f"not a video, or cut off or damaged ({error.strerror})"
        raise PlayshardError(name, cause, REMEDY) from None
    except OSError as error:
        raise explain(error, name) from None


def cuts_tag(cuts: Sequence[Nanos]) -> dict[str, str]:
    """Return the tag in which a video that was joined from pieces notes where each begins."""
    return {"comment": CUTS + " ".join(map(str, cuts))} if cuts else {}


def _cuts_in(tags: Mapping[str, str]) -> list[Nanos]:
    found = re.fullmatch(CUTS + r"((?:\d{1,18} )*\d{1,18})", tags.get("comment", ""))
    return [int(time) for time in found[1].split()] if found else []


class Video:
    """The main video stream of a file, or of a file's bytes.

    Times count from the first shown frame. `threads=0` decodes on all cores. A cut-off or damaged
    file gives its readable frames; once they have run out, `damage` says what was wrong.
    """

    def __init__(self, source: Path | bytes, threads: int = 1, name: object = None) -> None:
        self._source, self.threads = source, threads
        self.name = name or ("video" if isinstance(source, bytes) else source)
        self.damage: str | None = None
        with self._open(threads=1) as container:
            stream = main_stream(container)
            origin, first = next(self._stamped(container, False), (0, None))
            if first is None or stream.time_base is None:
                raise PlayshardError(self.name, "holds no frame with a timestamp", REMEDY)
            self._origin, self._tick = origin, stream.time_base
            # The first frame's time on the file's own clock, by which other tools name frames.
            self.start: Nanos = round(origin * self._tick * SECOND)
            self._display = Display(first, stream.sample_aspect_ratio)
            self._first, self.size = first, self._display.size
            # The times at which something else begins, in a video that `assemble` has joined.
            self.cuts = [cut - self.start for cut in _cuts_in(container.metadata)]
            # By the header, which may be wrong or missing: good for progress and sampling only.
            self.stated_duration: Nanos | None = (
                round(stream.duration * self._tick * SECOND)
                if stream.duration
                else container.duration and container.duration * SECOND // av.time_base
            )

    @property
    def first_picture(self) -> Picture:
        """The first frame, which was decoded when the video was opened."""
        return self._display(self._first)

    def keyframes(self, apart: Nanos) -> list[Nanos]:
        """Return the time of the first keyframe at least `apart` after the start, and so on.

        Nothing is decoded, and most of the file is skipped. The list ends at any damage.
        """
        found = [0]
        with self._open(threads=1) as container, suppress(av.FFmpegError, StopIteration):
            stream = main_stream(container)
            while True:
                target = self._origin + int((found[-1] + apart - SAME_TIME) / (self._tick * SECOND))
                container.seek(target, stream=stream)
                packets = video_packets(container, lambda damage: None)
                stamps = (packet.pts for packet in packets if packet.is_keyframe)
                stamp = next(one for one in stamps if one is not None and one > target)
                found.append(round((stamp - self._origin) * self._tick * SECOND))
        return found[1:]

    def frames(self, start: Nanos = 0) -> Iterator[tuple[Nanos, Picture]]:
        """Yield each frame from `start` on, with its time. Times rise strictly."""
        for time, pair in self._paired(self._intact, start):
            yield time, self._display(*pair)

    def times(self, start: Nanos = 0) -> Iterator[Nanos]:
        """Yield the times of `frames`, without the work of making pictures."""
        return (time for time, _ in self._intact(start))

    def on_one_thread(self) -> "Video":
        """Open the same video again, to be decoded on one thread."""
        return Video(self._source, 1, self.name)

    def at(self, times: Iterable[Nanos]) -> Iterator[Picture]:
        """Yield the frames at `times`, which never fall. A repeated time repeats its picture."""
        frames: Iterator[tuple[Nanos, FrameAndBefore]] = iter(())
        time: Nanos | None = None
        picture = None
        for wanted in map(int, times):
            if time is None or wanted - time > SEEK_BEYOND:
                frames = self._paired(self._timed, wanted - SAME_TIME)
            if time is None or wanted - time > SAME_TIME:
                time, pair = next((f for f in frames if wanted - f[0] <= SAME_TIME), (None, None))
                if time is None or pair is None or time - wanted > SAME_TIME:
                    cause = f"the frame at {wanted / SECOND:.3f} s is missing"
                    raise PlayshardError(self.name, cause, "Restore the video from a copy.")
                picture = self._display(*pair)
            assert picture
            yield picture

    def _paired(
        self, read: Callable[[Nanos], Iterator[tuple[Nanos, av.VideoFrame]]], start: Nanos
    ) -> Iterator[tuple[Nanos, FrameAndBefore]]:
        """Yield the frames of `read`, each with the one just before it if the video is interlaced.

        That one is decoded after a seek too, so that a frame always gives the same picture.
        """
        reach = LONGEST_BRIDGE if self._first.interlaced_frame else 0
        last, before = 0, None
        for time, frame in read(start - reach):
            if time >= start:
                yield time, (frame, before if time - last <= reach else None)
            last, before = time, frame

    def _intact(self, start: Nanos) -> Iterator[tuple[Nanos, av.VideoFrame]]:
        """Yield the frames but those that the decoder patched up, or predicted from such."""
        spoilt = False
        for time, frame in self._timed(start):
            spoilt = frame.is_corrupt or (spoilt and not frame.key_frame)
            if spoilt:
                self._report(DAMAGED)
            else:
                yield time, frame

    def _timed(self, start: Nanos) -> Iterator[tuple[Nanos, av.VideoFrame]]:
        scale, divisor = self._tick.numerator * SECOND, self._tick.denominator
        # Containers without an index seek past their target; then we aim earlier and earlier.
        for lead in (0, SECOND, 16 * SECOND, start):
            with self._open(self.threads) as container:
                sought = start - lead > 0
                if sought:
                    target = self._origin + (start - lead + 2 * SAME_TIME) * divisor // scale
                    container.seek(target, stream=main_stream(container))
                last = None
                for stamp, frame in self._stamped(container, sought):
                    time = ((stamp - self._origin) * scale + divisor // 2) // divisor
                    if abs(time) > FARTHEST:
                        self._report(DAMAGED)
                        continue
                    if last is None and sought and time > start + 2 * SAME_TIME:
                        break
                    if last is None or time > last:
                        last = time
                        if time >= start:
                            yield time, frame
                    elif time < last:
                        self._report("its timestamps run backwards")
                if last is not None or not sought:
                    return

    def _stamped(
        self, container: InputContainer, sought: bool
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        """Yield frames with their times in ticks of the stream's clock."""
        # AVI times packets only: a frame is shown when the packet that releases it is due.
        by_packet = container.format.name == "avi"
        following, step = None, 1
        for frame in decode(container, self._report, sought):
            stamp = frame.dts if by_packet else frame.pts
            if stamp is None:
                stamp = frame.pts if following is None else following
            if stamp is not None:
                if following is not None:
                    step = max(stamp - following + step, 1)
                following = stamp + step
                yield stamp, frame

    def _report(self, damage: str) -> None:
        self.damage = self.damage or damage

    @contextmanager
    def _open(self, threads: int) -> Iterator[InputContainer]:
        source = self._source
        # A file object, so that FFmpeg takes no name for a URL and follows no playlist elsewhere.
        with reading(self.name):
            if not isinstance(source, bytes):
                check_file(source, self.name)
            file = io.BytesIO(source) if isinstance(source, bytes) else open_seekable(source)
        with open_video(file, self.name, threads) as container:
            yield container
