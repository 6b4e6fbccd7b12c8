"""One lofargram on screen, with everything that is drawn over it."""

import numpy as np
from PySide6.QtCore import QTimer

from halocline.lofar import Annotation, Contact, Picture
from halocline_app.lofar.display import marks
from halocline_app.lofar.display.harmonic_cursor import HarmonicCursor
from halocline_app.lofar.display.pictures import Pictures, View
from halocline_app.lofar.model import LofarModel
from halocline_app.lofar.search.findings import Findings
from halocline_app.widgets.panes.colour_scale import ColourScale
from halocline_app.widgets.panes.image_pane import ImagePane
from halocline_app.widgets.panes.view_box import Axis
from halocline_app.widgets.theme import DETECTION, TRUTH

FREQUENCY = Axis("Frequency", "Hz")
_SAMPLED_PIXELS = 40_000


class LofargramPane(ImagePane):
    """x is frequency and y is time, whichever way the pane is turned."""

    def __init__(self, model: LofarModel, pictures: Pictures, scale: ColourScale) -> None:
        super().__init__("", FREQUENCY, Axis("Time", "s"), unit="dB", scale=scale)
        self.pictures = pictures
        self.comb = HarmonicCursor(self, model.comb_hz)
        self._marks = marks.AnnotationLayers(self.layers)
        self._model = model
        self.follow(pictures.job)
        pictures.drawn.listen(self._show_picture)
        pictures.detail.listen(self._show_detail)
        model.selection.listen(lambda: marks.draw_selection(self.layers, model.selection.value))
        model.player.playhead_s.listen(self._show_playhead)
        model.listing.rows.listen(self.show_marks)
        model.chosen.listen(self._show_chosen)
        self._redrawing = QTimer(self, singleShot=True, interval=0)  # once for a run of edits
        self._redrawing.timeout.connect(self.show_marks)
        model.listing.edited.listen(self._redrawing.start)
        self.view.sigResized.connect(lambda: self._redrawing.start())
        model.look.listen(self._show_overlays)
        for source in (model.searcher.findings, model.searcher.job.state):
            source.listen(self._show_findings_if_current)
        self._overlaid: Findings | None = None

    @property
    def in_view(self) -> View:
        band_hz, span_s = self.view_range()
        return View(span_s, band_hz)

    def reset_view(self) -> None:
        """A long recording opens on its first minutes."""
        super().reset_view()
        view = self._model.opening_view()
        if (view.band_hz, view.span_s) != self.whole:
            self.set_view(view.band_hz, view.span_s)

    def settle(self) -> None:
        """Catch up with a view that has stopped moving."""
        self.show_marks()
        self._propose_levels()

    def show_marks(self) -> None:
        model = self._model
        if self.pictures not in model.shown or self.picture is None:
            return
        size_px = self.layers.oriented(self.view.width(), self.view.height())
        view = self.in_view
        near, listing = self._marks.look_at(view, size_px), model.listing
        in_view = listing.within(view.span_s, view.band_hz, model.channel)
        around = listing.within(near.span_s, near.band_hz, model.channel)
        places = around if len(around) <= marks.MOST_MARKED else in_view
        rows = listing.surest(places, marks.MOST_MARKED)
        rows += [row for row in listing.contacts if row.item.channel == model.channel]
        if not model.look.value.show_tracks:
            rows = []
        elif model.searcher.current is None:  # lines found with other settings would mislead
            rows = [row for row in rows if row.item.id in model.notebook.items]
        self._marks.draw(
            [row.item for row in rows if isinstance(row.item, Annotation)],
            [
                (r.name, r.item)
                for r in rows
                if isinstance(r.item, Contact) and r.item.decision != "rejected"
            ],
        )
        self._marks.admit(len(in_view) if rows else 0)
        self._show_chosen()

    def _show_chosen(self) -> None:
        model = self._model
        seen = self.pictures in model.shown and model.look.value.show_tracks
        chosen = (mark for row in model.chosen.value for mark in row.marks)
        self._marks.highlight([mark for mark in chosen if seen and mark.channel == model.channel])

    def _show_picture(self) -> None:
        drawn = self.pictures.drawn.value
        if drawn is None:
            self.clear()
            return
        picture, recording = drawn.picture, drawn.lofargram.recording
        self.set_unit(picture.unit)
        self.show_image(picture.levels_db, *picture.centres(), levels=self.scale.levels.value)
        marks.draw_gaps(self.layers, marks.gaps_s(recording), picture.band_hz)
        marks.draw_selection(self.layers, self._model.selection.value)
        self._show_overlays()
        self._propose_levels()

    def _show_detail(self) -> None:
        detail: Picture | None = self.pictures.detail.value
        if detail is None:
            self.show_detail(None)
        else:
            self.show_detail(detail.levels_db, *detail.centres())
        self._propose_levels()

    def _show_findings_if_current(self) -> None:
        if self._model.searcher.current is not self._overlaid:
            self._show_overlays()

    def _show_overlays(self) -> None:
        look, findings = self._model.look.value, self._model.searcher.current
        self._overlaid = findings
        if findings and look.show_probability and findings.tint.size:
            detection, (steps, bins) = findings.detection, findings.tint.shape
            frequencies_hz = detection.band_hz[0] + np.arange(bins) * detection.resolution_hz
            times_s = (np.arange(steps) + 0.5) * detection.time_step_s
            self.show_overlay("lines", findings.tint, frequencies_hz, times_s, colour=DETECTION)
        else:
            self.show_overlay("lines", None)
        marks.draw_truth(self.layers, self._model.recording if look.show_truth else None)
        self.show_marks()

    def _show_playhead(self) -> None:
        time_s = self._model.player.playhead_s.value
        lines = [] if time_s is None else [(self._model.band_hz, (time_s, time_s))]
        self.layers.lines("playhead", lines, TRUTH)

    def _propose_levels(self) -> None:
        """Set the levels by what the pixels show: peaks of many cells have a higher floor."""
        picture = self._detail.picture or self.picture
        if picture is None or self.pictures not in self._model.shown:
            self.scale.propose(self, None)
            return
        sizes = self.layers.oriented(self.view.width(), self.view.height())
        x, y = (
            np.linspace(*span, max(round(size), 200))
            for span, size in zip(self.view_range(), sizes, strict=True)
        )
        pixels = picture.under_pixels(x, y, peak=True)[0].ravel()
        pixels = pixels[:: 1 + 2 * (len(pixels) // (2 * _SAMPLED_PIXELS))]
        if (pixels := pixels[np.isfinite(pixels)]).size:
            flat = self._model.lofargram.value.normalise
            low, middle, high = (
                np.percentile(pixels, (45 if flat else 3, 50, 99.8)).round().tolist()
            )
            self.scale.propose(
                self, (low, min(max(high, middle + 12), middle + (22 if flat else 60)))
            )
