import io

import av
import numpy as np
import pytest

from playshard.media.clips import decode_into
from playshard.media.picture import Picture
from playshard.media.writer import VideoWriter, for_training
from playshard.schemas.geometry import Size


@pytest.mark.parametrize("size", [Size(64, 48), Size(48, 6), Size(300, 180), Size(50, 38)], ids=str)
def test_rgb_is_within_a_level_of_bt601_at_any_width(size):
    noise = np.random.default_rng(0).integers(0, 2, (size.height // 2, size.width // 2, 3))
    pixels = (255 * noise).astype(np.uint8).repeat(2, 0).repeat(2, 1)
    with VideoWriter(video := io.BytesIO(), size, 30, for_training(size, 30)) as writer:
        writer.write(Picture.from_array(pixels))
    decode_into(found := np.empty((1, *pixels.shape), np.uint8), video.getvalue(), size, "clip")

    with av.open(io.BytesIO(video.getvalue())) as container:
        luma, *chroma = (p.astype(float) for p in Picture(next(container.decode())).planes())
    u, v = (plane.repeat(2, 0).repeat(2, 1) - 128 for plane in chroma)
    y = (luma - 16) * 255 / 219
    true = np.dstack([y + 1.596 * v, y - 0.3918 * u - 0.813 * v, y + 2.0172 * u]).clip(0, 255)
    assert np.abs(found[0] - true.round())[luma >= 16].max() <= 1
