"""Keys are places on any layout, and those that a player forgot to list are noticed."""

import itertools
import subprocess

import pytest

import playshard
from playshard.errors import UsageError
from playshard.keyboard.forgotten_keys import ForgottenKeys
from playshard.logs.key_names import key_named, mouse_button_named
from playshard.schemas.keys import KEYS, check_keys
from playshard.schemas.time import MILLISECOND, NEVER, SECOND
from tests.capture.record.stage import Hands, listening
from tests.support import need_module, need_program, wait_for

# Linux's numbers, from its input-event-codes.h.
PLACES = {
    **{"w": 17, "a": 30, "s": 31, "d": 32, "z": 44, "1": 2, "semicolon": 39, "slash": 53},
    **{"grave": 41, "numpad_8": 72, "numpad_divide": 98, "up": 103, "alt": 100, "f11": 87},
}
# Where a US keyboard has "hewsjp". Two of them are listed.
TYPED = (35, 18, 17, 31, 36, 25)
OWN_LETTERS = {
    "us": "",
    "fr": "q=a w=z",
    "de": "y=z left_bracket=ü",
    "ru": "q=й w=ц",
}


@pytest.mark.parametrize("layout", OWN_LETTERS)
def test_the_same_places_give_the_same_log_and_typing_stays_out(display, monkeypatch, layout):
    subprocess.run([need_program("setxkbmap"), layout], check=True)
    # A clock that no load disturbs: 50 ms for each event, and a long pause before the typing.
    play, text = (itertools.count(at * SECOND, 50 * MILLISECOND) for at in (1000, 1010))
    clock = itertools.chain(itertools.islice(play, 2 * len(PLACES)), text)
    listener = need_module("playshard.capture.record.desktop.x11_input")
    monkeypatch.setattr(listener, "server_time", lambda _: next(clock))
    hands = Hands(display)
    with listening(keys=list(PLACES)) as (controls, log):
        for number in (*PLACES.values(), *TYPED):
            hands.tap_place(number)
        hands.key("Shift_L", True)
        wait_for(lambda: "shift" in controls.held)
    log.judge(NEVER, allowed=True)
    rows = [row for row in log.take(last=True)[2] if row.name.startswith("key_")]
    assert [row.name for row in rows if row.value == 1] == [f"key_{name}" for name in PLACES]
    assert {row.time for row in rows if row.value != row.value} == {1010 * SECOND}

    shown = {one.detail: one.name for one in playshard.devices().devices if one.kind == "keys"}
    assert shown.get("top row", "").startswith(OWN_LETTERS[layout])
    assert ("US layout" in shown) == (layout == "us")


def test_no_two_keys_share_a_code():
    for codes in zip(*KEYS.values(), strict=True):
        flat = [code for own in codes for code in own]
        assert len(flat) == len(set(flat))


def test_punctuation_can_be_given_as_it_is_typed_and_a_foreign_letter_is_explained():
    assert check_keys(["W", ";", "[", "Numpad_5"]) == ("w", "semicolon", "left_bracket", "numpad_5")
    with pytest.raises(UsageError, match="place on a US keyboard"):
        check_keys(["ц"])


def test_other_loggers_names_for_punctuation_the_number_pad_and_side_buttons():
    names = {
        **{"'.'": "period", "BracketLeft": "left_bracket", "KEY_LEFTBRACE": "left_bracket"},
        **{"key.keyboard.left.bracket": "left_bracket", "key.keyboard.grave.accent": "grave"},
        **{"Numpad7": "numpad_7", "KEY_KPPLUS": "numpad_add", "key.keyboard.keypad.1": "numpad_1"},
        **{"NumpadEnter": "enter", "K_EQUALS": "equal", "kpop": None},
    }
    assert {text: key_named(text) for text in names} == names
    buttons = ["Button.x1", "mouse_forward", "button_back"]
    assert list(map(mouse_button_named, buttons)) == ["mouse_back", "mouse_forward", None]


def forgotten_after(*spells, listed="wasd", every=10):
    """Return the keys that are named after 80 s in which some spells come again and again.

    A spell is its second within the round, its keys and how long each is held, 0.15 s apart.
    """
    events = []
    for start, (offset, keys, held) in itertools.product(range(0, 80, every), spells):
        for index, key in enumerate(keys):
            down = round((start + offset + 0.15 * index) * SECOND)
            events += [(down, "press", key), (down + round(held * SECOND), "release", key)]
    tally = ForgottenKeys(listed)
    for time, what, key in sorted(events):
        getattr(tally, what)(key, time)
    return tally.names(0, 80 * SECOND)


def test_keys_that_are_used_throughout_are_named():
    walking, reloading = (0, "w", 3), (1, "rqe", 0.05)
    assert forgotten_after(walking, reloading, (5, ["shift"], 0.05)) == ["e", "q", "r", "shift"]
    assert forgotten_after((0, "z", 2), (5, "q", 2)) == ["q", "z"]
    assert forgotten_after((0, "hjkl" * 15, 0.05)) == ["h", "j", "k", "l"]
    assert forgotten_after((1, "e", 0.05), every=30) == []


@pytest.mark.parametrize(
    "text",
    [
        "hello",
        ["g", "g", "enter"],
        ["enter", "l", "o", "l", "enter"],
        ["shift", *"hunter", "2"],
        "packmyboxwithfivedozenliquorjugsandthensome",
        "1234",
    ],
)
def test_what_is_typed_again_and_again_is_never_named(text):
    assert forgotten_after((0, "w", 1), (2, text, 0.08), (10.7, "f", 0.05), every=13) == ["f"]


def test_a_slow_typists_letters_are_not_named():
    letters = [(1.4 * index, letter, 0.1) for index, letter in enumerate("hunter")]
    assert forgotten_after(*letters) == []
