"""From a ping's samples to its echoes: the matched filter, and the rows of range."""

import math
from dataclasses import replace

import numpy as np

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.array.navigation import pose_at
from halocline.oawrs.beamforming.bands import Band, matched_band
from halocline.oawrs.beamforming.baseband import (
    Baseband,
    fast_size,
    nearest_row_samples,
    read_elements,
    recorded_band_hz,
    samples_per_row,
    to_baseband,
)
from halocline.oawrs.beamforming.beams import refuse_huge
from halocline.oawrs.beamforming.corrections import calibrating
from halocline.oawrs.beamforming.corrections.doppler import Doppler
from halocline.oawrs.beamforming.corrections.pulse_checks import clipped_samples, sharper_sweep
from halocline.oawrs.beamforming.corrections.tones import remove_tones, tone_notices
from halocline.oawrs.beamforming.echoes import Echoes
from halocline.oawrs.beamforming.steering import FILTER_TAIL
from halocline.oawrs.maps.geometry import Pose, towards
from halocline.oawrs.settings import Recipe
from halocline.progress import Progress, portion, silent

_SWEEPS = {
    "up": "a rising linear sweep",
    "down": "a falling linear sweep",
    "hfm-up": "a rising hyperbolic sweep",
    "hfm-down": "a falling hyperbolic sweep",
}
_LEAST_TIME_BANDWIDTH = 8  # of a sweep whose direction can be told
_CELLS_ROUND_BLAST = 100
_MOST_MACH = 0.15


def read_echoes(
    recording: ArrayRecording,
    ping: int,
    aperture: Aperture,
    band: Band,
    recipe: Recipe,
    progress: Progress = silent,
    *,
    checked: bool = False,
) -> Echoes:
    """One ping through `band`. An `aperture` that is `checked` already is taken as it is."""
    setup = recording.setup
    _check_fits(recording, band)
    wanted = recipe.echo.looks / band.width_hz * setup.sample_rate_hz
    if max(wanted, 1) > recording.samples.shape[1]:
        raise InputError(f"The ping is shorter than {recipe.echo.looks} looks. Choose fewer.")
    row_samples = nearest_row_samples(wanted)
    row_s = row_samples / setup.sample_rate_hz
    pose = pose_at(recording, ping)
    pose = replace(pose, axis_deg=pose.axis_deg + aperture.turn_deg)
    doppler = _doppler(band, pose, recipe, setup.sound_speed_mps)
    per_row = samples_per_row(doppler.element_band if doppler else band, row_s)
    rows, range_m = _rows(recording, recipe, row_samples, (per_row - 1) / (2 * per_row))
    refuse_huge(len(rows), per_row * aperture.elements, "Choose fewer ranges.")

    # Margins keep what the filters spread, and the pulse's length, from wrapping round.
    reach_s = aperture.length_m / aperture.sound_speed_mps + FILTER_TAIL * row_s / per_row
    margin = math.ceil((reach_s + (doppler.reach_s if doppler else 0)) / row_s)
    start = (rows.start - margin) * row_samples
    length = fast_size(len(rows) + 2 * margin + math.ceil(band.length_s / row_s)) * row_samples
    samples, recorded = read_elements(recording, aperture, ping, start, start + length)
    span = range(margin * per_row, (margin + len(rows)) * per_row, per_row)

    def filtered() -> Baseband:
        passed = doppler.element_band if doppler else band
        return to_baseband(samples, recording, [passed], row_samples, portion(progress, 0.2, 0.9))[
            0
        ]

    signals, notices = filtered(), []
    if not checked:
        aperture = aperture.checked(signals.power, recipe.channels)
        # A filter that was widened for Doppler has not compressed the pulse yet.
        rivals = {} if doppler and doppler.element_band is not band else _rivals(recording, recipe)
        if sweep := sharper_sweep(signals, aperture.live, band, rivals):
            used = recipe.echo.sweep == "auto"
            remedy = "which is used" if used else f"so try the sweep '{sweep}'"
            notices.append(f"The echoes are much sharper with {_SWEEPS[sweep]}, {remedy}.")
            if used:
                band = rivals[sweep]
                doppler = doppler and replace(doppler, band=band)
                signals = filtered()
    cut = clipped_samples(samples, aperture.live)
    swept = band.width_hz * band.length_s >= _LEAST_TIME_BANDWIDTH
    if recipe.beam.steady_tones == "remove" or (recipe.beam.steady_tones == "auto" and swept):
        notices += tone_notices(remove_tones(signals, span))
    if not checked:
        step_m = setup.sound_speed_mps / 2 / signals.rate_hz
        first_m = range_m[0] - (span.start + (per_row - 1) / 2) * step_m
        sample_m = first_m + step_m * np.arange(len(signals.samples))
        aperture = _blast_apart(
            recording, ping, aperture, band, recipe, pose
        ) or calibrating.by_echoes(aperture, signals, sample_m, pose, recipe)
        notices += calibrating.bow_notices(aperture)

    echo_samples = max(row_samples, round(band.length_s * setup.sample_rate_hz))
    starts = (margin + np.arange(len(rows))) * row_samples
    stops, missing = starts + echo_samples, np.flatnonzero(~recorded)
    heard = echo_samples - (np.searchsorted(missing, stops) - np.searchsorted(missing, starts))
    # An echo cut short by the end of the ping is still worth seeing; one lost in a gap is unknown.
    lost = heard < (np.minimum(stops, recording.samples.shape[1] - start) - starts) / 2
    clipped = np.searchsorted(cut, stops) > np.searchsorted(cut, starts)
    if clipped.any():
        near_m, far_m = range_m[clipped][[0, -1]]
        notices.append(
            f"The recording is clipped between {near_m:,.0f} and {far_m:,.0f} m of range, where "
            "levels read low and ghosts may show."
        )
    return Echoes(
        signals=signals,
        span=span,
        range_m=range_m,
        aperture=aperture,
        band=band,
        pose=pose,
        settings=recipe.beam,
        doppler=doppler,
        recorded=heard / echo_samples,
        lost=lost,
        clipped=clipped,
        notices=tuple(notices),
    )


