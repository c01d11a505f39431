"""A game that lights a lamp for each control after a set delay, and a trial of the whole way:
record, build, load."""

import heapq
import select
import threading
import time
from dataclasses import dataclass

import numpy as np

import playshard as library
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.time import MILLISECOND
from tests.capture.record.stage import WITH_PAD, Hands, Pane, X, recorder

KEYS = ("w", "a", "s", "d")
BUTTONS = ("a", "b", "x", "y")
CHANNELS = (*(f"key_{key}" for key in KEYS), *BUTTONS)
LAMP = 40
TAP_SECONDS = 0.006


class Lamps(Pane):
    """Keys reach it from the X server, and the pad through `press`."""

    def __init__(self, name, delay, glow):
        """A lamp stays lit for at least `glow` seconds, so that a frame can catch a tap."""
        keys = X.KeyPressMask | X.KeyReleaseMask
        box = (0, 0, LAMP * len(CHANNELS), 2 * LAMP)
        super().__init__(name, "Lamps", box, 0x303030, event_mask=keys)
        self.focus()
        self._delay, self._glow = delay, glow
        self._lamps = {self.display.keysym_to_keycode(ord(key)): i for i, key in enumerate(KEYS)}
        self._paints = [self.window.create_gc(foreground=c) for c in (0x303030, 0xFFFFFF)]
        self._due, self._lit, self._open = [], {}, True
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def press(self, lamp, down):
        when = time.monotonic() + self._delay
        if down:
            self._lit[lamp] = when
        heapq.heappush(
            self._due, (max(when, self._lit[lamp] + self._glow * (not down)), lamp, down)
        )

    def close(self):
        self._open = False
        self._thread.join()
        super().close()

    def _run(self):
        while self._open:
            select.select([self.display], [], [], 0.0005)
            while self.display.pending_events():
                if (event := self.display.next_event()).type in (X.KeyPress, X.KeyRelease):
                    self.press(self._lamps[event.detail], event.type == X.KeyPress)
            while self._due and self._due[0][0] <= time.monotonic():
                _, lamp, down = heapq.heappop(self._due)
                self.window.fill_rectangle(self._paints[down], lamp * LAMP, 0, LAMP, LAMP)
                self.display.flush()


@dataclass(frozen=True)
class Trial:
    presses: int
    logged: int  # presses that the dataset's actions hold
    measured: float  # seconds
    errors: np.ndarray  # for each, the frames by which its lamp lit later than the rule says
    steps: np.ndarray  # and its step in the dataset


def script(presses, fps):
    """(time, lamp, down), at uneven times. Every third press is a tap far shorter than a frame."""
    random, free, events = np.random.default_rng(presses), np.zeros(len(CHANNELS)), []
    for index in range(presses):
        lamp = index % len(CHANNELS)
        start = free[lamp] + random.uniform(0, 6) / fps
        length = random.uniform(2, 5) / fps if index % 3 else TAP_SECONDS
        events += [(start, lamp, True), (start + length, lamp, False)]
        free[lamp] = start + length + 7 / fps
    return sorted(events)


def trial(name, folder, presses, delay, fps):
    return judged(played(name, folder, presses, delay, fps), folder, presses)


def played(name, folder, presses, delay, fps, *more, rounds=(0,), **environment):
    """The recording, with so many presses from each of the seconds in `rounds` on."""
    lamps, hands = Lamps(name, delay, glow=2.5 / fps), Hands(name)
    options = ("--window", "Lamps", "--fps", fps, "--keys", ",".join(KEYS), *more)
    events = [(start + when, *rest) for start in rounds for when, *rest in script(presses, fps)]
    environment["DISPLAY"] = name
    with recorder(folder / "recordings", *options, program=WITH_PAD, **environment) as recording:
        recording.go_on(1)
        began = time.monotonic()
        for when, lamp, down in events:
            time.sleep(max(began + when - time.monotonic(), 0))
            if lamp < len(KEYS):
                hands.key(KEYS[lamp], down)
            else:
                recording.pad("button", lamp - len(KEYS), int(down))
                lamps.press(lamp, down)
        recording.go_on(fps)
        path = recording.end().path
    lamps.close()
    return path


def judged(path, folder, presses):
    # Every press must be counted, also one that falls beside a stall of a busy machine.
    whole = {"filters": {"footage": "none"}, "shortest_clip": 1, "redact": "off"}
    library.build(
        path, folder / "dataset", channels=CHANNELS, workers=0, **whole
    ).raise_on_failure()
    lit, down = [], []
    for clip in sorted(library.load(folder / "dataset"), key=lambda clip: clip["key"]):
        lit.append(clip["frames"][:, 0, LAMP // 2, LAMP // 2 :: LAMP, 1] > 128)
        down.append(clip["actions"][:, 0] > 0)
    shown, done = (_onsets(np.concatenate(flags)) for flags in (lit, down))
    errors = [
        min(frames - (step + 1), key=abs)
        for frames, steps in zip(shown, done, strict=True)
        for step in steps
    ]
    measured = RecordingFolder.open(path).recording.players[0].delay / MILLISECOND / 1000
    return Trial(presses, len(errors), measured, np.array(errors), np.concatenate(done))


def _onsets(flags):
    return [np.flatnonzero(column[1:] & ~column[:-1]) + 1 for column in flags.T]
