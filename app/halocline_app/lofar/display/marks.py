"""What is drawn over a lofargram: tracks, boxes, gaps, the truth and the selection."""

from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray

from halocline.io.recordings import SoundRecording
from halocline.lofar import Annotation
from halocline.lofar.lofargram.grid import Span
from halocline_app.lofar.display.pictures import View
from halocline_app.widgets.layers import Layers, pen, qcolour
from halocline_app.widgets.theme import DETECTION, SELECTION, TRUTH

COLOURS = {"": DETECTION, "accepted": "#5cf2ff", "rejected": "#b09aa4b0", "noise": "#c8d4e0"}
GAP = "#3d454f"
_MOST_POINTS = 1200  # of a line, over three widths of the view; more would only slow panning
_MOST_THICK_POINTS = 3000  # Qt draws lines of one pixel far faster
_MOST_LABELS = 60


class AnnotationLayers:
    """Draws the annotations in or near a view. Outlines are kept until the view changes."""

    def __init__(self, layers: Layers) -> None:
        self._layers = layers
        self._view = View((0, 1), (0, 1))
        self._outlines: dict[object, NDArray[np.float64]] = {}

    def draw(self, annotations: Sequence[Annotation], view: View) -> None:
        """Each is drawn in the colour of its decision."""
        if view != self._view or len(self._outlines) > 2 * len(annotations):
            self._view, self._outlines = view, {}
        for decision, colour in COLOURS.items():
            path = self._path([each for each in annotations if each.decision == decision])
            width = 1.5 if len(path) < _MOST_THICK_POINTS else 1
            dashed = decision == "rejected"
            lines = [(path[:, 0], path[:, 1])]
            self._layers.lines(f"marks {decision}", lines, colour, width=width, dashed=dashed)
        start_s, end_s = view.span_s
        named = (each for each in annotations if each.label or each.decision == "noise")
        seen = (each for each in named if each.end_s > start_s and each.start_s < end_s)
        labels = [_label(each, max(each.start_s, start_s)) for each in islice(seen, _MOST_LABELS)]
        self._layers.labels("labels", labels)

    def highlight(self, chosen: Sequence[Annotation]) -> None:
        path = self._path(chosen)
        width = 2.5 if len(path) < _MOST_THICK_POINTS else 1
        self._layers.lines("chosen", [(path[:, 0], path[:, 1])], SELECTION, width=width)

    def _path(self, annotations: Sequence[Annotation]) -> NDArray[np.float64]:
        start_s, end_s = self._view.span_s
        first_s, last_s = 2 * start_s - end_s, 2 * end_s - start_s  # room to pan
        near = [each for each in annotations if each.end_s > first_s and each.start_s < last_s]
        for each in near:
            if each.id not in self._outlines:
                self._outlines[each.id] = _outline(each, first_s, last_s)
        return np.concatenate([np.empty((0, 2)), *(self._outlines[each.id] for each in near)])


def draw_selection(layers: Layers, selection: View | None) -> None:
    boxes = [(selection.band_hz, selection.span_s)] if selection else []
    fill_boxes(layers, "selection", boxes, SELECTION, opacity=0.15)


def draw_truth(layers: Layers, recording: SoundRecording | None) -> None:
    truth = recording.truth if recording else {}
    lines = [(path_hz, truth["line_times_s"]) for path_hz in truth.get("line_frequencies_hz", ())]
    thinned = [(x[:: 1 + len(x) // 4000], y[:: 1 + len(y) // 4000]) for x, y in lines]
    layers.lines("truth", thinned, TRUTH, width=1)


def gaps_s(recording: SoundRecording) -> list[Span]:
    return [
        (before.stop / recording.rate_hz, after.start / recording.rate_hz)
        for before, after in pairwise(recording.segments)
        if after.start > before.stop
    ]


def draw_gaps(layers: Layers, spans_s: Sequence[Span], band_hz: Span) -> None:
    fill_boxes(layers, "gaps", [(band_hz, span_s) for span_s in spans_s], GAP, opacity=1)


def fill_boxes(
    layers: Layers, name: str, boxes: Iterable[tuple[Span, Span]], colour: str, *, opacity: float
) -> None:
    """Any number of (band, span) boxes as one item."""
    corners = np.reshape(list(boxes), (-1, 2, 2))

    def make() -> list[Any]:
        (x0, x1), (y0, y1) = layers.oriented(corners[:, 0].T, corners[:, 1].T)
        look = {"pen": pg.mkPen(None) if colour == GAP else pen(colour)}
        look["brush"] = qcolour(colour, opacity)
        return [pg.BarGraphItem(x0=x0, x1=x1, y0=y0, y1=y1, **look)] if len(corners) else []

    layers.custom(name, make)


def _outline(mark: Annotation, first_s: float, last_s: float) -> NDArray[np.float64]:
    """[point, (frequency, time)] of a box's edge or of part of a line, ending in a NaN."""
    if not mark.is_line:
        corners = [(mark.low_hz, mark.start_s), (mark.high_hz, mark.start_s)]
        corners += [(mark.high_hz, mark.end_s), (mark.low_hz, mark.end_s)]
        return np.array([*corners, corners[0], (np.nan, np.nan)])
    start_s, end_s = max(mark.start_s, first_s), min(mark.end_s, last_s)
    times_s = mark.times_s[slice(*mark.times_s.searchsorted((start_s, end_s)))]
    allowed = 1 + _MOST_POINTS * (end_s - start_s) / (last_s - first_s)
    times_s = times_s[:: 1 + int(len(times_s) / allowed)]
    points = np.empty((len(times_s) + 3, 2))
    points[0, 1], points[1:-2, 1], points[-2, 1], points[-1, 1] = start_s, times_s, end_s, np.nan
    points[:, 0] = np.interp(points[:, 1], mark.times_s, mark.frequencies_hz)
    return points


def _label(mark: Annotation, time_s: float) -> tuple[float, float, str]:
    text = mark.label[:40] or "noise"
    if mark.is_line:
        return float(np.interp(time_s, mark.times_s, mark.frequencies_hz)), time_s, text
    return mark.low_hz, time_s, text
