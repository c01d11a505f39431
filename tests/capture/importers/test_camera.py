"""Cameras from VPT's logs and from tables."""

import json

import numpy as np
import pytest

import playshard
from tests.support import number_of, numbered, write_video

EAST, NORTH, UP = np.eye(3)


def cameras(built):
    """Each frame's pose and intrinsics, by the number that it shows."""
    clips = playshard.load(built.dataset, camera=True)
    return {
        number_of(frame[0]): (pose[0], intrinsics[0])
        for clip in clips
        for frame, pose, intrinsics in zip(
            clip["frames"], clip["poses"], clip["intrinsics"], strict=True
        )
    }


def test_vpts_pose_is_the_camera_of_its_lines_frame(imported, labelled, tmp_path):
    # Minecraft looks south at yaw 0, west at 90 and east at -90, and straight down at pitch 90.
    looks = [(0, 0, -NORTH), (90, 0, -EAST), (-450, 0, EAST), (180, 90, -UP), (180, 0, NORTH)] * 2
    lines = [
        {
            "mouse": {"dx": 0, "dy": 0, "buttons": [], "newButtons": []},
            "keyboard": {"keys": []},
            **{"isGuiOpen": False, "hotbar": 0, "xpos": 800 + n, "ypos": 63, "zpos": 25},
            **{"yaw": yaw, "pitch": pitch},
        }
        for n, (yaw, pitch, _) in enumerate(looks)
    ]
    video = write_video(tmp_path / "v.mp4", map(numbered, range(len(lines) + 1)), fps=20)
    video.with_suffix(".jsonl").write_text("\n".join(map(json.dumps, lines)))
    built = labelled(imported(video))
    assert playshard.load(built.dataset).state_names == ["gui_open"]
    found = cameras(built)
    for n, (*_, forward) in enumerate(looks):
        pose, (fx, fy, cx, cy) = found[n]
        assert pose[:3, 2] == pytest.approx(forward, abs=1e-6)
        assert pose[:3, 3] == pytest.approx([800 + n, -25, 64.62])
        assert (fx, cx, cy) == (fy, 32, 24) and np.degrees(np.arctan(24 / fy)) == pytest.approx(35)


def table(video, header, row):
    path = video("play.mp4", 30)
    rows = (f"{n / 120},{n % 7 / 10},{row(n)}\n" for n in range(120))
    path.with_suffix(".csv").write_text(f"time,steer,{header}\n{''.join(rows)}")
    return path


@pytest.mark.parametrize(
    ("yaw", "options"),
    [
        ("camera_yaw", {}),
        ("heading", {"rename": {"heading": "camera_yaw"}, "channels": ("steer",)}),
    ],
)
def test_a_tables_camera_columns_are_known_by_name(imported, labelled, video, yaw, options):
    header = f"camera_x,camera_y,camera_z,{yaw},camera_fov_x"
    path = table(video, header, lambda n: f"{n},2,3,{(300 + 2.5 * n) % 360},90")
    (folder,) = imported(path, **options)
    assert [channel.name for channel in folder.recording.channels] == ["steer"]
    found = cameras(labelled([folder], fps=10))
    assert list(found) == list(range(0, 30, 3))
    for frame, (pose, intrinsics) in found.items():
        angle = np.radians(300 + 10 * frame)
        assert pose[:3, 2] == pytest.approx([np.cos(angle), np.sin(angle), 0], abs=1e-6)
        assert [pose[0, 3], *intrinsics] == pytest.approx([4 * frame, 32, 32, 32, 24])


def test_a_column_that_turns_the_camera_stays_an_action(imported, video):
    (folder,) = imported(table(video, "camera_yaw", lambda n: n % 3 / 4))
    assert [channel.name for channel in folder.recording.channels] == ["steer", "camera_yaw"]
