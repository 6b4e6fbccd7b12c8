"""Keeps the findings in step with the settings: searching, gathering again, or taking a result."""

from dataclasses import replace
from threading import Event

from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar import ContactSettings, DetectionSettings, Report
from halocline.lofar.finding import with_contacts
from halocline_app.lofar.search.findings import Findings, find, prepared
from halocline_app.shell.jobs import NewJob, Reporter
from halocline_app.shell.value import Value

_HEAD_START_S = 2.0


class Searcher:
    def __init__(self, new_job: NewJob) -> None:
        self.contact_settings = Value(ContactSettings())
        self.findings: Value[Findings | None] = Value(None)
        self.notice = Value("")
        self.job, self.gathering = new_job("Finding lines"), new_job("Gathering contacts")
        self.automatic = True  # False while someone else searches, and hands results to `take`
        self._recording: SoundRecording | None = None
        self._asked: DetectionSettings | None = None
        self._answered: DetectionSettings | None = None
        self.contact_settings.listen(self._gather)

    @property
    def current(self) -> Findings | None:
        """The findings, unless they were made with other settings than the present ones."""
        return self.findings.value if self._answered == self._asked else None

    @property
    def unfinished(self) -> bool:
        state, findings = self.job.state.value, self.findings.value
        cut_short = findings is not None and (state.stale or not findings.complete)
        return cut_short or state.busy or self.gathering.busy

    def clear(self) -> None:
        self._recording = self._asked = None
        for job in (self.job, self.gathering):
            job.reset()
        self.findings.set(None)

    def resume(self) -> None:
        """Let the next `want` repeat a search that was stopped."""
        if self.job.state.value.stale and not self.job.busy:
            self._asked = None
        elif not self.gathering.busy:
            self._gather()

    def want(
        self,
        recording: SoundRecording,
        settings: DetectionSettings | None,
        *,
        after: Event,
        unasked: bool,
    ) -> None:
        """Search, once `after` is set. If the user only opened it, a refusal is a mere notice."""
        if settings == self._asked:
            return
        self._recording, self._asked = recording, settings
        self.notice.set("")
        self.gathering.reset()
        if settings is None or not self.automatic:
            self.job.reset()
            self.findings.set(None)
            return
        contacts = self.contact_settings.value

        def work(reporter: Reporter) -> Findings:
            after.wait(_HEAD_START_S)
            return find(recording, settings, contacts, reporter)

        def failed(error: Exception) -> bool:
            self.findings.set(None)
            if excused := isinstance(error, InputError) and unasked:
                self.notice.set(f"No lines were searched for. {error}")
            return excused

        self.job.submit(work, self._arrive, self._arrive, failed)

    def take(self, report: Report) -> None:
        """A finished search with the settings that were last wanted."""
        if self._recording is not None and self._asked is not None:
            self.job.reset()
            self.gathering.reset()
            self._arrive(prepared(report, self._recording))

    def _arrive(self, findings: Findings) -> None:
        self._answered = self._asked
        self.findings.set(findings)
        self._gather()

    def _gather(self) -> None:
        findings, recording, settings = self.current, self._recording, self.contact_settings.value
        if recording is None or findings is None or not findings.complete:
            return
        if settings in findings.report.settings:
            self.gathering.reset()
            return
        self.gathering.submit(
            lambda progress: with_contacts(findings.report, recording, settings, progress),
            lambda report: self.findings.set(replace(findings, report=report)),
        )
