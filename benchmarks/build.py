"""`build` beside ffmpeg's transcode with the same size and encoder settings."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import FFMPEG, PLAYSHARD, Row, best_of, racing_footage, run, scratch
from playshard.media.writer import for_training
from playshard.schemas.geometry import Size
from playshard.schemas.recipe import Recipe
from playshard.shards.recipes import PRESETS

# The footage repeats itself, and all of it must be encoded for the times to compare. ffmpeg seeks
# no names, so only the profile's boxes are painted; `redact.py` times the search.
RECIPE = "[filters]\nduplicates = false\n"
TARGET = 1.1


def transcode(video: Path, size: Size, fps: int) -> list[object]:
    encoding = for_training(size, Recipe().crf)
    options = [word for name, value in encoding.options.items() for word in (f"-{name}", value)]
    picture = f"fps={fps},scale={size.width}:{size.height}"
    output = video.with_name("peer.mp4")
    return [*FFMPEG, "-i", video, "-vf", picture, "-c:v", encoding.codec, *options, output]


def rows() -> Iterator[Row]:
    with scratch() as folder:
        (folder / "recipe.toml").write_text(RECIPE)

        def extracted(video: Path) -> Path:
            run([*PLAYSHARD, "extract", video, "--hud", "torcs", "-o", folder / video.stem])
            return folder / video.stem

        def build(recordings: Path, name: object, *options: object) -> list[object]:
            output = ["-o", folder / f"set-{name}", "--recipe", folder / "recipe.toml"]
            return [*PLAYSHARD, "build", recordings, *output, "--redact", "profile", *options]

        long, short = (racing_footage(folder, minutes) for minutes in (10, 1))
        recordings, small = extracted(long), ["--size", "320x240"]
        ours = best_of(lambda n: build(recordings, n, *small))
        peer = best_of(lambda _: transcode(long, Size(320, 240), 30))
        yield Row.of_times("`build`, 640x480 to 320x240", ours, "ffmpeg's transcode", peer, TARGET)
        yield Row.of_memory("`build`", ours, run(build(extracted(short), "short", *small)))

        core = ["taskset", "-c", min(os.sched_getaffinity(0))]
        one = run([*core, *build(recordings, "one", *small, "--workers", 1)])
        speeds = f"{ours.seconds:.1f} s", f"one worker on one core: {one.seconds:.1f} s"
        yield Row(
            "`build`, speed of two workers", *speeds, one.seconds / ours.seconds, "1.8 or more"
        )

        script = run(
            [sys.executable, Path(__file__).with_name("usual_script.py"), long, folder / "jpeg"]
        )
        yield Row.of_times("`build`, 640x480 to 320x240", ours, "OpenCV, JPEG, ShardWriter", script)
        sizes = [
            sum(f.stat().st_size for f in (folder / n).glob("*.tar")) / 1e6
            for n in ("set-0", "jpeg")
        ]
        yield Row(
            "size of those shards",
            f"{sizes[0]:.0f} MB",
            f"JPEG: {sizes[1]:.0f} MB",
            sizes[0] / sizes[1],
            "",
        )

        # Twenty seconds are enlarged and then repeated, since enlarging is slow.
        piece, large = folder / "piece.mp4", folder / "large.mp4"
        enlarge = [
            "-vf",
            "setpts=N/60/TB,scale=1920:1080",
            "-r",
            60,
            "-preset",
            "superfast",
            "-g",
            120,
        ]
        run([*FFMPEG, "-i", short, *enlarge, "-t", 20, "-crf", 25, piece])
        run([*FFMPEG, "-stream_loop", 5, "-i", piece, "-c", "copy", large])
        (folder / "recipe.toml").write_text((PRESETS / "wham.toml").read_text() + f"\n{RECIPE}")
        ours = run(build(extracted(large), "wham"))
        peer = run(transcode(large, Size(300, 180), 10))
        yield Row.of_times("`build`, 1080p60 to `wham`", ours, "ffmpeg's transcode", peer, TARGET)


if __name__ == "__main__":
    for row in rows():
        print(row, flush=True)
