"""What stands between a fault and a crash to the desktop."""

import faulthandler
import gc
import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from logging.handlers import RotatingFileHandler
from types import TracebackType

from PySide6.QtCore import QObject, QTimer, qInstallMessageHandler

from halocline import __version__
from halocline.io.writing.output import abandon_writing
from halocline_app.failures import Failure, explain
from halocline_app.home import home_folder
from halocline_app.shell.jobs import THREAD_PREFIX

_PASSES_TO_FREE_A_TAB = 2
_GRACE_S = 0.5
_log = logging.getLogger(__name__)


def start_log() -> None:
    handler = RotatingFileHandler(home_folder() / "halocline.log", "a", 2_000_000, 2, "utf-8")
    line = "%(asctime)s %(levelname)s %(name)s: %(message)s"
    logging.basicConfig(level=logging.WARNING, handlers=[handler], format=line)
    logging.getLogger("halocline_app").setLevel(logging.INFO)
    logging.captureWarnings(True)
    qInstallMessageHandler(lambda _kind, _place, text: _log.warning("Qt: %s", text))
    faulthandler.enable((home_folder() / "crashes.log").open("a"))
    _log.info("Halocline %s started on %s", __version__, sys.platform)


def report_uncaught(show: Callable[[Failure], object]) -> None:
    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        _log.error("Uncaught error", exc_info=(kind, error, trace))
        show(explain(error, unexpected=True))

    sys.excepthook = hook


def end_promptly(status: int) -> int:
    """Python would wait for every worker, and one inside a library cannot be stopped."""
    deadline_s = time.monotonic() + _GRACE_S
    workers = [t for t in threading.enumerate() if t.name.startswith(THREAD_PREFIX)]
    for worker in workers:
        worker.join(max(deadline_s - time.monotonic(), 0))
    if any(worker.is_alive() for worker in workers):
        abandon_writing()
        logging.shutdown()
        os._exit(status)
    return status


class GarbageCollector(QObject):
    """Collect cycles only on the window's thread: Qt crashes if a worker frees a widget."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._modules = self._ticks = self._thawed_ticks = 0
        gc.disable()
        timer = QTimer(self, interval=500)
        timer.timeout.connect(self._collect)
        timer.start()

    def thaw(self) -> None:
        """Call when tabs close: any that were frozen with a library still hold their results."""
        gc.unfreeze()
        self._modules, self._thawed_ticks = 0, _PASSES_TO_FREE_A_TAB

    def _collect(self) -> None:
        if self._thawed_ticks:
            self._thawed_ticks -= 1
            gc.collect()
        elif len(sys.modules) > self._modules + 100:
            # Libraries such as torch live for ever, and walking them would stall the window.
            self._modules = len(sys.modules)
            gc.freeze()
        else:
            self._ticks += 1
            gc.collect(2 if self._ticks % 10 == 0 else 1)
