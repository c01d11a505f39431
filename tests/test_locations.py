import pickle

import pytest

from playshard.api.arguments import command
from playshard.errors import PlayshardError
from playshard.locations import file_system, locate
from tests.support import need_module


def test_an_s3_path_takes_its_endpoint_to_a_worker_with_another_environment(monkeypatch):
    need_module("s3fs")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9000")
    sent = pickle.dumps(locate("s3://bucket/set") / "train-000000.tar")
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    assert file_system(pickle.loads(sent)).endpoint_url == "http://127.0.0.1:9000"


@pytest.mark.parametrize("status", [400, 401, 403, 429, 500])
def test_what_gcsfs_makes_of_a_refusal_is_one_message(status):
    """Its own check of an answer is given one, so that no request is made."""
    need_module("gcsfs")
    check = need_module("gcsfs.retry").validate_response

    @command
    def refused():
        check(status, b'{"error": {"code": %d, "message": "not today"}}' % status, "bucket/set")

    with pytest.raises(PlayshardError, match="not today"):
        refused()


def test_a_fault_of_our_own_is_not_taken_for_a_buckets():
    with pytest.raises(ValueError, match="literal"):
        command(lambda: int("x"))()
