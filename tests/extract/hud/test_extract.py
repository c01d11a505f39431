"""The extract command, on the footage that ships in the package."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import playshard as package
from playshard.errors import UsageError
from playshard.extract.hud.profiles import SHIPPED, load_profile, profile_text
from playshard.recordings.folder import RecordingFolder, log_path
from playshard.recordings.tables import write_log
from playshard.review.demo import SAMPLE
from tests.support import ffmpeg, files_of, numbered, playshard, small_disk, write_video

RACE = SAMPLE / "corkscrew.mp4"


@pytest.fixture
def bars(tmp_path):
    path = tmp_path / "bars.toml"
    path.write_text(profile_text(load_profile("torcs").replace(state={}, sync=None), ""))
    return path


def extract(*videos, hud, into, status=0, options=()):
    done = playshard("extract", *videos, "--hud", hud, "-o", into, *options, status=status)
    return [Path(line) for line in done.stdout.splitlines()], done.stderr


def labels(recording):
    return list(csv.DictReader(playshard("labels", recording).stdout.splitlines()))


def test_a_recording_outlives_its_video_whatever_its_name(tmp_path, bars):
    source = Path(shutil.copy(RACE, tmp_path / "гонка 2.final: 東京.MP4"))
    (recording,), _ = extract(source, hud=bars, into=tmp_path / "r", options=["--map", "Cork"])
    with source.open("r+b") as file:
        file.write(bytes(500_000))
    facts = json.loads(playshard("info", recording, "--json").stdout)
    assert [facts[k] for k in ("frames", "width", "game", "map")] == [180, 640, "torcs", "Cork"]
    package.build(tmp_path / "r", tmp_path / "set", size="64x48", redact="off", workers=0)
    assert sum(len(sample["frames"]) for sample in package.load(tmp_path / "set")) == 179


def test_running_again_duplicates_nothing_and_follows_a_changed_profile(tmp_path, bars):
    twin = shutil.copy(RACE, tmp_path / "twin.mp4")
    first, _ = extract(RACE, twin, hud=bars, into=tmp_path / "r")
    before = files_of(tmp_path / "r")
    assert extract(twin, hud=bars, into=tmp_path / "r")[0] == first
    assert files_of(tmp_path / "r") == before
    assert extract(RACE, hud="TORCS", into=tmp_path / "r")[0] == first
    assert list(labels(first[0])[0]) == [
        "frame",
        "time",
        "throttle",
        "brake",
        "steer",
        "speed_kmh",
        "gear",
        "clock",
    ]


def test_what_an_earlier_release_read_is_read_again(tmp_path, bars):
    (path,) = package.extract_actions(RACE, tmp_path / "r", hud=bars, workers=0).made
    folder, read = RecordingFolder.open(path), package.labels(path)["throttle"].to_pylist()
    log, hud = folder.log(0), folder.recording.views[0].hud
    write_log(log_path(path, 0), log | {"throttle": log["brake"]})
    folder.update(folder.recording.with_view(0, hud=hud.replace(method=0)))
    package.extract_actions(RACE, tmp_path / "r", hud=bars, workers=0)
    assert package.labels(path)["throttle"].to_pylist() == read


@pytest.mark.long
def test_a_recording_can_stand_in_for_its_video(tmp_path, bars):
    imported = playshard("import", RACE, "-o", tmp_path / "r", "--map", "cork").stdout.strip()
    (recording,), _ = extract(imported, hud=bars, into=tmp_path / "r")
    assert len(labels(recording)) == 180
    playshard(
        "build",
        tmp_path / "r",
        "-o",
        tmp_path / "set",
        "--size",
        "64x48",
        "--map",
        "cork",
        "--redact",
        "off",
    )


@pytest.mark.long
def test_bad_videos_are_listed_and_do_not_cost_the_good_one(tmp_path, bars):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.mp4").write_text("not a video")
    (tmp_path / "cut.mp4").write_bytes(RACE.read_bytes()[:400_000])
    write_video(tmp_path / "other.mp4", (numbered(i, (640, 480)) for i in range(5)))
    causes = {
        "gone": "no such file",
        "empty": "is empty",
        "notes": "not a video",
        "cut": "cut off",
        "other": "HUD",
    }
    made, said = extract(
        *(tmp_path / f"{name}.mp4" for name in causes),
        RACE,
        hud=bars,
        into=tmp_path / "r",
        status=1,
    )
    assert made == list((tmp_path / "r").iterdir())
    assert len(made) == 1
    for name, cause in causes.items():
        assert any(f"{name}.mp4" in line and cause in line for line in said.splitlines())


def test_a_cut_off_video_gives_its_readable_part_and_fails(tmp_path, bars):
    ffmpeg("-i", RACE, "-c", "copy", "-movflags", "faststart", tmp_path / "whole.mp4")
    (tmp_path / "cut.mp4").write_bytes((tmp_path / "whole.mp4").read_bytes()[:500_000])
    (recording,), said = extract(tmp_path / "cut.mp4", hud=bars, into=tmp_path / "r", status=1)
    assert "cut off" in said
    assert 50 < len(labels(recording)) < 150


def test_a_full_disk_leaves_no_half_recording(tmp_path, bars):
    with small_disk(tmp_path / "disk", kilobytes=300) as disk:
        assert "disk is full" in extract(RACE, hud=bars, into=disk, status=1)[1]
        assert list(disk.iterdir()) == []


def test_spliced_in_frames_are_unknown_and_in_no_clip(tmp_path, bars):
    sources = [
        "-i",
        RACE,
        "-f",
        "lavfi",
        "-i",
        "color=black:640x480:30:d=3",
        "-f",
        "lavfi",
        "-i",
        "testsrc2=640x480:30:d=3",
    ]
    parts = "".join(
        f"[0]trim={2 * n}:{2 * n + 2},setpts=PTS-STARTPTS[{name}];" for n, name in enumerate("abc")
    )
    ffmpeg(
        *sources,
        "-filter_complex",
        f"{parts}[a][1][b][2][c]concat=5",
        "-preset",
        "ultrafast",
        "-crf",
        18,
        tmp_path / "v.mp4",
    )
    (recording,), _ = extract(tmp_path / "v.mp4", hud=bars, into=tmp_path / "r")
    unknown = np.array(
        [[row[c] == "" for c in ("throttle", "brake", "steer")] for row in labels(recording)]
    )
    assert ((np.arange(360) % 150 >= 60) == unknown.T).all()
    package.build(recording, tmp_path / "set", size="64x48", redact="off", workers=0)
    clips = [sample["json"] for sample in package.load(tmp_path / "set")]
    assert [(clip["start"], clip["frames"]) for clip in clips] == [(0, 59), (5, 59), (10, 59)]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("private =", "privat =", "privat: unknown field"),
        ("[558, 360, 4, 40]", "[958, 360, 4, 40]", "channels.throttle.*outside"),
        ("[558, 360, 4, 40]", "[558, 360, 4]", "channels.throttle.bar.box"),
        ('grows = "up"', "grows = up", "line"),
        ('"#0000ff"', '"blue"', "fill"),
        ("format = 1", "format = 2", "profile format 2 is newer"),
        ("iVBORw0KGgo", "AAAAAAAAAAA", "PNG"),
    ],
)
def test_a_broken_profile_names_its_file_and_field(tmp_path, old, new, cause):
    (tmp_path / "p.toml").write_text((SHIPPED / "torcs.toml").read_text().replace(old, new))
    with pytest.raises(UsageError, match=rf"p\.toml.*{cause}"):
        load_profile(tmp_path / "p.toml")


@pytest.mark.long
def test_hud_check_draws_a_picture_and_saves_what_it_learned(tmp_path):
    bare = load_profile("torcs").replace(state={}, sync=None, marks=None)
    (tmp_path / "p.toml").write_text(profile_text(bare, "mine"))
    command = ["hud", "check", RACE, "--hud", tmp_path / "p.toml", "-o", tmp_path / "c.png"]
    assert "edited" in playshard(*command, "--save", tmp_path / "p.toml", status=2).stderr
    assert "steer: -0." in playshard(*command, "--save", tmp_path / "q.toml").stdout
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")
    assert all(mark.picture for mark in load_profile(tmp_path / "q.toml").marks)
    extract(SAMPLE / "aalborg_p1.mp4", hud=tmp_path / "q.toml", into=tmp_path / "r")


@pytest.mark.parametrize("gauges", ["all", "state alone"])
def test_a_huds_numbers_join_logged_inputs(tmp_path, gauges):
    profile = load_profile("torcs")
    profile = profile if gauges == "all" else profile.replace(channels={})
    (tmp_path / "p.toml").write_text(profile_text(profile, ""))
    (tmp_path / "log.csv").write_text("time,key_up,lap\n0,1,3\n2,0,3\n")
    options = {"actions": tmp_path / "log.csv", "state": "lap"}
    (logged,) = package.import_recordings(RACE, tmp_path / "r", **options).made
    package.tag(logged, delay=0.1)
    (both,), _ = extract(logged, hud=tmp_path / "p.toml", into=tmp_path / "r")
    table = package.labels(both)
    assert table.column_names[2:] == ["key_up", "lap", "speed_kmh", "gear", "clock"]
    assert table["key_up"] == package.labels(logged)["key_up"]
    assert np.nanmedian(np.diff(table["clock"].to_numpy())) == pytest.approx(1 / 30, abs=0.01)
    built = package.build(tmp_path / "r", tmp_path / "set", dry_run=True, workers=0)
    assert built.left_out["part of another recording"] == 180
