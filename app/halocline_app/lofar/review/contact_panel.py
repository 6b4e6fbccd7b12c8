"""The evidence for a contact's approach: its level, and its Doppler curve with the fit."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSplitter

from halocline.lofar import Contact
from halocline.lofar.contacts.figures import closing_speeds
from halocline_app.lofar.display.time_axis import time_axis
from halocline_app.lofar.model import LofarModel
from halocline_app.lofar.review.listing import Row
from halocline_app.widgets.panes.plot_pane import PlotPane, Trace
from halocline_app.widgets.panes.view_box import Axis

_TIME, _CLOSING = Axis("Time", "s"), Axis("Closing speed", "m/s")


class ContactPanel(QSplitter):
    """It follows the chosen contact, or else shows the first."""

    def __init__(self, model: LofarModel) -> None:
        super().__init__()
        self._model = model
        self.level = PlotPane("Level", _TIME, Axis("dB"))
        self.doppler = PlotPane("Doppler", _TIME, _CLOSING)
        for pane in (self.level, self.doppler):
            self.addWidget(pane)
            pane.follow(model.searcher.job)
        self.setSizes([500, 500])
        for source in (model.chosen, model.listing.rows, model.listing.edited):
            source.listen(self._render)

    def showEvent(self, event: QShowEvent) -> None:
        self._render()

    def _render(self) -> None:
        if not self.isVisible():
            return
        model = self._model
        rows = model.chosen_contacts() or model.listing.contacts
        if not rows or not isinstance(contact := rows[0].item, Contact):
            self.level.title.setText("No contact")
            self.doppler.title.setText("")
            for pane in (self.level, self.doppler):
                pane.show_traces([])
            return
        clock = time_axis(model.clock_start)
        self.level.set_axes(clock, Axis(model.calibration.value.level_unit))
        self.doppler.set_axes(clock, _CLOSING)
        self.level.title.setText(f"{rows[0].name}: level of its lines")
        self.level.show_traces([Trace(contact.times_s, rows[0].levels_db)])
        self._show_doppler(rows[0], contact)

    def _show_doppler(self, row: Row, contact: Contact) -> None:
        speed_mps = self._model.searcher.contact_settings.value.sound_speed_mps
        heard, fit = closing_speeds(contact, row.marks, speed_mps)
        traces = [Trace(*heard, name="Heard")]
        if fit is not None:
            traces.append(Trace(*fit, name="Fitted passage", dashed=True))
        self.doppler.title.setText("Doppler" if fit else "The lines show no whole passage")
        self.doppler.show_traces(traces)
