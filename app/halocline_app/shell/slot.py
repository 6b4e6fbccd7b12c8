"""One tab, with where its recording came from and how to get it back."""

from collections.abc import Callable
from importlib import import_module

from halocline.io.origin import Origin
from halocline.io.recordings import Recording
from halocline_app.domains import Domain
from halocline_app.failures import explain
from halocline_app.project import TabState, Work
from halocline_app.shell.tab import Tab
from halocline_app.shell.value import Value
from halocline_app.widgets.form import SettingsForm

SIMULATOR_SECTION = "Simulated scene"


class Slot:
    """`shelf` holds the work on recordings that are not open, by their identity."""

    def __init__(
        self, domain: Domain, shelf: dict[str, Work], shown: Callable[[str], None]
    ) -> None:
        self.domain = domain
        module = import_module(f"halocline_app.{domain.name}.tab")
        self.tab: Tab = getattr(module, f"{domain.name.capitalize()}Tab")()
        self.source: Origin | None = None
        self.scene = Value(domain.simulator.settings())
        self.loader = self.tab.new_job("Loading")
        self._shelf, self._shown = shelf, shown
        self._scene_form = SettingsForm(self.scene)
        self.tab.controls.section(SIMULATOR_SECTION).add(self._scene_form)
        self.scene.listen(self.simulate)
        for pane in self.tab.panes:
            pane.follow(self.loader)

    def simulate(self, state: TabState | None = None) -> None:
        scene, run = self.scene.value, self.domain.simulator.run
        source = Origin(kind=self.domain.kind, simulation=scene.values())
        self.loader.title = "Simulating"
        self.loader.submit(
            lambda progress: run(scene, progress=progress),
            lambda made: self.show(source, made, state),
        )

    def restore(self, state: TabState) -> None:
        if state.source.simulation is not None:
            try:
                self.scene.set(self.domain.simulator.settings.from_values(state.source.simulation))
            except ValueError as error:
                self.tab.banner.set_error(self, explain(error))
            self.simulate(state)
        else:
            self.loader.title = "Opening"
            self.loader.submit(
                state.source.open, lambda opened: self.show(state.source, opened, state)
            )

    def show(self, source: Origin, recording: Recording, state: TabState | None = None) -> None:
        tab = self.tab
        self.shelve()
        self.loader.reset()
        tab.banner.dismiss()
        varied_scene = source.simulation and self.source and self.source.simulation
        self.source, tab.recording = None, recording
        tab.reopen = source.open if source.paths else None
        tab.open(recording)
        tab.undo_stack.clear()
        if state is not None or not varied_scene:
            for pane in tab.panes:
                pane.reset_view()
        self._scene_form.setVisible(source.simulation is not None)
        tab.controls.section(SIMULATOR_SECTION).setVisible(recording.simulation is not None)
        tab.banner.set_notice(self, "\n".join(recording.notices))
        if state is not None:
            self._apply(state)
        if (work := self._shelf.get(source.identity)) is not None:
            tab.restore_work(work.content)
        self.source = source  # last: work that failed to restore must not be shelved over
        self._shown(self.domain.name)

    def shelve(self) -> None:
        """Bring the shelf up to date with the open recording's work."""
        if self.source is None:
            return
        if content := self.tab.work():
            self._shelf[self.source.identity] = Work(
                tab=self.domain.name, source=self.source, content=content
            )
        else:
            self._shelf.pop(self.source.identity, None)

    def state(self) -> TabState | None:
        if self.source is None:
            return None
        return TabState(
            source=self.source,
            settings={key: value.value.values() for key, value in self.tab.settings.items()},
            panes=tuple(pane.saved_view() for pane in self.tab.panes),
            position=self.tab.position(),
        )

    def close(self) -> None:
        self.tab.close_jobs(wait=False)
        for widget in (self.tab.toolbar, self.tab.controls, self.tab):
            widget.hide()
            widget.deleteLater()

    def _apply(self, state: TabState) -> None:
        for key, value in self.tab.settings.items():
            try:
                value.set(value.value.updated(state.settings.get(key, {})))
            except ValueError as error:
                self.tab.banner.set_error(key, explain(error))
        if state.position:
            self.tab.restore_position(state.position)
        for pane, view in zip(self.tab.panes, state.panes, strict=False):
            pane.restore_view(view)
