"""Decoded frames as a player would show them."""

import av
from av.video.reformatter import VideoReformatter

from playshard.media.picture import PLANAR_FORMATS, Picture
from playshard.schemas.geometry import Size


class Display:
    """Gives every frame of a stream one size and one of `PLANAR_FORMATS`."""

    def __init__(self, first: av.VideoFrame) -> None:
        self.size = Size(first.width, first.height)
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Picture:
        layout = frame.format
        if layout.name in PLANAR_FORMATS and (frame.width, frame.height) == self.size:
            return Picture(frame)
        planar = "gbrp" if layout.is_rgb or layout.has_palette else "yuv444p"
        return Picture(self._reformatter.reformat(frame, *self.size, planar, threads=1))
