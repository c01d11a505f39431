import json

import numpy as np
import pyarrow.parquet as pq
import pytest

import playshard
from playshard.errors import UsageError
from playshard.schemas.channels import Channel
from playshard.schemas.tables import Series
from playshard.shards.encoders import Bins
from tests.shards.loader.stage import store_play
from tests.shards.sets import built
from tests.support import beat, numbered

MOVES = np.tile([0, 4, -4, 30, -500], 4)
WHAM = {"to": "wham", "channels": "left_x=0,left_y=0", "buttons": ["fire", *"0" * 11], "workers": 0}


@pytest.fixture(scope="module")
def shooter(tmp_path_factory):
    root = tmp_path_factory.mktemp("shooter")
    values = {"fire": np.arange(20) % 2, "mouse_dx": MOVES, "mouse_dy": MOVES}
    channels = [Channel(name=n, kind="button" if n == "fire" else "delta") for n in values]
    log = {name: Series.of(beat(20, 10), series) for name, series in values.items()}
    store_play(root / "r", "play", [map(numbered, range(20))], 20, [log], 10, channels=channels)
    return {size: built(root / "r", root / size, size=size) for size in ("300x180", "320x240")}


@pytest.mark.parametrize("mouse", [{"mouse_scale": 80}, {"mouse_bins": [1, 5, 31, 40, 50]}])
def test_a_mouse_becomes_whams_right_stick_with_up_positive(shooter, tmp_path, mouse):
    (file,) = playshard.export(shooter["300x180"], tmp_path, **WHAM, **mouse).made
    sticks = np.load(file)["actions"][:5, 12:].T.tolist()
    assert sticks == [[5] * 5, [5] * 5, [5, 6, 4, 7, 0], [5, 4, 6, 3, 10]]


def test_a_mouse_is_part_of_gamengens_action(shooter, tmp_path):
    options = {"channels": "health=0", "action": "after", "mouse_bins": [4, 100], "workers": 0}
    (file,) = playshard.export(shooter["320x240"], tmp_path, to="gamengen", **options).made
    table, bins = pq.read_table(file), np.tile([2, 3, 1, 3, 0], 4)
    meanings = json.loads((tmp_path / "action_ids.json").read_text())["actions"]
    assert set(table["actions"].to_pylist()) == {one["id"] for one in meanings} == set(range(8))
    for row, number in enumerate(table["actions"].to_pylist()):
        held, move = ["fire"] * (row % 2), {"mouse_dx": bins[row], "mouse_dy": bins[row]}
        combination = row % 2 + 2 * (bins[row] + 5 * bins[row])
        assert meanings[number] == {
            "id": number,
            "buttons": held,
            "combination": combination,
            **move,
        }
    assert table.schema.metadata[b"mouse_bins"] == b"4,100"


@pytest.mark.parametrize(
    ("mouse", "said"),
    [
        ({}, "--mouse-scale or --mouse-bins"),
        ({"mouse_scale": 0}, "positive"),
        ({"mouse_bins": [3, 2]}, "rise"),
        ({"mouse_bins": [1, 2]}, "five"),
        ({"mouse_bins": [1], "mouse_scale": 2}, "one of them"),
    ],
)
def test_a_mouse_needs_a_stated_scale(shooter, tmp_path, mouse, said):
    with pytest.raises(UsageError, match=said):
        playshard.export(shooter["300x180"], tmp_path, **WHAM, **mouse)


def test_mu_law_bins_are_those_of_the_formula():
    bins, values = Bins.mu_law(100, 11), np.random.default_rng(0).normal(0, 60, 500)
    squeezed = np.sign(values) * np.log1p(np.abs(values).clip(max=100) / 10) / np.log(11)
    assert np.array_equal(bins.encode(values), np.rint(5 + 5 * squeezed))
    assert bins.decode([0, 5, 10]).tolist() == [-100, 0, 100]


def test_quantile_bins_share_evenly_and_give_rest_its_own():
    moves = np.random.default_rng(0).laplace(0, 20, 1000)
    assert np.bincount(Bins.quantiles(moves, 10).encode(moves)).tolist() == [100] * 10
    mostly_still = np.append(moves, np.zeros(1500))
    bins = Bins.quantiles(mostly_still, 10)
    assert len(bins) <= 10 and bins.decode(bins.encode(0)) == 0
    assert bins.encode(0) not in bins.encode(moves)
    assert len(Bins.quantiles([0, 0, 0], 5)) == 1
