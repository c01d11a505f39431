"""Recording: its cost beside ffmpeg's x11grab, where its labels land, and what a kill takes.

    python -m benchmarks.record [minutes]

`minutes` is the length of the long recording. Below one, the other trials shrink with it.
"""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

import playshard
from benchmarks.measure import FFMPEG, PLAYSHARD, Row, scratch
from examples.torcs import PLAYER, write_settings
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.read import read_hud
from playshard.media.live import live_encoding
from playshard.media.reader import Video
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.geometry import Size
from playshard.schemas.time import SECOND
from tests.capture.record.lamps import trial
from tests.capture.record.stage import Hands, moving_picture, recorder, running, x_server
from tests.support import need_program, write_video

SIZE, FPS = Size(1280, 720), 60
PEER_SECONDS = 60
TORCS_CONTROLS = Path("/usr/share/games/torcs/drivers/human/preferences.xml")


def rows(minutes: float = 10) -> Iterator[Row]:
    os.environ.setdefault("PLAYSHARD_KEY", "benchmark")
    share = min(minutes, 1)
    yield from cost(minutes * 60)
    yield from alignment(max(round(500 * share), 64))
    yield kills(max(round(20 * share), 2))
    yield from torcs(max(30 * share, 15))


def cost(seconds: float) -> Iterator[Row]:
    encoding = live_encoding(SIZE, FPS)
    with x_server(str(SIZE)) as display, moving_picture(display, *SIZE), scratch() as folder:
        with recorder(folder, "--fps", FPS, DISPLAY=display) as recording:
            recording.go_on(FPS)
            ours, memory = _watch(recording.process.pid, seconds)
            frames = recording.end().recording.views[0].frames
            dropped = int(re.findall(r"([\d,]+) dropped", recording.said())[-1].replace(",", ""))
        options = [word for key, value in encoding.options.items() for word in (f"-{key}", value)]
        grab = ["-f", "x11grab", "-draw_mouse", 0, "-framerate", FPS, "-video_size", SIZE]
        encode = ["-c:v", encoding.codec, "-pix_fmt", encoding.pixel_format, "-threads", 1]
        with running(
            [*FFMPEG, *grab, "-i", display, *encode, *options, folder / "peer.mp4"]
        ) as peer:
            time.sleep(1)
            theirs, _ = _watch(peer.pid, min(seconds, PEER_SECONDS))
    what, lost = (
        f"{SIZE} at {FPS} fps for {seconds / 60:g} min",
        dropped / (frames + dropped),
    )
    yield Row(
        f"{what}: CPU",
        f"{ours:.2f} cores",
        f"ffmpeg's x11grab: {theirs:.2f}",
        ours / theirs,
        "≤ 1.25",
    )
    yield Row(
        f"{what}: frames dropped", f"{dropped} of {frames + dropped}", "", 100 * lost, "< 0.1"
    )
    early, late = (np.median(part) for part in np.array_split(memory, 5)[1::3])
    sizes = f"{late:.0f} MB", f"in the second fifth: {early:.0f} MB"
    yield Row(f"{what}: memory in the last fifth", *sizes, late / early, "1")


def _watch(pid: int, seconds: float) -> tuple[float, list[float]]:
    """The cores that a process uses, and its resident megabytes over time."""
    process, memory = psutil.Process(pid), []
    process.cpu_percent()
    for _ in range(100):
        time.sleep(seconds / 100)
        memory.append(process.memory_info().rss / 1e6)
    return process.cpu_percent() / 100, memory


def alignment(presses: int) -> Iterator[Row]:
    for delay in (0, 0.05, 0.12):
        with x_server() as display, scratch() as folder:
            result = trial(display, folder, presses, delay, fps=30)
        exact, near = np.mean(result.errors == 0), np.mean(abs(result.errors) <= 1)
        ours = (
            f"{exact:.1%} exact, {near:.1%} within a frame, {presses - result.logged} lost, "
            f"measured {result.measured * 1000:.0f} ms"
        )
        yield Row(f"{presses} presses shown after {delay * 1000:.0f} ms", ours, "", exact, "≥ 0.9")


