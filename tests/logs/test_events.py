"""Each press of a log is stored or counted, however its logger writes it."""

import csv
import json
from collections import Counter

import numpy as np
import pytest

from playshard.errors import PlayshardError
from playshard.logs import sheet, table_files
from playshard.logs.account import NEVER_RELEASED, NOT_UNDERSTOOD, OTHER_EVENTS, RARE, TYPED
from playshard.logs.action_log import read_action_log
from playshard.logs.options import LogOptions
from playshard.schemas.tables import Series
from tests.support import beat

FRAMES = beat(600)
NAMED = {"space": "space", "shift": "shift_l", "left": "left", "up": "up", "tab": "tab"}
BROWSER = {"space": " ", "shift": "Shift", "left": "ArrowLeft", "up": "ArrowUp", "tab": "Tab"}
SPELLINGS = [
    lambda key: key,
    lambda key: key.upper(),
    lambda key: f"KEY_{key.upper()}",
    lambda key: f"K_{key}",
    lambda key: f"key.keyboard.{key}",
    lambda key: f"Key.{NAMED[key]}" if key in NAMED else repr(key),
    lambda key: BROWSER[key].replace(" ", "Space") if key in NAMED else f"Key{key.upper()}",
]
BUTTONS = ["Button.{}", "mouse_{}", "BTN_{}", "{}"]
VERBS = [("release", "press"), ("up", "down"), ("Released", "Pressed"), (False, True), (0, 1)]
STRANGE = ["Key.media_play_pause", "é", "Key.cmd"]


def random_log(chance):
    """Return the events of 20 s of play as some logger might write them, and the true presses."""

    def pick(options):
        return options[chance.integers(len(options))]

    def field(*usual):
        return pick([*usual, "f" + "".join(chance.choice(list("bcghjq"), 4))])

    key_field, kind_field = field("key", "name", "code", "keysym", "input"), field("type", "event")
    button_field = pick([key_field, field("button")])
    verb_field = pick([kind_field, field("action", "state", "pressed")])
    spell, button, verbs, glue = pick(SPELLINGS), pick(BUTTONS), pick(VERBS), pick(["", "_", " "])
    events, presses = [], []
    controls = ["w", "a", "z", "p", *NAMED, "mouse left", "mouse right", "mouse x1", *STRANGE]
    for control in controls:
        device, _, name = control.rpartition(" ")
        rarely = control in ("p", "tab", *STRANGE)
        for start in chance.choice(np.arange(1, 19), 1 if rarely else 9, replace=False) * 30:
            frames = range(start + chance.integers(8), start + chance.integers(22, 28))
            presses.append((control, frames))
            repeats = [(frames[9], 1)] * (not device and chance.integers(2))
            for frame, down in [(frames.start, 1), *repeats, (frames.stop, 0)]:
                text = name if control in STRANGE else spell(name)
                event = {button_field: button.format(name)} if device else {key_field: text}
                event[kind_field] = device or "key"
                event[verb_field] = verbs[down]
                if verb_field == kind_field:
                    event[kind_field] = f"{device or 'key'}{glue}{('up', 'down')[down]}"
                events.append({"time": frame / 30, **event})
    extras = {"move": {"dx": 3, "dy": -2}, "scroll": {"dx": 0, "dy": 1}, "resize": {"width": 640}}
    for kind, details in extras.items():
        events += [{"time": n + 0.41, kind_field: kind, **details} for n in range(20)]
    player = {"name": "Ada"} if chance.integers(2) else {}
    return [player | event for event in sorted(events, key=lambda event: event["time"])], presses


def write(path, events):
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(event) + "\n" for event in events))
        return path
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({name: None for event in events for name in event}))
        writer.writeheader()
        writer.writerows(events)
    return path


def whole(actions):
    return {
        channel.name: Series.joined([piece[channel.name] for piece in actions.pieces()])
        for channel in actions.channels
    }


def check_random_log(seed, folder):
    events, presses = random_log(np.random.default_rng(seed))
    actions = read_action_log(write(folder / f"log.{('csv', 'jsonl')[seed % 2]}", events), FRAMES)
    log, account = whole(actions), actions.account()
    expected, lacking = {name: np.zeros(600) for name in account.presses}, Counter()
    for control, frames in presses:
        name = control.replace("x1", "back").replace(" ", "_")
        if (name := name if " " in control else f"key_{name}") in expected:
            expected[name][frames] = 1
        else:
            lacking[control] += 1
    assert lacking == dict.fromkeys(("p", "tab", *STRANGE), 1)
    assert +account.left == {RARE: 2, NOT_UNDERSTOOD: 3, OTHER_EVENTS: 20}
    assert account.presses.total() == len(presses) - 5 and "ada" not in log
    for name, values in expected.items():
        assert log[name].at(FRAMES[:560]).tolist() == values[:560].tolist(), name
    moved = [np.nansum(log[f"mouse_{name}"].value) for name in ("dx", "dy", "wheel")]
    assert moved == [60, -40, 20]


