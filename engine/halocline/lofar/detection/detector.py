"""Line detection over a recording of any length, a tile at a time."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Mask
from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar.detection.chances import Chances
from halocline.lofar.detection.drawing import covering
from halocline.lofar.detection.frontend.frames import runs
from halocline.lofar.detection.frontend.tiling import FrontEnd
from halocline.lofar.detection.joining.families import with_families
from halocline.lofar.detection.joining.linking import Piece, link
from halocline.lofar.detection.outliers import Outlier, outliers
from halocline.lofar.detection.search import Part, Search
from halocline.lofar.detection.settings import DetectionSettings
from halocline.lofar.detection.tracks import Track
from halocline.progress import Progress, portion, silent

_LOWEST_SCORE = -10.0  # stands for nothing at all, and keeps the score finite
_OVERLAY_CELLS = 2  # how far from a track its probability is shown


@dataclass(frozen=True, kw_only=True, eq=False)
class Detection:
    """What a search for lines found, and where it looked.

    Attributes
    ----------
    score, threshold
        The strongest finding would be a false alarm at a rate of exp(-score). The threshold is
        minus the logarithm of the rate that was asked for.
    band_hz, channels
        What was searched. `outside` holds the strongest lines that lie elsewhere.
    resolution_hz, time_step_s
        The grid of `probability`. Row k covers time step k, and column j is centred on
        band_hz[0] + j resolution_hz.
    analysed_s
        How far a partial result has come.
    alpha
        The exponent of the stable law that fits the noise: 2 is Gaussian.

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 310 * np.arange(30_000) / 1000)
    >>> noise = np.random.default_rng(0).normal(size=len(tone))
    >>> found = lofar.detect(tone + noise, 1000).detection
    >>> found.present, found.band_hz, found.outside[0].frequency_hz
    (False, (0.0, 200.0), 310.0)
    """

    score: float
    threshold: float
    tracks: tuple[Track, ...]
    band_hz: tuple[float, float]
    resolution_hz: float
    time_step_s: float
    analysed_s: float
    alpha: float
    channels: tuple[int, ...] = (0,)
    outside: tuple[Outlier, ...] = ()
    chances: Chances = field(default_factory=Chances, repr=False)

    @property
    def probability(self) -> NDArray[np.float32]:
        """[time step, frequency]. It is never gated: where the lines are, if there are any."""
        return self.chances.grid()

    @property
    def present(self) -> bool:
        return self.score > self.threshold

    @property
    def detected(self) -> Mask:
        """The cells around the tracks, which is where an overlay shows the probability."""
        mask, reach = (
            np.zeros((self.chances.steps, self.chances.values.shape[1]), bool),
            _OVERLAY_CELLS,
        )
        for track in self.tracks:
            span = covering(track.start_s, track.end_s, self.time_step_s, len(mask))
            rows = np.arange(span.start, span.stop)
            path_hz = np.interp(
                (rows + 0.5) * self.time_step_s, track.times_s, track.frequencies_hz
            )
            columns = np.rint((path_hz - self.band_hz[0]) / self.resolution_hz).astype(np.intp)
            around = columns[:, None] + np.arange(-reach, reach + 1)
            mask[rows[:, None], around.clip(0, len(mask[0]) - 1)] = True
        return mask


def detect_recording(
    recording: SoundRecording,
    settings: DetectionSettings,
    *,
    progress: Progress = silent,
    partial: Callable[[Detection], None] | None = None,
) -> Detection:
    """Search a recording that is read as it goes.

    `partial` is shown the result so far, about once a second.
    """
    channels = range(recording.channels) if settings.all_channels else [settings.channel]
    whole, shown_at = _Whole(FrontEnd(recording, replace(settings, channel=channels[0]))), None
    for index, channel in enumerate(channels):
        search = Search(FrontEnd(recording, replace(settings, channel=channel)))
        share = portion(progress, index / len(channels), (index + 1) / len(channels))
        if settings.noise_stretch_s is not None:
            search.recalibrate(settings.noise_stretch_s, portion(share, 0, 0.1))
            share = portion(share, 0.1, 1)
        whole.begin(channel)
        shown_at = shown_at or time.monotonic()
        with closing(search.parts(search.front.stretches(), share)) as parts:
            for part in parts:
                whole.add(part)
                if partial is not None and (started := time.monotonic()) > shown_at + 1:
                    partial(whole.detection())
                    shown_at = time.monotonic() + 4 * (time.monotonic() - started)
    if not whole.sounding:
        raise InputError(
            f"Channel {channels[0]} of {recording.name} holds no sound: its samples are "
            "missing or all alike. Choose another channel or file."
        )
    found = whole.detection()
    outside = outliers(recording, found.band_hz, channels, found.resolution_hz)
    return replace(found, analysed_s=recording.duration_s, outside=outside)


class _Whole:
    """The parts so far, put together. Channels come one after another."""

    def __init__(self, front: FrontEnd) -> None:
        self._front, self._threshold = front, front.settings.threshold
        rows = front.rows()
        values = np.zeros((len(rows), front.shape[1]), np.float32)
        self._chances = Chances(steps=front.shape[0], rows=rows, values=values)
        self._channels: list[int] = []
        self._finished: list[Track] = []  # of the earlier channels
        self._pieces: list[Piece] = []
        self._gaps: set[int] = set()  # the steps at which the sound stops
        self._alphas: list[float] = []
        self._score, self._done_steps = _LOWEST_SCORE, 0.0
        self.sounding = False

    def begin(self, channel: int) -> None:
        self._finished = self._tracks()
        self._channels.append(channel)
        self._pieces, self._gaps = [], set()

    def add(self, part: Part) -> None:
        stretch = part.stretch
        self._gaps.update(stretch.start + first for first, _ in runs(part.gaps))
        if stretch.core[1] == stretch.stop:
            self._gaps.add(stretch.stop)
        self.sounding |= not part.gaps.all()
        self._pieces += part.pieces
        self._alphas += part.alphas
        self._score, self._done_steps = max(self._score, part.score), stretch.core[1]
        for patch, image in part.images:
            first = np.searchsorted(self._chances.rows, patch.rows.start)
            shown = self._chances.values[first : first + len(image), patch.columns]
            np.maximum(shown, image, out=shown)

    def detection(self) -> Detection:
        front = self._front
        return Detection(
            score=self._score,
            threshold=self._threshold,
            tracks=tuple(self._tracks()),
            chances=self._chances,
            band_hz=front.band_hz,
            channels=tuple(self._channels),
            resolution_hz=front.resolution_hz,
            time_step_s=front.time_step_s,
            analysed_s=min(self._done_steps * front.step_s, front.recording.duration_s),
            alpha=float(np.median(self._alphas)) if self._alphas else np.nan,
        )

    def _tracks(self) -> list[Track]:
        front, families = self._front, max((t.family or 0 for t in self._finished), default=0)
        end_s, rise_db = (
            front.recording.duration_s,
            10 * np.log10(front.cell_hz / front.resolution_hz),
        )
        tracks = link(self._pieces, sorted(self._gaps), self._threshold, front.cell_hz, end_s)
        return self._finished + [
            replace(
                track,
                channel=self._channels[-1],
                snr_db=float(track.snr_db + rise_db),
                family=track.family and track.family + families,
            )
            for track in with_families(tracks, front.cell_hz)
        ]
