"""The functions that write a report and run the demo."""

from playshard.api.arguments import Location, WorkerCount, command, one_path, optional_path
from playshard.review import demo as demonstration
from playshard.review.demo import DemoResult
from playshard.review.report.run import ReportResult, report


@command
def write_report(
    path: Location,
    output: Location = "report.html",
    *,
    compare: Location | None = None,
    check_all: bool = False,
    workers: WorkerCount = None,
) -> ReportResult:
    """Write one HTML page that plays clips with their actions and checks their alignment.

    `path` and `compare` are each a dataset, a recording or a folder of recordings.
    `check_all` gives every recording a verdict, and not only a few minutes' worth of them.
    """
    return report(one_path(path), one_path(output), optional_path(compare), check_all, workers)


@command
def demo(output: Location = "playshard-demo") -> DemoResult:
    """Turn the racing footage that ships with playshard into datasets and a report."""
    return demonstration.demo(one_path(output))
