"""Everything that is open: the tabs, built when first shown, and the work on each recording."""

import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from operator import call
from pathlib import Path
from threading import Event
from typing import Any

from PySide6.QtCore import QObject, Signal

from halocline.errors import InputError
from halocline.io import NeedsMapping, write_recording
from halocline.io.origin import Origin
from halocline.io.recordings import Recording, SoundRecording
from halocline_app.domains import DOMAINS, Domain, domain_of
from halocline_app.home import home_folder
from halocline_app.project import Project, TabState
from halocline_app.project.kept_results import KeptResults
from halocline_app.project.reopening import RecordingNotFound, is_result, reopened
from halocline_app.project.shelf import Shelf, lost
from halocline_app.shell.dispatch import Dispatcher
from halocline_app.shell.jobs import Job, Reporter
from halocline_app.shell.slot import Opened, Slot, Stores
from halocline_app.shell.tab import Tab

_FEWEST_ELEMENTS = 3  # sound with so many channels may come from an array


class Workspace(QObject):
    tab_built = Signal(object)
    tabs_closed = Signal()
    shown = Signal()  # another tab has come up, or a tab has another recording
    opened = Signal(object)  # an Origin that the user asked for
    needs_mapping = Signal(object)  # an Origin that the user must describe
    needs_recording = Signal(object, str, bool)  # a result, why, and whether it needs a folder
    batch_changed = Signal(bool)  # whether to open its first result
    activity_changed = Signal()
    edited = Signal()

    def __init__(self, parent: QObject, first_tab: str) -> None:
        super().__init__(parent)
        self.current = first_tab
        self.asks_for_mappings = True
        self.batch: Path | None = None
        self.slots: dict[str, Slot] = {}
        post = Dispatcher(self).post
        self.opener, self._builder = Job("Opening", post), Job("Loading", post)
        self._builder.state.listen(self._builder_changed)
        self._wanted = first_tab  # the tab that is being built
        self.opener.state.listen(self._opener_changed)
        self.stores = Stores(Shelf(Project()), KeptResults())
        # A project's tabs stay here until they are restored, so that saving again loses nothing.
        self._waiting: dict[str, TabState] = {}
        self._senders: dict[tuple[Path, ...], str] = {}  # the tab that made each derived recording

    @property
    def slot(self) -> Slot:
        return self._slot(self.current)

    @property
    def tab(self) -> Tab:
        return self.slot.tab

    @property
    def source(self) -> Origin | None:
        return self.slot.source

    @property
    def jobs(self) -> list[Job]:
        of_tabs = (job for slot in self.slots.values() for job in slot.tab.jobs)
        return [self.opener, self._builder, *of_tabs]

    @property
    def busy(self) -> bool:
        return any(job.busy for job in self.jobs)

    @property
    def missing(self) -> list[Path]:
        """Recordings that the project names, but that are no longer where they were."""
        paths = [path for state in self._waiting.values() for path in state.source.missing]
        for work in self.stores.shelf.works.values():
            if (work.marks or work.format_1) and (absent := lost(work)):
                paths += work.source.missing or [file.path for file in absent]
        return [path for path in dict.fromkeys(paths) if not path.exists()]

    def input_paths(self) -> list[Path]:
        """The files of every tab and of the project, which no output may replace."""
        works = self.stores.shelf.works.values()
        shelved = [path for work in works for path in work.source.paths]
        return shelved + [path for slot in self.slots.values() for path in slot.tab.own_paths()]

    def bring_up(self, name: str) -> None:
        """`show_tab`, in steps that leave the window responsive while a new tab is built."""
        if name in self.slots:
            self.show_tab(name)
        else:
            self._wanted, work = name, partial(self._build_tab, DOMAINS[name])
            self._builder.submit(work, lambda _: self.show_tab(name), call)

    def show_tab(self, name: str) -> None:
        self._builder.reset()
        self.current = name
        self._fill_current()
        for slot in self.slots.values():
            sent = slot.tab.recording
            is_ours = slot.source and self._senders.get(slot.source.paths) == name
            if sent and is_ours and (result := slot.tab.result()) is not None:
                self.tab.hear_back(sent.name, result)
        self.shown.emit()

    def open(
        self,
        source: Origin,
        settings: Mapping[str, Any] | None = None,
        *,
        recording_at: Path | None = None,
    ) -> None:
        """Open a recording, or a result with its recording, in the tab that suits it.

        A failure leaves what is open as it was.
        """
        stores, typed = self.stores, settings or {}

        def work(progress: Reporter) -> Opened:
            if not (typed or source.options or source.overrides) and is_result(source):
                opened = _with_result(source, stores, progress, recording_at)
            else:
                opened = replace(stores.fetch(source, source.open(progress)), typed=typed)
            self._build_tab(domain_of(opened.recording), progress)
            return opened

        def ask(error: Exception) -> bool:
            if not self.asks_for_mappings:
                return False
            if isinstance(error, NeedsMapping):
                self.needs_mapping.emit(source)
            elif isinstance(error, RecordingNotFound):
                self.needs_recording.emit(source, str(error), error.is_folder)
            return isinstance(error, NeedsMapping | RecordingNotFound)

        self.opener.submit(work, lambda opened: self._take(opened, source), call, ask)

    def open_scene(self, tab: str, source: Origin) -> None:
        self._slot(tab).restore(TabState(source=source))
        self.show_tab(tab)

    def simulate(self) -> None:
        self._waiting.pop(self.current, None)
        self.slot.simulate()

    def review(self, batch: Path | None, *, open_first: bool = True) -> None:
        """List the results in a batch's folder, or with None put the list away."""
        self.batch = batch
        self.batch_changed.emit(open_first)
        if self.slots or not self.busy:
            self.show_tab(self.current)

    def judge(self, verdict: str) -> None:
        """Give the recording that is shown, as a whole, a verdict."""
        self.slot.verdict = verdict
        self.slot.shelve()
        self.edited.emit()

    def snapshot(self) -> Project:
        for slot in self.slots.values():
            slot.shelve()
        tabs = {name: state for name, slot in self.slots.items() if (state := slot.state())}
        return Project(
            current_tab=self.current,
            tabs=tabs | self._waiting,
            work=tuple(self.stores.shelf.works.values()),
            batch=self.batch,
            set_aside=self.stores.shelf.set_aside,
        )

    def keep_results(self, project: Path) -> None:
        """Write the finished results beside the project."""
        self.stores.results.project = project
        for name, slot in self.slots.items():
            # The scene that a tab opened on, and that the user has left, is not worth the room.
            if name == self.current or slot.tab.marks() or (slot.source and slot.source.paths):
                slot.hold_result()
        self.stores.results.write()

    def load(self, project: Project, path: Path | None = None) -> None:
        """Replace everything that is open."""
        self.opener.reset()
        self._builder.reset()
        for slot in self.slots.values():
            slot.close()
        if self.slots:
            self.tabs_closed.emit()
        self.slots.clear()
        self.stores = Stores(Shelf(project), KeptResults(path))
        self._waiting = dict(project.tabs)
        self.current = project.current_tab
        self.review(project.batch, open_first=False)

    def change_shelf(self, change: Callable[[Shelf], object]) -> None:
        """Change the project's work behind the tabs, which then show it."""
        for slot in self.slots.values():
            slot.shelve()
        change(self.stores.shelf)
        for slot in self.slots.values():
            slot.follow_shelf()
        self.edited.emit()

    def take_merged(self, project: Project) -> None:
        """Show this project's work, joined with another window's."""
        self.change_shelf(lambda shelf: shelf.replace_all(project))
        for name, state in project.tabs.items():
            if name in self.slots and self.slots[name].source is not None:
                self.slots[name].take_shared_settings(state)
            else:
                self._waiting[name] = state

    def relink(self, old: Path, new: Path, *, despite_identity: bool = False) -> None:
        self.change_shelf(lambda shelf: shelf.relink(old, new, despite_identity=despite_identity))
        for name, state in self._waiting.items():
            if state.source.missing:
                self._waiting[name] = replace(state, source=state.source.relinked(old, new))
        self.show_tab(self.current)

    def refresh(self) -> None:
        """Start again whatever was cancelled in the tab that is shown, or was not computed here."""
        slot = self.slot
        if slot.tab.recording is None:
            self._fill_current()
        elif slot.loader.state.value.stale:
            slot.simulate()
        elif slot.shows_stored:
            slot.compute_again()
        else:
            slot.tab.refresh()

    def cancel(self) -> None:
        for job in self.jobs:
            job.cancel()

    def close(self, *, wait: bool) -> None:
        self.opener.close(wait=False)
        self._builder.close(wait=False)
        for slot in self.slots.values():
            slot.tab.close_jobs(wait=wait)

    def _slot(self, name: str) -> Slot:
        if name not in self.slots:
            slot = self.slots[name] = Slot(DOMAINS[name], self.stores, self._recording_shown)
            slot.tab.input_paths = self.input_paths
            slot.tab.activity_changed.connect(self.activity_changed)
            slot.tab.edited.connect(self.edited)
            slot.tab.handed_over.connect(self._hand_over)
            self.tab_built.emit(slot.tab)
        return self.slots[name]

    def _build_tab(self, domain: Domain, progress: Reporter) -> None:
        """For a worker: import the tab, then wait while the window spends a turn building it."""
        if domain.name not in self.slots:
            domain.tab_class()
            built = Event()

            def build() -> None:
                try:
                    self._slot(domain.name)
                finally:
                    built.set()

            progress.publish(build)
            while not built.wait(0.05):
                progress.check()

    def _fill_current(self) -> None:
        slot = self.slot
        if slot.tab.recording is not None or slot.loader.busy or self.opener.busy:
            return
        state = self._waiting.get(self.current)
        if state is None:
            slot.simulate()
        else:
            slot.restore(state)

    def _take(self, opened: Opened, asked: Origin) -> None:
        recording, domain = opened.recording, domain_of(opened.recording)
        channels = recording.channels if isinstance(recording, SoundRecording) else 0
        may_be_array = channels >= _FEWEST_ELEMENTS and asked.kind is None and not opened.result
        ask = partial(self.needs_mapping.emit, replace(asked, kind="array"))
        if may_be_array and self.asks_for_mappings and self._is_looking_at("oawrs"):
            ask()
            return
        source = replace(opened.source, kind=domain.kind)
        saved = self._waiting.get(domain.name, TabState(source=source))
        self.current = domain.name
        self.slot.show(replace(opened, source=source), replace(saved, panes={}, position={}))
        if may_be_array:
            offer = f"This has {channels} channels. If they are an array's, OAWRS can image them."
            self.tab.banner.set_notice(self, offer, ("Open as an array…", ask))
        self.opened.emit(asked if opened.result else source)

    def _is_looking_at(self, tab: str) -> bool:
        return self.current == tab and tab in self.slots

    def _hand_over(self, recording: Recording) -> None:
        """A recording made in one tab becomes a file, so that work on it can be opened again."""
        stem = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", recording.name)[:60]
        path = home_folder() / "derived" / secrets.token_hex(4) / f"{stem}.h5"
        source = Origin(paths=(path,))
        self._senders[source.paths] = self.current

        def write(progress: Reporter) -> Opened:
            path.parent.mkdir(parents=True)
            write_recording(path, recording, progress=progress)
            return Opened(source, source.open())

        self.opener.submit(write, lambda opened: self._take(opened, source))

    def _recording_shown(self, name: str) -> None:
        self._waiting.pop(name, None)
        self.shown.emit()
        self.edited.emit()

    def _builder_changed(self) -> None:
        state = self._builder.state.value
        if state.stale and not state.busy:  # the tab bar has moved on, so the tab must follow
            self.show_tab(self._wanted)
        self.activity_changed.emit()

    def _opener_changed(self) -> None:
        state = self.opener.state.value
        if state.stale and not state.busy:  # nothing came of it: do not leave the tab empty
            self.show_tab(self.current)
        self.activity_changed.emit()


def _with_result(
    stored: Origin, stores: Stores, progress: Reporter, recording_at: Path | None
) -> Opened:
    try:
        source, recording, result = reopened(stored.paths[0], progress, recording_at=recording_at)
    except RecordingNotFound as absent:
        if recording_at is not None or absent.job != "image":
            raise
        try:  # an image is a recording of a kind too, which can be deconvolved afresh
            return stores.fetch(stored, stored.open(progress))
        except InputError:
            raise absent from None
    stores.shelf.look_ahead(recording)
    return Opened(source, recording, result=result)
