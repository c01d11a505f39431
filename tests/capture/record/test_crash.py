"""Whatever ends a recording, it opens and builds as it is."""

import shutil
import signal
from contextlib import ExitStack

import numpy as np
import pytest

import playshard as library
from playshard.media.live import BOX
from playshard.media.reader import Video
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.journal import JOURNAL
from tests.capture.record.stage import Hands, Pane, moving_picture, recorder, values_of, x_server
from tests.support import files_of, playshard, small_disk

OPTIONS = ("--region", "0,0,160,120", "--keys", "w")


def built_frames(recordings, dataset):
    # On a busy machine the picture stalls, which is not what these tests are about.
    library.build(
        recordings, dataset, redact="off", filters={"footage": "none"}, workers=0
    ).raise_on_failure()
    return sum(len(clip["frames"]) for clip in library.load(dataset))


def readable_frames(path):
    folder = RecordingFolder.open(path)
    frames = folder.frames(0)
    assert len(list(Video(folder.video(0)).at(frames.video_time))) == len(frames)
    assert len(frames) == folder.recording.views[0].frames
    return len(frames)


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    with (
        x_server() as name,
        moving_picture(name, 160, 120),
        recorder(tmp_path_factory.mktemp("killed"), *OPTIONS, DISPLAY=name) as recording,
    ):
        recording.go_on(1)
        Hands(name).tap("w")
        recording.go_on(60)
        return recording.end(-signal.SIGKILL, signal.SIGKILL).path


@pytest.fixture
def copy(killed, tmp_path):
    return shutil.copytree(killed, tmp_path / "copy")


def test_a_killed_recording_opens_and_builds_and_loses_nothing_by_that(killed, tmp_path):
    before = files_of(killed)
    count = readable_frames(killed)
    assert count > 60 and JOURNAL in before
    assert values_of(RecordingFolder.open(killed).log(0)["key_w"]) == [0, 1, 0]
    assert len(playshard("labels", killed).stdout.splitlines()) == count + 1
    assert built_frames(killed, tmp_path / "dataset") > 30
    del before["recording.json"]  # The build has added to it, and made scans.
    assert files_of(killed).items() >= before.items() and readable_frames(killed) == count


@pytest.mark.parametrize("zeros", [0, 5000])
@pytest.mark.parametrize("name", [JOURNAL, "p1.mp4"])
def test_a_file_cut_or_zeroed_in_its_tail_costs_only_that_tail(copy, name, zeros):
    whole, count = (copy / name).read_bytes(), readable_frames(copy)
    # A fragment's index is never torn, because it is synced before its first box makes it count.
    last = len(whole) - 100 if name == JOURNAL else whole.rindex(b"mdat") - 4
    for end in [*range(last, last + 90, 7), len(whole) - 1]:
        (copy / name).write_bytes(whole[:end] + bytes(zeros))
        assert count - 26 <= readable_frames(copy) <= count


def test_a_fragment_that_was_being_written_is_invisible_to_a_plain_reader(copy):
    video = copy / "p1.mp4"
    whole, count = video.read_bytes(), len(list(Video(video).frames()))
    fragment = whole[whole.rindex(b"moof") - 4 :]
    video.write_bytes(whole + bytes(BOX.size) + fragment[BOX.size : len(fragment) // 2])
    assert len(list(Video(video).frames())) == count


def test_a_recording_reads_the_same_once_its_journal_has_become_tables(copy):
    folder = RecordingFolder.open(copy)
    frames, series = folder.frames(0), folder.log(0)["key_w"]
    folder.seal()
    sealed = RecordingFolder.open(copy)
    assert not (copy / JOURNAL).exists() and sealed.recording == folder.recording
    np.testing.assert_equal(vars(sealed.frames(0)), vars(frames))
    np.testing.assert_equal(vars(sealed.log(0)["key_w"]), vars(series))


@pytest.mark.long
def test_a_full_disk_ends_the_recording_and_leaves_it_whole(display, tmp_path):
    with small_disk(tmp_path / "disk", 200) as disk, moving_picture(display, 160, 120):
        with recorder(disk, *OPTIONS) as recording:
            folder = recording.end(status=1, how=None)
            assert "the disk is full" in recording.said()
        assert readable_frames(folder.path) > 20
        assert built_frames(disk, tmp_path / "dataset") > 16


def test_a_display_that_goes_away_leaves_a_finished_recording(tmp_path):
    with ExitStack() as server:
        name = server.enter_context(x_server())
        game = Pane(name, "Game", (0, 0, 160, 120), 0x808080)
        game.focus()
        with recorder(tmp_path, "--window", "Game", DISPLAY=name) as recording:
            recording.go_on(1)
            server.close()
            folder = recording.end(how=None)
    assert readable_frames(folder.path) and not (folder.path / JOURNAL).exists()
