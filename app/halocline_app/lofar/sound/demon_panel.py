"""DEMON of the selection, or of the time in view."""

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QSplitter

from halocline.lofar import Demon
from halocline_app.lofar.display.harmonic_cursor import HarmonicCursor
from halocline_app.lofar.display.time_axis import time_axis
from halocline_app.lofar.model import LofarModel
from halocline_app.shell.value import Value
from halocline_app.widgets.panes.colour_scale import ColourScale
from halocline_app.widgets.panes.image_pane import ImagePane
from halocline_app.widgets.panes.plot_pane import PlotPane, Trace
from halocline_app.widgets.panes.view_box import Axis

_RATE = Axis("Modulation rate", "Hz")


class DemonPanel(QSplitter):
    """It is computed only while it is shown. Its comb starts on the fitted shaft rate."""

    def __init__(self, model: LofarModel) -> None:
        super().__init__()
        self._model = model
        self.spectrum = PlotPane("DEMON", _RATE, Axis("dB"))
        scale = ColourScale((30, 99.8), 12)
        self.image = ImagePane("", _RATE, Axis("Time", "s"), unit="dB", scale=scale)
        self.comb_hz: Value[float | None] = Value(None)
        self._comb = HarmonicCursor(self.spectrum, self.comb_hz)
        for pane in (self.spectrum, self.image):
            self.addWidget(pane)
            pane.follow(model.demon.job)
        self.setSizes([600, 400])
        self.image.link(self.spectrum, "x")
        self.spectrum.clicked.connect(lambda rate_hz, _: self.comb_hz.set(max(rate_hz, 0.1)))
        model.demon.result.listen(self._render)

    def showEvent(self, event: QShowEvent) -> None:
        self._model.demon.wanted.set(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self._model.demon.wanted.set(False)

    def _render(self) -> None:
        demon = self._model.demon.result.value
        self.comb_hz.set(demon.propeller.shaft_hz if demon and demon.propeller else None)
        self.spectrum.title.setText(_verdict(demon) if demon else "DEMON")
        if demon is None:
            self.image.clear()
            self.spectrum.show_traces([])
            return
        self.image.set_axes(_RATE, time_axis(self._model.clock_start, upright=True))
        rates_hz, times_s = demon.picture.centres()
        self.image.title.setText("Envelope of {:g}–{:g} Hz".format(*demon.cavitation_band_hz))
        self.image.show_image(demon.picture.levels_db, rates_hz, times_s + demon.start_s)
        self.image.fit()
        # The first two bins hold slow changes of level, which would dwarf the rest.
        rates_hz, spectrum_db = demon.rates_hz[2:], demon.spectrum_db[2:]
        top_db = max(1.3 * float(spectrum_db.max()), 6)
        self.spectrum.show_traces([Trace(rates_hz, spectrum_db)], y=(-0.2 * top_db, top_db))


def _verdict(demon: Demon) -> str:
    propeller = demon.propeller
    if demon.pulses_hz is not None:
        return f"Pulses, {demon.pulses_hz:.2f} a second: an echo sounder or clicks, not a propeller"
    if propeller is None:
        return "No steady modulation"
    if propeller.blades is None:
        return f"Modulation at {propeller.shaft_hz:.2f} Hz: shaft or blade rate"
    return (
        f"Shaft {propeller.shaft_hz:.2f} Hz ({60 * propeller.shaft_hz:.0f} rpm)  ·  "
        f"{propeller.blades} blades  ·  blade rate {propeller.blade_hz:.2f} Hz"
    )
