"""Line detection over a recording of any length, a tile at a time."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halocline.io.recordings import SoundRecording
from halocline.lofar.detection.drawing import Patch, covering, draw
from halocline.lofar.detection.families import with_families
from halocline.lofar.detection.frames import Floats, Mask, runs
from halocline.lofar.detection.front_end import FrontEnd, Stretch
from halocline.lofar.detection.paths import measure
from halocline.lofar.detection.settings import METHODS, DetectionSettings
from halocline.lofar.detection.thresholds import NoiseLaw
from halocline.lofar.detection.tile import TILE_STEPS, Finder, Line, Tile
from halocline.lofar.detection.tracks import Piece, Track, link
from halocline.parallel import map_blocks
from halocline.progress import Cancelled, Progress, portion, silent

_FOLLOWED_RATE = 0.1  # a track is followed into tiles where noise scores as much this often
_LARGEST_AREA = 4.0  # a very fine time step adds cells, but no chances of a false alarm
_PRESENT_SHARE = 0.75  # a step with less sound than this is a gap
_FEWEST_NOISE_STEPS = 16
_OVERLAY_CELLS = 2.0  # how far from a track its probability is shown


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

    @property
    def present(self) -> bool:
        return self.score > self.threshold

    @property
    def detected(self) -> Mask:
        """The cells around the tracks, which is where an overlay shows the probability."""
        mask, reach = np.zeros(self.probability.shape, bool), int(_OVERLAY_CELLS)
        for track in self.tracks:
            span = covering(track.start_s, track.end_s, self.time_step_s, len(mask))
            rows = np.arange(span.start, span.stop)
            path_hz = np.interp(
                (rows + 0.5) * self.time_step_s, track.times_s, track.frequencies_hz
            )
            columns = np.rint((path_hz - self.band_hz[0]) / self.resolution_hz).astype(np.intp)
            around = columns[:, None] + np.arange(-reach, reach + 1)
            mask[rows[:, None], around.clip(0, mask.shape[1] - 1)] = True
        return mask


def detect(
    samples: ArrayLike,
    rate_hz: float,
    *,
    band_hz: tuple[float, float] | None = None,
    resolution_hz: float = 1.0,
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
        raise ValueError(
            f"The samples must be one channel of real numbers, not {sound.dtype} of shape "
            f"{sound.shape}. Pass samples[:, channel]."
        )
    if not 0 < rate_hz < np.inf:
        raise ValueError(f"The sample rate must be positive, not {rate_hz}.")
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
    front = FrontEnd(recording, settings)
    find, law = METHODS[settings.method].prepare(settings.weights)
    if settings.noise_stretch_s is not None:
        law = _recalibrated(front, find, law, settings.noise_stretch_s, portion(progress, 0, 0.1))
        progress = portion(progress, 0.1, 1)
    whole = _Whole(front)
    shown_at = time.monotonic()
    with closing(_search(front, find, law, front.stretches(), progress)) as parts:
        for part in parts:
            whole.add(part)
            if partial is not None and (started := time.monotonic()) > shown_at + 1:
                partial(whole.detection())
                shown_at = time.monotonic() + 4 * (time.monotonic() - started)
    if whole.gaps.all():
        raise ValueError(
            f"Channel {settings.channel} of {recording.name} holds no sound: its samples are "
            "missing or all alike. Choose another channel or file."
        )
    return replace(whole.detection(), analysed_s=recording.duration_s)


def measure_track(
    recording: SoundRecording,
    times_s: Sequence[float] | Floats,
    frequencies_hz: Sequence[float] | Floats,
    settings: DetectionSettings,
) -> Track:
    """A path drawn by hand, with its SNR and level. They are NaN where there is no sound."""
    order = np.argsort(times_s)
    times, path_hz = np.asarray(times_s, float)[order], np.asarray(frequencies_hz, float)[order]
    nyquist_hz = recording.rate_hz / 2
    if not (
        len(times) > 1 and times[0] < times[-1] and 0 < path_hz.min() <= path_hz.max() < nyquist_hz
    ):
        raise ValueError(f"A track needs two times or more, between 0 and {nyquist_hz:g} Hz.")
    band_hz = path_hz.min(), min(path_hz.max() + settings.resolution_hz, nyquist_hz)
    front = FrontEnd(recording, replace(settings, band_hz=band_hz, time_step_s=None))
    found = []
    for stretch in front.stretches(times[0] - front.step_s / 2, times[-1] + front.step_s / 2):
        steps = np.arange(stretch.stop - stretch.start) + 0.5
        cells = np.interp((stretch.start + steps) * front.step_s, times, path_hz) / front.cell_hz
        for band, tile, raw in zip(front.bands, *front.tiles(stretch)[:2], strict=True):
            inside = (cells >= band.core[0] - 1) & (cells < band.core[1]) & (tile.present > 0)
            for span in runs(inside):
                line = Line(steps=steps, cells=cells - tile.origin, span=span, score=0)
                found.append((*measure(tile, raw, line), span[1] - span[0]))
    snr, power, weights = np.array(found or [(np.nan, np.nan, 1)]).T
    return Track(
        times_s=times,
        frequencies_hz=path_hz,
        start_s=float(times[0]),
        end_s=float(times[-1]),
        snr_db=float(10 * np.log10(np.average(snr, weights=weights))),
        level_db=float(10 * np.log10(np.average(power, weights=weights))),
    )


@dataclass
class _Part:
    """What the tiles of one stretch of time gave."""

    stretch: Stretch
    gaps: Mask
    alphas: list[float]
    tile_scores: list[float] = field(default_factory=list)  # on the method's own scale
    score: float = -np.inf
    pieces: list[Piece] = field(default_factory=list)
    images: list[tuple[Patch, Floats]] = field(default_factory=list)


class _Whole:
    """The parts so far, put together."""

    def __init__(self, front: FrontEnd) -> None:
        self._front = front
        self._probability = np.zeros(front.shape, np.float32)
        self._pieces: list[Piece] = []
        self._alphas: list[float] = []
        self._score, self._done_steps = -np.inf, 0.0
        self.gaps = np.ones(front.steps, bool)

    def add(self, part: _Part) -> None:
        self.gaps[part.stretch.start : part.stretch.stop] = part.gaps
        self._pieces += part.pieces
        self._alphas += [alpha for alpha in part.alphas if np.isfinite(alpha)]
        self._score, self._done_steps = max(self._score, part.score), part.stretch.core[1]
        for patch, image in part.images:
            shown = self._probability[patch.rows, patch.columns]
            np.maximum(shown, image, out=shown)

    def detection(self) -> Detection:
        front = self._front
        threshold, duration_s = (
            -float(np.log(front.settings.false_alarm)),
            front.recording.duration_s,
        )
        tracks = link(self._pieces, self.gaps, threshold, front.cell_hz, duration_s)
        return Detection(
            score=max(self._score, -threshold),
            threshold=threshold,
            tracks=with_families(tracks, front.cell_hz),
            probability=self._probability,
            band_hz=front.band_hz,
            resolution_hz=front.settings.resolution_hz,
            time_step_s=front.time_step_s,
            analysed_s=min(self._done_steps * front.step_s, duration_s),
            alpha=float(np.median(self._alphas)) if self._alphas else np.nan,
        )


def _search(
    front: FrontEnd, find: Finder, law: NoiseLaw, stretches: list[Stretch], progress: Progress
) -> Iterator[_Part]:
    stopped, caller, done = threading.Event(), threading.current_thread(), 0

    def check(fraction: float) -> None:
        if threading.current_thread() is caller:
            progress((done + fraction) / len(stretches))
        elif stopped.is_set():
            raise Cancelled

    def work(stretch: Stretch) -> _Part:
        tiles, recorded, alphas = front.tiles(stretch, portion(check, 0, 0.5))
        part = _Part(stretch, tiles[0].present < _PRESENT_SHARE, alphas)
        for index, (band, tile, raw) in enumerate(zip(front.bands, tiles, recorded, strict=True)):
            check(0.5 + 0.5 * index / len(tiles))
            if not part.gaps.all():
                _search_tile(front, find, law, band, tile, raw, part)
        return part

    parts = map_blocks(work, stretches, workers=1 if len(stretches) == 1 else None)
    try:
        progress(0)
        for part in parts:
            done += 1
            progress(done / len(stretches))
            yield part
    finally:
        stopped.set()


def _search_tile(
    front: FrontEnd, find: Finder, law: NoiseLaw, band: Stretch, tile: Tile, raw: Tile, part: _Part
) -> None:
    findings, start = find(tile), part.stretch.start
    steps = np.arange(tile.steps)
    core = (
        ~part.gaps
        & (steps >= part.stretch.core[0] - start)
        & (steps < part.stretch.core[1] - start)
    )
    # A tile answers for its core alone, so overlaps and joins add no false alarms.
    cells = core.sum() * (band.core[1] - band.core[0])
    area = cells / (front.time_step_s * front.settings.resolution_hz * TILE_STEPS**2)
    area_score = float(np.log(np.clip(area, 1e-3, _LARGEST_AREA)))
    part.tile_scores.append(findings.score)
    threshold = -np.log(front.settings.false_alarm)
    if (score := law.rarity(findings.score) - area_score) <= threshold:
        part.score = max(part.score, score)
    for line in findings.lines:
        rarity = law.rarity(line.score)
        if rarity < -np.log(_FOLLOWED_RATE) and rarity - area_score <= threshold:
            continue
        path = np.interp(steps + 0.5, line.steps, line.cells)
        inside = (steps + 0.5 > line.span[0]) & (steps + 0.5 < line.span[1]) & core
        inside &= (path > tile.searched.start - 1) & (path < tile.searched.stop)
        for first, last in runs(inside):
            snr, power = measure(tile, raw, replace(line, span=_measured_span(line, first, last)))
            piece = Piece(
                start=start + first,
                cells=path[first:last] + tile.origin,
                score=rarity - area_score,
                snr=snr * front.cell_hz / front.settings.resolution_hz,
                power=power,
            )
            part.pieces.append(piece)
            part.score = max(part.score, piece.score)
    patch = _patch(front, part.stretch, band, tile)
    sounding = np.interp(
        patch.step_edges[:-1] + np.diff(patch.step_edges) / 2, steps + 0.5, ~part.gaps
    )
    part.images.append((patch, draw(findings.clouds, patch) * (sounding[:, None] > 0.5)))


def _measured_span(line: Line, first: int, last: int) -> tuple[float, float]:
    """The piece itself, unless it is too short to measure."""
    return (first, last) if last - first >= 8 else line.span


def _patch(front: FrontEnd, stretch: Stretch, band: Stretch, tile: Tile) -> Patch:
    """The part of the result's grid that a tile's core touches."""
    row_steps = front.time_step_s / front.step_s
    column_cells = front.settings.resolution_hz / front.cell_hz
    lowest_edge = front.band_hz[0] / front.cell_hz - column_cells / 2
    rows = covering(*stretch.core, row_steps, front.shape[0])
    low, high = (edge - 0.5 - lowest_edge for edge in band.core)
    columns = covering(low, high, column_cells, front.shape[1])
    step_edges = np.arange(rows.start, rows.stop + 1) * row_steps - stretch.start
    cell_edges = lowest_edge + np.arange(columns.start, columns.stop + 1) * column_cells
    return Patch(rows, columns, step_edges.clip(0, tile.steps), cell_edges - tile.origin)


def _recalibrated(
    front: FrontEnd, find: Finder, law: NoiseLaw, span_s: tuple[float, float], progress: Progress
) -> NoiseLaw:
    parts = list(_search(front, find, law, front.stretches(*span_s), progress))
    scores = [score for part in parts for score in part.tile_scores if np.isfinite(score)]
    if not scores or sum(np.count_nonzero(~part.gaps) for part in parts) < _FEWEST_NOISE_STEPS:
        raise ValueError(
            f"The noise stretch from {span_s[0]:g} to {span_s[1]:g} s holds too little sound. "
            f"Mark at least {_FEWEST_NOISE_STEPS * front.step_s:.3g} s of the recording."
        )
    return law.recalibrated(scores)
