"""No label is lost or moved on its way from a log to a dataset, and through `labels` back again."""

import io
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import playshard
from playshard.cli.review import labels
from playshard.logs.action_log import read_action_log
from playshard.logs.options import LogOptions
from playshard.recordings.drafts import new_draft
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.manifest import Shape
from playshard.schemas.recording import Player, Recording, Timing, View, recording_id
from playshard.schemas.tables import Frames, Series
from playshard.schemas.time import MILLISECOND, ROUNDING, SECOND, nearest
from playshard.shards.align.steps import align
from tests.support import beat, numbered, write_video

CHANNELS = [Channel(name=kind.value, kind=kind) for kind in Kind if not kind.is_place]
COUNT = 61


def stored(root, name, times, fps, log, player):
    view = View(video="p1.mp4", width=8, height=8, frames=len(times), fps=fps)
    recording = Recording(
        id=recording_id(name), source="import", channels=CHANNELS, views=[view], players=[player]
    )
    with new_draft(root, name, recording.id) as draft:
        (draft.path / view.video).touch()  # Alignment reads only the tables.
        return draft.commit(recording, [Frames.unbroken(times)], [log])


def random_log(chance, end, rate):
    """It begins before any frame and any delay. Some presses are far shorter than a frame."""
    log = {}
    for channel in CHANNELS:
        count = max(round(rate * end / SECOND), 2)
        times = np.append(-SECOND, np.sort(chance.integers(1, end, count)))
        values = {
            Kind.BUTTON: np.arange(count + 1) % 2,
            Kind.DELTA: np.append(0, chance.integers(-40, 60, count)),
        }.get(channel.kind, chance.uniform(0, 1, count + 1))
        log[channel.name] = Series.of(times, values)
    return log


def actions_of(folder, fps):
    shape = Shape(fps=fps, size=(8, 8), views=1, players=1, channels=CHANNELS, state=())
    return align(folder, shape).actions[:, 0]


@given(
    seed=st.integers(0, 2**32 - 1),
    fps=st.sampled_from([10, 20, 29.97, 30, 60, 144]),
    rate=st.sampled_from([2, 25, 60, 1000]),
    timing=st.sampled_from(Timing),
    delay=st.sampled_from([0, 25, -110, 300]),
    jitter=st.sampled_from([0, 0.2]),
    every=st.sampled_from([1, 1, 2, 3]),
)
def test_labels_come_back_the_same_and_movements_add_up(
    seed, fps, rate, timing, delay, jitter, every
):
    chance = np.random.default_rng(seed)
    times = beat(COUNT, fps) + np.append(
        0, chance.uniform(0, jitter * SECOND / fps, COUNT - 1)
    ).astype(int)
    delay *= MILLISECOND * (timing is Timing.INPUT)
    log = random_log(chance, times[-1], rate)
    with tempfile.TemporaryDirectory() as temporary, redirect_stdout(io.StringIO()) as printed:
        root = Path(temporary)
        first = stored(root, "first", times, fps, log, Player(timing=timing, delay=delay))
        labels(str(first.path))
        (root / "labels.csv").write_text(printed.getvalue())
        # Many random movements can add up to what looks like a position. A scale vouches for them.
        kinds, scale = tuple(f"{c.name}:{c.kind}" for c in CHANNELS), {"delta": (-1, 1)}
        again = read_action_log(root / "labels.csv", times, LogOptions(kinds, scale=scale))
        second = stored(root, "second", times, fps, again.log, Player(timing=timing))
        before, after = (actions_of(folder, fps / every) for folder in (first, second))
    # At a lower rate the last step reaches beyond the last frame, where `labels` ends.
    same = slice(None if every == 1 else -1)
    np.testing.assert_allclose(after[same], before[same], atol=1e-5)

    moved, seen = log["delta"].value, log["delta"].time + delay
    within = (
        (seen > 0) & (seen <= times[-1])
        if timing is Timing.SHOWN
        else (seen >= 0) & (seen < times[-1])
    )
    assert before[:-1, list(Kind).index(Kind.DELTA)].sum() == moved[within].sum()
    pressed = log["button"].time[log["button"].value == 1] + delay
    pressed = pressed[
        np.abs(nearest(pressed, times) - pressed) > ROUNDING
    ]  # Others may be snapped.
    steps = np.searchsorted(times[::every], pressed[(pressed > 0) & (pressed < times[-1])]) - 1
    assert before[steps, list(Kind).index(Kind.BUTTON)].all()


@pytest.mark.parametrize(("rows_a_second", "each"), [(60, 1), (6, 10)])
def test_shown_movements_are_conserved_whatever_the_logs_rate(tmp_path, rows_a_second, each):
    write_video(tmp_path / "v.mp4", map(numbered, range(COUNT)))
    rows = [f"{row / rows_a_second:.4f},{each * (row > 0)}" for row in range(2 * rows_a_second + 1)]
    (tmp_path / "v.csv").write_text("\n".join(["time,mouse_dx", *rows]))
    playshard.import_recordings(tmp_path / "v.mp4", tmp_path / "r", shown=True)
    playshard.build(tmp_path / "r", tmp_path / "set", filters={"footage": "none"}, redact="off")
    (clip,) = playshard.load(tmp_path / "set")
    assert clip["actions"].sum() == 120 and clip["confidence"].min() == 1
