"""A build destroys nothing unless it is told to, and commands that meet do each other no harm."""

import errno
import importlib
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from types import SimpleNamespace

import pytest

import playshard
from playshard.errors import PlayshardError, UsageError
from playshard.folders import INDEX, MANIFEST
from playshard.review.view import dataset_clips
from playshard.review.view.clip_table import Query
from playshard.review.view.verdict_marks import Marks
from playshard.schemas.annotations import table_name
from playshard.shards.builder import workspace
from playshard.shards.dataset import Dataset
from tests.shards.plays import build, key_with, numbers_in, picture, recorded, run, stored
from tests.support import files_of, write_video


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    home = tmp_path_factory.mktemp("stock")
    recorded(home / "r", "one", run(1, 0, 20)), recorded(home / "r", "two", run(3, 0, 10))
    build(home / "r", home / "set")
    playshard.annotate(home / "set", lambda sample: sample["state"], name="seen", workers=0)
    return home


@pytest.fixture
def dataset(stock, tmp_path):
    return shutil.copytree(stock, tmp_path / "home") / "set"


@pytest.fixture
def root(dataset):
    return dataset.with_name("r")


def test_annotations_survive_new_tags_and_a_change_of_a_setting(root, dataset):
    playshard.tag(root, game="Rally", map="Alps", player="Ada")
    assert not build(root, dataset, dry_run=True).discarded
    build(root, dataset)
    changed = playshard.build(root, dataset, change=True, split="0,1,0", workers=0).manifest
    assert (changed.recipe.clip_frames, changed.annotations["seen"].clips) == (10, 3)
    for result in stored(dataset, "annotations/seen/val-*.tar").values():
        assert (result["seen.npy"] == result["state.npy"]).all() and result["json"]["map"] == "Alps"
    assert playshard.verify(dataset, workers=0).ok


def test_annotations_follow_the_pixels_and_not_the_bytes_that_store_them(root, dataset):
    assert not build(root, dataset, replace=True, codec="lossless").discarded
    assert playshard.info(dataset)["annotations"] == {"seen": 3}
    with pytest.raises(UsageError, match="3 results of seen"):
        build(root, dataset, replace=True, codec="h264")


def test_a_table_that_is_damaged_or_out_of_reach_costs_no_results(root, dataset, monkeypatch):
    table, before, opened = dataset / table_name("seen"), files_of(dataset), Path.open

    def failing(file, *args, **options):
        if file == table:
            raise OSError(errno.EIO, "Input/output error")
        return opened(file, *args, **options)

    with monkeypatch.context() as patch, pytest.raises(PlayshardError, match=table.name):
        patch.setattr(Path, "open", failing)
        playshard.exclude(key_with(dataset, 100), dataset)
    assert files_of(dataset) == before
    table.write_bytes(b"")
    with pytest.raises(UsageError, match="3 results of seen"):
        build(root, dataset)
    assert len(stored(dataset, "annotations/seen/*.tar")) == 3
    assert build(root, dataset, discard=True).discarded.annotations == {"seen": 3}


@pytest.mark.parametrize(("cause", "lost"), [("size", 3), ("delay", 2)])
def test_annotations_go_only_when_the_build_is_told_so(root, dataset, caplog, cause, lost):
    options = {"size": "16x12", "replace": True} if cause == "size" else {}
    if cause == "delay":
        playshard.tag(next(root.glob("one-*")), delay=0.2)
    before = files_of(dataset)
    assert build(root, dataset, dry_run=True, **options).discarded.annotations == {"seen": lost}
    assert f"would delete {lost} results of seen" in caplog.text and files_of(dataset) == before
    with pytest.raises(UsageError, match=rf"would delete {lost} results of seen.*--discard"):
        build(root, dataset, **options)
    assert before.items() <= files_of(dataset).items()
    build(root, dataset, discard=True, **options)
    assert len(stored(dataset, "annotations/seen/*.tar")) == 3 - lost


def test_a_build_anew_drops_a_recording_only_when_it_is_told_so(root, dataset):
    one = next(root.glob("one-*"))
    with pytest.raises(UsageError, match="1 result of seen, the clips of 1 recording"):
        build(one, dataset, replace=True)
    playshard.annotate(dataset, name="seen", remove=True)
    assert build(one, dataset, replace=True, dry_run=True).discarded.recordings == 1
    with pytest.raises(UsageError, match="1 recording not given again"):
        build(one, dataset, replace=True)
    build(one, dataset, replace=True, discard=True)
    assert numbers_in(dataset) == set(run(1, 0, 20))


