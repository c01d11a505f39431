"""Turning a user's path or URL into a path object, on a disk or anywhere that fsspec can open.

A URL becomes a `UPath`, which has a `Path`'s methods and is typed as one throughout. Ask it
`exists`, not `is_file`: that one answers no when the server cannot be reached.
"""

import os
from os import PathLike
from pathlib import Path
from typing import Any, cast

from playshard.errors import UsageError, import_extra

# The library that each kind of URL needs, and the extra that installs it.
EXTRAS = {
    "s3": ("s3fs", "s3"),
    "http": ("aiohttp", "http"),
    "https": ("aiohttp", "http"),
    "gs": ("gcsfs", "gcs"),
    "gcs": ("gcsfs", "gcs"),
    "hf": ("huggingface_hub", "hub"),
}

# With the S3 client's own backoff, this many tries outlast about a minute without the server.
S3_OPTIONS = {"config_kwargs": {"retries": {"mode": "standard", "max_attempts": 14}}}


def locate(location: str | PathLike[str]) -> Path:
    """Return a `Path` for a local location, or a `UPath` for a URL."""
    if hasattr(location, "storage_options"):
        return cast(Path, location)  # A UPath keeps the settings that its maker gave it.
    protocol, is_url, _ = str(location).partition("://")
    if not is_url:
        return Path(location)
    from upath import UPath

    if protocol in EXTRAS:
        import_extra(*EXTRAS[protocol])
    # Other workers write to the same place, so a remembered listing would be out of date.
    options: dict[str, Any] = {
        "use_listings_cache": False,
        **(S3_OPTIONS | _s3_endpoint() if protocol == "s3" else {}),
    }
    try:
        path = cast(Path, UPath(str(location), **options))
        file_system(path)
    except (ValueError, ImportError) as error:
        remedy = "Give a folder, or a URL that fsspec can open."
        raise UsageError(location, str(error), remedy) from None
    return Path(path.path) if protocol == "file" else path  # type: ignore[attr-defined]


def _s3_endpoint() -> dict[str, Any]:
    """Return the S3 endpoint from the environment as an fsspec option, if one is set.

    As an option it travels with the path, to a cluster's workers with another environment.
    """
    names = ("FSSPEC_S3_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
    url = next(filter(None, map(os.environ.get, names)), None)
    return {"endpoint_url": url} if url else {}


def is_remote(path: object) -> bool:
    return not isinstance(path, Path)


def file_system(path: Any) -> Any:
    """Return this process's fsspec file system for a remote path."""
    import fsspec

    # Not `path.fs`, which a forked worker cannot use. fsspec keeps one of these per process.
    return fsspec.filesystem(path.protocol, **path.storage_options)
