"""What `record` makes of typing and of repeated pictures."""

import signal
import time

import numpy as np
import pytest

from playshard.capture.record.intake import RepeatCounter
from tests.capture.record.stage import Hands, recorder, values_of
from tests.support import beat


def test_no_listed_key_of_a_typed_line_is_stored(display, tmp_path):
    hands = Hands(display)
    with recorder(tmp_path, "--keys", "w,a,s,d,space") as recording:
        recording.go_on(1)
        hands.tap("w")
        time.sleep(1.3)
        for sign in "sad to see you leave":
            hands.tap("space" if sign == " " else sign)
        time.sleep(2.3)
        hands.tap("w")
        recording.go_on(15)
        log = recording.end().log(0)
    assert values_of(log.pop("key_w")) == [0, 1, 0, 1, 0]
    assert all(values_of(series) == [0] and np.isnan(series.value).any() for series in log.values())


def test_keys_that_still_waited_at_a_crash_are_unknown(display, tmp_path):
    hands = Hands(display)
    with recorder(tmp_path, "--keys", "a") as recording:
        recording.go_on(1)
        frames = recording.folder().recording.views[0].frames
        while recording.folder().recording.views[0].frames < frames + 45:
            hands.tap("a")
            time.sleep(0.05)
        folder = recording.end(status=-signal.SIGKILL, how=signal.SIGKILL)
    assert np.isnan(folder.log(0)["key_a"].at(folder.frames(0).time[-5:])).all()


@pytest.mark.parametrize(
    ("pattern", "lost"), [((1,), 0), ((1, 0), 0), ((1, 1, 0), 99), ((1, 0, 0, 0, 0, 0), 245)]
)
def test_the_live_count_takes_repeats_for_drops_unless_the_game_is_fluent(pattern, lost):
    counter, shades = RepeatCounter(), np.cumsum(np.resize(pattern, 300)) % 256
    for when, shade in zip(beat(300, 60).tolist(), shades, strict=True):
        counter.add(when, np.full((48, 64, 4), shade, np.uint8))
    assert counter.lost(60) == lost
