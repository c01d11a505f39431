"""The rate of a dataset, where the recordings' own differ."""

import pytest

import playshard
from playshard.schemas.recording import Player, View
from playshard.shards.dataset import Dataset
from tests.support import build_unpainted, make_recording, number_of, numbered, write_video


def rate_built(folder):
    assert not build_unpainted(folder / "r", folder / "set").failures
    return Dataset.open(folder / "set").manifest.fps


@pytest.mark.parametrize(
    ("rates", "built"), [((59.3, 59.8), 60), ((29.97, 30), 30), ((41, 42), 42)]
)
def test_near_rates_build_together_with_each_label_on_its_frame(tmp_path, rates, built):
    for rate in rates:
        make_recording(tmp_path / "r", f"at{rate}", fps=rate)
    assert rate_built(tmp_path) == built
    clips = list(playshard.load(tmp_path / "set"))
    assert sum(len(clip["frames"]) for clip in clips) >= 2 * 199
    for clip in clips:
        shown = [number_of(frame[0]) for frame in clip["frames"]]
        assert clip["actions"][:, 0, 0] * 1000 == pytest.approx(shown, abs=0.99)


def test_rates_far_apart_stop_the_build(tmp_path):
    for rate in (30, 32):
        make_recording(tmp_path / "r", f"at{rate}", count=20, fps=rate)
    with pytest.raises(playshard.PlayshardError, match="differ in rate"):
        rate_built(tmp_path)


def test_a_dataset_keeps_its_rate_when_a_near_one_joins(tmp_path):
    for rate in (59.3, 59.8):
        make_recording(tmp_path / "r", f"at{rate}", count=20, fps=rate)
        assert rate_built(tmp_path) == 59.3


def test_two_views_that_were_drawn_at_different_rates_build_at_the_slower(tmp_path):
    views = [View(video=f"p{n}.mp4", width=64, height=48, frames=60, fps=30) for n in (1, 2)]
    folder = make_recording(tmp_path / "r", count=60, views=views, players=[Player(), Player()])
    write_video(folder.video(1), (numbered(index // 2) for index in range(60)))
    assert rate_built(tmp_path) == 15
