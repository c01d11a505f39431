"""An executor that runs jobs on Ray, which places them and reruns those whose worker died."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playshard.environment import variable
from playshard.errors import UsageError, import_extra
from playshard.executors import core_count
from playshard.executors.interface import TRIES, crashed, pack_job, relay, run_packed_job

HOMES = ("HOME", "USERPROFILE")


class RayExecutor:
    """An executor that runs each job as a Ray task on one core."""

    def __init__(self, ray: Any, size: int, home: dict[str, str]) -> None:
        self._errors, self.size, self._home = ray.exceptions, size, home
        self._task = ray.remote(num_cpus=1, max_retries=TRIES)(_run)

    def submit(self, work: Callable[[Any], Any], job: Any) -> "Future[Any]":
        future: Future[Any] = Future()
        remote = self._task.remote(pack_job(work, job), self._home).future()
        remote.add_done_callback(lambda done: self._settle(future, done, job))
        return future

    def _settle(self, future: "Future[Any]", remote: "Future[Any]", job: object) -> None:
        """Pass a finished Ray task's result or error on to `future`, and relay its log records."""
        errors = self._errors
        try:
            outcome, records = remote.result()
        except errors.RayTaskError as error:
            future.set_exception(error.cause)
        except (errors.WorkerCrashedError, errors.NodeDiedError, errors.OutOfMemoryError):
            future.set_result(crashed(job))
        except Exception as error:
            future.set_exception(error)
        else:
            for record in records:
                relay(record)
            future.set_result(outcome)


def _run(packed: bytes, home: dict[str, str]) -> tuple[Any, list[logging.LogRecord]]:
    """Run a packed job in a Ray worker, and return its result with its log records.

    `home` has the environment variables that name the real home folder. They stay set.
    """
    os.environ.update(home)
    records: list[logging.LogRecord] = []
    return run_packed_job(packed, records.append), records


@contextmanager
def ray_executor(workers: int | None, address: str | None) -> Iterator[RayExecutor]:
    """Yield an executor on the Ray cluster at `address`, and disconnect afterwards.

    Without an address, start a private Ray that only this machine can reach.
    """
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
            with variable("HOME", folder), variable("USERPROFILE", folder):
                ray.init(
                    "local", num_cpus=workers or core_count(), include_dashboard=False, **quiet
                )
        try:
            # One job more than there are cores tells a cluster that can grow that it should.
            yield RayExecutor(ray, workers or int(ray.cluster_resources().get("CPU", 0)) + 1, home)
        finally:
            ray.shutdown()
