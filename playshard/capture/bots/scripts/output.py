"""What a game prints. Some print an error for every frame, so only its start and end are kept."""

import os
import threading
from typing import IO

# The start tells of drivers and settings, and the end of what went wrong.
START_BYTES = 32 << 10
END_BYTES = 96 << 10

# Of the last line, what fits into a message.
LAST_LINE_CHARACTERS = 200

# The pipe closes with the game, unless a program that escaped the guard holds it.
CLOSE_SECONDS = 2.0


class Output:
    """Reads a pipe until it closes."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._kept = b"", 0  # with the number of bytes left out of it; replaced at once
        self._reader = threading.Thread(target=self._read, args=[pipe], daemon=True)
        self._reader.start()

    def text(self) -> str:
        """Call it when the game has ended."""
        self._reader.join(CLOSE_SECONDS)
        kept, left_out = self._kept
        note = f"\n[{left_out:,} bytes left out]\n".encode() if left_out else b""
        return (kept[:START_BYTES] + note + kept[START_BYTES:]).decode(errors="replace")

    def last_line(self) -> str:
        return self.text().strip().rpartition("\n")[2][-LAST_LINE_CHARACTERS:]

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            while more := os.read(pipe.fileno(), END_BYTES):
                kept, left_out = self._kept
                kept += more
                excess = max(len(kept) - START_BYTES - END_BYTES, 0)
                self._kept = kept[:START_BYTES] + kept[START_BYTES + excess :], left_out + excess
