import io

import av
import numpy as np
import pytest

from playshard.errors import PlayshardError
from playshard.media.clips import ClipDecoder
from playshard.media.picture import Picture
from playshard.media.writer import VideoWriter, for_training
from playshard.schemas.geometry import Size
from tests.support import number_of, numbered


@pytest.mark.parametrize("size", [Size(64, 48), Size(48, 6), Size(300, 180), Size(50, 38)], ids=str)
def test_rgb_is_within_a_level_of_bt601_at_any_width(size):
    noise = np.random.default_rng(0).integers(0, 2, (size.height // 2, size.width // 2, 3))
    pixels = (255 * noise).astype(np.uint8).repeat(2, 0).repeat(2, 1)
    with VideoWriter(video := io.BytesIO(), size, 30, for_training(size, 30)) as writer:
        writer.write(Picture.from_array(pixels))
    found = np.empty((1, *pixels.shape), np.uint8)
    ClipDecoder(video.getvalue(), size, "clip").fill(found, [0])

    with av.open(io.BytesIO(video.getvalue())) as container:
        luma, *chroma = (p.astype(float) for p in Picture(next(container.decode())).planes())
    u, v = (plane.repeat(2, 0).repeat(2, 1) - 128 for plane in chroma)
    y = (luma - 16) * 255 / 219
    true = np.dstack([y + 1.596 * v, y - 0.3918 * u - 0.813 * v, y + 2.0172 * u]).clip(0, 255)
    assert np.abs(found[0] - true.round())[luma >= 16].max() <= 1


def test_a_decoder_skips_goes_back_and_names_a_clip_that_is_too_short():
    size = Size(*numbered(0).shape[1::-1])
    with VideoWriter(video := io.BytesIO(), size, 30, for_training(size, 21)) as writer:
        for number in range(9):
            writer.write(Picture.from_array(numbered(number)))
    decoder, out = ClipDecoder(video.getvalue(), size, "clip"), np.stack([numbered(0)] * 2)
    for numbers in ([1, 4], [5, 8], [2, 3], [3, 7]):
        decoder.fill(out, numbers)
        assert list(map(number_of, out)) == numbers
    with pytest.raises(PlayshardError, match="only 9 frames"):
        decoder.fill(out, [8, 9])
