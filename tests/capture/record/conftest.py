import pytest

from tests.capture.record.stage import x_server


@pytest.fixture
def display(monkeypatch):
    """An X server of the test's own, as the user's display."""
    with x_server() as name:
        monkeypatch.setenv("DISPLAY", name)
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        monkeypatch.delenv("XDG_SESSION_TYPE", raising=False)
        yield name
