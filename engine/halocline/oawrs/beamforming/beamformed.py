"""An image that arrives already beamformed."""

import numpy as np

from halocline.array_types import Float64s
from halocline.cells import cell_edges
from halocline.errors import InputError
from halocline.io.recordings import BeamformedImage
from halocline.io.setups import ArraySetup
from halocline.oawrs import deconvolution
from halocline.oawrs.beamforming.beams import Beams, Frame, Image, refuse_huge
from halocline.oawrs.maps.geometry import Pose, rebin
from halocline.oawrs.settings import PatternSettings

PLACE = ("axis_deg", "source_east_m", "source_north_m", "latitude_deg", "longitude_deg")


def pattern_of(image: BeamformedImage, given: PatternSettings) -> PatternSettings:
    """The `given` beam pattern, completed from the image's own record."""
    known = {"image_taper": image.attributes.get("taper"), **image.attributes}
    if {"element_spacing_m", "centre_frequency_hz", "sound_speed_mps"} <= set(known):
        wavelength_m = known["sound_speed_mps"] / known["centre_frequency_hz"]
        known.setdefault("spacing_wavelengths", known["element_spacing_m"] / wavelength_m)
    stated = {name: value for name, value in given.values().items() if value is not None}
    return PatternSettings.from_values(known | stated)


def place_of(image: BeamformedImage) -> ArraySetup:
    """A set-up of which only the `PLACE` fields mean anything."""
    blank = ArraySetup(sample_rate_hz=1, element_spacing_m=1, sound_speed_mps=1)
    return blank.updated(
        {name: image.attributes[name] for name in PLACE if name in image.attributes}
    )


def beams_of_image(image: BeamformedImage, given: PatternSettings) -> Beams:
    """The image on rising, even axes."""
    span_deg = float(np.ptp(image.bearing_deg))
    full_circle = 350 < span_deg <= 360
    if min(image.cbf_db.shape) < 2 or not (full_circle or np.abs(image.bearing_deg).max() < 90.001):
        raise InputError(
            "A beamformed image needs two ranges or more, and bearings within 90° of broadside or "
            "all the way round."
        )
    with np.errstate(over="ignore"):
        cbf = np.power(10, np.asarray(image.cbf_db, np.float32) / 10)
    cbf[np.isinf(cbf)] = np.nan
    cbf, range_m = _evenly(cbf, image.range_m, axis=0)
    cbf, bearing_deg = _evenly(cbf, image.bearing_deg, axis=1)
    place, pattern = place_of(image), pattern_of(image, given)
    described = pattern.spacing_wavelengths is not None and pattern.image_taper is not None
    described &= not full_circle
    taper = pattern.image_taper or "rect"
    weights = deconvolution.taper_weights(taper, pattern.elements or 2)
    latitude, longitude = place.latitude_deg, place.longitude_deg
    east_m, north_m = (float(image.attributes.get(f"array_{to}_m", 0)) for to in ("east", "north"))
    pose = Pose(
        axis_deg=place.axis_deg,
        east_m=east_m,
        north_m=north_m,
        source_east_m=east_m + place.source_east_m,
        source_north_m=north_m + place.source_north_m,
    )
    return Beams(
        active=True,
        rows=range_m,
        row_step=float(range_m[1] - range_m[0]),
        bearing_deg=bearing_deg,
        frames=(Frame(pose=pose, cbf=cbf),),
        taper=taper,
        full_circle=full_circle,
        elements=pattern.elements if described else None,
        spacing_wavelengths=pattern.spacing_wavelengths or 0.5,
        looks=pattern.independent_looks,
        missing_elements=tuple(np.ravel(image.attributes.get("missing_elements", [])).tolist()),
        noise_gain=float((weights**2).sum() / weights.sum() ** 2),
        echo_rows=image.attributes.get("echo_rows") if described and pattern.elements else None,
        origin_deg=None if latitude is None or longitude is None else (latitude, longitude),
    )


def _evenly(image: Image, centres: Float64s, axis: int) -> tuple[Image, Float64s]:
    order = np.argsort(centres)
    image, centres = image.take(order, axis), np.asarray(centres, float)[order]
    steps = np.diff(centres)
    if not (steps > 0).all():
        raise InputError("The image's ranges and bearings must be numbers, none of them repeated.")
    if np.allclose(steps, steps.mean(), rtol=1e-3, atol=0):
        return image, centres
    count = min(round((centres[-1] - centres[0]) / steps.min()) + 1, 4 * len(centres))
    refuse_huge(count, image.size // len(centres), "Save the image on even axes.")
    even = np.linspace(centres[0], centres[-1], count)
    edges, even_edges = cell_edges(centres), cell_edges(even)
    widths = np.expand_dims(np.diff(edges), 1 - axis)
    total, known = (
        rebin(values * widths, edges, even_edges, axis)
        for values in (np.nan_to_num(image), ~np.isnan(image))
    )
    enough = known > 1e-6 * (even[1] - even[0])
    return (total / np.where(enough, known, np.nan)).astype(np.float32), even
