"""The viewer's server, asked over HTTP."""

import hashlib
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from base64 import b64decode
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import playshard
from playshard.api.view import view
from playshard.cli import app
from playshard.errors import PlayshardError
from playshard.folders import INDEX, MANIFEST
from playshard.recordings.entry import Entry
from playshard.recordings.folder import log_path
from playshard.recordings.tables import write_log
from playshard.review.as_built import has_scans
from playshard.review.view.clip_table import PAGE_ROWS, ClipTable, Query, with_columns
from playshard.review.view.verdict_marks import Mark
from playshard.schemas.recording import Player
from playshard.schemas.tables import Series
from playshard.shards.dataset import Dataset
from tests.bucket import s3_server
from tests.review.client import Client
from tests.review.player import pixels_of
from tests.shards.sets import SIZE, built
from tests.support import (
    PLAYSHARD,
    ROOT,
    beat,
    build_unpainted,
    files_of,
    make_recording,
    wait_for,
    write_video,
)


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    root = tmp_path_factory.mktemp("stock")
    for name, map in (("Ada", "Alps"), ("Bob", "Coast")):
        make_recording(root / "r", name, 23, size=SIZE, map=map, players=[Player(name=name)])
    built(root / "r", root / "set", shortest_clip=10, shard_size="1kB")
    return root


@pytest.fixture
def dataset(stock, tmp_path):
    return shutil.copytree(stock / "set", tmp_path / "set")


@pytest.fixture
def serve():
    with ExitStack() as viewers:
        yield lambda path: Client(viewers.enter_context(view(path)).url)


def test_doubtful_clips_come_first_and_each_filter_narrows():
    scores = pa.array([1, 0.9, 1, 0.5, None], pa.float32())
    table = pa.table(
        {
            "key": list("abcde"),
            "recording": list("rrrst"),
            "start": [0, 4.333, 8.667, 64.25, None],
            "stop": [4.333, 8.667, 9, 64.27, None],
            "map": ["Alps", "Île", None, "Alps", "Alps"],
            "split": ["train", "val", "train", "train", "test"],
            "players": [["x"], ["x", "y"], ["z"], ["y"], []],
            "delay": ["exact", "exact", "exact", "unknown", "unknown"],
            "confidence": scores,
            "painted": pa.array([0, 0, 0.2, 0, 0], pa.float32()),
        }
    )
    listing = ClipTable(with_columns(table))

    def keys(marks=None, **query):
        return "".join(row["key"] for row in listing.page(Query(**query), marks or {})["rows"])

    assert keys() == "dceba"
    assert keys(sort="confidence", descending=False) == "dbace"
    assert (keys(sort="unmeasured"), keys(sort="time")) == ("deabc", "edcba")
    assert (keys(map="Alps", split="train"), keys(player="y")) == ("da", "db")
    assert (keys(search="ÎLE val"), keys(search=".*")) == ("b", "")
    assert keys(score="confidence", lowest=0.9, highest=0.95) == "b"
    assert keys(page=7) == keys()
    assert keys({"r": Mark("Can't tell", wrong=False), "t": Mark("Late", wrong=True)}) == "ecbad"
    times = {"0:04.3": "b", "at 0:05.0": "b", "0:04": "ba", "1:04.3": "d", "val 0:08": "b"}
    assert {time: keys(search=time) for time in times} == times
    many = ClipTable(with_columns(pa.table({"key": list(map(str, range(3 * PAGE_ROWS)))})))
    assert [many.page(Query(at=key, page=1), {})["page"] for key in ("120", "gone")] == [2, 1]


def test_a_dataset_is_searched_by_real_names_and_says_what_it_left_out(serve, dataset):
    client = serve(dataset)
    assert [row["map"] for row in client.rows(search="ada")] == ["Alps"] * 3
    assert client.ask("list")["menus"]["map"]["values"] == ["Alps", "Coast"]
    client.exclude(client.rows(map="Coast", sort="frames")[0])
    assert len(client.rows(show="excluded")) == 1
    assert client.ask("remove", "POST") == {"removed": 1}
    (removed,) = client.rows(show="excluded", search="bob")
    assert (removed["map"], removed["frames"], removed["version"]) == ("Coast", 10, None)
    playshard.forget("Ada", dataset)
    left_out = {row["reason"]: row["frames"] for row in client.rows(show="left out")}
    assert (
        left_out == playshard.info(dataset)["left_out"] == {"excluded": 10, "forgotten player": 23}
    )


def test_a_removed_recording_is_listed_as_excluded_and_can_be_readmitted(serve, stock, dataset):
    client = serve(dataset)
    playshard.exclude(client.rows(search="ada")[0]["recording"], dataset)
    (removed,) = client.rows(show="excluded", search="ada")
    client.ask("readmit", "POST", key=removed["exclusion"])
    assert client.rows(show="excluded") == []
    built(stock / "r", dataset, shortest_clip=10, shard_size="1kB")
    assert len(client.rows()) == 6


