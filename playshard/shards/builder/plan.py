"""Planning what has to be done to a dataset so that it follows from its recordings.

Only traces, entries and the dataset's own tables are compared. No recording is read.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from playshard.curate.filters import FILTERS
from playshard.curate.filters.interface import Filter
from playshard.privacy import paint
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.recordings.entry import Entry
from playshard.schemas.lineage import Trace
from playshard.schemas.manifest import Shape
from playshard.schemas.profile import Profile
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import recording_id
from playshard.schemas.span import Span
from playshard.schemas.time import MILLISECOND, SECOND
from playshard.shards.profiles import game_key, profile_of

# Counts up whenever another version would label or cut differently, so that clips are redone.
METHOD = 7


@dataclass(frozen=True)
class Plan:
    """All that decides a clip's bytes, apart from its recording."""

    recipe: Recipe
    shape: Shape
    pseudonyms: Pseudonyms
    custom_filters: Sequence[Filter] = ()
    # Of the user's filters, taken once: they may change themselves as they judge.
    custom_digest: str = ""
    profiles: tuple[Profile, ...] = ()

    @property
    def scores(self) -> list[str]:
        return [one.score_name for one in (*FILTERS, *self.custom_filters) if one.score_name]

    @cached_property
    def _settings(self) -> str:
        # Without defaults, so that a field added in a later release changes no fingerprint.
        return "".join(p.model_dump_json(exclude_defaults=True) for p in (self.recipe, self.shape))

    def profile(self, game: str | None) -> Profile | None:
        return profile_of(game, self.profiles)

    @cached_property
    def _profile_digests(self) -> dict[str, str]:
        used = filter(None, (self.profile(one.game) for one in self.profiles))
        return {
            game_key(one.game): recording_id(one.model_dump_json(exclude={"game"}))[:16]
            for one in used
        }

    def profile_digest(self, game: str | None) -> str | None:
        return self._profile_digests.get(game_key(game))

    def method(self, people: bool) -> str:
        filters = f"{len(FILTERS)} filters"
        return f"cut {METHOD}, {filters}" + (f", paint {paint.METHOD}" if people else "")

    def fingerprint(self, entry: Entry) -> str:
        """Return a digest that changes whenever the recording's clips would, under one profile."""
        method = self.method(entry.form.may_show_people)
        inputs = self._settings + self.custom_digest + method + entry.digest
        return self.pseudonyms.digest("fingerprint", inputs)


class Action(StrEnum):
    ADD = "add"
    REDO = "redo"
    REMOVE = "remove"
    TRIM = "trim"  # remove those of its clips that may no longer stay
    MOVE = "move"  # to another split
    LACK = "out of date"  # it would be added or redone, but was not given


@dataclass(frozen=True, slots=True)
class Change:
    """One thing to do to one recording's clips, and why."""

    action: Action
    recording: str  # its pseudonym
    why: str
    trace: Trace | None = None
    entry: Entry | None = None

    @property
    def needs_encoding(self) -> bool:
        return self.action in (Action.ADD, Action.REDO)

    def __str__(self) -> str:
        place = f" ({self.entry.path})" if self.entry else ""
        return f"{self.action}: {self.recording}{place}: {self.why}"


@dataclass(frozen=True, slots=True)
class Built:
    """What a dataset holds of one recording, and what that was made from."""

    fingerprint: str
    method: str | None
    profile: str | None
    drops: str | None
    excluded: Collection[str]
    people: bool
    split: str | None  # None where it has no clips
    game: str | None  # likewise
    damaged: bool


def plan_changes(
    plan: Plan, traces: Sequence[Trace], entries: Mapping[str, Entry], built: Mapping[str, Built]
) -> list[Change]:
    """Compare the settled traces with what is built, and return the changes that are needed.

    `entries` are the recordings at hand. They and `built` go by pseudonym.
    """
    by_id = {trace.id: trace for trace in traces}
    changes = []
    for name in built:
        trace = by_id.get(plan.pseudonyms.trace(name))
        if not trace or trace.reason:
            why = trace.reason if trace and trace.reason else "it has been replaced"
            changes.append(Change(Action.REMOVE, name, why, trace, entries.get(name)))
    labels = {trace.id: trace.labels[0] for trace in traces if trace.recording in entries}
    for trace in traces:
        if trace.recording and not trace.reason:
            name, parts = trace.recording, zip(trace.parts, trace.labels, strict=False)
            behind = any(labels.get(part, digest) != digest for part, digest in parts)
            for action, why in _actions(plan, trace, entries.get(name), built.get(name), behind):
                changes.append(Change(action, name, why, trace, entries.get(name)))
    return sorted(changes, key=lambda change: change.recording)


def _actions(
    plan: Plan, trace: Trace, entry: Entry | None, built: Built | None, behind: bool
) -> Iterator[tuple[Action, str]]:
    excluded = {span.clip for span in trace.excluded}
    why = _outdated(plan, trace, entry, built, excluded) if built else "it is new"
    if entry and why:
        yield Action.REDO if built else Action.ADD, why
        return
    if not built:
        if not _is_all_dropped(trace):
            yield Action.LACK, "it is no longer left out"
        return
    if built.split and (
        excluded - set(built.excluded) or (trace.drops and built.drops != drops_digest(trace.drops))
    ):
        yield Action.TRIM, "some of its footage has to go"
    if built.split and built.split != trace.split:
        yield Action.MOVE, f"its match belongs to {trace.split}"
    if (why or (behind and not entry)) and not _is_all_dropped(trace):
        yield Action.LACK, why or "one of its parts has changed"


def _outdated(
    plan: Plan, trace: Trace, entry: Entry | None, built: Built, excluded: set[str]
) -> str | None:
    """Return why a recording's clips have to be made again, or None if they are current."""
    if built.damaged:
        return "a shard with its clips is missing or cut short"
    if built.method != plan.method(built.people):
        return "an earlier version of playshard built it"
    if entry and built.fingerprint != plan.fingerprint(entry):
        return "it has changed"
    if (entry or built.split) and built.profile != plan.profile_digest((entry or built).game):
        return "its profile has changed"
    if built.drops != drops_digest(trace.drops):
        return "what it shares with other recordings has changed"
    return "an exclusion was undone" if set(built.excluded) - excluded else None


def _is_all_dropped(trace: Trace) -> bool:
    """Tell whether one drop reaches from the recording's start to its end."""
    slack, length = 100 * MILLISECOND, trace.seconds * SECOND
    return any(
        drop.start <= trace.starts[drop.view] + slack
        and drop.stop >= trace.starts[drop.view] + length - slack
        for drop in trace.drops
    )


def drops_digest(drops: Sequence[Span]) -> str:
    """Return the digest by which a dataset knows the drops that a recording was cut around."""
    # Datasets store it, so this wording cannot change.
    texts = [
        "Drop(reason={!r}, view={}, first={}, last={})".format(
            one.reason, one.view, *one.milliseconds
        )
        for one in drops
    ]
    return recording_id(*texts)[:16] if drops else ""
