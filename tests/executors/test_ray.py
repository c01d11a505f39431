import subprocess
import sys

import pytest

from tests.support import ROOT, need_module, need_program


@pytest.mark.parametrize("trial", ["own_ray", "two_nodes"])
@pytest.mark.long
def test_ray_gives_the_bytes_of_the_local_pool(trial, tmp_path):
    for module in ("ray", "moto", "s3fs", "vizdoom"):
        need_module(module)
    run_trial(trial, tmp_path)


def run_trial(trial, folder):
    # Ray's own processes listen widely and report home; here they can reach nothing.
    private = [
        need_program("unshare"),
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        '"$0" link set lo up && exec "$@"',
        need_program("ip"),
    ]
    if subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("this system gives no private network namespace")
    command = [*private, sys.executable, "-m", "tests.executors.ray_trials", trial, folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr[-4000:]
