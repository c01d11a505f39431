"""Trying this machine."""

from typing import Annotated

from pydantic import Field

from playshard.api.arguments import command
from playshard.capture.doctor.checks import all_checks
from playshard.capture.doctor.run import DoctorResult, run_checks
from playshard.capture.record.obs.client import DEFAULT_PORT


@command
def doctor(*, obs_port: Annotated[int, Field(ge=1, le=65535)] | None = None) -> DoctorResult:
    """Try whether this machine can record. Printed, the result is safe to put in a bug report."""
    return run_checks(all_checks(obs_port or DEFAULT_PORT))
