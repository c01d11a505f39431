"""Looking for lines of text in frame after frame, closely enough for the dataset's size."""

from playshard.privacy.lines import Sighting, is_covered
from playshard.privacy.names import NameFinder
from playshard.schemas.geometry import Size
from playshard.schemas.time import MILLISECOND, Nanos
from playshard.vision.networks import Planes
from playshard.vision.numbers import spell
from playshard.vision.text_lines import TextLine, find_lines, find_tiny_lines

# Text is sought in a picture with at least the first shorter side, and at most the second. Between
# those it has twice the dataset's: what is too small to find there is too small to read in a clip.
SMALLEST_LOOK, LARGEST_LOOK = 480, 1080
MAX_ENLARGEMENT = 2
# Where that is the picture's own size, the tiniest text is also sought this often, at this scale.
CLOSER_EVERY: Nanos = 230 * MILLISECOND
CLOSER = 1.5
# Lines with a lower score are scenery.
LEAST_SCORE = 0.45


class Lookout:
    def __init__(self, names: NameFinder, output: Size) -> None:
        self._names, self._output = names, output
        self._tiny: list[Sighting] = []
        self._looked_closer: Nanos | None = None

    def look(self, time: Nanos, planes: Planes) -> None:
        scale, last = _scale(planes.size, self._output), self._looked_closer
        if 1 <= scale < CLOSER and (last is None or time - last >= CLOSER_EVERY):
            self._tiny, self._looked_closer = _read(planes, find_tiny_lines(planes, CLOSER)), time
            self._names.add_since(time if last is None else last, self._tiny)
        self._names.add(time, [*_read(planes, find_lines(planes, scale, cores=True)), *self._tiny])


def _read(planes: Planes, lines: list[TextLine]) -> list[Sighting]:
    likely = [line for line in lines if line.score >= LEAST_SCORE]
    seen = list(map(Sighting, likely, spell(planes, [line.box for line in likely])))
    return [one for one in seen if not one.is_shape and not _is_part_of_a_word(one, seen)]


def _is_part_of_a_word(one: Sighting, seen: list[Sighting]) -> bool:
    """Part of a letter, read alone, can pass for a digit, and would make its place a counter's."""
    if not one.spelling.is_number:
        return False
    words = [other.line.box for other in seen if other.has_letters and not other.spelling.digits]
    return is_covered(one.line.box, words)


def _scale(source: Size, output: Size) -> float:
    side = min(source)
    if side < SMALLEST_LOOK:
        return min(SMALLEST_LOOK / side, MAX_ENLARGEMENT)
    wanted = 2 * max(output.width / source.width, output.height / source.height)
    return min(max(wanted, SMALLEST_LOOK / side), LARGEST_LOOK / side, 1)
