import json
import shutil
import signal
import subprocess
import time

import pytest

import playshard as package
from playshard.errors import PlayshardError
from playshard.locations import locate
from playshard.review.demo import SAMPLE
from playshard.shards import lease
from tests.bucket import objects, s3_server
from tests.support import (
    PLAYSHARD,
    UNPAINTED,
    build_unpainted,
    files_of,
    kill,
    make_recording,
    need_module,
    playshard,
    wait_for,
)

OPTIONS = ["--shard-size", "60kB", "--workers", "2", *UNPAINTED]


@pytest.fixture(scope="module")
def s3():
    with s3_server() as server:
        yield server


@pytest.fixture(scope="module")
def local(s3, tmp_path_factory):
    """Recordings, which are also in the bucket, and their dataset."""
    folder = tmp_path_factory.mktemp("local")
    for number in range(4):
        make_recording(folder / "r", f"r{number}", 1100)
    playshard("build", folder / "r", "-o", folder / "set", *OPTIONS)
    s3[1].put(str(folder / "r"), "bucket/r", recursive=True)
    return folder


def start(prefix, direct):
    command = [*PLAYSHARD, "build", "s3://bucket/r", "-o", f"s3://{prefix}", *OPTIONS]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: any(key.endswith(".clips") for key in direct.find(prefix)))
    return process


@pytest.mark.long
def test_a_build_outlasts_a_stopped_server_and_keeps_a_second_one_out(s3, local):
    gate, direct = s3
    process = start("bucket/outage", direct)
    gate.shut()
    time.sleep(10)
    assert process.poll() is None
    process.send_signal(signal.SIGSTOP)  # Held in mid-build while the second one tries.
    gate.open()
    second = playshard("build", local / "r", "-o", "s3://bucket/outage", *OPTIONS, status=1)
    process.send_signal(signal.SIGCONT)
    assert "another playshard command" in second.stderr
    _, said = process.communicate()
    assert process.returncode == 0, said
    assert objects(direct, "bucket/outage") == files_of(local / "set")


@pytest.mark.long
def test_a_killed_build_in_a_bucket_is_finished_by_the_next(s3, local):
    process = start("bucket/killed", s3[1])
    kill(process)
    process.communicate()
    playshard("build", "s3://bucket/r", "-o", "s3://bucket/killed", *OPTIONS)
    assert objects(s3[1], "bucket/killed") == files_of(local / "set")


@pytest.mark.long
def test_every_command_works_in_a_bucket(s3, tmp_path):
    need_module("h5py")
    root, dataset = "s3://bucket/races", "s3://bucket/duels"
    videos = [SAMPLE / f"aalborg_p{n}.mp4" for n in (1, 2)]
    made = [playshard("extract", v, "--hud", "torcs", "-o", root).stdout.strip() for v in videos]
    assert playshard("extract", videos[0], "--hud", "torcs", "-o", root).stdout.strip() == made[0]
    assert len(playshard("labels", made[1]).stdout.splitlines()) == 181
    playshard("tag", made[0], "--map", "aalborg", "--player", "Ida")
    assert playshard("maps", root).stdout == f"{made[1]}\taalborg\n"
    playshard("sync", *made, "-o", root)
    shutil.copy(SAMPLE / "corkscrew.mp4", tmp_path / "v.mp4")
    playshard("import", tmp_path / "v.mp4", "-o", root)
    about = json.loads(playshard("info", root, "--json").stdout)
    assert about["recordings"] == 2 and list(about["left_out"]) == ["part of another recording"]

    playshard("build", root, "-o", dataset, "--preset", "multiverse", "--redact", "profile")
    playshard("verify", dataset)
    playshard("report", dataset, "--compare", made[0], "-o", tmp_path / "report.html")
    playshard("export", dataset, "--to", "multiverse", "-o", "s3://bucket/hdf5")
    assert objects(s3[1], "bucket/hdf5")["piece_0.hdf5"].startswith(b"\x89HDF")
    playshard("export", dataset, "--to", "lerobot", "-o", "s3://bucket/lerobot")
    assert any(name.endswith("info.json") for name in objects(s3[1], "bucket/lerobot"))
    playshard("forget", "Ida", dataset)
    assert not [name for name in objects(s3[1], "bucket/duels") if "tar" in name or "work" in name]


def test_bots_continue_in_a_bucket(s3):
    need_module("vizdoom")
    command = ["generate", "vizdoom:basic", "--episode-frames", 20, "-o", "s3://bucket/bots"]
    counts = [len(playshard(*command, "--episodes", n).stdout.splitlines()) for n in (1, 2)]
    assert counts == [1, 1]


def test_a_missing_bucket_is_a_message(s3, tmp_path):
    folder = make_recording(tmp_path, count=20)
    said = playshard("build", folder.path, "-o", "s3://nowhere/set", *UNPAINTED, status=1).stderr
    assert "bucket does not exist" in said
    assert "not a dataset" in playshard("verify", "s3://bucket/nothing", status=1).stderr


def test_of_two_writers_that_find_one_stale_lease_only_one_takes_over(s3, monkeypatch):
    lock = locate("s3://bucket/stale/lock")
    lock.write_text(json.dumps({"token": "dead", "machine": 0, "pid": 1, "until": 0}))
    seen_by_both, succession = [lease._lease_chain(lock)], lease._lease_chain
    with lease.sole_writer(lock, lock) as check:
        monkeypatch.setattr(
            lease,
            "_lease_chain",
            lambda path: seen_by_both.pop() if seen_by_both else succession(path),
        )
        with pytest.raises(PlayshardError, match="another"), lease.sole_writer(lock, lock):
            pass
        check()
    assert not objects(s3[1], "bucket/stale")


def test_annotations_in_a_bucket_follow_an_exclusion(s3, tmp_path):
    make_recording(tmp_path / "r", count=40)
    build_unpainted(tmp_path / "r", tmp_path / "set", clip_frames=20)
    s3[1].put(str(tmp_path / "set"), "bucket/noted", recursive=True)
    for dataset in (tmp_path / "set", "s3://bucket/noted"):
        package.annotate(dataset, lambda clip: clip["key"], name="note", workers=0)
        package.exclude(package.load(dataset)[0]["key"], dataset)
        (clip,) = package.load(dataset, extras=["note"])
        assert clip["note"] == clip["key"] and package.verify(dataset, workers=0).ok
    assert objects(s3[1], "bucket/noted") == files_of(tmp_path / "set")
