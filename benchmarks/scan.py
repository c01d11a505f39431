"""The first scan for names, beside the length of the footage."""

import time
from collections.abc import Iterator

from benchmarks.measure import FFMPEG, PLAYSHARD, RACING, Row, racing_footage, run, scratch
from playshard.curate.scans import make_missing, text_scans
from playshard.schemas.store import RecordingFolder, find_recordings
from playshard.workers import core_count


def rows() -> Iterator[Row]:
    with scratch() as folder:
        large = folder / "large.mp4"
        enlarge = ["-vf", "scale=1920:1080", "-preset", "ultrafast", "-t", 26]
        run([*FFMPEG, "-i", RACING / "dirt3_solo.mp4", *enlarge, large])
        cases = (("640x480", racing_footage(folder, 1.6), "2 or more"), ("1080p", large, ""))
        for size, video, target in cases:
            run([*PLAYSHARD, "import", video, "-o", folder / size])
            pieces = list(text_scans(RecordingFolder.open(*find_recordings([folder / size])), 0))
            start = time.perf_counter()
            assert not make_missing("Scanning", pieces, core_count())
            seconds, length = time.perf_counter() - start, sum(piece.seconds for piece in pieces)
            what = f"first scan for names at {size}, times real time"
            yield Row(
                what, f"{seconds:.0f} s", f"footage: {length:.0f} s", length / seconds, target
            )


if __name__ == "__main__":
    print(*rows(), sep="\n")
