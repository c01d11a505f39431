"""Recording for a bucket. Only a disk keeps each second safe, so the upload follows at the end."""

import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from platformdirs import user_data_path

from playshard.errors import PlayshardError
from playshard.locations import is_remote
from playshard.recordings.drafts import prepare_root, publish

logger = logging.getLogger(__name__)

Outcome = Path | PlayshardError


def by_way_of_disk(record: Callable[[Path], Iterable[Outcome]], root: Path) -> Iterator[Outcome]:
    if not is_remote(root):
        yield from record(root)
        return
    prepare_root(root)
    staging = user_data_path("playshard", appauthor=False) / "recordings"
    logger.info(f"Until it is uploaded, the recording is in {staging}")
    for outcome in list(record(staging)):
        if isinstance(outcome, PlayshardError):
            yield outcome
        else:
            publish(outcome, root / outcome.name)
            yield root / outcome.name
