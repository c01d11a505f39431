"""Finding, tagging and storing many files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from playshard.capture.importers.tagging import PathPattern
from playshard.errors import PlayshardError, UsageError
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.search import find_recordings
from tests.support import beat, ffmpeg, files_of, playshard

LOG = "time,jump\n0,0\n1,1\n"


def tags(folder):
    return folder.recording.game, folder.recording.map, folder.recording.players[0].name


def test_a_folder_imports_once_and_a_bad_file_costs_no_other(video, tmp_path):
    first, second = video("a.mp4"), video("deep/b é.mp4", 61)
    inputs, root = first.parent, first.parent / "recordings"
    first.with_suffix(".CSV").write_text(LOG)
    shutil.copyfile(first, inputs / "deep" / "copy.mov")
    shutil.copyfile(second, inputs / "other name.mp4")
    (inputs / "broken.mkv").write_text("no video")
    (inputs / "._a.mp4").write_text("what macOS leaves on a stick")
    before = files_of(inputs)

    command = ("import", inputs, tmp_path / "absent.mp4", "-o", root, "--game", "Racer")
    done = playshard(*command, "--workers", 2, status=1)
    assert done.stderr.count("Error:") == 2 and "broken.mkv" in done.stderr
    folders = [RecordingFolder.open(Path(line)) for line in sorted(done.stdout.splitlines())]
    assert [len(folder.recording.channels) for folder in folders] == [1, 0]
    assert {folder.recording.game for folder in folders} == {"Racer"}
    assert before.items() <= files_of(inputs).items() and first.stat().st_nlink == 1

    stored = files_of(root)
    again = playshard(*command, "--workers", 1, status=1)
    assert sorted(again.stdout.splitlines()) == sorted(done.stdout.splitlines())
    assert files_of(root) == stored


def test_a_folder_that_may_not_be_read_costs_no_video_beside_it(video, tmp_path):
    inputs = video("a.mp4").parent
    (inputs / "lost+found").mkdir(mode=0)
    # Root may read anything until it gives that up.
    as_user = ["setpriv", "--bounding-set", "-dac_override,-dac_read_search"] * (not os.geteuid())
    command = [sys.executable, "-m", "playshard", "import", inputs, "-o", tmp_path / "out"]
    done = subprocess.run([*as_user, *command], capture_output=True, text=True, check=False)
    (inputs / "lost+found").rmdir()
    assert done.stderr.count("Error:") == 1 and "lost+found" in done.stderr
    assert RecordingFolder.open(Path(done.stdout.strip())).path.name.startswith("a-")


def test_the_command_passes_on_how_to_read_the_log(video, tmp_path):
    log = tmp_path / "log.txt"
    log.write_text("ms,gas,key_p,speed\n5000,0,1,7\n5050,255,0,9\n")
    options = "--rename ms=time --scale gas=0:255 --time-unit ms --offset -5 --keys p --shown"
    options += " --state speed"
    command = ("import", video("a.mp4", 3), "-o", tmp_path / "out", "--actions", log)
    path = playshard(*command, *options.split(), "--channels", "gas,key_p").stdout.strip()
    assert playshard("labels", path).stdout.splitlines() == [
        "frame,time,gas,key_p,speed",
        "0,0.000000,0,1,7",
        "1,0.033333,0,1,7",
        "2,0.066667,1,0,9",
    ]
    assert RecordingFolder.open(Path(path)).recording.players[0].timing == "shown"


def test_the_same_labels_in_another_file_are_the_same_recording(video, imported, tmp_path):
    (tmp_path / "a.csv").write_text(LOG)
    (tmp_path / "b.jsonl").write_text('{"jump": false, "frame": 0}\n{"jump": true, "frame": 30}\n')
    one = imported(video("a.mp4"), actions=tmp_path / "a.csv")
    assert imported(video("b.mp4"), actions=tmp_path / "b.jsonl") == one


def test_corrected_labels_replace_the_earlier_ones(video, imported, tmp_path):
    path = video("dirt/a.mp4")
    path.with_suffix(".csv").write_text(LOG)
    imported(path, pattern="{map}/*")
    imported(path, offset=-0.5)
    path.with_suffix(".csv").write_text("time,jump\n0,1\n1,1\n")
    (folder,) = imported(path)
    assert list((tmp_path / "recordings").iterdir()) == [folder.path]
    assert folder.log(0)["jump"].at(beat(60)).all() and folder.recording.map == "dirt"
    assert folder.video(0).read_bytes() == path.read_bytes()


def test_another_log_of_the_same_video_is_kept_beside_it(video, imported, tmp_path, caplog):
    path = video("a.mp4")
    for name in ("jump", "fire"):
        (tmp_path / f"{name}.csv").write_text(LOG.replace("jump", name))
        imported(path, actions=tmp_path / f"{name}.csv")
    assert len(list(find_recordings([tmp_path / "recordings"]))) == 2
    assert "same video with another log" in caplog.text


def test_a_cut_off_video_says_so_each_time_and_builds(video, imported, built, caplog):
    source = video("whole.mp4")
    path = source.with_name("cut.mkv")
    ffmpeg("-i", source, "-c", "copy", path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    path.with_suffix(".csv").write_text(LOG)
    for _ in range(2):
        (folder,) = imported(path)
        assert "cut off" in caplog.text
        caplog.clear()
    ((frames, _, _),) = built(folder)
    assert 20 < len(frames) == folder.recording.views[0].frames < 60


def test_which_log_belongs_to_which_video_is_not_guessed(video, imported, tmp_path):
    path = video("a.mp4")
    for name in ("a.csv", "a.jsonl", "lone.csv"):
        path.with_name(name).write_text(LOG)
    with pytest.raises(PlayshardError, match="several logs"):
        imported(path)
    with pytest.raises(PlayshardError, match="no video of the same name"):
        imported(path.with_name("lone.csv"))
    with pytest.raises(PlayshardError, match=r"2 videos.*may not be one session"):
        imported(path, video("b.mp4"), actions=path.with_suffix(".csv"))
    assert not list((tmp_path / "recordings").iterdir())


def test_tags_come_from_the_path(video, imported):
    path = video("Racer/dirt-3/ada_2026_01.mp4")
    (folder,) = imported(path, pattern="{game}/{map}/{player}_*.mp4")
    assert tags(folder) == ("Racer", "dirt-3", "ada")
    with pytest.raises(PlayshardError, match="does not end as"):
        imported(path, pattern="{map}.mkv")


@pytest.mark.parametrize("pattern", ["*.mp4", "{track}", "{map}/{map}", "{map}" + "_*" * 9])
def test_a_malformed_pattern_is_wrong_use(pattern):
    with pytest.raises(UsageError):
        PathPattern(pattern)


def test_tags_come_from_a_table_beside_the_videos(video, imported, caplog):
    top = video("a.mp4", 3).parent
    for count, name in enumerate(("day 2/a.mp4", "day 2/b.mp4", "unlisted.mp4"), 4):
        video(name, count)
    imported(top)
    rows = (
        "My races",
        "File;Map;Player;Notes",
        "a.mp4;e\u0301te\u0301;007;",
        r".\day 2\A.MP4;ice",
        "b;;NA;x",
    )
    table = "\r\n".join(rows)
    (top / "tags.csv").write_bytes(table.encode("utf-8-sig"))
    assert [tags(folder)[1:] for folder in imported(top)] == [
        ("été", "007"),
        ("ice", None),
        (None, "NA"),
        (None, None),
    ]
    assert "no row names" in caplog.text


@pytest.mark.parametrize(
    "table, message",
    [
        ("file,map\na.mp4,dirt\nA.mp4,ice\n", "line 3.*other tags"),
        ("clip,track\na.mp4,dirt\n", "columns are clip, track"),
        (f"file,map\na.mp4,{'x' * 300}\n", "line 2"),
    ],
    ids=["twice", "columns", "long"],
)
def test_a_faulty_table_is_named(video, imported, tmp_path, table, message):
    (tmp_path / "t.csv").write_text(table)
    with pytest.raises(PlayshardError, match=message):
        imported(video("a.mp4", 3), table=tmp_path / "t.csv")
