"""Train PPO on ViZDoom and record all that the agent does, from its first step to its last.

pip install ".[vizdoom,gym]" stable-baselines3
python examples/train_ppo.py recordings --steps 100000
playshard build recordings -o dataset
"""

import argparse
import tempfile
from contextlib import chdir, closing
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import gymnasium
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

import playshard

ENV_ID = "vizdoom.gymnasium_wrapper:VizdoomDefendCenter-v1"
ENVIRONMENTS = 4

# Each action is held for four of Doom's 35 ticks a second.
REPEAT = 4

# What the agent sees. The recordings keep the engine's full picture.
AGENT_WIDTH, AGENT_HEIGHT = 80, 60


def make_environment(recordings: Path) -> gymnasium.Env[Any, Any]:
    env = gymnasium.make(ENV_ID, frame_skip=REPEAT)
    env = playshard.RecordEpisodes(env, recordings)
    small = gymnasium.spaces.Box(0, 255, (AGENT_HEIGHT, AGENT_WIDTH, 3), np.uint8)
    return Monitor(gymnasium.wrappers.TransformObservation(env, shrink, small))


def shrink(observation: dict[str, Any]) -> Any:
    size = (AGENT_WIDTH, AGENT_HEIGHT)
    return cv2.resize(observation["screen"], size, interpolation=cv2.INTER_AREA)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train PPO on ViZDoom and record the whole run.")
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--steps", type=int, default=100_000)
    arguments = parser.parse_args()
    make = partial(make_environment, arguments.recordings.absolute())
    # ViZDoom leaves its settings in the working folder.
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        closing(DummyVecEnv([make] * ENVIRONMENTS)) as environments,
    ):
        agent = PPO("CnnPolicy", environments, n_steps=64, n_epochs=4, seed=0, verbose=1)
        agent.learn(arguments.steps)


if __name__ == "__main__":
    main()
