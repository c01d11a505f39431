import json
import random
import shutil
import subprocess
import time

import numpy as np
import psutil
import pytest

import playshard as package
from playshard.errors import UsageError
from playshard.schemas.channels import Channel
from playshard.schemas.recording import Player, View
from playshard.shards.builder import render as building
from playshard.shards.builder.workspace import workspace
from playshard.shards.verify import verify
from tests.support import (
    PLAYSHARD,
    UNPAINTED,
    all_end,
    build_unpainted,
    files_of,
    kill,
    killed_before,
    make_recording,
    number_of,
    playshard,
    small_disk,
)


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    root = tmp_path_factory.mktemp("stock")
    make_recording(root, "one", 300, map="Aalborg", players=[Player(name="Zoë Secret")])
    make_recording(root, "two", 140, map="dirt")
    return root


@pytest.fixture(scope="module")
def analysed(stock, tmp_path_factory):
    root = shutil.copytree(stock, tmp_path_factory.mktemp("analysed") / "recordings")
    build_unpainted(root, root.parent / "set")
    return root


@pytest.fixture
def recordings(analysed, tmp_path):
    """They have been built before, which saves each test the first pass."""
    return shutil.copytree(analysed, tmp_path / "recordings")


@pytest.fixture
def unbuilt(stock, tmp_path):
    return shutil.copytree(stock, tmp_path / "recordings")


@pytest.fixture
def dataset(tmp_path):
    return tmp_path / "dataset"


@pytest.mark.parametrize("codec", ["h264", "lossless", "npy"])
def test_each_frame_has_its_own_action(recordings, dataset, codec):
    built = build_unpainted(recordings, dataset, codec=codec, size="32x24")
    assert (built.manifest.totals.frames, built.left_out) == (440, {})
    for sample in package.load(dataset):
        assert sample["frames"].shape[1:] == (1, 24, 32, 3)
        numbers = [number_of(frame) for frame in sample["frames"][:, 0]]
        np.testing.assert_allclose(sample["actions"][:, 0, 0] * 1000, numbers, atol=1e-3)
    assert verify(dataset) == []


def test_the_filters_leave_each_frame_of_a_person_its_own_action_at_any_rate(tmp_path):
    make_recording(tmp_path / "r", count=120)
    for fps, mean_of_step in ((30, 0), (10, 1), (5, 2.5)):
        built = build_unpainted(tmp_path / "r", tmp_path / str(fps), fps=fps)
        assert built.kept == 4 * fps
        (sample,) = package.load(tmp_path / str(fps))
        numbers = np.array([number_of(frame) for frame in sample["frames"][:, 0]])
        np.testing.assert_allclose(
            sample["actions"][:, 0, 0] * 1000, numbers + mean_of_step, atol=1e-3
        )


def test_a_delay_moves_actions_to_later_frames(tmp_path, dataset):
    make_recording(tmp_path / "r", count=60, players=[Player(delay=100_000_000)])
    assert build_unpainted(tmp_path / "r", dataset).left_out == {"unknown actions": 3}
    (sample,) = package.load(dataset)
    assert number_of(sample["frames"][0, 0]) == 3
    np.testing.assert_allclose(sample["actions"][:, 0, 0] * 1000, range(57), atol=1e-3)


@pytest.mark.parametrize("fps", [7, 10, 30, 60])
def test_kept_and_left_out_add_up_to_the_input(recordings, dataset, fps):
    manifest = build_unpainted(recordings, dataset, fps=fps, maps=["AALBORG"]).manifest
    assert manifest.left_out["other map"] == 140
    assert manifest.totals.source_frames == 440
    assert (
        manifest.totals.frames + sum(manifest.left_out.values()) == 440 + manifest.totals.repeated
    )


def test_several_views_give_joint_actions_and_state(tmp_path, dataset):
    views = [View(video=f"p{n}.mp4", width=65, height=47, frames=40, fps=30) for n in (1, 2)]
    fields = {"views": views, "players": [Player(), Player()], "state": ["speed"]}
    make_recording(tmp_path / "r", count=40, size=(65, 47), **fields)
    build_unpainted(tmp_path / "r", dataset)
    (sample,) = package.load(dataset)
    assert sample["frames"].shape == (40, 2, 47, 65, 3)
    assert sample["actions"].shape == sample["state"].shape == (40, 2, 1)


