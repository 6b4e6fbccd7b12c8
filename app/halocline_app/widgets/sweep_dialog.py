"""Run a sweep over simulated scenes, and plot and export its charts."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QGridLayout, QWidget

from halocline.charts import Chart
from halocline.io.output import provenance, write_csv
from halocline.settings import Settings
from halocline_app.shell.tab import Tab
from halocline_app.shell.value import Value
from halocline_app.widgets.form import SettingsForm
from halocline_app.widgets.plot_pane import PlotPane, Trace
from halocline_app.widgets.saving import ask_save_path, write_png
from halocline_app.widgets.task_dialog import TaskDialog
from halocline_app.widgets.view_box import Axis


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
        self._grid = QGridLayout(self._sheet)
        self._grid.setContentsMargins(0, 0, 0, 0)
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
        if target := path or ask_save_path(self, "Export table", "Table (*.csv)", "sweep"):
            header = ("chart", "curve", "x_label", "x", "y_label", "y", "y_low", "y_high")
            rows = list(_rows(self.charts))
            self._export_job.submit(lambda _: write_csv(target, header, rows), lambda _: None)

    def export_picture(self, path: Path | None = None) -> None:
        if target := path or ask_save_path(self, "Export picture", "PNG image (*.png)", "sweep"):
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
            _plot(pane, chart)


def _plot(pane: PlotPane, chart: Chart) -> None:
    def scaled(values: Sequence[float]) -> np.ndarray:
        array = np.asarray(values, float)
        return np.log10(np.where(array > 0, array, np.nan)) if chart.log_y else array

    pane.title.setText(chart.title)
    pane.plot.getAxis("left").logMode = chart.log_y
    text = (lambda value, _: f"{10**value:.3g}") if chart.log_y else None
    pane.set_axes(Axis(chart.x_label), Axis(chart.y_label, text=text))
    pane.layers.clear()
    pane.fit()
    pane.show_traces(
        [Trace(c.x, scaled(c.y), c.name, markers=len(c.x) <= 30) for c in chart.curves]
    )
    for index, curve in enumerate(chart.curves):
        if curve.interval is not None:
            bars = zip(curve.x, *map(scaled, curve.interval), strict=True)
            pane.layers.lines(
                curve.name, [((x, x), (low, high)) for x, low, high in bars], index, width=1
            )


def _rows(charts: Sequence[Chart]) -> Iterator[tuple[object, ...]]:
    for chart in charts:
        for curve in chart.curves:
            low, high = curve.interval or ([None] * len(curve.x),) * 2
            for x, y, *bounds in zip(curve.x, curve.y, low, high, strict=True):
                yield chart.title, curve.name, chart.x_label, x, chart.y_label, y, *bounds
