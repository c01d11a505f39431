"""ViZDoom's stored cameras, judged by warping one of its frames onto another."""

import logging
import shutil

import cv2
import numpy as np
import pytest

import playshard
from tests.support import ROOT, build_unpainted, need_module
from tests.support import playshard as command
from tests.test_docs import blocks

CONFIG = """
doom_scenario_path = {wad}
render_weapon = false
render_screen_flashes = false
episode_start_time = 10
available_buttons = {{ TURN_LEFT_RIGHT_DELTA LOOK_UP_DOWN_DELTA MOVE_FORWARD }}
{settings}
"""
# Look up, turn on the spot and look down, and then walk.
POLICY = """
def act(seen):
    return [[0, 9, 0], [12, 0, 0], [14, 0, 0], [-8, -22, 0], [0, 0, 1]][min(seen.step, 4)]
"""
BEFORE_TURN, AFTER_TURN, LOOKING_DOWN = 1, 3, 4


@pytest.fixture
def scenario(tmp_path):
    vizdoom = need_module("vizdoom")

    def write(wad, settings=""):
        config = tmp_path / "mine.cfg"
        shutil.copy(f"{vizdoom.scenarios_path}/{wad}", tmp_path)
        config.write_text(CONFIG.format(wad=wad, settings=settings))
        return f"vizdoom:{config}"

    return write


def play(source, root, **options):
    (root / "turning.py").write_text(POLICY)
    policy = f"{root / 'turning.py'}:act"
    playshard.generate(source, root / "in", frames=9, policy=policy, workers=0, **options)
    return root / "in"


def loaded(recordings, dataset, **settings):
    build_unpainted(recordings, dataset, codec="npy", **settings)
    (clip,) = playshard.load(dataset, camera=True)
    return clip


def mismatch(clip, first, second, error=1):
    """Return how far one frame, warped to another's camera, is from it: 1 is as far as unwarped."""

    def to_pixels(step):
        fx, fy, cx, cy = clip["intrinsics"][step, 0] * error
        lens = np.array([[fx, 0, cx - 0.5], [0, fy, cy - 0.5], [0, 0, 1]])
        return lens @ clip["poses"][step, 0, :3, :3].T

    one, other = cv2.blur(clip["frames"][first, 0], (3, 3)), clip["frames"][second, 0]
    other, (height, width) = cv2.blur(other, (3, 3)).astype(float), other.shape[:2]
    homography = to_pixels(second) @ np.linalg.inv(to_pixels(first))
    scene = np.zeros((height, width), np.uint8)
    scene[: height * 3 // 4] = 1  # A status bar stays where it is.
    warped, seen = (cv2.warpPerspective(x, homography, (width, height)) for x in (one, scene))
    both = (seen & scene) == 1
    return np.abs(warped - other)[both].mean() / np.abs(one - other)[both].mean()


@pytest.mark.parametrize(
    ("wad", "size", "settings"),
    [
        ("my_way_home.wad", "320x240", ""),
        ("deathmatch.wad", "400x225", "RenderHud = true"),
    ],
)
def test_a_frame_warps_onto_a_later_one_and_a_step_goes_along_z(
    tmp_path, scenario, wad, size, settings
):
    recordings = play(scenario(wad, settings), tmp_path, size=size)
    for name, fit in {"whole": {}, "crop": {"size": "128x160", "fit": "crop"}}.items():
        clip = loaded(recordings, tmp_path / name, **fit)
        for steps in ((BEFORE_TURN, AFTER_TURN), (AFTER_TURN, LOOKING_DOWN)):
            assert mismatch(clip, *steps) < 0.25
        # The warp is sharp enough to tell a focal length or a centre that is a little off.
        errors = ([0.9, 1, 1, 1], [1.1, 1, 1, 1], [1, 1, 1, 0.9], [1, 1, 1, 1.1])
        others = [mismatch(clip, BEFORE_TURN, AFTER_TURN, error) for error in errors]
        assert min(others) > 1.05 * mismatch(clip, BEFORE_TURN, AFTER_TURN)
        # No turn depends on fy, but how far the picture slid as the player looked down does.
        (_, fy, _, before), (*_, after) = clip["intrinsics"][[AFTER_TURN, LOOKING_DOWN], 0]
        assert before - after == pytest.approx(fy * np.tan(np.radians([9, 13])).sum(), rel=0.01)

    start, end = clip["poses"][[LOOKING_DOWN, -1], 0]
    right, down, ahead, _ = (np.linalg.inv(start) @ end)[:, 3]
    assert ahead > 5 and abs(right) < 0.01 * ahead and abs(down) < 0.1 * ahead


@pytest.mark.long
def test_the_pages_example_gives_poses(tmp_path, monkeypatch):
    need_module("vizdoom")
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs" / "cameras.md"
    for line in blocks(page, "sh")[0].splitlines():
        command(*line.split()[1:])
    exec(blocks(page, "python")[0], scope := {})
    assert scope["poses"].shape == (8, 1, 4, 4) and np.isfinite(scope["poses"]).all()
    assert scope["intrinsics"][0, 0] == pytest.approx([85.33, 102.4, 64, 64], abs=0.01)


def test_settings_that_have_no_effect_are_named(scenario, caplog):
    from playshard.capture.bots.sources import open_source

    asked = "depthBufferEnabled = True\nscreen_format = GRAY8\navailable_game_variables = { DEAD }"
    with caplog.at_level(logging.INFO):
        open_source(scenario("basic.wad", "# labels_buffer_enabled = true\nmode = PLAYER"), [], {})
        assert not caplog.records
        open_source(scenario("basic.wad", asked), [], {})
    (record,) = caplog.records
    assert record.levelno == logging.WARNING
    assert record.message.endswith("depth_buffer_enabled, screen_format, game variable DEAD.")
