"""The bearing-time record of passive data, read in blocks however long it is."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording
from halocline.oawrs.array.channels import Aperture
from halocline.oawrs.array.navigation import pose_at
from halocline.oawrs.beamforming.bands import listening_bands
from halocline.oawrs.beamforming.baseband import (
    Baseband,
    fast_size,
    nearest_row_samples,
    read_elements,
    recorded_band_hz,
    samples_per_row,
    to_baseband,
)
from halocline.oawrs.beamforming.beams import (
    Beamformer,
    Beams,
    Frame,
    bearing_grid,
    refuse_huge,
    stacked,
)
from halocline.oawrs.beamforming.focusing import loudest_distance_m
from halocline.oawrs.beamforming.snapshots import completed
from halocline.oawrs.beamforming.steering import FILTER_TAIL
from halocline.oawrs.maps.geometry import Pose
from halocline.oawrs.settings import PassiveSettings, Recipe
from halocline.parallel import map_blocks
from halocline.progress import Progress

_VALUES_AT_ONCE = 1 << 22
_SAMPLES_AT_ONCE = 1 << 16
_AUTOMATIC_ROWS = 120
_PROBES = 4


def round_up_nicely(value: float) -> float:
    """The next of 1, 2, 5, 10, 20 ..."""
    decade = 10.0 ** math.floor(math.log10(value))
    return next(step * decade for step in (1, 2, 5, 10) if step * decade >= value * (1 - 1e-9))


def listening_band_hz(recording: ArrayRecording, settings: PassiveSettings) -> tuple[float, float]:
    setup, (lowest_hz, highest_hz) = recording.setup, recorded_band_hz(recording)
    if settings.band_hz is not None:
        low_hz, high_hz = max(settings.band_hz[0], lowest_hz), min(settings.band_hz[1], highest_hz)
        if low_hz >= high_hz:
            raise InputError(
                "The band must rise and lie within the recorded "
                f"{lowest_hz:g} to {highest_hz:g} Hz."
            )
        # An array has no directivity at 0 Hz, so a band from there starts five octaves down.
        return low_hz or high_hz / 32, high_hz
    if setup.centre_frequency_hz is not None and setup.bandwidth_hz is not None:
        centre_hz, half_hz = setup.centre_frequency_hz, setup.bandwidth_hz / 2
        named = replace(settings, band_hz=(max(centre_hz - half_hz, 0), centre_hz + half_hz))
        return listening_band_hz(recording, named)
    margin_hz = 0.05 * (highest_hz - lowest_hz)
    if lowest_hz > 0:
        return lowest_hz + margin_hz, highest_hz - margin_hz
    high_hz = min(setup.sound_speed_mps / (2 * setup.element_spacing_m), highest_hz - margin_hz)
    return high_hz / 4, high_hz


@dataclass(frozen=True, kw_only=True)
class _Block:
    signals: list[Baseband]
    spans: list[range]  # for each band: the block's samples, in steps of one tick
    recorded: Float64s  # share of each tick


class _Listener:
    """Cuts a ping into ticks, a whole number of which make a row, and filters runs of them."""

    def __init__(
        self, recording: ArrayRecording, ping: int, aperture: Aperture, settings: PassiveSettings
    ) -> None:
        self._recording, self._ping, self._aperture = recording, ping, aperture
        self.band_hz = listening_band_hz(recording, settings)
        self.bands = listening_bands(*self.band_hz)
        rate_hz, length = recording.setup.sample_rate_hz, recording.samples.shape[1]
        cell_s = 1 / self.bands[0].width_hz
        if length < cell_s * rate_hz:
            raise InputError("The recording is too short to resolve that band. Choose a wider one.")
        # The step aims at a full picture, but keeps enough looks in each row to deconvolve.
        duration_s = length / rate_hz
        least_s = max(min(40 * cell_s, duration_s / 30), 6 * cell_s)
        step_s = settings.time_step_s or round_up_nicely(max(least_s, duration_s / _AUTOMATIC_ROWS))
        row_samples = min(round(max(step_s, cell_s) * rate_hz), length)
        fewest = max(1, round(row_samples / (16 * cell_s * rate_hz)))
        exact = (
            ticks
            for ticks in range(fewest, min(2 * fewest, fewest + 1000) + 1)
            if ticks * nearest_row_samples(row_samples / ticks) == row_samples
        )
        self.row_ticks = next(exact, fewest)
        self.tick = nearest_row_samples(row_samples / self.row_ticks)
        self.tick_s = self.tick / rate_hz
        self.rows = max(1, round(length / (self.tick * self.row_ticks)))
        # Virtual elements look as far as half a period of the lowest frequency between neighbours.
        reach_s = (
            aperture.elements / self.band_hz[0] / 2 + aperture.length_m / aperture.sound_speed_mps
        )
        reach_s += FILTER_TAIL * cell_s + 1 / self.bands[0].skirt_hz
        self._margin = math.ceil(reach_s / self.tick_s)
        samples = min(_VALUES_AT_ONCE // aperture.elements, _SAMPLES_AT_ONCE)
        self.block_ticks = max(samples // self.tick, 4 * self._margin)

    def blocks(self) -> Iterator[range]:
        """Runs of ticks, each holding whole rows or lying inside one."""
        total, size = self.rows * self.row_ticks, self.row_ticks
        if size <= self.block_ticks:
            step = self.block_ticks // size * size
            yield from (range(low, min(low + step, total)) for low in range(0, total, step))
            return
        step = math.ceil(size / math.ceil(size / self.block_ticks))
        for row in range(0, total, size):
            yield from (
                range(row + low, row + min(low + step, size)) for low in range(0, size, step)
            )

    def filtered(self, ticks: range) -> _Block:
        start = (ticks.start - self._margin) * self.tick
        stop = start + fast_size(len(ticks) + 2 * self._margin) * self.tick
        samples, recorded = read_elements(self._recording, self._aperture, self._ping, start, stop)
        own = slice(self._margin, self._margin + len(ticks))
        sizes = [samples_per_row(band, self.tick_s) for band in self.bands]
        return _Block(
            signals=to_baseband(samples, self._recording, self.bands, self.tick),
            spans=[range(own.start * size, own.stop * size, size) for size in sizes],
            recorded=recorded.reshape(-1, self.tick)[own].mean(axis=1),
        )


def listen(
    recording: ArrayRecording, ping: int, aperture: Aperture, recipe: Recipe, progress: Progress
) -> Beams:
    listener = _Listener(recording, ping, aperture, recipe.passive)
    spacing_wavelengths = aperture.spacing_wavelengths(listener.bands[-1].centre_hz)
    elements = recipe.beam.subaperture_elements or aperture.elements
    bearing_deg = bearing_grid(recipe.beam, spacing_wavelengths, max(360, 15 * elements // 2))
    row_s = listener.row_ticks * listener.tick_s
    kept = sum(min(samples_per_row(band, row_s), aperture.elements) for band in listener.bands)
    columns = max(len(bearing_deg), kept * aperture.elements)
    refuse_huge(listener.rows, columns, "Choose a longer time step.")

    blocks = list(listener.blocks())
    spread = np.unique(np.linspace(0, len(blocks) - 1, _PROBES).astype(int))
    probes = [listener.filtered(blocks[index]) for index in spread]
    powers = np.array([sum(signals.power for signals in probe.signals) for probe in probes])
    if powers.any():  # else the probes fell in silence, which says nothing about the channels
        aperture = aperture.checked(powers.sum(axis=0), recipe.channels)
    progress(0.05)
    focus_m = math.inf
    if recipe.beam.near_field:
        loudest = probes[int(powers.sum(axis=1).argmax())]
        focus_m = recipe.beam.focus_m or loudest_distance_m(
            loudest.signals, loudest.spans, aperture, progress
        )
    del probes
    formers = [Beamformer(aperture, band, recipe.beam, bearing_deg) for band in listener.bands]
    pose = pose_at(recording, ping)

    def form(ticks: range) -> Frame:
        return _form(listener.filtered(ticks), listener.row_ticks, formers, focus_m, pose)

    finished: list[Frame] = []
    for ticks, piece in zip(blocks, map_blocks(form, blocks), strict=True):
        if ticks.start % listener.row_ticks:
            piece = finished.pop().pooled(piece)
        finished.append(piece)
        progress(0.15 + 0.85 * ticks.stop / blocks[-1].stop)
    frame = _whole(finished)
    low_hz, high_hz = listener.band_hz
    if not (frame.cbf > 0).any():
        raise InputError(
            f"No channel holds any sound from {low_hz:.4g} to {high_hz:.4g} Hz. Check the band and "
            "the dataset."
        )
    notices = [f"Listening from {low_hz:.4g} to {high_hz:.4g} Hz."]
    if math.isfinite(focus_m):
        notices.append(f"Focused at {focus_m:.3g} m.")
    return Beams(
        active=False,
        rows=(np.arange(listener.rows) + 0.5) * row_s,
        row_step=row_s,
        bearing_deg=bearing_deg,
        frames=(frame,),
        taper=recipe.beam.taper,
        elements=formers[0].elements,
        spacing_wavelengths=spacing_wavelengths,
        looks=sum(looks.independent for looks in frame.looks),
        subapertures=tuple(formers[0].parts),
        dead_channels=aperture.dead_channels,
        missing_elements=aperture.missing,
        noise_gain=formers[0].noise_gain,
        band_hz=listener.band_hz,
        focus_m=focus_m,
        notices=tuple(notices),
    )


def _form(
    block: _Block, row_ticks: int, formers: Sequence[Beamformer], focus_m: float, pose: Pose
) -> Frame:
    """The block's rows, whose `pings` counts ticks so that parts of one row pool rightly."""
    ticks = min(row_ticks, len(block.recorded))
    images, looks = [], []
    for former, signals, span in zip(formers, block.signals, block.spans, strict=True):
        rows = span[::ticks]
        images.append(former.image(signals, rows, focus_m))
        looks.append(former.looks(completed(signals, former.aperture), rows, focus_m))
    recorded = block.recorded.reshape(-1, ticks).mean(axis=1)
    cbf = reduce(np.add, images)
    return Frame(pose=pose, cbf=cbf, looks=tuple(looks), pings=ticks, recorded=recorded)


def _whole(frames: Sequence[Frame]) -> Frame:
    """All rows, with levels made up for short gaps, and rows that are mostly gap left unknown."""
    recorded = np.concatenate([frame.recorded for frame in frames])
    make_up = np.where(recorded >= 0.49, 1 / np.maximum(recorded, 0.49), np.nan)
    make_up = make_up.astype(np.float32)[:, None]
    looks = tuple(stacked(band) for band in zip(*(frame.looks for frame in frames), strict=True))
    for band in looks:
        band.snapshots[...] *= np.sqrt(np.nan_to_num(make_up))[..., None]
    cbf = np.concatenate([frame.cbf for frame in frames]) * make_up
    return Frame(pose=frames[0].pose, cbf=cbf, looks=looks, recorded=recorded)
