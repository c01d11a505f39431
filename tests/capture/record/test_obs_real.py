"""Recording through a real OBS."""

from pathlib import Path

import av
import numpy as np
import pytest

from playshard.recordings.folder import RecordingFolder
from tests.capture.record import obs_trials
from tests.capture.record.lamps import judged
from tests.capture.record.obs_stage import PASSWORD, isolated
from tests.capture.record.stage import pictures_of, values_of
from tests.support import files_of

pytestmark = pytest.mark.long


def test_presses_show_where_the_alignment_rule_puts_them(tmp_path):
    result = judged(Path(isolated(obs_trials.lamps, tmp_path, 120, [0])), tmp_path, 120)
    # On a busy machine the lamps themselves come late. The benchmark holds the exact share.
    assert result.logged > 100 and np.median(result.errors) == 0
    assert np.mean(abs(result.errors) <= 1) > 0.9


def test_only_the_game_is_stored_and_a_frozen_picture_is_announced(tmp_path):
    path, said = isolated(obs_trials.interruptions, tmp_path)
    folder = RecordingFolder.open(Path(path))
    assert folder.recording.views[0].size == (162, 120)
    # No other window, no pointer and no marker is in any pixel.
    colour = np.array(list(obs_trials.GAME.to_bytes(3)))
    assert max(np.abs(pixels - colour).max() for pixels in pictures_of(folder)) <= 4
    assert values_of(folder.log(0)["key_s"]) == [0] and 1 in values_of(folder.log(0)["key_w"])
    # The pointer lies across what is stored, which lacks the window's odd last row.
    assert 80 / 162 in folder.log(0)["pointer_x"].value and 0.5 in folder.log(0)["pointer_y"].value
    assert np.isnan(folder.log(0)["key_s"].value).sum() >= 3
    assert not folder.frames(0).cut[-30:].any() and "without --obs" in said
    with av.open(folder.video(0)) as video:
        assert len(video.streams) == 1
    stored = files_of(tmp_path / "recordings") | files_of(tmp_path / "home" / "state")
    assert not any(PASSWORD.encode() in data for data in [said.encode(), *stored.values()])


@pytest.mark.parametrize("victim", ["playshard", "OBS"])
def test_a_kill_leaves_a_recording_that_builds_and_obs_as_it_was(victim, tmp_path):
    isolated(obs_trials.kills, tmp_path, victim, 1, 0)
    obs_trials.build_each(tmp_path)


@pytest.mark.parametrize("victim", ["playshard", "OBS"])
def test_a_kill_during_the_set_up_leaves_obs_as_it_was(victim, tmp_path):
    assert isolated(obs_trials.early_kills, tmp_path, victim, 1, 0) == 1


def test_a_running_recording_is_left_alone(tmp_path):
    assert "a recording is running" in isolated(obs_trials.busy, tmp_path)
