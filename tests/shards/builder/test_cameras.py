"""Poses and intrinsics, judged by where a spot of the world shows in the dataset's frames."""

import numpy as np
import pytest
import webdataset

import playshard
from playshard.errors import UsageError
from playshard.schemas.camera import NEEDED
from playshard.shards.cameras import clip_cameras
from playshard.shards.dataset import Dataset
from tests.support import build_unpainted, make_recording, number_of, numbered

SPOT = np.array([12.0, 3.0, 2.5])


def write(root, frames, values, **options):
    """`values` has for each name one number, or one for each frame."""
    with playshard.RecordingWriter(
        root, {}, state=list(values), lossless=True, **{"people": False, **options}
    ) as writer:
        for frame in frames:
            writer.add_frame(frame)
        for name, own in values.items():
            for index, value in enumerate(np.atleast_1d(own)):
                writer.add_event(index / 30, name, value)
    return writer.path


def standing(**values):
    return dict.fromkeys(NEEDED, 0) | {f"camera_{name}": one for name, one in values.items()}


def loaded(recordings, dataset, **settings):
    build_unpainted(recordings, dataset, codec="npy", shortest_clip=1, **settings)
    (clip,) = playshard.load(dataset, camera=True)
    return clip


def drawn(x, yaw, pitch, roll, fx=70, fy=84, cx=64, cy=44):
    """Draw the spot by undoing each turn in the documented sense, one after the other."""

    def turned(a, b, degrees):
        moved = (a + 1j * b) * np.exp(-1j * np.radians(degrees))
        return moved.real, moved.imag

    ahead, left, up = SPOT - [x, 1, 2]
    ahead, left = turned(ahead, left, yaw)
    ahead, up = turned(ahead, up, pitch)
    left, up = turned(left, up, roll)  # As the right side dips, the left rises.
    rows, columns = np.mgrid[:96, :128] + 0.5
    squares = (columns - cx + fx * left / ahead) ** 2 + (rows - cy + fy * up / ahead) ** 2
    return np.repeat((255 * np.exp(-squares / 12)).astype(np.uint8)[..., None], 3, 2)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"size": "64x64"},
        {"size": "64x64", "fit": "crop"},
        {"size": "96x40", "fit": "pad"},
        {"size": "90x120", "fit": "pad", "crop": "9,5,110,80", "fps": 10},
    ],
)
def test_a_spot_shows_where_its_pose_and_intrinsics_put_it(tmp_path, settings):
    dice = np.random.default_rng(1)
    x, yaw, pitch, roll = dice.uniform([0, -5, -10, -60], [3, 25, 10, 60], (9, 4)).T
    values = standing(x=x, y=1, z=2, yaw=yaw % 360, pitch=pitch, roll=roll, fx=70, fy=84, cy=44)
    recording = write(tmp_path / "in", map(drawn, x, yaw, pitch, roll), values)
    clip = loaded(recording, tmp_path / "set", **settings)
    for frame, pose, (fx, fy, cx, cy) in zip(
        *(clip[name][:, 0] for name in ("frames", "poses", "intrinsics")), strict=True
    ):
        right, down, ahead, _ = np.linalg.inv(pose) @ [*SPOT, 1]
        weights = frame[..., 1] / frame[..., 1].sum()
        row, column = ((np.indices(weights.shape) + 0.5) * weights).sum(axis=(1, 2))
        assert [column, row] == pytest.approx(
            [cx + fx * right / ahead, cy + fy * down / ahead], abs=0.15
        )


@pytest.mark.parametrize("fps", [7, 30, 50])
def test_each_step_has_the_angle_of_its_own_frame_across_a_full_turn(tmp_path, fps):
    yaws = (330 + 7 * np.arange(60)) % 360
    recording = write(tmp_path / "in", map(numbered, range(60)), standing(yaw=yaws))
    clip = loaded(recording, tmp_path / "set", fps=fps)
    shown = np.radians(yaws[[number_of(frame) for frame in clip["frames"][:, 0]]])
    forward = np.column_stack([np.cos(shown), np.sin(shown), 0 * shown])
    assert clip["poses"][:, 0, :3, 2] == pytest.approx(forward, abs=1e-6)
    assert np.isnan(clip["intrinsics"]).all() and "state" not in clip


