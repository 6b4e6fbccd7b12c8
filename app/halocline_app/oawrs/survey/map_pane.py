"""The survey's map, with its shoals, its doubtful cells and the depth contours."""

import numpy as np

from halocline.array_types import Floats
from halocline.oawrs import SurveyMap
from halocline.oawrs.survey.layers import fish_per_m2
from halocline.oawrs.survey.survey_map import SurveyMark
from halocline_app.oawrs.model import OawrsModel
from halocline_app.oawrs.pictures.guides import Line, RowUnit
from halocline_app.widgets import theme
from halocline_app.widgets.panes.image_pane import ImagePane
from halocline_app.widgets.panes.view_box import Axis

_DOUBT, _CONTOUR = "#808890", "#7088c8e8"
_OPACITY = np.array([0, 0.35, 0.7, 0.7])  # for each value of the marks: noise hides more
_CAUSES = {SurveyMark.SIDE_UNKNOWN: "side not known", SurveyMark.NOISE: "under noise"}
_MOST_CONTOURS, _MOST_LABELS = 7, 20


class SurveyPane(ImagePane):
    """Its colours have a scale of their own, since it does not show received level."""

    def __init__(self, model: OawrsModel) -> None:
        super().__init__("Survey", Axis("East", "m"), Axis("North", "m"), unit="dB")
        self._model = model
        self._fish: Floats | None = None
        self._shown: tuple[object, ...] = ()
        self.describe = self._describe
        self.follow(model.surveyor.job)

    def render_survey(self) -> None:
        survey, cbf = self._model.surveyor.found.value, self._model.cbf.value
        if survey is None or cbf is None or not self._model.shows_survey:
            self._shown = ()
            self.set_geometry(square=self._model.shows_survey)
            failure = self._model.surveyor.job.state.value.failure
            self.clear(failure.message if failure else "Inverting the pings…")
            return
        if (wanted := (survey, self._model.view.value.contacts)) == self._shown:
            return
        if not self._shown:
            self.set_geometry(square=True)
        self._shown = wanted
        solved, grid, unit = survey.map, survey.map.grid, RowUnit.of(cbf.beams)
        self._fish = fish_per_m2(solved, cbf.recipe)
        fish_db = 0.0 if self._fish is None else cbf.recipe.survey.target_strength_db or 0.0
        self.set_axes(*(Axis(name, unit.name, text=unit.tick) for name in ("East", "North")))
        self.title.setText("Scattering strength" if self._fish is None else "Fish density")
        self.set_unit(solved.unit if self._fish is None else "dB re 1 fish/m²")
        low_db, high_db = solved.colour_range_db
        levels = low_db - fish_db, high_db - fish_db
        self.show_image(solved.strength_db - fish_db, grid.east_m, grid.north_m, levels=levels)
        shade = _OPACITY[solved.marks]
        self.show_overlay("doubt", shade, grid.east_m, grid.north_m, colour=_DOUBT)
        lines, labels = _depth_contours(solved)
        self.layers.lines("depths", lines, _CONTOUR, width=1)
        self.layers.labels("depth labels", labels, "#" + _CONTOUR[3:], anchor=(0.5, 0.5))
        self.draw_shoals()

    def draw_shoals(self) -> None:
        """Dashed where the side is not known."""
        surveyor = self._model.surveyor
        survey, chosen = surveyor.found.value, surveyor.chosen.value
        shoals = survey.shoals if survey and self._model.view.value.contacts else ()
        outlines = {s: tuple(np.transpose([*s.outline_m, s.outline_m[0]])) for s in shoals}
        for name, known in (("shoals", True), ("mirrored shoals", False)):
            lines = [line for shoal, line in outlines.items() if shoal.side_known == known]
            self.layers.lines(name, lines, theme.DETECTION, width=1, dashed=not known)
        self.layers.lines(
            "chosen shoal", [outlines[s] for s in shoals if s == chosen], theme.SELECTION, width=2
        )
        corners = [(x.max(), y.max(), str(shoal.id)) for shoal, (x, y) in outlines.items()]
        self.layers.labels("shoal labels", corners[:_MOST_LABELS], theme.DETECTION)

    def _describe(self, x: float, y: float) -> str:
        survey = self._model.surveyor.found.value
        level = None if self.picture is None else self.picture.at(x, y)
        if survey is None or level is None or not np.isfinite(level):
            return ""
        solved = survey.map
        cell = tuple(round(float(index)) for index in solved.grid.indices(np.array(x + 1j * y)))
        parts = [f"{solved.strength_db[cell]:.1f} {solved.unit}"]
        if self._fish is not None:
            parts.insert(0, f"{max(self._fish[cell], 0):.2g} fish/m²")
        if solved.depth_m is not None:
            parts.append(f"{solved.depth_m[cell]:.0f} m deep")
        parts += [cause for mark, cause in _CAUSES.items() if solved.marks[cell] & mark]
        return "   ".join(parts)


def _depth_contours(solved: SurveyMap) -> tuple[list[Line], list[tuple[float, float, str]]]:
    import cv2

    lines: list[Line] = []
    labels: list[tuple[float, float, str]] = []
    if solved.depth_m is None:
        return lines, labels
    grid, heard = solved.grid, np.isfinite(solved.strength_db)
    for depth_m in _round_levels(solved.depth_m[heard]):
        deeper = (solved.depth_m > depth_m).astype(np.uint8)
        for contour in cv2.findContours(deeper, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            column, row = contour[::3, 0].T
            x, y = (
                np.where(heard[row, column], at, np.nan)
                for at in (grid.east_m[column], grid.north_m[row])
            )
            lines.append((x, y))
            if len(shown := np.flatnonzero(np.isfinite(x))) > 20:
                labels.append((x[shown[4]], y[shown[4]], f"{depth_m:g} m"))
    return lines, labels[:_MOST_LABELS]


def _round_levels(depth_m: Floats) -> Floats:
    low_m, high_m = max(float(depth_m.min()), 0), float(depth_m.max())
    step_m = next(
        s for s in (5, 10, 20, 50, 100, 200, 500, 2000) if high_m - low_m < s * _MOST_CONTOURS
    )
    return np.arange(np.ceil(low_m / step_m) * step_m, high_m, step_m)
