"""The CPU of builds of real play, beside ffmpeg's transcode to the same size."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.build import transcode
from benchmarks.measure import FOOTAGE, PLAYSHARD, Cost, Row, run, scratch
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.search import find_recordings
from playshard.schemas.geometry import Size

RECORDINGS = {
    "Minetest": "genres/minetest/recording",
    "OpenTTD": "genres/openttd/recording",
    "OpenArena": "shooter/live",
}
SMALL = Size(320, 240)


def cpu_row(what: str, ours: Cost, peer: Cost, most: float | None = None) -> Row:
    times = f"{ours.cpu_seconds:.1f} s", f"ffmpeg's transcode: {peer.cpu_seconds:.1f} s"
    return Row(what, *times, ours.cpu_seconds / peer.cpu_seconds, f"{most} or less" if most else "")


def rows_of(game: str, source: Path, folder: Path) -> Iterator[Row]:
    def build(recordings: str, name: str, *options: object) -> Cost:
        return run([*PLAYSHARD, "build", folder / recordings, "-o", folder / name, *options])

    for name in ("painted", "plain"):
        shutil.copytree(source, folder / name)
    recording = RecordingFolder.open(next(find_recordings([folder / "plain"])))
    view, video = recording.recording.views[0], shutil.copy(recording.video(0), folder)
    own, small = (run(transcode(Path(video), size, round(view.fps))) for size in (view.size, SMALL))
    yield cpu_row(f"CPU of a first default build, {game}", build("painted", "a"), own)
    yield cpu_row("the same with `--redact off`", build("plain", "b", "--redact", "off"), own, 2)
    second = build("painted", "c", "--size", SMALL)
    yield cpu_row(f"a second default build, at {SMALL}", second, small, 1.5)


def rows() -> Iterator[Row]:
    for game, source in RECORDINGS.items():
        with scratch() as folder:
            yield from rows_of(game, FOOTAGE / source, folder)


if __name__ == "__main__":
    for row in rows():
        print(row, flush=True)
