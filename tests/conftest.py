import os
import tempfile

import pytest
from hypothesis import settings

from playshard.recordings.folder import RecordingFolder
from playshard.schemas.recording import Tags
from tests.racing import CLIPS, SAMPLES, name_boxes, video
from tests.support import CASES, FOOTAGE, need, playshard

os.environ.update(
    PLAYSHARD_KEY="a key for tests",
    XDG_CACHE_HOME=tempfile.mkdtemp(prefix="playshard-tests-"),
    AWS_EC2_METADATA_DISABLED="true",
    HF_HUB_DISABLE_TELEMETRY="1",
)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


# These drive recorders, games, clusters or a browser against the clock, so a stall of the machine
# can fail them. They get a second try, which the summary lists.
BY_THE_CLOCK = ("tests/capture/record/", "tests/capture/bots/", "tests/executors/test_ray.py")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "races" in item.fixturenames:
            item.add_marker("long")
        if item.nodeid.startswith(BY_THE_CLOCK) or "browser" in item.fixturenames:
            item.add_marker(pytest.mark.flaky(reruns=1))


@pytest.fixture(scope="session")
def footage():
    need(FOOTAGE.is_dir(), "the test footage (../shared/footage) is absent")
    return FOOTAGE


@pytest.fixture(scope="session")
def cases():
    need(CASES.is_dir(), "the test cases (../shared/cases) are absent")
    return CASES


def _extracted(clips, root):
    playshard("extract", *map(video, clips), "--hud", "torcs", "-o", root)
    folders = {clip: RecordingFolder.open(next(root.glob(f"{clip}-*"))) for clip in clips}
    return {
        clip: folder.update(
            Tags(map=clips[clip], player=name_boxes(clip)[0][2]).apply(folder.recording)
        )
        for clip, folder in folders.items()
    }


@pytest.fixture(scope="session")
def races(footage, tmp_path_factory):
    """The recordings of all racing clips, by clip. Tests must not change them."""
    return _extracted(CLIPS, tmp_path_factory.mktemp("races"))


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """The same of the footage that ships in the package."""
    return _extracted(SAMPLES, tmp_path_factory.mktemp("samples"))
