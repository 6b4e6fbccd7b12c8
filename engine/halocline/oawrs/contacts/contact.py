"""What is listed of an echo, and of a source that is followed in bearing."""

from dataclasses import dataclass, field

import numpy as np

Outline = tuple[tuple[float, float], ...]  # corners, in metres east and north


@dataclass(frozen=True, kw_only=True)
class EchoContact:
    """An echo at one place. Where its side is not known, both places are listed under one `id`.

    Attributes
    ----------
    east_m, north_m
        Its place on the map. `latitude_deg` and `longitude_deg` are None if the array's are.
    side
        "left" or "right", looking from the first element to the last.
    range_m, distance_m
        Half the path from the source, and the distance from the array.
    bearing_deg, azimuth_deg
        Its direction from broadside, and from true north.
    level_db, snr_db
        The compressed echo's peak, in the result's unit and over the background round it.
    score
        The chance that a ping of background alone holds no peak that stands out as far.
    outline_m, area_m2
        The cell, one beam wide and one range cell deep, within which it lies.
    target_strength_db
        In dB re 1 m², if a survey with known levels and a known sea found it.

    Examples
    --------
    >>> scene = oawrs.SceneSettings(scene="points", elements=32, duration_s=3, pulse_s=0.25)
    >>> contacts = oawrs.image(oawrs.simulate(scene), method="cbf", pixel_m=50).contacts
    >>> {contact.side for contact in contacts} == {"left", "right"}
    True
    """

    id: int
    ping: int = 1
    east_m: float
    north_m: float
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    side: str = ""
    side_known: bool = False
    range_m: float
    distance_m: float
    bearing_deg: float
    azimuth_deg: float
    level_db: float
    snr_db: float
    score: float
    area_m2: float
    target_strength_db: float | None = None
    outline_m: Outline = field(default=(), repr=False)


@dataclass(frozen=True, kw_only=True, repr=False)
class BearingContact:
    """A source of sound, followed through a bearing-time record.

    Attributes
    ----------
    times_s, bearings_deg
        Its bearing at every row from its first to its last, as in the record.
    azimuths_deg
        The same from true north, or None where its side is not known.
    resolved
        False at the rows where it is hidden by another, or too faint, and its bearing is inferred.
    level_db, snr_db
        Its median level in the band, in the result's unit and over the background.
    score
        The chance that a record of background alone holds no track as convincing.
    lines_hz
        Its loudest tonal lines, once the window has sent it to the lofargram.

    Examples
    --------
    >>> ships = oawrs.simulate(oawrs.SceneSettings(scene="ships", elements=32, duration_s=5))
    >>> loudest = oawrs.image(ships, method="cbf").contacts[0]
    >>> round(loudest.bearing_at(2.0), -1)
    -50.0
    """

    id: int
    times_s: tuple[float, ...]
    bearings_deg: tuple[float, ...]
    azimuths_deg: tuple[float, ...] | None = None
    resolved: tuple[bool, ...]
    side: str = ""
    level_db: float
    snr_db: float
    score: float
    lines_hz: tuple[float, ...] = ()

    def __repr__(self) -> str:
        first, last = (f"{self.bearings_deg[i]:+.1f}° at {self.times_s[i]:g} s" for i in (0, -1))
        return f"<BearingContact {self.id}: {first} to {last}, {self.level_db:.1f} dB>"

    def bearing_at(self, time_s: float) -> float:
        """Its bearing in degrees. Before and after it was heard, that is its first and its last."""
        unwrapped_deg = np.unwrap(self.bearings_deg, period=360)
        nearest_deg = self.bearings_deg[int(np.abs(np.subtract(self.times_s, time_s)).argmin())]
        turned_deg = np.interp(time_s, self.times_s, unwrapped_deg) - nearest_deg
        return float(nearest_deg + (turned_deg + 180) % 360 - 180)


Contact = EchoContact | BearingContact
