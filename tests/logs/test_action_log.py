import json
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from playshard.errors import PlayshardError, UsageError
from playshard.logs import sheet, table_files
from playshard.logs.action_log import read_action_log
from playshard.logs.options import LogOptions, parse_renames, parse_scales
from playshard.schemas.time import MILLISECOND
from tests.support import beat

FRAMES = beat(60)
COLUMNS = {
    "frame": list(range(60)),
    "time": [round(i / 30, 4) for i in range(60)],
    "throttle": [i / 100 for i in range(60)],
    "lean": [(i - 30) / 40 for i in range(60)],
    "jump": [i % 2 for i in range(60)],
    "rpm": [1000 + 50 * i for i in range(60)],
}
ROWS = [list(row) for row in zip(*COLUMNS.values(), strict=True)]
ACTIONS = ("throttle", "lean", "jump")


def csv_of(rows, header=COLUMNS):
    return "".join(",".join(map(str, row)) + "\n" for row in [header, *rows])


CLEAN = csv_of(ROWS)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")

    def read(text, frames=FRAMES, name="log.csv", **options):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_action_log(folder / name, frames, LogOptions(**options))

    return read


def labels(log, frames=FRAMES):
    return {name: series.at(frames).tolist() for name, series in log.log.items()}


EXPECTED = {name: COLUMNS[name] for name in (*ACTIONS, "rpm")}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        EUROPEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.upper(),
        CLEAN.replace("rpm\n", "rpm\n,s,,,,rpm\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Lap 3, time, Aalborg\n\n" + CLEAN,
        "sep=;\nExport;;;;;\n;;;;;\n" + EUROPEAN,
        CLEAN.replace("\n", "\n\n,,,,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("time", "Time (s)"),
        re.sub(r"[^;\n]+", r'"\g<0>"', EUROPEAN).replace(";", ","),
        re.sub(r";(\d)(\d{3})\n", r";\1.\2\n", EUROPEAN),
        re.sub(r",(\d)(\d{3})\n", r',"\1,\2"\n', CLEAN),
        csv_of([[*row[:4], str(bool(row[4])).upper(), row[5]] for row in ROWS]),
        csv_of([[*row[:2], f"{row[0]}%", *row[3:]] for row in ROWS]),
        csv_of(ROWS[:30]) + csv_of(ROWS[30:]),
    ],
    ids=lambda text: "",
)
def test_a_log_reads_the_same_however_it_was_saved(read, text):
    log = read(text, channels=ACTIONS, state=("rpm",))
    assert labels(log) == EXPECTED
    assert [channel.kind for channel in log.channels] == ["trigger", "axis", "button"]
    assert (log.state, log.notes) == (("rpm",), ())


