"""The verdict on each recording, and the commands that come with it."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import playshard
from playshard.cli import app
from playshard.recordings.drafts import new_draft
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.search import find_recordings
from playshard.review.report import alignment
from playshard.review.report.recordings_summary import summarize_recordings
from playshard.review.report.summary import busiest_stretches
from playshard.review.report.verdicts import AlignmentVerdict
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.recording import Player, Recording, Timing, View, recording_id
from playshard.schemas.tables import Frames, Series
from playshard.timing.check import Finding, Following
from tests.review import faults
from tests.review.test_report import data_of
from tests.support import beat, make_recording, need_module, write_video

COUNT = 360
NOISE = np.random.default_rng(0).integers(0, 255, (6, 40, 3), np.uint8)
WALL = cv2.resize(NOISE, (320, 48), interpolation=cv2.INTER_CUBIC)


def turning(root, name, views=1, count=COUNT, **fields):
    """A recording in which each view turns as far as its player's mouse moves."""
    chance, times = np.random.default_rng(list(name.encode())), beat(count)
    recording = Recording(
        **{
            "id": recording_id(name),
            "source": "generate",
            "people": False,
            "channels": [Channel(name="mouse_dx", kind=Kind.DELTA)],
            "views": [
                View(video=f"p{n + 1}.mp4", width=64, height=48, frames=count, fps=30)
                for n in range(views)
            ],
            "players": [Player()] * views,
            **fields,
        }
    )
    logs = []
    with new_draft(root, name, recording.id) as draft:
        for view in recording.views:
            moves = np.repeat(chance.integers(-2, 3, count), chance.integers(1, 5, count))[:count]
            pictures = (np.roll(WALL, -x, 1)[:, :64] for x in np.cumsum(moves) - moves)
            write_video(draft.path / view.video, pictures)
            logs.append({"mouse_dx": Series.of(times, moves)})
        return draft.commit(recording, [Frames.unbroken(times)] * views, logs).path


@pytest.fixture(scope="module")
def right(tmp_path_factory):
    root = tmp_path_factory.mktemp("right")
    for name in "abcd":
        turning(root, name)
    return root


def spoiled(source, tmp_path, wrongs):
    """A copy whose first logs are wrong, and the folders of those."""
    root = shutil.copytree(source, tmp_path / "Ada's play $HOME")
    paths = list(find_recordings([root]))[: len(wrongs)]
    for path, wrong in zip(paths, wrongs, strict=True):
        faults.rewrite(path, wrong)
    return root, paths


def judged(folder, **options):
    return alignment.judge(summarize_recordings(folder), **options)


def reported(path, tmp_path):
    return playshard.write_report(path, tmp_path / "report.html", workers=0).alignment


def run(line):
    """In this process, but split as a shell would."""
    program, *words = shlex.split(line)
    if program == "playshard":
        assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0
    else:
        subprocess.run(line, shell=True, check=True)


posix = pytest.mark.skipif(os.name == "nt", reason="commands are split as a POSIX shell does")


@pytest.mark.parametrize("fault", [faults.early(30), faults.foreign])
@pytest.mark.parametrize("count", [1, 2])
def test_exactly_the_wrong_logs_of_four_are_named(right, tmp_path, count, fault):
    root, paths = spoiled(right, tmp_path, [fault] * count)
    assert [one.name for one in judged(root).wrong] == list(map(str, paths))


@posix
def test_three_wrong_logs_of_four_are_named_and_their_commands_work(right, tmp_path):
    root, paths = spoiled(right, tmp_path, [faults.early(2), faults.early(-35), faults.foreign])
    found = judged(root)
    assert (found.aligned, found.verdict) == (False, "3 of 4 recordings are not aligned")
    assert [(one.name, one.verdict) for one in found.wrong] == [
        (str(paths[0]), "Actions are 2 frames early"),
        (str(paths[1]), "Actions are 35 frames late"),
        (str(paths[2]), "The log does not fit"),
    ]
    for one in found.wrong:
        run(*one.commands)
    assert [one.verdict for one in judged(root).recordings] == ["Aligned"] * 3
    assert len(list(root.rglob("p1.mp4"))) == 4


