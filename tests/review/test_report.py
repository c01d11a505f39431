"""What a report holds, what it leaves out, and where it may be written."""

import json
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

import playshard as package
from playshard.curate.filters import FILTERS
from playshard.errors import UsageError
from playshard.folders import INDEX
from playshard.locations import locate
from playshard.privacy.redact import Redaction
from playshard.recordings.folder import log_path
from playshard.recordings.tables import write_log
from playshard.review.report import dataset_summary, player_clips, tallies
from playshard.review.report.run import report
from playshard.schemas.channels import MOUSE, Channel, Kind
from playshard.schemas.manifest import with_scores
from playshard.schemas.reasons import Reason
from playshard.schemas.recording import Part, Player, View
from playshard.schemas.tables import Series
from playshard.shards.dataset import Dataset
from playshard.shards.withdraw import set_aside
from tests.support import ROOT, build_unpainted, make_recording, playshard

THROTTLE = [Channel(name="throttle", kind=Kind.TRIGGER)]


def data_of(page):
    return json.loads(re.search('id="data">(.*?)</script>', page.read_text("utf-8"))[1])


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    root = tmp_path_factory.mktemp("stock")
    players = [Player(name="Zenobia Quill")]
    make_recording(root / "diary", "evening_game", count=300, map="dunes", players=players)
    make_recording(root / "diary", "other_game", count=128, map="harbour")
    make_recording(root / "diary", "brief_game", count=2, map="harbour")
    build_unpainted(root / "diary", root / "secret_set")
    return root


@pytest.fixture
def dataset(stock, tmp_path):
    return shutil.copytree(stock, tmp_path, dirs_exist_ok=True) / "secret_set"


def test_hours_and_frames_left_out_are_the_datasets(dataset, tmp_path):
    assert playshard("report", dataset, cwd=tmp_path).stdout == "report.html\n"
    data = data_of(tmp_path / "report.html")
    assert dict(data["hours"]["map"]) == pytest.approx({"dunes": 10, "harbour": 128 / 30})
    assert dict(data["hours"]["split"]) == pytest.approx({"train": 428 / 30})
    (short,) = data["leftOut"]
    assert (short["reason"], short["frames"]) == ("too short", 2)
    assert short["picture"].startswith("data:image/jpeg")
    assert sum(data["channels"][0]["counts"]) == 428


def test_a_comparison_gives_distances_and_no_name_or_path(stock, dataset, tmp_path):
    other = make_recording(tmp_path / "rivals", "rival_game", map="hidden_valley")
    write_log(log_path(other.path, 0), {"throttle": Series.of([0], [1.0])})
    report(dataset, tmp_path / "report.html", tmp_path / "rivals")
    (throttle,) = data_of(tmp_path / "report.html")["comparison"]["channels"]
    assert throttle["distance"] == pytest.approx(1 - np.r_[:300, :128].mean() / 1000)
    assert data_of(tmp_path / "report.html")["other"].startswith("1 recording, which")
    text = (tmp_path / "report.html").read_text("utf-8")
    secrets = ["Zenobia", "evening_game", "secret_set", "rival_game", "hidden_valley", "rivals"]
    assert [word for word in [*secrets, tmp_path.name, stock.name] if word in text] == []


def test_sets_with_no_channel_in_common_are_not_compared(dataset, tmp_path):
    other = make_recording(tmp_path / "mouse", channels=MOUSE)
    with pytest.raises(UsageError, match=r"no actions of one channel.*Only this set has: throttle"):
        report(dataset, tmp_path / "report.html", other.path)


@pytest.mark.parametrize("damaged", ["p1.log.parquet", "p1.mp4"])
def test_mixed_recordings_are_shown_and_a_broken_one_is_listed(tmp_path, damaged):
    root = tmp_path / "play"
    make_recording(root, "bots", count=40, people=False)
    make_recording(root, "person", count=40, fps=60, size=(96, 54), channels=MOUSE)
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


def test_a_private_report_is_not_put_anywhere_into_a_dataset(dataset, tmp_path):
    (dataset / "notes").mkdir()
    (tmp_path / "inward").symlink_to(dataset / "notes")
    (tmp_path / "link.html").symlink_to(dataset / "notes" / "report.html")
    (dataset / "outward").symlink_to(tmp_path / "diary")
    bucket = locate(f"memory://{tmp_path.name}/set")
    for name in ("manifest.json", "index.parquet"):
        (bucket / name).write_bytes((dataset / name).read_bytes())
    for folder in (dataset, dataset / "a" / "b", tmp_path / "inward", dataset / "outward"):
        with pytest.raises(UsageError, match="private"):
            report(tmp_path / "diary", folder / "report.html")
    for output in (tmp_path / "link.html", bucket / "a" / "b" / "report.html"):
        with pytest.raises(UsageError, match="private"):
            report(tmp_path / "diary", output)
    assert report(tmp_path / "diary", dataset / ".." / "beside.html").ok


def test_the_terminal_says_what_differs(tmp_path):
    make_recording(tmp_path / "slow", count=200, fps=15)
    other = make_recording(tmp_path / "other", count=400, channels=[*THROTTLE, *MOUSE[:1]])
    held = Series.of([0], [1.0])
    write_log(log_path(other.path, 0), {"throttle": held, "mouse_left": held})
    said = playshard("report", "slow", "--compare", "other", cwd=tmp_path).stderr
    for words in ("throttle: lower", "Only the other set has: mouse_left", "15 frames a second"):
        assert words in said
    assert data_of(tmp_path / "report.html")["other"] == "other, 1 recording"


def totals_agree(root, tmp_path):
    """Returns the data of the folder's page."""
    report(root, tmp_path / "folder.html")
    built = build_unpainted(root, tmp_path / "set")
    report(tmp_path / "set", tmp_path / "set.html")
    for path, page in ((tmp_path / "set", "set.html"), (root, "folder.html")):
        data, info = data_of(tmp_path / page), package.info(path)
        facts = dict(data["facts"])
        assert (facts["frames"], facts["recordings"]) == (info["frames"], info["recordings"])
        assert facts["recordings"] == built.manifest.totals.recordings
        assert dict(data["hours"]["map"]).keys() == info["maps"].keys()
        assert sum(dict(data["hours"]["map"]).values()) == pytest.approx(info["seconds"], abs=1e-3)
        assert data["kept"] == built.kept
        assert {row["reason"]: row["frames"] for row in data["leftOut"]} == built.left_out
    return data


def test_a_synced_race_and_its_parts_count_once(tmp_path):
    parts = [make_recording(tmp_path / "play", name, count=40).recording for name in "ab"]
    views = [View(video=f"p{n}.mp4", width=64, height=48, frames=30, fps=30) for n in (1, 2)]
    synced = {"source": "sync", "views": views, "players": [Player()] * 2}
    make_recording(tmp_path / "play", "race", 30, parts=[Part(id=p.id) for p in parts], **synced)
    assert dict(totals_agree(tmp_path / "play", tmp_path)["facts"])["frames"] == 30


@pytest.mark.long
def test_the_totals_of_a_real_synced_race_are_those_of_info_and_build(samples, tmp_path):
    cars = [folder.path for folder in samples.values() if folder.recording.map == "aalborg"]
    cars = [shutil.copytree(path, tmp_path / "play" / path.name) for path in cars]
    package.sync(cars, tmp_path / "play")
    data = totals_agree(tmp_path / "play", tmp_path)
    assert (data["alignment"]["verdict"], data["alignment"]["total"]) == ("Aligned", 1)


@pytest.mark.long
def test_each_of_16_maps_is_listed(tmp_path):
    for number in range(16):
        make_recording(tmp_path / "play", f"r{number}", 16 + number, map=f"map{number}")
    assert totals_agree(tmp_path / "play", tmp_path)["hours"]["map"][-1][0] == "map0"


