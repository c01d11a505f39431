"""Runs through one level and copies of them, in which a state value says which frame each is."""

import io
import json
import tarfile
from collections import defaultdict

import cv2
import numpy as np

import playshard
from playshard.media.writer import LOSSLESS, h264
from playshard.recordings.drafts import new_draft
from playshard.schemas.channels import Channel
from playshard.schemas.geometry import Size
from playshard.schemas.recording import Player, Recording, View, recording_id
from playshard.schemas.tables import Frames, Series
from tests.support import beat, write_video

FPS, FRAMES, SIZE = 10, 40, Size(64, 48)
CLIP = 10
RECIPE = {
    "codec": "npy",
    "size": "8x6",
    "redact": "off",
    "clip_frames": CLIP,
    "shortest_clip": 1,
    "filters": {"not_playing": False},
}


def run(play, first=0, stop=FRAMES):
    """Return the numbers of some frames of a play. Plays 1 and 2 go through the same level."""
    return [100 * play + frame for frame in range(first, stop)]


def steering(number):
    return np.random.default_rng(number // 2).choice([-1, -0.5, 0.5, 1])


def picture(number):
    """The level scrolls by itself, and the hero is where the play has steered it."""
    play, frame = divmod(number, 100)
    shades = np.random.default_rng(max(play, 2)).integers(30, 200, (5, 20, 3), np.uint8)
    level = cv2.resize(shades, (SIZE.width + 3 * FRAMES, SIZE.height))
    pixels = level[:, 3 * frame :][:, : SIZE.width].copy()
    height = 20 + round(18 * np.sin(play * 2 + frame / (3 + play)))
    pixels[height : height + 4, 12:16] = 255
    return pixels


def recorded(root, name, numbers, look="", player=None, steer=steering, **fields):
    """Store a recording of these frames. Its `look` is "encoded", "resized" or "mirrored"."""
    size, times = Size(96, 72) if look == "resized" else SIZE, beat(len(numbers), FPS)
    pictures = (cv2.resize(picture(number), size) for number in numbers)
    pictures = (cv2.flip(one, 1) if look == "mirrored" else one for one in pictures)
    is_engine = fields.get("source") == "generate"
    recording = Recording(
        **{"id": recording_id(name), "source": "import", "people": not is_engine, **fields},
        channels=[Channel(name="steer", kind="axis")] if steer else [],
        state=["number"],
        views=[View(video="p1.mp4", **size._asdict(), frames=len(numbers), fps=FPS)],
        players=[Player(name=player, delay_source="given")],
    )
    log = {"number": Series.of(times, numbers)}
    log |= {"steer": Series.of(times, list(map(steer, numbers)))} if steer else {}
    with new_draft(root, name, recording.id) as draft:
        encoding = h264(size, 20) if look else LOSSLESS
        write_video(draft.path / "p1.mp4", pictures, fps=FPS, encoding=encoding)
        return draft.commit(recording, [Frames.unbroken(times)], [log]).path


def build(recordings, dataset, **options):
    return playshard.build(recordings, dataset, workers=0, **RECIPE | options)


def stored(dataset, pattern="*.tar"):
    """Return the members of all clips in these tars, by key, as any program would find them."""
    clips = defaultdict(dict)
    for file in dataset.glob(pattern):
        with tarfile.open(file, "r:") as tar:
            for member in tar:
                key, _, name = member.name.partition(".")
                data = tar.extractfile(member).read()
                clips[key][name] = json.loads(data) if name == "json" else np.load(io.BytesIO(data))
    return dict(clips)


def numbers_of(clip):
    return clip["state.npy"][:, 0, 0].astype(int).tolist()


def numbers_in(dataset):
    """Return the numbers of all frames that any tar of the dataset holds anything of."""
    patterns = "*.tar", "annotations/*/*.tar"
    return {
        n for one in patterns for clip in stored(dataset, one).values() for n in numbers_of(clip)
    }


def key_with(dataset, number):
    return min(key for key, clip in stored(dataset).items() if number in numbers_of(clip))
