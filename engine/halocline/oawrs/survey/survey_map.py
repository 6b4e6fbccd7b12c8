"""What a survey gives: a map of scattering strength, and the shoals on it."""

from dataclasses import dataclass, field
from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float32s, Float64s
from halocline.oawrs.contacts.contact import EchoContact, Outline
from halocline.oawrs.sea.grid import MapGrid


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
    >>> oawrs.Shoal(id=1, east_m=2400, north_m=-300, area_m2=4e5, level_db=-38, contrast_db=15).fish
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
    """The cells that were solved for, [north, east], and the sea that was assumed."""

    first_east_m: float
    first_north_m: float
    cell_m: float
    strength_db: Float32s  # NaN where no ping hears
    seabed_db: Float32s  # the smooth level that shoals stand above
    marks: NDArray[np.uint8]
    calibrated: bool  # in dB for a square metre; otherwise over the seabed's median
    depth_m: Float32s | None = None
    loss_db: Float32s | None = None  # one way from the source: [radial, depth, range]
    loss_range_m: Float64s | None = None
    loss_depth_m: Float64s | None = None

    @property
    def grid(self) -> MapGrid:
        first = complex(self.first_east_m, self.first_north_m)
        return MapGrid(first=first, cell_m=self.cell_m, shape=self.strength_db.shape)

    @property
    def unit(self) -> str:
        return "dB re 1 m²/m²" if self.calibrated else "dB re seabed"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Survey:
    map: SurveyMap
    shoals: tuple[Shoal, ...]
    targets: tuple[EchoContact, ...]
    notices: tuple[str, ...]
