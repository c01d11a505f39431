"""The first scan for names, beside the length of the footage."""

import time
from collections.abc import Iterator

from benchmarks.measure import FFMPEG, PLAYSHARD, RACING, Row, racing_footage, run, scratch
from playshard.curate.privacy.text_scans import scan_missing_text
from playshard.recordings.entry import Entry
from playshard.recordings.search import find_recordings


def rows() -> Iterator[Row]:
    with scratch() as folder:
        large = folder / "large.mp4"
        enlarge = ["-vf", "scale=1920:1080", "-preset", "ultrafast", "-t", 26]
        run([*FFMPEG, "-i", RACING / "dirt3_solo.mp4", *enlarge, large])
        cases = (("640x480", racing_footage(folder, 1.6), "2 or more"), ("1080p", large, ""))
        for size, video, target in cases:
            run([*PLAYSHARD, "import", video, "-o", folder / size])
            entry = Entry.read(*find_recordings([folder / size]))
            start = time.perf_counter()
            assert not scan_missing_text([entry], None)
            seconds, length = time.perf_counter() - start, entry.frames / 30
            what = f"first scan for names at {size}, times real time"
            yield Row(
                what, f"{seconds:.0f} s", f"footage: {length:.0f} s", length / seconds, target
            )


if __name__ == "__main__":
    print(*rows(), sep="\n")
