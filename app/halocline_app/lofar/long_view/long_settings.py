"""How the long view is drawn."""

from dataclasses import dataclass

from halocline.settings import Settings, setting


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
