import json
import shutil
from collections import Counter
from math import ceil

import av
import numpy as np
import pyarrow.parquet as pq
import pytest

import playshard
from playshard.errors import PlayshardError, UsageError
from playshard.schemas.recording import Player
from tests.shards.export.duels import FPS, PLAYS, actions_at, caption_at, decoded, health_at
from tests.shards.export.test_mira import members_of
from tests.shards.sets import CLIP, built
from tests.support import make_recording


def packets_of(video):
    with av.open(video) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


@pytest.mark.parametrize("frames", [None, 5, 13, 47])
def test_each_video_has_its_own_actions_state_and_caption(duels, tmp_path, frames):
    done = playshard.export(duels, tmp_path, to="clips", frames=frames, buttons="fire", workers=0)
    left = sum(count % (frames or 1) for count in PLAYS.values())
    assert (done.frames, done.too_short) == (sum(PLAYS.values()) - left, left)
    rows = pq.read_table(tmp_path / "clips.parquet").to_pylist()
    listed = json.loads((tmp_path / "videos2caption.json").read_text())
    stored = b"".join(data for tar in duels.glob("*.tar") for data in members_of(tar).values())
    assert len(rows) == len(list(tmp_path.glob("*.mp4")))
    seen = Counter()
    for row, entry in zip(rows, listed, strict=True):
        shown, times, _ = decoded(tmp_path / entry["path"])
        seen.update(shown)
        assert entry["path"] == f"{row['name']}.mp4" and row["view"] == f"p{shown[0] // 1000 + 1}"
        assert shown == list(range(shown[0], shown[0] + (frames or row["frames"])))
        assert np.allclose(times, np.arange(len(shown)) / FPS, atol=1e-4)
        assert row["start"] == pytest.approx(shown[0] % 100 / FPS, abs=1e-3)
        actions, state = (
            np.load(tmp_path / f"{row['name']}.{n}.npy") for n in ("actions", "state")
        )
        assert np.array_equal(actions, actions_at(shown))
        assert np.array_equal(state[:, 0], health_at(shown), equal_nan=True)
        assert np.array_equal(np.load(tmp_path / entry["action_path"]), actions[:, [1]])
        ((caption, _),) = Counter(caption_at(number % 1000) for number in shown).most_common(1)
        assert entry["cap"] == row["caption"] == caption
        assert ceil(entry["fps"] * entry["duration"]) == len(shown)
        assert entry["resolution"] == {"width": 64, "height": 48}
        is_copied = all(packet in stored for packet in packets_of(tmp_path / entry["path"]))
        assert is_copied == (shown[0] % CLIP == 0)
    assert set(seen.values()) == {1} and len(seen) == 2 * done.frames
    columns = json.loads((tmp_path / "columns.json").read_text())
    assert (columns["actions"], columns["keys"]) == (["jump", "fire", "steer"], ["fire"])


def test_poses_and_intrinsics_lie_beside_the_video_where_there_are_any(duels, tmp_path):
    camera = ["camera_x", "camera_y", "camera_z", "camera_yaw", "camera_fx", "camera_fy"]
    make_recording(tmp_path / "r", count=26, people=False, state=camera)
    dataset = built(tmp_path / "r", tmp_path / "set")
    playshard.export(dataset, tmp_path / "out", to="clips", frames=13)
    (whole,) = playshard.load(dataset, window=26, camera=True)
    shown, _, _ = decoded(tmp_path / "out" / "000001_p1.mp4")
    poses, intrinsics = (
        np.load(tmp_path / f"out/000001_p1.{n}.npy") for n in ("poses", "intrinsics")
    )
    assert np.rint(poses[:, 0, 3] * 1000).tolist() == shown == list(range(13, 26))
    assert np.array_equal(poses, whole["poses"][shown, 0])
    assert np.array_equal(intrinsics, whole["intrinsics"][shown, 0])
    playshard.export(duels, tmp_path / "without", to="clips")
    assert not any(tmp_path.glob("without/*.poses.npy"))


def test_players_who_share_a_screen_have_their_columns_side_by_side(tmp_path):
    make_recording(tmp_path / "r", count=3, people=False, players=[Player()] * 2)
    playshard.export(built(tmp_path / "r", tmp_path / "set"), tmp_path / "out", to="clips")
    columns = json.loads((tmp_path / "out" / "columns.json").read_text())
    assert columns["actions"] == ["p1_throttle", "p2_throttle"]
    assert np.load(tmp_path / "out" / "000000_p1.actions.npy").shape == (3, 2)


def test_fastvideo_counts_no_frame_too_many(tmp_path):
    make_recording(tmp_path / "r", count=7, fps=25, people=False)
    playshard.export(built(tmp_path / "r", tmp_path / "set"), tmp_path / "out", to="clips")
    (entry,) = json.loads((tmp_path / "out" / "videos2caption.json").read_text())
    assert ceil(7 / 25 * 25) == 8 and ceil(entry["duration"] * entry["fps"]) == 7
    assert entry["action_path"] == "000000_p1.actions.npy"


def test_a_length_that_no_play_has_is_explained(duels, tmp_path):
    with pytest.raises(PlayshardError, match=r"needs 77 frames of unbroken play.*Lower --frames"):
        playshard.export(duels, tmp_path, to="clips", frames=77)


def test_the_captions_are_chosen_and_a_clip_without_one_gets_its_game(duels, tmp_path):
    def title(sample):
        assert len(sample["frames"]) != 8
        return "a title"

    dataset = shutil.copytree(duels, tmp_path / "set")
    playshard.annotate(dataset, name="caption", remove=True)
    for name, function in {"title": title, "mood": lambda _: "calm", "score": lambda _: 1}.items():
        playshard.annotate(dataset, function, name=name, workers=0)
    for caption, said in {None: "several annotations", "score": "holds number"}.items():
        with pytest.raises(UsageError, match=said):
            playshard.export(dataset, tmp_path / "out", to="clips", caption=caption)
    playshard.export(dataset, tmp_path / "out", to="clips", caption="title")
    for row in pq.read_table(tmp_path / "out" / "clips.parquet").to_pylist():
        assert row["caption"] == ("Play Duel." if row["frames"] == 8 else "a title")
