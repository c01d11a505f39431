"""Gathering the text that a build would paint into phrases, for a person to review."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

import numpy as np

from playshard.analysis.meters.text import StoredLine, lines_in
from playshard.arrays import Flags, Indices, Times
from playshard.media.reader import rows_at
from playshard.privacy.names import sharing_place, words_to_paint
from playshard.privacy.phrases import Phrases, letters_of, phrase_of
from playshard.privacy.redact import Spared
from playshard.privacy.wording import Wording, shows_name
from playshard.schemas.geometry import Box
from playshard.schemas.profile import MAX_PHRASE_LENGTH, MAX_PHRASES
from playshard.schemas.time import SECOND, Nanos
from playshard.studies.screens import Moment
from playshard.studies.views import StudiedView
from playshard.vision.outlines import Outline

# A message shows up to this long after its last key.
SENT: Nanos = 2 * SECOND
# A name, with its title, has no more words than this.
NAME_WORDS = 3
# A phrase is suggested once it has stood in one place for this many players and recordings.
SEVERAL = 2
# A word with a capital, a digit or an underscore after a small letter is spelt as handles are.
HANDLE = re.compile(r"\w*[a-z][A-Z\d_]\w*")
# So many pieces of names, the most painted, are sought in other phrases. Shorter ones are in many.
MOST_TELLING, TELLING_LETTERS = 100, 4
# Places are compared in a picture this high.
HEIGHT = 1000
NOWHERE = Outline(0, 0, 1, 1)


@dataclass(eq=False)
class Phrase:
    """Lines that read the same but for their numbers."""

    text: str
    # Where it stood longest. None for one of the profile's words that these recordings lack.
    example: Moment | None = None
    box: Box | None = None  # on that frame, in the video's pixels
    place: Outline = NOWHERE  # the same in a picture of `HEIGHT`
    longest: int = 0  # frames
    painted: Counter[str] = field(default_factory=Counter)  # whole pictures, by screen
    # Up to `SEVERAL` of those for whom, and of those in which, it stood in its place.
    players: set[str] = field(default_factory=set)
    recordings: set[str] = field(default_factory=set)
    is_like_name: bool = False  # by how it moves, changes or is spelt

    @property
    def is_suggested(self) -> bool:
        return min(len(self.players), len(self.recordings)) >= SEVERAL and not self.is_like_name

    def absorb(self, other: "Phrase") -> None:
        self.painted += other.painted
        self.is_like_name |= other.is_like_name
        if not self.example or sharing_place(self.place, np.array([other.place]))[0]:
            self.players.update(sorted(other.players - self.players)[: SEVERAL - len(self.players)])
            self.recordings.update(list(other.recordings)[: SEVERAL - len(self.recordings)])
        # A piece of a phrase is no example of it, since the rest may hold a name.
        if letters_of(other.text) == letters_of(self.text) and other.longest > self.longest:
            self.example, self.box, self.longest = other.example, other.box, other.longest
            self.place = other.place


class PhraseTally:
    """Is shown view after view, and adds up what is painted of each phrase."""

    def __init__(self, players: Collection[str]) -> None:
        """Text that has the name of one of these `players` is no phrase."""
        self._shows_player = lru_cache(MAX_PHRASES)(
            lambda text: any(shows_name(text, name) for name in players)
        )
        self._phrases = dict[str, Phrase]()
        self.other_paint = Counter[str]()  # on text that is no phrase: whole pictures, by screen

    def add(
        self,
        number: int,
        view: StudiedView,
        screens: Sequence[str],
        shown: Indices,
        typing: Indices,
    ) -> None:
        """Count a view's text. Its frames show `screens[shown]`, and text is typed on some."""
        times = view.open().times
        players = [player.name for player in view.entry.players if player.name]
        typed = _TypedText(times[typing])
        for line, area in _painted_lines(view, players):
            frames, text = np.unique(rows_at(times, line.times)), phrase_of(Wording(line.reading))
            painted = Counter(
                {
                    screens[place]: float(count * area / view.game.area)
                    for place, count in zip(
                        *np.unique(shown[frames], return_counts=True), strict=True
                    )
                }
            )
            if (
                not text
                or len(text) > MAX_PHRASE_LENGTH
                or typed.has(text, int(line.times[0]))
                or self._shows_player(line.reading.text)
            ):
                self.other_paint += painted
                continue
            phrase = _phrase_of(line, text, view, number, times)
            phrase.painted = painted
            self._count(phrase)

    def phrases(self, words: Sequence[str]) -> list[Phrase]:
        """Return the profile's `words` and all other phrases, the most painted first.

        The pieces of a phrase count as that phrase.
        """
        known, merged = Phrases(words), {text: Phrase(text) for text in words}
        for phrase in _most_painted(list(self._phrases.values())):
            if whole := known.holder(phrase.text):
                merged[whole].absorb(phrase)
            else:
                known.add(phrase.text)
                merged[phrase.text] = phrase
        _mark_turns([one for one in merged.values() if one.example])
        _mark_by_spelling(list(merged.values()))
        return _most_painted(list(merged.values()))

    def _count(self, phrase: Phrase) -> None:
        own = self._phrases.setdefault(letters_of(phrase.text), phrase)
        if own is not phrase:
            own.absorb(phrase)
        if len(self._phrases) > MAX_PHRASES:
            for rare in _most_painted(list(self._phrases.values()))[MAX_PHRASES // 2 :]:
                self.other_paint += self._phrases.pop(letters_of(rare.text)).painted


class _TypedText:
    """Tells which of one view's lines are chat: those that first show while somebody types."""

    def __init__(self, typing: Times) -> None:
        self._typing, self._typed, self._seen = typing, Phrases(), set[int]()

    def has(self, text: str, begins: Nanos) -> bool:
        """Judge a line. Lines must come in about the order in which they begin."""
        if not len(self._typing) or (key := hash(letters_of(text))) in self._seen:
            return False
        first, stop = np.searchsorted(self._typing, [begins - SENT, begins], "right")
        if first < stop:
            self._typed.add(text)
        elif not (self._typed.has_letters_of(text) or self._typed.nearly_holds(text)):
            self._seen.add(key)
        return key not in self._seen


def _painted_lines(view: StudiedView, players: Sequence[str]) -> Iterator[tuple[StoredLine, float]]:
    """Yield each line that a build with no profile paints, with the pixels that it paints."""
    for table in view.open().read_parts(view.text_meter):
        lines = sorted(lines_in(table), key=lambda line: line.times[0])
        for line, parts in words_to_paint(lines, Spared(), players):
            yield line, sum(part.width * part.height for part in parts)


def _phrase_of(line: StoredLine, text: str, view: StudiedView, number: int, times: Times) -> Phrase:
    """Make a phrase of one line of the view with this number, whose frames have these times."""
    area, game, read = view.search.area, view.game, line.reading.outline
    outline = read._replace(x=read.x + area.x, y=read.y + area.y)
    distances = np.hypot(line.x - read.x, line.y - read.y)
    there = rows_at(times, line.times[distances == distances.min()])
    x, y, width, height, _ = outline
    place = np.array([x - game.x, y - game.y, width, height]) * HEIGHT / game.height
    name = view.entry.players[min(view.index, len(view.entry.players) - 1)].name
    return Phrase(
        text,
        Moment(number, int(there[len(there) // 2])),
        outline.box,
        Outline(*place.tolist()),
        len(line.times),
        players={name.casefold()} if name else set(),
        recordings={view.entry.id},
        is_like_name=line.reading.floats,
    )


def _most_painted(phrases: list[Phrase]) -> list[Phrase]:
    return sorted(phrases, key=lambda phrase: (-phrase.painted.total(), phrase.text))


def _mark_turns(phrases: Sequence[Phrase]) -> None:
    """Mark the short phrases that share their place and screen with another short one."""
    short = [one for one in phrases if len(one.text.split()) <= NAME_WORDS]
    short.sort(key=lambda one: one.place.y)
    places = np.reshape([one.place for one in short], (-1, len(Outline._fields)))
    screens = np.array([one.painted.most_common(1)[0][0] for one in short])
    for phrase, screen in zip(short, screens, strict=True):
        _, y, _, height, _ = phrase.place
        near = slice(*np.searchsorted(places[:, 1], [y - height, y + height]))
        shares: Flags = sharing_place(phrase.place, places[near]) & (screens[near] == screen)
        phrase.is_like_name |= bool(shares.sum() > 1)


def _mark_by_spelling(phrases: list[Phrase]) -> None:
    """Mark the phrases with a handle, with half of one, or with a marked phrase's proper noun."""
    ranked = _most_painted(phrases)
    handles = dict.fromkeys(letters_of(word) for one in ranked for word in HANDLE.findall(one.text))
    halves = (part for one in handles for part in (one[: len(one) // 2], one[len(one) // 2 :]))
    texts = (one.text.split() for one in ranked if one.is_like_name)
    marked = dict.fromkeys(letters_of(word) for one in texts for word in one if word.istitle())
    telling = [
        part
        for parts in (halves, marked)
        for part in islice((part for part in parts if len(part) >= TELLING_LETTERS), MOST_TELLING)
    ]
    for phrase in phrases:
        letters = letters_of(phrase.text)
        is_spelt_so = HANDLE.search(phrase.text) or any(part in letters for part in telling)
        phrase.is_like_name |= bool(is_spelt_so)
