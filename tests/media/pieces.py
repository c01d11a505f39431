"""Pieces of a stream, with numbered frames, on any clock."""

import io
from fractions import Fraction

import av

from playshard.media.reader import Video
from playshard.media.timestamps import read_times
from tests.support import number_of, numbered

CONTAINERS = {
    "ts": ("mpegts", {}),
    "mp4": ("mp4", {"movflags": "frag_keyframe+empty_moov+default_base_moof"}),
    "mkv": ("matroska", {}),
    "flv": ("flv", {}),
    "avi": ("avi", {}),
    "plain.mp4": ("mp4", {}),
}


def piece(kind, numbers, start=0, size=(64, 48), codec="libx264", b_frames=2, **muxer):
    """The bytes of a video at 30 frames a second whose clock begins at `start` seconds."""
    file, (name, options) = io.BytesIO(), CONTAINERS[kind]
    with av.open(file, "w", name, options | muxer) as output:
        output.metadata["title"] = "ada_lovelace"
        settings = {"g": "10", "bf": str(b_frames), "threads": "1"}
        if codec == "libx265":
            settings["x265-params"] = "log-level=none:pools=none"
        stream = output.add_stream(codec, 30, settings)
        stream.codec_context.width, stream.codec_context.height = size
        for index, number in enumerate(numbers):
            frame = av.VideoFrame.from_ndarray(numbered(number, size), "rgb24")
            frame.pts, frame.time_base = round(start * 30) + index, Fraction(1, 30)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return file.getvalue()


def read_back(path, whole=True):
    """Each frame's number by its place on the beat, and the cuts. Seeking finds the same frames."""
    video = Video(path, threads=2)
    times = read_times(video)
    assert video.damage is None or not whole
    numbers = [number_of(picture.rgb()) for picture in video.at(times)]
    for time, number in list(zip(times, numbers, strict=True))[::7]:
        assert number_of(next(video.at([time])).rgb()) == number
    beats = times * 30 / 1e9
    assert abs(beats - beats.round()).max() < 0.033
    places = beats.round().astype(int).tolist()
    return dict(zip(places, numbers, strict=True)), [round(cut * 30 / 1e9) for cut in video.cuts]
