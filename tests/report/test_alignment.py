"""The verdict on real Doom, whose random player holds each action for a while."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from playshard.recordings.folder import RecordingFolder, log_path
from playshard.recordings.search import find_recordings
from playshard.recordings.tables import write_log
from playshard.report.alignment import judge
from playshard.report.of_dataset import summarize_dataset
from playshard.schemas.recipe import Recipe
from playshard.schemas.tables import Series
from playshard.shards.build.run import build
from playshard.shards.dataset import Dataset
from tests.support import need_module, playshard


@pytest.fixture(scope="module", params=[1, 3], ids="repeat {}".format)
def doom(request, tmp_path_factory):
    need_module("vizdoom")
    root = tmp_path_factory.mktemp("doom")
    options = f"--frames 900 --size 160x120 --repeat {request.param} --workers 1"
    playshard("generate", "vizdoom:deathmatch", *options.split(), "-o", root)
    return root


def excerpts_of(recordings, tmp_path, frames_early=0):
    """Of a dataset built from a copy whose logs are moved."""
    copy = shutil.copytree(recordings, tmp_path / "copy")
    for folder in map(RecordingFolder.open, find_recordings([copy])):
        times = folder.frames(0).time
        then = times.take(np.arange(len(times)) + frames_early, mode="clip")
        log = {name: Series.of(times, rows.at(then)) for name, rows in folder.log(0).items()}
        write_log(log_path(folder.path, 0), log)
    build([copy], tmp_path / "set", Recipe(), workers=0)
    return summarize_dataset(Dataset.open(tmp_path / "set")).excerpts


@pytest.mark.parametrize(
    ("shift", "verdict"),
    [(0, "Aligned"), (2, "Actions are 2 frames early"), (-2, "Actions are 2 frames late")],
)
def test_the_verdict_names_the_logs_shift(doom, tmp_path, shift, verdict):
    found = judge(excerpts_of(doom, tmp_path, shift))
    assert (found.shift, found.verdict) == (shift, verdict)


def test_weak_evidence_gives_no_verdict(doom, tmp_path):
    excerpts = excerpts_of(doom, tmp_path)
    for weak in (
        [replace(clip, actions=clip.actions[::-1]) for clip in excerpts],
        [replace(clip, actions=np.zeros_like(clip.actions)) for clip in excerpts],
        excerpts[:1],
    ):
        assert judge(weak).verdict == "Can't tell"
