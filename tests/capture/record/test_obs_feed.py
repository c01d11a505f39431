"""The times of OBS's frames, and which may be stored, on a simulated clock."""

import socket
import threading
from fractions import Fraction

import numpy as np
import pytest

from playshard.capture.record.obs import feed
from playshard.capture.record.obs.client import GoneError
from playshard.capture.record.obs.scene import ObsScene
from playshard.capture.record.obs.timecode import NUMBERS, colour_of, serial_of
from playshard.schemas.geometry import Box, Size
from playshard.schemas.time import MILLISECOND, SECOND
from tests.capture.record.obs_stand_in import canvas_of, yuv_of

BOX, FRAMES, PERIOD = Box(0, 0, 32, 16), 200, SECOND / 30
SCENE = ObsScene(Size(32, 16), "game", "marker", BOX, lambda _: {})


class Simulation:
    """An OBS whose frames show their own number as a shade, and whose clock drifts from ours."""

    def __init__(self, drift=0.0, repeats=(), stalls=(), absent=(), hidden=(), unnumbered=()):
        """OBS `repeats` some frames and leaves the `absent` ones out. In `stalls`, our thread
        hears nothing, and in the `hidden` frames the window is not in view. Our next number
        comes too late for the `unnumbered` ones."""
        self.captured = (SECOND + np.arange(FRAMES + 1) * PERIOD * (1 + drift)).astype(np.int64)
        self._repeats, self._stalls, self._absent, self._hidden = repeats, stalls, absent, hidden
        self._unnumbered = unnumbered
        self.time, self._frame, self._looked = 0, 0, 0
        self._random = np.random.default_rng(0)
        self._link, self.far_end = socket.socketpair()
        self._link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 15)  # about a second

    def update_at_next_frame(self, settings):
        while True:
            if self._frame == FRAMES:
                self._link.close()
                raise GoneError("OBS", "it has ended", "")
            if numbered := self._frame not in self._unnumbered:
                self._colour = settings["marker"]["color"]
            if self._frame not in self._repeats:
                self._shown = canvas_of(*SCENE.canvas, 16, self._frame, self._colour)
            if self._frame not in self._absent:
                self._link.sendall(self._shown)
            self.time = self.captured[self._frame] + int(self._random.exponential(3 * MILLISECOND))
            self._frame += 1
            if numbered and self._frame not in (*self._repeats, *self._stalls):
                return

    def look(self):
        since, self._looked = self._looked, self._frame
        return None if set(range(since, self._frame)) & set(self._hidden) else BOX


@pytest.fixture
def delivered(monkeypatch):
    def run(**events):
        """The frames by number, each with whether a pause came before it."""
        obs, frames, paused = Simulation(**events), {}, False
        monkeypatch.setattr(feed, "now", lambda: int(obs.time))
        with obs.far_end as link:
            source = feed.ObsFeed(obs, SCENE, Fraction(30), link, obs.look)
            for delivery in source.deliveries(threading.Event()):
                if delivery.picture:
                    (number,) = np.unique(delivery.picture.planes()[0]).tolist()
                    assert abs(delivery.time - obs.captured[number]) < 2 * MILLISECOND
                    assert number not in frames
                    frames[number] = paused
                paused = delivery.picture is None
        assert "it has ended" in str(source.failure)
        return frames

    return run


def test_every_serial_number_survives_the_way_through_yuv():
    errors = np.random.default_rng(0).integers(-1, 2, (NUMBERS, 3))
    for serial, error in enumerate(errors, 5 * NUMBERS):
        assert serial_of(yuv_of(colour_of(serial)) + error, serial + 100) == serial
    assert [serial_of(yuv_of(colour), NUMBERS) for colour in (0, 0xFFFFFF)] == [None, None]


@pytest.mark.parametrize("drift", [-5e-4, 0, 5e-4])
def test_frames_have_their_true_times_although_answers_are_late_and_the_clock_drifts(
    delivered, drift
):
    assert list(delivered(drift=drift)) == list(range(7, FRAMES - 1))


def test_a_frame_that_obs_repeats_is_dropped_and_moves_no_other(delivered):
    assert set(range(7, FRAMES - 1)) - set(delivered(repeats=[50, 51, 90])) <= {49, 50, 51, 89, 90}


def test_a_late_answer_costs_its_frames_and_a_late_number_none(delivered):
    frames = delivered(stalls=[60, 61, 62], unnumbered=[100, 101])
    assert set(range(7, FRAMES - 1)) - set(frames) <= {59, 60, 61, 62}


def test_no_frame_gets_a_wrong_time_after_obs_has_left_some_out(delivered):
    assert set(range(140, FRAMES - 1)) <= set(delivered(absent=range(50, 55)))


@pytest.mark.parametrize("events", [{}, {"stalls": range(78, 84)}, {"repeats": range(78, 80)}])
def test_a_moment_out_of_view_is_in_no_frame_and_is_a_pause(delivered, events):
    frames = delivered(hidden=[80], **events)
    after = min(number for number in frames if number >= 79)
    assert 80 < after < 90 and [number for number in frames if frames[number]] == [7, after]
