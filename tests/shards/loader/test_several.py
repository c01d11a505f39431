"""Which clips a pass has by default, and several datasets as one stream."""

import json
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import playshard
from playshard.errors import UsageError
from playshard.schemas.channels import Channel
from playshard.shards.loader.stream import taken
from tests.shards.loader.test_readers import as_worker
from tests.shards.sets import SIZE, built, names, names_in
from tests.support import make_recording, need_module, number_of

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:'set_vital'")


def game(root, name, count, kinds, fields=None, **recipe):
    channels = [Channel(name=channel, kind=kind) for channel, kind in kinds.items()]
    make_recording(root / name, name, count, 30, SIZE, game=name, channels=channels, **fields or {})
    return built(root / name, root / f"{name}.set", codec="npy", **recipe)


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    root = tmp_path_factory.mktemp("games")
    pad = game(root, "pad", 90, {"gas": "trigger", "left_y": "axis"}, {"state": ["speed"]})
    return [pad, game(root, "keys", 60, {"back": "trigger", "gas": "trigger", "look": "delta"})]


def test_validation_stays_out_unless_it_is_asked_for(plays, tmp_path):
    dataset = built(plays, tmp_path / "set", split="1,1,0", codec="npy")
    rows = playshard.info(dataset)["splits"]
    counts = [len(playshard.load(dataset, 1, split=split)) for split in (None, "val", "all")]
    assert counts == [rows["train"], rows["val"], 110]
    assert len(playshard.load(dataset, 1, where={"split": "val"})) == rows["val"]


def test_a_dataset_with_nothing_to_train_on_says_how_to_read_it(tmp_path):
    dataset = game(tmp_path, "only", 20, {"gas": "trigger"}, split="0,1,0")
    with pytest.raises(UsageError, match=r'has: val.*split="all"'):
        playshard.load(dataset)
    with pytest.raises(UsageError, match="--split all"):
        playshard.export(dataset, tmp_path / "out", to="wham")


@pytest.mark.parametrize(
    ("workers", "lasting"),
    [(0, False), *(pytest.param(2, on, marks=pytest.mark.long) for on in (False, True))],
)
def test_each_pass_has_a_new_order_and_resuming_goes_on_from_it(games, workers, lasting):
    need_module("torchdata")
    stateful = need_module("torchdata.stateful_dataloader").StatefulDataLoader

    def job(epoch=None):
        data = playshard.load(games, 4, shuffle=True, weights=[1, 1])
        if epoch is not None:
            data.set_epoch(epoch)
        return stateful(data, 4, num_workers=workers, persistent_workers=lasting)

    batches = job()
    first = names_in(batches)
    second, states = zip(*((batch, batches.state_dict()) for batch in batches), strict=True)
    third = names_in(batches)
    assert len({tuple(order) for order in (first, names_in(second), third)}) == 3
    assert third == names_in(job(2)) and len(set(third)) == 30
    (resumed := job()).load_state_dict(states[2])
    assert (names_in(resumed), names_in(resumed)) == (names_in(second[3:]), third)


def test_a_channel_that_a_game_lacks_has_no_confidence(games):
    data = playshard.load(games, 5, game=["pad", "keys"], rename={"back": "-left_y"})
    assert (data.channels, data.state_names) == (["gas", "left_y", "look"], ["speed"])
    samples = list(data)
    assert Counter(s["json"]["game"] for s in samples) == {"pad": 18, "keys": 12}
    for sample in samples:
        shown = np.array([number_of(frame[0]) for frame in sample["frames"]])[:, None] / 1000
        signs = np.array([[1, 1, 0], [1, -1, 1]][sample["dataset"]])
        assert np.allclose(sample["actions"][:, 0], shown * signs)
        assert (sample["confidence"] == np.abs(signs)).all()
        assert np.isnan(sample["state"]).all() == (sample["json"]["game"] == "keys")
        assert sample["json"]["channels"] == data.channels
    assert names(data[sample["index"]] for sample in samples) == names(samples)


def test_shares_follow_the_weights_from_the_start_and_epochs_take_other_samples(games):
    data = playshard.load(games, 1, shuffle=True, weights=[1, 3])
    sources = [sample["dataset"] for sample in data]
    assert len(sources) == len(data) == 80
    assert np.abs(np.cumsum(sources) - 0.75 * np.arange(1, 81)).max() <= 0.5
    assert len({sample["index"] for _ in range(25) for sample in data}) > 0.95 * data.total


@settings(max_examples=8)
@given(
    st.none() | st.tuples(st.integers(0, 5), st.integers(1, 5)),
    st.integers(1, 3),
    st.integers(1, 3),
    st.none() | st.just(4),
    st.integers(0, 20),
)
def test_ranks_get_equal_shares_and_any_stop_resumes(games, weights, ranks, workers, page, stop):
    def loader(rank):
        options = {"weights": weights, "page": page, "rank": rank, "world_size": ranks}
        data = playshard.load(games, 6, 3, True, **options)
        data.set_epoch(1)
        return data

    seen, counts = [], Counter()
    for rank in range(ranks):
        data = loader(rank)
        for worker in range(workers):
            with as_worker(worker, workers):
                whole = [sample["index"] for sample in data]
                before = [sample["index"] for sample in islice(data, stop)]
                (resumed := loader(rank)).load_state_dict(json.loads(json.dumps(data.state_dict())))
                assert before + [sample["index"] for sample in resumed] == whole
            counts[worker, len(whole)] += 1
            seen += whole
    assert len(counts) == workers and len(set(seen)) == len(seen) == ranks * len(data)


@given(st.lists(st.integers(0, 30), min_size=1, max_size=5))
def test_each_position_is_one_datasets_turn(counts):
    steps = np.diff([taken(counts, position) for position in range(sum(counts) + 1)], axis=0)
    assert (steps >= 0).all() and (steps.sum(1) == 1).all() and steps.sum(0).tolist() == counts


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"weights": [1]}, "Give 2 numbers"),
        ({"weights": [1, float("nan")]}, "Give 2 numbers"),
        ({"rename": {"brake": "x"}}, "There are: gas, left_y, back, look"),
        ({"rename": {"look": "left_y"}}, "axis and delta"),
        ({"extras": ["depth"]}, "no annotation 'depth'"),
        ({"game": "pad"}, r"keys\.set: no clip has"),
    ],
)
def test_what_cannot_be_mixed_is_explained(games, options, said):
    with pytest.raises(UsageError, match=said):
        playshard.load(games, **options)


@pytest.mark.parametrize(("recipe", "said"), [({"size": "16x8"}, "--size"), ({"fps": 10}, "--fps")])
def test_another_size_or_rate_is_refused(games, tmp_path, recipe, said):
    with pytest.raises(UsageError, match=said):
        playshard.load([games[0], game(tmp_path, "other", 20, {"gas": "trigger"}, **recipe)])


def test_a_state_of_other_weights_is_refused(games):
    state = playshard.load(games, weights=[1, 3]).state_dict()
    with pytest.raises(UsageError, match=r"weight 0\.25"):
        playshard.load(games, weights=[1, 1]).load_state_dict(state)
