import numpy as np
import pytest

import playshard
from playshard.schemas.channels import Channel
from playshard.schemas.recording import Player
from playshard.schemas.tables import Series
from tests.shards.export.duels import CHANNELS, FPS, PLAYS, SIZE, actions_at, caption_of, health_at
from tests.shards.loader.stage import store_play
from tests.shards.sets import built
from tests.support import beat, numbered


@pytest.fixture(scope="session")
def duel_recordings(tmp_path_factory):
    root = tmp_path_factory.mktemp("duels")
    channels = [Channel(name=name, kind=kind) for name, kind in CHANNELS.items()]
    for first, count in PLAYS.items():
        shown = [first + 1000 * seat + np.arange(count) for seat in range(2)]
        views = [[numbered(number, SIZE) for number in own] for own in shown]
        values = [[*actions_at(own).T, health_at(own)] for own in shown]
        series = [[Series.of(beat(count, FPS), one) for one in own] for own in values]
        logs = [dict(zip([*CHANNELS, "health"], own, strict=True)) for own in series]
        fields = {"channels": channels, "state": ["health"], "players": [Player()] * 2}
        store_play(root, f"from{first}", views, count, logs, FPS, game="Duel", **fields)
    return root


@pytest.fixture(scope="session")
def duels(duel_recordings, tmp_path_factory):
    dataset = built(duel_recordings, tmp_path_factory.mktemp("duels") / "set")
    playshard.annotate(dataset, caption_of, name="caption", workers=0).raise_on_failure()
    return dataset
