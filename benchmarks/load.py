"""Frames a second that one core delivers, against JPEGs in WebDataset and LeRobot's AV1.

python -m benchmarks.load
python -m benchmarks.load --targets   # only RGB, windows and latents
"""

import argparse
import io
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
import webdataset
from numpy.typing import NDArray
from PIL import Image

import playshard
from benchmarks.measure import PLAYSHARD, Row, run, scratch
from playshard.arrays import Pixels

EPISODES, EPISODE_FRAMES = 3, 256
MAPS = "map01,map02,map03"
JPEG_QUALITY = 90
LEROBOT = {"crf": "30", "g": "2", "preset": "12"}
WINDOW = 20
# As Stable Diffusion's VAE gives them: an eighth of each side, 4 channels, float16.
LATENT_SHRINK, LATENT_CHANNELS = 8, 4

# Video costs more the more the picture moves. Random play dithers; the explorer runs all the time.
POLICIES = ("random", "explorer")

# The readers take turns, and each one's best pass counts: a busy machine only ever slows a pass.
PASSES = 5

# Each item is `[frames, ...]`.
Reader = Callable[[], Iterator[Pixels]]


@dataclass(frozen=True)
class Stored:
    bytes_a_frame: float
    psnr: float  # of RGB, in dB


def rows(only_targets: bool = False) -> Iterator[Row]:
    cv2.setNumThreads(0)
    os.environ.setdefault("SVT_LOG", "1")  # Errors only.
    for policy in POLICIES:
        yield from _rows_of(policy, only_targets)


def _rows_of(policy: str, only_targets: bool) -> Iterator[Row]:
    with scratch() as folder:
        play = ["vizdoom:freedoom2", "--policy", policy, "--map", MAPS, "--episodes", EPISODES]
        run([*PLAYSHARD, "generate", *play, "--episode-frames", EPISODE_FRAMES, "-o", folder / "r"])
        for codec in ("lossless", "h264"):
            run([*PLAYSHARD, "build", folder / "r", "--codec", codec, "-o", folder / codec])
        true = list(_ours(folder / "lossless"))
        dataset, jpegs = folder / "h264", _write_jpegs(true, folder)
        playshard.annotate(dataset, _shrunk, name="latents", workers=0).raise_on_failure()
        readers: dict[str, Reader] = {
            "rgb": lambda: _ours(dataset),
            "windows": lambda: _ours(dataset, WINDOW),
            "latents": lambda: _latents(dataset),
            "stock": lambda: _stock(jpegs),
        }
        ours, others = _stored(true, readers["rgb"], list(dataset.glob("*.tar"))), []
        if not only_targets:
            av1 = _write_av1(true, folder)
            readers["yuv"] = lambda: _ours(dataset, yuv=True)
            readers["opencv"], readers["av1"] = lambda: _opencv(jpegs), lambda: _av1(av1)
            others = [
                (_stored(true, readers["stock"], [jpegs]), "the JPEGs", "0.2 or less, within 1 dB"),
                (_stored(true, readers["av1"], av1), "AV1", "none"),
            ]
        passes = [{name: _speed(read) for name, read in readers.items()} for _ in range(PASSES)]
    speed = {name: max(one[name] for one in passes) for name in readers}

    footage = f"Freedoom 320x240, {policy} play"
    stock = f"stock WebDataset, JPEG quality {JPEG_QUALITY}"
    for what, reader, peer, peer_name, target in (
        ("RGB", "rgb", "stock", stock, "2 or more"),
        ("YUV", "yuv", "stock", stock, "2.7 or more"),
        (f"shuffled {WINDOW}-frame windows", "windows", "stock", stock, "1.8 or more"),
        ("the same windows of stored latents", "latents", "stock", stock, "10 or more"),
        ("RGB", "rgb", "opencv", "the same JPEGs, decoded by OpenCV", "none"),
        ("RGB", "rgb", "av1", "LeRobot's AV1 settings", "none"),
    ):
        if reader not in speed or peer not in speed:
            continue
        mine, theirs = speed[reader], speed[peer]
        rates = f"{mine:,.0f} frames/s", f"{theirs:,.0f} frames/s ({peer_name})"
        yield Row(f"{footage}: {what}", *rates, mine / theirs, target)
    for other, name, target in others:
        own, peers = (f"{s.bytes_a_frame:,.0f} at {s.psnr:.2f} dB" for s in (ours, other))
        ratio = ours.bytes_a_frame / other.bytes_a_frame
        yield Row(f"{footage}: bytes a frame", own, f"{peers} ({name})", ratio, target)


def _ours(dataset: Path, window: int | None = None, yuv: bool = False) -> Iterator[Pixels]:
    samples = playshard.load(dataset, window, shuffle=bool(window), yuv=yuv)
    return (sample["frames"][:, 0] for sample in samples)


def _shrunk(sample: dict[str, Any]) -> NDArray[np.float16]:
    """Of a VAE's shape. Results are stored uncompressed, so their values change no speed."""
    pixels = sample["frames"][:, 0, ::LATENT_SHRINK, ::LATENT_SHRINK]
    channels = pixels.take(range(LATENT_CHANNELS), -1, mode="wrap")
    return np.moveaxis(channels, -1, 1).astype(np.float16)


def _latents(dataset: Path) -> Iterator[Pixels]:
    samples = playshard.load(dataset, WINDOW, shuffle=True, frames=False, extras=["latents"])
    return (sample["latents"] for sample in samples)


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
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--targets", action="store_true", help="only RGB, windows and latents")
    for row in rows(parser.parse_args().targets):
        print(row, flush=True)
