import io
import json
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import playshard
from playshard.capture.importers.run import import_paths
from playshard.capture.importers.tagging import Tagger
from playshard.errors import PlayshardError
from playshard.logs.options import LogOptions
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Tags
from playshard.shards.builder.run import build
from tests.support import number_of, numbered, write_video


@pytest.fixture
def imported(tmp_path):
    """Import into one folder, and give the recordings or raise the first failure."""

    def imported(*paths, actions=None, table=None, pattern=None, **options):
        tagger, root = Tagger(Tags(), table, pattern), tmp_path / "recordings"
        outcomes = list(import_paths(paths, root, actions, LogOptions(**options), tagger, 0))
        for outcome in outcomes:
            if isinstance(outcome, PlayshardError):
                raise outcome
        return [RecordingFolder.open(path) for path in outcomes]

    return imported


@pytest.fixture
def built(tmp_path):
    """Build a recording, and give each clip's frames, actions by channel and start."""

    def built(folder, **settings):
        dataset = tmp_path / "datasets" / folder.path.name
        recipe = Recipe().with_options(
            codec="npy", redact="off", filters={"footage": "none", "typing": False}, **settings
        )
        assert not build([folder.path], dataset, recipe, 0, False).failures
        members = {}
        for shard in dataset.glob("*.tar"):
            with tarfile.open(shard) as tar:
                members |= {member.name: tar.extractfile(member).read() for member in tar}
        clips = []
        for key in sorted({name.partition(".")[0] for name in members}):
            facts = json.loads(members[f"{key}.json"])
            frames, actions = (
                np.load(io.BytesIO(members[f"{key}.{m}.npy"])) for m in ("p1", "actions")
            )
            by_name = dict(zip(facts["channels"], actions[:, 0].T, strict=True))
            clips.append((frames, by_name, facts["start"]))
        return clips

    return built


@pytest.fixture
def video(tmp_path):
    """Write numbered frames at 30 a second. Videos of different lengths differ in content."""

    def video(name, count=60):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return write_video(path, map(numbered, range(count)))

    return video


@pytest.fixture
def labelled(tmp_path):
    """Build, and read each step's frame number off its picture with `number`."""

    def labelled(recordings, number=number_of, **settings):
        dataset = Path(tempfile.mkdtemp(dir=tmp_path)) / "set"
        settings = {"filters": {"footage": "none", "typing": False}, "shortest_clip": 1} | settings
        paths = [getattr(recording, "path", recording) for recording in recordings]
        playshard.build(paths, dataset, codec="npy", redact="off", workers=0, **settings)
        channels = json.loads((dataset / "manifest.json").read_text())["channels"]
        names, steps, clips = [channel["name"] for channel in channels], {}, []
        for clip in playshard.load(dataset):
            clips.append([number(frame[0]) for frame in clip["frames"]])
            trusted = np.where(clip["confidence"] > 0, clip["actions"], np.nan)[:, 0]
            for shown, values in zip(clips[-1], trusted, strict=True):
                steps.setdefault(shown, dict(zip(names, values, strict=True)))
        return Labelled(steps, sorted(clips), dataset)

    return labelled


@dataclass
class Labelled:
    steps: dict  # each frame number's values by channel, NaN where the confidence is 0
    clips: list  # the frame numbers of each
    dataset: Path

    def of(self, channel):
        """By frame number, where the confidence is above 0."""
        values = {number: float(step[channel]) for number, step in sorted(self.steps.items())}
        return {number: round(value, 4) for number, value in values.items() if value == value}
