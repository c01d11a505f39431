"""After any commands on runs and their copies, what was withdrawn is in no file of the dataset.

All else is as in a fresh build. `SEQUENCES=2000 pytest THIS_FILE` runs it at length.
"""

import os
import random
import shutil
from functools import cache
from unittest.mock import patch

import pyarrow.parquet as pq
import pytest

import playshard
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.schemas.recording import recording_id
from playshard.shards.builder import decide
from tests.shards.plays import CLIP, build, numbers_in, numbers_of, recorded, run, stored

# Each recording's frames, and its look.
STOCK = {
    "first": (run(1), ""),
    "encoded": (run(1), "encoded"),
    "resized": (run(1), "resized"),
    "mirrored": (run(1), "mirrored"),
    "excerpt": (run(1, 7), "encoded"),
    "second": (run(2), ""),
    "second_encoded": (run(2), "encoded"),
    "medley": (run(3, 0, 25) + run(1, 20, 26) + run(3, 25), "encoded"),
    "engine": (run(4), ""),
    "engine_filmed": (run(4), "encoded"),
}
PLAYERS = "Ada", "Bob"
# Whole clips go with a withdrawn frame, and so does half a second around a copy of it.
NEARBY = CLIP + 5


class Stock:
    """The recordings, measured once, and what a fresh build of some of them gives."""

    def __init__(self, home):
        self.home, self.paths, self.fresh = home, {}, cache(self._fresh)
        for name, (numbers, look) in STOCK.items():
            fields = {"source": "generate", "player": "Bot"} if name == "engine" else {}
            self.paths[name] = recorded(home / "stock", name, numbers, look, **fields)
        files = {path / "recording.json" for path in self.paths.values()}
        unexamined = {file: file.read_bytes() for file in files}
        build(
            home / "stock",
            home / "set",
            dry_run=True,
            filters={"not_playing": False, "duplicates": False},
        )
        for file, description in unexamined.items():
            file.write_bytes(description)

    def copy(self, name, root, player=None):
        shutil.copytree(self.paths[name], root / name)
        if player:
            playshard.tag(root / name, player=player)

    def _fresh(self, known):
        for name, is_named in known:
            self.copy(name, self.home / "fresh" / "r", "Anyone" if is_named else None)
        build(self.home / "fresh" / "r", self.home / "fresh" / "set")
        frames = frames_in(stored(self.home / "fresh" / "set"))
        shutil.rmtree(self.home / "fresh")
        return frames


def frames_in(clips):
    return {
        (number, clip["json"]["recording"], pixels.tobytes(), action.tobytes())
        for clip in clips.values()
        for number, pixels, action in zip(
            numbers_of(clip), clip["p1.npy"], clip["actions.npy"], strict=True
        )
    }


def seen(sample):
    return sample["state"][:, 0]


