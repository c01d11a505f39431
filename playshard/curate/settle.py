"""Each recording's place among all that a dataset was given: kept or not, its split, its drops.

This is a function of traces and fingerprints alone. So it gives the same whether the recordings
came in one build or in many, and whether or not they are at hand.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from playshard.curate.copy_search import Copy, find_copies
from playshard.curate.matches import Matches
from playshard.curate.precedence import outranked, rank_of_labels
from playshard.curate.reasons import Reason
from playshard.curate.splits import split_of
from playshard.curate.traces import Prints
from playshard.executors import Workers
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.schemas.lineage import Drop, Excluded, Trace
from playshard.schemas.manifest import Exclusion
from playshard.schemas.recipe import Recipe

# Two videos are one match if a copy makes up this share of the longer. Less may be a common intro.
SAME_MATCH = 0.5
# The ends of a copy are not exact, and what was withdrawn must go to its last frame.
MARGIN_MS = 500
END_OF_TIME = 1 << 40


@dataclass(frozen=True)
class Withdrawn:
    forgotten: tuple[str, ...] = ()  # the tombstones of players
    excluded: tuple[Exclusion, ...] = ()


@dataclass(frozen=True)
class _Overlap:
    later: tuple[str, int]  # a trace's id and view
    earlier: tuple[str, int]
    copy: Copy


def settle(
    traces: Sequence[Trace],
    prints: Prints,
    recipe: Recipe,
    withdrawn: Withdrawn,
    key: Pseudonyms,
    workers: Workers,
) -> list[Trace]:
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
        own, spans = (
            _merged(drops.get(trace.id, ())),
            tuple(sorted(set(excluded.get(trace.id, ())))),
        )
        return replace(trace, reason=None, split=splits[trace.id], drops=own, excluded=spans)

    return list(map(settled, traces))


def _withdrawn(traces: Sequence[Trace], withdrawn: Withdrawn, key: Pseudonyms) -> dict[str, str]:
    """By the names of traces and of footage."""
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
    """By id. Being forgotten goes before being excluded, since it cannot be undone."""
    ordered = sorted(gone.items(), key=lambda pair: pair[1] == Reason.FORGOTTEN)
    whole = {matches.of(name): reason for name, reason in ordered}
    return {t.id: whole[match] for t in traces if whole and (match := matches.of(t.id)) in whole}


def _overlaps(
    out: Collection[str], kept: Sequence[Trace], prints: Prints, recipe: Recipe, workers: Workers
) -> list[_Overlap]:
    """What was withdrawn is the original of any copy."""
    printed = {name for name, _ in prints}
    claims = {trace.id: _claim(trace) for trace in kept if trace.id in printed}
    views = sorted(view for view in prints if view[0] in out)
    if not (views or recipe.filters.duplicates):
        return []
    own = (view for view in prints if view[0] in claims)
    views += sorted(own, key=lambda view: (view[1], claims[view[0]]))
    copies = find_copies([prints[view] for view in views], workers)
    return [_Overlap(views[copy.later], views[copy.earlier], copy) for copy in copies]


def _claim(trace: Trace) -> tuple[bool, bool, int, bool, int, str]:
    """Lowest first: the better labels, the corrected ones, a named recording, a longer one."""
    return *rank_of_labels(trace), not trace.players, -trace.frames, trace.id


def _join_copies(
    matches: Matches, overlaps: Sequence[_Overlap], by_id: Mapping[str, Trace]
) -> None:
    shared = defaultdict(list)
    for one in overlaps:
        shared[one.later, one.earlier].append(Drop("", 0, one.copy.first, one.copy.last))
    for ((later, _), (earlier, _)), spans in shared.items():
        seconds = sum(span.last - span.first for span in _merged(spans)) / 1000
        if seconds >= SAME_MATCH * max(by_id[later].seconds, by_id[earlier].seconds):
            matches.join([later, earlier])


def _copied(
    overlaps: Sequence[_Overlap], out: Mapping[str, str], by_id: Mapping[str, Trace], recipe: Recipe
) -> Iterator[tuple[str, Drop]]:
    for one in overlaps:
        (name, view), (original, its_view), copy = one.later, one.earlier, one.copy
        if original in out:
            yield name, Drop(out[original], view, copy.first - MARGIN_MS, copy.last + MARGIN_MS)
        elif recipe.filters.duplicates and by_id[name].filtered and view == its_view == 0:
            yield name, Drop(Reason.COPY.value, 0, copy.first, copy.last)


def _beyond_cap(kept: Sequence[Trace], recipe: Recipe) -> Iterator[tuple[str, Drop]]:
    if recipe.max_hours_per_map:
        used: Counter[str] = Counter()
        for trace in sorted(kept, key=lambda trace: (bool(trace.footage), trace.id)):
            room = round(recipe.max_hours_per_map * 3_600_000) - used[trace.map]
            used[trace.map] += round(trace.seconds * 1000)
            if trace.footage and trace.seconds * 1000 > room:
                yield (
                    trace.id,
                    Drop(Reason.MAP_FULL.value, 0, trace.starts[0] + max(room, 0), END_OF_TIME),
                )


def _excluded_clips(
    traces: Sequence[Trace], exclusions: Sequence[Exclusion], overlaps: Sequence[_Overlap]
) -> dict[str, list[Excluded]]:
    """By id: in each recording of their footage, and in each copy of one."""
    spans = defaultdict(list)
    for one in exclusions:
        for footage, ends in zip(one.footage or [one.trace], one.spans, strict=False):
            spans[footage].append((one.name, *ends))
    found: dict[str, list[Excluded]] = defaultdict(list)
    for trace in traces if spans else ():
        for view, footage in (*enumerate(trace.footage), (0, trace.id)):
            found[trace.id] += [
                Excluded(name, view, first, last) for name, first, last in spans.get(footage, ())
            ]
    # Copies point at the first of them, so two rounds reach from any to any.
    for _ in range(2 if spans else 0):
        for overlap in overlaps:
            copy = overlap.copy
            for source, target, shift in (
                (overlap.later, overlap.earlier, -copy.shift),
                (overlap.earlier, overlap.later, copy.shift),
            ):
                low, high = (
                    end - copy.shift * (source == overlap.earlier)
                    for end in (copy.first, copy.last)
                )
                for span in [one for one in found[source[0]] if one.view == source[1]]:
                    moved = Excluded(
                        span.name,
                        target[1],
                        max(span.first, low) + shift,
                        min(span.last, high) + shift,
                    )
                    if moved.first <= moved.last and not any(
                        _holds(one, moved) for one in found[target[0]]
                    ):
                        found[target[0]].append(moved)
    return found


def _holds(one: Excluded, other: Excluded) -> bool:
    return one[:2] == other[:2] and one.first <= other.first and other.last <= one.last


def _merged(drops: Sequence[Drop]) -> tuple[Drop, ...]:
    merged: list[Drop] = []
    for drop in sorted(drops):
        if merged and merged[-1][:2] == drop[:2] and drop.first <= merged[-1].last:
            merged[-1] = merged[-1]._replace(last=max(merged[-1].last, drop.last))
        else:
            merged.append(drop)
    return tuple(merged)
