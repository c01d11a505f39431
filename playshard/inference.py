"""Opening ONNX models for the CPU, with ONNX Runtime's telemetry off."""

import os
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any


def import_runtime() -> ModuleType:
    """Import and return `onnxruntime`, with its telemetry off."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read when the library loads.
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    runtime: ModuleType = onnxruntime
    return runtime


@cache
def open_model(path: Path) -> Any:
    """Return a session for a model's file, which is opened once for each process."""
    return new_session(path)


def new_session(model: Path | bytes) -> Any:
    """Open an ONNX model to run on one CPU thread, since work is spread over processes."""
    runtime = import_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return runtime.InferenceSession(model, options, ["CPUExecutionProvider"])
