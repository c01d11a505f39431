"""The benchmarks run too seldom to notice that the code under them has changed."""

import importlib

from benchmarks import scale
from benchmarks.__main__ import NAMES
from tests.support import need_module


def test_each_benchmark_of_the_table_imports():
    for extra in ("ale_py", "playwright", "torch", "vizdoom"):
        need_module(extra)
    for name in NAMES:
        assert callable(importlib.import_module(f"benchmarks.{name}").rows)


def test_the_benchmark_of_planning_hands_out_each_recording(tmp_path):
    scale.describe(tmp_path, 50)
    assert scale.plan(tmp_path) == 50
