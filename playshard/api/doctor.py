"""Trying this machine."""

from playshard.api.arguments import command
from playshard.capture.doctor.checks import CHECKS
from playshard.capture.doctor.run import DoctorResult, run_checks


@command
def doctor() -> DoctorResult:
    """Try whether this machine can record. Printed, the result is safe to put in a bug report."""
    return run_checks(CHECKS)
