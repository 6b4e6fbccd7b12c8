"""Carry calls from worker threads to the window's thread."""

from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

from PySide6.QtCore import QObject, Qt, Signal


class Dispatcher(QObject):
    _posted = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._calls: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._posted.connect(self._run_next, Qt.ConnectionType.QueuedConnection)

    def post(self, call: Callable[[], None]) -> None:
        self._calls.put(call)
        with suppress(RuntimeError):  # the owner was deleted, and with it the need for the call
            self._posted.emit()

    def _run_next(self) -> None:
        self._calls.get_nowait()()
