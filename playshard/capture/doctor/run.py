"""Run the checks of `playshard doctor`, so that one that raises, crashes or hangs stops no other.

Named check functions go in, and a printable `DoctorResult` comes out.
"""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from playshard.errors import PlayshardError
from playshard.executors import open_executor
from playshard.results import Result

# A check takes a second or two, after its process has started on a machine that may be busy.
PATIENCE_SECONDS = 30

REPORT_IT = "Update playshard and the drivers. If it stays, report a bug with this output."


class CheckStatus(StrEnum):
    """How well one check went."""

    OK = "ok"
    WARNING = "warning"  # recording works, but not as well as it could
    FAILED = "FAILED"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class CheckResult:
    """What one check found, and what to do about it.

    It never quotes a name, a path, a title or a library's message, so it is safe to publish.
    """

    outcome: CheckStatus
    detail: str
    remedy: str = ""


# A check may also raise a PlayshardError. Its subject, and all from a parenthesis on, is then left
# out.
Check: TypeAlias = Callable[[], CheckResult]


@dataclass(frozen=True, kw_only=True)
class DoctorResult(Result):
    """The results of all checks, which print as a table."""

    findings: dict[str, CheckResult]  # by the check's name

    def __str__(self) -> str:
        lines = []
        for name, finding in self.findings.items():
            lines.append(f"{finding.outcome:<9}{name:<13}{finding.detail}")
            if finding.remedy:
                lines.append(f"{'':<22}{finding.remedy}")
        return "\n".join(lines)


def run_checks(checks: Mapping[str, Check], isolated: bool = True) -> DoctorResult:
    """Run each check in turn, and return all their results.

    With `isolated` they run on the main thread of another process, where a driver's crash does no
    harm.
    """
    findings = {}
    with ExitStack() as stack:
        executor = stack.enter_context(open_executor(int(isolated)))
        for name, check in checks.items():
            try:
                found = executor.submit(_try, check).result(PATIENCE_SECONDS)
            except TimeoutError:
                found = CheckResult(
                    CheckStatus.FAILED, f"it hung for {PATIENCE_SECONDS} s", REPORT_IT
                )
                stack.close()
                executor = stack.enter_context(open_executor(int(isolated)))
            if not isinstance(found, CheckResult):
                found = CheckResult(CheckStatus.FAILED, "it crashed its process", REPORT_IT)
            findings[name] = found
    failures = [
        PlayshardError(name, finding.detail, finding.remedy)
        for name, finding in findings.items()
        if finding.outcome is CheckStatus.FAILED
    ]
    return DoctorResult(findings=findings, failures=failures)


def _try(check: Check) -> CheckResult:
    """Run a check, and turn any error into a failed result that holds no private words."""
    try:
        return check()
    except PlayshardError as error:
        # In a cause, the system's own words stand in parentheses. They may name a host or a path.
        return CheckResult(CheckStatus.FAILED, error.cause.partition(" (")[0], error.remedy)
    except ImportError as error:
        remedy = "Install playshard again, with its dependencies."
        return CheckResult(
            CheckStatus.FAILED, f"{error.name or 'a library'} cannot be loaded", remedy
        )
    except Exception as error:
        return CheckResult(CheckStatus.FAILED, f"it raised {type(error).__name__}", REPORT_IT)
