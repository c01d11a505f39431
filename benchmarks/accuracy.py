"""How right the labels and the redaction are on all seven racing clips."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import playshard
from benchmarks.measure import FFMPEG, PLAYSHARD, run, scratch
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.read import read_hud
from playshard.folders import INDEX
from playshard.media.reader import Video
from playshard.schemas.geometry import Box
from playshard.shards.dataset import Dataset
from tests.racing import CHANNELS, CLIPS, RACING, errors, name_boxes, truth, video

VARIANTS = {
    "as recorded": None,
    "1440x1080 within 1920x1080": [
        "-vf",
        "scale=1440:1080,pad=1920:1080:240:0",
        "-preset",
        "ultrafast",
    ],
    "crf 33": ["-crf", 33, "-preset", "veryfast"],
    "15% darker": [
        "-vf",
        "lutyuv=16+(val-16)*.85:128+(val-128)*.85:128+(val-128)*.85",
        "-preset",
        "veryfast",
    ],
}


def labels(folder: Path) -> Iterator[str]:
    for variant, change in VARIANTS.items():
        logs = {}
        for clip in CLIPS:
            if change:
                run([*FFMPEG, "-i", video(clip), *change, folder / "v.mp4"])
            path = folder / "v.mp4" if change else video(clip)
            logs[clip] = read_hud(Video(path, threads=0), load_profile("torcs")).log
        each = np.array(
            [[errors(log, clip)[name] for name in CHANNELS] for clip, log in logs.items()]
        )
        cells = [
            f"{mean:.4f} ({worst:.4f})"
            for mean, worst in zip(each.mean(0), each.max(0), strict=True)
        ]
        for name in ("speed_kmh", "gear"):
            miss = np.concatenate(
                [log[name].value - truth(clip)[name] for clip, log in logs.items()]
            )
            cells.append(f"{np.mean(miss == 0):.1%}, {np.mean(abs(miss) > 0):.1%}")
        yield f"| {variant} | {' | '.join(cells)} |"


def redaction(folder: Path) -> str:
    boxes = []
    for clip in CLIPS:
        log = ["--actions", RACING / f"{clip}.truth.csv", "--channels", ",".join(CHANNELS)]
        run([*PLAYSHARD, "import", video(clip), *log, "--map", clip, "-o", folder / "r"])
    run([*PLAYSHARD, "build", folder / "r", "-o", folder / "set"])
    for sample in playshard.load(folder / "set"):
        start, frames = round(sample["json"]["start"] * 30), sample["frames"][:, 0]
        grey = (frames[..., 1] > 105) & (frames[..., 1] < 155)
        for first, last, _, box in name_boxes(sample["json"]["map"]):
            during = slice(max(first - start, 0), max(last + 1 - start, 0))
            boxes += grey[during, *Box(*box).slices].all(axis=(1, 2)).tolist()
    index = Dataset.open(folder / "set").table(INDEX)
    check = subprocess.run([*PLAYSHARD, "verify", folder / "set", "--privacy"], check=False)
    covered = np.mean(index["painted"].to_numpy())
    return (
        f"{np.mean(boxes):.2%} of {len(boxes):,} name boxes painted, {covered:.1%} of the picture, "
        f"{np.sum(index['frames']):,} frames kept; privacy check: status {check.returncode}"
    )


if __name__ == "__main__":
    with scratch() as work:
        print(redaction(work), flush=True)
        for line in labels(work):
            print(line, flush=True)
