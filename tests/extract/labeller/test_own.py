"""A labeller of the user's own, and what becomes of model-labelled recordings."""

from typing import ClassVar

import numpy as np
import pytest

import playshard
from tests.support import beat, files_of, make_recording, number_of, numbered, write_video

PLAIN = {"redact": "off", "workers": 0, "filters": {"footage": "none", "duplicates": False}}


class Counter(playshard.Labeller):
    """The throttle after frame i is i / 1000. It is sure only where it has its context."""

    channels: ClassVar = {"throttle": "trigger"}
    size, context = (64, 48), 3

    def __init__(self, scale=1000):
        self.scale = scale

    def label(self, frames, seconds):
        assert len(frames) == len(seconds) <= 128 + 2 * self.context + 1
        confidence = np.full((len(frames) - 1, 1), 0.5)
        confidence[self.context : -self.context] = 0.75
        return [[number_of(frame) / self.scale] for frame in frames[:-1]], confidence


def extract(given, folder, labeller):
    result = playshard.extract_actions(given, folder, labeller=labeller, workers=0)
    result.raise_on_failure()
    return result.made[0]


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "v.mp4", map(numbered, range(300)))


def test_the_labels_reach_a_dataset_on_their_frames_and_are_marked(video, tmp_path):
    made = extract(video, tmp_path / "r", Counter)
    make_recording(tmp_path / "r", count=40)
    playshard.build(tmp_path / "r", dataset := tmp_path / "d", **PLAIN).raise_on_failure()
    clips = sorted(
        playshard.load(dataset, where={"labels": "model"}), key=lambda clip: clip["json"]["start"]
    )
    frames, actions, confidence = (
        np.concatenate([clip[name] for clip in clips])
        for name in ("frames", "actions", "confidence")
    )
    assert [number_of(frame[0]) for frame in frames] == list(range(299))
    assert np.rint(actions.ravel() * 1000).tolist() == list(range(299))
    assert confidence.ravel().tolist() == [0.5] * 3 + [0.75] * 293 + [0.5] * 3
    assert playshard.info(dataset)["labels"] == {"logged": 40, "model": 299}
    assert "299 frames are model-labelled" in (dataset / "README.md").read_text()
    assert playshard.info(made)["delay"] == ["exact"]
    for refused in (playshard.latency(made), playshard.tag(made, delay=0.1)):
        assert "no delay" in refused.failures[0].cause

    def count(**where):
        return sum(len(clip["actions"]) for clip in playshard.load(dataset, where=where))

    assert count(labels=["logged", "hud"]) == count(confidence=(0.9, None)) == 40
    assert count(frames=128, source="EXTRACT") == count(start=(None, 5), labels="model") == 256
    for where, cause in (
        ({"colour": "red"}, "no such column"),
        ({"labels": "modle"}, "The dataset has: logged, model"),
        ({"confidence": "high"}, "does not fit"),
        ({"players": "ada"}, "no clip has"),
        ({"labels": "hud"}, "no clip has"),
    ):
        with pytest.raises(playshard.PlayshardError, match=cause):
            count(**where)


def test_the_report_says_how_much_is_model_labelled(tmp_path):
    made = extract(make_recording(tmp_path / "r", count=31).path, tmp_path / "out", Counter)
    playshard.write_report(made, page := tmp_path / "report.html")
    assert '"labels":[["model",1.03' in page.read_text().replace(" ", "")


def test_a_second_run_changes_nothing_and_another_model_labels_again(video, tmp_path):
    made = extract(video, tmp_path / "r", Counter())
    before = files_of(tmp_path / "r")
    assert extract(video, tmp_path / "r", Counter()) == made and files_of(tmp_path / "r") == before
    assert extract(video, tmp_path / "r", Counter(scale=500)) == made
    assert playshard.labels(made)["throttle"][100].as_py() == pytest.approx(0.2)


def test_true_inputs_go_before_a_models_for_the_same_video(tmp_path):
    source = make_recording(tmp_path / "r", count=40)
    extract(source.path, tmp_path / "r", Counter(scale=500))
    playshard.build(tmp_path / "r", tmp_path / "d", **PLAIN).raise_on_failure()
    assert playshard.info(tmp_path / "d")["labels"] == {"logged": 40}


def test_no_action_is_told_across_lost_frames(tmp_path):
    times = np.delete(beat(80), np.s_[30:50])
    video = write_video(tmp_path / "v.mp4", map(numbered, range(60)), times)
    throttle = playshard.labels(extract(video, tmp_path / "r", Counter))["throttle"].to_numpy()
    assert np.flatnonzero(np.isnan(throttle)).tolist() == [29, 59]
    assert throttle[30:59] == pytest.approx(np.arange(30, 59) / 1000)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return [[0.5]] * len(frames)", "must return actions and confidence"),
        ("return [[2]] * (len(frames) - 1), [[1]] * (len(frames) - 1)", "returned 2 for"),
        ("return [[1]] * (len(frames) - 1), [[7]] * (len(frames) - 1)", "confidence is not"),
        ("raise KeyError('weights')", "KeyError.*mine.py, line 5"),
    ],
)
def test_a_named_labeller_that_goes_wrong_is_told_how(tmp_path, body, cause):
    (tmp_path / "mine.py").write_text(
        "import playshard\nclass Mine(playshard.Labeller):\n    channels = {'fire': 'button'}\n"
        f"    def label(self, frames, seconds):\n        {body}\n"
    )
    video = write_video(tmp_path / "v.mp4", map(numbered, range(5)))
    with pytest.raises(playshard.PlayshardError, match=cause):
        extract(video, tmp_path / "r", f"{tmp_path / 'mine.py'}:Mine")
    assert not list((tmp_path / "r").iterdir())


@pytest.mark.parametrize("ways", [{}, {"hud": "torcs", "labeller": Counter}])
def test_extract_takes_one_way(tmp_path, ways):
    with pytest.raises(playshard.PlayshardError, match="either --hud"):
        playshard.extract_actions("v.mp4", tmp_path, **ways)


def test_a_size_and_a_context_may_be_whole_floats(video, tmp_path):
    class Halved(Counter):
        size, context = (128 / 2, 96 / 2), 6 / 2

        def label(self, frames, seconds):
            return [[number_of(frame) / 1000] for frame in frames[:-1]], np.ones(
                (len(frames) - 1, 1)
            )

    throttle = playshard.labels(extract(video, tmp_path / "r", Halved))["throttle"]
    assert throttle[200].as_py() == pytest.approx(0.2)
