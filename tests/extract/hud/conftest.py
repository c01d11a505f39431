import pytest

from tests.extract.hud import overlay


@pytest.fixture(scope="session")
def drawn(footage, tmp_path_factory):
    """A folder with overlay.mp4, overlay.csv and overlay.toml."""
    return overlay.make(tmp_path_factory.mktemp("overlay"))
