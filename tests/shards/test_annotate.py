import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import webdataset

import playshard
from playshard.errors import PlayshardError, UsageError
from playshard.schemas.recording import Player, Tags
from tests.shards.sets import SIZE, built, numbers
from tests.support import PLAYSHARD, ROOT, files_of, make_recording, need_module, number_of


def shown(sample):
    return np.array([[number_of(frame[0])] for frame in sample["frames"]], np.int16)


def annotate(dataset, function=shown, name="shown", **options):
    return playshard.annotate(dataset, function, name=name, **{"workers": 0, **options})


def record(root, player, count):
    return make_recording(root, player, count, size=SIZE, players=[Player(name=player)])


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    root = tmp_path_factory.mktemp("stock")
    record(root / "r", "Ada", 47), record(root / "r", "Bob", 30)
    built(root / "r", root / "set", shard_size="30kB")
    return root


@pytest.fixture
def dataset(stock, tmp_path):
    return shutil.copytree(stock, tmp_path / "home") / "set"


def check(dataset, **options):
    """Every window has its own frames' results, and no other result is anywhere in the folder."""
    assert playshard.verify(dataset, workers=0).failures == []
    for sample in playshard.load(dataset, 7, 3, True, extras="shown", **options):
        assert sample["shown"][:, 0].tolist() == numbers(sample)
    keys = {clip["key"] for clip in playshard.load(dataset, frames=False, **options)}
    tars = [str(file) for file in dataset.glob("annotations/shown/*")]
    assert sorted(s["__key__"] for s in webdataset.WebDataset(tars, shardshuffle=False)) == sorted(
        keys
    )
    assert not (dataset / ".playshard-work").exists()
    return len(keys)


def test_results_are_cut_like_actions_and_need_no_video(dataset):
    shards = {file: file.read_bytes() for file in dataset.glob("*.tar")}
    assert annotate(dataset).annotated == check(dataset) == 8
    annotate(dataset, lambda sample: f"ü from {numbers(sample)[0]}", "caption")
    annotate(dataset, lambda sample: np.float32(numbers(sample)[0]), "first")
    assert {file: file.read_bytes() for file in dataset.glob("*.tar")} == shards
    before = files_of(dataset)
    assert annotate(dataset).annotated == 0 and files_of(dataset) == before

    for shard in shards:
        shard.unlink()
    extras = ["shown", "caption", "first"]
    samples = list(
        playshard.load(dataset, 5, frames=False, extras=extras, where={"first": (10, 20)})
    )
    assert sorted(s["shown"][0, 0] for s in samples) == [10, 10, 15, 15, 20, 20, 25, 25]
    for sample in samples:
        assert "frames" not in sample and sample["caption"] == f"ü from {sample['first']:g}"
        assert np.allclose(sample["actions"][:, 0] * 1000, sample["shown"])
    tars = [str(file) for file in dataset.glob("annotations/shown/*.tar")]
    for clip in webdataset.WebDataset(tars, shardshuffle=False).decode():
        assert np.allclose(clip["actions.npy"][:, 0] * 1000, clip["shown.npy"])


