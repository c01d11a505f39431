import numpy as np
import pyarrow.parquet as pq
import pytest

import playshard
from playshard.capture.bots.episode_writer import EpisodeLayout, writing_episode
from playshard.errors import UsageError
from playshard.recordings.folder import RecordingFolder, log_path
from playshard.recordings.tables import write_log
from playshard.schemas.channels import Channel
from playshard.schemas.recording import Tags, recording_id
from playshard.schemas.state import StateKind
from playshard.schemas.tables import Series
from tests.support import number_of, numbered

STATE = {"health": StateKind.LEVEL, "reward": StateKind.AMOUNT}


def episode(root, steps, fps=10, game="maze", channel="go", kind="button"):
    """An episode whose frame n shows n, has a health of n and earns 1, and the last one 11."""
    layout = EpisodeLayout(game, None, fps, (Channel(name=channel, kind=kind),), STATE)
    with writing_episode(root, game, recording_id(game, steps), layout) as writer:
        for step in range(steps):
            writer.show([numbered(step)])
            writer.note([step % 2, step, 1 + 10 * (step == steps - 1)])
        writer.end([numbered(steps)], [[steps, 0]], terminal=True)
        return writer.commit(Tags(), {})


def built(root, **settings):
    result = playshard.build(root / "in", root / "out", codec="npy", workers=0, **settings)
    data = playshard.load(root / "out", inserted=True)
    clips = list(data)
    whole = {
        name: np.concatenate([clip[name] for clip in clips])
        for name in ("frames", "actions", "confidence", "state", "inserted")
    }
    state = dict(zip(data.state_names, whole["state"][:, 0].T, strict=True))
    return result, whole | state | {"shown": [number_of(one[0]) for one in whole["frames"]]}


@pytest.mark.parametrize("fps", [None, "steps", 5, 3, 30, 25])
@pytest.mark.parametrize("steps", [1, 6, 7])
def test_an_episode_is_whole_and_keeps_its_reward_at_any_rate(tmp_path, steps, fps):
    episode(tmp_path / "in", steps)
    result, whole = built(tmp_path, fps=fps)
    rest = [0] * (len(whole["shown"]) - 1)
    assert whole["shown"][0] == 0 and whole["shown"].index(steps) == len(rest)
    assert whole["health"].tolist() == whole["shown"]
    assert whole["reward"].sum() == steps + 10 and whole["reward"][-1] == 0
    assert whole["is_first"].tolist() == [1, *rest]
    assert whole["is_last"].tolist() == whole["is_terminal"].tolist() == [*rest, 1]
    assert (1 - whole["confidence"].ravel()).tolist() == [*rest, 1]
    assert whole["inserted"].tolist() == (np.diff(whole["shown"], prepend=-1) == 0).tolist()
    assert result.inserted == whole["inserted"].sum()
    assert fps != 30 or result.inserted == 2 * steps


def test_an_ending_stays_though_the_wait_before_it_is_filtered_out(tmp_path):
    folder = episode(tmp_path / "in", 120)
    write_log(log_path(folder.path, 0), folder.log(0) | {"go": Series.of([0], [0])})
    result, whole = built(tmp_path, filters={"footage": "all"})
    assert result.left_out["idle"] and whole["shown"][-16:] == list(range(105, 121))
    assert whole["is_terminal"][-1] == 1


def test_a_reward_without_a_kind_is_summed_and_its_short_episode_left_out(tmp_path):
    for steps in (5, 40):
        folder = episode(tmp_path / "in", steps)
        log, times = folder.log(0), folder.frames(0).time
        earlier = {"go": Series.of([0], [1]), "reward": Series.of(times[[0, -2]], [1, 5])}
        write_log(log_path(folder.path, 0), earlier | {"health": log["health"]})
        folder.update(folder.recording.replace(state=tuple(STATE), state_kinds={}))
    result, whole = built(tmp_path, fps=5)
    assert whole["reward"].sum() == 39 + 2 * 5 and result.left_out["too short"] == 3


def test_steps_keeps_each_clips_rate_for_readers_and_for_exclusions(tmp_path):
    episode(tmp_path / "in", 47, fps=2, game="slow")
    episode(tmp_path / "in", 47, fps=50, game="fast")
    result, whole = built(tmp_path, fps="steps", clip_frames=16)
    assert whole["shown"] == [*range(48)] * 2 and not result.left_out
    index = pq.read_table(tmp_path / "out" / "index.parquet").to_pylist()
    assert {(row["game"], row["fps"]) for row in index} == {("slow", 2), ("fast", 50)}
    assert all(row["motion"] > 0 and row["brightness"] > 0 for row in index)
    assert all(row["confidence"] == 1 for row in index)
    assert playshard.info(tmp_path / "out")["seconds"] == 48 / 2 + 48 / 50
    middle = [row["key"] for row in index if row["key"].endswith("16")]
    for key in middle:
        playshard.exclude(key, tmp_path / "out")
    assert built(tmp_path)[1]["shown"] == [*range(16), *range(32, 48)] * 2
    assert not playshard.write_report(
        tmp_path / "out", tmp_path / "report.html", workers=0
    ).failures


