"""What tests of every part use: the command line, requirements and small real recordings."""

import importlib
import importlib.util
import os
import shutil
import subprocess
import sys
import time
import zlib
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest

import playshard as package
from playshard.media import packets
from playshard.media.picture import Picture
from playshard.media.writer import LOSSLESS, VideoWriter
from playshard.recordings.drafts import new_draft
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.geometry import Size
from playshard.schemas.recording import Player, Recording, View, recording_id
from playshard.schemas.tables import Frames, Series
from playshard.schemas.time import SECOND

ROOT = Path(__file__).parent.parent
FOOTAGE = ROOT.parent / "shared" / "footage"
CASES = ROOT.parent / "shared" / "cases"
PLAYSHARD = [sys.executable, "-m", "playshard"]
# What `build_unpainted` does, for the command line.
UNPAINTED = ("--redact", "off")


def need(present, reason):
    """Skip on a user's machine, fail in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/games")
    need(path, f"the program {name} is not installed")
    return path


def need_module(name):
    need(importlib.util.find_spec(name), f"the Python package {name} is not installed")
    return importlib.import_module(name)


def playshard(*arguments, status=0, **options):
    """Run the real command. It must end with `status` and without a traceback."""
    done = subprocess.run(
        [*PLAYSHARD, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def ffmpeg(*arguments):
    command = [need_program("ffmpeg"), "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def files_of(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@contextmanager
def counting_decodes():
    """Yield a list that gains an item for each frame that this process decodes from a video."""
    decoded, decode = [], packets.decode_packets

    def counting(*arguments):
        for frame in decode(*arguments):
            decoded.append(frame.pts)
            yield frame

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packets, "decode_packets", counting)
        yield decoded


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return found


def all_end(processes, seconds=20):
    """Whether these psutil processes end in time. One that nobody has reaped yet has ended."""
    deadline = time.monotonic() + seconds
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.02)
    return True


@contextmanager
def small_disk(path, kilobytes):
    """A real file system that fills up."""
    path.mkdir()
    mount = [need_program("mount"), "-t", "tmpfs", "-o", f"size={kilobytes}k", "tmpfs", path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root on Linux")
    try:
        yield path
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)


def beat(count, fps=30):
    """The times of frames at a steady rate."""
    return np.rint(np.arange(count) * SECOND / fps).astype(np.int64)


def numbered(index, size=(64, 48)):
    """A picture that says which frame it is, in a way that survives scaling and compression."""
    bits = (index >> np.arange(16)) & 1
    row = np.where(bits[np.arange(size[0]) * 16 // size[0]], 220, 40).astype(np.uint8)
    return np.broadcast_to(row[None, :, None], (size[1], size[0], 3)).copy()


def number_of(pixels):
    height, width = pixels.shape[:2]
    centres = ((np.arange(16) + 0.5) * width / 16).astype(int)
    return int(((pixels[height // 2, centres, 1] > 128) << np.arange(16)).sum())


def write_video(path, pictures, times=None, fps=30, encoding=LOSSLESS):
    pictures = iter(pictures)
    first = next(pictures)
    size = Size(first.shape[1], first.shape[0])
    with path.open("wb") as file, VideoWriter(file, size, fps, encoding) as writer:
        for index, pixels in enumerate(x for part in ([first], pictures) for x in part):
            writer.write(Picture.from_array(pixels), None if times is None else int(times[index]))
    return path


def numbered_play(seed, count, size):
    """Yield a pan along scenery that no other seed has, with a band of `numbered` in the middle.

    So no recording is a copy of another. The scenery is soft, since blocks would pass for text,
    and the band is faint, since a flip of all its stripes would pass for a teleport.
    """
    width, height = size
    step, band = max(width // 64, 1), np.abs(np.arange(height) - height // 2) <= height // 12
    dice = np.random.default_rng(zlib.crc32(seed.encode()))
    shades = dice.integers(0, 256, (3, 3 + 3 * count * step // width, 1), np.uint8).repeat(3, 2)
    scenery = cv2.resize(shades, (width + count * step, height), interpolation=cv2.INTER_CUBIC)
    for index in range(count):
        pixels = scenery[:, index * step :][:, :width].copy()
        pixels[band] = numbered(index, (width, 1)).clip(96, 160)
        yield pixels


def make_recording(root, name="play", count=200, fps=30, size=(64, 48), people=True, **fields):
    """A recording of numbered frames, in which the throttle after frame i is i / 1000.

    It is a person's play, which a build filters, or with `people=False` an engine's. A person's
    delay is given, since these pictures respond to nothing.
    """
    times, players = beat(count, fps), fields.pop("players", [Player()])
    recording = Recording(
        **{
            "id": recording_id(name),
            "source": "import" if people else "generate",
            "people": people,
            "channels": [Channel(name="throttle", kind=Kind.TRIGGER)],
            "views": [View(video="p1.mp4", width=size[0], height=size[1], frames=count, fps=fps)],
            "players": [p.replace(delay_source="given") if people else p for p in players],
            **fields,
        }
    )
    names = [channel.name for channel in recording.channels] + list(recording.state)
    log = dict.fromkeys(names, Series.of(times, np.arange(count) % 1000 / 1000))
    with new_draft(root, name, recording.id) as draft:
        for view in recording.views:
            pictures = numbered_play(f"{name}/{view.video}", count, size)
            write_video(draft.path / view.video, pictures, fps=fps)
        frames = [Frames.unbroken(times)] * len(recording.views)
        return draft.commit(recording, frames, [log] * len(recording.players))


def build_unpainted(recordings, dataset, **settings):
    """Build in this process, with the filters and without the slow search for names."""
    return package.build(recordings, dataset, **{"redact": "off", "workers": 0, **settings})


def kill(process):
    """The process must still be at work, or the test would show nothing."""
    assert process.poll() is None, "it had ended before the kill"
    process.kill()
    assert process.wait() != 0, "it ended well in spite of the kill"


KILL_AT_RENAME = """
import os, sys, psutil
from playshard.cli import main
ending = sys.argv.pop(1)
def hook(event, arguments):
    if event == "os.rename" and str(arguments[1]).replace(os.sep, "/").endswith(ending):
        print("killed", flush=True)
        psutil.Process().kill()
sys.addaudithook(hook)
main()
"""


def killed_before(ending, *arguments):
    """Run the real command, and kill it just before a file with this ending gets its name."""
    command = [sys.executable, "-c", KILL_AT_RENAME, ending, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0 and done.stdout.endswith("killed\n"), done.stderr
