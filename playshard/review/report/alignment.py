"""Check whether actions sit on the right frame.

A `Summary` goes in. A verdict on each checked recording comes out, and one on the whole.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, islice, zip_longest

import numpy as np
import pyarrow as pa

from playshard.analysis.meter import measure_frames
from playshard.errors import PlayshardError
from playshard.executors import Workers, open_executor, run_jobs
from playshard.executors.interface import attempt
from playshard.media.picture import Converter, Picture
from playshard.progress import Advance, counted, progress
from playshard.review.excerpt import Excerpt
from playshard.review.report.summary import RecordingToCheck, Roster, Summary, spread
from playshard.review.report.verdicts import (
    ALIGNED,
    CANT_TELL,
    ONCE_BUILT,
    SETTLES,
    AlignmentVerdict,
    CheckedPlayer,
    heading,
    verdict_on,
)
from playshard.timing.check import METERS, Finding, Following, check_actions
from playshard.timing.peers import among_peers

# Frames that are decoded of one recording's view, and by default in all: a few minutes of work.
RECORDING_FRAMES, ALL_FRAMES = 2000, 80_000
# Opening a recording, however short, costs as much as this many frames.
OPENING_FRAMES = 200
# Fewer frames are done before worker processes have started.
FRAMES_FOR_WORKERS = 5000
# Recordings are held against each other in batches of this many, so that memory does not grow.
BATCH = 400
# The whole is not aligned if this share of it is doubtful. Among many right logs, a few are.
DOUBTFUL_SHARE = 0.2


@dataclass(frozen=True)
class Alignment:
    """The verdict on a whole dataset or folder, with the verdicts on its recordings."""

    aligned: bool | None  # None where the footage does not tell
    verdict: str
    why: str
    # Those that were checked: the wrong ones first, the aligned last.
    recordings: list[AlignmentVerdict]
    total: int  # recordings, checked or not
    failures: list[PlayshardError] = field(default_factory=list)

    @property
    def wrong(self) -> list[AlignmentVerdict]:
        return [one for one in self.recordings if one.aligned is False]

    @property
    def shift(self) -> int | None:
        """Return the frames by which actions are early, if all decided recordings agree on it."""
        shifts = {one.shift for one in self.recordings if one.aligned is not None}
        return 0 if self.aligned else shifts.pop() if len(shifts) == 1 else None


@dataclass(frozen=True)
class _CheckedRecording:
    """What the check found for each player of one recording, taken alone."""

    footage: RecordingToCheck
    players: list[CheckedPlayer]
    kind: Hashable  # the same for recordings that should respond alike
    shares_screen: bool = False


@dataclass(frozen=True)
class _JoinedCheck:
    """What the check found when it joined recordings of one kind that were undecided alone."""

    found: Finding
    frames: int  # of the undecided recordings


def judge(summary: Summary, check_all: bool = False, workers: Workers = 0) -> Alignment:
    """Check the alignment of a sample of the recordings, or of all with `check_all`."""
    roster, verdicts, groups = summary.roster, list[AlignmentVerdict](), list[_JoinedCheck]()
    chosen = list(range(len(roster.frames))) if check_all else _sample(roster)
    if sum(_cost(roster, index) for index in chosen) < FRAMES_FOR_WORKERS:
        workers = 0
    failures = list[PlayshardError]()
    with (
        open_executor(workers, len(chosen)) as pool,
        progress("Checking alignment", len(chosen), "recordings") as advance,
    ):
        for start in range(0, len(chosen), BATCH):
            batch = [roster.footage(index) for index in chosen[start : start + BATCH]]
            for results in _by_kind(batch, pool, failures, advance):
                own = _verdicts(results)
                verdicts += own
                groups += _together(results, own)
    states = [False, None, True]
    verdicts.sort(key=lambda one: (states.index(one.aligned), not one.doubtful, one.name))
    return replace(_whole(verdicts, groups, len(roster.frames)), failures=failures)


def _cost(roster: Roster, index: int) -> int:
    """Estimate the work of checking one recording, in decoded frames."""
    return min(max(roster.frames[index], OPENING_FRAMES), RECORDING_FRAMES)


def _sample(roster: Roster) -> list[int]:
    """Choose the recordings to check within `ALL_FRAMES`, the same ones every time.

    Those whose delay is unknown take turns with the others.
    """
    order = np.random.default_rng(0).permutation(len(roster.frames)).tolist()
    kinds = ([i for i in order if roster.unmeasured[i] == wanted] for wanted in (True, False))
    mixed = [index for index in chain.from_iterable(zip_longest(*kinds)) if index is not None]
    costs = np.cumsum([_cost(roster, index) for index in mixed])
    return sorted(mixed[: np.searchsorted(costs, ALL_FRAMES, "right")])


def _by_kind(
    batch: list[RecordingToCheck],
    workers: Workers,
    failures: list[PlayshardError],
    advance: Advance,
) -> list[list[_CheckedRecording]]:
    """Check each recording, and group the results by game, channels, rate and label source."""
    results, kinds = [], defaultdict(list)
    for _, outcome in run_jobs(_check, batch, workers):
        if isinstance(outcome, PlayshardError):
            failures.append(outcome)
        else:
            results.append(outcome)
        advance(1)
    for result in sorted(results, key=lambda result: result.footage.name):
        kinds[result.kind].append(result)
    return list(kinds.values())


def _check(footage: RecordingToCheck) -> _CheckedRecording:
    """Check how the picture follows each player's actions in one recording."""
    if not (excerpts := footage.excerpts(RECORDING_FRAMES)):
        return _CheckedRecording(
            footage, [CheckedPlayer(Finding(Following.IDLE), 1, np.zeros(0))], None
        )
    first = excerpts[0]
    times = np.concatenate([one.start + np.arange(len(one)) / one.fps for one in excerpts])
    if footage.repeats_frames:
        findings = [Finding(Following.REPEATING)] * first.actions.shape[1]
    else:
        findings = list(findings_on(excerpts))
    pixels = first.frame_pixels // first.views
    players = [CheckedPlayer(found, first.fps, times, pixels) for found in findings]
    kind = (first.game or "").casefold(), first.channels, first.fps, footage.labels
    return _CheckedRecording(footage, players, kind, shares_screen=first.views < len(players))


