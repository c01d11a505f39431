"""`verify --privacy` on datasets in which something was left on purpose."""

import numpy as np
import pytest

import playshard as package
from playshard.privacy.check import Watchlist, faults_in
from playshard.schemas.recording import Player
from tests.privacy import drawn
from tests.support import make_recording, playshard

NOBODY = Watchlist((), lambda text: False, (), people=True)


@pytest.fixture(scope="module")
def scenery():
    """A race, without its HUD and the lettering on its car."""
    return np.stack(drawn.race(16))[:, 80:300].copy()


def causes(frames, watch=NOBODY):
    return [cause for _, cause in faults_in(frames, [2, 8, 13], watch)]


def with_text(scenery, text):
    frames = scenery.copy()
    for pixels in frames:
        box = drawn.draw_text(pixels, text, (150, 190), 16)
    return frames, box


def test_scenery_and_a_counter_pass(scenery):
    assert causes(with_text(scenery, "100")[0]) == []


@pytest.mark.parametrize(
    ("text", "cause"), [("mira_k: see you at 8", "words"), ("76561198042", "long number")]
)
@pytest.mark.long
def test_text_fails_unless_a_profile_keeps_it(scenery, text, cause):
    frames, box = with_text(scenery, text)
    assert cause in causes(frames)[0]
    assert causes(frames, Watchlist((), lambda text: False, [box], people=True)) == []


@pytest.mark.long
def test_a_moving_tag_fails_and_the_lettering_on_a_car_does_not():
    frames = np.stack(drawn.race(16))[:, 110:380].copy()
    assert causes(frames) == []
    for frame, pixels in enumerate(frames):
        drawn.draw_text(pixels, "DarkFalcon77", (60 + 3 * frame, 20), 16)
    assert "DarkFalcon77" in causes(frames)[0]


def test_a_given_name_fails_even_in_a_kept_box_of_an_engine(scenery):
    frames, box = with_text(scenery, "1: berniw 9")
    assert (
        "player's name"
        in causes(frames, Watchlist(["Berniw 9"], lambda text: False, [box], False))[0]
    )


def test_a_webcam_fails(scenery):
    frames = np.pad(scenery, ((0, 0), (160, 100), (0, 0), (0, 0)))
    for frame, pixels in enumerate(frames):
        drawn.draw_webcam(pixels, frame)
    assert any("a face" in cause for cause in causes(frames))


def test_what_a_trusted_profile_left_fails_with_clip_and_frame(tmp_path):
    pictures = drawn.race(20)
    for pixels in pictures:
        drawn.draw_text(pixels, "mira_k: see you at 8", (150, 300), 14)
    package.extract_actions(drawn.save(tmp_path, pictures), tmp_path / "r", hud="torcs")
    package.build(tmp_path / "r", tmp_path / "set", redact="profile", workers=0)
    said = playshard("verify", tmp_path / "set", "--privacy", status=1).stderr
    assert "_00000000, p1 frame" in said and "mira" in said


def test_it_says_how_much_it_read_and_gives_no_pass_under_another_key(tmp_path, monkeypatch):
    make_recording(tmp_path / "r", count=20, people=False)
    package.build(tmp_path / "r", tmp_path / "set", workers=0)
    assert "3 of 20 pictures" in playshard("verify", tmp_path / "set", "--privacy").stderr
    monkeypatch.setenv("PLAYSHARD_KEY", "somebody else's")
    (fault,) = package.verify(tmp_path / "set", privacy=True, workers=0).failures
    assert "another pseudonym key" in str(fault)


def test_a_map_named_after_the_player_is_a_leak(tmp_path):
    players = [Player(name="ida berg")]
    make_recording(tmp_path / "r", count=20, map="Run by Ida Berg", players=players, people=False)
    package.build(tmp_path / "r", tmp_path / "set", workers=0)
    (fault,) = package.verify(tmp_path / "set", privacy=True, workers=0).failures
    assert "player's name" in str(fault)
