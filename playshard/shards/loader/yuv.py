"""Convert the loader's YUV frames to RGB in PyTorch, so that a GPU can do it."""

from typing import TYPE_CHECKING

from playshard.errors import UsageError, import_extra
from playshard.media.clips import BLACK, BLUE_U, GREEN_U, GREEN_V, LUMA_GAIN, NEUTRAL, RED_V

if TYPE_CHECKING:
    from torch import Tensor


def yuv_to_rgb(frames: "Tensor") -> "Tensor":
    """Convert the frames of `load(yuv=True)` to RGB, on the device that they are on.

    They go in as uint8 `[..., H * 3 / 2, W]`, and come out as uint8 `[..., H, W, 3]`.
    """
    torch = import_extra("torch", "torch")
    frames = torch.as_tensor(frames)
    if (
        frames.dtype != torch.uint8
        or frames.ndim < 2
        or frames.shape[-2] % 3
        or frames.shape[-1] % 2
    ):
        cause = f"{frames.dtype} {list(frames.shape)} holds no I420 planes"
        raise UsageError("frames", cause, "Give the frames of load(..., yuv=True).")
    *batch, rows, width = frames.shape
    down, across = rows // 3, width // 2
    quarter = down * across
    y, u, v = frames.flatten(-2).float().split([4 * quarter, quarter, quarter], -1)
    # Each 2x2 of luma shares one chroma sample, which broadcasting repeats for free.
    y = (y.reshape(*batch, down, 2, across, 2, 1) - BLACK) * LUMA_GAIN
    u, v = (plane.reshape(*batch, down, 1, across, 1) - NEUTRAL for plane in (u, v))
    tint = torch.stack([RED_V * v, GREEN_U * u + GREEN_V * v, BLUE_U * u], -1)
    rgb: Tensor = (y + tint).round_().clamp_(0, 255).to(torch.uint8)
    return rgb.reshape(*batch, 2 * down, width, 3)
