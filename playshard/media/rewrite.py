"""Writing joined video: a `JoinedTimeline` goes in, and one MP4 comes out.

Packets are copied if that can be done, and else the frames are encoded again.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from typing import Any, BinaryIO, TypeAlias

import av
import numpy as np
from av.bitstream import BitStreamFilterContext
from av.container import InputContainer

from playshard.arrays import Times
from playshard.media.display import Display, Turn
from playshard.media.joints import JoinedTimeline, PlacedPackets
from playshard.media.packets import decode, decode_packets, main_stream, video_packets
from playshard.media.picture import Converter, Picture
from playshard.media.reader import cuts_tag
from playshard.media.sizes import first_is_usual, frames_by_size
from playshard.media.writer import TICK, VideoWriter, h264
from playshard.schemas.geometry import Size
from playshard.schemas.time import SECOND, Nanos, measure_fps

Packet: TypeAlias = "av.Packet[Any]"

COPIED_CODECS = ("h264", "hevc", "av1", "vp9")
# These can carry their header in each keyframe, so it may differ between parts. The pattern finds
# a keyframe after which the decoder keeps nothing of earlier frames.
FRESH_START = {
    "h264": re.compile(rb"\x00\x00\x01[\x25\x45\x65]"),
    "hevc": re.compile(rb"\x00\x00\x01[\x26\x28]"),
}
# No loss shows at this quality, and a dataset is encoded at a coarser one.
VISUALLY_LOSSLESS = 10
# The encoder's bytes depend on the number of its threads, so that is the same everywhere.
THREADS = 4


class _CannotCopyError(Exception):
    """Copying packets turned out to be impossible, so the frames must be encoded again."""

    pass


def rewrite(timeline: JoinedTimeline, file: BinaryIO, advance: Callable[[float], None]) -> None:
    """Write a timeline's parts to `file` as one MP4, by copying packets if possible.

    It gets the size of most frames, so that an advert or a turned phone at the start does not set
    it. `advance` counts packets.
    """
    sizes = sum((frames_by_size(placed.packets.part) for placed in timeline.parts), Counter[Size]())
    if first_is_usual(sizes) and _can_copy(timeline):
        with suppress(_CannotCopyError):
            return _copy(timeline, file, advance)
        file.seek(0)
        file.truncate()
    size = max(sizes, key=sizes.__getitem__, default=timeline.parts[0].packets.coding.size)
    return _encode(timeline, size, file, advance)


def _can_copy(timeline: JoinedTimeline) -> bool:
    """Return whether the parts' codecs and times allow copying their packets into one MP4."""
    parts = [placed.packets for placed in timeline.parts]
    first = parts[0].coding
    in_band = first.codec in FRESH_START
    return (
        first.codec in COPIED_CODECS
        and all(one.coding.codec == first.codec for one in parts)
        and (in_band or all(one.coding == first for one in parts))
        and all(one.timed and not one.hidden.any() for one in parts)
        and len(np.unique(_ticks(timeline.times))) == len(timeline.times)
    )


def _ticks(times: Times) -> Times:
    return np.asarray(np.rint(times * (TICK.denominator / SECOND)), np.int64)


def _decoding_ticks(shown: Times) -> Times:
    """Make rising decoding times for packets, each no later than the packet is shown."""
    ordered = np.sort(shown)
    lead = int((np.arange(len(shown)) - np.searchsorted(ordered, shown)).max())
    step = int(ordered[1] - ordered[0]) if lead else 0
    return np.concatenate([ordered[0] - step * np.arange(lead, 0, -1), ordered])[: len(shown)]


def _copy(timeline: JoinedTimeline, file: BinaryIO, advance: Callable[[float], None]) -> None:
    """Copy the parts' usable packets into one MP4, with their times on the timeline."""
    shown = _ticks(timeline.times)
    decoded = _decoding_ticks(shown)
    durations = np.diff(decoded, append=decoded[-1] + round(1 / TICK / _rate(timeline)))
    stamps = zip(shown.tolist(), decoded.tolist(), durations.tolist(), strict=True)
    joined = [placed for placed in timeline.parts if placed.joint[0]]
    if len({_orientation(placed) for placed in joined}) > 1:
        raise _CannotCopyError
    with av.open(file, "w", "mp4", {"fflags": "+bitexact"}) as output:
        output.metadata.update(cuts_tag(timeline.cuts))
        stream = None
        for placed in timeline.parts:
            with placed.packets.part.open() as container:
                if stream is None:
                    stream = output.add_stream_from_template(main_stream(container), True)
                    stream.time_base = TICK
                    stream.metadata.clear()
                    if placed.packets.coding.codec in FRESH_START:
                        # The muxer then takes the header from the first keyframe.
                        stream.codec_context.extradata = None
                for data, is_key in _self_contained_packets(placed, container):
                    packet = av.Packet(data)
                    packet.stream, packet.time_base, packet.is_keyframe = stream, TICK, is_key
                    packet.pts, packet.dts, packet.duration = next(stamps)
                    output.mux(packet)
                    advance(1)


