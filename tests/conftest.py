from importlib import import_module

import pytest

import_module("examiner.solutions")  # it turns telemetry off, before any test imports a library


@pytest.fixture(autouse=True)
def own_weights_cache(tmp_path_factory, monkeypatch):
    """Weights that the user has trained must not reach the tests, nor the tests' reach the user."""
    folder = tmp_path_factory.mktemp("cache")
    for module in ("plugins.solution", "exam.kept_scenes"):
        monkeypatch.setattr(f"examiner.{module}.user_cache_path", lambda name: folder / name)
