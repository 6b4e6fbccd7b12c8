"""How the tab shows its pictures, and how it starts on a new recording."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from halocline.io.recordings import BeamformedImage
from halocline.oawrs import METHODS, Recipe
from halocline.oawrs.beamforming.beamformed import pattern_of
from halocline.oawrs.beamforming.forming import ArraySource
from halocline.oawrs.deconvolution import PRESETS
from halocline.oawrs.sea.paths import missing_values
from halocline.oawrs.settings import PatternSettings
from halocline.oawrs.simulation.scenes import PAPER_SCENES, PAPER_SUBAPERTURE
from halocline.settings import Settings, setting

TRUTH, WHOLE_ARRAY = "truth", "whole-array"
SURVEY_PINGS = 9
_WIDEST_MAPPED_WAVELENGTHS = 1.2  # with elements further apart, the image is a sliver on the map
_LEAST_BREADTH = 0.2  # of its length, for an array that is laid out on the compass


@dataclass(frozen=True, kw_only=True)
class ImageViewSettings(Settings, key="image_view"):
    view: str = setting("map", help="North-up map, or range by bearing.", choices=("map", "polar"))
    true_bearing: bool = setting(False, help="Show a passive record from north, not broadside.")
    contacts: bool = setting(True, help="Ring the contacts in the pictures.")
    third: str = setting(
        "none",
        help="A picture to set beside the other two.",
        label="Third picture",
        choices={
            "none": "",
            TRUTH: "The simulated scene with no beam pattern and no speckle.",
            WHOLE_ARRAY: "CBF by every element: the yardstick for a deconvolved sub-aperture.",
        },
    )
    compare: tuple[str, ...] = setting(
        (),
        help="Further methods to overlay in the cuts and list in the table.",
        label="Compare with",
        choices={name: method for name, method in METHODS.items() if name != "cbf"},
    )
    show_survey: bool = setting(True, help="Show the survey map in place of the deconvolved one.")
    truth: bool = setting(False, help="Outline what the simulator put in the scene.")
    rings: bool = setting(
        True, help="Draw range rings, the array, its track and the source.", label="Rings and track"
    )
    follow_mouse: bool = setting(
        False, help="Cut under the mouse, not at the last click.", label="Cuts follow the mouse"
    )


def starting_recipe(source: ArraySource) -> Recipe:
    if isinstance(source, BeamformedImage):
        return Recipe(pattern=pattern_of(source, PatternSettings()))
    if not missing_values(source.setup, Recipe().sea):  # a file that describes its sea is a survey
        return Recipe().updated({"pings_averaged": min(source.samples.shape[0], SURVEY_PINGS)})
    parted = _from_paper(source) and source.samples.shape[2] > PAPER_SUBAPERTURE
    return Recipe().updated({"subaperture_elements": PAPER_SUBAPERTURE if parted else None})


def starting_view(source: ArraySource) -> dict[str, Any]:
    planar = False
    if isinstance(source, BeamformedImage):
        spacing = pattern_of(source, PatternSettings()).spacing_wavelengths or 0
    else:
        setup = source.setup
        waves_per_m = (setup.centre_frequency_hz or 0) / setup.sound_speed_mps
        spacing = (setup.element_spacing_m or 0) * waves_per_m
        length_m, breadth_m = np.linalg.svd(
            source.positions_m - source.positions_m.mean(axis=0), compute_uv=False
        )[:2]
        planar = bool(breadth_m > _LEAST_BREADTH * length_m)
    same_at_all_ranges = (source.simulation or {}).get("scene") in PRESETS
    view = "polar" if spacing > _WIDEST_MAPPED_WAVELENGTHS or same_at_all_ranges else "map"
    return {"view": view, "true_bearing": planar, "third": "none"}


def _from_paper(source: ArraySource) -> bool:
    return (source.simulation or {}).get("scene") in PAPER_SCENES


def array_key(source: ArraySource) -> object:
    if isinstance(source, BeamformedImage):
        return source
    setup, scene = source.setup, (source.simulation or {}).get("scene")
    pulse = setup.centre_frequency_hz, setup.bandwidth_hz, setup.pulse_s
    return source.samples.shape[2], setup.sample_rate_hz, source.positions_m.tolist(), pulse, scene
