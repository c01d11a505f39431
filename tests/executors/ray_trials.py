"""Run by test_ray.py, in a network of its own: Ray must give the bytes of the local pool."""

import os
import subprocess
import sys
from pathlib import Path

import psutil

from playshard.review.demo import SAMPLE
from tests.bucket import objects, s3_server
from tests.support import (
    PLAYSHARD,
    UNPAINTED,
    all_end,
    files_of,
    make_recording,
    playshard,
    wait_for,
)

OPTIONS = ["--shard-size", "60kB", *UNPAINTED]


def reference(folder):
    for number in range(4):
        make_recording(folder / "r", f"r{number}", 2100)
    playshard("build", folder / "r", "-o", folder / "set", *OPTIONS)
    return files_of(folder / "set")


def own_ray(folder):
    expected = reference(folder)
    playshard("build", "r", "-o", "ray", *OPTIONS, "--executor", "ray", cwd=folder)
    assert files_of(folder / "ray") == expected
    assert all_end(psutil.Process().children(recursive=True))


def labeller(folder):
    """The folder has two videos and a model."""
    extract = ["extract", *sorted(folder.glob("*.mp4")), "--labeller", "m.onnx", "-o"]
    playshard(*extract, "here", cwd=folder)
    playshard(*extract, "ray", "--executor", "ray", cwd=folder)
    assert len(list(folder.glob("ray/*/p1.log.parquet"))) == 2
    assert files_of(folder / "ray") == files_of(folder / "here")


def two_nodes(folder):
    from ray.cluster_utils import Cluster

    expected = reference(folder)
    with s3_server() as (_, direct):
        head = {"num_cpus": 1, "include_dashboard": False, "object_store_memory": 100 << 20}
        cluster = Cluster(initialize_head=True, head_node_args=head)
        try:
            second = cluster.add_node(num_cpus=1, object_store_memory=100 << 20)
            on_ray = ["--executor", "ray", "--ray-address", cluster.address]
            direct.put(str(folder / "r"), "bucket/r", recursive=True)
            build = subprocess.Popen(
                [*PLAYSHARD, "build", "s3://bucket/r", "-o", "s3://bucket/set", *OPTIONS, *on_ray]
            )
            wait_for(lambda: sum(key.endswith(".clips") for key in direct.find("bucket/set")) >= 3)
            assert build.poll() is None
            cluster.remove_node(second, allow_graceful=False)
            assert build.wait() == 0
            assert objects(direct, "bucket/set") == expected

            ways_in = (
                ["extract", SAMPLE / "corkscrew.mp4", "--hud", "torcs"],
                ["generate", "vizdoom:basic", "--episodes", 2, "--episode-frames", 20],
            )
            for command in ways_in:
                playshard(*command, "-o", "here", cwd=folder)
                playshard(*command, "-o", "there", *on_ray, cwd=folder)
            assert files_of(folder / "here") == files_of(folder / "there") != {}
        finally:
            cluster.shutdown()


if __name__ == "__main__":
    # With this file in its home, the cluster asks no cloud's metadata service where it runs.
    os.environ.update(
        HOME=sys.argv[2], RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"
    )
    (Path(sys.argv[2]) / "ray_bootstrap_config.yaml").write_text("{}")
    trials = {"own_ray": own_ray, "labeller": labeller, "two_nodes": two_nodes}
    trials[sys.argv[1]](Path(sys.argv[2]))
