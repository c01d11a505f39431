"""Which still pictures are a broken capture, and which are play."""

import numpy as np
import pytest

import playshard
from playshard.capture.record import freezes
from playshard.capture.record.freezes import Freeze, FreezeWatch
from playshard.capture.record.session import Session, SessionSettings
from playshard.capture.record.status import Status
from playshard.capture.record.window import Gate
from playshard.recordings.folder import RecordingFolder, frames_path
from playshard.recordings.journal import FROZEN, JOURNAL, Row, encode_block
from playshard.recordings.tables import read_frames, write_frames
from playshard.schemas.channels import GAMEPAD, MOUSE
from playshard.schemas.geometry import Box
from playshard.schemas.keys import key_channel
from playshard.schemas.tables import Frames
from playshard.schemas.time import SECOND
from tests.capture.record.stage import Pane
from tests.support import beat, make_recording, wait_for

FPS = 10
CHANNELS = (*GAMEPAD, *MOUSE, key_channel("w"))


def at(frame):
    return frame * SECOND // FPS


def watched(shade, inputs, frames=100, lag=0, **options):
    """`shade` gives one pixel of each frame, and `inputs` the values that channels take at it."""
    watch, noticed = FreezeWatch(**options), None
    watch.add_inputs(CHANNELS, [Row(0, channel.name, 0, 0) for channel in CHANNELS])
    for frame in range(frames):
        picture = np.full((40, 40, 4), 90, np.uint8)
        picture[7, 9, 0] = shade(frame)
        watch.add_picture(at(frame), picture)
        if (then := frame - lag) >= 0:
            rows = [Row(0, name, at(then), value) for name, value in inputs(then).items()]
            watch.add_inputs(CHANNELS, rows)
        noticed = noticed or (watch.current and frame)
    return watch.freezes, noticed


def tapping(frame):
    return {"key_w": frame % 4 < 2}


def steering(frame):
    return {"left_x": np.sin(frame / 3)}


def looking(frame):
    return {"mouse_dx": 3}


@pytest.mark.parametrize("lag", [0, 12])
@pytest.mark.parametrize("inputs", [tapping, steering, looking])
def test_a_freeze_is_noticed_within_seconds_and_reaches_back_to_its_start(inputs, lag):
    found, noticed = watched(lambda f: 20 if 20 <= f < 80 else f, inputs, lag=lag)
    assert found == [Freeze(at(20), at(79))]
    assert noticed <= 20 + 4 * FPS


@pytest.mark.parametrize(
    ("shade", "inputs"),
    [
        pytest.param(lambda f: 0, lambda f: {}, id="nobody plays"),
        pytest.param(lambda f: 0, lambda f: {"key_w": f > 5}, id="a key against a wall"),
        pytest.param(
            lambda f: 0, lambda f: {"left_y": 0.9 + f % 2 / 10}, id="a stick against a wall"
        ),
        pytest.param(lambda f: (f - 3) % 4 < 2, tapping, id="a lamp of one pixel"),
        pytest.param(lambda f: f // 25, tapping, id="a slow menu"),
        pytest.param(lambda f: f > 15, looking, id="a pointer over a still game"),
        pytest.param(lambda f: f // 40, looking, id="a pointer over a game that begins still"),
        pytest.param(
            lambda f: max(f, 90), lambda f: tapping(f) if f > 80 else {}, id="a late answer"
        ),
        pytest.param(
            lambda f: 0, lambda f: {"key_w": 1 if f % 6 else np.nan}, id="held through pauses"
        ),
    ],
)
def test_play_that_stands_still_is_no_freeze(shade, inputs):
    assert watched(shade, inputs) == ([], None)


def test_one_long_thought_does_not_make_freezes_of_all_later_ones():
    """A board game: each move slides for five frames, and then the pointer wanders."""
    found, _ = watched(lambda f: f // 50 * 5 + min(f % 50, 5), looking, frames=300)
    assert not [freeze for freeze in found if freeze.since > at(5)]


def test_a_tolerance_sees_through_compression():
    assert not watched(lambda f: f % 3, tapping)[0]
    assert watched(lambda f: f % 3, tapping, tolerance=2)[0] == [Freeze(0, at(99))]


def test_a_few_small_black_pictures_are_enough():
    watch = FreezeWatch()
    watch.add_inputs(CHANNELS, [Row(0, "a", at(f), f % 4 < 2) for f in range(50)])
    for frame in range(0, 50, 5):
        watch.add_picture(at(frame), np.full((9, 16, 4), (0, 0, 0, 255), np.uint8))
    assert watch.current == Freeze(0, at(45))


@pytest.fixture
def frozen_play(display, tmp_path, monkeypatch, caplog):
    """A picture moves, stands still while a key is tapped, and moves again. Limits are short."""
    monkeypatch.setenv("PLAYSHARD_KEY", "key")
    for name in ("STILL_FOR", "INTERVAL", "ANSWER"):
        monkeypatch.setattr(freezes, name, getattr(freezes, name) // 8)
    setup = SessionSettings(
        "0" * 32, "play", "record", 30, Box(0, 0, 64, 48), channels=[key_channel("w")]
    )
    with Session(tmp_path / "recordings", setup) as session:

        def go_on(moving):
            goal = session.tally.frames + 12
            while (frame := session.tally.frames) < goal:
                if moving:
                    pane.window.change_attributes(background_pixel=frame * 0x0F1D27 & 0xFFFFFF)
                    pane.window.clear_area()
                    pane.display.sync()
                wait_for(lambda: session.tally.frames > frame)

        def tapped_in_vain():
            for value in (1, 0):
                session.log("key_w", session.now(), value)
            return session.watch.current

        status = Status(session, Gate(lambda: setup.box, settle=0), [])
        pane = Pane(display, "Game", setup.box, 0x808080)
        go_on(moving=True)
        wait_for(tapped_in_vain)
        assert "THE PICTURE STANDS STILL" in status._line() and "capture has frozen" in caplog.text
        go_on(moving=False)
        go_on(moving=True)
        assert "STANDS STILL" not in status._line()
        return session.stop()


def test_a_recorder_announces_a_freeze_and_stores_no_trace_of_it(frozen_play):
    assert not read_frames(frames_path(frozen_play.path, 0)).cut.any()
    assert list(frozen_play.log(0)) == ["key_w"]


@pytest.mark.parametrize("unfinished", [False, True])
def test_frames_that_an_earlier_release_cut_as_frozen_are_built(unfinished, tmp_path):
    """Frames 40 to 150 seemed frozen. Real pauses come before frames 20 and 100."""
    folder = make_recording(tmp_path, source="record")
    video_time, cut = beat(200), np.isin(np.arange(200), [20, *range(40, 151)])
    time = video_time + (np.arange(200) >= 100) * SECOND
    write_frames(frames_path(folder.path, 0), Frames(time, video_time, cut))
    if unfinished:
        rows = [Row(0, "throttle", 0, 0.5), Row(0, FROZEN, time[40], time[149] - time[40])]
        frames = list(zip(time, video_time, cut, strict=True))
        block = encode_block(0, folder.video(0).read_bytes(), frames, rows)
        (folder.path / JOURNAL).write_bytes(block)
    folder = RecordingFolder.open(folder.path)
    assert np.flatnonzero(folder.frames(0).cut).tolist() == [20, 100]
    assert list(folder.log(0)) == ["throttle"]
    assert playshard.build(folder.path, tmp_path / "set", dry_run=True, workers=0).kept == 200
    assert read_frames(frames_path(folder.path, 0)).cut.tolist() == cut.tolist()
