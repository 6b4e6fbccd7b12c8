"""Line detection over a recording of any length, a tile at a time."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.array_types import Mask
from halocline.errors import InputError
from halocline.io.recordings import SoundRecording
from halocline.lofar.detection.drawing import covering
from halocline.lofar.detection.families import with_families
from halocline.lofar.detection.frontend.tiling import FrontEnd
from halocline.lofar.detection.search import Part, Search
from halocline.lofar.detection.settings import DetectionSettings
from halocline.lofar.detection.tracks import Piece, Track, link
from halocline.progress import Progress, portion, silent

_LOWEST_SCORE = -10.0  # stands for nothing at all, and keeps the score finite
_OVERLAY_CELLS = 2  # how far from a track its probability is shown


@dataclass(frozen=True, kw_only=True)
class Outlier:
    """A strong line in a band or a channel that was not searched."""

    frequency_hz: float
    snr_db: float  # over the noise in one hertz
    channel: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Detection:
    """Row k of the grid covers time step k; column j is centred on band_hz[0] + j resolution_hz."""

    score: float  # the strongest finding would be a false alarm at a rate of exp(-score)
    threshold: float
    tracks: tuple[Track, ...]
    probability: NDArray[np.float32]  # never gated: where the lines are, if there are any
    band_hz: tuple[float, float]
    resolution_hz: float
    time_step_s: float
    analysed_s: float  # how far a partial result has come
    alpha: float  # of the stable law that fits the noise: 2 is Gaussian
    channels: tuple[int, ...] = (0,)  # those that were searched
    outside: tuple[Outlier, ...] = ()  # the strongest first

    @property
    def present(self) -> bool:
        return self.score > self.threshold

    @property
    def detected(self) -> Mask:
        """The cells around the tracks, which is where an overlay shows the probability."""
        mask, reach = np.zeros(self.probability.shape, bool), _OVERLAY_CELLS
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


def detect(
    samples: ArrayLike,
    rate_hz: float,
    *,
    band_hz: tuple[float, float] | None = None,
    resolution_hz: float | None = None,
    time_step_s: float | None = None,
    false_alarm: float = 0.01,
    method: str = "tracker",
    suppression: str | None = None,
    noise_stretch_s: tuple[float, float] | None = None,
    weights: str | None = None,
) -> Detection:
    """Find the tonal lines in one channel of sound. NaN marks a gap.

    `false_alarm` is the chance of any detection in 128 by 128 cells of noise. It gates `present`
    and `tracks`, but not `probability`. `DetectionSettings` explains the other arguments.
    """
    sound = np.asarray(samples)
    if sound.ndim != 1 or sound.dtype.kind not in "iuf":
        raise InputError(
            f"The samples must be one channel of real numbers, not {sound.dtype} of shape "
            f"{sound.shape}. Pass samples[:, channel]."
        )
    if not 0 < rate_hz < np.inf:
        raise InputError(f"The sample rate must be positive, not {rate_hz}.")
    settings = DetectionSettings(
        method=method,
        suppression=suppression,
        false_alarm=false_alarm,
        band_hz=band_hz,
        resolution_hz=resolution_hz,
        time_step_s=time_step_s,
        noise_stretch_s=noise_stretch_s,
        weights=weights,
    )
    return detect_recording(SoundRecording.from_samples(sound, float(rate_hz)), settings)


def detect_recording(
    recording: SoundRecording,
    settings: DetectionSettings,
    *,
    progress: Progress = silent,
    partial: Callable[[Detection], None] | None = None,
) -> Detection:
    """`detect` on a lazy recording. `partial` is shown the result so far, about once a second."""
    search = Search(FrontEnd(recording, settings))
    if settings.noise_stretch_s is not None:
        search.recalibrate(settings.noise_stretch_s, portion(progress, 0, 0.1))
        progress = portion(progress, 0.1, 1)
    whole = _Whole(search)
    shown_at = time.monotonic()
    with closing(search.parts(search.front.stretches(), progress)) as parts:
        for part in parts:
            whole.add(part)
            if partial is not None and (started := time.monotonic()) > shown_at + 1:
                partial(whole.detection())
                shown_at = time.monotonic() + 4 * (time.monotonic() - started)
    if whole.gaps.all():
        raise InputError(
            f"Channel {settings.channel} of {recording.name} holds no sound: its samples are "
            "missing or all alike. Choose another channel or file."
        )
    return replace(whole.detection(), analysed_s=recording.duration_s)


class _Whole:
    """The parts so far, put together."""

    def __init__(self, search: Search) -> None:
        front = self._front = search.front
        self._threshold = search.threshold
        self._probability = np.zeros(front.shape, np.float32)
        self._pieces: list[Piece] = []
        self._alphas: list[float] = []
        self._score, self._done_steps = -np.inf, 0.0
        self.gaps = np.ones(front.steps, bool)

    def add(self, part: Part) -> None:
        self.gaps[part.stretch.start : part.stretch.stop] = part.gaps
        self._pieces += part.pieces
        self._alphas += part.alphas
        self._score, self._done_steps = max(self._score, part.score), part.stretch.core[1]
        for patch, image in part.images:
            shown = self._probability[patch.rows, patch.columns]
            np.maximum(shown, image, out=shown)

    def detection(self) -> Detection:
        front, threshold = self._front, self._threshold
        duration_s = front.recording.duration_s
        tracks = link(self._pieces, self.gaps, threshold, front.cell_hz, duration_s)
        return Detection(
            score=max(self._score, _LOWEST_SCORE),
            threshold=threshold,
            tracks=with_families(tracks, front.cell_hz),
            probability=self._probability,
            band_hz=front.band_hz,
            channels=(front.settings.channel,),
            resolution_hz=front.resolution_hz,
            time_step_s=front.time_step_s,
            analysed_s=min(self._done_steps * front.step_s, duration_s),
            alpha=float(np.median(self._alphas)) if self._alphas else np.nan,
        )
