"""Decoding a stream as far as it can be read: a container goes in, and frames come out.

Damage is passed to a `report` function, and decoding goes on where it can.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

# Headers round a duration, and may count a last frame's stay that its packet does not.
PROMISE_SLACK_SECONDS = 0.25

CUT_OFF = "the file is cut off"
DAMAGED = "the file is cut off or damaged"

STILLS = Disposition.attached_pic | Disposition.still_image | Disposition.timed_thumbnails
# Matroska keeps a cover as an ordinary stream, which only its codec gives away.
PICTURE_CODECS = ("mjpeg", "png", "bmp", "webp")


def main_stream(container: InputContainer) -> av.VideoStream:
    """Return the video stream that a player shows: no cover, and the default or else the first."""

    def rank(stream: av.VideoStream) -> tuple[bool, ...]:
        is_still = bool(stream.disposition & STILLS) or stream.frames == 1
        of_pictures = stream.codec_context is None or stream.codec_context.name in PICTURE_CODECS
        return is_still, of_pictures, not stream.disposition & Disposition.default

    return min(container.streams.video, key=rank)


def decode(
    container: InputContainer, report: Callable[[str], None], sought: bool
) -> Iterator[av.VideoFrame]:
    """Yield a container's video frames, and pass any damage to `report`.

    After a seek (`sought`) or damage, frames begin at the next keyframe.
    """
    codec = main_stream(container).codec_context
    return decode_packets(codec, chain(video_packets(container, report), [None]), report, sought)


def decode_packets(
    codec: av.VideoCodecContext,
    packets: Iterable["av.Packet[Any] | None"],
    report: Callable[[str], None],
    sought: bool,
) -> Iterator[av.VideoFrame]:
    """Decode packets into frames, and skip from a damaged one to the next keyframe.

    None among the packets ends a piece of video, and another piece may follow.
    """
    lost = sought
    for packet in packets:
        if lost and (packet is None or not packet.is_keyframe):
            continue
        lost = packet is not None and packet.is_corrupt
        try:
            # In place of a broken packet, collect the whole frames that the decoder still holds.
            frames = codec.decode(None if lost else packet)
        except av.FFmpegError:
            frames, lost = [], True
        if lost:
            report(DAMAGED)
        if lost or packet is None:
            codec.flush_buffers()
        yield from frames


def video_packets(
    container: InputContainer, report: Callable[[str], None]
) -> Iterator["av.Packet[Any]"]:
    """Yield a container's video packets, and tell `report` if the file is damaged or cut off."""
    stream = main_stream(container)
    # Matroska states one duration for the whole file, which the sound may be alone in reaching.
    watched = [stream] if stream.duration else list(container.streams)
    ends: dict[int, int] = {}
    try:
        for packet in container.demux(watched):
            if not packet.size:
                continue
            index, stamp = packet.stream_index, packet.dts if packet.pts is None else packet.pts
            if stamp is not None:
                ends[index] = max(ends.get(index, stamp), stamp + (packet.duration or 0))
            if index == stream.index:
                yield packet
    except av.FFmpegError:
        report(DAMAGED)
    except IndexError:
        pass  # PyAV raises it after the last packet, if a stream has appeared in mid-file.
    if _promises_more(container, ends):
        report(CUT_OFF)


def _promises_more(container: InputContainer, ends: dict[int, int]) -> bool:
    """Return whether a file's header promises more than was read, so that it is cut off.

    `ends` has the last timestamp that each stream reached, in its own ticks.
    """
    stream = main_stream(container)
    if count := len(stream.index_entries):
        last = stream.index_entries[count - 1]
        if container.size and last.pos + last.size > container.size:
            return True
    if container.format.name == "avi":
        promised = float(stream.frames * (stream.time_base or 0))
    elif stream.duration:
        # A clock that is about to wrap starts below zero.
        promised = float(
            (stream.duration + min(stream.start_time or 0, 0)) * (stream.time_base or 0)
        )
    else:
        promised = (container.duration or 0) / av.time_base
    reached = [float(end * (container.streams[i].time_base or 0)) for i, end in ends.items()]
    return bool(reached) and max(reached) < promised - PROMISE_SLACK_SECONDS
