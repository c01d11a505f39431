"""A game's own words enter its profile only when a person says so, and names never do."""

import numpy as np
import pyarrow.parquet as pq
import pytest

import playshard
from playshard.analysis.screens.edges import EdgeSet
from playshard.folders import INDEX
from playshard.schemas.geometry import Box
from playshard.schemas.time import SECOND
from playshard.shards.dataset import Dataset
from playshard.studies.phrases import _TypedText
from playshard.studies.run import study
from tests import support
from tests.studies.game import frame_numbers, record

SCRIPT = [("play", 12), ("rest", 8)]
ALWAYS = range(100)
TOP, MIDDLE = (20, 30), (20, 120)


def painted_frames(dataset, place):
    x, y = place
    return [
        frame
        for sample in playshard.load(dataset, masks=True)
        for frame, mask in zip(frame_numbers(sample), sample["masks"][:, 0], strict=True)
        if mask[y - 10 : y, x : x + 60].mean() > 0.9
    ]


@pytest.fixture(scope="module")
def matches(tmp_path_factory):
    root = tmp_path_factory.mktemp("matches")
    for player, rival in (("ada", "MossOtter"), ("kim", "Quillfeather")):
        words = [("Find the 3 keys", TOP, ALWAYS), (rival, MIDDLE, ALWAYS)]
        words.append((f"Well done {player}", (20, 180), ALWAYS))
        record(root, player, SCRIPT, words=words, player=player)
    return root


def test_what_stands_for_all_players_is_suggested_and_no_text_is_stored(matches, tmp_path):
    found = study([matches], tmp_path / "quest.toml", [], [], False, 0)
    assert {one.text: (one.is_suggested, one.is_like_name) for one in found.phrases} == {
        "Find the # keys": (True, False),
        "MossOtter": (False, True),
        "Quillfeather": (False, True),
    }
    assert not found.profile.words and "keys" not in (tmp_path / "quest.toml").read_text()


def test_a_name_in_the_place_of_a_kept_phrase_is_painted(tmp_path):
    profile, dataset = tmp_path / "quest.toml", tmp_path / "set"
    offline = record(tmp_path / "a", "alone", SCRIPT, words=[("Find the 3 keys", TOP, ALWAYS)])
    assert playshard.study(offline, profile, no_people=True, workers=0).words == 1
    words = [("Find the 12 keys", TOP, range(10)), ("Finn the Keen", TOP, range(10, 20))]
    online = record(tmp_path / "b", "online", SCRIPT, words=words)
    playshard.build(online, dataset, profiles=profile, workers=0)
    painted = set(painted_frames(dataset, TOP))
    assert painted >= set(range(10, 19)) and painted.isdisjoint(range(7))
    assert not playshard.verify(dataset, privacy=True, workers=0).failures


def test_text_that_first_shows_during_typing_is_chat_whenever_it_shows_again():
    typed = _TypedText(np.arange(10, 14) * SECOND)
    lines = [("Find the keys", 1), ("meet me at", 11), ("Find the keys", 12)]
    lines += [("ada: meet me at the gate", 14), ("the gate", 30), ("Gate opened", 31)]
    chat = [text for text, seconds in lines if typed.has(text, seconds * SECOND)]
    assert chat == ["meet me at", "ada: meet me at the gate", "the gate"]


def test_footage_of_no_people_is_filtered_but_neither_searched_nor_painted(tmp_path):
    video, root, dataset = support.CASES / "dialogue" / "v.mp4", tmp_path / "r", tmp_path / "set"
    support.need(video.exists(), "../shared/cases is absent")
    support.playshard("import", video, "-o", root, "--no-people")
    built = playshard.build(root, dataset, workers=0)
    row = Dataset.open(dataset).table(INDEX).to_pylist()[0]
    assert built.painted == 0 and row["redaction"] == "needless" and row["motion"] is not None
    measured = {name for file in root.glob("*/scans/*") for name in pq.read_schema(file).names}
    assert "thumbnail" in measured and "text" not in measured
    support.playshard("tag", root, "--people")
    [change] = playshard.build(root, dataset, dry_run=True, workers=0).changes
    assert change.needs_encoding


def test_a_screen_is_stored_without_the_edges_of_a_name_in_large_letters(tmp_path):
    script, profile = [("play", 6), ("victory", 14), ("play", 6)], tmp_path / "quest.toml"
    found = study([record(tmp_path, "won", script, people=True)], profile, [], [], False, 0)
    edges = EdgeSet.parse(found.profile.screens["screen_1"].edges)
    assert len(edges.outside(Box(35, 46, 85, 23))) == len(edges) > 100
