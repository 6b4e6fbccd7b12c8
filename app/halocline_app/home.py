"""Where preferences, logs and unsaved work are kept."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home_folder() -> Path:
    """The platform's folder for application data, unless HALOCLINE_HOME names another."""
    folder = Path(os.environ.get("HALOCLINE_HOME") or user_data_path("Halocline", appauthor=False))
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder
