"""Decode the clips that are being watched, and give the page their frames a few at a time."""

import threading
from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from typing import Any

import cv2

from playshard.errors import UsageError
from playshard.media.jpeg import encode_jpeg
from playshard.media.picture import Picture
from playshard.review.page_data import data_url, labels_of
from playshard.review.view.source import ClipSource, changed

# One answer has up to this many frames, and of large ones as many as take a tenth of a second.
BATCH_FRAMES, BATCH_PIXELS = 32, 2_000_000
# Ahead by more frames than this, seeking beats decoding what lies between.
SEEK_BEYOND = 64
# Enough for two tabs side by side. Each holds a decoder for each view, and a copy on the disk.
OPEN_CLIPS = 2
# The JPEG quality while a clip plays. A frame that stands still is sent without loss.
QUALITY = 88


class _OpenClip:
    """One clip that is being watched.

    It decodes on from where it stopped, so that playing costs one pass however long the clip is.
    """

    def __init__(self, source: ClipSource, key: str) -> None:
        self.version, self._files = source.version(key), ExitStack()
        self.excerpt = self._files.enter_context(source.open(key))
        self.batch = min(max(BATCH_PIXELS // self.excerpt.frame_pixels, 1), BATCH_FRAMES)
        self._ahead: Iterator[tuple[Picture, ...]] | None = None
        self._place = 0

    def frames(self, first: int, lossless: bool) -> list[dict[str, Any]]:
        """Return the next batch of frames from `first` on, each as picture URLs and boxes."""
        excerpt, length = self.excerpt, len(self.excerpt)
        if not 0 <= first < length:
            raise UsageError(f"frame {first}", "there is none", f"Give 0 to {length - 1}.")
        # After an error it is gone, and the next call begins anew.
        ahead, self._ahead = self._ahead, None
        if ahead is None or not 0 <= first - self._place <= SEEK_BEYOND:
            views = (excerpt.pictures(view, first) for view in range(excerpt.views))
            ahead, self._place = zip(*views, strict=True), first
        stop = min(first + self.batch, length)
        frames = [
            {"pictures": [_url(one, lossless) for one in pictures], "boxes": self._boxes(frame)}
            for frame, pictures in enumerate(
                islice(ahead, first - self._place, stop - self._place), first
            )
        ]
        self._ahead, self._place = ahead, stop
        return frames

    def _boxes(self, frame: int) -> list[list[list[int]]] | None:
        """Return each view's painted boxes on one frame, or None if the clip stores none."""
        boxes = self.excerpt.boxes
        return None if boxes is None else [own[own[:, 2] > 0].tolist() for own in boxes[frame]]

    def close(self) -> None:
        self._ahead = None
        self._files.close()


class OpenClips:
    """The few clips that were watched last, kept open.

    One thread decodes at a time, which bounds memory however many requests come.
    """

    def __init__(self, source: ClipSource) -> None:
        self._source, self._lock = source, threading.Lock()
        self._open: dict[str, _OpenClip] = {}  # the one that was used last comes last

    def labels(self, key: str) -> dict[str, Any]:
        """Open a clip, and return its facts and labels as the player's JSON."""
        version = self._source.version(key)
        with self._lock:
            clip = self._get(key, version)
        excerpt = clip.excerpt
        return labels_of(excerpt, len(excerpt)) | {"version": clip.version, "batch": clip.batch}

    def frames(self, key: str, version: str, first: int, lossless: bool) -> list[dict[str, Any]]:
        """Return a batch of a clip's frames.

        Raise if the clip is no longer of the page's `version`.
        """
        with self._lock:
            clip = self._get(key, version)
            if clip.version != version:
                raise changed(key)
            return clip.frames(first, lossless)

    def close(self) -> None:
        with self._lock:
            while self._open:
                self._open.popitem()[1].close()

    def _get(self, key: str, version: str) -> _OpenClip:
        """Return the open clip with this key, opening it and closing the oldest if need be."""
        if key in self._open and self._open[key].version != version:
            self._open.pop(key).close()
        self._open[key] = self._open.pop(key) if key in self._open else _OpenClip(self._source, key)
        if len(self._open) > OPEN_CLIPS:
            self._open.pop(next(iter(self._open))).close()
        return self._open[key]


def _url(picture: Picture, lossless: bool) -> str:
    """Encode a picture as a `data:` URL: a PNG if `lossless`, and else a JPEG."""
    if not lossless:
        return data_url(encode_jpeg(picture.rgb(), QUALITY))
    png = cv2.imencode(".png", cv2.cvtColor(picture.rgb(), cv2.COLOR_RGB2BGR))[1]
    return f"data:image/png;base64,{b64encode(png.tobytes()).decode()}"
