"""Asking where to save, and saving what is on screen."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFileDialog, QWidget

from halocline.errors import InputError
from halocline.io.writing.output import atomic_path, plain
from halocline_app.shell.preferences import preferences


def suffixes_of(file_filter: str) -> list[str]:
    return re.findall(r"\*(\.[\w.]+)", file_filter)


def ask_save_path(parent: QWidget, title: str, file_filter: str, stem: str) -> Path | None:
    """`file_filter` is such as "Table (*.csv)". The dialog starts where the user last saved."""
    suffix = suffixes_of(file_filter)[0]
    dialog = QFileDialog(parent, title, str(preferences().value("save_folder", "")), file_filter)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)  # here, not afterwards, so that Qt asks before replacing
    dialog.selectFile(re.sub(r'[\\/:*?"<>|]', "_", stem) + suffix)
    chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    if chosen is not None:
        preferences().setValue("save_folder", str(chosen.parent))
    return chosen


def write_png(image: QImage, path: Path, record: Mapping[str, Any]) -> None:
    """`record`, the versions and settings, goes into the file's text fields."""
    image.setText("halocline", json.dumps(plain(record)))
    with atomic_path(path) as scratch:
        if not image.save(str(scratch), "PNG"):  # type: ignore[call-overload]
            raise InputError(f"{path} could not be written. Check the folder and the free space.")
