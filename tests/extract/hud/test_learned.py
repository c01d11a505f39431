"""Learned gauges, on a drawn skin that no simple shape fits, and the shipped profiles of pads."""

import re

import cv2
import numpy as np
import pytest

import playshard
from playshard.errors import UsageError
from playshard.extract.hud.learn.augment import translucency
from playshard.extract.hud.learn.examples import Examples
from playshard.extract.hud.learn.models import trial_models
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.read import read_hud
from playshard.media.reader import Video
from playshard.media.writer import h264
from playshard.schemas.channels import Kind
from playshard.schemas.geometry import Box, Size
from tests.support import ffmpeg, write_video

FRAMES, LEARNED = 260, 200
GLOW = np.interp(np.arange(FRAMES), np.arange(0, 270, 9), np.random.default_rng(0).random(30))
GLOW = (1.6 * GLOW - 0.3).clip(0, 1)


def scenery(seed, size):
    dice = np.random.default_rng(seed)
    wide = cv2.resize(
        dice.integers(0, 256, (12, 150, 3), np.uint8), (size[0] + 3 * FRAMES, size[1])
    )
    return [wide[:, 3 * frame : 3 * frame + size[0]].copy() for frame in range(FRAMES)]


def with_skin(frame, glow, at=(40, 30), scale=1):
    """A disc that fades, beside rings that never change."""
    skin = np.full((56, 110, 3), 215, np.uint8)
    cv2.circle(skin, (24, 28), 12, (round(30 + 200 * glow), 40, 60), -1, cv2.LINE_AA)
    for centre, radius in (((62, 15), 8), ((95, 14), 5), ((66, 42), 4), ((94, 40), 9)):
        cv2.circle(skin, centre, radius, (20, 20, 20), 3, cv2.LINE_AA)
    skin = cv2.resize(skin, None, fx=scale, fy=scale)
    place = Box(*at, skin.shape[1], skin.shape[0]).slices
    frame[place] = 0.85 * skin + 0.15 * frame[place]
    return frame


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("skin")
    frames = map(with_skin, scenery(1, (192, 128)), GLOW)
    write_video(folder / "v.mp4", frames, encoding=h264(Size(192, 128)))
    rows = (f"{frame},{glow:.4f}" for frame, glow in enumerate(GLOW[:LEARNED]))
    (folder / "log.csv").write_text("\n".join(["frame,left_trigger", *rows]))
    playshard.hud_learn(folder / "v.mp4", folder / "p.toml", actions=folder / "log.csv")
    return folder / "p.toml"


def test_a_fade_is_read_elsewhere_over_other_scenery_and_is_unknown_under_a_cover(
    profile, tmp_path
):
    learned = load_profile(profile)
    assert learned.channels["left_trigger"].gauge == "learned"
    frames = [
        with_skin(frame, glow, (71, 90), 1.5)
        for frame, glow in zip(scenery(2, (288, 192)), GLOW[LEARNED:], strict=False)
    ]
    for frame, colour in zip(
        frames[50:], [0, 90, 255, (0, 200, 0), (200, 40, 60)] * 2, strict=True
    ):
        frame[95:170, 75:140] = colour
    write_video(tmp_path / "v.mp4", frames, encoding=h264(Size(288, 192), crf=30))
    readings = read_hud(Video(tmp_path / "v.mp4"), learned.replace(outline=()))
    series = readings.log["left_trigger"]
    assert np.abs(series.value[:50] - GLOW[LEARNED:][:50]).mean() < 0.04
    assert readings.shown[50:].mean() >= 0.8  # So it is the gauge that has noticed.
    assert np.isnan(series.value[50:]).all()


def two_keys(down):
    """Examples of the left one of two keys on a panel that is 15% clear, with scenery below it."""
    luma = np.array(scenery(3, (60, 48)), np.float32)[..., 0]
    panel = np.full((FRAMES, 32, 60), 60, np.float32)
    for key, left in zip(down.T, (10, 36), strict=True):
        panel[:, 10:24, left : left + 14] += 180 * key[:, None, None]
    luma[:, :32] = 0.85 * panel + 0.15 * luma[:, :32]
    return Examples(np.array([luma, 0 * luma, 0 * luma]), down[:, 0], Kind.BUTTON, down)


TAPS = np.random.default_rng(0).integers(0, 2, (FRAMES, 2)).astype(np.float32)


