"""What the analyst says about the sea, beyond the depths and the seabed that a file may state."""

from dataclasses import dataclass

from halocline.errors import InputError
from halocline.oawrs.sea.modes import Seabed
from halocline.settings import Settings, setting

SEDIMENTS = {
    "silt": Seabed(speed_mps=1575, density_ratio=1.7, loss_db_per_wavelength=1.0),
    "sand": Seabed(speed_mps=1650, density_ratio=1.9, loss_db_per_wavelength=0.8),
    "gravel": Seabed(speed_mps=1800, density_ratio=2.0, loss_db_per_wavelength=0.6),
    "moraine": Seabed(speed_mps=1950, density_ratio=2.1, loss_db_per_wavelength=0.4),
}
_TABLES = "Tables (*.csv *.txt *.tsv *.xlsx)"


@dataclass(frozen=True, kw_only=True)
class SeaSettings(Settings, key="sea"):
    bathymetry: str = setting(
        "",
        help="A grid of elevations on latitude and longitude, as GEBCO supplies, in place of one "
        "water depth.",
        file="Bathymetry (*.nc *.tif *.tiff)",
    )
    speed_profile: str = setting(
        "",
        help="A table of Depth (m) and Sound speed (m/s). Without one, the speed is even.",
        file=_TABLES,
    )
    sediment: str | None = setting(
        None,
        help="The seabed by name, in place of its speed, density and loss.",
        choices={
            name: f"{bed.speed_mps} m/s, {bed.density_ratio} times the water's density, "
            f"{bed.loss_db_per_wavelength} dB a wavelength."
            for name, bed in SEDIMENTS.items()
        },
        unset="by its numbers",
    )
    scatterer_depth_m: tuple[float, float] | None = setting(
        None,
        help="The top and bottom of the layer that holds the fish.",
        label="Fish depth",
        low=0.0,
        unset="all",
        advanced=True,
    )
    loss_table: str = setting(
        "",
        help="Your own one-way loss in place of the model's: a table of Range (m) and Loss (dB).",
        file=_TABLES,
        advanced=True,
    )
    loss_doubt_db: float = setting(
        2.0,
        help="The standard error of the two-way loss and the calibration together.",
        low=0.0,
        high=20.0,
        advanced=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (layer := self.scatterer_depth_m) is not None and layer[0] >= layer[1]:
            raise InputError("Give the top of the fish's layer first, and then its bottom.")
