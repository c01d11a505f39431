"""The racing clips and their known answers."""

import csv

import numpy as np

from playshard.recordings.folder import RecordingFolder
from playshard.review.demo import SAMPLE
from playshard.schemas.time import SECOND
from tests.support import FOOTAGE, ROOT

RACING = FOOTAGE / "racing"
CLIPS = {
    "aalborg_duel_p1": "aalborg",
    "aalborg_duel_p2": "aalborg",
    "aalborg_mouse": "aalborg",
    "corkscrew_duel_p1": "corkscrew",
    "corkscrew_duel_p2": "corkscrew",
    "dirt3_solo": "dirt-3",
    "street1_solo": "street-1",
}
# The footage that ships in the package, whose answers are in tests/sample.
SAMPLES = {"aalborg_p1": "aalborg", "aalborg_p2": "aalborg", "corkscrew": "corkscrew"}
CHANNELS = ("throttle", "brake", "steer")
# How many frames after the first car's video the second one's began.
DUELS = {"aalborg": 37, "corkscrew": -83}


def video(clip):
    return (SAMPLE if clip in SAMPLES else RACING) / f"{clip}.mp4"


def answers(clip, kind):
    return (ROOT / "tests" / "sample" if clip in SAMPLES else RACING) / f"{clip}.{kind}.csv"


def truth(clip):
    return np.genfromtxt(answers(clip, "truth"), delimiter=",", names=True)


def true_actions(clip):
    return np.column_stack([truth(clip)[name] for name in CHANNELS])


def name_boxes(clip):
    """Rows of first frame, last frame, name and box."""
    with answers(clip, "names").open() as file:
        return [
            (
                int(r["first_frame"]),
                int(r["last_frame"]),
                r["name"],
                [int(r[k]) for k in ("x", "y", "width", "height")],
            )
            for r in csv.DictReader(file)
        ]


def errors(log, clip, start=0):
    """Each channel's mean absolute error. An unknown frame counts as wholly wrong."""
    count = len(log["steer"])
    misses = {n: np.abs(log[n].value - truth(clip)[n][start : start + count]) for n in CHANNELS}
    return {name: np.nan_to_num(miss, nan=1).mean() for name, miss in misses.items()}


def paired_frames(path):
    """Rows of both videos' frame numbers, for each moment at which both views have a frame."""
    tables = [RecordingFolder.open(path).frames(view) for view in (0, 1)]
    slots = [np.rint(table.time * 30 / SECOND) for table in tables]
    _, *rows = np.intersect1d(*slots, return_indices=True)
    return np.rint([t.video_time[r] * 30 / SECOND for t, r in zip(tables, rows, strict=True)]).T
