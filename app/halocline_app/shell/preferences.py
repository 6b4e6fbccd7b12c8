"""What the window remembers between runs."""

import json
from dataclasses import asdict
from pathlib import Path

from PySide6.QtCore import QSettings

from halocline.io.origin import Origin
from halocline.io.writing.output import plain
from halocline_app.home import home_folder

_RECENT_COUNT = 10


def preferences() -> QSettings:
    return QSettings(str(home_folder() / "preferences.ini"), QSettings.Format.IniFormat)


def recent_sources() -> list[Origin]:
    stored = json.loads(str(preferences().value("recent", "[]")))
    return [Origin(**item | {"paths": tuple(map(Path, item["paths"]))}) for item in stored]


def remember_recent(source: Origin) -> None:
    others = [other for other in recent_sources() if other.identity != source.identity]
    recent = [asdict(item) for item in [source, *others][:_RECENT_COUNT]]
    preferences().setValue("recent", json.dumps(plain(recent)))
    if not source.paths[0].is_relative_to(home_folder()):
        preferences().setValue("open_folder", str(source.paths[0].parent))
