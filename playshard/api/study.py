"""`playshard.study`. It has a module of its own, so that it imports no other command's code."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from playshard.api.arguments import (
    Location,
    Locations,
    WorkerCount,
    command,
    listed,
    one_path,
    paths,
)
from playshard.results import Result
from playshard.studies import run as studying
from playshard.studies.summary import ScreenSummary, summaries_of

if TYPE_CHECKING:
    from playshard.review.view.server import Viewer

Seconds = float | Sequence[float] | None


@dataclass(frozen=True, kw_only=True)
class StudyResult(Result):
    """What `study` found. The profile is written already."""

    screens: list[ScreenSummary]
    phrases: int  # that a build with no profile paints
    words: int  # that the profile lists as the game's own
    viewer: "Viewer | None" = field(repr=False)  # with `review`; close it when the review is done


@command
def study(
    recordings: Locations,
    output: Location,
    *,
    drop_at: Seconds = None,
    keep_at: Seconds = None,
    no_people: bool = False,
    review: bool = False,
    port: Annotated[int, Field(ge=0, le=65535)] | None = None,
    workers: WorkerCount = None,
) -> StudyResult:
    """Find a game's screens and phrases, and write its profile or add to one.

    `drop_at` and `keep_at` choose the screens that show at these seconds of the first recording.
    With `no_people`, all the recordings' text but typed chat enters the profile as the game's own.
    With `review`, the result's `viewer` serves a page on which a person makes these choices.
    """
    sources, file = paths(recordings), one_path(output)
    found = studying.study(sources, file, listed(drop_at), listed(keep_at), no_people, workers)
    viewer = None
    if review:
        from playshard.review.view.server import review_study

        viewer = review_study(found, port or 0)
    return StudyResult(
        made=[file],
        failures=found.failures,
        screens=summaries_of(found),
        phrases=sum(bool(phrase.painted) for phrase in found.phrases),
        words=len(found.profile.words),
        viewer=viewer,
    )
