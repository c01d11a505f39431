"""What the tests of all bots share."""

import subprocess
from contextlib import contextmanager, suppress

import numpy as np
import psutil

from playshard import load
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.search import find_recordings
from tests.support import PLAYSHARD, playshard


def generate(source, root, *options, **how):
    return playshard("generate", source, "-o", root, *options, **how)


def recordings(root):
    return [RecordingFolder.open(path) for path in find_recordings([root])]


def lengths(root):
    return [folder.recording.views[0].frames for folder in recordings(root)]


def built(recording, dataset, *options):
    """The frames and actions of one recording's lossless dataset, end to end."""
    playshard("build", recording, "-o", dataset, "--codec", "lossless", "--workers", 1, *options)
    clips = list(load(dataset))
    return [np.concatenate([clip[name] for clip in clips]) for name in ("frames", "actions")]


@contextmanager
def generating(source, root, *options, **how):
    """The command, while it runs."""
    command = [*PLAYSHARD, "generate", source, "-o", root, *options]
    process = psutil.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True, **how)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.communicate()


def family(process, name):
    """The living descendants of a process that have this name."""
    found = []
    for child in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += [child] * (child.name() == name and child.status() != psutil.STATUS_ZOMBIE)
    return found
