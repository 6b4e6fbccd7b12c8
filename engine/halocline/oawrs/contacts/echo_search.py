"""Point echoes in one ping, from conventional beams at full range resolution.

Reverberation is a smooth Gaussian field, whose number of peaks above any height is known (Rice's
formula). That sets the threshold, and gives each peak its chance of being background.
"""

import math
from dataclasses import dataclass

import numpy as np

from halocline.array_types import Complexes, Float32s, Float64s, Floats, Indices, Mask
from halocline.oawrs.beamforming.baseband import fast_size
from halocline.oawrs.beamforming.beams import Beams
from halocline.oawrs.beamforming.echoes import Echoes
from halocline.oawrs.contacts import background
from halocline.oawrs.contacts.peaks import BeamGrid, summit
from halocline.progress import Progress, silent

_STEPS_TO_A_BEAM = 3
_FINER = 2  # times the baseband's rate
_VALUES_AT_ONCE = 1 << 22
_SPECTRUM_BEAMS, _SPECTRUM_BINS = 24, 64
_MOST_LIFT = 24.0  # of the amplitude at the band's edges, where the pulse's taper is least sure
_MOST_PEAKS = 20_000
_MOST_LISTED = 1000
# Errors of gain, phase and pulse leave this much of a strong echo at other bearings and ranges.
_LEAK_IN_BEARING, _LEAK_IN_RANGE = 1e-3, 1e-5
_SIDELOBE_MARGIN = 2.0  # of power
# In shallow water, modes up to 16° steep spread an echo over this share of its range.
_SPREAD, _LEAST_SPREAD = 0.04, 8  # the least is in range cells
_LOUD = 40.0  # over the wide background: only such peaks are tried as spread echoes


@dataclass(frozen=True, kw_only=True)
class EchoPeak:
    range_m: float
    bearing_deg: float
    intensity: float
    over_background: float
    false_peaks: float  # how many as convincing a ping of background holds, on average


@dataclass(frozen=True, kw_only=True, eq=False)
class _Field:
    intensity: Float32s  # [range, bearing]
    range_m: Float64s
    grid: BeamGrid
    steps_to_a_cell: float
    range_lobes: Float64s  # the most that an echo's intensity reaches, at and beyond each step


def find_echoes(
    beams: Beams, echoes: Echoes, false_peaks: float, progress: Progress = silent
) -> list[EchoPeak]:
    """The strongest first. The direct blast is not among them."""
    field = _whitened(beams, echoes, progress)
    intensity, circle = field.intensity, beams.full_circle
    steps = field.steps_to_a_cell, field.grid.steps_to_a_beam
    heard = _heard(echoes, len(intensity))
    intensity[~heard] = np.nan
    # What arrives with the direct sound has no place on the map.
    nearest_m = echoes.pose.baseline_m / 2 + 2 * steps[0] * echoes.step_m / _FINER
    cells = (
        np.count_nonzero(heard & (field.range_m > nearest_m)) * intensity.shape[1] / np.prod(steps)
    )
    if cells < 1:
        return []
    rice = cells * math.pi / 6
    least = _threshold(rice, false_peaks)
    assert beams.response is not None
    all_round_deg = np.linspace(0, 360, math.ceil(8 * beams.response.wavelengths_long) + 36)[1:]
    beam_area = beams.response.matrix(field.grid.bearing_deg, all_round_deg).sum(1, dtype=float)
    wide = background.wide_background(intensity, steps, beam_area, circle=circle)
    rows, columns = _summits(intensity, wide.above(intensity, 0.8 * least), circle=circle)
    down, across, peak = summit(intensity, rows, columns, circle=circle)
    floor = wide.at(rows, columns)
    order = np.argsort(-peak)
    order = order[(peak > least * floor)[order]][:_MOST_PEAKS]
    rows, columns, peak, floor = rows[order], columns[order], peak[order], floor[order]
    lobes = field.range_lobes, _bearing_lobes(beams, field.grid)
    near = background.near_backgrounds(intensity, wide, rows, columns, steps, lobes, circle=circle)

    def expected(power: Float64s, which: Indices | slice) -> Float64s:
        ratio, chance = background.chance_of(power, floor[which], wide.looks, near[:, :, which])
        return np.asarray(rice * np.maximum(2 * ratio - 1, 1) * chance)

    range_m = field.range_m[rows] + down[order] * echoes.step_m / _FINER
    bearing_deg = field.grid.at_deg(columns + across[order])
    leaked, found = np.zeros(len(peak)), list[EchoPeak]()
    plausible = (expected(peak, slice(None)) <= false_peaks) | (range_m <= nearest_m)
    spread = np.maximum(_SPREAD * range_m * _FINER / echoes.step_m, _LEAST_SPREAD * steps[0])
    loud = (peak > _LOUD * floor) & (np.cumsum(peak > _LOUD * floor) <= _MOST_LISTED)
    for index in np.flatnonzero(plausible | loud).tolist():
        own = max(math.sqrt(peak[index]) - math.sqrt(leaked[index]), 0) ** 2
        false = float(expected(np.array([own]), np.array([index]))[0])
        if false > false_peaks and loud[index] and range_m[index] > nearest_m:
            at = int(rows[index]), int(columns[index]), int(spread[index])
            same = (abs(rows - at[0]) < 1.5 * at[2]) & (abs(columns - at[1]) < 1.5 * steps[1])
            if same.argmax() == index:  # the loudest of its arrivals
                ratio = own / background.beyond_spread(intensity, *at, steps, circle=circle)
                false = rice * max(2 * ratio - 1, 1) * math.exp(-ratio)
        if own < least * floor[index] or (false > false_peaks and range_m[index] > nearest_m):
            continue
        leaked += peak[index] * _lobes(beams, echoes, field, index, rows, bearing_deg)
        if range_m[index] > nearest_m and len(found) < _MOST_LISTED:
            found.append(
                EchoPeak(
                    range_m=float(range_m[index]),
                    bearing_deg=float(bearing_deg[index]),
                    intensity=float(peak[index]),
                    over_background=float(peak[index] / floor[index]),
                    false_peaks=false,
                )
            )
    return found


