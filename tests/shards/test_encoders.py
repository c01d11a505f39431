import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from playshard.errors import UsageError
from playshard.shards.encoders import Bins, Combinations, Grid, OneHot, stack_views, unstack_views
from tests.shards.sets import documented


def test_a_bin_holds_its_lower_edge_and_the_outer_ones_what_lies_beyond():
    bins = Bins([-1, -0.25, 0.25, 1])
    assert bins.encode([-7, -1, -0.25, 0.2, 0.25, 1, 7]).tolist() == [0, 0, 1, 1, 2, 2, 2]
    assert bins.decode([[0, 1, 2]]).tolist() == [[-0.625, 0, 0.625]]


def test_a_grid_counts_its_cells_row_by_row_and_has_one_more_for_no_pointer():
    grid = Grid(4, 2)
    pointers = [[0, 0, 1], [0.3, 0.49, 1], [0.3, 0.5, 1], [1, 1, 1], [0.3, 0.5, 0]]
    assert grid.encode([pointers]).tolist() == [[0, 1, 5, 7, 8]] and len(grid) == 9
    assert grid.decode([5, 8]).tolist() == [[0.375, 0.75, 1], [0.5, 0.5, 0]]
    assert grid.encode(grid.decode(range(9))).tolist() == list(range(9))


@given(st.integers(2, 40), st.floats(0, 1))
def test_even_bins_keep_their_ends_and_err_by_less_than_a_bin(count, value):
    bins = Bins.even(0, 1, count)
    assert bins.decode(bins.encode([0, 1])).tolist() == [0, 1]
    assert bins.encode(bins.decode(range(count))).tolist() == list(range(count))
    assert abs(bins.decode(bins.encode(value)) - value) <= 1 / count + 1e-6


@given(st.lists(st.integers(1, 11), min_size=1, max_size=6), st.integers(0, 99))
def test_one_hot_groups_and_ids_have_inverses(sizes, seed):
    choices = np.random.default_rng(seed).integers(0, sizes, (2, 5, len(sizes)))
    for encoder in (OneHot(sizes), Combinations(sizes)):
        assert np.array_equal(encoder.decode(encoder.encode(choices)), choices)


def test_the_layouts_are_the_documented_ones():
    assert OneHot([2, 3]).encode([1, 0]).tolist() == [0, 1, 1, 0, 0]
    assert OneHot([2, 3]).decode([0.1, -2, -5, -1, -3]).tolist() == [0, 1]
    assert Combinations([2, 2, 2]).encode(np.float32([[1, 0, 0], [0, 1, 1]])).tolist() == [1, 6]
    frames = np.random.default_rng(0).integers(0, 256, (4, 2, 5, 7, 3), np.uint8)
    assert np.array_equal(stack_views(frames), np.concatenate([frames[:, 0], frames[:, 1]], -1))
    assert np.array_equal(unstack_views(stack_views(frames)), frames)


def test_the_snippet_runs():
    actions = np.float32([[[0, 1, -1], [1, 0, 0]]])
    scope = {"sample": {"actions": actions, "frames": np.zeros((1, 2, 4, 4, 3), np.uint8)}}
    exec(documented("loading.md", "Encoders"), scope)
    assert scope["hot"].shape == (1, 2, 33)
    assert scope["steer"].tolist() == [[-1, 0]]
    assert scope["stacked"].shape == (1, 4, 4, 6)


@pytest.mark.parametrize(
    "wrong",
    [
        lambda: Bins([1, 0]),
        lambda: Bins([0, 1], [0, 1]),
        lambda: Bins([0, 1]).encode([np.nan]),
        lambda: Bins([0, 1]).decode([-1]),
        lambda: OneHot([2, 2]).encode([0, 2]),
        lambda: OneHot([2, 2]).decode([0, 1, 0]),
        lambda: Combinations([2]).encode([0.5]),
        lambda: Combinations([2]).decode(2),
        lambda: Combinations([2] * 64),
    ],
)
def test_what_has_no_code_is_refused(wrong):
    with pytest.raises(UsageError):
        wrong()
