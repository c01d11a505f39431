"""Ray as a crew. Ray places the jobs, and redoes those whose worker or node died."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from playshard import progress
from playshard.errors import UsageError, import_extra
from playshard.executors.local import REDOS, attempt, core_count, crashed

HOMES = ("HOME", "USERPROFILE")


class RayCrew:
    def __init__(self, ray: Any, size: int, home: dict[str, str]) -> None:
        self._ray, self.size, self._home = ray, size, home
        self._task = ray.remote(num_cpus=1, max_retries=REDOS + 1)(_run)

    def submit(self, work: Callable[[Any], Any], job: Any) -> "Future[Any]":
        future: Future[Any] = self._task.remote(work, job, self._home).future()
        return future

    def result(self, future: "Future[Any]", work: Callable[[Any], Any], job: Any) -> Any:
        errors = self._ray.exceptions
        try:
            return future.result()
        except errors.RayTaskError as error:
            raise error.cause from None
        except (errors.WorkerCrashedError, errors.NodeDiedError, errors.OutOfMemoryError):
            return crashed(job)


def _run(work: Callable[[Any], Any], job: Any, home: dict[str, str]) -> Any:
    os.environ.update(home)
    progress.be_a_worker()
    return attempt(work, job)


@contextmanager
def ray_crew(workers: int | None, address: str | None) -> Iterator[RayCrew]:
    """On the cluster at `address`, or else on a Ray of our own that only this machine can reach."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if not address:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # On any system: loopback only.
    ray = import_extra("ray", "ray")
    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    home = {}
    with tempfile.TemporaryDirectory() as folder:
        if address:
            try:
                ray.init(address, **quiet)
            except (ConnectionError, ValueError, RuntimeError) as error:
                remedy = "Give the address that ray start printed, or auto on one of its nodes."
                raise UsageError(f"--ray-address {address}", str(error), remedy) from None
        else:
            # Even with its reports off, Ray asks the clouds' metadata services where it runs,
            # unless its home folder has this file. Jobs get the real home back.
            (Path(folder) / "ray_bootstrap_config.yaml").write_text("{}")
            home = {name: os.environ[name] for name in HOMES if name in os.environ}
            with patch.dict(os.environ, dict.fromkeys(HOMES, folder)):
                ray.init(
                    "local", num_cpus=workers or core_count(), include_dashboard=False, **quiet
                )
        try:
            # One job more than there are cores tells a cluster that can grow that it should.
            yield RayCrew(ray, workers or int(ray.cluster_resources().get("CPU", 0)) + 1, home)
        finally:
            ray.shutdown()
