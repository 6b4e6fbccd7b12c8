"""One tab, with where its recording came from and how to get it back."""

from collections.abc import Callable
from dataclasses import dataclass, field

from halocline.errors import InputError
from halocline.io.origin import Origin
from halocline.io.recordings import Recording
from halocline.io.writing.output import plain
from halocline.progress import Progress
from halocline.results.result import BaseResult
from halocline_app.domains import Domain
from halocline_app.failures import explain
from halocline_app.project import TabState
from halocline_app.project.contents import Groups
from halocline_app.project.kept_results import Kept, KeptResults, digest
from halocline_app.project.marks import UNSOUND, Values
from halocline_app.project.shelf import Loan, Shelf, is_same_recording
from halocline_app.shell.tab_settings import TabSettings
from halocline_app.shell.value import Value
from halocline_app.widgets.forms.form import SettingsForm

SIMULATOR_SECTION = "Simulated scene"
_CARRYING, _WORK = "carrying", "work"  # sources of notices


@dataclass(frozen=True, eq=False)
class Opened:
    """A recording, and what a worker has fetched to go with it."""

    source: Origin
    recording: Recording
    result: BaseResult | None = None  # from a file that the user opened; its settings apply
    kept: Kept | None = None  # from the project; it is shown if the settings are still the same
    typed: Values = field(default_factory=dict)  # settings from the command line


@dataclass(frozen=True)
class Stores:
    """What the tabs of one project share."""

    shelf: Shelf
    results: KeptResults

    def fetch(self, source: Origin, recording: Recording) -> Opened:
        """For a worker, since it reads files."""
        self.shelf.look_ahead(recording)
        return Opened(source, recording, kept=self.results.find(source, recording))