@posix
@pytest.mark.long
def test_a_dataset_names_pseudonyms_and_its_page_has_no_path(right, tmp_path, monkeypatch):
    root, paths = spoiled(right, tmp_path, [faults.half_foreign, faults.foreign])
    playshard.build(root, dataset := tmp_path / "my set", workers=0, codec="npy")
    found = reported(dataset, tmp_path)
    folders = {playshard.info(root, find=one.name)["path"] for one in found.wrong}
    assert folders == set(map(str, paths))
    text = (tmp_path / "report.html").read_text("utf-8")
    assert [word for word in ("my set", "Ada", tmp_path.name) if word in text] == []
    run(*found.wrong[0].commands)
    monkeypatch.chdir(dataset)
    run(*data_of(tmp_path / "report.html")["alignment"]["recordings"][1]["commands"])
    assert sorted(playshard.info(dataset)["excluded"]) == [one.name for one in found.wrong]


@posix
def test_the_wrong_view_is_named_and_mended_alone(tmp_path):
    path = turning(tmp_path, "duel", views=2, count=200)
    faults.rewrite(path, faults.early(-2), player=1)
    (wrong,) = judged(path).wrong
    assert wrong.why.startswith("p2:")
    run(*wrong.commands)
    assert playshard.info(path)["delay_ms"] == pytest.approx([0, -66.7])


def test_a_log_that_fits_in_part_is_told_from_when(right, tmp_path):
    root, _ = spoiled(right, tmp_path, [faults.half_foreign])
    (wrong,) = judged(root).wrong
    assert wrong.why.startswith("From 6 s to 12 s the picture does not follow")


def test_a_log_that_drifts_is_not_called_aligned(right, tmp_path):
    root, (path,) = spoiled(right, tmp_path, [faults.drifting(6)])
    assert [one.name for one in judged(root).recordings if not one.aligned] == [str(path)]


def test_a_second_player_on_one_screen_need_not_move_the_camera(tmp_path):
    path = turning(tmp_path, "couch", views=2)
    recording = RecordingFolder.open(path).recording
    (path / "recording.json").write_bytes(recording.replace(views=recording.views[:1]).to_json())
    assert not judged(path).wrong


def test_a_shift_that_a_build_mends_is_not_a_wrong_stored_delay(tmp_path):
    path = turning(tmp_path, "person", count=200, source="record", people=True)
    faults.rewrite(path, faults.early(15))
    before = (path / "recording.json").read_bytes()
    found = judged(path)
    assert (found.aligned, found.verdict) == (True, "Aligned once built")
    assert "500 ms ahead" in found.why and (path / "recording.json").read_bytes() == before
    playshard.tag(path, delay=0)
    (wrong,) = judged(path).wrong
    assert (wrong.shift, wrong.commands[0].split()[-1]) == (15, "--delay=500.0ms")


def test_labels_that_can_have_no_delay_are_set_aside(tmp_path):
    # This log has each movement on the frame before it shows.
    path = turning(tmp_path, "read", count=200, players=[Player(timing=Timing.SHOWN)])
    (wrong,) = judged(path).wrong
    assert wrong.shift == 1 and ".set-aside-read" in wrong.commands[0]


def test_an_imported_log_of_what_is_shown_is_told_its_offset(tmp_path):
    fields = {"source": "import", "players": [Player(timing=Timing.SHOWN)]}
    path = turning(tmp_path, "shown", count=200, **fields)
    faults.rewrite(path, faults.early(29))
    (wrong,) = judged(path).wrong
    assert "+1.000 added to its --offset" in wrong.remedy.advice


def test_a_short_recording_with_a_foreign_half_keeps_the_whole_from_being_aligned(right, tmp_path):
    root = shutil.copytree(next(right.iterdir()), tmp_path / "play" / "right").parent
    faults.rewrite(turning(root, "short", count=260), faults.half_foreign)
    found = judged(root)
    assert [one.aligned for one in found.recordings] == [False, True] and not found.aligned
    said = CliRunner().invoke(app, ["report", str(root), "-o", str(tmp_path / "r.html")]).stderr
    assert [one.name in said for one in found.recordings] == [True, False]


