"""Each refusal of a log names an option, and that option gives the right labels."""

import re
import shutil

import numpy as np
import pytest

import playshard
from tests.support import numbered, write_video

COUNT = 40
STEER = [(n * 7 % 20 - 10) / 10 for n in range(COUNT)]
TURN = [n * 7 % 20 - 10 for n in range(COUNT - 1)]
DOWN = [float(10 <= n < 20) for n in range(COUNT - 1)]
PAUSED = [*STEER[:15], *[0.9] * 45, *STEER[15:]]


def log(header, row, count=COUNT):
    return "\n".join([header, *(",".join(map(str, row(n))) for n in range(count))])


def steering(clock, stamp):
    return log(f"{clock},steer", lambda n: (stamp(n), STEER[n]))


def paused(clock, zero):
    return log(f"{clock},steer", lambda n: (zero + n / 30, PAUSED[n]), len(PAUSED))


def events(name):
    return f"time,key,event\n0.3333,{name},press\n0.6667,{name},release\n1.3,,end"


# A log, the advised option, what the user fills in for its capitals, and a channel's labels.
REFUSALS = {
    "from one": (steering("frame", lambda n: n + 1), "offset", None, "steer", STEER),
    "unix time": (steering("time", lambda n: 1.7e9 + n / 30), "offset", None, "steer", STEER),
    "unit": (steering("time", lambda n: n / 0.03), "time-unit", "ms", "steer", STEER),
    "odd clock": (steering("t", lambda n: n / 30), "clock", None, "steer", STEER),
    "wrong rate": (steering("time", lambda n: n / 20), "clock", None, "steer", STEER),
    "coarse": (steering("time", lambda n: n // 10 / 3), "clock", None, "steer", STEER),
    "twice the frames": (steering("frame", lambda n: 2 * n), "rate", "60", "steer", STEER),
    "no clock": (log("steer", lambda n: [STEER[n // 2]], 80), "rate", "60", "steer", STEER),
    "paused": (paused("time", 0), "paused", "0.5", "steer", STEER),
    "paused on a wall clock": (paused("timestamp", 1.7e9), "paused", "0.5", "steer", STEER),
    "paused, by frame": (
        log("frame,steer", lambda n: (n, PAUSED[n]), len(PAUSED)),
        *("paused", "0.5", "steer", STEER),
    ),
    "paused, and no key after the video's end": (
        "time,key,event\n0.1,a,press\n0.2,a,release\n1.5667,w,press\n1.9,w,release\n2.5667,,end",
        *("paused", "0.3", "key_w", DOWN),
    ),
    "ran on": (
        log("time,steer", lambda n: (n / 30, STEER[n % COUNT]), 100),
        *("offset", None, "steer", STEER),
    ),
    "range": (
        log("frame,steer", lambda n: (n, STEER[n] * 100)),
        *("scale", "-100:100", "steer", STEER),
    ),
    "untouched trigger": (
        log("frame,brake", lambda n: (n, (n >= 9) * (2 * abs(STEER[n]) - 1))),
        *("scale", None, "brake", [(n >= 9) * abs(STEER[n]) for n in range(COUNT)]),
    ),
    "an id": (
        log("frame,steer,match", lambda n: (n, STEER[n], 76561190000000001)),
        *("channels", "steer", "steer", STEER),
    ),
    "positions": (
        log("frame,mouse_dx", lambda n: (n, 900 + sum(TURN[:n]))),
        *("positions", None, "mouse_dx", TURN),
    ),
    "key codes": (events(87), "rename", None, "key_w", DOWN),
    "another script": (events("ц"), "rename", None, "key_w", DOWN),
    "listed key codes": (
        log("frame,keys", lambda n: (n, "[87]" if 10 <= n < 20 else "[]")),
        *("rename", None, "key_w", DOWN),
    ),
}


def follow_advice(video, output, option, filled=None):
    """Import a video, and again with an option as the refusal gives it. Returns the labels."""
    (refusal,) = playshard.import_recordings(video, output, workers=0).failures
    value = re.search(rf"--{option}\b ?(\S*?)[.,]?(\s|$)", refusal.remedy)[1]
    if filled:
        value = re.sub("LOW:HIGH|SECOND", filled, value) if re.search("[A-Z]", value) else filled
    value = float(value) if option in ("offset", "rate") else value
    result = playshard.import_recordings(
        video, output, workers=0, **{option.replace("-", "_"): value}
    )
    result.raise_on_failure()
    return playshard.labels(*result.made).to_pydict()


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("advice") / "v.mp4", map(numbered, range(COUNT)))


@pytest.mark.parametrize("fault", REFUSALS)
def test_the_advice_gives_the_right_labels(footage, tmp_path, fault):
    text, option, filled, channel, expected = REFUSALS[fault]
    (tmp_path / "v.csv").write_text(text, "utf-8")
    labels = follow_advice(shutil.copy(footage, tmp_path), tmp_path / "r", option, filled)
    assert labels[channel][: len(expected)] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("missing", [1, 2])
def test_a_frame_log_may_end_a_row_or_two_early(footage, tmp_path, imported, caplog, missing):
    (tmp_path / "v.csv").write_text(log("frame,steer", lambda n: (n, STEER[n]), COUNT - missing))
    (folder,) = imported(footage, actions=tmp_path / "v.csv")
    assert playshard.labels(folder.path)["steer"].to_pylist() == pytest.approx(
        STEER[:-missing] + [None] * missing
    )
    assert "ends at" not in caplog.text


@pytest.mark.parametrize("order", [1, -1])
def test_a_far_row_may_say_that_the_values_hold_on(footage, tmp_path, imported, order):
    rows = ["0,0", "0.3333,1", "3.5,1"][::order]
    (tmp_path / "v.csv").write_text("\n".join(["time,fire", *rows]))
    (folder,) = imported(footage, actions=tmp_path / "v.csv", changes=True)
    assert playshard.labels(folder.path)["fire"].to_pylist() == [0] * 10 + [1] * 30


def test_a_pause_takes_its_movements_and_presses_along_and_ends_a_clip(footage, tmp_path, imported):
    text = log("frame,mouse_dx,fire", lambda n: (n, n, int(n == 20 or 50 <= n < 62)), 85)
    (tmp_path / "v.csv").write_text(text)
    (folder,) = imported(footage, actions=tmp_path / "v.csv", paused=((0.5, 1.5),))
    labels = playshard.labels(folder.path).to_pydict()
    assert labels["mouse_dx"] == [*range(15), *range(60, 85)]
    assert np.flatnonzero(labels["fire"]).tolist() == [15, 16]
    assert np.flatnonzero(folder.frames(0).cut).tolist() == [15]


def test_the_shared_paused_video(cases, tmp_path):
    steer = np.loadtxt(cases / "obs-pause" / "v.csv", delimiter=",", skiprows=1)[:, 1]
    labels = follow_advice(cases / "obs-pause" / "v.mp4", tmp_path, "paused", "5")
    assert labels["steer"] == [*steer[:150], *steer[210:]]


def test_the_shared_untouched_trigger(cases, tmp_path):
    case = cases / "trigger-zero-until-touched"
    logged = np.loadtxt(case / "v.csv", delimiter=",", skiprows=1)[:, 2]
    labels = follow_advice(case / "v.mp4", tmp_path, "scale")
    assert labels["left_trigger"] == pytest.approx([0] * 90 + [*(logged[90:] + 1) / 2])


def test_the_shared_recentred_pointer(cases, tmp_path):
    rows = np.loadtxt(cases / "pointer-recentred" / "v.csv", delimiter=",", skiprows=1)
    labels = follow_advice(cases / "pointer-recentred" / "v.mp4", tmp_path, "positions")
    # Each frame has four rows, the first of them at the centre.
    assert labels["mouse_dx"][1:-1] == (rows[3::4, 1] - 960).tolist()[1:-1]
    assert set(labels["mouse_dy"][1:-1]) == {0}
