"""A real X server with windows to record, hands to play, and the recorder as a process."""

import itertools
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from playshard.capture.record.controls import Controls
from playshard.capture.record.desktop import this_desktop
from playshard.capture.record.inputlog import InputLog
from playshard.media.reader import Video
from playshard.recordings.folder import RecordingFolder
from tests.support import PLAYSHARD, ROOT, need_module, need_program, wait_for

try:
    from Xlib import X
except ImportError:  # On other systems, whose tests skip for want of Xvfb.
    X = None

WITH_PAD = [sys.executable, "-m", "tests.capture.record.virtual_pad"]


@contextmanager
def running(command, **options):
    with subprocess.Popen([*map(str, command)], **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def x_server(size="640x480"):
    command = [need_program("Xvfb"), "-displayfd", 1, "-noreset", "-screen", 0, f"{size}x24"]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f":{int(server.stdout.readline())}"


def xdotool(*arguments):
    subprocess.run([need_program("xdotool"), *map(str, arguments)], check=True)


def connect(name):
    return need_module("Xlib.display").Display(name)


class Hands:
    """Input through XTEST, which programs cannot tell from a keyboard's and a mouse's."""

    def __init__(self, name):
        self.display = connect(name)

    def key(self, symbol, down):
        code = self.display.keysym_to_keycode(need_module("Xlib.XK").string_to_keysym(symbol))
        self._send(X.KeyPress if down else X.KeyRelease, code)

    def tap(self, symbol):
        self.key(symbol, True)
        self.key(symbol, False)

    def tap_place(self, number):
        """Tap the key that Linux has this number for, whatever the layout makes of it."""
        for kind in (X.KeyPress, X.KeyRelease):
            self._send(kind, number + 8)

    def button(self, button, down):
        self._send(X.ButtonPress if down else X.ButtonRelease, button)

    def click(self, button):
        self.button(button, True)
        self.button(button, False)

    def point_at(self, x, y):
        place = self.display.screen().root.query_pointer()
        self.move(x - place.root_x, y - place.root_y)

    def move(self, x, y):
        self._send(X.MotionNotify, True, x=x, y=y)

    def _send(self, *event, **where):
        self.display.xtest_fake_input(*event, **where)
        self.display.sync()


class Pane:
    """A window of one colour."""

    def __init__(self, name, title, box, colour, **attributes):
        self.display = connect(name)
        screen = self.display.screen()
        self.window = screen.root.create_window(
            *box, 0, screen.root_depth, background_pixel=colour, **attributes
        )
        self.window.set_wm_name(title)
        self.window.map()
        wait_for(lambda: self.window.get_attributes().map_state == X.IsViewable)

    def focus(self):
        self.window.set_input_focus(X.RevertToParent, X.CurrentTime)
        self.display.sync()

    def hide_cursor(self):
        blank = self.window.create_pixmap(1, 1, 1)
        blank.fill_rectangle(blank.create_gc(foreground=0), 0, 0, 1, 1)
        self.window.change_attributes(cursor=blank.create_cursor(blank, (0,) * 3, (0,) * 3, 0, 0))
        self.display.sync()

    def close(self):
        self.window.destroy()
        self.display.sync()


@contextmanager
def listening(keys=(), mouse=False, **more):
    """The recorder's listener on the user's display, in this process. Yields what it reports to."""
    controls, ending = Controls(log := InputLog(), keys, mouse, {}, **more), threading.Event()
    with ThreadPoolExecutor(1) as thread:
        listener = thread.submit(this_desktop().listen, controls, ending)
        try:
            wait_for(lambda: controls.listening.is_set() or listener.done())
            yield controls, log
        finally:
            ending.set()
    listener.result()


class Recorder:
    def __init__(self, process, root, messages):
        self.process, self._root, self._messages = process, root, messages
        self._earlier = set(root.glob("[!.]*"))

    def said(self):
        return Path(self._messages.name).read_text()

    def folder(self):
        """The recording as far as it is on the disk."""

        def found():
            assert self.process.poll() is None or self._new(), self.said()
            return self._new()

        return RecordingFolder.open(wait_for(found).pop())

    def go_on(self, frames=15):
        """Wait until this many more frames are stored. A fragment has at most 13."""
        goal = self.folder().recording.views[0].frames + frames
        wait_for(lambda: self.folder().recording.views[0].frames >= goal)

    def pad(self, *command):
        """See `virtual_pad` for the commands."""
        print(*command, file=self.process.stdin, flush=True)

    def end(self, status=0, how=signal.SIGINT):
        if how:
            self.process.send_signal(how)
        printed, _ = self.process.communicate(timeout=60)
        assert "Traceback" not in self.said() and self.process.returncode == status, self.said()
        folder = self.folder()
        assert status < 0 or printed == f"{folder.path}\n"
        return folder

    def _new(self):
        return set(self._root.glob("[!.]*")) - self._earlier


@contextmanager
def recorder(root, *arguments, program=PLAYSHARD, **environment):
    """`playshard record`, left running."""
    environment = os.environ | environment
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [*program, "record", "-o", root, *arguments]
    with (
        tempfile.NamedTemporaryFile() as messages,
        running(command, stderr=messages, env=environment, cwd=ROOT, **pipes) as process,
    ):
        yield Recorder(process, root, messages)


def pictures_of(folder):
    for picture in Video(folder.video(0)).at(folder.frames(0).video_time):
        yield picture.rgb()


def values_of(series):
    """The known values that a channel took, without repeats."""
    known = [value for value in series.value.tolist() if value == value]
    return [value for i, value in enumerate(known) if not i or value != known[i - 1]]


@contextmanager
def moving_picture(name, width, height):
    """A window of scenery that scrolls, 60 times a second, inside the server."""
    pane, ending = Pane(name, "Scenery", (0, 0, width, height), 0), threading.Event()
    tile = pane.window.create_pixmap(2 * width, height, 24)
    paint, random = pane.window.create_gc(graphics_exposures=False), np.random.default_rng(0)
    for _ in range(2000):
        x, y, colour = (int(random.integers(top)) for top in (width, height, 1 << 24))
        paint.change(foreground=colour)
        for left in (x - width, x, x + width):
            tile.fill_arc(paint, left, y - height // 20, width // 12, height // 10, 0, 360 * 64)

    def scroll():
        began = time.monotonic()
        for frame in itertools.count():
            if ending.wait(began + frame / 60 - time.monotonic()):
                return
            pane.window.copy_area(paint, tile, frame * 3 % width, 0, width, height, 0, 0)
            pane.display.sync()

    thread = threading.Thread(target=scroll)
    thread.start()
    try:
        yield
    finally:
        ending.set()
        thread.join()
        pane.display.close()
