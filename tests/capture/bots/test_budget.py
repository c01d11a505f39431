from hypothesis import given
from hypothesis import strategies as st

from playshard.capture.bots.episodes import Budget


def spend(budget, longest, natural, workers, pick):
    """The length of each episode, when `pick` chooses which running one ends next."""
    lengths, running = {}, {}

    def finish():
        index = pick(sorted(running))
        lengths[index] = min(running.pop(index), natural[index % len(natural)])

    for allowance in budget.allowances(longest, lengths):
        running.update([allowance] if allowance else [])
        if allowance is None or len(running) == workers:
            finish()
    while running:
        finish()
    return lengths


@given(
    frames=st.integers(1, 400),
    episodes=st.none() | st.integers(1, 9),
    natural=st.lists(st.integers(1, 80), min_size=1),
    workers=st.integers(2, 5),
    chance=st.randoms(),
)
def test_a_budget_is_met_exactly_whoever_finishes_first(frames, episodes, natural, workers, chance):
    budget = Budget(episodes, frames)
    alone = spend(budget, 50, natural, 1, min)
    assert spend(budget, 50, natural, workers, chance.choice) == alone
    assert sum(alone.values()) <= frames and len(alone) <= (episodes or frames)
    assert sum(alone.values()) == frames or len(alone) == episodes


def test_episodes_that_cannot_be_cut_short_start_until_the_frames_are_reached():
    lengths = {}
    for index, most in Budget(frames=100).allowances(None, lengths):
        assert most is None
        lengths[index] = 40
    assert len(lengths) == 3
