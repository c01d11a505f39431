"""Finding the sizes of a video's frames, which change when a phone is turned.

A `VideoPart` goes in, and the number of its frames at each size comes out. Only keyframes are
decoded, since the size can change nowhere else.
"""

from collections import Counter

from playshard.media.display import Display
from playshard.media.packets import decode_packets, main_stream, video_packets
from playshard.media.parts import VideoPart
from playshard.schemas.geometry import Size


def frames_by_size(part: VideoPart) -> Counter[Size]:
    """Count a part's frames by the size at which they are shown. The first frame's comes first."""
    counts = _count(part, every_keyframe=False)
    if len(counts) > 1:
        counts = _count(part, every_keyframe=True)
    return Counter({size: frames for size, frames in counts.items() if size})


def first_is_usual(sizes: Counter[Size]) -> bool:
    """Return whether no size is more common than the first frame's, to which `Video` fits all."""
    return next(iter(sizes.values()), 0) == max(sizes.values(), default=0)


def _count(part: VideoPart, every_keyframe: bool) -> Counter[Size | None]:
    """Count each frame for the size of the last keyframe that was decoded, or None if that failed.

    Without `every_keyframe`, those are the first, second, third, fifth, ninth and so on. One of
    them lies in any stretch that holds most of the frames.
    """
    counts, size, keyframes = Counter[Size | None](), None, 0
    with part.open() as container:
        stream = main_stream(container)
        for packet in video_packets(container, lambda damage: None):
            if packet.is_keyframe:
                is_sample = keyframes.bit_count() <= 1
                if every_keyframe or is_sample or packet.has_sidedata("new_extradata"):
                    alone = [packet, None]
                    frames = [*decode_packets(stream.codec_context, alone, lambda _: None, False)]
                    size = Display(frames[0], stream.sample_aspect_ratio).size if frames else None
                keyframes += 1
            if keyframes:
                counts[size] += 1
    return counts
