"""The shipped profile on real races, as recorded and as people would pass them on."""

import numpy as np
import pytest

from playshard.extract.hud.glyphs import Font
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.read import read_hud
from playshard.media.reader import Video
from tests.racing import CHANNELS, CLIPS, errors, truth, video
from tests.support import ffmpeg

TORCS = load_profile("torcs")
BARS = TORCS.replace(state={}, sync=None)


def test_pedals_and_steering_are_read_to_a_fraction_of_a_pixel(races):
    each = [errors(races[clip].log(0), clip) for clip in CLIPS]
    for channel, limit in {"throttle": 0.004, "brake": 0.004, "steer": 0.012}.items():
        assert np.mean([clip[channel] for clip in each]) <= limit
        assert max(clip[channel] for clip in each) <= 0.025


@pytest.mark.parametrize("name", ["speed_kmh", "gear"])
def test_numbers_are_exact_or_unknown(races, name):
    miss = np.concatenate([races[c].log(0)[name].value - truth(c)[name] for c in CLIPS])
    assert (miss == 0).mean() >= 0.99
    assert (np.abs(miss) > 0).sum() <= np.isnan(miss).sum() / 2


def test_the_clock_is_the_race_time_once_it_runs(races):
    miss = np.concatenate(
        [(races[c].log(0)["clock"].value - truth(c)["race_time"])[10:] for c in CLIPS]
    )
    assert np.nanmax(np.abs(miss)) < 0.02
    assert np.isnan(miss).mean() < 0.25  # In red it is illegible.


@pytest.mark.parametrize(
    ("clip", "change", "corner"),
    [
        ("corkscrew_duel_p1", ["-vf", "scale=1440:1080,pad=1920:1080:240:0"], (240, 0)),
        ("aalborg_mouse", ["-crf", 33], (0, 0)),
        ("dirt3_solo", ["-vf", "colorchannelmixer=rr=.85:gg=.85:bb=.85,format=yuv420p"], (0, 0)),
        ("street1_solo", ["-vf", "eq=brightness=-0.15"], (0, 0)),
        ("aalborg_duel_p2", ["-vf", "scale=802:602,pad=1280:720:300:76:gray"], (300, 76)),
        ("aalborg_duel_p1", ["-vf", "scale=960:540,setsar=1"], (0, 0)),
    ],
)
def test_one_profile_serves_other_sizes_windows_and_qualities(
    footage, tmp_path, clip, change, corner
):
    ffmpeg(
        "-ss", 10, "-i", video(clip), "-t", 5, "-preset", "veryfast", *change, tmp_path / "v.mp4"
    )
    readings = read_hud(Video(tmp_path / "v.mp4"), BARS)
    assert (readings.hud.placement.x, readings.hud.placement.y) == corner
    assert max(errors(readings.log, clip, start=300).values()) <= 0.025


def test_with_the_cross_switched_off_the_actions_are_unknown_and_not_zero(footage, tmp_path):
    cover = "split[a][b];[b]crop=100:100:410:250[c];[a][c]overlay=510:350"
    ffmpeg(
        "-ss",
        10,
        "-i",
        video("aalborg_mouse"),
        "-t",
        2,
        "-filter_complex",
        cover,
        tmp_path / "v.mp4",
    )
    log = read_hud(Video(tmp_path / "v.mp4"), BARS).log
    assert np.any([np.isnan(log[name].value) for name in CHANNELS], axis=0).all()


@pytest.mark.parametrize("known", ["", "12N"])
@pytest.mark.long
def test_glyphs_that_the_profile_lacks_are_learned_from_the_video(footage, tmp_path, known):
    ffmpeg("-i", video("corkscrew_duel_p2"), "-t", 14, "-c", "copy", tmp_path / "v.mp4")
    gear, speed = TORCS.state["gear"], TORCS.state["speed_kmh"].replace(glyphs=None)
    glyphs = None
    if known:
        font = Font.load(gear.glyphs, gear.box.height)
        kept = tuple(font.glyphs[font.characters.index(character)] for character in known)
        glyphs = Font(font.slant, known, kept).stored()
    state = {"gear": gear.replace(glyphs=glyphs)} | ({} if known else {"speed_kmh": speed})
    log = read_hud(Video(tmp_path / "v.mp4"), BARS.replace(state=state)).log
    for name in state:
        miss = log[name].value - truth("corkscrew_duel_p2")[name][: len(log[name])]
        assert (miss == 0).mean() > 0.95
        assert (np.abs(miss) > 0).mean() < 0.01
