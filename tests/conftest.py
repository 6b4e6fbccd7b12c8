import os

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keep preferences, logs and recovery files apart from the user's and from other tests'."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HALOCLINE_HOME", str(home))
    return home
