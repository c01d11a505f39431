"""The analysis table is a cache: the same however it was filled, and extended only as needed."""

import shutil
from dataclasses import dataclass

import pyarrow as pa
import pytest

import playshard
from playshard.analysis import table
from playshard.analysis.meter import Meter, measure_frames
from playshard.analysis.meters import BASIC_METERS, SCENE_METERS
from playshard.analysis.table import Analysis, run_measuring_jobs
from playshard.media.reader import Video
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.time import SECOND
from tests.support import counting_decodes, ffmpeg, files_of

FRAMES = 150


@dataclass
class Brightness(Meter):
    """A meter as a contributor would write one."""

    name = "brightness"
    columns = {"brightness": pa.float32()}  # noqa: RUF012

    def measure(self, time, picture):
        return (picture.planes()[0].mean(),)


@pytest.fixture(autouse=True)
def short_parts(monkeypatch):
    monkeypatch.setattr(table, "PART_LENGTH", SECOND)
    monkeypatch.setattr(table, "LONGEST_PART", 4 * SECOND)


def imported(tmp_path, suffix=".mp4", keyframes=20):
    video = tmp_path / f"v{suffix}"
    ffmpeg("-f", "lavfi", "-i", "testsrc2=160x120:30", "-frames:v", FRAMES, "-g", keyframes, video)
    video.with_suffix(".csv").write_text("time,throttle\n0,0\n2.01,1\n5,0\n")
    (path,) = playshard.import_recordings(video, tmp_path / "r", workers=0).made
    return RecordingFolder.open(path)


@pytest.fixture
def folder(tmp_path):
    return imported(tmp_path)


@pytest.mark.parametrize(
    "suffix, keyframes, parts", [(".mp4", 20, 4), (".mkv", 45, 4), (".ts", 20, 4), (".mp4", 999, 2)]
)
def test_an_import_a_later_pass_and_one_unbroken_pass_give_one_table(
    tmp_path, suffix, keyframes, parts
):
    folder, meters = imported(tmp_path, suffix, keyframes), BASIC_METERS + SCENE_METERS
    assert Analysis(folder, 0).has(meters)
    by_import = files_of(folder.path / "scans")
    assert len(by_import) == parts
    whole = measure_frames(Video(folder.video(0)).frames(), meters)
    for _ in ("stored", "deleted"):
        for meter in (BASIC_METERS[0], *SCENE_METERS):
            found = Analysis(folder, 0).read(meter)
            assert found.to_pydict() == whole.select(found.column_names).to_pydict()
        assert files_of(folder.path / "scans").keys() == by_import.keys()
        shutil.rmtree(folder.path / "scans")


def test_workers_share_the_parts_and_decode_no_frame_twice(folder):
    shutil.rmtree(folder.path / "scans")
    jobs = Analysis(folder, 0).jobs(BASIC_METERS)
    with counting_decodes() as decoded:
        assert run_measuring_jobs(jobs[:2], 0, "") == []
    # Opening the video takes a frame, and so does the keyframe that both parts need.
    assert len(decoded) == sum(len(job.part.times) for job in jobs[:2]) + 3
    assert len(rest := Analysis(folder, 0).jobs(BASIC_METERS)) == len(jobs) - 2
    assert run_measuring_jobs(rest, 2, "") == []
    assert Analysis(folder, 0).has(BASIC_METERS + SCENE_METERS)


def test_a_new_meter_or_version_is_added_and_the_other_columns_stay(folder, monkeypatch):
    analysis = Analysis(folder, 0)
    assert not analysis.has([Brightness()])
    assert analysis.read(Brightness())["brightness"].null_count == 0
    with counting_decodes() as decoded:
        assert analysis.has([Brightness(), *BASIC_METERS])
        assert len(analysis.read(Brightness())) == FRAMES
    assert not decoded
    monkeypatch.setattr(Brightness, "version", 2)
    monkeypatch.setattr(Brightness, "measure", lambda *_: (-1,))
    assert set(analysis.read(Brightness())["brightness"].to_pylist()) == {-1}
    analysis.discard(Brightness())
    assert not analysis.has([Brightness()]) and analysis.has(BASIC_METERS)


def test_a_recording_that_has_grown_is_measured_to_its_end(folder, monkeypatch):
    shutil.rmtree(folder.path / "scans")
    early = Analysis(folder, 0)
    early.times = early.times[:60]
    early.fill(BASIC_METERS)
    assert not Analysis(folder, 0).has(BASIC_METERS)
    assert len(Analysis(folder, 0).read(BASIC_METERS[0])) == FRAMES
    assert Analysis(folder, 0).has(BASIC_METERS)


def test_read_only_recordings_with_one_folder_name_keep_their_tables_apart(tmp_path):
    found = []
    for name, source in (("a", "testsrc2"), ("b", "smptebars")):
        ffmpeg("-f", "lavfi", "-i", f"{source}=160x120:30", "-frames:v", 9, tmp_path / "v.mp4")
        (path,) = playshard.import_recordings(tmp_path / "v.mp4", tmp_path / name, workers=0).made
        folder = RecordingFolder.open(path.rename(path.with_name("recording")))
        shutil.rmtree(folder.path / "scans")
        (folder.path / "scans").touch()
        found.append(Analysis(folder, 0).read(BASIC_METERS[0]))
        assert Analysis(folder, 0).has(BASIC_METERS)
    assert not found[0].equals(found[1])