class Slot:
    def __init__(self, domain: Domain, stores: Stores, shown: Callable[[str], None]) -> None:
        self.domain = domain
        self.tab = domain.tab_class()()
        self.source: Origin | None = None
        self.verdict = ""
        self.carried: Groups = {}  # the calibration and corrections of an earlier recording
        self.scene = Value(domain.simulator.settings(**domain.simulator.opening))
        self.loader = self.tab.new_job("Loading")
        self._settings = TabSettings(self.tab.settings, domain)
        self._stores, self._shown = stores, shown
        self._loan: Loan | None = None
        self._carried_from = ""
        self._stored_digest = ""  # of the settings under which a stored result was shown
        self._offered_for: Origin | None = None
        self._scene_form = SettingsForm(self.scene)
        self.tab.controls.section(SIMULATOR_SECTION).add(self._scene_form)
        self.scene.listen(self.simulate)
        self.tab.edited.connect(self._offer_carrying)
        for pane in self.tab.panes:
            pane.follow(self.loader)

    @property
    def shows_stored(self) -> bool:
        return self._stored_digest == self._digest()

    def simulate(self, state: TabState | None = None) -> None:
        self._scene_form.set_hidden(self.domain.simulator.unused(self.scene.value))
        source = Origin(kind=self.domain.kind, simulation=self.scene.value.values())
        self._load("Simulating", source, state)

    def restore(self, state: TabState) -> None:
        if state.source.simulation is None:
            self._load("Opening", state.source, state)
        else:
            self.scene.set(self.domain.simulator.settings.from_values(state.source.simulation))
            self.simulate(state)

    def show(self, opened: Opened, state: TabState | None = None) -> None:
        tab, source, recording = self.tab, opened.source, opened.recording
        self._leave()
        self.loader.reset()
        tab.banner.dismiss()
        varied_scene = source.simulation and self.source and self.source.simulation
        self.source, self._loan, tab.recording = None, None, recording
        tab.reopen = source.open if source.paths else None
        self._settings.reset_own()
        tab.open(recording)
        self._settings.note_stated()
        if state is not None or not varied_scene:
            for pane in tab.panes:
                pane.reset_view()
        self._scene_form.setVisible(source.simulation is not None)
        section = tab.controls.section(SIMULATOR_SECTION)
        section.setVisible(recording.simulation is not None and not section.is_empty)
        tab.banner.set_notice(self, "\n".join(recording.notices))

        loan = self._stores.shelf.lend(self.domain.name, source, recording)
        result = self._apply_settings(opened, state or TabState(source=source), loan)
        if loan.superseded:  # as when the file was still being recorded
            self.carried, self._carried_from = loan.superseded, f"The earlier {source.name}"
        self._lay(loan)
        if state is not None:
            self._restore_view(state)
        self.source = source
        if result is not None:
            tab.show_result(result)
        self._stored_digest = "" if result is None else self._digest()
        self._offer_carrying()
        self._shown(self.domain.name)

    def compute_again(self) -> None:
        """Drop a stored result, which another release may have made."""
        if self.source is not None and self.tab.recording is not None:
            source, recording = self.source, self.tab.recording
            self.show(Opened(source, recording), self.state())
            self._stores.results.forget(source, recording)

    def follow_shelf(self) -> None:
        """Show what a merge or a relinking has changed. `shelve` must come before that."""
        if self.source is not None and self.tab.recording is not None and self._loan is not None:
            loan = self._stores.shelf.lend(self.domain.name, self.source, self.tab.recording)
            if loan.settings or self._loan.own.settings:
                self._settings.replace_own(loan.settings)
            self._lay(loan)

    def take_shared_settings(self, state: TabState) -> None:
        self._report(self._settings.apply(state.settings, own=False))

    def shelve(self) -> None:
        """Bring the shelf up to date with the open recording's work."""
        if self._loan is not None:
            marks, own = self.tab.marks(), self._settings.own()
            self._stores.shelf.take_back(self._loan, marks, own, self.verdict)

    def hold_result(self) -> None:
        recording = self.tab.recording
        if self.source and recording and (result := self.tab.result()) is not None:
            self._stores.results.hold(self.source, recording, Kept(self._digest(), result))

    def carry_on(self) -> None:
        self._report(self._settings.apply(self.carried))

    def state(self) -> TabState | None:
        if self.source is None or self._loan is None:
            return None
        return TabState(
            source=self.source,
            files=self._loan.own.files,
            settings={**self._settings.shared(), **self._settings.own()},
            panes={name: pane.saved_view() for name, pane in self.tab.saved_panes.items()},
            position=self.tab.position(),
        )

    def close(self) -> None:
        self.tab.close_jobs(wait=False)
        self.tab.edited.disconnect(self._offer_carrying)
        for widget in (self.tab.toolbar, self.tab.controls, self.tab):
            widget.hide()
            widget.deleteLater()

    def _load(self, title: str, source: Origin, state: TabState | None) -> None:
        domain, stores = self.domain, self._stores

        def work(progress: Progress) -> Opened:
            return stores.fetch(source, domain.recording_of(source, progress))

        self.loader.title = title
        self.loader.submit(work, lambda opened: self.show(opened, state))

    def _leave(self) -> None:
        if self.source is None or self._loan is None:
            return
        self.shelve()
        if self.source.paths and (own := self._settings.own()):
            self.carried, self._carried_from = own, self.source.name
        if self._loan.marks:
            self.hold_result()
            self.tab.said.emit(f"Your work on {self.source.name} is kept: see the File menu.")

    def _apply_settings(self, opened: Opened, state: TabState, loan: Loan) -> BaseResult | None:
        """Returns the stored result that answers the settings now in force, if there is one."""
        settings, result = self._settings, opened.result
        fits = not loan.settings and is_same_recording(state.files, opened.recording)
        problems = settings.apply(state.settings, own=fits)
        if result is not None:
            made_with = {group.key: group.values() for group in result.settings}
            settings.apply({key: made_with[key] for key in made_with.keys() & self.tab.settings})
        if loan.settings:
            before = settings.own()
            problems += settings.replace_own(loan.settings)
            if result is not None and plain(before) != plain(settings.own()):
                result = None
                loan.notices.append(
                    "The result was made with another calibration or other corrections than this "
                    "project has for the recording, so it is computed again with the project's."
                )
        self._report(problems)
        try:
            settings.apply_typed(opened.typed)
        except InputError as error:
            self.tab.banner.set_error(settings, explain(error))
        if result is None and opened.kept and opened.kept.settings_digest == self._digest():
            return opened.kept.result
        return result

    def _lay(self, loan: Loan) -> None:
        tab, self._loan = self.tab, None  # work that fails to restore must not be shelved over
        tab.restore_marks(loan.marks)
        tab.undo_stack.clear()
        # A mark that the tab cannot show stays on the shelf, and does not count as deleted.
        loan.marks, loan.settings = tuple(tab.marks()), self._settings.own()
        self._loan, self.verdict = loan, loan.own.verdict
        tab.banner.set_notice(_WORK, "\n".join(loan.notices))

    def _restore_view(self, state: TabState) -> None:
        try:
            if state.position:
                self.tab.restore_position(state.position)
        except (*UNSOUND, LookupError, TypeError, ValueError):  # stored values, of any shape
            self.tab.banner.set_notice("position", "The saved position could not be read.")
        for name, pane in self.tab.saved_panes.items():
            pane.restore_view(state.panes.get(name, {}))

    def _report(self, problems: list[str]) -> None:
        self.tab.banner.set_notice(self._settings, "\n".join(problems))

    def _offer_carrying(self) -> None:
        offered = self.carried and self.source and self.source.paths and not self._settings.own()
        if offered and self._offered_for is not self.source:
            self._offered_for = self.source
            text = f"{self._carried_from} has {self._settings.described(self.carried)}."
            self.tab.banner.set_notice(_CARRYING, text, ("Use here too", self.carry_on))
        elif not offered:
            self.tab.banner.set_notice(_CARRYING, "")

    def _digest(self) -> str:
        groups = (*self.domain.command.job.settings, *self.domain.work.per_recording)
        held = self.tab.settings
        return digest({g.key: held[g.key].value.values() for g in groups if g.key in held})
