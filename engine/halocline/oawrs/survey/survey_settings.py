"""What the analyst chooses about a survey's map and its shoals."""

from dataclasses import dataclass

from halocline.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class SurveySettings(Settings, key="survey"):
    survey: str = setting(
        "auto",
        choices=("auto", "on", "off"),
        help="Invert the pings together on the map. By default this is done for several pings "
        "from a moving array, and whenever the sea or a target strength is given.",
        label="Survey map",
        advanced=True,
    )
    target_strength_db: float | None = setting(
        None,
        help="The mean target strength of one fish. With it, shoals are counted.",
        low=-120.0,
        high=30.0,
        unset="unknown",
    )
    target_strength_doubt_db: float = setting(
        2.0, help="The standard error of that target strength.", low=0.0, high=20.0, advanced=True
    )
    shoal_contrast_db: float = setting(
        6.0, help="How far a shoal stands above the seabed.", low=3.0, high=40.0, advanced=True
    )
    survey_cell_m: float | None = setting(
        None,
        help="The size of the cells that are solved for. By default they follow the furthest echo.",
        label="Survey cell",
        low=1e-6,
        advanced=True,
    )
