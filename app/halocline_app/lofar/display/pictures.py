"""One lofargram for the screen: the part in view first, then the whole, then detail on demand.

Of a deployment only the part in view is ever drawn: its long view stands for the whole.
"""

from dataclasses import dataclass
from threading import Event

from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar import Calibration, Lofargram, LofargramSettings, Picture, draw
from halocline.lofar.lofargram.coverage import DEPLOYMENT_S, is_deployment
from halocline.lofar.lofargram.grid import Grid, Span
from halocline.lofar.lofargram.picture import pooling
from halocline_app.shell.jobs import NewJob, Reporter
from halocline_app.shell.value import Value

_WHOLE_CELLS = 2**22  # more would slow the redrawing of a zoomed-out view
_DETAIL_CELLS = 2**22
_SMALL_SHARE = 0.4  # a view of more of the recording than this may as well wait for the whole


@dataclass(frozen=True)
class Request:
    recording: SoundRecording
    settings: LofargramSettings
    calibration: Calibration
    suppression: str


@dataclass(frozen=True)
class View:
    span_s: Span
    band_hz: Span


@dataclass(frozen=True, eq=False)
class Drawn:
    lofargram: Lofargram
    picture: Picture
    complete: bool  # False while only the part in view has been drawn


class Pictures:
    def __init__(self, new_job: NewJob) -> None:
        self.drawn: Value[Drawn | None] = Value(None)
        self.detail: Value[Picture | None] = Value(None)
        self.job = new_job("Drawing the lofargram")
        self.first_drawn = Event()  # lets heavier work stand back until there is something to see
        self._detail_job = new_job("Sharpening")
        self._request: Request | None = None
        self._view: View | None = None

    def clear(self) -> None:
        self._request = None
        self.job.reset()
        self._drop_detail()
        self.drawn.set(None)

    def rest(self) -> None:
        """Stop work that nobody is looking at. A finished picture is kept for their return."""
        self._drop_detail()
        if self.job.state.value.stale or self.job.busy:
            self.clear()

    def want(self, request: Request, view: View) -> None:
        if request == self._request and (self.job.busy or not self.job.state.value.stale):
            self.look_at(view)
            return
        self._request, self._view = request, view
        self._detail_job.reset()
        self.first_drawn.clear()

        def work(reporter: Reporter) -> Drawn:
            try:
                return _draw_whole(request, view, reporter, self.first_drawn)
            finally:
                self.first_drawn.set()

        self.job.submit(work, self._arrived, self._arrived)

    def look_at(self, view: View) -> None:
        """Compute the view afresh if what is drawn does not cover it, or is coarser than it."""
        self._view = view
        if not self.job.state.value.stale:
            self._sharpen()

    def sharpest(self, span_s: Span, band_hz: Span) -> Picture | None:
        """The picture that best resolves a span and band."""
        drawn, detail = self.drawn.value, self.detail.value
        if drawn and detail and _covers(detail, drawn.lofargram.grid, View(span_s, band_hz)):
            return detail
        return drawn.picture if drawn else None

    def shows(self, view: View) -> bool:
        """Whether all of a view has been drawn."""
        drawn, picture = self.drawn.value, self.sharpest(view.span_s, view.band_hz)
        return bool(drawn and picture and _covers(picture, drawn.lofargram.grid, view))

    def _arrived(self, drawn: Drawn) -> None:
        self._drop_detail()
        self.drawn.set(drawn)
        self._sharpen()

    def _sharpen(self) -> None:
        drawn, view = self.drawn.value, self._view
        if drawn is None or view is None:
            return
        lofargram = drawn.lofargram
        wanted = View(_widened(view.span_s), _widened(view.band_hz))
        if _serves(drawn.picture, lofargram, view, wanted):
            self._drop_detail()
        elif self.detail.value and _serves(self.detail.value, lofargram, view, wanted):
            self._detail_job.reset()
        elif drawn.complete or _is_small(view, lofargram.recording):
            self._detail_job.submit(
                lambda reporter: _draw_view(lofargram, wanted, reporter), self.detail.set
            )

    def _drop_detail(self) -> None:
        self._detail_job.reset()
        self.detail.set(None)


def _draw_whole(request: Request, view: View, reporter: Reporter, first_drawn: Event) -> Drawn:
    recording = request.recording
    lofargram = Lofargram(
        recording, request.settings, request.calibration, suppression=request.suppression
    )
    if is_deployment(recording):
        span_s = view.span_s[0], min(view.span_s[1], view.span_s[0] + DEPLOYMENT_S)
        part = draw(lofargram, span_s=_widened(span_s), most_cells=_WHOLE_CELLS, progress=reporter)
        return Drawn(lofargram, part, complete=False)
    if _is_small(view, recording):
        part = draw(lofargram, span_s=view.span_s, most_cells=_WHOLE_CELLS, progress=reporter)
        reporter.publish(Drawn(lofargram, part, complete=False))
        first_drawn.set()
    whole = draw(lofargram, most_cells=_WHOLE_CELLS, progress=reporter)
    if not whole.density_sums.any():
        raise InputError(
            f"Channel {request.settings.channel} of {recording.name} is silent, or has no unbroken "
            f"{1 / lofargram.grid.bin_hz:g} s of sound. Try another, or wider bins."
        )
    return Drawn(lofargram, whole, complete=True)


def _draw_view(lofargram: Lofargram, view: View, reporter: Reporter) -> Picture:
    return draw(
        lofargram,
        span_s=view.span_s,
        band_hz=view.band_hz,
        most_cells=_DETAIL_CELLS,
        progress=reporter,
    )


def _is_small(view: View, recording: SoundRecording) -> bool:
    most_s = DEPLOYMENT_S if is_deployment(recording) else _SMALL_SHARE * recording.duration_s
    return view.span_s[1] - view.span_s[0] <= most_s


def _widened(span: Span) -> Span:
    margin = (span[1] - span[0]) / 4
    return span[0] - margin, span[1] + margin


def _covers(picture: Picture, grid: Grid, view: View) -> bool:
    rows = grid.rows_in(picture.span_s), grid.rows_in(view.span_s)
    bins = grid.bins_in(picture.band_hz), grid.bins_in(view.band_hz)
    return all(held.start <= seen.start and seen.stop <= held.stop for held, seen in (rows, bins))


def _serves(picture: Picture, lofargram: Lofargram, view: View, wanted: View) -> bool:
    """Whether a picture covers the view, and a new one of `wanted` would be little sharper."""
    grid = lofargram.grid
    rows, bins = grid.rows_in(wanted.span_s), grid.bins_in(wanted.band_hz)
    pools = zip(picture.pooling, pooling(lofargram, rows, len(bins), _DETAIL_CELLS), strict=True)
    return _covers(picture, grid, view) and all(have < 2 * could for have, could in pools)
