"""Races in, shards out, read back the way a trainer without playshard would."""

import io
import json
from pathlib import Path

import av
import numpy as np
import pytest
import webdataset

from playshard.media.reader import Video
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.geometry import Box
from playshard.schemas.time import SECOND
from tests.privacy.drawn import frames_of, is_hidden
from tests.racing import CHANNELS, SAMPLES, errors, name_boxes, true_actions, video
from tests.support import files_of, playshard


def clips_of(dataset):
    shards = [str(path) for path in sorted(dataset.glob("*.tar"))]
    for sample in webdataset.WebDataset(shards, shardshuffle=False):
        with av.open(io.BytesIO(sample["p1.mp4"])) as container:
            frames = np.array([f.to_ndarray(format="rgb24") for f in container.decode(video=0)])
        yield frames, np.load(io.BytesIO(sample["actions.npy"]))[:, 0], json.loads(sample["json"])


@pytest.mark.parametrize("clip", SAMPLES)
def test_the_hud_is_read_to_a_fraction_of_a_pixel(samples, clip):
    found = errors(samples[clip].log(0), clip)
    assert np.all(np.array([found[name] for name in CHANNELS]) < [0.006, 0.006, 0.012])


def test_two_views_of_a_race_are_synced_to_the_frame(samples, tmp_path):
    duel = playshard("sync", samples["aalborg_p1"].path, samples["aalborg_p2"].path, "-o", tmp_path)
    frames = [RecordingFolder.open(Path(duel.stdout.strip())).frames(view) for view in (0, 1)]
    assert [round(table.video_time[0] * 30 / SECOND) for table in frames] == [20, 0]


@pytest.mark.parametrize("step", [1, 3])
def test_actions_are_those_after_each_frame_and_only_from_the_map(samples, tmp_path, step):
    root = samples["aalborg_p1"].path.parent
    playshard(
        "build",
        root,
        "-o",
        tmp_path,
        "--map",
        "AALBORG",
        "--size",
        "64x48",
        "--fps",
        30 / step,
        "--redact",
        "profile",
    )
    truths = [true_actions(clip) for clip in SAMPLES if SAMPLES[clip] == "aalborg"]
    misses, kept = [], 0
    for frames, actions, facts in clips_of(tmp_path):
        assert (facts["map"], len(frames)) == ("aalborg", len(actions))
        after = round(facts["start"] * 30) + 1 + np.arange(len(actions) * step).reshape(-1, step)
        tables = [
            [np.abs(t.take(after + s, 0, mode="clip").mean(1) - actions).mean() for s in (-1, 0, 1)]
            for t in truths
        ]
        misses.append(min(tables, key=min))
        kept += len(actions)
    earlier, right, later = np.mean(misses, axis=0)
    assert right < 0.006
    assert min(earlier, later) > 2 * right
    assert kept > 0.97 * 380 / step


@pytest.mark.parametrize("clip", [pytest.param("aalborg_p1", marks=pytest.mark.long), "corkscrew"])
def test_no_name_is_left_in_any_frame_or_byte(samples, tmp_path, clip):
    playshard("build", samples[clip].path, "-o", tmp_path)
    source = (picture.rgb() for _, picture in Video(video(clip)).frames())
    for frame, (before, after) in enumerate(zip(source, frames_of(tmp_path), strict=False)):
        boxes = [Box(*box) for first, last, _, box in name_boxes(clip) if first <= frame <= last]
        assert boxes and all(is_hidden(before, after, box) for box in boxes)
    secrets = {name for *_, name, _ in name_boxes(clip)} | {f"{clip}.mp4", tmp_path.name, ".venv"}
    for name, data in files_of(tmp_path).items():
        # Four letters turn up in megabytes of compressed video by chance, once in 400 builds.
        found = [s for s in secrets if s.encode() in data and (len(s) > 4 or "tar" not in name)]
        assert found == []


def test_gauges_can_be_hidden_from_the_model(samples, tmp_path):
    (tmp_path / "recipe.toml").write_text("hide_gauges = true\nfps = 5")
    playshard(
        "build",
        samples["corkscrew"].path,
        "-o",
        tmp_path / "set",
        "--recipe",
        tmp_path / "recipe.toml",
    )
    ((frames, actions, _),) = clips_of(tmp_path / "set")
    for bar in (frames[:, 360:440, 557:563], frames[:, 397:403, 520:600]):
        assert (bar[..., 2].astype(int) - bar[..., 0]).max() < 30  # The bars are blue.
    assert np.ptp(actions[:, 0]) > 0.5
