"""Putting the parts of a video on one clock: parts go in, and a `JoinedTimeline` comes out.

A downloaded stream's timestamps may restart or jump, as at an advert. A joint is a packet at which
decoding starts afresh, and a cut is a joint at which something else begins. Nothing is decoded
here.
"""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import av
import numpy as np

from playshard.arrays import Flags, Times
from playshard.errors import PlayshardError
from playshard.media.packets import DAMAGED, main_stream, video_packets
from playshard.media.parts import VideoPart
from playshard.media.reader import FARTHEST, REMEDY
from playshard.schemas.geometry import Size
from playshard.schemas.time import ROUNDING, SECOND, Nanos, exact_rate, measure_fps

# A download loses a few segments, and the stream's clock says truly how long they were. A step
# ahead by more than this is to another clock.
LONGEST_LOSS: Nanos = 60 * SECOND
STREAM_FORMATS = ("mpegts", "flv")
JOINED_FORMATS = (*STREAM_FORMATS, "matroska", "mov")
# Within other files a step ahead is a picture that stood still, up to this long.
LONGEST_STILL: Nanos = 3600 * SECOND
# A smaller step is a lost frame or a rough clock, and never a change of clocks by itself.
SMALL_STEP: Nanos = SECOND // 2
# A break may have this many adverts, each on its own clock.
CLOCKS_KEPT = 16
# Each part is opened twice, in about 10 ms. A day's stream has 43,200 segments.
MAX_PARTS = 200_000


class Coding(NamedTuple):
    """The codec, size and header that a decoder needs before it is given packets."""

    codec: str
    size: Size
    header: bytes


@dataclass(frozen=True)
class Packets:
    """The times and flags of one part's packets, in the order of decoding."""

    part: VideoPart
    format: str
    coding: Coding
    time: Times  # when each is shown, on the part's own clock
    key: Flags
    runs_back: Flags  # it is decoded well before the one before it
    new_header: Flags
    broken: Flags
    hidden: Flags  # an edit list leaves it out
    timed: bool  # false where the container knows only the order of decoding
    ends_early: bool  # its header promises more
    damage: str | None

    def __len__(self) -> int:
        return len(self.time)


@dataclass(frozen=True)
class PlacedPackets:
    """One part's packets, with their times on the clock that all parts share."""

    packets: Packets
    time: Times
    joint: Flags  # decoding starts afresh here
    usable: Flags  # all that it is predicted from is there


@dataclass(frozen=True)
class JoinedTimeline:
    """All parts of a video on one clock that starts at 0, with its cuts and any damage."""

    parts: list[PlacedPackets]
    cuts: list[Nanos]  # where something else begins
    damage: str | None

    @property
    def times(self) -> Times:
        """The times of the frames that can be shown, in the order of decoding."""
        return np.concatenate([one.time[one.usable & ~one.packets.hidden] for one in self.parts])


def may_have_joints(part: VideoPart) -> bool:
    """Return whether a part may hold joined pieces, judging by its header alone.

    A file whose header lists every frame was written in one go.
    """
    with part.open() as container:
        stream = main_stream(container)
        all_listed = 0 < len(stream.index_entries) <= stream.frames
        return container.format.name.startswith(JOINED_FORMATS) and not all_listed


