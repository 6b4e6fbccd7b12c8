"""The long-term spectral average on screen."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from halocline.array_types import Float64s
from halocline.lofar.deployment.long_average import Ruler
from halocline.lofar.levels.minutes import ROW_S
from halocline.lofar.lofargram.grid import Span
from halocline_app.lofar.display.marks import GAP
from halocline_app.lofar.long_view.long_axes import FrequencyScale, duration_text, moment_text
from halocline_app.lofar.long_view.long_model import LongModel
from halocline_app.lofar.long_view.long_picture import LongPicture
from halocline_app.widgets.panes.colour_scale import ColourScale
from halocline_app.widgets.panes.image_pane import ImagePane
from halocline_app.widgets.panes.pane import Pane
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.theme import DETECTION, GUIDE, SELECTION, THEMES

_MOST_JOINS = 40
_LONG_GAP = 3  # times the usual one
_SAMPLED_HEIGHTS = 200


class Unsaved(Pane):
    """Its places mean nothing under another ruler, so the long view saves a time instead."""

    def saved_view(self) -> dict[str, Any]:
        return {}

    def restore_view(self, saved: Mapping[str, Any]) -> None:
        pass

    def reset_view(self) -> None:
        pass


class LongPane(Unsaved, ImagePane):
    """x is a height on the frequency scale, and y a place on the ruler."""

    def __init__(self, model: LongModel) -> None:
        super().__init__("", Axis(""), Axis(""), unit="dB", scale=ColourScale((1, 99.9), 10))
        self.set_geometry(transposed=True)
        self.view.wheel_axis = 0
        self.frequencies = FrequencyScale(True, 1000)
        self.shown: LongPicture | None = None
        self.moments_s = np.empty(0)  # of the contacts
        self._model = model
        self._drawn_for: object = None

    def show_picture(self) -> None:
        picture, whole = self._model.picture, self._model.whole.value
        if (picture, self.frequencies) == self._drawn_for:
            return
        self.shown, self._drawn_for = picture, (picture, self.frequencies)
        if picture is None or whole is None:
            self.clear()
            self.title.setText("Long-term average")
            return
        average, heights = picture.average, self.frequencies.height(picture.levels.frequencies_hz)
        if picture.levels.density_unit != self.unit:
            self.set_unit(picture.levels.density_unit)
            self.scale.set_automatic()
        # The colours span the whole deployment's levels, and reach further for a loud view.
        evenly = heights.searchsorted(np.linspace(*self.frequencies.usual, _SAMPLED_HEIGHTS))
        sampled = (each.average.levels_db.take(evenly, 1, mode="clip") for each in (whole, picture))
        found = list(filter(None, map(self.scale.robust_levels, sampled)))
        levels = (round(found[0][0]), round(max(high for _, high in found))) if found else None
        self.show_image(average.levels_db, heights, average.centres_s, levels=levels)
        gaps = np.repeat(~average.recorded[:, None], 2, axis=1).astype(np.float32)
        shown = gaps if gaps.any() else None
        self.show_overlay("gaps", shown, self.frequencies.whole, average.centres_s, colour=GAP)
        column_s = picture.column_s
        of_sound = " of sound" * (picture.ruler.closed and len(picture.ruler.coverage.starts_s) > 1)
        title = f"{picture.statistic.capitalize()} of each {duration_text(column_s)}{of_sound}"
        self.title.setText(title)

    def show_marks(self) -> None:
        if (ruler := self._model.ruler.value) is None:
            return
        (low, high), places_s = self.view_range()
        joins = [((low, high), (at, at)) for at in _joins_s(ruler, places_s)]
        self.layers.lines("joins", joins, GUIDE, width=1)
        selection = self._model.selection.value
        self.show_selection(tuple(ruler.place_s(selection)) if selection else None)
        inset = 6 * (high - low) / max(self.view.height(), 1)
        self._mark_edge("contacts", ruler.place_s(self.moments_s), high - inset, DETECTION, "t")
        table = self.shown.levels.table if self.shown else None
        clipped_s = table.starts_s[table.clipped_s > 0] + ROW_S / 2 if table else np.empty(0)
        self._mark_edge(
            "clipping", ruler.place_s(clipped_s), low + inset, THEMES["dark"].error, "t1"
        )

    def _mark_edge(
        self, name: str, at_s: Float64s, height: float, colour: str, symbol: str
    ) -> None:
        """One mark for every few pixels near the view, along an edge, where it hides little."""
        start_s, end_s = self.view_range()[1]
        at_s = at_s[(at_s > 2 * start_s - end_s) & (at_s < 2 * end_s - start_s)]
        reach_s = 3 * (end_s - start_s) / max(self.view.width(), 1)
        at_s = at_s[np.unique(at_s // reach_s, return_index=True)[1]]
        self.layers.remove(name)
        if len(at_s):
            heights = np.full(len(at_s), height)
            self.layers.points(name, heights, at_s, colour, symbol=symbol, size=8)

    def show_selection(self, places_s: Span | None) -> None:
        self.layers.bands(
            "selection", [places_s] if places_s else [], SELECTION, axis="y", opacity=0.1
        )

    def describe_point(self, x: float, y: float) -> str:
        recording, ruler = self._model.recording, self._model.ruler.value
        if recording is None or ruler is None:
            return ""
        moment = moment_text(recording.start_time, float(ruler.time_s(y)))
        place = f"{moment}   {self.frequencies.frequency_hz(x):.0f} Hz"
        level_db = self.picture.at(x, y) if self.picture else None
        return place if level_db is None or np.isnan(level_db) else f"{place}   {level_db:.1f} dB"


def _joins_s(ruler: Ruler, places_s: Span) -> list[float]:
    """The closed gaps near the view: all of them if they are few, or else the long ones."""
    coverage = ruler.coverage
    joins_s, gaps_s = coverage.sound_before_s[1:-1], coverage.starts_s[1:] - coverage.ends_s[:-1]
    seen = np.flatnonzero((joins_s > places_s[0]) & (joins_s < places_s[1]) & ruler.closed)
    if len(seen) > _MOST_JOINS:
        longest = seen[np.argsort(-gaps_s[seen])[:_MOST_JOINS]]
        seen = longest[gaps_s[longest] > _LONG_GAP * np.median(gaps_s)]
    return joins_s[seen].tolist()