def test_joining_does_not_vouch_for_doubtful_recordings():
    states = [True, True, True, None, None, None]
    verdicts = [
        AlignmentVerdict(name="", aligned=state, verdict="", why="", frames=9, doubtful=number == 5)
        for number, state in enumerate(states)
    ]
    joined = alignment._JoinedCheck(Finding(Following.AT_ONCE), 27)
    assert alignment._whole(verdicts, [joined], 6).verdict == "Can't tell"


def test_the_tally_counts_apart_what_a_build_has_yet_to_mend():
    titles = ["Aligned", "Aligned once built", "Aligned once built"]
    verdicts = [
        AlignmentVerdict(name="", aligned=True, verdict=one, why="", frames=9) for one in titles
    ]
    assert "Aligned: 1. Aligned once built: 2." in alignment._whole(verdicts, [], 3).why


def test_footage_that_does_not_tell_is_not_named_and_says_what_would(right, tmp_path):
    root = shutil.copytree(next(right.iterdir()), tmp_path / "play" / "right").parent
    dark = turning(root, "dark", count=200)
    write_video(dark / "p1.mp4", [np.zeros((48, 64, 3), np.uint8)] * 200)
    found = judged(root)
    assert [one.verdict for one in found.recordings] == ["Can't tell", "Aligned"]
    assert "would settle it" in found.recordings[0].why and not found.recordings[0].commands


def test_episodes_that_are_too_short_alone_tell_together(tmp_path):
    for name in "abcd":
        turning(tmp_path, name, count=50)
    found = judged(tmp_path)
    assert (found.verdict, {one.verdict for one in found.recordings}) == ("Aligned", {"Can't tell"})


def test_short_episodes_are_joined_from_all_over_and_not_only_the_first(tmp_path, monkeypatch):
    monkeypatch.setattr(alignment, "RECORDING_FRAMES", 200)
    for number in range(16):
        path = turning(tmp_path, f"{number:02}", count=50)
        if number >= 8:
            faults.rewrite(path, faults.early(5))
    assert not judged(tmp_path).aligned


def test_of_many_recordings_a_sample_is_checked_unless_all_are_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr(alignment, "ALL_FRAMES", 2 * alignment.OPENING_FRAMES)
    for name in "abc":
        make_recording(tmp_path, name, count=20)
    assert "2 of 3 recordings were checked" in judged(tmp_path).why
    assert len(judged(tmp_path, check_all=True).recordings) == 3


def test_a_long_recording_is_seen_from_start_to_end_where_it_is_busy():
    activity = np.ones(10_000)
    activity[2000:3800] = 0
    stretches = busiest_stretches([1000] * 10, activity, 1000)
    frames = np.concatenate([np.arange(1000)[span] + 1000 * clip for clip, span in stretches])
    assert (len(frames), frames[0], frames[-1]) == (1000, 0, 9999)
    assert activity[frames].mean() > 0.95


@pytest.mark.long
@pytest.mark.parametrize("policy", ["random", "explorer"])
def test_doom_is_aligned_but_for_the_logs_that_were_moved(tmp_path, policy):
    need_module("vizdoom")
    options = {"episodes": 4, "episode_frames": 600, "size": "160x120", "workers": 0}
    playshard.generate("vizdoom:freedoom2", tmp_path / "doom", policy=policy, **options)
    wrongs = {
        "random": [faults.early(35), faults.early(-1)],
        "explorer": [faults.early(3), faults.early(-2), faults.foreign],
    }[policy]
    root, paths = spoiled(tmp_path / "doom", tmp_path, wrongs)
    playshard.build(root, dataset := tmp_path / "set", workers=0)
    command = [sys.executable, "-m", "playshard", "report", dataset, "-o", tmp_path / "report.html"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    lines = [line for line in said.splitlines() if "playshard exclude" in line]
    named = {Path(playshard.info(root, find=line.split()[2])["path"]) for line in lines}
    assert named == set(paths)
    assert f"Not aligned: {len(paths)}." in said and "Aligned: 0." not in said


@pytest.mark.long
def test_ordinary_shooter_play_is_aligned_also_small_and_slow(footage, tmp_path):
    live = shutil.copytree(footage / "shooter" / "live", tmp_path / "live")
    assert judged(live).verdict == "Aligned"
    playshard.build(live, tmp_path / "set", fps=10, size="96x72", redact="off", workers=0)
    assert reported(tmp_path / "set", tmp_path).verdict == "Aligned"
