"""A filter and an exporter of your own: python examples/extend.py RACE.mp4..."""

import sys

import numpy as np

import playshard


class Braking(playshard.Filter):
    reason, score_name = "braking", "brake"

    def judge(self, play):
        return playshard.Verdict(drop=play.values("brake") > 0.5, score=play.values("brake"))


class Arrays(playshard.Exporter):
    file_name, longest = "race_{}.npz", 1000

    def write(self, file, number, pages):
        frames, actions = zip(*((page["frames"], page["actions"]) for page in pages), strict=True)
        np.savez(file, frames=np.concatenate(frames), actions=np.concatenate(actions))


playshard.extract_actions(sys.argv[1:], "recordings", hud="torcs").raise_on_failure()
print(playshard.build("recordings", "dataset", size="160x120", custom_filters=Braking()).left_out)
print(playshard.export("dataset", "arrays", to=Arrays()).made)
