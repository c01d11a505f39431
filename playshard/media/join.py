"""Joining a dataset's clips into one MP4 by copying their packets, with no decoding."""

import io
from collections.abc import Iterable
from itertools import islice
from typing import BinaryIO

import av

from playshard.schemas.time import exact_rate


class CannotJoinError(Exception):
    """The clips' headers differ, or a clip stores its frames out of order."""


def join_clips(file: BinaryIO, clips: Iterable[tuple[bytes, int]], fps: float) -> None:
    """Write an MP4 with the given number of first frames of each clip.

    The file's clock counts frames, so frame `i` is at exactly `i / fps` however long it is.
    """
    step, written = 1 / exact_rate(fps), 0
    with av.open(file, "w", "mp4", {"fflags": "+bitexact"}) as output:
        stream, header = None, None
        for video, count in clips:
            with av.open(io.BytesIO(video), "r", "mp4") as container:
                source = container.streams.video[0]
                if stream is None:
                    stream = output.add_stream_from_template(source, True)
                    stream.time_base, header = step, source.codec_context.extradata
                if source.codec_context.extradata != header or source.codec_context.has_b_frames:
                    raise CannotJoinError
                for packet in islice(container.demux(source), count):
                    packet.stream, packet.time_base = stream, step
                    packet.pts, packet.dts, packet.duration = written, written, 1
                    output.mux(packet)
                    written += 1