class History:
    def __init__(self, stock, home, seed):
        self.stock, self.dice = stock, random.Random(seed)
        self.root, self.dataset = home / "r", home / "set"
        # The player of each recording: of those on the disk, and as the dataset last heard.
        self.present, self.known = {}, {}
        self.forgotten, self.gone, self.gone_plays = set(), set(), set()
        self.clips, self.annotated = {}, set()

    def play(self):
        self.add(), self.add()
        self.build()
        withdrawals = [self.forget, self.exclude]
        others = [self.add, self.add, self.tag, self.delete, self.delete_scans, self.annotate]
        steps = [self.dice.choice(withdrawals), *self.dice.choices([*others, self.build], k=4)]
        for step in self.dice.sample(steps, len(steps)):
            step()
        is_anew = self.dice.random() < 0.5
        for name in () if is_anew else self.known.keys() - self.present.keys():
            self.add(name, self.known[name])
        self.build(is_anew)
        self.compare_with_a_fresh_build()

    def add(self, name=None, player=None):
        if not name:
            name = self.dice.choice(sorted(STOCK.keys() - self.present.keys()))
            player = self.known.get(name) or self.dice.choice([None, *PLAYERS])
        self.present[name] = "Bot" if name == "engine" else player
        self.stock.copy(name, self.root, self.present[name])

    def any_recording(self):
        return self.dice.choice(sorted(self.present))

    def tag(self):
        playshard.tag(self.root / self.any_recording(), game=self.dice.choice("xy"))

    def delete(self):
        if len(self.present) > 1:
            shutil.rmtree(self.root / (name := self.any_recording()))
            del self.present[name]

    def delete_scans(self):
        shutil.rmtree(self.root / self.any_recording() / "scans", ignore_errors=True)

    def build(self, is_anew=False):
        examine = decide.examine

        def examine_after_a_tag(entries, workers):
            new = [e.name for e in entries if not (e.form.examined or self.present[e.name])]
            if new and self.dice.random() < 0.3:
                self.present[new[0]] = player = self.dice.choice(PLAYERS)
                playshard.tag(self.root / new[0], player=player)
            return examine(entries, workers)

        with patch.object(decide, "examine", examine_after_a_tag):
            result = build(self.root, self.dataset, replace=is_anew, discard=True)
        assert [failure.cause for failure in result.failures] in ([], ["no clip came out"])
        self.known = ({} if is_anew else self.known) | self.present
        self.check()

    def forget(self):
        player = self.dice.choice(sorted(filter(None, self.known.values())) or PLAYERS)
        playshard.forget(player, self.dataset)
        self.forgotten.add(player)
        self.check()

    def exclude(self):
        key = self.dice.choice(sorted(self.clips))
        self.gone |= set(numbers_of(self.clips[key]))
        playshard.exclude(key, self.dataset)
        self.check()

    def annotate(self):
        playshard.annotate(self.dataset, seen, name="seen", workers=0).raise_on_failure()
        self.annotated = set(self.clips)

    def check(self):
        for name, player in self.known.items():
            if player in self.forgotten:
                self.gone |= set(STOCK[name][0])
                self.gone_plays.add(STOCK[name][0][0] // 100)
        assert not self.gone & numbers_in(self.dataset)
        showing = {
            Pseudonyms.of_user().recording(recording_id(name))
            for name in self.known
            if self.gone & set(STOCK[name][0])
        }
        for row in pq.read_table(self.dataset / "recordings.parquet").to_pylist():
            assert not (row["examples"] and row["recording"] in showing)

        before, self.clips = self.clips, stored(self.dataset)
        self.annotated = {
            key
            for key in self.annotated & self.clips.keys()
            if frames_in({key: before[key]}) == frames_in({key: self.clips[key]})
        }
        results = stored(self.dataset, "annotations/seen/*.tar")
        assert results.keys() == self.annotated
        for key, result in results.items():
            assert result["seen.npy"][:, 0].tolist() == numbers_of(self.clips[key])
            assert result["json"] == self.clips[key]["json"]

    def compare_with_a_fresh_build(self):
        fresh = self.stock.fresh(frozenset((n, bool(p)) for n, p in self.known.items()))
        assert {frame[0] for frame in fresh} == {n for name in self.known for n in STOCK[name][0]}
        spared = {number for play in self.gone_plays for number in run(play)}
        for numbers, _ in map(STOCK.get, self.known):
            for place in (place for place, number in enumerate(numbers) if number in self.gone):
                spared.update(numbers[max(place - NEARBY, 0) : place + NEARBY + 1])
        found = frames_in(self.clips)
        assert {f for f in found if f[0] not in spared} == {f for f in fresh if f[0] not in spared}


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    return Stock(tmp_path_factory.mktemp("stock"))


@pytest.mark.long
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEQUENCES", 16))))
def test_what_is_withdrawn_stays_out_and_all_else_stays_in(stock, tmp_path, seed):
    History(stock, tmp_path, seed).play()
    shutil.rmtree(tmp_path)
