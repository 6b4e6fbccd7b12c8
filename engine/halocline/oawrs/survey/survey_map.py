"""What a survey gives: a map of scattering strength, and the shoals on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float32s, Float64s
from halocline.oawrs.contacts.contact import EchoContact, Outline
from halocline.oawrs.sea.grid import MapGrid
from halocline.oawrs.sea.sea_settings import SeaSettings
from halocline.oawrs.survey.survey_settings import SurveySettings

# What the method itself misses, when all that it is told is right. See the hard_survey suite.
_METHOD_ERROR_DB = 0.3
_DB_PER_NEPER = 10 / math.log(10)


def fish_interval(
    section_m2: float, error: float, survey: SurveySettings, sea: SeaSettings
) -> tuple[float, float, float] | None:
    """The number of fish with this cross-section, and its 95 % interval. `error` is a share."""
    if survey.target_strength_db is None:
        return None
    doubts_db = survey.target_strength_doubt_db, sea.loss_doubt_db, _METHOD_ERROR_DB
    factor = 10 ** (min(1.96 * math.hypot(_DB_PER_NEPER * error, *doubts_db), 100) / 10)
    fish = section_m2 / 10 ** (survey.target_strength_db / 10)
    return fish, fish / factor, fish * factor


class SurveyMark(IntFlag):
    SIDE_UNKNOWN = 1  # the cell holds the mean of itself and its mirror image
    NOISE = 2  # noise is louder than its echo


@dataclass(frozen=True, kw_only=True)
class Shoal:
    """A patch of the map that stands above the seabed round it.

    Attributes
    ----------
    east_m, north_m
        The centre of its strength. `latitude_deg` and `longitude_deg` are None if the array's are.
    area_m2, area_error_m2
        Within its outline, and the standard error of that.
    level_db, contrast_db
        Its mean strength in the survey's unit, and over the seabed.
    fish, fish_low, fish_high
        The number of fish, and the interval that holds it 95 times in 100 if the stated doubts
        are right. They are None without a target strength, the levels and the sea.
    fish_per_m2, fish_per_m2_low, fish_per_m2_high
        The same for each square metre.
    side_known
        False if it may be its own mirror image. Both are then listed, and each has half the fish.
    score
        The chance that the seabed alone holds no patch as convincing.

    Examples
    --------
    >>> tow = oawrs.simulate(oawrs.SceneSettings(scene="survey", pings=1))
    >>> coarse = {"method": "cbf", "pixel_m": 100, "survey_cell_m": 150}
    >>> shoal = oawrs.image(tow, target_strength_db=-42, **coarse).shoals[0]
    >>> shoal.side_known, shoal.fish_low < shoal.fish < shoal.fish_high
    (False, True)
    """

    id: int
    east_m: float
    north_m: float
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    area_m2: float
    area_error_m2: float = 0.0
    level_db: float
    contrast_db: float
    fish: float | None = None
    fish_low: float | None = None
    fish_high: float | None = None
    fish_per_m2: float | None = None
    fish_per_m2_low: float | None = None
    fish_per_m2_high: float | None = None
    side_known: bool = True
    score: float = 1.0
    outline_m: Outline = field(default=(), repr=False)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SurveyMap:
    """The cells that a survey solved for, and the sea that it assumed.

    Attributes
    ----------
    strength_db, seabed_db
        [north, east], in `unit`, on `grid.north_m` and `grid.east_m`: the strength, which
        is NaN where no ping hears, and the smooth level that shoals stand above.
    marks
        1 where the side is not known, plus 2 where noise is louder than the echo.
    loss_db
        The one-way loss from the source [radial, `loss_depth_m`, `loss_range_m`]. The radials are
        evenly spread, anticlockwise from east.

    Examples
    --------
    >>> tow = oawrs.simulate(oawrs.SceneSettings(scene="survey", pings=1))
    >>> solved = oawrs.image(tow, method="cbf", pixel_m=100, survey_cell_m=150).survey
    >>> round(float(np.nanmedian(solved.strength_db)), -1)
    -50.0
    """

    first_east_m: float
    first_north_m: float
    cell_m: float
    strength_db: Float32s
    seabed_db: Float32s
    marks: NDArray[np.uint8]
    calibrated: bool  # in dB for a square metre; otherwise over the seabed's median
    depth_m: Float32s | None = None
    loss_db: Float32s | None = None
    loss_range_m: Float64s | None = None
    loss_depth_m: Float64s | None = None

    @property
    def grid(self) -> MapGrid:
        first = complex(self.first_east_m, self.first_north_m)
        return MapGrid(first=first, cell_m=self.cell_m, shape=self.strength_db.shape)

    @property
    def colour_range_db(self) -> tuple[float, float]:
        seabed_db, highest_db = np.nanpercentile(self.strength_db, [50, 99.9]).tolist()
        return seabed_db - 5, max(highest_db + 3, seabed_db + 15)

    @property
    def unit(self) -> str:
        return "dB re 1 m²/m²" if self.calibrated else "dB re seabed"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Survey:
    map: SurveyMap
    shoals: tuple[Shoal, ...]
    # None unless turns told the sides. Otherwise each ping's own contacts are the sharper list.
    targets: tuple[EchoContact, ...] | None
    notices: tuple[str, ...]
    # The shoals for another target strength or other doubts, with no need to invert again.
    recount: Callable[[SurveySettings, SeaSettings], tuple[Shoal, ...]] | None = None
