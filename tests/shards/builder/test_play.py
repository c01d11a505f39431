"""A plain build keeps only play, with each input on the frame that it moved."""

import shutil

import cv2
import numpy as np
import pytest

import playshard as package
from benchmarks.play import kept_by_span, shifted_copy
from playshard.folders import INDEX
from playshard.recordings.folder import RecordingFolder, log_path
from playshard.recordings.tables import write_log
from playshard.schemas.tables import Series
from playshard.shards.dataset import Dataset
from tests.support import files_of, playshard, write_video

SMALL = {"redact": "off", "size": "32x24", "workers": 0}
WORLD = cv2.resize(
    np.random.default_rng(0).integers(0, 255, (24, 600, 3), np.uint8), None, fx=6, fy=4
)


def view_at(x):
    return np.roll(WORLD, -round(x), axis=1)[:, :128].copy()


def flicks(seed, count):
    """The mouse's movement after each frame."""
    noise = np.random.default_rng(seed).normal(size=count)
    return np.rint(4 * np.convolve(noise, [0.5, 1, 0.5], "same")) + 1


def imported(folder, name, positions, log, fps=30, times=None, **options):
    """`log` has a row for each frame, or is a pair of seconds and movements."""
    write_video(folder / f"{name}.mp4", map(view_at, positions), times, fps)
    seconds, moves = log if isinstance(log, tuple) else (np.arange(len(log)) / fps, log)
    rows = "".join(f"{time:.6f},{move}\n" for time, move in zip(seconds, moves, strict=True))
    (folder / f"{name}.csv").write_text(f"time,mouse_dx\n{rows}")
    (path,) = package.import_recordings(folder / f"{name}.mp4", folder / "r", **options).made
    return path


def turned(moves):
    return np.append(0, np.cumsum(moves[:-1]))


def index_of(dataset):
    return Dataset.open(dataset).table(INDEX).to_pylist()


@pytest.fixture(scope="module")
def live(footage, tmp_path_factory):
    """The match, built once so that its scans are made."""
    folder = tmp_path_factory.mktemp("live")
    path = shutil.copytree(next((footage / "shooter" / "live").iterdir()), folder / "r")
    package.build(path, folder / "set", **SMALL)
    return path


def test_a_match_loses_its_chat_menu_and_scoreboards_and_keeps_its_play(live, footage):
    kept = kept_by_span(live, live.with_name("set"), footage / "shooter" / "live.spans.csv")
    assert kept["chat"] == 0 and max(kept["menu"], kept["scoreboard"]) <= 0.05
    assert kept["play"] >= 0.95


@pytest.mark.parametrize("shift", [70, -600])
def test_a_log_on_another_clock_gives_the_same_delay_and_labels(live, tmp_path, shift):
    copy = shifted_copy(live, tmp_path / "r", shift)
    package.build(copy, tmp_path / "set", **SMALL)
    (delay,), (moved,) = (package.info(path)["delay_ms"] for path in (live, copy))
    assert delay == pytest.approx(25, abs=10) and moved + shift == pytest.approx(delay, abs=5)
    one, other = (package.labels(path)["mouse_dx"].to_numpy()[20:-20] for path in (live, copy))
    assert np.corrcoef(one, other)[0, 1] > 0.99


def test_a_recording_of_our_own_never_gets_a_negative_delay(live, tmp_path):
    copy = RecordingFolder.open(shifted_copy(live, tmp_path / "r", 70))
    copy.update(copy.recording.replace(source="record"))
    package.build(copy.path, tmp_path / "set", **SMALL)
    assert package.info(copy.path)["delay_ms"] == [None]


@pytest.mark.long
def test_the_log_of_other_play_gets_no_delay(live, tmp_path):
    copy = shifted_copy(live, tmp_path / "r", 0)
    log, end = RecordingFolder.open(copy).log(0), RecordingFolder.open(copy).frames(0).time[-1]
    write_log(
        log_path(copy, 0), {n: Series.of(end - s.time[::-1], s.value[::-1]) for n, s in log.items()}
    )
    package.build(copy, tmp_path / "set", **SMALL)
    assert package.info(copy)["delay_ms"] == [None]


@pytest.mark.parametrize("late", [0, 3, -2])
def test_a_log_with_a_row_for_each_frame_moves_by_whole_frames(tmp_path, late):
    moves = flicks(1, 150)
    path = imported(tmp_path, "v", turned(np.roll(moves, late)), moves)
    package.build(path, tmp_path / "set", **SMALL)
    actions = np.concatenate([clip["actions"][:, 0, 0] for clip in package.load(tmp_path / "set")])
    first = round(index_of(tmp_path / "set")[0]["start"] * 30)
    assert actions[:140].tolist() == np.roll(moves, late)[first : first + 140].tolist()
    assert {row["delay"] for row in index_of(tmp_path / "set")} == {"measured"}
    before = files_of(path)
    package.build(path, tmp_path / "again", **SMALL)
    assert files_of(path) == before


