"""The open project's file: what was last saved in it, and what another window has saved since."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtCore import QLockFile

from halocline.errors import InputError
from halocline.io.identity import KnownFile, whole_digest
from halocline.io.writing.output import plain
from halocline_app.project import Project, load_project, save_project
from halocline_app.project.merging import Merge, same_work

_LOCK_WAIT_MS = 5000
_MOST_ANCESTORS = 100


@dataclass(frozen=True)
class ProjectFile:
    path: Path | None = None
    saved: Project = Project()  # noqa: RUF009
    digest: str = ""  # of the file's bytes when it held `saved`
    merged: bool = False  # whether saving it took in another window's work

    @classmethod
    def read(cls, path: Path) -> "ProjectFile":
        digest = whole_digest(path)  # first: a save that comes between then only causes a merge
        return cls(path, load_project(path), digest)

    @classmethod
    def behind(cls, recovered: Project) -> "ProjectFile":
        """The project that a recovery file is a copy of."""
        if (known := recovered.copy_of) is None:
            return cls()
        try:
            file = cls.read(known.path)
        except (InputError, OSError):
            return cls()
        # If it was saved since, what both began from is unknown, and a merge keeps all of both.
        return file if file.digest == known.identity else cls(known.path, digest=known.identity)

    def as_copy(self, project: Project) -> Project:
        return replace(project, copy_of=KnownFile(self.path, self.digest) if self.path else None)

    def differs(self, project: Project) -> bool:
        """Work always counts; recordings and shared settings count once there is a project."""

        def tabs(version: Project) -> object:
            shown = {
                name: (tab.source.identity, tab.source.overrides, tab.settings)
                for name, tab in version.tabs.items()
                if self.path and (name in self.saved.tabs or tab.source.paths)
            }
            return plain(shown)

        worth_keeping = [
            work
            for work in project.work
            if self.path or work.source.paths or work.marks or work.verdict
        ]
        return not same_work(worth_keeping, self.saved.work) or tabs(project) != tabs(self.saved)

    def save(
        self, project: Project, path: Path, agreed: Callable[[list[str]], bool]
    ) -> "ProjectFile | None":
        """Merge in what was saved meanwhile. `agreed` is asked if some of that must give way."""
        lock = QLockFile(str(path.with_name(f".{path.name}.lock")))
        if not lock.tryLock(_LOCK_WAIT_MS) and lock.error() == QLockFile.LockError.LockFailedError:
            raise InputError(f"Another window is saving {path.name}. Try again.")
        try:
            is_own = self.path and path.exists() and path.resolve() == self.path.resolve()
            line = (*self.saved.ancestors, self.digest) if is_own else ()
            if merged := bool(is_own) and whole_digest(path) != self.digest:
                found = ProjectFile.read(path)
                # What an old copy or a stranger lacks has not been deleted, so all of ours stays.
                base = self.saved if self.digest in found.saved.ancestors else Project()
                merge = Merge(base, project, found.saved)
                if merge.conflicts and not agreed(merge.conflicts):
                    return None
                project, line = merge.project, (*found.saved.ancestors, found.digest)
            project = replace(project, ancestors=line[-_MOST_ANCESTORS:])
            save_project(project, path)
            return ProjectFile(path, project, whole_digest(path), merged)
        finally:
            lock.unlock()
