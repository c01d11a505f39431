"""Decide each recording's split, and which of its spans to leave out.

This is a function of traces and fingerprints alone. So it gives the same whether the recordings
came in one build or in many, and whether or not they are at hand.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from playshard.curate.copy_search import find_copies
from playshard.curate.matches import Matches, split_of
from playshard.curate.precedence import outranked, rank_of_labels
from playshard.curate.traces import Prints
from playshard.executors import Workers
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.schemas.lineage import Trace
from playshard.schemas.manifest import Exclusion
from playshard.schemas.reasons import Reason
from playshard.schemas.recipe import Recipe
from playshard.schemas.span import Span, in_order, merged
from playshard.schemas.time import MILLISECOND, SECOND, Nanos

# Two videos are one match if a copy makes up this share of the longer. Less may be a common intro.
SAME_MATCH = 0.5
# The ends of a copy are not exact, and what was withdrawn must go to its last frame.
MARGIN: Nanos = 500 * MILLISECOND
END_OF_TIME: Nanos = ((1 << 40) + 1) * MILLISECOND


@dataclass(frozen=True)
class Withdrawn:
    """The players, recordings and clips that must stay out of a dataset."""

    forgotten: tuple[str, ...] = ()  # the tombstones of players
    excluded: tuple[Exclusion, ...] = ()


@dataclass(frozen=True)
class _Overlap:
    """The same footage in two recordings, which are named by their traces' ids."""

    later: str
    copy: Span
    earlier: str
    original: Span


def settle(
    traces: Sequence[Trace],
    prints: Prints,
    recipe: Recipe,
    withdrawn: Withdrawn,
    key: Pseudonyms,
    workers: Workers,
) -> list[Trace]:
    """Return the traces with their `reason`, `split`, `drops` and `excluded` decided."""
    by_id, reasons, matches = {t.id: t for t in traces}, outranked(traces), Matches(traces)
    gone = _withdrawn(traces, withdrawn, key)
    while True:
        out = _with_their_matches(gone, traces, matches)
        kept = [trace for trace in traces if trace.id not in reasons and trace.id not in out]
        overlaps = _overlaps(out, kept, prints, recipe, workers)
        _join_copies(matches, overlaps, by_id)
        if len(_with_their_matches(gone, traces, matches)) == len(out):
            break
    out = _with_their_matches(gone, traces, matches)
    reasons |= out

    splits = {}
    for trace, match in matches.around(kept):
        splits[trace.id] = split_of(trace, match, recipe, key)
        if trace.footage and not splits[trace.id]:
            reasons[trace.id] = Reason.TWO_SPLITS.value
    drops = defaultdict(list)
    for name, drop in (
        *_copied(overlaps, out, by_id, recipe),
        *_beyond_cap([t for t in kept if t.id not in reasons], recipe),
    ):
        drops[name].append(drop)
    excluded = _excluded_clips(traces, withdrawn.excluded, overlaps)

    def settled(trace: Trace) -> Trace:
        if reason := reasons.get(trace.id):
            if reason == Reason.FORGOTTEN:
                trace = replace(trace, forgotten=True, recording=None, players=(), map="")
            return replace(
                trace,
                reason=reason,
                split=None if trace.footage else trace.split,
                drops=(),
                excluded=(),
            )
        own, spans = merged(drops.get(trace.id, ())), in_order(excluded.get(trace.id, ()))
        return replace(trace, reason=None, split=splits[trace.id], drops=own, excluded=spans)

    return list(map(settled, traces))


def _withdrawn(traces: Sequence[Trace], withdrawn: Withdrawn, key: Pseudonyms) -> dict[str, str]:
    """Return why each withdrawn trace or piece of footage is out, by its name."""
    whole = [one for one in withdrawn.excluded if not one.spans]
    gone = {name: Reason.EXCLUDED.value for one in whole for name in (one.trace, *one.footage)}
    tombstones = set(withdrawn.forgotten)
    for trace in traces:
        if trace.forgotten or (
            tombstones and tombstones.intersection(map(key.tombstone, trace.players))
        ):
            gone[trace.id] = Reason.FORGOTTEN.value
    return gone


def _with_their_matches(
    gone: Mapping[str, str], traces: Sequence[Trace], matches: Matches
) -> dict[str, str]:
    """Extend the withdrawals to every trace of the same match, and return the reasons by id.

    Being forgotten goes before being excluded, since it cannot be undone.
    """
    ordered = sorted(gone.items(), key=lambda pair: pair[1] == Reason.FORGOTTEN)
    whole = {matches.of(name): reason for name, reason in ordered}
    return {t.id: whole[match] for t in traces if whole and (match := matches.of(t.id)) in whole}


