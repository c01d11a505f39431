"""The example that trains on several games, in two real ranks."""

import json
import os
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest

import playshard
from tests.shards.loader.test_several import game
from tests.support import ROOT, kill, need_module

WEIGHTS = [3, 1]


def ranks(folder, datasets, meeting):
    script = [sys.executable, ROOT / "examples" / "several_games.py", *datasets]
    options = ["--weights", *map(str, WEIGHTS), "--checkpoint", folder / "run.pt"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    return [
        subprocess.Popen(
            [
                *script,
                *options,
                "--meeting",
                f"{(folder / meeting).as_uri()}?rank={r}&world_size=2",
            ],
            env=os.environ | loopback,
            stdout=subprocess.PIPE,
        )
        for r in range(2)
    ]


def steps_of(rank):
    return (json.loads(line) for line in rank.stdout if line.rstrip().endswith(b"}"))


def killed_and_resumed(folder, datasets):
    """Each rank's steps, up to the last checkpoint and from it on."""
    started = ranks(folder, datasets, "first")
    try:
        early = [list(islice(steps_of(rank), 3)) for rank in started]
        for rank in started:
            kill(rank)
        for steps, rank in zip(early, started, strict=True):
            steps += steps_of(rank)
        started = ranks(folder, datasets, "second")
        late = [list(steps_of(rank)) for rank in started]
        assert [rank.wait() for rank in started] == [0, 0]
    finally:
        for rank in started:
            rank.kill()
    saved = late[0][0]["step"] - 1
    assert saved >= 2
    whole = [before[:saved] + after for before, after in zip(early, late, strict=True)]
    for rank, steps in enumerate(whole):
        options = {"weights": WEIGHTS, "rank": rank, "world_size": 2}
        unbroken = playshard.load(datasets, 3, 1, shuffle=True, **options)
        assert [i for step in steps for i in step["index"]] == [s["index"] for s in unbroken]
        assert np.mean([d for step in steps for d in step["dataset"]]) == pytest.approx(0.25, 0.02)
    return whole


@pytest.mark.long
def test_two_ranks_are_killed_and_resume_with_the_remaining_samples(tmp_path):
    need_module("torchdata")
    pad = game(tmp_path, "pad", 950, {"gas": "trigger", "left_y": "axis"}, {"state": ["speed"]})
    keys = game(tmp_path, "keys", 400, {"gas": "trigger", "look": "delta"})
    first, second = killed_and_resumed(tmp_path, [pad, keys])
    used = [index for step in first + second for index in step["index"]]
    assert len(first) == len(second) and len(set(used)) == len(used) > 1200
