"""With --window, nothing of any other window is stored."""

import subprocess
import time
from contextlib import closing, contextmanager, nullcontext

import numpy as np
import pytest

from playshard.capture.record.desktop import this_desktop
from playshard.capture.record.window import DesktopWindow, Pause, find_window
from playshard.errors import UsageError
from playshard.schemas.geometry import Box
from tests.capture.record.stage import (
    Hands,
    Pane,
    X,
    pictures_of,
    recorder,
    running,
    values_of,
    xdotool,
)
from tests.support import need_program, wait_for

GREEN, RED = 0x00C000, 0xFF0000
PLACE = Box(40, 40, 160, 120)


@contextmanager
def window_manager():
    command = [need_program("openbox"), "--sm-disable", "--startup", "echo"]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as manager:
        manager.stdout.readline()
        yield


@pytest.mark.parametrize("managed", [False, True], ids=["bare", "openbox"])
@pytest.mark.long
def test_text_typed_into_another_window_is_in_neither_log_nor_video(display, tmp_path, managed):
    with window_manager() if managed else nullcontext():
        game, hands = Pane(display, "Game", PLACE, GREEN), Hands(display)
        game.focus()
        with recorder(tmp_path, "--window", "game", "--keys", "p,a,s,w") as recording:
            recording.go_on(1)
            hands.tap("w")
            recording.go_on(30)
            corner = game.display.screen().root.translate_coords(game.window, 20, 20)
            chat = Pane(display, "Chat", (corner.x, corner.y, 100, 60), RED)
            chat.focus()
            wait_for(lambda: "paused" in recording.said())
            xdotool("type", "password")
            chat.window.draw_text(chat.window.create_gc(foreground=0xFFFFFF), 5, 20, b"password")
            time.sleep(0.3)
            chat.close()
            game.focus()
            recording.go_on(30)
            # Away and back between two frames, to a window that covers nothing.
            beside = Pane(display, "Beside", (400, 300, 50, 50), RED, override_redirect=True)
            beside.focus()
            hands.tap("p")
            game.focus()
            recording.go_on(30)
            hands.tap("w")
            recording.go_on(30)
            game.close()
            folder = recording.end(how=None)
    log = {name: values_of(series) for name, series in folder.log(0).items()}
    assert log == {"key_p": [0], "key_a": [0], "key_s": [0], "key_w": [0, 1, 0, 1, 0]}
    assert folder.frames(0).cut.sum() >= 2 and folder.recording.views[0].size == PLACE[2:]
    assert max(np.abs(p.astype(int) - (0, 0xC0, 0)).max() for p in pictures_of(folder)) <= 6


def test_recording_waits_for_the_window_and_follows_it(display, tmp_path):
    game, other = Pane(display, "Game", PLACE, GREEN), Pane(display, "Shell", (0, 0, 640, 480), RED)
    other.focus()
    with recorder(tmp_path, "--window", "Game") as recording:
        wait_for(lambda: "Waiting" in recording.said())
        game.window.configure(stack_mode=X.Above)
        game.focus()
        recording.go_on(1)
        game.window.configure(x=300, y=200, width=320, height=240)
        game.display.sync()
        recording.go_on(30)
        folder = recording.end()
    assert folder.frames(0).cut.sum() == 1
    assert max(picture[..., 0].max() for picture in pictures_of(folder)) <= 6


@pytest.fixture
def game(display):
    pane, desktop = Pane(display, "Game", PLACE, GREEN), this_desktop()
    with closing(desktop.watch(find_window(desktop.windows(), "Game"))) as pane.watcher:
        yield pane


def test_a_notification_without_the_focus_covers_the_game(display, game):
    game.focus()
    note = Pane(display, "", (190, 150, 50, 50), RED, override_redirect=True)
    assert [game.watcher.sight(), game.watcher.sight()] == [Pause.COVERED] * 2
    note.close()
    assert game.watcher.sight() == PLACE
    Pane(display, "", (190, 150, 50, 50), RED, override_redirect=True).close()
    assert [game.watcher.sight(), game.watcher.sight()] == [Pause.COVERED, PLACE]


def test_a_prompt_that_grabs_the_keyboard_pauses_but_the_games_own_grab_does_not(display, game):
    game.focus()
    prompt = Pane(display, "Password", (400, 300, 50, 50), RED)
    grab = (False, X.GrabModeAsync, X.GrabModeAsync, X.CurrentTime)
    for holder, expected in ((prompt, Pause.UNFOCUSED), (game, PLACE)):
        holder.window.grab_keyboard(*grab)
        game.watcher.sight()
        assert game.watcher.sight() == expected
        holder.display.ungrab_keyboard(X.CurrentTime)
        holder.display.sync()


def test_without_a_window_manager_the_focus_follows_the_pointer(game):
    xdotool("mousemove", 500, 400)
    assert game.watcher.sight() == Pause.UNFOCUSED
    xdotool("mousemove", 100, 100)
    assert game.watcher.sight() == PLACE
    xdotool("mousemove", 500, 400, "mousemove", 100, 100)
    assert game.watcher.sight() == Pause.UNFOCUSED


def test_a_title_must_name_one_window():
    titles = ("Rally", "Rally 2", "playshard record --window Doom", "Doom II")
    windows = [DesktopWindow(index, title, PLACE) for index, title in enumerate(titles)]
    assert [find_window(windows, title).handle for title in ("rally", "Doom")] == [0, 3]
    with pytest.raises(UsageError, match=r"several windows match \(Rally; Rally 2\)"):
        find_window(windows, "Ral")
