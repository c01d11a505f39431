"""What the viewer needs of a dataset, and of a folder of recordings."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from playshard.errors import PlayshardError
from playshard.review.excerpt import Excerpt
from playshard.review.view.clip_table import Query


class ClipSource(Protocol):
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

    def open(self, key: str) -> AbstractContextManager[Excerpt]: ...

    def check_inside(self) -> None:
        """Refuse if anything that a report on the whole would read lies outside it."""
        ...

    def close(self) -> None: ...


def changed(key: str) -> PlayshardError:
    return PlayshardError(f"{key:.80}", "it has changed, or is gone", "Reload the page.")
