"""Taking a player out of a dataset for good."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from playshard.curate.privacy.pseudonyms import Pseudonyms
from playshard.curate.reasons import Reason
from playshard.errors import PlayshardError, UsageError
from playshard.folders import SOURCES
from playshard.results import Result
from playshard.shards.build.commit import Contents, commit
from playshard.shards.build.plan import Plan
from playshard.shards.build.workspace import workspace
from playshard.shards.dataset import Dataset


@dataclass(frozen=True, kw_only=True)
class ForgetResult(Result):
    removed: int  # clips


def forget(player: str, path: Path) -> ForgetResult:
    """Remove every clip with this player, given by name or pseudonym."""
    if not player.strip():
        raise UsageError("PLAYER", "the name is empty", "Give a name or a pseudonym.")
    pseudonyms = Pseudonyms.of_user()
    Dataset.open(path)  # A folder that is no dataset is refused before anything is made in it.
    with workspace(path) as space:
        dataset = Dataset.open(path)
        manifest, sources = dataset.manifest, dataset.table(SOURCES).to_pylist()
        manifest.check_key(pseudonyms.key_id, path)
        known = {pseudonyms.tombstone(name) for row in sources for name in row["players"]}
        known |= set(manifest.forgotten)
        pseudonym = player if pseudonyms.tombstone(player) in known else pseudonyms.player(player)
        theirs = [row for row in sources if pseudonym in row["players"]]

        # The recordings that were left out whole have no row, and keep their counts.
        rejected = Counter(manifest.left_out)
        for row in sources:
            rejected.subtract(dict(row["left_out"]))
        rejected[Reason.FORGOTTEN.value] += sum(row["frames"] for row in theirs)
        forgotten = tuple(sorted({*manifest.forgotten, pseudonyms.tombstone(pseudonym)}))
        plan = Plan(manifest.recipe, manifest.shape, pseudonyms, forgotten)
        contents = Contents.of(dataset, without={row["recording"] for row in theirs})
        remaining = commit(space, plan, contents, +rejected, workers=0).totals.clips
    failures = []
    if pseudonyms.tombstone(pseudonym) not in known:
        remedy = "Check the spelling. Later builds of this dataset will leave this name out."
        failures.append(PlayshardError(path, f"no clip has the player {player}", remedy))
    if any(Reason.COPY in dict(row["left_out"]) for row in theirs):
        cause = "their clips are gone, but a copy of that footage may remain under another name"
        remedy = "Tag the copy with this player too, and build again."
        failures.append(PlayshardError(path, cause, remedy))
    return ForgetResult(made=[path], failures=failures, removed=manifest.totals.clips - remaining)
