"""What a report holds, what it leaves out, and where it may be written."""

import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from playshard.curate.filters import FILTERS
from playshard.curate.privacy.redact import Redaction
from playshard.curate.reasons import Reason
from playshard.errors import UsageError
from playshard.recordings.folder import log_path
from playshard.recordings.tables import write_log
from playshard.report import player_clips, tallies
from playshard.report.histograms import wasserstein
from playshard.report.report import report
from playshard.schemas.channels import MOUSE
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Player
from playshard.schemas.tables import Series
from playshard.shards.build.run import build
from tests.support import make_recording, playshard


def data_of(page):
    return json.loads(re.search('id="data">(.*?)</script>', page.read_text("utf-8"))[1])


@pytest.fixture
def dataset(tmp_path):
    players = [Player(name="Zenobia Quill")]
    make_recording(tmp_path / "diary", "evening_game", count=300, map="dunes", players=players)
    make_recording(tmp_path / "diary", "other_game", count=128, map="harbour")
    make_recording(tmp_path / "diary", "brief_game", count=2, map="harbour")
    build([tmp_path / "diary"], tmp_path / "secret_set", Recipe(), workers=0)
    return tmp_path / "secret_set"


def test_hours_and_frames_left_out_are_the_datasets(dataset, tmp_path):
    assert playshard("report", dataset, cwd=tmp_path).stdout == "report.html\n"
    data = data_of(tmp_path / "report.html")
    assert dict(data["hours"]["map"]) == pytest.approx({"dunes": 10, "harbour": 128 / 30})
    assert dict(data["hours"]["split"]) == pytest.approx({"train": 428 / 30})
    (short,) = data["leftOut"]
    assert (short["reason"], short["frames"]) == ("too short", 2)
    assert short["picture"].startswith("data:image/jpeg")
    assert sum(data["channels"][0]["counts"]) == 428


def test_a_comparison_gives_distances_and_no_name_or_path(dataset, tmp_path):
    other = make_recording(tmp_path / "rivals", "rival_game", map="hidden_valley")
    write_log(log_path(other.path, 0), {"throttle": Series.of([0], [1.0])})
    report(dataset, tmp_path / "report.html", compare=tmp_path / "rivals")
    (throttle,) = data_of(tmp_path / "report.html")["channels"]
    assert throttle["distance"] == pytest.approx(1 - np.r_[:300, :128].mean() / 1000)
    text = (tmp_path / "report.html").read_text("utf-8")
    secrets = ["Zenobia", "evening_game", "secret_set", "rival_game", "hidden_valley", "rivals"]
    assert [word for word in [*secrets, tmp_path.name] if word in text] == []


def test_sets_with_no_channel_in_common_are_not_compared(dataset, tmp_path):
    other = make_recording(tmp_path / "mouse", channels=MOUSE)
    with pytest.raises(UsageError, match="no actions of one channel"):
        report(dataset, tmp_path / "report.html", compare=other.path)


@given(st.lists(st.tuples(*[st.floats(-9, 9, width=32)] * 2), min_size=1), st.integers(1, 3))
def test_the_distance_is_the_least_mean_move_from_one_set_to_the_other(pairs, copies):
    first, second = np.array(pairs).T
    moved = np.abs(np.sort(first) - np.sort(second)).mean()
    assert wasserstein(first, np.tile(second, copies)) == pytest.approx(moved, abs=1e-9)


@pytest.mark.parametrize("damaged", ["p1.log.parquet", "p1.mp4"])
def test_mixed_recordings_are_shown_and_a_broken_one_is_listed(tmp_path, damaged):
    root = tmp_path / "play"
    make_recording(root, "bots", count=40)
    make_recording(root, "person", count=40, fps=60, size=(96, 54), channels=MOUSE, people=True)
    broken = make_recording(root, "broken", count=40)
    (broken.path / damaged).write_bytes(b"damaged")
    done = playshard("report", root, "-o", tmp_path / "report.html", status=1)
    assert "private" in done.stderr
    assert broken.path.name in done.stderr
    data = data_of(tmp_path / "report.html")
    assert sorted(clip["fps"] for clip in data["clips"]) == [30, 60]
    assert (len(data["channels"]), data["unreadable"]) == (1 + len(MOUSE), 1)
    assert not list(root.rglob("*.text-*"))


def test_clips_are_cut_to_fit_the_page(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(player_clips, "PLAYER_BYTES", 100_000)
    report(dataset, tmp_path / "report.html")
    clips = data_of(tmp_path / "report.html")["clips"]
    assert len(clips) == 4
    assert 80_000 < len(json.dumps(clips)) < 105_000


def test_only_a_report_is_overwritten(dataset, tmp_path):
    for _ in range(2):
        report(dataset, tmp_path / "report.html")
    (tmp_path / "mine.html").write_text("<!doctype html>\nmine")
    for output in (tmp_path / "mine.html", dataset / "manifest.json", tmp_path):
        with pytest.raises(UsageError, match="Give -o a new file"):
            report(dataset, output)
    assert (tmp_path / "mine.html").read_text().endswith("mine")


def test_a_private_report_is_not_put_into_a_dataset(dataset, tmp_path):
    with pytest.raises(UsageError, match="private"):
        report(tmp_path / "diary", dataset / "report.html")


def test_a_folder_of_something_else_is_refused(tmp_path):
    assert "holds no recording" in playshard("report", tmp_path, cwd=tmp_path, status=2).stderr


def test_every_reason_and_method_is_explained():
    assert set(tallies.MEANINGS) == {*Reason, *(shipped.reason for shipped in FILTERS)}
    assert set(tallies.METHODS) == set(Redaction)
