import pytest


@pytest.fixture(autouse=True)
def no_chart(monkeypatch):
    """Drawing the learning curve would take most of a tiny run's time."""
    monkeypatch.setattr("casino_agents.training.runs.folder.RunFolder.draw", lambda *_: None)
