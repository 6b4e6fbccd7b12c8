"""What is drawn over a lofargram: tracks, boxes, gaps, the truth and the selection."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray

from halocline.io.recordings import SoundRecording
from halocline.lofar import Annotation
from halocline.lofar.grid import Span
from halocline_app.lofar.pictures import View
from halocline_app.widgets.layers import Layers, pen, qcolour
from halocline_app.widgets.theme import DETECTION, SELECTION, TRUTH

COLOURS = {"": DETECTION, "accepted": "#5cf2ff", "rejected": "#b09aa4b0", "noise": "#c8d4e0"}
_GAP = "#6b7683"
_POINTS_ACROSS = 600  # finer paths than this across the view would only slow panning
_MOST_LABELS = 60


def draw_annotations(layers: Layers, annotations: Sequence[Annotation], view: View) -> None:
    """Draw what lies in or near the view, in the colour of its decision."""
    start_s, end_s = view.span_s
    width_s = end_s - start_s
    near = [a for a in annotations if a.end_s > start_s - width_s and a.start_s < end_s + width_s]
    for decision, colour in COLOURS.items():
        group = [each for each in near if each.decision == decision]
        paths = [_outline(each, view) for each in group]
        width = 1.5 if sum(len(path[0]) for path in paths) < 3000 else 1
        layers.lines(f"marks {decision}", paths, colour, width=width, dashed=decision == "rejected")
    named = [a for a in near if (a.label or a.decision == "noise") and a.end_s > start_s]
    labels = [_label(each, max(each.start_s, start_s)) for each in named if each.start_s < end_s]
    layers.labels("labels", labels[:_MOST_LABELS])


def draw_chosen(layers: Layers, chosen: Sequence[Annotation], view: View) -> None:
    width = 2.5 if len(chosen) < 10 else 1
    layers.lines("chosen", [_outline(each, view) for each in chosen], SELECTION, width=width)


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
    fill_boxes(layers, "gaps", [(band_hz, span_s) for span_s in spans_s], _GAP, opacity=0.45)


def fill_boxes(
    layers: Layers, name: str, boxes: Iterable[tuple[Span, Span]], colour: str, *, opacity: float
) -> None:
    """Any number of (band, span) boxes as one item."""
    corners = np.reshape(list(boxes), (-1, 2, 2))

    def make() -> list[Any]:
        (x0, x1), (y0, y1) = layers.oriented(corners[:, 0].T, corners[:, 1].T)
        look = {"pen": pen(colour), "brush": qcolour(colour, opacity)}
        return [pg.BarGraphItem(x0=x0, x1=x1, y0=y0, y1=y1, **look)] if len(corners) else []

    layers.custom(name, make)


def _outline(mark: Annotation, view: View) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """(frequencies, times) of a box's edge, or of as much of a line as the view needs."""
    if not mark.is_line:
        across_hz = [mark.low_hz, mark.high_hz, mark.high_hz, mark.low_hz, mark.low_hz]
        along_s = [mark.start_s, mark.start_s, mark.end_s, mark.end_s, mark.start_s]
        return np.array(across_hz), np.array(along_s)
    width_s = view.span_s[1] - view.span_s[0]
    ends_s = (
        max(mark.start_s, view.span_s[0] - width_s),
        min(mark.end_s, view.span_s[1] + width_s),
    )
    first, last = np.searchsorted(mark.times_s, ends_s)
    step_s = (mark.end_s - mark.start_s) / len(mark.times_s)
    stride = 1 + int(width_s / _POINTS_ACROSS / max(step_s, 1e-9))
    times_s = np.concatenate([ends_s[:1], mark.times_s[first:last:stride], ends_s[1:]])
    return np.interp(times_s, mark.times_s, mark.frequencies_hz), times_s


def _label(mark: Annotation, time_s: float) -> tuple[float, float, str]:
    text = mark.label[:40] or "noise"
    if mark.is_line:
        return float(np.interp(time_s, mark.times_s, mark.frequencies_hz)), time_s, text
    return mark.low_hz, time_s, text
