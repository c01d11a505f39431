"""One process, capped in memory and time, that reads mutated files and says how each went.

It takes lines of `parser seed`, and answers each with a line of JSON.
"""

import faulthandler
import json
import logging
import os
import random
import resource
import shutil
import signal
import sys
import traceback
import warnings
from functools import cache
from pathlib import Path

import av

import playshard
from playshard.errors import PlayshardError
from playshard.folders import INDEX
from playshard.shards.dataset import Dataset
from tests.mutation.changes import mutated
from tests.mutation.specimens import SIZE, SPECIMENS, tiny_video
from tests.support import build_unpainted, make_recording

MAX_BYTES, MAX_CPU_SECONDS = 2_000_000_000, 10
# A process that waits uses no processor.
MAX_WAIT_SECONDS = 120
# These seeds stand for the sound file, and for that file with more zeros than fit in memory.
SOUND, ZEROS = -1, -2
NEIGHBOUR_EVERY = 50


@cache
def specimen_in(folder, name):
    """Make a parser's specimen, and a sound input that a command takes after it."""
    own, other = folder / "in" / "a", folder / "in" / "b"
    own.mkdir(parents=True)
    specimen = SPECIMENS[name](own)
    if specimen.command == "build":
        other.mkdir()
        make_recording(other, "neighbour", count=6, size=SIZE, people=False)
    elif specimen.command == "import":
        tiny_video(other / "neighbour.mp4", range(3))
    return specimen


def write(specimen, seed):
    """Write the file, mutated either before or after it gets its lengths and checksums."""
    dice, data = random.Random(seed), None
    if seed >= 0 and dice.random() < 0.6:
        try:
            data = specimen.pack(mutated(specimen.content, dice))
        except Exception:
            data = None  # No file of this format can hold that.
    if data is None:
        data = specimen.pack(specimen.content)
        data = mutated(data, dice) if seed >= 0 else data
    specimen.file.write_bytes(data)
    if seed == ZEROS:
        os.truncate(specimen.file, MAX_BYTES + (200 << 20))


def check_refusal(error):
    """Raise if a refusal only stands in for a bug, or for memory that ran out."""
    inner = error.__context__
    is_memory = isinstance(inner, MemoryError) and not isinstance(inner, av.FFmpegError)
    if is_memory or error.cause.startswith("it raised"):
        raise inner or error


def run_with_neighbour(command, folder):
    given, out = folder / "in", folder / "out"
    shutil.rmtree(out, ignore_errors=True)
    if command == "import":
        result = playshard.import_recordings(given, out, workers=0)
        assert any(path.name.startswith("neighbour") for path in result.made), "no neighbour"
    else:
        result = build_unpainted(given, out, fps=30, size=SIZE, shortest_clip=1)
        assert "generate" in Dataset.open(out).table(INDEX)["source"].to_pylist(), "no neighbour"
    for failure in result.failures:
        check_refusal(failure)


def outcome_of(folder, name, seed):
    specimen, outcome = specimen_in(folder, name), "read"
    write(specimen, seed)
    signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
    signal.setitimer(signal.ITIMER_REAL, MAX_WAIT_SECONDS)
    try:
        specimen.read()
    except PlayshardError as error:
        check_refusal(error)
        if seed == SOUND:
            raise
        outcome = "refused"
    if specimen.command and seed >= 0 and seed % NEIGHBOUR_EVERY == 0:
        run_with_neighbour(specimen.command, folder)
    return outcome


def serve(scratch):
    answers = os.fdopen(os.dup(1), "w", 1)
    os.dup2(2, 1)
    logging.disable()
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    faulthandler.enable()
    for alarm in (signal.SIGPROF, signal.SIGALRM):
        faulthandler.register(alarm, chain=True)  # Prints the stack, and then the process dies.
    for name, seed in map(str.split, sys.stdin):
        try:
            outcome = outcome_of(scratch / name, name, int(seed))
        except Exception:
            outcome = traceback.format_exc(-6)
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(json.dumps(outcome), file=answers)


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
