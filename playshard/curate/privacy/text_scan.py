"""Finding all text in a stretch of video: OCR on a frame now and then, and tracks in between."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from playshard.arrays import Pixels, Times
from playshard.curate.privacy.tracks import UNCHANGED, Follower, Frame, Track
from playshard.extract.ocr import Ocr, Words
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.recordings.scans import Layer, TextLine
from playshard.schemas.geometry import Box, Placement, Size
from playshard.schemas.time import MILLISECOND, SECOND, Nanos

# Text that is up for a second is in at least one scanned frame.
INTERVAL: Nanos = 900 * MILLISECOND
# A line that one scan missed and the next one found is followed back past the miss.
LOOK_BACK: Nanos = 2 * INTERVAL
# The detector needs letters of about ten pixels. Small pictures are enlarged to the first height,
# and on every CLOSE_LOOK-th scan to the second, for the smallest print, which seldom changes.
HEIGHTS, CLOSE_LOOK = (576, 800), 5
MAX_ENLARGEMENT, MAX_HEIGHT = 3, 1088
# Lines are followed in a picture of at most this height, less at high rates, to bound memory.
TRACK_HEIGHT, TRACK_FPS = 720, 60
# A frame of which less than this share changed since the last scan has no new text.
UNCHANGED_SHARE = 1e-4
# Only digits read this surely are taken for a counter: a name can be misread as a number.
SURE_COUNTER = 0.95

Follow = Callable[[Words, Box], bool]


@dataclass
class _Counter:
    """A place that showed no word. Its digits change all the time, so it is not read each time."""

    box: Box
    scan: int


def scan_text(
    video: Video, times: Times, start: Nanos, end: Nanos, ocr: Ocr, follow: Follow
) -> list[TextLine]:
    """The text that is on screen from `start` to `end`. `times` are those of the video's frames.

    A line for which `follow` is false is taken to stand still from the scan before to the next.
    """
    beats = np.linspace(start, end, -(-(end - start) // INTERVAL) + 1)
    scanned = set(times[np.searchsorted(times, np.rint(beats), "right") - 1].tolist())
    around = times[(times >= start - LOOK_BACK) & (times <= end + INTERVAL)]
    fps = len(around) * SECOND / max(int(np.ptp(around)), 1)
    scanner = _Scanner(video.size, fps, ocr, follow)
    for time, picture in zip(around.tolist(), video.at(around), strict=True):
        scanner.add(time, picture, time in scanned)
    return list(scanner.lines(around))


class _Scanner:
    def __init__(self, size: Size, fps: float, ocr: Ocr, follow: Follow) -> None:
        self._size, self._ocr, self._follow = size, ocr, follow
        shrink = min(1, TRACK_HEIGHT * min(1, TRACK_FPS / fps) ** 0.5 / min(size))
        self._small = Size(round(size.width * shrink), round(size.height * shrink))
        self._recent: deque[Frame] = deque()
        self._followers: list[Follower] = []
        self._tracks: list[tuple[Words, Track]] = []
        self._unfollowed: list[tuple[Words, Nanos, Box]] = []
        self._counters: list[_Counter] = []
        self._scans, self._last_scanned = 0, np.zeros(self._small[::-1], np.uint8)

    def add(self, time: Nanos, picture: Picture, scan: bool) -> None:
        half = Size(-(-self._small.width // 2), -(-self._small.height // 2))
        planes = zip(picture.planes(), (self._small, half, half), strict=True)
        frame = Frame(time, [_resized(plane, size) for plane, size in planes])
        self._followers = [follower for follower in self._followers if follower.step(frame)]
        changed = scan and (cv2.absdiff(frame.planes[0], self._last_scanned) > 20).mean()
        if scan and (changed > UNCHANGED_SHARE or not self._scans):
            self._scan(frame, picture)
        self._recent.append(frame)
        while self._recent[0].time < time - LOOK_BACK:
            self._recent.popleft()

    def _scan(self, frame: Frame, picture: Picture) -> None:
        wanted = HEIGHTS[self._scans % CLOSE_LOOK == 0] / min(self._size)
        scale = min(max(wanted, 1), MAX_ENLARGEMENT, MAX_HEIGHT / min(self._size))
        # The detector works in steps of 32 pixels.
        large = Size(*(max(round(side * scale / 32), 1) * 32 for side in self._size))
        rgb, to_small = picture.rgb(large), _scaling(large, self._small)
        for found in self._ocr.find(rgb):
            box = to_small.cover(found)
            if not self._known(box):
                self._take(frame, box, self._ocr.read([rgb[found.slices]])[0])
        self._scans, self._last_scanned = self._scans + 1, frame.planes[0]

    def _known(self, box: Box) -> bool:
        slack = max(2, box.height // 4)
        followed = (f.box for f in self._followers if f.score > (UNCHANGED + 0.5) / 2)
        if any(other.grown(slack).holds(box) for other in followed):
            return True
        return any(
            self._scans - counter.scan < 2 * CLOSE_LOOK
            and counter.box.grown(slack).holds(box)
            and box.grown(2 * slack).holds(counter.box)
            for counter in self._counters
        )

    def _take(self, frame: Frame, box: Box, words: Words) -> None:
        if not self._follow(words, box):
            self._unfollowed.append((words, frame.time, box))
            if words.confidence > SURE_COUNTER:
                self._counters.append(_Counter(box, self._scans))
            return
        track = Track.found(frame, box)
        back = Follower(track, frame)
        for earlier in reversed(self._recent):
            if not back.step(earlier):
                break
        self._tracks.append((words, track))
        # The new track takes over from those that followed this line before it changed.
        self._followers = [f for f in self._followers if not box.grown(2).holds(f.box)]
        self._followers.append(Follower(track, frame))

    def lines(self, times: Times) -> Iterator[TextLine]:
        to_video = _scaling(self._small, self._size)
        for words, track in self._tracks:
            spans = [(first, last, *to_video.cover(box)) for first, last, box in track.spans()]
            # A frame lasts until the next one, and beyond the last one anything may follow.
            after = np.searchsorted(times, spans[-1][1], "right")
            lifetime = int(times[after]) - spans[0][0] if after < len(times) else SECOND
            yield TextLine(*words, track.layer(lifetime), spans)
        for words, time, box in self._unfollowed:
            span = time - INTERVAL, time + 2 * CLOSE_LOOK * INTERVAL
            yield TextLine(*words, Layer.FIXED, [(*span, *to_video.cover(box))])


def _scaling(source: Size, target: Size) -> Placement:
    return Placement(scale_x=target.width / source.width, scale_y=target.height / source.height)


def _resized(plane: Pixels, size: Size) -> Pixels:
    if plane.shape[::-1] == size:
        return plane
    return np.asarray(cv2.resize(plane, size, interpolation=cv2.INTER_LINEAR), np.uint8)