@pytest.mark.parametrize("seed", range(26))
def test_each_press_is_in_the_recording_or_in_the_count(seed, tmp_path):
    check_random_log(seed, tmp_path)


def presses_of(*spells):
    """Events of spells, each a second, keys that follow 0.15 s apart, and how long each is held."""
    events = [
        {"time": round(start + 0.15 * place + held * (event == "up"), 3), "key": key, "type": event}
        for start, keys, held in spells
        for place, key in enumerate(keys)
        for event in ("down", "up")
    ]
    return sorted(events, key=lambda event: event["time"])


@pytest.mark.parametrize(
    "down, up, key",
    [("w", "\x17", "w"), ("'\\x17'", "'w'", "w"), ("!", "1", "1"), ("<49>", "'1'", "1")],
)
def test_a_key_may_go_down_and_come_up_under_different_modifiers(tmp_path, down, up, key):
    events = presses_of((1, [down], 1), (5, ["d"], 1))
    events[1]["key"] = up
    actions = read_action_log(write(tmp_path / "a.jsonl", events), FRAMES, LogOptions(keys=(key,)))
    assert np.flatnonzero(actions.log[f"key_{key}"].at(FRAMES) == 1).tolist() == [*range(30, 60)]


WALKING = [(second, "zq"[second % 2], 0.6) for second in (*range(8), *range(14, 20))]


