"""A first default build of footage with names on it, beside one with `--redact off`."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import FFMPEG, FOOTAGE, PLAYSHARD, Cost, Row, run, scratch

# The footage repeats itself, and all of it must be built.
RECIPE = 'fps = 10\nsize = "300x180"\n[filters]\nduplicates = false\n'
CLIP_SECONDS = 20


def first_build(folder: Path, minutes: int, redact: str) -> Cost:
    video, name = folder / f"{minutes}.mp4", f"{minutes}-{redact}"
    loops = ["-stream_loop", minutes * 60 // CLIP_SECONDS - 1]
    run([*FFMPEG, *loops, "-i", FOOTAGE / "names" / "online.mp4", "-c", "copy", video])
    rows = "".join(f"{step / 10},{step % 7 / 7}\n" for step in range(minutes * 600))
    video.with_suffix(".csv").write_text(f"time,throttle\n{rows}")
    (folder / "recipe.toml").write_text(RECIPE)
    run([*PLAYSHARD, "import", video, "-o", folder / name])
    run([*PLAYSHARD, "tag", folder / name, "--delay", 0])  # Seeking it would add to both builds.
    options = ["--recipe", folder / "recipe.toml", "--redact", redact]
    return run([*PLAYSHARD, "build", folder / name, "-o", folder / f"set-{name}", *options])


def rows() -> Iterator[Row]:
    with scratch() as folder:
        ours, off = (first_build(folder, 1, redact) for redact in ("auto", "off"))
        times = f"{ours.cpu_seconds:.1f} s", f"`--redact off`: {off.cpu_seconds:.1f} s"
        what = "CPU of a first build, 720p to 300x180 at 10 fps"
        yield Row(what, *times, ours.cpu_seconds / off.cpu_seconds, "3 or less")
        yield Row.of_memory("that build", first_build(folder, 10, "auto"), ours)


if __name__ == "__main__":
    print(*rows(), sep="\n")