@pytest.mark.parametrize("window", [4, 5, 14, [0, 7, 8]])
def test_a_window_has_the_caption_of_the_clip_that_holds_most_of_its_frames(dataset, window):
    annotate(dataset, lambda sample: f"from {numbers(sample)[0]}", "caption")
    for sample in playshard.load(dataset, window, 1, extras="caption"):
        starts = [number // 10 * 10 for number in numbers(sample)]
        assert sample["caption"] == f"from {max(starts, key=starts.count)}"
        assert sample["key"].endswith(f"_{starts[0]:08}")


@pytest.mark.parametrize(
    ("window", "whole_rows"), [(8, False), (5, False), (5, True), ([0, 1, 4], False)]
)
def test_rows_at_a_lower_rate_begin_with_their_window(dataset, window, whole_rows):
    def latents(sample):
        return shown(sample)[::4][: len(sample["frames"]) // 4 if whole_rows else None]

    assert "--every 4" in str(annotate(dataset, latents, "latents").failures[0])
    assert annotate(dataset, latents, "latents", every=4).ok
    samples = list(playshard.load(dataset, window, 4, extras=["latents"]))
    assert len(samples) >= 7
    for sample in samples:
        first = numbers(sample)[0]
        assert sample["latents"][:, 0].tolist() == [first, first + 4]
    with pytest.raises(UsageError, match="multiple of 4"):
        playshard.load(dataset, 8, 3, extras=["latents"])


def test_results_follow_their_clips(dataset):
    recordings = dataset.parent / "r"
    annotate(dataset)
    cy = record(recordings, "Cy", 20)
    built(recordings, dataset, shard_size="30kB")
    with pytest.raises(UsageError, match="2 of the 10 chosen clips have no shown"):
        playshard.load(dataset, extras=["shown"])
    assert check(dataset, where={"shown": True}) == 8
    assert annotate(dataset).annotated == 2

    cy.update(Tags(map="Coast").apply(cy.recording))
    built(recordings, dataset, shard_size="30kB")
    assert check(dataset) == 10
    playshard.exclude(playshard.load(dataset)[0]["key"], dataset)
    assert check(dataset) == 9
    removed = playshard.forget("Ada", dataset).removed
    assert check(dataset) == 9 - removed
    playshard.annotate(dataset, name="shown", remove=True)
    assert not list(dataset.glob("annotation*")) and playshard.verify(dataset, workers=0).ok


def test_a_changed_function_is_noticed(dataset):
    def times(factor):
        return lambda sample: factor * shown(sample)

    done = [annotate(dataset, times(factor)).annotated for factor in (2, 2, 1)]
    assert done == [8, 0, 8] and check(dataset)
    assert annotate(dataset, keep=True).annotated == annotate(dataset).annotated == 0
    assert annotate(dataset, replace=True).annotated == 8
    assert len(annotate(dataset, lambda sample: 1 / 0).failures) == check(dataset) == 8


@pytest.mark.parametrize("first_ends", [True, False])
def test_an_interrupted_replace_goes_on_and_mixes_in_nothing_earlier(dataset, first_ends):
    model = {}

    def function(sample):
        model["calls"] -= 1
        if model["calls"] < 0:
            raise KeyboardInterrupt
        return model["weight"] * shown(sample)

    model |= {"weight": 2, "calls": 8 if first_ends else 6}
    with suppress(KeyboardInterrupt):
        annotate(dataset, function)
    model |= {"weight": 1, "calls": 3}
    with pytest.raises(KeyboardInterrupt):
        annotate(dataset, function, replace=True)
    model["calls"] = 8
    with pytest.raises(playshard.PlayshardError, match="unfinished"):
        annotate(dataset, function, keep=True)
    assert [annotate(dataset, function).annotated for _ in range(2)] == [5, 0]
    assert check(dataset) == 8


def test_bfloat16_latents_are_stored(dataset):
    torch = need_module("torch")
    assert annotate(dataset, lambda sample: torch.tensor(shown(sample)).bfloat16()).ok
    assert check(dataset) == 8


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        (lambda rows: rows[99], "IndexError"),
        (lambda rows: rows[1:], r"the shape \[6, 1\] for 7 frames"),
        (lambda rows: rows[:, 0], r"int16 \[rows\], and for other clips int16 \[rows, 1\]"),
        (lambda rows: None, "NoneType"),
        (lambda rows: rows.astype(object), "object"),
    ],
)
def test_a_clip_that_fails_is_named_and_the_rest_is_kept(dataset, wrong, said):
    result = annotate(dataset, lambda s: wrong(shown(s)) if len(s["frames"]) < 10 else shown(s))
    with pytest.raises(PlayshardError, match=rf"clip \w+_00000040: .*{said}"):
        result.raise_on_failure()
    assert (result.annotated, result.lacking) == (7, 1)
    assert annotate(dataset, keep=True).annotated == 1 and check(dataset) == 8


@pytest.mark.parametrize("name", ["frames", "p1", "../up", "Latents", "map"])
def test_a_name_that_is_taken_or_unfit_is_refused(dataset, name):
    with pytest.raises(UsageError, match="--name"):
        annotate(dataset, name=name)


def test_verify_names_a_harmed_file_and_annotate_mends_it(dataset):
    annotate(dataset)
    file = next(dataset.glob("annotations/shown/*.tar"))
    file.write_bytes(file.read_bytes()[:700])
    (fault,) = playshard.verify(dataset, workers=0).failures
    assert fault.subject == str(file) and "annotate again" in fault.remedy
    assert 0 < annotate(dataset).annotated < check(dataset)


def test_a_format_1_dataset_can_be_annotated(tmp_path):
    dataset = shutil.copytree(ROOT / "tests/formats/1/dataset", tmp_path / "set")
    assert annotate(dataset).annotated == check(dataset) == 1


MODEL = """
import os, psutil
from tests.shards.test_annotate import shown

class Model:
    def __init__(self):
        self.calls = 0
        open("loaded", "a").write("x")

    def __call__(self, sample):
        self.calls += 1
        if self.calls == int(os.environ.get("DIE_AT", 0)):
            psutil.Process().parent().kill()
            os._exit(1)
        return shown(sample)
"""


@pytest.mark.long
def test_a_kill_then_growth_and_forget_leave_results_that_match(dataset, monkeypatch):
    monkeypatch.chdir(home := dataset.parent)
    (home / "mine.py").write_text(MODEL)
    command = [*PLAYSHARD, "annotate", "set", "mine.py:Model", "--name", "shown", "--workers", "1"]
    killed = subprocess.run(command, env=os.environ | {"DIE_AT": "7", "PYTHONPATH": str(ROOT)})
    assert killed.returncode != 0 and (home / "loaded").read_text() == "x"

    record(home / "r", "Cy", 20)
    built(home / "r", dataset, shard_size="30kB")
    assert check(dataset, where={"shown": True}) == 6
    playshard.forget("Bob", dataset)
    kept = check(dataset, where={"shown": True})
    assert annotate(dataset, "mine.py:Model").annotated == 7 - kept < 7
    assert check(dataset) == 7


def test_the_pages_snippets_work(dataset, monkeypatch):
    monkeypatch.chdir(dataset.rename(dataset.with_name("dataset")).parent)
    page = (ROOT / "docs" / "annotate.md").read_text("utf-8")
    function, *readers = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    Path("mine.py").write_text(function)
    assert annotate("dataset", "mine.py:brightness", "light").ok
    exec("\n".join(readers), scope := {"playshard": playshard})
    assert scope["sample"]["light"].shape == (16,)
    assert len(scope["clip"]["light.npy"]) == scope["clip"]["json"]["frames"]
