import json
import logging
from decimal import Decimal

import numpy as np
import pytest

import playshard
from playshard.capture.importers import control_events
from playshard.errors import PlayshardError
from tests.support import beat, files_of, number_of

ZERO = Decimal("1760000000.25")
PAD = "XInput:0"
HELD = {"inputs": {"keyboard": [65], "mouse": [], "gamepads": {PAD: {"axis": {"4": 0.25}}}}}
START = [(-0.7, "START", HELD), (0, "VIDEO_START", [])]


def during(frame, share=0.5):
    return (frame + share) / 30


def write_folder(video, events, ending="\n", name="session", frames=60):
    folder = video(f"{name}/recording.mp4", frames).parent
    lines = ["timestamp,event_type,event_args"] + [
        f'{ZERO + Decimal(f"{time:.6f}")},{kind},"{json.dumps(arguments)}"'
        for time, kind, arguments in events
    ]
    (folder / "inputs.csv").write_text("\n".join(lines) + ending)
    facts = {"game_exe": "Racer.exe", "hardware_id": "HW-SECRET", "window_name": "Ada's window"}
    (folder / "metadata.json").write_text(json.dumps(facts))
    return folder


def test_pad_keys_and_mouse_are_aligned_to_the_video_start(video, imported, built, tmp_path):
    events = [
        (-0.3, "MOUSE_MOVE", [500, 500]),
        (during(5), "KEYBOARD", [65, False]),
        *((during(10, 0.2), "KEYBOARD", [87, True]), (during(10, 0.4), "KEYBOARD", [87, False])),
        (during(11), "KEYBOARD", [80, True]),
        *((during(12), "MOUSE_MOVE", [3, -2]), (during(12, 0.7), "MOUSE_MOVE", [4, 0])),
        *((during(14), "MOUSE_BUTTON", [2, True]), (during(15), "MOUSE_BUTTON", [2, False])),
        (during(16), "SCROLL", [-240]),
        (during(20), "GAMEPAD_BUTTON", [4, True, PAD]),
        (during(21), "GAMEPAD_BUTTON", [4, False, PAD]),
        (during(30, 0), "GAMEPAD_BUTTON_VALUE", [10, 0.8, PAD]),
        (during(30, 0), "GAMEPAD_BUTTON", [10, True, PAD]),
        (during(40), "GAMEPAD_AXIS", [2, 1.0, PAD]),
        *((during(45), "GAMEPAD_AXIS", [7, -1.0, PAD]), (during(46), "GAMEPAD_AXIS", [7, 0, PAD])),
        (during(47), "GAMEPAD_AXIS", [1, 0.9, "WGI:1"]),
        *START,
        (2.1, "END", HELD),
    ]
    (folder,) = imported(write_folder(video, events).parent)
    ((frames, actions, _),) = built(folder)
    assert [number_of(frame) for frame in frames] == list(range(60))
    expected = {name: np.zeros(60) for name in actions}
    for name, steps, value in [
        ("key_a", slice(0, 6), 1),
        ("key_w", 10, 1),
        ("mouse_dx", 12, 7),
        ("mouse_dy", 12, -2),
        ("mouse_right", slice(14, 16), 1),
        ("mouse_wheel", 16, -2),
        ("y", slice(20, 22), 1),
        ("right_trigger", slice(30, 60), 0.8),
        ("left_y", 40, 0.5),
        ("left_y", slice(41, 60), 1),
        ("dpad_left", slice(45, 47), 1),
        ("right_x", slice(0, 60), 0.25),
    ]:
        expected[name][steps] = value
    for name in actions:
        assert actions[name] == pytest.approx(expected[name], abs=1e-4), name
    assert "key_p" not in folder.log(0) and folder.recording.game == "Racer"
    stored = b"".join((files_of(folder.path) | files_of(tmp_path / "datasets")).values())
    assert b"HW-SECRET" not in stored and b"Ada's" not in stored


def test_black_frames_and_those_after_a_crash_have_no_labels(video, imported):
    events = [*START, (during(9), "HOOK_START", []), (during(40), "SCROLL", [120])]
    (folder,) = imported(write_folder(video, events, ending='\n1760000001.9,MOUSE_MOVE,"[1'))
    assert np.flatnonzero(folder.log(0)["key_a"].at(beat(60)) == 1).tolist() == [*range(10, 41)]


def test_a_pause_is_measured_by_the_end_marker_and_not_by_the_last_key(video, imported):
    held = [
        (3 + during(10), "KEYBOARD", [87, True]),
        (3 + during(19), "KEYBOARD", [87, False]),
    ]
    session = write_folder(video, [*START, *held, (5, "VIDEO_END", []), (5.4, "END", HELD)])
    with pytest.raises(PlayshardError, match=r"--paused SECOND:3\.000"):
        imported(session)
    (folder,) = imported(session, paused=((0.1, 3),))
    assert np.flatnonzero(playshard.labels(folder.path)["key_w"]).tolist() == [*range(10, 20)]


