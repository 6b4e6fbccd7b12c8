"""An image that arrives already beamformed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from halocline.io.recordings import ArraySetup, BeamformedImage
from halocline.oawrs import deconvolution
from halocline.oawrs.beams import Beams, Frame, Image, refuse_huge
from halocline.oawrs.geometry import Floats, Pose, cell_edges, rebin
from halocline.oawrs.settings import Recipe

_PLACE = ("axis_deg", "source_east_m", "source_north_m", "latitude_deg", "longitude_deg")


def recorded_pattern(image: BeamformedImage) -> dict[str, Any]:
    """The settings of its beam pattern that the image's own record gives."""
    known = image.attributes
    names = ("elements", "spacing_wavelengths", "independent_looks", "taper")
    values = {name: known[name] for name in names if name in known}
    if {"element_spacing_m", "centre_frequency_hz", "sound_speed_mps"} <= set(known):
        wavelength_m = known["sound_speed_mps"] / known["centre_frequency_hz"]
        values.setdefault("spacing_wavelengths", known["element_spacing_m"] / wavelength_m)
    return values


def beams_of_image(image: BeamformedImage, recipe: Recipe) -> Beams:
    """The image on rising, even axes."""
    if min(image.cbf_db.shape) < 2 or np.abs(image.bearing_deg).max() > 90.001:
        raise ValueError(
            "A beamformed image needs two ranges or more, and bearings within 90° of broadside."
        )
    with np.errstate(over="ignore"):
        cbf = np.power(10, np.asarray(image.cbf_db, np.float32) / 10)
    cbf[np.isinf(cbf)] = np.nan
    cbf, range_m = _evenly(cbf, image.range_m, axis=0)
    cbf, bearing_deg = _evenly(cbf, image.bearing_deg, axis=1)
    place, pattern = _place(image.attributes), recipe.pattern
    weights = deconvolution.taper_weights(recipe.beam.taper, pattern.elements or 2)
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
        taper=recipe.beam.taper,
        elements=pattern.elements,
        spacing_wavelengths=pattern.spacing_wavelengths,
        looks=pattern.independent_looks,
        noise_gain=float((weights**2).sum() / weights.sum() ** 2),
        echo_rows=image.attributes.get("echo_rows"),
        origin_deg=None if latitude is None or longitude is None else (latitude, longitude),
    )


def _place(attributes: Mapping[str, Any]) -> ArraySetup:
    """A set-up that only serves to check and complete the position."""
    blank = ArraySetup(sample_rate_hz=1, element_spacing_m=1, sound_speed_mps=1)
    return blank.updated({name: attributes[name] for name in _PLACE if name in attributes})


def _evenly(image: Image, centres: Floats, axis: int) -> tuple[Image, Floats]:
    order = np.argsort(centres)
    image, centres = image.take(order, axis), np.asarray(centres, float)[order]
    steps = np.diff(centres)
    if not (steps > 0).all():
        raise ValueError("The image's ranges and bearings must be numbers, none of them repeated.")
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