@pytest.mark.parametrize(
    ("other", "option"),
    [
        ({"fps": 60}, "--fps"),
        ({"size": (32, 32)}, "--size"),
        ({"channels": [Channel(name="jump", kind="trigger")]}, "--channels"),
    ],
)
def test_recordings_that_differ_name_the_option_that_settles_it(recordings, dataset, other, option):
    make_recording(recordings, "three", 20, **other)
    assert option in playshard("build", recordings, "-o", dataset, *UNPAINTED, status=2).stderr
    assert not dataset.exists()


def test_an_unknown_map_lists_those_there_are(recordings, dataset):
    done = playshard("build", recordings, "-o", dataset, "--map", "moon", *UNPAINTED, status=2)
    assert "Aalborg, dirt" in done.stderr


def test_an_empty_dataset_is_a_failure(tmp_path, dataset):
    make_recording(tmp_path / "r", count=5)
    assert (
        "too short"
        in playshard("build", tmp_path / "r", "-o", dataset, *UNPAINTED, status=1).stderr
    )
    assert not dataset.exists()


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json", "README.md"])
def test_a_folder_that_holds_something_else_is_left_alone(recordings, dataset, name):
    dataset.mkdir()
    (dataset / name).write_text("{}")
    with pytest.raises(UsageError, match="empty folder"):
        build_unpainted(recordings, dataset)
    assert files_of(dataset) == {name: b"{}"}


@pytest.mark.parametrize("damaged", ["p1.mp4", "p1.log.parquet", "recording.json"])
def test_a_damaged_recording_does_not_cost_the_others(unbuilt, dataset, damaged):
    file = next(unbuilt.glob("two-*")) / damaged
    file.write_bytes(file.read_bytes()[:100])
    assert str(file) in playshard("build", unbuilt, "-o", dataset, *UNPAINTED, status=1).stderr
    assert {sample["json"]["map"] for sample in package.load(dataset)} == {"Aalborg"}


@pytest.mark.parametrize("name", ["p1.mp4", "p1.frames.parquet"])
def test_a_file_that_the_system_will_not_open_costs_only_its_recording(unbuilt, dataset, name):
    file = next(unbuilt.glob("two-*")) / name
    file.unlink()
    file.symlink_to(file)  # Permissions would not stop root, and a loop of links does.
    built = build_unpainted(unbuilt, dataset)
    assert built.kept == 300
    assert [str(file.parent) in failure.subject for failure in built.failures] == [True]


def test_pseudonyms_depend_on_the_key_and_hide_names(recordings, tmp_path, monkeypatch):
    names = []
    for key in ("a", "b"):
        monkeypatch.setenv("PLAYSHARD_KEY", key)
        build_unpainted(recordings, tmp_path / key, maps=["aalborg"])
        names.append(next(iter(package.load(tmp_path / key)))["json"]["players"])
        assert not any(b"Secret" in data for data in files_of(tmp_path / key).values())
    assert names[0] != names[1]


def test_building_again_adds_only_what_is_new_and_keeps_an_edited_card(unbuilt, dataset):
    build_unpainted(unbuilt, dataset)
    before = files_of(dataset)
    build_unpainted(unbuilt, dataset)
    assert files_of(dataset) == before
    (dataset / "README.md").write_text("mine")
    make_recording(unbuilt, "three", 50)
    manifest = build_unpainted(unbuilt, dataset).manifest
    assert [shard.frames for shard in manifest.shards] == [440, 50]
    assert files_of(dataset)["train-000000.tar"] == before["train-000000.tar"]
    assert (dataset / "README.md").read_text() == "mine"
    assert verify(dataset) == []


