"""One ping of echoes: matched filter, focused beams, and rows averaged over range."""

import math

import numpy as np

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording
from halocline.oawrs.array.channels import Aperture
from halocline.oawrs.array.navigation import pose_at
from halocline.oawrs.beamforming.bands import Band
from halocline.oawrs.beamforming.baseband import (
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
    Image,
    bearing_grid,
    refuse_huge,
    stacked,
)
from halocline.oawrs.beamforming.focusing import echo_distance_m, runs, zone_keys
from halocline.oawrs.beamforming.snapshots import Looks, completed
from halocline.oawrs.beamforming.steering import FILTER_TAIL
from halocline.oawrs.settings import Recipe
from halocline.parallel import map_blocks
from halocline.progress import Progress, portion

_BEAM_SAMPLES_AT_ONCE = 1 << 21


def image_ping(
    recording: ArrayRecording,
    ping: int,
    aperture: Aperture,
    band: Band,
    recipe: Recipe,
    progress: Progress,
) -> Beams:
    setup = recording.setup
    _check_fits(recording, band)
    wanted = recipe.echo.looks / band.width_hz * setup.sample_rate_hz
    if max(wanted, 1) > recording.samples.shape[1]:
        raise InputError(f"The ping is shorter than {recipe.echo.looks} looks. Choose fewer.")
    row_samples = nearest_row_samples(wanted)
    row_s = row_samples / setup.sample_rate_hz
    per_row = samples_per_row(band, row_s)
    rows, range_m = _rows(recording, recipe, row_samples, (per_row - 1) / (2 * per_row))

    spacing_wavelengths = aperture.spacing_wavelengths(band.centre_hz)
    elements = recipe.beam.subaperture_elements or aperture.elements
    bearing_deg = bearing_grid(recipe.beam, spacing_wavelengths, max(720, 15 * elements))
    columns = max(len(bearing_deg), per_row * aperture.elements)
    refuse_huge(len(rows), columns, "Choose more looks, fewer beams or fewer ranges.")

    # Margins keep what the filters spread, and the pulse's length, from wrapping round.
    reach_s = aperture.length_m / aperture.sound_speed_mps + FILTER_TAIL * row_s / per_row
    margin = math.ceil(reach_s / row_s)
    start = (rows.start - margin) * row_samples
    length = fast_size(len(rows) + 2 * margin + math.ceil(band.length_s / row_s)) * row_samples
    samples, recorded = read_elements(recording, aperture, ping, start, start + length)
    (signals,) = to_baseband(samples, recording, [band], row_samples, portion(progress, 0.1, 0.4))
    del samples

    aperture = aperture.checked(signals.power, recipe.channels)
    former = Beamformer(aperture, band, recipe.beam, bearing_deg)
    pose, whole = pose_at(recording, ping), completed(signals, aperture)

    def focus_m(zone: slice, sines: Float64s) -> Float64s | float:
        if not recipe.beam.near_field:
            return math.inf
        return recipe.beam.focus_m or echo_distance_m(pose, range_m[zone], sines, aperture.length_m)

    def form(zone: slice) -> tuple[Image, Looks]:
        part = range((margin + zone.start) * per_row, (margin + zone.stop) * per_row, per_row)
        return (
            former.image(signals, part, focus_m(zone, former.sines)),
            former.looks(whole, part, focus_m(zone, former.virtual.sines)),
        )

    most_rows = max(1, _BEAM_SAMPLES_AT_ONCE // (per_row * len(bearing_deg)))
    focusing = recipe.beam.near_field and recipe.beam.focus_m is None
    keys = zone_keys(range_m, pose, aperture.length_m, aperture.spacing_m / spacing_wavelengths)
    zones = list(runs(keys * focusing, most_rows))
    formed = []
    for zone, piece in zip(zones, map_blocks(form, zones), strict=True):
        formed.append(piece)
        progress(0.4 + 0.6 * zone.stop / len(rows))
    cbf, looks = np.concatenate([image for image, _ in formed]), stacked([s for _, s in formed])

    echo_samples = max(row_samples, round(band.length_s * setup.sample_rate_hz))
    starts = (margin + np.arange(len(rows))) * row_samples
    stops, missing = starts + echo_samples, np.flatnonzero(~recorded)
    heard = echo_samples - (np.searchsorted(missing, stops) - np.searchsorted(missing, starts))
    # An echo cut short by the end of the ping is still worth seeing; one lost in a gap is unknown.
    lost = heard < (np.minimum(stops, recording.samples.shape[1] - start) - starts) / 2
    cbf[lost], looks.snapshots[lost] = np.nan, 0
    return Beams(
        active=True,
        rows=range_m,
        row_step=row_s * setup.sound_speed_mps / 2,
        bearing_deg=bearing_deg,
        frames=(Frame(pose=pose, cbf=cbf, looks=(looks,), recorded=heard / echo_samples),),
        taper=recipe.beam.taper,
        elements=former.elements,
        spacing_wavelengths=spacing_wavelengths,
        looks=looks.independent,
        subapertures=tuple(former.parts),
        dead_channels=aperture.dead_channels,
        missing_elements=aperture.missing,
        noise_gain=former.noise_gain,
        noise_width_hz=band.noise_width_hz,
        echo_rows=band.echo_width_s / row_s,
    )


def _check_fits(recording: ArrayRecording, band: Band) -> None:
    low_hz, high_hz = recorded_band_hz(recording)
    if not low_hz <= band.centre_hz <= high_hz or band.width_hz > 1.05 * (high_hz - low_hz):
        raise InputError(
            f"The pulse ({band.width_hz:g} Hz about {band.centre_hz:g} Hz) lies outside the "
            f"recorded band, {low_hz:g} to {high_hz:g} Hz. Check it and the sample rate."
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
