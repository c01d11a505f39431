"""Real videos, however odd, give the right pictures with the right labels."""

import numpy as np
import pytest

from playshard.schemas.recording import Timing
from playshard.schemas.time import SECOND
from playshard.shards.align.labels import label_table
from tests.support import ffmpeg, number_of, numbered, write_video

ODD = {
    "cursed-vfr.mp4": (63, 3026, 1386),
    "sar_2x1.mp4": (150, 1280, 360),
    "resolution_change.ts": (60, 320, 240),
    "av1_video.mkv": (125, 640, 360),
    "bt601_full_range.mp4": (60, 320, 240),
    "discard_first_keyframe.mp4": (25, 64, 64),
    "nasa_13013_hdr.mp4": (325, 320, 180),
    "nasa_13013_rotated.mp4": (17, 270, 480),
    "test_non_zero_start.mp4": (12, 200, 112),
    "testsrc2_odd_height_and_width_vp9.mp4": (25, 321, 241),
    "edit_list_positive_shift.mp4": (270, 1920, 1080),
    "fragmented_captions.mp4": (60, 416, 234),
    "sample_h264.ts": (30, 854, 480),
    "no_duration.webm": (74, 1280, 720),
}
TONE_MAP = (
    "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius:desat=0,"
    "zscale=t=bt709:m=bt709:r=tv,format=yuv420p,"
)
CHANNELS = ("throttle", "brake", "steer")


@pytest.mark.parametrize("name", ODD)
def test_an_odd_video_builds_as_ffmpeg_renders_it(footage, tmp_path, imported, built, caplog, name):
    path, log = footage / "odd-videos" / name, tmp_path / "log.csv"
    log.write_text(f"frame,jump\n0,1\n{ODD[name][0] - 1},1\n")
    (folder,) = imported(path, actions=log)
    view = folder.recording.views[0]
    assert (view.frames, *view.size) == ODD[name]
    assert view.held == (name == "cursed-vfr.mp4") and "cut off" not in caplog.text

    clips = built(folder, fps=1, clip_frames=1)
    times = folder.frames(0).time / SECOND
    numbers = np.searchsorted(times, [start + 1e-6 for _, _, start in clips]) - 1
    assert len(clips) >= times[-1]
    chosen = "+".join(rf"eq(n\,{number})" for number in set(numbers))
    steps = f"select={chosen},{TONE_MAP * ('hdr' in name)}scale={view.width}:{view.height}"
    output = ("-vsync", 0, "-vf", steps, "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    # Left to itself, ffmpeg counts frames anew where the size changes.
    raw = ffmpeg("-reinit_filter", 0, "-i", path, *output)
    rendered = np.frombuffer(raw, np.uint8).reshape(-1, view.height, view.width, 3)
    for (frames, _, _), row in zip(clips, np.unique(numbers, return_inverse=True)[1], strict=True):
        assert np.abs(frames[0].astype(np.int16) - rendered[row]).mean() < 4


@pytest.fixture(scope="module")
def race(footage, tmp_path_factory):
    """Eight seconds of a race, small and with each frame's number in its top rows."""
    source = footage / "racing" / "aalborg_mouse.mp4"
    raw = ffmpeg("-i", source, "-t", 8, "-s", "64x48", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    frames = np.frombuffer(raw, np.uint8).reshape(-1, 48, 64, 3).copy()
    frames[:, :16] = [numbered(index, (64, 16)) for index in range(len(frames))]
    path = write_video(tmp_path_factory.mktemp("race") / "race.mp4", frames)
    return path, source.with_suffix(".truth.csv")


DROP_A_THIRD = ("-vf", r"select=eq(n\,0)+gt(random(0)\,1/3)", "-vsync", "vfr")


@pytest.mark.parametrize("timing", Timing)
@pytest.mark.parametrize(
    "name, options",
    [
        ("dropped.mp4", DROP_A_THIRD),
        ("dropped.mkv", DROP_A_THIRD),
        ("shifted.mp4", ("-output_ts_offset", 7.31)),
        ("a.mkv", ()),
        ("a.ts", ()),
    ],
)
def test_labels_stay_on_their_frames(race, tmp_path, imported, built, name, options, timing):
    source, log = race
    ffmpeg("-i", source, *options, "-pix_fmt", "yuv420p", tmp_path / name)
    (folder,) = imported(tmp_path / name, actions=log, channels=CHANNELS, timing=timing, offset=0)
    table = np.genfromtxt(log, delimiter=",", names=True)
    truth = np.stack([table[channel] for channel in CHANNELS], axis=1)
    view = folder.recording.views[0]
    assert (view.fps, view.held) == (30, False)

    numbers = np.rint(folder.frames(0).time * 30 / SECOND).astype(int)
    labels = label_table(folder, "p1").select(CHANNELS)
    np.testing.assert_allclose(np.column_stack(labels.columns), truth[numbers], atol=0.02)
    assert np.mean(np.column_stack(labels.columns) == truth[numbers]) > 0.9

    checked = 0
    for frames, actions, start in built(folder):
        for step, frame in enumerate(frames):
            number, following = round(start * 30) + step, timing is Timing.SHOWN
            assert number_of(frame[:16]) == numbers[numbers <= number][-1]
            if {number, number + 1} <= set(numbers):
                labels = [actions[channel][step] for channel in CHANNELS]
                assert labels == pytest.approx(truth[number + following], abs=1e-6)
                checked += 1
    assert checked > (80 if "dropped" in name else 235)


@pytest.mark.parametrize("name", ["dropped.mp4", "dropped.mkv"])
def test_a_button_stays_in_its_step_where_frames_are_missing(video, imported, built, name):
    source = video("whole.mp4", 300)
    path = source.with_name(name)
    ffmpeg("-i", source, *DROP_A_THIRD, path)
    rows = "".join(f"{number / 30:.4f},{number % 2}\n" for number in range(300))
    path.with_suffix(".csv").write_text(f"time,jump\n{rows}")
    clips = built(imported(path)[0])
    assert sum(len(frames) for frames, _, _ in clips) > 250
    for frames, actions, start in clips:
        assert np.array_equal(actions["jump"], (round(start * 30) + np.arange(len(frames))) % 2)
