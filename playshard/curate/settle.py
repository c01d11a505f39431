"""Decide each recording's split, and which of its spans to leave out.

This is a function of traces and fingerprints alone. So it gives the same whether the recordings
came in one build or in many, and whether or not they are at hand.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from playshard.curate.matches import Matches, split_of
from playshard.curate.overlaps import Overlap, find_overlaps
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
    clips = _excluded_clips(traces, withdrawn.excluded)
    while True:
        out = _with_their_matches(gone, traces, matches)
        kept = [trace for trace in traces if trace.id not in reasons and trace.id not in out]
        # A withdrawal holds whatever becomes of its recording, which always counts as the original.
        sought, staying = out.keys() | clips.keys(), {trace.id for trace in kept}
        ranked = [*(by_id[name] for name in sorted(sought - staying)), *sorted(kept, key=_claim)]
        is_searched = sought or recipe.filters.drops_duplicates
        overlaps = list(find_overlaps(ranked, sought, prints, workers)) if is_searched else []
        counted = staying | out.keys()
        shared = [one for one in overlaps if {one.later, one.earlier} <= counted]
        _join_copies(matches, [one for one in shared if one.is_duplicate], by_id)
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
        *_copied(shared, out, by_id, recipe),
        *_beyond_cap([t for t in kept if t.id not in reasons], recipe),
    ):
        drops[name].append(drop)
    excluded = _with_their_copies(clips, overlaps, by_id)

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


def _claim(trace: Trace) -> tuple[bool, bool, bool, int, bool, int, str]:
    """Return a key that sorts first the recording which should keep shared footage.

    One that no filter may cut comes first. Then come better labels, corrected ones, a named player
    and more frames.
    """
    return trace.filtered, *rank_of_labels(trace), not trace.players, -trace.frames, trace.id


def _join_copies(matches: Matches, overlaps: Sequence[Overlap], by_id: Mapping[str, Trace]) -> None:
    """Join into one match any two recordings that are mostly the same footage."""
    shared = defaultdict(list)
    for one in overlaps:
        shared[one.later, one.earlier, one.copy.view, one.original.view].append(one.copy)
    for (later, earlier, *_), spans in shared.items():
        seconds = sum(span.length for span in merged(spans)) / SECOND
        if seconds >= SAME_MATCH * max(by_id[later].seconds, by_id[earlier].seconds):
            matches.join([later, earlier])


def _copied(
    overlaps: Sequence[Overlap], out: Mapping[str, str], by_id: Mapping[str, Trace], recipe: Recipe
) -> Iterator[tuple[str, Span]]:
    """Yield the spans that are duplicates or copies of withdrawn footage, each with its trace."""
    for one in overlaps:
        is_first_view = one.copy.view == one.original.view == 0
        if one.earlier in out:
            yield one.later, one.copy.widened(MARGIN)._replace(reason=out[one.earlier])
        elif not one.is_duplicate or one.later == one.earlier:
            continue  # `replays` finds what a recording shows twice.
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
    traces: Sequence[Trace], exclusions: Sequence[Exclusion]
) -> dict[str, list[Span]]:
    """Return where the excluded clips lie in each recording of their footage, by its trace's id."""
    clips = defaultdict(list)
    for one in exclusions:
        for footage, span in zip(one.footage or [one.trace], one.clip_spans, strict=False):
            clips[footage].append(span)
    found = defaultdict(list)
    for trace in traces if clips else ():
        for view, footage in (*enumerate(trace.footage), (0, trace.id)):
            for span in clips.get(footage, ()):
                found[trace.id].append(span._replace(view=view))
    return dict(found)


def _with_their_copies(
    clips: Mapping[str, Sequence[Span]], overlaps: Sequence[Overlap], by_id: Mapping[str, Trace]
) -> dict[str, list[Span]]:
    """Return the spans of the excluded clips together with those of their copies."""
    found = defaultdict(list, {name: list(spans) for name, spans in clips.items()})
    # Copies point at the first of them, so two rounds reach from any to any.
    for _ in range(2 if clips else 0):
        for same in overlaps:
            margin = MARGIN if same.is_duplicate else 0  # A piece ends at its cuts.
            copy, original = same.copy.widened(margin), same.original.widened(margin)
            _carry_over(found[same.later], copy, found[same.earlier], original)
            _carry_over(found[same.earlier], original, found[same.later], copy)
    for name, spans in found.items():
        # A copy's frames lie at slightly other times than the original's, and the last must go too.
        slack = round(by_id[name].seconds / max(by_id[name].frames, 1) * SECOND / 2)
        own = len(clips.get(name, ()))
        spans[own:] = [span.widened(slack - slack % MILLISECOND) for span in spans[own:]]
    return found


def _carry_over(spans: Sequence[Span], source: Span, others: list[Span], target: Span) -> None:
    """Add to `others` the parts of `spans` within `source`, moved to its twin `target`."""
    for span in [one for one in spans if one.overlaps(source)]:
        part = span._replace(start=max(span.start, source.start), stop=min(span.stop, source.stop))
        moved = part.moved(target.start - source.start)._replace(view=target.view)
        if not any(one.clip == moved.clip and one.covers(moved) for one in others):
            others.append(moved)
