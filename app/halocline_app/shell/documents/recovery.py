"""A copy of unsaved work on disk, which the next start offers if this process is killed."""

import logging
import secrets
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from PySide6.QtCore import QLockFile

from halocline_app.failures import explain
from halocline_app.home import home_folder
from halocline_app.project import SUFFIX, Project, save_project

_log = logging.getLogger(__name__)


class RecoveryFile:
    """It is locked while its process lives, so that a second window leaves it alone."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or _folder() / f"{secrets.token_hex(6)}{SUFFIX}"
        self._lock = QLockFile(f"{self.path}.lock")
        self._lock.setStaleLockTime(0)  # stale only once its process is gone, however old it is
        self._writer = ThreadPoolExecutor(1, "Recovery")
        self._writing: list[Future[None]] = []

    def claim(self) -> bool:
        return self._lock.isLocked() or self._lock.tryLock(0)

    def write(self, project: Project, report: Callable[[str], object]) -> None:
        """Write on another thread, which then reports what went wrong, or an empty text."""

        def work() -> None:
            try:
                save_project(project, self.path)
            except Exception as error:
                _log.exception("The recovery file could not be written")
                report(explain(error).message)
            else:
                report("")

        self.claim()
        begun = [each for each in self._writing if not (each.cancel() or each.done())]
        self._writing = [*begun, self._writer.submit(work)]

    def release(self) -> None:
        self._lock.unlock()

    def discard(self) -> None:
        wait([each for each in self._writing if not each.cancel()])
        self._writing = []
        self.path.unlink(missing_ok=True)
        self.release()


def abandoned_work() -> RecoveryFile | None:
    """The newest recovery file whose process has died, now claimed by this one."""
    paths = sorted(_folder().glob(f"[!.]*{SUFFIX}"), key=lambda path: -path.stat().st_mtime)
    return next((file for file in map(RecoveryFile, paths) if file.claim()), None)


def _folder() -> Path:
    folder = home_folder() / "recovery"
    folder.mkdir(exist_ok=True)
    return folder
