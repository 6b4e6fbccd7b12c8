"""The levels behind the long view, and the pictures made from them. Free of Qt."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

import numpy as np

from halocline import lofar
from halocline.errors import InputError
from halocline.io.identity import file_identity
from halocline.io.recordings import SoundRecording
from halocline.lofar import BandLevels, Calibration, Distribution, LevelSettings
from halocline.lofar.deployment.long_average import Ruler
from halocline.lofar.levels.minutes import ROW_S
from halocline.lofar.lofargram.coverage import Coverage, is_deployment
from halocline.lofar.lofargram.grid import Span
from halocline.progress import Progress
from halocline_app.lofar.long_view.long_picture import LongPicture, from_minutes, from_sound
from halocline_app.lofar.long_view.long_settings import LongViewSettings
from halocline_app.shell.jobs import NewJob, Reporter
from halocline_app.shell.value import Value


@dataclass(frozen=True, eq=False)
class SpanSpectra:
    levels: BandLevels  # of the span alone
    distribution: Distribution


class LongModel:
    """Nothing is measured until `wake`, since most short recordings never need their levels."""

    def __init__(
        self, new_job: NewJob, calibration: Value[Calibration], store: Value[Path]
    ) -> None:
        self.recording: SoundRecording | None = None
        self.look, self.settings = Value(LongViewSettings()), Value(LevelSettings())
        self.ruler: Value[Ruler | None] = Value(None)
        self.whole: Value[LongPicture | None] = Value(None)
        self.detail: Value[LongPicture | None] = Value(None)
        self.spectra: Value[SpanSpectra | None] = Value(None)
        self.selection: Value[Span | None] = Value(None)  # on the timeline
        self.view_s: Span | None = None  # in places on the ruler; None is everything
        self.job = new_job("Measuring levels")
        self.first_drawn = Event()  # lets other work stand back until there is something to see
        self._whole_job, self._view_job = new_job("Averaging"), new_job("Averaging the view")
        self._calibration, self._store = calibration, store
        self._measured: BandLevels | None = None
        self._measuring: tuple[object, ...] | None = None
        self._awake = self._complete = self._behind = False
        self._given: Calibration | None = None  # that of a loaded result, whose curve may be gone
        self.settings.listen(self._measure)
        self.look.listen(self._set_ruler)
        for source in (self.settings, self.look, calibration):
            source.listen(self._draw_whole)
        self.selection.listen(self._draw_view)

    def open(self, recording: SoundRecording) -> None:
        self.recording, self._awake, self.view_s = None, False, None
        self._forget()
        self.first_drawn.clear()
        for part in (self.ruler, self.selection):
            part.set(None)
        if (self.settings.value.broadband_hz or (0,))[0] >= recording.rate_hz / 2:
            self.settings.set(replace(self.settings.value, broadband_hz=None))
        self.recording = recording

    def wake(self) -> None:
        """Start whatever is missing or was cancelled."""
        self._awake = True
        self._set_ruler()
        if self.job.state.value.stale and not self.job.busy:
            self._measuring = None
        self._measure()
        if any(job.state.value.stale for job in (self._whole_job, self._view_job)):
            self._draw_whole()

    def show_result(self, levels: BandLevels) -> None:
        """Take stored levels in place of measuring, unless files have come or gone since."""
        self.settings.set(levels.level_settings)
        recording = self.recording
        if recording and set(levels.origin.file_identities) == set(
            map(file_identity, recording.paths)
        ):
            self.job.reset()
            self._measuring, self._given = self._wanted(), levels.calibration
            self._awake = True
            self._set_ruler()
            self._arrived(levels, complete=True)

    def look_at(self, places_s: Span | None) -> None:
        if places_s != self.view_s:
            self.view_s = places_s
            self._draw_view()

    @property
    def picture(self) -> LongPicture | None:
        """The sharpest that covers the view."""
        for picture in (self.detail.value, self.whole.value):
            if picture and picture.ruler is self.ruler.value and picture.covers(self.places_s):
                return picture
        return None

    @property
    def places_s(self) -> Span:
        return self.view_s or (0, self.ruler.value.length_s if self.ruler.value else 0)

    @property
    def span_s(self) -> Span:
        """The selection, or else the time in view."""
        ruler = self.ruler.value
        in_view = ruler.span_s(self.view_s) if ruler and self.view_s else (-np.inf, np.inf)
        return self.selection.value or in_view

    def loudest_s(self, places_s: Span, frequency_hz: float | None = None) -> float | None:
        """The middle of the loudest minute between two places: in a band, or the chosen band."""
        if (picture := self.picture) is None:
            return None
        start_s, end_s = picture.ruler.span_s(places_s)
        levels = picture.levels.during((start_s, end_s))
        if not levels.sound_s.any():
            return None
        if end_s - start_s < ROW_S:
            return (start_s + end_s) / 2
        band_hz = levels.broadband_hz
        if frequency_hz is not None:
            near_hz = min(max(frequency_hz, 1), levels.band_edges_hz[-1])
            band_hz = near_hz / 1.12, near_hz * 1.12
        minute_s = float(levels.times_s[np.nanargmax(levels.band_level_db(band_hz))])
        coverage = picture.ruler.coverage
        return float(coverage.to_time_s(coverage.to_sound_s([minute_s, minute_s + ROW_S]).mean()))

    def measurement(self) -> Callable[[Progress], BandLevels]:
        """The work that gives the levels of the selection, or else of everything."""
        recording, selection = self.recording, self.selection.value
        if recording is None:
            raise InputError("Open a recording first.")
        known, finish = self._measured if self._complete else None, self._finisher()
        settings, store = self.settings.value, self._store_for(recording)

        def work(progress: Progress) -> BandLevels:
            levels = known or lofar.band_levels(recording, settings, store=store, progress=progress)
            levels = finish(levels.during(selection) if selection else levels)
            if not levels.sound_s.any():
                raise InputError("There is no sound in the selection.")
            return levels

        return work

    def _wanted(self) -> tuple[object, ...]:
        return self.recording, replace(self.settings.value, broadband_hz=None)

    def _store_for(self, recording: SoundRecording) -> Path | None:
        return self._store.value if is_deployment(recording) else None

    def _forget(self) -> None:
        self._measured = self._measuring = self._given = None
        self._complete = False
        for job in (self.job, self._whole_job, self._view_job):
            job.reset()
        for part in (self.detail, self.whole, self.spectra):
            part.set(None)

    def _set_ruler(self) -> None:
        ruler, closed = self.ruler.value, self.look.value.gaps == "closed"
        if self.recording is None or not self._awake or (ruler and ruler.closed == closed):
            return
        new = Ruler(ruler.coverage if ruler else Coverage.of(self.recording), closed)
        if ruler and self.view_s:
            start_s, end_s = new.place_s(ruler.span_s(self.view_s)).tolist()
            self.view_s = start_s, max(end_s, start_s + ROW_S)
        self.ruler.set(new)

    def _measure(self) -> None:
        recording = self.recording
        if recording is None or not self._awake or self._wanted() == self._measuring:
            return
        self._forget()
        self._measuring = self._wanted()
        settings, store = (
            replace(self.settings.value, broadband_hz=None),
            self._store_for(recording),
        )
        self.job.submit(
            lambda reporter: lofar.band_levels(
                recording, settings, store=store, progress=reporter, partial=reporter.publish
            ),
            lambda levels: self._arrived(levels, complete=True),
            lambda levels: self._arrived(levels, complete=False),
        )

    def _arrived(self, levels: BandLevels, *, complete: bool) -> None:
        self._measured, self._complete = levels, complete
        # To restart a long average at every arrival would keep it from ever finishing.
        self._behind = self._whole_job.busy and not complete
        if not self._behind:
            self._draw_whole()

    def _finisher(self) -> Callable[[BandLevels], BandLevels]:
        """Applies the calibration and the chosen band, neither of which needs the sound."""
        settings, calibration, given = self.settings.value, self._calibration.value, self._given

        def finish(levels: BandLevels) -> BandLevels:
            calibrated = levels if calibration == given else levels.calibrated(calibration)
            return replace(calibrated, settings=(settings, calibration))

        return finish

    def _draw_whole(self) -> None:
        measured, ruler, self._behind = self._measured, self.ruler.value, False
        if measured is None or ruler is None:
            return
        finish, statistic = self._finisher(), self.look.value.statistic

        def show(picture: LongPicture) -> None:
            self.whole.set(picture)
            self.first_drawn.set()
            if self._complete or not self._view_job.busy:
                self._draw_view()
            if self._behind:
                self._draw_whole()

        everything = 0, ruler.length_s
        self._whole_job.submit(
            lambda report: from_minutes(finish(measured), ruler, everything, statistic, report),
            show,
        )

    def _draw_view(self) -> None:
        whole, recording, view_s, span_s = (
            self.whole.value,
            self.recording,
            self.view_s,
            self.span_s,
        )
        if whole is None or recording is None or whole.ruler is not self.ruler.value:
            return
        held, places_s = self.picture, self.places_s
        sharp = held is not None and held.column_s < ROW_S  # it stays until its like is ready

        def work(reporter: Reporter) -> LongPicture:
            coarse = whole
            if view_s is not None:
                coarse = from_minutes(whole.levels, whole.ruler, view_s, whole.statistic, reporter)
            if not sharp:
                reporter.publish(coarse)
            part = whole.levels.during(span_s)
            reporter.publish(SpanSpectra(part, part.distribution(progress=reporter)))
            return from_sound(coarse, recording, places_s, reporter) or coarse

        def take(part: LongPicture | SpanSpectra) -> None:
            if isinstance(part, SpanSpectra):
                self.spectra.set(part)
            else:
                self.detail.set(part)

        self._view_job.submit(work, take, take)
