"""A right label is neither moved nor accused, and the fix that a verdict advises is exact."""

import re

import numpy as np
import pytest

import playshard
from benchmarks import verdicts
from playshard.recordings.folder import RecordingFolder
from playshard.review.report.alignment import judge
from playshard.review.report.recordings_summary import summarize_recordings
from playshard.schemas.recording import DelaySource
from playshard.schemas.time import MILLISECOND
from playshard.timing.delay import measure_delay
from tests import atari, racing
from tests.review import faults
from tests.review.test_alignment import turning
from tests.shards.builder.test_play import flicks
from tests.shards.builder.test_play import imported as imported_turns
from tests.support import playshard as run
from tests.support import write_video

SMALL = {"redact": "off", "size": "32x24", "workers": 0}


def imported(video, folder, **options):
    (path,) = playshard.import_recordings(video, folder / "r", workers=0, **options).made
    return path


def judged(path):
    return judge(summarize_recordings(path))


@pytest.mark.parametrize("case", ["trailing-camera", "answers-a-prompt"])
@pytest.mark.long
def test_a_slow_camera_or_a_players_reaction_is_only_a_suggestion(cases, tmp_path, case):
    path = imported(cases / case / "v.mp4", tmp_path)
    assert "The picture suggests" in run("latency", path, status=1).stderr
    assert playshard.info(path)["delay_ms"] == [None]
    assert judged(path).aligned is not False


def test_a_camera_that_follows_the_mouse_with_damping_moves_no_label(tmp_path):
    moves, position, middle, positions = flicks(1, 400), 0, 0, []
    for goal in np.cumsum(moves):
        positions.append(position)
        middle += 0.3 * (goal - middle)
        position += 0.3 * (middle - position)
    path = imported_turns(tmp_path, "v", 3 * np.array(positions), moves)
    assert "gradual" in measure_delay(RecordingFolder.open(path), 0).why
    assert judged(path).aligned is None


@pytest.mark.parametrize("jitter", [0, 0.006])
def test_a_shield_that_is_slow_to_rise_moves_no_label_of_a_log_by_frames(tmp_path, jitter):
    chance = np.random.default_rng(0)
    held = np.repeat(np.arange(40) % 2, chance.integers(10, 20, 40))
    pictures = chance.integers(0, 60, (len(held), 72, 128, 3), np.uint8)
    pictures[7:, 20:50, 40:70] = 255 * held[:-7, None, None, None]
    video = write_video(tmp_path / "v.mp4", pictures)
    times = np.arange(len(held)) / 30 + chance.uniform(0, jitter, len(held))
    rows = "".join(f"{time:.5f},{key}\n" for time, key in zip(times, held, strict=True))
    video.with_suffix(".csv").write_text(f"time,block\n{rows}")
    found = measure_delay(RecordingFolder.open(imported(video, tmp_path)), 0)
    assert found.delay is None and "a row for each frame" in found.why


def test_keys_that_are_missing_from_a_stretch_of_the_log_are_not_vouched_for(cases, tmp_path):
    (found,) = judged(imported(cases / "keys-zeroed-stretch" / "v.mp4", tmp_path)).recordings
    assert found.doubtful and found.why.startswith("From 7 s to 16 s")


@pytest.mark.parametrize(("clock", "late"), [("frame", 0), ("time", 0), ("frame", 4), ("time", -7)])
def test_pong_is_corrected_exactly_or_left_alone(tmp_path, clock, late):
    video, _, _ = atari.play("pong", tmp_path, steps=600, clock=clock, late=late)
    delay = measure_delay(RecordingFolder.open(imported(video, tmp_path)), 0).delay
    assert delay is None or round(delay / MILLISECOND * atari.FPS / 1000) == -late


@pytest.mark.parametrize(("source", "kept"), [(DelaySource.MEASURED, 0), (DelaySource.GIVEN, 121)])
def test_a_delay_that_format_2_measured_is_measured_again(tmp_path, source, kept):
    folder = RecordingFolder.open(turning(tmp_path, "old", 1, 150, source="import", people=True))
    folder.update(folder.recording.with_delay(0, 121 * MILLISECOND, source, folder.tables_digest()))
    playshard.build(folder.path, tmp_path / "set", **SMALL)
    assert playshard.info(folder.path)["delay_ms"] == [pytest.approx(kept, abs=1)]


def test_a_dataset_at_a_raised_rate_says_why_it_cannot_tell(tmp_path):
    playshard.build(turning(tmp_path, "slow", count=150), tmp_path / "set", fps=60, **SMALL)
    found = playshard.write_report(tmp_path / "set", tmp_path / "r.html", workers=0).alignment
    assert found.aligned is None and "rate is raised" in found.why


@pytest.mark.long
def test_the_offset_that_is_advised_for_a_late_race_log_mends_it(footage, tmp_path):
    clip = "street1_solo"
    options = {"actions": racing.answers(clip, "truth"), "channels": racing.CHANNELS, "shown": True}
    exact = imported(racing.video(clip), tmp_path / "exact", **options)
    assert judged(exact).verdict == "Aligned"
    late = imported(racing.video(clip), tmp_path / "late", offset=5 / 30, **options)
    (wrong,) = judged(late).wrong
    assert wrong.verdict == "Actions are 5 frames late" and "a gauge" in wrong.why
    advised = float(re.search(r"(\S+) added to its --offset", wrong.remedy.advice)[1])
    mended = imported(racing.video(clip), tmp_path / "mended", offset=5 / 30 + advised, **options)
    one, other = (playshard.labels(path)["steer"].to_pylist()[1:-1] for path in (exact, mended))
    assert one == other


@pytest.mark.long
def test_a_chance_likeness_to_a_gauge_confirms_no_foreign_log(footage, tmp_path, monkeypatch):
    monkeypatch.setattr(verdicts, "FAULTS", {"foreign": faults.foreign})
    clip = "dirt3_solo"
    options = {"actions": racing.answers(clip, "truth"), "channels": racing.CHANNELS}
    found = verdicts.checked(imported(racing.video(clip), tmp_path / "r", **options), tmp_path)
    assert found["right"].aligned and not found["foreign"].aligned