def _threshold(rice: float, false_peaks: float) -> float:
    """The intensity, over the background's, that this many of its peaks pass."""
    height = 10.0
    for _ in range(8):
        height = max(math.log(rice * (2 * height - 1) / false_peaks), 2.0)
    return height


def _heard(echoes: Echoes, steps: int) -> Mask:
    """An echo that is mostly cut off is a narrower band, and compresses at the wrong range."""
    whole = ~echoes.lost & (np.asarray(echoes.recorded) >= 0.5)
    return np.asarray(whole.repeat(steps // len(whole)))


def _whitened(beams: Beams, echoes: Echoes, progress: Progress) -> _Field:
    """The matched filter is best in white noise, but reverberation has the pulse's own spectrum.

    Dividing by the measured spectrum sharpens an echo against it, and quietens any steady tone.
    """
    grid = BeamGrid(beams, _STEPS_TO_A_BEAM)
    bearing_deg = grid.bearing_deg
    samples = len(echoes.span) * echoes.span.step
    size = fast_size(samples + 4 * _SPECTRUM_BINS)
    offset_hz = np.fft.fftfreq(size, 1 / echoes.rate_hz)
    echo = np.abs(echoes.band.response(echoes.signals.carrier_hz + offset_hz)) ** 2
    echo *= np.abs(offset_hz) < echoes.band.occupied_hz / 2
    some_deg = bearing_deg[:: max(1, len(bearing_deg) // _SPECTRUM_BEAMS)]
    gain, noise = _best_filter(echoes.steer(some_deg), echo, np.fft.fftfreq(size))
    gain *= echo.sum() / (gain * echo).sum()  # an echo keeps its peak
    passed = gain**2 * noise / (gain**2 * noise).sum()
    spread_hz = math.sqrt(passed @ (offset_hz - passed @ offset_hz) ** 2)

    def finer(spectra: Complexes) -> Complexes:
        wide = np.zeros((len(spectra), _FINER * size), np.complex64)
        wide[:, np.rint(offset_hz * size / echoes.rate_hz).astype(int)] = spectra
        return np.fft.ifft(wide, norm="ortho")

    intensity = np.empty((_FINER * samples, len(bearing_deg)), np.float32)
    step, shaping = max(1, _VALUES_AT_ONCE // size), (gain * _FINER**0.5).astype(np.float32)
    for first in range(0, len(bearing_deg), step):
        steered = np.ascontiguousarray(echoes.steer(bearing_deg[first : first + step]).T)
        fine = finer(np.fft.fft(steered, size, norm="ortho") * shaping)[:, : len(intensity)]
        intensity[:, first : first + step] = (fine.real**2 + fine.imag**2).T
        progress(min((first + step) / len(bearing_deg), 1))
    lobes = np.abs(finer((gain * echo)[None])[0, :size]).astype(float) ** 2
    lobes /= lobes[0]
    lobes[: round(echoes.band.length_s * _FINER * echoes.rate_hz)] += _LEAK_IN_RANGE
    return _Field(
        intensity=intensity,
        range_m=echoes.first_m + np.arange(len(intensity)) * echoes.step_m / _FINER,
        grid=grid,
        steps_to_a_cell=_FINER * echoes.rate_hz / (math.sqrt(12) * spread_hz),
        range_lobes=np.maximum.accumulate(lobes[::-1])[::-1],
    )


def _best_filter(beams: Complexes, echo: Float64s, cycles: Floats) -> tuple[Float64s, Float64s]:
    """A gain at each frequency, and the background's spectrum before it."""
    length = _SPECTRUM_BINS
    if len(beams) < 4 * length:
        return np.ones(len(echo)), echo
    window = np.hanning(length + 2)[1:-1].astype(np.float32)
    pieces = np.lib.stride_tricks.sliding_window_view(beams, length, axis=0)[:: length // 2]
    spectra = np.abs(np.fft.fft(pieces * window, norm="ortho")).reshape(-1, length) ** 2
    totals = spectra.sum(axis=1, keepdims=True)
    if not totals.any():
        return np.ones(len(echo)), echo
    # Each piece counts alike, so that the blast and the nearest ranges do not speak for all.
    measured = (spectra / np.where(totals > 0, totals, 1)).mean(axis=0, dtype=float)
    # The echo's spectrum is blurred as the measured one was, so that white noise gives no gain.
    lags = np.arange(1 - length, length)
    blurred = np.zeros(length, complex)
    np.add.at(blurred, lags, np.fft.ifft(echo)[lags] * np.correlate(window, window, "full"))
    gain = np.abs(np.fft.fft(blurred)) / (measured + 1e-4 * measured.max())
    gain = np.interp(cycles, np.fft.fftfreq(length), gain, period=1)
    usual = np.median(gain[echo > echo.max() / 2])
    return np.minimum(gain / usual, _MOST_LIFT), echo / np.maximum(gain / usual, 1e-6)


def _summits(intensity: Float32s, high: Mask, *, circle: bool) -> tuple[Indices, Indices]:
    """The `high` cells that no neighbour outdoes."""
    rows, columns = np.nonzero(high)
    length, width = intensity.shape
    for down, across in ((-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)):
        beside = (columns + across) % width if circle else np.clip(columns + across, 0, width - 1)
        kept = intensity[rows, columns] >= intensity[np.clip(rows + down, 0, length - 1), beside]
        rows, columns = rows[kept], columns[kept]
    return rows, columns


def _bearing_lobes(beams: Beams, grid: BeamGrid) -> Float64s:
    """The most that a source puts so many steps to its side, judged at a few bearings."""
    assert beams.response is not None
    lobes, aside = np.zeros(grid.steps), np.arange(min(grid.steps // 2, 10 * _STEPS_TO_A_BEAM))
    for column in np.linspace(0.1, 0.9, 5) * grid.steps:
        towards = 1 if column < grid.steps / 2 else -1
        steered_deg = grid.at_deg(column + towards * aside)
        lobes[aside] = np.maximum(
            lobes[aside], beams.response.matrix(steered_deg, grid.at_deg(column))[:, 0]
        )
    return np.asarray(
        np.max([np.roll(lobes, shift) for shift in (-1, 0, 1)], axis=0) + _LEAK_IN_BEARING
    )


def _lobes(
    beams: Beams, echoes: Echoes, field: _Field, index: int, rows: Indices, bearing_deg: Float64s
) -> Float64s:
    """The most of one peak's intensity that its sidelobes put at each of the others."""
    assert beams.response is not None
    # Off its own beam, an echo crosses the array, and so is spread over the ranges of its ends.
    turned = np.abs(
        np.exp(1j * np.radians(bearing_deg)) - np.exp(1j * np.radians(bearing_deg[index]))
    )
    spread = turned * echoes.aperture.length_m / 4 / (echoes.step_m / _FINER)
    apart = np.maximum(np.abs(rows - rows[index]) - spread - 1, 0).astype(np.intp)
    lobes = field.range_lobes[np.minimum(apart, len(field.range_lobes) - 1)]
    near = lobes > _LEAK_IN_RANGE / 10
    width_deg = beams.width_deg(bearing_deg[near])
    around_deg = bearing_deg[near] + np.multiply.outer([-0.3, 0, 0.3], width_deg)
    pattern = (
        beams.response.matrix(around_deg.ravel(), bearing_deg[index]).reshape(3, -1).max(axis=0)
    )
    lobes[near] *= _SIDELOBE_MARGIN * (pattern + _LEAK_IN_BEARING)
    return np.asarray(lobes * near)
