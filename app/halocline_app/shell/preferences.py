"""What the window remembers between runs."""

import json
from dataclasses import asdict
from pathlib import Path

from PySide6.QtCore import QSettings

from halocline.io.output import plain
from halocline_app.home import home_folder
from halocline_app.project import Source

_RECENT_COUNT = 10


def preferences() -> QSettings:
    return QSettings(str(home_folder() / "preferences.ini"), QSettings.Format.IniFormat)


def recent_sources() -> list[Source]:
    stored = json.loads(str(preferences().value("recent", "[]")))
    return [Source(**item | {"paths": tuple(map(Path, item["paths"]))}) for item in stored]


def remember_recent(source: Source) -> None:
    others = [other for other in recent_sources() if other.identity != source.identity]
    recent = [asdict(item) for item in [source, *others][:_RECENT_COUNT]]
    preferences().setValue("recent", json.dumps(plain(recent)))
    if not source.paths[0].is_relative_to(home_folder()):
        preferences().setValue("open_folder", str(source.paths[0].parent))
