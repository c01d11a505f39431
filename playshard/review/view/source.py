"""What the viewer needs of a dataset, and of a folder of recordings."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from playshard.errors import PlayshardError
from playshard.media.picture import Picture
from playshard.review.summary import Excerpt
from playshard.review.view.listing import Query


@dataclass(frozen=True)
class Footage:
    """A clip, or a stretch that is left out, from its first frame to its last."""

    excerpt: Excerpt
    pixels: int  # of one frame, in all views
    pictures: Callable[[int, int], Iterator[Picture]]  # of one view, from one frame on
    boxes: NDArray[np.int16] | None = None  # what was painted over: `[frames, views, boxes, 4]`


class Source(Protocol):
    """Its methods are called from several threads."""

    def page(self, query: Query) -> dict[str, Any]:
        """One page of the list, with what the viewer says about the whole."""
        ...

    def edition(self) -> str:
        """Changes when a report on the whole has to be made again."""
        ...

    def look_again(self) -> None:
        """Something may have measured the footage since it was listed."""
        ...

    def version(self, key: str) -> str:
        """Of the footage that has this key now."""
        ...

    def open(self, key: str) -> AbstractContextManager[Footage]: ...

    def check_inside(self) -> None:
        """Refuse if anything that a report on the whole would read lies outside it."""
        ...

    def close(self) -> None: ...


def changed(key: str) -> PlayshardError:
    return PlayshardError(f"{key:.80}", "it has changed, or is gone", "Reload the page.")
