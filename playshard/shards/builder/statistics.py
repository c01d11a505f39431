"""Counting each shard's actions, and adding those counts up for each split."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import sqrt
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.arrays import Doubles
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.progress import progress
from playshard.schemas.channels import POINTER, Channel
from playshard.schemas.manifest import Shard, TableRow
from playshard.schemas.statistics import TALLIES, TALLIES_SCHEMA, ChannelStatistics, Statistics
from playshard.shards import members
from playshard.shards.builder.contents import among
from playshard.shards.dataset import Dataset, clip_bytes

logger = logging.getLogger(__name__)

# Values are counted with this many bits: a stick to 1/256, and a mouse exactly up to 256 counts.
BITS = 8


class Tally:
    """Count the values of each channel in one shard's clips."""

    def __init__(self, channels: Sequence[Channel]) -> None:
        self._channels = channels
        self._actions: list[np.ndarray] = []

    def add(self, clip: bytes) -> None:
        content = members.of_clip(clip)
        actions, trust = (members.decode_array(content[name]) for name in members.ACTIONS)
        actions = np.where(trust > 0, actions, np.float32("nan"))
        if POINTER[2] in self._channels:  # While a pointer is not shown, its place means nothing.
            is_shown = actions[..., [self._channels.index(POINTER[2])]] == 1
            actions[~is_shown & [channel.kind.is_place for channel in self._channels]] = np.nan
        self._actions.append(actions)

    def rows(self, shard: str) -> Iterator[TableRow]:
        actions = np.concatenate(self._actions)
        for column, channel in enumerate(self._channels):
            values = actions[..., column][np.isfinite(actions[..., column])].astype(np.float64)
            active = (channel.kind.is_active(clip[..., column]) for clip in self._actions)
            distinct, counts = np.unique(_rounded(values), return_counts=True)
            yield {
                "shard": shard,
                "channel": channel.name,
                "sum": float(values.sum()),
                "squares": float(np.square(values).sum()),
                "pressed": sum(map(np.count_nonzero, active)),
                "values": distinct.astype(np.float32),
                "counts": counts,
            }


def _rounded(values: Doubles) -> Doubles:
    step = np.exp2(np.frexp(values)[1].clip(min=0) - BITS)
    return np.asarray(np.rint(values / step) * step + 0.0)


@dataclass(frozen=True)
class _Counting:
    subject: Path  # the shard
    channels: Sequence[Channel]
    clips: pa.Table


def kept_tallies(
    old: Dataset | None, shards: Sequence[Shard], clips: pa.Table, workers: Workers
) -> pa.Table | None:
    """Return the counts of the shards that stay, or None if one of them is damaged.

    Shards of a release that stored no counts are counted now.
    """
    if not (old and shards):
        return TALLIES_SCHEMA.empty_table()
    if TALLIES in old.manifest.files:
        return old.table(TALLIES).filter(among("shard", [shard.name for shard in shards]))
    jobs = (
        _Counting(old.path / s.name, old.manifest.channels, clips.filter(among("shard", [s.name])))
        for s in shards
    )
    rows = []
    with progress("Counting actions", len(shards), "shards") as advance:
        for _, counted in run_jobs(_count, jobs, workers if len(shards) > 1 else 0):
            if isinstance(counted, PlayshardError):
                logger.warning(f"{counted} Until then, the dataset has no statistics.")
                return None
            rows += counted
            advance(1)
    return pa.Table.from_pylist(rows, TALLIES_SCHEMA)


def _count(job: _Counting) -> list[TableRow]:
    tally = Tally(job.channels)
    for row in job.clips.sort_by("offset").to_pylist():
        tally.add(clip_bytes(job.subject, row))
    return list(tally.rows(job.subject.name))


def statistics_of(
    tallies: pa.Table, shards: Sequence[Shard], channels: Sequence[Channel]
) -> Statistics:
    """Add the shards' counts up for each split. A channel with no known step is left out."""
    splits = {}
    for split in dict.fromkeys(shard.split for shard in shards):
        rows = tallies.filter(among("shard", [s.name for s in shards if s.split == split]))
        found = {c.name: _added(rows.filter(pc.field("channel") == c.name)) for c in channels}
        splits[split] = {name: one for name, one in found.items() if one}
    return Statistics(splits=splits)


def _added(rows: pa.Table) -> ChannelStatistics | None:
    values, counts = (pc.list_flatten(rows[name]).to_numpy() for name in ("values", "counts"))
    if not (steps := int(counts.sum())):
        return None
    mean, squares, pressed = (
        float(rows[name].to_numpy().sum()) / steps for name in ("sum", "squares", "pressed")
    )
    quantiles = np.percentile(values, range(101), weights=counts, method="inverted_cdf")
    return ChannelStatistics(
        steps=steps,
        mean=mean,
        std=sqrt(max(squares - mean**2, 0)),
        pressed=pressed,
        quantiles=tuple(quantiles.tolist()),
    )
