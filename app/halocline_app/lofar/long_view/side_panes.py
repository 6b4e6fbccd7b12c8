"""Beside the long-term average: the percentile spectra, and the chosen band against time."""

from dataclasses import replace

import numpy as np

from halocline_app.lofar.long_view.long_axes import FrequencyScale
from halocline_app.lofar.long_view.long_model import LongModel
from halocline_app.lofar.long_view.long_pane import Unsaved
from halocline_app.widgets.panes.pane import Range
from halocline_app.widgets.panes.plot_pane import PlotPane, Trace
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.theme import SELECTION

_DRAWN_PERCENTS = (95, 50, 5)
_MARGIN_DB = 2


class PercentilePane(Unsaved, PlotPane):
    """Its frequencies are level with the long-term average's, whose axis serves both."""

    def __init__(self, model: LongModel) -> None:
        super().__init__("Percentiles", Axis(""), Axis("dB"), transposed=True)
        self.axis_items["left"].set_shown(False)
        self.view.setMouseEnabled(False, False)
        self._legend.anchor((0, 1), (0, 1), (2, -2))  # the sea is loudest at low frequencies
        self.setToolTip("The spectra of the selection, or of the view. Click to plot a decidecade.")
        self._model = model

    def show_spectra(self, scale: FrequencyScale, heights_in_view: Range) -> None:
        self.describe = lambda height, level_db: f"{level_db:.1f} dB"
        if (spectra := self._model.spectra.value) is None:
            self.show_traces([])
            self.layers.clear()
            return
        levels, spread = spectra.levels, spectra.distribution
        heights = scale.height(levels.frequencies_hz)
        traces = [
            Trace(heights, spread.percentiles_db[spread.percents.index(percent)], f"{percent} %")
            for percent in _DRAWN_PERCENTS
        ]
        traces.append(Trace(heights, spread.mean_db, "Mean"))
        seen = (heights >= heights_in_view[0]) & (heights <= heights_in_view[1])
        seen_db = np.array([trace.y for trace in traces])[:, seen]
        seen_db = seen_db[np.isfinite(seen_db)]
        fitted = (seen_db.min() - _MARGIN_DB, seen_db.max() + _MARGIN_DB) if seen_db.size else None
        self.set_axes(scale.axis(), Axis(levels.density_unit))
        self.show_traces(traces, y=fitted)
        what = "selection" if self._model.selection.value else "view"
        self.title.setText(f"Percentiles of the {what}")
        chosen = levels.level_settings.broadband_hz
        bands = [tuple(scale.height(chosen))] if chosen else []
        self.layers.bands("band", bands, SELECTION, opacity=0.1)


class BandPane(Unsaved, PlotPane):
    """x is the level and y a place on the ruler, so that it lies under the long-term average."""

    def __init__(self, model: LongModel) -> None:
        super().__init__("Band level", Axis("dB"), Axis(""), transposed=True)
        self.view.setMouseEnabled(True, False)
        self._model = model

    def show_band(self, time_axis: Axis) -> None:
        if (picture := self._model.picture) is None:
            self.show_traces([])
            return
        (start_s, end_s), edges_s = self._model.places_s, picture.average.edges_s
        seen_db = picture.band_db[(edges_s[1:] > start_s) & (edges_s[:-1] < end_s)]
        seen_db = seen_db[np.isfinite(seen_db)]
        fitted = (seen_db.min() - _MARGIN_DB, seen_db.max() + _MARGIN_DB) if seen_db.size else None
        self.set_axes(Axis(picture.levels.level_unit), replace(time_axis, label="", unit=""))
        # Steps, so that a column between two gaps is drawn too.
        self.show_traces([Trace(picture.band_db.repeat(2), edges_s.repeat(2)[1:-1])], x=fitted)
        self.title.setText("Level from {:.5g} to {:.5g} Hz".format(*picture.levels.broadband_hz))
