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
    # False for a mere piece, and for the same pictures with other actions. Those are withdrawn with
    # their original, and else they stay.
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
        zip(find_pieces(sought, detailed), repeat(False)),
    ):
        one, other = suspected.later, suspected.earlier
        if any(_is_within(suspected, known) for known in copies[one, other]):
            continue
        if found := _judged(suspected, owners[one], owners[other], videos[one], videos[other]):
            copy, has_other_log = found
            copies[one, other].append(copy)
            span = copy.span._replace(view=views[one][1])
            original = span.moved(-copy.shift)._replace(view=views[other][1])
            yield Overlap(
                owners[one].id, span, owners[other].id, original, is_duplicate and not has_other_log
            )


def _can_be_a_copy(trace: Trace) -> bool:
    """Tell whether it is compared with others. An engine draws each of its recordings itself."""
    return trace.people or trace.filtered


def _is_within(copy: Copy, other: Copy) -> bool:
    return other.span.covers(copy.span) and abs(copy.shift - other.shift) <= STEP_MS * MILLISECOND


def _judged(
    copy: Copy, later: Trace, earlier: Trace, video: Fingerprints, other: Fingerprints
) -> tuple[Copy, bool] | None:
    """Return the copy and whether it has another log, or None if it is other play."""
    if not (_can_be_a_copy(later) or _can_be_a_copy(earlier)):
        return None
    two_players = (
        later is not earlier
        and later.named
        and earlier.named
        and not set(later.players) & set(earlier.players)
    )
    if not (video.details and other.details):  # Format 2 stored only the motion.
        return None if two_players else (copy, False)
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
