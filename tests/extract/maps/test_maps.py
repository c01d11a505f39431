import json

import pytest

from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.run import HudSettings, extract
from playshard.extract.maps.naming import name_maps
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.recording import Tags
from tests.racing import CLIPS, video
from tests.support import ffmpeg, make_recording, need_module, playshard


@pytest.mark.long
def test_one_minimap_of_each_map_names_every_ten_seconds_of_the_others(footage, tmp_path):
    profile = load_profile("torcs").replace(state={}, sync=None)
    teachers, expected = ("aalborg_duel_p1", "corkscrew_duel_p2", "dirt3_solo"), {}
    for clip, name in CLIPS.items():
        ffmpeg(
            "-i",
            video(clip),
            "-c",
            "copy",
            "-f",
            "segment",
            "-segment_time",
            10,
            "-reset_timestamps",
            1,
            tmp_path / f"{clip}.%d.mp4",
        )
        pieces = [tmp_path / f"{clip}.{n}.mp4" for n in ((1,) if clip in teachers else (0, 3))]
        for path in extract(
            pieces,
            HudSettings(profile),
            tmp_path / "r",
            Tags(map=name if clip in teachers else None),
        ):
            if clip not in teachers:
                expected[path] = None if name == "street-1" else name
    assert {named.path: named.map for named in name_maps([tmp_path / "r"])} == expected


@pytest.mark.long
def test_scenery_names_doom_maps_and_leaves_a_new_one_unknown(tmp_path):
    need_module("vizdoom")
    maps = ",".join(f"map0{n}" for n in range(1, 7))
    made = playshard(
        "generate",
        "vizdoom:freedoom2",
        "--map",
        maps,
        "--episodes",
        24,
        "--episode-frames",
        300,
        "--size",
        "160x120",
        "-o",
        tmp_path,
    )
    expected, taught = {}, {"map06"}
    for folder in map(RecordingFolder.open, sorted(map(type(tmp_path), made.stdout.splitlines()))):
        name = folder.recording.map
        if name in taught:
            expected[folder.update(folder.recording.replace(map=None)).path] = name
        taught.add(name)
    found = {named.path: named.map for named in name_maps([tmp_path])}
    assert all(name in (None, expected[path]) for path, name in found.items())
    assert sum(found[path] == name for path, name in expected.items()) == 15


def test_a_given_label_is_never_overwritten_and_can_be_corrected(tmp_path):
    given, bare = make_recording(tmp_path, "a", map="One"), make_recording(tmp_path, "b")
    other = make_recording(tmp_path, "c", size=(32, 32), map="Two", game="else")
    playshard("tag", given.path, bare.path, "--game", "mine")
    assert playshard("maps", tmp_path).stdout == f"{bare.path}\tOne\n"
    playshard("tag", bare.path, "--map", "Three", "--player", "Ida")
    assert playshard("maps", tmp_path).stdout == ""
    facts = [json.loads(playshard("info", f.path, "--json").stdout) for f in (given, bare, other)]
    assert [(one["map"], one["players"]) for one in facts] == [
        ("One", [None]),
        ("Three", ["Ida"]),
        ("Two", [None]),
    ]