@pytest.mark.parametrize(
    ("lens", "expected"),
    [
        ({"fov_x": 90}, [32, 32, 32, 24]),
        ({"fov_y": 90}, [24, 24, 32, 24]),
        ({"fov_x": 90, "fov_y": 90, "cx": 30}, [32, 24, 30, 24]),
        ({"fov_x": 0}, [np.nan] * 4),
    ],
)
def test_a_field_of_view_gives_the_focal_lengths(tmp_path, lens, expected):
    clip = loaded(write(tmp_path / "in", [numbered(0)], standing(**lens)), tmp_path / "set")
    assert clip["intrinsics"][0, 0] == pytest.approx(expected, nan_ok=True)


def test_a_field_of_view_is_that_of_the_game_between_black_bars(tmp_path):
    scenery = np.random.default_rng(0).integers(60, 256, (24, 72, 3), np.uint8)
    frames = [
        np.pad(scenery[:, n : n + 32].repeat(4, 0).repeat(4, 1), [(0, 0), (32, 32), (0, 0)])
        for n in range(40)
    ]
    recording = write(tmp_path / "in", frames, standing(fov_x=90), people=True)
    clip = loaded(recording, tmp_path / "set", crop="off", filters={"footage": "none"})
    assert clip["intrinsics"][0, 0] == pytest.approx([64, 64, 96, 48])


def test_what_is_unknown_is_nan_and_every_reader_takes_the_dataset(tmp_path):
    values = standing(x=[1, 2, np.nan, 4], fov_x=90) | {"health": 5}
    write(tmp_path / "in", map(numbered, range(4)), values)
    write(tmp_path / "in", map(numbered, range(9, 13)), {"health": 7})
    dataset = tmp_path / "set"
    build_unpainted(tmp_path / "in", dataset, clip_frames=2)
    data = playshard.load(dataset, window=4, camera=True)
    with_camera, without = sorted(data, key=lambda sample: sample["state"].max())
    assert data.state_names == ["health"] and with_camera["poses"].dtype == np.float32
    assert with_camera["poses"][:, 0, 0, 3] == pytest.approx([1, 2, np.nan, 4], nan_ok=True)
    assert all(np.isnan(one).all() for one in (with_camera["poses"][2], without["poses"]))
    assert "poses" not in playshard.load(dataset)[0]

    opened = Dataset.open(dataset)
    cameras = [clip_cameras(opened.clip(row)) for row in opened.table("index.parquet").to_pylist()]
    assert [one is None for one in cameras].count(True) == 2
    assert not playshard.verify(dataset, workers=0).failures
    stock = webdataset.WebDataset(list(map(str, dataset.glob("*.tar"))), shardshuffle=False)
    assert {sample["poses.npy"].shape for sample in stock.decode()} == {(2, 1, 4, 4)}
    with pytest.raises(UsageError, match="a sample or the index has that"):
        playshard.annotate(dataset, lambda sample: 1, name="poses", workers=0)


def test_a_dataset_grows_without_cameras_until_it_is_built_anew(tmp_path, caplog):
    write(tmp_path / "in", map(numbered, range(20)), {})
    build_unpainted(tmp_path / "in", tmp_path / "set")
    write(tmp_path / "in", map(numbered, range(30, 50)), standing())
    grown = build_unpainted(tmp_path / "in", tmp_path / "set").manifest
    assert (grown.totals.clips, grown.camera) == (2, False) and "--change" in caplog.text
    assert build_unpainted(tmp_path / "in", tmp_path / "set", change=True).manifest.camera


def test_a_dataset_without_cameras_says_what_gives_them_and_mixes_with_one_that_has(tmp_path):
    make_recording(tmp_path / "plain", count=20, people=False, state=["camera_x"])
    build_unpainted(tmp_path / "plain", tmp_path / "a")
    with pytest.raises(UsageError, match=r"no camera poses.*camera_yaw"):
        playshard.load(tmp_path / "a", camera=True)
    write(tmp_path / "in", map(numbered, range(20)), standing())
    build_unpainted(tmp_path / "in", tmp_path / "b")
    both = playshard.load([tmp_path / "a", tmp_path / "b"], camera=True)
    assert both.state_names == ["camera_x"]
    assert {s["dataset"]: np.isnan(s["poses"]).any() for s in both} == {0: True, 1: False}