def test_the_keys_of_play_are_kept_but_not_where_they_spell_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr("playshard.logs.presses.PIECE_CELLS", 200)
    events = presses_of(*WALKING, (10, "lazy quiz", 0.08))
    actions = read_action_log(write(tmp_path / "a.jsonl", events), FRAMES)
    log = whole(actions)
    assert {"key_z", "key_q"} <= set(log) and not {"key_l", "key_y", "key_u", "key_i"} & set(log)
    assert (log["key_z"].presses // 10**9).tolist() == [0, 2, 4, 6, 14, 16, 18]
    assert np.isnan(log["key_q"].at(FRAMES[300:340])).all()
    assert not np.isnan(log["key_q"].at(FRAMES[[*range(300), *range(420, 580)]])).any()
    assert +actions.left == {RARE: 4, TYPED: 3}


def shooter(*typed):
    """Events of 400 s in which eleven further keys are played, and of more spells."""
    play = [
        spell
        for start in range(30, 400, 50)
        for place, key in enumerate("1234cefgqrt")
        for spell in ((start + place, "w", 0.9), (start + place + 0.6, key, 0.1))
    ]
    return presses_of(*play, *typed)


def typed(text, pace, starts=(1,)):
    return [(start + n * pace, [key], 0.08) for start in starts for n, key in enumerate(text)]


@pytest.mark.parametrize(
    "spells",
    [
        typed("tigerhunt", 1.3),
        typed("3719284", 0.2),
        typed([*"3142", "enter"], 0.2),
        typed([*"regret", "enter"], 0.2),
        typed([*"cobfix", "enter"], 2.5, range(1, 400, 50)),
        [(0, "w", 9), *typed("tigerhunt", 0.15)],
    ],
    ids=["slow", "digits", "pin", "played keys", "slow and often", "a key is down"],
)
def test_nothing_of_a_password_is_in_the_further_keys(tmp_path, spells):
    actions = read_action_log(write(tmp_path / "a.jsonl", shooter(*spells)), beat(12000))
    further = list(actions.account().presses.items())[11:]
    assert further == [(f"key_{key}", 8) for key in "cefgqrt1234"]


def test_no_note_names_the_keys_that_are_left_out(tmp_path):
    away = [{"time": 20, "type": "unfocus"}, {"time": 21, "type": "focus"}]
    path = write(tmp_path / "a.jsonl", shooter(*typed("zyx", 0.2)) + away)
    notes = read_action_log(path, beat(12000)).notes
    assert "empty cells" in notes[0] and "key_" not in "".join(notes).replace(str(path), "")


def test_a_game_of_taps_keeps_its_keys_beside_enter_and_a_rare_command(tmp_path):
    taps = [*"hjkl" * 30, "i", "m", "enter", *"hjkl" * 30]
    events = presses_of((0, taps, 0.08), (45, ["j", "k", "enter"], 0.08), (51, taps, 0.08))
    account = read_action_log(write(tmp_path / "a.jsonl", events), beat(2700)).account()
    assert account.presses["key_h"] == 120 and +account.left == {RARE: 7}


def test_evdevs_repeats_are_one_press_and_its_scan_codes_are_not_stored(tmp_path):
    rows = "1,MSC_SCAN,458778\n1,KEY_W,1\n1,SYN_REPORT,0\n1.5,KEY_W,2\n2,KEY_W,0\n2,REL_X,3\n"
    (path := tmp_path / "a.csv").write_text(f"time,code,value\n{rows}")
    account = read_action_log(path, FRAMES).account()
    assert +account.presses == {"key_w": 1} and account.others == ("mouse_dx",)
    assert +account.left == {OTHER_EVENTS: 2}


def test_keys_with_unknown_verbs_do_not_leave_the_mouse_alone(tmp_path):
    def log(verbs):
        keys = [event | {"type": verbs[event["type"] == "up"]} for event in presses_of(*WALKING)]
        click = [{"time": 19 + n / 2, "button": "Button.left", "pressed": not n} for n in (0, 1)]
        return write(tmp_path / "a.jsonl", keys + click)

    assert read_action_log(log(["pressed_key", "released_key"]), FRAMES).log["key_z"].presses.size
    with pytest.raises(PlayshardError, match="no word says press or release"):
        read_action_log(log(["make", "break"]), FRAMES)


def test_telemetry_with_a_gear_and_a_flag_is_no_list_of_events(tmp_path):
    rows = [
        {"frame": n, "pedal": n % 9 / 9, "gear": "DR"[n // 20], "grip": int(n % 7 != 3)}
        for n in range(40)
    ]
    assert [*read_action_log(write(tmp_path / "a.csv", rows), beat(40)).log] == ["pedal", "grip"]


def test_what_else_moves_is_not_the_mouse(tmp_path):
    moves = [{"time": 19, "ball_dx": 7}, {"time": 19.5, "data": {"dx": 2}}]
    log = read_action_log(write(tmp_path / "a.jsonl", presses_of(*WALKING) + moves), FRAMES).log
    assert np.nansum(log["mouse_dx"].value) == 2


def test_a_key_that_lost_its_release_does_not_make_play_of_all_typing(tmp_path):
    chat = [(start, "hunter", 0.08) for start in range(20, 200, 15)]
    events = [{"time": 0, "key": "tab", "type": "down"}, *presses_of(*chat)]
    actions = read_action_log(write(tmp_path / "a.jsonl", events), beat(6000))
    assert not actions.account().presses.keys() & {f"key_{key}" for key in "hunter"}


@pytest.mark.parametrize(
    "row",
    [
        lambda keys: {"keys": [*keys]},
        lambda keys: {"actions": keys.upper()},
        lambda keys: {f"key_{key}": int(key in keys) for key in "zqp"},
    ],
)
def test_the_keys_of_play_are_kept_in_a_table_of_states(tmp_path, monkeypatch, row):
    monkeypatch.setattr(table_files, "PIECE_CELLS", 800)
    down = ["z" * (n % 60 < 30) + "q" * (n % 50 < 20) + "p" * (n == 5) for n in range(600)]
    events = [{"frame": n, **row(keys)} for n, keys in enumerate(down)]
    actions = read_action_log(write(tmp_path / "a.jsonl", events), FRAMES)
    log = whole(actions)
    assert log["key_q"].at(FRAMES).tolist() == [float("q" in keys) for keys in down]
    assert "key_p" not in log and +actions.left == {RARE: 1}


def test_a_space_in_a_list_is_a_key(tmp_path):
    events = [{"frame": n, "keys": ["w", " "][: n % 3]} for n in range(9)]
    actions = read_action_log(write(tmp_path / "a.jsonl", events), beat(9))
    assert actions.log["key_space"].value.tolist() == [0, 0, 1] * 3


def test_a_named_movement_happens_once(tmp_path):
    rows = "0.1,dx,5\n0.2,fire,1\n0.3,fire,0\n0.4,scroll,-240\n0.5,fire,1\n"
    (path := tmp_path / "a.csv").write_text(f"time,name,value\n{rows}")
    log = read_action_log(path, FRAMES).log
    assert [np.nansum(log[name].value) for name in ("mouse_dx", "mouse_wheel")] == [5, -2]


def test_a_table_of_states_with_a_key_in_it_is_no_list_of_events(tmp_path):
    events = [{"frame": n, "key": "wd"[n // 20], "fire": int(n % 9 < 3)} for n in range(40)]
    log = read_action_log(write(tmp_path / "a.csv", events), beat(40)).log
    assert log["fire"].value.tolist() == [event["fire"] for event in events]
    assert log["key_d"].value.tolist() == [0] * 20 + [1] * 20


def test_presses_in_a_shape_that_is_not_read_do_not_leave_the_mouse_alone(tmp_path):
    events = [{"time": 0, "dx": 1}, {"time": 1, "KeyPress": "w"}, {"time": 2, "KeyRelease": "w"}]
    with pytest.raises(PlayshardError, match="keypress tells of presses"):
        read_action_log(write(tmp_path / "a.jsonl", events), FRAMES)


@pytest.mark.parametrize(
    "rows, message",
    [(",w,key_down,\n1,w,key_up,", "line 2: time is empty"), ("0,w,down,(4)", "dx is '\\(4")],
)
def test_a_faulty_cell_of_an_event_is_named(tmp_path, rows, message):
    (path := tmp_path / "a.csv").write_text(f"time,key,event,dx\n{rows}\n")
    with pytest.raises(PlayshardError, match=message):
        read_action_log(path, FRAMES)


def test_the_times_settle_the_decimal_mark_of_the_movements(tmp_path):
    (path := tmp_path / "a.csv").write_text("time;key;event;dx\n0,1;w;down;\n0,2;;move;1.200\n")
    assert np.nansum(read_action_log(path, FRAMES).log["mouse_dx"].value) == 1200


def test_a_wide_table_of_events_may_have_fewer_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_HELD_CELLS", 100)
    events = presses_of(*WALKING)
    assert read_action_log(write(tmp_path / "a.jsonl", events), FRAMES).channels
    with pytest.raises(PlayshardError, match="at most 25 rows"):
        read_action_log(write(tmp_path / "a.jsonl", [e | {"pid": 7} for e in events]), FRAMES)


def test_presses_without_releases_are_refused(tmp_path):
    events = [event for event in presses_of(*WALKING) if event["type"] == "down"]
    with pytest.raises(PlayshardError, match="no release"):
        read_action_log(write(tmp_path / "a.csv", events), FRAMES)


@pytest.mark.parametrize(
    "released, others, kept",
    [
        ("w", ["mouse_left", "mouse_right"], "key_w"),
        ("w", ["wheel_up", "wheel_up"], "key_w"),
        ("mouse_left", ["w", "space"], "mouse_left"),
    ],
)
def test_a_device_without_releases_is_counted_and_not_held(tmp_path, released, others, kept):
    rows = [f"1,{released},press", f"2,{released},release", *(f"3,{one},press" for one in others)]
    (path := tmp_path / "log.csv").write_text("\n".join(["time,name,event", *rows]))
    account = read_action_log(path, FRAMES).account()
    assert +account.presses == {kept: 1} and account.left[NEVER_RELEASED] == 2


def test_a_key_may_repeat_to_the_end_but_a_click_that_is_asked_for_needs_its_release(tmp_path):
    rows = ["1,a,press", "2,a,release", "3,mouse_left,press", "4,mouse_left,press"]
    rows += ["8,w,press", "8.5,w,press", "8.6,w,press"]
    (path := tmp_path / "log.csv").write_text("\n".join(["time,key,event", *rows]))
    assert +read_action_log(path, FRAMES).account().presses == {"key_a": 1, "key_w": 1}
    with pytest.raises(PlayshardError, match="2 presses of a mouse and no release"):
        read_action_log(path, FRAMES, LogOptions(channels=("mouse_left",)))


def test_a_part_of_a_notch_does_not_change_the_wheels_unit(tmp_path):
    rows = ["1,w,press,", "2,w,release,", "3,,scroll,120", "4,,scroll,-120", "5,,scroll,30"]
    (path := tmp_path / "log.csv").write_text("\n".join(["time,key,event,delta", *rows]))
    turns = read_action_log(path, FRAMES).log["mouse_wheel"].value
    assert turns[np.abs(turns) > 0].tolist() == [1, -1, 0.25]


def test_evdevs_sideways_wheel_is_counted_and_is_no_button(tmp_path):
    rows = ["1,EV_KEY,KEY_W,1", "2,EV_KEY,KEY_W,0", "3,EV_REL,REL_HWHEEL,1"]
    (path := tmp_path / "log.csv").write_text("\n".join(["time,type,code,value", *rows]))
    account = read_action_log(path, FRAMES).account()
    assert +account.presses == {"key_w": 1} and account.left[OTHER_EVENTS] == 1
