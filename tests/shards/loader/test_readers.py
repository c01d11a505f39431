"""Equal shares, no repeats and exact resuming."""

import copy
import json
from contextlib import contextmanager
from itertools import islice
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import playshard
from playshard.errors import UsageError
from playshard.shards.loader import readers
from playshard.shards.loader.order import EpochOrder, Mixing, share
from tests.shards.sets import built, names

SHARD_SIZES = ("1MB", "90kB", "50kB", "1kB")


@pytest.fixture(scope="module")
def datasets(plays, tmp_path_factory):
    root = tmp_path_factory.mktemp("shards")
    made = [built(plays, root / size, codec="npy", shard_size=size) for size in SHARD_SIZES]
    counts = [len(list(dataset.glob("*.tar"))) for dataset in made]
    assert (counts[0], counts[-1], len(set(counts))) == (1, 12, 4)
    return made


@contextmanager
def as_worker(worker, workers):
    """Real workers are in test_pytorch.py; they start too slowly for hundreds of cases."""
    with mock.patch.object(readers, "worker_and_workers", lambda: (worker, workers)):
        yield


options = st.fixed_dictionaries(
    {"shuffle": st.booleans(), "seed": st.integers(0, 9), "memory": st.integers(0, 200_000)}
)
windows = st.just({}) | st.fixed_dictionaries(
    {
        "window": st.integers(1, 14),
        "stride": st.integers(2, 7),
        "page": st.none() | st.integers(3, 9),
    }
)


@given(st.integers(0, 3), st.integers(1, 5), st.integers(1, 4), options, windows, st.data())
def test_shares_are_equal_nothing_repeats_and_any_stop_resumes_exactly(
    datasets, shards, ranks, workers, options, window, draws
):
    def loader(rank):
        return playshard.load(datasets[shards], **window, **options, rank=rank, world_size=ranks)

    epoch, seen, counts = draws.draw(st.integers(0, 3)), [], set()
    for rank in range(ranks):
        data, of_workers = loader(rank), []
        data.set_epoch(epoch)
        for worker in range(workers):
            with as_worker(worker, workers):
                whole = [sample["index"] for sample in data]
                stop = draws.draw(st.integers(0, len(whole)))
                before = [sample["index"] for sample in islice(data, stop)]
                resumed = loader(rank)
                resumed.load_state_dict(json.loads(json.dumps(data.state_dict())))
                assert before + [sample["index"] for sample in resumed] == whole
            of_workers.append(len(whole))
            seen += whole
        assert sum(of_workers) == len(data)
        counts.add(tuple(of_workers))
    assert len(counts) == 1
    assert len(set(seen)) == len(seen)
    assert 0 <= data.total - len(seen) < ranks * data[0].get("pages", 1)


class Counted(SimpleNamespace):
    def __len__(self):
        return int(self.firsts[-1])


@settings(max_examples=25)
@given(st.integers(1, 600), st.integers(1, 3), st.integers(1, 6), st.integers(0, 999))
def test_the_order_of_many_clips_holds_each_window_once(clips, block_clips, lanes, seed):
    counts = np.random.default_rng(seed).integers(0, 6, clips)
    windows = Counted(firsts=np.append(0, np.cumsum(counts)))
    order, found = EpochOrder(windows, Mixing(block_clips, lanes), (seed,)), []
    for worker in range(2):
        positions = share(len(windows), 0, 1, worker, 2)
        cut = order.lanes(positions)
        turns = list(order.turns(cut, 0))
        assert sorted(position for _, position in turns) == list(positions)
        assert list(order.turns(cut, len(turns) // 3)) == turns[len(turns) // 3 :]
        found += [number for lane in cut for _, due in order.blocks(lane) for number in due]
    assert sorted(found) == list(range(len(windows)))


def stopped(dataset, count=5, **options):
    data = playshard.load(dataset, **{"window": 4, "shuffle": True, **options})
    data.set_epoch(3)
    list(islice(data, count))
    return data


def test_a_state_serves_one_pass_of_its_own_epoch(dataset):
    data = stopped(dataset)
    state = data.state_dict()
    data.set_epoch(3)
    whole, following = names(data), names(data)
    resumed = playshard.load(dataset, 4, shuffle=True)
    resumed.load_state_dict(state)
    assert (resumed.epoch, resumed.state_dict()) == (3, state)
    resumed.set_epoch(3)
    assert (names(resumed), names(resumed)) == (whole[5:], following)
    resumed.load_state_dict(state)
    resumed.set_epoch(4)
    assert len(names(resumed)) == len(whole)


def test_one_ranks_state_resumes_every_rank(dataset):
    other = stopped(dataset, 0, rank=1, world_size=2)
    whole = names(other)
    other.load_state_dict(stopped(dataset, rank=0, world_size=2).state_dict())
    assert names(other) == whole[5:]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"seed": 1}, "seed 0"),
        ({"window": 5}, "window 4 frames"),
        ({"map": "Alps"}, "clips"),
        ({"rank": 0, "world_size": 2}, "world_size 1"),
    ],
)
def test_a_state_of_another_order_is_refused(dataset, change, said):
    data = stopped(dataset, 0, **change)
    with pytest.raises(UsageError, match=said):
        data.load_state_dict(stopped(dataset).state_dict())
        iter(data)
    with pytest.raises(UsageError, match="it has no"):
        data.load_state_dict({})


def test_a_copy_has_an_epoch_of_its_own(dataset):
    data = stopped(dataset)
    twin = copy.deepcopy(data)
    assert names(twin) == names(data)
    twin.set_epoch(9)
    assert data.epoch == 4
