"""The pointer as the recorder follows it: by rule, and on a real X server."""

import threading

import numpy as np
import pytest

import playshard
from playshard.capture.pointer import PointerTrack
from playshard.capture.record.controls import Controls
from playshard.capture.record.inputlog import InputLog
from playshard.schemas.geometry import Box
from playshard.schemas.pointer import CURSOR, Cursor
from playshard.schemas.tables import Series
from playshard.schemas.time import MILLISECOND, NEVER
from tests.capture.record.stage import Hands, Pane, X, listening, recorder, values_of
from tests.support import need_module, wait_for

WINDOW = Box(100, 50, 200, 100)
CENTRE = 200, 100


def series_of(rows):
    names = {name for name, _, _ in rows}
    own = {name: [row[1:] for row in rows if row[0] == name] for name in names}
    return {name: Series.of(*zip(*own[name], strict=True)) for name in names}


def followed(places, cursor=Cursor.HIDDEN):
    """Return the log of a pointer that is at these places, one every 10 ms."""
    rows = []
    track = PointerTrack(lambda *row: rows.append(row))
    for index, place in enumerate(places):
        track.see(index * 10 * MILLISECOND, place, WINDOW, cursor)
    return series_of(rows)


def test_a_recentred_pointer_is_not_shown_from_its_rest_on_and_is_followed_once_it_is_free():
    looking = [(CENTRE[0] + step, 100) for turn in (4, -9, 6, 7, 5) for step in (turn, 2 * turn, 0)]
    menu = [(220 + step, 110) for step in range(60)]
    log = followed([(150, 60), *[CENTRE] * 100, *looking * 4, *[CENTRE] * 100, *menu])
    shown, free = log["pointer_shown"], 261
    assert shown.value.tolist() == [1, 0, 1]
    assert (shown.time // (10 * MILLISECOND)).tolist() == [0, 1, free]
    assert not np.any(
        (log["pointer_x"].time > 1200 * MILLISECOND) & (log["pointer_x"].time < 2610 * MILLISECOND)
    )
    along = log["pointer_x"].at((free + np.arange(60)) * 10 * MILLISECOND)
    assert np.allclose(along * WINDOW.width + WINDOW.x, [x for x, _ in menu])


def test_a_hand_that_trembles_or_scrubs_is_no_lock():
    trembling = [(200 + step % 2, 100) for step in range(100)]
    scrubbing = [(200 + round(40 * np.sin(step * 0.15)), 100) for step in range(300)]
    assert followed(trembling + scrubbing)["pointer_shown"].value.tolist() == [1]


def test_no_place_outside_the_picture_is_logged():
    log = followed([(100, 50), (99, 50), (7, 7), (300, 60), None, (299, 149)], Cursor.SYSTEM)
    assert log["pointer_shown"].value.tolist() == [1, 0, 1]
    assert log["pointer_x"].value.tolist() == [0, 199 / 200]


def logged(log):
    log.judge(NEVER, allowed=True)
    return series_of([row[1:] for row in log.take(last=True)[2]])


def test_a_click_on_another_window_leaves_no_row():
    log = InputLog()
    controls = Controls(log, (), True, {}, lambda: WINDOW, is_window=True)
    for time, place in ((10, (5, 5)), (20, CENTRE)):
        controls.see_pointer(place, Cursor.SYSTEM, time)
        controls.button("left", True, time + 1)
        controls.see_pointer((5, 5), Cursor.SYSTEM, time + 3)
        controls.button("left", False, time + 4)
    assert logged(log)["mouse_left"].time.tolist() == [0, 21, 24]


def test_a_click_keeps_its_place_however_late_it_is_read(display):
    hands, places, held_up = Hands(display), [(110, 60), (299, 149), (150, 70)], threading.Lock()

    def picture():
        with held_up:
            return WINDOW

    with listening(mouse=True, picture=picture, is_window=True) as (controls, log):
        with held_up:
            for button, place in zip((1, 8, 9, 1), [*places, (20, 20)], strict=True):
                hands.point_at(*place)
                hands.click(button)
            hands.point_at(*CENTRE)
            hands.button(3, True)
        wait_for(lambda: "mouse_right" in controls.held)
    found = logged(log)
    clicks = np.concatenate(
        [found[f"mouse_{name}"].presses for name in ("left", "back", "forward")]
    )
    x, y = (found[name].at(clicks) for name in ("pointer_x", "pointer_y"))
    assert np.allclose(np.column_stack([x, y]) * WINDOW.size + WINDOW[:2], places)
    assert values_of(found["pointer_shown"]) == [0, 1, 0, 1]


def test_a_hidden_cursor_and_a_grab_are_noticed_without_disturbing_the_game(display):
    pane, hands = Pane(display, "Game", WINDOW, 0, event_mask=X.LeaveWindowMask), Hands(display)
    desktop = need_module("playshard.capture.record.desktop.x11_pointer")
    hands.point_at(*CENTRE)
    watch = desktop.CursorWatch(hands.display)
    assert watch.look() is Cursor.SYSTEM
    pane.hide_cursor()
    assert watch.look() is Cursor.HIDDEN
    hands.button(1, True)
    assert watch.look() is Cursor.HIDDEN
    hands.button(1, False)
    pane.display.sync()
    assert not pane.display.pending_events()
    mode = X.GrabModeAsync
    assert not pane.window.grab_pointer(False, 0, mode, mode, pane.window, 0, X.CurrentTime)
    wait_for(lambda: watch.look() is Cursor.CONFINED)
    pane.close()
    assert watch.look() is Cursor.SYSTEM


@pytest.mark.long
def test_record_logs_the_pointer_across_its_window_and_not_while_it_is_hidden(display, tmp_path):
    pane, hands = Pane(display, "Game", WINDOW, 0x808080), Hands(display)
    pane.focus()
    hands.point_at(150, 75)
    with recorder(tmp_path, "--window", "Game", "--mouse") as recording:
        recording.go_on(1)
        hands.point_at(250, 125)
        hands.button(1, True)  # A mere tap could fall into a stall of a busy machine.
        recording.go_on(30)
        hands.button(1, False)
        pane.hide_cursor()
        wait_for(lambda: Cursor.HIDDEN in recording.folder().log(0)[CURSOR].value)
        hands.point_at(120, 60)
        recording.go_on(30)
        folder = recording.end()
    table = playshard.labels(folder.path).to_pydict()
    assert (table["pointer_x"][0], table["pointer_y"][0], table["pointer_shown"][0]) == (
        0.25,
        0.25,
        1,
    )
    click = table["mouse_left"].index(1)
    assert (table["pointer_x"][click], table["pointer_y"][click]) == (0.75, 0.75)
    assert (table["pointer_x"][-3], table["pointer_shown"][-3]) == (0.75, 0)
