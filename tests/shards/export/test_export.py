import shutil
import subprocess
import time

import numpy as np
import pyarrow.parquet as pq
import pytest

from playshard import export
from playshard.errors import PlayshardError, UsageError
from playshard.folders import EXPORT_RECEIPT, EXPORT_WORK
from playshard.schemas.recording import Player, View
from playshard.shards.export.folder import export_folder
from playshard.shards.recipes import load_recipe
from tests.shards.sets import built
from tests.support import (
    PLAYSHARD,
    files_of,
    kill,
    make_recording,
    need_module,
    number_of,
    playshard,
)

MAPPED = {"to": "multiverse", "channels": {"brake": "throttle", "steer": 0}, "workers": 0}
COMMAND = ("--to", "multiverse", "--channel", "brake=throttle", "--channel", "steer=0")


@pytest.fixture(scope="module")
def duel(tmp_path_factory):
    need_module("h5py")
    root, count = tmp_path_factory.mktemp("duel"), 1001
    views = [View(video=f"p{n}.mp4", width=64, height=48, frames=count, fps=30) for n in (1, 2)]
    make_recording(root / "r", count=count, views=views, players=[Player()] * 2)
    return built(root / "r", root / "set", clip_frames=128, codec="lossless", shard_size=1)


@pytest.fixture(scope="module")
def exported(duel, tmp_path_factory):
    export(duel, folder := tmp_path_factory.mktemp("exported"), **MAPPED)
    return folder


def data_in(folder):
    return {name: data for name, data in files_of(folder).items() if EXPORT_WORK not in name}


def test_long_play_is_cut_into_files_without_losing_a_frame(exported):
    shown, bins = [], []
    for number in range(2):
        with need_module("h5py").File(exported / f"piece_{number}.hdf5") as file:
            assert len(file) == 2 * (500 + number)
            shown += [number_of(file[f"frame_{i}_x"][:]) for i in range(500 + number)]
            bins += [file[f"frame_{i}_y"][:].reshape(6, 11).argmax(1) for i in range(500 + number)]
    assert shown == list(range(1001))
    pedal = np.arange(1001) % 1000 * 11 // 1000
    assert np.array_equal(np.transpose(bins), [pedal, pedal, 0 * pedal + 5] * 2)


def test_a_killed_export_is_finished_by_the_next_with_the_same_bytes(duel, exported, tmp_path):
    command = [*PLAYSHARD, "export", duel, *COMMAND, "-o", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(tmp_path.glob(f"{EXPORT_WORK}/.piece_*")):
            time.sleep(0.002)
        kill(process)
    assert not (tmp_path / "piece_1.hdf5").exists() or not (tmp_path / "piece_0.hdf5").exists()
    assert data_in(tmp_path).items() <= data_in(exported).items()
    said = playshard("export", duel, *COMMAND, "-o", tmp_path, "--workers", 2).stderr
    assert "1,001 frames in 2 files" in said
    assert data_in(tmp_path) == data_in(exported)
    assert not any(tmp_path.rglob("*.partial"))
    written = (tmp_path / "piece_0.hdf5").stat().st_mtime_ns
    export(duel, tmp_path, **MAPPED)
    assert (tmp_path / "piece_0.hdf5").stat().st_mtime_ns == written


def test_nothing_else_is_overwritten_or_mixed_in(duel, exported, tmp_path):
    (tmp_path / "piece_0.hdf5").write_text("mine")
    with pytest.raises(UsageError, match="holds something else"):
        export(duel, tmp_path, **MAPPED)
    assert files_of(tmp_path) == {"piece_0.hdf5": b"mine"}
    with pytest.raises(UsageError, match="other options"):
        export(duel, exported, to="multiverse", channels="brake=0,steer=0")
    with (
        export_folder(exported, (exported / EXPORT_RECEIPT).read_bytes()),
        pytest.raises(PlayshardError, match="another playshard command"),
    ):
        export(duel, exported, **MAPPED)


def test_a_damaged_shard_costs_only_the_files_that_need_it(duel, tmp_path):
    dataset = shutil.copytree(duel, tmp_path / "set")
    index = pq.read_table(dataset / "index.parquet")
    (dataset / (shard := index["shard"][0].as_py())).write_bytes(b"")
    assert shard in playshard("export", dataset, *COMMAND, "-o", tmp_path / "out", status=1).stderr
    assert [path.name for path in (tmp_path / "out").glob("*.hdf5")] == ["piece_1.hdf5"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"to": "multiverse"}, r"brake, steer: .* --channel brake=NAME.* has: throttle"),
        ({"to": "multiverse", "channels": ("brake=0", "steer=throttle")}, "needs the kind axis"),
        ({"to": "multiverse", "channels": ("gas=throttle",)}, "It needs: throttle, brake, steer"),
        ({"to": "multiverse", "channels": ("brake",)}, "not a pair"),
        ({"to": "multiverse", "action": "after"}, "does not take it"),
        ({"to": "multiverse", "split": "val"}, "has: train"),
        ({"to": "wham"}, "Build it with --preset wham"),
    ],
)
def test_what_a_format_lacks_is_explained_before_anything_is_written(duel, tmp_path, options, said):
    with pytest.raises(UsageError, match=said):
        export(duel, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_multiverse_is_told_which_files_are_held_out(duel, exported, tmp_path):
    dataset = built(duel.with_name("r"), tmp_path / "set", clip_frames=128, split="0,1,0")
    export(dataset, tmp_path / "out", split="all", **MAPPED)
    assert (tmp_path / "out" / "test_split.txt").read_text() == "piece_0.hdf5\npiece_1.hdf5"
    assert (exported / "test_split.txt").read_text() == ""


def test_gamengen_drops_no_channel_and_invents_no_health_unasked(tmp_path):
    make_recording(tmp_path / "r", count=3)
    dataset = built(tmp_path / "r", tmp_path / "set", size="320x240", clip_frames=1)
    with pytest.raises(UsageError, match="Name those to keep with --buttons"):
        export(dataset, tmp_path / "out", to="gamengen")
    with pytest.raises(UsageError, match="health: the format needs a state value"):
        export(dataset, tmp_path / "out", to="gamengen", buttons="throttle")
    export(dataset, tmp_path / "out", to="gamengen", channels="health=0", buttons="throttle")
    table = pq.read_table(tmp_path / "out" / "episode_0.parquet")
    assert table["health"].to_pylist() == [0, 0]


def test_play_too_short_for_wham_is_counted(tmp_path):
    for name, count in (("long", 20), ("short", 19)):
        make_recording(tmp_path / "r", name, count, fps=10)
    dataset = built(tmp_path / "r", tmp_path / "set", size="300x180")
    sticks = tuple(f"{side}_{axis}=0" for side in ("left", "right") for axis in "xy")
    done = export(
        dataset, tmp_path / "out", to="wham", channels=sticks, buttons=["throttle", *"0" * 11]
    )
    assert (len(done.made), done.frames, done.too_short) == (1, 20, 19)


@pytest.mark.parametrize(
    ("name", "size", "fps", "context"),
    [
        ("wham", (300, 180), 10, range(10)),
        ("multiverse", (64, 48), 30, [0, 4, 8, 12, 16, 17, 18, 19, 20]),
        ("gamengen", (320, 240), 35 / 4, range(65)),
    ],
)
def test_presets_have_each_systems_size_rate_and_context(name, size, fps, context):
    recipe = load_recipe(name, None)
    assert (recipe.size, recipe.fps, recipe.context) == (size, fps, tuple(context))
