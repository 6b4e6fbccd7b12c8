"""Start the application, or take its screenshot."""

import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEventLoop, QSize, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QMessageBox

from halocline.errors import InputError
from halocline.io.origin import Origin
from halocline.io.writing.output import provenance, refuse_overwriting
from halocline.results.protection import check_output
from halocline_app.failures import Failure
from halocline_app.shell.preferences import preferences
from halocline_app.shell.safety import GarbageCollector, end_promptly, report_uncaught, start_log
from halocline_app.shell.window import Window
from halocline_app.widgets.banner import show_failure
from halocline_app.widgets.saving import write_png
from halocline_app.widgets.theme import COLOUR_MAPS, THEMES, appearance
from halocline_resources import ROOT

_LEAST_SCREENSHOT = QSize(1366, 768)
_SETTLE_MS = 50
_QUIET_TURNS = 8  # a tab may start its next job from a short timer


def style(application: QApplication, theme: str | None = None) -> None:
    application.setStyle("Fusion")
    application.setWindowIcon(QIcon(str(ROOT / "icons" / "halocline.svg")))
    theme = theme or str(preferences().value("theme"))
    appearance().set_theme(theme if theme in THEMES else "dark")
    if (colour_map := str(preferences().value("colour_map"))) in COLOUR_MAPS:
        appearance().set_colour_map(colour_map)


def start_window(theme: str | None, tab: str | None) -> Window:
    """Start the application, and make its window."""
    application = QApplication(sys.argv[:1])
    application.setApplicationName("Halocline")
    application.setDesktopFileName("halocline")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.setswitchinterval(0.0005)  # each call into Qt may wait this long behind a worker
    start_log()
    collector = GarbageCollector(application)
    style(application, theme)
    window = Window(tab)
    window.workspace.tabs_closed.connect(collector.thaw)
    return window


def run_window(
    source: Origin | None,
    settings: Mapping[str, Any],
    *,
    tab: str | None,
    theme: str | None,
    screenshot: Path | None,
) -> int:
    window = start_window(theme, tab)
    window.workspace.asks_for_mappings = screenshot is None
    if screenshot is not None:  # with no display, Qt makes up a screen of 800 x 800
        window.resize(window.size().expandedTo(_LEAST_SCREENSHOT))
    window.show()

    def begin() -> None:
        if screenshot is None:
            window.documents.offer_recovery()
        if source is not None:
            window.documents.open(source, settings)
        if not window.workspace.busy:
            window.workspace.bring_up(window.workspace.current)

    if screenshot is not None:
        refuse_overwriting(screenshot, source.paths if source else ())
        check_output(screenshot, [".png"])
        try:
            begin()
            _save_when_done(window, screenshot)
        finally:
            window.shut_down()
        return 0

    def show(failure: Failure) -> None:
        if not isinstance(QApplication.activeModalWidget(), QMessageBox):  # one is enough
            show_failure(window, failure)

    report_uncaught(show)
    QTimer.singleShot(_SETTLE_MS, begin)  # the frame is drawn before the first tab loads
    return end_promptly(QApplication.exec())


def _save_when_done(window: Window, path: Path) -> None:
    failures: list[Failure] = []
    report_uncaught(failures.append)
    _wait_until_idle(window)
    window.workspace.tab.prepare_screenshot()
    _wait_until_idle(window)
    tab = window.workspace.tab
    if failures := failures + window.banner.errors + tab.banner.errors:
        kind = RuntimeError if failures[0].details else InputError
        raise kind(failures[0].details or failures[0].message)
    refuse_overwriting(path, window.workspace.input_paths())
    write_png(window.grab().toImage(), path, provenance(*(v.value for v in tab.settings.values())))


def _wait_until_idle(window: Window) -> None:
    quiet = 0
    while quiet < _QUIET_TURNS:
        loop = QEventLoop()
        QTimer.singleShot(_SETTLE_MS, loop.quit)
        loop.exec()
        quiet = 0 if window.workspace.busy else quiet + 1
