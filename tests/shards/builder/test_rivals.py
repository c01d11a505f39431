"""Several recordings of one piece of footage: whose labels count, and what `forget` reaches."""

import logging

import cv2
import numpy as np
import pytest

import playshard
from playshard.folders import INDEX
from playshard.shards.dataset import Dataset
from tests.support import write_video


class Guess(playshard.Labeller):
    channels, size, fps, context = {"throttle": "trigger"}, (32, 24), None, 1

    def label(self, frames, seconds):
        return np.ones((len(frames) - 1, 1)), np.full((len(frames) - 1, 1), 0.8)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def filmed(path, seed=0, bars=0, brighter=0):
    world = np.random.default_rng(seed).integers(60, 240, (6, 40, 3), np.uint8)
    world = cv2.resize(world, (400, 72), interpolation=cv2.INTER_LINEAR) + np.uint8(brighter)
    sides = (0, 0), (bars, bars), (0, 0)
    return write_video(path, (np.pad(world[:, 3 * i : 3 * i + 96], sides) for i in range(75)))


def imported(video, root="r", throttle=0.5, **tags):
    rows = "".join(f"{frame},{throttle}\n" for frame in range(75))
    video.with_suffix(".csv").write_text(f"frame,throttle\n{rows}")
    playshard.import_recordings(video, root, workers=0, **tags).raise_on_failure()


def built(root="r", **options):
    return playshard.build(root, "set", redact="off", workers=0, **options)


def test_a_name_that_only_an_outranked_recording_has_is_still_forgotten(tmp_path):
    video = filmed(tmp_path / "a.mp4")
    playshard.extract_actions(video, "guessed", labeller=Guess(), player="ada", workers=0)
    imported(video)
    built("guessed")
    assert built().kept == 75
    assert playshard.forget("ada", "set").removed == 1


def test_forgotten_footage_does_not_return_between_black_bars(tmp_path):
    imported(filmed(tmp_path / "a.mp4"), player="ada")
    imported(filmed(tmp_path / "other.mp4", seed=1))
    built()
    playshard.forget("ada", "set")
    imported(filmed(tmp_path / "b.mp4", bars=16))
    assert built().kept == 75


def test_a_copy_with_worse_or_older_labels_does_not_displace_the_true_ones(tmp_path):
    for throttle in (0.5, 0.25):
        imported(filmed(tmp_path / "a.mp4"), throttle=throttle)
    imported(filmed(tmp_path / "b.mp4", brighter=1), player="ada")
    guessed = filmed(tmp_path / "c.mp4", brighter=2)
    playshard.extract_actions(guessed, "r", labeller=Guess(), player="ada", workers=0)
    built()
    assert Dataset.open(tmp_path / "set").table(INDEX)["labels"].to_pylist() == ["logged"]
    assert [clip["actions"].mean() for clip in playshard.load("set")] == [0.25]


def test_a_build_anew_names_the_settings_that_it_loses(tmp_path, caplog):
    imported(filmed(tmp_path / "a.mp4"))
    built(size="32x24", clip_frames=32)
    with caplog.at_level(logging.WARNING):
        built(size="48x36", replace=True)
    assert "back to their defaults: clip_frames." in caplog.text
