"""How far away to focus: echoes at their own range, and passive data on its loudest source."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from halocline.array_types import Float64s
from halocline.oawrs.array.channels import Aperture
from halocline.oawrs.beamforming.baseband import Baseband
from halocline.oawrs.beamforming.steering import advance_and_sum, arrival_delays_s
from halocline.oawrs.maps.geometry import Pose
from halocline.progress import Progress

_ZONE_PHASE_RAD = np.pi / 8  # change of wavefront curvature, at the array's ends, within one focus
_FOCUS_GAIN = 10**0.1  # what a focus must add to the loudest beam before it is believed


def zone_keys(range_m: Float64s, pose: Pose, length_m: float, wavelength_m: float) -> Float64s:
    """A number for each range, which stays the same for as long as one focus will do."""
    nearest_m = np.maximum(range_m - pose.baseline_m / 2, length_m / 4)
    phase_rad = np.pi * (length_m / 2) ** 2 / (wavelength_m * nearest_m)
    return np.where(2 * range_m > pose.baseline_m, np.floor(phase_rad / _ZONE_PHASE_RAD), -1.0)


def runs(keys: Float64s, longest: int) -> Iterator[slice]:
    """Stretches of equal keys, none longer than `longest`."""
    starts = [0, *(np.flatnonzero(np.diff(keys)) + 1).tolist()]
    for start, stop in zip(starts, [*starts[1:], len(keys)], strict=True):
        step = math.ceil((stop - start) / math.ceil((stop - start) / longest))
        yield from (slice(low, min(low + step, stop)) for low in range(start, stop, step))


def echo_distance_m(pose: Pose, range_m: Float64s, sines: Float64s, length_m: float) -> Float64s:
    """One focus for each bearing, halfway in curvature between both sides and the ranges' ends."""
    bearing_deg = np.degrees(np.arcsin(np.clip(sines, -1, 1)))
    distances_m = [pose.distance_m(range_m[[0, -1], None], bearing_deg, side) for side in (-1, 1)]
    nearness = np.nan_to_num(1 / np.maximum(distances_m, length_m / 4)).mean(axis=(0, 1))
    return np.asarray(1 / np.maximum(nearness, 1e-30))


def loudest_distance_m(
    bands: Sequence[Baseband], spans: Sequence[range], aperture: Aperture, progress: Progress
) -> float:
    """The distance at which the loudest moment gives a clearly higher beam, or infinity.

    `bands` rise in frequency, and `spans` holds the samples of each to search.
    """
    sines = np.linspace(-1, 1, 4 * aperture.elements)
    weights = aperture.gain[:, None]
    windows = []
    for signals, span in zip(bands, spans, strict=True):
        power = (np.abs(signals.samples[span.start : span.stop]) ** 2).sum(axis=1)
        size = min(len(power), 192)
        start = span.start + int(np.convolve(power, np.ones(size), "valid").argmax())
        windows.append((start, start + size))

    def peak(nearness: float) -> float:
        progress(0.1)
        distance_m = 1 / nearness if nearness else math.inf
        delays_s = arrival_delays_s(
            aperture.position_m, sines, aperture.sound_speed_mps, distance_m
        )
        total = np.zeros(len(sines))
        for signals, window in zip(bands, windows, strict=True):
            beams = advance_and_sum(signals, delays_s, weights, *window)
            total += (np.abs(beams) ** 2).mean(axis=0)
        return float(total.max())

    # Start from a quarter turn of curvature at the array's ends, and stop at half its length.
    wavelength_m = aperture.sound_speed_mps / bands[-1].carrier_hz
    tried = {0.0: peak(0.0)}
    nearness = 2 * wavelength_m / aperture.length_m**2
    while nearness <= 2 / aperture.length_m:
        tried[nearness] = peak(nearness)
        if tried[nearness] < 0.7 * max(tried.values()):
            break
        nearness *= 1.6
    best = max(tried, key=tried.__getitem__)
    chance = 3 / math.sqrt(sum(stop - start for start, stop in windows))
    if tried[best] <= tried[0.0] * (_FOCUS_GAIN + chance):
        return math.inf
    for step in (1.6**0.5, 1.6**0.25, 1.6**0.125, 1.6**0.0625):
        tried |= {near: peak(near) for near in (best / step, best * step)}
        best = max(tried, key=tried.__getitem__)
    return 1 / best
