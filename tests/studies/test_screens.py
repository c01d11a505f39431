"""A game's screens are found in one world, and a build knows them in any other."""

import random
import shutil
import tomllib

import numpy as np
import pytest

import playshard
from playshard.errors import UsageError
from playshard.extract.hud.profiles import SHIPPED, load_profile
from playshard.folders import INDEX
from playshard.shards import members
from playshard.shards.dataset import Dataset
from tests import support
from tests.studies.game import frame_numbers, names_in, record

STUDIED = [("play", 23), ("inventory", 20), ("play", 20), ("rest", 20), ("play", 8), ("menu", 17)]
STUDIED += [("play", 20)]
OTHER = [("play", 45), ("menu", 13), ("play", 21), ("inventory", 25), ("play", 20), ("chart", 20)]
OTHER += [("play", 18)]
INVENTORY, MENU = 3, 10  # seconds
SMALL = {"size": "64x48", "clip_frames": 10, "shortest_clip": 1, "workers": 0}


@pytest.fixture(scope="module")
def worlds(tmp_path_factory):
    root = tmp_path_factory.mktemp("worlds")
    return record(root / "a", "meadow", STUDIED), record(root / "b", "cave", OTHER, (480, 360))


def studied(worlds, path, **choices):
    return playshard.study(worlds[0], path, workers=0, **choices)


def screens_by_frame(dataset, **options):
    loader = playshard.load(dataset, screens=True, **options)
    return {
        frame: loader.screen_names[screen]
        for sample in loader
        for frame, screen in zip(frame_numbers(sample), sample["screens"][:, 0], strict=True)
    }


def clips_of(dataset):
    opened = Dataset.open(dataset)
    return {row["key"]: opened.clip(row) for row in opened.table(INDEX).to_pylist()}


def test_screens_are_known_on_every_frame_of_another_world_and_size(worlds, tmp_path):
    profile, dataset = tmp_path / "quest.toml", tmp_path / "set"
    printed = support.playshard("study", worlds[0], "-o", profile, "--drop-at", MENU).stdout
    rows = [line.split(maxsplit=4) for line in printed.splitlines()[1:]]
    assert [(row[1], row[4]) for row in rows] == [
        ("71.1%", "kept"),
        ("15.6%", "kept"),
        ("13.3%", "left out"),
    ]
    assert 2.3 <= float(rows[1][2]) < 4.3 and 9.1 <= float(rows[2][2]) < 10.8
    built = playshard.build(worlds[1], dataset, profiles=profile, **SMALL)
    names = {"play": "play", "inventory": rows[1][0], "chart": "unseen"}
    truth = dict(enumerate(names_in(OTHER)))
    found = screens_by_frame(dataset)
    assert found == {frame: names[name] for frame, name in truth.items() if name != "menu"}
    assert (built.left_out["unwanted screen"], built.unseen) == (13, 20)

    windows = playshard.load(dataset, window=6, stride=2, screen=rows[1][0].upper())
    assert [frame_numbers(one) for one in windows] == [
        list(range(first, first + 6)) for first in range(79, 99, 2)
    ]
    shuffled = playshard.load(dataset, window=6, screen="play", shuffle=True)
    assert {truth[frame] for one in shuffled for frame in frame_numbers(one)} == {"play"}
    assert sorted(screens_by_frame(dataset, screen=rows[1][0])) == list(range(88, 98))
    with pytest.raises(playshard.PlayshardError, match="no clip has this screen"):
        playshard.load(dataset, screen="lobby")


def test_a_changed_profile_encodes_only_the_clips_that_it_changes(worlds, tmp_path, monkeypatch):
    profile, dataset = tmp_path / "quest.toml", tmp_path / "set"
    studied(worlds, profile)
    playshard.build(worlds[1], dataset, profiles=profile, shard_size=1, **SMALL)
    before, files = clips_of(dataset), {path.name for path in dataset.glob("*.tar")}
    encoded, encode = [], members.encode_view
    monkeypatch.setattr(members, "encode_view", lambda *of: encoded.append(1) or encode(*of))

    studied(worlds, profile, drop_at=INVENTORY)
    [change] = playshard.build(worlds[1], dataset, profiles=profile, workers=0).changes
    after = clips_of(dataset)
    same = [key for key in after if after[key] == before.get(key)]
    assert change.why == "its profile has changed"
    assert len(same) == 7 and len(encoded) == len(after) - 7
    assert len(files & {path.name for path in dataset.glob("*.tar")}) == 7
    assert not playshard.verify(dataset, workers=0).failures
    playshard.build(worlds[1], tmp_path / "fresh", profiles=profile, shard_size=1, **SMALL)
    assert clips_of(tmp_path / "fresh") == after
    assert screens_by_frame(tmp_path / "fresh") == screens_by_frame(dataset)

    assert not playshard.build(worlds[1], dataset, workers=0).changes
    playshard.build(worlds[1], dataset, replace=True, shard_size=1, **SMALL)
    assert clips_of(dataset) == after
    playshard.build(worlds[1], dataset, profiles="none", workers=0)
    assert clips_of(dataset) == before and set(screens_by_frame(dataset).values()) == {"unseen"}


