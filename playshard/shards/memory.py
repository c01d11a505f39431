"""What a dataset remembers of its recordings, beside their clips."""

import logging
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from playshard.curate.fingerprints import cipher_of
from playshard.curate.settle import Withdrawn, settle
from playshard.curate.traces import Prints
from playshard.errors import PlayshardError
from playshard.executors import Workers
from playshard.folders import FINGERPRINTS, INDEX, LINEAGE, SOURCES
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.schemas.lineage import Trace, fingerprints_in, traces_in
from playshard.schemas.reasons import Reason
from playshard.schemas.recipe import Recipe
from playshard.shards.dataset import Dataset

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Memory:
    """The traces, fingerprints and withdrawals of all recordings that a dataset was given."""

    traces: dict[str, Trace] = field(default_factory=dict)  # by id
    prints: Prints = field(default_factory=dict)
    withdrawn: Withdrawn = field(default_factory=Withdrawn)

    @classmethod
    def of(cls, dataset: Dataset, key: Pseudonyms) -> "Memory":
        manifest = dataset.manifest
        withdrawn = Withdrawn(manifest.forgotten, manifest.excluded)
        if LINEAGE not in manifest.files:
            return cls({trace.id: trace for trace in _of_format_1(dataset, key)}, {}, withdrawn)
        traces = {trace.id: trace for trace in traces_in(dataset.table(LINEAGE))}
        return cls(traces, fingerprints_in(dataset.table(FINGERPRINTS), cipher_of(key)), withdrawn)

    @classmethod
    def of_withdrawn(cls, dataset: Dataset, key: Pseudonyms) -> "Memory":
        """Recall only what must stay out when the dataset is built anew."""
        withdrawn = Withdrawn(dataset.manifest.forgotten, dataset.manifest.excluded)
        if withdrawn == Withdrawn():
            return cls()
        try:
            whole = cls.of(dataset, key)
        except PlayshardError as error:
            logger.warning(
                f"{error.subject}: {error.cause}, so copies of what was forgotten are not known."
            )
            return cls(withdrawn=withdrawn)
        return whole.without(whole.traces.keys())

    def without(self, ids: Collection[str]) -> "Memory":
        """Drop these traces, but for those by which copies of withdrawn footage are known."""
        excluded, traces = {one.trace for one in self.withdrawn.excluded}, {}
        for name, trace in self.traces.items():
            if name not in ids or trace.forgotten:
                traces[name] = trace
            elif name in excluded:
                why = Reason.EXCLUDED.value
                traces[name] = replace(trace, unwanted=why, reason=why)
        prints = {view: one for view, one in self.prints.items() if view[0] in traces}
        return Memory(traces, prints, self.withdrawn)

    def settled(self, recipe: Recipe, key: Pseudonyms, workers: Workers) -> "Memory":
        traces = settle(
            list(self.traces.values()), self.prints, recipe, self.withdrawn, key, workers
        )
        return Memory({trace.id: trace for trace in traces}, self.prints, self.withdrawn)

    def rejected_frames(self) -> Counter[str]:
        """Count the frames of the recordings that are left out whole, by reason."""
        frames: Counter[str] = Counter()
        for trace in self.traces.values():
            if trace.reason and trace.unwanted != Reason.EXCLUDED:
                frames[trace.reason] += trace.frames
        return frames


def _of_format_1(dataset: Dataset, key: Pseudonyms) -> list[Trace]:
    """Make traces for a format 1 dataset, which knows players and splits but no footage."""
    clips = dataset.table(INDEX, ["recording", "split", "map", "frames"])
    groups = clips.group_by(["recording", "split", "map"]).aggregate([("frames", "sum")])
    built = {row["recording"]: row for row in groups.to_pylist()}
    traces = []
    for source in dataset.table(SOURCES, ["recording", "players", "frames"]).to_pylist():
        row = built.get(source["recording"], {})
        traces.append(
            Trace(
                id=key.trace(source["recording"]),
                recording=source["recording"],
                players=tuple(source["players"]),
                map=key.draw((row.get("map") or "").casefold()),
                frames=source["frames"],
                seconds=row.get("frames_sum", 0) / dataset.manifest.fps_of(row),
                split=row.get("split"),
            )
        )
    return traces
