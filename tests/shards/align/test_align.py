"""The alignment rule, checked against a millisecond-by-millisecond simulation."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from playshard.schemas.channels import Kind
from playshard.schemas.reasons import Reason
from playshard.schemas.recording import View
from playshard.schemas.tables import Frames, Series
from playshard.schemas.time import MILLISECOND as MS
from playshard.schemas.time import measure_fps
from playshard.shards.align.actions import before_shown, bridged, over_steps
from playshard.shards.align.cut import cut_clips
from playshard.shards.align.resample import Timeline
from tests.support import beat

NAN = np.nan
moments = st.lists(st.integers(0, 300), min_size=2, max_size=25, unique=True).map(sorted)


def events(values):
    rows = st.lists(st.tuples(st.integers(0, 300), values), max_size=40)
    return rows.map(lambda rows: sorted(rows, key=lambda row: row[0]))


def series(rows):
    return Series.of([time * MS for time, _ in rows], [value for _, value in rows])


def simulate(rows):
    held = np.full(301, NAN)
    for time, value in rows:
        held[time:] = value
    return held


def timeline(times, fps, source_fps=30, held=False, cut=()):
    view = View(video="p1.mp4", width=2, height=2, frames=len(times), fps=source_fps, held=held)
    frames = Frames.unbroken(times)
    frames.cut[list(cut)] = True
    return Timeline(view, frames, fps)


def shown(line):
    return [line.pick(times).frame.tolist() for times in line.beats()]


@given(events(st.floats(-1, 1) | st.just(NAN)), moments)
def test_an_axis_is_the_time_weighted_mean_or_unknown(rows, bounds):
    action, _ = over_steps(series(rows), Kind.AXIS, np.array(bounds) * MS)
    expected = [simulate(rows)[a:b].mean() for a, b in itertools.pairwise(bounds)]
    np.testing.assert_allclose(action, expected, atol=1e-12)


@given(events(st.sampled_from([0.0, 1.0])), moments)
def test_no_tap_is_lost_and_none_is_invented(rows, bounds):
    rows = [(0, 0.0), *rows]
    action, _ = over_steps(series(rows), Kind.BUTTON, np.array(bounds) * MS)
    for step, (a, b) in enumerate(itertools.pairwise(bounds)):
        tapped = any(a <= time < b and value for time, value in rows)
        assert action[step] == (tapped or simulate(rows)[a:b].max())


@given(events(st.integers(-50, 50)), moments)
def test_deltas_are_summed(rows, bounds):
    rows = [(0, 0), *rows]
    action, _ = over_steps(series(rows), Kind.DELTA, np.array(bounds) * MS)
    for step, (a, b) in enumerate(itertools.pairwise(bounds)):
        assert action[step] == sum(value for time, value in rows if a <= time < b)


@pytest.mark.parametrize(("unreadable", "is_bridged"), [(1, True), (3, True), (4, False)])
def test_only_a_tenth_of_a_second_is_bridged_and_with_no_confidence(unreadable, is_bridged):
    values = [0.5] * 3 + [NAN] * unreadable + [0.5] * 3
    times = beat(len(values))
    inputs = bridged(
        before_shown(
            Series.of(times, values, np.isfinite(values)), Kind.TRIGGER, times, int(times[1])
        ),
        Kind.TRIGGER,
    )
    action, confidence = over_steps(inputs, Kind.TRIGGER, times)
    gap = slice(2, 2 + unreadable)
    np.testing.assert_array_equal(action[gap], 0.5 if is_bridged else NAN)
    assert confidence[gap].max() == 0
    assert confidence[[0, 1, -1]].min() == 1


def test_a_hud_reading_belongs_to_the_step_before_its_frame():
    times = np.delete(beat(6), 3)
    inputs = before_shown(
        Series.of(times, [0, 0.1, 0.2, 0.4, 0.5]), Kind.TRIGGER, times, int(times[1])
    )
    np.testing.assert_array_equal(inputs.at(beat(6) + MS), [0.1, 0.2, NAN, 0.4, 0.5, NAN])


@given(st.integers(0, 2**32 - 1), st.sampled_from([24, 29.97, 30, 60]))
def test_jitter_neither_skips_nor_repeats_a_frame(seed, fps):
    late = np.random.default_rng(seed).uniform(0, 0.6e9 / fps, 400).astype(np.int64)
    assert shown(timeline(beat(400, fps) + late, fps, fps)) == [list(range(400))]


@given(st.integers(0, 2**32 - 1), st.floats(1, 120), st.booleans())
def test_steps_follow_each_other_and_never_begin_before_their_frame(seed, fps, held):
    times = np.cumsum(np.random.default_rng(seed).integers(1, 200, 60)) * MS
    line = timeline(times, fps, held=held)
    for times_due in line.beats():
        picks = line.pick(times_due)
        assert (np.diff(picks.bounds) > 0).all()
        assert (picks.bounds[:-1] >= times[picks.frame]).all()


def test_a_short_loss_repeats_a_frame_and_a_long_one_or_a_pause_cuts():
    times = np.delete(beat(16), [2, 3, 4, 7, 8, 9, 10])
    assert shown(timeline(times, 30, cut=[7])) == [[0, 1, 1, 1, 1, 2, 3], [4, 5, 6], [7, 8]]


def test_a_held_capture_is_not_cut_and_ends_on_its_last_picture():
    assert shown(timeline(np.array([0, 460 * MS]), 10, held=True)) == [[0, 0, 0, 0, 0, 1]]


@given(st.integers(0, 2**32 - 1), st.sampled_from([23.976, 25, 29.97, 30, 59.94, 60, 144]))
def test_the_rate_survives_drops_and_millisecond_rounding(seed, fps):
    times = np.round(beat(900, fps), -6)
    assert measure_fps(times[np.random.default_rng(seed).random(900) > 1 / 3]) == fps


@given(st.lists(st.sampled_from("......cx"), min_size=1, max_size=200), st.integers(1, 20))
def test_clips_span_no_cut_or_fault_and_every_step_is_counted_once(marks, length):
    cut, fault = np.array(marks) == "c", np.array(marks) == "x"
    clips, left_out = cut_clips(cut, {Reason.UNKNOWN: fault, Reason.LOST: fault}, length, 3)
    taken = [step for clip in clips for step in range(len(marks))[clip.steps]]
    assert len(set(taken)) == len(taken) == len(marks) - sum(map(len, left_out.values()))
    for before, clip in zip([None, *clips], clips, strict=False):
        assert (3 if length >= 5 else 1) <= len(marks[clip.steps]) <= length
        assert not fault[clip.steps].any() and not cut[clip.steps][1:].any()
        follows = before and before.steps.stop == clip.steps.start and not cut[clip.steps.start]
        assert clip.continues == bool(follows)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=5), st.integers(1, 20))
def test_exact_clips_have_one_length_and_the_rest_of_each_stretch_is_counted(stretches, length):
    cut = np.concatenate([np.arange(count) == 0 for count in stretches])
    clips, left_out = cut_clips(cut, {}, length, 16, exact=True)
    assert [len(cut[clip.steps]) for clip in clips] == [length] * sum(
        n // length for n in stretches
    )
    rest = np.concatenate([np.arange(count) >= count - count % length for count in stretches])
    assert list(left_out.pop(Reason.NO_FULL_CLIP, [])) == list(np.flatnonzero(rest))
    assert not left_out and not any(rest[clip.steps].any() for clip in clips)


@given(st.integers(1, 400), st.integers(1, 130), st.integers(1, 20))
def test_a_stretch_that_is_long_enough_is_kept_to_its_last_frame(count, length, shortest):
    clips, _ = cut_clips(np.zeros(count, bool), {}, length, shortest)
    kept = [step for clip in clips for step in range(count)[clip.steps]]
    assert kept == (list(range(count)) if count >= min(shortest, length) else [])
