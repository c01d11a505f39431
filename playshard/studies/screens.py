"""Finding the screens that a profile lacks, and counting how much each screen shows."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from playshard.analysis.meters.text import lines_in
from playshard.analysis.screens.edges import MATCH, sketches_of
from playshard.analysis.screens.grouping import Group, add_to_groups
from playshard.analysis.screens.openings import (
    EDGES_IN_CELL,
    FEWEST_CELLS_IF_KNOWN,
    Opening,
    openings_in,
)
from playshard.analysis.screens.recognize import Matches, edges_of
from playshard.arrays import Indices
from playshard.curate.filters import FILTERS
from playshard.curate.filters.interface import PictureFilter
from playshard.privacy.wording import Wording
from playshard.progress import progress
from playshard.schemas.geometry import Placement, Size
from playshard.schemas.profile import MAX_SCREENS, Profile
from playshard.schemas.reasons import Reason
from playshard.schemas.screens import PLAY, SKETCH, Screen
from playshard.studies.views import StudiedView

# One study finds no more than this beside play. Another one then finds the next.
MOST_NEW = 9
# A group is no screen of its own if commoner ones show for this share of its time.
COVERED = 0.8
EXAMPLES = 3
# A line of this share of the picture's height has letters of six pixels in a sketch.
HEADLINE = 0.07
# A build is said to leave frames out for a reason that takes this share of a screen.
WORTH_MENTION = 0.05

OF_PICTURES = {one.reason for one in FILTERS if isinstance(one, PictureFilter)}


@dataclass(frozen=True)
class Moment:
    """One frame of one of the studied views."""

    view: int  # its place among them
    frame: int


@dataclass
class ScreenTally:
    """How much one screen shows, and what a build with no profile does with it."""

    frames: int = 0
    left_out: Counter[str] = field(default_factory=Counter)  # frames, by reason
    _examples: list[tuple[float, Moment]] = field(default_factory=list)

    def add(self, view: int, frames: Indices, left_out: Mapping[str, Indices]) -> None:
        """Count these rising frames of a view, and take some in the midst of them as examples."""
        self.frames += len(frames)
        self.left_out.update(
            {why: int(np.isin(lost, frames).sum()) for why, lost in left_out.items()}
        )
        starts = np.flatnonzero(np.diff(frames, prepend=-2) > 1)
        dice = random.Random(view)
        for run in np.split(frames, starts[1:]) if len(frames) else ():
            # Long runs are likelier to be taken, and their middles before their quarters.
            for share, handicap in ((0.5, 0), (0.25, 1), (0.75, 1)):
                rank = handicap - dice.random() ** (1 / len(run))
                self._examples.append((rank, Moment(view, int(run[int(share * len(run))]))))
        self._examples = sorted(self._examples, key=lambda pair: pair[0])[:EXAMPLES]

    @property
    def examples(self) -> list[Moment]:
        return list(dict.fromkeys(moment for _, moment in self._examples))

    @property
    def is_filtered(self) -> bool:
        """Whether the filters of pictures leave out most of it."""
        return 2 * sum(self.left_out[reason] for reason in OF_PICTURES) > self.frames

    def exceptions(self, is_play: bool) -> dict[str, float]:
        """Return the shares that a build leaves out although the screen is kept, by reason."""
        return {
            reason: lost / self.frames
            for reason, lost in self.left_out.most_common()
            if lost > WORTH_MENTION * self.frames and (is_play or reason not in OF_PICTURES)
        }


def with_new_screens(
    profile: Profile, views: Sequence[StudiedView], known: Sequence[int]
) -> dict[str, Screen]:
    """Return the profile's screens and then new ones, which are kept. Play is the first.

    On the `known` frames of the first view a screen shows that must not be missed.
    """
    screens, groups, asked = profile.screens, list[Group](), set[Group]()
    with progress("Finding screens", sum(view.entry.frames for view in views)) as advance:
        for number, view in enumerate(views):
            analysis, frames = view.open(), () if number else known
            matches = Matches.of(analysis, view.game, edges_of(screens), profile.size)
            openings = openings_in(sketches_of(analysis, view.game), matches.usual, frames)
            for opening in filter(matches.is_new, openings):
                if any(opening.first <= frame <= opening.last for frame in frames):
                    asked.add(add_to_groups(_without_headlines(opening, view), groups))
                elif _is_screen(opening, view):
                    add_to_groups(_without_headlines(opening, view), groups)
            advance(view.entry.frames)
    # Among what shows at a known frame, the largest is the screen that was meant.
    groups.sort(key=lambda one: (one not in asked, -(one in asked) * len(one.edges), -one.frames))
    groups = [one for one in groups if len(one.edges) >= FEWEST_CELLS_IF_KNOWN * EDGES_IN_CELL]
    found = {PLAY: Screen(keep=True), **screens}
    names = (name for number in count(1) if (name := f"screen_{number}") not in found)
    for group in _distinct(groups, views, profile.size)[: min(MOST_NEW, MAX_SCREENS - len(found))]:
        found[next(names)] = Screen(keep=True, edges=str(group.edges))
    return found


def _is_screen(opening: Opening, view: StudiedView) -> bool:
    """Tell whether an opening is no chat, and is sure or else left out by a filter of pictures."""
    reasons = {why for why, frames in view.left_out().items() if opening.sketch.frame in frames}
    return Reason.TYPING not in reasons and (opening.is_sure or bool(reasons & OF_PICTURES))


def _without_headlines(opening: Opening, view: StudiedView) -> Opening:
    """Remove the edges of text so large that they could spell it out, since it may be a name."""
    if not view.entry.form.people:
        return opening
    edges, analysis, area = opening.edges, view.open(), view.search.area
    time = analysis.times[[opening.sketch.frame]]
    in_sketch = Placement.scaling(view.game.size, SKETCH).cover
    for line in lines_in(analysis.read_around(view.text_meter, time)):
        outline = line.reading.outline
        is_large = outline.height >= HEADLINE * view.game.height
        if is_large and time[0] in line.times and Wording(line.reading).is_text:
            box = outline.box.moved(area.x - view.game.x, area.y - view.game.y)
            edges = edges.outside(in_sketch(box))
    return replace(opening, edges=edges)


def _distinct(groups: Sequence[Group], views: Sequence[StudiedView], size: Size) -> list[Group]:
    """Return the groups that show at times when none of those before them does."""
    alone, shown = np.zeros((2, len(groups)), np.int64)
    with progress("Comparing screens", sum(view.entry.frames for view in views)) as advance:
        for view in views if len(groups) > 1 else ():
            matches = Matches.of(view.open(), view.game, [one.edges for one in groups], size)
            fits = matches.scores >= MATCH
            alone += (fits & (np.cumsum(fits, axis=1) == 1)).sum(axis=0)
            shown += fits.sum(axis=0)
            advance(view.entry.frames)
    return [
        one for one, is_own in zip(groups, alone >= (1 - COVERED) * shown, strict=True) if is_own
    ]
