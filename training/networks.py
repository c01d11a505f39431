"""The networks. Each takes uint8 luma `[N, 1, H, W]` and chroma `[N, 2, H/2, W/2]`."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def _block(inputs: int, outputs: int, stride: int | tuple[int, int] = 1) -> nn.Sequential:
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


class Reader(nn.Module):
    """For lines 24 pixels high: `[N, signs, W/4]`, of which sign 0 is the blank."""

    def __init__(self, signs: int) -> None:
        super().__init__()
        self.strokes = nn.Sequential(
            _block(6, 16), _block(16, 32, (2, 1)), _block(32, 48), _block(48, 64, 2)
        )
        self.signs = nn.Sequential(
            nn.Conv2d(64, 96, 3, padding=(0, 1), bias=False),
            nn.BatchNorm2d(96),
            nn.ReLU(),
            nn.Conv2d(96, signs, (1, 5), padding=(0, 2)),
        )

    def forward(self, luma: Tensor, chroma: Tensor) -> Tensor:
        return self.signs(self.strokes(_packed(luma, chroma)))[:, :, 0]