def _orientation(placed: PlacedPackets) -> tuple[Turn, Fraction] | None:
    """Return a part's rotation and pixel shape, or None if no frame decodes.

    A file can state those only once, so all parts must agree.
    """
    with placed.packets.part.open() as container:
        first = next(decode(container, lambda damage: None, True), None)
        shape = main_stream(container).sample_aspect_ratio or Fraction(1)
        return (Turn.of(first), shape) if first else None


def _self_contained_packets(
    placed: PlacedPackets, container: InputContainer
) -> Iterator[tuple[bytes, bool]]:
    """Yield each usable packet's bytes, and whether it is a keyframe.

    Keyframes get the codec's header, so that decoding can begin at any of them.
    """
    coding = placed.packets.coding
    fresh_start = FRESH_START.get(coding.codec)
    # The filter puts the header of an MP4, FLV or Matroska file before each keyframe.
    name = f"{coding.codec}_mp4toannexb" if fresh_start else "null"
    convert = BitStreamFilterContext(name, main_stream(container))
    header = coding.header if fresh_start and coding.header.startswith(b"\0\0") else b""
    afresh, index = False, -1
    for index, packet in _read_again(placed, container):
        afresh = afresh or bool(placed.joint[index])
        if not placed.usable[index]:
            continue
        is_key = packet.is_keyframe
        try:
            data = b"".join(map(bytes, convert.filter(packet)))
        except av.FFmpegError:
            raise _CannotCopyError from None
        if afresh and fresh_start and not fresh_start.search(data):
            raise _CannotCopyError
        afresh = False
        lacks_header = is_key and header.strip(b"\0")[:8] not in data
        yield (header + data if lacks_header else data), is_key
    if index + 1 < len(placed.packets):
        raise _CannotCopyError  # The parts after it would get the missing packets' times.


def _read_again(placed: PlacedPackets, container: InputContainer) -> Iterator[tuple[int, Packet]]:
    """Yield the packets that were placed, with their indices.

    FFmpeg may find another end in a damaged file on this second reading.
    """
    return enumerate(islice(video_packets(container, lambda damage: None), len(placed.packets)))


def _rate(timeline: JoinedTimeline) -> float:
    return max(measure_fps(np.unique(timeline.times)), 1)


def _encode(
    timeline: JoinedTimeline, size: Size, file: BinaryIO, advance: Callable[[float], None]
) -> None:
    """Decode the parts and encode them as one MP4, at this size."""
    encoding = h264(size, VISUALLY_LOSSLESS)
    convert, tags = Converter(size, encoding.pixel_format), cuts_tag(timeline.cuts)
    with VideoWriter(file, size, _rate(timeline), encoding, THREADS, tags=tags) as writer:
        last = -1
        for placed in timeline.parts:
            for time, picture in _frames(placed, size):
                if (tick := round(time / SECOND / TICK)) > last:
                    writer.write(convert(picture), time)
                    last = tick
                advance(1)


def _frames(placed: PlacedPackets, size: Size) -> Iterator[tuple[Nanos, Picture]]:
    """Decode a part, and yield each undamaged picture with its time on the timeline."""
    in_order = iter(np.sort(placed.time[placed.usable]).tolist())
    with placed.packets.part.open() as container:
        stream, display, before, spoilt = main_stream(container), None, None, False
        packets = _numbered(placed, container)
        for frame in decode_packets(stream.codec_context, packets, lambda damage: None, True):
            # Each packet was given its number in place of its time.
            timed = placed.packets.timed and frame.pts is not None
            time = int(placed.time[frame.pts]) if timed else next(in_order, None)
            spoilt = frame.is_corrupt or (spoilt and not frame.key_frame)
            display = display or Display(frame, stream.sample_aspect_ratio, size)
            if time is not None and not spoilt:
                yield time, display(frame, before)
            before = frame


def _numbered(placed: PlacedPackets, container: InputContainer) -> Iterator["Packet | None"]:
    """Yield a part's usable packets with their index as timestamp, and None at each joint."""
    for index, packet in _read_again(placed, container):
        if placed.joint[index]:
            yield None
        if placed.usable[index]:
            if packet.is_discard and not placed.packets.hidden[index]:
                packet = av.Packet(bytes(packet))
                packet.is_keyframe = bool(placed.packets.key[index])
            packet.pts = packet.dts = index
            yield packet
    yield None
