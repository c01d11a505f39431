import pytest

from tests.shards.sets import built, record_plays


@pytest.fixture(scope="session")
def plays(tmp_path_factory):
    return record_plays(tmp_path_factory.mktemp("plays"))


@pytest.fixture(scope="session")
def dataset(plays, tmp_path_factory):
    """Tests must not change it."""
    return built(plays, tmp_path_factory.mktemp("dataset"), shard_size="25kB")
