"""A small process that ends its parent's game programs when the parent ends, even by SIGKILL.

It is run as a file and imports nothing of playshard, so that it starts at once.
"""

import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

# Holds the program folder that a process was started for. Unlike a parent's id or a
# process group, the environment stays with a program that forks and detaches itself.
MARK = "PLAYSHARD_PROGRAM_FOLDER"

# Lists the files that a folder's programs keep elsewhere, one a line.
LEFTOVERS = "leftovers"

# Time to remove a socket or a lock file, which is all that a polite end is for.
GRACE_SECONDS = 0.5

# A process that SIGKILL has not ended by now is stuck in the kernel, and waiting cannot help.
GIVE_UP_SECONDS = 10.0


def members(folder: Path) -> list[psutil.Process]:
    """Return the living processes that belong to a program folder, or to any folder below it."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            mark = process.environ().get(MARK)
            if mark and Path(mark).is_relative_to(folder) and process.pid != os.getpid():
                found.append(process)
    return found


def end_members(folder: Path) -> None:
    """Terminate the processes that belong to a program folder, and kill those that do not end."""
    start = time.monotonic()
    while (living := members(folder)) and (waited := time.monotonic() - start) < GIVE_UP_SECONDS:
        for process in living:
            with suppress(psutil.Error):
                process.terminate() if waited < GRACE_SECONDS else process.kill()
        time.sleep(0.02)


def clear(folder: Path) -> None:
    """End the processes of `folder`, then remove it and what they left elsewhere."""
    end_members(folder)
    for listing in (folder / LEFTOVERS, *folder.glob(f"*/{LEFTOVERS}")):
        with suppress(OSError):
            for line in listing.read_text("utf-8").splitlines():
                Path(line).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.buffer.read()  # Nothing is ever written; the pipe closes when the parent ends.
    clear(Path(sys.argv[1]))