def test_a_corrected_recording_replaces_its_old_clips(recordings, dataset):
    build_unpainted(recordings, dataset)
    file = next(recordings.glob("two-*")) / "recording.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"map": "mud"}))
    build_unpainted(recordings, dataset)
    maps = sorted(sample["json"]["map"] for sample in package.load(dataset))
    assert maps == ["Aalborg"] * 3 + ["mud"] * 2
    assert verify(dataset) == []


def test_another_recipe_needs_replace(recordings, dataset):
    build_unpainted(recordings, dataset)
    with pytest.raises(UsageError, match=r"fps.*--replace"):
        build_unpainted(recordings, dataset, fps=10)
    assert build_unpainted(recordings, dataset, fps=10, replace=True).manifest.fps == 10
    assert verify(dataset) == []


def test_a_second_writer_is_turned_away(recordings, dataset):
    with workspace(dataset):
        done = playshard("build", recordings, "-o", dataset, *UNPAINTED, status=1)
    assert "another playshard command" in done.stderr


def test_a_full_disk_is_named_and_the_next_run_finishes(recordings, tmp_path):
    with small_disk(tmp_path / "disk", kilobytes=600) as disk:
        (disk / "filler").write_bytes(bytes(550_000))
        command = ("build", recordings, "-o", disk / "set", *UNPAINTED)
        assert "disk is full" in playshard(*command, status=1).stderr
        (disk / "filler").unlink()
        playshard(*command)
        assert verify(disk / "set") == []


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.long
def test_killed_builds_end_in_the_bytes_of_an_unbroken_one(unbuilt, tmp_path, workers):
    make_recording(unbuilt, "long", 2500)
    build_unpainted(unbuilt, tmp_path / "whole", shard_size="40kB")
    dataset, dice = tmp_path / "killed", random.Random(workers)
    command = ["build", unbuilt, "-o", dataset, "--shard-size", "40kB", "--workers", workers]
    command += UNPAINTED
    # Each kill comes a random moment after the build has reached some stage.
    for stage in (".playshard-work", ".playshard-work/*.json", "*0.tar"):
        process = subprocess.Popen([*PLAYSHARD, *map(str, command)], stderr=subprocess.DEVNULL)
        children = []
        while process.poll() is None and not any(dataset.glob(stage)):
            children = psutil.Process(process.pid).children() or children
            time.sleep(0.001)
        time.sleep(dice.uniform(0, 0.003))
        kill(process)
        assert all_end(children)
        assert not (dataset / "manifest.json").exists()
    for file in ("commit.json", "killed/index.parquet", "killed/manifest.json"):
        killed_before(file, *command)
    playshard(*command)
    assert files_of(dataset) == files_of(tmp_path / "whole")


def test_the_folders_names_and_order_change_nothing(recordings, tmp_path):
    build_unpainted(recordings, tmp_path / "a")
    moved = [
        shutil.move(old, tmp_path / new)
        for old, new in zip(sorted(recordings.iterdir()), "zy", strict=True)
    ]
    build_unpainted(sorted(moved), tmp_path / "b")
    assert files_of(tmp_path / "a") == files_of(tmp_path / "b")


@pytest.mark.long
def test_growing_encodes_only_the_newcomer_and_leaves_a_reader_alone(
    tmp_path, dataset, monkeypatch
):
    for number in range(100):
        make_recording(tmp_path / "r", f"r{number}", 16, size=(16, 16))
    shards = build_unpainted(tmp_path / "r", dataset, shard_size="100kB").manifest.shards
    assert all(90_000 < shard.size <= 100_000 for shard in shards[:-1])
    reader = iter(package.load(dataset, shuffle=True))
    keys = {next(reader)["key"]}

    new, encoded, encode = (
        make_recording(tmp_path / "r", "new", 16, size=(16, 16)),
        [],
        building.run_unit,
    )
    monkeypatch.setattr(
        building, "run_unit", lambda unit: encoded.append(unit.subject) or encode(unit)
    )
    assert build_unpainted(tmp_path / "r", dataset, shard_size="100kB").manifest.totals.clips == 101
    assert encoded == [new.path]
    assert len(keys | {sample["key"] for sample in reader}) == 100
