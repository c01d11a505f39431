"""Which recording counts where several hold the same footage. Only descriptions decide."""

from collections import defaultdict
from collections.abc import Sequence

from playshard.schemas.lineage import Trace
from playshard.schemas.reasons import Reason


def outranked(traces: Sequence[Trace]) -> dict[str, str]:
    """Return, by id, the reason for each recording that is unwanted or gives way to another."""
    reasons = {trace.id: trace.unwanted for trace in traces if trace.unwanted}
    wanted = [trace for trace in traces if not trace.unwanted]
    by_id = {trace.id: trace for trace in traces}
    for trace in wanted:
        for old in filter(None, map(by_id.get, trace.replaces)):
            # A log that was imported once more has come back into its own.
            if max(old.generations, default=0) <= max(trace.generations):
                corrected = old.generations != trace.generations
                reasons.setdefault(old.id, (Reason.REPLACED if corrected else Reason.JOINED).value)
    singles = defaultdict(list)
    for trace in traces:
        if len(trace.footage) == 1 and trace.unwanted != Reason.NO_ACTIONS:
            singles[trace.footage[0]].append(trace)
    for synced in (trace for trace in wanted if trace.parts and trace.id not in reasons):
        for part, footage, generation in zip(
            synced.parts, synced.footage, synced.generations, strict=True
        ):
            if any(
                one.generations[0] > generation
                or (part in one.replaces and one.generations[0] == generation)
                for one in singles[footage]
            ):
                reasons[synced.id] = Reason.STALE.value
            for name in (part, *(one.id for one in singles[footage])):
                reasons.setdefault(name, Reason.JOINED.value)
    for rivals in singles.values():
        reasons |= _losers([trace for trace in rivals if trace.id not in reasons])
    return reasons


def rank_of_labels(trace: Trace) -> tuple[bool, bool, int]:
    """Return a key that sorts true inputs before a HUD's and a model's, and later logs first."""
    return trace.model_labelled, trace.read_off_hud, -max(trace.generations, default=0)


def _losers(rivals: Sequence[Trace]) -> dict[str, str]:
    if len(rivals) < 2:
        return {}
    first = min(map(rank_of_labels, rivals))
    best = [trace.id for trace in rivals if rank_of_labels(trace) == first]
    losers = {trace.id: Reason.REPLACED.value for trace in rivals if trace.id not in best}
    return losers | dict.fromkeys(best if len(best) > 1 else (), Reason.TWO_LOGS.value)