def test_start_is_the_zero_of_a_file_without_video_start(video, imported):
    events = [(0, "START", []), (during(3), "GAMEPAD_AXIS", [3, -1]), (3, "END", [])]
    events.append((during(4), "GAMEPAD_AXIS", [3, 0]))
    (folder,) = imported(write_folder(video, events), channels=("left_trigger",))
    assert list(folder.log(0)) == ["left_trigger"]
    assert folder.log(0)["left_trigger"].at(beat(6)).tolist() == [0, 0, 0, 0, 0, 0.5]


def test_a_missing_zero_is_not_guessed(video, imported):
    folder = write_folder(video, [(during(3), "KEYBOARD", [87, True]), (3, "END", [])])
    with pytest.raises(PlayshardError, match="--offset"):
        imported(folder)
    (recording,) = imported(folder, offset=-float(ZERO))
    assert np.flatnonzero(recording.log(0)["key_w"].at(beat(60)) == 1)[0] == 4


@pytest.mark.parametrize("arguments", [[], [87], [87, "down"], {"a": 1}, [[87], True], None])
def test_a_malformed_event_names_its_line(video, imported, arguments):
    with pytest.raises(PlayshardError, match="line 4"):
        imported(write_folder(video, [*START, (1, "KEYBOARD", arguments), (3, "END", [])]))


def press(time, kind, code, length=0.05):
    return [(time, kind, [code, True]), (time + length, kind, [code, False])]


def test_a_log_that_a_spreadsheet_saved_again_is_the_same(video, imported):
    folder = write_folder(video, [*START, *press(1, "KEYBOARD", 87), (2, "END", [])])
    before, log = imported(folder), folder / "inputs.csv"
    log.write_text(
        "".join(f"{line.replace(',', ';', 2)};\n" for line in log.read_text().splitlines())
    )
    assert imported(folder) == before


def test_what_is_left_out_is_counted(video, imported, caplog):
    events = [
        *press(0.1, "KEYBOARD", 87),
        *press(0.2, "MOUSE_BUTTON", 5),
        *press(0.3, "KEYBOARD", 80),
        *press(0.4, "KEYBOARD", 0xB3),
        *press(0.5, "GAMEPAD_BUTTON", 3),
        *((0.6, "TOUCH", []), (0.7, "UNFOCUS", []), (0.9, "FOCUS", [])),
        *press(0.8, "KEYBOARD", 87),
    ]
    with caplog.at_level(logging.INFO, "playshard"):
        imported(write_folder(video, [(0, "START", []), *events, (2, "END", [])]))
    for words in (
        "Kept: 2 presses (key_w 1, mouse_back 1)",
        "1 presses of keys that are not used",
        "2 presses that were not understood",
        "1 presses outside",
        "1 events of kinds",
    ):
        assert words in caplog.text


@pytest.mark.parametrize("kind, code", [("KEYBOARD", 1087), ("KEY", 87)])
def test_a_log_that_is_mostly_not_understood_needs_its_channels_named(video, imported, kind, code):
    events = [*START, *(event for n in range(4) for event in press(n / 3, kind, code))]
    with pytest.raises(PlayshardError, match=r"not understood.*--channels"):
        imported(folder := write_folder(video, events))
    assert list(imported(folder, channels=("key_a",))[0].log(0)) == ["key_a"]


@pytest.mark.parametrize("positions", [(), ("mouse_dx",)])
def test_a_log_that_waits_on_the_disk_gives_the_same_labels(
    video, tmp_path, monkeypatch, positions
):
    chance = np.random.default_rng(0)
    events = [*START, (1.5, "UNFOCUS", []), (1.7, "FOCUS", []), (2, "END", [])]
    for number, time in enumerate(np.arange(-0.1, 2.1, 0.004) + chance.uniform(0, 0.03, 550)):
        events.append((time, "MOUSE_MOVE", [int(chance.integers(-9, 9)), 1]))
        events.append((time, "GAMEPAD_AXIS", [1 + 2 * (number % 2), chance.uniform(-1, 1)]))
        events += press(time, "KEYBOARD", 87, 0.1) if not number % 60 else []
    folder = write_folder(video, events)

    def labels(name):
        result = playshard.import_recordings(
            folder, tmp_path / name, positions=positions, workers=0
        )
        return playshard.labels(*result.made).to_pydict()

    whole = labels("whole")
    monkeypatch.setattr(control_events, "BLOCK_EVENTS", 50)
    assert labels("pieces") == whole


def test_players_with_different_keys_make_one_dataset(video, imported, labelled, tmp_path):
    def session(code, frames):
        walking = [event for second in range(5) for event in press(second, "KEYBOARD", code, 0.5)]
        events = [(0, "START", []), *walking, (5, "END", [])]
        return imported(write_folder(video, events, name=str(code), frames=frames))[0]

    french, english = session(ord("Z"), 140), session(ord("W"), 141)
    settings = {"filters": {"footage": "none", "duplicates": False}, "redact": "off", "workers": 0}
    for name, rounds in {"once": [[french, english]], "grown": [[french], [english]]}.items():
        for folders in rounds:
            playshard.build([folder.path for folder in folders], tmp_path / name, **settings)
        found = set()
        for clip in playshard.load(tmp_path / name):
            column = clip["json"]["channels"].index("key_z")
            found.add(tuple(clip[part][..., column].any() for part in ("actions", "confidence")))
        assert found == {(True, True), (False, False)}
