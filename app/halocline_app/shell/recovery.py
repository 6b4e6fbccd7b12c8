"""A copy of unsaved work on disk, which the next start offers if this process is killed."""

import secrets
from pathlib import Path

from PySide6.QtCore import QLockFile

from halocline_app.home import home_folder
from halocline_app.project import SUFFIX, Project, save_project


class RecoveryFile:
    """It is locked while its process lives, so that a second window leaves it alone."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or _folder() / f"{secrets.token_hex(6)}{SUFFIX}"
        self._lock = QLockFile(f"{self.path}.lock")
        self._lock.setStaleLockTime(0)  # stale only once its process is gone, however old it is

    def claim(self) -> bool:
        return self._lock.isLocked() or self._lock.tryLock(0)

    def write(self, project: Project) -> None:
        self.claim()
        save_project(project, self.path)

    def release(self) -> None:
        self._lock.unlock()

    def discard(self) -> None:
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
