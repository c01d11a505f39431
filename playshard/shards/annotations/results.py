"""Convert what a user's function returned into the bytes of a tar member, and back."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from playshard.errors import PlayshardError
from playshard.schemas.annotations import ResultFormat
from playshard.shards.members import decode_array, encode_array
from playshard.usercode import FIX_IT

# A clip's result is held in memory whole, by every reader.
MAX_BYTES = 1 << 30
# The factors by which video VAEs shorten time, to name one in a message.
USUAL_RATES = (2, 4, 8, 16)


def encode(
    result: Any, frames: int, every: int, subject: object
) -> tuple[ResultFormat, bytes, Any]:
    """Check and encode a function's result for a clip of `frames` frames.

    Return its format, its bytes, and what the table stores: an array's number of rows, a number's
    value, or None for a text.
    """
    if isinstance(result, str):
        return ResultFormat(kind="text"), _within_limit(result.encode(), subject), None
    array = _as_array(result)
    if array.dtype.kind not in "biuf":
        cause = f"the function returned {type(result).__name__} ({array.dtype})"
        raise PlayshardError(subject, cause, "Return an array of numbers, one number or a text.")
    if not array.ndim:
        return ResultFormat(kind="number"), json.dumps(float(array)).encode(), float(array)
    if not fits(len(array), frames, every):
        rate = next((k for k in (1, *USUAL_RATES) if fits(len(array), frames, k)), None)
        cause = f"the function returned the shape {list(array.shape)} for {frames} frames"
        wanted = "each frame" if every == 1 else f"every {every} frames"
        hint = f" If it has one for every {rate}, give --every {rate}." if rate else ""
        raise PlayshardError(
            subject, cause, f"Its first axis needs a row for {wanted}.{hint} {FIX_IT}"
        )
    array = array.astype(array.dtype.name, copy=False)  # In this machine's order of bytes.
    form = ResultFormat(kind="array", dtype=array.dtype.name, shape=array.shape[1:])
    return form, _within_limit(encode_array(array), subject), len(array)


def _as_array(result: Any) -> NDArray[Any]:
    """Convert a result, which may be a PyTorch tensor on any device, to a NumPy array."""
    if hasattr(result, "detach"):
        result = result.detach().cpu()
        if str(result.dtype) == "torch.bfloat16":  # NumPy lacks it, and float32 holds it exactly.
            result = result.float()
    return np.asarray(result)


def fits(rows: int, frames: int, every: int) -> bool:
    """Return whether `rows` is one for each `every` frames. A last part may have a row or not."""
    return frames // every <= rows <= -(-frames // every)


def decode(form: ResultFormat, data: bytes) -> Any:
    """Decode a stored result into an array, a text or a number."""
    if form.kind == "array":
        return decode_array(data)
    return data.decode() if form.kind == "text" else float(json.loads(data))


def _within_limit(data: bytes, subject: object) -> bytes:
    if len(data) > MAX_BYTES:
        cause = "the function returned more than 1 GiB"
        raise PlayshardError(subject, cause, "Return less, or build with fewer --clip-frames.")
    return data
