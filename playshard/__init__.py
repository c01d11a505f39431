"""Turn gameplay into training data for world models."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playshard.shards.loader import load

__all__ = ["load"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts without NumPy and PyAV.
    if name == "load":
        from playshard.shards.loader import load

        return load
    raise AttributeError(f"module 'playshard' has no attribute {name!r}")
