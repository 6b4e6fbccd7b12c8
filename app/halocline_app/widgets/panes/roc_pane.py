"""A detector's hits against its false alarms, beside the line of pure chance."""

from halocline.array_types import Floats
from halocline_app.widgets.panes.plot_pane import PlotPane, Trace
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.theme import GUIDE


class RocPane(PlotPane):
    def __init__(
        self, title: str, false_label: str, found_label: str, *, widest: float = 1
    ) -> None:
        super().__init__(title, Axis(false_label), Axis(found_label))
        self._widest = widest

    def show_curve(self, curve: tuple[Floats, Floats] | None) -> None:
        """`curve` holds the false-alarm and detection rates."""
        chance = Trace((0, 1), (0, 1), colour=GUIDE, dashed=True)
        traces = [chance, Trace(*curve, colour=0)] if curve else [chance]
        self.show_traces(traces, x=(-0.03 * self._widest, 1.03 * self._widest), y=(-0.05, 1.05))
