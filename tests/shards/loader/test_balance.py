from collections import Counter
from itertools import islice

import pytest

from playshard import load
from playshard.errors import UsageError
from tests.shards.sets import built, record_plays


@pytest.fixture(scope="module")
def mix(tmp_path_factory):
    """77 frames of Rally, 8 of Kart and 25 of no known game."""
    root = tmp_path_factory.mktemp("balance")
    return built(record_plays(root / "recordings"), root / "dataset", codec="npy")


def games(samples):
    return Counter(sample["json"]["game"] for sample in samples)


def places(samples):
    return [(sample["key"], sample["offset"]) for sample in samples]


def test_a_column_gives_its_values_equal_shares_or_their_weights(mix):
    assert games(load(mix, 1, weights="game")) == {"Rally": 8, "Kart": 8, "": 8}
    weights = {"game": {"rally": 3, "Kart": 1}}
    data = load(mix, 1, shuffle=True, weights=weights)
    samples = list(data)
    assert games(samples) == {"Rally": 24, "Kart": 8} and len(data) == 32
    assert games(samples[:8]) == {"Rally": 6, "Kart": 2}
    assert places(data[sample["index"]] for sample in samples) == places(samples)
    assert set(places(data)) != set(places(samples)) and len(data.manifests) == 1


def test_ranges_of_a_number_can_be_weighed(mix):
    for ranges in ({(None, 9): 1, 10: 2}, {10: 2, (None, 10): 1}):
        data = load(mix, weights={"frames": ranges})
        assert Counter(len(clip["frames"]) == 10 for clip in data) == {True: 6, False: 3}


def test_ranks_share_no_sample_and_resume_exactly(mix):
    def opened(rank, weights="map"):
        return load(mix, 2, 1, shuffle=True, weights=weights, rank=rank, world_size=2)

    ranks = [list(opened(rank)) for rank in (0, 1)]
    assert len(set(places(ranks[0] + ranks[1]))) == 2 * len(ranks[0]) == 72
    assert all(set(Counter(s["json"]["map"] for s in own).values()) == {12} for own in ranks)
    first = opened(0)
    list(islice(first, 7))
    (resumed := opened(1)).load_state_dict(first.state_dict())
    assert places(resumed) == places(ranks[1][7:])
    with pytest.raises(UsageError, match="saved with"):
        opened(0, "game").load_state_dict(first.state_dict())


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("genre", "column 'genre': the index has no such column"),
        (["game"], "One dataset is balanced by a column"),
        ({"game": {}}, "not one column"),
        ({"Rally": 1}, "not one column"),
        ({"game": {"Chess": 1}}, "It has|dataset has: Kart, Rally"),
        ({"game": {"Kart": -1}}, "Give each value a number"),
        ({"frames": {(1, 10): 1, 10: 1}}, "put it before a range"),
    ],
)
def test_wrong_weights_are_explained(mix, weights, message):
    with pytest.raises(UsageError, match=message):
        load(mix, weights=weights)
