"""What a build would destroy that nobody has withdrawn: annotations, and recordings not given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from playshard.errors import UsageError
from playshard.folders import INDEX, LINEAGE
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.progress import counted
from playshard.schemas.lineage import WITHDRAWN, Trace
from playshard.schemas.manifest import TableRow
from playshard.shards.annotations.carry import AnnotatedClips
from playshard.shards.builder.contents import clip_span
from playshard.shards.dataset import DamagedFileError, Dataset


@dataclass(frozen=True)
class Losses:
    """What a build deletes only when it is told to."""

    recordings: int = 0  # that have clips, and are not given to a build anew
    annotations: dict[str, int] = field(default_factory=dict)  # results, by their annotation

    def __bool__(self) -> bool:
        return bool(self.recordings or self.annotations)

    def __str__(self) -> str:
        parts = [f"{counted(n, 'result')} of {name}" for name, n in self.annotations.items()]
        if self.recordings:
            parts.append(f"the clips of {counted(self.recordings, 'recording')} not given again")
        return ", ".join(parts)

    def refuse(self, dataset: Path) -> None:
        """Raise if anything would be lost."""
        if self:
            remedy = "Build into another folder, or add --discard. The dataset is as it was."
            raise UsageError(dataset, f"this build would delete {self}", remedy)


def count_not_given(dataset: Dataset, given: list[Trace], key: Pseudonyms) -> int:
    """Count the recordings with clips in the dataset for which none of the `given` stands."""
    try:
        built = dataset.table(INDEX, ["recording"])["recording"].unique().to_pylist()
        has_lineage = LINEAGE in dataset.manifest.files
        lineage = dataset.table(LINEAGE, ["id", "footage"]).to_pylist() if has_lineage else []
    except DamagedFileError:
        return 0  # A dataset that has lost its tables can only be built anew.
    footage = {row["id"]: row["footage"] for row in lineage}
    known = {name for trace in given for name in (trace.id, *trace.footage, *trace.replaces)}
    return sum(known.isdisjoint([name, *footage.get(name, ())]) for name in map(key.trace, built))


def count_lost_results(
    annotated: AnnotatedClips, gone: pa.Table, traces: Mapping[str, Trace], key: Pseudonyms
) -> dict[str, int]:
    """Count the results of the clips that are `gone`, but for those that were withdrawn.

    An annotation whose table is damaged loses all its results.
    """
    manifest = annotated.dataset.manifest

    def is_withdrawn(row: TableRow) -> bool:
        if not (trace := traces.get(key.trace(row["recording"]))):
            return False
        spans = trace.withdrawn_spans
        return trace.reason in WITHDRAWN or any(
            span.overlaps(clip_span(row, trace, manifest, span.view)) for span in spans
        )

    is_lost = pa.array([not is_withdrawn(row) for row in gone.to_pylist()], pa.bool_())
    damaged = sorted(manifest.annotations.keys() - annotated.results.keys())
    counts = annotated.count(gone.filter(is_lost))
    return counts | {name: manifest.annotations[name].clips for name in damaged}