def _overlaps(
    out: Collection[str], kept: Sequence[Trace], prints: Prints, recipe: Recipe, workers: Workers
) -> list[_Overlap]:
    """Find the footage that recordings share. A withdrawn one always counts as the original."""
    printed = {name for name, _ in prints}
    claims = {trace.id: _claim(trace) for trace in kept if trace.id in printed}
    views = sorted(view for view in prints if view[0] in out)
    if not (views or recipe.filters.drops_duplicates):
        return []
    own = (view for view in prints if view[0] in claims)
    views += sorted(own, key=lambda view: (view[1], claims[view[0]]))
    overlaps = []
    for copy in find_copies([prints[view] for view in views], workers):
        (later, view), (earlier, its_view), span = views[copy.later], views[copy.earlier], copy.span
        original = Span(its_view, span.start - copy.shift, span.stop - copy.shift, span.reason)
        overlaps.append(_Overlap(later, span._replace(view=view), earlier, original))
    return overlaps


def _claim(trace: Trace) -> tuple[bool, bool, int, bool, int, str]:
    """Return a key that sorts first the recording which should keep shared footage.

    Better labels come first, then corrected ones, then a named player, then more frames.
    """
    return *rank_of_labels(trace), not trace.players, -trace.frames, trace.id


def _join_copies(
    matches: Matches, overlaps: Sequence[_Overlap], by_id: Mapping[str, Trace]
) -> None:
    """Join into one match any two recordings that are mostly the same footage."""
    shared = defaultdict(list)
    for one in overlaps:
        shared[one.later, one.earlier, one.copy.view, one.original.view].append(one.copy)
    for (later, earlier, *_), spans in shared.items():
        seconds = sum(span.length for span in merged(spans)) / SECOND
        if seconds >= SAME_MATCH * max(by_id[later].seconds, by_id[earlier].seconds):
            matches.join([later, earlier])


def _copied(
    overlaps: Sequence[_Overlap], out: Mapping[str, str], by_id: Mapping[str, Trace], recipe: Recipe
) -> Iterator[tuple[str, Span]]:
    """Yield the spans that are duplicates or copies of withdrawn footage, each with its trace."""
    for one in overlaps:
        is_first_view = one.copy.view == one.original.view == 0
        if one.earlier in out:
            yield one.later, one.copy.widened(MARGIN)._replace(reason=out[one.earlier])
        elif one.later == one.earlier:
            continue  # `replays` finds these, since it has the pictures to prove them by.
        elif recipe.filters.drops_duplicates and by_id[one.later].filtered and is_first_view:
            yield one.later, one.copy


def _beyond_cap(kept: Sequence[Trace], recipe: Recipe) -> Iterator[tuple[str, Span]]:
    """Yield the spans that exceed the recipe's hours for a map, each with its trace."""
    if recipe.max_hours_per_map:
        used: Counter[str] = Counter()  # milliseconds
        for trace in sorted(kept, key=lambda trace: (bool(trace.footage), trace.id)):
            room = round(recipe.max_hours_per_map * 3_600_000) - used[trace.map]
            used[trace.map] += round(trace.seconds * 1000)
            if trace.footage and trace.seconds * 1000 > room:
                start = trace.starts[0] + max(room, 0) * MILLISECOND
                yield trace.id, Span(0, start, END_OF_TIME, Reason.MAP_FULL.value)


def _excluded_clips(
    traces: Sequence[Trace], exclusions: Sequence[Exclusion], overlaps: Sequence[_Overlap]
) -> dict[str, list[Span]]:
    """Return where the excluded clips lie in each recording of their footage, and in each copy."""
    clips = defaultdict(list)
    for one in exclusions:
        for footage, ends in zip(one.footage or [one.trace], one.spans, strict=False):
            clips[footage].append(Span.of_milliseconds(0, *ends, Reason.EXCLUDED.value, one.name))
    found: dict[str, list[Span]] = defaultdict(list)
    for trace in traces if clips else ():
        for view, footage in (*enumerate(trace.footage), (0, trace.id)):
            found[trace.id] += [span._replace(view=view) for span in clips.get(footage, ())]
    # Copies point at the first of them, so two rounds reach from any to any.
    for _ in range(2 if clips else 0):
        for same in overlaps:
            _carry_over(found[same.later], same.copy, found[same.earlier], same.original)
            _carry_over(found[same.earlier], same.original, found[same.later], same.copy)
    return found


def _carry_over(spans: Sequence[Span], source: Span, others: list[Span], target: Span) -> None:
    """Add to `others` the parts of `spans` within `source`, moved to its twin `target`."""
    shift = target.start - source.start
    for span in [one for one in spans if one.overlaps(source)]:
        start, stop = max(span.start, source.start) + shift, min(span.stop, source.stop) + shift
        moved = span._replace(view=target.view, start=start, stop=stop)
        if not any(one.clip == moved.clip and one.covers(moved) for one in others):
            others.append(moved)
