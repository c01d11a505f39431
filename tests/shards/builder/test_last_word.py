"""A user can turn a filter off, and keep what the filters left out."""

import json

import numpy as np
import pytest

import playshard
from playshard.cli.build import print_built
from playshard.errors import UsageError
from playshard.recordings.folder import RecordingFolder, log_path
from playshard.recordings.tables import write_log
from playshard.schemas.keys import key_channel
from playshard.schemas.tables import Series
from playshard.schemas.time import SECOND
from tests.curate.keyboards import SHORT, key_name, typed
from tests.shards.builder.test_play import SMALL, flicks, imported, index_of, turned, view_at
from tests.support import make_recording, write_video
from tests.support import playshard as command

FRAMES, IDLE = 300, 149


def idle_recording(root, name="play", **fields):
    """Return 10 s of a person who touches nothing, of which `idle` takes the second half."""
    folder = make_recording(root, name, FRAMES, size=(128, 96), **fields)
    write_video(folder.video(0), map(view_at, 3 * np.arange(FRAMES)))
    rests = {channel.name: Series.of([0], [0]) for channel in folder.recording.channels}
    write_log(log_path(folder.path, 0), rests)
    playshard.tag(folder.path, delay=0)
    return RecordingFolder.open(folder.path)


def build(source, output, **settings):
    return playshard.build(source, output, **SMALL, codec="npy", **settings)


@pytest.fixture
def folder(tmp_path):
    return idle_recording(tmp_path / "recordings")


def test_a_filter_is_turned_off_by_its_reason_and_the_dataset_remembers(folder, tmp_path, capsys):
    print_built(built := build(folder.path, tmp_path / "default"), "default")
    assert built.left_out["idle"] >= IDLE and "--no-filter idle" in capsys.readouterr().err
    assert b'"off"' not in built.manifest.recipe.filters.model_dump_json().encode()
    built = build(folder.path, tmp_path / "set", no_filters=["idle", "Not-playing"])
    assert built.kept == FRAMES and built.manifest.recipe.filters.off == ("idle", "not playing")
    assert not build(folder.path, tmp_path / "set").changes
    assert not build(folder.path, tmp_path / "set", no_filters="idle").changes


def test_short_stretches_can_be_kept(folder, tmp_path):
    settings = {"shortest_clip": 200, "clip_frames": 200, "dry_run": True}
    assert build(folder.path, tmp_path / "set", **settings).kept == 0
    assert build(folder.path, tmp_path / "set", no_filters="too short", **settings).kept > IDLE


@pytest.mark.parametrize(
    ("name", "said"), [("lazy", "idle, .*repeated-pictures, teleports"), ("typing", "privacy")]
)
def test_only_optional_filters_can_be_turned_off(name, said, tmp_path):
    with pytest.raises(UsageError, match=said):
        build(tmp_path, tmp_path / "set", no_filters=name)


def test_a_kept_stretch_is_stored_shown_built_and_undone(folder, tmp_path):
    described = (folder.path / "recording.json").read_bytes
    before = build(folder.path, tmp_path / "set").kept
    untagged = described()
    playshard.tag(folder.path, keep="7-8")
    playshard.tag(folder.path, keep=["7.5-8.2,8-8.5", "8.5-9"])
    assert playshard.info(folder.path)["keep"] == {"p1": "7-9"}
    assert build(folder.path, tmp_path / "set").kept == before + 60
    playshard.tag(folder.path, keep="all")
    assert playshard.info(folder.path)["keep"] == {"p1": "all"}
    assert build(folder.path, tmp_path / "set").kept == FRAMES
    playshard.tag(folder.path, keep="none")
    assert described() == untagged and "keep" not in json.loads(untagged)["views"][0]
    assert build(folder.path, tmp_path / "set").kept == before


@pytest.mark.parametrize("stretch", ["12", "8-7", "a-b", "-1-2", ""])
def test_a_stretch_must_have_a_start_and_a_later_end(stretch, tmp_path):
    with pytest.raises(UsageError, match=r"12\.5-20"):
        playshard.tag(tmp_path, keep=stretch)


