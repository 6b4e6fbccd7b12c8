"""What the Lofargram tab knows and decides, free of Qt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from halocline import lofar
from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar import Annotation, Calibration, DetectionSettings, LofargramSettings
from halocline.lofar.annotations.annotation import undecided
from halocline.lofar.annotations.raven import Imported
from halocline.lofar.detection import measure_track
from halocline.lofar.lofargram.coverage import is_deployment
from halocline.lofar.lofargram.grid import Span
from halocline.lofar.lofargram.listening import Excerpt
from halocline.progress import Progress
from halocline_app.lofar.display.opening import opening_span_s, suited
from halocline_app.lofar.display.pictures import Pictures, Request, View
from halocline_app.lofar.review.notebook import Commit, Notebook
from halocline_app.lofar.search.findings import Findings, find, prepared
from halocline_app.lofar.sound.demodulator import Demodulator
from halocline_app.lofar.sound.player import Player
from halocline_app.lofar.view_settings import LineSearch, LofarView
from halocline_app.shell.jobs import JobPool, NewJob, Reporter
from halocline_app.shell.value import Value

_HEAD_START_S = 2.0


@dataclass(frozen=True, eq=False)
class Row:
    """A line of the table."""

    annotation: Annotation
    level_db: float | None


class LofarModel:
    def __init__(self, new_job: NewJob, commit: Commit) -> None:
        self.recording: SoundRecording | None = None
        self.lofargram = Value(LofargramSettings())
        self.calibration = Value(Calibration())
        self.detector = Value(DetectionSettings())
        self.search = Value(LineSearch())
        self.look = Value(LofarView())

        self.recorded, self.suppressed = Pictures(new_job), Pictures(new_job)
        self.notebook, self.player = Notebook(commit), Player(new_job)
        self.demon = Demodulator(new_job)
        self.view = View((0, 1), (0, 1))
        self.selection: Value[View | None] = Value(None)
        self.comb_hz: Value[float | None] = Value(None)
        self.findings: Value[Findings | None] = Value(None)
        self.rows: Value[tuple[Row, ...]] = Value(())
        self.import_notice, self.search_notice = Value(""), Value("")

        self.detection_job = new_job("Finding lines")
        self._editing = JobPool("Annotating", new_job)
        self._detecting: DetectionSettings | None = None
        self._before_ainp: str | None = None
        self._demonstrating = False  # AINP is on for the opening scene, not by the user's choice
        self.lofargram.listen(self._share_band)
        for settings in (self.lofargram, self.calibration, self.detector, self.look):
            settings.listen(self._draw)
        for source in (self.lofargram, self.detector, self.search, self.notebook.annotations):
            source.listen(self._detect)
        for listed in (self.findings, self.notebook.annotations, self.calibration, self.lofargram):
            listed.listen(self._list_rows)
        for given in (self.selection, self.lofargram):
            given.listen(self._demodulate)

    def open(self, recording: SoundRecording) -> None:
        first = self.recording is None
        self.recording = self._detecting = None
        for job in (self.detection_job, self.player.job, *self._editing.jobs):
            job.reset()
        for part in (self.recorded, self.suppressed, self.demon):
            part.clear()
        for result in (self.findings, self.selection, self.comb_hz):
            result.set(None)
        self.notebook.annotations.set(())
        self.import_notice.set("")
        self.lofargram.set(suited(self.lofargram.value, recording))
        self.detector.set(replace(self.detector.value, noise_stretch_s=None))
        simulated = recording.simulation is not None and not recording.paths
        if (first and simulated) or (self._demonstrating and not simulated):
            self.set_ainp(simulated)
            self._demonstrating = simulated
        self.recording = recording
        self._share_band()
        self.view = self.opening_view()
        self.refresh()

    def refresh(self) -> None:
        """Start whatever is missing or was cancelled."""
        self._draw()
        if self.detection_job.state.value.stale and not self.detection_job.busy:
            self._detecting = None
        self._detect()
        self._demodulate()
        self.demon.resume()

    @property
    def band_hz(self) -> Span:
        """The analysed band, as far as the recording reaches."""
        low_hz, high_hz = self.lofargram.value.band_hz
        nyquist_hz = self.recording.rate_hz / 2 if self.recording else high_hz
        return low_hz, min(high_hz, nyquist_hz) if nyquist_hz > low_hz else high_hz

    @property
    def channel(self) -> int:
        return self.lofargram.value.channel

    @property
    def clock_start(self) -> datetime | None:
        """When the recording starts, if times are to be shown in UTC."""
        return self.recording.start_time if self.recording and self.look.value.utc else None

    @property
    def current_findings(self) -> Findings | None:
        """The findings, unless they were made with other settings than the present ones."""
        findings = self.findings.value
        return (
            findings
            if findings and _plain(findings.report.detector, self.band_hz) == self._detecting
            else None
        )

    @property
    def picture_suppression(self) -> str:
        """What the picture of suppressed sound uses, when there is one."""
        used = self.detector.value.suppressor
        return "ainp" if used == "off" else used

    @property
    def shown(self) -> list[Pictures]:
        """The picture stays as recorded until a suppressor is chosen by name."""
        if self.look.value.compare:
            return [self.recorded, self.suppressed]
        chosen = self.detector.value.suppression not in (None, "off")
        return [self.suppressed if chosen else self.recorded]

    def set_ainp(self, on: bool) -> None:
        """Turning AINP off brings back the automatic choice, or none if that was chosen."""
        now, self._demonstrating = self.detector.value.suppression, False
        if on != (now == "ainp"):
            after = "ainp" if on else self._before_ainp
            self._before_ainp = now if now == "off" else None
            self.detector.set(replace(self.detector.value, suppression=after))

    def detection_settings(self) -> DetectionSettings:
        """The detector's settings, on the band and channel of the picture."""
        settings = self.detector.value
        noise_s = self.notebook.noise_spans_s(self.channel) if self.search.value.recalibrate else []
        return replace(
            _plain(settings, self.band_hz),
            band_hz=self.band_hz,
            channel=self.channel,
            noise_stretch_s=max(
                noise_s, key=lambda span: span[1] - span[0], default=settings.noise_stretch_s
            ),
        )

    def look_at(self, view: View) -> None:
        self.view = view
        for pictures in self.shown:
            pictures.look_at(view)
        self._demodulate()

    def select(self, corner: Span, other: Span) -> None:
        """Select the box between two (time, frequency) points, as far as it lies on the picture."""
        if self.recording is not None:
            times_s, frequencies_hz = np.sort([corner, other], axis=0).T
            start_s, end_s = np.clip(times_s, 0, self.recording.duration_s).tolist()
            low_hz, high_hz = np.clip(frequencies_hz, *self.band_hz).tolist()
            inside = start_s < end_s and low_hz < high_hz
            self.selection.set(View((start_s, end_s), (low_hz, high_hz)) if inside else None)

    def keep_selection(self, *, as_noise: bool = False) -> None:
        """Turn the selection into a box, or into a stretch of noise across the whole band."""
        if (box := self.selection.value) is not None:
            low_hz, high_hz = self.band_hz if as_noise else box.band_hz
            mark = Annotation(
                start_s=box.span_s[0],
                end_s=box.span_s[1],
                low_hz=low_hz,
                high_hz=high_hz,
                channel=self.channel,
                decision="noise" if as_noise else "accepted",
            )
            self.notebook.add("Mark noise" if as_noise else "Add box", [mark])
            self.selection.set(None)

    def draw_line(self, points: Sequence[Span]) -> None:
        """Measure the line through (time, frequency) points, and add it as accepted."""
        recording, settings = self.recording, self.detection_settings()
        if recording is None or (drawn := self.shown[0].drawn.value) is None:
            return
        grid, (low_hz, high_hz) = drawn.lofargram.grid, self.band_hz
        times_s, frequencies_hz = np.array(sorted(points)).T
        times_s = np.clip(times_s, 0, recording.duration_s)
        frequencies_hz = np.clip(
            frequencies_hz, low_hz + grid.bin_hz / 2, high_hz - grid.bin_hz / 2
        )

        def measure() -> Imported:
            if times_s[-1] - times_s[0] < grid.step_s:
                raise InputError(f"A line must last {grid.step_s:.3g} s or more. Drag along time.")
            track = measure_track(recording, times_s, frequencies_hz, settings)
            details = {"channel": settings.channel, "decision": "accepted"}
            line = Annotation.of_track(track, resolution_hz=grid.bin_hz, **details)
            return Imported((line,))

        self._annotate("Draw line", measure)

    def import_annotations(self, path: Path, *, audacity: bool = False) -> None:
        recording, channel = self.recording, self.channel
        if recording is not None and audacity:
            self._annotate("Import", lambda: lofar.read_audacity(path, recording, channel=channel))
        elif recording is not None:
            self._annotate("Import", lambda: lofar.read_raven(path, recording))

    def row_at(self, time_s: float, frequency_hz: float, reach_hz: float) -> Row | None:
        """The row under a click; a line wins over a box around it."""
        near = [
            (not each.is_line, distance_hz, each.high_hz - each.low_hz, index)
            for index, each in enumerate(row.annotation for row in self.rows.value)
            if each.start_s <= time_s <= each.end_s
            and (distance_hz := each.distance_hz(time_s, frequency_hz)) <= reach_hz
        ]
        return self.rows.value[min(near)[-1]] if near else None

    def report(self) -> lofar.Report:
        """Everything listed, and the annotations of other channels, for an export."""
        state, findings = self.detection_job.state.value, self.findings.value
        if self.recording is None:
            raise InputError("Open a recording first.")
        if (findings is not None and (state.stale or not findings.complete)) or state.busy:
            raise InputError(
                "The search for lines has not finished. Wait for it, or turn off “Find lines” to "
                "export your annotations alone."
            )
        drawn = self.shown[0].drawn.value
        return lofar.Report(
            recording=self.recording,
            annotations=self._annotations(),
            settings=(self.detection_settings(),),
            calibration=self.calibration.value,
            detection=findings.detection if findings else None,
            clipped_seconds=drawn.lofargram.clipped_seconds if drawn else (),
        )

    def result(self) -> lofar.Report | None:
        """What the search found, without the analyst's work on it."""
        findings = self.current_findings
        if findings is None or not findings.complete:
            return None
        return replace(findings.report, calibration=self.calibration.value)

    def show_result(self, report: lofar.Report) -> None:
        """Take a stored result as the search's own, and show the band and channel that it has."""
        if self.recording is None or report.detection is None:
            return
        stored = report.detector
        band_hz = stored.band_hz or LofargramSettings().band_hz
        if band_hz != self.band_hz or stored.channel != self.channel:
            self.lofargram.set(
                replace(self.lofargram.value, band_hz=band_hz, channel=stored.channel)
            )
        if _plain(stored, self.band_hz) == self.detection_settings():
            self._detecting = self.detection_settings()
            self.detection_job.reset()
            self.findings.set(prepared(report, self.recording))

    def sound(self) -> Callable[[Progress], Excerpt]:
        """The work that makes the selection, or else the view, audible."""
        recording, part = self.recording, self.selection.value or self.view
        if recording is None:
            raise InputError("Open a recording first.")
        band_hz = max(part.band_hz[0], 0), part.band_hz[1]
        channel, speed = self.channel, self.player.settings.value.speed
        return lambda progress: lofar.excerpt(
            recording,
            span_s=part.span_s,
            band_hz=band_hz,
            channel=channel,
            speed=speed,
            progress=progress,
        )

    def opening_view(self) -> View:
        if self.recording is None:
            return self.view
        return View(opening_span_s(self.lofargram.value, self.recording), self.band_hz)

    def _share_band(self) -> None:
        """The saved settings of the detector then repeat this search in a batch."""
        default = self.lofargram.value.band_hz == LofargramSettings().band_hz
        band_hz = None if default else self.band_hz
        self.detector.set(replace(self.detector.value, band_hz=band_hz, channel=self.channel))

    def _draw(self) -> None:
        if self.recording is None:
            return
        for pictures, suppression in (
            (self.recorded, "off"),
            (self.suppressed, self.picture_suppression),
        ):
            if pictures in self.shown:
                settings = self.lofargram.value, self.calibration.value
                pictures.want(Request(self.recording, *settings, suppression), self.view)
            else:
                pictures.rest()

    def _detect(self) -> None:
        recording = self.recording
        settings = self.detection_settings() if self.search.value.find_lines else None
        if recording is None or settings == self._detecting:
            return
        if is_deployment(recording):  # its stored search hands over what is near the view
            self.findings.set(None)
            return
        self._detecting = settings
        self.search_notice.set("")
        if settings is None:
            self.detection_job.reset()
            self.findings.set(None)
            return
        first_drawn = self.shown[0].first_drawn
        untouched = self.detector.value == DetectionSettings() and not settings.noise_stretch_s

        def work(reporter: Reporter) -> Findings:
            first_drawn.wait(_HEAD_START_S)
            return find(recording, settings, reporter)

        def failed(error: Exception) -> bool:
            """A recording that cannot be searched is no error, if the user only opened it."""
            self.findings.set(None)
            if unasked := isinstance(error, InputError) and untouched:
                self.search_notice.set(f"No lines were searched for. {error}")
            return unasked

        self.detection_job.submit(work, self.findings.set, self.findings.set, failed)

    def _demodulate(self) -> None:
        if self.recording is not None:
            span_s = (self.selection.value or self.view).span_s
            self.demon.look_at(self.recording, self.channel, span_s)

    def _annotate(self, step: str, make: Callable[[], Imported]) -> None:
        def add(made: Imported) -> None:
            self.import_notice.set("\n".join(made.notices))
            self.notebook.add(step, made.annotations)

        self._editing.idle_job().submit(lambda _: make(), add)

    def _annotations(self) -> list[Annotation]:
        kept, findings = self.notebook.annotations.value, self.findings.value
        unjudged = []
        if findings is not None:
            unjudged = undecided(
                findings.report.annotations, kept, tolerance_hz=findings.detection.resolution_hz
            )
        return sorted([*kept, *unjudged], key=lambda each: (each.start_s, each.frequency_hz))

    def _list_rows(self) -> None:
        listed = [each for each in self._annotations() if each.channel == self.channel]
        try:
            offsets_db = self.calibration.value.offset_db([each.frequency_hz for each in listed])
            levels = [
                None if each.level_dbfs is None else each.level_dbfs + offset_db
                for each, offset_db in zip(listed, offsets_db.tolist(), strict=True)
            ]
        except InputError:  # an unreadable curve, which the drawing job reports
            levels = [None] * len(listed)
        self.rows.set(tuple(map(Row, listed, levels)))


def _plain(settings: DetectionSettings, band_hz: Span) -> DetectionSettings:
    """The one spelling of settings that give the same search."""
    usual = settings.suppressor == replace(settings, suppression=None).suppressor
    suppression = None if usual else settings.suppression
    return replace(settings, suppression=suppression, band_hz=settings.band_hz or band_hz)
