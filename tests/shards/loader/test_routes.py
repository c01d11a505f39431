"""The routes to other trainers, run from the docs and read back without playshard."""

import io
import json
import shlex
from pathlib import Path

import av
import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from playshard.recordings.folder import RecordingFolder
from playshard.schemas.channels import GAMEPAD, Channel, Kind
from playshard.schemas.tables import Series
from tests.racing import true_actions, video
from tests.shards.loader.stage import store_play
from tests.shards.sets import built, documented
from tests.support import beat, ffmpeg, need_module, number_of, numbered, playshard


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def follow(heading, **more):
    """Run a route's commands, each with `more` options, or not at all where that is None."""
    more = {"build": "--redact off --workers 1", **more}
    for line in documented("export.md", heading).splitlines():
        _, command, *words = shlex.split(line)
        if (extra := more.get(command, "")) is not None:
            paths = (sorted(Path().glob(word)) if "*" in word else [word] for word in words)
            playshard(command, *(path for found in paths for path in found), *extra.split())


def pictures(path, size):
    with av.open(path) as container:
        frames = (frame.to_ndarray(format="rgb24") for frame in container.decode(video=0))
        return np.array([cv2.resize(f, size, interpolation=cv2.INTER_AREA) for f in frames], int)


@pytest.mark.long
def test_a_duel_becomes_multiverses_files(footage):
    h5py = need_module("h5py")
    clips, lead = ["aalborg_duel_p1", "aalborg_duel_p2"], 37
    for clip in clips:
        ffmpeg("-i", video(clip), "-t", 16, "-c", "copy", f"{clip[-2:]}.mp4")
    follow("Multiverse")
    x, y = [], []
    for path in sorted(Path("multiverse").glob("*.hdf5"), key=lambda p: int(p.stem.split("_")[-1])):
        with h5py.File(path) as file:
            x += [file[f"frame_{i}_x"][:] for i in range(len(file) // 2)]
            y += [file[f"frame_{i}_y"][:] for i in range(len(file) // 2)]
    x, y = np.array(x), np.array(y)
    published = np.load(footage / "multiverse" / "multiverse_spawn1_act.npy")
    assert (x.shape[1:], x.dtype) == ((48, 64, 6), np.uint8)
    assert (y.shape[1:], y.dtype) == (published.shape[1:], published.dtype)
    assert len(x) > 250
    assert (y.reshape(-1, 6, 11).sum(-1) == 1).all()

    as_trained, bins = x[..., ::-1].astype(int), y.reshape(-1, 2, 3, 11).argmax(-1)
    moments = []
    for player, clip in enumerate(clips):
        true, view = (
            pictures(f"p{player + 1}.mp4", (64, 48)),
            as_trained[..., 3 * player :][..., :3],
        )
        a, b = (array.reshape(len(array), -1).astype(float) for array in (view, true))
        shown = ((b**2).sum(1) - 2 * a @ b.T).argmin(1)
        moments.append(shown)
        right, swapped = (np.abs(v - true[shown]).mean() for v in (view, view[..., ::-1]))
        assert right < 3 and right < swapped / 2
        shares = (true_actions(clip) + np.array([0, 0, 1])) / [1, 1, 2]
        wanted = np.minimum((shares * 11).astype(int), 10)
        early, on_time, late = (
            np.abs(wanted[shown + n] - bins[:, player]).mean() for n in range(3)
        )
        assert on_time < 0.1
        assert on_time < 0.7 * min(early, late)
    assert np.median(moments[0] - moments[1]) == lead


@pytest.mark.long
def test_doom_becomes_gamengens_files_in_both_conventions():
    need_module("vizdoom")
    follow("GameNGen", generate="--episodes 1 --episode-frames 150 --workers 1")
    playshard("export", "doom", "--to", "gamengen", "--action", "after", "-o", "after")
    folder = RecordingFolder.open(next(Path("recordings").glob("free*")))
    state = {name: series.at(folder.frames(0).time) for name, series in folder.log(0).items()}
    true = pictures(folder.video(0), (320, 240))
    # What the engine did from each frame to the next.
    turned = np.sign(((np.diff(state["angle"]) + 180) % 360 - 180).round(1))

    for name, first_frame in (("gamengen", 1), ("after", 0)):
        file = pq.ParquetFile(f"{name}/episode_0.parquet")
        rows, count = file.read().to_pydict(), file.metadata.num_rows
        assert list(rows) == ["episode_id", "frames", "actions", "health", "step_ids"]
        assert file.metadata.row_group(0).column(1).compression == "ZSTD"
        # No action comes before the first frame, and none after the final one.
        assert count == len(true) - 1 > 128
        assert (rows["episode_id"], rows["step_ids"]) == ([0] * count, list(range(count)))
        assert rows["health"] == state["health"][first_frame:][:count].tolist()
        for row in range(0, count, 9):
            picture = np.asarray(Image.open(io.BytesIO(rows["frames"][row])))
            misses = np.abs(true[max(row - 1, 0) : row + 3] - picture).mean((1, 2, 3))
            miss = np.abs(true[row + first_frame] - picture).mean()
            assert miss < min(6, misses.min() + 0.1)
            assert miss < np.abs(true[row + first_frame] - picture[..., ::-1]).mean()

        buttons = file.schema_arrow.metadata[b"buttons"].decode().split(",")
        held = [
            one["buttons"]
            for one in json.loads(Path(name, "action_ids.json").read_text())["actions"]
        ]
        assert set(rows["actions"]) == set(range(len(held)))
        down = {b: np.array([b in held[n] for n in rows["actions"]], int) for b in buttons}
        assert all(np.array_equal(down[b], state[b][:count]) for b in buttons)
        # Row n holds the action between frames n and n + 1, whichever of the two it shows.
        turning = ((down["turn_left"] - down["turn_right"]) * (1 - down["strafe"]))[: len(turned)]
        assert np.mean(turning == turned) > 0.97 > np.mean(turning[1:] == turned[:-1])


@pytest.mark.parametrize(
    ("heading", "made"),
    [
        ("LeRobot", "lerobot/meta/info.json"),
        ("MIRA", "mira/train/index.json"),
        ("Clips", "clips/000000_p1.mp4"),
    ],
)
def test_any_dataset_becomes_the_files_of_todays_trainers(heading, made):
    channels = [Channel(name=f"key_{key}", kind="button") for key in ("w", "s", "space")]
    log = {channel.name: Series.of(beat(77), np.arange(77) % 2) for channel in channels}
    store_play(Path("r"), "play", [map(numbered, range(77))], 77, [log], channels=channels)
    built(Path("r"), Path("dataset"), clip_frames=128)
    follow(heading)
    assert Path(made).is_file()


def test_a_gamepad_recording_of_one_map_becomes_whams_files():
    count, random = 150, np.random.default_rng(0)
    held = {
        channel.name: random.uniform(-1, 1, count // 3).round(3) + 0.0004
        if channel.kind is Kind.AXIS
        else random.integers(0, 2, count // 3).astype(float)
        for channel in GAMEPAD
    }
    held["left_x"][:3] = -1, 0, 1
    log = {name: Series.of(beat(count)[::3], values.clip(-1, 1)) for name, values in held.items()}
    for name, first in (("skygarden", 0), ("harbour", 1000)):
        frames = [numbered(first + i, (320, 180)) for i in range(count)]
        for frame in frames:
            frame[:30] = 200, 40, 40
        fields = {"channels": GAMEPAD, "map": name, "source": "record"}
        store_play(Path("recordings"), name, [frames], count, [log], **fields)
    follow("WHAM", record=None)

    (path,) = Path("wham").glob("*.npz")
    with np.load(path) as file:
        images, actions = file["images"], file["actions"]
    assert (images.shape, images.dtype) == ((50, 3, 180, 300), np.uint8)
    assert (actions.shape, actions.dtype) == ((50, 16), np.float32)
    assert [number_of(image.transpose(1, 2, 0)) for image in images] == list(range(0, count, 3))
    assert np.abs(images[:, :, 10, 150].astype(int) - (200, 40, 40)).max() < 8
    buttons = ["a", "b", "x", "y", "left_bumper", "right_bumper", "left_trigger", "right_trigger"]
    buttons += ["dpad_up", "dpad_down", "dpad_left", "dpad_right"]
    edges = [-1.05, -0.95, -0.75, -0.5, -0.25, -0.05, 0.05, 0.25, 0.5, 0.75, 0.95, 1.05]
    sticks = [np.digitize(held[n], edges) - 1 for n in ("left_x", "left_y", "right_x", "right_y")]
    assert np.array_equal(actions.T, [*(held[name] for name in buttons), *sticks])
    assert actions[:3, 12].tolist() == [0, 5, 10]

    order = ",".join(["start", "0", *buttons[2:]])
    playshard("export", "pads", "--to", "wham", "--buttons", order, "-o", "ordered")
    with np.load(Path("ordered") / path.name) as file:
        assert np.array_equal(file["actions"].T[:2], [held["start"], np.zeros(50)])
