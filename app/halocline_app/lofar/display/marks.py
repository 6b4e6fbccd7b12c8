"""What is drawn over a lofargram: tracks, boxes, gaps, the truth and the selection."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray

from halocline.io.recordings import SoundRecording
from halocline.lofar import Annotation, Contact
from halocline.lofar.lofargram.coverage import unbroken_runs
from halocline.lofar.lofargram.grid import Span
from halocline_app.lofar.display.pictures import View
from halocline_app.widgets.panes.layers import Layers, pen, qcolour
from halocline_app.widgets.theme import DETECTION, SELECTION, TRUTH

COLOURS = {"": DETECTION, "accepted": "#5cf2ff", "rejected": "#9aa4b0", "noise": "#c8d4e0"}
GAP = "#3d454f"
_RAIL_PX = 4.5  # how far from a line its two rails run
_POINT_PX = 3  # the spacing of a rail's points
_TICK_POINTS, _TICK_EVERY = 5, 32  # unless its line is chosen, only this much of a rail is drawn
MOST_MARKED = 300  # more would hide the picture
_MOST_LABELS = 60
# An undecided line's opacity, by the score that it passes. Noise alone scores 10 once in days.
_OPACITIES, _FAINTEST = ((30.0, 1.0), (10.0, 0.6)), 0.35
_STYLES = (("rejected", 0.6), ("", _FAINTEST), ("", 0.6), ("", 1), ("accepted", 1), ("noise", 1))


class AnnotationLayers:
    """Marks each line with pairs of ticks, or rails if it is chosen, and leaves it in sight."""

    def __init__(self, layers: Layers) -> None:
        self._layers = layers
        self._view, self._size_px = View((0, 1), (0, 1)), (1.0, 1.0)
        self._outlines: dict[tuple[Annotation, bool], NDArray[np.float64]] = {}
        self._drawn: dict[str, list[Annotation]] = {}

    def look_at(self, view: View, size_px: tuple[float, float]) -> View:
        """`size_px` is along frequency, then time. Returns the area to draw, with room to pan."""
        if (view, size_px) != (self._view, self._size_px) or len(self._outlines) > 5000:
            self._view, self._size_px, self._outlines, self._drawn = view, size_px, {}, {}
        return View(_tripled(view.span_s), _tripled(view.band_hz))

    def draw(self, marks: Sequence[Annotation], contacts: Sequence[tuple[str, Contact]]) -> None:
        """The colour shows the decision. Each contact is named at its closest point."""
        styled: dict[tuple[str, float], list[Annotation]] = {style: [] for style in _STYLES}
        for mark in marks:
            styled[mark.decision, _opacity(mark)].append(mark)
        for (decision, opacity), own in styled.items():
            name = f"marks {decision} {opacity}"
            if own != self._drawn.get(name) or name not in self._layers:
                self._drawn[name], path = own, self._path(own)
                colour = f"#{round(255 * opacity):02x}{COLOURS[decision][1:]}"
                self._layers.lines(name, [(path[:, 0], path[:, 1])], colour, width=_width(path))
        (start_s, end_s), (low_hz, high_hz) = self._view.span_s, self._view.band_hz
        named = (each for each in marks if each.label or each.decision == "noise")
        seen = (each for each in named if each.end_s > start_s and each.start_s < end_s)
        labels = [_label(each, max(each.start_s, start_s)) for each in islice(seen, _MOST_LABELS)]
        self._layers.labels("labels", labels)
        passing = [(n, c.closest_s) for n, c in contacts if c.closest_s is not None]
        shown = [(n, t) for n, t in passing if start_s <= t <= end_s][:_MOST_LABELS]
        ticks = [((low_hz, high_hz), (time_s, time_s)) for _, time_s in shown]
        self._layers.lines("closest", ticks, "#60ffffff", width=1, dashed=True)
        names = [(high_hz, time_s, f"{name[:40]}, closest") for name, time_s in shown]
        self._layers.labels("contacts", names, anchor=(0, 0) if self._layers.transposed else (1, 1))

    def admit(self, in_view: int) -> None:
        """Say so, when there are too many in view to mark them all."""
        text = f"The surest {MOST_MARKED} of {in_view:,} are marked. Zoom in for the rest."
        corner = (self._view.band_hz[0], self._view.span_s[0], text)
        self._layers.labels("crowd", [corner] * (in_view > MOST_MARKED))

    def highlight(self, chosen: Sequence[Annotation]) -> None:
        path = self._path(chosen[:MOST_MARKED], whole=True)
        self._layers.lines("chosen", [(path[:, 0], path[:, 1])], SELECTION, width=1)

    def _path(self, marks: Sequence[Annotation], *, whole: bool = False) -> NDArray[np.float64]:
        view, (across_px, along_px) = self._view, self._size_px
        first_s, last_s = _tripled(view.span_s)
        rail_hz = _RAIL_PX * (view.band_hz[1] - view.band_hz[0]) / max(across_px, 250)
        step_s = _POINT_PX * (view.span_s[1] - view.span_s[0]) / max(along_px, 100)
        near = [(each, whole) for each in marks if each.end_s > first_s and each.start_s < last_s]
        for key in near:
            if key not in self._outlines:
                self._outlines[key] = _outline(*key, (first_s, last_s), step_s, rail_hz)
        return np.concatenate([np.empty((0, 2)), *(self._outlines[each] for each in near)])


def draw_selection(layers: Layers, selection: View | None) -> None:
    boxes = [(selection.band_hz, selection.span_s)] if selection else []
    fill_boxes(layers, "selection", boxes, SELECTION, opacity=0.15)


def draw_truth(layers: Layers, recording: SoundRecording | None) -> None:
    truth = recording.truth if recording else {}
    lines = [(path_hz, truth["line_times_s"]) for path_hz in truth.get("line_frequencies_hz", ())]
    thinned = [(x[:: 1 + len(x) // 4000], y[:: 1 + len(y) // 4000]) for x, y in lines]
    layers.lines("truth", thinned, TRUTH, width=1)


def gaps_s(recording: SoundRecording) -> list[Span]:
    return (unbroken_runs(recording).ravel()[1:-1].reshape(-1, 2) / recording.rate_hz).tolist()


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


def _outline(
    mark: Annotation, whole: bool, span_s: Span, step_s: float, rail_hz: float
) -> NDArray[np.float64]:
    """[point, (frequency, time)] round a box or round part of a line, ending in a NaN."""
    if mark.is_line:
        start_s, end_s = max(mark.start_s, span_s[0]), min(mark.end_s, span_s[1])
        steps = np.arange(np.ceil(start_s / step_s), end_s / step_s)
        times_s = np.concatenate([[start_s], steps * step_s, [end_s]])
        path_hz = np.interp(times_s, mark.times_s, mark.frequencies_hz)
        if not whole:  # neighbours' ticks are staggered, so that each pair is seen as one
            stagger = _TICK_POINTS * round(mark.frequency_hz / rail_hz)
            path_hz[3:-3][(steps[2:-2] + stagger) % _TICK_EVERY >= _TICK_POINTS] = np.nan
        below_hz, above_hz = path_hz - rail_hz, path_hz + rail_hz
    else:
        times_s = np.array([mark.start_s, mark.end_s])
        below_hz, above_hz = np.full(2, mark.low_hz), np.full(2, mark.high_hz)
    across_hz = np.concatenate([below_hz, above_hz[::-1], below_hz[:1], [np.nan]])
    along_s = np.concatenate([times_s, times_s[::-1], times_s[:1], [np.nan]])
    drawn = np.isfinite(across_hz)
    return np.column_stack([across_hz, along_s])[drawn | np.roll(drawn, 1)]


def _width(path: NDArray[np.float64]) -> float:
    return 1.2 if len(path) < 3000 else 1  # Qt draws lines of one pixel far faster


def _opacity(mark: Annotation) -> float:
    if mark.decision or mark.score is None:
        return 0.6 if mark.decision == "rejected" else 1.0
    return next((opacity for score, opacity in _OPACITIES if mark.score >= score), _FAINTEST)


def _tripled(span: Span) -> Span:
    return 2 * span[0] - span[1], 2 * span[1] - span[0]


def _label(mark: Annotation, time_s: float) -> tuple[float, float, str]:
    text = mark.label[:40] or "noise"
    if mark.is_line:
        return float(np.interp(time_s, mark.times_s, mark.frequencies_hz)), time_s, text
    return mark.low_hz, time_s, text
