"""What a plain Gymnasium loop gives, to be compared with a dataset."""

import json
from collections import defaultdict

import gymnasium
import numpy as np

import playshard
from tests.capture.bots.helpers import recordings


def episodes_in(dataset, **options):
    """Each recording's clips end to end, as a dictionary of arrays with the first clip's json."""
    clips = defaultdict(list)
    data = playshard.load(dataset, inserted=True, **options)
    for clip in data:
        clips[clip["json"]["recording"]].append(clip)
    for own in clips.values():
        whole = {"json": own[0]["json"]}
        for name in own[0].keys() & {"frames", "actions", "confidence", "state", "inserted"}:
            whole[name] = np.concatenate([clip[name] for clip in own])
        yield whole | dict(zip(data.state_names, whole["state"][:, 0].T, strict=True))


def assert_equals_a_plain_loop(root, dataset, frames=False):
    """Play each episode's actions with its seed, and compare. Returns how many there were."""
    origins = defaultdict(list)
    for folder in recordings(root):
        origin = json.loads((folder.path / "origin.json").read_text())
        origins[folder.recording.game, folder.recording.views[0].frames].append(origin)
    episodes = list(episodes_in(dataset))
    for episode in episodes:
        candidates = origins[episode["json"]["game"], len(episode["actions"])]
        assert any(_is_the_same(episode, origin, frames) for origin in candidates)
    return len(episodes)


def _is_the_same(episode, origin, with_frames):
    with gymnasium.make(origin["env"], render_mode="rgb_array", **origin["arguments"]) as env:
        channels = playshard.ActionChannels(env)
        env.reset(seed=origin["seed"])
        frames, rewards, ended = [env.render()] if with_frames else [], [], (False, False)
        for row in episode["actions"][:-1, 0]:
            if any(ended):
                return False
            _, reward, *ended, _ = env.step(channels.decode(row, episode["json"]["channels"]))
            frames += [env.render()] if with_frames else []
            rewards.append(reward)
    rest = [0] * len(rewards)
    expected = {
        "reward": [*rewards, 0],
        "is_first": [1, *rest],
        "is_last": [*rest, 1],
        "is_terminal": [*rest, ended[0]],
    }
    return (
        any(ended)
        and all(np.array_equal(episode[name], np.float32(own)) for name, own in expected.items())
        and not episode["confidence"][-1].any()
        and (not with_frames or np.array_equal(episode["frames"][:, 0], frames))
    )
