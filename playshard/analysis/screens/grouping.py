"""Grouping openings into screens, and choosing the edges by which each screen is known."""

from dataclasses import dataclass, field

import numpy as np

from playshard.analysis.screens.edges import SAME, EdgeSet
from playshard.analysis.screens.openings import Opening
from playshard.arrays import Floats
from playshard.schemas.screens import EDGE_PLACES, MAX_EDGES

# An edge is a screen's own if it is there in this share of its openings.
STEADY = 0.75
# No more groups are held. When another comes, the one that has shown least goes.
MAX_GROUPS = 64


def _zeros() -> Floats:
    return np.zeros(EDGE_PLACES, np.float32)


@dataclass(eq=False)
class Group:
    """The openings of one screen, summed up for each place of an edge."""

    openings: int = 0
    frames: int = 0
    came: Floats = field(default_factory=_zeros)  # the steps of the edges that came with it
    shown: Floats = field(default_factory=_zeros)  # the signs of all edges while it showed
    edges: EdgeSet = field(default_factory=lambda: EdgeSet.parse(""))

    def add(self, opening: Opening) -> None:
        places = opening.edges.places
        self.openings += 1
        self.frames += opening.last - opening.first
        self.came[places] += np.abs(opening.sketch.steps()[places]) * opening.edges.signs
        self.shown += opening.sketch.signs()
        self.edges = self._best_edges()

    def likeness(self, opening: Opening) -> float:
        """Return how well the opening's edges fit the group's pictures, or the other way round."""
        fit = opening.edges.score(self.shown) / self.openings
        return max(fit, self.edges.score(opening.edges.spread_out()))

    def _best_edges(self) -> EdgeSet:
        """Take each cell's strongest steady edge of either direction, then its next, and so on.

        That way no one part prevails, such as a title or a line that a horizon could stand in for.
        """
        places = np.flatnonzero(np.sign(self.came) * self.shown >= STEADY * self.openings)
        edges = EdgeSet(places, np.sign(self.came[places]).astype(np.int8))
        parts = 2 * edges.cells + (2 * places >= EDGE_PLACES)
        order = np.lexsort((-np.abs(self.came[places]), parts))
        rank = np.arange(len(edges)) - np.searchsorted(parts[order], parts[order])
        best = edges[order[np.argsort(rank, kind="stable")[:MAX_EDGES]]]
        return best[np.argsort(best.places)]


def add_to_groups(opening: Opening, groups: list[Group]) -> Group:
    """Add an opening to the group that it is most like, or else to a new one, and return that."""
    likenesses = [group.likeness(opening) for group in groups]
    if max(likenesses, default=0) >= SAME:
        own = groups[int(np.argmax(likenesses))]
    else:
        if len(groups) == MAX_GROUPS:
            groups.remove(min(groups, key=lambda group: group.frames))
        groups.append(own := Group())
    own.add(opening)
    return own
