"""What holds for every export that writes a folder and finishes it."""

import json
import shutil

import pyarrow.parquet as pq
import pytest

import playshard
from playshard.errors import UsageError
from playshard.folders import EXPORT_WORK
from playshard.schemas.recording import Player
from tests.shards.sets import built
from tests.support import files_of, killed_before, make_recording, numbered

FORMATS = {
    "lerobot": ({}, "meta/info.json"),
    "mira": ({"buttons": "jump"}, "index.json"),
    "clips": ({"frames": 13}, "clips.parquet"),
}


def data_in(folder):
    return {name: data for name, data in files_of(folder).items() if EXPORT_WORK not in name}


@pytest.mark.parametrize("to", FORMATS)
def test_a_rerun_writes_what_is_missing_with_the_same_bytes(duels, tmp_path, to):
    options, last = FORMATS[to]
    made = playshard.export(duels, tmp_path, to=to, workers=0, **options).made
    whole, written = data_in(tmp_path), made[0].stat().st_mtime_ns
    assert whole[last]
    for missing in (tmp_path / last, made[-1]):
        assert made[0].stat().st_mtime_ns == written
        missing.unlink()
        assert playshard.export(duels, tmp_path, to=to, workers=0, **options).made == made
        assert data_in(tmp_path) == whole


def test_a_killed_export_is_no_dataset_until_the_next_run_finishes_it(duels, tmp_path):
    killed_before(
        "p2/chunk-000/file-000.mp4", "export", duels, "--to", "lerobot", "-o", tmp_path / "a"
    )
    assert len(list(tmp_path.rglob("*.mp4"))) == 1 and not (tmp_path / "a" / "meta").exists()
    for name in "ab":
        playshard.export(duels, tmp_path / name, to="lerobot")
    assert files_of(tmp_path / "a") == files_of(tmp_path / "b")


@pytest.mark.parametrize("to", FORMATS)
def test_an_export_with_a_damaged_shard_is_not_finished(duels, tmp_path, to):
    options, last = FORMATS[to]
    dataset = shutil.copytree(duels, tmp_path / "set")
    (dataset / "train-000000.tar").write_bytes(b"")
    (failure,) = playshard.export(dataset, tmp_path / "out", to=to, workers=0, **options).failures
    assert "cut short" in str(failure) and not (tmp_path / "out" / last).exists()


class Lengths(playshard.FolderExporter):
    def part_files(self, part):
        return [f"{part.number}/length.txt"]

    def write_part(self, folder, part):
        folder.write(f"{part.number}/length.txt", b"%d" % part.pieces[0].frames)

    def finish_folder(self, folder, parts):
        folder.write_json("all.json", [piece.frames for part in parts for piece in part.pieces])


@pytest.fixture
def two_players(tmp_path):
    for name, count in (("Ada", 3), ("Bob", 4)):
        make_recording(tmp_path / "r", name, count, people=False, players=[Player(name=name)])
    return built(tmp_path / "r", tmp_path / "set")


def test_an_export_made_before_a_forget_is_stale(two_players, tmp_path):
    playshard.export(two_players, tmp_path / "old", to=Lengths(), workers=0)
    assert sorted(json.loads((tmp_path / "old" / "all.json").read_text())) == [3, 4]
    playshard.forget("Ada", two_players)
    with pytest.raises(UsageError, match="stale: it may hold what forget"):
        playshard.export(two_players, tmp_path / "old", to=Lengths(), workers=0)
    for _ in range(2):
        (file,) = playshard.export(two_players, tmp_path / "new", to=Lengths(), workers=0).made
        assert file.read_text() == "4"


def test_an_exclusion_that_was_undone_does_not_hide_a_later_forget(two_players, tmp_path):
    key = next(iter(playshard.load(two_players)))["key"]
    playshard.exclude(key, two_players)
    playshard.export(two_players, tmp_path / "old", to=Lengths(), workers=0)
    playshard.exclude(key, two_players, undo=True)
    make_recording(tmp_path / "r", "third", 5, people=False)
    playshard.forget("Ada", built(tmp_path / "r", two_players))
    with pytest.raises(UsageError, match="stale"):
        playshard.export(two_players, tmp_path / "old", to=Lengths(), workers=0)


def test_a_forget_during_an_export_makes_it_stale(two_players, tmp_path):
    class Overtaken(Lengths):
        def write_part(self, folder, part):
            super().write_part(folder, part)
            if part.number:
                playshard.forget("Ada", two_players)

    with pytest.raises(UsageError, match="stale"):
        playshard.export(two_players, tmp_path / "out", to=Overtaken(), workers=0)
    assert not (tmp_path / "out" / "all.json").exists()


def test_an_exporter_stays_in_its_folder(two_players, tmp_path):
    class Straying(Lengths):
        def write_part(self, folder, part):
            folder.write("../stray", b"")

    done = playshard.export(two_players, tmp_path / "out", to=Straying(), workers=0)
    assert "outside the export" in str(done.failures[0]) and not (tmp_path / "stray").exists()


def test_gamengens_ids_mean_the_same_in_every_split(tmp_path):
    for number in range(4):
        with playshard.RecordingWriter(
            tmp_path / "r", dict.fromkeys("abcd", "button"), fps=8.75, people=False
        ) as writer:
            for step in range(2):
                writer.add_frame(numbered(10 * number + step))
            for name in "abcd":
                writer.add_event(0, name, name == "abcd"[number])
    dataset = built(tmp_path / "r", tmp_path / "set", size="320x240", split="1,1,0")
    ids = {}
    for split in ("train", "val"):
        options = {"to": "gamengen", "channels": "health=0", "split": split, "workers": 0}
        made = playshard.export(dataset, tmp_path / split, **options).made
        ids[split] = [pq.read_table(file)["actions"][0].as_py() for file in made]
    assert sorted(ids["train"] + ids["val"]) == [0, 1, 2, 3]
    tables = [(tmp_path / split / "action_ids.json").read_text() for split in ids]
    assert tables[0] == tables[1]
    assert [one["buttons"] for one in json.loads(tables[0])["actions"]] == list(map(list, "abcd"))