def test_a_stretch_beyond_the_recording_is_refused(folder):
    (failure,) = playshard.tag(folder.path, keep="20-30").failures
    assert "no frame from 20 to 30 s" in str(failure)


def test_nothing_brings_back_typing_unknown_actions_or_what_was_excluded(tmp_path):
    channels = {sign: key_channel(key_name(sign)) for sign in "wasd "}
    folder = idle_recording(tmp_path / "recordings", channels=list(channels.values()))
    chat, log = typed(np.random.default_rng(0), SHORT[0][:12], 0), {}
    for sign, channel in channels.items():
        times = [0, *(time for own, *both in chat if own == sign for time in both), 9]
        values = np.append(np.arange(len(times) - 1) % 2, np.nan)
        log[channel.name] = Series.of(np.multiply(times, SECOND), values)
    write_log(log_path(folder.path, 0), log)
    playshard.tag(folder.path, keep="all")
    built = build(folder.path, tmp_path / "set", no_filters=["idle", "too-short"])
    assert built.left_out["typing"] > 120 and built.left_out["unknown actions"] >= 28
    for clip in index_of(tmp_path / "set"):
        playshard.exclude(clip["key"], tmp_path / "set")
    assert build(folder.path, tmp_path / "set").kept == 0


def overruled(path, name, way):
    """Return the settings of a build in which this filter is off, or the whole recording kept."""
    if way == "kept":
        playshard.tag(path, keep="all")
    return {"no_filters": name} if way == "off" else {}


@pytest.mark.long
@pytest.mark.parametrize("way", ["off", "kept"])
def test_a_teleport_can_be_overruled(way, tmp_path):
    moves = flicks(1, 120)
    path = imported(tmp_path, "v", turned(moves) + 900 * (np.arange(120) >= 50), moves)
    build(path, tmp_path / "set", **overruled(path, "teleports", way))
    assert len(index_of(tmp_path / "set")) == 1


@pytest.mark.long
@pytest.mark.parametrize("way", ["off", "kept"])
def test_repeated_pictures_can_be_overruled(way, tmp_path):
    path = imported(tmp_path, "v", 3 * np.cumsum(np.resize((1, 1, 0), 90)), np.ones(90))
    assert "repeated pictures" in build(path, tmp_path / "set", dry_run=True).left_out
    built = build(path, tmp_path / "set", **overruled(path, "repeated pictures", way))
    assert "repeated pictures" not in built.left_out and built.kept >= 89


@pytest.mark.long
@pytest.mark.parametrize("way", ["off", "kept"])
def test_a_duplicate_can_be_overruled(way, tmp_path):
    moves = flicks(1, 90)
    imported(tmp_path, "v", turned(moves), moves)
    copy = imported(tmp_path, "copy", turned(moves)[:60], moves[:60])
    assert "duplicate" in build(copy.parent, tmp_path / "set", dry_run=True).left_out
    assert build(copy.parent, tmp_path / "set", **overruled(copy, "duplicate", way)).kept >= 148


@pytest.mark.long
def test_a_synced_recording_keeps_what_its_parts_keep(tmp_path):
    first, second = (idle_recording(tmp_path / "parts", name) for name in "ab")
    playshard.tag(second.path, keep="6-7")
    (synced,) = playshard.sync([first.path, second.path], tmp_path / "synced", offsets=[1]).made
    assert playshard.info(synced)["keep"] == {"p2": "6-7"}
    roots = [tmp_path / "parts", synced]
    before = build(roots, tmp_path / "set").kept
    playshard.tag(first.path, keep="9-10")
    assert build(roots, tmp_path / "set").kept == before + 30
    assert playshard.info(synced)["keep"] == {"p1": "8-9", "p2": "6-7"}


@pytest.mark.long
def test_the_commands_take_both_options(folder, tmp_path):
    command("tag", folder.path, "--keep", "6-7", "--keep", "8-9")
    assert "8-9" in command("info", folder.path).stdout
    options = ["--redact", "off", "--workers", "1", "--dry-run", "--no-filter", "idle"]
    assert "idle" not in command("build", folder.path, "-o", tmp_path / "set", *options).stderr
