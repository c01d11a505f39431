"""A withdrawal reaches every copy of its footage, and no other play."""

import shutil
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

import playshard
from playshard.analysis.meters.picture import FrameStats, PictureMeter
from playshard.analysis.table import Analysis
from playshard.curate import examine, traces
from playshard.curate.fingerprints import fingerprints_of
from playshard.errors import PlayshardError
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.recording import recording_id
from tests.shards.plays import build, key_with, numbers_in, recorded, run, steering
from tests.support import ROOT, ffmpeg, files_of
from tests.support import playshard as command


@pytest.fixture
def root(tmp_path):
    return tmp_path / "r"


@pytest.fixture
def dataset(tmp_path):
    return tmp_path / "set"


@pytest.mark.parametrize("steer", [steering, None], ids=["with logs", "without"])
@pytest.mark.parametrize("other", ["Bob", None])
def test_another_run_through_the_level_is_kept_and_not_forgotten(root, dataset, other, steer):
    recorded(root, "one", run(1), player="Ada", steer=steer)
    recorded(root, "two", run(2), player=other, steer=steer)
    assert build(root, dataset).kept == 80
    playshard.forget("Ada", dataset)
    assert numbers_in(dataset) == set(run(2))


def test_the_same_pictures_with_other_actions_are_no_duplicate(root, dataset):
    recorded(root, "one", run(1), "encoded")
    recorded(root, "two", run(1), "resized", steer=lambda number: steering(number + 500))
    assert build(root, dataset).kept == 80


def test_two_named_players_are_never_joined_on_pictures_alone(root, dataset):
    recorded(root, "one", run(1), player="Ada", steer=None)
    recorded(root, "two", run(1), "encoded", player="Bob", steer=None)
    build(root, dataset)
    assert playshard.forget("Ada", dataset).by_player == {"Ada": 4}
    assert build(root, dataset).kept == 40


@pytest.mark.parametrize("look", ["resized", "mirrored"])
def test_a_copy_is_a_duplicate_and_is_forgotten_with_its_original(root, dataset, look):
    recorded(root, "one", run(1), player="Ada", steer=None)
    recorded(root, "copy", run(1), look, steer=None)
    assert build(root, dataset).left_out == {"duplicate": 40}
    playshard.forget("Ada", dataset)
    assert build(root, dataset).left_out == {"forgotten player": 80}


def test_a_filmed_engine_is_forgotten_with_the_engines_recording(root, dataset):
    engine = recorded(root, "one", run(1), player="Ada", source="generate")
    build(root, dataset)
    playshard.forget("Ada", dataset)
    shutil.rmtree(engine)
    recorded(root, "copy", run(1), "encoded")
    assert build(root, dataset).kept == 0


def test_an_original_that_the_recipe_leaves_out_still_takes_its_copy_along(root, dataset):
    recorded(root, "one", run(1), player="Ada", map="Alps")
    recorded(root, "copy", run(1), "encoded", map="Coast")
    assert build(root, dataset, maps=["Coast"]).kept == 40
    assert playshard.forget("Ada", dataset).removed == 4


def test_a_piece_of_half_a_second_goes_and_no_example_shows_it(root, dataset):
    recorded(root, "one", run(1), player="Ada")
    recorded(root, "medley", run(3, 0, 25) + run(1, 20, 25) + run(3, 25), "encoded")
    build(root, dataset)
    playshard.forget("Ada", dataset)
    assert set(run(3, 0, 20)) <= numbers_in(dataset) <= set(run(3))


def test_no_example_picture_of_forgotten_footage_stays(root, dataset):
    recorded(root, "one", run(1) + run(3), player="Ada")
    recorded(root, "excerpt", run(1, 5, 35), "encoded")

    def examples():
        return [
            one for row in pq.read_table(dataset / "recordings.parquet")["examples"] for one in row
        ]

    build(root, dataset)
    assert examples()
    playshard.forget("Ada", dataset)
    assert not examples()


@pytest.mark.parametrize("fate", ["deleted", "tagged out", "second log"])
def test_an_excluded_clip_stays_out_whatever_becomes_of_its_recording(root, dataset, fate):
    original = recorded(root, "one", run(1), "encoded", player="Ada", map="Alps")
    recorded(root, "copy", run(1), "resized", map="Alps")
    assert build(root, dataset, maps=["Alps"]).kept == 40
    playshard.exclude(key_with(dataset, 115), dataset)
    if fate == "tagged out":
        playshard.tag(original, map="Coast")
    else:
        shutil.rmtree(original)
    if fate == "second log":
        # A correction names the recording that it replaces. This one's pictures are of no help.
        recorded(root, "two", run(3), map="Alps", replaces=[recording_id("one")], generation=1)
    for _ in range(2):
        build(root, dataset, maps=["Alps"], replace=fate == "deleted", discard=True)
        assert numbers_in(dataset) - set(run(3)) == {*run(1, 0, 10), *run(1, 20)}


