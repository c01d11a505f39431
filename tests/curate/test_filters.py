from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest

import playshard as package
from playshard.curate.filters.actions import Idle, Unsure
from playshard.curate.filters.picture import Dropped
from playshard.media.reader import Video
from playshard.media.writer import h264
from playshard.schemas.channels import Channel
from playshard.schemas.geometry import Size
from playshard.schemas.recipe import Filters, Recipe
from playshard.schemas.recording import View
from playshard.schemas.tables import Frames
from playshard.shards.builder.run import build
from playshard.timing.repeats import Repeats
from tests.racing import video
from tests.support import beat, ffmpeg, playshard, write_video

SIZE = Size(320, 240)


def race(clip, start, count):
    video_ = Video(video(clip))
    return [picture.rgb(SIZE) for picture in video_.at(beat(start + count)[start:])]


def loading_screen(frame):
    pixels = np.full((240, 320, 3), 60, np.uint8)
    pixels[200:206, 40 : 40 + 3 * frame] = 230
    return pixels


def imported(path, root, frames):
    rows = "".join(f"{frame},{0.5 + frame % 7 / 20}\n" for frame in range(frames))
    path.with_suffix(".csv").write_text(f"frame,throttle\n{rows}")
    playshard("import", path, "-o", root, "--offset", 0)


def left_out(root, tmp_path):
    built = build([root], tmp_path / "set", Recipe(redact="off", size="64x48"), workers=0)
    totals = built.manifest.totals
    assert totals.frames + sum(built.left_out.values()) == totals.source_frames + totals.repeated
    return built.left_out


@pytest.mark.long
def test_spliced_in_junk_is_dropped_under_its_own_reason(footage, tmp_path):
    play = race("corkscrew_duel_p1", 0, 640)
    parts = [play[:128], [play[0] * 0] * 45, play[128:256], [play[255]] * 60, play[256:384]]
    parts += [[loading_screen(n) for n in range(75)], play[384:512], play[20:110], play[512:]]
    frames = [frame for part in parts for frame in part]
    imported(
        write_video(tmp_path / "v.mp4", frames, encoding=h264(SIZE, 23)),
        tmp_path / "r",
        len(frames),
    )
    dry = playshard("build", tmp_path / "r", "-o", tmp_path / "set", "--dry-run").stderr
    assert not (tmp_path / "set").exists()
    lost = left_out(tmp_path / "r", tmp_path)
    lost.pop("too short", None)
    assert lost == pytest.approx({"black": 45, "frozen": 60, "loading": 75, "duplicate": 90}, abs=3)
    assert all(f"left out: {reason}" in dry for reason in lost)
    index = pq.read_table(tmp_path / "set" / "index.parquet")
    assert min(index["motion"].to_pylist()) > 0.02 < min(index["brightness"].to_pylist())


@pytest.mark.long
def test_a_smaller_re_encoded_part_is_a_copy_also_for_a_growing_dataset(footage, tmp_path):
    ffmpeg("-i", video("dirt3_solo"), "-t", 16, "-c", "copy", tmp_path / "a.mp4")
    ffmpeg(
        "-ss",
        6.3,
        "-i",
        tmp_path / "a.mp4",
        "-t",
        6,
        "-s",
        "400x300",
        "-crf",
        31,
        tmp_path / "b.mkv",
    )
    imported(tmp_path / "a.mp4", tmp_path / "r", 480)
    assert "duplicate" not in left_out(tmp_path / "r", tmp_path)
    imported(tmp_path / "b.mkv", tmp_path / "r", 180)
    assert left_out(tmp_path / "r", tmp_path)["duplicate"] >= 177
    assert len({sample["json"]["recording"] for sample in package.load(tmp_path / "set")}) == 1


def test_clean_races_on_shared_tracks_lose_next_to_nothing(races, tmp_path):
    built = build([folder.path for folder in races.values()], tmp_path, Recipe(), 0, dry_run=True)
    assert built.left_out.keys() <= {"no next frame", "too short"}
    assert built.kept > 0.99 * 9000


def play_of(confidence, resting):
    steps = len(resting)
    channels = [Channel(name=name, kind="trigger") for name in ("throttle", "brake")]
    return SimpleNamespace(
        own_channels=channels,
        channels=channels,
        fps=30,
        time=beat(steps),
        confidence=confidence,
        known=np.ones(steps, bool),
        resting=resting,
        limits=Filters(),
        shortest_clip=16,
    )


def test_the_start_and_the_end_of_idling_are_kept():
    verdict = Idle().judge(play_of(None, np.repeat([False, True, False], 300)))
    assert np.flatnonzero(verdict.drop).tolist() == list(range(450, 584))


def test_a_video_that_is_mostly_a_loading_screen_keeps_only_its_play(tmp_path):
    frames = [loading_screen(n // 6) for n in range(400)] + race("corkscrew", 0, 60)
    imported(write_video(tmp_path / "v.mp4", frames, encoding=h264(SIZE, 23)), tmp_path / "r", 460)
    lost = left_out(tmp_path / "r", tmp_path)
    assert lost.pop("loading") == 400 and sum(lost.values()) < 7


def test_a_long_stretch_of_poor_readings_goes_and_a_short_one_stays():
    confidence = np.ones((600, 1, 2), np.float32)
    confidence[100:103], confidence[300:450, 0, 1] = 0, 0.05
    drop = Unsure().judge(play_of(confidence, np.zeros(600, bool))).drop
    assert drop[325:425].all()
    assert not (drop[:300].any() or drop[450:].any())


def test_a_stretch_that_lost_most_frames_goes():
    times = np.concatenate([beat(900)[:300], beat(900)[300:600:4], beat(900)[600:]])
    view = View(video="p1.mp4", width=2, height=2, frames=len(times), fps=30)
    drop, _ = Dropped().judge_view(
        SimpleNamespace(
            view=view,
            fps=30,
            table=Frames.unbroken(times),
            repeats=Repeats(*np.zeros((2, len(times)), bool)),
        ),
        Filters(),
    )
    assert drop[310:365].all()
    assert not (drop[:300].any() or drop[375:].any())
