"""An overlay is found, and known to be there, by itself and not by the game's HUD."""

import cv2
import numpy as np
import pytest

from playshard.errors import PlayshardError
from playshard.extract.hud.locate import find_hud
from playshard.extract.hud.outline import Outline, learn_outline
from playshard.extract.hud.outline_search import search_outline
from playshard.extract.hud.profiles import load_profile, write_profile
from playshard.extract.hud.read import read_hud
from playshard.media.patches import cut
from playshard.media.reader import Video
from playshard.schemas.geometry import Box, Placement
from playshard.schemas.profile import Profile
from tests.support import write_video

FRAMES = np.arange(48)
PRESSED = np.array([FRAMES % 3 == 0, FRAMES % 5 < 2])
PROFILE = Profile(
    size=(200, 150),
    channels={
        name: {"gauge": "lamp", "box": [x, 60, 20, 20], "on": "#f0f000", "off": "#202020"}
        for name, x in (("a", 40), ("b", 70))
    },
)


def clip(path, game_hud=True, overlay=True, unlit=True, moves=(), count=None):
    """Dark scenery, which passes for unlit lamps, with a game's dial and two plain lamps."""
    blots = np.random.default_rng(0).integers(0, 70, (len(FRAMES), 6, 8, 1), np.uint8)
    frames = [cv2.resize(blot.repeat(3, axis=2), (200, 150)) for blot in blots]
    shows = np.broadcast_arrays(FRAMES, game_hud, overlay)[1:]
    for frame, pressed, has_dial, has_lamps in zip(frames, PRESSED.T, *shows, strict=True):
        if has_dial:
            frame[90:140, 110:170] = 20
            cv2.circle(frame, (140, 115), 15, (220, 220, 220), 3)
        for x, lit in zip((40, 70), pressed, strict=True):
            if has_lamps and (lit or unlit):
                frame[58:82, x - 2 : x + 22] = 110
                frame[60:80, x : x + 20] = (240, 240, 0) if lit else 32
    for frame, move in zip(frames, moves, strict=False):
        frame[:] = cv2.warpAffine(frame, np.array(move, float), (200, 150))
    return Video(write_video(path, frames[:count]))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The profile, completed from a video in which the game's HUD is always there."""
    folder = tmp_path_factory.mktemp("outline")
    write_profile(folder / "p.toml", find_hud(clip(folder / "v.mp4"), PROFILE).profile, "")
    return load_profile(folder / "p.toml")


def values(readings):
    return np.array([series.value for series in readings.log.values()])


def test_it_is_read_without_the_games_hud_and_unknown_without_itself(saved, tmp_path):
    assert any(mark.box.x > 95 for mark in saved.marks)
    video = clip(tmp_path / "v.mp4", game_hud=FRAMES >= 20, overlay=FRAMES < 35)
    expected = np.where(FRAMES < 35, PRESSED, np.nan)
    np.testing.assert_array_equal(values(read_hud(video, saved)), expected)


def test_it_is_found_at_another_place_and_size_over_another_game(saved, tmp_path):
    video = clip(tmp_path / "v.mp4", game_hud=False, moves=[[[1.3, 0, 21], [0, 1.3, -40]]] * 48)
    readings = read_hud(video, saved)
    np.testing.assert_array_equal(values(readings), PRESSED)
    assert readings.hud.placement.scale_x == pytest.approx(1.3, abs=0.03)


def test_the_games_hud_alone_is_not_taken_for_it(saved, tmp_path):
    with pytest.raises(PlayshardError, match="is not in it"):
        find_hud(clip(tmp_path / "v.mp4", overlay=False, count=1), saved)


def test_lamps_that_vanish_when_off_have_no_outline_and_lose_marks_that_come_and_go(tmp_path):
    readings = read_hud(clip(tmp_path / "v.mp4", game_hud=FRAMES < 41, unlit=False), PROFILE)
    assert readings.hud.profile.outline == readings.hud.profile.marks == ()
    np.testing.assert_array_equal(values(readings), PRESSED)


def test_it_is_placed_where_it_stays_and_not_on_a_likeness_in_one_frame(saved, tmp_path):
    moves = [[[1, 0, 70], [0, 1, 50]]] + [[[1, 0, -20], [0, 1, -30]]] * 47
    placement = find_hud(clip(tmp_path / "v.mp4", game_hud=False, moves=moves), saved).placement
    assert (placement.x, placement.y) == pytest.approx((-20, -30), abs=1.5)


def test_grey_lamps_on_a_wall_of_their_own_brightness_are_unknown_while_they_are_gone(tmp_path):
    def on_a_wall(path, overlay):
        frames = np.full((len(FRAMES), 150, 200, 3), (60, 23, 12), np.uint8)
        for frame, pressed in zip(frames[overlay], PRESSED.T, strict=False):
            for x, lit in zip((40, 70), pressed, strict=True):
                frame[60:80, x : x + 20] = (240, 240, 0) if lit else 32
        return Video(write_video(path, frames))

    profile = find_hud(on_a_wall(tmp_path / "a.mp4", slice(None)), PROFILE).profile
    readings = read_hud(on_a_wall(tmp_path / "b.mp4", slice(35)), profile)
    np.testing.assert_array_equal(values(readings), np.where(FRAMES < 35, PRESSED, np.nan))


@pytest.mark.parametrize("is_closed", [True, False])
def test_an_outline_that_fits_at_many_sizes_is_given_no_place(tmp_path, is_closed):
    """A square has one size, and its corner alone has any."""
    frame, box = np.full((150, 200, 3), 30, np.uint8), Box(50, 40, 60, 60)
    frame[50 : 90 if is_closed else None, 60 : 100 if is_closed else None] = 200
    _, picture = next(iter(Video(write_video(tmp_path / "v.mp4", [frame])).frames()))
    patches = {box: cut(picture, box, Placement())[:, None]}
    outline = Outline(learn_outline(patches, [box], [], [np.array([True])]))
    assert (search_outline(picture, outline, [1]) is not None) == is_closed
