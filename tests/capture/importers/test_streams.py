"""A downloaded stream keeps all its play and labels, with a cut at each joint."""

import numpy as np
import pytest

import playshard
from playshard.recordings.folder import RecordingFolder
from tests.media.pieces import piece
from tests.racing import video as race
from tests.support import ffmpeg, number_of


def blocks_number(frame):
    """From the row of ten blocks on top of a shared case's frames."""
    centres = ((np.arange(10) + 0.5) * frame.shape[1] / 10).astype(int)
    return int(((frame[4, centres, 1] > 128) << np.arange(10)).sum())


def stretches(clips, read):
    """Each clip's first and last frame, whose labels are all right."""
    for frames, actions, _ in clips:
        numbers = [read(frame) for frame in frames]
        assert numbers == list(range(numbers[0], numbers[-1] + 1))
        assert actions["throttle"] * 1000 == pytest.approx(numbers, abs=0.05)
        yield numbers[0], numbers[-1]


@pytest.mark.parametrize(
    "name, expected", [("ts-clock-restart", [(0, 59), (60, 119)]), ("ts-wrap-message", [(0, 119)])]
)
def test_a_clock_that_starts_again_or_wraps(cases, imported, built, caplog, name, expected):
    (folder,) = imported(cases / name / "v.ts")
    assert sorted(stretches(built(folder), blocks_number)) == expected
    assert "cut off" not in caplog.text


@pytest.mark.parametrize("kind", ["ts", "mp4", "mkv", "flv"])
def test_the_cuts_outlast_an_import_with_another_log(tmp_path, imported, built, kind):
    starts = {range(40): 3, range(40, 60): 7000, range(60, 110): 0}
    path = tmp_path / f"a.{kind}"
    path.write_bytes(b"".join(piece(kind, numbers, start) for numbers, start in starts.items()))
    imported(path)
    rows = "".join(f"{number / 30:.6f},{number / 1000}\n" for number in range(110))
    path.with_suffix(".csv").write_text(f"time,throttle\n{rows}")
    (folder,) = imported(path)
    assert sorted(stretches(built(folder), number_of)) == [(0, 39), (40, 59), (60, 109)]
    assert not list(folder.path.parent.glob(".*"))


def test_extract_reads_both_pieces(tmp_path):
    ffmpeg("-i", race("corkscrew"), "-frames:v", 20, "-preset", "ultrafast", tmp_path / "a.ts")
    (tmp_path / "b.ts").write_bytes((tmp_path / "a.ts").read_bytes() * 2)
    playshard.extract_actions(tmp_path / "b.ts", tmp_path / "out", hud="torcs", workers=1)
    folder = RecordingFolder.open(next((tmp_path / "out").iterdir()))
    steer = folder.log(0)["steer"].value
    assert np.flatnonzero(folder.frames(0).cut).tolist() == [20]
    assert np.abs(steer[:20] - steer[20:]).mean() < 0.01 < np.abs(steer).mean()
