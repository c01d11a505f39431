"""After any commands, a dataset is a fresh build of its recordings, less what was withdrawn.

`SEQUENCES=2000 pytest tests/shards/builder/test_any_history.py` runs it at length.
"""

import itertools
import os
import shutil
import sys
import tempfile
import warnings
import zlib
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

import playshard
from playshard.errors import PlayshardError
from playshard.media.writer import h264
from playshard.schemas.geometry import Size
from tests.support import write_video

FRAMES = 30
# The play that each video shows: b is a encoded again, and c and d are two views of one match.
PLAY = {"a": 1, "b": 1, "c": 2, "d": 3}
RECIPE = {
    "codec": "npy",
    "size": "8x6",
    "fps": 10,
    "redact": "off",
    "clip_frames": 16,
    "split": "40,30,30",
    "filters": {"not_playing": False},  # Each of these pictures is a jump.
}
PLAYERS = st.sampled_from([None, "Ada", "Bob"])
picks = st.integers(0, 63)


@cache
def stock():
    """The folder with the videos."""
    folder = Path(tempfile.mkdtemp(prefix="playshard-history-"))
    for name, play in PLAY.items():
        keys = np.random.default_rng(play).integers(0, 255, (FRAMES, 3, 4, 3)).astype(np.float32)
        pictures = (cv2.resize(key, (32, 24)).astype(np.uint8) for key in keys)
        write_video(
            folder / f"{name}.mp4",
            pictures,
            fps=10,
            encoding=h264(Size(32, 24), 24 if name == "b" else 18),
        )
    return folder


def frames_in(dataset):
    """For each frame and player: its play and number, its label, its split and its pixels."""
    if not (dataset / "manifest.json").exists():
        return {}
    rows, found = pq.read_table(dataset / "index.parquet").to_pylist(), {}
    for row, clip in zip(rows, playshard.load(dataset, split="all") if rows else (), strict=True):
        for (step, view), label in np.ndenumerate(clip["actions"][..., 0]):
            place = int(label * 10), round(row["start"] * 10) + step
            assert place not in found, "the same footage is there twice"
            pixels = zlib.crc32(clip["frames"][step, view].tobytes())
            found[place] = float(label), row["split"], pixels, row["key"]
    return found


