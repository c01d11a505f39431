import logging
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from playshard.errors import PlayshardError
from playshard.executors import run_jobs
from playshard.shards.builder import render as building
from playshard.shards.builder.encode import run_unit
from tests.support import build_unpainted, make_recording


def die_once(job):
    if job.name == "3" and not job.exists():
        job.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return job.name


def crash_on_poison(unit):
    if unit.entry.map == "poison":
        os.abort()
    return run_unit(unit)


def test_a_dead_workers_job_is_done_again(tmp_path):
    jobs = [Path(tmp_path / str(number)) for number in range(8)]
    assert dict(run_jobs(die_once, jobs, 2)) == {job: job.name for job in jobs}
    assert jobs[3].exists()


def test_a_workers_messages_and_bugs_reach_the_caller(caplog):
    def work(job):
        logging.getLogger("playshard.test").warning(f"job {job}")
        print("noise")
        return 1 / job

    assert dict(run_jobs(work, [1, 2], 1)) == {1: 1, 2: 0.5}
    assert caplog.messages == ["job 1", "job 2"]
    with pytest.raises(ZeroDivisionError):
        list(run_jobs(work, [1, 0], 2))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_recording_that_crashes_its_worker_is_set_aside(tmp_path, monkeypatch, workers):
    monkeypatch.setattr(building, "run_unit", crash_on_poison)
    made = [make_recording(tmp_path / "r", name, 40, map=name) for name in ("a", "poison", "b")]
    built = build_unpainted(tmp_path / "r", tmp_path / "set", workers=workers)
    (failure,) = built.failures
    assert isinstance(failure, PlayshardError)
    assert (failure.subject, built.kept, built.left_out) == (str(made[1].path), 80, {"failed": 40})


def test_more_workers_than_a_windows_process_pool_allows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(ValueError, match="61"):
        ProcessPoolExecutor(64)
    assert dict(run_jobs(abs, iter([-1]), 64)) == {-1: 1}
