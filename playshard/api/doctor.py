"""`playshard.doctor`. It has a module of its own, so that it imports only what it checks."""

from typing import Annotated

from pydantic import Field

from playshard.api.arguments import command
from playshard.capture.doctor.checks import all_checks
from playshard.capture.doctor.run import DoctorResult, run_checks
from playshard.capture.record.obs.client import DEFAULT_PORT


@command
def doctor(*, obs_port: Annotated[int, Field(ge=1, le=65535)] | None = None) -> DoctorResult:
    """Check whether this machine can record. Printed, the result is safe for a bug report."""
    return run_checks(all_checks(obs_port or DEFAULT_PORT))
