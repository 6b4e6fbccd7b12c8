"""The average spectrum beside the lofargram."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from halocline.lofar.lofargram.grid import Span
from halocline_app.lofar.display.harmonic_cursor import HarmonicCursor
from halocline_app.lofar.display.lofargram_pane import FREQUENCY
from halocline_app.lofar.display.pictures import Pictures, View
from halocline_app.lofar.model import LofarModel
from halocline_app.widgets.panes.pane import Pane
from halocline_app.widgets.panes.plot_pane import PlotPane, Trace
from halocline_app.widgets.panes.view_box import Axis

_MOST_POINTS = 2000


class SpectrumPane(PlotPane):
    """Levels, never normalised, over the selection or else over the time in view."""

    def __init__(self, model: LofarModel) -> None:
        super().__init__("Average", FREQUENCY, Axis("dB"))
        self._model = model
        self._comb = HarmonicCursor(self, model.comb_hz, labelled=False)
        self._margins = self.canvas.ci.layout.getContentsMargins()

    def reset_view(self) -> None:
        """Its frequencies are the lofargram's, and its levels always fit."""

    def restore_view(self, saved: Mapping[str, Any]) -> None:
        """As for `reset_view`."""

    def line_up(self, panes: Sequence[Pane]) -> None:
        """Put each frequency level with the lofargram's, whose axis then serves both.

        Under two waterfalls that cannot be, so it shows an axis of its own.
        """
        sideways, (left, top, right, bottom) = self.layers.transposed, self._margins
        self.axis_items["left"].set_shown(not sideways)
        self.axis_items["bottom"].set_shown(sideways or len(panes) > 1)
        canvas, picture = panes[0].canvas, panes[0].view.sceneBoundingRect()
        corner = self.canvas.mapFromGlobal(canvas.mapToGlobal(picture.topRight()))
        if sideways:
            top = max(corner.y(), 0)
        elif len(panes) == 1:
            right = max(self.canvas.width() - corner.x(), 0)
        self.canvas.ci.setContentsMargins(left, top, right, bottom)

    def show_view(self, view: View) -> None:
        model, selection = self._model, self._model.selection.value
        span_s = (selection or view).span_s
        names = ["before", "after"] if len(model.shown) > 1 else [""]
        traces = [
            _trace(p, span_s, view.band_hz, n) for p, n in zip(model.shown, names, strict=True)
        ]
        self.title.setText("Selection" if selection else "Average")
        self.set_axes(FREQUENCY, Axis(model.calibration.value.density_unit))
        self.show_traces([trace for trace in traces if trace])


def _trace(pictures: Pictures, span_s: Span, band_hz: Span, name: str) -> Trace | None:
    """The part of the spectrum that is in view, thinned to the screen without losing a line."""
    if (picture := pictures.sharpest(span_s, band_hz)) is None:
        return None
    first, last = np.searchsorted(picture.frequencies_hz, band_hz)
    without_offset = int(picture.frequencies_hz[0] == 0)  # that bin is emptied on purpose
    seen = slice(max(first - 1, without_offset), last + 1)
    frequencies_hz, levels_db = (
        picture.frequencies_hz[seen],
        picture.average_spectrum_db(span_s)[seen],
    )
    size = 1 + len(levels_db) // _MOST_POINTS
    starts = np.arange(0, len(levels_db), size)
    middles = np.minimum(starts + size // 2, len(levels_db) - 1)
    return Trace(frequencies_hz[middles], np.fmax.reduceat(levels_db, starts), name)