def kills(count: int) -> Row:
    random, losses = np.random.default_rng(), []
    with x_server() as display, moving_picture(display, 640, 480), scratch() as folder:
        hands = Hands(display)
        for index in range(count):
            root = folder / str(index)
            with recorder(root, "--mouse", DISPLAY=display) as recording:
                recording.go_on(1)
                # It ties the recording's clock to ours. A key could still be held back as typing.
                hands.click(1)
                tapped = time.monotonic()
                time.sleep(random.uniform(1, 3))
                played = time.monotonic() - tapped
                kept = recording.end(-signal.SIGKILL, signal.SIGKILL)
            click = kept.log(0)["mouse_left"]
            stored = kept.frames(0).time[-1] - click.time[click.value == 1][0]
            losses.append(played - stored / SECOND)
            _build(root, folder / f"dataset{index}")
    worst = max(losses)
    return Row(f"{count} SIGKILLs, all built", f"at most {worst:.2f} s lost", "", worst, "≤ 1")


def torcs(seconds: float) -> Iterator[Row]:
    """Steered by the mouse, whose logged motion must be the change of the HUD's steering bar."""
    random, position = np.random.default_rng(0), 0
    with x_server() as display, scratch() as folder:
        options = ("--window", "torcs", "--keys", "up", "--mouse", "--hud", "torcs")
        with (
            _race(display, folder / "home") as hands,
            recorder(folder / "play", *options, DISPLAY=display) as recording,
        ):
            recording.go_on(1)
            hands.key("Up", True)
            for pause in random.uniform(0.1, 0.4, round(seconds * 4)):
                before, position = position, int(random.integers(-120, 120))
                hands.move(position - before, 0)
                time.sleep(pause)
            path = recording.end().path
        _build(path, folder / "dataset", "--channels", "mouse_dx")
        gauges, moved, turned = load_profile("torcs").replace(state={}, sync=None), [], []
        for clip in playshard.load(folder / "dataset"):
            video = Video(write_video(folder / "clip.mp4", clip["frames"][:, 0]))
            turned += np.nan_to_num(np.diff(read_hud(video, gauges).log["steer"].value)).tolist()
            moved += clip["actions"][:-1, 0, 0].tolist()
        stored = RecordingFolder.open(path)
        delay, view = stored.recording.players[0].delay, stored.recording.views[0]
        hourly = stored.video(0).stat().st_size * 3600 * view.fps / view.frames / 1e9
    fits = {shift: np.corrcoef(np.roll(moved, shift), turned)[0, 1] for shift in range(-8, 9)}
    best, second, *_ = sorted(fits, key=lambda shift: -fits[shift])
    ours = f"best at shift {best}: r = {fits[best]:.2f}; delay {delay * 1000 / SECOND:.0f} ms"
    peer = f"next best, shift {second}: r = {fits[second]:.2f}"
    ratio = fits[best] / fits[second]
    yield Row("TORCS: logged steering against its HUD", ours, peer, ratio, "shift 0")
    yield Row(f"TORCS: an hour at {view.size} and {view.fps:g} fps", f"{hourly:.1f} GB", "", 0, "")


@contextmanager
def _race(display: str, home: Path) -> Iterator[Hands]:
    write_settings(home / ".torcs" / "config", "g-track-1", [PLAYER], PLAYER)
    controls = re.sub(
        r"(Left|Right) Arrow", lambda m: f"MOUSE_{m[1].upper()}", TORCS_CONTROLS.read_text()
    )
    (home / ".torcs/drivers/human").mkdir(parents=True)
    (home / ".torcs/drivers/human/preferences.xml").write_text(
        re.sub(r'(speed sensitivity" val=)"[\d.]+"', r'\1"0"', controls)
    )
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"HOME": str(home), "DISPLAY": display}
    with running([need_program("torcs")], env=environment, start_new_session=True, **quiet) as game:
        try:
            hands = Hands(display)
            for wait, key in ((4, "space"), (2, "Return"), (2, "Return"), (2, "Return")):
                time.sleep(wait)
                hands.tap(key)
            time.sleep(8)  # The track loads, and the race counts down.
            yield hands
        finally:
            os.killpg(game.pid, signal.SIGKILL)


def _build(recordings: Path, dataset: Path, *options: str) -> None:
    command = [*PLAYSHARD, "build", recordings, "-o", dataset, "--redact", "off", *options]
    subprocess.run(command, check=True, capture_output=True)


if __name__ == "__main__":
    for row in rows(*map(float, sys.argv[1:])):
        print(row, flush=True)
