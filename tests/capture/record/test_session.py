"""The recorder as a part of other programs, its input log and its choice of encoder."""

import math
from contextlib import ExitStack

import pytest

from playshard.capture.record.inputlog import InputLog
from playshard.capture.record.session import Session, SessionSettings
from playshard.errors import PlayshardError
from playshard.media.live import encodes, live_encoding
from playshard.media.writer import Encoding
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.channels import MOUSE
from playshard.schemas.geometry import Box, Size
from playshard.schemas.keys import key_channel
from tests.capture.record.stage import values_of, x_server
from tests.support import wait_for

KEY = key_channel("w")


def test_a_session_that_is_not_crash_safe_appears_only_when_stopped(tmp_path):
    with x_server() as name:
        setup = SessionSettings(
            "0" * 32, "bot", "generate", 30, Box(0, 0, 64, 48), name, [KEY], crash_safe=False
        )
        with Session(tmp_path, setup) as session:
            wait_for(lambda: session.spool.size)
        assert not list(tmp_path.iterdir())
        with Session(tmp_path, setup) as session:
            session.log("key_w", session.now(), 1)
            wait_for(lambda: session.tally.frames)
            folder = session.stop()
    assert list(tmp_path.iterdir()) == [folder.path]
    assert values_of(folder.log(0)["key_w"]) == [0, 1]


def test_grabs_that_keep_failing_end_the_recording_and_keep_it(tmp_path, monkeypatch):
    monkeypatch.setattr("playshard.capture.record.intake.GRAB_PATIENCE", 0)
    with ExitStack() as server:
        setup = SessionSettings(
            "0" * 32, "play", "record", 30, display=server.enter_context(x_server())
        )
        with Session(tmp_path, setup) as session:
            wait_for(lambda: session.tally.frames)
            server.close()
            assert session.ending.wait(30)
            with pytest.raises(PlayshardError, match="the display is gone"):
                session.stop()
    assert len(RecordingFolder.open(session.spool.path).frames(0)) == session.tally.frames


def rows_of(log, name):
    rows = [row for row in log.take()[2] if row.name == name]
    return [(row.time, None if math.isnan(row.value) else row.value) for row in rows]


def test_a_pause_is_unknown_and_ends_with_what_is_held_then():
    log = InputLog()
    log.declare([KEY])
    log.judge(10, allowed=True)
    for time, value in ((12, 1), (14, 0), (25, 1)):
        log.add("key_w", time, value)
    log.judge(20, allowed=False)
    log.judge(30, allowed=True)
    assert rows_of(log, "key_w") == [(0, 0), (10, None), (30, 1)]


def test_input_from_a_pause_that_arrives_after_it_is_not_logged():
    log = InputLog()
    log.declare(MOUSE)
    log.judge(10, allowed=False)
    log.judge(30, allowed=True)
    log.add("mouse_dx", 20, 5)
    log.add("mouse_dx", 35, 7)
    log.judge(40, allowed=True)
    assert [value for _, value in rows_of(log, "mouse_dx") if value] == [7]


def test_an_encoder_is_used_only_if_it_really_encodes():
    size = Size(64, 48)
    assert encodes(live_encoding(size, 30), size, 30)
    assert not encodes(Encoding("h264_of_nobody", "nv12"), size, 30)
    assert not encodes(Encoding("libx264", "yuv420p"), Size(63, 47), 30)
