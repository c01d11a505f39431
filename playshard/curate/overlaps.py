"""Finding the footage that recordings share, from their traces and fingerprints."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

from playshard.curate.copy_search import Copy, find_copies
from playshard.curate.pieces import STEP_MS, find_pieces
from playshard.curate.same_play import MOSTLY, Comparison
from playshard.curate.traces import Prints
from playshard.executors import Workers
from playshard.schemas.lineage import Fingerprints, Trace
from playshard.schemas.span import Span
from playshard.schemas.time import MILLISECOND, SECOND


@dataclass(frozen=True)
class Overlap:
    """The same footage in two recordings, which are named by their traces' ids."""

    later: str
    copy: Span
    earlier: str
    original: Span
    # False for a mere piece, for the same pictures with other actions, and for two players' like
    # motion in format 2. Those are withdrawn with their original, and else they stay.
    is_duplicate: bool


def find_overlaps(
    traces: Sequence[Trace], withdrawn: Collection[str], prints: Prints, workers: Workers
) -> Iterator[Overlap]:
    """Yield where a recording shows the same play as its own past, or as one before it.

    Of the traces whose ids are `withdrawn`, short pieces are sought too.
    """
    if not any(map(_can_be_a_copy, traces)):
        return
    places = {trace.id: place for place, trace in enumerate(traces)}
    views = sorted((places[name], view) for name, view in prints if name in places)
    owners = [traces[place] for place, _ in views]
    videos = [prints[traces[place].id, view] for place, view in views]
    detailed = {number: one.details for number, one in enumerate(videos) if one.details}
    sought = {number: one for number, one in detailed.items() if owners[number].id in withdrawn}
    copies = defaultdict[tuple[int, int], list[Copy]](list)  # so far, by their two videos
    for suspected, is_duplicate in chain(
        zip(find_copies(videos, workers), repeat(True)),
        zip(_copies_in_format_2(videos, workers), repeat(True)),
        zip(find_pieces(sought, detailed), repeat(False)),
    ):
        one, other = suspected.later, suspected.earlier
        if any(_is_within(suspected, known) for known in copies[one, other]):
            continue
        if found := _judged(suspected, owners[one], owners[other], videos[one], videos[other]):
            copy, may_be_other_play = found
            copies[one, other].append(copy)
            span = copy.span._replace(view=views[one][1])
            original = span.moved(-copy.shift)._replace(view=views[other][1])
            is_sure = is_duplicate and not may_be_other_play
            yield Overlap(owners[one].id, span, owners[other].id, original, is_sure)


def _copies_in_format_2(videos: Sequence[Fingerprints], workers: Workers) -> list[Copy]:
    """Return the copies between videos with fingerprints of format 2 and those with newer ones."""
    if all(one.format_2 is None for one in videos) or all(one.details for one in videos):
        return []
    copies = find_copies([one.in_format_2() for one in videos], workers)
    return [c for c in copies if bool(videos[c.later].details) != bool(videos[c.earlier].details)]


def _can_be_a_copy(trace: Trace) -> bool:
    """Tell whether it is compared with others. An engine draws each of its recordings itself."""
    return trace.people or trace.filtered


def _is_within(copy: Copy, other: Copy) -> bool:
    return other.span.covers(copy.span) and abs(copy.shift - other.shift) <= STEP_MS * MILLISECOND


def _judged(
    copy: Copy, later: Trace, earlier: Trace, video: Fingerprints, other: Fingerprints
) -> tuple[Copy, bool] | None:
    """Return the copy and whether it may yet be other play, or None if it surely is."""
    if not (_can_be_a_copy(later) or _can_be_a_copy(earlier)):
        return None
    two_players = (
        later is not earlier
        and later.named
        and earlier.named
        and not set(later.players) & set(earlier.players)
    )
    if not (video.details and other.details):  # Format 2 stored only the motion.
        return copy, two_players
    compared = Comparison(copy, video.details, other.details).grown()
    copy = compared.copy
    if compared.actions_prove_it:
        return copy, False
    if not compared.pictures_prove_it:
        return None
    if two_players:
        return (copy, False) if compared.is_played else None
    # A mirror turns left into right, so its log may rightly differ.
    if copy.mirrored or not compared.actions_differ:
        return copy, False
    is_whole = copy.span.length / SECOND >= MOSTLY * min(later.seconds, earlier.seconds)
    return (copy, True) if is_whole else None
