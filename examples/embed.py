"""Store a pretrained ResNet's features of every frame with a dataset.

pip install ".[examples]"
playshard annotate dataset examples/embed.py:Features --name features --workers 1
"""

from typing import Any

import timm
import torch

BATCH = 32


class Features:
    """Each worker makes one, and so loads the model once."""

    def __init__(self) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0)
        self.model = model.eval().to(self.device)
        self.mean, self.std = (
            torch.tensor(model.pretrained_cfg[name], device=self.device) for name in ("mean", "std")
        )

    @torch.inference_mode()
    def __call__(self, sample: dict[str, Any]) -> torch.Tensor:
        """float16 `[T, 512]`, of the first view."""
        features = []
        for frames in torch.from_numpy(sample["frames"][:, 0]).split(BATCH):
            pictures = (frames.to(self.device) / 255 - self.mean) / self.std
            features.append(self.model(pictures.permute(0, 3, 1, 2)))
        return torch.cat(features).half()
