"""Frames a second that one core delivers, against JPEGs in WebDataset and LeRobot's AV1."""

import io
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
import webdataset
from PIL import Image

import playshard
from benchmarks.measure import PLAYSHARD, Row, run, scratch
from playshard.arrays import Pixels

EPISODES, EPISODE_FRAMES = 3, 256
MAPS = "map01,map02,map03"
JPEG_QUALITY = 90
LEROBOT = {"crf": "30", "g": "2", "preset": "12"}
WINDOW = 20

# Video costs more the more the picture moves. Random play dithers; the explorer runs all the time.
POLICIES = ("random", "explorer")

# The readers take turns, and each one's best pass counts: a busy machine only ever slows a pass.
PASSES = 3

# Each item is `[frames, ...]`.
Reader = Callable[[], Iterator[Pixels]]


@dataclass(frozen=True)
class Stored:
    bytes_a_frame: float
    psnr: float  # of RGB, in dB


def rows() -> Iterator[Row]:
    cv2.setNumThreads(0)
    os.environ.setdefault("SVT_LOG", "1")  # Errors only.
    for policy in POLICIES:
        yield from _rows_of(policy)


def _rows_of(policy: str) -> Iterator[Row]:
    with scratch() as folder:
        play = ["vizdoom:freedoom2", "--policy", policy, "--map", MAPS, "--episodes", EPISODES]
        run([*PLAYSHARD, "generate", *play, "--episode-frames", EPISODE_FRAMES, "-o", folder / "r"])
        for codec in ("lossless", "h264"):
            run([*PLAYSHARD, "build", folder / "r", "--codec", codec, "-o", folder / codec])
        true = list(_ours(folder / "lossless"))
        dataset, jpegs, av1 = folder / "h264", _write_jpegs(true, folder), _write_av1(true, folder)
        readers: dict[str, Reader] = {
            "rgb": lambda: _ours(dataset),
            "yuv": lambda: _ours(dataset, yuv=True),
            "windows": lambda: _ours(dataset, WINDOW),
            "stock": lambda: _stock(jpegs),
            "opencv": lambda: _opencv(jpegs),
            "av1": lambda: _av1(av1),
        }
        ours = _stored(true, readers["rgb"], list(dataset.glob("*.tar")))
        jpeg, lerobot = _stored(true, readers["stock"], [jpegs]), _stored(true, readers["av1"], av1)
        passes = [{name: _speed(read) for name, read in readers.items()} for _ in range(PASSES)]
    speed = {name: max(one[name] for one in passes) for name in readers}

    footage = f"load, Doom 320x240, {policy} play"
    stock = f"stock WebDataset, JPEG quality {JPEG_QUALITY}"
    for what, reader, peer, peer_name, target in (
        ("RGB", "rgb", "stock", stock, "2 or more"),
        ("YUV", "yuv", "stock", stock, "2.7 or more"),
        (f"shuffled {WINDOW}-frame windows", "windows", "stock", stock, "none"),
        ("RGB", "rgb", "opencv", "the same JPEGs, decoded by OpenCV", "none"),
        ("RGB", "rgb", "av1", "LeRobot's AV1 settings", "none"),
    ):
        mine, theirs = speed[reader], speed[peer]
        rates = f"{mine:,.0f} frames/s", f"{theirs:,.0f} frames/s ({peer_name})"
        yield Row(f"{footage}: {what}", *rates, mine / theirs, target)
    for other, name, target in (
        (jpeg, "the JPEGs", "0.2 or less, within 1 dB"),
        (lerobot, "AV1", "none"),
    ):
        own, peers = (f"{s.bytes_a_frame:,.0f} at {s.psnr:.1f} dB" for s in (ours, other))
        ratio = ours.bytes_a_frame / other.bytes_a_frame
        yield Row(f"{footage}: bytes a frame", own, f"{peers} ({name})", ratio, target)


def _ours(dataset: Path, window: int | None = None, yuv: bool = False) -> Iterator[Pixels]:
    samples = playshard.load(dataset, window, shuffle=bool(window), yuv=yuv)
    return (sample["frames"][:, 0] for sample in samples)


def _stock(shard: Path) -> Iterator[Pixels]:
    samples = webdataset.WebDataset([str(shard)], shardshuffle=False).decode("rgb8")
    return (sample["jpg"][None] for sample in samples)


def _opencv(shard: Path) -> Iterator[Pixels]:
    for sample in webdataset.WebDataset([str(shard)], shardshuffle=False):
        pixels = cv2.imdecode(np.frombuffer(sample["jpg"], np.uint8), cv2.IMREAD_COLOR_RGB)
        yield np.asarray(pixels, np.uint8)[None]


def _av1(videos: list[Path]) -> Iterator[Pixels]:
    for video in videos:
        with av.open(video) as container:
            container.streams.video[0].thread_count = 1
            for frame in container.decode(video=0):
                rgb = cv2.cvtColor(frame.to_ndarray(), cv2.COLOR_YUV2RGB_I420)
                yield np.asarray(rgb, np.uint8)[None]


def _write_jpegs(clips: list[Pixels], folder: Path) -> Path:
    """One sample a frame, and nothing else in it: the least that the peer could have to read."""
    with webdataset.TarWriter(str(shard := folder / "jpegs.tar"), mtime=0) as tar:
        for number, frame in enumerate(frame for clip in clips for frame in clip):
            Image.fromarray(frame).save(jpeg := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
            tar.write({"__key__": f"{number:06d}", "jpg": jpeg.getvalue()})
    return shard


def _write_av1(clips: list[Pixels], folder: Path) -> list[Path]:
    videos = [folder / f"av1-{number}.mp4" for number in range(len(clips))]
    for clip, video in zip(clips, videos, strict=True):
        with av.open(video, "w") as container:
            stream = container.add_stream("libsvtav1", 35, dict(LEROBOT))
            assert isinstance(stream, av.VideoStream)
            stream.height, stream.width = clip.shape[1:3]
            for frame in clip:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            container.mux(stream.encode(None))
    return videos


def _stored(true: list[Pixels], read: Reader, files: list[Path]) -> Stored:
    pairs = zip(*((f for part in parts for f in part) for parts in (true, read())), strict=True)
    errors = [cv2.norm(a, b, cv2.NORM_L2SQR) / a.size for a, b in pairs]
    size = sum(file.stat().st_size for file in files)
    return Stored(size / len(errors), float(10 * np.log10(255**2 / np.mean(errors))))


def _speed(read: Reader) -> float:
    """By the CPU time of all this process's threads."""
    start = time.process_time()
    return sum(map(len, read())) / (time.process_time() - start)


if __name__ == "__main__":
    for row in rows():
        print(row)
