"""Bearing and range cuts at the cursor, and the table that compares the methods there."""

from dataclasses import dataclass

import numpy as np

from halocline.oawrs import METHODS
from halocline.oawrs.maps import measuring
from halocline.oawrs.maps.measuring import Cuts
from halocline_app.oawrs.model import OawrsModel
from halocline_app.oawrs.pictures.guides import RowUnit
from halocline_app.oawrs.pictures.making import MethodPicture
from halocline_app.oawrs.pictures.panes import BEARING, row_axis
from halocline_app.oawrs.view_settings import TRUTH, WHOLE_ARRAY
from halocline_app.widgets.panes.plot_pane import PlotPane, Trace
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.table import Column, Table
from halocline_app.widgets.theme import GUIDE, series_colour

# The three of the paper's comparison get the theme's first colours, which differ the most.
_ORDER = dict.fromkeys(["cbf", "unrolled", WHOLE_ARRAY, *METHODS, TRUTH])
_COLOURS = {name: index for index, name in enumerate(_ORDER)}
_BEAMS_SHOWN, _ROWS_SHOWN = 8, 30  # on either side of the cursor
_DEEPEST_DB = 60
_SCORE_COLUMNS = (4, 5)


@dataclass(frozen=True, eq=False)
class MethodRow:
    picture: MethodPicture
    cuts: Cuts
    nmse: float | None
    gain: float | None


class CutsView:
    """Owns three widgets, which the tab lays out. The table's colours are the curves' legend."""

    def __init__(self, model: OawrsModel) -> None:
        self._model = model
        self.bearing = PlotPane("Bearing cut", BEARING, Axis("Level", "dB"))
        self.rows = PlotPane("Range cut", Axis("Range"), Axis("Level", "dB"))
        self.table = Table(
            [
                Column("Method", lambda row: row.picture.label),
                Column("dB", lambda row: row.cuts.level_db, ".1f"),
                Column("Width", lambda row: row.cuts.bearing_width_deg, lambda deg: f"{deg:.2f}°"),
                Column("Length", lambda row: row.cuts.row_width, self._length),
                Column("NMSE", lambda row: row.nmse, ".3f"),
                Column("Gain", lambda row: row.gain, ".1f"),
            ],
            key=lambda row: row.picture.name,
            colour=lambda row: series_colour(_COLOURS[row.picture.name]),
        )
        self.table.horizontalHeader().setToolTip(
            "The level at the cursor, and the 3 dB widths of the nearest peak in bearing and in "
            "range.\nFor a simulated scene: the NMSE against the truth, and CBF's error over "
            "the method's."
        )
        for pane in (self.bearing, self.rows):
            pane.follow(model.beam_job)
        for value in (model.source, model.cbf, model.deconvolved, model.companions):
            value.listen(self._render)
        model.cursor.listen(self._moved)

    def _length(self, width: float) -> str:
        cbf = self._model.cbf.value
        return RowUnit.of(cbf.beams).length(width) if cbf else ""

    def _moved(self) -> None:
        self.bearing.fitted = self.rows.fitted = True
        self._render()

    def _show_rows(self, rows: list[MethodRow]) -> None:
        names = {row.picture.name for row in self.table.rows}
        self.table.show_rows(rows)
        for column in _SCORE_COLUMNS:
            self.table.setColumnHidden(column, all(row.nmse is None for row in rows))
        if names != {row.picture.name for row in rows}:
            self.table.resizeColumnsToContents()

    def _render(self) -> None:
        shown, cursor = self._model.shown(), self._model.cursor.value
        if not shown or cursor is None:
            for pane in (self.bearing, self.rows):
                pane.show_traces([])
                pane.layers.clear()
            self.bearing.title.setText("Bearing cut")
            self.rows.title.setText("Range cut" if self._model.active else "Time cut")
            self._show_rows([])
            return
        beams, (bearing_deg, row) = shown[0].beams, cursor
        cbf_nmse = next((p.score.cbf_nmse for p in shown if p.score), None)
        rows = []
        for picture in shown:
            nmse, gain = (picture.score.nmse, picture.score.gain) if picture.score else (None, None)
            nmse = cbf_nmse if picture.name == "cbf" else nmse
            rows.append(
                MethodRow(picture, measuring.cuts(beams, picture.polar, *cursor), nmse, gain)
            )
        self._show_rows(rows)

        axis = row_axis(shown[0])
        if self.rows.x_axis.title != axis.title:
            self.rows.set_axes(axis, self.rows.y_axis)
        self.bearing.title.setText(f"Bearing cut at {RowUnit.of(beams).text(row)}")
        self.rows.title.setText(f"{'Range' if beams.active else 'Time'} cut at {bearing_deg:+.1f}°")
        beam_deg = float(beams.width_deg(bearing_deg))
        across, along = zip(*((r.cuts.along_bearing, r.cuts.along_rows) for r in rows), strict=True)
        for pane, x, levels, at, reach in (
            (self.bearing, beams.bearing_deg, across, bearing_deg, _BEAMS_SHOWN * beam_deg),
            (self.rows, beams.rows, along, row, _ROWS_SHOWN * beams.row_step),
        ):
            traces = [
                Trace(x, y, colour=_COLOURS[picture.name], dashed=picture.name == TRUTH)
                for picture, y in zip(shown, levels, strict=True)
            ]
            near = np.array(levels, float)[:, np.abs(x - at) <= reach]
            near = near[np.isfinite(near)]
            span = None
            if near.size:
                span = max(near.min(), near.max() - _DEEPEST_DB) - 1, near.max() + 2
            window = max(at - reach, x[0]), min(at + reach, x[-1])
            pane.show_traces(traces, x=window if window[0] < window[1] else None, y=span)
            pane.layers.bands("cursor", [(at, at)], GUIDE)
