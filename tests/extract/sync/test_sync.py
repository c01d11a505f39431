import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import playshard as package
from playshard.errors import PlayshardError
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.run import HudSettings, extract
from playshard.extract.sync.join import sync
from playshard.extract.sync.offsets import NoMatch, match
from playshard.extract.sync.signals import SyncSignals
from playshard.schemas.recording import Tags
from playshard.schemas.time import SECOND
from tests.racing import DUELS, paired_frames, true_actions, video
from tests.support import beat, ffmpeg, make_recording, number_of, playshard


@pytest.mark.parametrize(("duel", "swapped"), [("aalborg", True), ("corkscrew", False)])
def test_duels_sync_to_the_exact_frame_over_their_whole_overlap(races, tmp_path, duel, swapped):
    order = slice(None, None, -1 if swapped else 1)
    folders = [races[f"{duel}_duel_p{n}"] for n in (1, 2)]
    pairs = paired_frames(sync([folder.path for folder in folders[order]], tmp_path))[:, order]
    assert set(pairs[:, 0] - pairs[:, 1]) == {DUELS[duel]}
    assert len(pairs) == {"aalborg": 1343, "corkscrew": 1200}[duel]


@pytest.mark.parametrize(("duel", "cut_view"), [("aalborg", 0), ("corkscrew", 1)])
def test_frames_cut_from_one_view_shift_nothing_after_them(races, tmp_path, duel, cut_view):
    clips = [f"{duel}_duel_p{n}" for n in (1, 2)]
    cut = "select='not(between(n,600,604))',setpts=N/30/TB"
    ffmpeg(
        "-i",
        video(clips[cut_view]),
        "-vf",
        cut,
        "-preset",
        "ultrafast",
        "-crf",
        16,
        tmp_path / "cut.mp4",
    )
    paths = [races[clip].path for clip in clips]
    (paths[cut_view],) = extract(
        [tmp_path / "cut.mp4"], HudSettings(load_profile("torcs")), tmp_path / "r", Tags()
    )
    joined = sync(paths, tmp_path / "r")
    pairs = paired_frames(joined)
    pairs[:, cut_view] += 5 * (pairs[:, cut_view] >= 600)
    assert set(pairs[:, 0] - pairs[:, 1]) == {DUELS[duel]}
    assert len(pairs) > {"aalborg": 1343, "corkscrew": 1200}[duel] - 25

    playshard("build", tmp_path / "r", "-o", tmp_path / "set", "--size", "64x48", "--redact", "off")
    first = paired_frames(joined)[0, 0]
    for sample in package.load(tmp_path / "set"):
        frame = round(first + sample["json"]["start"] * 30)
        frame += 5 * (cut_view == 0 and frame >= 600)
        assert sample["frames"].shape[1] == 2
        for player, start in enumerate([frame + 1, frame + 1 - DUELS[duel]]):
            true = true_actions(clips[player])[start : start + len(sample["actions"])]
            assert np.abs(sample["actions"][:, player] - true).mean() < 0.01


@pytest.mark.parametrize(
    ("other", "cause"),
    [("corkscrew_duel_p1", "different maps"), ("aalborg_mouse", "no clear match")],
)
def test_another_map_or_another_race_on_the_same_map_is_refused(races, tmp_path, other, cause):
    with pytest.raises(PlayshardError, match=cause):
        sync([races["aalborg_duel_p1"].path, races[other].path], tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_an_offset_needs_no_profile_and_a_second_run_corrects_the_first(tmp_path):
    paths = [make_recording(tmp_path, name, 90).path for name in "ab"]
    assert "--offset" in playshard("sync", *paths, "-o", tmp_path, status=1).stderr
    for offset in (1, -0.5):
        playshard("sync", *paths, "-o", tmp_path, "--offset", offset)
    playshard("build", tmp_path, "-o", tmp_path / "set", "--redact", "off")
    (sample,) = package.load(tmp_path / "set")
    numbers = np.array([[number_of(view) for view in frame] for frame in sample["frames"]])
    assert numbers.tolist() == [[n, n + 15] for n in range(75)]
    np.testing.assert_allclose(sample["actions"][:, :, 0] * 1000, numbers, atol=1e-3)


def seen(moments, world, dice):
    pixels = world[moments] + dice.normal(0, 0.5, (len(moments), world.shape[1]))
    pixels /= np.linalg.norm(pixels, axis=1, keepdims=True)
    count = len(moments)
    nothing = np.full(count, np.nan, np.float32)
    return SyncSignals(
        beat(count), nothing, pixels.astype(np.float16), pixels[:, :0], np.ones(count, bool)
    )


@settings(max_examples=15)
@given(
    st.integers(0, 999), st.integers(0, 400), st.sampled_from([0.995, 1, 1.004]), st.integers(0, 40)
)
def test_pixels_alone_follow_drift_and_lost_frames(seed, late, speed, lost):
    dice = np.random.default_rng(seed)
    world = dice.normal(size=(1400, 48))
    moments = late + np.rint(np.arange(800) * speed).astype(int) + lost * (np.arange(800) >= 300)
    other = seen(moments, world, dice)
    matched = 0
    for span in match(seen(np.arange(1400), world, dice), other, 30):
        inside = (other.times >= span.start) & (other.times < span.end)
        assert (
            np.abs((other.times[inside] + span.shift) * 30 / SECOND - moments[inside]).max() < 1.01
        )
        matched += inside.sum()
    assert matched > 770


def with_minimap(moments, legible=False, lag=0, noise=0.0):
    dots = np.exp(-((((moments - lag)[:, None] - np.arange(0, 1300, 2)) / 12) ** 2))
    dots += np.random.default_rng(moments[0]).normal(0, noise, dots.shape)
    dots = (dots / np.linalg.norm(dots, axis=1, keepdims=True)).astype(np.float16)
    clock = np.where(legible, moments / 30, np.nan)
    return SyncSignals(beat(len(dots)), clock, dots[:, :0], dots, np.ones(len(dots), bool))


def test_a_crisp_minimap_gives_the_frame_and_a_blurred_one_that_lags_is_refused():
    first, later = with_minimap(np.arange(300)), np.arange(20, 320)
    (span,) = match(first, with_minimap(later), 30)
    assert round(span.shift * 30 / SECOND) == 20
    with pytest.raises(NoMatch, match=r"few frames of 0\.6\d s.*too blurred"):
        match(first, with_minimap(later, lag=1, noise=0.05), 30)


def test_a_lagging_minimap_does_not_move_the_offset_once_the_clock_is_gone():
    first, later = with_minimap(np.arange(1200), True), np.arange(20, 1220)
    (span,) = match(first, with_minimap(later, later < 600, lag=2, noise=0.05), 30)
    assert round(span.shift * 30 / SECOND) == 20


@pytest.mark.parametrize("repeats", [False, True])
def test_unrelated_or_repeating_pictures_are_no_match(repeats):
    dice = np.random.default_rng(0)
    worlds = dice.normal(size=(2, 600, 48))
    moments = np.arange(600) % (45 if repeats else 600)
    with pytest.raises(NoMatch):
        match(seen(moments, worlds[0], dice), seen(moments[7:], worlds[1 - repeats], dice), 30)
