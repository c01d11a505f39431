"""What each released format stored must open in every later release. Never remake these files."""

import json
import shutil

import numpy as np
import pytest

import playshard as package
from playshard.extract.hud.profiles import load_profile
from playshard.folders import INDEX
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Recording
from playshard.shards.builder.run import build
from playshard.shards.dataset import Dataset
from playshard.shards.verify import verify
from tests.support import ROOT, make_recording, number_of

FORMATS = ROOT / "tests" / "formats"
SAMPLES = [FORMATS / "1", FORMATS / "2"]

# A bot plays frames 0 to 39, Ada 100 to 159 and Bob 120 to 179, so Bob's first 40 are copies.
# Clips have 10 frames. Those from 10 and 110 were excluded. The one from 30 was set aside in the
# viewer, and is still in the shards. The annotation `shown` is each frame's number.
ANNOTATED = FORMATS / "2-annotated"
KEPT = [*range(10), *range(20, 30), *range(100, 110), *range(120, 180)]


def labelled_frames(dataset):
    return sorted(
        (number_of(frame[0]), round(action[0, 0] * 1000))
        for sample in package.load(dataset)
        for frame, action in zip(sample["frames"], np.float64(sample["actions"]), strict=True)
    )


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_stored_things_open_build_and_grow(sample, tmp_path):
    folder = shutil.copytree(sample, tmp_path / "copy")
    expected = [(n, n) for n in range(20)]
    assert verify(folder / "dataset", 0) == []
    assert labelled_frames(folder / "dataset") == expected
    assert load_profile(folder / "profile.toml").channels["throttle"].grows == "up"

    build([folder / "recordings"], tmp_path / "again", Recipe(), 0)
    assert labelled_frames(tmp_path / "again") == expected
    make_recording(folder / "recordings", "later", 20, people=False)
    build([folder / "recordings"], folder / "dataset", Recipe(), 0)
    assert labelled_frames(folder / "dataset") == sorted(expected * 2)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_stored_dataset_grows_without_its_recordings_and_forgets(sample, tmp_path):
    dataset = shutil.copytree(sample / "dataset", tmp_path / "dataset")
    (player,) = next(iter(package.load(dataset)))["json"]["players"]
    make_recording(tmp_path / "r", "later", 30, people=False)
    assert package.build(tmp_path / "r", dataset, workers=0).failures == []
    assert len(labelled_frames(dataset)) == 50
    assert package.forget(player, dataset).removed == 1
    earlier = shutil.copytree(sample / "recordings", tmp_path / "earlier")
    assert package.build([earlier, tmp_path / "r"], dataset, workers=0).kept == 30
    assert verify(dataset, 0) == []


def test_format_1s_list_of_joined_recordings_is_parted():
    fields = json.loads(next(SAMPLES[0].glob("recordings/*/recording.json")).read_text())
    fields |= {"views": fields["views"] * 2, "players": fields["players"] * 2}
    duel = Recording.from_json(json.dumps(fields | {"joined": list("abc")}).encode(), "duel")
    assert ([part.id for part in duel.parts], duel.replaces) == (["a", "b"], ("c",))


def test_a_stored_pointer_opens_and_builds_the_same(tmp_path):
    """Its cursor is hidden from frame 15 on, and the game draws none."""
    folder = shutil.copytree(FORMATS / "3-pointer", tmp_path / "copy")
    build([folder / "recordings"], folder / "again", Recipe(), 0)
    for dataset in ("dataset", "again"):
        assert verify(folder / dataset, 0) == []
        (clip,) = package.load(folder / dataset)
        expected = [[min(n, 14) / 32, 0.625, n < 15] for n in range(20)]
        assert clip["actions"][:, 0, 1:].tolist() == expected


def shown(sample):
    return np.array([[number_of(frame[0])] for frame in sample["frames"]], np.int16)


def checksums(dataset):
    rows = Dataset.open(dataset).table(INDEX, ["key", "crc32"]).to_pylist()
    return {(row["key"], row["crc32"]) for row in rows}


def assert_holds(dataset, frames):
    """Assert that the dataset is sound and has these frames, with actions and annotations."""
    waiting = (
        ["its shards still hold 1 excluded clip"]
        if Dataset.open(dataset).manifest.set_aside
        else []
    )
    assert [fault.cause for fault in verify(dataset, 0)] == waiting
    assert labelled_frames(dataset) == [(n, n) for n in sorted(frames)]
    for sample in package.load(dataset, extras="shown"):
        assert sample["shown"].tolist() == shown(sample).tolist()


def test_a_stored_dataset_opens_with_its_annotations_and_exclusions():
    assert_holds(ANNOTATED / "dataset", KEPT)
    facts = package.info(ANNOTATED / "dataset")
    assert (facts["clips"], facts["annotations"], len(facts["excluded"])) == (10, {"shown": 10}, 3)
    assert facts["left_out"] == {"duplicate": 40, "excluded": 20}


@pytest.mark.parametrize("with_its_recordings", [False, True])
def test_a_stored_dataset_keeps_exclusions_and_annotations_as_it_grows(
    with_its_recordings, tmp_path
):
    folder = shutil.copytree(ANNOTATED, tmp_path / "copy")
    dataset, before = folder / "dataset", checksums(folder / "dataset")
    later = make_recording(tmp_path / "r", "later", 10, fps=10).path
    given = [folder / "recordings", later] if with_its_recordings else [later]
    assert package.build(given, dataset, workers=0).failures == []

    after = checksums(dataset)
    assert len(after) == 10 and (with_its_recordings or len(after & before) == 9)
    annotated = package.annotate(dataset, shown, name="shown", keep=True, workers=0).annotated
    assert annotated == 1
    assert_holds(dataset, [*KEPT, *range(10)])


def test_stored_exclusions_hold_in_a_build_anew_and_can_be_undone(tmp_path):
    folder = shutil.copytree(ANNOTATED, tmp_path / "copy")
    recordings, dataset = folder / "recordings", folder / "dataset"
    recipe = {"clip_frames": 5, "shortest_clip": 1, "redact": "off"}
    package.build(recordings, dataset, replace=True, discard=True, workers=0, **recipe)
    assert labelled_frames(dataset) == [(n, n) for n in KEPT]

    for name in package.info(dataset)["excluded"]:
        package.exclude(name, dataset, undo=True)
    package.build(recordings, dataset, workers=0)
    assert labelled_frames(dataset) == [(n, n) for n in (*range(40), *range(100, 180))]