@pytest.mark.parametrize("form", ["name", "function"])
def test_a_change_in_an_imported_module_is_a_change_of_the_function(dataset, monkeypatch, form):
    monkeypatch.chdir(home := dataset.parent)
    monkeypatch.syspath_prepend(home)
    (home / f"by_{form}.py").write_text(
        f"import weights_{form} as weights\ndef scaled(sample): return weights.factor()"
    )
    for factor in (1, 20):
        (home / f"weights_{form}.py").write_text(f"def factor(): return {factor}")
        function = f"by_{form}:scaled"
        if form == "function":
            sys.modules.pop("by_function", None), sys.modules.pop("weights_function", None)
            function = __import__("by_function").scaled
        for due in (3, 0):
            assert playshard.annotate(dataset, function, name="x", workers=0).annotated == due
        assert {sample["x"] for sample in playshard.load(dataset, extras="x")} == {factor}


@pytest.mark.long
def test_workers_run_no_newer_code_than_python_has_imported(dataset, monkeypatch):
    monkeypatch.syspath_prepend(dataset.parent)
    (file := dataset.with_name("edited.py")).write_text("N = 1\ndef n(sample): return N")
    module = importlib.import_module("edited")
    file.write_text("N = 200\ndef n(sample): return N")
    with pytest.raises(UsageError, match="changed since Python imported"):
        playshard.annotate(dataset, module.n, name="n", workers=1)
    playshard.annotate(dataset, importlib.reload(module).n, name="n", workers=1)
    assert {sample["n"] for sample in playshard.load(dataset, extras="n")} == {200}


def test_a_reader_that_meets_a_commit_says_that_the_dataset_changed(dataset):
    opened, samples = Dataset.open(dataset), playshard.load(dataset)
    playshard.exclude(key_with(dataset, 100), dataset)
    for read in (lambda: opened.table(INDEX), lambda: list(samples)):
        with pytest.raises(PlayshardError, match="changed while it was being read"):
            read()


def test_a_viewer_that_meets_half_a_commit_waits_and_shows_the_new_clips(dataset, monkeypatch):
    def all_but_the_manifest(source, target):
        if target.name == MANIFEST:
            raise KeyboardInterrupt
        source.replace(target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(workspace, "move_file", all_but_the_manifest)
        playshard.exclude(key_with(dataset, 100), dataset)
    with pytest.raises(PlayshardError, match="changed while it was being read"):
        Dataset.open(dataset).table(INDEX)
    finishing = SimpleNamespace(sleep=lambda _: workspace.Workspace(dataset).recover())
    monkeypatch.setattr(dataset_clips, "time", finishing)
    assert len(dataset_clips.DatasetClips(dataset).page(Query(), Marks())["rows"]) == 2


def at_once(work):
    with ThreadPoolExecutor(3) as threads:
        return list(threads.map(work, range(3)))


def test_three_imports_and_then_three_first_builds_at_once_all_succeed(tmp_path):
    video = write_video(tmp_path / "v.mp4", map(picture, run(1)), fps=10)
    video.with_suffix(".csv").write_text("frame,steer\n0,1\n39,1\n")
    imports = at_once(lambda _: playshard.import_recordings(video, tmp_path / "r", workers=0))
    assert [one.made for one in imports] == [list((tmp_path / "r").iterdir())] * 3
    builds = at_once(lambda number: build(tmp_path / "r", tmp_path / str(number)))
    assert [(one.failures, one.kept) for one in builds] == [([], 40)] * 3


def test_a_writer_that_ends_takes_no_folder_from_one_that_begins(tmp_path, monkeypatch):
    threads, ending = ThreadPoolExecutor(1), workspace.workspace(tmp_path / "set")
    threads.submit(ending.__enter__).result(10)

    def lock_later(lock, _):
        wait([threads.submit(ending.__exit__, None, None, None)], timeout=0.3)
        raise PlayshardError(lock, f"its folder exists: {lock.parent.exists()}", "")

    monkeypatch.setattr(workspace, "sole_writer", lock_later)
    with threads, pytest.raises(PlayshardError, match="exists: True"):
        workspace.workspace(tmp_path / "set").__enter__()