@pytest.mark.parametrize("codec", ["h264", "npy"])
def test_any_frame_of_a_long_clip_is_the_one_that_is_loaded(serve, tmp_path, codec):
    folder = make_recording(tmp_path / "r", count=600, fps=29.97, size=(16, 2))
    client = serve(built(folder.path, tmp_path / "set", clip_frames=600, codec=codec))
    (row,), (sample,) = client.rows(), playshard.load(tmp_path / "set")
    clip = client.ask("clip", key=row["key"])
    assert b64decode(clip["actions"]) == sample["actions"].tobytes()
    for first in (0, 32, 80, 576, 599, 249):
        assert client.numbers(row, first) == list(range(first, min(first + clip["batch"], 600)))
    (last,) = client.ask("frames", key=row["key"], version=row["version"], first=599, lossless=True)
    error = np.abs(pixels_of(last["pictures"][0]) - sample["frames"][599, 0].astype(int)).max()
    assert error <= (0 if codec == "npy" else 2)
    client.ask("frames", status=400, key=row["key"], version=row["version"], first=600)


def test_format_1_and_a_dataset_without_clips_open(serve, dataset):
    client = serve(ROOT / "tests" / "formats" / "1" / "dataset")
    assert client.numbers(client.rows()[0], 0)[:3] == [0, 1, 2]
    assert client.rows(show="left out") == []
    for player in ("Ada", "Bob"):
        playshard.forget(player, dataset)
    client = serve(dataset)
    assert client.rows(search="ada") == [] and len(client.rows(show="left out")) == 2


def test_what_a_build_has_changed_is_neither_shown_nor_excluded_as_the_old(serve, stock, dataset):
    client = serve(dataset)
    row = client.rows(sort="time", descending=False)[0]
    build_unpainted(stock / "r", dataset, replace=True)
    old = {"key": row["key"], "version": row["version"]}
    assert "it has changed" in client.refusal("frames", **old, first=0)
    assert "it has changed" in client.refusal("exclude", "POST", **old)
    assert [row["frames"] for row in client.rows()] == [23, 23]


def test_another_key_can_watch_and_is_told_why_it_cannot_exclude(serve, dataset, monkeypatch):
    monkeypatch.setenv("PLAYSHARD_KEY", "another")
    client = serve(dataset)
    row = client.rows()[0]
    assert client.numbers(row, 0) and "another pseudonym key" in client.ask("list")["locked"]
    client.ask("exclude", "POST", 400, key=row["key"], version=row["version"])


def test_recordings_are_cut_as_by_a_build_and_what_is_left_out_plays(serve, tmp_path):
    folder = make_recording(tmp_path / "r", count=200, size=SIZE)
    values = np.where((np.arange(200) < 140) | (np.arange(200) >= 190), 0.5, np.nan)
    write_log(log_path(folder.path, 0), {"throttle": Series.of(beat(200), values)})
    part = make_recording(tmp_path / "r", "part", 20, size=SIZE)
    make_recording(tmp_path / "r", "whole", 20, size=SIZE, replaces=[part.recording.id])
    result = build_unpainted(tmp_path / "r", tmp_path / "set")
    (tmp_path / "r" / "broken").mkdir()
    (tmp_path / "r" / "broken" / "recording.json").write_text("{")
    before, client = files_of(tmp_path / "r"), serve(tmp_path / "r")
    index = Dataset.open(tmp_path / "set").table(INDEX, ["key", "frames"]).to_pylist()
    assert sorted((r["key"], r["frames"]) for r in client.rows()) == [
        tuple(r.values()) for r in index
    ]
    rows = {row["reason"]: row for row in client.rows(show="left out")}
    assert "not a readable recording" in rows.pop("failed")["note"]
    assert {reason: row["frames"] for reason, row in rows.items()} == result.left_out
    assert client.numbers(rows["too short"], 0) == list(range(190, 200))
    client.ask("exclude", "POST", 404, key=index[0]["key"])
    assert files_of(tmp_path / "r") == before


def test_a_stretch_names_its_rule_and_its_command_brings_it_back(serve, tmp_path):
    folder = make_recording(tmp_path / "r", count=40, fps=4, size=SIZE)
    folder.video(0).unlink()
    write_video(folder.video(0), [np.full((*SIZE[::-1], 3), 99, np.uint8)] * 40, fps=4)
    write_log(log_path(folder.path, 0), {"throttle": Series.of(beat(40, 4), np.zeros(40))})
    assert has_scans(Entry.read(folder.path), make_missing=True)
    client = serve(tmp_path / "r")
    (row,) = client.rows(show="left out")
    assert (row["reason"], row["note"]) == ("frozen", "No control is touched.")
    assert CliRunner().invoke(app, shlex.split(row["keep"])[1:]).exit_code == 0
    assert "0.9 s or more (frozen_seconds)" in client.ask("about")["rules"]["frozen"]
    assert [row["frames"] for row in client.rows()] == [40]