def _doppler(band: Band, pose: Pose, recipe: Recipe, sound_speed_mps: float) -> Doppler | None:
    east, north = towards(pose.axis_deg)
    ahead_mps = (pose.east_mps + pose.source_east_mps) * east
    ahead_mps += (pose.north_mps + pose.source_north_mps) * north
    if recipe.echo.own_speed_mps is not None:
        ahead_mps = np.array(2 * recipe.echo.own_speed_mps)
    mach = float(ahead_mps) / sound_speed_mps
    if abs(mach) > _MOST_MACH:
        raise InputError(
            f"The array and the source move at {abs(mach) * sound_speed_mps / 2:.3g} m/s. Check "
            "the navigation, or give your own speed."
        )
    return Doppler(band=band, mach=mach) if mach and band.length_s else None


def _rivals(recording: ArrayRecording, recipe: Recipe) -> dict[str, Band]:
    """The matched filters of the sweeps that the pulse might really be."""
    setup, echo = recording.setup, recipe.echo
    width_hz = setup.bandwidth_hz or 0
    if (
        echo.replica
        or echo.sweep == "cw"
        or width_hz * (setup.pulse_s or 0) < _LEAST_TIME_BANDWIDTH
    ):
        return {}
    return {
        name: matched_band(setup, replace(echo, sweep=name), baseband=False)
        for name in list(_SWEEPS)[: 4 if width_hz < 2 * (setup.centre_frequency_hz or 0) else 2]
        if name != echo.sweep.replace("auto", "up")
    }


def _blast_apart(
    recording: ArrayRecording,
    ping: int,
    aperture: Aperture,
    band: Band,
    recipe: Recipe,
    pose: Pose,
) -> Aperture | None:
    """The array as the direct blast shows it, if the ranges that were chosen leave that out."""
    setup, blast_m = recording.setup, pose.baseline_m / 2
    first_m = setup.start_s * setup.sound_speed_mps / 2
    if not (
        recipe.echo.range_m
        and max(first_m, aperture.length_m / 2) < blast_m < recipe.echo.range_m[0]
    ):
        return None
    cells = max(_CELLS_ROUND_BLAST, 2 * recipe.echo.looks)
    far_m = 2 * blast_m + cells * setup.sound_speed_mps / (2 * band.width_hz)
    near = replace(recipe, echo=replace(recipe.echo, range_m=(0, far_m)))
    echoes = read_echoes(recording, ping, aperture, band, near)
    return replace(echoes.aperture, dead_channels=aperture.dead_channels)


def _check_fits(recording: ArrayRecording, band: Band) -> None:
    low_hz, high_hz = recorded_band_hz(recording)
    if not low_hz <= band.centre_hz <= high_hz or band.width_hz > 1.05 * (high_hz - low_hz):
        zone = int(band.centre_hz // (high_hz - low_hz)) + 1
        fits = (
            abs(band.centre_hz - (zone - 0.5) * (high_hz - low_hz))
            < (high_hz - low_hz - band.width_hz) / 2
        )
        hint = f" If it was band-pass sampled, set the Nyquist zone to {zone}."
        raise InputError(
            f"The pulse ({band.width_hz:g} Hz about {band.centre_hz:g} Hz) lies outside the "
            f"recorded band, {low_hz:g} to {high_hz:g} Hz. Check it and the sample rate."
            + hint
            * (fits and recording.samples.dtype.kind != "c")
        )
    duration_s = recording.samples.shape[1] / recording.setup.sample_rate_hz
    if band.length_s > 1.01 * duration_s:
        raise InputError(
            f"The ping ({duration_s:g} s) is shorter than the pulse ({band.length_s:.3g} s). Check "
            "the pulse's length and the sample rate."
        )


def _rows(
    recording: ArrayRecording, recipe: Recipe, row_samples: int, centre: float
) -> tuple[range, Float64s]:
    """The rows to image, counted from the first sample, and the range of each one's `centre`."""
    setup = recording.setup
    count = max(1, recording.samples.shape[1] // row_samples)
    step_m = row_samples / setup.sample_rate_hz * setup.sound_speed_mps / 2
    first_m = setup.start_s * setup.sound_speed_mps / 2 + centre * step_m
    last_m = first_m + (count - 1) * step_m
    near_m, far_m = recipe.echo.range_m or (0.0, last_m)
    rows = range(
        max(0, math.ceil((near_m - first_m) / step_m)),
        min(count, math.floor((far_m - first_m) / step_m + 1e-6) + 1),
    )
    if not rows:
        raise InputError(
            f"No row lies between {near_m:g} and {far_m:g} m: the ping covers {first_m:g} to "
            f"{last_m:g} m. Check the ranges and the start time."
        )
    refuse_huge(len(rows), 16, "Choose more looks or fewer ranges.")
    return rows, first_m + np.arange(rows.start, rows.stop) * step_m
