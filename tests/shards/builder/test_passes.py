"""A first build decodes a video twice, a second one once, and no network sees a frame again."""

import shutil

import pytest

import playshard
from playshard.recordings import folder as folders
from playshard.vision import networks
from tests.support import counting_decodes, ffmpeg, files_of


def counted_calls(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given) or function(*given))
    return calls


def assert_few_passes(recordings, tmp_path, monkeypatch):
    logs = counted_calls(monkeypatch, folders, "read_log")
    frame_tables = counted_calls(monkeypatch, folders, "read_frames")
    with counting_decodes() as decoded:
        first = playshard.build(recordings, tmp_path / "first", workers=0)
    first.raise_on_failure()
    frames = first.manifest.totals.source_frames
    assert frames < len(decoded) <= 2.1 * frames
    assert (len(logs), len(frame_tables)) == (1, 1)

    models = counted_calls(monkeypatch, networks, "open_model")
    with counting_decodes() as decoded:
        second = playshard.build(recordings, tmp_path / "second", size="320x240", workers=0)
    assert second.kept == first.kept
    assert second.painted == pytest.approx(first.painted, rel=0.3)
    assert first.kept * 0.9 < len(decoded) <= frames + 2  # Opening a video decodes a frame.
    playshard.build(
        recordings, tmp_path / "third", fps=10, clip_frames=20, size="160x120", workers=0
    ).raise_on_failure()
    assert not models


@pytest.mark.long
def test_real_play(footage, tmp_path, monkeypatch):
    recordings = shutil.copytree(footage / "shooter" / "live", tmp_path / "r")
    assert_few_passes(recordings, tmp_path, monkeypatch)


@pytest.mark.parametrize("way_in", ["extract", "import"])
@pytest.mark.long
def test_a_game_between_black_bars(way_in, cases, tmp_path, monkeypatch):
    video = shutil.copy(cases / "gamebar-bars" / "v.mp4", tmp_path)
    if way_in == "extract":
        playshard.extract_actions(video, tmp_path / "r", hud="torcs", workers=0)
    else:
        (tmp_path / "v.csv").write_text("time,throttle\n0,0.5\n1.01,1\n3,1\n")
        playshard.import_recordings(video, tmp_path / "r", workers=0).raise_on_failure()
    shutil.rmtree(next((tmp_path / "r").glob("*/scans")))
    assert_few_passes(tmp_path / "r", tmp_path, monkeypatch)


def test_deleting_the_table_costs_nothing_but_time(footage, tmp_path):
    ffmpeg("-i", footage / "shooter" / "replay.mp4", "-t", 2, "-c", "copy", tmp_path / "v.mp4")
    (path,) = playshard.import_recordings(tmp_path / "v.mp4", tmp_path / "r", workers=0).made
    playshard.build(path, tmp_path / "whole", workers=0)
    assert playshard.build(path, tmp_path / "cached", fps=10, workers=0).painted
    shutil.rmtree(path / "scans")
    playshard.build(path, tmp_path / "fresh", fps=10, workers=0)
    assert files_of(tmp_path / "cached") == files_of(tmp_path / "fresh")
