"""The stored search of a deployment, as the window runs it. Free of Qt."""

from collections.abc import Callable
from pathlib import Path
from threading import Event

import numpy as np

from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar import Report, StoredSearch
from halocline.lofar.deployment.stored_search import Outline, Sighting
from halocline.lofar.lofargram.grid import Span
from halocline.progress import Progress
from halocline_app.lofar.model import LofarModel
from halocline_app.shell.jobs import NewJob, Reporter
from halocline_app.shell.value import Value

EVERYTHING = (-np.inf, np.inf)
_UNASKED_SOUND_S = 3600.0  # a deployment with no more is searched and listed whole, as a file is
_HEAD_START_S = 3.0
_NEARBY_S = 3600.0  # the table lists what lies so near to the lofargram's view


class SearchModel:
    """The tab's table is given the pieces near the lofargram's view: a year's would not fit."""

    def __init__(
        self, new_job: NewJob, model: LofarModel, store: Value[Path], after: Event
    ) -> None:
        """The store is read once `after` is set, so that the picture comes first."""
        self.outline: Value[Outline | None] = Value(None)
        self.job = new_job("Searching the deployment")
        self._listing_job = new_job("Finding lines")
        self._model, self._store, self._after = model, store, after
        self._recording: SoundRecording | None = None
        self._search: StoredSearch | None = None
        self._loaded: Report | None = None  # a result from a file, which stands for the store
        self._asked_s: Span | None = None
        self._view_s: Span | None = None
        self._listed: object = None
        self._small = False
        for source in (model.lofargram, model.detector, model.search, model.notebook.change):
            source.listen(self._follow_settings)
        model.searcher.contact_settings.listen(self._follow_settings)
        store.listen(self.restart)

    def open(self, recording: SoundRecording | None) -> None:
        """None stands for a recording that the tab searches in one piece."""
        self._recording, self._view_s = recording, None
        self.restart()

    def restart(self) -> None:
        """Stop, and begin again from what the store holds."""
        self._search = self._loaded = self._asked_s = self._listed = None
        for job in (self.job, self._listing_job):
            job.reset()
        self.outline.set(None)
        self._follow_settings()

    def stop(self) -> None:
        for job in (self.job, self._listing_job):
            job.cancel()

    def refresh(self) -> None:
        if self._asked_s and self.job.state.value.stale and not self.job.busy:
            self.search(self._asked_s)
        if self._listing_job.state.value.stale and not self._listing_job.busy:
            self._listed = None
            self._list()

    def search(self, span_s: Span) -> None:
        if (search := self._search) is None:
            return
        self._asked_s, self._loaded = span_s, None
        self.job.submit(
            lambda reporter: search.run(span_s, progress=reporter, partial=reporter.publish),
            self._show_outline,
            self._show_outline,
        )

    def look_at(self, span_s: Span | None) -> None:
        """The lofargram's view, or None while the long view has its place."""
        self._view_s = span_s
        self._list()

    def show_result(self, report: Report) -> None:
        if self._search and self._model.searcher.current:
            self._loaded = report
            self._listing_job.reset()
            pieces_s = self._search.pieces_s
            seen = tuple(map(Sighting.of, report.contacts))
            self.outline.set(Outline(pieces_s, np.ones(len(pieces_s), bool), seen))

    def whole_report(self) -> Callable[[Progress], Report] | None:
        """The work that gathers every piece searched so far, unless the table holds them all."""
        search = self._search
        if search is None or self._loaded or not self._finds_lines:
            return None
        if self.job.busy or self._listing_job.busy:
            raise InputError("The search has not finished. Wait for it, or cancel it.")
        return lambda progress: search.report(progress=progress)

    def _follow_settings(self) -> None:
        if (recording := self._recording) is None or recording is not self._model.recording:
            return
        settings = self._model.detection_settings()
        contacts = self._model.searcher.contact_settings.value
        if self._search is None:
            self._search = StoredSearch(recording, settings, contacts, store=self._store.value)
            self._small = np.diff(self._search.pieces_s).sum() <= _UNASKED_SOUND_S
        elif settings != self._search.settings:
            self.restart()
        elif contacts != self._search.contacts and not self._loaded:
            going_s = self._asked_s if self.job.busy else None
            self.restart()
            if going_s:
                self.search(going_s)
        self._list()

    def _show_outline(self, outline: Outline) -> None:
        self.outline.set(outline)
        if not self._listing_job.busy:
            self._list()

    def _list(self) -> None:
        search, span_s = self._search, EVERYTHING if self._small else self._view_s
        if search is None or self._loaded:
            return
        if span_s is None or not self._finds_lines:
            self._read_outline(search)
            return
        near_s = span_s[0] - _NEARBY_S, span_s[1] + _NEARBY_S
        state = self._state(search, span_s, near_s)
        if state == self._listed:
            return
        self._listed = state

        def work(reporter: Reporter) -> tuple[Outline, Report]:
            outline = search.outline(reporter)
            if not outline.searched[search.pieces_in(span_s)].all():
                reporter.publish((outline, search.report(near_s, progress=reporter)))
                outline = search.run(span_s, progress=reporter)
            return outline, search.report(near_s, progress=reporter)

        def show(found: tuple[Outline, Report]) -> None:
            self.outline.set(found[0])
            self._listed = self._state(search, span_s, near_s)
            if found[1].detection is None:
                self._model.searcher.findings.set(None)
            self._model.show_result(found[1])

        def failed(error: Exception) -> bool:
            """Sound that cannot be searched is no error, if the user only looked at it."""
            if isinstance(error, InputError):
                self._model.searcher.notice.set(f"No lines were searched for here. {error}")
            return isinstance(error, InputError)

        self._model.searcher.notice.set("")
        self._listing_job.submit(work, show, show, failed)

    def _read_outline(self, search: StoredSearch) -> None:
        def work(reporter: Reporter) -> Outline:
            self._after.wait(_HEAD_START_S)
            return search.outline(reporter)

        if self._listed and not self._finds_lines:
            self._listed = None
            self._listing_job.reset()
        if self.outline.value is None and not self._listing_job.busy:
            self._listing_job.submit(work, self.outline.set)

    @property
    def _finds_lines(self) -> bool:
        return self._model.search.value.find_lines

    def _state(self, search: StoredSearch, span_s: Span, near_s: Span) -> object:
        """All that decides what the table should list."""
        outline, near = self.outline.value, search.pieces_in(near_s)
        stored = near[outline.searched[near]].tolist() if outline else None
        return search.pieces_in(span_s).tolist(), stored
