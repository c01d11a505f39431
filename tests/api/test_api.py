"""The commands as Python functions."""

import logging

import numpy as np
import pytest

import playshard
from playshard import PlayshardError
from tests.racing import SAMPLES, true_actions, video
from tests.support import build_unpainted, make_recording, number_of, numbered


def test_the_main_job_runs_on_strings_and_says_what_it_made(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    videos = [str(video("aalborg_p1")), "gone.mp4"]
    extracted = playshard.extract_actions(videos, "recordings", hud="torcs", map="aalborg")
    assert [failure.subject for failure in extracted.failures] == [str(tmp_path / "gone.mp4")]
    (recording,) = extracted.made
    assert playshard.info(recording)["map"] == "aalborg"
    steer = playshard.labels(recording)["steer"].to_numpy()
    assert np.abs(steer - true_actions("aalborg_p1")[:, 2]).mean() < 0.02

    built = playshard.build("recordings", "dataset", fps=10, size="320x240", maps=["aalborg"])
    assert (built.ok, built.kept, built.manifest.size) == (True, 66, (320, 240))
    assert playshard.verify("dataset").ok
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: playshard.build("r", "set", fsp=10), "fsp: unknown field"),
        (lambda: playshard.build("r", "set", fps="fast"), "fps"),
        (lambda: playshard.build("r", "set", workers=-1), "workers"),
        (lambda: playshard.build("r", "set", filters=[object()]), "custom_filters"),
        (lambda: playshard.build([], "set"), "empty"),
        (lambda: playshard.build("r", None), "not a path"),
        (lambda: playshard.build("nowhere", "set"), "no such file"),
        (lambda: playshard.extract_actions("a.mp4", "r"), "hud"),
        (lambda: playshard.extract_actions("a.mp4", "r", hud="torcs", ocr="eyes"), "ocr"),
        (lambda: playshard.export("set", "out", to="nobody"), "no such exporter"),
        (lambda: playshard.record("r", fps=1000), "out of range"),
    ],
)
def test_wrong_use_raises_our_error(tmp_path, monkeypatch, call, said):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(PlayshardError, match=said):
        call()
    assert not (tmp_path / "set").exists()


def test_a_recipes_limits_are_keywords_that_go_over_its_file(tmp_path):
    make_recording(tmp_path / "r", count=20)
    (tmp_path / "recipe.toml").write_text("fps = 5\n[filters]\nidle_seconds = 2\nblack_below = 0")
    settings = {"fps": 30, "filters": {"idle_seconds": 3}}
    built = build_unpainted(
        tmp_path / "r", tmp_path / "set", recipe=tmp_path / "recipe.toml", **settings
    )
    recipe = built.manifest.recipe
    assert (recipe.fps, recipe.filters.idle_seconds, recipe.filters.black_below) == (30, 3, 0)


def test_messages_go_through_logging(tmp_path, caplog, capfd):
    with caplog.at_level(logging.INFO, "playshard"):
        playshard.import_recordings(map(video, SAMPLES), tmp_path)
    assert "Videos without a log: 3" in caplog.text
    assert capfd.readouterr() == ("", "")


def write(root, fps=30, **options):
    channels = {"throttle": "trigger", "fire": "button", "mouse_dx": "delta"}
    with playshard.RecordingWriter(root, channels, fps=fps, state=["lap"], **options) as writer:
        for frame in range(40):
            writer.add_frame(numbered(frame))
            writer.add_event(frame / fps, "throttle", frame / 100)
            writer.add_event(frame / fps, "mouse_dx", frame)
        writer.add_event(11 / fps, "fire", 0)
        writer.add_event(10 / fps, "fire", 1)
        writer.add_event(20 / fps, "lap", 2)
    return writer.path


@pytest.mark.parametrize("fps", [30, 35, 59.94])
def test_written_frames_and_events_meet_in_a_dataset(tmp_path, fps):
    assert write(tmp_path / "r", fps, people=False) == write(
        tmp_path / "r", fps, people=False, map="a"
    )
    playshard.build(tmp_path / "r", tmp_path / "set", workers=0)
    (clip,) = playshard.load(tmp_path / "set")
    assert [number_of(frame[0]) for frame in clip["frames"]] == list(range(40))
    expected = [[frame / 100, frame == 10, frame] for frame in range(40)]
    np.testing.assert_allclose(clip["actions"][:, 0], expected, atol=1e-6)
    np.testing.assert_array_equal(clip["state"][:, 0, 0], [np.nan] * 20 + [2] * 20)
    assert clip["json"]["map"] == "a"


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        (lambda writer: writer.add_frame(np.zeros((48, 64))), "uint8"),
        (lambda writer: writer.add_frame(numbered(1), 0.0), "rising"),
        (lambda writer: writer.add_event(0, "steer", 1.5), "-1 to 1"),
        (lambda writer: writer.add_event(0, "stear", 0), "no such channel"),
        (lambda writer: writer.add_event(1.7e9, "steer", 0), "from the first frame"),
    ],
)
def test_the_writer_refuses_what_would_be_a_wrong_label_and_leaves_nothing(tmp_path, slip, said):
    writer = playshard.RecordingWriter(tmp_path, {"steer": "axis"})
    with pytest.raises(PlayshardError, match=said), writer:
        writer.add_frame(numbered(0))
        slip(writer)
    assert list(tmp_path.iterdir()) == []