def test_a_writers_state_has_kinds_and_can_mark_several_episodes(tmp_path):
    state = {"x": "level", "coins": "amount", "hit": "flag", "is_last": "flag"}
    options = {"fps": 10, "state": state, "people": False, "lossless": True}
    with playshard.RecordingWriter(tmp_path / "in", {"go": "button"}, **options) as writer:
        for frame in range(10):
            writer.add_frame(numbered(frame))
            writer.add_event(frame / 10, "x", frame)
            writer.add_event(frame / 10, "coins", 1)
            writer.add_event(frame / 10, "hit", frame == 1)
            writer.add_event(frame / 10, "is_last", frame in (3, 9))
        with pytest.raises(UsageError, match="0 or 1"):
            writer.add_event(0, "hit", 2)
    _, whole = built(tmp_path, fps=5)
    assert whole["shown"] == whole["x"].tolist() == [0, 2, 3, 4, 6, 8, 9]
    assert whole["coins"].tolist() == [2, 2, 0, 2, 2, 2, 0]
    assert whole["hit"].tolist() == [1, 0, 0, 0, 0, 0, 0]
    assert [len(clip["frames"]) for clip in playshard.load(tmp_path / "out")] == [3, 4]
    with pytest.raises(UsageError, match="level, amount, flag"):
        playshard.RecordingWriter(tmp_path, {}, state={"x": "sum"})


@pytest.mark.parametrize("state", [None, ["health"]])
def test_no_export_gives_the_final_observation_an_action(tmp_path, state):
    episode(tmp_path / "in", 4)
    built(tmp_path, size="320x240", state=state)
    for action, healths in [("after", [0, 1, 2, 3]), ("led-to", [1, 2, 3, 4])]:
        options = {"to": "gamengen", "action": action, "workers": 0}
        assert not playshard.export(tmp_path / "out", tmp_path / action, **options).too_short
        table = pq.read_table(tmp_path / action / "episode_0.parquet").to_pydict()
        assert (table["health"], table["actions"]) == (healths, [0, 1, 0, 1])


def test_a_recipe_renames_the_channels_of_each_game(tmp_path):
    episode(tmp_path / "in", 4, game="Maze", channel="forward")
    episode(tmp_path / "in", 4, game="Rally", channel="gas")
    with pytest.raises(UsageError, match="maze has no such channel"):
        built(tmp_path, rename={"Maze": {"gas": "go"}})
    rename = {"Maze": {"forward": "go"}, "rally": {"gas": "go"}}
    _, whole = built(tmp_path, rename=rename, channels=["go"])
    assert playshard.load(tmp_path / "out").channels == ["go"]
    assert whole["actions"].ravel().tolist() == [0, 1, 0, 1, 0] * 2


def test_a_stored_channel_gets_another_name_or_kind(tmp_path):
    maze = episode(tmp_path / "in", 4, game="maze").path
    episode(tmp_path / "in", 4, game="rally", kind="trigger")
    with pytest.raises(UsageError, match=r"several kinds.*tag --kind"):
        built(tmp_path)
    for wrong, message in [
        ({"kinds": "health=flag"}, "value 2, not 0 or 1"),
        ({"kinds": "go=lever"}, "A channel is a button"),
        ({"rename": "go=health"}, "has a health already"),
    ]:
        assert message in str(playshard.tag(maze, **wrong).failures[0])
    with pytest.raises(UsageError, match="They have: go, health"):
        playshard.tag(maze, rename="stop=halt")
    for _ in range(2):
        playshard.tag(tmp_path / "in", kinds={"go": "trigger"}, rename=["go=gas", "reward=score"])
    assert "go" not in RecordingFolder.open(maze).log(0)
    _, whole = built(tmp_path, fps=5)
    assert playshard.load(tmp_path / "out").kinds == {"gas": "trigger"}
    assert whole["actions"].ravel().tolist() == [0.5, 0.5, 0] * 2 and whole["score"].sum() == 28


def test_a_persons_keys_keep_the_names_by_which_typing_is_found(tmp_path):
    with playshard.RecordingWriter(tmp_path, {"key_w": "button"}) as writer:
        writer.add_frame(numbered(0))
    (error,) = playshard.tag(tmp_path, rename="key_w=forward").failures
    assert "recipe" in str(error)
