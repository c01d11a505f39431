"""Download bytes from a URL, with retries and with the pauses that the server asks for."""

import logging
import re
import time
import warnings
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from playshard.errors import CHECK_ACCESS, PlayshardError
from playshard.locations import file_system

logger = logging.getLogger(__name__)

# A training run makes millions of requests, so some will fail. These seconds outlast a hiccup,
# and still report a wrong address soon.
RETRY_PAUSES = (0.2, 1.0, 4.0)
# The Hub counts requests in windows of five minutes, and other readers may use up the next one.
LONGEST_WAIT = 1800
# For a server that says "too many requests" and not for how long: pauses double up to this.
LONGEST_GUESS = 60


def download(file: Any, start: int, size: int | None) -> bytes:
    """Download up to `size` bytes of a `UPath` from `start` on, or the whole file if None."""
    pauses = [] if file.protocol == "s3" else list(RETRY_PAUSES)  # The S3 client has its own.
    waited = 0.0
    while True:
        try:
            data = _request(file, start, size)
            break
        except FileNotFoundError:
            raise
        except Exception as error:  # Each of fsspec's back ends has errors of its own.
            status, headers = _answer(error)
            if status == 416:  # The range begins past the file's end.
                return b""
            if status == 404:
                raise FileNotFoundError(file) from None
            if (wait := _wait(status, headers, waited)) and waited + wait <= LONGEST_WAIT:
                logger.info(f"{file}: the server is busy. Trying again in {wait:.0f} s.")
                time.sleep(wait)
                waited += wait
            elif wait or not pauses or isinstance(error, PermissionError) or status in (401, 403):
                cause = f"it cannot be read ({str(error) or type(error).__name__})"
                remedy = "Try again later, with fewer readers or a cache." if wait else CHECK_ACCESS
                raise PlayshardError(file, cause, remedy) from None
            else:
                time.sleep(pauses.pop(0))
    if size is not None and len(data) > size:
        slow = "the server ignores Range requests, so each clip downloads its whole shard"
        warnings.warn(f"{file.parent}: {slow}", stacklevel=1)
        return data[start : start + size]
    return data


def _request(file: Any, start: int, size: int | None) -> bytes:
    """Make one request for a file or a range of it, without retrying."""
    system = file_system(file)
    if file.protocol == "hf" and hasattr(place := system.resolve_path(file.path), "repo_id"):
        return _from_hub(system, place, start, size)
    part = {} if size is None else {"start": start, "end": start + size}
    return bytes(system.cat_file(file.path, **part))


def _from_hub(system: Any, place: Any, start: int, size: int | None) -> bytes:
    """Download a file or a range of it from the Hugging Face Hub in one request.

    The Hub's file system would list the folder, and read megabytes ahead.
    """
    from huggingface_hub import constants, get_session, hf_hub_url
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    url = hf_hub_url(
        place.repo_id,
        place.path_in_repo,
        repo_type=place.repo_type,
        revision=place.revision,
        endpoint=system.endpoint,
    )
    headers = build_hf_headers(token=system.token)
    if size is not None:
        headers["Range"] = f"bytes={start}-{start + size - 1}"
    answer = get_session().get(url, headers=headers, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT)
    return bytes(answer.raise_for_status().content)


def _answer(error: Exception) -> tuple[int | None, Mapping[str, str]]:
    """Return the HTTP status and headers that an error of httpx, aiohttp or gcsfs holds."""
    response = getattr(error, "response", None)
    if response is not None and hasattr(response, "status_code"):
        return response.status_code, response.headers
    status = getattr(error, "status", None) or getattr(error, "code", None)
    return status, getattr(error, "headers", None) or {}


def _wait(status: int | None, headers: Mapping[str, str], waited: float) -> float:
    """Return the seconds that the server asks us to wait before trying again, or 0."""
    after = headers.get("Retry-After", "").strip()
    if after.isdecimal():
        return max(int(after), 1)
    with suppress(ValueError):
        return max(parsedate_to_datetime(after).timestamp() - time.time(), 1)
    if status != 429:
        return 0
    # The Hub's form, as in: "resolvers";r=0;t=55
    if reset := re.search(r"\br=0\s*;\s*t=(\d+)", headers.get("RateLimit", "")):
        return int(reset[1]) + 1
    return min(waited + 1, LONGEST_GUESS)
