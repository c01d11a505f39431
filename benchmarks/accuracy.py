"""How right the labels that are read off the HUD are on all seven racing clips."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import FFMPEG, run, scratch
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.read import read_hud
from playshard.media.reader import Video
from tests.racing import CHANNELS, CLIPS, errors, truth, video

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


if __name__ == "__main__":
    with scratch() as work:
        for line in labels(work):
            print(line, flush=True)
