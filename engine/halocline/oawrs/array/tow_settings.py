"""How a continuous recording becomes pings, and where they were made."""

from dataclasses import dataclass

from halocline.errors import InputError
from halocline.settings import Settings, setting

_LOGS = "Navigation (*.nmea *.log *.gpx *.csv *.tsv *.txt)"


@dataclass(frozen=True, kw_only=True)
class TowSettings(Settings, key="tow"):
    navigation: str = setting(
        "",
        help="The towing ship's log, as NMEA, GPX or a table. It gives the array's place and axis.",
        label="Navigation log",
        file=_LOGS,
    )
    layback_m: float = setting(
        0.0, help="How far the array's centre trails the ship's antenna.", low=0.0, high=2e4
    )
    heading_offset_deg: float | None = setting(
        None,
        help="The array's axis, from its first element to its last, clockwise from the heading. "
        "Automatic is 0, or 180 if the direct blast shows that the first element leads.",
        low=-360.0,
        high=360.0,
    )
    pings_from: str = setting(
        "auto",
        help="How pings, and the time at which each was sent, are found.",
        choices={
            "auto": "The schedule if there is one; else the blasts, in a continuous recording.",
            "blasts": "The pulse's direct arrivals, less their time of travel from the source.",
            "file": "As the file has them.",
        },
    )
    ping_interval_s: float | None = setting(
        None, help="Time from one ping to the next, on a schedule.", low=1e-6, unset="no schedule"
    )
    first_ping_s: float | None = setting(
        None,
        help="When the schedule's first ping was sent, after the recording's start. Automatic "
        "takes it from the direct blasts.",
        low=0.0,
    )
    source_navigation: str = setting(
        "",
        help="The log of the source's own ship. Without it, the source is on the towing ship.",
        label="Source's log",
        file=_LOGS,
        advanced=True,
    )
    source_layback_m: float = setting(
        0.0, help="How far the source trails its ship's antenna.", low=0.0, high=2e4, advanced=True
    )
    source_mooring_deg: tuple[float, float] | None = setting(
        None,
        help="Latitude and longitude of a source that does not move.",
        low=-180.0,
        high=360.0,
        unset="none",
        advanced=True,
    )
    start_utc: str = setting(
        "",
        help="When the recording began, such as 2024-05-17 09:30:00, if its files do not say or "
        "their clock was wrong.",
        label="Start (UTC)",
        advanced=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.source_mooring_deg and abs(self.source_mooring_deg[0]) > 90:
            raise InputError("A mooring's latitude comes first, and lies between -90 and 90°.")
        if self.source_mooring_deg and self.source_navigation:
            raise InputError("Give the source either a log or a mooring, not both.")