def test_a_key_beside_a_control_is_not_taken_for_scenery():
    through = translucency(two_keys(TAPS)).through
    assert through[:31].max() <= 0.2
    assert through[33:].min() == 1


def test_a_key_that_looks_half_pressed_is_unknown():
    half = TAPS.copy()
    half[:10, 0] = [0.42, 0.58] * 5
    read = two_keys(half).read(next(trial_models(two_keys(TAPS))))
    assert np.isnan(read[:10]).all()
    assert (read[10:] == TAPS[10:, 0]).all()


def test_a_control_that_looks_like_none_of_its_positions_is_unknown():
    def bar(lit):
        luma = np.full((FRAMES, 30, 80), 40, np.float32)
        luma[:, 10:20, 10:70] += 200 * lit[:, None]
        values = GLOW.astype(np.float32)
        return Examples(np.array([luma, 0 * luma, 0 * luma]), values, Kind.TRIGGER, values[:, None])

    filled = np.arange(60) < 60 * GLOW[:, None]
    gauge = next(trial_models(bar(filled)))
    assert np.abs(bar(filled).read(gauge) - GLOW).max() < 0.05
    partly = (GLOW > 0.3) & (GLOW < 0.7)
    assert np.isnan(bar(filled[:, ::-1]).read(gauge)[partly]).all()


def test_a_profile_saved_by_another_editor_is_the_same(profile, tmp_path):
    (tmp_path / "p.toml").write_bytes(
        b"\xef\xbb\xbf" + profile.read_bytes().replace(b"\n", b" \r\n")
    )
    before, after = (
        load_profile(p).channels["left_trigger"] for p in (profile, tmp_path / "p.toml")
    )
    assert after.sums.weights.split() == before.sums.weights.split()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (r'weights = """\n', 'weights = """\n7 ', "changed or damaged"),
        (r'weights = """\n', 'weights = """\nnan ', "whole numbers"),
        (r'weights = """\n', 'weights = """\n' + "1 " * 200_000, "at most 400000"),
        (r"bias = \[[^,\]]+", "bias = [inf", "bias.0"),
        (r"grid = \[\d+", "grid = [3", "its inputs need"),
        (r"grid = \[\d+", "grid = [100000", "less than or equal to 64"),
        (r"positions = \[.*", "positions = [60, 60]", "625 positions"),
        (r"range = \[.*", "range = [1, 1]", "two different"),
    ],
    ids=range(8),
)
def test_a_damaged_model_is_refused_with_its_file_and_field(profile, tmp_path, old, new, cause):
    (tmp_path / "p.toml").write_text(re.sub(old, new, profile.read_text(), count=1))
    with pytest.raises(UsageError, match=rf"p\.toml.*left_trigger.*{cause}"):
        load_profile(tmp_path / "p.toml")


@pytest.mark.parametrize(("name", "stem"), [("xbox-one", "xbox"), ("dualshock-4", "ds4")])
def test_a_shipped_pad_is_read_anywhere_and_is_hidden_but_not_cropped_to(
    footage, tmp_path, name, stem
):
    # On a still background, a place with edges and all the motion would pass for the game's window.
    place = "crop=264:212:370:144,scale=330:266,pad=480:360:20:30:gray"
    ffmpeg(
        "-i", footage / "pads" / f"{stem}.mp4", "-frames:v", 24, "-vf", place, tmp_path / "v.mp4"
    )
    (made,) = playshard.extract_actions(
        tmp_path / "v.mp4", tmp_path / "r", hud=name, workers=1
    ).made
    truth = np.genfromtxt(footage / "pads" / f"{stem}.csv", delimiter=",", names=True)[:24]
    labels = playshard.labels(made)
    assert labels.column_names[2:] == list(truth.dtype.names[1:])
    for channel in truth.dtype.names[1:]:
        assert np.abs(labels[channel].to_numpy() - truth[channel]).mean() < 0.08, channel

    options = {"hide_gauges": True, "redact": "off", "filters": {"footage": "none"}, "workers": 1}
    playshard.build(made, tmp_path / "set", **options)
    (sample,) = playshard.load(tmp_path / "set", masks=True)
    assert sample["frames"].shape[2:4] == (360, 480)
    assert sample["masks"][:, 0, 52:274, 42:318].all()
    assert not sample["masks"][:, 0, :, 380:].any()
