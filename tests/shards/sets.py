"""Small datasets in which every frame and action says where it is from."""

import re

import numpy as np

from playshard.schemas.recipe import Recipe
from playshard.shards.builder.run import build
from tests.support import ROOT, make_recording, number_of

CLIP = 10

# Frames, and tags. Each recording is one run of clips, most with a shorter last one.
PLAYS = {
    "a": (47, {"game": "Rally", "map": "Alps"}),
    "b": (30, {"game": "Rally", "map": "Coast"}),
    "c": (8, {"game": "Kart", "map": "Alps"}),
    "d": (25, {}),
}
SIZE = (32, 16)


def record_plays(root):
    for name, (count, tags) in PLAYS.items():
        make_recording(root, name, count, size=SIZE, **tags)
    return root


def built(recordings, path, **settings):
    recipe = Recipe(**{"clip_frames": CLIP, "shortest_clip": 1, "redact": "off", **settings})
    build([recordings], path, recipe, workers=0)
    return path


def built_in_shards(recordings, path, count):
    size = sum(f.stat().st_size for f in built(recordings, path / "one").glob("*.tar"))
    dataset = built(recordings, path / "set", shard_size=int(size / (count - 0.5)))
    assert len(list(dataset.glob("*.tar"))) == count
    return dataset


def numbers(sample):
    """Which frames of its recording a sample shows. Its actions must be those frames'."""
    shown = [number_of(frame[0]) for frame in np.asarray(sample["frames"])]
    assert np.rint(np.asarray(sample["actions"])[:, 0, 0] * 1000).tolist() == shown
    return shown


def name(sample):
    return sample["key"], sample["offset"]


def names(samples):
    return [name(sample) for sample in samples]


def names_in(batches):
    return [n for b in batches for n in zip(b["key"], b["offset"].tolist(), strict=True)]


def documented(page, heading):
    """The first block of code under a heading of the docs."""
    text = (ROOT / "docs" / page).read_text().partition(f"# {heading}\n")[2]
    return re.search(r"```\w+\n(.*?)```", text, re.DOTALL)[1]
