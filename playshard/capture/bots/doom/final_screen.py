"""Read the picture with which a ViZDoom episode ends.

The engine draws it, but its Python interface gives no state once the episode is over.
"""

import mmap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from playshard.arrays import Pixels

# Where Linux keeps the memory that an engine shares with its controller.
SHARED_MEMORY = Path("/dev/shm")


@dataclass(frozen=True)
class SharedScreen:
    """The place in an engine's shared memory where it puts each picture."""

    file: Path
    offset: int
    shape: tuple[int, ...]

    @classmethod
    def of(cls, game: Any, shown: Pixels) -> "SharedScreen | None":
        """Find the place by the picture that is `shown` now. Other systems than Linux give None."""
        file = SHARED_MEMORY / f"ViZDoomSM{game.get_instance_id()}"
        if not (file.exists() and shown.any()):
            return None
        with file.open("rb") as raw, mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as memory:
            offset = memory.rfind(shown.tobytes())
        return cls(file, offset, shown.shape) if offset >= 0 else None

    def read(self) -> Pixels:
        count = int(np.prod(self.shape))
        return np.fromfile(self.file, np.uint8, count, offset=self.offset).reshape(self.shape)