def findings_on(excerpts: Sequence[Excerpt]) -> Iterator[Finding]:
    """Yield for each player how the picture of these excerpts follows their actions."""
    first = excerpts[0]
    actions = np.concatenate([one.actions for one in excerpts])

    @lru_cache(1)
    def measured(view: int) -> pa.Table:
        pictures = (islice(one.pictures(view), len(one)) for one in excerpts)
        return measure_frames(enumerate(_planar(chain.from_iterable(pictures))), METERS)

    for player in range(actions.shape[1]):
        seen = measured(min(player, first.views - 1))
        yield check_actions(seen, first.channels, actions[:, player], first.fps)


def _planar(pictures: Iterator[Picture]) -> Iterator[Picture]:
    """Convert RGB pictures to planar YUV, so that stored arrays look like decoded video."""
    converter = lru_cache(1)(lambda size: Converter(size, "yuv444p"))
    return (converter(one.size)(one) if one.layout[0] == "rgb24" else one for one in pictures)


def _verdicts(results: Sequence[_CheckedRecording]) -> list[AlignmentVerdict]:
    """Give each recording of one kind its verdict, after comparing it with the others."""
    # On a shared screen one player may have the camera, so each seat has peers of its own.
    peers = defaultdict[int | None, list[Finding]](list)
    for result in results:
        for seat, one in enumerate(result.players):
            peers[seat if result.shares_screen else None].append(one.found)
    findings = {seat: iter(among_peers(own)) for seat, own in peers.items()}
    verdicts = []
    for result in results:
        players = [
            replace(one, found=next(findings[seat if result.shares_screen else None]))
            for seat, one in enumerate(result.players)
        ]
        verdicts.append(verdict_on(result.footage, players))
    return verdicts