def test_parquet_and_json_lines_read_as_csv_does(read):
    parquet = pa.BufferOutputStream()
    typed = {
        "time": pa.array(FRAMES // 1000, pa.duration("us")),
        "jump": pa.array(COLUMNS["jump"]).cast(pa.bool_()),
    }
    pq.write_table(pa.table(COLUMNS | typed), parquet)
    lines = "".join(json.dumps(dict(zip(COLUMNS, row, strict=True))) + "\n" for row in ROWS)
    lines += '{"time": 2.0, "thro'
    for name, data in {"a.parquet": parquet.getvalue().to_pybytes(), "a.jsonl": lines}.items():
        assert labels(read(data, name=name, channels=ACTIONS, state=("rpm",))) == EXPECTED


@given(
    fps=st.sampled_from([24, 30_000 / 1001, 30, 60]),
    decimals=st.integers(2, 7),
    milliseconds=st.booleans(),
    seed=st.integers(0, 99),
)
def test_rounded_times_land_exactly_on_their_frames(read, fps, decimals, milliseconds, seed):
    frames = beat(90, fps)
    if milliseconds:
        frames = np.rint(frames / MILLISECOND).astype(np.int64) * MILLISECOND
    kept = np.flatnonzero(np.append(True, np.random.default_rng(seed).random(89) > 0.3))
    text = csv_of(
        [[i, f"{i / fps:.{decimals}f}", i % 2] for i in range(90)], ["frame", "time", "a"]
    )
    assert read(text, frames[kept]).log["a"].time[kept].tolist() == frames[kept].tolist()


def test_a_fast_log_keeps_its_own_times(read):
    log = read(csv_of([[i / 100, i % 2] for i in range(200)], ["time", "jump"]))
    assert log.log["jump"].time[:5].tolist() == [i * 10 * MILLISECOND for i in range(5)]


def test_frame_numbers_count_the_frames_of_an_uneven_video(read):
    frames = np.array([0, 10, 500, 510, 900]) * MILLISECOND
    assert labels(read("frame,jump\n0,0\n2,1\n4,0\n", frames), frames) == {"jump": [0, 0, 1, 1, 0]}


def test_frames_counted_from_one_need_the_offset_that_the_message_gives(read):
    text = csv_of([[i + 1, i % 2] for i in range(60)], ["frame", "jump"])
    with pytest.raises(PlayshardError, match=r"--offset -0\.0333 if it counts from 1"):
        read(text)
    assert labels(read(text, offset=-0.0333)) == {"jump": COLUMNS["jump"]}


def test_frame_numbers_that_may_count_lost_frames_are_refused(read):
    with pytest.raises(PlayshardError, match="lost frames"):
        read(csv_of([[i, 0] for i in range(60)], ["frame", "jump"]), np.delete(FRAMES, [5]))


@pytest.mark.parametrize("header", [["frame", "throttle"], ["throttle"]])
def test_a_row_for_each_frame_and_each_lost_one_needs_no_option(read, header):
    kept = np.delete(np.arange(60), [5, 9, 10, *range(30, 40)])
    log = read(csv_of([[i, i / 100][-len(header) :] for i in range(60)], header), FRAMES[kept])
    assert log.log["throttle"].at(FRAMES[kept]).tolist() == (kept / 100).tolist()


def test_spare_rows_are_not_given_to_the_gaps_before_late_frames(read):
    frames = FRAMES + np.isin(np.arange(len(FRAMES)), [10, 20]) * 20_000_000
    with pytest.raises(PlayshardError, match="--offset 0"):
        read(csv_of([[i, 0] for i in range(len(frames) + 2)], ["frame", "jump"]), frames)


@given(st.permutations(ROWS))
def test_unsorted_rows_are_sorted(read, rows):
    log = read(csv_of(rows), channels=ACTIONS, state=("rpm",))
    assert labels(log) == EXPECTED
    assert rows == ROWS or "sorted" in log.notes[0]


def test_an_empty_cell_is_unknown(read):
    log = read(CLEAN.replace(",0.07,", ",,"), channels=ACTIONS, state=("rpm",))
    assert np.flatnonzero(np.isnan(labels(log)["throttle"])).tolist() == [7]
    assert "1 of throttle" in log.notes[0]


def test_frames_outside_a_short_log_are_unknown(read):
    log = read(csv_of(ROWS[10:40]), channels=ACTIONS, state=("rpm",))
    assert np.flatnonzero(~np.isnan(labels(log)["jump"])).tolist() == list(range(10, 40))
    assert "starts at 0.333" in log.notes[0] and "ends at 1.333" in log.notes[1]


@pytest.mark.parametrize(
    "times, known",
    [([0], 1), ([0, 0.5], 30), ([0, 0.1, 1], 33), ([0, 3], 120), (np.arange(20) / 10, 60)],
)
def test_the_last_row_holds_for_the_shortest_step_and_a_second_at_most(read, times, known):
    log = read(csv_of([[time, 1] for time in times], ["time", "jump"]), beat(300))
    assert np.flatnonzero(log.log["jump"].at(beat(300)) == 1).tolist() == list(range(known))


@pytest.mark.parametrize(
    "times, message, options",
    [
        (np.arange(60) * 1000 / 30, "--time-unit", {"time_unit": "ms"}),
        (1.7e9 + np.arange(60) / 30, r"--offset.* -1700000000\.0", {"offset": -1.7e9}),
        (np.arange(60) / 30 - 50, "no row falls within", {"offset": 50}),
        (1.7e12 + np.arange(60) / 0.03, "--time-unit", {"time_unit": "ms", "offset": -1.7e9}),
    ],
)
def test_another_unit_or_clock_is_never_guessed(read, times, message, options):
    text = csv_of(zip(times, COLUMNS["jump"], strict=True), ["time", "jump"])
    with pytest.raises(PlayshardError, match=message):
        read(text)
    assert labels(read(text, **options)) == {"jump": COLUMNS["jump"]}


@pytest.mark.parametrize(
    "text, message",
    [
        ("time,throttle\n0,0.5\n1,1.7\n", "line 3: throttle is 1.7, not within 0 to 1.*--scale"),
        ("time,throttle\n0,0.5\n1,-0.3\n", "line 3: throttle is -0.3"),
        ("time,jump\n0,0\n1,high\n", "line 3: jump is 'high'"),
        ("time,jump\n0,0\n1,inf\n", "line 3: jump is 'inf'"),
        ("time,jump\n0,0\n,1\n", "line 3: time is empty"),
        ("time,jump\n0,\n1,\n", "jump is empty"),
        ("time,jump\n0,0\n1,1\n0,1\n", "line 4.*time of line 2"),
        ("time,jump\n0,5,1\n", "line 2: it has 3 cells"),
        ("time;jump\n1,500;1\n", "decimals or thousands"),
        ("time,jump,Jump\n0,0,1\n", "two columns"),
        ("stamp,jump\n0,1\n", "no column says when.*--rate.*--clock"),
        ("time,jump\n", "no rows"),
        ("", "no header"),
        ("time,jump\n0,1\n".encode("utf-16"), "not UTF-8"),
        (CLEAN, "rpm is 1000.*--channels"),
    ],
    ids=lambda value: "",
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(PlayshardError, match=message):
        read(text)


def test_options_rename_scale_and_give_kinds(read):
    log = read(
        "T,Pedal,Stick Y,dx,fire\n0,255,-128,-7,1\n1,51,64,300,0\n",
        channels=("throttle", "stick_y", "dx:delta", "Fire:trigger"),
        rename=parse_renames(["t=time", "Pedal=throttle"]),
        scale=parse_scales(["throttle=0:255", "Stick Y=128:-128"]),
    )
    assert [channel.kind for channel in log.channels] == ["trigger", "axis", "delta", "trigger"]
    assert [s.value.tolist() for s in log.log.values()] == [[1, 0.2], [1, -0.5], [-7, 300], [1, 0]]


@pytest.mark.parametrize(
    "make",
    [
        lambda: parse_renames(["time"]),
        lambda: parse_scales(["a=1:1"]),
        lambda: parse_scales(["a=255"]),
        lambda: LogOptions(channels=("a:lever",)),
        lambda: LogOptions(offset=float("nan")),
    ],
)
def test_a_malformed_option_is_wrong_use(make):
    with pytest.raises(UsageError):
        make()


def test_nothing_personal_becomes_a_value(read):
    text = "time,key_w,key_p,name,unix,user_id,speed\n0,1,1,Ada,1700000000,77,80\n"
    assert list(read(text, channels=("key_w",)).log) == ["key_w"]
    asked = ("name", "unix", "user_id", "speed")
    assert list(read(text, channels=("key_w",), state=asked).log) == ["key_w", "speed"]
    assert list(read("time,key_w,key_p\n0,1,1\n").log) == ["key_w"]
    assert list(read("time,key_w,key_p\n0,1,1\n", keys=("p",)).log) == ["key_p"]


def test_a_table_past_the_limits_is_refused(read, monkeypatch):
    with pytest.raises(PlayshardError, match="at most"):
        read("time," + ",".join(f"c{i}" for i in range(sheet.MAX_COLUMNS)))
    with pytest.raises(PlayshardError, match="line 1: not a whole JSON object"):
        read("[" * 100_000, name="a.jsonl")
    monkeypatch.setattr(table_files, "MAX_CELLS", 100)
    with pytest.raises(PlayshardError, match="at most"):
        read(CLEAN)


@given(
    st.lists(
        st.sampled_from([*',,,;\n\n\n".-%0011\0é', "1e308", "nan", "9" * 25, "x"]), max_size=30
    ),
    st.sampled_from(["time,a\n", "frame;a\n0;1\n", "time,a\n0,1\n"]),
)
def test_any_text_gives_values_in_range_or_a_message(read, pieces, header):
    with suppress(PlayshardError):
        series = read(header + "".join(pieces)).log["a"]
        assert not (np.abs(series.value) > 1).any() and (np.diff(series.time) >= 0).all()
