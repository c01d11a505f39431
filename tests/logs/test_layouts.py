"""Tables of many shapes give the labels of a plain one."""

import json
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from playshard.errors import PlayshardError
from playshard.logs import table_files
from playshard.logs.action_log import read_action_log
from playshard.logs.layouts import LogLayout, load_layout
from playshard.logs.options import LogOptions
from playshard.schemas.tables import Series
from playshard.shards.align.actions import over_steps
from tests.support import ROOT, beat

COUNT = 30
STEER = [(n - 10) / 50 for n in range(COUNT)]
JUMP = [n % 3 // 2 for n in range(COUNT)]
PLAIN = {"steer": STEER, "jump": JUMP}
START = datetime(2025, 1, 31, 23, 59, 59, 500_000)


@pytest.fixture
def read(tmp_path):
    """Each channel's action after each frame, None where it is unknown."""

    def read(text, name="log.csv", layout=None, **options):
        if layout:
            (tmp_path / "layout.toml").write_text(layout)
            options["layout"] = load_layout(tmp_path / "layout.toml")
        if isinstance(text, str):
            (tmp_path / name).write_text(text)
        else:
            pq.write_table(pa.table(text), tmp_path / (name := "log.parquet"))
        log = read_action_log(tmp_path / name, beat(COUNT), LogOptions(**options))
        read.notes, labels = " ".join(log.notes), {}
        for channel in log.channels:
            series = Series.joined([piece[channel.name] for piece in log.pieces()])
            values, _ = over_steps(series, channel.kind, beat(COUNT + 1))
            labels[channel.name] = [None if np.isnan(v) else round(v, 4) for v in values]
        return labels

    return read


def lines(header, row, count=COUNT):
    return "\n".join([header, *map(row, range(count))]).strip() + "\n"


def timed(header, stamp):
    return lines(f"{header},steer,jump", lambda n: f"{stamp(n)},{STEER[n]},{JUMP[n]}")


def objects(row):
    return lines("", lambda n: json.dumps(row(n)))


def moment(n):
    return START + timedelta(seconds=n / 30)


def steps(values):
    return [n for n, value in enumerate(values) if value]


@pytest.mark.parametrize(
    "text",
    [
        lines("steer,jump", lambda n: f"{STEER[n]},{JUMP[n]}"),
        timed("frame_index", int),
        timed("timestamp", lambda n: n / 30),
        timed("timestamp", lambda n: 1.7e9 + n / 30),
        timed("timestamp", lambda n: round(1.7e12 + n / 0.03)),
        timed("timestamp", lambda n: round(n / 0.03)),
        timed("TimestampMS", lambda n: 35_000_000 + round(n / 0.03)),
        timed("time", moment),
        timed("when", moment),
        timed("Date Time", lambda n: f"{moment(n).isoformat()}+01:00"),
        timed("time", lambda n: f"01/02/2025 18:05:{9 + n / 30:06.3f}"),
        timed("time", lambda n: f"0:{n / 30:06.3f}"),
        timed("time", lambda n: n / 0.03).replace("jump\n", "jump\nms,-,\n"),
        {"timestamp": [moment(n) for n in range(COUNT)], **PLAIN},
    ],
    ids=lambda text: "",
)
def test_any_clock_that_fits_the_video_is_understood(read, text):
    assert read(text) == PLAIN


def test_a_wall_clock_of_another_length_needs_an_offset(read):
    text = "".join(timed("time", moment).splitlines(keepends=True)[:21])
    with pytest.raises(PlayshardError, match=r"not known when the video began.*--offset"):
        read(text)
    assert read(text, offset=1 / 3)["steer"] == [None] * 10 + STEER[:20]


def test_rows_without_a_clock_need_a_rate_unless_there_is_one_a_frame(read):
    text = lines("steer", lambda n: str(STEER[n]), 10)
    with pytest.raises(PlayshardError, match=r"10 rows.*30 frames.*--rate"):
        read(text)
    assert read(text, rate=10)["steer"] == np.repeat(STEER[:10], 3).tolist()
    assert read(text, clock="row", offset=0)["steer"] == STEER[:10] + [None] * 20


def test_a_rate_must_fit_the_coarse_times(read):
    text = timed("time", lambda n: n // 6 / 5)
    assert read(text, rate=30) == read(text, clock="row") == PLAIN
    with pytest.raises(PlayshardError, match="not that of 20 rows a second"):
        read(text, rate=20)


def test_a_table_without_a_header_is_named_by_options_or_a_layout(read):
    text = lines("", lambda n: f"{STEER[n]},{JUMP[n]}")
    european = text.replace(",", ";").replace(".", ",")
    assert read(f"My race\n\n{european}", channels=("steer", "jump")) == PLAIN
    assert read(text, rename={"column_1": "steer", "column_2": "jump"}) == PLAIN
    with pytest.raises(PlayshardError, match="line 1: jump is '#DIV/0!'"):
        read(text.replace(",0\n", ",#DIV/0!\n", 1), channels=("steer", "jump"), rate=30)
    assert read(text, layout='header = ["steer", "jump"]') == PLAIN


def test_lists_and_nested_objects_are_columns(read):
    flat = {"pad_stick_0": STEER, "pad_stick_1": JUMP}
    sticks = [list(map(float, pair)) for pair in zip(STEER, JUMP, strict=True)]
    assert read(objects(lambda n: {"pad": {"stick": sticks[n]}}), "log.jsonl") == flat
    assert read({"pad": [{"stick": stick} for stick in sticks]}) == flat
    assert read(lines("pad.stick", lambda n: f'"{np.array(sticks[n])}"')) == flat


@pytest.mark.parametrize(
    "keys",
    [
        lambda n: ["KeyW", "KeyP"] * JUMP[n],
        lambda n: "w+p" * JUMP[n],
        lambda n: {"W": bool(JUMP[n]), "p": True},
    ],
)
def test_only_the_asked_keys_of_a_list_are_kept(read, keys):
    text = objects(lambda n: {"time": n / 30, "keys": keys(n), "players": ["ada"]})
    assert read(text, "log.jsonl", keys=("w",)) == {"key_w": JUMP}


def test_a_layout_maps_columns_to_channels(read):
    layout = """
        clock = "t"
        time_unit = "ms"
        known_while = "racing"
        [channels]
        steer = { column = "pad.stick.1", range = [50, -50] }
        jump = { column = "pad.down", has = "Cross" }
        mouse_dx = { column = "x", positions = true }
    """

    def row(n):
        pad = {"stick": [0, 10 - n], "down": ["cross"] * JUMP[n] + ["r1"]}
        return {"t": n / 0.03, "pad": pad, "x": 500 + n * n, "racing": n < 20, "rpm": 9000}

    rest = [None] * 10
    assert read(objects(row), "log.jsonl", layout) == {
        "steer": STEER[:20] + rest,
        "jump": JUMP[:20] + rest,
        "mouse_dx": [2 * n + 1 for n in range(19)] + [None, *rest],
    }


@pytest.mark.parametrize(
    "layout, message",
    [
        ("[channels]\nsteer = 'wheel'", "no column wheel"),
        ("[chanels]", "chanels: unknown field"),
        ("[channels]\nsteer = { column = 'steer', range = [1, 1] }", "ends of range"),
        ("clock = 't'", "no clock t"),
        ("rate = 0", "rate"),
    ],
)
def test_a_fault_in_a_layout_is_named(read, layout, message):
    with pytest.raises(PlayshardError, match=message):
        read(timed("frame", int), layout=layout)


EVENTS = """time,key,event,dx
0.11,w,press
0.15,p,press
0.16,!,press
0.21,Key.shift_r,press
0.22,Key.shift,press
0.25,W,release
0.26,Key.shift_r,release
0.31,,move,7
0.35,Key.shift,release
0.41,Button.left,press
0.42,Button.left,release
0.45,s,release
0.6,,unfocus
0.7,,focus
0.9,w,press
"""


def test_presses_and_releases_become_buttons(read):
    labels = read(EVENTS, keys=("w", "s", "shift"))
    assert list(labels) == ["key_w", "key_s", "key_shift", "mouse_left", "mouse_dx"]
    assert steps(labels["key_w"]) == [3, 4, 5, 6, 7] and steps(labels["mouse_left"]) == [12]
    assert steps(labels["key_shift"]) == [6, 7, 8, 9, 10] and labels["mouse_dx"][9] == 7
    assert steps(value is None for value in labels["key_w"]) == [18, 19, 20, 27, 28, 29]
    # It was down before its first event, and for how long is not known.
    assert labels["key_s"][:15] == [None] * 14 + [0]
    with pytest.raises(PlayshardError, match="line 7: event is 'let_go'"):
        read(EVENTS.replace("W,release", "W,let go"))


def test_a_layout_names_the_columns_and_words_of_events(read):
    layout = "[events]\nname = 'what'\nvalue = 'how'\npress = 'D'\nrelease = 'U'"
    text = "time,what,how\n0.5,fire,U\n0.1,fire,D\n0.2,steer,-0.5\n1,steer,0\n"
    labels = read(text, layout=layout)
    assert steps(labels["fire"]) == list(range(3, 15))
    assert labels["steer"] == [0] * 6 + [-0.5] * 24


def test_events_are_told_from_a_players_name(read):
    assert read(lines("time,name,state", lambda n: f"{n / 30},Ada,1")) == {"state": [1] * COUNT}
    for column in ("key", "action"):
        labels = read(f"time,{column},event\n0.1,fire,down\n0.2,fire,up\n1,fire,up\n")
        assert list(labels) == ["fire"] and steps(labels["fire"]) == [3, 4, 5]


def test_a_game_loop_that_falls_silent_has_a_hole(read):
    times = np.append(0, np.random.default_rng(0).uniform(0.002, 0.02, 120).cumsum())
    rows = [f"{time:.4f},1" for time in times if not 0.35 < time < 0.65]
    assert read("\n".join(["time,jump", *rows]))["jump"] == [1] * 10 + [None] * 10 + [1] * 10


def test_units_settle_the_scale_or_ask_for_it(read):
    title = '"Format","MoTeC CSV File"\n"Driver","Ada"\n"Sample Rate","30"\n\n\n'
    header = '"Time","Throttle Pos","Steering","G Force"\n"s","%","deg","m/s2"\n\n'
    text = title + lines(header, lambda n: f'"{n / 30}","{n}","{STEER[n] * 2}","9.8"')
    with pytest.raises(PlayshardError, match=r"steering is an angle.*--scale"):
        read(text)
    assert read(text, scale={"steering": (-2, 2)}) == {
        "throttle_pos": [n / 100 for n in range(COUNT)],
        "steering": STEER,
    }
    with pytest.raises(PlayshardError, match="never above 1"):
        read(lines("time,throttle\ns,%", lambda n: f"{n / 30},{n / 30}"))


def test_remarks_and_holes_are_found_in_any_piece(read, monkeypatch):
    monkeypatch.setattr(table_files, "PIECE_CELLS", 30)
    rows = [{"frame": n, "jump": JUMP[n], "remark": "oops" * (n > 25)} for n in range(COUNT)]
    text = "\n".join(json.dumps(row) for row in rows[:10] + rows[14:])
    assert read(text, "log.jsonl") == {"jump": JUMP[:10] + [None] * 4 + JUMP[14:]}
    assert "left out as text or empty: remark" in read.notes and "oops" not in read.notes
    assert None not in read(text, "log.jsonl", changes=True)["jump"]


def test_the_documented_layout_works_and_every_field_is_documented(read):
    page = (ROOT / "docs" / "layouts.md").read_text("utf-8")

    def row(n):
        pad = {"stick": [127 * STEER[n], 0], "down": ["cross"] * JUMP[n]}
        facts = {"timestamp_ms": 9e6 + n / 0.03, "is_race_on": 1, "car": {"speed": n}}
        return {"accel": 51, "brake": 0, "pad": pad, **facts}

    labels = read(objects(row), "log.jsonl", page.partition("```toml")[2].partition("```")[0])
    assert labels == PLAIN | {"throttle": [0.2] * COUNT, "brake": [0] * COUNT}
    assert all(f"`{name}`" in page for name in LogLayout.model_fields.keys() - {"format"})
