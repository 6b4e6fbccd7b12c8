"""All that a deployment adds to the Lofargram tab: a page, a section of the dock, and exports."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtWidgets import QGridLayout, QPushButton, QToolButton, QWidget

from halocline.io.recordings import SoundRecording
from halocline.lofar import BandLevels, LevelSettings, Report
from halocline.results.formats import Format
from halocline.results.result import BaseResult
from halocline_app.lofar.deployment import plotted_series
from halocline_app.lofar.deployment.pages import Pages
from halocline_app.lofar.deployment.search_model import EVERYTHING, SearchModel
from halocline_app.lofar.deployment.store_dialog import (
    StoreDialog,
    remember_store_folder,
    store_folder,
)
from halocline_app.lofar.display.panes import Display
from halocline_app.lofar.long_view.calendar_pane import HourlyContacts, hourly_contacts
from halocline_app.lofar.long_view.long_axes import duration_text
from halocline_app.lofar.long_view.long_model import LongModel
from halocline_app.lofar.model import LofarModel
from halocline_app.shell.jobs import Write
from halocline_app.shell.tab import Export, Tab
from halocline_app.shell.value import Value
from halocline_app.widgets.text import ElidedLabel

_SECTION = "Deployment"
_LOFARGRAM_TOOLS = ("AINP", "Compare", "Harmonics", "Draw", "Listen")
_CSV = "CSV (*.csv)"


class Deployment:
    """`pages` takes the place of the tab's `body`. Make it before the tab's other controls."""

    def __init__(self, tab: Tab, model: LofarModel, display: Display, body: QWidget) -> None:
        self._tab, self._model, self._display = tab, model, display
        self.store = Value(store_folder())
        self.store.listen(lambda: remember_store_folder(self.store.value))
        self.long = LongModel(tab.new_job, model.calibration, self.store)
        self.searching = SearchModel(tab.new_job, model, self.store, self.long.first_drawn)
        self.pages = Pages(model, self.long, display, body)
        self._forms = [
            tab.add_settings(_SECTION, self.long.look),
            tab.add_settings(_SECTION, self.long.settings, only=["broadband_hz"]),
        ]
        self._section = tab.controls.section(_SECTION)
        self._searches, self._status = QWidget(), ElidedLabel(role="muted")
        self._section.add(self._searches)
        self._section.hide()
        model.lofargram.listen(self._follow_channel)

    def add_tools(self) -> None:
        tab, tip = self._tab, "The levels of the whole recording, minute by minute"
        self._turning = tab.add_tool("Long view", self._turn, "V", tip)
        self._turning.setCheckable(True)
        self._search_actions = [
            tab.add_tool("Search selection", self._search_part, "", "Or the view, if none is made"),
            tab.add_tool("Search all", partial(self.searching.search, EVERYTHING)),
        ]
        storing = tab.add_dialog("Store…", self._store_dialog)
        grid = QGridLayout(self._searches)
        grid.setContentsMargins(0, 0, 0, 0)
        for column, action in enumerate(self._search_actions):
            grid.addWidget(button := QPushButton(action.text()), 0, 2 * column, 1, 2)
            button.setToolTip(action.toolTip())
            button.clicked.connect(action.trigger)
        (link := QToolButton()).setText(storing.text())
        link.setProperty("role", "link")
        link.clicked.connect(storing.trigger)
        grid.addWidget(self._status, 1, 0, 1, 3)
        grid.addWidget(link, 1, 3)
        for each in BandLevels.formats():
            prepare = partial(self._levels, each)
            tab.exports.append(
                Export(f"Levels as {each.label}", each.file_filter, prepare, "Levels")
            )
        plotted: dict[str, Callable[[], Write]] = {
            "Long-term average and band level": partial(
                plotted_series.long_term_average, self.long
            ),
            "Percentile spectra in view": partial(plotted_series.percentile_spectra, self.long),
            "Contacts by hour": self._contacts_by_hour,
            "Average spectrum": partial(plotted_series.average_spectrum, self._model),
        }
        for title, gather in plotted.items():
            tab.exports.append(Export(title, _CSV, gather, "Plotted series"))
        tab.commands["Select"].toggled.connect(self._show_state)
        self.pages.settled.connect(self._show_state)
        self.pages.currentChanged.connect(self._show_contacts)
        for source in (self.searching.outline, self._model.notebook.change, self.long.ruler):
            source.listen(self._show_contacts)
        self._show_state()

    def open(self, recording: SoundRecording) -> None:
        """Call it after the tab's model and display have opened the recording."""
        self.long.open(recording)
        self._follow_channel()
        usual_hz = LevelSettings().broadband_below(recording.rate_hz / 2)
        self._forms[1].show_chosen("broadband_hz", usual_hz)
        self.searching.open(None)
        self.pages.open()
        self.searching.open(recording if self.pages.deployed else None)
        self._show_state()

    def refresh(self) -> None:
        self.searching.refresh()
        if self.long.ruler.value:
            self.long.wake()

    def show_result(self, result: BaseResult) -> None:
        """Call it after the tab's model has taken a result of its own."""
        if isinstance(result, Report):
            self.searching.show_result(result)
        elif isinstance(result, BandLevels):
            lofargram = self._model.lofargram
            lofargram.set(replace(lofargram.value, channel=result.level_settings.channel))
            self.long.show_result(result)
            self.pages.show_long(None)

    def position(self) -> dict[str, Any]:
        ruler, places_s = self.long.ruler.value, self.long.view_s
        span_s = ruler.span_s(places_s) if ruler and places_s else None
        return {"long_view": self.pages.long_shown, "long_span_s": span_s}

    def restore_position(self, position: Mapping[str, Any]) -> None:
        ruler, span_s = self.long.ruler.value, position.get("long_span_s")
        if position.get("long_view") or self.pages.deployed:
            self.pages.show_long(tuple(ruler.place_s(span_s)) if ruler and span_s else None)
        if not position.get("long_view", self.pages.deployed):
            self.pages.restore_lofargram()

    def _turn(self) -> None:
        self.pages.turn(not self.pages.long_shown)
        self._show_state()

    def _follow_channel(self) -> None:
        self.long.settings.set(replace(self.long.settings.value, channel=self._model.channel))

    def _search_part(self) -> None:
        in_lofargram = self._model.selection.value or self._display.main.in_view
        self.searching.search(self.long.span_s if self.pages.long_shown else in_lofargram.span_s)

    def _store_dialog(self) -> StoreDialog:
        def pause() -> None:
            self.long.job.cancel()
            self.searching.stop()

        return StoreDialog(self._tab, self.store, pause, self.refresh)

    def _levels(self, chosen: Format) -> Write:
        measure = self.long.measurement()
        return lambda path, progress: chosen.write(measure(progress), path)

    def _contacts_by_hour(self) -> Write:
        settings = self._model.detection_settings(), self._model.searcher.contact_settings.value
        return plotted_series.contacts_by_hour(
            self._hourly() if self.pages.deployed else None, settings
        )

    def _hourly(self) -> HourlyContacts | None:
        """Without the contacts that the analyst has rejected."""
        recording, ruler = self.long.recording, self.long.ruler.value
        if recording is None or ruler is None:
            return None
        outline, kept = self.searching.outline.value, self._model.notebook.items
        seen = outline.sightings if outline else ()
        standing = [s for s in seen if s.id not in kept or kept[s.id].decision != "rejected"]
        searched_s = outline.pieces_s[outline.searched] if outline else np.empty((0, 2))
        return hourly_contacts(ruler.coverage, recording.start_time, searched_s, standing)

    def _show_contacts(self) -> None:
        outline, ruler = self.searching.outline.value, self.long.ruler.value
        if self.pages.long_view and self.pages.long_shown and (hourly := self._hourly()):
            self.pages.long_view.show_contacts(hourly)
        if ruler is not None:
            searched_s = outline.pieces_s[outline.searched] if outline else [[0, 0]]
            done_s = float(np.diff(ruler.coverage.to_sound_s(searched_s)).sum())
            done = duration_text(done_s) if done_s else "None"
            self._status.setText(f"{done} of {duration_text(ruler.coverage.sound_s)} searched")

    def _show_state(self) -> None:
        pages, toolbar = self.pages, self._tab.toolbar
        offered = pages.deployed or pages.long_shown
        self._turning.setChecked(pages.long_shown)
        if offered != (self._turning in toolbar.actions()):
            if offered:
                toolbar.insertAction(toolbar.actions()[0], self._turning)
            else:
                toolbar.removeAction(self._turning)
        for name in _LOFARGRAM_TOOLS:
            self._tab.commands[name].setEnabled(not pages.long_shown)
        self._section.setVisible(offered)
        for form in self._forms:
            form.setVisible(pages.long_shown)
        self._searches.setVisible(pages.deployed)
        for action in self._search_actions:
            action.setEnabled(pages.deployed)
        if pages.long_view:
            pages.long_view.pane.set_drawing(self._tab.commands["Select"].isChecked())
        self.searching.look_at(None if pages.long_shown else self._display.main.in_view.span_s)
