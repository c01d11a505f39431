"""What a build keeps of an existing dataset, and what it has to add."""

from collections.abc import Collection
from dataclasses import dataclass

from playshard.curate.selection import Selection
from playshard.errors import UsageError
from playshard.folders import SOURCES
from playshard.recordings.entry import Entry
from playshard.schemas.manifest import Shape
from playshard.shards.build.commit import Contents
from playshard.shards.build.plan import Plan
from playshard.shards.dataset import Dataset


@dataclass(frozen=True)
class Growth:
    contents: Contents
    built: list[Entry]  # in the dataset as they are now
    fresh: list[Entry]  # new, or changed since
    changed: Collection[str] = ()  # the ids of those among them that have lost their old clips


def compare(old: Dataset, plan: Plan, selection: Selection) -> Growth:
    """Clips of recordings that are not given stay; those of changed or rejected ones go."""
    for before, now in ((old.manifest.recipe, plan.recipe), (old.manifest.shape, plan.shape)):
        if changed := [name for name, value in now if getattr(before, name) != value]:
            remedy = "Build into another folder, or pass --replace to build this one anew."
            raise UsageError(old.path, f"it was built with other {', '.join(changed)}", remedy)

    sources = old.table(SOURCES).select(["recording", "fingerprint"]).to_pydict()
    fingerprints = dict(zip(*sources.values(), strict=True))
    name = plan.pseudonyms.recording
    built, fresh = list[Entry](), list[Entry]()
    for entry in selection.chosen:
        same = fingerprints.get(name(entry.id)) == plan.fingerprint(entry)
        (built if same else fresh).append(entry)
    outdated = {entry.id for entry in fresh} | {entry.id for entry, _ in selection.rejected}
    outdated |= {part for entry in selection.chosen for part in entry.joined}
    gone = set(map(name, outdated - {entry.id for entry in built}))
    redone = {entry.id for entry in fresh if name(entry.id) in fingerprints}
    return Growth(Contents.of(old, gone, plan.scores), built, fresh, redone)


def grown_shape(old: Shape, new: Shape) -> Shape:
    """A dataset keeps its order of columns, and state values that its new recordings lack."""
    fits = set(new.channels) == set(old.channels) and set(new.state) <= set(old.state)
    return new.replace(channels=old.channels, state=old.state) if fits else new
