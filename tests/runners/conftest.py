import pytest


@pytest.fixture(autouse=True)
def own_state(tmp_path, monkeypatch):
    """Keeps what a check stores out of the real user's GENESS_HOME."""
    monkeypatch.setenv("GENESS_HOME", str(tmp_path / "state"))
