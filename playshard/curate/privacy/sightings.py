"""Looking for lines of text in frame after frame, closely enough for the dataset's size."""

from playshard.curate.privacy.lines import CERTAIN, Sighting, same_line
from playshard.curate.privacy.names import NameFinder
from playshard.curate.privacy.numbers import spell
from playshard.schemas.geometry import Size
from playshard.schemas.time import MILLISECOND, Nanos
from playshard.vision.networks import Planes
from playshard.vision.text_lines import TextLine, find_lines, find_plain_lines, find_tiny_lines

# Text is sought in a picture with at least the first shorter side, and at most the second. Between
# those it has twice the dataset's: what is too small to find there is too small to read in a clip.
SMALLEST_LOOK, LARGEST_LOOK = 480, 1080
MAX_ENLARGEMENT = 2
# Where that is the picture's own size, the tiniest text is also sought this often, at this scale.
CLOSER_EVERY: Nanos = 230 * MILLISECOND
CLOSER = 1.5
# Plain letters are also sought this often, at this share of the scale, and count from this score.
PLAIN_EVERY: Nanos = 290 * MILLISECOND
PLAIN_SCALE, PLAIN_SCORE = 0.85, 0.6
# A counter in colour is hard to read, so a plain line needs this chance of a letter, or must be
# this many times as wide as high.
PLAIN_LETTERS, PLAIN_WIDTH = 0.65, 2.6
# Lines with a lower score are scenery.
LEAST_SCORE = 0.45


class Lookout:
    def __init__(self, names: NameFinder, output: Size) -> None:
        self._names, self._output = names, output
        self._tiny: list[Sighting] = []
        self._plain: list[Sighting] = []
        self._looked_closer: Nanos | None = None
        self._looked_for_plain: Nanos | None = None

    def look(self, time: Nanos, planes: Planes) -> None:
        scale, last = _scale(planes.size, self._output), self._looked_closer
        if 1 <= scale < CLOSER and (last is None or time - last >= CLOSER_EVERY):
            self._tiny, self._looked_closer = _read(planes, find_tiny_lines(planes, CLOSER)), time
            self._names.add_since(time if last is None else last, self._tiny)
        seen, last = _read(planes, find_lines(planes, scale, cores=True)), self._looked_for_plain
        if last is None or time - last >= PLAIN_EVERY:
            missed = _missed(find_plain_lines(planes, scale * PLAIN_SCALE), seen)
            self._plain = list(filter(_is_no_counter, _read(planes, missed)))
            self._looked_for_plain = time
            self._names.add_since(time if last is None else last, self._plain)
        self._names.add(time, [*seen, *self._tiny, *self._plain])


def _missed(plain: list[TextLine], seen: list[Sighting]) -> list[TextLine]:
    """Those of the first that are not certain among the second, and touch none of its numbers."""
    found = [one.line.box for one in seen if one.line.score >= CERTAIN]
    numbers = [one.line.box for one in seen if one.spelling.is_number]
    return [
        line
        for line in plain
        if line.score >= PLAIN_SCORE
        and not any(same_line(line.box, box) for box in found)
        and not any(line.box.shared_area(box) for box in numbers)
    ]


def _is_no_counter(one: Sighting) -> bool:
    box, spelling = one.line.box, one.spelling
    if len(spelling.digits) > spelling.text.count("x"):
        return False
    return spelling.letter_chance > PLAIN_LETTERS or box.width > PLAIN_WIDTH * box.height


def _read(planes: Planes, lines: list[TextLine]) -> list[Sighting]:
    likely = [line for line in lines if line.score >= LEAST_SCORE]
    return list(map(Sighting, likely, spell(planes, [line.box for line in likely])))


def _scale(source: Size, output: Size) -> float:
    side = min(source)
    if side < SMALLEST_LOOK:
        return min(SMALLEST_LOOK / side, MAX_ENLARGEMENT)
    wanted = 2 * max(output.width / source.width, output.height / source.height)
    return min(max(wanted, SMALLEST_LOOK / side), LARGEST_LOOK / side, 1)