def test_no_frame_of_an_excluded_clip_stays_in_an_overlapping_recording(root, dataset):
    recorded(root, "one", run(1), player="Ada")
    recorded(root, "excerpt", run(1, 9), "encoded")
    build(root, dataset, no_filters="duplicate")
    playshard.exclude(key_with(dataset, 100), dataset)
    assert numbers_in(dataset) == set(run(1, 10))


def test_fingerprints_of_format_2_keep_a_copy_of_forgotten_footage_out(tmp_path):
    old = shutil.copytree(ROOT / "tests" / "formats" / "2-annotated", tmp_path / "old")
    playshard.forget("ada", old / "dataset")
    ffmpeg("-i", next(old.glob("recordings/ada-*/p1.mp4")), "-crf", 20, tmp_path / "copy.mp4")
    (tmp_path / "copy.csv").write_text("frame,throttle\n0,0.5\n39,0.5\n")
    playshard.import_recordings(tmp_path / "copy.mp4", tmp_path / "r", workers=0)
    built = playshard.build(tmp_path / "r", old / "dataset", workers=0)
    assert "add" not in [change.action for change in built.changes]
    assert built.left_out["forgotten player"] >= 80


def build_in_format_2(dataset, monkeypatch, path):
    """Build this recording with only the hashes that format 2 took, and then delete it."""

    def taken(job):
        analysis = Analysis(job[1].open(), 0)
        thumbnails = FrameStats.of(analysis.read(PictureMeter())).thumbnail
        prints = fingerprints_of(analysis.times, thumbnails, job[2], "format 2", format_2=True)
        return [replace(prints, mirrored=None)]

    with monkeypatch.context() as patch:
        patch.setattr(traces, "_fingerprints", taken)
        build(path, dataset)
    shutil.rmtree(path)


@pytest.mark.parametrize(("first", "player"), [("forgotten", None), ("copied", "Bob")])
def test_format_2_still_knows_copies_of_rgb_video(root, dataset, monkeypatch, first, player):
    build_in_format_2(dataset, monkeypatch, recorded(root, "one", run(1), player="Ada"))
    recorded(root, "copy", run(1, 2), player=player)
    recorded(root, "other", run(3))
    if first == "copied":
        build(root, dataset)
    playshard.forget("Ada", dataset)
    if first == "forgotten":
        build(root, dataset)
    assert numbers_in(dataset) == set(run(3))


def test_a_dry_run_of_forget_tells_what_would_go_and_a_folder_can_be_excluded(root, dataset):
    recorded(root, "one", run(1), player="Ada")
    other = recorded(root, "two", run(3))
    build(root, dataset)
    playshard.annotate(dataset, lambda sample: sample["state"], name="one", workers=0)
    before = files_of(dataset)
    said = command("forget", "Ada", dataset, "--dry-run").stderr
    assert "would remove 4 clips, 4 results of one.\n  Ada: 4 clips" in said
    assert files_of(dataset) == before

    assert playshard.exclude(str(other), dataset).removed == 4
    assert numbers_in(dataset) == set(run(1))
    with pytest.raises(PlayshardError, match="does not know this recording"):
        playshard.exclude(recorded(root, "three", run(4, 0, 2)), dataset)
    playshard.exclude(other, dataset, undo=True)
    assert build(other, dataset).kept == 80


def test_a_name_that_is_given_while_a_build_measures_is_kept(root, dataset, monkeypatch):
    path, with_areas = recorded(root, "one", run(1)), examine.with_areas

    def tagged_meanwhile(folder):
        playshard.tag(path, player="Ada")
        return with_areas(folder)

    monkeypatch.setattr(examine, "with_areas", tagged_meanwhile)
    build(root, dataset)
    assert playshard.info(path)["players"] == ["Ada"]
    assert playshard.forget("Ada", dataset).removed == 4


def test_a_name_outlasts_any_command_that_read_the_description_before_it(root):
    folder = RecordingFolder.open(recorded(root, "one", run(1)))
    playshard.tag(folder.path, player="Ada")
    for delay in (1, 2):
        players = (folder.recording.players[0].replace(delay=delay),)
        folder = folder.update(folder.recording.replace(map="guess", players=players))
    stored = RecordingFolder.open(folder.path).recording
    assert (stored.map, stored.players[0].name, stored.players[0].delay) == ("guess", "Ada", 2)


@pytest.mark.long
def test_two_players_runs_through_one_level_are_two_matches(cases, root, dataset):
    for name in ("one", "two"):
        video = cases / "same-level-two-players" / f"{name}.mp4"
        playshard.import_recordings(video, root, player=name, workers=0)
    playshard.tag(root, delay=0)
    built = playshard.build(root, dataset, size="32x24", redact="off", workers=0)
    theirs = [clip["key"] for clip in playshard.load(dataset, frames=False)]
    assert "duplicate" not in built.left_out
    assert playshard.forget("one", dataset).by_player == {"one": len(theirs) // 2}