def test_a_capture_of_changes_alone_counts_the_time_of_its_still_pictures(tmp_path):
    view = View(video="p1.mp4", width=64, height=48, frames=20, fps=30, held=True)
    folder = make_recording(tmp_path / "play", count=20, fps=10, views=[view])
    data = totals_agree(tmp_path / "play", tmp_path)
    assert package.info(folder.path)["seconds"] == package.info(tmp_path / "play")["seconds"] > 1.9
    assert data["kept"] - data["repeated"] == 20


def test_a_capture_of_changes_with_a_damaged_table_costs_only_itself(tmp_path):
    view = View(video="p1.mp4", width=64, height=48, frames=20, fps=30, held=True)
    make_recording(tmp_path / "play", "whole", count=20)
    damaged = make_recording(tmp_path / "play", "damaged", count=20, views=[view]).path
    (damaged / "p1.frames.parquet").write_bytes(b"PAR1")
    (failure,) = package.write_report(tmp_path / "play", tmp_path / "report.html").failures
    assert damaged.name in str(failure) and data_of(tmp_path / "report.html")["kept"] == 20


def test_the_page_knows_that_it_counts_clips_that_are_set_aside(dataset, tmp_path):
    stored = Dataset.open(dataset)
    set_aside(stored.table(INDEX).to_pylist()[0], stored)
    report(dataset, tmp_path / "report.html")
    assert data_of(tmp_path / "report.html")["setAside"] == 1


def test_a_channel_of_another_game_is_neither_unsure_nor_counted(tmp_path):
    make_recording(tmp_path / "play", "car", 20, game="race")
    make_recording(tmp_path / "play", "gun", 30, game="shooter", channels=MOUSE[3:4])
    build_unpainted(tmp_path / "play", tmp_path / "set", union=True)
    report(tmp_path / "set", tmp_path / "report.html")
    data = data_of(tmp_path / "report.html")
    shown = {clip["game"]: [one["name"] for one in clip["channels"]] for clip in data["clips"]}
    assert shown == {"race": ["throttle"], "shooter": ["mouse_dx"]}
    counted = {one["name"]: sum(one["counts"]) for one in data["channels"]}
    assert counted == {"throttle": 20, "mouse_dx": 30}
    assert "<h1>Dataset of race, shooter</h1>" in (tmp_path / "report.html").read_text("utf-8")


def test_paint_that_an_earlier_release_did_not_count_is_not_denied(tmp_path):
    dataset = Dataset.open(ROOT / "tests" / "formats" / "1" / "dataset")
    index = with_scores(dataset.table(INDEX), ())
    scanned = pa.array([Redaction.SCAN.value] * len(index))
    index = index.set_column(index.column_names.index("redaction"), "redaction", scanned)
    assert not dataset_summary.painting_in(dataset, index, []).complete
    assert report(dataset.path, tmp_path / "report.html").ok


def test_a_folder_of_something_else_is_refused(tmp_path):
    assert "holds no recording" in playshard("report", tmp_path, cwd=tmp_path, status=2).stderr


def test_every_reason_and_method_is_explained():
    assert set(tallies.MEANINGS) == {*Reason, *(shipped.reason for shipped in FILTERS)}
    assert set(tallies.METHODS) == set(Redaction)


def test_an_episodes_final_observation_does_not_make_its_clip_the_least_sure():
    sure, doubtful, ending = [1, 1, 1], [1, 0.9, 1], [1, 1, 0]
    excerpts = [
        SimpleNamespace(
            game=None, map=None, channels=THROTTLE, confidence=np.reshape(one, (-1, 1, 1))
        )
        for one in [sure, ending, [0], *[sure] * 40, doubtful, sure, sure]
    ]
    chosen = [one.confidence.ravel().tolist() for one in player_clips.choose(excerpts)]
    assert [one for one in chosen if one != sure] == [doubtful]
