"""A clip that is set aside is excluded at once, and its bytes stay until the next commit."""

import shutil

import pytest

import playshard
from playshard.errors import PlayshardError
from playshard.folders import BUILD_WORK, INDEX
from playshard.review.report.dataset_summary import summarize_dataset
from playshard.shards.builder.workspace import workspace
from playshard.shards.dataset import Dataset
from playshard.shards.withdraw import set_aside, take_back
from tests.hub import REPO, stand_in
from tests.shards.sets import SIZE, built, numbers
from tests.support import ROOT, files_of, make_recording


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    root = tmp_path_factory.mktemp("stock")
    built(make_recording(root / "r", count=30, size=SIZE).path, root / "set")
    return root


@pytest.fixture
def dataset(stock, tmp_path):
    return shutil.copytree(stock / "set", tmp_path / "set")


def put_aside(path, number=1):
    dataset = Dataset.open(path)
    row = dataset.table(INDEX).to_pylist()[number]
    set_aside(row, dataset)
    return row["key"]


def frames_in(path, **options):
    return sorted(n for sample in playshard.load(path, **options) for n in numbers(sample))


def is_stored(key, files):
    return any(key.encode() in data for name, data in files.items() if name.endswith(".tar"))


AROUND = [*range(10), *range(20, 30)]


def test_readers_skip_it_and_undoing_gives_back_every_byte(dataset, tmp_path):
    class Nothing(playshard.Exporter):
        file_name = "{}.bin"

        def write(self, file, number, pages):
            list(pages)

    before, key = files_of(dataset), put_aside(dataset)
    assert frames_in(dataset) == AROUND
    assert not list(playshard.load(dataset, window=10, stride=1, split="all"))[2:]
    assert playshard.export(dataset, tmp_path / "out", to=Nothing(), workers=0).frames == 20
    assert playshard.info(dataset)["excluded"] == [key]
    assert key not in [clip.name for clip in summarize_dataset(Dataset.open(dataset)).excerpts]
    (fault,) = playshard.verify(dataset, workers=0).failures
    assert "still hold 1 excluded clip" in fault.cause and f"exclude {key}" in fault.remedy
    assert playshard.exclude(key, dataset, undo=True).restored
    assert files_of(dataset) == before


@pytest.mark.parametrize("command", ["build", "replace", "exclude"])
def test_the_next_command_removes_it_for_good(stock, dataset, command):
    key = put_aside(dataset)
    if command == "exclude":
        assert playshard.exclude(key, dataset).removed == 1
    else:
        settings = {"clip_frames": 10, "shortest_clip": 1, "redact": "off", "workers": 0}
        playshard.build(stock / "r", dataset, replace=command == "replace", **settings)
    assert not is_stored(key, files_of(dataset)) and not Dataset.open(dataset).manifest.set_aside
    assert frames_in(built(stock / "r", dataset)) == AROUND
    with pytest.raises(PlayshardError, match="has been removed from the shards"):
        take_back(key, dataset)
    playshard.exclude(key, dataset, undo=True)
    assert frames_in(built(stock / "r", dataset)) == list(range(30))


def test_it_is_never_published(tmp_path):
    engines = make_recording(tmp_path / "r", count=30, size=SIZE, people=False)
    dataset = built(engines.path, tmp_path / "set")
    key = put_aside(dataset)
    with stand_in(tmp_path / "hf") as hub:
        assert playshard.publish(dataset, REPO, workers=0).ok
        assert is_stored(key.replace("_00000010", "_00000020"), hub.files)
        assert not is_stored(key, hub.files)


def test_it_waits_for_no_writer_and_costs_an_interrupted_one_nothing(dataset):
    with workspace(dataset), pytest.raises(PlayshardError, match="another playshard command"):
        put_aside(dataset)
    (dataset / BUILD_WORK).mkdir()
    (dataset / BUILD_WORK / "piece.clips").write_text("an hour's work")
    take_back(put_aside(dataset), dataset)
    assert (dataset / BUILD_WORK / "piece.clips").exists()


def test_other_footage_under_an_excluded_key_can_be_excluded_too(stock, dataset):
    key = put_aside(dataset)
    settings = {"fps": 15, "clip_frames": 5, "shortest_clip": 1, "redact": "off", "workers": 0}
    playshard.build(stock / "r", dataset, replace=True, **settings)
    assert [sample["key"] for sample in playshard.load(dataset)][1] == key
    assert put_aside(dataset) == key
    playshard.build(stock / "r", dataset, workers=0)
    assert Dataset.open(dataset).manifest.totals.clips == 1


def test_format_1_becomes_one_that_its_readers_refuse_as_newer(tmp_path):
    dataset = shutil.copytree(ROOT / "tests" / "formats" / "1" / "dataset", tmp_path / "set")
    key = put_aside(dataset, 0)
    manifest = Dataset.open(dataset).manifest
    assert (manifest.set_aside, manifest.format) == ([key], 3)
    take_back(key, dataset)
    assert frames_in(dataset) == list(range(20)) and playshard.verify(dataset, workers=0).ok
    assert playshard.exclude(put_aside(dataset, 0), dataset).removed == 1


def test_a_dataset_with_every_clip_set_aside_says_so(dataset):
    for number in range(3):
        put_aside(dataset, number)
    with pytest.raises(PlayshardError, match="all its clips are excluded"):
        playshard.load(dataset, split="all")