def test_a_recording_that_is_replaced_gives_way_to_the_new_one(serve, tmp_path):
    old = make_recording(tmp_path / "r", "old", 20, size=SIZE)
    client = serve(tmp_path / "r")
    (row,) = client.rows()
    new = make_recording(tmp_path / "r", "new", 20, size=SIZE)
    shutil.rmtree(old.path)
    assert "it has changed, or is gone" in client.refusal("clip", key=row["key"])
    (row,) = client.rows()
    assert row["recording"] == new.path.name and client.numbers(row, 19) == [19]
    assert client.rows(show="left out") == []


def test_a_game_that_draws_less_often_than_it_was_captured_is_cut_at_its_rate(serve, tmp_path):
    folder = make_recording(tmp_path / "r", count=90)
    wall = np.random.default_rng(0).integers(0, 256, (6, 20, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    folder.video(0).unlink()
    write_video(folder.video(0), (wall[:, n - n % 3 :][:, :64].copy() for n in range(90)), fps=30)
    assert has_scans(Entry.read(folder.path), make_missing=True)
    before, client = files_of(folder.path), serve(folder.path)
    (row,) = client.rows()
    assert client.ask("clip", key=row["key"])["fps"] == 10 and files_of(folder.path) == before
    as_built = build_unpainted(folder.path, tmp_path / "set", dry_run=True)
    assert row["frames"] == as_built.kept


def test_the_command_that_the_page_gives_scans_the_recordings(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_recording(tmp_path / "Ada's play", count=20)
    client = serve(tmp_path / "Ada's play")
    client.rows()
    assert client.ask("list")["unscanned"] == 1
    _, *words = shlex.split(client.ask("about")["scan"])
    assert CliRunner().invoke(app, words).exit_code == 0
    client.ask("about")
    client.rows()
    assert client.ask("list")["unscanned"] == 0


def test_a_damaged_clip_is_named_and_can_be_excluded(serve, dataset):
    row = Dataset.open(dataset).table(INDEX).to_pylist()[0]
    (dataset / row["shard"]).write_bytes((dataset / row["shard"]).read_bytes()[:900])
    client = serve(dataset)
    assert f"cut short at clip {row['key']}" in client.refusal("clip", key=row["key"])
    damaged, sound = client.rows(sort="time", descending=False)[:2]
    assert client.numbers(sound, 0)[0] == 10
    client.exclude(damaged)
    client.ask("remove", "POST")
    assert playshard.verify(dataset, workers=0).ok


def test_nothing_outside_a_dataset_is_served(serve, dataset):
    stored = Dataset.open(dataset)
    rows = stored.table(INDEX).to_pylist()
    outside = [shutil.move(dataset / row["shard"], dataset.parent) for row in rows[:3]]
    (dataset / rows[0]["shard"]).symlink_to(outside[0])
    rows[1]["shard"], rows[2]["shard"] = f"../{rows[1]['shard']}", str(outside[2])
    pq.write_table(pa.Table.from_pylist(rows, stored.table(INDEX).schema), dataset / INDEX)
    checksum = hashlib.sha256((dataset / INDEX).read_bytes()).hexdigest()
    manifest = (dataset / MANIFEST).read_text()
    (dataset / MANIFEST).write_text(manifest.replace(stored.manifest.files[INDEX].sha256, checksum))
    client = serve(dataset)
    assert "this link leads out" in client.refusal("clip", key=rows[0]["key"])
    assert "this link leads out" in client.refusal("sections")
    for row in rows[1:3]:
        assert "a shard that the manifest lacks" in client.refusal("clip", key=row["key"])
    for address in (
        "/page/../report.py",
        "/page/..%2freport.py",
        "/page/view.html",
        "/manifest.json",
    ):
        assert client.send(address, headers=client.token)[0].status == 404
    (dataset / INDEX).symlink_to(shutil.move(dataset / INDEX, dataset.parent))
    assert "this link leads out" in client.refusal("list")


def test_nothing_outside_a_folder_of_recordings_is_served(serve, stock, tmp_path):
    own = make_recording(tmp_path / "r", count=20, size=SIZE)
    (tmp_path / "r" / "more").symlink_to(stock / "r")
    client = serve(tmp_path / "r")
    (row,), (link,) = client.rows(), client.rows(show="left out")
    assert "this link leads out" in link["note"] and "Ada" not in str(link)
    assert "this link leads out" in client.refusal("sections")
    own.video(0).symlink_to(shutil.move(own.video(0), tmp_path))
    assert "this link leads out" in client.refusal("clip", key=row["key"])


def test_only_its_own_page_is_answered(serve, dataset):
    before, client = files_of(dataset), serve(dataset)
    row = client.rows()[0]
    clip = f"key={row['key']}&version={row['version']}"
    for address, method in (
        ("/list", "GET"),
        (f"/frames?{clip}&first=0", "GET"),
        (f"/exclude?{clip}", "POST"),
    ):
        for headers in (
            {},
            client.token | {"Host": f"rebound.invalid:{client.port}"},
            client.token | {"Origin": "http://127.0.0.1:1"},
            client.token | {"Origin": "null"},
            client.token | {"Sec-Fetch-Site": "same-site"},
        ):
            answer, _ = client.send(address, method, headers)
            assert answer.status in (400, 403), (address, headers)
            assert not answer.getheader("Access-Control-Allow-Origin")
    assert client.send("/", headers={"Host": "127.0.0.1.rebound.invalid"})[0].status == 400
    assert client.send(f"/exclude?{clip}", headers=client.token)[0].status == 405
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document", "Host": "localhost:9"}
    assert client.send("/", headers=link)[0].status == 200
    assert files_of(dataset) == before


def test_excluded_clips_leave_the_shards_when_the_viewer_closes(dataset):
    playshard.annotate(dataset, lambda sample: 1, name="one", workers=0)
    with view(dataset) as viewer:
        client = Client(viewer.url)
        (key,) = client.exclude(client.rows()[0])
        assert not playshard.verify(dataset, workers=0).ok
    assert not any(key.encode() in shard.read_bytes() for shard in dataset.rglob("*.tar"))


def test_wrong_use_is_named_and_a_closed_viewer_frees_its_port(dataset, tmp_path):
    (tmp_path / "empty").mkdir()
    for path, said in (("gone", "no such file"), ("empty", "holds no recording")):
        with pytest.raises(PlayshardError, match=said):
            view(tmp_path / path)
    with view(dataset) as viewer:
        port = Client(viewer.url).port
        assert viewer.url == f"http://127.0.0.1:{port}/"
        with pytest.raises(PlayshardError, match=f"--port {port}: another program is using it"):
            view(dataset, port=port)
    socket.create_server(("127.0.0.1", port)).close()


@pytest.mark.long
@pytest.mark.parametrize("ending", ["SIGINT", "SIGHUP", "SIGKILL"])
def test_an_exclusion_outlasts_the_command_however_that_ends(dataset, ending):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A test run in the background inherits signals that are ignored.
    caught = signal.SIGHUP if ending == "SIGHUP" else signal.SIGINT
    before = signal.signal(caught, signal.default_int_handler)
    with subprocess.Popen([*PLAYSHARD, "view", dataset], **pipes) as process:
        signal.signal(caught, before)
        try:
            client = Client(process.stdout.readline())
            client.ask("sections")
            (key,) = client.exclude(client.rows()[0])
        finally:
            process.send_signal(getattr(signal, ending))
        said = process.stderr.read()
    keys = [sample["key"] for sample in playshard.load(dataset)]
    assert len(keys) == 5 and key not in keys
    if ending == "SIGINT":
        assert process.returncode == 0 and "Removing 1 excluded clip" in said
        assert "Traceback" not in said
    assert playshard.verify(dataset, workers=0).ok == (ending != "SIGKILL")


@pytest.mark.long
def test_a_viewer_that_nobody_holds_serves_until_its_program_ends_and_then_closes(dataset):
    program = (
        "import sys, playshard; from tests.review.client import Client;"
        "client = Client(playshard.view(sys.argv[1]).url); client.exclude(client.rows()[0])"
    )
    subprocess.run([sys.executable, "-c", program, dataset], cwd=ROOT, check=True, timeout=60)
    assert playshard.info(dataset)["clips"] == 5 and playshard.verify(dataset, workers=0).ok


@pytest.mark.long
def test_a_bucket_is_watched_and_changed_like_a_disk(stock):
    with s3_server() as (_, direct):
        direct.put(str(stock), "bucket/all", recursive=True)
        with view("s3://bucket/all/r") as viewer:
            client = Client(viewer.url)
            (row,) = client.rows(player="Ada")
            assert row["recording"].startswith("Ada-") and client.numbers(row, 22) == [22]
        with view("s3://bucket/all/set") as viewer:
            client = Client(viewer.url)
            first, second = client.rows(sort="time", descending=False)[:2]
            assert client.numbers(second, 9) == [19]
            client.exclude(first)
            client.exclude(second)
            assert client.ask("undo", "POST", key=first["key"]) == [second["key"]]
            assert len(list(playshard.load("s3://bucket/all/set"))) == 5
            assert wait_for(lambda: client.ask("sections"))["kept"] == 46
