"""Where a game has shown counters, and where names. It shows them in the same places again."""

from collections import Counter, deque
from collections.abc import Collection, Sequence

import numpy as np

from playshard.privacy.lines import Sighting, Track, is_covered, is_level, same_place
from playshard.schemas.geometry import Box
from playshard.vision.numbers import ICON, Spelling
from playshard.vision.text_lines import TINY

# A counter has a number in the same place on this share of the frames around, and on two or more.
STEADY = 0.25
# This many places of each kind are kept in mind.
COUNTERS, TEXTS = 32, 64
# In line heights: the shortest sentence, and the longest first word that the detector leaves out.
SENTENCE, FIRST_WORD = 7, 4


class TextPlaces:
    """The latest places of some kind of text."""

    def __init__(self) -> None:
        self._places: deque[Box] = deque(maxlen=TEXTS)

    def learn(self, box: Box) -> None:
        if known := self._place_of(box):
            self._places.remove(known)
        self._places.append(known or box)

    def holds(self, box: Box) -> bool:
        return self._place_of(box) is not None

    def room_before(self, box: Box) -> int:
        """Return how many pixels further left than this sentence others have begun in its row.

        A chat line begins with a name in another colour, which the detector can leave out.
        """
        if box.width < SENTENCE * box.height:
            return 0
        rooms = (
            box.x - place.x for place in self._places if same_place(place, box._replace(x=place.x))
        )
        return max((room for room in rooms if 0 < room <= FIRST_WORD * box.height), default=0)

    def _place_of(self, box: Box) -> Box | None:
        return next((place for place in reversed(self._places) if same_place(place, box)), None)


class CounterPlaces:
    """The places in which counters have stood, for when the scene makes one hard to read."""

    def __init__(self, players: Collection[str]) -> None:
        self._players = players
        self._counters: deque[Box] = deque(maxlen=COUNTERS)
        self._words = TextPlaces()

    def shown_by(self, box: Box, track: Track) -> list[Box]:
        """Return the places of the counters on a line's track.

        Where words have stood, a number must be read surely: "Bo" is easily taken for 80.
        """
        numbers = [peer for peer in track.peers if peer.spelling.is_number]
        if numbers and self._words.holds(box):
            numbers = [number for number in numbers if number.spelling.sure]
        return self._counters_among(numbers, track)

    def learn(self, places: Sequence[Box]) -> None:
        for place in places:
            if not any(is_covered(place, [known]) for known in self._counters):
                self._counters.append(place)

    def learn_word(self, box: Box) -> None:
        """Note that a word stands here, and forget any counter in its place."""
        self._words.learn(box)
        for place in [place for place in self._counters if is_level(box, place)]:
            self._counters.remove(place)

    def holds(self, one: Sighting, further: Sequence[Box] = ()) -> bool:
        """Tell whether counters' places and their icons cover all of a line.

        A name that passes over a counter makes a longer line, which they do not cover.
        """
        box = one.line.box
        level = [
            c
            for c in (*self._counters, *further)
            if min(c.bottom, box.bottom) - max(c.y, box.y) > 0.6 * max(c.height, box.height)
        ]
        # Tiny text has no icons, and a label stands close to its number.
        reach = (ICON if box.height > TINY and not one.spelling.is_word else 0.5) * box.height
        covered = box.x
        for counter in sorted(level):
            if counter.x - reach <= covered:
                covered = max(covered, round(counter.right + reach))
        return covered >= box.right

    def _counters_among(self, numbers: Sequence[Sighting], track: Track) -> list[Box]:
        """Return the places in which a short number stays, or a long one counts."""
        found = []
        for place, _ in Counter(peer.line.box for peer in numbers).most_common(4):
            steady = [peer.spelling for peer in numbers if is_level(place, peer.line.box)]
            if len(steady) >= max(STEADY * track.frames, 0.3 * len(track.peers), 2):
                short = sum(one.is_short and one.text not in self._players for one in steady)
                if short > 0.6 * len(steady) or _counts(steady):
                    found.append(place)
        return found


def _counts(spellings: Sequence[Spelling]) -> bool:
    """Tell whether a number runs up or down. An id that is misread now and then does neither."""
    sure = [spelling.digits for spelling in spellings if spelling.sure]
    steps = np.diff([float(digits) for digits in sure])
    one_way = (steps >= 0).all() or (steps <= 0).all()
    return bool(one_way and np.count_nonzero(steps) >= 2 and len(set(map(len, sure))) == 1)
