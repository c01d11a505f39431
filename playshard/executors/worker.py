"""The program of a local worker: jobs come on standard input, answers go to standard output."""

import os
import pickle
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress

import cloudpickle
import psutil

from playshard.executors.interface import run_packed_job

# Well under the time that the next command takes to start, so that two never write at once.
WATCH_SECONDS = 0.05


def serve() -> None:
    """Run jobs until the parent process closes the pipe or dies, and then exit."""
    # Ctrl-C ends a worker at once and without a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_exit_with, args=[int(sys.argv[1])], daemon=True).start()
    jobs, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a game or a user's code reads and prints must stay out of those two.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr

    def send(answer: object) -> None:
        answers.write(cloudpickle.dumps(answer))
        answers.flush()

    with suppress(EOFError, BrokenPipeError):
        while True:
            packed = pickle.load(jobs)
            try:
                send((run_packed_job(packed, send), None))
            except Exception as error:
                error.add_note(f"In a worker:\n{traceback.format_exc()}")
                send((None, error))
    os._exit(1)


def _exit_with(parent_id: int) -> None:
    """Wait until the parent process has died, and then end this process."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(WATCH_SECONDS)
    os._exit(1)
