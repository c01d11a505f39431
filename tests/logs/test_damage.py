"""A right log is damaged at random. No outcome may have a wrong label with any confidence."""

import numpy as np
import pytest

from playshard.errors import PlayshardError
from playshard.logs.action_log import read_action_log
from playshard.schemas.tables import Series
from playshard.shards.align.actions import bridged, over_steps
from tests.support import beat

SEEDS = range(25)


class Play:
    """A video's frames, what was truly done after each, and a log with a row for each."""

    def __init__(self, seed):
        self.chance = chance = np.random.default_rng(seed)
        self.fps = chance.choice([10, 20, 24, 30_000 / 1001, 30, 60])
        self.count = count = int(chance.integers(100, 400))
        self.truth = {
            "steer": chance.uniform(-1, 1, count).round(3),
            "jump": chance.integers(0, 2, count),
            "mouse_dx": chance.integers(-30, 31, count),
        }
        self.frame = np.arange(count)
        self.time = (self.frame / self.fps).round(chance.integers(3, 7))
        self.log = (
            self.truth
            | [
                {"time": self.time},
                {"frame": self.frame},
                {"frame": self.frame, "time": self.time},
            ][chance.integers(3)]
        )

    def spell(self, shortest=1):
        length = self.chance.integers(shortest, self.count // 2)
        start = self.chance.integers(5, self.count - length - 5)
        return (start <= self.frame) & (self.frame < start + length)

    def other_rate(self):
        return self.chance.uniform(1.03, 3) ** self.chance.choice([-1, 1])


def rows(log, chosen):
    return {name: cells[chosen] for name, cells in log.items()}


def clocks_disagree(play):
    frame = {"frame": play.frame} if play.chance.random() < 0.7 else {}
    return play.truth | frame | {"time": play.time * play.other_rate()}


def one_clock_jumps(play):
    jump = (play.frame >= play.chance.integers(play.count)) * play.chance.uniform(0.2, 2)
    return play.truth | {"frame": play.frame, "time": play.time + jump}


def counted_from_one(play):
    log = play.log | {"frame": play.frame + 1}
    return rows(log, slice(play.count - play.chance.integers(3)))


def counted_at_another_rate(play):
    rate = play.other_rate()
    frame = np.arange(round(play.count * rate))
    return rows(play.truth, (frame / rate).astype(int)) | {"frame": frame}


def coarse_times(play):
    tick = play.chance.choice([0.25, 0.5, 1])
    log = play.log | {"time": play.chance.choice([np.floor, np.rint])(play.time / tick) * tick}
    return rows(log, slice(play.count - play.chance.integers(20)))


def holes(play):
    return rows(play.log, ~play.spell())


def missing_rows(play):
    kept = play.chance.random(play.count) > play.chance.uniform(0, 0.35)
    return rows(play.log, kept | (play.frame == 0) | (play.frame == play.count - 1))


def stops(play):
    return rows(play.log, slice(play.chance.integers(1, play.count)))


def without_focus(play):
    away = play.spell()
    stale = {name: np.where(away, cells[away][0], cells) for name, cells in play.truth.items()}
    return play.log | stale | {"focused": ~away}


def positions(play):
    return play.log | {
        "mouse_dx": play.chance.integers(400, 3000) + play.truth["mouse_dx"].cumsum()
    }


def spell_of_positions(play):
    moved = play.truth["mouse_dx"]
    return play.log | {"mouse_dx": np.where(play.spell(8), 2000 + moved.cumsum(), moved)}


def overflow(play):
    huge = play.chance.choice([1e39, -1e300, 2**31 - 1, 2**32 - 3, 65535, -32768])
    return play.log | {"mouse_dx": np.where(play.spell(), huge, play.truth["mouse_dx"])}


def trusted_labels(play, log, path):
    """Each channel's actions as a build aligns them, NaN where it has no confidence."""
    cells = zip(*log.values(), strict=True)
    path.write_text("\n".join(",".join(map(str, row)) for row in [log, *cells]))
    bounds = beat(play.count + 1, play.fps)
    actions, labels = read_action_log(path, bounds[:-1]), {}
    for channel in actions.channels:
        series = Series.joined([piece[channel.name] for piece in actions.pieces()])
        values, confidence = over_steps(bridged(series, channel.kind), channel.kind, bounds)
        labels[channel.name] = np.where(confidence > 0, values, np.nan)
    return labels


@pytest.mark.parametrize(
    "damage, must_import",
    [
        *((damage, True) for damage in (holes, without_focus, lambda play: play.log)),
        *((damage, False) for damage in (clocks_disagree, one_clock_jumps, counted_from_one)),
        *((damage, False) for damage in (counted_at_another_rate, coarse_times, missing_rows)),
        *((damage, False) for damage in (stops, positions, spell_of_positions, overflow)),
    ],
)
def test_no_damage_gives_a_wrong_label(tmp_path, damage, must_import):
    for seed in SEEDS:
        play = Play(seed)
        try:
            labels = trusted_labels(play, damage(play), tmp_path / "log.csv")
        except PlayshardError as refusal:
            assert not must_import and "--" in refusal.remedy, (seed, refusal)
            continue
        for name, truth in play.truth.items():
            known = ~np.isnan(labels[name])
            assert np.allclose(labels[name][known], truth[known], atol=1e-6), (seed, name)
            assert not must_import or known.mean() > 0.5, (seed, name)


@pytest.mark.parametrize(("on_a_timer", "unknown"), [(False, 0), (True, 0.2)])
def test_a_mouse_that_rests_leaves_no_hole_and_a_timer_that_stalls_does(
    tmp_path, on_a_timer, unknown
):
    ticks = np.arange(1250)
    silent, moved = ticks % 125 // 25 == 2, np.random.default_rng(0).integers(1, 9, len(ticks))
    if on_a_timer:
        moved[ticks % 125 > 100] = 0
    lines = [f"{tick / 125},{moved[tick]}" for tick in ticks[~silent]]
    (tmp_path / "log.csv").write_text("\n".join(["time,mouse_dx", *lines]))
    series = read_action_log(tmp_path / "log.csv", beat(300)).log["mouse_dx"]
    assert np.isnan(series.at(beat(300))).mean() == pytest.approx(unknown, abs=0.035)
    assert np.nansum(series.value) == moved[~silent].sum()


@pytest.mark.parametrize(
    ("clocks", "count", "remedy"),
    [
        ({"time": lambda row: row / 20}, 147, "--clock row"),
        ({"frame": lambda row: row + 1, "time": lambda row: (row + 1) / 30}, 150, "counts from 1"),
        ({"elapsed": lambda row: row / 20}, 150, "--clock elapsed"),
    ],
)
def test_a_clock_that_is_in_doubt_is_refused(tmp_path, clocks, count, remedy):
    rows = [[*(clock(row) for clock in clocks.values()), row / 1000] for row in range(count)]
    lines = (",".join(map(str, row)) for row in [[*clocks, "throttle"], *rows])
    (tmp_path / "log.csv").write_text("\n".join(lines))
    with pytest.raises(PlayshardError, match=remedy):
        read_action_log(tmp_path / "log.csv", beat(150))