def test_a_second_study_adds_screens_and_keeps_choices_and_comments(worlds, tmp_path):
    profile = tmp_path / "quest.toml"
    profile.write_text((SHIPPED / "torcs.toml").read_text().replace('"torcs"', '"quest"'))
    hud = load_profile(profile)
    studied(worlds, profile, drop_at=MENU)
    profile.write_text(profile.read_text().replace("screen_1", "pause"))
    first = load_profile(profile).screens
    playshard.study(worlds[1], profile, workers=0)
    extended = load_profile(profile)
    assert extended.digest == hud.digest and "# the panel's figures" in profile.read_text()
    assert {name: one.keep for name, one in extended.screens.items()} == {
        **{"play": True, "pause": False, "screen_2": True},
        "screen_1": True,
    }
    assert first.items() <= extended.screens.items()
    studied(worlds, profile, keep_at=MENU)
    assert load_profile(profile).screens["pause"].keep


@pytest.mark.parametrize("seed", range(3))
def test_scenery_on_which_the_camera_rests_is_no_screen(tmp_path, seed):
    dice = random.Random(seed)
    script = [(name, dice.randint(4, 25)) for _ in range(4) for name in ("play", "rest")]
    found = playshard.study(record(tmp_path, f"{seed}", script), tmp_path / "p.toml", workers=0)
    assert [(one.name, one.share) for one in found.screens] == [("play", 1)]


def test_a_picture_of_another_shape_is_unseen_and_gets_no_private_box_by_guess(worlds, tmp_path):
    profile = tmp_path / "quest.toml"
    studied(worlds, profile, drop_at=MENU)
    wide = record(tmp_path / "r", "wide", STUDIED, (320, 180), people=True)
    settings = {"profiles": profile, "redact": "profile", **SMALL}
    built = playshard.build(wide, tmp_path / "set", **settings | {"redact": "off"})
    assert built.unseen == 128 and "unwanted screen" not in built.left_out
    profile.write_text("private = [[0, 0, 50, 20]]\n" + profile.read_text())
    failure, _ = playshard.build(wide, tmp_path / "other", **settings).failures
    assert "not shaped as its profile" in failure.cause


def test_a_shipped_profile_applies_by_the_game_unless_it_is_turned_off(worlds, tmp_path):
    recording = shutil.copytree(worlds[0], tmp_path / "r")
    playshard.tag(recording, game="Minetest")
    [shipped] = playshard.build(recording, tmp_path / "set", **SMALL).manifest.profiles
    assert shipped.game == "minetest" and shipped.screens["inventory"].keep
    playshard.build(recording, tmp_path / "set", profiles="none", workers=0)
    grown = playshard.build(recording, tmp_path / "set", workers=0)
    assert not grown.changes and not grown.unseen


def test_wrong_use_names_the_cause_and_leaves_the_profile_alone(worlds, tmp_path, caplog):
    profile = tmp_path / "quest.toml"
    studied(worlds, profile)
    text = profile.read_text()
    other = record(tmp_path / "r", "other", [("play", 5)], game="Rally")
    for recordings, choices, cause in [
        (worlds[0], {"drop_at": 13}, "is 12.7 s long"),
        (worlds[0], {"keep_at": np.nan}, "is 12.7 s long"),
        (worlds[0], {"drop_at": 9.5, "keep_at": 10}, "both are at the screen"),
        ([worlds[0], other], {}, "several games"),
        (other, {}, "it is for Quest"),
    ]:
        with pytest.raises(UsageError, match=cause):
            playshard.study(recordings, profile, workers=0, **choices)
    assert profile.read_text() == text
    assert not playshard.build(other, tmp_path / "set", profiles=profile, **SMALL).manifest.profiles
    assert "applies to none of these recordings" in caplog.text

    playshard.study(worlds[0], tmp_path / "none.toml", drop_at=1, workers=0)
    assert "leaves out play itself" in caplog.text

    edges = tomllib.loads(text)["screens"]["screen_1"]["edges"].split()[0]
    (tmp_path / "twin.toml").write_text(text)
    (tmp_path / "spoilt.toml").write_text(text.replace(edges, "99999", 1))
    for files, cause in [
        (["quest.toml", "twin.toml"], "for the same game"),
        (["spoilt.toml"], "screens.screen_1.edges"),
        ([SHIPPED / "xbox-one.toml"], "describes an overlay"),
        (["quets"], "no such profile"),
    ]:
        with pytest.raises(UsageError, match=cause):
            playshard.build(worlds[0], tmp_path / "x", profiles=[tmp_path / one for one in files])


def test_each_view_has_its_own_screens_and_any_that_is_left_out_takes_the_step(worlds, tmp_path):
    profile, dataset = tmp_path / "quest.toml", tmp_path / "set"
    studied(worlds, profile, drop_at=MENU)
    second = record(tmp_path / "b", "cave", OTHER)
    synced = playshard.sync([worlds[0], second], tmp_path / "r", offsets=[0]).made
    playshard.build(synced, dataset, profiles=profile, **SMALL)
    loader = playshard.load(dataset, window=1, screens=True)
    found = {
        frame_numbers(one)[0]: [loader.screen_names[at] != "play" for at in one["screens"][0]]
        for one in loader
    }
    pairs = enumerate(zip(names_in(STUDIED), names_in(OTHER), strict=False))
    assert found == {
        frame: [name == "inventory" for name in pair] for frame, pair in pairs if "menu" not in pair
    }
