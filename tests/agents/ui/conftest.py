import tempfile

import pytest


@pytest.fixture(autouse=True)
def own_folders(monkeypatch, tmp_path_factory):
    """Keep tables' addresses and spare matches out of the developer's folders."""
    settings = str(tmp_path_factory.mktemp("settings"))
    spares = str(tmp_path_factory.mktemp("spares"))
    monkeypatch.setenv("XDG_CONFIG_HOME", settings)
    monkeypatch.setenv("APPDATA", settings)
    monkeypatch.setenv("TMPDIR", spares)
    monkeypatch.setattr(tempfile, "tempdir", spares)
