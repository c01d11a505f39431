"""The shared inputs that once went wrong, checked against the numbers in the built pictures."""

import csv
import json
import logging
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

import playshard
from playshard.errors import PlayshardError
from playshard.logs.action_log import read_action_log
from playshard.logs.options import LogOptions
from tests.support import beat, number_of, numbered


def blocks(pixels):
    """The number in the ten blocks at the top of a case's frame."""
    centres = ((np.arange(10) + 0.5) * pixels.shape[1] / 10).astype(int)
    return int(((pixels[4, centres].mean(axis=1) > 128) << np.arange(10)).sum())


def throttles(numbers):
    return {number: number / 1000 for number in numbers}


def test_of_two_clocks_the_one_that_fits_the_video_counts(cases, imported, labelled):
    built = labelled(imported(cases / "frame-and-time-disagree"), blocks)
    assert built.of("throttle") == throttles(range(120))


def test_a_hole_is_unknown(cases, imported, labelled):
    built = labelled(imported(cases / "log-hole-held"), blocks)
    assert built.of("throttle") == throttles([*range(60), *range(180, 240)])


@pytest.mark.parametrize(
    "case, message, options, count",
    [
        ("log-from-1", "--offset -0.0333", {"offset": -0.0333}, 599),
        ("log-twice-the-frames", "--rate.*60 would fit", {"rate": 60}, 600),
        ("log-whole-seconds", "share one time.*--rate", {"rate": 30}, 600),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(cases, case, message, options, count):
    """These videos have 600 frames without numbers, and share the true steering."""
    log, frames = cases / case / "log.csv", beat(600)
    with pytest.raises(PlayshardError, match=message):
        read_action_log(log, frames)
    steer = read_action_log(log, frames, LogOptions(**options)).log["steer"].at(frames)
    steer = steer[~np.isnan(steer)].tolist()
    with (cases / "state-leak" / "log.csv").open() as file:
        assert steer == [float(row["steer"]) for row in csv.DictReader(file)][:count]


def test_overflow_and_positions_are_refused(cases, imported):
    with pytest.raises(PlayshardError, match="line 2: mouse_dx is 1e"):
        read_action_log(cases / "delta-overflow" / "log.csv", beat(600))
    with pytest.raises(PlayshardError, match="--positions"):
        imported(cases / "owl-huge-mouse")
    (folder,) = imported(cases / "owl-huge-mouse", positions=("mouse_dx", "mouse_dy"))
    assert np.nansum(folder.log(0)["mouse_dy"].value) == -139


def held_in_steps(events, key, count=180):
    """Whether a key is down at any moment of each step, from its (second, key, down) events."""
    times = [time for time, name, _ in events if name == key] + [np.inf]
    spans = list(zip(times[::2], times[1::2], strict=False))
    return [float(any(a < (n + 1) / 30 and b > n / 30 for a, b in spans)) for n in range(count)]


def test_a_letter_under_ctrl_is_its_key(cases, imported):
    lines = (cases / "pynput-ctrl-char" / "v.jsonl").read_text().splitlines()
    letters = {"\x17": "w", "\x01": "a", "\x04": "d"}
    rows = [json.loads(line) for line in lines]
    events = [(row["time"], letters.get(row["key"], row["key"]), row["event"]) for row in rows]
    labels = playshard.labels(imported(cases / "pynput-ctrl-char")[0].path).to_pydict()
    for key in "wad":
        assert labels[f"key_{key}"] == held_in_steps(events, key), key


def test_the_keys_of_another_layout_are_kept_and_reported(cases, imported, caplog):
    lines = (cases / "azerty-owl" / "s" / "inputs.csv").read_text().splitlines()
    rows = [line.replace('"[', "").split(",") for line in lines if "KEYBOARD" in line]
    events = [(float(row[0]) - 1760000000, chr(int(row[2])).lower(), row[3]) for row in rows]
    with caplog.at_level(logging.INFO, "playshard"):
        labels = playshard.labels(imported(cases / "azerty-owl" / "s")[0].path).to_pydict()
    for key in "zqd":
        assert labels[f"key_{key}"] == held_in_steps(events, key), key
    assert "Kept: 22 presses (key_d 7, key_q 8, key_z 7)" in caplog.text


def test_one_row_with_a_record_for_each_frame(cases, imported):
    (row,) = pq.read_table(cases / "one-row-parquet" / "v.parquet").to_pylist()
    (folder,) = imported(cases / "one-row-parquet")
    labels, records = playshard.labels(folder.path).to_pydict(), row["frame_data"]
    assert labels["mouse_x_delta"] == [record["mouse_x_delta"] for record in records]
    for key in "wad":
        assert labels[f"key_{key}"] == [key.upper() in record["actions"] for record in records]
    assert not {"steam_id", "position_x", "rotation_yaw"} & set(labels)


def test_flicks_to_the_screens_edge_are_no_recentring(tmp_path):
    flicks = [x for n in range(8) for x in (900 + 9 * n, 1100 + n, 1919, 1800 - n, 1300 - 7 * n)]
    looks = [x for n in range(20) for x in (540, 545 + n)]
    rows = [f"{frame},{x},{y}" for frame, (x, y) in enumerate(zip(flicks, looks, strict=True))]
    (log := tmp_path / "log.csv").write_text("\n".join(["frame,x,y", *rows]))
    found = read_action_log(log, beat(len(rows)), LogOptions(positions=("x", "y")))
    assert np.nansum(found.log["x"].value) == flicks[-1] - flicks[0]
    (note,) = found.notes
    assert "y keeps jumping back to 540" in note


def test_a_pointer_that_is_recentred_between_rows_is_refused_with_a_remedy(tmp_path):
    turns = [0] * 9 + [2, 5, 9, 14, 17, 14, 9, 5, 2] + [0] * 9 + [-1, -4, -7, -11, -7, -4, -1]
    rows = [f"{frame},{960 + turn}" for frame, turn in enumerate(turns * 3)]
    (log := tmp_path / "log.csv").write_text("\n".join(["frame,mouse_dx", *rows]))
    with pytest.raises(PlayshardError, match="--scale mouse_dx=959:961"):
        read_action_log(log, beat(len(rows)), LogOptions(positions=("mouse_dx",)))
    found = read_action_log(log, beat(len(rows)), LogOptions(scale={"mouse_dx": (959, 961)}))
    assert found.log["mouse_dx"].value.tolist() == turns * 3


def test_a_spell_without_focus_is_unknown(cases, imported, labelled):
    pressed = labelled(imported(cases / "owl-unfocus"), blocks).of("key_w")
    down = [*range(15, 30), *range(165, 174)]
    assert pressed == {n: float(n in down) for n in [*range(30), *range(165, 180)]}


def test_a_unit_with_a_digit_is_a_unit(cases, imported, labelled):
    built = labelled(imported(cases / "units-row-with-digit"), blocks)
    assert built.steps == {number: {"throttle": 0.5} for number in range(60)}


def test_split_files_are_one_recording(cases, imported, labelled):
    case = cases / "split-files-one-log"
    built = labelled(imported(case / "in", actions=case / "all.csv"), blocks)
    assert built.of("throttle") == throttles(range(120)) and len(built.clips) == 1


def test_a_dash_folder_is_one_recording_with_the_log_of_its_name(
    cases, imported, labelled, tmp_path
):
    shutil.copytree(cases / "steam-recording", home := tmp_path / "in")
    home.chmod(0o755)
    shutil.copy(cases / "split-files-one-log" / "all.csv", home / "clip.csv")
    (folder,) = imported(home)
    assert imported(home / "clip" / "session.mpd") == [folder]
    assert labelled([folder], blocks).of("throttle") == throttles(range(120))


def test_vpt(cases, imported, labelled):
    built = labelled(imported(cases / "vpt-jsonl"), blocks)
    assert built.of("key_w") == {number: float(number % 20 < 10) for number in range(60)}
    assert built.of("mouse_dx") == dict.fromkeys(range(60), 3)


def test_nitrogen(cases, imported, labelled):
    built = labelled(imported(cases / "nitrogen-parquet"), blocks)
    assert built.of("left_x") == {number: round(number / 120, 4) for number in range(120)}
    assert built.of("left_y") == dict.fromkeys(range(120), 0.5)
    assert [number for number, down in built.of("a").items() if down] == list(range(10, 120, 17))


def test_lerobot(cases, imported, labelled):
    built = labelled(imported(cases / "lerobot-parquet"), blocks)
    assert built.clips == [list(range(45)), list(range(45, 90))]
    assert built.steps[89] == {"action_0": 0.5, "action_1": -0.25}


def test_tensorkart(cases, imported, labelled):
    (folder,) = imported(cases / "image-folder")
    assert folder.recording.views[0].fps == 5
    pictures = [
        np.asarray(Image.open(cases / "image-folder" / "run1" / f"img_{n}.png").convert("RGB"))
        for n in range(30)
    ]

    def number(pixels):
        return next(n for n, one in enumerate(pictures) if np.array_equal(one, pixels))

    assert labelled([folder], number).of("left_x") == {n: n / 100 for n in range(30)}


def test_europilots_real_table(cases, imported, labelled, tmp_path):
    header, *rows = (cases / "europilot.csv").read_text().splitlines()
    names = [row.split(",")[1] for row in rows]
    seconds = [60 * int(name[-12:-10]) + int(name[-9:-7]) for name in names]
    pause = int(np.diff(seconds).argmax()) + 1
    first, home = max(pause - 40, 0), tmp_path / "data"
    (home / "csv").mkdir(parents=True)
    (home / "img" / "raw").mkdir(parents=True)
    (home / "csv" / "drive.csv").write_text("\n".join([header, *rows[first : pause + 40]]))
    for number in range(first, pause + 40):
        Image.fromarray(numbered(number)).save(home / "img" / "raw" / names[number])
    (folder,) = imported(home)
    built = labelled([folder], number_of)
    assert len(built.steps) > 40 and all(max(c) < pause or min(c) >= pause for c in built.clips)
    for number, step in built.steps.items():
        wheel, _, _, gas = map(int, rows[number].split(",")[2:6])
        assert [step["steer"], step["throttle"]] == pytest.approx(
            [wheel / 32767, gas / 65535], abs=1e-6
        )