def read_packets(part: VideoPart) -> Packets:
    """Read the time and the flags of each of a part's packets, without decoding any."""
    times, flags, damage = array("q"), array("b"), list[str]()
    with part.open() as container:
        stream, name = main_stream(container), container.format.name
        codec, tick = stream.codec_context, stream.time_base or 0
        coding = Coding(
            codec.codec.canonical_name, Size(codec.width, codec.height), codec.extradata or b""
        )
        scale, divisor = tick.numerator * SECOND, tick.denominator
        timed, stamp, decoded, header = name != "avi", 0, None, coding.header
        for packet in video_packets(container, damage.append):
            timed = timed and packet.pts is not None
            stamp = _stamp(packet, name, stamp)
            time = (stamp * scale + divisor // 2) // divisor
            # A damaged clock may be anywhere. Wrapped around, it is a clock like any other.
            times.append((time + FARTHEST) % (2 * FARTHEST) - FARTHEST)
            back = 0 if decoded is None or packet.dts is None else decoded - packet.dts
            decoded = packet.dts
            runs_back = back * scale > SMALL_STEP * divisor
            before = header
            if packet.has_sidedata("new_extradata"):
                header = bytes(packet.get_sidedata("new_extradata"))
            flags.extend((packet.is_keyframe, runs_back, header != before))
            flags.extend((packet.is_corrupt, packet.is_discard))
        listed = stream.frames > 0
    key, back_flags, new_header, broken, hidden = np.array(flags, bool).reshape(-1, 5).T
    if not listed:
        # FFmpeg also hides a fragment whose clock has started again.
        hidden = np.logical_and.accumulate(hidden)
    if hidden.all():
        raise PlayshardError(part.path, "holds no frame with a timestamp", REMEDY)
    note = DAMAGED if broken.any() else next(iter(damage), None)
    return Packets(
        part,
        name,
        coding,
        np.array(times),
        key,
        back_flags,
        new_header,
        broken,
        hidden,
        timed,
        bool(damage),
        note,
    )


def _stamp(packet: "av.Packet[av.VideoStream]", container: str, before: int) -> int:
    """Return a packet's timestamp in ticks, or else the one that follows `before`."""
    stamp = packet.dts if container == "avi" or packet.pts is None else packet.pts
    return before + (packet.duration or 1) if stamp is None else stamp


def lay_out(parts: Sequence[VideoPart], advance: Callable[[float], None]) -> JoinedTimeline:
    """Put the parts on one clock, and find the cuts and the packets that can be decoded.

    Each part's own clock is believed as far as it can be true. Where another clock begins, it goes
    on from where the last one ended. `advance` counts parts.
    """
    if len(parts) > MAX_PARTS:
        cause = f"it has more than {MAX_PARTS:,} pieces"
        raise PlayshardError(parts[0].path, cause, "Split it.")
    read, failures = [], []
    for part in parts:
        try:
            read.append(read_packets(part))
        except PlayshardError as error:
            failures.append(error)
        advance(1)
    if not read:
        raise failures[0]

    time = np.concatenate([packets.time for packets in read])
    key = np.concatenate([packets.key for packets in read])
    hidden = np.concatenate([packets.hidden for packets in read])
    firsts = np.cumsum([0, *map(len, read)])[:-1].tolist()
    restarts = _restarts(read, firsts, time, key, hidden)
    joint = np.concatenate([packets.new_header for packets in read])
    joint[[0, *restarts]] = True
    is_cut = joint.copy()
    for first, (before, packets) in zip(firsts[1:], pairwise(read), strict=True):
        joint[first] |= packets.part.is_new or packets.coding != before.coding
        is_cut[first] = joint[first] and not packets.part.follows

    end = 0
    for start, stop in pairwise([0, *restarts, len(time)]):
        shown = _shown(time, hidden, start, stop)
        time[start:stop] += end - shown[0]
        end += _length(shown)
    usable = _usable(time, key, np.concatenate([packets.broken for packets in read]), joint)
    if not (usable & ~hidden).any():
        raise PlayshardError(parts[0].path, "it holds no undamaged frame", REMEDY)
    zero = time[usable & ~hidden].min()
    time -= zero

    edges = [*np.flatnonzero(joint).tolist(), len(time)]
    starts = [int(_shown(time, hidden, a, b)[0]) for a, b in pairwise(edges) if is_cut[a]]
    columns = (np.split(column, firsts[1:]) for column in (time, joint, usable))
    placed = [PlacedPackets(*fields) for fields in zip(read, *columns, strict=True)]
    lost = failures or (~usable & (time >= 0)).any()
    damage = next((one.damage for one in read if one.damage), DAMAGED if lost else None)
    return JoinedTimeline(placed, [start for start in starts if start > 0], damage)


def _shown(time: Times, hidden: Flags, start: int, stop: int) -> Times:
    """Return the sorted times of the packets in a range that are shown, or of all if none is."""
    shown = time[start:stop][~hidden[start:stop]]
    return np.unique(shown if len(shown) else time[start:stop])


def _restarts(
    read: Sequence[Packets], firsts: Sequence[int], time: Times, key: Flags, hidden: Flags
) -> list[int]:
    """Return the indices of the packets at which another clock begins."""
    runs_back = np.concatenate([packets.runs_back for packets in read])
    believed = np.concatenate(
        [
            np.full(len(one), LONGEST_LOSS if one.format in STREAM_FORMATS else LONGEST_STILL)
            for one in read
        ]
    )
    parts = {first: one.part for first, one in zip(firsts, read, strict=True)}
    believed[[first for first, part in parts.items() if part.is_new]] = LONGEST_LOSS
    # A frame that is predicted from others goes on from them, however late it comes.
    fresh = key.copy()
    fresh[firsts] = True
    marks = np.flatnonzero(fresh | runs_back).tolist()

    restarts: list[int] = []
    gaps: list[tuple[int, Nanos, Nanos]] = []  # since the last restart: packet, from and to
    left: list[Nanos] = []  # the time at which each earlier clock was left
    for before, index in pairwise(marks):
        reached, now = int(_shown(time, hidden, before, index)[-1]), int(time[index])
        part = parts.get(index)
        # Within a part, a frame that is a little early has a rough clock and not another.
        if runs_back[index] or now <= reached - (0 if part else SMALL_STEP):
            if not key[index] and not runs_back[index] and now > time[before]:
                continue  # A segment that begins among frames that are shown out of order.
            # A clock that comes back to where it stepped ahead was another's, such as an advert's.
            if not (part and part.follows) and now > time[restarts[-1] if restarts else 0]:
                restarts += [at for at, start, stop in gaps if start - SMALL_STEP <= now < stop][
                    -1:
                ]
        elif now - reached <= believed[index] and not _resumes(left, reached, now):
            if now - reached > SMALL_STEP:
                gaps.append((index, reached, now))
            continue
        restarts.append(index)
        gaps, left = [], [] if part and part.follows else [*left[-CLOCKS_KEPT:], reached]
    return restarts


def _resumes(left: Sequence[Nanos], reached: Nanos, now: Nanos) -> bool:
    """Return whether a step ahead from `reached` to `now` takes up an earlier clock again.

    `left` has the time at which each earlier clock was left.
    """
    return any(reached + SMALL_STEP < end < now + SMALL_STEP for end in left)


def _length(shown: Times) -> Nanos:
    """Return the time from the first of these frames until the last one ends."""
    span = int(shown[-1] - shown[0])
    period = SECOND / exact_rate(max(measure_fps(shown), 1))
    # Rounded timestamps must not add up over many joints.
    on_beat = round(span / period) * period
    return round((on_beat if abs(on_beat - span) < ROUNDING else span) + period)


def _usable(time: Times, key: Flags, broken: Flags, joint: Flags) -> Flags:
    """Return which packets can be decoded: those after an unbroken keyframe, with a new time."""
    usable, taken = np.zeros(len(time), bool), set[Nanos]()
    since = None  # the keyframe from which decoding has gone on unbroken
    for index, now in enumerate(time.tolist()):
        if joint[index] or broken[index]:
            since = None
        if since is None and key[index] and not broken[index]:
            since = now
        if key[index]:
            taken.clear()
        usable[index] = since is not None and now >= since and now not in taken
        taken.add(now)
    return usable
