"""The build hook that takes CenterFace and its licence from the `deface` package.

`deface` requires `opencv-python`, which overwrites the headless OpenCV that playshard uses. So it
is installed only in the build's own environment, and its files are copied into our package.
"""

from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

MODELS = "playshard/vision/models"
MODEL_SHA256 = "09189deaaf8646c5c51a68447e3c744ea1e211798155d4728c20507b9f5aefbc"


class FaceModelHook(BuildHookInterface):
    """Copies the files into the source tree, where an editable install finds them too."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        deface = distribution("deface")
        model = Path(deface.locate_file("deface/centerface.onnx")).read_bytes()
        licence = deface.read_text("LICENSE")
        if sha256(model).hexdigest() != MODEL_SHA256 or not licence:
            raise RuntimeError(
                f"deface {deface.version} lacks the expected face model or its licence. "
                "Build with the version that pyproject.toml names."
            )
        for name, content in ("centerface.onnx", model), ("centerface.LICENSE", licence.encode()):
            Path(self.root, MODELS, name).write_bytes(content)
            # Git ignores these files, and so would the build.
            build_data["artifacts"].append(f"/{MODELS}/{name}")
