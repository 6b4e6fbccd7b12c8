"""What the Lofargram tab knows and decides, free of Qt."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from halocline import lofar
from halocline.errors import InputError
from halocline.io.origin import Origin
from halocline.io.recordings import SoundRecording
from halocline.lofar import Annotation, Calibration, DetectionSettings, LofargramSettings
from halocline.lofar.annotations.raven import Imported
from halocline.lofar.detection import measure_track
from halocline.lofar.finding import reviewed, with_contacts
from halocline.lofar.lofargram.coverage import is_deployment
from halocline.lofar.lofargram.grid import Span
from halocline.lofar.lofargram.listening import Excerpt
from halocline.lofar.report import origin_of
from halocline.progress import Progress
from halocline_app.lofar.display.opening import opening_span_s, suited
from halocline_app.lofar.display.pictures import Pictures, Request, View
from halocline_app.lofar.review.editor import Editor, Remeasurer
from halocline_app.lofar.review.listing import Listing, Row
from halocline_app.lofar.review.notebook import Commit, Notebook
from halocline_app.lofar.search.searcher import Searcher
from halocline_app.lofar.sound.demodulator import Demodulator
from halocline_app.lofar.sound.player import Player
from halocline_app.lofar.view_settings import LineSearch, LofarView
from halocline_app.shell.jobs import JobPool, NewJob
from halocline_app.shell.value import Value

MakeReport = Callable[[Progress], lofar.Report]
_UNSTAMPED = Origin(kind="sound")  # spares the list from reading every file's identity


class LofarModel:
    def __init__(self, new_job: NewJob, commit: Commit) -> None:
        self.recording: SoundRecording | None = None
        self.lofargram = Value(LofargramSettings())
        self.calibration = Value(Calibration())
        self.detector = Value(DetectionSettings())
        self.search = Value(LineSearch())
        self.look = Value(LofarView())

        self.recorded, self.suppressed = Pictures(new_job), Pictures(new_job)
        self.searcher, self.demon, self.player = (
            Searcher(new_job),
            Demodulator(new_job),
            Player(new_job),
        )
        self.notebook, self.listing = Notebook(commit), Listing()
        reviewing = self.notebook, self.listing, self.searcher.contact_settings
        self.editor = Editor(*reviewing, commit)
        self._remeasurer = Remeasurer(new_job, *reviewing, lambda: self.recording)
        self.view = View((0, 1), (0, 1))
        self.selection: Value[View | None] = Value(None)
        self.chosen: Value[tuple[Row, ...]] = Value(())
        self.clicked_s: float | None = None  # the time of the last click on a picture
        self.comb_hz: Value[float | None] = Value(None)
        self.import_notice = Value("")

        self._annotating = JobPool("Annotating", new_job)
        self._before_ainp: str | None = None
        self.lofargram.listen(self._share_band)
        for settings in (self.lofargram, self.calibration, self.detector, self.look):
            settings.listen(self._draw)
        for source in (self.lofargram, self.detector, self.search, self.notebook.change):
            source.listen(self._detect)
        for listed in (self.searcher.findings, self.searcher.contact_settings, self.calibration):
            listed.listen(self._list)
        self.lofargram.listen(self._list)
        self.notebook.change.listen(self._follow_notebook)
        for given in (self.selection, self.lofargram):
            given.listen(self._demodulate)

    def open(self, recording: SoundRecording) -> None:
        self.recording = self.clicked_s = None
        for job in (self.player.job, *self._annotating.jobs):
            job.reset()
        for part in (self.recorded, self.suppressed, self.demon, self.searcher, self._remeasurer):
            part.clear()
        for result in (self.selection, self.comb_hz):
            result.set(None)
        self.import_notice.set("")
        self.lofargram.set(suited(self.lofargram.value, recording))
        self.detector.set(replace(self.detector.value, noise_stretch_s=None))
        self.recording = recording
        self.searcher.automatic = not is_deployment(recording)  # which has a stored search
        self.view = self.opening_view()
        self.notebook.replace_all(())
        self._share_band()
        self.refresh()

    def refresh(self) -> None:
        """Start whatever is missing or was cancelled."""
        self._draw()
        self.searcher.resume()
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
    def listed_channel(self) -> int | None:
        """None when the search and the list cover every channel."""
        findings = self.searcher.findings.value
        return None if findings and len(findings.detection.channels) > 1 else self.channel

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
        now = self.detector.value.suppression
        if on != (now == "ainp"):
            after = "ainp" if on else self._before_ainp
            self._before_ainp = now if now == "off" else None
            self.detector.set(replace(self.detector.value, suppression=after))

    def detection_settings(self) -> DetectionSettings:
        """The detector's settings, on the band and channel of the picture."""
        settings = self.detector.value
        channel = 0 if settings.all_channels else self.channel  # so that none is searched twice
        noise_s = self.notebook.noise_spans_s(channel) if self.search.value.recalibrate else []
        return replace(
            _plain(settings, self.band_hz),
            band_hz=self.band_hz,
            channel=channel,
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
        recording = self.recording
        settings = replace(self.detection_settings(), channel=self.channel, all_channels=False)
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

    def chosen_contacts(self) -> list[Row]:
        """Those that are chosen, or that a chosen line belongs to."""
        return [
            row for row in dict.fromkeys(map(self.listing.contact_of, self.chosen.value)) if row
        ]

    def report(self, whole: MakeReport | None = None) -> MakeReport:
        """The work that gives an export: everything listed, and other channels' annotations.

        `whole` gives all that was found, where the list holds only a part of it.
        """
        if (recording := self.recording) is None:
            raise InputError("Open a recording first.")
        if self.searcher.unfinished or self._remeasurer.job.busy:
            raise InputError(
                "The search for lines has not finished. Wait for it, or turn off “Find lines” to "
                "export your annotations alone."
            )
        listed, kept = self._found(recording, _UNSTAMPED), [*self.notebook.items.values()]

        def make(progress: Progress) -> lofar.Report:
            found = replace(whole(progress), calibration=listed.calibration) if whole else listed
            if listed.contact_settings != found.contact_settings:
                found = with_contacts(found, recording, listed.contact_settings, progress)
            return reviewed(replace(found, origin=origin_of(recording)), kept)

        return make

    def result(self) -> lofar.Report | None:
        """What the search found, without the analyst's work on it."""
        searcher = self.searcher
        if self.recording and searcher.automatic and searcher.current and not searcher.unfinished:
            return self._found(self.recording, searcher.current.report.origin)
        return None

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
            self.searcher.take(report)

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
        if self.recording is not None:
            settings = self.detection_settings()
            self.searcher.want(
                self.recording,
                settings if self.search.value.find_lines else None,
                after=self.shown[0].first_drawn,
                unasked=self.detector.value == DetectionSettings() and not settings.noise_stretch_s,
            )

    def _demodulate(self) -> None:
        if self.recording is not None:
            span_s = (self.selection.value or self.view).span_s
            self.demon.look_at(self.recording, self.channel, span_s)

    def _annotate(self, step: str, make: Callable[[], Imported]) -> None:
        def add(made: Imported) -> None:
            self.import_notice.set("\n".join(made.notices))
            self.notebook.add(step, made.annotations)

        self._annotating.idle_job().submit(lambda _: make(), add)

    def _found(self, recording: SoundRecording, origin: Origin) -> lofar.Report:
        findings, drawn = self.searcher.findings.value, self.shown[0].drawn.value
        report = findings.report if findings else None
        clipped = {
            *(report.clipped_seconds if report else ()),
            *(drawn.lofargram.clipped_seconds if drawn else ()),
        }
        return lofar.Report(
            origin=origin,
            recording=recording,
            settings=(self.detection_settings(), self.searcher.contact_settings.value),
            calibration=self.calibration.value,
            detection=report.detection if report else None,
            annotations=report.annotations if report else (),
            contacts=report.contacts if report else (),
            clipped_seconds=sorted(clipped),
        )

    def _follow_notebook(self) -> None:
        changed = self.notebook.change.value.items
        if changed is None or not self.listing.patch(changed):
            self._list()

    def _list(self) -> None:
        if self.recording is not None:
            found, kept = self._found(self.recording, _UNSTAMPED), [*self.notebook.items.values()]
            self.listing.show(found, kept, self.calibration.value, self.listed_channel)


def _plain(settings: DetectionSettings, band_hz: Span) -> DetectionSettings:
    """The one spelling of settings that give the same search."""
    usual = settings.suppressor == replace(settings, suppression=None).suppressor
    suppression = None if usual else settings.suppression
    channel = 0 if settings.all_channels else settings.channel
    return replace(
        settings, suppression=suppression, band_hz=settings.band_hz or band_hz, channel=channel
    )
