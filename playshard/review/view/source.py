"""The interface through which the viewer lists and opens the clips of a dataset or a folder."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from playshard.errors import PlayshardError
from playshard.review.excerpt import Excerpt
from playshard.review.view.clip_table import Query
from playshard.review.view.verdict_marks import Marks
from playshard.schemas.recipe import Recipe


class ClipSource(Protocol):
    """The clips that the viewer shows. Its methods are called from several threads."""

    @property
    def recipe(self) -> Recipe:
        """Return the recipe by which the clips were cut."""
        ...

    def page(self, query: Query, marks: Marks) -> dict[str, Any]:
        """Return one page of the list as JSON data, with the state of the whole source."""
        ...

    def edition(self) -> str | None:
        """Return a text that changes whenever the report's sections must be made again.

        It is None while the source is being listed.
        """
        ...

    def look_again(self) -> None:
        """List again what a command may have changed since it was listed."""
        ...

    def use_new_scans(self) -> None:
        """Cut again what had no scans when it was cut."""
        ...

    def listed_as(self, name: str) -> str:
        """Return the list's name for the recording that has this name in a verdict."""
        ...

    def version(self, key: str) -> str:
        """Return a text that changes whenever the frames or labels under this key do."""
        ...

    def open(self, key: str) -> AbstractContextManager[Excerpt]:
        """Open the clip, or the left-out stretch, that has this key."""

    def check_inside(self) -> None:
        """Raise if a link leads out of the viewed folder from anything that a report reads."""
        ...

    def close(self) -> None: ...


def changed(key: str) -> PlayshardError:
    """Return the error for a clip that has changed or gone since the page listed it."""
    return PlayshardError(f"{key:.80}", "it has changed, or is gone", "Reload the page.")
