"""Sharing out the encoding of new clips among workers, and collecting what they make."""

from base64 import b64decode
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain

from playshard.analysis.table import PART_LENGTH, MeasuringJob, run_measuring_jobs
from playshard.errors import PlayshardError
from playshard.executors import run_jobs
from playshard.files import names_in
from playshard.progress import progress
from playshard.schemas.time import SECOND
from playshard.shards.builder.analyse import BuildWorkers
from playshard.shards.builder.contents import Contents, EarlierClips
from playshard.shards.builder.encode import UnitResult, count_unit, run_unit
from playshard.shards.builder.plan import Change, Plan
from playshard.shards.builder.units import Unit, cut_ahead, units_of
from playshard.shards.builder.workspace import Workspace

Outcomes = Iterator[tuple[Unit, UnitResult | PlayshardError]]


def render(
    changes: Sequence[Change],
    encoded: Collection[str],
    contents: Contents,
    earlier: EarlierClips,
    plan: Plan,
    space: Workspace,
    workers: BuildWorkers,
) -> dict[str, PlayshardError]:
    """Encode the recordings that are new or have changed, and add their clips to `contents`.

    The clips of one whose pseudonym is not among the `encoded` are only counted, for a dry run.
    Returns the recordings that failed, by pseudonym. They are left with no clips.
    """

    def units(is_encoded: bool = True) -> Iterator[Unit]:
        chosen = (change for change in changes if (change.recording in encoded) == is_encoded)
        return units_of(chosen, plan, space.work, earlier)

    outcomes = chain(
        run_jobs(count_unit, (unit for unit in units(False) if not unit.part), workers.main),
        _encoded(units, names_in(space.work), workers),
    )
    failed, examples = dict[str, PlayshardError](), dict[str, tuple[str, str]]()
    total = sum(change.entry.frames for change in changes if change.needs_encoding and change.entry)
    with progress("Encoding" if encoded else "Counting", total) as advance:
        for unit, done in outcomes:
            name = plan.pseudonyms.recording(unit.entry.id)
            advance(unit.entry.frames / (unit.parts if name in encoded else 1))
            if isinstance(done, PlayshardError):
                failed.setdefault(name, done)
                continue
            clips = [unit.earlier.get(row.get("inputs", ""), {}) | row for row in done.clips]
            contents.add(clips, f"{unit.piece.parent.name}/{unit.piece.name}")
            contents.sources[name] = done.source | {"examples": {}}
            # The first recording by name gives a reason's example, whichever finishes first.
            for reason, picture in done.examples.items():
                examples[reason] = min(examples.get(reason, (name, picture)), (name, picture))
    contents.remove_recordings(failed)
    shown = {reason for row in contents.sources.values() for reason in dict(row["examples"])}
    for reason, (name, picture) in sorted(examples.items()):
        if reason not in shown and name not in failed:
            contents.sources[name]["examples"][reason] = b64decode(picture)
    return failed


def _encoded(
    units: Callable[[], Iterator[Unit]], left_over: Collection[str], workers: BuildWorkers
) -> Outcomes:
    """Yield each unit's result. `left_over` names the files that an interrupted build has left."""
    finished = set()
    for unit in units() if any(name.endswith(".clips") for name in left_over) else ():
        if unit.piece.name in left_over and (done := UnitResult.find(unit)):
            finished.add(unit.piece.name)
            yield unit, done

    def unfinished() -> Iterator[Unit]:
        return (unit for unit in units() if unit.piece.name not in finished)

    failed, searches = set(), list[MeasuringJob]()
    for unit, outcome in run_jobs(cut_ahead, _one_of_each_long(unfinished()), workers.main):
        if isinstance(outcome, PlayshardError):
            failed.add(unit.stem)
            yield unit, outcome
        else:
            searches += outcome
    run_measuring_jobs(searches, workers.pool, "Searching for names")
    to_do = (unit for unit in unfinished() if unit.stem not in failed)
    yield from run_jobs(run_unit, to_do, workers.main)


def _one_of_each_long(units: Iterator[Unit]) -> Iterator[Unit]:
    """Yield one unit of each recording whose encoding or search for names takes several jobs."""
    last = None
    for unit in units:
        entry = unit.entry
        is_searched = entry.form.may_show_people and unit.plan.recipe.redact != "off"
        has_parts = entry.frames / min(entry.form.captured_rates) > PART_LENGTH / SECOND
        if unit.stem != last and (unit.parts > 1 or (is_searched and has_parts)):
            yield unit
        last = unit.stem
