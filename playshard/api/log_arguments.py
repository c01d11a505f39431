"""Turn the arguments that say how to read an action log into `LogOptions`."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

from playshard.api.arguments import Names, names
from playshard.logs.options import LogOptions, parse_renames, parse_scales

Renames: TypeAlias = Mapping[str, str] | Names
Scales: TypeAlias = Mapping[str, tuple[float, float]] | Names
TimeUnit: TypeAlias = Literal["s", "ms", "us", "ns"] | None


def log_options(
    channels: Names, rename: Renames, scale: Scales, offset: float | None, time_unit: TimeUnit
) -> LogOptions:
    """Parse the options for reading a log. Renames and scales are mappings or CLI texts."""
    if isinstance(rename, Mapping):
        renames = parse_renames(f"{old}={new}" for old, new in rename.items())
    else:
        renames = parse_renames(names(rename))
    if isinstance(scale, Mapping):
        scales = parse_scales(f"{name}={low}:{high}" for name, (low, high) in scale.items())
    else:
        scales = parse_scales(names(scale))
    return LogOptions(
        names(channels), rename=renames, scale=scales, offset=offset, time_unit=time_unit
    )
