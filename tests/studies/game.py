"""A small game with worlds to scroll through, and with screens that open over them."""

import zlib

import cv2
import numpy as np

from playshard.recordings.drafts import new_draft
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.recording import Player, Recording, View, recording_id
from playshard.schemas.tables import Frames, Series
from tests.support import beat, write_video

FPS, WIDTH, HEIGHT = 10, 320, 240


def _inventory(pixels):
    pixels[40:200, 70:250] = pixels[40:200, 70:250] // 4 + 40
    for x in range(80, 240, 20):
        for y in range(50, 190, 20):
            cv2.rectangle(pixels, (x, y), (x + 14, y + 14), (170, 170, 170), 2)


def _menu(pixels):
    for y in range(20, 200, 36):
        cv2.ellipse(pixels, (160, y + 14), (110, 13), 0, 0, 360, (20, 20, 90), -1)
        cv2.ellipse(pixels, (160, y + 14), (110, 13), 0, 0, 360, (250, 250, 250), 2)


def _chart(pixels):
    pixels[10:210] = 30
    for radius in range(12, 150, 14):
        cv2.circle(pixels[10:210], (100, 100), radius, (200, 220, 200), 2)


def _victory(pixels):
    _menu(pixels)
    pixels[80:150] = 20
    cv2.putText(pixels, "Zubel", (70, 135), 0, 2, (255, 255, 255), 5, cv2.LINE_AA)


SCREENS = {"inventory": _inventory, "menu": _menu, "chart": _chart, "victory": _victory}


def frames_of(world, script, words=()):
    """Yield the pictures of a script such as [("play", 20), ("menu", 15), ("rest", 10)].

    `words` are each a text, its place, and the frames on which it shows.
    """
    dice = np.random.default_rng(zlib.crc32(world.encode()))
    names = names_in(script)
    shades = dice.integers(30, 220, (12, len(names) // 2 + 20, 3), np.uint8)
    scenery = cv2.resize(shades, None, fx=20, fy=20, interpolation=cv2.INTER_CUBIC)
    x = 0
    for index, name in enumerate(names):
        x += int(dice.integers(5, 10)) if name == "play" else 0
        pixels = scenery[:, x : x + WIDTH].copy()
        pixels[216:234, 10:310] = 20
        pixels[220:230, 14:306] = (200, 40, 40)
        SCREENS.get(name, lambda _: None)(pixels)
        for text, place, frames in words:
            for colour, thickness in (((0, 0, 0), 5), ((255, 255, 255), 2)) * (index in frames):
                cv2.putText(pixels, text, place, 0, 0.6, colour, thickness, cv2.LINE_AA)
        yield pixels


def names_in(script):
    return [name for name, count in script for _ in range(count)]


def record(root, world, script, size=(WIDTH, HEIGHT), words=(), player=None, **fields):
    """Store a recording whose channel tells each frame. Without words it is an engine's."""
    times = beat(len(names_in(script)), FPS)
    view = View(video="p1.mp4", width=size[0], height=size[1], frames=len(times), fps=FPS)
    recording = Recording(
        **{
            "id": recording_id(world),
            "source": "import",
            "game": "Quest",
            "people": bool(words),
            "channels": [Channel(name="frame_number", kind=Kind.TRIGGER)],
            "views": [view],
            "players": [Player(name=player, delay_source="given")],
            **fields,
        }
    )
    log = {"frame_number": Series.of(times, np.arange(len(times)) / 1000)}
    with new_draft(root, world, recording.id) as draft:
        pictures = (cv2.resize(one, size) for one in frames_of(world, script, words))
        write_video(draft.path / "p1.mp4", pictures, fps=FPS)
        return draft.commit(recording, [Frames.unbroken(times)], [log]).path


def frame_numbers(sample):
    return np.rint(sample["actions"][:, 0, 0] * 1000).astype(int).tolist()
