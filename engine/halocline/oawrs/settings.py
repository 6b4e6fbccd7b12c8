"""What the analyst chooses. Each group feeds one stage, so a change repeats only the rest."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from halocline.oawrs import deconvolution
from halocline.oawrs.array.tow_settings import TowSettings
from halocline.oawrs.contacts.contact_settings import ContactSettings
from halocline.oawrs.sea.sea_settings import SeaSettings
from halocline.oawrs.survey.survey_settings import SurveySettings
from halocline.settings import Settings, refuse_unknown, setting

MOST_PINGS_AVERAGED = 256


@dataclass(frozen=True, kw_only=True)
class BeamSettings(Settings, key="beams"):
    taper: str = setting(
        "rect",
        help="Weights across the array. They trade a wider beam for lower sidelobes.",
        choices=deconvolution.TAPERS,
    )
    subaperture_elements: int | None = setting(
        None,
        help="Average the images of overlapping parts of the array, each with this many elements.",
        label="Sub-aperture",
        low=2,
        high=4096,
        unset="whole array",
    )
    subaperture_overlap: float = setting(
        0.5,
        help="Share of its elements that a sub-aperture has in common with the next.",
        label="Sub-aperture overlap",
        low=0.0,
        high=0.9,
        advanced=True,
    )
    near_field: bool = setting(
        True,
        help="Allow for the curved wavefronts of near targets.",
        label="Focus in the near field",
        advanced=True,
    )
    focus_m: float | None = setting(
        None,
        help="Focus at this distance. Otherwise echoes are focused at their own range, and "
        "each row of passive data on its loudest source.",
        low=1e-6,
        advanced=True,
    )
    array_shape: str = setting(
        "auto",
        help="A towed line bends in every turn.",
        choices={
            "auto": "Estimate a line's bow from its sound, and use it if it clearly helps.",
            "given": "Take the positions as they are given.",
        },
        advanced=True,
    )
    steady_tones: str = setting(
        "auto",
        help="Steady tones, such as your own ship's, draw stripes along their bearing.",
        choices={
            "auto": "Remove them from the echoes of a sweep, and keep them in passive data.",
            "remove": "Always remove them.",
            "keep": "Never remove them.",
        },
        advanced=True,
    )
    beams: int | None = setting(
        None, help="Number of bearings in the image.", low=16, high=8192, advanced=True
    )
    show_aliased: bool = setting(
        False,
        help="With elements over half a wavelength apart, also show the bearings that only repeat "
        "the unambiguous ones.",
        label="Show aliased bearings",
        advanced=True,
    )

    @property
    def fixed_focus_m(self) -> float:
        return self.focus_m if self.near_field and self.focus_m else math.inf


@dataclass(frozen=True, kw_only=True)
class PingSettings(Settings, key="pings"):
    ping: int = setting(1, help="The ping to image, counted from 1.", low=1)
    pings_averaged: int = setting(
        1,
        help="Average this many pings in intensity, each charted from its own place and heading.",
        low=1,
        high=MOST_PINGS_AVERAGED,
    )


@dataclass(frozen=True, kw_only=True)
class ChannelSettings(Settings, key="channels"):
    channel_map: str = setting(
        "",
        help="Channels in their order along the array, counted from 0, with x for a place that has "
        "none: '0-95', '7-0' or '0-2, x, 4, 6, 5, 7'. Empty means all, in the file's order.",
    )
    left_out: str = setting("", help="Channels to give no weight, such as '3, 40-42'.")
    find_dead: bool = setting(
        True,
        help="Leave out channels with under a tenth of the median power in the band, and a few "
        "with over a hundred times it unless gains are equalised.",
        label="Leave out faulty channels",
    )
    find_reversed: bool = setting(
        True,
        help="Turn channels that clearly oppose their neighbours in a loud wave.",
        label="Correct reversed polarity",
        advanced=True,
    )
    equalise: bool = setting(
        False, help="Scale each channel to the median power in the band.", label="Equalise gains"
    )


@dataclass(frozen=True, kw_only=True)
class EchoSettings(Settings, key="echo"):
    """For active data."""

    looks: int = setting(
        10,
        help="Range cells averaged into each row. More gives less speckle and coarser range.",
        low=1,
        high=1000,
    )
    sweep: str = setting(
        "auto",
        help="How the pulse's frequency changes.",
        choices={
            "auto": "Linear and rising, unless another sweep gives clearly sharper echoes.",
            "up": "Linear, from low to high frequency.",
            "down": "Linear, from high to low frequency.",
            "hfm-up": "Hyperbolic, from low to high frequency.",
            "hfm-down": "Hyperbolic, from high to low frequency.",
            "cw": "One frequency. A range cell is then as long as the pulse.",
        },
        advanced=True,
    )
    pulse_taper: float = setting(
        0.25,
        help="Share of the sweep under its Tukey window's slopes; 0 for a square pulse.",
        low=0.0,
        high=1.0,
        advanced=True,
    )
    replica: str = setting(
        "",
        help="A recording of your own pulse, used in place of the sweep. For baseband data it may "
        "hold I and Q as two channels.",
        file="Sound (*.wav *.flac *.aif *.aiff *.h5)",
        advanced=True,
    )
    own_speed_mps: float | None = setting(
        None,
        help="Speed ahead of an array that moves with its source, whose Doppler is removed from "
        "each beam. Automatic takes both speeds from the navigation.",
        low=-100.0,
        high=100.0,
        advanced=True,
    )
    range_m: tuple[float, float] | None = setting(
        None, help="Image only these ranges (half the path).", low=0.0, unset="all", advanced=True
    )


@dataclass(frozen=True, kw_only=True)
class PassiveSettings(Settings, key="passive"):
    """For the bearing-time record."""

    band_hz: tuple[float, float] | None = setting(
        None,
        help="Band whose power is mapped. Automatic is the two octaves below the frequency at "
        "which the elements are half a wavelength apart.",
        low=0.0,
    )
    time_step_s: float | None = setting(None, help="Time averaged into each row.", low=1e-9)
    find_speed: bool = setting(
        True,
        help="On an array that is not a line, follow a wave that crosses it faster than sound, as "
        "one from above or below does.",
        label="Follow steep waves",
        advanced=True,
    )


@dataclass(frozen=True, kw_only=True)
class PatternSettings(Settings, key="pattern"):
    """What made an image that arrives already beamformed. Unset values come from its file."""

    elements: int | None = setting(
        None, help="Elements behind each beam of the image.", low=2, high=4096, unset="unknown"
    )
    spacing_wavelengths: float | None = setting(
        None,
        help="Element spacing, in wavelengths at the centre frequency.",
        low=0.01,
        high=100.0,
        unset="unknown",
    )
    image_taper: str | None = setting(
        None, help="The taper that formed the image.", choices=deconvolution.TAPERS, unset="unknown"
    )
    independent_looks: float | None = setting(
        None, help="Independent looks averaged into each row of the image.", low=1.0
    )


@dataclass(frozen=True, kw_only=True)
class MethodSettings(Settings, key="method"):
    method: str = setting(
        deconvolution.METHODS.default,
        help="How the beam pattern is removed.",
        choices=deconvolution.METHODS,
    )
    iterations: int | None = setting(
        None, help="Iterations of Richardson-Lucy or AM-DCV.", low=1, high=100_000, advanced=True
    )
    weights: str = setting(
        "",
        help="Your own trained network, in place of the shipped one.",
        file="Weights (*.safetensors)",
        advanced=True,
    )


@dataclass(frozen=True, kw_only=True)
class MapSettings(Settings, key="map"):
    side: str = setting(
        "both",
        help="A line array cannot tell left from right. Look from its first element to its last.",
        choices=("both", "left", "right"),
    )
    pixel_m: float | None = setting(None, help="Size of a map pixel.", low=1e-9, advanced=True)


@dataclass(frozen=True, kw_only=True)
class LevelSettings(Settings, key="level"):
    spreading_db: float = setting(
        0.0,
        help="Time-varying gain for each tenfold range, from 1 m: 20 undoes cylindrical "
        "spreading both ways, and 40 spherical.",
        label="Range gain",
        unit="dB/decade",
        low=0.0,
        high=60.0,
    )
    absorption_db_per_km: float = setting(
        0.0, help="Time-varying gain for each kilometre of path.", low=0.0, high=1e7, advanced=True
    )
    full_scale_db: float | None = setting(
        None,
        help="Calibration: the pressure of a full-scale sample in dB re 1 µPa, which is "
        "20 log10(Vpp / 2) - sensitivity - gain.",
        low=-100.0,
        high=300.0,
        unset="uncalibrated",
    )


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Every choice between a recording and its images, in one group for each stage.

    Each setting is also an option of `halocline image` and a keyword of `image`.

    Examples
    --------
    >>> recipe = oawrs.Recipe().updated({"looks": 4, "method": "mvdr"})
    >>> recipe.echo.looks, recipe.method.method
    (4, 'mvdr')
    """

    tow: TowSettings = field(default_factory=TowSettings)
    pings: PingSettings = field(default_factory=PingSettings)
    channels: ChannelSettings = field(default_factory=ChannelSettings)
    echo: EchoSettings = field(default_factory=EchoSettings)
    passive: PassiveSettings = field(default_factory=PassiveSettings)
    beam: BeamSettings = field(default_factory=BeamSettings)
    pattern: PatternSettings = field(default_factory=PatternSettings)
    method: MethodSettings = field(default_factory=MethodSettings)
    level: LevelSettings = field(default_factory=LevelSettings)
    map: MapSettings = field(default_factory=MapSettings)
    sea: SeaSettings = field(default_factory=SeaSettings)
    survey: SurveySettings = field(default_factory=SurveySettings)
    contacts: ContactSettings = field(default_factory=ContactSettings)

    @property
    def groups(self) -> tuple[Settings, ...]:
        return tuple(getattr(self, group.name) for group in fields(self))

    def updated(self, values: Mapping[str, Any]) -> Self:
        """A copy with the named settings changed, whichever groups they are in."""
        refuse_unknown(values, *map(type, self.groups))
        return type(self)(**{f.name: getattr(self, f.name).updated(values) for f in fields(self)})