def killed(command, renames):
    """Run it in a child that dies at once before this many files have got their names."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child:
        os.waitpid(child, 0)
        return
    count = itertools.count()
    sys.addaudithook(
        lambda event, _: event == "os.rename" and next(count) == renames and os._exit(1)
    )
    try:
        command()
    finally:
        os._exit(0)


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp(prefix="playshard-history-"))
        self.dataset, self.serial = self.home / "set", itertools.count(1)
        self.video, self.player = {}, {}  # of each single recording, by its folder
        self.label = {}  # the latest of each video
        self.duels, self.given, self.changed = set(), set(), set()
        self.forgotten, self.gone, self.excluded = set(), set(), {}
        self.synced = self.grows = False

    def teardown(self):
        shutil.rmtree(self.home)

    def pick(self, options, number):
        return sorted(options)[number % len(options)]

    def match(self, play):
        return {2, 3} if self.synced and play > 1 else {play}

    @initialize(
        views=st.sampled_from([1, 1, 2]),
        videos=st.sets(st.sampled_from("abcd"), min_size=1),
        player=PLAYERS,
    )
    def start(self, views, videos, player):
        self.views = views
        for place, video in enumerate(sorted(videos | set("cd" * (views - 1)))):
            self.import_or_correct(video, None if place else player, False)
        if views == 2:
            self.sync()
        self.build(63, None)

    @rule(video=st.sampled_from("abcd"), player=PLAYERS, new_name=st.booleans())
    def import_or_correct(self, video, player, new_name):
        serial = next(self.serial)
        log = self.home / f"{video}{serial if new_name else ''}.csv"
        self.label[video] = label = PLAY[video] / 10 + serial / 1000
        log.write_text(f"frame,throttle\n0,{label}\n{FRAMES - 1},{label}\n")
        earlier = [
            self.player[path]
            for path in self.video
            if self.video[path] == video and path.parent.name == "r"
        ]
        (path,) = playshard.import_recordings(
            stock() / f"{video}.mp4", self.home / "r", actions=log, player=player, workers=0
        ).made
        self.video[path] = video
        self.player[path] = playshard.info(path)["players"][0]
        assert self.player[path] in ([player] if player else [*filter(None, earlier)] or [None])
        for old in [old for old in self.video if not old.exists()]:
            del self.video[old], self.player[old]
        self.changed |= {path, *self.duels}

    @rule(number=picks)
    def copy_a_folder(self, number):
        path = self.pick(self.video, number)
        copy = Path(shutil.copytree(path, self.home / f"copy{next(self.serial)}" / path.name))
        self.video[copy], self.player[copy] = self.video[path], self.player[path]

    @rule(number=picks, player=PLAYERS.filter(bool))
    def tag(self, number, player):
        # Two names for one recording in two folders would leave open whose it is.
        path = self.pick(self.video, number)
        for twin in self.video:
            if twin == path or (twin.name == path.name and self.player[twin]):
                playshard.tag(twin, player=player)
                self.player[twin] = player
                self.changed |= {twin, *self.duels}

    @precondition(lambda self: {"c", "d"} <= self.label.keys())
    @rule()
    def sync(self):
        parts = [
            [p for p in self.video if self.video[p] == view and p.parent.name == "r"][-1]
            for view in "cd"
        ]
        self.duels |= set(playshard.sync(parts, self.home / "r", offsets=[0]).made)
        self.changed |= self.duels

    @rule(subset=picks, renames=st.none() | st.integers(0, 14))
    def build(self, subset, renames):
        paths = sorted([*self.video, *self.duels])
        batch = {p for i, p in enumerate(paths) if subset >> i % 6 & 1 or p in self.changed} or set(
            paths
        )
        self.build_these(batch, renames)

    def build_these(self, batch, renames=None, anew=False):
        options = {} if self.grows and not anew else RECIPE | {"views": self.views}

        def command():
            return playshard.build(sorted(batch), self.dataset, workers=0, replace=anew, **options)

        if renames is not None and hasattr(os, "fork"):
            killed(command, renames)
        result = command()
        assert [failure.cause for failure in result.failures] in ([], ["no clip came out"])
        self.grows = (self.dataset / "manifest.json").exists()
        self.given = {path for path in self.given | batch if path.exists()}
        self.changed = set() if self.grows else self.changed | batch
        self.synced |= bool(batch & self.duels)
        self.note_the_forgotten(batch)
        if any(change.action == "out of date" for change in getattr(result, "changes", ())):
            assert not self.given <= batch
            self.build_these(self.given)
        else:
            self.check()

    def note_the_forgotten(self, paths):
        theirs = (self.video[path] for path in paths if self.player.get(path) in self.forgotten)
        self.gone = {
            play for known in (*self.gone, *map(PLAY.get, theirs)) for play in self.match(known)
        }

    @precondition(lambda self: self.grows)
    @rule()
    def build_anew(self):
        self.build_these({path for path in self.given | self.changed if path.exists()}, anew=True)

    @precondition(lambda self: self.grows and not self.changed)
    @rule(player=PLAYERS.filter(bool), renames=st.none() | st.integers(0, 8))
    def forget(self, player, renames):
        if renames is not None and hasattr(os, "fork"):
            killed(lambda: playshard.forget(player, self.dataset), renames)
        playshard.forget(player, self.dataset)
        self.forgotten.add(player)
        self.note_the_forgotten(self.given)
        assert not self.gone & {play for play, _ in frames_in(self.dataset)}

    @precondition(lambda self: self.grows)
    @rule(number=picks, whole=st.booleans())
    def exclude(self, number, whole):
        if frames := frames_in(self.dataset):
            key = self.pick({frame[3] for frame in frames.values()}, number)
            name = key.partition("_")[0] if whole else key
            self.excluded[name] = (
                whole,
                {place for place, frame in frames.items() if frame[3].startswith(name)},
            )
            assert playshard.exclude(name, self.dataset).removed
            assert not self.excluded[name][1] & frames_in(self.dataset).keys()

    @precondition(lambda self: self.excluded)
    @rule(number=picks)
    def undo_an_exclusion(self, number):
        name = self.pick(self.excluded, number)
        playshard.exclude(name, self.dataset, undo=True)
        del self.excluded[name]

    @precondition(lambda self: any(self.dataset.glob("*.tar")))
    @rule(number=picks, cut=st.booleans())
    def damage(self, number, cut):
        shard = self.pick(list(self.dataset.glob("*.tar")), number)
        shard.write_bytes(shard.read_bytes()[:-2000]) if cut else shard.unlink()
        unrelated = playshard.import_recordings(
            stock() / "a.mp4", self.home / "bare", workers=0
        ).made
        with pytest.raises(PlayshardError, match="missing or cut short"):
            playshard.build(unrelated, self.dataset, workers=0)
        self.build_these({path for path in self.given | self.changed if path.exists()})

    def check(self):
        fresh = self.home / f"fresh{next(self.serial)}"
        playshard.build(sorted(self.given), fresh, workers=0, views=self.views, **RECIPE)
        expected, found = frames_in(fresh), frames_in(self.dataset)
        shown = (
            {PLAY[self.video[path]] for path in self.given - self.duels}
            if self.views == 1
            else {2, 3}
        )
        assert expected.keys() == set(itertools.product(shown, range(FRAMES)))
        assert all(
            min(abs(label - latest) for latest in self.label.values()) < 1e-6
            for label, *_ in expected.values()
        )
        assert all(
            expected[place][1] == expected[min(self.match(place[0]) & shown), 0][1]
            for place in expected
        )
        out = {place for whole, places in self.excluded.values() for place in places}
        plays = self.gone | {
            p
            for whole, places in self.excluded.values()
            if whole
            for play, _ in places
            for p in self.match(play)
        }
        assert found == {
            place: frame
            for place, frame in expected.items()
            if place not in out and place[0] not in plays
        }


TestHistory = History.TestCase
TestHistory.settings = settings(
    max_examples=int(os.environ.get("SEQUENCES", 12)),
    stateful_step_count=8,
    phases=[Phase.generate],  # Shrinking would take minutes, and a sequence is short anyway.
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
