"""Reading and writing a labeller's file: one ONNX model, with its description as metadata.

A file may come from anyone, so it is checked before it is run.
"""

import hashlib
import math
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from playshard.errors import MissingPathError, PlayshardError, UsageError, reading
from playshard.extract.labeller.motion import CHUNK, WIDTH
from playshard.extract.labeller.passes import NetworkRun, TrainedLabeller
from playshard.files import make_folder, write_atomically
from playshard.schemas.labeller import Description

DESCRIPTION_KEY, CHECKSUM_KEY = "playshard.labeller", "playshard.sha256"

# A trained one has 1 MB and 700 nodes, which compute 40 million numbers for a chunk.
MAX_BYTES, MAX_NODES, MAX_NUMBERS = 64_000_000, 10_000, 500_000_000

REMEDY = "Give a file that playshard labeller train wrote; if this is one, copy it again."


def check_target(path: Path) -> None:
    """Raise if `path` exists and is no labeller, and make its folder."""
    if path.exists():
        try:
            _parsed(path)
        except PlayshardError:
            raise UsageError(path, "it exists and is no labeller", "Give -o a new file.") from None
    make_folder(path.parent)


def write_labeller(path: Path, network: bytes, description: Description) -> None:
    """Write an ONNX network as a labeller's file, with its description and a checksum."""
    model = onnx.load_from_string(network)
    # An exporter may note the lines of source, with their paths.
    parts: list[Any] = [model, model.graph, *model.graph.node]
    for part in parts:
        part.ClearField("doc_string")
        part.ClearField("metadata_props")
    text = description.model_dump_json()
    onnx.helper.set_model_props(
        model, {DESCRIPTION_KEY: text, CHECKSUM_KEY: _checksum(model, text)}
    )
    write_atomically(path, model.SerializeToString())


def read_labeller(path: Path) -> TrainedLabeller:
    """Read a labeller's file, and refuse one that is damaged or unsafe to run."""
    data, model, notes = _parsed(path)
    description = Description.from_json(notes[DESCRIPTION_KEY].encode(), path)
    if notes.get(CHECKSUM_KEY) != _checksum(model, notes[DESCRIPTION_KEY]):
        raise PlayshardError(path, "it is damaged: its checksum is wrong", REMEDY)
    try:
        fault = _foreign_part(model) or _wrong_shape(model, len(description.channels))
        if not fault:
            NetworkRun(data).outputs()
    except Exception as error:  # Each check of ONNX and its runtime has a class of its own.
        fault = f"cannot be run ({str(error).strip():.200})"
    if fault:
        raise PlayshardError(path, f"its network {fault}", REMEDY)
    return TrainedLabeller(data, description)


def _parsed(path: Path) -> tuple[bytes, onnx.ModelProto, dict[str, str]]:
    """Read a labeller's file, and return its bytes, its ONNX model and its metadata."""
    with reading(path):
        if not path.exists():
            raise MissingPathError(path)
        if not path.is_file():
            raise PlayshardError(path, "this is a folder or a device, not a labeller", REMEDY)
        if path.stat().st_size > MAX_BYTES:
            raise PlayshardError(path, f"it is larger than {MAX_BYTES // 10**6} MB", REMEDY)
        data = path.read_bytes()
    try:
        model = onnx.load_from_string(data)
    except DecodeError:
        raise PlayshardError(path, "not an ONNX model, or cut off or damaged", REMEDY) from None
    notes = {note.key: note.value for note in model.metadata_props}
    if not isinstance(notes.get(DESCRIPTION_KEY), str):
        remedy = f"{REMEDY} A model of your own goes in as module:name."
        raise PlayshardError(path, "not a labeller (it has no description)", remedy)
    return data, model, notes


def _checksum(model: onnx.ModelProto, description: str) -> str:
    return hashlib.sha256(model.graph.SerializeToString() + description.encode()).hexdigest()


def _foreign_part(model: onnx.ModelProto) -> str | None:
    """Say what makes a model unsafe to run, or return None if nothing does.

    It must be plain arithmetic, which ends, and which reads no other file.
    """
    graph = model.graph
    if len(graph.node) > MAX_NODES:
        return f"has more than {MAX_NODES:,} nodes"
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    nested = ("g", "graphs", "tensors", "sparse_tensor", "sparse_tensors")
    if (
        model.functions
        or graph.sparse_initializer
        or any(node.domain for node in graph.node)
        or any(field.name in nested for one in attributes for field, _ in one.ListFields())
    ):
        return "has loops, branches or operators of its own"
    tensors = [*graph.initializer, *(attribute.t for attribute in attributes)]
    if any(tensor.external_data or tensor.data_location for tensor in tensors):
        return "refers to data in other files"
    return None


def _wrong_shape(model: onnx.ModelProto, channels: int) -> str | None:
    """Say why a model's shapes do not fit a labeller of so many channels, or return None."""
    model.graph.ClearField("value_info")
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True, data_prop=True).graph
    sizes = {
        value.name: tuple(side.dim_value for side in value.type.tensor_type.shape.dim)
        for value in (*graph.input, *graph.value_info, *graph.output)
        if value.type.tensor_type.HasField("shape")
        and all(side.HasField("dim_value") for side in value.type.tensor_type.shape.dim)
    }
    ends = {"motion": (CHUNK, WIDTH), "span": (CHUNK,), "outputs": (CHUNK, 2, channels)}
    if {end.name: sizes.get(end.name) for end in (*graph.input, *graph.output)} != ends:
        return "does not fit its description"
    results = [sizes.get(name, (MAX_NUMBERS,)) for node in graph.node for name in node.output]
    return "would take too much memory" if sum(map(math.prod, results)) >= MAX_NUMBERS else None