def test_an_unknown_delay_is_told_everywhere_until_one_is_given(tmp_path):
    path = imported(tmp_path, "v", turned(flicks(1, 90)), flicks(2, 90))
    build = ["build", path, "-o", tmp_path / "set", "--redact", "off"]
    assert "unknown delay" in playshard(*build).stderr
    assert "delay from input to screen is unknown" in (tmp_path / "set" / "README.md").read_text()
    assert [(row["delay"], row["confidence"]) for row in index_of(tmp_path / "set")] == [
        ("unknown", 0.5)
    ]
    assert "0.047" in playshard("tag", path, "--delay", "47", status=2).stderr
    playshard("tag", path, "--delay", "0ms")
    assert "unknown delay" not in playshard(*build).stderr
    assert [(row["delay"], row["confidence"]) for row in index_of(tmp_path / "set")] == [
        ("given", 1)
    ]


def test_no_recording_takes_the_delay_of_another_that_is_built_with_it(tmp_path):
    moves, few = flicks(1, 150), np.where(np.arange(150) % 30, 0, 9)
    paths = [
        imported(tmp_path, "busy", turned(np.roll(moves, 2)), moves, game="maze"),
        imported(tmp_path, "calm", turned(np.roll(few, 2)), few, game="maze"),
        imported(tmp_path, "foreign", turned(flicks(2, 150)), flicks(3, 150), game="maze"),
    ]
    said = playshard("build", tmp_path / "r", "-o", tmp_path / "set", "--redact", "off").stderr
    delays = [package.info(path)["delay_ms"][0] for path in paths]
    assert delays == [pytest.approx(66.7, abs=0.1), None, None]
    (line,) = (line for line in said.splitlines() if "labels moved" in line)
    assert "busy" in line and "67 ms" in line


def test_a_teleport_ends_a_clips_continuity(tmp_path):
    moves = flicks(1, 120)
    path = imported(tmp_path, "v", turned(moves) + 900 * (np.arange(120) >= 50), moves)
    package.build(path, tmp_path / "set", **SMALL)
    assert [(row["frames"], row["continues"]) for row in index_of(tmp_path / "set")] == [
        (50, False),
        (70, False),
    ]


def test_a_picture_that_stands_while_the_mouse_goes_on_turning_is_left_out(tmp_path):
    moves = flicks(1, 300)
    shown = np.where((np.arange(300) < 150) | (np.arange(300) >= 210), np.arange(300), 149)
    path = imported(tmp_path, "v", turned(moves)[shown], moves)
    assert package.build(path, tmp_path / "set", **SMALL).left_out["frozen"] == 60


@pytest.mark.parametrize(("pattern", "fps", "dropped"), [((1, 1, 0), 60, 1 / 3), ((1, 0), 30, 0)])
def test_repeated_pictures_are_lost_frames_unless_the_game_is_simply_slower(
    tmp_path, pattern, fps, dropped
):
    path = imported(tmp_path, "v", 3 * np.cumsum(np.resize(pattern, 240)), np.ones(240), fps=60)
    built = package.build(path, tmp_path / "set", **SMALL)
    rows = index_of(tmp_path / "set")
    assert built.manifest.fps == fps and built.kept >= 4 * fps - 2
    assert np.mean([row["dropped"] for row in rows]) == pytest.approx(dropped, abs=0.02)


@pytest.mark.parametrize("stored", ["as gaps", "as repeats"])
def test_a_stall_ends_a_clip_and_a_players_own_stop_does_not(tmp_path, stored):
    moves = np.full(260, 3)
    moves[10:20] = 0
    drawn = (np.arange(260) % 30 < 21) | (np.arange(260) < 40)
    frames = (
        np.flatnonzero(drawn)
        if stored == "as gaps"
        else np.maximum.accumulate(np.arange(260) * drawn)
    )
    times = frames * 10**9 // 30 if stored == "as gaps" else None
    path = imported(tmp_path, "v", turned(moves)[frames], moves, times=times)
    package.build(path, tmp_path / "set", **SMALL)
    first, *others = index_of(tmp_path / "set")
    # With a measured delay, the first frame's inputs lie before the log, and it is left out.
    assert first["frames"] >= 50 and round(first["start"] * 30) + first["frames"] == 51
    assert [row["frames"] for row in others] == [*[21] * 6, 20]


def test_idleness_is_judged_on_channels_that_the_dataset_lacks(tmp_path):
    write_video(tmp_path / "v.mp4", map(view_at, range(300)))
    rows = "".join(f"{frame},0,{int(frame < 100)}\n" for frame in range(300))
    (tmp_path / "v.csv").write_text(f"frame,jump,throttle\n{rows}")
    package.import_recordings(tmp_path / "v.mp4", tmp_path / "r")
    assert package.build(tmp_path / "r", tmp_path / "set", channels="jump", **SMALL).left_out == {
        "idle": 50
    }
