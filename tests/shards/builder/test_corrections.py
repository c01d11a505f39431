"""A correction made to a recording must reach the dataset, and must not undo a forget."""

import shutil

import pytest

import playshard as package
from playshard.errors import UsageError
from playshard.extract.sync.join import sync
from playshard.recordings.drafts import prepare_root
from playshard.recordings.folder import RecordingFolder, log_path
from playshard.recordings.tables import write_log
from playshard.recordings.tagging import retag
from playshard.review.demo import SAMPLE
from playshard.schemas.channels import Channel
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Player, Tags
from playshard.schemas.tables import Series
from playshard.shards.builder.run import build
from playshard.shards.withdraw import forget
from tests.support import (
    UNPAINTED,
    build_unpainted,
    ffmpeg,
    files_of,
    killed_before,
    make_recording,
    number_of,
    playshard,
)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "r"


def built(root, **settings):
    return build([root], root.parent / "set", Recipe(redact="off", size="64x48", **settings), 0)


def samples(root):
    return list(package.load(root.parent / "set"))


def import_with(root, steer, *options):
    video = shutil.copy(SAMPLE / "corkscrew.mp4", root.parent / "v.mp4")
    (root.parent / "v.csv").write_text(f"frame,steer\n0,{steer}\n179,{steer}\n")
    return playshard("import", video, "-o", root, *options).stdout.strip()


def test_a_corrected_log_replaces_the_clips_of_the_wrong_one(root):
    for steer in (0.5, -0.5, 0.5):
        import_with(root, steer)
        assert built(root).kept == 180
        assert {float(sample["actions"].mean()) for sample in samples(root)} == {steer}


def test_a_parts_corrected_log_and_delay_reach_its_duel(root):
    other = make_recording(root, count=180, channels=[Channel(name="steer", kind="axis")])
    duel = sync([other.path, type(root)(import_with(root, 0.5))], root, [0])
    built(root, views=2)
    corrected = import_with(root, -0.5)
    build_unpainted(duel, root.parent / "set")
    assert {float(sample["actions"][:, 1].mean()) for sample in samples(root)} == {-0.5}
    write_log(log_path(other.path, 0), {"steer": Series.of([0], [0.25])})
    package.tag(corrected, delay=0.1)
    assert built(root, views=2).left_out["unknown actions"] == 3
    assert {float(sample["actions"][:, 0].mean()) for sample in samples(root)} == {0.25}


def test_a_video_that_was_extracted_before_still_takes_the_name_of_its_import(root):
    imported = import_with(root, 0.5, "--player", "Ada")
    for source in (root.parent / "v.mp4", imported):
        playshard("extract", source, "--hud", "torcs", "-o", root)
    assert built(root).kept == 180
    assert forget("Ada", root.parent / "set").removed == 2


def test_syncing_again_keeps_tags_and_reaches_the_dataset(root):
    parts = [make_recording(root, name, 90).path for name in "ab"]
    list(retag([sync(parts, root, [0.5])], Tags(player="Kim"), "p2"))
    for offset, firsts in ((0.5, [15, 0]), (-0.5, [0, 15])):
        assert RecordingFolder.open(sync(parts, root, [offset])).recording.players[1].name == "Kim"
        built(root)
        assert [number_of(view) for view in samples(root)[0]["frames"][0]] == firsts


def test_a_name_given_to_a_part_reaches_the_duel(root):
    parts = [make_recording(root, name, 40).path for name in "ab"]
    duel = sync(parts, root, [0])
    list(retag(parts[1:], Tags(player="Ada"), "p1"))
    assert [player.name for player in RecordingFolder.open(duel).recording.players] == [None, "Ada"]


def test_the_last_clips_go_when_they_turn_out_to_be_a_forgotten_players(root):
    for name in ("Bob", "Cat"):
        make_recording(root, name, 20, players=[Player(name=name)])
    built(root)
    forget("Cat", root.parent / "set")
    list(retag([root], Tags(player="Cat"), "p1"))
    assert built(root).manifest.shards == ()


def test_a_dataset_grows_whatever_the_order_of_the_newcomers_channels(root):
    channels = [Channel(name=name, kind="trigger") for name in "xy"]
    for number in range(4):
        make_recording(root, f"r{number}", 20, channels=channels[:: 1 if number else -1])
        assert [channel.name for channel in built(root).manifest.channels] == ["y", "x"]


def test_recordings_cannot_be_made_inside_a_dataset(root):
    make_recording(root, count=20)
    built(root)
    with pytest.raises(UsageError, match="private"):
        prepare_root(root.parent / "set" / "deep" / "recordings")


def test_a_killed_sync_leaves_the_earlier_duel_whole(root):
    parts = [make_recording(root, name, 90).path for name in "ab"]
    duel = sync(parts, root, [0.5])
    before = files_of(duel)
    killed_before(duel.name[-16:], "sync", *parts, "-o", root, "--offset", "1")
    assert files_of(duel) == before


def test_a_dry_run_lists_its_changes_and_a_key_leads_to_its_recording(root):
    kept, tagged = (make_recording(root, name, 20, map="Alps") for name in "ab")
    make_recording(root, "c", 20, map="Coast")
    build_again = ["build", kept.path, tagged.path, "-o", root.parent / "set"]
    said = playshard(
        "build", root, *build_again[-2:], "--exclude-map", "coast", "--split", "98,2,0", *UNPAINTED
    )
    assert "the split val is empty" in said.stderr
    package.tag(tagged.path, player="Kim")
    (line,) = playshard(*build_again, "--dry-run").stdout.splitlines()
    action, pseudonym, *_ = line.split()
    assert action == "redo:" and line.endswith("it has changed")
    assert package.info(root, find=f"{pseudonym}_00000000")["path"] == str(tagged.path)
    assert "removed 1 clip" in playshard("exclude", pseudonym, root.parent / "set").stderr


def test_the_stretch_that_a_forgotten_players_excerpt_shares_with_a_longer_video_goes(root):
    ffmpeg(
        "-i", SAMPLE / "corkscrew.mp4", "-ss", 2, "-t", 2, "-s", "320x240", root.parent / "x.mp4"
    )
    (root.parent / "x.csv").write_text("time,steer\n0,1\n1,1\n")
    package.import_recordings(root.parent / "x.mp4", root, player="Ada")
    import_with(root, 0.5)
    built(root, clip_frames=20, shortest_clip=5)
    forget("Ada", root.parent / "set")
    for _ in ("in whole clips", "cut anew"):
        spans = [
            (s["json"]["start"], s["json"]["start"] + len(s["frames"]) / 30) for s in samples(root)
        ]
        assert spans and all(end < 2.01 or start > 3.99 for start, end in spans)
        built(root, clip_frames=20, shortest_clip=5)


def test_building_anew_removes_the_last_clips_only_if_they_were_withdrawn(root):
    for name in ("Bob", "Cat"):
        make_recording(root, name, 20, players=[Player(name=name)])
    built(root)
    forget("Cat", root.parent / "set")
    build_unpainted(root, root.parent / "set", replace=True, views=2)
    assert len(samples(root)) == 1
    package.tag(root, player="Cat")
    assert build_unpainted(root, root.parent / "set", replace=True).manifest.shards == ()
