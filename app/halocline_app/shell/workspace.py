"""Everything that is open: the tabs, built when first shown, and the work on each recording."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from halocline.io import NeedsMapping, write_recording
from halocline.io.origin import Origin
from halocline.io.recordings import Recording
from halocline_app.domains import DOMAINS, domain_of
from halocline_app.home import home_folder
from halocline_app.project import Project, TabState, Work
from halocline_app.shell.dispatch import Dispatcher
from halocline_app.shell.jobs import Job, Reporter
from halocline_app.shell.slot import Slot
from halocline_app.shell.tab import Tab


class Workspace(QObject):
    tab_built = Signal(object)
    tabs_closed = Signal()
    shown = Signal()  # another tab has come up, or a tab has another recording
    opened = Signal(object)  # a Origin that the user asked for
    needs_mapping = Signal(object)  # a Origin that the user must describe
    activity_changed = Signal()
    edited = Signal()

    def __init__(self, parent: QObject, first_tab: str) -> None:
        super().__init__(parent)
        self.current = first_tab
        self.asks_for_mappings = True
        self.slots: dict[str, Slot] = {}
        self.opener = Job("Opening", Dispatcher(self).post)
        self.opener.state.listen(self._opener_changed)
        self._shelf: dict[str, Work] = {}
        # A project's tabs stay here until they are restored, so that saving again loses nothing.
        self._waiting: dict[str, TabState] = {}

    @property
    def tab(self) -> Tab:
        return self._slot(self.current).tab

    @property
    def source(self) -> Origin | None:
        return self._slot(self.current).source

    @property
    def jobs(self) -> list[Job]:
        return [self.opener, *(job for slot in self.slots.values() for job in slot.tab.jobs)]

    @property
    def busy(self) -> bool:
        return any(job.busy for job in self.jobs)

    @property
    def missing(self) -> list[Path]:
        """Recordings that the project names, but that are no longer where they were."""
        holders: list[TabState | Work] = [*self._waiting.values(), *self._shelf.values()]
        return list(dict.fromkeys(path for holder in holders for path in holder.source.missing))

    def show_tab(self, name: str) -> None:
        self.current = name
        self._fill_current()
        self.shown.emit()

    def open(self, source: Origin, settings: Mapping[str, Any] | None = None) -> None:
        """Open files in the tab that suits them. A failure leaves what is open as it was."""

        def ask(error: Exception) -> bool:
            if asks := self.asks_for_mappings and isinstance(error, NeedsMapping):
                self.needs_mapping.emit(source)
            return asks

        self.opener.submit(
            source.open, lambda opened: self._take(source, opened, settings), failed=ask
        )

    def simulate(self) -> None:
        self._waiting.pop(self.current, None)
        self._slot(self.current).simulate()

    def snapshot(self) -> Project:
        for slot in self.slots.values():
            slot.shelve()
        tabs = {name: state for name, slot in self.slots.items() if (state := slot.state())}
        return Project(
            current_tab=self.current, tabs=tabs | self._waiting, work=tuple(self._shelf.values())
        )

    def load(self, project: Project) -> None:
        """Replace everything that is open."""
        self.opener.reset()
        for slot in self.slots.values():
            slot.close()
        if self.slots:
            self.tabs_closed.emit()
        self.slots.clear()
        self._shelf = {work.source.identity: work for work in project.work}
        self._waiting = dict(project.tabs)
        self.show_tab(project.current_tab)

    def relink(self, old: Path, new: Path) -> None:
        self.load(self.snapshot().with_sources(lambda source: source.relinked(old, new)))

    def refresh(self) -> None:
        """Start again whatever was cancelled in the tab that is shown."""
        slot = self._slot(self.current)
        if slot.tab.recording is None:
            self._fill_current()
        elif slot.loader.state.value.stale:
            slot.simulate()
        else:
            slot.tab.refresh()

    def cancel(self) -> None:
        for job in self.jobs:
            job.cancel()

    def close(self) -> None:
        self.opener.close(wait=False)
        for slot in self.slots.values():
            slot.tab.close_jobs()

    def _slot(self, name: str) -> Slot:
        if name not in self.slots:
            slot = self.slots[name] = Slot(DOMAINS[name], self._shelf, self._recording_shown)
            slot.tab.activity_changed.connect(self.activity_changed)
            slot.tab.edited.connect(self.edited)
            slot.tab.handed_over.connect(self._hand_over)
            self.tab_built.emit(slot.tab)
        return self.slots[name]

    def _fill_current(self) -> None:
        slot = self._slot(self.current)
        if slot.tab.recording is not None or slot.loader.busy or self.opener.busy:
            return
        state = self._waiting.get(self.current)
        if state is None:
            slot.simulate()
        else:
            slot.restore(state)

    def _take(
        self, source: Origin, recording: Recording, settings: Mapping[str, Any] | None
    ) -> None:
        domain = domain_of(recording)
        source = replace(source, kind=domain.kind)
        slot = self._slot(domain.name)
        given = TabState(source=source, settings=dict.fromkeys(slot.tab.settings, settings or {}))
        self.current = domain.name
        slot.show(source, recording, given)
        self.opened.emit(source)

    def _hand_over(self, recording: Recording) -> None:
        """A recording made in one tab becomes a file, so that work on it can be opened again."""
        path = home_folder() / "derived" / f"{secrets.token_hex(6)}.h5"

        def write(progress: Reporter) -> Recording:
            path.parent.mkdir(exist_ok=True)
            write_recording(path, recording)
            return replace(source.open(), name=recording.name)

        source = Origin(paths=(path,))
        self.opener.submit(write, lambda written: self._take(source, written, None))

    def _recording_shown(self, name: str) -> None:
        self._waiting.pop(name, None)
        self.shown.emit()
        self.edited.emit()

    def _opener_changed(self) -> None:
        state = self.opener.state.value
        if state.stale and not state.busy:  # nothing came of it: do not leave the tab empty
            self.show_tab(self.current)
        self.activity_changed.emit()
