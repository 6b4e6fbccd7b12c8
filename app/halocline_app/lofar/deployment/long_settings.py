"""How the long view is drawn, and where its store lies."""

from dataclasses import dataclass
from pathlib import Path

from halocline.settings import Settings, setting
from halocline_app.home import home_folder
from halocline_app.shell.preferences import preferences

_STORE_PREFERENCE = "store_folder"


@dataclass(frozen=True, kw_only=True)
class LongViewSettings(Settings, key="long_view"):
    statistic: str = setting(
        "mean",
        help="What a column shows of the minutes in it.",
        choices={
            "mean": "Their mean power.",
            "median": "The usual level, which short events do not move.",
            "peak": "The loudest minute in each band, which hides no event.",
        },
    )
    frequency_axis: str = setting(
        "logarithmic", help="The scale of frequency.", choices=("logarithmic", "linear")
    )
    gaps: str = setting(
        "closed",
        help="What becomes of the time in which nothing was recorded.",
        choices={"closed": "The sound is drawn end to end.", "shown": "Time runs evenly."},
    )


def store_folder() -> Path:
    return Path(str(preferences().value(_STORE_PREFERENCE, "")) or home_folder() / "store")


def remember_store_folder(folder: Path) -> None:
    preferences().setValue(_STORE_PREFERENCE, str(folder))
