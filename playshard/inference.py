"""ONNX Runtime, with its telemetry off."""

import os
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any


def import_runtime() -> ModuleType:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read when the library loads.
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    runtime: ModuleType = onnxruntime
    return runtime


@cache
def open_model(path: Path) -> Any:
    return new_session(path)


def new_session(model: Path | bytes) -> Any:
    """On one thread: the work is spread over processes."""
    runtime = import_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return runtime.InferenceSession(model, options, ["CPUExecutionProvider"])
