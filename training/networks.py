"""The network, which takes uint8 luma `[N, 1, H, W]` and chroma `[N, 2, H/2, W/2]`."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def _block(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def _packed(luma: Tensor, chroma: Tensor) -> Tensor:
    """Six channels at half the size: each 2x2 of luma, with its chroma."""
    planes = torch.cat([functional.pixel_unshuffle(luma, 2), chroma], 1).float()
    return ((planes - 128) / 64).contiguous(memory_format=torch.channels_last)


class Detector(nn.Module):
    """Gives `[N, outputs, H/8, W/8]`, for sides that are multiples of 16."""

    def __init__(self, widths: tuple[int, int, int, int], outputs: int) -> None:
        super().__init__()
        half, quarter, eighth, sixteenth = widths
        self.fine = nn.Sequential(
            _block(6, half),
            _block(half, quarter, 2),
            _block(quarter, eighth, 2),
            _block(eighth, eighth),
        )
        self.coarse = nn.Sequential(
            _block(eighth, sixteenth, 2), _block(sixteenth, sixteenth), _block(sixteenth, eighth)
        )
        self.head = nn.Sequential(_block(eighth, eighth), nn.Conv2d(eighth, outputs, 1))

    def forward(self, luma: Tensor, chroma: Tensor) -> Tensor:
        fine = self.fine(_packed(luma, chroma))
        return self.head(fine + functional.interpolate(self.coarse(fine), scale_factor=2.0))