def _together(
    results: Sequence[_CheckedRecording], verdicts: Sequence[AlignmentVerdict]
) -> list[_JoinedCheck]:
    """Join undecided recordings with aligned ones, and check them as one.

    A bot's episodes may each be too short to decide. Return an empty list if there is nothing to
    join.
    """
    pairs = list(zip((result.footage for result in results), verdicts, strict=True))
    untold = [pair for pair in pairs if pair[1].aligned is None and not pair[0].repeats_frames]
    frames, joined, total = 0, [], sum(verdict.frames for _, verdict in untold)
    # From all over, since logs that are wrong alike tend to have neighbouring names.
    chosen = spread(len(untold), len(untold) * 2 * RECORDING_FRAMES // max(total, 1))
    for footage, verdict in [*(untold[i] for i in chosen), *(p for p in pairs if p[1].aligned)]:
        if verdict.frames and frames + verdict.frames <= 2 * RECORDING_FRAMES:
            frames += verdict.frames
            joined.append(footage)
    if not untold or len(joined) < 2 or isinstance(found := attempt(_join, joined), PlayshardError):
        return []
    return [_JoinedCheck(found, total)]


def _join(recordings: Sequence[RecordingToCheck]) -> Finding:
    """Check the first player's actions over the excerpts of all these recordings together."""
    excerpts = (one for footage in recordings for one in footage.excerpts(RECORDING_FRAMES))
    joined = findings_on([replace(one, actions=one.actions[:, :1]) for one in excerpts])
    return among_peers(list(joined))[0]


def _whole(
    verdicts: list[AlignmentVerdict], groups: Sequence[_JoinedCheck], total: int
) -> Alignment:
    """Return the verdict on the whole, with a note if only some of `total` were checked."""
    aligned, title, why = _conclusion(verdicts, groups)
    if len(verdicts) < total:
        why += f" {len(verdicts):,} of {counted(total, 'recording')} were checked."
    return Alignment(aligned, title, why, verdicts, total)


def _conclusion(
    verdicts: list[AlignmentVerdict], groups: Sequence[_JoinedCheck]
) -> tuple[bool | None, str, str]:
    """Combine the recordings' verdicts into (aligned, heading, explanation) for the whole."""
    if not verdicts:
        return None, CANT_TELL, "There are no actions to check."
    if len(verdicts) == 1:
        return verdicts[0].aligned, verdicts[0].verdict, verdicts[0].why
    wrong, right = ([one for one in verdicts if one.aligned is state] for state in (False, True))
    untold = len(verdicts) - len(wrong) - len(right)
    pending = sum(one.verdict == ONCE_BUILT for one in right)
    tally = f"Aligned: {len(right) - pending:,}. "
    if pending:
        tally += f"{ONCE_BUILT}: {pending:,}. "
    tally += f"Not aligned: {len(wrong):,}. Can't tell: {untold:,}."
    if wrong:
        if not right and len({one.verdict for one in wrong}) == 1:
            return False, wrong[0].verdict, tally
        verb = "is" if len(wrong) == 1 else "are"
        return False, f"{len(wrong):,} of {len(verdicts):,} recordings {verb} not aligned", tally
    for found in (group.found for group in groups):
        if found.following is Following.SHIFTED and not right:
            return (
                False,
                heading(found.shift),
                f"{tally} That shows only when they are taken together.",
            )
        if found.following in (Following.SHIFTED, Following.VARYING):
            return (
                None,
                CANT_TELL,
                f"{tally} Taken together, they disagree with each other. {SETTLES}",
            )
    frames, doubtful = sum(one.frames for one in verdicts), [v for v in verdicts if v.doubtful]
    doubted = sum(one.frames for one in doubtful)
    if doubted > DOUBTFUL_SHARE * frames:
        return None, CANT_TELL, f"{tally} Of those, {len(doubtful):,} may be wrong. {SETTLES}"
    joined = sum(group.frames for group in groups if group.found.following is Following.AT_ONCE)
    if doubted > DOUBTFUL_SHARE * joined:  # The right ones that they were joined with hide it.
        joined = 0
    if 2 * (joined + sum(one.frames for one in right)) <= frames:
        return None, CANT_TELL, f"{tally} {SETTLES}"
    title = ONCE_BUILT if pending else ALIGNED
    return True, title, f"{tally} Taken together, they are aligned." if joined else tally
