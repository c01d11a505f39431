"""The stored statistics of a dataset's actions, for a trainer who scales them or chooses bins."""

from typing import ClassVar

import pyarrow as pa

from playshard.schemas.stored import Model, Stored

STATISTICS = "statistics.json"
TALLIES = "tallies.parquet"

# A row for each shard and channel. Shards never change, so no command reads one again for this.
TALLIES_SCHEMA = pa.schema(
    {
        "shard": pa.string(),
        "channel": pa.string(),
        "sum": pa.float64(),
        "squares": pa.float64(),
        "pressed": pa.int64(),
        "values": pa.list_(pa.float32()),  # rounded, and rising
        "counts": pa.list_(pa.int64()),  # of each of those
    }
)


class ChannelStatistics(Model):
    """One channel's distribution, over all players' steps whose confidence is above 0."""

    steps: int
    mean: float
    std: float
    pressed: float  # the share of steps in which the control is not at rest, or a place changes
    quantiles: tuple[float, ...]  # at 0%, 1%, ... 100%


class Statistics(Stored):
    """The contents of `statistics.json`: each channel's distribution in each split."""

    NOUN: ClassVar[str] = "dataset's statistics"

    splits: dict[str, dict[str, ChannelStatistics]]  # by split, then by channel
