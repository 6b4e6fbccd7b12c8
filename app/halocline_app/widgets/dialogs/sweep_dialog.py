"""Run a sweep over simulated scenes, and plot and export its charts."""

import math
from collections.abc import Callable, Iterator, Sequence
from html import escape
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QGridLayout, QLabel, QVBoxLayout, QWidget

from halocline.charts import Chart
from halocline.io.writing.output import provenance, write_csv
from halocline.settings import Settings
from halocline_app.shell.tab import Tab
from halocline_app.shell.value import Value
from halocline_app.widgets.dialogs.task_dialog import TaskDialog
from halocline_app.widgets.forms.form import SettingsForm
from halocline_app.widgets.panes.plot_pane import PlotPane, Trace
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.saving import write_png
from halocline_app.widgets.theme import appearance, series_colour


class SweepDialog(TaskDialog):
    """`run(settings, progress=...)` returns the charts."""

    def __init__(
        self, tab: Tab, title: str, settings: Settings, run: Callable[..., Sequence[Chart]]
    ) -> None:
        super().__init__(tab, title, "Sweeping")
        self.settings = Value(settings)
        self.charts: Sequence[Chart] = ()
        self._run, self._made_with = run, settings
        self._export_job = tab.new_job("Exporting", banner=self.banner)
        self.controls.section("Sweep").add(SettingsForm(self.settings))
        self._sheet = QWidget()
        self._grid, self._legend = QGridLayout(), QLabel(wordWrap=True)
        column = QVBoxLayout(self._sheet)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(self._grid, 1)
        column.addWidget(self._legend)
        appearance().changed.connect(self._show_legend)
        self._panes: list[PlotPane] = []
        self.results.addWidget(self._sheet, 1)
        self._export_buttons = [
            self.add_button("Export table…", self.export_table),
            self.add_button("Export picture…", self.export_picture),
        ]
        self._show_charts(settings, ())

    def start(self) -> None:
        settings, run = self.settings.value, self._run
        self.job.submit(
            lambda progress: run(settings, progress=progress),
            lambda charts: self._show_charts(settings, charts),
        )

    def export_table(self, path: Path | None = None) -> None:
        if target := self.output_path("Export table", "Table (*.csv)", "sweep", path):
            header = ("chart", "curve", "x_label", "x", "y_label", "y", "y_low", "y_high")
            rows, made_with = list(_rows(self.charts)), [self._made_with]
            self._export_job.submit(
                lambda _: write_csv(target, header, rows, settings=made_with), lambda _: None
            )

    def export_picture(self, path: Path | None = None) -> None:
        if target := self.output_path("Export picture", "PNG image (*.png)", "sweep", path):
            image, record = self._sheet.grab().toImage(), provenance(self._made_with)
            self._export_job.submit(lambda _: write_png(image, target, record), lambda _: None)

    def _show_charts(self, settings: Settings, charts: Sequence[Chart]) -> None:
        self.charts, self._made_with = charts, settings
        for button in self._export_buttons:
            button.setEnabled(bool(charts))
        while len(self._panes) < max(1, len(charts)):
            self._panes.append(pane := PlotPane("Press Start to run the sweep", Axis(""), Axis("")))
            pane.follow(self.job)
        columns = max(1, math.ceil(math.sqrt(len(charts))))
        for place, pane in enumerate(self._panes):
            self._grid.addWidget(pane, *divmod(place, columns))
            pane.setVisible(place < max(1, len(charts)))
        for pane, chart in zip(self._panes, charts, strict=False):
            _plot(pane, chart, self._names)
        self._show_legend()

    @property
    def _names(self) -> list[str]:
        return list(dict.fromkeys(curve.name for chart in self.charts for curve in chart.curves))

    def _show_legend(self) -> None:
        solid = len(appearance().theme.series)
        entries = (
            f'<b style="color: {series_colour(index)}">{"━━" if index < solid else "╍╍"}</b>&nbsp;'
            + escape(name).replace(" ", "&nbsp;")
            for index, name in enumerate(self._names)
        )
        self._legend.setText(" &nbsp;&nbsp; ".join(entries))


def _plot(pane: PlotPane, chart: Chart, names: Sequence[str]) -> None:
    """A curve's place in `names` is its colour, so that one legend serves every chart."""

    def scaled(values: Sequence[float]) -> np.ndarray:
        array = np.asarray(values, float)
        return np.log10(np.where(array > 0, array, np.nan)) if chart.log_y else array

    pane.title.setText(chart.title)
    log_axis = Axis(chart.y_label, text=lambda value, _: f"{10**value:.3g}", ticks=_log_ticks)
    pane.set_axes(Axis(chart.x_label), log_axis if chart.log_y else Axis(chart.y_label))
    pane.layers.clear()
    pane.fit()
    traces = []
    for curve in chart.curves:
        colour = names.index(curve.name)
        dashed = colour >= len(appearance().theme.series)
        traces.append(
            Trace(
                curve.x, scaled(curve.y), colour=colour, dashed=dashed, markers=len(curve.x) <= 30
            )
        )
        if curve.interval is not None:
            ends = zip(curve.x, *map(scaled, curve.interval), strict=True)
            pane.layers.lines(curve.name, [((x, x), span) for x, *span in ends], colour, width=1)
    pane.show_traces(traces)


def _log_ticks(low: float, high: float, length_px: float) -> list[tuple[float, list[float]]]:
    steps = (1,) if high - low > 2.5 else (1, 2, 5) if high - low > 0.7 else range(1, 10)
    decades = range(math.floor(max(low, -99)), math.ceil(min(high, 99)))
    return [(1.0, [decade + math.log10(step) for decade in decades for step in steps])]


def _rows(charts: Sequence[Chart]) -> Iterator[tuple[object, ...]]:
    for chart in charts:
        for curve in chart.curves:
            low, high = curve.interval or ([None] * len(curve.x),) * 2
            for x, y, *bounds in zip(curve.x, curve.y, low, high, strict=True):
                yield chart.title, curve.name, chart.x_label, x, chart.y_label, y, *bounds
