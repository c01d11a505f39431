"""`verify --privacy` on datasets in which something was left on purpose."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import playshard as package
from playshard.privacy.check import Watchlist, leaks_in
from playshard.privacy.redact import Spared
from playshard.schemas.recording import Player
from playshard.shards.builder import encode
from tests.privacy import drawn
from tests.support import make_recording, playshard

NOBODY = Watchlist((), lambda text: False, Spared(), people=True)


@pytest.fixture(scope="module")
def scenery():
    """A piece of a race, without its HUD and the lettering on its car."""
    return np.stack(drawn.race(16))[:, 120:220, 100:420].copy()


def causes(frames, watch=NOBODY):
    return [leak.cause for leak in leaks_in(frames, [2, 13], watch)]


def with_text(scenery, text, **style):
    frames = scenery.copy()
    for pixels in frames:
        box = drawn.draw_text(pixels, text, (150, 30), 16, **style)
    return frames, box


def test_scenery_and_a_labelled_counter_pass(scenery):
    assert causes(with_text(scenery, "Health: 19/20")[0]) == []


@pytest.mark.parametrize(
    ("text", "degrees", "cause"),
    [
        ("mira_k: see you", 0, "words"),
        ("DarkFalcon", 25, "words"),
        ("76561198042", 0, "long number"),
    ],
)
def test_text_on_a_still_picture_fails_unless_a_profile_keeps_it(scenery, text, degrees, cause):
    frames, box = with_text(scenery[[0] * 16], text, degrees=degrees)
    assert cause in causes(frames)[0]
    assert causes(frames, Watchlist((), lambda text: False, Spared([box]), people=True)) == []


def test_a_given_name_fails_even_in_a_kept_box_of_an_engine(scenery):
    frames, box = with_text(scenery, "1: berniw 9")
    watch = Watchlist(["Berniw 9"], lambda text: False, Spared([box]), people=False)
    assert "player's name" in causes(frames, watch)[0]


def test_a_webcam_fails():
    frames = np.stack(drawn.race(16))
    for frame, pixels in enumerate(frames):
        drawn.draw_webcam(pixels, frame)
    assert any("a face" in cause for cause in causes(frames[:, 170:340, 400:].copy()))


def test_what_a_trusted_profile_left_fails_with_clip_and_frame(tmp_path):
    pictures = drawn.race(20)
    for pixels in pictures:
        drawn.draw_text(pixels, "mira_k: see you at 8", (150, 300), 14)
    package.extract_actions(drawn.save(tmp_path, pictures), tmp_path / "r", hud="torcs")
    package.build(tmp_path / "r", tmp_path / "set", redact="profile", workers=0)
    said = playshard("verify", tmp_path / "set", "--privacy", status=1).stderr
    assert "_00000000, p1 frame" in said and "--redact auto" in said
    picture = Path(re.search(r"as (\S+\.png) shows", " ".join(said.split()))[1])
    assert Image.open(picture).size == (640, 480) and not picture.is_relative_to(tmp_path / "set")


def test_the_remedy_for_a_default_build_removes_the_leak(tmp_path, scenery, monkeypatch):
    monkeypatch.setattr(encode, "boxes_to_paint", lambda _, __, times, *___: [[]] * len(times))
    drawn.built(drawn.save(tmp_path, list(with_text(scenery, "DarkFalcon")[0])), tmp_path)
    (fault,) = package.verify(tmp_path / "set", privacy=True, workers=0).failures
    assert "DarkFalcon" in fault.cause and "--redact" not in fault.remedy
    playshard(*shlex.split(re.search(r"with playshard (.*?)\. If", fault.remedy)[1]))
    assert package.verify(tmp_path / "set", privacy=True, workers=0).failures == []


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
