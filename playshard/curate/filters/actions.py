"""Filters that go by the labels."""

import cv2
import numpy as np

from playshard.curate.filters.interface import Filter, Play, Verdict
from playshard.runs import runs_of
from playshard.schemas.time import SECOND

# Confidence is averaged over this many seconds.
WINDOW_SECONDS = 2


class Unsure(Filter):
    """The actions could not be read reliably."""

    reason, score_name = "low confidence", "confidence"

    def judge(self, play: Play) -> Verdict:
        if not play.channels:
            return Verdict(np.zeros(len(play), bool))
        own = {channel.name for channel in play.own_channels}
        confidence = play.confidence.compress([c.name in own for c in play.channels], axis=2)
        weakest = np.where(play.known, confidence.min(axis=(1, 2)), 1).astype(np.float32)
        around = cv2.blur(weakest[:, None], (1, round(WINDOW_SECONDS * play.fps) | 1))[:, 0]
        drop = play.known & (around < play.limits.min_confidence)
        return Verdict(drop, confidence.mean(axis=(1, 2)))


class Idle(Filter):
    """Nobody touched a control for a long while."""

    reason, score_name = "idle", "idle"

    def judge(self, play: Play) -> Verdict:
        if not play.channels:
            return Verdict(np.zeros(len(play), bool))
        resting, times, kept = play.resting, play.time, play.limits.idle_seconds * SECOND
        # A model must learn what doing nothing does, so the start of each wait is kept.
        began = np.maximum.accumulate(np.where(np.diff(resting, prepend=False), times, times[0]))
        drop = resting & (times - began >= kept) & (kept > 0)
        # So is its end, which is what the player saw before acting.
        for _, stop in runs_of(resting):
            if stop < len(resting) and play.known[stop]:
                drop[max(stop - play.shortest_clip, 0) : stop] = False
        return Verdict(drop, resting.astype(np.float32))
