import os

import pytest
from hypothesis import settings

from tests.support import FOOTAGE, need

os.environ.update(
    PLAYSHARD_KEY="a key for tests",
    AWS_EC2_METADATA_DISABLED="true",
    HF_HUB_DISABLE_TELEMETRY="1",
)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def footage():
    need(FOOTAGE.is_dir(), "the test footage (../shared/footage) is absent")
    return FOOTAGE
